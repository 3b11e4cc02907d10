//! Sorts files into bridges, and bridges into switches.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rayon::prelude::*;
use samefate_device::translator::Layout;
use samefate_hsa::syntax::port_number::spell;
use samefate_hsa::{Code, Diagnostic, PORT_NUMBERS, Place, Text};

use crate::bridge::{Bridge, Context};
use crate::lines::OutputKind;
use crate::loss::{Extent, Loss};
use crate::sections::{self, Section};
use crate::switch::{End, Switch, Wires};
use crate::version::Version;
use crate::wiring::{NamedEnd, Wiring};
use crate::{exodus, port_list};

/// Reads all the OpenFlow files of a snapshot.
pub fn read(texts: &[Text], layout: &Layout) -> Result<Vec<Switch>, Diagnostic> {
    let mut wiring = Wiring::default();
    let mut sections = Vec::new();
    for split in texts.par_iter().map(sections::split).collect::<Vec<_>>() {
        for mut section in split? {
            match section.kind {
                OutputKind::Wiring => wiring.add(&section),
                OutputKind::Ports => {
                    section.bridge = section.bridge.or(port_list::bridge_name(&section));
                    sections.push(section);
                }
                OutputKind::Flows | OutputKind::Groups => sections.push(section),
            }
        }
    }
    let stated_version = layout.controller_version.as_deref().map(str::parse).transpose()?;
    let owned = by_bridge(&sections, layout)?;
    let all_names = owned.keys().flatten().copied().collect_vec();
    let read_bridge = |(&name, sections): (&Option<&str>, &Vec<&Section>)| {
        let aliases = layout.port_names.iter().filter_map(|(port, alias)| match port.rsplit_once('/') {
            Some((bridge, port)) => (name == Some(bridge)).then_some((port, alias.as_str())),
            None => (owned.len() == 1).then_some((port.as_str(), alias.as_str())),
        });
        // Exodus's controller speaks OpenFlow 1.0.
        let is_exodus = name.is_some_and(|name| exodus::is_part(name, &all_names));
        let version = stated_version.or(is_exodus.then_some(Version::OLDEST));
        Bridge::read(sections, &Context { name, aliases: aliases.collect(), records: &wiring.bridges, version })
    };
    let bridges: Vec<Result<Bridge, Diagnostic>> = owned.par_iter().map(read_bridge).collect();
    let switches = assemble(bridges.into_iter().try_collect()?, &wiring, layout)?;
    switches.iter().flat_map(|switch| &switch.bridges).try_for_each(Bridge::check_unnumbered)?;
    Ok(switches)
}

type SectionsByBridge<'s> = BTreeMap<Option<&'s str>, Vec<&'s Section<'s>>>;

fn by_bridge<'s>(sections: &'s [Section<'s>], layout: &'s Layout) -> Result<SectionsByBridge<'s>, Diagnostic> {
    let mut owned = SectionsByBridge::new();
    for (file, sections) in &sections.iter().chunk_by(|section| section.file) {
        let sections = sections.collect_vec();
        let stated = layout.bridges.iter().filter(|(_, files)| files.contains(&file)).map(|(name, _)| name.as_str());
        let stated = stated.collect_vec();
        let own_names = sections.iter().filter_map(|section| section.bridge).unique().collect_vec();
        for section in sections {
            let owners = match (own_names.len(), stated.is_empty()) {
                (0 | 1, false) => stated.iter().copied().map(Some).collect(),
                (0 | 1, true) => vec![own_names.first().copied()],
                _ => vec![section.bridge],
            };
            owners.into_iter().for_each(|owner| owned.entry(owner).or_default().push(section));
        }
    }
    if owned.len() > 1
        && let Some(nameless) = owned.remove(&None)
    {
        let Ok(sections) = owned.values_mut().exactly_one() else {
            return Err(Code::Ambiguous
                .at(nameless.first().map(|section| section.place()), "nothing says which bridge this is from")
                .hint("give each bridge its own folder, or assign the files to bridges in samefate.yaml"));
        };
        sections.extend(nameless);
        sections.sort_by_key(|section| section.place());
    }
    Ok(owned)
}

fn assemble(mut bridges: Vec<Bridge>, wiring: &Wiring, layout: &Layout) -> Result<Vec<Switch>, Diagnostic> {
    if layout.wires.is_empty() && exodus::is_present(&bridges) {
        return Ok(exodus::routers(bridges));
    }
    let mut wires = Wires::new();
    for wire in &layout.wires {
        let [a, b] = wire.each_ref().map(|text| {
            let named =
                text.rsplit_once('/').map(|(bridge, port)| NamedEnd { bridge: bridge.into(), port: port.into() });
            named.and_then(|named| find_end(&mut bridges, &named)).ok_or_else(|| {
                let known = bridges.iter().map(Bridge::label).join(", ");
                Code::UndefinedName
                    .at(None, format!("the wire's end {text} is not a port of any bridge"))
                    .hint(format!("write BRIDGE/PORT, where the bridges are: {known}"))
            })
        });
        connect(&mut wires, [a?, b?], None, &bridges)?;
    }
    let mut joined = Vec::new();
    for (place, ends) in &wiring.wires {
        if let Some(pair) = mark_ambiguous_wire(&mut bridges, *place, ends) {
            joined.push(pair);
            continue;
        }
        // An end whose peer is a host, or a bridge that was not dumped, stays an edge port.
        let bridge_of = |end: &NamedEnd| bridges.iter().find(|bridge| bridge.name.as_ref() == Some(&end.bridge));
        let is_numbered = |end: &NamedEnd| bridge_of(end).is_some_and(|bridge| bridge.names.known(&end.port).is_some());
        if !ends.iter().all(|end| bridge_of(end).is_some()) && !ends.iter().any(is_numbered) {
            continue;
        }
        if let [Some(a), Some(b)] = ends.each_ref().map(|named| find_end(&mut bridges, named)) {
            connect(&mut wires, [a, b], Some(*place), &bridges)?;
        }
    }
    let mut switch_of = (0..bridges.len()).map(|index| if layout.wires.is_empty() { index } else { 0 }).collect_vec();
    for [near, far] in wires.iter().map(|(near, far)| [near.bridge, far.bridge]).chain(joined) {
        let (a, b) = (switch_of[near], switch_of[far]);
        switch_of.iter_mut().filter(|switch| **switch == a.max(b)).for_each(|switch| *switch = a.min(b));
    }
    let mut members: BTreeMap<usize, Vec<(usize, Bridge)>> = BTreeMap::new();
    bridges.into_iter().enumerate().for_each(|member| members.entry(switch_of[member.0]).or_default().push(member));
    Ok(members.into_values().map(|members| switch(members, &wires)).collect())
}

/// If a wire could end at any of several ports, marks them all, and returns the two bridges that it joins.
fn mark_ambiguous_wire(bridges: &mut [Bridge], place: Place, ends: &[NamedEnd; 2]) -> Option<[usize; 2]> {
    let index = |end: &NamedEnd| bridges.iter().position(|bridge| bridge.name.as_ref() == Some(&end.bridge));
    let pair = [index(&ends[0])?, index(&ends[1])?];
    let namesakes = [0, 1].map(|end| bridges[pair[end]].namesakes(&ends[end].port));
    if namesakes == [None, None] {
        return None;
    }
    for ((index, end), ports) in pair.into_iter().zip(ends).zip(namesakes) {
        let ports = ports.unwrap_or_else(|| bridges[index].names.known(&end.port).into_iter().collect());
        let what = "the port list cuts names to 15 characters, so nothing shows which ports this patch joins";
        let remedy = "save the switch with collect-ovs, which adds each port's number";
        bridges[index].losses.push(Loss::new(place, Extent::Ports(ports), what, remedy));
    }
    Some(pair)
}

/// Makes one switch of bridges, each given with the index by which `wires` knows it.
fn switch(members: Vec<(usize, Bridge)>, wires: &Wires) -> Switch {
    let (indices, bridges): (Vec<usize>, Vec<Bridge>) = members.into_iter().unzip();
    let renumber = |end: &End| Some(End { bridge: indices.binary_search(&end.bridge).ok()?, ..*end });
    let wires = wires.iter().filter_map(|(near, far)| renumber(near).zip(renumber(far))).collect();
    let names: BTreeSet<&str> = bridges.iter().filter_map(|bridge| bridge.name.as_deref()).collect();
    let name = (!names.is_empty()).then(|| names.iter().join("+"));
    let unlisted = bridges.iter().filter(|bridge| bridges.len() > 1 && bridge.all_ports.is_none()).map(|bridge| {
        let message = format!("{} has no port list, so it has only the ports that its flows name", bridge.label());
        Code::Missing.at(bridge.place, message).hint("add the output of `ovs-ofctl show BRIDGE`")
    });
    Switch { name, warnings: unlisted.collect(), bridges, wires }
}

fn find_end(bridges: &mut [Bridge], named: &NamedEnd) -> Option<End> {
    let (index, bridge) = bridges.iter_mut().find_position(|bridge| bridge.name.as_ref() == Some(&named.bridge))?;
    let port = bridge.names.resolve(&named.port, &mut bridge.unnumbered).filter(|port| PORT_NUMBERS.contains(port))?;
    bridge.stated_ports.insert(port);
    bridge.all_ports.as_ref().is_none_or(|ports| ports.contains(&port)).then_some(End { bridge: index, port })
}

fn connect(wires: &mut Wires, [a, b]: [End; 2], place: Option<Place>, bridges: &[Bridge]) -> Result<(), Diagnostic> {
    for (near, far) in [(a, b), (b, a)] {
        if a == b || wires.insert(near, far).is_some_and(|other| other != far) {
            let message = format!("{}/{} is wired twice", bridges[near.bridge].label(), spell(near.port));
            return Err(Code::Conflict.at(place, message).hint("join each port to one other port"));
        }
    }
    Ok(())
}

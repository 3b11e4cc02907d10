//! The edge ports of two networks, and which is which.

use std::collections::HashMap;

use itertools::Itertools;
use samefate_hsa::{PortId, PortInfo};
use samefate_network::topology::End;
use samefate_network::{Basis, pair_ports};

use super::Networks;
use crate::device::find_port;
use crate::diff::stated;
use crate::error::{Error, name_hint};
use crate::notes::Note;
use crate::page::{counted, shell_word};

const MAX_NAMED: usize = 8;
/// A subnet with a longer prefix has no room for hosts besides two routers.
const LONGEST_LAN_PREFIX: u8 = 29;

pub(super) struct Edges {
    /// Each is named `DEVICE:PORT`.
    pub sides: [Vec<(End, PortInfo)>; 2],
    pub pairs: Vec<([usize; 2], Basis)>,
    pub notes: Vec<Note>,
}

pub(super) fn pair(networks: &Networks) -> Result<Edges, Error> {
    let inner = (0..networks.jobs.len()).flat_map(|job| networks.paired_ends(job)).collect_vec();
    let mut sides = [0, 1].map(|side| edge_ports(networks, side, &inner));
    let asked = stated_pairs(networks, &mut sides)?;
    let places = sides.each_ref().map(|ports| ports.iter().map(|it| it.0).zip(0..).collect::<HashMap<End, usize>>());
    let place = |pair: &[End; 2]| Some([*places[0].get(&pair[0])?, *places[1].get(&pair[1])?]);
    let within = inner.iter().filter_map(place).collect_vec();
    let infos = sides.each_ref().map(|ports| ports.iter().map(|it| it.1.clone()).collect_vec());
    let mut pairing = pair_ports([&infos[0], &infos[1]], &[&asked[..], &within].concat(), |_, _| false);
    for (pair, basis) in pairing.pairs.iter_mut().filter(|it| it.1 == Basis::Stated && !asked.contains(&it.0)) {
        *basis = basis_of([&infos[0][pair[0]], &infos[1][pair[1]]]);
    }

    // Between vendors, names that differ are no sign that a port was added or removed.
    let has_flows = |side: usize| {
        pairing.unpaired[side].iter().any(|&it| networks.topology(side).nodes[sides[side][it].0.device].is_programmed)
    };
    let is_unmatched = pairing.unpaired.iter().all(|ports| !ports.is_empty()) && has_flows(0) != has_flows(1);
    if pairing.pairs.is_empty() || !pairing.ambiguous.is_empty() || is_unmatched {
        let [old, new] = [0, 1]
            .map(|side| pairing.unpaired[side].iter().take(MAX_NAMED).map(|&it| &*infos[side][it].name).collect_vec());
        if old.is_empty() || new.is_empty() {
            let message = format!(
                "every port {} has a link to another device, so there is no edge port",
                if old.is_empty() { "before" } else { "after" }
            );
            return Err(Error::new(message).at("--end-to-end").hint("compare device by device"));
        }
        let flags =
            old.iter().zip(&new).map(|(old, new)| format!("--port {}", shell_word(&format!("{old}={new}")))).join(" ");
        let message = format!(
            "no name, MAC or subnet tells which of these edge ports is which. Before: {}. After: {}",
            old.join(", "),
            new.join(", ")
        );
        return Err(Error::new(message).at("--end-to-end").hint(format!("say which is which, for example: {flags}")));
    }
    let notes = left_out(networks, &sides);
    Ok(Edges { sides, pairs: pairing.pairs, notes })
}

impl Edges {
    pub fn paired_ends(&self) -> Vec<[End; 2]> {
        self.pairs.iter().map(|(pair, _)| [0, 1].map(|side| self.sides[side][pair[side]].0)).collect()
    }
}

/// Why the ports of two namesakes were paired.
fn basis_of([old, new]: [&PortInfo; 2]) -> Basis {
    let names = |port: &PortInfo| port.aliases.iter().chain([&port.name]).map(|it| it.to_lowercase()).collect_vec();
    match () {
        () if names(old).iter().any(|name| names(new).contains(name)) => Basis::Name,
        () if old.macs.iter().any(|mac| new.macs.contains(mac)) => Basis::Mac,
        () if old.subnets.iter().any(|subnet| new.subnets.iter().any(|it| it.trunc() == subnet.trunc())) => {
            Basis::Subnet
        }
        () => Basis::Stated,
    }
}

/// The ports without a link, and those on a LAN where routers share a gateway address, which must have hosts.
fn edge_ports(networks: &Networks, side: usize, inner: &[[End; 2]]) -> Vec<(End, PortInfo)> {
    let topology = networks.topology(side);
    let mut ports = Vec::new();
    for (device, node) in topology.nodes.iter().enumerate() {
        let serves_hosts = |port: PortId| {
            let gateways = node.interfaces.iter().filter(|it| !it.shared.is_empty() && it.sockets.len() == 1);
            gateways.into_iter().any(|it| it.sockets[0].0 == port)
        };
        for (port, info) in node.ports.iter().filter(|it| !it.1.control) {
            let end = End { device, port: *port };
            ports.extend((topology.is_edge(end) || serves_hosts(*port)).then(|| (end, qualified(&node.name, info))));
        }
    }
    // A bridge with no port list has whichever ports its namesake has.
    let is_unlisted = |pair: &&[End; 2]| {
        pair[side].port.as_unlisted().is_some() && (0..2).all(|it| networks.topology(it).is_edge(pair[it]))
    };
    for end in inner.iter().filter(is_unlisted).map(|pair| pair[side]) {
        if ports.iter().all(|it| it.0 != end) {
            ports.push((end, PortInfo { name: topology.end_name(end), ..PortInfo::default() }));
        }
    }
    ports
}

fn qualified(device: &str, port: &PortInfo) -> PortInfo {
    let qualify = |name: &String| format!("{device}:{name}");
    PortInfo { name: qualify(&port.name), aliases: port.aliases.iter().map(qualify).collect(), ..port.clone() }
}

/// The place among a side's edge ports of `DEVICE:PORT`, or of a `PORT` that only one device has.
pub(super) fn find(networks: &Networks, side: usize, edges: &[(End, PortInfo)], name: &str) -> Option<usize> {
    find_end(networks, side, name, |end| edges.iter().any(|it| it.0 == end))
        .and_then(|end| edges.iter().position(|it| it.0 == end))
}

fn find_end(networks: &Networks, side: usize, name: &str, is_edge: impl Fn(End) -> bool) -> Option<End> {
    let on = |device: usize, port: &str| {
        let unlisted =
            || port.trim().parse().ok().filter(|_| networks.devices[side][device].has_port(port)).map(PortId::unlisted);
        Some(End {
            device,
            port: find_port(&networks.devices[side][device].ports(), port).map(PortId::listed).or_else(unlisted)?,
        })
    };
    let owner = name.split_once(':').and_then(|(owner, port)| {
        Some((networks.devices[side].iter().position(|it| it.name.eq_ignore_ascii_case(owner.trim()))?, port))
    });
    match owner {
        Some((device, port)) => on(device, port),
        None => (0..networks.devices[side].len())
            .filter_map(|device| on(device, name))
            .filter(|&it| is_edge(it))
            .exactly_one()
            .ok(),
    }
}

/// From flags and files, then from `samefate.yaml`. A port with a link becomes an edge port too if a flag pairs it
/// with one.
fn stated_pairs(networks: &Networks, sides: &mut [Vec<(End, PortInfo)>; 2]) -> Result<Vec<[usize; 2]>, Error> {
    let mut pairs = Vec::new();
    for asked in stated::asked(networks.options)? {
        let ends =
            [0, 1].map(|side| find_end(networks, side, &asked.names[side], |end| networks.topology(side).is_edge(end)));
        let within_namesakes = |job: &crate::diff::job::Job| {
            let names = &job
                .stated
                .iter()
                .find(|it| {
                    it.origin == asked.origin && (0..2).all(|side| asked.names[side].ends_with(&it.names[side]))
                })?
                .names;
            (0..2).all(|side| job.devices[side].is_some_and(|it| it.has_port(&names[side]))).then_some(())
        };
        match ends {
            [Some(old), Some(new)] if networks.topology(0).is_edge(old) || networks.topology(1).is_edge(new) => {
                pairs.push([0, 1].map(|side| place_of(networks, side, [old, new][side], &mut sides[side])));
            }
            [Some(_), Some(_)] => {}
            _ if networks.jobs.iter().any(|job| within_namesakes(job).is_some()) => {}
            _ => {
                let side = usize::from(ends[0].is_some());
                let (name, known) = (&asked.names[side], sides[side].iter().map(|it| it.1.name.as_str()));
                let message = format!("there is no one edge port {name} {}", ["before", "after"][side]);
                return Err(Error::new(message).at(&asked.origin).hint(name_hint(name, known)));
            }
        }
    }
    for side in 0..2 {
        let own = networks.devices[side]
            .iter()
            .flat_map(|it| it.plan.pairs.iter().map(|(a, b)| (format!("{}:{a}", it.name), b.clone())));
        for (own, partner) in own.chain(networks.stated_by_snapshot[side].iter().cloned()) {
            let place = |own: &str, partner: &str| {
                let found =
                    [find(networks, side, &sides[side], own)?, find(networks, 1 - side, &sides[1 - side], partner)?];
                Some([found[side], found[1 - side]])
            };
            // A partner that names no device is on the namesake, if that has it.
            let on_namesake = || place(&own, &format!("{}:{partner}", own.split_once(':')?.0));
            pairs.extend(on_namesake().or_else(|| place(&own, &partner)).or_else(|| place(&partner, &own)));
        }
    }
    Ok(pairs)
}

fn place_of(networks: &Networks, side: usize, end: End, edges: &mut Vec<(End, PortInfo)>) -> usize {
    edges.iter().position(|it| it.0 == end).unwrap_or_else(|| {
        let node = &networks.topology(side).nodes[end.device];
        let listed = node.ports.iter().find(|it| it.0 == end.port).map(|it| it.1.clone());
        let name = || {
            networks.devices[side][end.device]
                .ports()
                .get(end.port.index())
                .map_or_else(|| node.port_name(end.port), |it| it.name.clone())
        };
        edges.push((
            end,
            qualified(&node.name, &listed.unwrap_or_else(|| PortInfo { name: name(), ..PortInfo::default() })),
        ));
        edges.len() - 1
    })
}

/// Says what lies outside a comparison between edge ports.
fn left_out(networks: &Networks, sides: &[Vec<(End, PortInfo)>; 2]) -> Vec<Note> {
    let inner = (0..2).flat_map(|side| {
        let topology = networks.topology(side);
        let ends = topology
            .links()
            .iter()
            .flat_map(|link| link.ends())
            .filter(move |end| sides[side].iter().all(|it| it.0 != **end));
        ends.flat_map(|end| topology.nodes[end.device].ports.iter().filter(|it| it.0 == end.port))
            .flat_map(|it| &it.1.subnets)
    });
    let lans = inner
        .filter(|it| it.addr().is_ipv4() && it.prefix_len() <= LONGEST_LAN_PREFIX)
        .map(|it| it.trunc())
        .unique()
        .collect_vec();
    let lans = lans.first().map(|first| {
        format!(
            "any hosts on {} between devices, such as {first}, are left out; a comparison device by device covers them",
            counted(lans.len(), "subnet")
        )
    });
    let has_no_list = (0..2).any(|side| networks.topology(side).nodes.iter().any(|node| node.has_other_ports));
    let unlisted =
        "a bridge with no port list is taken to have only the ports that are paired, linked or named in its flows";
    lans.into_iter().chain(has_no_list.then(|| unlisted.into())).map(Note::single).collect()
}

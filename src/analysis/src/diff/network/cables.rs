//! Changes between devices, which a comparison of each device with its counterpart doesn't show.

use std::collections::BTreeMap;

use itertools::Itertools;
use samefate_device::routing::{Hop, Via};
use samefate_hsa::Source;
use samefate_network::topology::{End, Fault, Topology};

use super::networks::Networks;
use crate::diff::answer::{SIDES, Undecided};
use crate::diff::devices::DeviceComparison;
use crate::diff::question::Question;
use crate::error::Error;

pub(super) fn doubts(networks: &Networks) -> Result<Vec<Undecided>, Error> {
    let mut doubts = changed_faults(networks);
    if networks.question.options.end_to_end {
        doubts.extend(changes_behind_captures(networks)?);
    } else {
        doubts.extend(moved_cables(networks).into_iter().chain(changed_proxy_arp(networks)));
    }
    Ok(doubts)
}

/// With `--device`, a link counts only if it ends there.
fn is_compared(networks: &Networks, side: usize, ends: &[End]) -> bool {
    ends.iter().any(|end| networks.pairs.iter().any(|pair| pair.ids[side] == Some(end.device)))
}

/// A link that is surely down shows as ports that are down. One that may not work shows only here.
fn changed_faults(networks: &Networks) -> Vec<Undecided> {
    let faults = [0, 1].map(|side| {
        let topology = networks.topology(side);
        let identity = |fault: &Fault| {
            let ends = topology.link_names(topology.link(fault.link)).map(|name| name.to_lowercase());
            (ends.into_iter().sorted().collect_vec(), fault.kind, fault.impact.tags().to_vec())
        };
        let doubtful = topology.faults().iter().filter(|fault| !fault.is_down());
        let compared = doubtful.filter(|fault| is_compared(networks, side, topology.link(fault.link).ends()));
        compared.map(|fault| (identity(fault), fault)).collect::<BTreeMap<_, _>>()
    });
    let mut doubts = Vec::new();
    for side in [1, 0] {
        for (_, fault) in faults[side].iter().filter(|(identity, _)| !faults[1 - side].contains_key(*identity)) {
            let device = &networks.topology(side).nodes[fault.at.device].name;
            let why = format!("{} the change, {}", SIDES[side], fault.why);
            doubts.push(networks.doubt(Some(device), why, fault.source));
        }
    }
    doubts
}

/// Finds the ports that are up on both sides, and that lead to other ports. A side on which no file states a link says
/// nothing about those that no subnet shows.
fn moved_cables(networks: &Networks) -> Vec<Undecided> {
    let topologies = [0, 1].map(|side| networks.topology(side));
    let lists_links = topologies.map(|topology| (0..topology.nodes.len()).any(|id| topology.has_stated_links(id)));
    if lists_links == [false; 2] {
        return vec![];
    }
    let [old, new] = topologies.map(ports_by_name);
    // A port that only one side has is a difference already.
    let is_on_both = |far: &String| [&old, &new].iter().all(|ports| ports.contains_key(&far.to_lowercase()));
    let (mut doubts, mut reported) = (Vec::new(), Vec::new());
    for (name, ends) in new.iter().filter_map(|(name, &end)| Some((name, [*old.get(name)?, end]))) {
        let far_ends = [0, 1].map(|side| {
            let others = topologies[side].wire_at(ends[side]).iter().filter(|&&far| far != ends[side]);
            let names = others.map(|&far| topologies[side].end_name(far)).filter(is_on_both);
            names.sorted_by_key(|far| far.to_lowercase()).collect_vec()
        });
        let [before, after] =
            far_ends.each_ref().map(|far| if far.is_empty() { "no device".into() } else { far.join(", ") });
        let is_stated =
            |side: usize| topologies[side].link_at(ends[side]).is_some_and(|link| topologies[side].is_stated(link));
        let is_known = |side: usize| lists_links[side] || topologies[side].far_end(ends[side]).is_some();
        let has_moved = !before.eq_ignore_ascii_case(&after) && (0..2).any(is_stated) && (0..2).all(is_known);
        if !has_moved || reported.contains(name) || !is_compared(networks, 1, &ends[1..]) {
            continue;
        }
        reported.extend(far_ends.iter().flatten().map(|far| far.to_lowercase()));
        let node = &topologies[1].nodes[ends[1].device];
        let why =
            format!("{} led to {before}, and now leads to {after}; add --end-to-end", node.end_name(ends[1].port));
        let source = node.ports.iter().find(|(port, _)| *port == ends[1].port).map(|(_, info)| info.source);
        doubts.push(networks.doubt(Some(&node.name), why, source.unwrap_or_default()));
    }
    doubts
}

/// The key is `device:port`, in lower case.
fn ports_by_name(topology: &Topology) -> BTreeMap<String, End> {
    let nodes = topology.nodes.iter().enumerate();
    let ports = nodes.flat_map(|(device, node)| node.ports.iter().map(move |port| (device, node, port)));
    let named =
        ports.map(|(device, node, (port, info))| (format!("{}:{}", node.name, info.name), End { device, port: *port }));
    named.map(|(name, end)| (name.to_lowercase(), end)).collect()
}

/// Proxy ARP changes no fate at its own router, but a neighbour's route that names only an interface rests on it.
fn changed_proxy_arp(networks: &Networks) -> Vec<Undecided> {
    let is_relied_on = |device, interface| {
        networks.topology(1).peers(device, interface).iter().any(|peer| {
            let plane = &networks.sides[1].plane;
            let mut statics = plane.tables(peer.device).flat_map(|(_, router)| &plane.settings(router).statics);
            statics.any(|route| route.via == Via::Direct(Hop::Attached(peer.interface)))
        })
    };
    let mut doubts = Vec::new();
    for (pair, is_unchanged) in networks.pairs.iter().zip(&networks.is_unchanged) {
        let ([Some(before), Some(after)], false) = (pair.ids, is_unchanged) else { continue };
        let earlier = &networks.topology(0).nodes[before].interfaces;
        for (index, new) in networks.topology(1).nodes[after].interfaces.iter().enumerate() {
            if earlier.iter().any(|old| old.name == new.name && old.is_proxy != new.is_proxy)
                && is_relied_on(after, index)
            {
                let why = "proxy ARP changed here, and a neighbour has a route that rests on it; add --end-to-end";
                doubts.push(networks.doubt(Some(pair.name(1)), why, new.source));
            }
        }
    }
    doubts
}

/// End to end, a port that had no link is no edge port and carries nothing, so a change there would go unseen.
fn changes_behind_captures(networks: &Networks) -> Result<Vec<Undecided>, Error> {
    let mut doubts = Vec::new();
    for pair in networks.pairs {
        let question = Question { intent: None, ..networks.question };
        // Two devices may differ though the networks don't, so no difference here settles the verdict.
        let comparison = DeviceComparison { is_decisive: false, ..DeviceComparison::new(pair, question) };
        let Some(restored) = comparison.run_restored()? else { continue };
        let captured = comparison.run_as_captured()?;
        if restored.differences.iter().any(|difference| !captured.shows_cause_of(difference))
            || restored.undecided.len() > captured.undecided.len()
        {
            let why =
                "its config changed where a port had no link or was blocked at capture time; leave out --end-to-end";
            doubts.push(networks.doubt(Some(pair.name(1)), why, Source::default()));
        }
    }
    Ok(doubts)
}

//! The gateways that move, and what the spanning tree does otherwise.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use itertools::Itertools;
use samefate_network::LinkState;

use super::{News, Topic, vlans};

pub(super) fn tell(news: &mut News, states: [&LinkState; 2]) {
    let [old, new] = states.map(active_routers);
    for gateway in old.keys().chain(new.keys()).unique() {
        let [before, after] = [&old, &new].map(|side| side.get(gateway).filter(|routers| !routers.is_empty()));
        let what = match (before, after) {
            _ if before == after => continue,
            (Some(before), Some(after)) => format!(" from {before} to {after}"),
            (None, Some(after)) => format!(" on {after}"),
            (_, None) => String::new(),
        };
        let lead = if before.is_none() {
            "new: "
        } else if after.is_none() {
            "no router has "
        } else {
            "moved: "
        };
        news.add(Topic::Gateway, lead, gateway.0.to_string(), what);
    }
    let [old, new] = states.map(Tree::of);
    let moved = new
        .roots
        .iter()
        .filter_map(|(vlan, after)| Some(((old.roots.get(vlan).filter(|before| *before != after)?, after), *vlan)));
    for ((before, after), ids) in moved.into_group_map().into_iter().sorted() {
        news.add(Topic::SpanningTree, format!("the root of {} moves from {before} to ", vlans(ids)), after.clone(), "");
    }
    for (verb, side, other) in [("blocks", &new, &old), ("forwards", &old, &new)] {
        for (port, ids) in &side.blocked {
            // A port that is down, or has lost the VLAN, neither blocks nor forwards it.
            let has_changed = |id: &u16| other.blocked.get(port).is_none_or(|known| !known.contains(id));
            let ids = ids
                .iter()
                .copied()
                .filter(|id| has_changed(id) && new.carried.contains(&(port.clone(), *id)))
                .collect_vec();
            if !ids.is_empty() {
                news.add(Topic::SpanningTree, "", port.clone(), format!(" now {verb} {}", vlans(ids)));
            }
        }
    }
}

/// For each shared address and its VRF, the names of the routers that answer for it.
fn active_routers(state: &LinkState) -> BTreeMap<(Ipv4Addr, Option<String>), String> {
    let topology = state.network.topology();
    let mut all: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    for gateway in &state.roles().gateways {
        let vrf = gateway.members.first().and_then(|&(device, index)| topology.interface(device, index).vrf.clone());
        let names = gateway.active.iter().map(|&(device, _)| topology.nodes[device].name.as_str());
        all.entry((gateway.address, vrf)).or_default().extend(names);
    }
    all.into_iter().map(|(gateway, names)| (gateway, names.iter().join(" and "))).collect()
}

/// The spanning trees of one side, by names. A bundle goes by its members.
#[derive(Default)]
struct Tree {
    roots: BTreeMap<u16, String>,
    blocked: BTreeMap<String, BTreeSet<u16>>,
    /// The links between switches that are up, each with a VLAN that it carries.
    carried: BTreeSet<(String, u16)>,
}

impl Tree {
    fn of(state: &LinkState) -> Tree {
        let (topology, mut all) = (state.network.topology(), Tree::default());
        let mut roots: BTreeMap<u16, BTreeSet<String>> = BTreeMap::new();
        for tree in state.roles().trees.iter().filter(|tree| tree.is_computed) {
            let root = tree.roots.iter().map(|&device| &topology.nodes[device].name).join(" or ");
            tree.vlans.iter().for_each(|vlan| _ = roots.entry(vlan).or_default().insert(root.clone()));
            for &end in tree.blocked.iter().flat_map(|port| &port.ports) {
                all.blocked.entry(topology.end_name(end)).or_default().extend(tree.vlans.iter());
            }
        }
        all.roots = roots.into_iter().map(|(vlan, names)| (vlan, names.iter().join(" and "))).collect();
        for &end in
            topology.links().iter().flat_map(|link| link.ends()).filter(|&&end| topology.is_up(end, state.down()))
        {
            let sockets = topology.nodes[end.device].vlans.iter().flatten().filter(|socket| socket.0 == end.port);
            let vlans = sockets.filter_map(|&socket| topology.vlan_of(end.device, socket));
            all.carried.extend(vlans.map(|vlan| (topology.end_name(end), vlan)));
        }
        all
    }
}

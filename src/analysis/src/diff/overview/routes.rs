//! The routes that are gained, lost or moved.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use ipnet::IpNet;
use itertools::Itertools;
use samefate_device::routing::{Hop, TableId};
use samefate_network::topology::{DeviceId, Links};
use samefate_network::{LinkState, Wanted};

use super::{News, Topic, first_few};
use crate::diff::network::Networks;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Fate {
    Lost,
    Gained,
    /// The route now leads here.
    Moved(String),
}

pub(super) fn tell(news: &mut News, networks: &Networks, states: [&LinkState; 2]) {
    let mut routers: IndexMap<(Fate, TableId, IpNet), Vec<String>> = IndexMap::new();
    for pair in networks.pairs {
        let [Some(before), Some(after)] = pair.ids else { continue };
        let [old, new] = [(0, before), (1, after)].map(|(side, device)| routes(states[side], device, &networks.wanted));
        for (table, old, new) in old.iter().filter_map(|(table, old)| Some((table, old, new.get(table)?))) {
            for &prefix in old.keys().chain(new.keys().filter(|prefix| !old.contains_key(prefix))) {
                let fate = match (old.get(&prefix), new.get(&prefix)) {
                    (Some(before), Some(after))
                        if are_alike([before, after], states, pair.ids.map(Option::unwrap_or_default)) =>
                    {
                        continue;
                    }
                    (Some(_), Some(hops)) => Fate::Moved(way(hops, states[1], after)),
                    (Some(_), None) => Fate::Lost,
                    (None, _) => Fate::Gained,
                };
                routers.entry((fate, table.clone(), prefix)).or_default().push(pair.name(1).into());
            }
        }
    }
    // A default route and a LAN matter more than the subnet of a link does.
    for ((fate, table, prefix), names) in
        routers.into_iter().sorted_by_key(|((_, _, prefix), _)| (prefix.prefix_len() >= 30, *prefix))
    {
        let vrf = table.vrf.iter().map(|vrf| format!(" in VRF {vrf}")).join("");
        let (lead, onward) = match fate {
            Fate::Lost => ("lost: ", String::new()),
            Fate::Gained => ("gained: ", String::new()),
            Fate::Moved(way) => ("moved: ", format!(", now {way}")),
        };
        news.add(Topic::Route, lead, prefix.to_string(), format!("{vrf} on {}{onward}", first_few(&names)));
    }
}

type Hops = Vec<Hop<usize>>;

/// The tables that are computed. A captured one is the same on both sides.
fn routes(state: &LinkState, device: DeviceId, wanted: &Wanted) -> BTreeMap<TableId, BTreeMap<IpNet, Hops>> {
    let tables = state.device_routes(device, wanted, &mut Links::new()).situation.tables.into_iter();
    tables
        .map(|(id, table)| (id, table.routes.iter().map(|route| (route.prefix, route.hops.to_vec())).collect()))
        .collect()
}

/// A port may have been renamed, so a hop goes by its next hop, or else by the subnet that it leaves on.
fn are_alike(hops: [&Hops; 2], states: [&LinkState; 2], devices: [DeviceId; 2]) -> bool {
    let [old, new] = [0, 1].map(|side| {
        let subnet = |&index: &usize| {
            states[side].network.topology().interface(devices[side], index).addresses.first().map(IpNet::trunc)
        };
        hops[side].iter().map(|hop| hop.map(subnet)).sorted().collect_vec()
    });
    old == new
}

fn way(hops: &Hops, state: &LinkState, device: DeviceId) -> String {
    let topology = state.network.topology();
    let words = |hop: &Hop<usize>| match *hop {
        Hop::Discard => "discarded".into(),
        Hop::Receive => "its own".into(),
        Hop::Attached(index) => format!("on {}", topology.interface(device, index).name),
        Hop::Neighbour(index, address) => {
            let owner = topology.owner_of(device, index, address).map(|peer| topology.nodes[peer.device].name.clone());
            format!("by {}", owner.unwrap_or_else(|| address.to_string()))
        }
    };
    hops.iter().map(words).unique().join(" or ")
}

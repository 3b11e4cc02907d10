//! The ports and subnets that come or go, and the VLANs that join or leave a port.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ipnet::IpNet;
use itertools::Itertools;
use samefate_device::link::{Interface, Node};
use samefate_hsa::PortId;
use samefate_network::LinkState;
use samefate_network::topology::{DeviceId, End};

use super::{News, Topic, vlans};

/// A port that is up, as far as an overview goes.
#[derive(PartialEq, Eq)]
struct Port {
    is_trunk: bool,
    vlans: BTreeSet<u16>,
}

/// `partners` are the ports that are one on both sides. Without them, each port keeps its id.
pub(super) fn tell(news: &mut News, states: [&LinkState; 2], devices: [DeviceId; 2], partners: Option<&[[PortId; 2]]>) {
    let nodes = [0, 1].map(|side| &states[side].network.topology().nodes[devices[side]]);
    let [old, mut new] = [0, 1].map(|side| ports(states[side], devices[side]));
    let partners: Option<HashMap<_, _>> =
        partners.map(|all| all.iter().map(|&[before, after]| (before, after)).collect());
    for (id, before) in old {
        let partner = partners.as_ref().map_or(Some(id), |all| all.get(&id).copied());
        let name = nodes[0].end_name(id);
        match partner.and_then(|later| new.remove(&later)) {
            None => news.add(Topic::Port, "down: ", name, ""),
            Some(after) if after == before => {}
            Some(after) if before.is_trunk && after.is_trunk => {
                for (verb, moved) in [("off", &before.vlans - &after.vlans), ("onto", &after.vlans - &before.vlans)] {
                    if !moved.is_empty() {
                        news.add(Topic::Vlan, format!("{} {verb} the trunk ", vlans(moved)), name.clone(), "");
                    }
                }
            }
            Some(after) => news.add(Topic::Vlan, "", name, format!(" from {} to {}", role(&before), role(&after))),
        }
    }
    for (id, after) in new {
        let role = if after.vlans.is_empty() { String::new() } else { format!(", as {}", role(&after)) };
        news.add(Topic::Port, "up: ", nodes[1].end_name(id), role);
    }
    for (side, lead) in [(0, "gone"), (1, "new")] {
        for (interface, address) in lone_addresses(nodes[side], nodes[1 - side]) {
            let vrf = interface.vrf.iter().map(|vrf| format!(" in VRF {vrf}")).join("");
            let name = format!("{}:{}", nodes[side].name, interface.name);
            news.add(Topic::Address, format!("{lead}: {address}{vrf} on "), name, "");
        }
    }
}

/// The addresses that the other side lacks, apart from those of a port that is down there.
fn lone_addresses<'a>(node: &'a Node, other: &'a Node) -> impl Iterator<Item = (&'a Interface, IpNet)> {
    let known: BTreeSet<_> =
        other.interfaces.iter().flat_map(|own| own.addresses.iter().map(|net| (*net, &own.vrf))).collect();
    let interfaces = node.interfaces.iter().filter(|own| other.shut_ports.iter().all(|port| port.name != own.name));
    let addresses = interfaces.flat_map(|own| own.addresses.iter().map(move |&address| (own, address)));
    addresses.filter(move |(own, address)| !known.contains(&(*address, &own.vrf)))
}

fn ports(state: &LinkState, device: DeviceId) -> BTreeMap<PortId, Port> {
    let topology = state.network.topology();
    let node = &topology.nodes[device];
    let tags = node.vlans.iter().flatten().copied().into_group_map();
    let describe = |port: PortId| {
        let switching = node.terms_of(port).and_then(|terms| terms.switching.as_ref());
        let vlan = |tag: &Option<u16>| tag.or(switching.map(|own| own.untagged_vlan.value));
        let vlans = tags.get(&port).into_iter().flatten().filter_map(vlan).collect();
        (port, Port { is_trunk: switching.is_some_and(|own| own.is_trunk), vlans })
    };
    let ids = node.ports.iter().filter(|(_, info)| !info.control).map(|&(port, _)| port);
    ids.filter(|&port| topology.is_up(End { device, port }, state.down())).map(describe).collect()
}

fn role(port: &Port) -> String {
    match (port.is_trunk, port.vlans.is_empty()) {
        (true, _) => "a trunk".into(),
        (false, true) => "no VLAN".into(),
        (false, false) => format!("a port of {}", vlans(port.vlans.iter().copied())),
    }
}

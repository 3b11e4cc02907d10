//! Where packets come into a mixed network, and how they are framed.

use std::collections::BTreeSet;

use samefate_hsa::Field;

use super::versions::{Mixed, Port, Versions};
use crate::journey::tag_bits;
use crate::place::Place;
use crate::reach::UNUSED_BY_HOSTS;
use crate::topology::{End, Topology};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entrance {
    pub port: Port,
    tag: Option<u16>,
    /// The frames are for the gateway's MAC, whatever that is in the mix. Otherwise they are for any MAC.
    is_for_gateway: bool,
}

/// An entrance in one mix.
pub(super) struct Attachment {
    pub at: End,
    pub place: Place,
    pub framing: Vec<(Field, u128)>,
}

/// The edge ports, and the LANs on which routers share a gateway address. If there are neither, every port.
pub(super) fn entrances(versions: &Versions, mixed: &Mixed) -> BTreeSet<Entrance> {
    let topology = mixed.network.topology();
    let mut all = Vec::new();
    for (device, node) in topology.nodes.iter().enumerate() {
        let mut add = |port, tag, is_for_gateway, has_hosts: bool| {
            let end = End { device, port };
            let entrance = Entrance { port: versions.port(&mixed.mix, end), tag, is_for_gateway };
            all.push((entrance, has_hosts || topology.is_edge(end)));
        };
        for interface in &node.interfaces {
            let has_hosts = !interface.shared.is_empty() && interface.sockets.len() == 1;
            interface.sockets.iter().for_each(|&(port, tag)| add(port, tag, true, has_hosts));
        }
        let is_routed =
            |port| node.interfaces.iter().flat_map(|interface| &interface.sockets).any(|socket| socket.0 == port);
        let has_flows = |port| node.is_programmed || node.is_replaced && !is_routed(port);
        let of_flows = node.ports.iter().map(|&(port, _)| (port, None)).filter(|&(port, _)| has_flows(port));
        for (port, tag) in node.vlans.iter().flatten().copied().chain(of_flows) {
            [true, false].into_iter().for_each(|is_for_gateway| add(port, tag, is_for_gateway, false));
        }
    }
    let has_edges = all.iter().any(|&(_, is_edge)| is_edge);
    all.into_iter().filter(|&(_, is_edge)| is_edge || !has_edges).map(|(entrance, _)| entrance).collect()
}

impl Entrance {
    pub fn in_mix(self, versions: &Versions, mixed: &Mixed) -> Option<Attachment> {
        let (topology, at) = (mixed.network.topology(), versions.end(&mixed.mix, self.port)?);
        let gateway = self.is_for_gateway.then(|| mac_to_enter(topology, at, self.tag)).flatten();
        let mut framing = UNUSED_BY_HOSTS.map(|field| (field, 0)).to_vec();
        framing.push((Field::VLAN, tag_bits(self.tag)));
        framing.extend(gateway.map(|mac| (Field::ETH_DST, mac.into())));
        let tagged = self.tag.and_then(|_| topology.interface_at(at.device, (at.port, self.tag)));
        let place = tagged.map_or(Place::Port(at), |index| Place::Interface(at.device, index));
        Some(Attachment { at, place, framing })
    }
}

/// Unlike [`Place::gateway_mac`], it prefers a bridge port's own MAC to that of a router beyond.
fn mac_to_enter(topology: &Topology, end: End, tag: Option<u16>) -> Option<u64> {
    let own = if topology.nodes[end.device].is_programmed { topology.sole_mac(end) } else { None };
    let gateway = || topology.gateways(end.device, (end.port, tag)).first().copied();
    own.or_else(|| gateway().map(|(router, index)| topology.interface(router, index).mac))
}

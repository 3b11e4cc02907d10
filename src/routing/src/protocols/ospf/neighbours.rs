//! Which OSPF routers on one subnet become neighbours, and the cost of the link between them.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use samefate_device::routing::{FilterOutcome, Ospf, OspfInterface};

use crate::links::{InterfaceId, Routers, protocol_packet};

const IP_PROTOCOL: u128 = 89;
const ALL_ROUTERS: Ipv4Addr = Ipv4Addr::new(224, 0, 0, 5);

/// One end of a would-be adjacency.
pub struct Endpoint<'a> {
    pub id: InterfaceId,
    pub ospf: &'a Ospf,
    pub settings: &'a OspfInterface,
    pub address: Ipv4Net,
}

impl Endpoint<'_> {
    /// Whether it receives the packets of another end, and accepts what they say.
    pub fn hears(&self, other: &Endpoint, routers: &Routers) -> FilterOutcome {
        let (own, its) = (self.settings, other.settings);
        let peer = routers.wiring.peers(self.id).iter().find(|peer| peer.id() == other.id);
        let Some(peer) = peer else { return FilterOutcome::Dropped };
        if !self.agrees_with(other) {
            return FilterOutcome::Dropped;
        }
        let deliver =
            |to| routers.receive_from(self.id, peer, &protocol_packet(IP_PROTOCOL, other.address.addr(), to, [0; 2]));
        // On a broadcast network, databases are exchanged by unicast.
        let exchange = if own.is_point_to_point { FilterOutcome::Passes } else { deliver(self.address.addr()) };
        let sizes = match (own.mtu, its.mtu) {
            _ if own.ignores_mtu => FilterOutcome::Passes,
            (Some(own), Some(its)) if its > own => FilterOutcome::Dropped,
            (Some(_), None) | (None, Some(_)) => FilterOutcome::Unknown(routers.interface(self.id).source),
            _ => FilterOutcome::Passes,
        };
        sizes.max(deliver(ALL_ROUTERS)).max(exchange)
    }

    fn agrees_with(&self, other: &Endpoint) -> bool {
        let terms = |end: &Endpoint| {
            let OspfInterface { area, hello_seconds, dead_seconds, key, is_point_to_point, .. } = *end.settings;
            (area, hello_seconds, dead_seconds, key, is_point_to_point, end.ospf.stub_cost(area).is_some())
        };
        !self.settings.is_passive
            && terms(self) == terms(other)
            && self.address.contains(&other.address.addr())
            && (self.settings.is_point_to_point || self.address.trunc() == other.address.trunc())
    }
}

/// Gives each port that negotiates its speed the cost of the speed that the far end of its cable is set to.
pub fn negotiate_costs(routers: &mut Routers) {
    for device in routers.devices() {
        let mut processes = std::mem::take(&mut routers.settings[device].ospf);
        for own in processes.iter_mut().flat_map(|ospf| &mut ospf.interfaces) {
            let Some(auto) = own.negotiated_cost else { continue };
            own.cost = auto.at(routers.far_speed((device, own.interface)).unwrap_or(auto.kilobits).min(auto.kilobits));
        }
        routers.settings[device].ospf = processes;
    }
}

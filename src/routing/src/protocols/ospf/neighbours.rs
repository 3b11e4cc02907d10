//! Which OSPF routers on one subnet become neighbours, and the cost of the link between them.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use samefate_device::routing::{FilterOutcome, Ospf, OspfInterface};

use crate::links::{InterfaceId, Routers, protocol_packet};

pub const IP_PROTOCOL: u128 = 89;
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
        if !self.agrees_with(other, routers) {
            return FilterOutcome::Dropped;
        }
        let deliver =
            |to| routers.receive_from(self.id, peer, &protocol_packet(IP_PROTOCOL, other.address.addr(), to, [0; 2]));
        // Only a point-to-point network does without unicast.
        let exchange = if own.is_point_to_point && !own.is_multipoint && !its.is_multipoint {
            FilterOutcome::Passes
        } else {
            deliver(self.address.addr())
        };
        let sizes = match (own.mtu, its.mtu) {
            _ if own.ignores_mtu => FilterOutcome::Passes,
            (Some(own), Some(its)) if its > own => FilterOutcome::Dropped,
            (Some(_), None) | (None, Some(_)) => FilterOutcome::Unknown(routers.interface(self.id).source),
            _ => FilterOutcome::Passes,
        };
        sizes.max(exchange).max(if its.is_non_broadcast { FilterOutcome::Passes } else { deliver(ALL_ROUTERS) })
    }

    /// Whether two ends send each other hellos. An end that is named by the other answers it.
    pub fn greets(&self, other: &Endpoint, routers: &Routers) -> FilterOutcome {
        let ends = [(self, other), (other, self)];
        let mut naming = ends
            .iter()
            .filter(|(near, far)| {
                near.settings.neighbour(far.address.addr()).is_some() && near.settings.is_non_broadcast
            })
            .peekable();
        let unknown = FilterOutcome::Unknown(routers.interface(self.id).source);
        let multicasts = |(near, far): &(&Endpoint, &Endpoint)| {
            !near.settings.is_non_broadcast && routers.takes_multicast(far.id, near.id)
        };
        if naming.peek().is_some() {
            // A router that can't be elected greets only the designated router, and may not know which that is.
            let is_sure = naming.any(|(near, _)| near.settings.is_point_to_point || near.settings.priority > 0);
            return if is_sure { FilterOutcome::Passes } else { unknown };
        }
        match ends.iter().filter(|ends| multicasts(ends)).count() {
            2 => FilterOutcome::Passes,
            1 if self.settings.is_non_broadcast || other.settings.is_non_broadcast => unknown,
            _ => FilterOutcome::Dropped,
        }
    }

    /// What it announces as the cost of the link to another end.
    pub fn cost_to(&self, other: &Endpoint) -> u32 {
        let stated = self.settings.neighbour(other.address.addr()).flatten().filter(|_| self.settings.is_multipoint);
        if self.ospf.max_metric.is_some() { Ospf::MAX_COST } else { stated.unwrap_or(self.settings.cost).max(1) }
    }

    pub fn agrees_with(&self, other: &Endpoint, routers: &Routers) -> bool {
        let terms = |end: &Endpoint| {
            let OspfInterface { area, hello_seconds, dead_seconds, key, is_point_to_point, .. } = *end.settings;
            (
                area,
                hello_seconds,
                dead_seconds,
                key,
                is_point_to_point,
                end.ospf.takes_externals(area),
                end.ospf.nssa(area).is_some(),
            )
        };
        !self.settings.is_passive
            && terms(self) == terms(other)
            && routers.is_on_link(self.id, other.address.addr())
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

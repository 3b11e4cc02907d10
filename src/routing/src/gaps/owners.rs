//! Which interfaces a router can mean by an address, since VRFs reuse addresses.

use std::net::Ipv4Addr;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::leaks::imported_tables;
use crate::links::{DeviceId, InterfaceId, Peer, Routers};

pub struct Owners<'a> {
    routers: &'a Routers,
    /// For each router, one that stands for all that links and leaks join it to.
    domains: Vec<DeviceId>,
}

impl<'a> Owners<'a> {
    pub fn new(routers: &'a Routers) -> Owners<'a> {
        let mut domains = UnionFind::new(routers.settings.len());
        for router in routers.devices() {
            let has_leak = routers.settings[router].statics.iter().any(|route| route.is_via_global);
            let leaking = imported_tables(routers, router).chain(has_leak.then(|| routers.wiring.device_of(router)));
            let joined = routers.peers_of(router).map(|peer| peer.device).chain(leaking);
            joined.for_each(|other| _ = domains.union(router, other));
        }
        Owners { routers, domains: domains.into_labeling() }
    }

    /// The interfaces that have the address, and that the router's packets for it could come to.
    pub fn of(&self, router: DeviceId, address: Ipv4Addr) -> impl Iterator<Item = InterfaceId> {
        let routers = self.routers;
        let is_global = |router| routers.wiring.device_of(router) == router;
        let can_be_meant = move |owner: &InterfaceId| {
            if owner.0 == router || is_global(router) && is_global(owner.0) {
                return true;
            }
            match routers.interfaces(router).find(|&id| routers.facing(id, address).is_some()) {
                Some(id) => routers.wiring.peers(id).iter().map(Peer::id).contains(owner),
                None => self.domains[router] == self.domains[owner.0],
            }
        };
        routers.owners.get(&address).into_iter().flatten().copied().filter(can_be_meant)
    }
}

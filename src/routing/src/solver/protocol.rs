//! The interface that every routing protocol implements, and the solver that iterates over the protocols.

use std::net::Ipv4Addr;
use std::sync::Arc;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::{Gap, GapKind, Protocol};
use samefate_hsa::Source;

use super::catalogue::{Catalogue, Lookups, Origins, PrefixEntry};
use super::converged::View;
use super::prefix::Work;
use super::route::{BestRoutes, Session};
use super::shortest::Adjacency;
use crate::links::{DeviceId, Routers};
use crate::tunnels::Tunnels;

/// One source of routes, on all the routers of a table. A method's default suits a protocol that lacks that feature.
pub trait RoutingProtocol: Send + Sync {
    /// Returns `None` for connected and static routes, which routers don't exchange.
    fn id(&self) -> Option<Protocol>;

    /// Lists the prefixes that it originates without any redistribution.
    fn list_origins(&self, routers: &Routers, origins: &mut Origins);

    /// The summary that some router may announce in place of a prefix, though no line names that summary.
    fn automatic_summary(&self, _prefix: Ipv4Net) -> Option<Ipv4Net> {
        None
    }

    /// Once all prefixes are listed, notes those whose routes decide whether another prefix is announced.
    fn list_watched(&self, _routers: &Routers, _origins: &mut Origins) {}

    /// A protocol that caches its work returns a copy for use in one state of the links.
    fn with_empty_cache(&self) -> Option<Arc<dyn RoutingProtocol>> {
        None
    }

    /// Offers the routes to one prefix that don't depend on what any router has chosen for that prefix. The result is
    /// passed on to `offer_exchanged`, and tells for each of the protocol's processes whether it has such a route.
    fn offer_internal(&self, _work: &mut Work, _routes: &mut BestRoutes) -> Vec<bool> {
        vec![]
    }

    /// Whether `offer_exchanged` may offer a route to the prefix.
    fn exchanges(&self, _entry: &PrefixEntry) -> bool {
        true
    }

    /// Offers the routes that follow from the routes that routers `held` after the last round.
    fn offer_exchanged(&self, _work: &mut Work, _held: &BestRoutes, _has_internal: &[bool], _routes: &mut BestRoutes) {}

    /// A protocol whose sessions run over other routes returns the addresses that it may look up.
    fn lookups(&self, _routers: &Routers) -> Option<Lookups> {
        None
    }

    /// The states of such a protocol's sessions, always in the same order.
    fn sessions(&self, _view: View) -> Vec<Session> {
        vec![]
    }

    /// The router and the neighbour of each of those sessions.
    fn session_ends(&self, _routers: &Routers) -> Vec<(DeviceId, Neighbour)> {
        vec![]
    }

    /// The adjacencies between routers on one subnet, listed at the vertex that is heard.
    fn adjacencies(&self) -> &[Vec<Adjacency>] {
        &[]
    }

    /// The interfaces on which a device takes routes from whichever router is there.
    fn listeners(&self, _routers: &Routers, _device: DeviceId) -> Vec<Listener> {
        vec![]
    }

    /// The routers whose neighbours may not come up, or may not stay up.
    fn doubts(&self, _solver: &Solver) -> Vec<(DeviceId, Gap)> {
        vec![]
    }

    /// Whether unknown routes of this kind can change what a device announces, even if it redistributes none of them.
    fn follows_table(&self, _solver: &Solver, _device: DeviceId, _kind: GapKind) -> bool {
        false
    }

    /// Whether two versions of a device's packet filters treat every packet of the protocol's sessions alike.
    fn is_filtered_alike(&self, _versions: [&Routers; 2], _device: DeviceId) -> bool {
        true
    }
}

/// The far end of an adjacency or a session.
#[derive(Clone, Copy)]
pub enum Neighbour {
    Router(DeviceId),
    Outside(Ipv4Addr),
}

pub struct Listener {
    pub interface: usize,
    pub source: Source,
    /// It is point-to-point or has a key, which hosts have no use for.
    pub expects_router: bool,
    /// It only listens, so it is not meant to have a neighbour.
    pub is_passive: bool,
}

/// What the solving of routes needs in every state of the links.
pub struct Solver {
    pub routers: Routers,
    /// The protocols, in the order in which they make their offers.
    pub protocols: Vec<Arc<dyn RoutingProtocol>>,
    pub catalogue: Catalogue,
    /// The peers whose announcements are only supposed count as known, and so are no gaps.
    pub takes_suppositions: bool,
    pub tunnels: Tunnels,
}

impl Solver {
    pub fn new(routers: Routers, protocols: Vec<Arc<dyn RoutingProtocol>>) -> Solver {
        let mut origins = Origins::default();
        protocols.iter().for_each(|protocol| protocol.list_origins(&routers, &mut origins));
        origins.follow_redistribution(&routers);
        let mut lookups = Vec::new();
        for protocol in &protocols {
            let Some(id) = protocol.id() else { continue };
            origins.add_summaries(&routers, id, &|prefix| protocol.automatic_summary(prefix));
            lookups.extend(protocol.lookups(&routers).map(|found| (id, found)));
        }
        protocols.iter().for_each(|protocol| protocol.list_watched(&routers, &mut origins));
        let catalogue = Catalogue::new(origins, &routers, &lookups);
        Solver { routers, protocols, catalogue, takes_suppositions: false, tunnels: Tunnels::default() }
    }

    /// The protocols that routers speak to each other, in the order in which their gaps are reported.
    pub fn dynamic_protocols(&self) -> impl Iterator<Item = (Protocol, &dyn RoutingProtocol)> {
        let dynamic = self.protocols.iter().filter_map(|protocol| Some((protocol.id()?, &**protocol)));
        dynamic.sorted_by_key(|(id, _)| *id)
    }
}

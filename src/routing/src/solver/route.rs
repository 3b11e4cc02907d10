//! What routers end up with for one prefix, and the links that this rests on.

use std::collections::hash_map::Entry;

use ipnet::Ipv4Net;
use rustc_hash::FxHashMap;
use samefate_device::routing::policy::{Attributes, Subject};
use samefate_device::routing::{self, EigrpMetric, Protocol, RouteKind, UNREACHABLE};
use samefate_hsa::Source;

use crate::links::{DeviceId, Links, Routers};

/// A hop whose interface is an index into its node's list.
pub type Hop = routing::Hop<usize>;
pub type PrefixId = usize;
/// Each router's best route to one prefix.
pub type BestRoutes = FxHashMap<DeviceId, Route>;

#[derive(Clone, Debug)]
pub struct Route {
    pub kind: RouteKind,
    pub distance: u8,
    pub metric: u32,
    /// The hops are sorted, distinct and never empty.
    pub hops: Vec<Hop>,
    /// How many of the hops the router leaves out, as it has a limit on paths. We can't know which ones.
    pub spare: usize,
    pub source: Source,
    pub(crate) tag: u32,
    /// The parts of an EIGRP route's metric, which another process takes over.
    pub(crate) eigrp_metric: Option<EigrpMetric>,
    /// The index of its process, in a protocol that can have several.
    pub(crate) process: usize,
    /// The prefixes through which its next hops resolve, and theirs in turn.
    pub(crate) rests_on: Vec<PrefixId>,
    /// The links that must stay up for the router to keep it.
    pub(crate) support: Links,
}

/// A route that a summary of its router stands for.
#[derive(Clone, Debug, PartialEq)]
pub struct Contributor {
    pub device: DeviceId,
    pub protocol: Protocol,
    pub process: usize,
    pub attributes: Attributes,
    /// The interfaces that it leads out of, where split horizon counts.
    pub interfaces: Vec<usize>,
}

/// The path that a router has chosen in BGP. It may be one that the router originates.
#[derive(Clone, Debug, PartialEq)]
pub struct BestPath {
    /// The router's own paths are of the kind `Aggregate`.
    pub kind: RouteKind,
    pub attributes: Attributes,
    /// Of the internal neighbours, only the clients of a route reflector hear of it.
    pub needs_reflection: bool,
}

/// A router keeps its route, or its lack of one, while that route's support and the pinned links stay up.
#[derive(Clone, Debug, Default)]
pub struct Solution {
    pub routes: BestRoutes,
    /// The links whose failure could bring some router a new or better offer, and any route that keeps changing.
    pub pins: Basis,
    /// The links whose failure could bring such an offer to one router alone.
    pub own_pins: FxHashMap<DeviceId, Basis>,
    pub contributors: Vec<Contributor>,
    /// This has only the routers with a conditional announcement, or with a BGP neighbour outside the snapshot.
    pub bgp_paths: FxHashMap<DeviceId, BestPath>,
}

/// What an answer rests on: some links, and perhaps a route that never settles.
#[derive(Clone, Debug, Default)]
pub struct Basis {
    pub links: Links,
    pub unsettled: Option<Source>,
}

/// A session between two routers, in one state of the links.
pub struct Session {
    pub is_up: bool,
    /// The line that configures it.
    pub source: Source,
    /// The line that may keep it down, though it is taken to be up.
    pub doubt: Option<Source>,
    pub basis: Basis,
}

impl Route {
    pub(crate) fn new(kind: RouteKind, distance: u8, mut hops: Vec<Hop>, source: Source, support: Links) -> Route {
        hops.sort();
        hops.dedup();
        Route {
            kind,
            distance,
            metric: 0,
            hops,
            spare: 0,
            source,
            tag: 0,
            eigrp_metric: None,
            process: 0,
            rests_on: vec![],
            support,
        }
    }

    /// The route with which a summary drops the packets that none of its contributors matches.
    pub(crate) fn discard(kind: RouteKind, distance: u8, process: usize, source: Source) -> Route {
        Route { process, ..Route::new(kind, distance, vec![Hop::Discard], source, Links::new()) }
    }

    pub(crate) fn limited_to(self, max_paths: usize) -> Route {
        Route { spare: self.hops.len().saturating_sub(max_paths.max(1)), ..self }
    }

    pub(crate) fn is_attached_to(&self, interface: usize) -> bool {
        self.hops.contains(&Hop::Attached(interface))
    }

    pub(crate) fn subject(&self, prefix: Ipv4Net) -> Subject<'_> {
        Subject { prefix, kind: self.kind, metric: self.metric, hops: &self.hops }
    }

    fn essence(&self) -> impl PartialEq {
        (self.kind, self.distance, self.metric, &self.hops, self.tag, self.eigrp_metric, self.process, &self.rests_on)
    }
}

/// Compares two routes apart from their lines and their support.
pub fn is_same(a: Option<&Route>, b: Option<&Route>) -> bool {
    a.map(Route::essence) == b.map(Route::essence)
}

/// Installs a route unless the router has a better one. Equal connected or static routes share the load.
pub fn offer(routers: &Routers, routes: &mut BestRoutes, device: DeviceId, route: Route) {
    if route.distance == UNREACHABLE || route.hops.is_empty() {
        return;
    }
    let held = match routes.entry(device) {
        Entry::Occupied(held) => held.into_mut(),
        Entry::Vacant(free) => {
            free.insert(route);
            return;
        }
    };
    let order = routers.settings[device].conventions.protocol_order;
    let rank = |route: &Route| {
        let protocol = order.iter().position(|&protocol| Some(protocol) == route.kind.protocol());
        (route.distance, protocol, route.kind, route.metric, route.process)
    };
    if rank(&route) < rank(held) {
        *held = route;
    } else if rank(&route) == rank(held) && route.kind.protocol().is_none() {
        held.hops.extend(route.hops);
        held.hops.sort();
        held.hops.dedup();
        held.rests_on.extend(route.rests_on);
        held.support.union_with(&route.support);
    }
}

impl Solution {
    /// Adds the links that a router's route rests on. Returns the line of a route that keeps it from settling.
    pub fn add_support(&self, device: DeviceId, to: &mut Links) -> Option<Source> {
        let own_pins = self.own_pins.get(&device);
        let support = self.routes.get(&device).map(|route| &route.support);
        let own = support.into_iter().chain(own_pins.map(|basis| &basis.links));
        own.chain([&self.pins.links]).for_each(|links| to.union_with(links));
        self.pins.unsettled.or(own_pins.and_then(|basis| basis.unsettled))
    }

    pub fn is_same_as(&self, other: &Solution) -> bool {
        (self.routes.len(), &self.contributors) == (other.routes.len(), &other.contributors)
            && self.bgp_paths == other.bgp_paths
            && self.pins.unsettled == other.pins.unsettled
            && self.routes.iter().all(|(device, route)| is_same(Some(route), other.routes.get(device)))
    }
}

impl Basis {
    pub fn add(&mut self, other: &Basis) {
        self.links.union_with(&other.links);
        self.unsettled = self.unsettled.or(other.unsettled);
    }
}

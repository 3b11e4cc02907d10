//! What routers end up with for one prefix, and the links that this rests on.

use std::collections::hash_map::Entry;
use std::net::{IpAddr, Ipv4Addr};

use rustc_hash::FxHashMap;
use samefate_hsa::Source;

use super::policy::Attributes;
use super::speaker::Protocol;
use crate::routing::{self, UNREACHABLE};
use crate::topology::{DeviceId, Links};
pub use samefate_device::routing::RouteKind as Kind;

pub type Hop = routing::Hop<usize>;
pub(super) type PrefixId = usize;
pub(super) type Table = FxHashMap<DeviceId, Route>;

#[derive(Clone, Debug)]
pub struct Route {
    pub kind: Kind,
    pub distance: u8,
    pub metric: u32,
    /// Sorted, distinct and never empty.
    pub hops: Vec<Hop>,
    /// The router leaves out this many of them, as it has a limit. We can't know which.
    pub spare: usize,
    pub source: Source,
    pub(super) tag: u32,
    /// The index of its OSPF process.
    pub(super) process: usize,
    /// The prefixes through which its next hops resolve, and theirs in turn.
    pub(super) rests_on: Vec<PrefixId>,
    pub(super) support: Links,
}

/// A route that a summary of its router stands for.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Part {
    pub device: DeviceId,
    pub protocol: Protocol,
    pub process: usize,
    pub attributes: Attributes,
    /// The interfaces that it leads out of, where split horizon counts.
    pub interfaces: Vec<usize>,
}

/// A router keeps its route, or its lack of one, while its route's own support and `pins` stay up.
#[derive(Clone, Debug, Default)]
pub(super) struct Solution {
    pub routes: Table,
    /// The links whose failure could bring some router a new or better offer.
    pub pins: Links,
    /// The same, for one router's own offers.
    pub own_pins: FxHashMap<DeviceId, Basis>,
    pub parts: Vec<Part>,
    /// The line of a router whose route keeps changing.
    pub unsettled: Option<Source>,
}

pub(super) fn ipv4(address: IpAddr) -> Option<Ipv4Addr> {
    if let IpAddr::V4(address) = address { Some(address) } else { None }
}

pub(super) fn next_hop(hop: &Hop) -> Option<Ipv4Addr> {
    if let Hop::Neighbour(_, address) = hop { ipv4(*address) } else { None }
}

impl Route {
    pub(super) fn new(kind: Kind, distance: u8, mut hops: Vec<Hop>, source: Source, support: Links) -> Route {
        hops.sort();
        hops.dedup();
        Route { kind, distance, metric: 0, hops, spare: 0, source, tag: 0, process: 0, rests_on: vec![], support }
    }

    pub(super) fn limited_to(self, max_paths: usize) -> Route {
        Route { spare: self.hops.len().saturating_sub(max_paths.max(1)), ..self }
    }

    fn essence(&self) -> impl PartialEq {
        (self.kind, self.distance, self.metric, &self.hops, self.tag, self.process, &self.rests_on)
    }
}

pub(super) fn is_same(a: Option<&Route>, b: Option<&Route>) -> bool {
    a.map(Route::essence) == b.map(Route::essence)
}

/// Installs a route unless the router has a better one. Equal connected or static routes share the load.
pub(super) fn offer(table: &mut Table, device: DeviceId, route: Route) {
    if route.distance == UNREACHABLE || route.hops.is_empty() {
        return;
    }
    let held = match table.entry(device) {
        Entry::Occupied(held) => held.into_mut(),
        Entry::Vacant(free) => {
            free.insert(route);
            return;
        }
    };
    let rank = |route: &Route| (route.distance, route.kind, route.metric, route.process);
    if rank(&route) < rank(held) {
        *held = route;
    } else if rank(&route) == rank(held) && route.kind <= Kind::Static {
        held.hops.extend(route.hops);
        held.hops.sort();
        held.hops.dedup();
        held.rests_on.extend(route.rests_on);
        held.support.union_with(&route.support);
    }
}

impl Solution {
    /// Adds what a router's route rests on. Returns the line of a route that keeps it from settling.
    pub fn add_support(&self, device: DeviceId, to: &mut Links) -> Option<Source> {
        let own_pins = self.own_pins.get(&device);
        let own = self.routes.get(&device).map(|route| &route.support).into_iter().chain(own_pins.map(|it| &it.links));
        own.chain([&self.pins]).for_each(|links| to.union_with(links));
        self.unsettled.or(own_pins.and_then(|it| it.unsettled))
    }

    pub fn is_same_as(&self, other: &Solution) -> bool {
        (self.routes.len(), &self.parts, self.unsettled) == (other.routes.len(), &other.parts, other.unsettled)
            && self.routes.iter().all(|(device, route)| is_same(Some(route), other.routes.get(device)))
    }
}

/// What some lookups rest on.
#[derive(Clone, Debug, Default)]
pub(super) struct Basis {
    pub links: Links,
    pub unsettled: Option<Source>,
}

impl Basis {
    pub fn add(&mut self, other: &Basis) {
        self.links.union_with(&other.links);
        self.unsettled = self.unsettled.or(other.unsettled);
    }
}

impl From<Links> for Basis {
    fn from(links: Links) -> Basis {
        Basis { links, unsettled: None }
    }
}

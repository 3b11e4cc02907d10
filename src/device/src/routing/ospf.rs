//! The settings of an OSPF process.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use samefate_hsa::Source;

use super::policy::{PolicyChain, Redistribution};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ospf {
    pub process_id: u32,
    pub interfaces: Vec<OspfInterface>,
    /// Only the areas that have settings need be listed.
    pub areas: Vec<Area>,
    pub virtual_links: Vec<VirtualLink>,
    /// With this, its links to other routers have the highest cost, so that traffic avoids it.
    pub max_metric: Option<MaxMetric>,
    pub redistributions: Vec<Redistribution>,
    pub default: Option<OspfDefault>,
    /// These stand for the redistributed routes within them.
    pub summaries: Vec<Summary>,
    /// The distances of routes within an area, of routes between areas, and of external routes.
    pub distances: [u8; 3],
    pub max_paths: usize,
    /// As in RFC 1583, a range costs as much as its cheapest part, and the nearest path to a boundary router wins.
    pub is_rfc1583: bool,
    /// As in RFC 4577, it is a border router of a backbone that BGP stands for, and marks the routes that it takes from BGP.
    pub is_vpn_edge: bool,
    /// This chooses what may enter the route table. The neighbours hear of the rest all the same.
    pub install: PolicyChain,
    /// The id is zero if it is not known.
    pub router_id: u32,
    pub source: Source,
}

impl Ospf {
    /// The highest cost of one link.
    pub const MAX_COST: u32 = 65_535;

    pub fn area(&self, id: u32) -> Option<&Area> {
        self.areas.iter().find(|area| area.id == id)
    }

    pub fn stub_cost(&self, area: u32) -> Option<u32> {
        self.area(area)?.stub_cost
    }

    pub fn nssa(&self, area: u32) -> Option<&Nssa> {
        self.area(area)?.nssa.as_ref()
    }

    /// Whether the external routes of other areas come into this one.
    pub fn takes_externals(&self, area: u32) -> bool {
        self.area(area).is_none_or(|area| area.stub_cost.is_none() && area.nssa.is_none())
    }
}

/// What else a router that traffic is to avoid makes dear.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MaxMetric {
    /// Its subnets that have no other router, too, have the highest cost.
    pub covers_stubs: bool,
    /// The metrics of all that it announces between areas, and of its external routes.
    pub summaries: Option<u32>,
    pub externals: Option<u32>,
}

/// One end of a link of the backbone that runs through another area.
#[derive(Clone, Debug, PartialEq)]
pub struct VirtualLink {
    pub area: u32,
    /// The id of the far end.
    pub router_id: u32,
    pub hello_seconds: u32,
    pub dead_seconds: u32,
    /// A digest of the authentication.
    pub key: Option<u64>,
    pub source: Source,
}

/// A router's settings for a not-so-stubby area, which has external routes of its own but takes none from elsewhere.
#[derive(Clone, Debug, PartialEq)]
pub struct Nssa {
    /// A border router announces it even while it has no default route.
    pub default: Option<OspfDefault>,
    /// The area hears of the routes that this router redistributes.
    pub takes_redistributed: bool,
    /// It passes the area's external routes on to the others even if another border router is elected to.
    pub always_translates: bool,
    pub keeps_forwarding_address: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OspfInterface {
    pub interface: usize,
    pub area: u32,
    pub cost: u32,
    /// How its cost is worked out, if that follows a speed which the port negotiates.
    pub negotiated_cost: Option<AutoCost>,
    /// The subnets that it announces.
    pub prefixes: Vec<Ipv4Net>,
    pub is_passive: bool,
    /// Its network has no designated router.
    pub is_point_to_point: bool,
    /// Such a network may have several neighbours all the same. Its first prefix is its own address, at no cost.
    pub is_multipoint: bool,
    /// It sends hellos only to the neighbours that it lists, and to those that greet it.
    pub is_non_broadcast: bool,
    /// Each may have a cost of its own.
    pub neighbours: Vec<(Ipv4Addr, Option<u32>)>,
    /// With zero, it never becomes the designated router.
    pub priority: u8,
    /// Neighbours must agree on both intervals. A hello interval below a second is announced as zero.
    pub hello_seconds: u32,
    pub dead_seconds: u32,
    /// How many hellos it sends in a second, if the interval is zero. Neighbours may differ in this.
    pub hello_multiplier: Option<u8>,
    /// A digest of the authentication, which neighbours must agree on.
    pub key: Option<u64>,
    /// The interface has a key of its own, not only an area that asks for one.
    pub has_own_key: bool,
    /// The MTU, if it is known.
    pub mtu: Option<u32>,
    /// It accepts a neighbour whose MTU is larger.
    pub ignores_mtu: bool,
}

impl OspfInterface {
    /// If it lists a neighbour, the cost that it gives that one.
    pub fn neighbour(&self, address: Ipv4Addr) -> Option<Option<u32>> {
        self.neighbours.iter().find(|(listed, _)| *listed == address).map(|&(_, cost)| cost)
    }
}

/// A cost that follows from a speed. Both fields are in kilobits a second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AutoCost {
    /// The speed that costs 1.
    pub reference: u64,
    /// The highest speed of the interface.
    pub kilobits: u64,
}

impl AutoCost {
    /// The cost at a speed in kilobits a second.
    pub fn at(self, kilobits: u64) -> u32 {
        (self.reference / kilobits.max(1)).clamp(1, Ospf::MAX_COST.into()) as u32
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Area {
    pub id: u32,
    /// In a stub area, the cost of the default route that border routers send into it.
    pub stub_cost: Option<u32>,
    pub nssa: Option<Nssa>,
    /// A stub area's default route is all that border routers send into it.
    pub has_no_summaries: bool,
    pub ranges: Vec<Summary>,
    /// What a border router may announce into the area, and out of it.
    pub import: PolicyChain,
    pub export: PolicyChain,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub prefix: Ipv4Net,
    pub is_announced: bool,
    pub cost: Option<u32>,
    pub tag: u32,
    /// The distance of the route that drops what no part matches, if there is such a route.
    pub discard: Option<u8>,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OspfDefault {
    /// It is announced even while the router has no default route.
    pub is_always: bool,
    pub metric: u32,
    pub is_type_1: bool,
    pub tag: u32,
}

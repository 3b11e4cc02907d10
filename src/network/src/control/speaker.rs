//! How one router gets its IPv4 routes, in no vendor's terms. An interface is an index into its node's list.

use std::net::Ipv4Addr;
use std::sync::Arc;

use ipnet::Ipv4Net;
use samefate_hsa::{Header, Source};

use super::policy::Chain;
use super::route::Kind;
use crate::routing::Via;

#[derive(Clone, Default)]
pub struct Speaker {
    pub statics: Vec<Static>,
    pub ospf: Vec<Ospf>,
    pub rip: Option<Rip>,
    pub bgp: Option<Bgp>,
    pub gaps: Vec<Gap>,
    /// The addresses of interfaces that are shut down. A neighbour that has one is not outside the snapshot.
    pub idle: Vec<Ipv4Net>,
    pub filters: Option<Arc<dyn Filters>>,
}

/// The packet filters, which can keep routers from hearing each other.
pub trait Filters: Send + Sync {
    fn lets_in(&self, interface: usize, packet: &Header) -> bool;
    /// Asked of transit packets only.
    fn lets_out(&self, interface: usize, packet: &Header) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Protocol {
    Ospf,
    Rip,
    Bgp,
}

/// A reason why a router may have other routes than those that are computed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gap {
    pub kind: GapKind,
    /// For reports: "EIGRP routes are not computed". No secrets.
    pub why: String,
    pub source: Source,
    /// The protocols in which other routers may hear of it.
    pub enters: Vec<Protocol>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GapKind {
    /// A protocol or a line that is not modelled.
    Unread,
    /// The same, but it changes nothing while every link is up.
    OnFailure,
    /// A neighbour that the snapshot lacks. It is taken not to announce the snapshot's own subnets.
    Outside,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Static {
    pub prefix: Ipv4Net,
    pub via: Via<usize>,
    pub distance: u8,
    pub tag: u32,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Learnt {
    Connected,
    Static,
    /// A process, by its index. This and `Rip` include the subnets of the interfaces that run it.
    Ospf(usize),
    Rip,
    Bgp,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Redistribution {
    pub from: Learnt,
    /// The kinds of route that it takes. `None` is all.
    pub kinds: Option<Vec<Kind>>,
    /// `None` is the protocol's own default.
    pub metric: Option<u32>,
    pub is_type_1: bool,
    pub tag: Option<u32>,
    pub policy: Chain,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ospf {
    pub interfaces: Vec<OspfInterface>,
    /// Only those with settings need be listed.
    pub areas: Vec<Area>,
    pub redistributions: Vec<Redistribution>,
    pub default: Option<OspfDefault>,
    /// These stand for the redistributed routes within them.
    pub summaries: Vec<Summary>,
    /// Of routes within an area, between areas, and external.
    pub distances: [u8; 3],
    pub max_paths: usize,
    /// RFC 1583: a range costs as much as its cheapest part, and the nearest path to a boundary router wins.
    pub is_rfc1583: bool,
    /// What may enter the route table. The neighbours hear of the rest all the same.
    pub install: Chain,
    /// Zero if it is not known.
    pub router_id: u32,
    pub source: Source,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OspfInterface {
    pub interface: usize,
    pub area: u32,
    pub cost: u32,
    /// The subnets that it announces.
    pub prefixes: Vec<Ipv4Net>,
    pub is_passive: bool,
    pub is_point_to_point: bool,
    /// It never becomes the designated router.
    pub has_no_priority: bool,
    /// A digest of what neighbours must agree on: timers, authentication.
    pub terms: u64,
    /// `None` if it is not known.
    pub mtu: Option<u32>,
    /// It accepts a neighbour whose MTU is larger.
    pub ignores_mtu: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Area {
    pub id: u32,
    /// In a stub area, the cost of the default route that border routers send into it.
    pub stub_cost: Option<u32>,
    /// That default route is all that they send.
    pub has_no_summaries: bool,
    pub ranges: Vec<Summary>,
    /// What a border router may announce into the area, and out of it.
    pub import: Chain,
    pub export: Chain,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub prefix: Ipv4Net,
    pub is_announced: bool,
    pub cost: Option<u32>,
    pub tag: u32,
    /// The distance of the route that drops what no part matches. `None` if there is no such route.
    pub discard: Option<u8>,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OspfDefault {
    /// Even while the router has no default route.
    pub is_always: bool,
    pub metric: u32,
    pub is_type_1: bool,
    pub tag: u32,
}

/// Version 2.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rip {
    pub interfaces: Vec<RipInterface>,
    pub redistributions: Vec<Redistribution>,
    pub originates_default: bool,
    /// A subnet is announced to another classful network as its own classful network.
    pub auto_summary: bool,
    pub distance: u8,
    pub max_paths: usize,
    pub source: Source,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RipInterface {
    pub interface: usize,
    pub prefixes: Vec<Ipv4Net>,
    /// It listens, but sends nothing.
    pub is_passive: bool,
    pub split_horizon: bool,
    /// A digest of the authentication, which neighbours must agree on.
    pub terms: u64,
    /// These may add to the metric.
    pub import: Chain,
    pub export: Chain,
    pub summaries: Vec<Ipv4Net>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bgp {
    pub asn: u32,
    pub router_id: u32,
    pub cluster_id: u32,
    pub neighbours: Vec<Neighbour>,
    /// Each is announced while the route table has exactly that prefix.
    pub networks: Vec<(Ipv4Net, Chain)>,
    pub aggregates: Vec<Aggregate>,
    pub redistributions: Vec<Redistribution>,
    /// A default route may be redistributed too.
    pub redistributes_default: bool,
    pub local_preference: u32,
    /// Of external, internal and aggregate routes.
    pub distances: [u8; 3],
    /// Of external and of internal paths.
    pub max_paths: [usize; 2],
    /// External and internal paths may share the load.
    pub mixes_paths: bool,
    /// So may paths through different systems.
    pub relaxes_as_path: bool,
    pub always_compares_med: bool,
    pub missing_med_is_worst: bool,
    /// Otherwise the older of two equal external paths wins.
    pub compares_router_id: bool,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Neighbour {
    pub address: Ipv4Addr,
    pub asn: u32,
    /// The interface whose address the router speaks from. `None` is the one that leads to the neighbour.
    pub speaks_from: Option<usize>,
    /// How many hops away it may be. `None` if it must be in a connected subnet.
    pub max_hops: Option<u8>,
    /// A digest of the password, which both ends must agree on.
    pub terms: u64,
    pub is_client: bool,
    pub next_hop_self: bool,
    /// In reflected routes too.
    pub next_hop_self_always: bool,
    pub sends_communities: bool,
    pub sends_all_paths: bool,
    pub takes_all_paths: bool,
    pub originates_default: bool,
    pub weight: u32,
    /// How often the router's own AS may occur in a path that it accepts.
    pub allows_own_as: usize,
    pub overrides_as: bool,
    pub removes_private_as: bool,
    pub import: Chain,
    pub export: Chain,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    pub prefix: Ipv4Net,
    pub is_summary_only: bool,
    pub has_as_set: bool,
    pub attributes: Chain,
    pub source: Source,
}

impl Speaker {
    /// Each with the protocol that it feeds.
    pub(super) fn redistributions(&self) -> impl Iterator<Item = (Protocol, &Redistribution)> {
        let ospf = self.ospf.iter().flat_map(|it| &it.redistributions).map(|it| (Protocol::Ospf, it));
        let rip = self.rip.iter().flat_map(|it| &it.redistributions).map(|it| (Protocol::Rip, it));
        ospf.chain(rip).chain(self.bgp.iter().flat_map(|it| &it.redistributions).map(|it| (Protocol::Bgp, it)))
    }

    pub(super) fn runs(&self, protocol: Protocol) -> bool {
        match protocol {
            Protocol::Ospf => !self.ospf.is_empty(),
            Protocol::Rip => self.rip.is_some(),
            Protocol::Bgp => self.bgp.is_some(),
        }
    }

    pub(super) fn lets_out(&self, interface: usize, packet: &Header) -> bool {
        self.filters.as_ref().is_none_or(|filters| filters.lets_out(interface, packet))
    }

    pub(super) fn lets_in(&self, interface: usize, packet: &Header) -> bool {
        self.filters.as_ref().is_none_or(|filters| filters.lets_in(interface, packet))
    }
}

impl Learnt {
    pub(super) fn protocol(self) -> Option<Protocol> {
        match self {
            Learnt::Connected | Learnt::Static => None,
            Learnt::Ospf(_) => Some(Protocol::Ospf),
            Learnt::Rip => Some(Protocol::Rip),
            Learnt::Bgp => Some(Protocol::Bgp),
        }
    }
}

impl Ospf {
    pub(super) fn area(&self, id: u32) -> Option<&Area> {
        self.areas.iter().find(|area| area.id == id)
    }

    pub(super) fn stub_cost(&self, area: u32) -> Option<u32> {
        self.area(area)?.stub_cost
    }
}

//! The settings of a BGP process.

use std::net::Ipv4Addr;
use std::sync::Arc;

use ipnet::Ipv4Net;
use samefate_hsa::Source;

use super::policy::{Change, Lines, Policy, PolicyChain, Redistribution};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bgp {
    pub asn: u32,
    /// The AS as which outsiders know the router's confederation.
    pub confederation: Option<u32>,
    pub router_id: u32,
    pub cluster_id: u32,
    pub neighbours: Vec<BgpNeighbour>,
    /// Each is announced while the route table has exactly that prefix.
    pub networks: Vec<(Ipv4Net, PolicyChain)>,
    pub aggregates: Vec<Aggregate>,
    pub redistributions: Vec<Redistribution>,
    /// This gives route targets to the paths that a VRF originates or learns, and refuses none.
    pub marking: Option<Arc<Policy>>,
    pub leaks: Vec<Leak>,
    /// A default route may be redistributed too.
    pub redistributes_default: bool,
    /// A subnet stands for its classful network, in a redistribution and for a network that is announced.
    pub auto_summary: bool,
    pub local_preference: u32,
    /// Without this, a path from an external neighbour must start with that neighbour's AS.
    pub takes_any_first_as: bool,
    /// The distances of external, internal and aggregate routes.
    pub distances: [u8; 3],
    /// How many external paths, and how many internal ones, may share the load.
    pub max_paths: [usize; 2],
    /// External and internal paths may share the load.
    pub mixes_paths: bool,
    /// Paths through different autonomous systems may share the load.
    pub relaxes_as_path: bool,
    pub always_compares_med: bool,
    /// The MEDs of paths that begin in other members of the confederation are compared.
    pub compares_member_meds: bool,
    pub missing_med_is_worst: bool,
    /// Without this, paths are compared in the order of their arrival, which matters if MEDs rank them in a circle.
    pub has_deterministic_med: bool,
    /// Without this, the older of two equal external paths wins.
    pub compares_router_id: bool,
    pub source: Source,
}

impl Bgp {
    pub fn public_asn(&self) -> u32 {
        self.confederation.unwrap_or(self.asn)
    }

    /// Whether the router answers a neighbour that takes it to be in this AS.
    pub fn answers_as(&self, neighbour: &BgpNeighbour, asn: u32) -> bool {
        let own = if neighbour.relation == Relation::External { self.public_asn() } else { self.asn };
        neighbour.local_as.map_or(asn == own, |local| asn == local.asn || local.is_optional && asn == own)
    }

    /// Whether a route's next hop may be other than a neighbour's address, or one in the same subnet.
    pub fn may_have_distant_next_hops(&self) -> bool {
        let passes_them_on =
            |neighbour: &BgpNeighbour| neighbour.may_be_distant || neighbour.relation == Relation::Member;
        self.neighbours.iter().any(passes_them_on) || self.stated_next_hops().next().is_some()
    }

    /// The next hops that its policies set.
    pub fn stated_next_hops(&self) -> impl Iterator<Item = Ipv4Addr> {
        let of_sessions = self.neighbours.iter().flat_map(|neighbour| [&neighbour.import, &neighbour.export]);
        let of_networks = self.networks.iter().map(|(_, chain)| chain);
        let of_aggregates = self.aggregates.iter().map(|aggregate| &aggregate.attributes);
        let of_redistributions = self.redistributions.iter().map(|redistribution| &redistribution.policy);
        let of_maps = self.neighbours.iter().flat_map(|own| own.default_map.iter().chain(&own.unsuppress_map));
        let policies =
            of_sessions.chain(of_networks).chain(of_aggregates).chain(of_redistributions).flatten().chain(of_maps);
        let changes = policies.flat_map(|policy| &policy.0).flat_map(|clause| &clause.changes);
        changes.filter_map(|change| if let Change::NextHop(address) = change { Some(*address) } else { None })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct BgpNeighbour {
    pub address: Ipv4Addr,
    pub asn: u32,
    pub relation: Relation,
    pub local_as: Option<LocalAs>,
    /// The interface whose address the router speaks from, if not the one that leads to the neighbour.
    pub speaks_from: Option<usize>,
    /// Without this, the neighbour must be in a connected subnet.
    pub may_be_distant: bool,
    /// The TTL that the router's packets start with, and the lowest that it accepts.
    pub ttl: u8,
    pub min_ttl: u8,
    /// A digest of the password, which both ends must agree on.
    pub key: Option<u64>,
    pub timers: BgpTimers,
    /// The session is torn down if the neighbour sends more prefixes than this.
    pub max_prefixes: Option<u32>,
    pub is_client: bool,
    pub next_hop_self: bool,
    /// The router makes itself the next hop of reflected routes too.
    pub next_hop_self_always: bool,
    pub sends_communities: bool,
    pub sends_targets: bool,
    pub sends_all_paths: bool,
    pub takes_all_paths: bool,
    pub originates_default: bool,
    /// The default route is originated only while this permits some route of the table, and gets its changes.
    pub default_map: Option<Arc<Policy>>,
    pub conditional: Option<Conditional>,
    /// The suppressed paths that this permits are sent after all, with its changes.
    pub unsuppress_map: Option<Arc<Policy>>,
    pub weight: u32,
    /// How often the router's own AS may occur in a path that it accepts.
    pub allows_own_as: usize,
    pub overrides_as: bool,
    pub removes_private_as: bool,
    pub import: PolicyChain,
    pub export: PolicyChain,
    /// The lines in force that bear on what is accepted and announced.
    pub lines: Lines,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Internal,
    /// The neighbour is in another AS of the same confederation.
    Member,
    External,
}

/// Another AS as which a router appears to one external neighbour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocalAs {
    pub asn: u32,
    /// It is put before the paths that come in.
    pub is_prepended: bool,
    /// It takes the place of the router's own AS in the paths that go out, and doesn't come before it.
    pub replaces_own: bool,
    /// The neighbour may use the router's own AS instead, and then none of this applies.
    pub is_optional: bool,
}

/// Some paths that are announced only while BGP has, or only while it lacks, some other prefix.
#[derive(Clone, Debug, PartialEq)]
pub struct Conditional {
    pub announced: Arc<Policy>,
    /// This tests nothing but the prefix.
    pub watched: Arc<Policy>,
    pub needs_presence: bool,
}

/// The best paths that a table imports from another table of its device.
#[derive(Clone, Debug, PartialEq)]
pub struct Leak {
    /// The VRF that they come from, or `None` for the global table.
    pub from: Option<String>,
    pub policy: PolicyChain,
    pub max_prefixes: Option<u32>,
    pub source: Source,
}

/// All times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BgpTimers {
    /// The interval in use is never more than a third of the agreed hold time, whatever this says.
    pub keepalive: u16,
    pub hold: u16,
    /// A neighbour that offers a shorter hold time is refused.
    pub min_hold: u16,
}

impl Default for BgpTimers {
    fn default() -> BgpTimers {
        BgpTimers { keepalive: 60, hold: 180, min_hold: 0 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    pub prefix: Ipv4Net,
    pub is_summary_only: bool,
    /// The paths within it that this permits are not announced.
    pub suppress_map: Option<Arc<Policy>>,
    pub has_as_set: bool,
    pub attributes: PolicyChain,
    pub source: Source,
}

impl Aggregate {
    /// Whether the prefix is a longer one within the aggregate.
    pub fn covers(&self, prefix: Ipv4Net) -> bool {
        self.prefix != prefix && self.prefix.contains(&prefix)
    }
}

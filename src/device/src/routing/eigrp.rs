//! The settings of an EIGRP process, and its metrics.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use samefate_hsa::Source;

use super::policy::{PolicyChain, Redistribution};

/// The bandwidth that costs 1, in kilobits a second.
const REFERENCE_KILOBITS: u64 = 10_000_000;
const CLASSIC_SCALE: u64 = 256;
const WIDE_SCALE: u64 = 65_536;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Eigrp {
    pub asn: u32,
    pub interfaces: Vec<EigrpInterface>,
    /// What each interface of the node adds to a path, by its index. A redistributed route may take that of its exit.
    pub link_metrics: Vec<EigrpMetric>,
    /// K1 to K6, which neighbours must agree on.
    pub weights: [u8; 6],
    /// With wide metrics, what a metric is divided by for the route table.
    pub rib_scale: Option<u8>,
    /// A redistribution states its metric in its policy.
    pub redistributions: Vec<Redistribution>,
    /// The prefixes that it announces as internal while a static route to an interface leads there.
    pub attached_statics: Vec<Ipv4Net>,
    pub stub: Option<EigrpStub>,
    /// The distances of internal routes and of external ones.
    pub distances: [u8; 2],
    pub variance: u8,
    pub max_paths: usize,
    pub max_hops: u8,
    /// The router refuses the external routes that carry its own id.
    pub router_id: u32,
    /// It refuses such internal routes too.
    pub checks_internal_ids: bool,
    pub source: Source,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EigrpInterface {
    pub interface: usize,
    pub prefixes: Vec<Ipv4Net>,
    /// What it adds to a path at each lower speed that its port may negotiate, in kilobits a second.
    pub at_lower_speeds: Vec<(u64, EigrpMetric)>,
    pub is_passive: bool,
    pub split_horizon: bool,
    /// A route that it sends back out keeps its next hop.
    pub keeps_next_hop: bool,
    /// If there are any, it has no other neighbours, and neither sends nor takes multicast.
    pub static_neighbours: Vec<Ipv4Addr>,
    /// The hold time that it announces runs out before its next hello.
    pub expires_early: bool,
    /// A digest of the authentication, which neighbours must agree on.
    pub key: Option<u64>,
    /// What the policies of both directions add to the metric is an offset.
    pub import: PolicyChain,
    pub export: PolicyChain,
    pub summaries: Vec<EigrpSummary>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EigrpSummary {
    pub prefix: Ipv4Net,
    /// The distance of the route that drops what no part matches.
    pub distance: u8,
    /// Without a metric, it has that of its best part.
    pub metric: Option<EigrpMetric>,
    /// The parts that are announced beside it.
    pub leaks: Option<PolicyChain>,
}

/// What a stub router announces.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EigrpStub {
    pub connected: bool,
    pub statics: bool,
    pub summaries: bool,
    pub redistributed: bool,
    pub leaks: Option<PolicyChain>,
}

/// The parts of a path's metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EigrpMetric {
    /// The least bandwidth on the path, in kilobits a second.
    pub kilobits: u32,
    /// The sum of the delays, in 65,536ths of a microsecond.
    pub delay: u64,
}

impl EigrpMetric {
    /// The metric of a route that discards its packets.
    pub const DISCARD: EigrpMetric = EigrpMetric { kilobits: REFERENCE_KILOBITS as u32, delay: 0 };
    pub const MICROSECOND: u64 = WIDE_SCALE;

    /// Configs state a delay in tens of microseconds.
    pub fn stated(kilobits: u32, tens_of_microseconds: u32) -> EigrpMetric {
        EigrpMetric { kilobits, delay: u64::from(tens_of_microseconds) * 10 * EigrpMetric::MICROSECOND }
    }

    /// The metric of this path, made longer by a link.
    pub fn plus(self, link: EigrpMetric) -> EigrpMetric {
        EigrpMetric { kilobits: self.kilobits.min(link.kilobits), delay: self.delay.saturating_add(link.delay) }
    }

    /// Whether it is at least as good in both parts, and so stays at least as good over any further links.
    pub fn dominates(self, other: EigrpMetric) -> bool {
        self.kilobits >= other.kilobits && self.delay <= other.delay
    }
}

impl Eigrp {
    /// The policies that let routes out past its summaries, or though it is a stub.
    pub fn leak_maps(&self) -> impl Iterator<Item = &PolicyChain> {
        let of_summaries = self.interfaces.iter().flat_map(|own| &own.summaries).flat_map(|summary| &summary.leaks);
        of_summaries.chain(self.stub.iter().flat_map(|stub| &stub.leaks))
    }

    /// The delay that raises this router's metric by one, while K3 is 1.
    pub fn delay_unit(&self) -> u64 {
        if self.rib_scale.is_some() { 1 } else { 10 * EigrpMetric::MICROSECOND / CLASSIC_SCALE }
    }

    /// The number by which the router ranks paths, or `None` if it is too large to be reachable.
    pub fn composite(&self, metric: EigrpMetric) -> Option<u64> {
        let kilobits = u64::from(metric.kilobits.max(1));
        let throughput = match self.rib_scale {
            Some(_) => REFERENCE_KILOBITS * WIDE_SCALE / kilobits,
            None => (REFERENCE_KILOBITS / kilobits).max(1) * CLASSIC_SCALE,
        };
        let latency = (metric.delay / self.delay_unit()).checked_mul(self.weights[2].into())?;
        let sum = latency.checked_add(throughput * u64::from(self.weights[0]))?;
        (self.table_metric(sum) < u32::MAX).then_some(sum)
    }

    /// The metric that the route table shows.
    pub fn table_metric(&self, composite: u64) -> u32 {
        u32::try_from(composite / u64::from(self.rib_scale.unwrap_or(1).max(1))).unwrap_or(u32::MAX)
    }
}

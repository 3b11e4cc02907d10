//! Runs the commands of one EIGRP process.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use nom::combinator::opt;
use nom::multi::many0;
use nom::sequence::preceded;
use samefate_device::config::RoutingLine;
use samefate_device::interface_name::InterfaceName;
use samefate_device::routing::{EigrpMetric, EigrpStub};
use samefate_syntax::Statement;

use super::interface::summary_prefix;
use crate::interface_name::name as interface_name;
use crate::routing::common::Common;
use crate::routing::offsets::Offsets;
use crate::routing::policies::Named;
use crate::routing::terms::{classful, eigrp_metric, wildcard};
use crate::words::{address, keyword, named, number, whole, word};

/// These change how soon routes converge or what is logged, or state a default that nothing read here changes.
const INERT: &str = "timers, nsf, eigrp log-neighbor-changes, eigrp log-neighbor-warnings, eigrp event-log-size, \
    eigrp event-logging, soft-sia, fast-reroute, traffic-share b[alanced]";

#[derive(Clone, Copy, PartialEq)]
enum Announced {
    Connected,
    Static,
    Summary,
    Redistributed,
    Nothing,
}

const ANNOUNCED: &[(&str, Announced)] = &[
    ("c[onnected]", Announced::Connected),
    ("st[atic]", Announced::Static),
    ("su[mmary]", Announced::Summary),
    ("red[istributed]", Announced::Redistributed),
    ("rec[eive-only]", Announced::Nothing),
];

#[derive(Default)]
pub struct Script<'a> {
    pub common: Common<'a>,
    pub offsets: Offsets<'a>,
    /// Each is a wildcard and an address.
    networks: BTreeSet<(u32, u32)>,
    pub neighbours: BTreeMap<Ipv4Addr, InterfaceName>,
    pub stub: Option<(EigrpStub, Option<Named<'a>>)>,
    pub summary_metrics: BTreeMap<Ipv4Net, (Option<EigrpMetric>, Option<u8>)>,
    pub weights: Option<[u8; 6]>,
    pub distances: Option<[u8; 2]>,
    pub variance: Option<u8>,
    pub max_hops: Option<u8>,
    pub rib_scale: Option<u8>,
    pub router_id: Option<Ipv4Addr>,
    pub auto_summary: Option<bool>,
    pub has_classic_metrics: bool,
    pub is_shut_down: bool,
}

impl<'a> Script<'a> {
    pub fn run(&mut self, line: Statement<'a>) -> Option<RoutingLine> {
        if line.starts_with_any(INERT) {
            return Some(RoutingLine::Inert);
        } else if line.starts_with_any("bfd") {
            return Some(RoutingLine::InertInSnapshot);
        } else if let Some(line) = line.after("net[work]") {
            let (start, typed) = whole(line.text, (address, opt(address)))?;
            let wildcard = typed.map_or(classful(start).hostmask().to_bits(), |typed| wildcard(start, typed));
            self.networks.remove(&(wildcard, start.to_bits() & !wildcard));
            self.networks.extend(line.stating((wildcard, start.to_bits() & !wildcard)));
        } else if let Some(line) = line.after("nei[ghbor]") {
            let (neighbour, interface) = whole(line.text, (address, interface_name))?;
            self.neighbours.remove(&neighbour);
            self.neighbours.extend(line.stating((neighbour, interface)));
        } else if let Some(line) = line.after("e[igrp] stub") {
            self.stub = if line.is_negated { None } else { Some(stub(line)?) };
        } else if let Some(line) = line.after("summary-m[etric]") {
            let distance = opt(preceded(keyword("d[istance]"), number));
            let (prefix, metric, distance) = whole(line.text, (summary_prefix, opt(eigrp_metric), distance))?;
            self.summary_metrics.remove(&prefix);
            self.summary_metrics.extend(line.stating((prefix, (metric, distance))));
        } else if let Some(line) = line.after("of[fset-list]") {
            self.offsets.run(line)?;
        } else if let Some(weights) =
            line.value("met[ric] w[eights] 0", (number, number, number, number, number, opt(number)))
        {
            self.weights = weights.map(|(k1, k2, k3, k4, k5, k6)| [k1, k2, k3, k4, k5, k6.unwrap_or(0)]);
        } else if line.switch("met[ric] w[eights]") == Some(false) {
            self.weights = None;
        } else if let Some(hops) = line.value("met[ric] m[aximum-hops]", number) {
            self.max_hops = hops;
        } else if let Some(scale) = line.value("met[ric] r[ib-scale]", number) {
            self.rib_scale = scale;
        } else if let Some(is_classic) = line.value("met[ric] v[ersion]", named(&[("32bit", true), ("64bit", false)])) {
            self.has_classic_metrics = is_classic == Some(true);
        } else if let Some(distances) = line.value("dista[nce] e[igrp]", (number, number)) {
            self.distances = distances.map(Into::into);
        } else if let Some(variance) = line.value("v[ariance]", number) {
            self.variance = variance;
        } else if let Some(id) = line.value("e[igrp] r[outer-id]", address) {
            self.router_id = id;
        } else if let Some(metric) = line.value("default-m[etric]", eigrp_metric) {
            self.common.default_eigrp_metric = metric;
        } else if let Some(is_on) = line.switch("auto-[summary]") {
            self.auto_summary = Some(is_on);
        } else if let Some(is_on) = line.switch("shut[down]") {
            self.is_shut_down = is_on;
        } else if line.after("default-m[etric]").is_some() {
            return None;
        } else {
            self.common.run(line)?;
        }
        Some(RoutingLine::Modelled)
    }

    pub fn covers(&self, address: Ipv4Addr) -> bool {
        self.networks.iter().any(|(wildcard, start)| address.to_bits() & !wildcard == *start)
    }

    pub fn covers_all_of(&self, prefix: Ipv4Net) -> bool {
        let holds = |wildcard: u32, start, address: Ipv4Addr| address.to_bits() & !wildcard == start;
        let ends = [prefix.network(), prefix.broadcast()];
        self.networks.iter().any(|&(wildcard, start)| ends.iter().all(|&end| holds(wildcard, start, end)))
    }
}

/// Reads what follows `eigrp stub`. The name is that of its leak map.
fn stub(line: Statement<'_>) -> Option<(EigrpStub, Option<Named<'_>>)> {
    let leak_map = opt(preceded(keyword("l[eak-map]"), word));
    let (before, leaks, after) = whole(line.text, (many0(named(ANNOUNCED)), leak_map, many0(named(ANNOUNCED))))?;
    let listed = [before, after].concat();
    let listed = if listed.is_empty() { vec![Announced::Connected, Announced::Summary] } else { listed };
    let has = |kind| listed.contains(&kind);
    let stub = EigrpStub {
        connected: has(Announced::Connected),
        statics: has(Announced::Static),
        summaries: has(Announced::Summary),
        redistributed: has(Announced::Redistributed),
        leaks: None,
    };
    // IOS takes `receive-only` only by itself.
    (!has(Announced::Nothing) || listed.len() == 1).then_some((stub, leaks.map(|name| (name, line.place))))
}

//! The commands that routing protocols have in common.

use std::sync::Arc;

use indexmap::IndexMap;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, value};
use nom::multi::many0;
use nom::sequence::preceded;
use samefate_device::acl::Style;
use samefate_device::interface::Direction;
use samefate_device::interface_name::InterfaceName;
use samefate_device::routing::policy::{Change, Clause, Condition, Policy, PolicyChain};
use samefate_device::routing::{EigrpMetric, Family, Protocol, Redistribution, RouteKind, RouteSource};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::lists::within;
use super::policies::{Filter, Named, only, ospf_kinds};
use super::processes::Name;
use super::reader::{Reader, Use};
use super::terms::{eigrp_metric, system_number};
use crate::interface_name::name as interface_name;
use crate::words::{Parsed, end, keyword, named, number, whole, word};

/// From this release on, OSPF takes subnets without being told to.
const FIRST_CLASSLESS_RELEASE: u16 = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Connected,
    Static,
    Process(Name),
}

#[derive(Clone)]
pub(super) enum Setting<'a> {
    Metric(u32),
    EigrpMetric(EigrpMetric),
    Type1(bool),
    Tag(u32),
    Subnets,
    Always,
    RouteMap(&'a str),
    Kinds(Vec<RouteKind>),
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Scope {
    All,
    Interface(InterfaceName),
    Origin(Origin),
}

pub(super) struct DistributeList<'a> {
    pub filter: Filter,
    pub name: Named<'a>,
    pub direction: Direction,
    pub scope: Scope,
}

#[derive(Default)]
pub(super) struct Common<'a> {
    is_passive_by_default: bool,
    passive_exceptions: Vec<InterfaceName>,
    redistributions: IndexMap<Origin, Vec<(Setting<'a>, Place)>>,
    default_metric: Option<u32>,
    pub default_eigrp_metric: Option<EigrpMetric>,
    pub lists: Vec<DistributeList<'a>>,
    pub max_paths: Option<usize>,
}

fn origin(input: &str) -> Parsed<'_, Origin> {
    alt((
        value(Origin::Connected, keyword("c[onnected]")),
        value(Origin::Static, (keyword("s[tatic]"), opt(keyword("ip")))),
        value(Origin::Process(Name::Rip), keyword("r[ip]")),
        preceded(keyword("o[spf]"), number).map(|id| Origin::Process(Name::Ospf(id))),
        preceded(keyword("e[igrp]"), number).map(|asn| Origin::Process(Name::Eigrp(asn))),
        preceded(keyword("b[gp]"), system_number).map(|asn| Origin::Process(Name::Bgp(asn))),
    ))
    .parse(input)
}

pub(super) fn setting(input: &str) -> Parsed<'_, Setting<'_>> {
    alt((
        preceded(keyword("metric"), eigrp_metric).map(Setting::EigrpMetric),
        preceded(keyword("metric"), number).map(Setting::Metric),
        preceded(keyword("metric-[type]"), named(&[("1", true), ("2", false)])).map(Setting::Type1),
        preceded(keyword("t[ag]"), number).map(Setting::Tag),
        value(Setting::Subnets, keyword("s[ubnets]")),
        value(Setting::Always, keyword("a[lways]")),
        preceded(keyword("r[oute-map]"), word).map(Setting::RouteMap),
        preceded(keyword("ma[tch]"), ospf_kinds).map(Setting::Kinds),
    ))
    .parse(input)
}

pub(super) fn direction(input: &str) -> Parsed<'_, Direction> {
    named(&[("in", Direction::In), ("out", Direction::Out)]).parse(input)
}

impl<'a> Common<'a> {
    pub fn run(&mut self, line: Statement<'a>) -> Option<()> {
        if let Some(line) = line.after("pas[sive-interface]") {
            if let Some(is_passive) = line.switch("def[ault]") {
                (self.is_passive_by_default, self.passive_exceptions) = (is_passive, vec![]);
            } else {
                let name = whole(line.text, interface_name)?;
                self.passive_exceptions.retain(|other| *other != name);
                self.passive_exceptions.extend((line.is_negated == self.is_passive_by_default).then_some(name));
            }
        } else if let Some(line) = line.after("red[istribute]") {
            let (text, origin) = origin(line.text).ok()?;
            if line.is_negated {
                // Releases differ on whether `no` with options removes only those options.
                end(text).ok()?;
                self.redistributions.shift_remove(&origin);
            } else {
                let settings = whole(text, many0(setting))?.into_iter().map(|value| (value, line.place));
                self.redistributions.entry(origin).or_default().extend(settings);
            }
        } else if let Some(line) = line.after("distr[ibute-list]") {
            let kinds = opt(named(&[("prefix", Filter::PrefixList), ("route-map", Filter::RouteMap)]));
            let scope = opt(origin.map(Scope::Origin).or(interface_name.map(Scope::Interface)));
            let (filter, name, direction, scope) = whole(line.text, (kinds, word, direction, scope))?;
            let (filter, scope) = (filter.unwrap_or(Filter::AccessList), scope.unwrap_or(Scope::All));
            let is_replaced =
                |list: &DistributeList| (list.filter, list.direction, &list.scope) == (filter, direction, &scope);
            self.lists.retain(|list| !is_replaced(list) || line.is_negated && list.name.0 != name);
            self.lists.extend(line.stating(DistributeList { filter, name: (name, line.place), direction, scope }));
        } else if let Some(metric) = line.value("default-m[etric]", number) {
            self.default_metric = metric;
        } else {
            self.max_paths = line.value("maximum-p[aths]", number)?;
        }
        Some(())
    }

    pub fn is_passive(&self, interface: &InterfaceName) -> bool {
        self.is_passive_by_default != self.passive_exceptions.contains(interface)
    }

    /// Only RIP's and EIGRP's lists for one interface are modelled.
    pub fn refuse_interface_lists(&self, reader: &mut Reader, protocol: Protocol) {
        for list in self.lists.iter().filter(|list| matches!(list.scope, Scope::Interface(_))) {
            reader.gap(protocol, list.name.1, "a distribute list for one interface");
        }
    }

    /// The distribute lists of one direction that have one of the scopes.
    pub fn chain(&self, reader: &mut Reader<'a>, protocol: Protocol, way: Direction, scopes: &[Scope]) -> PolicyChain {
        let lists = self.lists.iter().filter(|list| list.direction == way && scopes.contains(&list.scope));
        let policy = |list: &DistributeList<'a>| {
            let is_extended =
                || reader.config.list(Family::V4, list.name.0).is_some_and(|(_, acl)| acl.style == Style::Extended);
            // Here an extended list tests who sent the route.
            if protocol != Protocol::Bgp && list.filter == Filter::AccessList && is_extended() {
                reader.gap(protocol, list.name.1, "an extended list in `distribute-list`");
            }
            reader.policy(Use::Filter(protocol), list.filter, list.name)
        };
        lists.map(policy).collect()
    }

    pub fn redistributions(&self, reader: &mut Reader<'a>, into: Protocol) -> Vec<Redistribution> {
        self.redistributions.keys().filter_map(|&origin| self.redistribution(reader, into, origin)).collect()
    }

    /// Returns `None` if the router doesn't run the process that it takes from.
    fn redistribution(&self, reader: &mut Reader<'a>, into: Protocol, origin: Origin) -> Option<Redistribution> {
        let (from, kinds) = match origin {
            Origin::Connected => (RouteSource::Connected, None),
            Origin::Static => (RouteSource::Static, None),
            Origin::Process(name) if !reader.processes.contains(&name) => return None,
            Origin::Process(Name::Rip) => (RouteSource::Rip, None),
            Origin::Process(Name::Bgp(_)) => {
                (RouteSource::Bgp, (!reader.redistributes_ibgp).then(|| vec![RouteKind::Ebgp, RouteKind::Aggregate]))
            }
            Origin::Process(name @ Name::Eigrp(_)) => {
                let mut eigrp = reader.processes.iter().filter(|process| process.protocol() == Protocol::Eigrp);
                (RouteSource::Eigrp(eigrp.position(|process| *process == name)?), None)
            }
            Origin::Process(name) => {
                let mut ospf = reader.processes.iter().filter(|process| process.protocol() == Protocol::Ospf);
                let internal = || vec![RouteKind::OspfIntra, RouteKind::OspfInter, RouteKind::OspfDiscard];
                (RouteSource::Ospf(ospf.position(|process| *process == name)?), (into == Protocol::Bgp).then(internal))
            }
        };
        let metric = if origin == Origin::Connected { None } else { self.default_metric };
        // Connected routes and those of another EIGRP process have a metric of their own.
        let has_own = matches!(from, RouteSource::Connected | RouteSource::Eigrp(_));
        let mut eigrp_metric = if has_own { None } else { self.default_eigrp_metric };
        let mut found = Redistribution { from, kinds, metric, is_type_1: false, tag: None, policy: vec![] };
        let mut takes_subnets = into != Protocol::Ospf || reader.config.release >= Some(FIRST_CLASSLESS_RELEASE);
        let (mut map, mut matched) = (None, None::<Vec<RouteKind>>);
        for (setting, place) in self.redistributions.get(&origin)? {
            match setting {
                Setting::Metric(metric) => found.metric = Some(*metric),
                Setting::Type1(is_type_1) => found.is_type_1 = *is_type_1,
                Setting::Tag(tag) => found.tag = Some(*tag),
                Setting::Subnets => takes_subnets = true,
                Setting::RouteMap(name) => map = Some((*name, *place)),
                Setting::Kinds(kinds) => matched.get_or_insert_default().extend(kinds),
                Setting::EigrpMetric(metric) if into == Protocol::Eigrp => eigrp_metric = Some(*metric),
                Setting::Always | Setting::EigrpMetric(_) => reader.gap(into, *place, "an option of `redistribute`"),
            }
        }
        found.kinds = matched.or(found.kinds);
        let setting =
            |metric| Clause { permits: true, changes: vec![Change::EigrpMetric(metric)], ..Clause::default() };
        found.policy.extend(eigrp_metric.map(|metric| Arc::new(Policy(vec![setting(metric)]))));
        found.policy.extend((!takes_subnets).then(|| only(whole_networks())));
        let scopes = [Scope::Origin(origin)].into_iter().chain((into == Protocol::Ospf).then_some(Scope::All));
        found.policy.extend(self.chain(reader, into, Direction::Out, &scopes.collect::<Vec<_>>()));
        found.policy.extend(map.map(|map| reader.route_map(Use::Redistribution(into), map)));
        Some(found)
    }
}

/// The condition that a prefix is a classful network, or is larger than one.
fn whole_networks() -> Condition {
    let class = |(first, length, longest): (u8, u8, u8)| {
        Some((true, within(ipnet::Ipv4Net::new([first, 0, 0, 0].into(), length).ok()?, 0..=longest)))
    };
    Condition::Prefix(vec![[(0, 1, 8), (128, 2, 16), (192, 3, 24)].into_iter().filter_map(class).collect()])
}

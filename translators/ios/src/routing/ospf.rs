//! Reads `router ospf`.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use nom::combinator::opt;
use nom::multi::{many0, many1};
use samefate_device::config::RoutingLine;
use samefate_device::interface::{Direction, Interface};
use samefate_device::interface_name::Medium;
use samefate_device::routing::{
    Area, AutoCost, GapKind, MaxMetric, Ospf, OspfDefault, OspfInterface, Protocol, RouteSource, Summary, VirtualLink,
};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::common::{Common, Scope, Setting, setting};
use super::ospf_area::{AreaScript, Summaries, run_summary};
use super::ospf_interface;
use super::ospf_interface::{Network, Settings};
use super::policies::Filter;
use super::processes::{Name, Process};
use super::reader::{Reader, Use};
use super::terms::{identifier, wildcard};
use crate::words::{address, keyword, named, number, whole};

/// These change how soon routes converge, or what is logged.
const INERT: &str = "timers, nsf, nsr, ispf, log[-adjacency-changes], event-log, queue-depth, ignore lsa, \
    fast-reroute";
/// These change no computed route.
const INERT_IN_SNAPSHOT: &str = "capability lls, snmp";
/// These decide where packets are switched by label.
const OPAQUE: &str = "mpls ldp autoconfig, mpls traffic-eng router-id, mpls traffic-eng area, capability opaque";
const AUTOMATIC_TAG: u32 = 0xd000_0000;
const DISTANCE: u8 = 110;
const EXTERNAL_DISCARD_DISTANCE: u8 = 254;
const DRAINED_METRIC: u32 = 0xff_0000;
const PRIORITY: u8 = 1;
const MAX_PATHS: usize = 4;
const REFERENCE_MEGABITS: u64 = 100;

#[derive(Default)]
struct Script<'a> {
    id: u32,
    common: Common<'a>,
    /// The area of each wildcard and address. The narrowest comes first, as IOS tries it first.
    networks: BTreeMap<(u32, u32), u32>,
    areas: BTreeMap<u32, AreaScript<'a>>,
    summaries: Summaries,
    default: Option<Vec<Setting<'a>>>,
    router_id: Option<Ipv4Addr>,
    reference: Option<u64>,
    distance: Option<u8>,
    distances: [Option<u8>; 3],
    /// Whether the discard route is turned off, first for ranges and then for summaries.
    lacks_discard: [bool; 2],
    /// Each may have a cost.
    neighbours: BTreeMap<Ipv4Addr, Option<u32>>,
    max_metric: Option<MaxMetric>,
    /// The line that keeps routes from taking a shortcut through a transit area.
    without_transit: Option<Place>,
    is_rfc2328: bool,
    is_shut_down: bool,
    is_vrf_lite: bool,
}

/// `earlier` are the processes that have had their pick of the interfaces.
pub(super) fn read<'a>(reader: &mut Reader<'a>, id: u32, process: &Process<'a>, earlier: &[Ospf]) -> Ospf {
    let mut script = Script { id, ..Script::default() };
    reader.run(Protocol::Ospf, process, |line| script.run(line));
    let mut interfaces = Vec::new();
    for (index, interface) in reader.own_interfaces() {
        let is_taken = earlier.iter().flat_map(|process| &process.interfaces).any(|own| own.interface == index);
        let found = script.interface(reader, index, interface);
        if !is_taken && !script.is_shut_down {
            interfaces.extend(found);
        }
    }
    script.common.refuse_interface_lists(reader, Protocol::Ospf);
    let has_virtual_link = script.areas.values().any(|area| !area.virtual_links.is_empty());
    if let Some(place) = script.without_transit.filter(|_| has_virtual_link) {
        reader.gap(Protocol::Ospf, place, "a virtual link without `capability transit`");
    }
    let is_in_backbone = has_virtual_link || interfaces.iter().any(|own| own.area == 0);
    let is_border = is_in_backbone && interfaces.iter().any(|own| own.area != 0);
    for list in script.common.lists.iter().filter(|list| is_border && list.direction == Direction::In) {
        // It may also keep the border router from announcing what it filters to other areas.
        reader.gap(Protocol::Ospf, list.name.1, "an inbound distribute list on an area border router");
    }
    let mut redistributions = script.common.redistributions(reader, Protocol::Ospf);
    let is_vpn_edge = reader.vrf.is_some() && !script.is_vrf_lite;
    for taken in redistributions.iter_mut().filter(|taken| is_vpn_edge && taken.from == RouteSource::Bgp) {
        taken.tag = taken.tag.or_else(|| domain_tag(&reader.processes));
    }
    let discarding = |summaries: &Summaries, kind: usize, distance| {
        let discard = (!script.lacks_discard[kind]).then_some(distance);
        summaries.values().map(|summary| Summary { discard, ..summary.clone() }).collect()
    };
    let area = |(&id, area): (&u32, &AreaScript<'a>)| {
        let mut policy = |name| reader.policy(Use::Filter(Protocol::Ospf), Filter::PrefixList, name);
        let [import, export] = area.filters.map(|name| Vec::from_iter(name.map(&mut policy)));
        let ranges = discarding(&area.ranges, 0, DISTANCE);
        Area {
            id,
            stub_cost: area.stub_cost(),
            nssa: area.nssa(),
            has_no_summaries: area.has_no_summaries,
            ranges,
            import,
            export,
        }
    };
    Ospf {
        process_id: id,
        interfaces,
        areas: script.areas.iter().map(area).collect(),
        virtual_links: if script.is_shut_down { vec![] } else { script.virtual_links(reader) },
        max_metric: script.max_metric,
        redistributions,
        default: script.default.as_deref().map(|settings| default_route(settings, id)),
        summaries: discarding(&script.summaries, 1, EXTERNAL_DISCARD_DISTANCE),
        distances: script.distances.map(|distance| distance.or(script.distance).unwrap_or(DISTANCE)),
        max_paths: script.common.max_paths.unwrap_or(MAX_PATHS),
        is_vpn_edge,
        is_rfc1583: !script.is_rfc2328,
        install: script.common.chain(reader, Protocol::Ospf, Direction::In, &[Scope::All]),
        router_id: script.router_id.map_or_else(|| reader.default_router_id(), Ipv4Addr::to_bits),
        source: process.place.into(),
    }
}

/// The tag of the routes that the edge of a VPN takes from BGP, if its AS fits into one.
fn domain_tag(processes: &[Name]) -> Option<u32> {
    let asn = processes.iter().find_map(|name| if let Name::Bgp(asn) = *name { u16::try_from(asn).ok() } else { None });
    asn.map(|asn| AUTOMATIC_TAG | u32::from(asn))
}

fn default_route(settings: &[Setting], process: u32) -> OspfDefault {
    let mut default = OspfDefault { is_always: false, metric: 1, is_type_1: false, tag: process };
    for setting in settings {
        match *setting {
            Setting::Metric(metric) => default.metric = metric,
            Setting::Type1(is_type_1) => default.is_type_1 = is_type_1,
            _ => default.is_always = true,
        }
    }
    default
}

/// Reads what follows `max-metric router-lsa`.
fn max_metric(text: &str) -> Option<MaxMetric> {
    let kinds = named(&[("i[nclude-stub]", None), ("s[ummary-lsa]", Some(true)), ("e[xternal-lsa]", Some(false))]);
    let mut drain = MaxMetric::default();
    for (is_summary, metric) in whole(text, many0((kinds, opt(number))))? {
        match is_summary {
            None => drain.covers_stubs = true,
            Some(true) => drain.summaries = metric.or(Some(DRAINED_METRIC)),
            Some(false) => drain.externals = metric.or(Some(DRAINED_METRIC)),
        }
    }
    Some(drain)
}

impl<'a> Script<'a> {
    fn run(&mut self, line: Statement<'a>) -> Option<RoutingLine> {
        if line.starts_with_any(INERT) {
            return Some(RoutingLine::Inert);
        } else if line.starts_with_any(INERT_IN_SNAPSHOT) || ospf_interface::is_lenient_bfd(line) {
            return Some(RoutingLine::InertInSnapshot);
        } else if line.starts_with_any(OPAQUE) {
            return Some(RoutingLine::Opaque);
        } else if let Some(line) = line.after("max-m[etric] r[outer-lsa]") {
            if line.has_word("on[-startup]") && self.max_metric.is_none() {
                return Some(RoutingLine::Inert);
            }
            // Releases differ on whether a later line replaces the options of an earlier one, or adds to them.
            let stated = max_metric(line.text)?;
            let is_first = self.max_metric.is_none_or(|held| held == stated || held == MaxMetric::default());
            (if line.is_negated { line.is_bare() } else { is_first }).then_some(())?;
            self.max_metric = line.stating(stated);
        } else if let Some(is_on) = line.switch("capability transit") {
            self.without_transit = (!is_on).then_some(line.place);
        } else if let Some(line) = line.after("nei[ghbor]") {
            // A neighbour's priority only stands in until its first hello.
            let options = named(&[("c[ost]", true), ("pr[iority]", false), ("po[ll-interval]", false)]);
            let (neighbour, options) = whole(line.text, (address, many0((options, number::<u32>))))?;
            (!line.is_negated || options.is_empty()).then_some(())?;
            let cost = options.iter().rfind(|(is_cost, _)| *is_cost).map(|&(_, cost)| cost);
            let cost = cost.or(self.neighbours.remove(&neighbour).flatten());
            self.neighbours.extend(line.stating((neighbour, cost)));
        } else if let Some(line) = line.after("net[work]") {
            let (address, typed, _, area) = whole(line.text, (address, address, keyword("a[rea]"), identifier))?;
            let (address, wildcard) = (address.to_bits(), wildcard(address, typed));
            self.networks.remove(&(wildcard, address & !wildcard));
            self.networks.extend(line.stating(((wildcard, address & !wildcard), area)));
        } else if let Some(line) = line.after("ar[ea]") {
            let (text, id) = identifier(line.text).ok()?;
            self.areas.entry(id).or_default().run(Statement { text, ..line })?;
        } else if let Some(line) = line.after("summ[ary-address]") {
            let (prefix, tag) = run_summary(&mut self.summaries, line, "t[ag]")?;
            self.summaries.entry(prefix).and_modify(|held| held.tag = tag.unwrap_or(0));
        } else if let Some(line) = line.after("default-i[nformation] o[riginate]") {
            let settings = whole(line.text, many0(setting))?;
            let is_known =
                |setting: &Setting| matches!(setting, Setting::Metric(_) | Setting::Type1(_) | Setting::Always);
            settings.iter().all(|setting| is_known(setting) && !line.is_negated).then_some(())?;
            self.default = line.stating([self.default.take().unwrap_or_default(), settings].concat());
        } else if let Some(id) = line.value("router-i[d]", address) {
            self.router_id = id;
        } else if let Some(megabits) = line.value("auto[-cost] r[eference-bandwidth]", number::<u32>) {
            self.reference = megabits.map(u64::from);
        } else if let Some(line) = line.after("dista[nce] o[spf]") {
            let kinds = named(&[("intra[-area]", 0), ("inter[-area]", 1), ("e[xternal]", 2)]);
            match whole(line.text, many1((kinds, number))) {
                Some(stated) => stated.into_iter().for_each(|(kind, value)| self.distances[kind] = line.stating(value)),
                None => self.distances = (line.is_negated && line.is_bare()).then(Default::default)?,
            }
        } else if let Some(line) = line.after("dista[nce]") {
            self.distance = line.stating(whole(line.text, opt(number))?).flatten();
        } else if let Some(line) = line.after("discard[-route]") {
            let kinds = whole(line.text, many0(named(&[("i[nternal]", 0), ("e[xternal]", 1)])))?;
            (0..2)
                .filter(|kind| kinds.is_empty() || kinds.contains(kind))
                .for_each(|kind| self.lacks_discard[kind] = line.is_negated);
        } else if let Some(is_on) = line.switch("compatible rfc1583") {
            self.is_rfc2328 = !is_on;
        } else if let Some(is_on) = line.switch("shut[down]") {
            self.is_shut_down = is_on;
        } else if let Some(is_on) = line.switch("capability vrf[-lite]") {
            self.is_vrf_lite = is_on;
        } else {
            self.common.run(line)?;
        }
        Some(RoutingLine::Modelled)
    }

    fn virtual_links(&self, reader: &mut Reader) -> Vec<VirtualLink> {
        let mut links = Vec::new();
        for (&area, script) in &self.areas {
            for (far, (settings, place)) in &script.virtual_links {
                let key = settings.key(reader.config, self.areas.get(&0).and_then(|backbone| backbone.authentication));
                if key.is_none() {
                    reader.gap(Protocol::Ospf, *place, "which key a virtual link uses");
                }
                let ((hello_seconds, dead_seconds), source) = (settings.intervals(), (*place).into());
                links.push(VirtualLink {
                    area,
                    router_id: far.to_bits(),
                    hello_seconds,
                    dead_seconds,
                    key: key.flatten(),
                    source,
                });
            }
        }
        links
    }

    fn area_of(&self, address: Ipv4Addr) -> Option<u32> {
        let mut networks = self.networks.iter();
        networks.find(|((wildcard, start), _)| address.to_bits() & !wildcard == *start).map(|(_, area)| *area)
    }

    /// Returns `None` if the process doesn't run on the interface.
    fn interface(&self, reader: &mut Reader<'a>, index: usize, interface: &'a Interface) -> Option<OspfInterface> {
        let mut settings = Settings::default();
        let unread = reader.run_interface(interface, "ip ospf", |line| settings.run(line));
        let primary = reader.primary_address(interface)?;
        let area = match settings.membership {
            Some((process, area, _)) => (process == self.id).then_some(area),
            None => self.area_of(primary.addr()),
        };
        let area = if settings.is_shut_down { return None } else { area? };
        unread.into_iter().for_each(|line| reader.unread(Protocol::Ospf, line));
        let medium = interface.name.parent().as_ref().unwrap_or(&interface.name).medium();
        let network = settings.network.unwrap_or(if medium == Medium::PointToPoint {
            Network::PointToPoint
        } else {
            Network::Broadcast
        });
        let is_multipoint = matches!(network, Network::Multipoint | Network::NonBroadcastMultipoint);
        let is_host = is_multipoint || medium == Medium::Loopback && network != Network::PointToPoint;
        if interface.primary.is_none() && network != Network::PointToPoint && !self.common.is_passive(&interface.name) {
            reader.gap(Protocol::Ospf, interface.place, "an unnumbered interface that isn't point-to-point");
        }
        let neighbours = self.neighbours.iter().filter(|(address, _)| primary.contains(*address));
        let is_passive = self.common.is_passive(&interface.name) || medium == Medium::Loopback;
        let is_announced = |own: &Ipv4Net| match settings.membership {
            Some((.., has_secondaries)) => *own == primary || has_secondaries,
            None => *own == primary || self.area_of(own.addr()) == Some(area),
        };
        let announce = |own: Ipv4Net| if is_host && own == primary { own.addr().into() } else { own.trunc() };
        let key = settings.key(reader.config, self.areas.get(&area).and_then(|area| area.authentication));
        if key.is_none() && !is_passive {
            reader.gap(Protocol::Ospf, interface.place, "which key an interface uses");
        }
        let (hello_seconds, dead_seconds) = settings.intervals();
        let negotiated =
            if settings.cost.is_none() { ospf_interface::negotiated_speed(reader.config, interface) } else { None };
        Some(OspfInterface {
            interface: index,
            area,
            cost: settings.cost.unwrap_or_else(|| self.cost(reader, interface)),
            negotiated_cost: negotiated.map(|kilobits| self.auto_cost(kilobits)),
            prefixes: interface.ipv4_addresses().filter(is_announced).map(announce).collect(),
            is_passive,
            is_point_to_point: is_multipoint || network == Network::PointToPoint,
            is_multipoint: is_multipoint && medium != Medium::Loopback,
            is_non_broadcast: matches!(network, Network::NonBroadcast | Network::NonBroadcastMultipoint),
            neighbours: neighbours.map(|(&address, &cost)| (address, cost)).collect(),
            priority: settings.priority.unwrap_or(PRIORITY),
            hello_seconds,
            dead_seconds,
            hello_multiplier: settings.hello_multiplier,
            key: key.flatten(),
            has_own_key: key != Some(None) && settings.has_own_key(),
            mtu: ospf_interface::mtu(reader.config, interface),
            ignores_mtu: settings.ignores_mtu,
        })
    }

    fn auto_cost(&self, kilobits: u64) -> AutoCost {
        AutoCost { reference: self.reference.unwrap_or(REFERENCE_MEGABITS) * 1000, kilobits }
    }

    fn cost(&self, reader: &mut Reader, interface: &Interface) -> u32 {
        if interface.name.medium() == Medium::Loopback {
            return 1;
        }
        let Some(bandwidths) = ospf_interface::bandwidth(reader.config, interface) else {
            reader.gap(Protocol::Ospf, interface.place, "the bandwidth of this kind of interface");
            return 1;
        };
        let [whole, least] = bandwidths.map(|kilobits| self.auto_cost(kilobits).at(kilobits));
        if whole != least {
            reader.table_gap(GapKind::OnFailure, interface.place, "the cost of a bundle that has lost a member");
        }
        whole
    }
}

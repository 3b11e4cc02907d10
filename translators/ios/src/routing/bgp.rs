//! Reads `router bgp`.

use std::collections::BTreeMap;

use ipnet::Ipv4Net;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, value};
use nom::multi::many0;
use nom::sequence::preceded;
use samefate_device::config::RoutingLine;
use samefate_device::interface::Direction;
use samefate_device::routing::{Aggregate, Bgp, Protocol};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::common::{Common, Scope};
use super::neighbours::{Defaults, Neighbours, capabilities, timers};
use super::policies::Named;
use super::processes::Process;
use super::reader::{Reader, Use};
use super::terms::{classful, identifier, prefix, system_number};
use crate::words::{address, keyword, number, whole, word};

pub(super) const REDISTRIBUTE_INTERNAL: &str = "bgp redistribute-i[nternal]";
pub(super) const DOT_NOTATION: &str = "bgp asn[otation] d[ot]";
/// These change how soon routes converge, or what is logged.
const INERT: &str = "bgp log-n[eighbor-changes], bgp graceful-restart, bgp scan-time, bgp update-delay, \
    bgp fast-external-fallover, bgp nexthop trigger, bgp transport path-mtu-discovery, bgp soft-reconfig-backup, \
    bgp slow-peer, bgp refresh, bgp aggregate-timer, bgp sso, bgp additional-paths install";
/// No computed route flaps.
const INERT_IN_SNAPSHOT: &str = "bgp damp[ening], bgp update-group";
/// These pick how patterns are matched, and which routes of VPNs are kept.
const OPAQUE: &str = "bgp regexp, bgp default route-target";
const LOCAL_PREFERENCE: u32 = 100;
const DISTANCES: [u8; 3] = [20, 200, 200];

#[derive(Clone, PartialEq)]
enum Term<'a> {
    SummaryOnly,
    AsSet,
    Attributes(&'a str),
    Suppress(&'a str),
}

#[derive(Default)]
struct Script<'a> {
    common: Common<'a>,
    neighbours: Neighbours<'a>,
    defaults: Defaults,
    networks: BTreeMap<Ipv4Net, Option<Named<'a>>>,
    aggregates: BTreeMap<Ipv4Net, (Vec<Term<'a>>, Place)>,
    router_id: Option<u32>,
    cluster_id: Option<u32>,
    local_preference: Option<u32>,
    distances: Option<[u8; 3]>,
    internal_paths: Option<usize>,
    mixed_paths: Option<usize>,
    /// The settings that a line just turns on or off are kept here.
    bgp: Bgp,
}

/// `global` is the process of the global table, if this one is a VRF's.
pub(super) fn read<'a>(reader: &mut Reader<'a>, asn: u32, process: &Process<'a>, global: Option<&Bgp>) -> Bgp {
    let mut script = Script::default();
    reader.run(Protocol::Bgp, process, |line| script.run(line));
    for (&template, block) in &process.templates {
        let block = Process { has_other_families: process.has_other_families, ..block.clone() };
        reader.run(Protocol::Bgp, &block, script.neighbours.add_template(template));
    }
    let common = &script.common;
    common.refuse_interface_lists(reader, Protocol::Bgp);
    let lists = [Direction::In, Direction::Out].map(|way| common.chain(reader, Protocol::Bgp, way, &[Scope::All]));
    let neighbours = script.neighbours.resolve(reader, &Defaults { asn, lists, ..script.defaults });
    let redistributions = common.redistributions(reader, Protocol::Bgp);
    let router_id = script.router_id.or(global.map(|bgp| bgp.router_id)).unwrap_or_else(|| reader.default_router_id());
    if router_id == 0 && global.is_some() {
        reader.gap(Protocol::Bgp, process.place, "a BGP process that has no router id");
    }
    let mut policy = |used, map: Option<Named<'a>>| map.map(|map| reader.route_map(used, map));
    let networks =
        script.networks.iter().map(|(&prefix, &map)| (prefix, Vec::from_iter(policy(Use::Origination, map)))).collect();
    let aggregate = |(&prefix, (terms, place)): (&Ipv4Net, &(Vec<Term<'a>>, Place))| {
        let map = terms.iter().find_map(|term| if let Term::Attributes(map) = *term { Some(map) } else { None });
        let [is_summary_only, has_as_set] = [Term::SummaryOnly, Term::AsSet].map(|term| terms.contains(&term));
        let attributes = Vec::from_iter(policy(Use::Origination, map.map(|name| (name, *place))));
        let map = terms.iter().find_map(|term| if let Term::Suppress(map) = *term { Some(map) } else { None });
        let suppress_map = policy(Use::Table, map.map(|name| (name, *place)));
        Aggregate { prefix, is_summary_only, suppress_map, has_as_set, attributes, source: (*place).into() }
    };
    Bgp {
        asn,
        router_id,
        cluster_id: script.cluster_id.unwrap_or(router_id),
        neighbours,
        networks,
        aggregates: script.aggregates.iter().map(aggregate).collect(),
        redistributions,
        local_preference: script.local_preference.unwrap_or(LOCAL_PREFERENCE),
        distances: script.distances.unwrap_or(DISTANCES),
        max_paths: [common.max_paths, script.internal_paths].map(|limit| script.mixed_paths.or(limit).unwrap_or(1)),
        mixes_paths: script.mixed_paths.is_some(),
        source: process.place.into(),
        ..script.bgp
    }
}

impl<'a> Script<'a> {
    fn run(&mut self, line: Statement<'a>) -> Option<RoutingLine> {
        if let Some(line) = line.after("nei[ghbor]") {
            return self.neighbours.run(line, &self.defaults);
        } else if line.starts_with_any(INERT) {
            return Some(RoutingLine::Inert);
        } else if line.starts_with_any(INERT_IN_SNAPSHOT) || line.switch("sy[nchronization]") == Some(false) {
            return Some(RoutingLine::InertInSnapshot);
        } else if let Some(is_on) = line.switch("au[to-summary]") {
            let was_on = std::mem::replace(&mut self.bgp.auto_summary, is_on);
            return Some(if is_on || was_on { RoutingLine::Modelled } else { RoutingLine::InertInSnapshot });
        } else if let Some(is_on) = line.switch("bgp enforce-first-as") {
            self.bgp.takes_any_first_as = !is_on;
        } else if line.starts_with_any(OPAQUE) {
            return Some(RoutingLine::Opaque);
        } else if line.switch(REDISTRIBUTE_INTERNAL).or(line.switch(DOT_NOTATION)).is_some() {
            // The reader has taken these already, as the policies of every protocol depend on them.
        } else if let Some(stated) = line.value("ti[mers] b[gp]", timers) {
            self.defaults.timers = stated.unwrap_or_default();
        } else if let Some(line) = line.after("net[work]") {
            let (mask, map) = (preceded(keyword("m[ask]"), address), preceded(keyword("r[oute-map]"), word));
            let (address, mask, map) = whole(line.text, (address, opt(mask), opt(map)))?;
            let prefix = mask.map_or(Some(classful(address)), |mask| Ipv4Net::with_netmask(address, mask).ok())?;
            (prefix.network() == address).then_some(())?;
            self.networks.remove(&prefix);
            self.networks.extend(line.stating((prefix, map.map(|name| (name, line.place)))));
        } else if let Some(line) = line.after("ag[gregate-address]") {
            let term = alt((
                value(Term::SummaryOnly, keyword("sum[mary-only]")),
                value(Term::AsSet, keyword("as-s[et]")),
                preceded(keyword("at[tribute-map]").or(keyword("r[oute-map]")), word).map(Term::Attributes),
                preceded(keyword("sup[press-map]"), word).map(Term::Suppress),
            ));
            let (prefix, terms) = whole(line.text, (prefix, many0(term)))?;
            // Releases differ on which of the two ways to suppress wins.
            let has_map = terms.iter().any(|term| matches!(term, Term::Suppress(_)));
            (!has_map || !terms.contains(&Term::SummaryOnly)).then_some(())?;
            self.aggregates.remove(&prefix);
            self.aggregates.extend(line.stating((prefix, (terms, line.place))));
        } else if let Some(distances) = line.value("dista[nce] b[gp]", (number, number, number)) {
            self.distances = distances.map(Into::into);
        } else if let Some(paths) = line.value("maximum-p[aths] i[bgp]", number) {
            self.internal_paths = paths;
        } else if let Some(paths) = line.value("maximum-p[aths] e[ibgp]", number) {
            self.mixed_paths = paths;
        } else if let Some(is_on) = line.switch("default-i[nformation] o[riginate]") {
            self.bgp.redistributes_default = is_on;
        } else if let Some(line) = line.after("bgp") {
            self.run_option(line)?;
        } else {
            self.common.run(line)?;
        }
        Some(RoutingLine::Modelled)
    }

    /// Runs what follows `bgp`.
    fn run_option(&mut self, line: Statement<'a>) -> Option<()> {
        let switches = [
            ("al[ways-compare-med]", &mut self.bgp.always_compares_med),
            ("det[erministic-med]", &mut self.bgp.has_deterministic_med),
            ("be[stpath] com[pare-routerid]", &mut self.bgp.compares_router_id),
            ("be[stpath] med m[issing-as-worst]", &mut self.bgp.missing_med_is_worst),
            ("be[stpath] med c[onfed]", &mut self.bgp.compares_member_meds),
            ("be[stpath] as[-path] m[ultipath-relax]", &mut self.bgp.relaxes_as_path),
            ("additional-paths select all", &mut self.defaults.selects_all_paths),
        ];
        if let Some((_, switch)) = switches.into_iter().find(|(phrase, _)| line.is_just(phrase)) {
            *switch = !line.is_negated;
        } else if let Some(is_on) = line.switch("def[ault] ipv4[-unicast]") {
            self.defaults.needs_activation = !is_on;
        } else if let Some(preference) = line.value("def[ault] l[ocal-preference]", number) {
            self.local_preference = preference;
        } else if let Some(id) = line.value("router[-id]", address) {
            self.router_id = id.map(|address| address.to_bits());
        } else if let Some(asn) = line.value("conf[ederation] i[dentifier]", system_number) {
            self.bgp.confederation = asn;
        } else if let Some(line) = line.after("conf[ederation] p[eers]") {
            let stated = whole(line.text, many0(system_number))?;
            self.defaults.members.retain(|asn| !stated.is_empty() && !stated.contains(asn));
            self.defaults.members.extend(line.stating(stated).unwrap_or_default());
        } else if let Some(id) = line.value("clu[ster-id]", identifier) {
            self.cluster_id = id;
        } else if let Some(line) = line.after("additional-paths") {
            self.defaults.capabilities = capabilities(line.text)?.map(|is_stated| is_stated && !line.is_negated);
        } else {
            line.switch("client-to-client reflection")?.then_some(())?;
        }
        Some(())
    }
}

//! Sorts the lines of `router` blocks by table and process.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use itertools::Itertools;
use nom::combinator::opt;
use nom::sequence::preceded;
use samefate_device::opaque::{Footprint, OpaqueLine};
use samefate_device::routing::Protocol;
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::eigrp;
use super::neighbours::{Template, template};
use super::terms::system_number;
use crate::config::Config;
use crate::words::{after, is_just, keyword, number, spells, whole, word};

/// Outside any address family, these lines serve every VRF of their process too.
const SHARED_BY_BGP: &str = "bgp, ti[mers]";
const SHARED_BY_RIP: &str = "v[ersion], au[to-summary], ti[mers], pas[sive-interface], validate-update-source";
/// Each table has its own setting of these.
const NOT_SHARED: &str = "bgp def[ault] ipv4[-unicast], bgp redistribute-i[nternal], bgp additional-paths, \
    bgp damp[ening], bgp listen, bgp inject-map, bgp suppress-inactive, bgp nexthop, bgp dmzlink-bw";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Ospf(u32),
    Rip,
    Eigrp(u32),
    Bgp(u32),
}

#[derive(Clone)]
pub(super) struct Process<'a> {
    pub place: Place,
    /// The lines for one IPv4 table, each with whether it is under `address-family ipv4`.
    pub lines: Vec<(Statement<'a>, bool)>,
    /// The lines that open or remove a block for that table.
    pub headers: Vec<Place>,
    /// Its lines outside any family also serve tables that are not computed.
    pub has_other_families: bool,
    /// BGP's templates, each with its own lines.
    pub templates: IndexMap<Template<'a>, Process<'a>>,
}

/// The processes of one table.
#[derive(Default)]
pub(super) struct Processes<'a> {
    pub known: IndexMap<Name, Process<'a>>,
    /// Other sources of IPv4 routes.
    pub others: Vec<Statement<'a>>,
}

#[derive(Default)]
pub(super) struct Tables<'a> {
    /// The key is the name of a VRF, or `None` for the global table.
    pub processes: BTreeMap<Option<&'a str>, Processes<'a>>,
    /// A line that activates a neighbour for the routes of VPNs.
    pub vpn_neighbour: Option<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family<'a> {
    Unstated,
    Ipv4(Option<&'a str>),
    Vpn,
    Other,
}

impl Family<'_> {
    /// The lines of an inner mode that is no address family are not the process's own either.
    fn opened_by(header: &str) -> Family<'_> {
        let kind = after(header, "address-f[amily]").unwrap_or_default();
        match whole(kind, (keyword("ipv4"), opt(keyword("u[nicast]")), opt(preceded(keyword("v[rf]"), word)))) {
            Some((.., vrf)) => Family::Ipv4(vrf),
            None if after(kind, "vpnv4").or(after(kind, "l2vpn e[vpn]")).is_some() => Family::Vpn,
            None => Family::Other,
        }
    }
}

impl Process<'_> {
    pub fn new(place: Place) -> Self {
        Process { place, lines: vec![], headers: vec![], has_other_families: false, templates: IndexMap::new() }
    }
}

/// The VRF that a line names, or that the header of one of its blocks does.
pub(super) fn vrf_named_by(line: &OpaqueLine) -> Option<&str> {
    let texts = [&line.context].into_iter().chain(&line.submodes).chain([&line.text]);
    let mut pairs = texts.flat_map(|text| text.split_whitespace().tuple_windows());
    pairs.find(|(keyword, _)| spells(keyword, "vrf")).map(|(_, name)| name)
}

/// The process that a header names, and the VRF that it names too.
fn name(header: &str) -> Option<(Name, Option<&str>)> {
    if let Some(rest) = after(header, "router o[spf]") {
        let (id, vrf) = whole(rest, (number, opt(preceded(keyword("v[rf]"), word))))?;
        return Some((Name::Ospf(id), vrf));
    }
    let bgp = after(header, "router b[gp]").and_then(|rest| whole(rest, system_number)).map(Name::Bgp);
    Some((bgp.or(is_just(header, "router r[ip]").then_some(Name::Rip))?, None))
}

pub(super) fn tables(config: &Config) -> Tables<'_> {
    let mut all = Tables::default();
    let learning = config.opaque_lines.iter().filter(|line| line.footprint == Footprint::Learning);
    // A header that enters an OSPF process again need not repeat its VRF.
    let homes: HashMap<Name, &str> =
        learning.clone().filter_map(|line| name(&line.text)).filter_map(|(name, vrf)| Some((name, vrf?))).collect();
    for stated in learning {
        let line = Statement::new(&stated.text, stated.place);
        let header = if stated.context.is_empty() { line.text } else { &stated.context };
        if let Some((name, _)) = name(header) {
            all.add(stated, name, homes.get(&name).copied());
            continue;
        }
        // EIGRP sorts its own lines, since a header may not give the number of its process.
        if eigrp::router_name(header).is_some() {
            continue;
        }
        let is_ipv6 = after(header, "ipv6").is_some()
            || after(header, "router ospfv3").is_some() && line.after("address-f[amily] ipv4").is_none();
        if !is_ipv6 && !line.is_negated {
            all.processes.entry(vrf_named_by(stated)).or_default().others.push(line);
        }
    }
    let global = all.processes.entry(None).or_default().known.clone();
    for processes in all.processes.iter_mut().filter_map(|(vrf, processes)| vrf.and(Some(processes))) {
        for (name, process) in &mut processes.known {
            global.get(name).into_iter().for_each(|whole| process.inherit(whole, *name));
        }
    }
    all
}

impl<'a> Tables<'a> {
    /// `home` is the VRF of the whole process.
    fn add(&mut self, stated: &'a OpaqueLine, name: Name, home: Option<&'a str>) {
        let line = Statement::new(&stated.text, stated.place);
        if stated.context.is_empty() && line.is_negated {
            return self.processes.values_mut().for_each(|table| _ = table.known.shift_remove(&name));
        }
        let opens_family = line.after("address-f[amily]").is_some() && !line.is_negated;
        let mode = if opens_family { Some(line.text) } else { stated.submodes.first().map(String::as_str) };
        let family = mode.map_or(Family::Unstated, Family::opened_by);
        let vrf = if let Family::Ipv4(vrf) = family { vrf.or(home) } else { home };
        let process =
            self.processes.entry(vrf).or_default().known.entry(name).or_insert_with(|| Process::new(line.place));
        let opens_template = line.after("tem[plate]").is_some() && !line.is_negated;
        let header = if opens_template { Some(line.text) } else { mode };
        if let Some(name) = header.and_then(|header| whole(after(header, "tem[plate]")?, template)) {
            let block = process.templates.entry(name).or_insert_with(|| Process::new(line.place));
            return if opens_template { block.headers.push(line.place) } else { block.lines.push((line, false)) };
        }
        match family {
            Family::Vpn | Family::Other => process.has_other_families |= opens_family,
            _ if opens_family || stated.context.is_empty() => process.headers.push(line.place),
            _ => process.lines.push((line, family != Family::Unstated)),
        }
        if family == Family::Vpn && line.has_word("ac[tivate]") && !line.is_negated {
            self.vpn_neighbour.get_or_insert(line.place);
        }
    }
}

impl<'a> Process<'a> {
    /// Puts the lines that the `whole` process shares with its VRFs before a VRF's own.
    pub fn inherit(&mut self, whole: &Process<'a>, name: Name) {
        let shared = if name == Name::Rip { SHARED_BY_RIP } else { SHARED_BY_BGP };
        let is_shared = |(line, is_in_family): &&(Statement, bool)| {
            !is_in_family && line.starts_with_any(shared) && !line.starts_with_any(NOT_SHARED)
        };
        self.lines.splice(..0, whole.lines.iter().filter(is_shared).copied());
        (self.has_other_families, self.templates) = (whole.has_other_families, whole.templates.clone());
    }
}

impl Name {
    pub fn protocol(self) -> Protocol {
        match self {
            Name::Ospf(_) => Protocol::Ospf,
            Name::Rip => Protocol::Rip,
            Name::Eigrp(_) => Protocol::Eigrp,
            Name::Bgp(_) => Protocol::Bgp,
        }
    }
}

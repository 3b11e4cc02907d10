//! Sorts the lines of `router` blocks by process and address family.

use indexmap::IndexMap;
use nom::combinator::opt;
use samefate_device::opaque::Footprint;
use samefate_device::routing::Protocol;
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::terms::system_number;
use crate::config::Config;
use crate::words::{after, is_just, keyword, number, whole, word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Ospf(u32),
    Rip,
    Bgp(u32),
}

pub(super) struct Process<'a> {
    pub place: Place,
    /// The lines for the global IPv4 table, each with whether it is under `address-family ipv4`.
    pub lines: Vec<(Statement<'a>, bool)>,
    /// The lines that open or remove a block for that table.
    pub headers: Vec<Place>,
    pub is_in_vrf: bool,
    /// Its lines outside any family serve other tables too.
    pub has_other_families: bool,
}

#[derive(Default)]
pub(super) struct Processes<'a> {
    pub known: IndexMap<Name, Process<'a>>,
    /// Other sources of IPv4 routes.
    pub others: Vec<Statement<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Unstated,
    Ipv4,
    Other,
}

impl Family {
    /// The lines of an inner mode that is no address family are not the process's own either.
    fn opened_by(header: &str) -> Family {
        let kind = after(header, "address-f[amily]").unwrap_or_default();
        if is_just(kind, "ipv4") || is_just(kind, "ipv4 u[nicast]") { Family::Ipv4 } else { Family::Other }
    }
}

impl Process<'_> {
    pub fn new(place: Place) -> Self {
        Process { place, lines: vec![], headers: vec![], is_in_vrf: false, has_other_families: false }
    }
}

/// The process that a header names, and whether it names a VRF too.
fn name(header: &str) -> Option<(Name, bool)> {
    if let Some(rest) = after(header, "router o[spf]") {
        let (id, vrf) = whole(rest, (number, opt((keyword("v[rf]"), word))))?;
        return Some((Name::Ospf(id), vrf.is_some()));
    }
    let bgp = after(header, "router b[gp]").and_then(|rest| whole(rest, system_number)).map(Name::Bgp);
    Some((bgp.or(is_just(header, "router r[ip]").then_some(Name::Rip))?, false))
}

pub(super) fn processes(config: &Config) -> Processes<'_> {
    let mut all = Processes::default();
    for stated in config.opaque_lines.iter().filter(|line| line.footprint == Footprint::Learning) {
        let line = Statement::new(&stated.text, stated.place);
        let is_header = stated.context.is_empty();
        let family = stated.submodes.first().map_or(Family::Unstated, |submode| Family::opened_by(submode));
        let header = if is_header { line.text } else { &stated.context };
        let Some((name, is_in_vrf)) = name(header) else {
            let is_ipv6 = after(header, "ipv6").is_some()
                || after(header, "router ospfv3").is_some() && line.after("address-f[amily] ipv4").is_none();
            all.others.extend((!is_ipv6 && !line.is_negated).then_some(line));
            continue;
        };
        if is_header && line.is_negated {
            all.known.shift_remove(&name);
            continue;
        }
        let process = all.known.entry(name).or_insert_with(|| Process::new(line.place));
        process.is_in_vrf |= is_in_vrf;
        if is_header {
            process.headers.push(line.place);
        } else if line.after("address-f[amily]").is_some() && !line.is_negated {
            let is_ipv4 = Family::opened_by(line.text) == Family::Ipv4;
            process.has_other_families |= !is_ipv4;
            process.headers.extend(is_ipv4.then_some(line.place));
        } else if family != Family::Other {
            process.lines.push((line, family == Family::Ipv4));
        }
    }
    all
}

impl Name {
    pub fn protocol(self) -> Protocol {
        match self {
            Name::Ospf(_) => Protocol::Ospf,
            Name::Rip => Protocol::Rip,
            Name::Bgp(_) => Protocol::Bgp,
        }
    }
}

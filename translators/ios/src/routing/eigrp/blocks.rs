//! Sorts the lines of `router eigrp`, in classic and in named mode, by autonomous system.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use nom::combinator::opt;
use nom::sequence::preceded;
use samefate_device::opaque::{Footprint, OpaqueLine};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use crate::config::Config;
use crate::words::{after, is_just, keyword, number, starts_with_any, whole, word};

/// The lines of one process for one IPv4 table.
pub struct Block<'a> {
    pub place: Place,
    pub is_named: bool,
    /// The lines that open its modes, or give its number.
    pub headers: Vec<Place>,
    pub lines: Vec<Statement<'a>>,
    /// The lines under `af-interface`, each with the rest of that header.
    pub interface_lines: Vec<(&'a str, Statement<'a>)>,
}

/// The name or the number that a header gives its router.
pub fn router_name(header: &str) -> Option<&str> {
    whole(after(header, "router e[igrp]")?, word)
}

/// The VRF and the autonomous system of an IPv4 unicast address family, as far as its header names them.
fn family(header: &str) -> Option<(Option<&str>, Option<u32>)> {
    let (vrf, asn) = (preceded(keyword("v[rf]"), word), preceded(keyword("a[utonomous-system]"), number));
    let (_, vrf, asn) =
        whole(after(header, "address-f[amily] ipv4")?, (opt(keyword("u[nicast]")), opt(vrf), opt(asn)))?;
    Some((vrf, asn))
}

/// The headers of the modes that a line is in, and the line itself if it opens one.
fn modes(line: &OpaqueLine) -> impl Iterator<Item = &str> {
    let is_header = starts_with_any(&line.text, "address-f[amily], service-family, af-interface, topology");
    line.submodes.iter().map(String::as_str).chain(is_header.then_some(line.text.as_str()))
}

/// The processes of one table, and the lines that may be about it but belong to none.
pub fn blocks<'a>(config: &'a Config, vrf: Option<&str>) -> (BTreeMap<u32, Block<'a>>, Vec<Statement<'a>>) {
    let mut routers: IndexMap<&str, Vec<&OpaqueLine>> = IndexMap::new();
    for line in config.opaque_lines.iter().filter(|line| line.footprint == Footprint::Learning) {
        let header = if line.context.is_empty() { &line.text } else { &line.context };
        router_name(header).into_iter().for_each(|name| routers.entry(name).or_default().push(line));
    }
    let (mut blocks, mut strays) = (BTreeMap::new(), Vec::new());
    for (name, lines) in routers {
        let classic = name.parse::<u32>().ok();
        let is_own = |line: &&OpaqueLine| match modes(line).next() {
            Some(mode) => family(mode).is_some_and(|(named, _)| named == vrf),
            None => line.context.is_empty() || classic.is_none() || vrf.is_none(),
        };
        let stated_number = |line: &OpaqueLine| whole(after(&line.text, "auton[omous-system]")?, number);
        let lines = lines.into_iter().filter(is_own);
        let numbers = lines.clone().filter_map(|line| stated_number(line).or_else(|| family(modes(line).next()?)?.1));
        let mut numbers = numbers.chain(classic.filter(|_| vrf.is_none()));
        // An address family without a number doesn't run.
        let (Some(asn), Some(first)) = (numbers.next(), lines.clone().next()) else { continue };
        if numbers.any(|other| other != asn) || blocks.contains_key(&asn) {
            strays.push(Statement::new(&first.text, first.place));
            continue;
        }
        let is_named = classic.is_none();
        let mut block = Block { place: first.place, is_named, headers: vec![], lines: vec![], interface_lines: vec![] };
        for stated in lines {
            let line = Statement::new(&stated.text, stated.place);
            let inner = modes(stated).nth(1);
            if inner.is_some_and(|mode| after(mode, "topology").is_some() && !is_just(mode, "topology b[ase]")) {
                strays.push(line);
            } else if stated.context.is_empty()
                || modes(stated).count() > stated.submodes.len()
                || stated_number(stated).is_some()
            {
                block.headers.push(line.place);
            } else if let Some(interface) = inner.and_then(|mode| after(mode, "af-interface")) {
                block.interface_lines.push((interface, line));
            } else if is_named && stated.submodes.is_empty() && line.switch("shut[down]") != Some(false) {
                // It serves the router's other address families too.
                strays.push(line);
            } else if !is_named || !stated.submodes.is_empty() {
                block.lines.push(line);
            }
        }
        blocks.insert(asn, block);
    }
    (blocks, strays)
}

//! Works out from route targets and maps which paths one table imports from each other table.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use nom::combinator::opt;
use nom::multi::many1;
use samefate_device::features::route_map::{Clause as StatedClause, RouteMap};
use samefate_device::routing::policy::{Change, Clause, Condition, Lines, Policy, RouteTarget};
use samefate_device::routing::{Leak, Protocol};
use samefate_hsa::{Place, Source};
use samefate_syntax::Statement;

use super::lists::route_target;
use super::policies::Named;
use super::reader::{Reader, Use};
use super::vrfs::Vrf;
use crate::config::Config;
use crate::features::route_map;
use crate::words::keyword;

const SET_TARGETS: &str = "set ext[community] rt";
const UNREAD_EXPORT: &str = "a term of what a VRF exports";
const NOTE: &str = "imported from another table";

/// A VRF that has paths in BGP, with the targets that they can get.
pub(super) struct Exporter<'a> {
    name: &'a str,
    vrf: &'a Vrf<'a>,
    /// The error is a line about its exports that can't be read.
    map: Result<ExportMap, Place>,
}

/// An export map filters nothing. A path that it doesn't permit keeps the targets of its VRF.
#[derive(Default)]
struct ExportMap {
    /// The map without its `set extcommunity rt` lines.
    matches: RouteMap,
    /// The targets of the paths that each clause matches.
    targets: Vec<BTreeSet<RouteTarget>>,
}

impl<'a> Exporter<'a> {
    pub fn new(config: &Config, name: &'a str, vrf: &'a Vrf<'a>) -> Exporter<'a> {
        let own = vrf.export.targets().map(|(target, _)| target).collect();
        let map = vrf.export.map.map_or(Ok(ExportMap::default()), |map| ExportMap::read(config, map, &own));
        let unread = vrf.unread.iter().find(|line| line.starts_with_any("route-t[arget], exp[ort]"));
        Exporter { name, vrf, map: unread.map_or(map, |line| Err(line.place)) }
    }
}

impl ExportMap {
    fn read(config: &Config, (name, place): Named, own: &BTreeSet<RouteTarget>) -> Result<ExportMap, Place> {
        let mut matches = route_map::read(config.definitions.get(name)).ok_or(place)?;
        let targets = matches.clauses.values_mut().map(|clause| take_targets(clause, own)).try_collect()?;
        Ok(ExportMap { matches, targets })
    }
}

/// Takes the targets out of a clause, and returns those that its paths end up with.
fn take_targets(clause: &mut StatedClause, own: &BTreeSet<RouteTarget>) -> Result<BTreeSet<RouteTarget>, Place> {
    let setting = |(text, place): &(String, Place)| Statement::new(text, *place).after(SET_TARGETS).is_some();
    let (lines, others): (Vec<_>, _) = std::mem::take(&mut clause.other_terms).into_iter().partition(setting);
    clause.other_terms = others;
    // Releases differ on whether a further line edits the targets or replaces them.
    let (text, place) = match &lines[..] {
        [line] if clause.permits => line,
        [.., _, (_, place)] => return Err(*place),
        _ => return Ok(own.clone()),
    };
    let line = Statement::new(text, *place).after(SET_TARGETS);
    let (stated, additive) =
        line.and_then(|line| line.read((many1(route_target), opt(keyword("add[itive]"))))).ok_or(*place)?;
    Ok(stated.into_iter().chain(additive.into_iter().flat_map(|_| own.iter().copied())).collect())
}

impl<'a> Reader<'a> {
    /// What the table imports. `vrf` is its definition, and is `None` for the global table.
    pub fn leaks(&mut self, vrf: Option<&Vrf<'a>>, exporters: &[Exporter<'a>]) -> Vec<Leak> {
        let Some(vrf) = vrf else {
            let unread = exporters.iter().flat_map(|from| &from.vrf.unread);
            for line in unread.filter(|line| line.starts_with_any("exp[ort] ipv4")) {
                self.gap(Protocol::Bgp, line.place, UNREAD_EXPORT);
            }
            let maps = exporters.iter().filter_map(|from| Some((from.name, from.vrf.export.global_map?)));
            return maps.map(|(name, map)| self.with_global(Some(name), map)).collect();
        };
        let mut leaks = Vec::from_iter(vrf.import.global_map.map(|map| self.with_global(None, map)));
        let wanted: BTreeMap<RouteTarget, Place> = vrf.import.targets().collect();
        for from in exporters.iter().filter(|_| !wanted.is_empty()) {
            if Some(from.name) != self.vrf {
                leaks.extend(self.by_target(vrf, &wanted, from));
            }
        }
        leaks
    }

    fn with_global(&mut self, from: Option<&str>, (map, limit): (Named<'a>, u32)) -> Leak {
        let (policy, source) = (vec![self.route_map(Use::Table, map)], Source::from(map.1).noting(NOTE));
        Leak { from: from.map(str::to_owned), policy, max_prefixes: Some(limit), source }
    }

    /// Returns `None` if no path of the exporter can have a target that is `wanted`.
    fn by_target(&mut self, vrf: &Vrf<'a>, wanted: &BTreeMap<RouteTarget, Place>, from: &Exporter<'a>) -> Option<Leak> {
        let map = from.map.as_ref().inspect_err(|&&place| self.gap(Protocol::Bgp, place, UNREAD_EXPORT)).ok()?;
        let offered = from.vrf.export.targets().map(|(target, _)| target).chain(map.targets.iter().flatten().copied());
        let shared: BTreeMap<_, _> = offered.filter_map(|target| wanted.get_key_value(&target)).collect();
        let line = **shared.values().min()?;
        if let Some(place) = [&from.vrf.export, &vrf.import].into_iter().find_map(|way| way.overridden_target()) {
            self.gap(Protocol::Bgp, place, "route targets both in and outside an address family");
        }
        let list = shared.keys().map(|&&target| (true, BTreeSet::from([target]))).collect();
        let mut policy = vec![Policy::only(Condition::Targets(vec![list]), Lines(vec![line]))];
        policy.extend(vrf.import.map.map(|map| self.route_map(Use::Table, map)));
        Some(Leak {
            from: Some(from.name.to_owned()),
            policy,
            max_prefixes: None,
            source: Source::from(line).noting(NOTE),
        })
    }

    /// The policy that gives the table's own paths their targets, if the table is among the exporters.
    pub fn marking(&mut self, exporters: &[Exporter<'a>]) -> Option<Arc<Policy>> {
        let Exporter { vrf, map, .. } = exporters.iter().find(|exporter| Some(exporter.name) == self.vrf)?;
        let marked = |targets, clause| Clause { permits: true, changes: vec![Change::Targets(targets)], ..clause };
        let clauses = map.as_ref().map_err(|&place| place).and_then(|map| {
            let read = |(stated, targets): ((&u16, &StatedClause), &BTreeSet<RouteTarget>)| {
                let clause = self.clause(&map.matches, stated, Use::Table)?;
                // It is not documented whether other changes reach the paths of the same device.
                if clause.changes.is_empty() { Ok(marked(targets.clone(), clause)) } else { Err(stated.1.place) }
            };
            map.matches.clauses.iter().zip(&map.targets).map(read).collect::<Result<Vec<_>, _>>()
        });
        let mut clauses =
            clauses.inspect_err(|&place| self.gap(Protocol::Bgp, place, UNREAD_EXPORT)).unwrap_or_default();
        clauses.push(marked(vrf.export.targets().map(|(target, _)| target).collect(), Clause::default()));
        Some(Arc::new(Policy(clauses)))
    }
}

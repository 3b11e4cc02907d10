//! Works out from route targets and maps which paths one table imports from each other table.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use samefate_device::features::route_map::{Clause as StatedClause, RouteMap};
use samefate_device::routing::policy::{Clause, Policy};
use samefate_device::routing::{Leak, Protocol};
use samefate_hsa::{Place, Source};
use samefate_syntax::Statement;

use super::policies::Named;
use super::reader::{Reader, Use};
use super::vrfs::{Target, Vrf};
use crate::config::Config;
use crate::features::route_map;
use crate::words::is_just;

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
    targets: Vec<BTreeSet<Target>>,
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
    fn read(config: &Config, (name, place): Named, own: &BTreeSet<Target>) -> Result<ExportMap, Place> {
        let mut matches = route_map::read(config.definitions.get(name)).ok_or(place)?;
        let targets = matches.clauses.values_mut().map(|clause| take_targets(clause, own)).try_collect()?;
        Ok(ExportMap { matches, targets })
    }
}

/// Takes the targets out of a clause, and returns those that its paths end up with.
fn take_targets(clause: &mut StatedClause, own: &BTreeSet<Target>) -> Result<BTreeSet<Target>, Place> {
    let setting =
        |(text, place): &(String, Place)| Statement::new(text, *place).after("set ext[community] rt").is_some();
    let (lines, others): (Vec<_>, _) = std::mem::take(&mut clause.other_terms).into_iter().partition(setting);
    clause.other_terms = others;
    // Releases differ on whether a further line edits the targets or replaces them.
    let (text, place) = match &lines[..] {
        [line] if clause.permits => line,
        [.., _, (_, place)] => return Err(*place),
        _ => return Ok(own.clone()),
    };
    let line =
        Statement::new(text, *place).after("set ext[community] rt").filter(|line| !line.is_negated).ok_or(*place)?;
    let (additive, stated): (Vec<_>, Vec<_>) =
        line.text.split_whitespace().partition(|word| is_just(word, "add[itive]"));
    let mut targets: BTreeSet<Target> = stated.into_iter().map(Target::read).collect::<Option<_>>().ok_or(*place)?;
    if !additive.is_empty() {
        targets.extend(own);
    }
    Ok(targets)
}

impl<'a> Reader<'a> {
    /// What the table imports. `vrf` is its definition, and is `None` for the global table.
    pub fn leaks(&mut self, vrf: Option<&Vrf<'a>>, exporters: &[Exporter<'a>]) -> Vec<Leak> {
        let Some(vrf) = vrf else {
            let unread = exporters.iter().flat_map(|from| &from.vrf.unread);
            for line in unread.filter(|line| line.starts_with_any("exp[ort] ipv4")) {
                self.gap(Protocol::Bgp, line.place, "a term of what a VRF exports");
            }
            let maps = exporters.iter().filter_map(|from| Some((from.name, from.vrf.export.global_map?)));
            return maps.map(|(name, map)| self.with_global(Some(name), map)).collect();
        };
        let mut leaks = Vec::from_iter(vrf.import.global_map.map(|map| self.with_global(None, map)));
        let wanted: BTreeMap<Target, Place> = vrf.import.targets().collect();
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
    fn by_target(&mut self, vrf: &Vrf<'a>, wanted: &BTreeMap<Target, Place>, from: &Exporter<'a>) -> Option<Leak> {
        let unread = "a term of what another VRF exports";
        let map = from.map.as_ref().inspect_err(|&&place| self.gap(Protocol::Bgp, place, unread)).ok()?;
        let by_default = from.vrf.export.targets().find_map(|(target, _)| wanted.get(&target).copied());
        let by_clause =
            map.targets.iter().map(|all| all.iter().find_map(|target| wanted.get(target).copied())).collect_vec();
        let line = by_default.or(by_clause.iter().flatten().next().copied())?;
        if let Some(place) = [&from.vrf.export, &vrf.import].into_iter().find_map(|way| way.overridden_target()) {
            self.gap(Protocol::Bgp, place, "route targets both in and outside an address family");
        }
        let clause = |(stated, line): ((&u16, &StatedClause), &Option<Place>)| {
            let clause = self.clause(&map.matches, stated, Use::Table)?;
            // It is not documented whether other changes reach the paths of the same device.
            let first_line = stated.1.place;
            clause.changes.is_empty().then(|| Clause { permits: line.is_some(), ..clause }).ok_or(first_line)
        };
        let clauses: Result<Vec<_>, _> = map.matches.clauses.iter().zip(&by_clause).map(clause).collect();
        let mut clauses = clauses.inspect_err(|&place| self.gap(Protocol::Bgp, place, unread)).unwrap_or_default();
        clauses.push(Clause { permits: by_default.is_some(), ..Clause::default() });
        let mut policy = vec![Arc::new(Policy(clauses))];
        policy.extend(vrf.import.map.map(|map| self.route_map(Use::Table, map)));
        let source = Source::from(line).noting(NOTE);
        Some(Leak { from: Some(from.name.to_owned()), policy, max_prefixes: None, source })
    }
}

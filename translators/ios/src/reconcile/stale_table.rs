//! A route table that comes with both configs was captured under at most one of them.
//! Each side's copy gets that side's connected and static routes wherever the two differ.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use ipnet::IpNet;
use itertools::Itertools;
use samefate_hsa::Diagnostic;
use samefate_network::routing::{Via, covering_prefixes, resolve};

use crate::router::Router;
use crate::routes::{self, Candidate, Hop, Route, find};

/// The table doesn't give a learnt route's distance. This is the best that a protocol has by default.
const LEARNT_DISTANCE: u8 = 20;

/// Whether both sides have the same rows, or neither has a table.
pub fn is_shared(before: &Router, after: &Router) -> bool {
    let [old, new] = [before, after].map(|router| router.routes.iter().flat_map(|table| table.iter()).map(contents));
    old.eq(new)
}

pub fn update(before: &mut Router, after: &mut Router) -> Option<Diagnostic> {
    let (old_table, new_table) = before.routes.clone().zip(after.routes.clone())?;
    let offered = [&*before, &*after].map(|router| routes::candidates(&router.config));
    let summary = |side: &[Candidate]| {
        side.iter().map(|route| (route.prefix, route.distance, route.via.clone())).collect::<BTreeSet<_>>()
    };

    if summary(&offered[0]) == summary(&offered[1]) || !is_shared(before, after) {
        return None;
    }

    let stated = offered.each_ref().map(|side| resolve(side));
    let is_learnt = |route: &Route| {
        let is_stated = stated.iter().any(|side| find(side, route.prefix).is_some_and(|own| own.hops == route.hops));
        !is_stated && route.hops.iter().any(|hop| matches!(hop, Hop::Neighbour(..)))
    };
    let has_learnt_routes = old_table.iter().any(is_learnt);
    let rivals = relevant_rows(&old_table, &offered).into_iter().filter(|route| is_learnt(route));
    let learnt = rivals.flat_map(as_candidates).collect_vec();
    let [old, new] = offered.each_ref().map(|side| resolve(&[side.as_slice(), &learnt].concat()));
    let differs = |prefix: &IpNet| find(&old, *prefix).map(contents) != find(&new, *prefix).map(contents);
    let changed: HashSet<IpNet> = old.iter().chain(&new).map(|route| route.prefix).filter(differs).collect();
    let connected = offered.iter().flatten().filter(|route| route.distance == 0).map(|route| route.prefix);
    let changed_subnets: HashSet<IpNet> = connected.filter(|prefix| changed.contains(prefix)).collect();

    for (router, table, own) in [(before, &old_table, &old), (after, &new_table, &new)] {
        let kept =
            table.iter().filter(|route| !changed.contains(&route.prefix) && !is_stale_host(route, &changed_subnets));
        let restated = own.iter().filter(|route| changed.contains(&route.prefix));
        router.routes = Some(Arc::new(kept.merge_by(restated, |a, b| a.prefix <= b.prefix).cloned().collect()));
        router.comparison.table_has_learnt_routes = has_learnt_routes;
    }
    let message =
        "both sides come with the same route table, so the change to connected and static routes is applied to it";
    Some(Diagnostic::new(None, message).hint("capture `show ip cef` after the change to compare the real tables"))
}

fn contents(route: &Route) -> (IpNet, &[Hop]) {
    (route.prefix, &route.hops)
}

/// The rows that compete with a stated route, or that a next hop may resolve through.
fn relevant_rows<'a>(table: &'a [Route], offered: &[Vec<Candidate>]) -> Vec<&'a Route> {
    let mut prefixes = BTreeSet::new();
    for route in offered.iter().flatten() {
        prefixes.insert(route.prefix);
        if let Via::Recursive(address) = route.via {
            prefixes.extend(covering_prefixes(address));
        }
    }
    prefixes.into_iter().filter_map(|prefix| find(table, prefix)).collect()
}

fn as_candidates(route: &Route) -> impl Iterator<Item = Candidate> {
    let (prefix, source) = (route.prefix, route.source);
    route.hops.iter().map(move |hop| Candidate {
        prefix,
        distance: LEARNT_DISTANCE,
        via: Via::Direct(hop.clone()),
        source,
    })
}

/// CEF lists each resolved host as attached. Such a row goes with its subnet, which then decides.
fn is_stale_host(route: &Route, changed_subnets: &HashSet<IpNet>) -> bool {
    let address = route.prefix.addr();
    let is_host =
        |hop: &Hop| matches!(hop, Hop::Attached(_)) || matches!(hop, Hop::Neighbour(_, next) if *next == address);
    route.prefix == address.into()
        && route.hops.iter().all(is_host)
        && covering_prefixes(address).any(|prefix| changed_subnets.contains(&prefix))
}

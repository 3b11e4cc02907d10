//! A route table that comes with both configs was captured under at most one of them.
//! Each side's copy gets that side's connected and static routes wherever the two differ.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use ipnet::IpNet;
use itertools::Itertools;
use samefate_hsa::{Code, Diagnostic};

use super::borrow::renamed;
use crate::config::{Candidate, Hop, Route};
use crate::device::Device;
use crate::routes;
use crate::routes::find;
use crate::routing::{TableId, Via, covering_prefixes, resolve};

/// Whether both sides have the same rows, or neither has the table.
pub fn is_shared(before: &Device, after: &Device, table: &TableId) -> bool {
    let [old, new] = [before, after].map(|device| device.tables.routes.get(table).map_or(&[][..], |rows| rows));
    let shared_hops =
        |route: &Route| route.hops.iter().map(|hop| hop.map(|name| after.shared_name(name).clone())).sorted();
    let is_renamed = after.comparison.shared_names.iter().any(|(own, shared)| own != shared);
    let same_hops =
        |a: &Route, b: &Route| if is_renamed { a.hops.iter().cloned().eq(shared_hops(b)) } else { a.hops == b.hops };
    old.len() == new.len() && old.iter().zip(new).all(|(a, b)| a.prefix == b.prefix && same_hops(a, b))
}

pub fn update(before: &mut Device, after: &mut Device) -> Option<Diagnostic> {
    let tables =
        before.tables.routes.keys().filter(|table| before.computed_for(table).or(after.computed_for(table)).is_none());
    let tables = tables.cloned().collect_vec();
    let updated = tables.iter().filter_map(|table| update_table(before, after, table)).count();
    let message =
        "both sides come with the same route table, so the change to connected and static routes is applied to it";
    (updated > 0).then(|| {
        let command = after.config.conventions.commands.show_fib;
        Code::Missing.at(None, message).hint(format!("capture {command} after the change to compare the real tables"))
    })
}

/// Works under the names that both sides share. `None` if there was nothing to do.
fn update_table(before: &mut Device, after: &mut Device, id: &TableId) -> Option<()> {
    let offered = [&*before, &*after].map(|device| {
        let shared = |route: Candidate| match &route.via {
            Via::Direct(hop) => {
                Candidate { via: Via::Direct(hop.map(|name| device.shared_name(name).clone())), ..route }
            }
            Via::Recursive(_) => route,
        };
        routes::candidates(&device.config, id, &[]).into_iter().map(shared).collect_vec()
    });
    let summary = |side: &[Candidate]| {
        side.iter().map(|route| (route.prefix, route.distance, route.via.clone())).collect::<BTreeSet<_>>()
    };
    if summary(&offered[0]) == summary(&offered[1]) || !is_shared(before, after, id) {
        return None;
    }
    let old_table = before.tables.routes.get(id)?.clone();
    let new_table = Arc::new(renamed(after.tables.routes.get(id)?, &|name| after.shared_name(name).clone()));

    let stated = offered.each_ref().map(|side| resolve(side));
    let is_learnt = |route: &Route| {
        let is_stated = stated.iter().any(|side| find(side, route.prefix).is_some_and(|own| own.hops == route.hops));
        !is_stated && route.hops.iter().any(|hop| matches!(hop, Hop::Neighbour(..)))
    };
    let has_learnt_routes = old_table.iter().any(is_learnt);
    let rivals = relevant_rows(&old_table, &offered).into_iter().filter(|route| is_learnt(route));
    // The table doesn't give a learnt route's distance.
    let distance = before.config.conventions.best_learnt_distance;
    let learnt = rivals.flat_map(|route| as_candidates(route, distance)).collect_vec();
    let [old, new] = offered.each_ref().map(|side| resolve(&[side.as_slice(), &learnt].concat()));
    let differs = |prefix: &IpNet| ![&old, &new].iter().map(|side| Some(&find(side, *prefix)?.hops)).all_equal();
    let changed: HashSet<IpNet> = old.iter().chain(&new).map(|route| route.prefix).filter(differs).collect();
    let connected = offered.iter().flatten().filter(|route| route.distance == 0).map(|route| route.prefix);
    let changed_subnets: HashSet<IpNet> = connected.filter(|prefix| changed.contains(prefix)).collect();

    for (device, table, own) in [(before, &old_table, &old), (after, &new_table, &new)] {
        let kept =
            table.iter().filter(|route| !changed.contains(&route.prefix) && !is_stale_host(route, &changed_subnets));
        let restated = own.iter().filter(|route| changed.contains(&route.prefix));
        let updated = kept.merge_by(restated, |a, b| a.prefix <= b.prefix).cloned().collect_vec();
        let own_names: HashMap<_, _> =
            device.comparison.shared_names.iter().map(|(own, shared)| (shared, own)).collect();
        let updated = renamed(&updated, &|name| own_names.get(name).copied().unwrap_or(name).clone());
        device.tables.routes.insert(id.clone(), Arc::new(updated));
        device.comparison.table_has_learnt_routes |= has_learnt_routes;
    }
    Some(())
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

fn as_candidates(route: &Route, distance: u8) -> impl Iterator<Item = Candidate> {
    let (prefix, source) = (route.prefix, route.source);
    route.hops.iter().map(move |hop| Candidate { prefix, distance, via: Via::Direct(hop.clone()), source })
}

/// A forwarding table lists each resolved host as attached. Such a row goes with its subnet, which then decides.
fn is_stale_host(route: &Route, changed_subnets: &HashSet<IpNet>) -> bool {
    routes::is_host(route) && covering_prefixes(route.prefix.addr()).any(|prefix| changed_subnets.contains(&prefix))
}

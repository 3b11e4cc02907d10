//! Routes that are not in use today, and what a change does once they are.

use std::collections::BTreeMap;

use ipnet::IpNet;
use itertools::Itertools;
use samefate_hsa::{Code, Diagnostic};

use crate::config::{Route, StaticRoute};
use crate::device::{Device, DormantExit};
use crate::interface::{Direction, Interface};
use crate::interface_name::InterfaceName;
use crate::routes;
use crate::routes::find;
use crate::routing::{Family, TableId};

/// For each captured table, the ways out that it doesn't show and on which the sides may differ.
pub fn exits(
    sides: [&Device; 2],
    changed_filters: &[(InterfaceName, Family, Direction)],
) -> BTreeMap<TableId, Vec<DormantExit>> {
    let live = sides.map(Device::live_by_shared_name);
    let of_table = |table: &TableId| {
        let may_differ = |name: &&InterfaceName| {
            let [Some(old), Some(new)] = live.each_ref().map(|side| side.get(name)) else { return false };
            changed_filters.contains(&((*name).clone(), table.family, Direction::Out))
                || has_egress_feature(sides[0], old)
                || has_egress_feature(sides[1], new)
        };
        let names = live[0].keys().copied().filter(may_differ).sorted().collect_vec();
        let all = sides.iter().filter(|_| !names.is_empty()).flat_map(|side| exits_of(side, table, &names));
        all.unique_by(|exit| (exit.interface.clone(), exit.prefixes.clone())).collect_vec()
    };
    let tables = sides[0].tables.routes.keys().filter(|table| sides[0].computed_for(table).is_none());
    tables.map(|table| (table.clone(), of_table(table))).filter(|(_, exits)| !exits.is_empty()).collect()
}

fn has_egress_feature(device: &Device, interface: &Interface) -> bool {
    let (features, name) = (&device.config.features, &interface.name);
    features.service_policies.contains_key(&(name.clone(), Direction::Out))
        || features.nat.sides.contains_key(name)
        || features.crypto_maps.contains_key(name)
        || features.zones.members.contains_key(name)
        || features.inspections.iter().any(|inspection| inspection.interface == *name)
}

fn exits_of(device: &Device, table: &TableId, names: &[&InterfaceName]) -> Vec<DormantExit> {
    let config = &*device.config;
    let Some(captured) = device.tables.routes.get(table) else { return vec![] };
    let leads_by = |route: &Route, name: &InterfaceName| {
        route.hops.iter().filter_map(|hop| hop.interface()).any(|own| device.shared_name(own) == name)
    };
    let mut exits = Vec::new();
    let tracked = config.static_routes.iter().filter_map(|route| route.track).unique().collect_vec();
    let states = [vec![], tracked.clone()].into_iter().chain(tracked.iter().map(|&id| vec![id])).unique();
    for down in states {
        let stated = routes::stated(config, table, &down);
        for &name in names {
            let is_missing = |route: &Route| {
                leads_by(route, name) && !find(captured, route.prefix).is_some_and(|row| leads_by(row, name))
            };
            let missing = stated.iter().filter(|route| is_missing(route)).collect_vec();
            let Some(first) = missing.first() else { continue };
            let within = stated.iter().filter(|route| missing.iter().any(|gone| gone.prefix.contains(&route.prefix)));
            let prefixes = within.map(|route| (route.prefix, is_missing(route))).collect();
            exits.push(DormantExit { interface: name.clone(), prefixes, source: first.source });
        }
    }
    if let Some(line) = device.learning_line(table) {
        // No learnt route displaces a connected one.
        let connected = routes::connected(config, table).into_iter().map(|route| (route.prefix, false));
        let everything = if table.family == Family::V4 { IpNet::default() } else { IpNet::V6(Default::default()) };
        let prefixes = connected.chain([(everything, true)]).collect_vec();
        let learning = device.possible_exits(table).filter(|name| names.contains(&name));
        exits.extend(learning.map(|interface| DormantExit {
            interface,
            prefixes: prefixes.clone(),
            source: line.into(),
        }));
    }
    exits
}

/// The floating static routes that only `ours` has. No packet takes them while every link is up.
pub fn floating_routes(ours: &Device, theirs: &Device, change: &str) -> Vec<Diagnostic> {
    let backups = ours.config.static_routes.iter().filter(|route| route.distance > 1).collect_vec();
    if backups.is_empty() {
        return vec![];
    }
    let kept = theirs.config.static_routes.iter().map(|route| theirs.identity_of(route)).counts();
    let changed = backups.into_iter().filter(|route| !kept.contains_key(&ours.identity_of(route)));
    let mut notes = Vec::new();
    for (table, changed) in changed.into_group_map_by(|route| &route.table).into_iter().sorted_by_key(|entry| entry.0) {
        let offered = routes::candidates(&ours.config, table, &[]).into_iter();
        let best = offered.map(|route| (route.prefix, route.distance)).into_grouping_map().min();
        let floating =
            changed.into_iter().filter(|route| best.get(&route.prefix).is_some_and(|&best| best < route.distance));
        for StaticRoute { prefix, place, .. } in floating {
            let message = format!(
                "the floating static route to {prefix} was {change}, which matters once the better route is down"
            );
            notes.push(Code::Unsupported.at(*place, message));
        }
    }
    notes
}

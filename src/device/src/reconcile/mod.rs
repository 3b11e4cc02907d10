//! Lines two devices up, so that what only one of them states makes no false difference, and hides no real one.

mod borrow;
mod dormant;
mod far_ends;
mod masked;
mod pairs;
mod shared;
mod stale_table;
mod static_routes;
mod vlans;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;
use pairs::{pair_logical_interfaces, share_names};
use samefate_hsa::{Code, Diagnostic, Opaque};

use crate::acl::split_name;
use crate::config::rows_of;
use crate::device::fingerprints::{Fingerprints, KeyedLine};
use crate::device::{Device, doubt};
use crate::digest::digest;
use crate::guards::Guards;
use crate::interface::{Direction, Interface};
use crate::interface_name::InterfaceName;
use crate::routes;
use crate::routing::{Family, TableId};

/// Prepares two routers to be lowered and compared. `pairs` holds the names of paired ports, `before`'s first.
/// Returns the notes and assumptions that the report should list.
pub fn reconcile(before: &mut Device, after: &mut Device, pairs: &[(String, String)]) -> Vec<Diagnostic> {
    let mut pairs =
        pairs.iter().map(|(old, new)| (before.interface_name(old), after.interface_name(new))).collect_vec();
    pair_logical_interfaces(before, after, &mut pairs);
    let mut doubts = vlans::line_up(before, after);
    doubts.extend(far_ends::routing_switch(before, after));
    let reversed = pairs.iter().map(|(old, new)| (new.clone(), old.clone())).collect_vec();
    share_names(after, &reversed);

    before.comparison.known_tables = Device::known_tables([before, after]);
    after.comparison.known_tables.clone_from(&before.comparison.known_tables);

    let elections = Some([&*before, &*after].map(Device::open_elections));
    (before.comparison.elections, after.comparison.elections) = (elections.clone(), elections);
    before.comparison.local_statics = static_routes::local_changes([before, after]);
    after.comparison.local_statics.clone_from(&before.comparison.local_statics);

    far_ends::note_checked_tunnels(before, after, &pairs);
    doubts.extend(masked::own_macs(before, after, &pairs));
    let mut notes = Vec::new();
    notes.extend(borrow::macs(after, before, &pairs, "AFTER"));
    notes.extend(borrow::macs(before, after, &reversed, "BEFORE"));
    notes.extend(borrow::tables(after, before, &pairs, ["AFTER", "BEFORE"]));
    notes.extend(borrow::tables(before, after, &reversed, ["BEFORE", "AFTER"]));
    notes.extend(stale_table::update(before, after));
    [&mut *before, &mut *after].into_iter().for_each(Device::settle_tunnels);
    notes.extend(unused_changed_lists(before, after));
    notes.extend(dormant::floating_routes(before, after, "removed"));
    notes.extend(dormant::floating_routes(after, before, "added"));

    let exits_of =
        |table: &TableId| before.possible_exits(table).chain(after.possible_exits(table)).sorted().dedup().collect();
    let exits: BTreeMap<_, _> =
        before.table_ids().union(&after.table_ids()).map(|table| (table.clone(), exits_of(table))).collect();
    let changed_filters = changed_filters(before, after);
    let dormant_exits = dormant::exits([before, after], &changed_filters);
    let forwarding_changed = forwarding(before) != forwarding(after)
        || exits.keys().any(|table| !stale_table::is_shared(before, after, table));
    doubts.extend(reordered_line(before, after).into_iter().chain(far_ends::changes(before, after, &pairs)));
    doubts.extend(masked::gateways(after, before, &reversed));
    doubts.extend(masked::gateways(before, after, &pairs));
    doubts.extend(masked::static_arp(before, after).into_iter().chain(masked::lists(before, after)));
    after.comparison.doubts = doubts;
    let guards = Guards::pair([&before.config.guards, &after.config.guards], before.has_vrfs() || after.has_vrfs());
    let (shared_lines, changed_checks) = (shared::lines(before, after), shared::changed_checks(before, after, &pairs));
    for (side, guards) in [before, after].into_iter().zip(guards) {
        side.comparison.guards = Some(guards);
        side.comparison.is_paired = true;
        (side.comparison.shared_lines, side.comparison.changed_checks) = (shared_lines.clone(), changed_checks.clone());
        side.comparison.learnt_exits = exits.clone();
        side.comparison.dormant_exits = dormant_exits.clone();
        side.comparison.changed_filters = changed_filters.clone();
        side.comparison.forwarding_changed = forwarding_changed;
    }
    notes
}

/// Brings the route tables of a router up to date with a change to it. `false` if they needed nothing.
pub fn update_routes(before: &mut Device, after: &mut Device) -> bool {
    let is_updated = stale_table::update(before, after).is_some();
    after.settle_tunnels();
    is_updated
}

fn changed_filters(before: &Device, after: &Device) -> Vec<(InterfaceName, Family, Direction)> {
    let filters = |device: &Device| {
        let fingerprints = Fingerprints::new(device);
        let mut digests = HashMap::new();
        let filters = device.config.filters().map(|(interface, family, direction, (list, _))| {
            let digest = *digests.entry((family, list)).or_insert_with(|| fingerprints.of_filter(family, list));
            (device.shared_name(&interface.name).clone(), family, direction, digest)
        });
        filters.collect::<BTreeSet<_>>()
    };
    let (old, new) = (filters(before), filters(after));
    old.symmetric_difference(&new).map(|(name, family, way, _)| (name.clone(), *family, *way)).dedup().collect()
}

/// Covers all that the routing stage is made from, a given table apart. It may differ where the stage doesn't.
fn forwarding(device: &Device) -> u128 {
    let offered = |table: TableId| {
        let routes = routes::candidates(&device.config, &table, &[]).into_iter();
        routes.map(|route| (route.prefix, route.distance, route.via)).sorted().collect_vec()
    };
    let rows = rows_of(&device.tables.arp).chain(&device.config.static_arp);
    let neighbours = rows.map(|row| (row.address, row.mac, &row.interface));
    let is_off = device.config.routing_off().is_some();
    digest((device.table_ids().into_iter().map(offered).collect_vec(), neighbours.sorted().collect_vec(), is_off))
}

fn unused_changed_lists(before: &Device, after: &Device) -> Vec<Diagnostic> {
    // Without ports, the lists themselves are what is compared.
    if before.config.ports().chain(after.config.ports()).next().is_none() {
        return vec![];
    }
    let sides = [after, before].map(|device| (&device.config, Fingerprints::new(device)));
    let (mut used, mut unseen) = (HashSet::new(), HashSet::new());
    for (config, fingerprints) in &sides {
        // A port that had no link is compared too, once it comes back.
        let unplugged = config.interfaces.values().filter(|interface| interface.no_link.is_some());
        used.extend(fingerprints.named(unplugged.flat_map(Interface::list_names)));
        used.extend(fingerprints.used_names());
        unseen.extend(fingerprints.applied_unseen().into_iter().map(|(place, _)| place));
    }
    let names: BTreeSet<_> = sides.iter().flat_map(|(config, _)| config.acls.keys()).collect();
    let note = |name: &String| {
        let [new, old] =
            sides.each_ref().map(|(config, all)| config.acls.get(name).map(|acl| (all.of_acl(acl), acl.place)));
        let (change, place) = match (old, new) {
            (Some((old, _)), Some((new, place))) if old != new => ("changed", place),
            (None, Some((_, place))) => ("was added", place),
            (Some((_, place)), None) => ("was removed", place),
            _ => return None,
        };
        let message = format!("access list {name} {change}, but nothing that is up uses it");
        (!unseen.contains(&place)).then(|| Code::UnusedName.at(place, message))
    };
    names.into_iter().filter(|name| !used.contains(split_name(name).1)).filter_map(note).collect()
}

/// Keys say nothing of order, but a later line may override an earlier one of its kind.
fn reordered_line(before: &Device, after: &Device) -> Option<Opaque> {
    let [old, new] = [before, after].map(|device| {
        let is_open = |keyed: &KeyedLine| !device.routes_account_for(keyed) && !device.roles_account_for(keyed);
        let lines = Fingerprints::new(device).lines().into_iter().filter(is_open);
        let lines = lines.map(|KeyedLine { line, owner, key }| {
            let owner = owner.map(|owner| device.shared_name(&owner.name));
            ((owner, &line.context, line.context.is_empty().then_some(line.what)), key, line.place)
        });
        lines.sorted_by_key(|(kind, ..)| *kind).collect_vec()
    });
    let [in_old, in_new] = [&old, &new].map(|lines| lines.iter().map(|(_, key, _)| key).collect::<HashSet<_>>());
    let kept_old = old.iter().filter(|(_, key, _)| in_new.contains(key));
    let kept_new = new.iter().filter(|(_, key, _)| in_old.contains(key));
    let (_, (_, _, place)) = kept_old.zip(kept_new).find(|(old, new)| old.1 != new.1)?;
    Some(doubt("lines that aren't modelled come in another order", *place))
}

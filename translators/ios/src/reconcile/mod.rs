//! Lines two IOS devices up, so that what only one of them states makes no false difference, and hides no real one.

mod stale_table;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use samefate_hsa::{Diagnostic, Opaque, Place, Power};

use crate::config::Direction;
use crate::interface_name::InterfaceName;
use crate::keys::{Keys, digest, names_in};
use crate::router::Router;
use crate::routes;
use crate::tables::{ArpRow, MacRow};

type Pairs = [(InterfaceName, InterfaceName)];

/// Prepares two routers to be lowered and compared. `pairs` holds the names of paired ports, `before`'s first.
/// Returns the notes and assumptions that the report should list.
pub fn reconcile(before: &mut Router, after: &mut Router, pairs: &[(String, String)]) -> Vec<Diagnostic> {
    let mut pairs = pairs.iter().map(|(old, new)| (InterfaceName::new(old), InterfaceName::new(new))).collect_vec();
    let in_both = |name: &&InterfaceName| !name.is_port() && after.config.interfaces.contains_key(*name);
    pairs.extend(before.config.interfaces.keys().filter(in_both).map(|name| (name.clone(), name.clone())));
    let reversed = pairs.iter().map(|(old, new)| (new.clone(), old.clone())).collect_vec();
    share_names(after, &reversed);

    let mut notes = Vec::new();
    notes.extend(borrow_macs(after, before, &pairs, "AFTER"));
    notes.extend(borrow_macs(before, after, &reversed, "BEFORE"));
    notes.extend(borrow_tables(after, before, &pairs, ["AFTER", "BEFORE"]));
    notes.extend(borrow_tables(before, after, &reversed, ["BEFORE", "AFTER"]));
    notes.extend(stale_table::update(before, after));
    notes.extend(unused_changed_lists(before, after));

    let exits = before.possible_exits().chain(after.possible_exits()).sorted().dedup().collect_vec();
    let changed_filters = changed_filters(before, after);
    let forwarding_changed = forwarding(before) != forwarding(after) || !stale_table::is_shared(before, after);
    after.comparison.doubts = reordered_line(before, after).into_iter().chain(routing_switch(before, after)).collect();
    for side in [before, after] {
        side.comparison.learnt_exits = Some(exits.clone());
        side.comparison.changed_filters = changed_filters.clone();
        side.comparison.forwarding_changed = forwarding_changed;
    }
    notes
}

/// Gives each of `router`'s interfaces its partner's name, and keeps any other from being taken for that one.
fn share_names(router: &mut Router, pairs: &Pairs) {
    let mut names: HashMap<_, _> = pairs.iter().cloned().collect();
    let taken: HashSet<_> = pairs.iter().map(|(_, shared)| shared).collect();
    for name in router.config.interfaces.keys().filter(|name| taken.contains(name)) {
        names.entry(name.clone()).or_insert_with(|| InterfaceName::new(&format!("{name}(AFTER)")));
    }
    router.comparison.shared_names = names;
}

/// In `pairs`, the lender's name is first.
fn borrow_macs(borrower: &mut Router, lender: &Router, pairs: &Pairs, side: &str) -> Option<Diagnostic> {
    let mut assumed = Vec::new();
    for (theirs, ours) in pairs {
        if let Some(&mac) = lender.own_macs.get(theirs).filter(|_| !borrower.own_macs.contains_key(ours)) {
            borrower.own_macs.insert(ours.clone(), mac);
            assumed.push(ours);
        }
    }
    let ports = match assumed.as_slice() {
        [] => return None,
        [first, _, _, _, ..] => format!("{first} and {} other interfaces", assumed.len() - 1),
        few => few.iter().join(", "),
    };
    Some(Diagnostic::new(
        None,
        format!("no file gives {side}'s own MAC on {ports}: it is assumed to be the other side's"),
    ))
}

/// In `pairs`, the lender's name is first.
fn borrow_tables(
    borrower: &mut Router,
    lender: &Router,
    pairs: &Pairs,
    [side, other]: [&str; 2],
) -> Option<Diagnostic> {
    let names: HashMap<_, _> = pairs.iter().map(|(theirs, ours)| (theirs, ours)).collect();
    let rename = |name: &InterfaceName| names.get(name).copied().unwrap_or(name).clone();
    let mut borrowed = Vec::new();
    if let (None, Some(rows)) = (&borrower.arp, &lender.arp) {
        let rows = rows.iter().map(|row| ArpRow { interface: row.interface.as_ref().map(rename), ..row.clone() });
        borrower.arp = Some(Arc::new(rows.collect()));
        borrowed.push("ARP");
    }
    if let (None, Some(rows)) = (&borrower.mac_table, &lender.mac_table) {
        let rows = rows.iter().map(|row| MacRow { ports: row.ports.iter().map(rename).collect(), ..row.clone() });
        borrower.mac_table = Some(Arc::new(rows.collect()));
        borrowed.push("MAC");
    }
    let message = format!("{side} has no {} table, so it borrows {other}'s entries", borrowed.join(" or "));
    (!borrowed.is_empty()).then(|| Diagnostic::new(None, message))
}

fn changed_filters(before: &Router, after: &Router) -> Vec<(InterfaceName, Direction)> {
    let filters = |router: &Router| {
        let keys = Keys::new(router);
        let lists: HashMap<_, _> =
            router.config.acls.iter().map(|(name, acl)| (name.as_str(), keys.of_acl(acl))).collect();
        let applied = router.config.live_interfaces().cartesian_product([Direction::In, Direction::Out]);
        let filters = applied.filter_map(|(interface, direction)| {
            let (list, _) = router.config.filter(interface, direction)?;
            Some((router.shared_name(&interface.name).clone(), direction, *lists.get(list)?))
        });
        filters.collect::<BTreeSet<_>>()
    };
    let (old, new) = (filters(before), filters(after));
    old.symmetric_difference(&new).map(|(name, direction, _)| (name.clone(), *direction)).dedup().collect()
}

/// Covers all that the routing stage is made from, a given table apart. It may differ where the stage doesn't.
fn forwarding(router: &Router) -> u128 {
    let offered = routes::candidates(&router.config).into_iter().map(|route| (route.prefix, route.distance, route.via));
    let neighbours = router.arp.iter().flat_map(|rows| rows.iter()).map(|row| (row.address, row.mac, &row.interface));
    digest((offered.sorted().collect_vec(), neighbours.sorted().collect_vec()))
}

fn unused_changed_lists(before: &Router, after: &Router) -> Vec<Diagnostic> {
    // Without ports, the lists themselves are what is compared.
    if before.config.ports().chain(after.config.ports()).next().is_none() {
        return vec![];
    }
    let sides = [after, before].map(|router| (&router.config, Keys::new(router)));
    let mut used = HashSet::new();
    for (config, keys) in &sides {
        let groups = config.live_interfaces().cartesian_product([Direction::In, Direction::Out]);
        let applied = groups.filter_map(|(interface, way)| interface.access_group(way)).map(|(name, _)| name.as_str());
        used.extend(keys.named(applied.chain(keys.lines().iter().flat_map(|keyed| names_in(&keyed.line.text)))));
    }
    let names: BTreeSet<_> = sides.iter().flat_map(|(config, _)| config.acls.keys()).collect();
    let note = |name: &String| {
        let [new, old] =
            sides.each_ref().map(|(config, keys)| config.acls.get(name).map(|acl| (keys.of_acl(acl), acl.place)));
        let (change, place) = match (old, new) {
            (Some((old, _)), Some((new, place))) if old != new => ("changed", place),
            (None, Some((_, place))) => ("was added", place),
            (Some((_, place)), None) => ("was removed", place),
            _ => return None,
        };
        Some(Diagnostic::new(place, format!("access list {name} {change}, but nothing that is up uses it")))
    };
    names.into_iter().filter(|name| !used.contains(name.as_str())).filter_map(note).collect()
}

fn doubt(why: &str, place: Place) -> Opaque {
    Opaque {
        key: format!("ios doubt: {why}"),
        why: why.into(),
        source: place.into(),
        reads: vec![],
        power: Power::Decides,
    }
}

/// Keys say nothing of order, but a later line may override an earlier one of its kind.
fn reordered_line(before: &Router, after: &Router) -> Option<Opaque> {
    let [old, new] = [before, after].map(|router| {
        let lines = Keys::new(router).lines().into_iter().map(|keyed| {
            let line = keyed.line;
            let owner = keyed.owner.map(|owner| router.shared_name(&owner.name));
            let feature = if line.context.is_empty() { line.what } else { "" };
            ((owner, &line.context, feature), keyed.key, line.place)
        });
        lines.sorted_by_key(|(kind, ..)| *kind).collect_vec()
    });
    let [in_old, in_new] = [&old, &new].map(|lines| lines.iter().map(|(_, key, _)| key).collect::<HashSet<_>>());
    let kept_old = old.iter().filter(|(_, key, _)| in_new.contains(key));
    let kept_new = new.iter().filter(|(_, key, _)| in_old.contains(key));
    let (_, (_, _, place)) = kept_old.zip(kept_new).find(|(old, new)| old.1 != new.1)?;
    Some(doubt("lines that aren't modelled come in another order", *place))
}

/// A router routes unless told not to, and many switches only if told to.
fn routing_switch(before: &Router, after: &Router) -> Option<Opaque> {
    let place = before.config.ip_routing.xor(after.config.ip_routing)?;
    let silent = if before.config.ip_routing.is_none() { before } else { after };
    silent
        .config
        .can_switch
        .then(|| doubt("only one side has `ip routing`, and a switch may not route without it", place))
}

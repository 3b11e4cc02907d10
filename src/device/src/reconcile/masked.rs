//! Changes to a config that output captured before the change would hide.

use itertools::Itertools;
use samefate_hsa::Opaque;

use super::pairs::{Pairs, interfaces};
use crate::config::rows_of;
use crate::device::{Device, doubt};
use crate::interface::Interface;

/// A configured MAC on one side only, where no file gives the port's other MAC, or the captured output repeats this one.
/// Call it before either side borrows a MAC.
pub fn own_macs(before: &Device, after: &Device, pairs: &Pairs) -> Vec<Opaque> {
    let command = after.config.conventions.commands.set_mac;
    let describe = |[old, new]: [&Interface; 2]| {
        let [known_before, known_after] = [before.known_mac(&old.name), after.known_mac(&new.name)];
        let is_used = before.config.is_up(old) && after.config.is_up(new) && after.config.port_vlans(new).is_none();
        let why = match (old.mac, new.mac) {
            (Some(_), None) if known_after == old.mac => {
                format!("lost its {command}, but the `show` output still has that MAC")
            }
            (Some(_), None) if is_used && known_before.is_some() && known_after.is_none() => {
                format!("lost its {command}, and no file gives the MAC that it falls back to")
            }
            (None, Some(_)) if is_used && known_after.is_some() && known_before.is_none() => {
                format!("gained a {command}, and no file gives the MAC that it had")
            }
            _ => return None,
        };
        Some(doubt(&format!("{} {why}", new.name), new.place))
    };
    interfaces(before, after, pairs).filter_map(describe).collect()
}

/// A group that the router stands by for decides no fate. Yet after a change to it, the router may be active.
pub fn gateways(ours: &Device, theirs: &Device, pairs: &Pairs) -> Vec<Opaque> {
    let mut doubts = Vec::new();
    for [own, other] in interfaces(ours, theirs, pairs).filter(|[own, _]| ours.config.is_up(own)) {
        let owned = ours.shared_addresses(own).map(|shared| shared.address).collect_vec();
        let kept = other.gateways.addresses().map(|shared| (shared.address, shared.mac)).collect_vec();
        let changed = own.gateways.addresses().filter(|shared| !kept.contains(&(shared.address, shared.mac)));
        let captured = changed.filter(|shared| !ours.is_elected(own, shared.group));
        for shared in captured.filter(|shared| own.runs_ip() && !owned.contains(&shared.address)) {
            let why = format!("the group for {}, which the `show` output says is not active here", shared.address);
            doubts.push(doubt(&why, shared.place));
        }
    }
    doubts
}

/// The ARP table repeats a static entry, and so outlives its removal.
pub fn static_arp(before: &Device, after: &Device) -> Vec<Opaque> {
    let is_removed = |address| after.config.static_arp.iter().all(|row| row.address != address);
    let listed = || rows_of(&after.tables.arp).filter(|row| row.is_permanent);
    let stated = before.config.static_arp.iter();
    let masked = stated.filter(|row| is_removed(row.address) && listed().any(|listed| listed.address == row.address));
    let why = |address| format!("the static ARP entry for {address}, which the ARP table still has");
    masked.map(|row| doubt(&why(row.address), row.place)).collect()
}

/// A listing stands in for a list that a part of a config lacks, even one that was removed from it.
pub fn lists(before: &Device, after: &Device) -> Vec<Opaque> {
    let was_stated = |name: &String| before.config.listed_acls.get(name) == Some(&true);
    let removed = after.config.listed_acls.iter().filter(|&(name, &is_stated)| !is_stated && was_stated(name));
    let describe = |name: &String| {
        let why = format!("access list {name} left the config, but the `show` output still has it");
        Some(doubt(&why, before.config.acls.get(name)?.place))
    };
    removed.filter_map(|(name, _)| describe(name)).collect()
}

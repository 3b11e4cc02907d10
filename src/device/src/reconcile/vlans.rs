//! Which VLANs a side lacks, where only the other side's config lists them.

use std::sync::Arc;

use samefate_hsa::Opaque;

use crate::device::{Device, doubt};
use crate::interface::VlanSet;

/// A config need not list its VLANs. But one that lists some, or did, lacks those that only the other lists.
///
/// A switch creates a VLAN that a port is put in, so one that has ports exists unless it was deleted since. Where the line that
/// declares it is new, that is in doubt. Where the line is gone, the VLAN was deleted.
pub fn line_up(before: &mut Device, after: &mut Device) -> Vec<Opaque> {
    let [old, new] =
        [&*before, &*after].map(|device| device.config.vlans.declared.keys().copied().collect::<VlanSet>());
    let last_unlisted = before.config.conventions.last_unlisted_vlan;
    let lists_all = before.config.vlans.is_complete || old.iter().any(|id| id <= last_unlisted);
    let would_be_listed = |id: &u16| lists_all || *id > last_unlisted && old != VlanSet::default();
    let added: VlanSet = new.without(old).without(before.config.vlans.absent).iter().filter(would_be_listed).collect();
    let in_use = before.config.assigned_vlans();
    let describe = |id: u16| {
        let why = format!("VLAN {id} had ports but no `vlan` line, so it may not have existed");
        Some(doubt(&why, *after.config.vlans.declared.get(&id)?))
    };
    let doubts = added.iter().filter(|&id| id != 1 && in_use.contains(id)).filter_map(describe).collect();
    // A VLAN that a pasted change deleted was listed too.
    let lacking_before = added.without(in_use).with(after.config.vlans.deleted.without(old));
    let lacking_after = old.with(before.config.vlans.deleted).without(new);
    for (device, lacking) in [(before, lacking_before), (after, lacking_after)] {
        let lacking = lacking.without([1].into_iter().collect());
        if lacking != VlanSet::default() {
            let config = Arc::make_mut(&mut device.config);
            config.vlans.absent = config.vlans.absent.with(lacking);
            config.settle_states();
        }
    }
    doubts
}

//! `vlan` and `vtp mode`. The VLANs are in a config only if VTP is off.

use samefate_device::config::Config;
use samefate_device::interface::VlanSet;

use crate::interface::switchport::read_vlans;
use crate::words::{after, is_just};

/// Takes `vlan` and `vtp mode` out of the unmodelled lines.
pub(super) fn take_vlans(config: &mut Config) {
    let vlans = &mut config.vlans;
    config.opaque_lines.retain(|line| {
        let negation = after(&line.text, "no");
        let command = negation.unwrap_or(&line.text);
        if let Some(ids) = after(command, "vlan").and_then(read_vlans) {
            vlans.absent = if negation.is_some() { vlans.absent.with(ids) } else { vlans.absent.without(ids) };
            let listed =
                vlans.declared.iter().filter(|(id, place)| ids.contains(**id) && place.file != line.place.file);
            let listed: VlanSet = listed.map(|(&id, _)| id).collect();
            vlans.deleted = if negation.is_some() { vlans.deleted.with(listed) } else { vlans.deleted.without(ids) };
            vlans.declared.retain(|&id, _| negation.is_none() || !ids.contains(id));
            vlans.declared.extend(ids.iter().filter(|_| negation.is_none()).map(|id| (id, line.place)));
        } else if let Some(mode) = after(command, "vtp m[ode]") {
            vlans.is_complete = negation.is_none() && (is_just(mode, "t[ransparent]") || is_just(mode, "o[ff]"));
        } else {
            return true;
        }
        false
    });
    if config.vlans.is_complete {
        let known = config.vlans.declared.keys().copied().chain([1]).collect::<VlanSet>().with(config.assigned_vlans());
        config.vlans.absent = config.vlans.absent.with(VlanSet::all().without(known));
    }
}

//! `vlan` and `vtp mode`. The VLANs are in a config only if VTP is off.

use samefate_device::config::Config;
use samefate_device::interface::VlanSet;
use samefate_syntax::Statement;

use crate::interface::switchport::read_vlans;
use crate::words::{after, is_just};

/// Takes `vlan` and `vtp mode` out of the unmodelled lines.
pub(super) fn take_vlans(config: &mut Config) {
    let vlans = &mut config.vlans;
    config.opaque_lines.retain(|stated| {
        let Statement { text, is_negated, place } = Statement::new(&stated.text, stated.place);
        if let Some(ids) = after(text, "vlan").and_then(read_vlans) {
            vlans.absent = if is_negated { vlans.absent.with(ids) } else { vlans.absent.without(ids) };
            let listed = vlans.declared.iter().filter(|(id, line)| ids.contains(**id) && line.file != place.file);
            let listed: VlanSet = listed.map(|(&id, _)| id).collect();
            vlans.deleted = if is_negated { vlans.deleted.with(listed) } else { vlans.deleted.without(ids) };
            vlans.declared.retain(|&id, _| !is_negated || !ids.contains(id));
            vlans.declared.extend(ids.iter().filter(|_| !is_negated).map(|id| (id, place)));
        } else if let Some(mode) = after(text, "vtp m[ode]") {
            vlans.is_complete = !is_negated && (is_just(mode, "t[ransparent]") || is_just(mode, "o[ff]"));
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

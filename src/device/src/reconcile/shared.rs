//! What both sides have alike, and so acts as a condition that they share.

use std::collections::HashSet;

use super::pairs::{Pairs, interfaces};
use crate::device::fingerprints::Fingerprints;
use crate::device::{Device, LineKey};
use crate::interface::Interface;
use crate::interface_name::InterfaceName;

/// The opaque lines that both sides have. The devices must have their shared names.
pub fn lines(before: &Device, after: &Device) -> HashSet<LineKey> {
    let [old, new] = [before, after]
        .map(|side| -> HashSet<_> { Fingerprints::new(side).lines().into_iter().map(|keyed| keyed.key).collect() });
    &old & &new
}

/// The ports that are up on both sides and check their hosts differently, by BEFORE's names, which are first in `pairs`.
pub fn changed_checks(before: &Device, after: &Device, pairs: &Pairs) -> HashSet<InterfaceName> {
    let checks = |device: &Device, port: &Interface| {
        let config = &device.config;
        let vlans = config.port_vlans(port).filter(|_| config.is_up(port))?.vlans();
        let snooped = config.snooped_vlans.filter(|_| !port.checks.trusts_dhcp.value);
        let checks = (port.checks.security.clone(), port.checks.storm_limits);
        Some((checks, vlans, snooped.map(|(snooped, _)| snooped).unwrap_or_default()))
    };
    let differs = |[old, new]: &[&Interface; 2]| {
        checks(before, old).zip(checks(after, new)).is_some_and(|(old, new)| {
            let kept = old.1.within(new.1);
            old.0 != new.0 || old.2.within(kept) != new.2.within(kept)
        })
    };
    interfaces(before, after, pairs).filter(differs).map(|[old, _]| old.name.clone()).collect()
}

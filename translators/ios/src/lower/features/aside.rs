//! Features as settings, for when packets may reach them by paths that we don't follow.

use itertools::Itertools;

use crate::digest::digest;
use crate::lower::Lowering;
use crate::lower::unmodelled::opaque;

impl Lowering<'_> {
    /// Makes any change to NAT, or to where a stateful feature applies, undecided.
    pub(in crate::lower) fn set_aside_features(&mut self) {
        if std::mem::replace(&mut self.features.are_set_aside, true) {
            return;
        }
        let (router, features) = (self.router, &self.router.config.features);
        let meaning = |text: &str| digest((text, self.keys.of_names(text)));
        let at = |name, grounds: u128| digest((router.shared_name(name), grounds));
        let nat = features.nat.lines.iter().map(|line| (line.place, "NAT", meaning(&line.text)));
        let sides = features.nat.sides.iter().map(|(name, (side, place))| (*place, "NAT", at(name, digest(side))));
        let policies = features.service_policies.iter().map(|((name, direction), policy)| {
            (policy.place, "a traffic policy", at(name, digest((direction, meaning(&policy.name)))))
        });
        let tunnels = features.crypto_maps.iter().map(|(name, map)| (map.place, "IPsec", at(name, digest(&map.name))));
        let zones =
            features.zones.members.iter().map(|(name, (zone, place))| (*place, "a zone", at(name, digest(zone))));
        let inspections = features.inspections.iter();
        let inspections =
            inspections.map(|it| (it.place, "inspection", at(&it.interface, digest((it.direction, &it.name)))));
        let all = nat.chain(sides).chain(policies).chain(tunnels).chain(zones).chain(inspections);
        for (place, what, grounds) in all.sorted().collect_vec() {
            let why = format!("{what}, on paths that aren't modelled");
            self.builder.setting(opaque(format!("ios aside {what} {grounds:x}"), why, place));
        }
    }
}

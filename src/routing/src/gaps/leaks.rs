//! Carries the doubt about one table into the tables of the same device that take routes from it.

use std::net::Ipv4Addr;

use itertools::Itertools;
use samefate_device::routing::{Gap, GapKind, UnknownRoutes};

use crate::links::{DeviceId, Routers};

/// The next hops that a VRF's static routes look up in the global table.
fn global_next_hops(routers: &Routers, router: DeviceId) -> impl Iterator<Item = Ipv4Addr> {
    routers.settings[router]
        .statics
        .iter()
        .filter(|route| route.is_via_global)
        .filter_map(|route| route.via.recursive())
}

/// The tables whose BGP paths a router imports.
pub fn imported_tables(routers: &Routers, router: DeviceId) -> impl Iterator<Item = DeviceId> {
    let leaks = routers.settings[router].bgp.iter().flat_map(|bgp| &bgp.leaks);
    leaks.filter_map(move |leak| routers.wiring.sibling(router, leak.from.as_deref()))
}

/// The gaps of the VRFs whose static routes may resolve through unknown routes of the global table.
pub fn gaps(routers: &Routers, [at_rest, on_failure]: &[Vec<Option<UnknownRoutes>>; 2]) -> Vec<(DeviceId, Gap)> {
    let gap = |router: DeviceId| {
        let global = routers.wiring.device_of(router);
        let may_cover = |unknown: &UnknownRoutes, address| !unknown.spared.iter().any(|own| own.contains(&address));
        let is_attached = |address| routers.addresses_of(global).any(|subnet| subnet.contains(&address));
        let always = at_rest[global].as_ref().filter(|unknown| {
            global_next_hops(routers, router).any(|address| may_cover(unknown, address) && !is_attached(address))
        });
        let later = || {
            let unknown = on_failure[global].as_ref()?;
            let may_move = global_next_hops(routers, router).any(|address| may_cover(unknown, address));
            may_move.then_some((&unknown.gap, GapKind::OnFailure))
        };
        let (gap, kind) = always.map(|unknown| (&unknown.gap, unknown.gap.kind)).or_else(later)?;
        Some((router, Gap { kind, enters: routers.settings[router].protocols().collect(), ..Gap::clone(gap) }))
    };
    routers.devices().filter_map(gap).collect()
}

/// An unknown route that a table takes from another leaves by that table's interfaces.
pub fn add_exits(routers: &Routers, unknown: &mut [Option<UnknownRoutes>]) {
    // The global tables come first, so a VRF sees the exits that they have from other VRFs.
    for router in routers.devices() {
        let global = global_next_hops(routers, router).next().map(|_| routers.wiring.device_of(router));
        let exits_of = |table: DeviceId| {
            let exits = unknown[table].as_ref()?.exits.clone();
            Some(exits.unwrap_or_else(|| routers.wiring.own_interfaces(table).to_vec()))
        };
        let more = imported_tables(routers, router).chain(global).filter_map(exits_of).concat();
        if let Some(UnknownRoutes { exits: Some(exits), .. }) = &mut unknown[router] {
            *exits = exits.iter().copied().chain(more).sorted().dedup().collect();
        }
    }
}

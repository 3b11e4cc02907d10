//! The changed static routes of a router with unknown routes that no other router can learn of, and so need no doubt.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use itertools::Itertools;

use crate::config::{ProtocolFilters, StaticRoute};
use crate::device::Device;
use crate::routes;
use crate::routing::{Bgp, GapKind, RouteSource, RoutingSettings, TableId, Via};

/// The prefixes whose static routes differ, and do nothing but steer packets on either side.
pub(super) fn local_changes(sides: [&Device; 2]) -> BTreeSet<(TableId, IpNet)> {
    let [old, new] = sides.map(|side| {
        let essence = |route: &StaticRoute| (side.identity_of(route), route.distance, route.tag, route.track);
        side.config.static_routes.iter().map(essence).collect::<BTreeSet<_>>()
    });
    let changed = old.symmetric_difference(&new).map(|((table, prefix, _), ..)| (table.clone(), *prefix));
    let mut changed: BTreeSet<_> = changed.filter(|(_, prefix)| prefix.addr().is_ipv4()).collect();
    for side in sides {
        if changed.is_empty() {
            break;
        }
        let settings = side.protocol_settings(&ProtocolFilters::default());
        let looked_up = looked_up(side);
        changed.retain(|key @ (table, prefix)| {
            let is_captured = side.tables.routes.contains_key(table) && side.computed_for(table).is_none();
            let mut routes = side.config.static_routes.0.get(key).into_iter().flat_map(|all| all.values());
            !is_captured
                && routes.all(|route| is_firm(side, route))
                && !looked_up.iter().any(|address| prefix.contains(address))
                && settings.get(table).is_some_and(|own| !may_announce(&own.settings, *prefix))
        });
    }
    changed
}

/// Whether the route beats any learnt one to its prefix, and rests on none.
fn is_firm(device: &Device, route: &StaticRoute) -> bool {
    let is_direct =
        routes::via(&device.config, route).is_none_or(|via| distant_next_hop(device, route, &via).is_none());
    route.distance == 1 && route.track.is_none() && !route.is_permanent && !route.is_via_global && is_direct
}

fn distant_next_hop<I>(device: &Device, route: &StaticRoute, via: &Via<I>) -> Option<IpAddr> {
    let &Via::Recursive(address) = via else { return None };
    (!routes::own_addresses(&device.config, &route.table).any(|(_, own, _)| own.contains(&address))).then_some(address)
}

/// The addresses whose routes bring other routes, tunnels or tracked objects up.
fn looked_up(device: &Device) -> Vec<IpAddr> {
    let config = &device.config;
    let statics = config.static_routes.iter();
    let next_hops = statics.filter_map(|route| distant_next_hop(device, route, &routes::via(config, route)?));
    let tunnels = config.interfaces.values().filter_map(|own| Some(own.tunnel_destination?.0.into()));
    next_hops.chain(tunnels).chain(config.tracked_routes.iter().map(|object| object.prefix.addr())).collect()
}

/// Whether a static route to the prefix could be announced, or could stop or change the announcement of another route.
fn may_announce(settings: &RoutingSettings, prefix: IpNet) -> bool {
    let IpNet::V4(prefix) = prefix else { return true };
    let in_bgp = |bgp: &Bgp| {
        bgp.may_have_distant_next_hops()
            || bgp
                .networks
                .iter()
                .any(|(network, _)| *network == prefix || bgp.auto_summary && network.contains(&prefix))
            || bgp.neighbours.iter().any(|neighbour| neighbour.default_map.is_some())
    };
    // A border router and a distance-vector protocol pass on only the routes that are in the table.
    let in_ospf = settings.ospf.iter().any(|ospf| {
        ospf.default.is_some() && prefix.prefix_len() == 0 || !ospf.interfaces.iter().map(|own| own.area).all_equal()
    });
    let in_eigrp = settings.eigrp.iter().any(|eigrp| eigrp.stub.is_none() || eigrp.attached_statics.contains(&prefix));
    in_ospf
        || in_eigrp
        || settings.rip.is_some()
        || settings.bgp.iter().any(in_bgp)
        || settings.redistributions().any(|(_, taken)| taken.from != RouteSource::Connected)
        || settings.gaps.iter().any(|gap| gap.kind == GapKind::Unread)
}

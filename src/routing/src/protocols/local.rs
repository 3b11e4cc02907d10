//! Connected and static routes, which a router has without hearing from any other.

use samefate_device::routing::{Protocol, RouteKind, Static, Via};

use crate::links::{DeviceId, Links, Routers};
use crate::solver::{Basis, BestRoutes, Hop, Origins, PrefixEntry, Route, RoutingProtocol, Work, offer};

pub struct LocalRoutes;

impl RoutingProtocol for LocalRoutes {
    fn id(&self) -> Option<Protocol> {
        None
    }

    fn list_origins(&self, routers: &Routers, origins: &mut Origins) {
        for id in routers.all_interfaces() {
            routers.addresses(id).for_each(|address| origins.entry(address).connected.push(id));
        }
        for (device, settings) in routers.settings.iter().enumerate() {
            for (index, route) in settings.statics.iter().enumerate() {
                origins.entry(route.prefix).statics.push((device, index));
            }
        }
    }

    fn offer_internal(&self, work: &mut Work, routes: &mut BestRoutes) -> Vec<bool> {
        let routers = work.view.routers();
        for &id @ (device, index) in &work.entry.connected {
            let Some(support) = work.view.state.keeping_up(id) else { continue };
            let (hops, source) = (vec![Hop::Attached(index)], routers.interface(id).source);
            offer(routers, routes, device, Route::new(RouteKind::Connected, 0, hops, source, support));
        }
        for &(device, index) in &work.entry.statics {
            if let Some(route) = static_route(work, device, &routers.settings[device].statics[index]) {
                offer(routers, routes, device, route);
            }
        }
        vec![]
    }

    fn exchanges(&self, _: &PrefixEntry) -> bool {
        false
    }
}

/// Returns `None` if the route's interface is down, or its next hop doesn't resolve.
fn static_route(work: &mut Work, device: DeviceId, configured: &Static) -> Option<Route> {
    let Static { distance, tag, source, .. } = *configured;
    let route = |hops, support| Route { tag, ..Route::new(RouteKind::Static, distance, hops, source, support) };
    if let Via::Direct(hop) = &configured.via {
        let support = hop.interface().map_or(Some(Links::new()), |&exit| work.view.state.keeping_up((device, exit)))?;
        return Some(route(vec![hop.clone()], support));
    }
    let mut basis = Basis::default();
    let next_hop = configured.via.recursive();
    let resolved = next_hop.and_then(|address| work.view.resolve(device, address, work.id, false, &mut basis));
    work.rivals.entry(device).or_default().push((distance, basis));
    resolved.map(|resolved| Route { rests_on: resolved.rests_on, ..route(resolved.hops, Links::new()) })
}

//! Connected and static routes, which a router has without hearing from any other.

use ipnet::Ipv4Net;
use rustc_hash::FxHashSet;
use samefate_device::routing::{Protocol, RouteKind, Static, StaticTrack, Via};

use crate::links::{DeviceId, Links, Routers};
use crate::solver::{Basis, BestRoutes, Hop, Origins, PrefixEntry, Route, RoutingProtocol, Work, offer};

pub struct LocalRoutes {
    /// The prefixes of the static routes that may resolve through the global table's route to the same prefix.
    mirrored: FxHashSet<Ipv4Net>,
}

fn may_mirror(route: &Static) -> bool {
    route.is_via_global
        && route.prefix.prefix_len() > 0
        && route.via.recursive().is_some_and(|address| route.prefix.contains(&address))
}

impl LocalRoutes {
    pub fn new(routers: &Routers) -> LocalRoutes {
        let statics = routers.settings.iter().flat_map(|settings| &settings.statics);
        LocalRoutes { mirrored: statics.filter(|route| may_mirror(route)).map(|route| route.prefix).collect() }
    }
}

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
                let entry = origins.entry(route.prefix);
                entry.statics.push((device, index));
                entry.exporters.extend(may_mirror(route).then(|| routers.wiring.device_of(device)));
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
            let configured = &routers.settings[device].statics[index];
            if !may_mirror(configured)
                && let Some(route) = static_route(work, device, configured, None)
            {
                offer(routers, routes, device, route);
            }
        }
        vec![]
    }

    fn exchanges(&self, entry: &PrefixEntry) -> bool {
        self.mirrored.contains(&entry.prefix)
    }

    fn offer_exchanged(&self, work: &mut Work, held: &BestRoutes, _: &[bool], routes: &mut BestRoutes) {
        let routers = work.view.routers();
        for &(device, index) in &work.entry.statics {
            let (configured, global) = (&routers.settings[device].statics[index], routers.wiring.device_of(device));
            if may_mirror(configured)
                && let Some(route) = static_route(work, device, configured, held.get(&global))
            {
                offer(routers, routes, device, route);
            }
        }
    }
}

/// Returns `None` if the route's interface or what it tracks is down, or its next hop doesn't resolve. `mirrored` is the global
/// table's route to the same prefix, if that holds the next hop.
fn static_route(work: &mut Work, device: DeviceId, configured: &Static, mirrored: Option<&Route>) -> Option<Route> {
    let Static { distance, tag, source, .. } = *configured;
    let state = work.view.state;
    let tracked = match configured.track {
        Some(StaticTrack::Interface(index)) => state.keeping_up((device, index))?,
        Some(StaticTrack::Object { id, .. })
            if state.down().has_object((state.routers().wiring.device_of(device), id)) =>
        {
            return None;
        }
        _ => Links::new(),
    };
    let route = |hops, mut support: Links| {
        support.union_with(&tracked);
        Route { tag, ..Route::new(RouteKind::Static, distance, hops, source, support) }
    };
    if let Via::Direct(hop) = &configured.via {
        let support = hop.interface().map_or(Some(Links::new()), |&exit| work.view.state.keeping_up((device, exit)))?;
        return Some(route(vec![hop.clone()], support));
    }
    let (view, mut basis, address) = (work.view, Basis::default(), configured.via.recursive()?);
    let table = if configured.is_via_global { view.routers().wiring.device_of(device) } else { device };
    let resolved = view.resolve(table, address, (work.id, mirrored), false, &mut basis);
    work.rivals.entry(device).or_default().push((distance, basis));
    resolved.map(|resolved| Route { rests_on: resolved.rests_on, ..route(resolved.hops, Links::new()) })
}

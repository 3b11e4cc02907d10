//! OSPF, after RFC 2328, with border routers as in RFC 3509.

mod adjacencies;
mod borders;
mod external;
mod focus;
mod graph;
mod neighbours;
mod nssa;
mod search;
mod virtual_links;
mod vpn;

use std::sync::Arc;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::{Gap, GapKind, Protocol, RouteKind};

use self::graph::{Graph, Instance};
use self::search::{Cache, Search};
use crate::links::{DeviceId, Routers};
use crate::solver::{
    Adjacency, BestRoutes, Hop, Listener, Origins, PrefixEntry, Reached, Route, RoutingProtocol, Solver, Work, offer,
};

pub struct OspfProtocol(Cache);

impl OspfProtocol {
    /// This also settles the costs in `routers` that follow a negotiated speed.
    pub fn new(routers: &mut Routers) -> OspfProtocol {
        neighbours::negotiate_costs(routers);
        OspfProtocol(Cache::new(Arc::new(Graph::new(routers))))
    }
}

impl RoutingProtocol for OspfProtocol {
    fn id(&self) -> Option<Protocol> {
        Some(Protocol::Ospf)
    }

    fn list_origins(&self, routers: &Routers, origins: &mut Origins) {
        for instance in &self.0.graph.instances {
            let (ospf, default) = (instance.settings(routers), Ipv4Net::default());
            let ranges = ospf.areas.iter().flat_map(|area| &area.ranges).map(|range| range.prefix);
            let stub_default = ospf.areas.iter().any(|area| area.stub_cost.is_some()).then_some(default);
            ranges.chain(stub_default).for_each(|prefix| _ = origins.carried_by(Protocol::Ospf, prefix));
            for summary in &ospf.summaries {
                origins.carried_by(Protocol::Ospf, summary.prefix).is_summary = true;
            }
            if ospf.default.is_some()
                || ospf.areas.iter().flat_map(|area| &area.nssa).any(|nssa| nssa.default.is_some())
            {
                origins.carried_by(Protocol::Ospf, default).exporters.push(instance.device);
            }
        }
        self.0.graph.stubs.keys().for_each(|&prefix| _ = origins.carried_by(Protocol::Ospf, prefix));
    }

    fn with_empty_cache(&self) -> Option<Arc<dyn RoutingProtocol>> {
        Some(Arc::new(OspfProtocol(Cache::new(self.0.graph.clone()))))
    }

    fn offer_internal(&self, work: &mut Work, routes: &mut BestRoutes) -> Vec<bool> {
        let (graph, search) = (&self.0.graph, Search::to_subnet(&self.0, work.view.state, work.entry.prefix));
        if work.view.state.tracks_links() {
            graph
                .drained
                .iter()
                .filter_map(|&at| search.drained_neighbour(at))
                .for_each(|links| work.basis.links.union_with(&links));
        }
        if let Some(focus) = work.focus
            && !graph.has_areas_that_meet
        {
            for (member, reached) in search.run_in_focus(focus) {
                install(graph.instance_of(member), work, routes, RouteKind::OspfIntra, reached);
            }
            return vec![];
        }
        let found = search.run();
        work.basis.links.union_with(&found.pins);
        let mut has_route = found.by_instance.iter().map(Option::is_some).collect_vec();
        for (index, range) in found.ranges {
            let Instance { device, process, .. } = graph.instances[index];
            let Some(distance) = range.discard else { continue };
            let discard = Route::discard(RouteKind::OspfDiscard, distance, process, range.source);
            offer(work.view.routers(), routes, device, discard);
            has_route[index] = true;
        }
        routes.reserve(found.by_instance.len());
        for (instance, found) in graph.instances.iter().zip(found.by_instance) {
            found.into_iter().for_each(|found| install(instance, work, routes, found.kind, found.reached));
        }
        has_route
    }

    fn exchanges(&self, entry: &PrefixEntry) -> bool {
        !entry.exporters.is_empty() || entry.is_summary
    }

    fn offer_exchanged(&self, work: &mut Work, held: &BestRoutes, has_internal: &[bool], routes: &mut BestRoutes) {
        external::offer_routes(&self.0, work, held, has_internal, routes);
    }

    fn adjacencies(&self) -> &[Vec<Adjacency>] {
        &self.0.graph.adjacencies
    }

    fn listeners(&self, routers: &Routers, device: DeviceId) -> Vec<Listener> {
        let listeners = routers.settings[device].ospf.iter().flat_map(|ospf| {
            ospf.interfaces.iter().filter(|own| !own.is_passive).map(|own| Listener {
                interface: own.interface,
                source: ospf.source,
                expects_router: own.is_point_to_point || own.has_own_key || own.is_non_broadcast,
                is_passive: false,
            })
        });
        listeners.collect()
    }

    fn doubts(&self, solver: &Solver) -> Vec<(DeviceId, Gap)> {
        [self.0.graph.doubts.clone(), vpn::doubts(&self.0.graph, &solver.routers)].concat()
    }

    /// A router may originate a default route only while it has one.
    fn follows_table(&self, solver: &Solver, device: DeviceId, _: GapKind) -> bool {
        solver.routers.settings[device].ospf.iter().any(|ospf| {
            let mut of_areas = ospf.areas.iter().filter_map(|area| area.nssa.as_ref()?.default.as_ref());
            ospf.default.as_ref().is_some_and(|default| !default.is_always) || of_areas.next().is_some()
        })
    }
}

fn install(instance: &Instance, work: &mut Work, routes: &mut BestRoutes, kind: RouteKind, reached: Reached) {
    // A loopback's /32 is announced from within its subnet, and its router needs no route to it.
    if !reached.hops.iter().any(|hop| matches!(hop, Hop::Attached(_))) {
        instance.install(work, routes, kind, reached.cost, reached);
    }
}

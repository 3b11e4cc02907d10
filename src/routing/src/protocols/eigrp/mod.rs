//! EIGRP, after RFC 7868, once it has converged.

mod graph;
mod origin;
mod search;
mod update;

use samefate_device::routing::{Gap, Protocol};

use self::graph::Graph;
use self::search::Search;
use crate::links::{DeviceId, Routers};
use crate::solver::{Adjacency, BestRoutes, Listener, Origins, RoutingProtocol, Solver, Work};

pub struct EigrpProtocol(Graph);

impl EigrpProtocol {
    pub fn new(routers: &Routers) -> EigrpProtocol {
        EigrpProtocol(Graph::new(routers))
    }
}

impl RoutingProtocol for EigrpProtocol {
    fn id(&self) -> Option<Protocol> {
        Some(Protocol::Eigrp)
    }

    fn list_origins(&self, routers: &Routers, origins: &mut Origins) {
        for instance in &self.0.instances {
            let eigrp = instance.settings(routers);
            for &prefix in eigrp.interfaces.iter().flat_map(|own| &own.prefixes).chain(&eigrp.attached_statics) {
                origins.carried_by(Protocol::Eigrp, prefix).exporters.push(instance.device);
            }
            for summary in eigrp.interfaces.iter().flat_map(|own| &own.summaries) {
                origins.carried_by(Protocol::Eigrp, summary.prefix).is_summary = true;
            }
        }
    }

    fn offer_exchanged(&self, work: &mut Work, held: &BestRoutes, _: &[bool], routes: &mut BestRoutes) {
        Search::new(&self.0, work, held, routes).finish(work, routes);
    }

    fn adjacencies(&self) -> &[Vec<Adjacency>] {
        &self.0.adjacencies
    }

    fn listeners(&self, routers: &Routers, device: DeviceId) -> Vec<Listener> {
        let listeners = routers.settings[device].eigrp.iter().flat_map(|eigrp| {
            eigrp.interfaces.iter().filter(|own| !own.is_passive).map(|own| Listener {
                interface: own.interface,
                source: eigrp.source,
                expects_router: own.key.is_some()
                    || routers.interface((device, own.interface)).is_unnumbered()
                    || !own.static_neighbours.is_empty()
                    || routers.interface((device, own.interface)).is_point_to_point,
                is_passive: false,
            })
        });
        listeners.collect()
    }

    fn doubts(&self, _: &Solver) -> Vec<(DeviceId, Gap)> {
        self.0.doubts.clone()
    }
}

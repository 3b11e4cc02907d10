//! Tunnels as links: which are up, and between which ends they carry packets, in each state of the other links.
//!
//! What carries a tunnel is itself routed, and those routes may be learnt over tunnels. So a state is solved with a
//! guess at the tunnels, and again with what that shows, until the guess is borne out.

mod carrier;
mod crossing;
mod ends;
pub mod gaps;

use std::sync::Arc;

use samefate_device::routing::{Agreement, UnknownRoutes};

use self::crossing::Survey;
use self::ends::Pair;
use crate::links::{Checkpoints, DeviceId, Down, InterfaceId, Links, Routers, TunnelStates};
use crate::solver::{Converged, Solver};

/// Each round takes one more layer of tunnels down, or brings it up.
const MAX_ROUNDS: usize = 8;

#[derive(Default)]
pub struct Tunnels {
    /// Every tunnel interface.
    ends: Vec<InterfaceId>,
    /// The ends that share a subnet, in both orders, and sorted.
    pairs: Vec<Pair>,
    /// Each router's unknown routes, first with every link up and then with some down.
    unknown: [Vec<Option<UnknownRoutes>>; 2],
    /// It is `None` until the routes with every link up have been solved, and if there is no tunnel.
    at_rest: Option<Arc<TunnelStates>>,
}

impl Tunnels {
    /// Returns `None` if there is no tunnel.
    pub fn new(solver: &Solver, unknown: &[Vec<Option<UnknownRoutes>>; 2]) -> Option<Tunnels> {
        let routers = &solver.routers;
        let ends: Vec<_> = routers.all_interfaces().filter(|&id| routers.interface(id).is_tunnel).collect();
        ends.first()?;
        let pairs = ends::pairs(routers, &ends);
        let mut tunnels = Tunnels { ends, pairs, unknown: unknown.clone(), at_rest: None };
        let guess = tunnels.states(routers, |pair| pair.agreement);
        tunnels.at_rest = Some(Arc::new(tunnels.settle(solver, &Down::default(), guess)));
        Some(tunnels)
    }

    /// Adds what becomes of the tunnels to the links that are down.
    pub fn resolve(&self, solver: &Solver, down: Down) -> Down {
        let Some(at_rest) = self.at_rest.clone() else { return down };
        if down.is_empty() && down.objects().is_empty() {
            return down.with_tunnels(at_rest);
        }
        let states = self.settle(solver, &down, TunnelStates::clone(&at_rest));
        down.with_tunnels(Arc::new(TunnelStates { doubt: self.new_doubt(&solver.routers, &states), ..states }))
    }

    fn settle(&self, solver: &Solver, down: &Down, mut guess: TunnelStates) -> TunnelStates {
        let mut links = Links::new();
        for _ in 0..MAX_ROUNDS {
            let assumed = Arc::new(TunnelStates { links: Links::new(), ..guess });
            let state = Converged::assuming(solver, down.clone().with_tunnels(assumed.clone()), true);
            guess = Survey::new(self, &state).states();
            links.union_with(&guess.links);
            if guess.routes_alike(&assumed) {
                return TunnelStates { links, ..guess };
            }
        }
        let flapping = Agreement::Unknown("the route to its far end comes and goes with the tunnel");
        TunnelStates { links, ..self.states(&solver.routers, |pair| pair.agreement.max(flapping)) }
    }

    fn states(&self, routers: &Routers, judge: impl Fn(&Pair) -> Agreement) -> TunnelStates {
        let crossing = |pair: &Pair| (pair.ends.map(|end| routers.wiring.on_device(end)), judge(pair));
        let crossings = self.pairs.iter().map(crossing).filter(|(_, crossing)| *crossing != Agreement::Shown);
        TunnelStates { crossings: crossings.collect(), ..TunnelStates::default() }
    }

    fn pairs_from(&self, end: InterfaceId) -> &[Pair] {
        let start = self.pairs.partition_point(|pair| pair.ends[0] < end);
        &self.pairs[start..self.pairs.partition_point(|pair| pair.ends[0] <= end)]
    }

    /// Whether two versions of a router's packet filters treat the outer packets of every tunnel alike.
    pub fn is_filtered_alike(&self, versions: [&Routers; 2], router: DeviceId) -> bool {
        let routers = versions[0];
        let ends = self.pairs.iter().filter_map(|pair| routers.tunnel(pair.ends[0]).zip(routers.tunnel(pair.ends[1])));
        let mut packets = ends.flat_map(|(from, to)| carrier::outer_packets(from, to)).peekable();
        if packets.peek().is_none() || versions.iter().all(|routers| routers.settings[router].filters.is_none()) {
            return true;
        }
        let checkpoints = Checkpoints::of_every_interface(routers, router);
        packets.all(|packet| {
            checkpoints.all().all(|at| {
                let [old, new] = versions.map(|routers| routers.settings[router].outcome(at, &packet));
                old.is_like(new)
            })
        })
    }
}

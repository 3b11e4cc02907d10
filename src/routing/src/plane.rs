//! The control plane of one table, as the rest of the program sees it.

use std::sync::Arc;

use ipnet::Ipv4Net;
use samefate_device::link::Node;
use samefate_device::routing::{Gap, RoutingSettings, TableId, UnknownRoutes};

use crate::gaps::{spread, tunnels};
use crate::links::{DeviceId, Down, InterfaceId, Routers, Wiring};
use crate::protocols;
use crate::solver::{Converged, Solver};

/// What holds for one table in every state of the links: who could hear whom, and which prefixes there can be.
pub struct ControlPlane {
    pub(crate) solver: Solver,
    /// The neighbours that may not come up, or may not stay up.
    doubts: Vec<(DeviceId, Gap)>,
    /// Each device's unknown routes, first with every link up and then with some down.
    unknown: [Vec<Option<UnknownRoutes>>; 2],
    overheard: Vec<bool>,
}

impl ControlPlane {
    /// `settings` has each node's settings for the table. Only IPv4 prefixes are solved, so an IPv6 table has none.
    pub fn new(table: TableId, wiring: Arc<dyn Wiring>, settings: Vec<RoutingSettings>) -> ControlPlane {
        let mut routers = Routers::new(table, wiring, settings);
        let protocols = protocols::all(&mut routers);
        let solver = Solver::new(routers, protocols);
        let mut plane = ControlPlane { solver, doubts: vec![], unknown: Default::default(), overheard: vec![] };
        plane.find_gaps();
        // Tunnels are judged by the routes and gaps found so far, and may add gaps of their own.
        plane.solver.doubtful_tunnels = tunnels::doubts(&plane.solver, &plane.unknown[0]);
        if !plane.solver.doubtful_tunnels.is_empty() {
            plane.find_gaps();
        }
        plane.overheard = spread::overheard(&plane.solver, &plane.unknown[0]);
        plane
    }

    fn find_gaps(&mut self) {
        let of_protocols = self.solver.dynamic_protocols().flat_map(|(_, protocol)| protocol.doubts(&self.solver));
        self.doubts = of_protocols.chain(tunnels::gaps(&self.solver)).collect();
        self.unknown = spread::unknown_routes(&self.solver, &self.doubts);
    }

    /// With `tracks_links`, answers name the links that they rest on.
    pub fn converge(&self, down: Down, tracks_links: bool) -> Converged<'_> {
        Converged::new(&self.solver, down, tracks_links)
    }

    pub fn settings(&self, device: DeviceId) -> &RoutingSettings {
        &self.solver.routers.settings[device]
    }

    pub fn into_settings(self) -> Vec<RoutingSettings> {
        self.solver.routers.settings
    }

    /// Every prefix that some router could have a route to, sorted.
    pub fn prefixes(&self) -> impl ExactSizeIterator<Item = Ipv4Net> {
        self.solver.catalogue.entries.iter().map(|entry| entry.prefix)
    }

    /// Whether what a device announces may reach a router whose routes are not computed.
    pub fn is_overheard(&self, device: DeviceId) -> bool {
        self.overheard[device]
    }

    /// The routes that a device may have besides those that are computed.
    pub fn unknown_routes(&self, device: DeviceId, has_failures: bool) -> Option<&UnknownRoutes> {
        self.unknown[usize::from(has_failures)][device].as_ref()
    }

    /// The tunnels whose destination, with every link up, surely has no route but through the tunnel itself.
    pub fn unrouted_tunnels(&self) -> Vec<InterfaceId> {
        let state = self.converge(Down::default(), false);
        self.solver.routers.all_interfaces().filter(|&id| tunnels::is_unrouted(&state, &self.unknown[0], id)).collect()
    }

    /// Tells that two planes have the same routes in every state of the links, without solving any. Devices must have the
    /// same ids on both sides, and `edited` are those whose packet filters may differ.
    ///
    /// Only the places of lines are left out of the comparison, so a wrong `false` is possible and a wrong `true` is not.
    pub fn has_same_routes(&self, other: &ControlPlane, edited: &[DeviceId]) -> bool {
        let routers @ [ours, theirs] = [self, other].map(|plane| &plane.solver.routers);
        let nodes = routers.map(|routers| routers.wiring.nodes().iter().map(Node::without_places));
        let settings = routers.map(|routers| routers.settings.iter().map(RoutingSettings::without_places));
        let doubts = [self, other]
            .map(|plane| plane.doubts.iter().map(|(device, gap)| (device, gap.kind, &gap.why, &gap.enters)));
        let mut protocols = self.solver.protocols.iter().zip(&other.solver.protocols);
        (&ours.table, ours.wiring.links()) == (&theirs.table, theirs.wiring.links())
            && are_equal(nodes)
            && are_equal(settings)
            && are_equal(doubts)
            && protocols.clone().all(|(own, its)| own.adjacencies() == its.adjacencies())
            && protocols.all(|(own, _)| edited.iter().all(|&device| own.is_filtered_alike(routers, device)))
    }
}

fn are_equal([ours, theirs]: [impl Iterator<Item: PartialEq>; 2]) -> bool {
    ours.eq(theirs)
}

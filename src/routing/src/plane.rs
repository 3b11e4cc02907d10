//! The control plane of a network, as the rest of the program sees it.

use std::net::Ipv4Addr;
use std::sync::{Arc, OnceLock};

use ipnet::Ipv4Net;
use samefate_device::link::Node;
use samefate_device::routing::{BgpNeighbour, Gap, RoutingSettings, SettingsByTable, TableId, UnknownRoutes};
use samefate_hsa::Source;

use crate::gaps::outside::Outside;
use crate::gaps::{conditions, leaks, spread, unnumbered};
use crate::links::{DeviceId, Down, InterfaceId, Routers, Wiring};
use crate::protocols;
use crate::solver::{Converged, Solver};
use crate::tunnels::Tunnels;
use crate::tunnels::gaps::is_unrouted;

/// What holds in every state of the links: who could hear whom, and which prefixes there can be.
pub struct ControlPlane {
    pub(crate) solver: Solver,
    /// The neighbours that may not come up, or may not stay up.
    doubts: Vec<(DeviceId, Gap)>,
    /// Each device's unknown routes, first with every link up and then with some down.
    unknown: [Vec<Option<UnknownRoutes>>; 2],
    overheard: Vec<bool>,
    spared: OnceLock<Vec<Arc<[Ipv4Net]>>>,
}

impl ControlPlane {
    /// `settings` has each node's settings for its IPv4 tables.
    pub fn new(wiring: Arc<dyn Wiring>, settings: Vec<SettingsByTable>) -> ControlPlane {
        let mut routers = Routers::new(wiring, settings);
        let protocols = protocols::all(&mut routers);
        let solver = Solver::new(routers, protocols);
        let mut plane = ControlPlane {
            solver,
            doubts: vec![],
            unknown: Default::default(),
            overheard: vec![],
            spared: OnceLock::new(),
        };
        plane.find_gaps();
        // Tunnels are judged by the routes and gaps found so far, and may add gaps of their own.
        if let Some(tunnels) = Tunnels::new(&plane.solver, &plane.unknown) {
            plane.solver.tunnels = tunnels;
            plane.find_gaps();
        }
        if plane.solver.routers.settings.iter().flat_map(|own| &own.outside_peers).any(|peer| peer.supposed.is_some()) {
            plane.solver.takes_suppositions = true;
            plane.find_gaps();
        }
        plane.overheard = spread::overheard(&plane.solver, &plane.unknown[0]);
        plane
    }

    fn find_gaps(&mut self) {
        let of_protocols = self.solver.dynamic_protocols().flat_map(|(_, protocol)| protocol.doubts(&self.solver));
        self.doubts =
            of_protocols.chain(self.solver.tunnels.gaps(&self.solver)).chain(unnumbered::gaps(&self.solver)).collect();
        // Static routes of VRFs and conditional announcements may rest on unknown routes, and spread the doubt further.
        loop {
            self.unknown = spread::unknown_routes(&self.solver, &self.doubts);
            let routers = &self.solver.routers;
            let mut further = [leaks::gaps(routers, &self.unknown), conditions::gaps(routers, &self.unknown)].concat();
            further.retain(|(router, gap)| !self.doubts.iter().any(|(its, known)| its == router && known == gap));
            if further.is_empty() {
                break;
            }
            self.doubts.extend(further);
        }
        self.unknown.iter_mut().for_each(|unknown| leaks::add_exits(&self.solver.routers, unknown));
    }

    /// With `tracks_links`, answers name the links that they rest on.
    pub fn converge(&self, down: Down, tracks_links: bool) -> Converged<'_> {
        Converged::new(&self.solver, down, tracks_links)
    }

    pub fn settings(&self, device: DeviceId) -> &RoutingSettings {
        &self.solver.routers.settings[device]
    }

    pub fn into_settings(self) -> Vec<SettingsByTable> {
        self.solver.routers.into_settings()
    }

    /// A device's tables, the global one first, each with its id as a router.
    pub fn tables(&self, device: DeviceId) -> impl Iterator<Item = (&TableId, DeviceId)> + Clone {
        let wiring = &self.solver.routers.wiring;
        wiring.siblings(device).map(|router| (wiring.table(router), router))
    }

    /// The router that is a device's VRF of this name, or its global table.
    pub fn router(&self, device: DeviceId, vrf: Option<&str>) -> Option<DeviceId> {
        self.solver.routers.wiring.sibling(device, vrf)
    }

    /// The router whose table an interface of a device is in.
    pub fn router_at(&self, interface: InterfaceId) -> DeviceId {
        self.solver.routers.wiring.home(interface)
    }

    /// The device and the table of each router, by its id.
    pub fn routers(&self) -> &[(DeviceId, TableId)] {
        self.solver.routers.wiring.tables()
    }

    /// The name of a device, or one such as `VRF red of R1`.
    pub fn name(&self, router: DeviceId) -> String {
        self.solver.routers.name(router)
    }

    /// Every prefix that some router could have a route to, sorted.
    pub fn prefixes(&self) -> impl ExactSizeIterator<Item = Ipv4Net> {
        self.solver.catalogue.entries.iter().map(|entry| entry.prefix)
    }

    /// The external BGP neighbours outside the snapshot whose announcements are not known, each with its router.
    pub fn unknown_providers(&self) -> Vec<(DeviceId, &BgpNeighbour)> {
        let has_gap = |unknown: &Option<UnknownRoutes>| unknown.is_some();
        if self.unknown[0].iter().any(has_gap) { Outside::new(&self.solver).unknown_providers() } else { vec![] }
    }

    /// The subnets that a router's neighbours outside are taken not to announce.
    pub fn spared(&self, router: DeviceId) -> Arc<[Ipv4Net]> {
        self.spared.get_or_init(|| Outside::new(&self.solver).spared())[router].clone()
    }

    /// The prefixes whose routes tracked objects watch.
    pub(crate) fn watched_prefixes(&self) -> impl Iterator<Item = Ipv4Net> {
        self.solver.routers.settings.iter().flat_map(|settings| &settings.tracked).map(|&(prefix, _)| prefix)
    }

    /// The next hops of static routes that lie in no connected subnet.
    pub(crate) fn distant_next_hops(&self) -> impl Iterator<Item = Ipv4Addr> {
        let routers = &self.solver.routers;
        routers.devices().flat_map(move |router| {
            let next_hops = routers.settings[router].statics.iter().filter_map(|route| route.via.recursive());
            next_hops.filter(move |address| !routers.addresses_of(router).any(|subnet| subnet.contains(address)))
        })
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
        let interfaces = self.solver.routers.all_interfaces().map(|id| self.solver.routers.wiring.on_device(id));
        interfaces.filter(|&id| is_unrouted(&state, &self.unknown[0], id)).collect()
    }

    /// Whether it is known of every far end of a device's tunnel whether it suits this one.
    pub fn is_tunnel_checked(&self, tunnel: InterfaceId) -> bool {
        self.solver.tunnels.is_checked(&self.solver.routers, (self.router_at(tunnel), tunnel.1))
    }

    /// A message and a line for each tunnel that exchanges packets with none of its far ends, with every link up.
    pub fn broken_tunnels(&self) -> Vec<(String, Source)> {
        self.solver.tunnels.faults(&self.solver.routers)
    }

    /// Tells that two planes have the same routes in every state of the links, without solving any. Devices must have the
    /// same ids on both sides, and `edited` are those whose packet filters may differ.
    ///
    /// Only the places of lines are left out of the comparison, so a wrong `false` is possible and a wrong `true` is not.
    pub fn has_same_routes(&self, other: &ControlPlane, edited: &[DeviceId]) -> bool {
        let routers @ [ours, theirs] = [self, other].map(|plane| &plane.solver.routers);
        let nodes = routers.map(|routers| routers.wiring.devices.nodes().iter().map(Node::without_places));
        let settings = routers.map(|routers| routers.settings.iter().map(RoutingSettings::without_places));
        let doubts = [self, other]
            .map(|plane| plane.doubts.iter().map(|(device, gap)| (device, gap.kind, &gap.why, &gap.enters)));
        let edited = edited.iter().flat_map(|&device| ours.wiring.siblings(device));
        let mut protocols = self.solver.protocols.iter().zip(&other.solver.protocols);
        (ours.wiring.tables(), ours.wiring.links()) == (theirs.wiring.tables(), theirs.wiring.links())
            && are_equal(nodes)
            && are_equal(settings)
            && are_equal(doubts)
            && edited.clone().all(|router| self.solver.tunnels.is_filtered_alike(routers, router))
            && protocols.clone().all(|(own, its)| own.adjacencies() == its.adjacencies())
            && protocols.all(|(own, _)| edited.clone().all(|router| own.is_filtered_alike(routers, router)))
    }
}

fn are_equal([ours, theirs]: [impl Iterator<Item: PartialEq>; 2]) -> bool {
    ours.eq(theirs)
}

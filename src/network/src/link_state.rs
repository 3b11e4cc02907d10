//! What each device of a network does in one state of the links.
//!
//! A device is given only those routes that the packets in question could match. Few states differ in these, so most
//! reuse the stages of an earlier one.

use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use samefate_device::member::{ComputedTable, DeviceState, RouteList};
use samefate_device::routing::{Gap, GapKind, Hop, Protocol, Route, UnknownRoutes};
use samefate_hsa::Source;
use samefate_routing::{Converged, Unsettled};

use crate::network::Network;
use crate::roles::{Roles, Ties};
use crate::topology::{DeviceId, Down, End, LinkId, Links};

/// The packets that a device is asked about.
#[derive(Clone, Debug)]
pub struct Wanted {
    /// The bounds of the IPv4 packets' addresses.
    pub destinations: RangeInclusive<u32>,
    pub sources: RangeInclusive<u32>,
    /// The addresses in the connections that the packets have left at the device, to which it may translate them.
    pub remembered: Vec<RangeInclusive<u32>>,
    pub has_other_frames: bool,
}

impl Wanted {
    pub const ALL: Wanted =
        Wanted { destinations: 0..=u32::MAX, sources: 0..=u32::MAX, remembered: vec![], has_other_frames: true };
}

/// A network with some of its links down.
pub struct LinkState<'a> {
    pub network: &'a Network,
    pub routes: Converged<'a>,
    /// The index of what providers are taken to announce.
    pub(crate) supposition: usize,
    ties: Ties,
    roles: OnceLock<Roles>,
}

/// A device in one state of the links, and what leaves its routes in doubt.
pub struct DeviceRoutes {
    pub situation: DeviceState,
    /// The line of a route of which it uses only some paths.
    pub spare_paths: Option<Source>,
    pub unsettled: Option<Unsettled>,
}

impl Network {
    /// With `tracks_links`, answers name the links that they rest on.
    pub fn state(&self, down: Down, tracks_links: bool) -> LinkState<'_> {
        let ties = self.topology().elections.usual.clone();
        let routes = self.plane.converge(down, tracks_links);
        let mut state = LinkState { network: self, routes, supposition: 0, ties, roles: OnceLock::new() };
        state.suppose(0);
        state
    }

    /// The routes of the table that an interface uses, with every link up, and whether it may have others besides.
    pub(crate) fn table_of(&self, device: DeviceId, interface: usize) -> (RouteList, Option<UnknownRoutes>) {
        let state = self.state(Down::default(), false).device_routes(device, &Wanted::ALL, &mut Links::new()).situation;
        let (_, table) = &self.plane.routers()[self.plane.router_at((device, interface))];
        let unseen = state.tables.get(table).and_then(|table| table.unseen.clone());
        (self.devices[device].forwarder.table_of(&state, interface), unseen)
    }

    /// The first line of the table that was captured from a router of the control plane.
    pub fn capture(&self, router: DeviceId) -> Option<Source> {
        let (device, table) = &self.plane.routers()[router];
        self.fib_dependencies(*device).captures.get(table).copied()
    }

    /// Whether the configs give a router of the control plane the routes that were captured from it.
    pub fn is_capture_explained(&self, router: DeviceId) -> bool {
        *self.is_capture_explained[router].get_or_init(|| {
            let (routes, ..) = self.state(Down::default(), false).computed(router, &Wanted::ALL, &mut Links::new());
            let (device, table) = &self.plane.routers()[router];
            self.devices[*device].forwarder.has_captured(table, &routes)
        })
    }

    /// The gap of a router whose captured table the configs don't give.
    pub fn unexplained_capture(&self, router: DeviceId) -> Option<Gap> {
        let source = self.capture(router).filter(|_| !self.is_capture_explained(router))?;
        let name = self.plane.name(router);
        let why = format!(
            "the configs don't give the route table that was captured from {name}, so its routes after a failure are not known"
        );
        Some(Gap { kind: GapKind::Unread, why, source, enters: vec![] })
    }
}

impl LinkState<'_> {
    pub fn down(&self) -> &Down {
        self.routes.down()
    }

    /// The roots and the blocked ports of each VLAN, and the active routers of each shared address.
    pub fn roles(&self) -> &Roles {
        self.roles.get_or_init(|| Roles::new(self.network.topology(), self.down(), &self.ties))
    }

    /// How the elections go where no config settles them.
    pub fn ties(&self) -> &Ties {
        &self.ties
    }

    pub fn break_ties(&mut self, ties: Ties) {
        (self.ties, self.roles) = (ties, OnceLock::new());
    }

    /// The same state of the links, with ties broken in another way.
    pub(crate) fn with_ties(&self, ties: Ties) -> Self {
        let mut state = LinkState { ties, ..self.network.state(self.down().clone(), self.routes.tracks_links()) };
        state.suppose(self.supposition);
        state
    }

    /// Adds the links whose failure could change how the device treats the wanted packets to `used`, apart from the
    /// links by which it sends them.
    pub fn device_routes(&self, device: DeviceId, wanted: &Wanted, used: &mut Links) -> DeviceRoutes {
        let (network, topology, down) = (self.network, self.network.topology(), self.down());
        let (node, dependencies) = (&topology.nodes[device], network.fib_dependencies(device));
        let ports = if wanted.has_other_frames { &node.ports[..] } else { &[] };
        let watched = dependencies.watched.iter().chain(ports.iter().map(|(port, _)| port));
        self.routes.note(used, watched.filter_map(|&port| topology.link_at(End { device, port })));
        let (ports_down, cabling) = (topology.ports_down(device, down), Some(network.cabling(device)));
        self.routes.note(used, self.roles().links_of(device));
        let situation = DeviceState { ports_down, cabling, roles: self.roles().of(device), ..DeviceState::default() };
        let mut all = DeviceRoutes { situation, spare_paths: None, unsettled: None };
        for (table, router) in network.plane.tables(device) {
            // The device itself resolves the static routes of a VRF that has no others.
            let is_stated = table.vrf.is_some() && !network.plane.settings(router).rests_on_others();
            if !is_stated || network.capture(router).is_some() {
                self.add_table(router, wanted, used, &mut all);
            }
        }
        all
    }

    /// Adds nothing if the captured table holds.
    fn add_table(&self, router: DeviceId, wanted: &Wanted, used: &mut Links, all: &mut DeviceRoutes) {
        let (network, down) = (self.network, self.down());
        let (mut routes, spare_paths, unsettled) = self.computed(router, wanted, used);
        self.drop_what_tunnels_lose(router, &mut routes);
        let [at_rest, on_failure] =
            [false, true].map(|has_failures| network.plane.unknown_routes(router, has_failures));
        let is_captured = network.capture(router).is_some() && down.is_empty();
        let minds_failures = self.routes.tracks_links() || !down.is_empty();
        let unexplained = if minds_failures { network.unexplained_capture(router) } else { None };
        if down.is_empty() && (unexplained.is_some() || at_rest != on_failure || is_captured && on_failure.is_some()) {
            self.routes.note(used, 0..network.topology().links().len() as LinkId);
        }
        if is_captured {
            return;
        }
        let oscillation = unsettled.map(|(prefix, source)| {
            let why = format!("the routes to {prefix} oscillate, or settle in a way that depends on timing");
            Gap { kind: GapKind::Unread, why, source, enters: vec![] }
        });
        let anywhere = |gap| UnknownRoutes { gap: Arc::new(gap), exits: None, spared: Arc::new([]) };
        let unseen = oscillation
            .or(unexplained)
            .or_else(|| self.routes.doubtful_tunnel().cloned())
            .map(anywhere)
            .or_else(|| if down.is_empty() { at_rest } else { on_failure }.cloned());
        let table = ComputedTable { routes, unseen, is_overheard: network.plane.is_overheard(router) };
        all.situation.tables.insert(network.plane.routers()[router].1.clone(), table);
        (all.spare_paths, all.unsettled) = (all.spare_paths.or(spare_paths), all.unsettled.or(unsettled));
    }

    /// A router's routes, the line of one that has spare paths, and a prefix that doesn't settle.
    fn computed(
        &self,
        router: DeviceId,
        wanted: &Wanted,
        used: &mut Links,
    ) -> (Vec<Route<usize>>, Option<Source>, Option<Unsettled>) {
        let (mut routes, mut spare_paths, mut first_unsettled) = (Vec::new(), None, None);
        let (device, _) = self.network.plane.routers()[router];
        let interfaces = &self.network.topology().nodes[device].interfaces;
        if interfaces.is_empty() {
            return (routes, spare_paths, first_unsettled);
        }
        let dependencies = self.network.fib_dependencies(device);
        let others = dependencies.also_looks_up.iter().map(|net| net.network().to_bits()..=net.broadcast().to_bits());
        let others = others.chain(wanted.remembered.iter().cloned());
        let sources = dependencies.checks_sources.then(|| wanted.sources.clone());
        for addresses in [wanted.destinations.clone()].into_iter().chain(sources).chain(others).unique() {
            let (found, unsettled) = self.routes.routes_to(router, &addresses, used);
            first_unsettled = first_unsettled.or(unsettled);
            for (prefix, route) in found {
                spare_paths = spare_paths.or((route.spare > 0).then_some(route.source));
                routes.push(Route { prefix: prefix.into(), hops: route.hops.as_slice().into(), source: route.source });
                // A subnet that is imported from another table brings the device's own address there along.
                if let ([Hop::Attached(index)], Some(Protocol::Bgp)) = (&route.hops[..], route.kind.protocol()) {
                    let own = interfaces[*index].addresses.iter().filter(|own| own.trunc() == prefix.into());
                    let source = route.source.noting("the router's own address");
                    routes.extend(own.map(|own| Route {
                        prefix: own.addr().into(),
                        hops: [Hop::Receive].into(),
                        source,
                    }));
                }
            }
        }
        routes.sort_by_key(|route| (route.prefix, *route.hops != [Hop::Receive]));
        routes.dedup_by_key(|route| route.prefix);
        self.spread_class(router, &mut routes, used);
        (routes, spare_paths, first_unsettled)
    }
}

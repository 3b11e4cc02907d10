//! A router with some ports down, and with the routes that its network gives it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use samefate_hsa::{Diagnostic, Pipeline, PortId, Source};
use samefate_network::routing::{self, resolve};
use samefate_network::{Cabling, Forwarder, Member, RouteList, Situation};

use super::node::routed_interfaces;
use super::reader;
use crate::config::{Effect, Interface};
use crate::interface_name::InterfaceName;
use crate::keys::KeyedLine;
use crate::router::Device;
use crate::routes::{self, Hop, Route, TableId, find};

/// Marks the global IPv4 table as computed, not captured.
#[derive(Clone)]
pub(crate) struct Computed {
    pub unseen: Option<Unseen>,
    /// All that it learns is computed, and so is all that others learn from it.
    pub is_whole: bool,
}

/// The routes that it may have besides.
#[derive(Clone)]
pub(crate) struct Unseen {
    pub source: Source,
    /// `None` is any.
    pub exits: Option<Vec<InterfaceName>>,
    pub spared: Arc<[Ipv4Net]>,
}

impl Device {
    /// A copy that lowers, reconciles and compares as if it were in this situation. Interface indices are those of
    /// [`member`](Self::member)'s node.
    pub fn in_situation(&self, situation: &Situation) -> Device {
        self.with_cabling(situation.cabling.as_ref()).with_links_and_routes(situation)
    }

    fn with_links_and_routes(&self, situation: &Situation) -> Device {
        let mut router = self.clone();
        if !situation.ports_down.is_empty() {
            let config = Arc::make_mut(&mut router.config);
            for (index, port) in config.interfaces.values_mut().filter(|it| it.name.is_port()).enumerate() {
                if situation.ports_down.contains(&PortId::listed(index)) {
                    port.no_link = port.no_link.or(Some(port.place));
                }
            }
            config.settle_states();
        }
        let Some(given) = &situation.routes else { return router };
        self.modelled_routing.get_or_init(|| reader::read(self).1);
        let interfaces = routed_interfaces(&self.config);
        let own = resolve(&routes::connected(&router.config, &TableId::default()));
        let all = own.into_iter().chain(named(given, &interfaces)).sorted_by_key(|route| route.prefix);
        router.tables.routes.insert(TableId::default(), Arc::new(all.dedup_by(|a, b| a.prefix == b.prefix).collect()));
        let names =
            |exits: &Vec<usize>| exits.iter().filter_map(|&it| Some(interfaces.get(it)?.name.clone())).collect();
        let unseen = situation.unseen.as_ref().map(|unseen| Unseen {
            source: unseen.gap.source,
            exits: unseen.exits.as_ref().map(names),
            spared: unseen.spared.clone(),
        });
        router.computed = Some(Computed { is_whole: unseen.is_none() && !situation.is_overheard, unseen });
        router
    }

    /// A copy for comparing all but its routing, for a caller that computes the routes itself and minds their gaps.
    pub fn apart_from_routes(&self, cabling: Arc<Cabling>) -> Device {
        let mut router =
            self.in_situation(&Situation { routes: Some(vec![]), cabling: Some(cabling), ..Situation::default() });
        let config = &router.config;
        let lines =
            config.unmodelled.iter().chain(config.interfaces.values().flat_map(|interface| &interface.unmodelled));
        let learning = lines.filter(|line| line.effect == Effect::Learning).map(|line| line.place);
        let accounted: HashSet<_> =
            router.modelled_routing.get().into_iter().flatten().copied().chain(learning).collect();
        router.modelled_routing = Arc::new(accounted.into());
        router
    }

    pub(crate) fn computed_for(&self, table: &TableId) -> Option<&Computed> {
        self.computed.as_ref().filter(|_| *table == TableId::default())
    }

    /// Whether the line changes no route, or the computed routes show all that it does, on both sides.
    pub(crate) fn routes_account_for(&self, keyed: &KeyedLine) -> bool {
        let place = &keyed.line.place;
        let is_shown = self.comparison.routes_are_known
            && keyed.owner.is_none_or(|owner| owner.vrf.is_none())
            && self.modelled_routing.get().is_some_and(|lines| lines.contains(place));
        is_shown || self.inert_routing.get_or_init(|| reader::inert_lines(self, false)).contains(place)
    }
}

fn named<'a>(routes: &'a [routing::Route<usize>], interfaces: &'a [&Interface]) -> impl Iterator<Item = Route> + 'a {
    let name = |hop: &routing::Hop<usize>| match hop.interface() {
        Some(&index) => interfaces.get(index).map_or(Hop::Discard, |it| hop.map(|_| it.name.clone())),
        None if *hop == routing::Hop::Receive => Hop::Receive,
        None => Hop::Discard,
    };
    routes.iter().map(move |route| Route {
        prefix: route.prefix,
        hops: route.hops.iter().map(name).sorted().collect(),
        source: route.source,
    })
}

impl Forwarder for Device {
    fn lower(&self, situation: &Situation) -> Result<Arc<Pipeline>, Diagnostic> {
        Device::lower(&self.in_situation(situation)).map(Arc::new)
    }

    fn with_trunks(&self, ports: &[PortId]) -> Option<Member> {
        self.member_with_trunks(ports)
    }

    fn table_of(&self, situation: &Situation, interface: usize) -> RouteList {
        self.routes_of(situation, interface)
    }

    fn has_captured(&self, routes: &[routing::Route<usize>]) -> bool {
        let table = TableId::default();
        let Some(captured) = self.tables.routes.get(&table) else { return false };
        let computed = named(routes, &routed_interfaces(&self.config)).sorted_by_key(|it| it.prefix).collect_vec();
        // Kinds of output differ in which of these they list.
        let given: HashSet<IpNet> = routes::connected(&self.config, &table).iter().map(|it| it.prefix).collect();
        let is_adjacency = |route: &Route| {
            let address = route.prefix.addr();
            let is_host = |hop: &Hop| {
                hop.towards(address).is_some_and(|it| matches!(it, Hop::Neighbour(_, next) if next == address))
            };
            route.prefix == address.into() && route.hops.iter().all(is_host) && find(&computed, route.prefix).is_none()
        };
        let counts = |route: &&Route| {
            !given.contains(&route.prefix) && !route.hops.contains(&Hop::Receive) && !is_adjacency(route)
        };
        let essence = |routes: &[Route]| -> BTreeMap<IpNet, Arc<[Hop]>> {
            routes.iter().filter(counts).map(|route| (route.prefix, route.hops.clone())).collect()
        };
        essence(captured) == essence(&computed)
    }
}

//! The routing stage, and what happens to a packet on its way out.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use ipnet::IpNet;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_hsa::{
    Action, Certainty, Diagnostic, Field, Match, Opaque, Output, Place, Power, ProgramId, Rule, Source, StageId, Test,
    Variable,
};
use samefate_network::routing::{covering_prefixes, resolve};

use super::{Lowering, address_bits, call};
use crate::config::{Direction, Interface};
use crate::interface_name::{InterfaceName, Medium};
use crate::keys::digest;
use crate::routes::{self, Hop, Route, find};
use crate::tables::ArpRow;

/// Stands for the next hop of a route that no file gives.
const UNKNOWN_NEIGHBOUR: IpAddr = IpAddr::V4(Ipv4Addr::UNSPECIFIED);
const NOT_IN_ARP_TABLE: &str = "the next hop is not in the ARP table";

struct Forwarding<'l, 'a> {
    lowering: &'l mut Lowering<'a>,
    /// `None` without an ARP table.
    neighbours: Option<HashMap<&'a InterfaceName, BTreeMap<IpAddr, &'a ArpRow>>>,
    hop_actions: HashMap<Hop, Vec<Action>>,
    /// The last action for each interface.
    departures: HashMap<InterfaceName, Action>,
}

impl<'a> Lowering<'a> {
    pub(super) fn fill_routing(&mut self, id: StageId) {
        let router = self.router;
        let config = &*router.config;
        let routes = router.routes.clone().unwrap_or_else(|| Arc::new(resolve(&routes::candidates(config))));
        let neighbours = router.arp.as_deref().map(|rows| self.neighbours(rows));
        let mut forwarding =
            Forwarding { lowering: self, neighbours, hop_actions: HashMap::new(), departures: HashMap::new() };

        let learnt = config.learning_line().filter(|_| router.routes.is_none()).map(|line| forwarding.learnt(line));
        let fixed: HashSet<IpNet> = routes::connected(config).iter().map(|route| route.prefix).collect();
        let own: BTreeMap<IpNet, Source> =
            routes::own_addresses(config).map(|(_, address, source)| (address.addr().into(), source)).collect();

        let mut programs: FxHashMap<(&[Hop], bool), ProgramId> = FxHashMap::default();
        let mut rules = Vec::with_capacity(routes.len() + own.len());
        let is_own = |prefix: &IpNet| prefix.prefix_len() == prefix.max_prefix_len() && own.contains_key(prefix);
        for route in routes.iter().filter(|route| !is_own(&route.prefix)) {
            let overriding = learnt.as_ref().filter(|_| !fixed.contains(&route.prefix));
            let program = *programs
                .entry((&route.hops, overriding.is_some()))
                .or_insert_with(|| forwarding.route_program(route, overriding));
            rules.push(rule(route.prefix, program, route.source));
        }
        // No router resolves a subnet's broadcast address, even if an abridged table has no row for it.
        let subnets = routes::own_addresses(config).filter(|(_, net, _)| net.prefix_len() + 1 < net.max_prefix_len());
        for (_, subnet, source) in subnets.unique_by(|(_, subnet, _)| subnet.broadcast()) {
            let broadcast = subnet.broadcast().into();
            if find(&routes, subnet.trunc()).is_some() && find(&routes, broadcast).is_none() && !is_own(&broadcast) {
                rules.push(rule(broadcast, ProgramId::NOTHING, source.noting("a directed broadcast")));
            }
        }
        let local = self.builder.program([Action::Local]);
        rules.extend(
            own.iter().map(|(&address, source)| rule(address, local, source.noting("the router's own address"))),
        );
        let miss = self.builder.program(learnt);
        let stage = self.builder.stage_mut(id);
        (stage.rules, stage.miss, stage.miss_source) = (rules, miss, Source::implied("no route"));
    }

    fn neighbours(&self, rows: &'a [ArpRow]) -> HashMap<&'a InterfaceName, BTreeMap<IpAddr, &'a ArpRow>> {
        let subnets: HashMap<IpNet, &InterfaceName> =
            routes::own_addresses(&self.router.config).map(|(name, address, _)| (address.trunc(), name)).collect();
        let mut neighbours: HashMap<_, BTreeMap<_, _>> = HashMap::new();
        for row in rows {
            let by_subnet = || covering_prefixes(row.address).find_map(|net| subnets.get(&net).copied());
            // The row of an address that the router once had names no neighbour.
            let is_foreign =
                |name: &&InterfaceName| !row.is_permanent || self.router.own_macs.get(*name) != Some(&row.mac);
            if let Some(interface) = row.interface.as_ref().or_else(by_subnet).filter(is_foreign) {
                neighbours.entry(interface).or_default().insert(row.address, row);
            }
        }
        neighbours
    }
}

fn rule(prefix: IpNet, program: ProgramId, source: Source) -> Rule {
    let matches = Match::all([Test::prefix(Field::IP_DST, prefix)]);
    Rule { priority: prefix.prefix_len().into(), matches, program, source }
}

/// Makes the destination MAC the symbol `mac-of(NEXT_HOP)`.
fn symbolic_mac(set_next_hop: Action) -> [Action; 3] {
    [Action::set(Field::ETH_DST, 0), Action::set(Field::NEXT_HOP_FAMILY, 4), set_next_hop]
}

impl<'a> Forwarding<'_, 'a> {
    fn route_program(&mut self, route: &Route, learnt: Option<&Action>) -> ProgramId {
        let mut actions: Vec<Action> = learnt.cloned().into_iter().collect();
        let paths: Vec<_> = route.hops.iter().map(|hop| self.hop(hop, route.source)).collect();
        let builder = &mut self.lowering.builder;
        match paths.as_slice() {
            [only] => actions.extend_from_slice(only),
            _ => actions.push(Action::Choose(paths.into_iter().map(|path| builder.program(path)).collect())),
        }
        builder.program(actions)
    }

    /// Sends the packet by whichever interface a learnt route may pick, or carries on if there is no such route.
    fn learnt(&mut self, line: Place) -> Action {
        let router = self.lowering.router;
        let exits =
            router.comparison.learnt_exits.clone().unwrap_or_else(|| router.possible_exits().sorted().collect());
        let wordings = std::iter::once("absent".to_owned()).chain(exits.iter().map(|exit| format!("through {exit}")));
        let variable = self.lowering.builder.variable(Variable {
            key: format!("ios learnt route {:x}", digest(&exits)),
            label: "a learnt route to the destination".into(),
            width: (usize::BITS - exits.len().leading_zeros()).max(1) as u8,
            values: (0..).zip(wordings).collect(),
            certainty: Certainty::EveryValue,
            source: line.into(),
        });
        let id = self.lowering.builder.stage("learnt routes");
        let (live, usable) = (router.live_by_shared_name(), router.possible_exits().collect::<HashSet<_>>());
        let source = Source::from(line).noting("a learnt route that no file gives");
        for (value, exit) in (1..).zip(&exits).filter(|(_, exit)| usable.contains(exit)) {
            let Some(interface) = live.get(exit) else { continue };
            let mut actions = self.hop(&Hop::Neighbour(interface.name.clone(), UNKNOWN_NEIGHBOUR), source);
            actions.push(Action::Exit);
            let program = self.lowering.builder.program(actions);
            let matches = Match::all([Test::exact(variable.field(), value)]);
            self.lowering.builder.stage_mut(id).rules.push(Rule { priority: 0, matches, program, source });
        }
        call(id)
    }

    /// `route` is the first route to use the hop.
    fn hop(&mut self, hop: &Hop, route: Source) -> Vec<Action> {
        if let Some(actions) = self.hop_actions.get(hop) {
            return actions.clone();
        }
        let actions = match hop {
            Hop::Discard => vec![],
            Hop::Receive => vec![Action::Local],
            Hop::Attached(name) => self.egress(name, None, route),
            Hop::Neighbour(name, address) => self.egress(name, Some(*address), route),
        };
        self.hop_actions.insert(hop.clone(), actions.clone());
        actions
    }

    fn egress(&mut self, name: &InterfaceName, next_hop: Option<IpAddr>, route: Source) -> Vec<Action> {
        let router = self.lowering.router;
        let interface = router.config.interfaces.get(name);
        let mut actions = vec![Action::DecTtl];
        if let Some(interface) = interface {
            if !router.config.is_up(interface) {
                let source = Source::from(interface.shutdown.unwrap_or(interface.place));
                return vec![Action::Cite(source.noting("the route's interface is shut down"))];
            }
            if name.medium() == Medium::Loopback {
                return vec![Action::Cite(Source::from(interface.place).noting("a loopback leads nowhere"))];
            }
            actions.extend(self.lowering.on_egress.get(name).into_iter().flatten().cloned());
            if let Some(filter) = self.lowering.filter(interface, Direction::Out) {
                actions.extend(interface.access_group(Direction::Out).map(|(_, place)| Action::Cite((*place).into())));
                actions.push(filter);
            }
        }
        let departure = self.departure(name, interface, route);
        let own_mac = Action::set(Field::ETH_SRC, router.mac(name).into());
        // Only where we know that ARP is used does a missing entry mean anything.
        let uses_arp = interface.is_some() && name.medium() == Medium::Ethernet && next_hop != Some(UNKNOWN_NEIGHBOUR);
        let known = self.neighbours.as_ref().and_then(|neighbours| neighbours.get(name));
        let unresolved = match next_hop {
            _ if name.medium() == Medium::PointToPoint => vec![Action::set(Field::ETH_DST, 0)],
            Some(address) => symbolic_mac(Action::set(Field::NEXT_HOP, address_bits(address))).into(),
            None => symbolic_mac(Action::copy(Field::IP_DST, Field::NEXT_HOP)).into(),
        };
        let waits = uses_arp && self.neighbours.is_some();
        let unresolved = match waits {
            true => vec![Action::Controller],
            false => [vec![own_mac.clone()], unresolved, vec![departure.clone()]].concat(),
        };
        let resolved = |row: &ArpRow| [own_mac.clone(), Action::set(Field::ETH_DST, row.mac.into()), departure.clone()];
        let builder = &mut self.lowering.builder;
        match (next_hop, next_hop.and_then(|address| known?.get(&address))) {
            (_, Some(row)) => actions.extend([Action::Cite(row.place.into())].into_iter().chain(resolved(row))),
            (Some(address), None) if waits => {
                let message =
                    format!("next hop {address} is not in the ARP table, so its traffic counts as waiting for ARP");
                builder.warn(Diagnostic::new(route.place, message).hint("ping it, then capture `show ip arp` again"));
                actions.extend([Action::Cite(Source::implied(NOT_IN_ARP_TABLE)), Action::Controller]);
            }
            (None, _) if waits || known.is_some() => {
                let rows = known.into_iter().flat_map(BTreeMap::values);
                let rules = rows
                    .map(|row| rule(row.address.into(), builder.program(resolved(row)), row.place.into()))
                    .collect();
                let (id, miss) = (builder.stage(format!("ARP on {name}")), builder.program(unresolved));
                let stage = builder.stage_mut(id);
                (stage.rules, stage.miss, stage.miss_source) = (rules, miss, Source::implied(NOT_IN_ARP_TABLE));
                actions.push(call(id));
            }
            _ => actions.extend(unresolved),
        }
        actions
    }

    /// An output, or for an interface that is no port, an opaque action that sees the finished frame.
    fn departure(&mut self, name: &InterfaceName, interface: Option<&Interface>, route: Source) -> Action {
        if let Some(&(port, interface)) = self.lowering.ports.get(name) {
            return Action::Output(Output { port, unless_ingress: false, interface: Some(interface) });
        }
        let lowering = &mut *self.lowering;
        let opaque = || {
            let why = match interface {
                Some(_) => format!("the packet leaves by {name}, a kind of interface that isn't modelled"),
                None => format!("the route leads to {name}, which the config doesn't have"),
            };
            let key = format!("ios exit {:x}", digest((lowering.router.shared_name(name), interface.is_some())));
            let source = interface.map_or(route, |interface| interface.place.into());
            lowering.builder.opaque(Opaque { key, why, source, reads: vec![], power: Power::Decides })
        };
        self.departures.entry(name.clone()).or_insert_with(opaque).clone()
    }
}

//! Lowers each route table to one stage.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::net::Ipv6Addr;
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_hsa::{Action, Certainty, Influence, Match, Opaque, Place, ProgramId, Role, Rule, Source, StageId, Test};

use super::lowering::Lowering;
use super::parts::{call, destination_rule, unknown_neighbour};
use crate::config::{Hop, Route};
use crate::device::{Condition, opaque};
use crate::interface::Interface;
use crate::routes;
use crate::routes::find;
use crate::routing::{Family, TableId, Via};

/// The routes are resolved once for each state of the tracked objects, so their number is limited.
const MAX_TRACKED: usize = 8;
/// Neighbour discovery and the routing protocols send to these, and the router takes what its list lets in.
const LINK_SCOPE_GROUPS: Ipv6Net = Ipv6Net::new_assert(Ipv6Addr::new(0xff02, 0, 0, 0, 0, 0, 0, 0), 16);

type OwnAddresses = BTreeMap<IpNet, Source>;
/// Routes, and the tests of variables under which they hold.
type State = (Vec<Test>, Arc<Vec<Route>>);

impl Lowering<'_> {
    pub(super) fn routes(&mut self, table: &TableId) -> Arc<Vec<Route>> {
        self.cache.route_tables.entry(table.clone()).or_insert_with(|| self.device.routes(table)).clone()
    }

    /// The line through which a table gets routes that no file gives.
    pub(super) fn unseen_routes(&self, table: &TableId) -> Option<Place> {
        if let Some(computed) = self.device.computed_for(table) {
            let somewhere = || self.device.config.interfaces.values().map(|interface| interface.place).next();
            return computed.unseen.as_ref()?.source.place.or_else(somewhere);
        }
        let is_captured = self.device.tables.routes.contains_key(table);
        if is_captured { None } else { self.device.learning_line(table) }
    }

    /// Looks up the destination, and sends the packet on its way.
    pub(super) fn route_lookup(&mut self, table: &TableId) -> Action {
        if let Some(lookup) = self.cache.lookups.get(table) {
            return lookup.clone();
        }
        let id = self.builder.stage(table.vrf.as_ref().map_or("routing".into(), |vrf| format!("routing in VRF {vrf}")));
        self.builder.stage_mut(id).role = Role::Routing;
        let dormant = self.dormant_routes(table);
        let lookup = self.shared(dormant.into_iter().chain([call(id)]).collect());
        self.cache.lookups.insert(table.clone(), lookup.clone());
        self.fill_routing(id, table);
        lookup
    }

    fn fill_routing(&mut self, id: StageId, table: &TableId) {
        let (device, config) = (self.device, &*self.device.config);
        let own = routes::own_addresses(config, table).map(|(_, address, source)| (address.addr().into(), source));
        let shared = device.shared_in(table).map(|(address, place)| (address.into(), place.into()));
        let own: OwnAddresses = shared.chain(own).collect();
        let local = self.builder.program([Action::Local]);
        let own_rule =
            |(&address, at): (_, &Source)| destination_rule(address, local, at.noting("the router's own address"));
        let mut rules = own.iter().map(own_rule).collect_vec();
        let routing_off = match table.family {
            Family::V4 => {
                config.routing_off().map(|line| Source::from(line).noting(config.conventions.commands.routing_is_off))
            }
            Family::V6 => (!config.routes_ipv6).then_some(Source::implied("IPv6 routing is off")),
        };
        let (miss, miss_source);
        if let Some(why) = routing_off {
            let for_itself =
                routes::reserved(table.family).into_iter().filter(|route| route.via == Via::Direct(Hop::Receive));
            rules.extend(for_itself.map(|route| destination_rule(route.prefix, local, route.source)));
            (miss, miss_source) = (ProgramId::NOTHING, why);
        } else {
            let learnt = self.unseen_routes(table).map(|line| self.learnt(table, line));
            self.add_routes(&mut rules, table, &own, learnt.as_ref());
            self.add_directed_broadcasts(&mut rules, table);
            (miss, miss_source) = (self.builder.program(learnt), Source::implied("no route"));
        }
        if table.family == Family::V6 {
            let source = Source::implied("a multicast group of the link");
            rules.push(destination_rule(LINK_SCOPE_GROUPS.into(), local, source));
        }
        let stage = self.builder.stage_mut(id);
        (stage.rules, stage.miss, stage.miss_source) = (rules, miss, miss_source);
        stage.is_forwarding_table = routing_off.is_none();
    }

    fn add_routes(&mut self, rules: &mut Vec<Rule>, table: &TableId, own: &OwnAddresses, learnt: Option<&Action>) {
        let config = &*self.device.config;
        let is_own = |prefix: &IpNet| prefix.prefix_len() == prefix.max_prefix_len() && own.contains_key(prefix);
        let fixed: HashSet<IpNet> = routes::connected(config, table).iter().map(|route| route.prefix).collect();
        let (states, standbys) = (self.states(table), &*self.device.standbys);
        let mut programs: FxHashMap<_, ProgramId> = FxHashMap::default();
        for (index, (conditions, routes)) in states.iter().enumerate() {
            for route in routes.iter().filter(|route| !is_own(&route.prefix)) {
                let has_it =
                    |(_, routes): &State| find(routes, route.prefix).is_some_and(|other| other.hops == route.hops);
                let is_steady = states.len() == 1 || states.iter().all(has_it);
                if is_steady && index > 0 {
                    continue;
                }
                let overriding = match learnt {
                    Some(_) if fixed.contains(&route.prefix) => None,
                    Some(learnt) if self.is_changed_static(table, route) => Some(self.if_longer(learnt, route)),
                    _ => learnt.cloned(),
                };
                let standby =
                    standbys.get(&route.prefix).filter(|hops| table.vrf.is_none() && *route.hops == hops[..1]);
                let program = *programs.entry((&route.hops[..], overriding.clone(), standby)).or_insert_with(|| {
                    let onward = match standby {
                        Some(hops) => self.fail_over(hops, table.family, route.source),
                        None => self.send_by(&route.hops, table.family, route.source),
                    };
                    self.builder.program(overriding.into_iter().chain(onward))
                });
                let mut rule = destination_rule(route.prefix, program, route.source);
                if !is_steady {
                    rule.matches = Match::all(rule.matches.tests.iter().chain(conditions).copied());
                }
                rules.push(rule);
            }
        }
        // No router resolves a subnet's broadcast address, even if an abridged table has no row for it.
        let routes = self.routes(table);
        let subnets =
            routes::own_addresses(config, table).filter(|(_, net, _)| net.addr().is_ipv4() && net.prefix_len() < 31);
        for (_, subnet, source) in subnets.unique_by(|(_, subnet, _)| subnet.broadcast()) {
            let broadcast = subnet.broadcast().into();
            if find(&routes, subnet.trunc()).is_some() && find(&routes, broadcast).is_none() && !is_own(&broadcast) {
                rules.push(destination_rule(broadcast, ProgramId::NOTHING, source.noting("a directed broadcast")));
            }
        }
    }

    fn is_changed_static(&self, table: &TableId, route: &Route) -> bool {
        let (device, key) = (self.device, (table.clone(), route.prefix));
        let mut statics = device.config.static_routes.0.get(&key).into_iter().flat_map(|all| all.values());
        device.comparison.local_statics.contains(&key) && statics.any(|own| route.source.place == Some(own.place))
    }

    /// A static route beats a learnt one that is no longer than itself, which the other side may then follow.
    fn if_longer(&mut self, learnt: &Action, route: &Route) -> Action {
        let Some(place) = route.source.place else { return learnt.clone() };
        let (label, words) = ("the learnt route", ["no longer than the static one", "longer than the static one"]);
        let is_longer = self.holds(Condition::LongerLearntRoute, label, words, Certainty::Always, place);
        self.if_holds(is_longer, vec![learnt.clone()], vec![])
    }

    /// An interface that forwards directed broadcasts sends on what is addressed to all of its subnet.
    fn add_directed_broadcasts(&mut self, rules: &mut Vec<Rule>, table: &TableId) {
        let device = self.device;
        for interface in device.config.live_interfaces().filter(|interface| interface.table(Family::V4) == *table) {
            let Some(line) = interface.link.directed_broadcast else { continue };
            let key = Condition::DirectedBroadcast(device.shared_name(&interface.name).clone());
            let why = "directed broadcasts, which aren't modelled";
            let sends = self.builder.opaque(Opaque { influence: Influence::Sends, ..opaque(key, why, line) });
            let program = self.builder.program([sends, Action::Local]);
            for (subnet, _) in interface.addresses().filter(|(subnet, _)| subnet.prefix_len() < 31) {
                let host_route = destination_rule(subnet.broadcast().into(), program, line.into());
                rules.push(Rule { priority: host_route.priority + 1, ..host_route });
            }
        }
    }

    /// Does nothing if its variable is zero. Each other value sends packets by one exit that the captured table hides.
    fn dormant_routes(&mut self, table: &TableId) -> Option<Action> {
        let device = self.device;
        let exits = device.comparison.dormant_exits.get(table)?;
        let wordings = exits.iter().map(|exit| format!("through {}", exit.interface)).collect();
        let (key, label) = (Condition::DormantRoute(table.clone()), "a route that the captured table lacks");
        let variable = self.one_of(key, label, wordings, Certainty::Zero, exits.first()?.source);
        let (id, live) = (self.builder.stage(""), device.live_by_shared_name());
        for (value, exit) in (1..).zip(exits) {
            let Some(interface) = live.get(&exit.interface) else { continue };
            let leave = self.leave_by(interface, table.family, exit.source);
            for &(prefix, leaves) in &exit.prefixes {
                let mut rule = destination_rule(prefix, if leaves { leave } else { ProgramId::NOTHING }, exit.source);
                rule.matches = Match::all(rule.matches.tests.iter().copied().chain([Test::exact(variable, value)]));
                self.builder.stage_mut(id).rules.push(rule);
            }
        }
        Some(call(id))
    }

    /// Sends the packet to a neighbour that no file gives, and does nothing more.
    fn leave_by(&mut self, exit: &Interface, family: Family, source: Source) -> ProgramId {
        let actions = self.send_by(&[Hop::Neighbour(exit.name.clone(), unknown_neighbour(family))], family, source);
        self.builder.program(actions.into_iter().chain([Action::Exit]))
    }

    /// The routes in each state of the objects that static routes track. A captured table shows one state.
    fn states(&mut self, table: &TableId) -> Vec<State> {
        let config = &*self.device.config;
        let tracked = config.static_routes.iter().filter(|route| route.table == *table);
        let objects: BTreeMap<u16, Place> = tracked.filter_map(|route| Some((route.track?, route.place))).collect();
        let key = |id: u16| Condition::TrackedObject(id, self.fingerprints.of_names(&id.to_string()));
        let objects = objects.into_iter().map(|(id, place)| (id, key(id), place)).collect_vec();
        let is_given = self.device.tables.routes.contains_key(table);
        if objects.is_empty() || is_given || objects.len() > MAX_TRACKED {
            // A network leaves no gap only if it follows the objects itself.
            let is_followed = self.device.computed_for(table).is_some_and(|computed| computed.unseen.is_none());
            let may_matter = !is_followed && (self.device.comparison.is_paired || !is_given);
            for (id, key, place) in if may_matter { objects } else { vec![] } {
                // With too many to try, nothing about them may be taken as known.
                let key = if is_given { key } else { Condition::UntriedObject(id, place) };
                self.set_aside(key, &format!("track {id}, which a static route depends on"), place);
            }
            return vec![(vec![], self.routes(table))];
        }
        let variable = |(id, key, place)| {
            (id, self.holds(key, &format!("track {id}"), ["up", "down"], Certainty::Unknown, place).field())
        };
        let fields = objects.into_iter().map(variable).collect_vec();
        let state = |down: Vec<u16>| {
            let tests = fields.iter().map(|&(id, field)| Test::exact(field, down.contains(&id).into())).collect();
            (tests, Arc::new(routes::stated(config, table, &down)))
        };
        fields.iter().map(|&(id, _)| id).powerset().map(state).collect()
    }

    /// Sends the packet by whichever interface a learnt route may pick, or carries on if there is no such route.
    fn learnt(&mut self, table: &TableId, line: Place) -> Action {
        let device = self.device;
        let usable: BTreeSet<_> = device.possible_exits(table).collect();
        let exits =
            device.comparison.learnt_exits.get(table).cloned().unwrap_or_else(|| usable.iter().cloned().collect());
        let wordings = exits.iter().map(|exit| format!("through {exit}")).collect();
        let (key, label) = (Condition::LearntRoute(table.family, exits.clone()), "a learnt route to the destination");
        let variable = self.one_of(key, label, wordings, Certainty::EveryValue, line.into());
        let id = self.builder.stage("learnt routes");
        let live = device.live_by_shared_name();
        let source = Source::from(line).noting("a learnt route that no file gives");
        for (value, exit) in (1..).zip(&exits).filter(|(_, exit)| usable.contains(exit)) {
            let Some(interface) = live.get(exit) else { continue };
            let program = self.leave_by(interface, table.family, source);
            let matches = Match::all([Test::exact(variable, value)]);
            self.builder.stage_mut(id).rules.push(Rule { priority: 0, matches, program, source });
        }
        let unseen = device.computed_for(table).and_then(|computed| computed.unseen.as_ref());
        let spared = unseen.iter().flat_map(|unseen| unseen.spared.iter());
        let spare = |&prefix: &Ipv4Net| destination_rule(prefix.into(), ProgramId::NOTHING, Source::default());
        self.builder.stage_mut(id).rules.extend(spared.map(spare).map(|rule| Rule { priority: 1, ..rule }));
        call(id)
    }
}

//! Policy routing. A packet that no clause steers carries on to the route lookup.

use std::net::IpAddr;

use ipnet::IpNet;
use itertools::Itertools;
use samefate_hsa::{Action, Certainty, Place, ProgramId, Source};

use super::lowering::{Lowering, TableQuestion};
use super::parts::{call, prefix_rule};
use super::questions::{answer, mark};
use crate::config::Hop;
use crate::device::Condition;
use crate::digest::digest;
use crate::features::route_map::{Clause, Exits};
use crate::interface::{Direction, Interface};
use crate::interface_name::Medium;
use crate::routes;
use crate::routing::{Family, TableId};

/// A line that we can't follow, and a digest of what its outcome depends on besides the route map.
type Doubt = (Place, u128);

impl<'a> Lowering<'a> {
    pub(super) fn route_by_policy(&mut self, interface: &'a Interface) -> Vec<Action> {
        let features = &self.device.config.features;
        let Some((name, place)) = features.policies.get(&interface.name) else { return vec![] };
        let Some(map) = features.route_maps.get(name) else {
            self.warn_of_missing("route map", name, "does nothing", *place);
            return vec![];
        };
        let table = interface.table(Family::V4);
        let key = (name.clone(), table.clone());
        let policy = self.cache.policy_routes.get(&key).cloned().unwrap_or_else(|| {
            let mut rest = vec![];
            for clause in map.clauses.values().rev() {
                let matched = self.permitted_by_any(&clause.lists, Direction::In, clause.place);
                let steps = self.follow(clause, &table).unwrap_or_else(|doubt| self.unfollowed(name, doubt));
                let steps = self.ask(matched, [vec![Action::Cite(clause.place.into())], steps].concat(), rest);
                rest = vec![self.shared(steps)];
            }
            let is_transit = self.is_transit(&table);
            let steps = self.ask(vec![is_transit], rest, vec![]);
            self.shared(steps)
        });
        self.cache.policy_routes.insert(key, policy.clone());
        vec![Action::Cite((*place).into()), policy]
    }

    fn unfollowed(&mut self, map: &str, (place, grounds): Doubt) -> Vec<Action> {
        let key = Condition::UnreadPolicyTerm(digest((self.fingerprints.of_names(map), grounds)));
        self.steering(key, "a term of policy routing that isn't modelled", place)
    }

    fn follow(&mut self, clause: &Clause, table: &TableId) -> Result<Vec<Action>, Doubt> {
        let odd_match = clause.interfaces.first().map(|_| clause.place);
        if let Some(place) = clause.other_terms.first().map(|term| term.1).or(odd_match) {
            return Err((place, 0));
        }
        if !clause.permits {
            return Ok(vec![]);
        }
        let marking = clause.marking.iter().flat_map(|&(marking, place)| [Action::Cite(place.into()), mark(marking)]);
        let mut steps = marking.collect_vec();
        if let Some(steered) = self.first_usable(&clause.exits, table)? {
            steps.extend(steered);
        } else if let Some(mut steered) = self.first_usable(&clause.default_exits, table)? {
            if self.device.config.static_routes.iter().any(|route| route.table == *table && route.track.is_some()) {
                return Err((clause.place, 0));
            }
            if let Some(line) = self.unseen_routes(table) {
                let (label, wording) = ("a learnt route other than the default", ["absent", "present"]);
                let is_learnt = self.holds(Condition::LearntSpecificRoute, label, wording, Certainty::EveryValue, line);
                steered = vec![self.if_holds(is_learnt, vec![], steered)];
            }
            let lacks_route = self.lacks_specific_route(table);
            steps.extend(self.ask(vec![lacks_route], steered, vec![]));
        }
        Ok(steps)
    }

    fn first_usable(&mut self, exits: &Exits, table: &TableId) -> Result<Option<Vec<Action>>, Doubt> {
        let config = &*self.device.config;
        for &(address, place) in &exits.next_hops {
            let address = IpAddr::from(address);
            let subnets = routes::own_addresses(config, table).filter(|(_, subnet, _)| subnet.contains(&address));
            match subnets.max_by_key(|(_, subnet, _)| subnet.prefix_len()) {
                Some((name, own, _)) if own.addr() != address && name.medium() != Medium::Loopback => {
                    return Ok(Some(self.steer(Hop::Neighbour(name.clone(), address), place)));
                }
                Some(_) => return Err((place, 0)),
                None => {}
            }
            // Some releases follow the route to a next hop that is not adjacent, and others pass over it.
            let hops = routes::hops_towards(&self.routes(table), address);
            if !hops.is_empty() || self.unseen_routes(table).is_some() {
                let hops = hops.iter().map(|hop| hop.map(|name| self.device.shared_name(name).clone()));
                return Err((place, digest(hops.collect_vec())));
            }
        }
        for (name, place) in &exits.interfaces {
            match config.interfaces.get(name) {
                _ if name.medium() == Medium::Null => return Ok(Some(self.steer(Hop::Discard, *place))),
                Some(exit) if !config.is_up(exit) => {}
                Some(exit) if exit.runs_ip() && name.medium() != Medium::Loopback => {
                    return Ok(Some(self.steer(Hop::Attached(name.clone()), *place)));
                }
                _ => return Err((*place, 0)),
            }
        }
        Ok(None)
    }

    fn steer(&mut self, hop: Hop, place: Place) -> Vec<Action> {
        [vec![Action::Cite(place.into())], self.send_by(&[hop], Family::V4, place.into()), vec![Action::Exit]].concat()
    }

    /// Answers 1 unless the packet is for the router itself, or for a reserved address.
    pub(super) fn is_transit(&mut self, table: &TableId) -> Action {
        self.table_question(TableQuestion::IsTransit, table, |this| {
            let (device, routes) = (this.device, this.routes(table));
            let received = routes.iter().filter(|route| route.hops.contains(&Hop::Receive)).map(|route| route.prefix);
            let reserved = routes::reserved(table.family).into_iter().map(|route| route.prefix);
            let own = routes::own_addresses(&device.config, table).map(|(_, own, _)| own.addr());
            let shared = device.shared_in(table).map(|(address, _)| address);
            this.unless_for(table, received.chain(reserved).chain(own.chain(shared).map(IpNet::from)))
        })
    }

    fn lacks_specific_route(&mut self, table: &TableId) -> Action {
        self.table_question(TableQuestion::LacksSpecificRoute, table, |this| {
            let routes = this.routes(table);
            this.unless_for(table, routes.iter().map(|route| route.prefix).filter(|prefix| prefix.prefix_len() > 0))
        })
    }

    /// Answers 1 if the destination is in none of the prefixes.
    fn unless_for(&mut self, table: &TableId, prefixes: impl Iterator<Item = IpNet>) -> Action {
        let rules = prefixes
            .map(|prefix| prefix_rule(table.family.destination(), prefix, ProgramId::NOTHING, Source::default()));
        let yes = self.builder.program([answer(1)]);
        call(self.new_stage("", rules.collect(), (yes, Source::default())))
    }
}

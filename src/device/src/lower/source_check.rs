//! Looks up the route to a packet's source.

use std::collections::HashSet;

use samefate_hsa::{Action, Certainty, Field, Match, Place, ProgramId, Rule, Source, Test};

use super::lowering::{Lowering, RoutesByExit, TableQuestion};
use super::parts::{ANSWER, call, prefix_rule};
use super::questions::answer;
use crate::config::{Hop, Route};
use crate::device::Condition;
use crate::features::security::SourceCheck;
use crate::interface::{Direction, Interface};
use crate::interface_name::InterfaceName;
use crate::routes;
use crate::routing::{Family, TableId};

const FAILS: &str = "the source fails the reverse path check";
/// These answers say what kind of route the config itself has to a source.
const NO_SPECIFIC_ROUTE: u128 = 1;
const STATIC_ROUTE: u128 = 2;

fn source_field(family: Family) -> Field {
    if family == Family::V4 { Field::IP_SRC } else { Field::IPV6_SRC }
}

fn exits(route: &Route) -> impl Iterator<Item = &InterfaceName> {
    route.hops.iter().filter_map(Hop::interface)
}

/// This relies on the order of a table, in which a route follows those whose prefixes hold it.
fn routes_by_exit(routes: &[Route]) -> RoutesByExit {
    let mut found = RoutesByExit::new();
    let mut enclosing: Vec<&Route> = Vec::new();
    for (position, route) in routes.iter().enumerate() {
        while enclosing.pop_if(|outer| !outer.prefix.contains(&route.prefix)).is_some() {}
        for name in exits(route).chain(enclosing.last().into_iter().flat_map(|outer| exits(outer))) {
            let positions = found.entry(name.clone()).or_default();
            positions.extend((positions.last() != Some(&position)).then_some(position));
        }
        enclosing.push(route);
    }
    found
}

/// A host that asks for an address has none yet, and a link-local one has no route.
fn exempt(family: Family) -> Match {
    match family {
        Family::V4 => Match::all([Test::exact(Field::IP_SRC, 0), Test::exact(Field::IP_DST, u32::MAX.into())]),
        Family::V6 => Match::all([Test::masked(Field::IPV6_SRC, 0xfe80 << 112, 0xffc0 << 112)]),
    }
}

impl<'a> Lowering<'a> {
    /// Stops the packets that fail the interface's check.
    pub(super) fn check_source(&mut self, interface: &'a Interface, family: Family) -> Vec<Action> {
        let Some(check) = self.device.config.features.source_check(interface, family) else { return vec![] };
        let mut failure = vec![Action::Exit];
        if let Some(list) = &check.exceptions {
            let is_exception = self.permitted_by(list, Direction::In, check.place);
            failure = self.ask(vec![is_exception], vec![], failure);
        }
        let fail = self.builder.program(failure);
        let table = interface.table(family);
        let mut lookup = vec![self.reverse_lookup(interface, &table, check, fail)];
        if let Some(line) = self.unseen_routes(&table) {
            lookup = self.with_learnt_sources(&table, check, line, lookup, fail);
        }
        vec![Action::Cite(check.place.into()), self.if_else(exempt(family), vec![], lookup)]
    }

    fn reverse_lookup(&mut self, on: &Interface, table: &TableId, check: &SourceCheck, fail: ProgramId) -> Action {
        let own = if check.allows_self_ping { self.self_ping(check.place, fail) } else { fail };
        let key = (table.clone(), check.allows_default, [fail, own]);
        if !check.is_strict
            && let Some(stage) = self.cache.loose_checks.get(&key)
        {
            return stage.clone();
        }
        let routes = self.routes(table);
        let rule = |route: &Route| {
            let counts = check.allows_default || route.prefix.prefix_len() > 0;
            let (program, source) = match exits(route).any(|exit| !check.is_strict || *exit == on.name) {
                true if counts => (ProgramId::NOTHING, route.source),
                _ if route.hops.contains(&Hop::Receive) => (own, route.source.noting(FAILS)),
                _ => (fail, route.source.noting(FAILS)),
            };
            prefix_rule(source_field(table.family), route.prefix, program, source)
        };
        let rules: Vec<Rule> = if check.is_strict {
            let by_interface = self.cache.routes_by_exit.entry(table.clone());
            let positions = by_interface.or_insert_with(|| routes_by_exit(&routes)).get(&on.name);
            positions.into_iter().flatten().filter_map(|&position| routes.get(position)).map(rule).collect()
        } else {
            routes.iter().map(rule).collect()
        };
        let stage = call(self.new_stage("reverse path check", rules, (fail, Source::implied(FAILS))));
        if !check.is_strict {
            self.cache.loose_checks.insert(key, stage.clone());
        }
        stage
    }

    /// Platforms differ on which packets from the router's own addresses count as its pings.
    fn self_ping(&mut self, place: Place, fail: ProgramId) -> ProgramId {
        let (label, wording) = ("a packet from the router's own address", ["refused", "taken for its own ping"]);
        let is_ping = self.holds(Condition::SelfPing, label, wording, Certainty::Zero, place);
        let branch = self.builder.branch(Match::all([is_ping]), ProgramId::NOTHING, fail);
        self.builder.program([branch])
    }

    /// A route that no file gives may override any but a connected one. `known` checks against the config's routes.
    fn with_learnt_sources(
        &mut self,
        table: &TableId,
        check: &SourceCheck,
        line: Place,
        known: Vec<Action>,
        fail: ProgramId,
    ) -> Vec<Action> {
        let (is_loose, by_default) = (!check.is_strict, check.allows_default);
        let discarded = format!("to {}", self.conventions().discard_target);
        let cases = [
            ("through the interface that it came in on", STATIC_ROUTE, true),
            ("through another interface", STATIC_ROUTE, is_loose),
            (&discarded, STATIC_ROUTE, false),
            ("a default route through the interface that it came in on", NO_SPECIFIC_ROUTE, by_default),
            ("a default route through another interface", NO_SPECIFIC_ROUTE, by_default && is_loose),
        ];
        let (key, label) = (Condition::LearntSourceRoute(table.family), "a learnt route to the source");
        let wordings = cases.map(|case| case.0.to_owned()).into();
        let variable = self.one_of(key, label, wordings, Certainty::EveryValue, line.into());
        let failure = self.builder.branch(Match::default(), fail, fail);
        let source = Source::from(line).noting("a learnt route that no file gives");
        let rules = (1..).zip(cases).map(|(value, (_, overrides, passes))| {
            let tests = [Test::range(ANSWER, NO_SPECIFIC_ROUTE, overrides), Test::exact(variable, value)];
            let actions = [answer(0)].into_iter().chain((!passes).then(|| failure.clone()));
            (Match::all(tests), self.builder.program(actions), source)
        });
        let rules = rules.collect();
        let miss = self.builder.program([answer(0)].into_iter().chain(known));
        vec![self.kind_of_source(table), self.first_match("", rules, (miss, Source::default()))]
    }

    fn kind_of_source(&mut self, table: &TableId) -> Action {
        self.table_question(TableQuestion::KindOfSource, table, |this| {
            let fixed: HashSet<_> =
                routes::connected(&this.device.config, table).iter().map(|route| route.prefix).collect();
            let [vague, stated] = [NO_SPECIFIC_ROUTE, STATIC_ROUTE].map(|kind| this.builder.program([answer(kind)]));
            let routes = this.routes(table);
            let rules = routes.iter().filter(|route| route.prefix.prefix_len() > 0).map(|route| {
                let program = if fixed.contains(&route.prefix) { ProgramId::NOTHING } else { stated };
                prefix_rule(source_field(table.family), route.prefix, program, Source::default())
            });
            call(this.new_stage("", rules.collect(), (vague, Source::default())))
        })
    }
}

//! Finds a route of which a formula is true, or shows that there is none.

use itertools::Itertools;
use samefate_device::routing::policy::Attributes;

use super::fact::Fact;
use super::formula::{Formula, Literal};
use super::limits::{Limited, Stopped};
use super::run::RouteSpace;
use super::search::Search;

/// What testing one fact on one route costs, in steps.
const TEST_STEPS: usize = 8;

enum Attempt {
    Found(Attributes),
    /// No route has all of these.
    Impossible(Vec<Literal>),
    /// A route with all of these was neither found nor ruled out.
    Unknown(Vec<Literal>),
}

impl RouteSpace<'_> {
    /// The example departs from `plain` only in the attributes in which it must.
    pub(super) fn example(&mut self, mut routes: Formula, plain: &Attributes) -> Limited<Option<Attributes>> {
        let mut is_sure = true;
        while routes != Formula::NEVER {
            let literals = self.formulas.way(routes, |fact| self.facts.holds(&self.facts.all[fact], plain));
            let ruled_out = match self.attempt(&literals, plain)? {
                Attempt::Found(route) => return Ok(Some(route)),
                Attempt::Impossible(literals) => literals,
                Attempt::Unknown(literals) => {
                    is_sure = false;
                    literals
                }
            };
            let ruled_out = self.formulas.all(&ruled_out)?;
            routes = self.formulas.without(routes, ruled_out)?;
        }
        if is_sure { Ok(None) } else { Err(Stopped::Unsupported) }
    }

    pub(super) fn is_true_of(&self, routes: Formula, route: &Attributes) -> bool {
        self.formulas.holds(routes, |fact| self.facts.holds(&self.facts.all[fact], route))
    }

    /// A search heeds only the literals that an earlier try broke. That keeps it small, and a failure then rules out much.
    fn attempt(&mut self, literals: &[Literal], plain: &Attributes) -> Limited<Attempt> {
        let (mut route, mut heeded) = (plain.clone(), Vec::new());
        // A fact that must hold narrows the search more than one that must not.
        let literals = literals.iter().copied().sorted_by_key(|&(_, holds)| !holds).collect_vec();
        loop {
            self.formulas.meter.spend(TEST_STEPS * (1 + literals.len()))?;
            let facts = &self.facts;
            let is_broken = |&&(fact, holds): &&Literal| facts.holds(&facts.all[fact], &route) != holds;
            // A fact that no search can follow may yet come true along with the others.
            let next = literals.iter().filter(is_broken).min_by_key(|&broken| heeded.contains(broken));
            let Some(&broken) = next else { return Ok(Attempt::Found(route)) };
            let attribute = facts.all[broken.0].attribute();
            let is_repeated = heeded.contains(&broken);
            heeded.push(broken);
            let alike =
                heeded.iter().copied().filter(|&(fact, _)| facts.all[fact].attribute() == attribute).collect_vec();
            if is_repeated {
                return Ok(Attempt::Unknown(alike));
            }
            let wanted: Vec<(&Fact, bool)> = alike.iter().map(|&(fact, holds)| (&facts.all[fact], holds)).collect();
            let mut search = Search { facts, wanted: &wanted, meter: &mut self.formulas.meter };
            if !search.fit(attribute, &mut route, &mut self.automata)? {
                return Ok(Attempt::Impossible(alike));
            }
        }
    }
}

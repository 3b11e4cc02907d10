//! Finds a value of one attribute of which some facts are true, and others false.

mod automaton;
mod communities;
mod numbers;
mod paths;

use samefate_device::routing::policy::Attributes;

pub use self::automaton::Automata;
use super::effect::Attribute;
use super::fact::{Fact, Facts};
use super::limits::{Limited, Meter};

/// The most states of its automata that one search keeps.
const MAX_STATES: usize = 100_000;

pub struct Search<'a> {
    pub facts: &'a Facts,
    /// Each fact, and whether it must hold.
    pub wanted: &'a [(&'a Fact, bool)],
    pub meter: &'a mut Meter,
}

impl Search<'_> {
    /// Changes one attribute of the route. `false` proves that no value fits. After `true`, the value may still break a
    /// fact that no automaton can follow.
    pub fn fit(&mut self, attribute: Attribute, route: &mut Attributes, automata: &mut Automata) -> Limited<bool> {
        match attribute {
            Attribute::Path => self.fit_path(route, automata),
            Attribute::Communities => self.fit_communities(route, automata),
            Attribute::Rest => Ok(true),
            _ => self.fit_number(attribute, route),
        }
    }

    fn is_met_by(&self, route: &Attributes) -> bool {
        self.wanted.iter().all(|&(fact, holds)| self.facts.holds(fact, route) == holds)
    }
}

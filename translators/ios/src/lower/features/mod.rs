//! The steps between an interface's access lists and the route lookup, in IOS's order.

mod conditions;
mod policy;
mod source_check;

use std::collections::{HashMap, HashSet};

use samefate_hsa::{Action, Field};

use super::Lowering;
use crate::config::Interface;
use crate::routes::{Family, TableId};

/// Holds the answer of a stage until the next one has read it. It is zero otherwise, so that paths meet again.
const ANSWER: Field = Field::register(1);

/// What the features share between interfaces.
#[derive(Default)]
pub(super) struct FeatureStages {
    source_checks: source_check::Stages,
    policies: HashMap<(String, TableId), Action>,
    /// By the question that they answer.
    table_questions: HashMap<(&'static str, TableId), Action>,
    missing_names: HashSet<(&'static str, String)>,
    pub(super) probes: Option<Option<Action>>,
}

impl<'a> Lowering<'a> {
    /// Runs the inbound list, which is `filter`, and all else before the route lookup. `Exit` ends the packet.
    pub(super) fn on_arrival(&mut self, interface: &'a Interface, family: Family, filter: Vec<Action>) -> Vec<Action> {
        let mut actions = filter;
        actions.extend(self.check_source(interface, family));
        if family == Family::V4 {
            actions.extend(self.route_by_policy(interface));
        }
        actions
    }

    /// Runs the outbound list, which is `filter`, and all else between lowering the TTL and framing.
    pub(super) fn on_departure(
        &mut self,
        _interface: &'a Interface,
        _family: Family,
        filter: Vec<Action>,
    ) -> Vec<Action> {
        filter
    }
}

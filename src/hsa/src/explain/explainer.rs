//! Gathers the report of one comparison.

use std::collections::HashSet;

use rustc_hash::FxHashMap;

use super::choice::Choices;
use super::describe::Packets;
use super::question::{Method, Probe, Question};
use super::result::{Audit, Cause, Comparison, Condition, Difference, Doubt, Example, Undecided};
use super::witness::Witness;
use crate::kernel::budget::{Exhausted, Limited};
use crate::kernel::compare::{Arrival, Comparator, Ingress, Kind, Word};
use crate::kernel::compose::Exploration;
use crate::kernel::diagram::Node;
use crate::kernel::interpret::Fate;
use crate::kernel::model::Field;

/// A witness with the fates that the interpreter gave it, which differ.
pub(super) type Confirmed = (Witness, [Vec<Fate>; 2]);

/// How the packets of a difference differ, why, and a word that would leave them out.
pub(super) type Label = (Kind, Cause, Option<Word>);

/// The sets of packets that are kept for the claims.
#[derive(Default)]
pub(super) struct ClaimSets {
    /// Each claim's packets, on any port.
    pub packets: Vec<Node>,
    /// The claims that apply to the port in hand, each with its packets there.
    pub here: Vec<(usize, Node)>,
    pub walks: FxHashMap<Probe, Exploration>,
    /// For a field, the addresses in it that no host has.
    pub no_hosts: FxHashMap<Field, Node>,
}

pub(crate) struct Explainer<'a> {
    pub comparator: Comparator<'a>,
    pub(super) question: Question<'a>,
    pub(super) method: Method<'a>,
    pub(super) claim_sets: ClaimSets,
    pub(super) choices: Choices,
    pub(super) doubted: HashSet<Doubt>,
    /// What `on_difference` was told. It is reported only if a limit keeps it from being explained.
    pub(super) first_difference: Option<Difference>,
    /// How many of the ingress ports are compared and explained.
    pub ports_done: usize,
    pub found: Comparison,
}

impl<'a> Explainer<'a> {
    pub fn new(comparator: Comparator<'a>, question: Question<'a>, method: Method<'a>) -> Explainer<'a> {
        let found = Comparison { audits: vec![Audit::default(); method.intent.claims.len()], ..Comparison::default() };
        let (claim_sets, choices, doubted, first_difference) = Default::default();
        Explainer { comparator, question, method, claim_sets, choices, doubted, first_difference, ports_done: 0, found }
    }

    /// Keeps all that was confirmed before a limit ended the work, and says that the rest is not known.
    pub fn give_up(&mut self, limit: Exhausted) {
        if self.found.differences.iter().all(|difference| difference.claim.is_some()) {
            self.found.differences.extend(self.first_difference.take());
        }
        // Only a claim that was audited on every port counts as made.
        self.found.audits.iter_mut().for_each(|audit| audit.changes_something = false);
        let doubt = match limit {
            Exhausted::Time | Exhausted::Cancelled => {
                Doubt::TooSlow { done: self.ports_done, ports: self.comparator.ingresses.len() }
            }
            _ => Doubt::TooLarge,
        };
        self.found.undecided.insert(0, Undecided { doubt, example: None });
    }

    pub(super) fn difference(
        &mut self,
        arrival: Arrival,
        label: Label,
        packets: Node,
        confirmed: Confirmed,
    ) -> Limited<Difference> {
        let store = &mut self.comparator.composer.store;
        let headers = store.project(packets, |field| field != Field::IN_PORT && field.as_variable().is_none())?;
        let packets = Packets::of(headers, self.comparator.universe, self.question.detail, store)?;
        Ok(self.described(arrival, label, packets, confirmed))
    }

    pub(super) fn described(&self, at: Arrival, label: Label, packets: Packets, example: Confirmed) -> Difference {
        let ((kind, cause, word), (witness, fates)) = (label, example);
        let names = &self.comparator.composer.names;
        let conditions = witness.variables.keys().filter_map(|&field| {
            let variable = &names.shared(field)?.variable;
            let value = witness.value_of(field, variable)?;
            let condition = || Condition { label: variable.label.clone(), value, wording: variable.describe(value) };
            names.takes_every_value(variable).then(condition)
        });
        let conditions = conditions.collect();

        Difference {
            kind,
            cause,
            word,
            on_unlisted_ports: matches!(at.ingress, Ingress::Others),
            packets,
            example: Example { ports: witness.ports, header: witness.header },
            conditions,
            fates,
            claim: None,
            outline: None,
        }
    }
}

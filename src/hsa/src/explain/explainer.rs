//! Gathers the report of one comparison.

use std::collections::HashSet;

use rustc_hash::FxHashMap;

use super::choice::Choices;
use super::describe::Packets;
use super::question::{Method, Probe, Question};
use super::result::{Audit, Cause, Comparison, Condition, Difference, Doubt, Earlier, Outline, Undecided};
use super::session;
use super::witness::Witness;
use crate::kernel::budget::{Exhausted, Limited};
use crate::kernel::compare::{Arrival, Comparator, Ingress, Kind, Word};
use crate::kernel::compose::Exploration;
use crate::kernel::diagram::Node;
use crate::kernel::interpret::Fate;
use crate::kernel::model::{EngineKey, Field};
use crate::kernel::sessions::{Later, Sessions};

/// A witness with the fates that the interpreter gave it, which differ.
#[derive(Clone)]
pub(super) struct Confirmed {
    pub witness: Witness,
    pub fates: [Vec<Fate>; 2],
    pub session: Vec<Earlier>,
}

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
    /// For a draft, the outline that the differences of a kind share on the port in hand.
    pub outlines: Vec<(Kind, Outline)>,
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
    /// The steps that may still be taken once a difference is listed, if the list may be partial.
    pub steps_to_list: Option<usize>,
    /// The search of sessions and the packets in hand, while those are not first packets.
    pub(super) later: Option<(Sessions<'a>, Later)>,
}

impl<'a> Explainer<'a> {
    pub fn new(comparator: Comparator<'a>, question: Question<'a>, method: Method<'a>) -> Explainer<'a> {
        let found = Comparison { audits: vec![Audit::default(); method.intent.claims.len()], ..Comparison::default() };
        let (claim_sets, choices, doubted, first_difference) = Default::default();
        Explainer {
            comparator,
            question,
            method,
            claim_sets,
            choices,
            doubted,
            first_difference,
            ports_done: 0,
            found,
            steps_to_list: None,
            later: None,
        }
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

    /// Goes on from what a comparison of first packets found. With `steps_to_list`, the work ends that many steps
    /// after the first session that differs.
    pub fn resume(&mut self, found: Comparison, steps_to_list: Option<usize>) {
        self.doubted = found.undecided.iter().map(|open| open.doubt.clone()).collect();
        self.first_difference = found.differences.iter().find(|difference| difference.claim.is_none()).cloned();
        (self.found, self.steps_to_list, self.ports_done) = (found, steps_to_list, self.comparator.ingresses.len());
    }

    /// As [`give_up`](Self::give_up), when all first packets have been compared.
    pub fn give_up_sessions(&mut self, limit: Exhausted) {
        if matches!(limit, Exhausted::Time | Exhausted::Cancelled) {
            return self.give_up(limit);
        }
        if self.found.differences.iter().all(|difference| difference.claim.is_some()) {
            self.found.differences.extend(self.first_difference.take());
        }
        self.found.undecided.push(Undecided { doubt: Doubt::Sessions, example: None });
    }

    /// The headers with which the packets of a set arrive.
    pub(super) fn arriving(&mut self, packets: Node) -> Limited<Node> {
        let Some((_, later)) = &self.later else { return Ok(packets) };
        let headers = later.form.arriving(packets, &mut self.comparator.composer)?;
        self.comparator.composer.store.and(headers, self.comparator.universe.real)
    }

    /// Picks one of the packets, with the session before it.
    pub(super) fn pick(&mut self, arrival: Arrival, packets: Node) -> Limited<Witness> {
        match &self.later {
            Some((sessions, later)) => session::pick(
                &mut self.comparator.composer,
                sessions,
                &Later { packets, ..later.clone() },
                self.comparator.universe.real,
            ),
            None => Witness::pick(&mut self.comparator.composer, arrival.ingress, packets),
        }
    }

    pub(super) fn difference(
        &mut self,
        arrival: Arrival,
        label: Label,
        packets: Node,
        confirmed: Confirmed,
    ) -> Limited<Difference> {
        let packets = self.arriving(packets)?;
        let store = &mut self.comparator.composer.store;
        let headers = store.project(packets, |field| field != Field::IN_PORT && field.as_variable().is_none())?;
        let packets = Packets::of(headers, self.comparator.universe, self.question.detail, store)?;
        Ok(self.described(arrival, label, packets, confirmed))
    }

    pub(super) fn described(&self, at: Arrival, label: Label, packets: Packets, example: Confirmed) -> Difference {
        let ((kind, cause, word), Confirmed { witness, fates, session }) = (label, example);
        let names = &self.comparator.composer.names;
        let conditions = witness.variables.keys().filter_map(|&field| {
            let variable = &names.shared(field)?.variable;
            let value = witness.value_of(field, variable)?;
            let condition = || Condition { label: variable.label.clone(), value, wording: variable.describe(value) };
            let is_state =
                variable.key.get().is_some_and(|key| matches!(key, EngineKey::Spare(..) | EngineKey::Picked(_)));
            (names.takes_every_value(variable) && !is_state).then(condition)
        });
        let conditions = conditions.collect();

        Difference {
            kind,
            cause,
            word,
            on_unlisted_ports: matches!(at.ingress, Ingress::Others),
            packets,
            session,
            example: witness.example(),
            conditions,
            fates,
            claim: None,
            outline: None,
        }
    }
}

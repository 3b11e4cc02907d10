//! Answers a [`Question`]: the shortcuts narrow it, the kernel compares, and what the kernel finds is explained.

use std::rc::Rc;

use crate::explain::{Cause, Comparison, Doubt, Explainer, Method, Question, Shortcuts, Undecided};
use crate::kernel::budget::{Budget, Limited, Meter};
use crate::kernel::compare::{Comparator, changed_settings};
use crate::kernel::compose::Analysis;
use crate::kernel::diagram::ALL;
use crate::kernel::model::{Field, Match};
use crate::kernel::threads::with_deep_stacks;
use crate::shortcuts::{Bounds, Plan, suspects};

/// A comparison of a sample looks for this many causes on each port.
const SAMPLED_CAUSES: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the scope leaves no packet")]
pub struct NoPackets;

pub fn compare(question: Question) -> Result<Comparison, NoPackets> {
    compare_within(question, Method::default(), &Budget::default())
}

/// Once the budget runs out or is cancelled, the answer has what was confirmed so far, and [`Doubt::TooSlow`].
pub fn compare_within(question: Question, method: Method, budget: &Budget) -> Result<Comparison, NoPackets> {
    let has_intent = method.intent.drafts || !method.intent.claims.is_empty();
    with_deep_stacks(|| {
        let task = Task { question, method, budget, analyses: Analysis::of_both(question.pipelines) };
        if method.shortcuts == Shortcuts::Brief && !has_intent { task.briefly() } else { task.attempt(None, None) }
    })
}

pub(crate) struct Task<'a> {
    pub question: Question<'a>,
    pub method: Method<'a>,
    pub budget: &'a Budget,
    pub analyses: Rc<[Analysis; 2]>,
}

impl Task<'_> {
    /// Tries a full comparison within a limit on steps, then a sample, and then a full one without a limit.
    fn briefly(mut self) -> Result<Comparison, NoPackets> {
        let Question { pipelines, pairs, detail, .. } = self.question;
        let plan = Plan::new(pipelines, &self.analyses, pairs);
        let mut found = self.attempt(Some(plan.first_steps), plan.touched.as_ref())?;
        if found.undecided.iter().all(|open| open.doubt != Doubt::TooLarge) {
            return Ok(found);
        }
        // A difference without a cause is worth another attempt, and stands in if that finds none.
        let take_untraced = |found: &mut Comparison| found.differences.pop_if(|last| last.cause == Cause::Untraced);
        let mut untraced = take_untraced(&mut found);
        if found.differences.is_empty() {
            self.question.detail.causes = SAMPLED_CAUSES;
            found = self.attempt(Some(plan.sample_steps), Some(&plan.sample()))?;
            self.question.detail = detail;
            untraced = untraced.or(take_untraced(&mut found));
            found.differences.iter_mut().for_each(|difference| difference.packets.matches_are_cut = true);
        }
        if found.differences.is_empty() {
            found = self.attempt(None, plan.touched.as_ref())?;
            if found.differences.is_empty() {
                found.differences.extend(untraced);
            }
            return Ok(found);
        }
        found.undecided.retain(|open| open.doubt != Doubt::TooLarge);
        found.undecided.push(Undecided { doubt: Doubt::Unlisted, example: None });
        Ok(found)
    }

    /// Compares the packets that match `only`, or all of them. Past `steps`, the comparison counts as too large.
    pub fn attempt(&self, steps: Option<usize>, only: Option<&Match>) -> Result<Comparison, NoPackets> {
        let Question { pipelines, pairs, coverage, .. } = self.question;
        let Ok(comparator) = Comparator::new(pipelines, self.analyses.clone(), pairs, coverage) else {
            let undecided = vec![Undecided { doubt: Doubt::TooLarge, example: None }];
            return Ok(Comparison { undecided, ..Comparison::default() });
        };
        let mut explainer = Explainer::new(comparator.ok_or(NoPackets)?, self.question, self.method);
        let changed = changed_settings(pipelines).map(|setting| Undecided {
            doubt: Doubt::Setting { why: setting.why.clone(), source: setting.source },
            example: None,
        });
        let is_proven = self.compare_ports(&mut explainer, steps, only).unwrap_or_else(|limit| {
            explainer.give_up(limit);
            false
        });
        let mut found = explainer.found;
        found.undecided.extend(changed);
        // An empty report means equivalence, so only the kernel's proof may leave it empty.
        if !is_proven && found.differences.is_empty() && found.undecided.is_empty() {
            found.undecided.push(Undecided { doubt: Doubt::Unconfirmed, example: None });
        }
        found.differences.sort_by_key(|difference| (difference.kind, difference.word));
        Ok(found)
    }

    /// Returns whether the kernel proved the packets' fates equal.
    fn compare_ports(&self, explainer: &mut Explainer, steps: Option<usize>, only: Option<&Match>) -> Limited<bool> {
        let Comparator { composer, universe, .. } = &mut explainer.comparator;
        let only = only.map_or(Ok(ALL), |only| composer.store.matching(only))?;
        let asked = composer.store.and(universe.covered, only)?;
        let takes_shortcuts = self.method.shortcuts != Shortcuts::None;
        if takes_shortcuts {
            let bounds = Bounds::of(Field::inputs(), asked, &mut composer.store)?;
            bounds.pin_constants(composer);
            bounds.set_rules_aside(composer);
        }
        composer.store.meter = Meter::new(steps, self.budget);
        let arrivals = explainer.comparator.arrivals(asked)?;
        explainer.build_claim_sets()?;

        // A claim is also about packets that don't differ.
        let suspects = if takes_shortcuts && self.method.intent.claims.is_empty() {
            suspects(&mut explainer.comparator, &arrivals)?
        } else {
            let starts = arrivals.iter().flat_map(|arrival| arrival.starts);
            explainer.comparator.composer.prepare_filters(starts.collect())?;
            vec![ALL; arrivals.len()]
        };
        for (arrival, suspects) in arrivals.into_iter().zip(suspects) {
            let discrepancies = explainer.comparator.compare(arrival, suspects)?;
            explainer.select_claims(arrival)?;
            explainer.examine(arrival, discrepancies)?;
            explainer.audit(arrival)?;
            explainer.ports_done += 1;
        }
        let Comparison { differences, undecided, .. } = &explainer.found;
        Ok(differences.is_empty() && undecided.is_empty() && explainer.comparator.is_proven()?)
    }
}

//! Spares work on large devices. After a small edit it looks only at the packets that the edit touches. Where the two
//! have little in common it stops early, since a full list would take long and help nobody.
//!
//! The verdict never depends on it: the work is cut short only once a difference is confirmed.

use rustc_hash::FxHashSet;

use super::{Cause, Comparison, Doubt, Effort, Method, NoPackets, Question, Undecided, edits};
use crate::compose::may_loop;
use crate::describe::Detail;
use crate::exhausted::Budget;
use crate::field::Field;
use crate::matching::{Match, Test};
use crate::pipeline::{Pipeline, Rule};

/// Fewer rules than this, on both sides together, are compared in full in a moment.
const LARGE: usize = 1000;
/// In nodes made. A proof or a small edit stays well within these.
const BASE_STEPS: usize = 3_000_000;
const STEPS_PER_RULE: usize = 10;
const STEPS_IF_UNLIKE: usize = 300_000;
/// Rules of each side that are looked for on the other.
const PROBES: usize = 30;
/// One in so many of those lends its destination to a sample. Strides are odd, since permits and denies may alternate.
const SAMPLE_STRIDE: usize = 11;
const SAMPLED_CAUSES: usize = 2;

pub(super) fn compare(question: Question, method: Method, budget: &Budget) -> Result<Comparison, NoPackets> {
    let attempt = |steps, sample: Option<&Match>| super::attempt(question, method, Effort { budget, steps, sample });
    let rules: usize = question.pipelines.iter().map(|it| it.rule_count()).sum();
    let touched = (rules >= LARGE).then(|| edits::touched(&question)).flatten();
    // A loop is reported even where both sides have it.
    let touched = touched.filter(|_| !may_loop(question.pipelines[1]));
    let probes = question.pipelines.map(probes);
    let is_unlike = |side: usize| many_are_absent(&probes[side], question.pipelines[1 - side]);
    let steps = BASE_STEPS + STEPS_PER_RULE * rules;
    let first_steps = if touched.is_none() && is_unlike(0) && is_unlike(1) { STEPS_IF_UNLIKE } else { steps };
    let mut found = attempt(Some(first_steps), touched.as_ref())?;
    if found.undecided.iter().all(|it| it.doubt != Doubt::TooLarge) {
        return Ok(found);
    }
    // A difference without a cause is worth another attempt, and stands in if that finds none.
    let take_untraced = |found: &mut Comparison| found.differences.pop_if(|it| it.cause == Cause::Untraced);
    let mut untraced = take_untraced(&mut found);
    if found.differences.is_empty() {
        let sampled = probes.iter().flat_map(|it| it.iter().step_by(SAMPLE_STRIDE));
        let sample = Match::default().and_any(sampled.map(|it| Match::all([it.0])));
        let question = Question { detail: Detail { causes: SAMPLED_CAUSES, ..question.detail }, ..question };
        found = super::attempt(question, method, Effort { budget, steps: Some(steps), sample: Some(&sample) })?;
        untraced = untraced.or(take_untraced(&mut found));
        found.differences.iter_mut().for_each(|difference| difference.packets.matches_are_cut = true);
    }
    if found.differences.is_empty() {
        found = attempt(None, touched.as_ref())?;
        if found.differences.is_empty() {
            found.differences.extend(untraced);
        }
        return Ok(found);
    }
    found.undecided.retain(|it| it.doubt != Doubt::TooLarge);
    found.undecided.push(Undecided { doubt: Doubt::Unlisted, example: None });
    Ok(found)
}

/// What a rule asks of the destination and the source, which is the same in any vendor's spelling.
type Addresses = (Test, Option<Test>);

fn addresses(rule: &Rule) -> Option<Addresses> {
    let test = |field| rule.matches.tests.iter().find(|test| test.field() == field && !test.accepts(0)).copied();
    Some((test(Field::IP_DST)?, test(Field::IP_SRC)))
}

fn rules(pipeline: &Pipeline) -> impl Iterator<Item = &Rule> {
    pipeline.stages.iter().flat_map(|stage| &stage.rules)
}

/// Those of a few rules, spread over all stages.
fn probes(pipeline: &Pipeline) -> Vec<Addresses> {
    rules(pipeline).step_by((pipeline.rule_count() / PROBES) | 1).filter_map(addresses).collect()
}

fn many_are_absent(probes: &[Addresses], other: &Pipeline) -> bool {
    let mut absent: FxHashSet<Addresses> = probes.iter().copied().collect();
    let enough = absent.len() / 3;
    !rules(other).filter_map(addresses).any(|it| absent.remove(&it) && absent.len() <= enough)
}

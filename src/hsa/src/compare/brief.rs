//! Stops early where two large devices have little in common, since a full list would take long and help nobody.
//!
//! The verdict never depends on it: the work is cut short only once a difference is confirmed.

use super::{Comparison, Doubt, Effort, Intent, NoPackets, Question, Undecided, compare_within};
use crate::field::Field;
use crate::matching::Match;
use crate::pipeline::Pipeline;

/// In nodes made. A proof or a small edit stays well within these.
const BASE_STEPS: usize = 3_000_000;
const STEPS_PER_RULE: usize = 10;
const SAMPLES_PER_SIDE: usize = 3;

/// As [`compare`](super::compare), but it may list only some differences, and then adds [`Doubt::Unlisted`].
pub fn compare_briefly(question: Question) -> Result<Comparison, NoPackets> {
    let attempt = |steps, sample: Option<&Match>| compare_within(question, Intent::default(), Effort { steps, sample });
    let steps = BASE_STEPS + STEPS_PER_RULE * question.pipelines.iter().map(|it| it.rule_count()).sum::<usize>();
    let is_cut = |found: &Comparison| found.undecided.iter().any(|it| it.doubt == Doubt::TooLarge);
    let mut found = attempt(Some(steps), None)?;
    if !is_cut(&found) {
        return Ok(found);
    }
    if found.differences.is_empty() {
        let sample = Match::default().and_any(question.pipelines.into_iter().flat_map(destinations));
        found = attempt(Some(steps), Some(&sample))?;
    }
    if found.differences.is_empty() {
        return attempt(None, None);
    }
    found.undecided.retain(|it| it.doubt != Doubt::TooLarge);
    found.undecided.push(Undecided { doubt: Doubt::Unlisted, example: None });
    Ok(found)
}

/// Those of a few rules, spread over the longest stage.
fn destinations(pipeline: &Pipeline) -> Vec<Match> {
    let rules = pipeline.stages.iter().map(|stage| &stage.rules[..]).max_by_key(|it| it.len()).unwrap_or_default();
    let tests = rules.chunks(rules.len() / SAMPLES_PER_SIDE + 1).filter_map(|rules| {
        let mut tests = rules.iter().flat_map(|rule| &rule.matches.tests);
        tests.find(|test| test.field() == Field::IP_DST && !test.accepts(0))
    });
    tests.map(|test| Match::all([*test])).collect()
}

//! Compares two networks in each outcome of the elections that no config settles.

use samefate_network::roles::{Scenario, scenarios};

use super::networks::{Networks, States};
use crate::diff::outcome::Outcome;
use crate::error::Error;

pub(super) fn compare_each(
    networks: &Networks,
    states: &mut States,
    mut compare: impl FnMut(&States) -> Result<Outcome, Error>,
) -> Result<Outcome, Error> {
    let sides = [0, 1].map(|side| (networks.topology(side), states[side].down()));
    let found = scenarios(sides, networks.question.options.end_to_end);
    let mut all: Option<Outcome> = None;
    for Scenario { ties, given } in found.all {
        states.iter_mut().zip(ties).for_each(|(state, ties)| state.break_ties(ties));
        let mut outcome = compare(states)?;
        outcome.differences.iter_mut().for_each(|difference| difference.given.extend_from_slice(&given));
        all = Some(match all {
            None => outcome,
            Some(first) => add_new(first, outcome),
        });
    }
    let doubt = |(side, device, source): (usize, usize, _)| {
        let why = "an election has too many ties to try each outcome; give the switches or routers priorities";
        networks.doubt(Some(&networks.topology(side).nodes[device].name), why, source)
    };
    Ok(all.unwrap_or_default().with_doubts(found.left_out.into_iter().map(doubt).collect()))
}

/// Breaks the ties of both sides alike, so that the sides can be set side by side.
pub(super) fn break_as_usual(networks: &Networks, states: &mut States) {
    let sides = [0, 1].map(|side| (networks.topology(side), states[side].down()));
    if let Some(Scenario { ties, .. }) = scenarios(sides, false).all.into_iter().next() {
        states.iter_mut().zip(ties).for_each(|(state, ties)| state.break_ties(ties));
    }
}

/// What shows in one outcome would show again in the others.
fn add_new(known: Outcome, other: Outcome) -> Outcome {
    let Outcome { mut differences, undecided, evidence, proved_ignoring, .. } = other;
    differences.retain(|difference| !known.shows_cause_of(difference));
    known.merge(Outcome { differences, undecided, evidence, proved_ignoring, ..Outcome::default() })
}

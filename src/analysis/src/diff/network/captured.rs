//! Compares again with computed routes, where captured tables leave something undecided.

use itertools::Itertools;

use super::compare_linked;
use super::networks::Networks;
use crate::captures;
use crate::diff::outcome::Outcome;
use crate::diff::pairing::DevicePair;
use crate::diff::question::Question;
use crate::error::Error;
use crate::notes::Note;

/// Returns the outcome `as_captured`, unless the computed routes say more.
pub(super) fn decide_by_configs(networks: Networks, as_captured: Outcome) -> Result<Outcome, Error> {
    let (pairs, question) = (networks.pairs, networks.question);
    if as_captured.undecided.is_empty() || !question.devices.iter().any(|side| captures::has_any(side)) {
        return Ok(as_captured);
    }
    let Some(devices) =
        &captures::without_explained(question.devices, pairs.iter().map(|pair| pair.ids), &networks.sides)
    else {
        return Ok(as_captured);
    };
    drop(networks);
    let with_computed = |pair: &DevicePair| DevicePair {
        ids: pair.ids,
        devices: [0, 1].map(|side| pair.ids[side].map(|id| &devices[side][id])),
        stated: pair.stated.clone(),
        is_applied_to: pair.is_applied_to,
    };
    let pairs = pairs.iter().map(with_computed).collect_vec();
    let mut computed = compare_linked(&Networks::link(&pairs, Question { devices, ..question })?)?;
    let differs = |outcome: &Outcome| !outcome.differences.is_empty() || !outcome.announcements.is_empty();
    if !computed.undecided.is_empty() && (!differs(&computed) || differs(&as_captured)) {
        return Ok(as_captured);
    }
    let text = "the configs give the captured route tables, so the routes of both sides are computed".into();
    computed.notes.push(Note { kind: "computed tables".into(), text });
    Ok(computed)
}

//! `accept`: changed lines that stay undecided, and that the user vouches for.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use samefate_hsa::Opaque;
use serde::Deserialize;

use super::file::Intent;
use crate::diff::answer::{AcceptedLine, Undecided};
use crate::diff::describe::CHANGED_ACTION;
use crate::diff::subject::Prepared;
use crate::sources::Sources;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Accepted {
    /// The line as reports quote it, so that the file holds no secret.
    pub line: String,
    pub device: Option<String>,
    pub reason: String,
}

impl Accepted {
    fn covers(&self, doubt: &Undecided) -> bool {
        let words = |text: &str| text.split_whitespace().map(str::to_lowercase).collect_vec();
        let is_here = |name: &String| doubt.device.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name.trim()));
        doubt.is_of_a_change
            && self.device.as_ref().is_none_or(is_here)
            && doubt.line.text.as_ref().is_some_and(|text| words(text) == words(&self.line))
    }
}

/// Takes out the changed opaque actions that are accepted, since they would hide every other change to the packets
/// that meet them. Returns a doubt for each.
pub(in crate::diff) fn take_out(
    intent: &Intent,
    prepared: &mut Prepared,
    device: &str,
    sources: &Sources,
) -> Vec<Undecided> {
    if intent.accepted.is_empty() {
        return vec![];
    }
    let keys = prepared.pipelines().map(|side| side.opaques().iter().map(|action| action.key.clone()).collect());
    let (keys, mut doubts): ([HashSet<_>; 2], _) = (keys, Vec::new());
    for (side, pipeline) in prepared.pipelines.iter_mut().enumerate() {
        Arc::make_mut(pipeline).skip_opaques(|action @ Opaque { key, why, source, .. }| {
            if keys[1 - side].contains(key) || action.is_unseen() {
                return false;
            }
            let doubt = Undecided::at(Some(device), format!("{CHANGED_ACTION}: {why}"), *source, sources);
            let doubt = Undecided { is_of_a_change: true, ..doubt };
            let is_accepted = intent.accepted.iter().any(|accepted| accepted.covers(&doubt));
            doubts.extend(is_accepted.then_some(doubt));
            is_accepted
        });
    }
    doubts.into_iter().unique_by(|doubt| doubt.line.clone()).collect()
}

/// Marks the doubts that are accepted, and lists each entry with those that it covers.
pub(super) fn mark(intent: &Intent, undecided: &mut [Undecided]) -> Vec<AcceptedLine> {
    let listed = |accepted @ Accepted { line, device, reason }: &Accepted| {
        let covered = undecided.iter().positions(|doubt| accepted.covers(doubt)).collect_vec();
        covered.iter().for_each(|&index| undecided[index].is_accepted = true);
        AcceptedLine { line: line.clone(), device: device.clone(), reason: reason.clone(), undecided: covered }
    };
    intent.accepted.iter().map(listed).collect()
}

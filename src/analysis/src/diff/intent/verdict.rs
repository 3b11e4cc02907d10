//! Sorts the intended changes and the differences into expected, unexpected and missing.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::evidence::Evidence;
use super::file::{Becomes, Intent};
use super::{accept, announcements};
use crate::device::NamedDevice;
use crate::diff::announcements::AnnouncementChange;
use crate::diff::answer::{Difference, IntentAnswer, ListedChange, MissingChange, Undecided, Witness};
use crate::error::{Code, Error, name_hint};
use crate::verdict::Verdict;
use crate::yaml::Step;

/// Adds the doubts about stated fates to `undecided`. `devices` are all those that were compared.
pub(in crate::diff) fn judge(
    intent: &Intent,
    evidence: Evidence,
    (differences, announced): (&[Difference], &mut [AnnouncementChange]),
    undecided: &mut Vec<Undecided>,
    devices: &[&NamedDevice],
    is_end_to_end: bool,
) -> Result<IntentAnswer, Error> {
    for (index, change) in intent.changes.iter().enumerate() {
        if let Some(nth) = (0..change.at.len()).find(|&nth| !evidence.found.contains(&(index, nth))) {
            let (message, hint) = why_unknown(&change.at[nth], devices, is_end_to_end);
            return Err(intent.error(Code::UndefinedName, index, "at", message).hint(hint));
        }
    }
    let witness = |details: &Difference, difference| Witness { difference, details: details.clone() };
    let breaches = evidence.breaches.iter().sorted_by_key(|(_, breach)| breach.failed.down.len());
    let breaches = breaches.unique_by(|(change, breach)| (change, &breach.device, &breach.in_port));
    let mut breaches = breaches.map(|(change, breach)| (*change, witness(breach, None))).into_group_map();
    // The first doubt about each change is kept.
    let doubts: BTreeMap<usize, Undecided> = evidence.doubts.into_iter().rev().collect();
    let mut covered = differences.iter().map(|difference| difference.expected_by.as_deref()).zip(0..).into_group_map();
    let unexpected = covered.remove(&None).unwrap_or_default().into_iter();
    let unexpected = unexpected.map(|index: usize| witness(&differences[index], Some(index))).collect_vec();

    let (file, accepted) = (&intent.document.path, accept::mark(intent, undecided));
    let is_open = |doubt: &Undecided| !doubt.is_accepted;
    let (mut expected, mut missing, mut unconfirmed) = (vec![], vec![], vec![]);
    for (index, change) in intent.changes.iter().enumerate() {
        let listed = ListedChange {
            name: change.name.clone(),
            at: change.at.clone(),
            packets: change.packets.iter().map(|(text, _)| text.clone()).collect(),
            becomes: change.becomes.as_ref().map(Becomes::to_string),
            differences: covered.remove(&Some(&change.name)).unwrap_or_default(),
            announcements: vec![],
        };
        let counterexamples = breaches.remove(&index).unwrap_or_default();
        let (is_made, is_doubted) = (evidence.made.contains(&index), doubts.contains_key(&index));
        let why = if !counterexamples.is_empty() {
            match &change.becomes {
                Some(Becomes::Drop) => "some of its packets are not dropped".into(),
                Some(Becomes::ForwardTo(port)) => format!("some of its packets are not forwarded to {port} alone"),
                _ => "some of its packets are not forwarded".into(),
            }
        } else if is_made && !is_doubted {
            expected.push(listed);
            continue;
        } else if is_doubted || undecided.iter().any(is_open) {
            // What can't be decided may be the change.
            unconfirmed.push(listed);
            continue;
        } else {
            "none of its packets in scope changed its fate in this way".into()
        };
        let line = intent.document.line(&[Step::Key("changes"), Step::Item(index)]);
        missing.push(MissingChange { change: listed, why, file: file.clone(), line, counterexamples });
    }
    undecided.extend(doubts.into_values());
    let has_doubts = undecided.iter().any(is_open);
    let mut answer = IntentAnswer {
        verdict: Verdict::Holds,
        file: file.clone(),
        expected,
        unexpected,
        unexpected_announcements: vec![],
        missing,
        undecided: unconfirmed,
        accepted,
    };
    announcements::judge(&intent.announcements, announced, has_doubts, &intent.document, &mut answer);
    if !(answer.unexpected.is_empty() && answer.unexpected_announcements.is_empty() && answer.missing.is_empty()) {
        answer.verdict = Verdict::Fails;
    } else if has_doubts {
        answer.verdict = Verdict::Inconclusive;
    }
    Ok(answer)
}

/// The message and the hint for a name in `at` that no comparison found.
fn why_unknown(name: &str, devices: &[&NamedDevice], is_end_to_end: bool) -> (String, String) {
    let device_names = devices.iter().map(|device| device.name.as_str()).unique();
    let (owner, port) = name.split_once(':').map_or((None, name), |(owner, port)| (Some(owner), port));
    let may_own = |device: &&&NamedDevice| owner.is_none_or(|owner| device.name.eq_ignore_ascii_case(owner.trim()));
    let owners = devices.iter().filter(may_own).collect_vec();
    if let (Some(owner), []) = (owner, &owners[..]) {
        return (format!("no device {owner} is compared"), name_hint(owner, device_names));
    }
    if is_end_to_end && owners.iter().any(|device| device.has_port(port) || device.name.eq_ignore_ascii_case(name)) {
        return (format!("{name} is not on the network's edge"), "leave out --end-to-end".into());
    }
    let ports = owners.iter().flat_map(|device| device.ports()).map(|port| port.name).unique().collect_vec();
    let mut known = ports.iter().map(String::as_str).collect_vec();
    if owner.is_none() {
        known.extend(device_names);
    }
    (format!("there is no port {name} that a packet can arrive on"), name_hint(port, known))
}

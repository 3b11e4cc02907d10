//! Gathers what each comparison says of the changes, and sorts it into expected, unexpected and missing.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use samefate_hsa::Audit;
use serde::Serialize;

use super::{Becomes, Claims, Intent};
use crate::device::NamedDevice;
use crate::diff::Findings;
use crate::diff::findings::{Entry, Failed, Open};
use crate::diff::narrator::Narrator;
use crate::error::Error;
use crate::fate::FateView;
use crate::page::counted;
use crate::report::Verdict;
use crate::yaml::Step;

/// What some comparisons say, by the places of the changes.
#[derive(Clone, Default)]
pub(in crate::diff) struct Tally {
    found: BTreeSet<(usize, usize)>,
    changed: BTreeSet<usize>,
    /// Packets that lack the stated fate.
    pub breaches: Vec<(usize, Entry)>,
    pub doubts: Vec<(usize, Open)>,
}

#[derive(Clone, Serialize)]
pub(in crate::diff) struct Judgement {
    pub verdict: Verdict,
    pub file: String,
    pub expected: Vec<Named>,
    pub unexpected: Vec<Fact>,
    pub missing: Vec<Missing>,
    pub undecided: Vec<Named>,
}

/// A change, as its file gives it.
#[derive(Clone, Serialize)]
pub(in crate::diff) struct Named {
    pub name: String,
    pub at: Vec<String>,
    pub packets: Vec<String>,
    pub becomes: Option<String>,
    /// The places of its entries in `differences`.
    pub differences: Vec<usize>,
}

#[derive(Clone, Serialize)]
pub(in crate::diff) struct Missing {
    #[serde(flatten)]
    pub change: Named,
    pub why: String,
    pub file: String,
    pub line: u32,
    pub counterexamples: Vec<Fact>,
}

/// Some packets on one port, and what happens to one of them.
#[derive(Clone, Serialize)]
pub(in crate::diff) struct Fact {
    #[serde(flatten)]
    difference: Option<Reference>,
    device: String,
    in_port: String,
    summary: Vec<String>,
    example: String,
    given: Vec<String>,
    after: Vec<FateView>,
    #[serde(flatten)]
    failed: Failed,
    #[serde(skip)]
    pub entry: Entry,
}

#[derive(Clone, Serialize)]
struct Reference {
    difference: usize,
    kind: &'static str,
    cause: String,
}

impl Judgement {
    /// `causes` counts the unexpected ones.
    pub fn meaning(&self, causes: usize) -> String {
        let faults = [(causes, "unexpected difference"), (self.missing.len(), "missing change")].into_iter();
        match self.verdict {
            Verdict::Holds => format!("{}, and no other difference", counted(self.expected.len(), "change")),
            Verdict::Fails => faults.filter(|it| it.0 > 0).map(|(count, what)| counted(count, what)).join(" and "),
            _ => "nothing is confirmed against the intent, but some packets can't be decided".into(),
        }
    }
}

impl Fact {
    fn of(entry: &Entry, difference: Option<usize>) -> Fact {
        let Entry { device, in_port, summary, example, given, after, failed, kind_name, title, .. } = entry.clone();
        let difference = difference.map(|difference| Reference { difference, kind: kind_name, cause: title });
        Fact { difference, device, in_port, summary, example, given, after, failed, entry: entry.clone() }
    }
}

impl Tally {
    pub fn of(intent: &Intent, claims: &Claims, audits: &[Audit], narrator: &Narrator) -> Tally {
        let mut tally = Tally { found: claims.found.iter().copied().collect(), ..Tally::default() };
        for (&change, audit) in claims.changes.iter().zip(audits) {
            tally.changed.extend(audit.changes_something.then_some(change));
            tally.breaches.extend(audit.breaches.iter().map(|breach| (change, narrator.entry(breach))));
            if let Some((why, source, example)) = &audit.doubt {
                let why = format!("whether `{}` has its stated fate: {why}", intent.changes[change].name);
                tally.doubts.push((change, narrator.open_at(why, *source, Some(example))));
            }
        }
        tally
    }

    /// Forwarding is asked only of a network in which no link has failed.
    pub fn under_failures(self, intent: &Intent) -> Tally {
        let Tally { changed, mut breaches, mut doubts, .. } = self;
        let is_drop = |change: usize| intent.changes[change].becomes == Some(Becomes::Drop);
        breaches.retain(|it| is_drop(it.0));
        doubts.retain(|it| is_drop(it.0));
        Tally { changed, breaches, doubts, found: BTreeSet::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.found.len() + self.changed.len() + self.breaches.len() + self.doubts.len() == 0
    }

    pub fn add(&mut self, other: Tally) {
        self.found.extend(other.found);
        self.changed.extend(other.changed);
        self.breaches.extend(other.breaches);
        self.doubts.extend(other.doubts);
    }
}

impl Intent {
    /// Adds its own doubts to the findings.
    pub fn judge(&self, tally: Tally, all: &mut Findings, devices: &[&NamedDevice]) -> Result<Judgement, Error> {
        for (index, change) in self.changes.iter().enumerate() {
            if let Some((_, name)) = change.at.iter().enumerate().find(|it| !tally.found.contains(&(index, it.0))) {
                return Err(self.unknown(index, name, devices, all.end_to_end));
            }
        }
        let place = |(change, entry): &&(usize, Entry)| (*change, entry.device.clone(), entry.in_port.clone());
        let breaches = tally.breaches.iter().sorted_by_key(|it| it.1.failed.down.len()).unique_by(place);
        let mut breaches = breaches.map(|(change, entry)| (*change, Fact::of(entry, None))).into_group_map();
        let doubts: BTreeMap<usize, Open> = tally.doubts.into_iter().rev().collect();
        let mut places = all.differences.iter().map(|it| it.expected_by.as_deref()).zip(0..).into_group_map();
        let unexpected = places.remove(&None).unwrap_or_default().into_iter();
        let unexpected = unexpected.map(|at: usize| Fact::of(&all.differences[at], Some(at))).collect_vec();

        let (mut expected, mut missing, mut undecided) = (vec![], vec![], vec![]);
        for (index, change) in self.changes.iter().enumerate() {
            let named = Named {
                name: change.name.clone(),
                at: change.at.clone(),
                packets: change.packets.iter().map(|it| it.0.clone()).collect(),
                becomes: change.becomes.as_ref().map(Becomes::words),
                differences: places.remove(&Some(&change.name)).unwrap_or_default(),
            };
            let counterexamples = breaches.remove(&index).unwrap_or_default();
            let is_absent = !tally.changed.contains(&index);
            let why = match &change.becomes {
                Some(Becomes::Drop) if !counterexamples.is_empty() => "some of its packets are not dropped".into(),
                Some(Becomes::ForwardTo(port)) if !counterexamples.is_empty() => {
                    format!("some of its packets are not forwarded to {port} alone")
                }
                _ if !counterexamples.is_empty() => "some of its packets are not forwarded".into(),
                // What can't be decided may be the change.
                _ if is_absent && all.undecided.is_empty() && !doubts.contains_key(&index) => {
                    "none of its packets in scope changed its fate in this way".into()
                }
                _ => {
                    if is_absent || doubts.contains_key(&index) { &mut undecided } else { &mut expected }.push(named);
                    continue;
                }
            };
            let line = self.document.line(&[Step::Key("changes"), Step::Item(index)]);
            missing.push(Missing { change: named, why, file: self.path().into(), line, counterexamples });
        }
        all.undecided.extend(doubts.into_values());
        let verdict = match (unexpected.is_empty() && missing.is_empty(), all.undecided.is_empty()) {
            (false, _) => Verdict::Fails,
            (true, false) => Verdict::Inconclusive,
            (true, true) => Verdict::Holds,
        };
        Ok(Judgement { verdict, file: self.path().into(), expected, unexpected, missing, undecided })
    }
}

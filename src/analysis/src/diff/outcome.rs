//! What a comparison gives: for one pair of devices, and for all of them.

use std::collections::BTreeSet;

use samefate_hsa::Word;
use samefate_network::Basis;
use serde::Serialize;

use super::account::SetAside;
use super::findings::{Entry, Open};
use super::intent::{Judgement, Tally};
use super::network;
use crate::notes::{Note, Unchanged};
use crate::report::Verdict;

#[derive(Clone, Serialize)]
pub(super) struct PortPair {
    pub device: String,
    pub before: String,
    pub after: String,
    #[serde(skip)]
    pub basis: Basis,
}

#[derive(Default, Serialize)]
pub(super) struct Findings {
    pub verdict: Option<Verdict>,
    pub ignored: Vec<&'static str>,
    pub scope: String,
    pub end_to_end: bool,
    /// What `--failures` covered.
    pub link_states: Option<network::Covered>,
    pub ports: Vec<PortPair>,
    pub differences: Vec<Entry>,
    pub undecided: Vec<Open>,
    /// The changed lines that are inert.
    pub set_aside: Vec<SetAside>,
    /// Words that, added to `--ignore`, were shown to make the sides equivalent.
    pub equivalent_ignoring: Vec<&'static str>,
    /// Only with `--expect`.
    pub intent: Option<Judgement>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub warnings: Vec<String>,
    /// A port's name needs its device's.
    #[serde(skip)]
    pub has_several_devices: bool,
}

impl Findings {
    /// Without `--expect`, all the differences.
    pub fn unexpected(&self) -> impl Iterator<Item = &Entry> {
        self.differences.iter().filter(|entry| entry.expected_by.is_none())
    }

    /// What decides the exit status.
    pub fn outcome(&self) -> Option<Verdict> {
        self.intent.as_ref().map(|it| it.verdict).or(self.verdict)
    }
}

/// What the comparison of one pair of devices gives.
#[derive(Clone, Default)]
pub(super) struct Outcome {
    pub ports: Vec<PortPair>,
    pub differences: Vec<Entry>,
    pub undecided: Vec<Open>,
    pub warnings: Vec<Note>,
    pub notes: Vec<Note>,
    pub unchanged: Vec<Unchanged>,
    pub tally: Tally,
    /// The further words under which the devices are equivalent, if there are such.
    pub excuses: Option<BTreeSet<Word>>,
}

impl Outcome {
    pub fn equivalent() -> Outcome {
        Outcome { excuses: Some(BTreeSet::new()), ..Outcome::default() }
    }

    pub fn doubting(mut self, doubts: Vec<Open>) -> Outcome {
        self.excuses = self.excuses.filter(|_| doubts.is_empty());
        self.undecided.extend(doubts);
        self
    }
}

//! What one comparison found, and how the findings of several add up.

use std::collections::BTreeSet;

use samefate_hsa::Word;

use super::announcements::AnnouncementChange;
use super::answer::{Difference, LinkStates, PortPair, Undecided};
use super::intent::Evidence;
use super::overview::Overview;
use crate::notes::{Note, Unchanged};

#[derive(Clone, Default)]
pub(super) struct Outcome {
    pub ports: Vec<PortPair>,
    pub differences: Vec<Difference>,
    pub announcements: Vec<AnnouncementChange>,
    pub undecided: Vec<Undecided>,
    pub warnings: Vec<Note>,
    pub notes: Vec<Note>,
    pub unchanged: Vec<Unchanged>,
    pub evidence: Evidence,
    /// A device that was compared keeps state between packets.
    pub tracks_connections: bool,
    /// What `--failures` covered. Only the sum over all states has it.
    pub link_states: Option<Box<LinkStates>>,
    /// Only the comparison of two networks with no failure has this.
    pub overview: Option<Box<Overview>>,
    /// The further words of `--ignore` under which equivalence was proved. An empty set is a proof of what was asked,
    /// and `None` is no proof at all.
    pub proved_ignoring: Option<BTreeSet<Word>>,
}

impl Outcome {
    pub fn equivalent() -> Outcome {
        Outcome { proved_ignoring: Some(BTreeSet::new()), ..Outcome::default() }
    }

    pub fn is_proved(&self) -> bool {
        self.proved_ignoring.as_ref().is_some_and(BTreeSet::is_empty)
    }

    /// Any doubt takes the proof away.
    pub fn with_doubts(mut self, doubts: Vec<Undecided>) -> Outcome {
        if !doubts.is_empty() {
            self.proved_ignoring = None;
        }
        self.undecided.extend(doubts);
        self
    }

    pub fn with_announcements(mut self, changes: Vec<AnnouncementChange>) -> Outcome {
        if !changes.is_empty() {
            self.proved_ignoring = None;
        }
        self.announcements.extend(changes);
        self
    }

    /// The sum is proved only where both parts are, and under the words of both.
    pub fn merge(mut self, other: Outcome) -> Outcome {
        self.ports.extend(other.ports);
        self.differences.extend(other.differences);
        self.announcements.extend(other.announcements);
        self.undecided.extend(other.undecided);
        self.warnings.extend(other.warnings);
        self.notes.extend(other.notes);
        self.unchanged.extend(other.unchanged);
        self.evidence.add(other.evidence);
        self.overview = self.overview.or(other.overview);
        self.tracks_connections |= other.tracks_connections;
        self.proved_ignoring = self.proved_ignoring.zip(other.proved_ignoring).map(|(own, more)| &own | &more);
        self
    }

    pub fn shows_cause_of(&self, other: &Difference) -> bool {
        let is_alike = |own: &Difference| {
            (own.kind, &own.cause, &own.expected_by) == (other.kind, &other.cause, &other.expected_by)
        };
        self.differences.iter().any(is_alike)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_is_proved_only_under_the_words_of_all_its_parts() {
        let ignoring = |word| Outcome { proved_ignoring: Some([word].into()), ..Outcome::default() };
        assert!(Outcome::equivalent().merge(Outcome::equivalent().with_doubts(vec![])).is_proved());

        let sum = ignoring(Word::Ttl).merge(Outcome::equivalent()).merge(ignoring(Word::Ipv6));
        assert!(!sum.is_proved());
        assert_eq!(sum.proved_ignoring, Some([Word::Ttl, Word::Ipv6].into()));

        let doubted = Outcome::equivalent().with_doubts(vec![Undecided::default()]);
        assert_eq!(sum.merge(doubted).proved_ignoring, None);
    }
}

//! Finds the `--ignore` words under which two devices that differ would be equivalent.

use std::collections::BTreeSet;

use samefate_hsa::{Comparison, Coverage, Detail, Doubt, Field, Kind, Word};

use super::job::Job;
use super::narrator::expires_on_one_side;
use super::prepare::Prepared;
use crate::device::Model;

/// Enough to tell which word covers each difference.
const BARE: Detail = Detail { causes: 12, rows: 1, matches: 0 };

impl Job<'_> {
    fn are_routers(&self) -> bool {
        self.devices.iter().all(|device| device.is_some_and(|device| matches!(device.model, Model::Configured(_))))
    }

    /// Leaves out what the differences suggest and compares again, since one can hide another.
    pub(super) fn excuses(
        &self,
        mut found: Comparison,
        mut prepared: Prepared,
        asked: &Coverage,
    ) -> Option<BTreeSet<Word>> {
        let mut coverage = asked.clone();
        while !(found.differences.is_empty() && found.undecided.is_empty()) {
            // Where the sides have little in common, looking further takes long and finds no excuse.
            let is_brief = found.undecided.iter().any(|undecided| undecided.doubt == Doubt::Unlisted);
            if is_brief
                && !prepared.macs_differ
                && found.differences.iter().any(|it| it.word.is_none() && it.kind <= Kind::Elsewhere)
            {
                return None;
            }
            let rewrites = |field| found.differences.iter().any(|difference| difference.kind == Kind::Rewritten(field));
            let symbolic = found.undecided.iter().any(|undecided| undecided.doubt == Doubt::SymbolicMac);
            let own_macs = prepared.macs_differ || rewrites(Field::ETH_SRC);
            // A frame for another MAC goes to another neighbour. `mac` would hide that, so it serves only where flows
            // spell out the MAC of a next hop that a router's files don't give.
            let is_readdressed = [Field::ETH_SRC, Field::ETH_DST, Field::NEXT_HOP].into_iter().any(rewrites);
            let mac_words = [(Word::OwnMac, own_macs), (Word::Mac, symbolic && !is_readdressed && !self.are_routers())];
            let mac_word = mac_words.into_iter().find(|&(word, fits)| fits && !coverage.ignored.contains(&word));
            let known = coverage.ignored.len();
            if let Some((word, _)) = mac_word {
                coverage.ignored.insert(word);
                prepared = self.prepare(&coverage).ok()?;
            } else if found.differences.iter().any(expires_on_one_side) && !coverage.ignored.contains(&Word::Ttl) {
                coverage.ignored.insert(Word::Ttl);
            } else {
                let words: Option<Vec<Word>> = found.differences.iter().map(|difference| difference.word).collect();
                coverage.ignored.extend(words?);
            }
            if coverage.ignored.len() == known {
                return None;
            }
            found = self.compare(&prepared, &coverage, (BARE, Default::default()), &|_| false)?;
        }
        Some(&coverage.ignored - &asked.ignored)
    }
}

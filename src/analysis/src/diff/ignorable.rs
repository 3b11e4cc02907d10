//! Finds the words of `--ignore` under which two sides that differ would be equivalent.

use std::collections::BTreeSet;

use samefate_hsa::{Comparison, Detail, Doubt, Field, Kind, Method, Word};

use super::describe::expires_on_one_side;
use super::question::Question;
use super::subject::{Prepared, Subject};

/// This much detail is enough to tell which word covers each difference.
const BARE: Detail = Detail { causes: 12, rows: 1, matches: 0 };

/// Leaves out what the differences suggest and compares again until none is left, since one can hide another.
///
/// Returns the words that it added, or `None` if no words lead to a proof.
pub(super) fn words(
    subject: &dyn Subject,
    question: Question,
    mut found: Comparison,
    mut prepared: Prepared,
) -> Option<BTreeSet<Word>> {
    let mut coverage = question.coverage.clone();
    while !(found.differences.is_empty() && found.undecided.is_empty()) {
        let Comparison { differences, undecided, .. } = &found;
        let doubts = |doubt: Doubt| undecided.iter().any(|undecided| undecided.doubt == doubt);
        // Where the sides have little in common, looking further takes long and finds no word.
        if doubts(Doubt::Unlisted)
            && !prepared.macs_differ
            && differences.iter().any(|difference| difference.word.is_none() && difference.kind <= Kind::Elsewhere)
        {
            return None;
        }
        let rewrites = |field| differences.iter().any(|difference| difference.kind == Kind::Rewritten(field));
        let own_macs_differ = prepared.macs_differ || rewrites(Field::ETH_SRC);
        // A frame for another MAC goes to another neighbour. `mac` would hide that, so it serves only where flows
        // spell out the MAC of a next hop that a router's files don't give.
        let is_readdressed = [Field::ETH_SRC, Field::ETH_DST, Field::NEXT_HOP].into_iter().any(rewrites);
        let lacks_mac = doubts(Doubt::SymbolicMac) && !is_readdressed && !prepared.are_configured;
        let mac_words = [(Word::OwnMac, own_macs_differ), (Word::Mac, lacks_mac)];
        let mac_word = mac_words.into_iter().find(|&(word, fits)| fits && !coverage.ignored.contains(&word));
        let known = coverage.ignored.len();
        if let Some((word, _)) = mac_word {
            coverage.ignored.insert(word);
            prepared = subject.prepare(&coverage).ok()?;
        } else if differences.iter().any(expires_on_one_side) && !coverage.ignored.contains(&Word::Ttl) {
            coverage.ignored.insert(Word::Ttl);
        } else {
            let words: Option<Vec<Word>> = differences.iter().map(|difference| difference.word).collect();
            coverage.ignored.extend(words?);
        }
        if coverage.ignored.len() == known {
            return None;
        }
        found =
            Question { coverage: &coverage, ..question }.ask_engine(&prepared, BARE, Method::default(), &|_| false)?;
    }
    Some(&coverage.ignored - &question.coverage.ignored)
}

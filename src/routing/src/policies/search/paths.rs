//! Searches AS paths, shortest first, in the product of the patterns' automata.

use std::collections::{BTreeSet, VecDeque};
use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use samefate_device::routing::policy::{AsNotation, Attributes};

use super::automaton::{Automata, MATCHED, Product, START, States};
use super::{MAX_STATES, Search};
use crate::policies::fact::Fact;
use crate::policies::limits::{Limited, Meter, at_most};

/// These numbers are reserved for documentation, so an example tries them first.
const FOR_EXAMPLES: RangeInclusive<u32> = 64_496..=64_511;

struct Patterns {
    product: Product,
    notation: AsNotation,
    must_match: Vec<bool>,
    /// The states after what policies have prepended, and whether they have prepended anything.
    start: States,
    has_text: Vec<bool>,
}

impl Patterns {
    fn are_met(&self, states: &States) -> bool {
        let accepted = self.product.0.iter().zip(states).map(|(automaton, &state)| automaton.accepts(state));
        accepted.eq(self.must_match.iter().copied())
    }

    /// The states in which the next part of the path is read.
    fn after_gap(&self, states: &States, is_first: bool) -> States {
        let gap = |index: usize| if is_first && !self.has_text[index] { "" } else { " " };
        states.iter().enumerate().map(|(index, &state)| self.product.0[index].read(state, gap(index))).collect()
    }

    /// The lowest AS of the range that leads to each tuple of states, unless it matches a pattern that it must not.
    fn next(&self, from: &States, range: RangeInclusive<u32>, meter: &mut Meter) -> Limited<Vec<(States, u32)>> {
        let (low, high) = range.into_inner();
        let longest_plain = if self.notation == AsNotation::Dot { 0xffff } else { u32::MAX };
        let mut found = self.product.numbers(from, low..=high.min(longest_plain), meter)?;
        if let Some(first_dotted) = longest_plain.checked_add(1) {
            found.extend(self.product.halves(from, low.max(first_dotted)..=high, ".", meter)?);
        }
        found.retain(|(states, _)| states.iter().zip(&self.must_match).all(|(&state, &must)| must || state != MATCHED));
        Ok(found)
    }
}

impl Search<'_> {
    pub(super) fn fit_path(&mut self, route: &mut Attributes, automata: &mut Automata) -> Limited<bool> {
        let patterns = self.path_patterns(automata)?;
        let (mut reached, mut seen) = (vec![(patterns.start.clone(), vec![])], FxHashSet::default());
        // A path that meets the patterns, though it breaks some other fact.
        let mut nearest = None;
        let mut index = 0;
        route.as_set.clear();
        while let Some((states, path)) = reached.get(index).cloned() {
            index += 1;
            at_most(reached.len(), MAX_STATES)?;
            if patterns.are_met(&states) {
                route.as_path.clone_from(&path);
                if self.is_met_by(route) {
                    return Ok(true);
                }
                nearest.get_or_insert(path.clone());
            }
            let from = patterns.after_gap(&states, path.is_empty());
            for range in [FOR_EXAMPLES, 1..=u32::MAX] {
                for (states, asn) in patterns.next(&from, range, self.meter)? {
                    if seen.insert(states.clone()) {
                        reached.push((states, [&path[..], &[asn]].concat()));
                    }
                }
            }
        }
        let found = match nearest {
            Some(path) => Some((path, BTreeSet::new())),
            None => self.path_with_set(&patterns, &reached)?,
        };
        Ok(found.map(|found| (route.as_path, route.as_set) = found).is_some())
    }

    /// Leaves out the facts that no automaton can follow, which only lets more paths in.
    fn path_patterns(&mut self, automata: &mut Automata) -> Limited<Patterns> {
        let mut patterns = Patterns {
            product: Product(vec![]),
            notation: AsNotation::Plain,
            must_match: vec![],
            start: States::new(),
            has_text: vec![],
        };
        for &(fact, holds) in self.wanted {
            let Fact::PathMatches(edit, pattern, notation) = fact else { continue };
            let Some(prepended) = self.facts.changes.prepended(edit) else { continue };
            if !patterns.start.is_empty() && patterns.notation != *notation {
                continue;
            }
            let automaton = automata.of(&self.facts.patterns[*pattern], self.meter)?;
            patterns.notation = *notation;
            patterns.start.push(automaton.read(START, &notation.write_path(&prepended, &BTreeSet::new())));
            patterns.has_text.push(!prepended.is_empty());
            patterns.must_match.push(holds);
            patterns.product.0.push(automaton);
        }
        Ok(patterns)
    }

    /// Ends one of the paths with a set. Its members rise, so of two ways to some states, the lower leaves more open.
    fn path_with_set(
        &mut self,
        patterns: &Patterns,
        paths: &[(States, Vec<u32>)],
    ) -> Limited<Option<(Vec<u32>, BTreeSet<u32>)>> {
        let opened = |states, is_first| patterns.product.read(&patterns.after_gap(states, is_first), "{");
        let mut pending: VecDeque<_> =
            paths.iter().map(|(states, path)| (opened(states, path.is_empty()), path, BTreeSet::new())).collect();
        let mut lowest: FxHashMap<States, u32> = FxHashMap::default();
        while let Some((from, path, set)) = pending.pop_front() {
            at_most(pending.len(), MAX_STATES)?;
            let Some(first) = set.last().map_or(Some(1), |last: &u32| last.checked_add(1)) else { continue };
            for (states, asn) in patterns.next(&from, first..=u32::MAX, self.meter)? {
                let set = &set | &[asn].into();
                if patterns.are_met(&patterns.product.read(&states, "}")) {
                    return Ok(Some((path.clone(), set)));
                }
                if lowest.get(&states).is_none_or(|&known| asn < known) {
                    pending.push_back((patterns.product.read(&states, ","), path, set));
                    lowest.insert(states, asn);
                }
            }
        }
        Ok(None)
    }
}

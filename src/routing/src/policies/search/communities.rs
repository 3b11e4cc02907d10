//! Searches sets of communities, in the rising order in which a pattern reads them.
//!
//! Each community that a fact names is taken or left on its own. Between two such, only the automata can tell communities
//! apart, so the lowest that leads to each tuple of states stands for the rest.

use std::collections::{BTreeSet, VecDeque};
use std::ops::RangeInclusive;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use samefate_device::routing::policy::{Attributes, Change, CommunityTest, write_community};
use smallvec::SmallVec;

use super::automaton::{Automata, MATCHED, Product, START, State, States};
use super::{MAX_STATES, Search};
use crate::policies::effect::Edit;
use crate::policies::fact::Fact;
use crate::policies::limits::{Limited, at_most};

/// These belong to an AS that is reserved for documentation, so an example tries them first.
const FOR_EXAMPLES: RangeInclusive<u32> = 64_496 << 16 | 1..=64_496 << 16 | 0xffff;

/// For each fact, the state of its automaton, and a flag. With a pattern, the flag says that some text has been read.
/// Without one, it says that the fact holds.
type Progress = SmallVec<[(State, bool); 8]>;
/// The communities of a route that makes each progress.
type Reached = IndexMap<Progress, Vec<u32>, FxBuildHasher>;

struct Readers {
    /// First come the automata of the facts, and then those of the lists that delete communities.
    product: Product,
    /// The index in the product of each fact's automaton, if it has one.
    of_facts: Vec<Option<usize>>,
    named: BTreeSet<u32>,
}

impl Search<'_> {
    pub(super) fn fit_communities(&mut self, route: &mut Attributes, automata: &mut Automata) -> Limited<bool> {
        let readers = self.readers(automata)?;
        let mut reached = Reached::from_iter([(self.wanted.iter().map(|_| (START, false)).collect(), vec![])]);
        let mut first_free = Some(0);
        for &community in &readers.named {
            if let Some((low, high)) = first_free.zip(community.checked_sub(1)) {
                self.add_any(&readers, &mut reached, low..=high)?;
            }
            first_free = community.checked_add(1);
            for (progress, members) in std::mem::take(&mut reached) {
                for is_taken in [false, true] {
                    let Some(next) = self.advance(&readers, &progress, community, is_taken)? else { continue };
                    let members = members.iter().copied().chain(is_taken.then_some(community)).collect::<Vec<_>>();
                    if reached.get(&next).is_none_or(|known| members.len() < known.len()) {
                        reached.insert(next, members);
                    }
                }
            }
            at_most(reached.len(), MAX_STATES)?;
        }
        if let Some(low) = first_free {
            self.add_any(&readers, &mut reached, low..=u32::MAX)?;
        }
        let is_met = |progress: &Progress| {
            let holding = readers.of_facts.iter().zip(progress);
            let holding =
                holding.map(|(own, &(state, flag))| own.map_or(flag, |own| readers.product.0[own].accepts(state)));
            holding.eq(self.wanted.iter().map(|&(_, holds)| holds))
        };
        let found =
            reached.into_iter().filter(|(progress, _)| is_met(progress)).min_by_key(|(_, members)| members.len());
        Ok(found.map(|(_, members)| route.communities = members.into_iter().collect()).is_some())
    }

    fn readers(&mut self, automata: &mut Automata) -> Limited<Readers> {
        let (mut patterns, mut of_facts, mut named) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (fact, _) in self.wanted {
            of_facts.push(matches!(fact, Fact::CommunitiesMatch(..)).then_some(patterns.len()));
            match fact {
                Fact::CommunitiesMatch(_, pattern) => patterns.push(&self.facts.patterns[*pattern]),
                Fact::HasCommunity(community) => _ = named.insert(*community),
                _ => {}
            }
        }
        for change in self.wanted.iter().flat_map(|(fact, _)| fact.edits()).flat_map(|edit| self.facts.changes.of(edit))
        {
            match change {
                Change::Communities(communities) | Change::AddCommunities(communities) => named.extend(communities),
                Change::DeleteCommunities(list) => list.iter().for_each(|entry| match &entry.test {
                    CommunityTest::All(communities) | CommunityTest::Exactly(communities) => named.extend(communities),
                    CommunityTest::Pattern(pattern) => patterns.push(pattern),
                }),
                _ => {}
            }
        }
        let product = patterns.into_iter().map(|pattern| automata.of(pattern, self.meter)).collect::<Limited<_>>()?;
        Ok(Readers { product: Product(product), of_facts, named })
    }

    /// Adds all that further communities of a range can lead to. Of two ways there, the lower leaves more open.
    fn add_any(&mut self, readers: &Readers, reached: &mut Reached, range: RangeInclusive<u32>) -> Limited<()> {
        let (low, high) = range.into_inner();
        let mut lowest: FxHashMap<Progress, u64> = reached.keys().map(|known| (known.clone(), low.into())).collect();
        let mut pending: VecDeque<_> =
            reached.clone().into_iter().map(|(known, members)| (known, members, low)).collect();
        while let Some((progress, members, low)) = pending.pop_front() {
            at_most(reached.len(), MAX_STATES)?;
            let mut from: States = readers.product.0.iter().map(|_| START).collect();
            for (own, &(state, has_text)) in readers.of_facts.iter().zip(&progress) {
                own.iter().for_each(|&own| from[own] = readers.product.0[own].read(state, gap(has_text)));
            }
            for range in [low.max(*FOR_EXAMPLES.start())..=high.min(*FOR_EXAMPLES.end()), low..=high] {
                for (_, community) in readers.product.halves(&from, range, ":", self.meter)? {
                    let Some(next) = self.advance(readers, &progress, community, true)? else { continue };
                    let after = u64::from(community) + 1;
                    if lowest.get(&next).is_none_or(|&known| after < known) {
                        let members = [&members[..], &[community]].concat();
                        lowest.insert(next.clone(), after);
                        reached.entry(next.clone()).or_insert(members.clone());
                        pending.extend(community.checked_add(1).map(|low| (next, members, low)));
                    }
                }
            }
        }
        Ok(())
    }

    /// Passes one community, which the route has if `is_taken`. Returns `None` once a fact is sure to be broken.
    fn advance(
        &mut self,
        readers: &Readers,
        from: &Progress,
        community: u32,
        is_taken: bool,
    ) -> Limited<Option<Progress>> {
        self.meter.spend(8 * self.wanted.len())?;
        let route =
            Attributes { communities: is_taken.then_some(community).into_iter().collect(), ..Attributes::default() };
        let is_left_by = |edit: &Edit| self.facts.changes.apply(edit, &route).communities.contains(&community);
        let mut progress = from.clone();
        for ((&(fact, holds), own), (state, flag)) in self.wanted.iter().zip(&readers.of_facts).zip(&mut progress) {
            match (fact, own) {
                (Fact::CommunitiesMatch(edit, _), Some(own)) if is_left_by(edit) => {
                    let automaton = &readers.product.0[*own];
                    *state = automaton.read(automaton.read(*state, gap(*flag)), &write_community(community));
                    *flag = true;
                }
                (Fact::HasCommunity(named), _) if *named == community && is_taken != holds => return Ok(None),
                (Fact::HasCommunity(named), _) if *named == community => *flag = is_taken,
                (Fact::Differs(_, [one, other]), _) => *flag |= is_left_by(one) != is_left_by(other),
                _ => {}
            }
            if !holds && if own.is_some() { *state == MATCHED } else { *flag } {
                return Ok(None);
            }
        }
        Ok(Some(progress))
    }
}

fn gap(has_text: bool) -> &'static str {
    if has_text { " " } else { "" }
}

//! Runs policies on all the routes of one class of prefixes at once.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use samefate_device::routing::RouteKind;
use samefate_device::routing::policy::{Attributes, Change, CommunityTest, Condition, List, Policy, PrefixTest};
use samefate_hsa::Budget;

use super::effect::{Attribute, Edit, Effect};
use super::fact::{Fact, Facts};
use super::formula::{Formula, Formulas};
use super::limits::{Limited, Meter, Stopped, at_most};
use super::partition::{Class, Partition};
use super::search::Automata;

/// Clauses that continue can double the number of effects, each of them.
const MAX_EFFECTS: usize = 4096;

/// What is done to which routes. No route is in two of the formulas, and one that is in none is refused.
pub(super) type Outcomes = IndexMap<Effect, Formula, FxBuildHasher>;

/// All possible routes, as some policies tell them apart.
pub struct RouteSpace<'p> {
    pub(super) partition: Partition,
    pub(super) formulas: Formulas,
    pub(super) facts: Facts,
    pub(super) automata: Automata,
    /// So many of the oldest facts go without saying in a report. The first comparison settles it.
    pub(super) implied_facts: Option<usize>,
    /// The key is the address of a condition, which stays its own for `'p`, and the edit of the attribute that it tests.
    conditions: FxHashMap<(*const Condition, Edit), Formula>,
    policies: std::marker::PhantomData<&'p Policy>,
}

/// The routes that a run is about.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub class: Class,
    pub kind: RouteKind,
}

pub(super) fn prefix_lists<'p>(policies: impl IntoIterator<Item = &'p Policy>) -> Vec<&'p List<PrefixTest>> {
    let lists = |condition: &'p Condition| if let Condition::Prefix(lists) = condition { &lists[..] } else { &[] };
    policies.into_iter().flat_map(Policy::conditions).flat_map(lists).collect()
}

impl<'p> RouteSpace<'p> {
    /// Only these policies may be run in the space, or others that have no further list of prefixes.
    pub fn new(policies: impl IntoIterator<Item = &'p Policy>, budget: &Budget) -> Limited<RouteSpace<'p>> {
        let mut meter = Meter::new(budget);
        Ok(RouteSpace {
            partition: Partition::new(prefix_lists(policies), &mut meter)?,
            formulas: Formulas::new(meter),
            facts: Facts::default(),
            automata: Automata::default(),
            implied_facts: None,
            conditions: FxHashMap::default(),
            policies: std::marker::PhantomData,
        })
    }

    pub(super) fn run(&mut self, chain: &'p [Arc<Policy>], slice: Slice) -> Limited<Outcomes> {
        let mut outcomes = Outcomes::from_iter([(Effect::default(), Formula::ALWAYS)]);
        for policy in chain {
            for (effect, routes) in std::mem::take(&mut outcomes) {
                self.run_policy(policy, slice, (&effect, routes), &mut outcomes, &mut |_, _| {})?;
            }
        }
        Ok(outcomes)
    }

    /// Adds what becomes of some routes to `outcomes`. Tells `on_match` which of them match each clause.
    pub(super) fn run_policy(
        &mut self,
        policy: &'p Policy,
        slice: Slice,
        (before, routes): (&Effect, Formula),
        outcomes: &mut Outcomes,
        on_match: &mut dyn FnMut(usize, Formula),
    ) -> Limited<()> {
        // These routes still search. The key holds the clause at which they go on, once they have matched one.
        let mut searching = IndexMap::<_, _, FxBuildHasher>::from_iter([((None::<usize>, before.clone()), routes)]);
        for (index, clause) in policy.0.iter().enumerate() {
            self.formulas.meter.spend(1)?;
            let matching = self.all_of(&clause.conditions, slice, before)?;
            if matching == Formula::NEVER {
                continue;
            }
            for ((first, mut effect), routes) in std::mem::take(&mut searching) {
                self.formulas.meter.spend(8)?;
                let is_tried = first.is_none_or(|first| first <= index);
                let matched = if is_tried { self.formulas.and(routes, matching)? } else { Formula::NEVER };
                let others = self.formulas.without(routes, matched)?;
                self.merge(&mut searching, (first.map(|first| first.max(index + 1)), effect.clone()), others)?;
                if matched == Formula::NEVER {
                    continue;
                }
                on_match(index, matched);
                for change in &clause.changes {
                    self.facts.changes.add(&mut effect, change, !clause.lines.0.is_empty());
                }
                match (clause.permits, clause.continues_at) {
                    (false, _) => {}
                    (true, Some(next)) => self.merge(&mut searching, (Some(next), effect), matched)?,
                    (true, None) => self.merge(outcomes, effect, matched)?,
                }
            }
            if searching.is_empty() {
                break;
            }
        }
        let mut continued = searching.into_iter().filter(|((first, _), _)| first.is_some());
        continued.try_for_each(|((_, effect), routes)| self.merge(outcomes, effect, routes))
    }

    fn merge<K: Eq + std::hash::Hash>(
        &mut self,
        all: &mut IndexMap<K, Formula, FxBuildHasher>,
        key: K,
        routes: Formula,
    ) -> Limited<()> {
        if routes != Formula::NEVER {
            let held = all.entry(key).or_insert(Formula::NEVER);
            *held = self.formulas.or(routes, *held)?;
        }
        at_most(all.len(), MAX_EFFECTS)
    }

    fn all_of(&mut self, conditions: &'p [Condition], slice: Slice, effect: &Effect) -> Limited<Formula> {
        let mut all = Formula::ALWAYS;
        for condition in conditions {
            if all != Formula::NEVER {
                let one = self.condition(condition, slice, effect)?;
                all = self.formulas.and(one, all)?;
            }
        }
        Ok(all)
    }

    fn condition(&mut self, condition: &'p Condition, slice: Slice, effect: &Effect) -> Limited<Formula> {
        let edit = match condition {
            Condition::Prefix(lists) => {
                return Ok(lists.iter().any(|list| self.partition.permits(slice.class, list)).into());
            }
            Condition::Kind(kinds) => return Ok(kinds.contains(&slice.kind).into()),
            Condition::Groups(groups) => return self.any_of(groups, |space, all| space.all_of(all, slice, effect)),
            Condition::Metric(_) => &effect.tested_metric,
            Condition::Tag(_) => effect.edit(Attribute::Tag),
            Condition::LocalPreference(_) => effect.edit(Attribute::LocalPreference),
            Condition::NextHop(_) => effect.edit(Attribute::NextHop),
            Condition::AsPath(..) => effect.edit(Attribute::Path),
            Condition::Community(_) => effect.edit(Attribute::Communities),
            _ => return Err(Stopped::Unsupported),
        };
        let key = (std::ptr::from_ref(condition), edit.clone());
        if let Some(&known) = self.conditions.get(&key) {
            return Ok(known);
        }
        let formula = self.test_of_attribute(condition, edit)?;
        self.conditions.insert(key, formula);
        Ok(formula)
    }

    fn test_of_attribute(&mut self, condition: &Condition, edit: &Edit) -> Limited<Formula> {
        let in_range = |attribute, range| Fact::InRange(attribute, edit.clone(), range);
        match condition {
            Condition::Metric(ranges) => {
                self.any_of(ranges, |space, range| space.fact(in_range(Attribute::Metric, range.clone())))
            }
            Condition::Tag(tags) => self.any_of(tags, |space, &tag| space.fact(in_range(Attribute::Tag, tag..=tag))),
            Condition::LocalPreference(values) => {
                self.any_of(values, |space, &value| space.fact(in_range(Attribute::LocalPreference, value..=value)))
            }
            Condition::NextHop(lists) => self.any_of(lists, |space, list| {
                let fact = Fact::NextHopListed(space.facts.list_index(list));
                if edit.is_empty() {
                    return space.fact(fact);
                }
                Ok(space.facts.holds(&fact, &space.facts.changes.apply(edit, &Attributes::default())).into())
            }),
            Condition::AsPath(lists, notation) => self.any_of(lists, |space, list| {
                space.permitted(list, |space, pattern| {
                    let pattern = space.facts.pattern_index(pattern);
                    space.fact(Fact::PathMatches(edit.clone(), pattern, *notation))
                })
            }),
            Condition::Community(lists) => {
                self.any_of(lists, |space, list| space.permitted(list, |space, test| space.community_test(test, edit)))
            }
            _ => Err(Stopped::Unsupported),
        }
    }

    pub(super) fn community_test(&mut self, test: &CommunityTest, edit: &Edit) -> Limited<Formula> {
        match test {
            CommunityTest::Pattern(pattern) => {
                let pattern = self.facts.pattern_index(pattern);
                self.fact(Fact::CommunitiesMatch(edit.clone(), pattern))
            }
            CommunityTest::Exactly(wanted) => {
                let fixed = Edit::from_slice(&[self.facts.changes.index(&Change::Communities(wanted.clone()))]);
                let differs = self.fact(Fact::Differs(Attribute::Communities, [edit.clone(), fixed]))?;
                self.formulas.without(Formula::ALWAYS, differs)
            }
            CommunityTest::All(wanted) => wanted.iter().try_fold(Formula::ALWAYS, |all, &community| {
                let [from_nothing, from_itself] = [BTreeSet::new(), [community].into()].map(|communities| {
                    let route = Attributes { communities, ..Attributes::default() };
                    self.facts.changes.apply(edit, &route).communities.contains(&community)
                });
                let has = if from_nothing == from_itself {
                    from_nothing.into()
                } else {
                    self.fact(Fact::HasCommunity(community))?
                };
                self.formulas.and(has, all)
            }),
        }
    }

    /// A fact about a value that a policy has fixed is simply true or false.
    pub(super) fn fact(&mut self, fact: Fact) -> Limited<Formula> {
        if !fact.edits().is_empty() && fact.edits().iter().all(|edit| self.facts.changes.is_constant(edit)) {
            return Ok(self.facts.holds(&fact, &Attributes::default()).into());
        }
        let index = self.facts.index(fact)?;
        Ok(self.formulas.literal((index, true)))
    }

    fn any_of<'a, T>(
        &mut self,
        alternatives: &'a [T],
        mut test: impl FnMut(&mut Self, &'a T) -> Limited<Formula>,
    ) -> Limited<Formula> {
        alternatives.iter().try_fold(Formula::NEVER, |any, alternative| {
            let one = test(self, alternative)?;
            self.formulas.or(one, any)
        })
    }

    fn permitted<T>(&mut self, list: &List<T>, test: impl Fn(&mut Self, &T) -> Limited<Formula>) -> Limited<Formula> {
        list.iter().rev().try_fold(Formula::NEVER, |later, entry| {
            let matches = test(self, &entry.test)?;
            self.formulas.choose(matches, entry.permits.into(), later)
        })
    }
}

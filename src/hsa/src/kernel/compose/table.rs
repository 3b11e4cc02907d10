//! Turns one stage into a diagram from the arriving header to the effect that wins.
//!
//! A job needs nothing but its own store, so jobs run in parallel.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::value::{Rewrite, Value};
use crate::kernel::budget::{Limited, Meter};
use crate::kernel::diagram::{Contender, EMPTY, Node, Store, Winner};
use crate::kernel::model::{Certainty, EngineKey, Field, Key, Match, Pipeline, ProgramId, Rule, Stage, Test, Variable};

/// Up to this size, scanning a stage for each view is quicker than an index.
const SMALL_STAGE: usize = 64;

/// The rules of a stage by the one value that they ask of a field.
pub(super) struct RuleIndex {
    by_value: FxHashMap<u128, Vec<u32>>,
    others: Vec<u32>,
}

impl RuleIndex {
    pub fn is_worthwhile(stage: &Stage) -> bool {
        stage.rules.len() > SMALL_STAGE
    }

    pub fn new(stage: &Stage, field: Field) -> RuleIndex {
        let mut index = RuleIndex { by_value: FxHashMap::default(), others: vec![] };
        for (position, rule) in (0..).zip(&stage.rules) {
            match rule.matches.tests.iter().filter(|test| test.field() == field).find_map(Test::only_value) {
                Some(value) => index.by_value.entry(value).or_default().push(position),
                None => index.others.push(position),
            }
        }
        index
    }

    /// The rules that may match when the field holds `value`, in two sorted lists.
    pub fn candidates(&self, value: u128) -> [&[u32]; 2] {
        [self.by_value.get(&value).map_or(&[], Vec::as_slice), &self.others]
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub pipeline: &'a Pipeline,
    pub stage: &'a Stage,
    /// The rules to consider, in order.
    pub rules: &'a [u32],
    pub view: &'a Rewrite,
    /// The value of each of the pipeline's variables.
    pub variables: &'a [Value],
    /// The result need only be right for this set, in a store of its own.
    pub within: &'a (Store, Node),
    pub meter: &'a Meter,
}

/// What a leaf of a stage's diagram stands for.
pub(super) enum Effect {
    Run(ProgramId),
    /// A variable that picks one of the programs. Equal ties on both sides share it.
    Tie(Box<Variable>, Vec<ProgramId>),
}

pub(super) struct Swept {
    pub store: Store,
    pub diagram: Node,
    pub leaves: Vec<Effect>,
}

impl Job<'_> {
    /// Groups the rules by program.
    pub(super) fn by_effect(&self) -> Limited<Swept> {
        let mut programs: IndexSet<ProgramId, FxBuildHasher> = IndexSet::from_iter([self.stage.miss]);
        let (mut sets, contenders) = self.contenders(|_, rule| programs.insert_full(rule.program).0 as u32)?;
        let (store, diagram, winners) = sets.sweep(&contenders, 0)?;
        let has_ties = winners.iter().any(|winner| matches!(winner, Winner::Tie { .. }));
        let regions: FxHashMap<usize, Node> = match has_ties {
            true => {
                let copy = sets.import(&store, diagram)?;
                sets.split(copy, |_| true)?.into_iter().collect()
            }
            false => FxHashMap::default(),
        };
        let leaves = winners.iter().enumerate().map(|(leaf, winner)| match winner {
            Winner::Effect(effect) => Ok(Effect::Run(programs[*effect as usize])),
            Winner::Tie { priority, effects } => {
                let region = regions.get(&leaf).copied().unwrap_or(EMPTY);
                let peers = contenders.partition_point(|rule| rule.priority > *priority)
                    ..contenders.partition_point(|rule| rule.priority >= *priority);
                let mut tied = Vec::new();
                for index in peers.filter(|&index| effects.contains(&contenders[index].effect)) {
                    if sets.and(contenders[index].set, region)? != EMPTY {
                        tied.push(&self.stage.rules[self.rules[index] as usize]);
                    }
                }
                Ok(self.tie(tied))
            }
        });
        Ok(Swept { leaves: leaves.collect::<Limited<_>>()?, store, diagram })
    }

    /// Each rule as a set in a new store, with the number that `effect` gives it.
    pub fn contenders(&self, mut effect: impl FnMut(u32, &Rule) -> u32) -> Limited<(Store, Vec<Contender>)> {
        let mut sets = Store::within(self.meter.clone());
        let within = sets.import(&self.within.0, self.within.1)?;
        let mut contenders = Vec::with_capacity(self.rules.len());
        for &index in self.rules {
            let rule = &self.stage.rules[index as usize];
            let set = self.arriving(&rule.matches, &mut sets)?;
            let set = sets.and(set, within)?;
            let effect = if set == EMPTY { 0 } else { effect(index, rule) };
            contenders.push(Contender { set, priority: rule.priority, effect });
        }
        Ok((sets, contenders))
    }

    /// The arriving headers that match once they are rewritten.
    pub fn arriving(&self, matches: &Match, store: &mut Store) -> Limited<Node> {
        let mut plain = SmallVec::<[Test; 12]>::new();
        let mut sets = SmallVec::<[Node; 4]>::new();
        for test in &matches.tests {
            let variable = test.field().as_variable().and_then(|index| self.variables.get(index).cloned());
            match variable.unwrap_or_else(|| self.view.get(test.field())) {
                Value::Input(field) if field == test.field() => plain.push(*test),
                Value::Constant(value) if test.accepts(value) => {}
                Value::Constant(_) => return Ok(EMPTY),
                value => sets.push(value.matching(test.pattern(), store)?),
            }
        }
        for clause in &matches.clauses {
            sets.push(store.or_each(clause, |store, alternative| self.arriving(alternative, store))?);
        }
        sets.into_iter().try_fold(store.cube(&plain)?, |all, set| store.and(all, set))
    }

    fn tie(&self, rules: Vec<&Rule>) -> Effect {
        let by_fingerprint: BTreeMap<u64, &Rule> =
            rules.iter().map(|rule| (self.pipeline.fingerprint(rule), *rule)).collect();
        let variable = Variable {
            key: Key::new(EngineKey::Tie(by_fingerprint.keys().copied().collect())),
            label: format!("the winner among overlapping rules of equal priority in {}", self.stage.name),
            width: 16,
            values: vec![],
            certainty: Certainty::Unknown,
            source: rules.first().map(|rule| rule.source).unwrap_or_default(),
        };
        let programs = by_fingerprint.values().chain(&rules).map(|rule| rule.program).unique().collect();
        Effect::Tie(Box::new(variable), programs)
    }
}

//! Keeps the diagram of each stage, once for each way in which its fields were rewritten.

use std::rc::Rc;

use indexmap::IndexSet;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Fork;
use super::bounds::Bounds;
use super::lockstep::{Alignment, align};
use super::machine::Answer;
use super::names::{Names, Side};
use super::table::{Effect, Job, RuleIndex, Swept};
use super::value::{Rewrite, Value};
use crate::diagram::{ALL, EMPTY, Node, Store};
use crate::exhausted::Limited;
use crate::field::Field;
use crate::matching::{Pattern, Test};
use crate::pipeline::{Pipeline, ProgramId, Rule, StageId};

/// Fewer rules than this are swept sooner than a thread wakes.
const WORTH_A_THREAD: usize = 500;

/// A shorter filter is swept as soon as it is aligned.
const LONG_FILTER: usize = 32;
const MAX_FILTER_PROGRAMS: usize = 3;

type Owned = (Side, StageId, Rewrite);
pub(super) type Lookup<'a> = (Side, StageId, &'a Rewrite);

/// Some of the rules of a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Choice {
    Rule(u32),
    Miss,
    /// Every rule that names one destination and nothing else of the five-tuple.
    Hosts,
}

impl Choice {
    pub fn is_for_one_host(rule: &Rule) -> bool {
        let tests = || rule.matches.tests.iter();
        let names_host = |test: &Test| {
            [Field::IP_DST, Field::IPV6_DST, Field::ETH_DST].contains(&test.field()) && test.only_value().is_some()
        };
        tests().any(names_host) && !tests().any(|test| (Field::IP_SRC..=Field::TTL).contains(&test.field()))
    }
}

pub(super) struct Stages {
    variables: [Vec<Value>; 2],
    /// Fields that have one value in every packet asked about.
    pins: Vec<(Field, u128)>,
    pub bounds: Bounds,
    indexes: FxHashMap<(Side, StageId, Field), RuleIndex>,
    forks: FxHashMap<(Side, StageId), FxHashMap<Rewrite, Fork>>,
    choices: FxHashMap<(Side, StageId, Rewrite, Choice), Node>,
    long_filters: FxHashMap<Owned, bool>,
    alignments: FxHashMap<[Owned; 2], Option<Rc<Alignment>>>,
    within: (Store, Node),
}

impl Stages {
    pub fn new(pipelines: [&Pipeline; 2], names: &mut Names) -> Stages {
        let declare = |side: Side| {
            pipelines[side.index()].variables().iter().map(|variable| names.variable(side, variable, 0)).collect()
        };
        Stages {
            variables: Side::BOTH.map(declare),
            pins: vec![],
            bounds: Bounds::default(),
            indexes: FxHashMap::default(),
            forks: FxHashMap::default(),
            choices: FxHashMap::default(),
            long_filters: FxHashMap::default(),
            alignments: FxHashMap::default(),
            within: (Store::default(), ALL),
        }
    }

    pub fn pin(&mut self, field: Field, value: u128) {
        self.pins.push((field, value));
    }

    /// Stages that are swept from now on are right only for these packets.
    pub fn sweep_only(&mut self, packets: Node, store: &Store) -> Limited<()> {
        self.within.1 = self.within.0.import(store, packets)?;
        Ok(())
    }

    /// Many rules, few programs, and no two rules that could tie.
    pub fn is_long_filter(&mut self, pipelines: [&Pipeline; 2], lookup @ (side, id, view): Lookup) -> bool {
        let pipeline = pipelines[side.index()];
        let stage = pipeline.stage(id);
        if stage.rules.len() < LONG_FILTER {
            return false;
        }
        let key = (side, id, view.clone());
        if let Some(&known) = self.long_filters.get(&key) {
            return known;
        }
        let indexes = self.narrow(pipeline, lookup).1;
        let rules = || indexes.iter().map(|&index| &stage.rules[index as usize]);
        let is_long = indexes.len() >= LONG_FILTER
            && rules().tuple_windows().all(|(a, b)| a.priority != b.priority || a.program == b.program)
            && rules().map(|rule| rule.program).dedup().unique().nth(MAX_FILTER_PROGRAMS).is_none();
        *self.long_filters.entry(key).or_insert(is_long)
    }

    pub fn alignment(
        &mut self,
        pipelines: [&Pipeline; 2],
        lookups: [Lookup; 2],
        store: &mut Store,
    ) -> Limited<Option<Rc<Alignment>>> {
        self.align_all(pipelines, [lookups].into_iter(), store)?;
        Ok(self.alignments.get(&owned(lookups)).cloned().flatten())
    }

    pub fn align_all<'a>(
        &mut self,
        pipelines: [&Pipeline; 2],
        pairs: impl Iterator<Item = [Lookup<'a>; 2]>,
        store: &mut Store,
    ) -> Limited<()> {
        let pairs = pairs.filter(|&pair| !self.alignments.contains_key(&owned(pair))).unique().collect_vec();
        let pipeline = |lookup: Lookup| pipelines[lookup.0.index()];
        let narrowed = pairs.iter().map(|pair| pair.map(|it| self.narrow(pipeline(it), it))).collect_vec();
        let jobs = pairs.iter().zip(&narrowed).map(|(pair, narrowed)| {
            [0, 1].map(|i| self.job(pipeline(pair[i]), pair[i], &narrowed[i].0, narrowed[i].1.clone(), store))
        });
        let aligned: Vec<_> = jobs.collect_vec().into_par_iter().map(align).collect();
        for (pair, aligned) in pairs.into_iter().zip(aligned) {
            let alignment = match aligned? {
                Some((own, alignment)) => {
                    Some(Rc::new(Alignment { odd: store.import(&own, alignment.odd)?, ..alignment }))
                }
                None => None,
            };
            self.alignments.insert(owned(pair), alignment);
        }
        Ok(())
    }

    fn job<'a>(
        &'a self,
        pipeline: &'a Pipeline,
        (side, stage, _): Lookup,
        view: &'a Rewrite,
        rules: Vec<u32>,
        store: &'a Store,
    ) -> Job<'a> {
        let (variables, within) = (&self.variables[side.index()], (&self.within.0, self.within.1));
        Job { pipeline, stage: pipeline.stage(stage), rules, view, variables, within, meter: &store.meter }
    }

    fn known(&self, (side, stage, view): Lookup) -> Option<&Fork> {
        self.forks.get(&(side, stage))?.get(view)
    }

    /// The fork of a lookup that has been swept.
    pub fn fork(&self, lookup: Lookup) -> Fork {
        self.known(lookup).cloned().unwrap_or(Fork { diagram: EMPTY, answers: Default::default() })
    }

    /// The view with pins filled in, and the rules that its constants and the bounds leave.
    fn narrow(&mut self, pipeline: &Pipeline, (side, id, view): Lookup) -> (Rewrite, Vec<u32>) {
        let stage = pipeline.stage(id);
        let mut best: Option<Vec<u32>> = None;
        for (field, value) in view.changes().iter().filter(|_| RuleIndex::is_worthwhile(stage)) {
            let Value::Constant(value) = value else { continue };
            let [exact, others] = self
                .indexes
                .entry((side, id, *field))
                .or_insert_with(|| RuleIndex::new(stage, *field))
                .candidates(*value);
            if exact.len() + others.len() < best.as_ref().map_or(stage.rules.len(), Vec::len) {
                best = Some(exact.iter().merge(others).copied().collect());
            }
        }
        let mut pinned = view.clone();
        for &(field, value) in self.pins.iter().filter(|(field, _)| view.get(*field) == Value::Input(*field)) {
            pinned.set(field, Value::Constant(value));
        }
        let mut rules = best.unwrap_or_else(|| (0..stage.rules.len() as u32).collect());
        if !self.bounds.is_empty() {
            let fails =
                |test: &Test| self.bounds.rules_out(test) && view.get(test.field()) == Value::Input(test.field());
            rules.retain(|&index| !stage.rules[index as usize].matches.tests.iter().any(fails));
        }
        (pinned, rules)
    }

    pub fn sweep_all<'a>(
        &mut self,
        pipelines: [&Pipeline; 2],
        lookups: impl Iterator<Item = Lookup<'a>>,
        store: &mut Store,
        names: &mut Names,
    ) -> Limited<()> {
        let wanted: IndexSet<Lookup, FxBuildHasher> = lookups.filter(|&lookup| self.known(lookup).is_none()).collect();
        let (views, rules): (Vec<Rewrite>, Vec<Vec<u32>>) =
            wanted.iter().map(|&lookup| self.narrow(pipelines[lookup.0.index()], lookup)).unzip();
        let jobs: Vec<Job> = (wanted.iter().zip(&views).zip(rules))
            .map(|((&lookup, view), rules)| self.job(pipelines[lookup.0.index()], lookup, view, rules, store))
            .collect();
        let swept: Limited<Vec<Swept<Effect>>> =
            match jobs.iter().map(|job| job.rules.len()).sum::<usize>() < WORTH_A_THREAD {
                true => jobs.iter().map(Job::by_effect).collect(),
                false => jobs.par_iter().map(Job::by_effect).collect(),
            };
        // Results are taken in in a fixed order, so ids don't depend on the number of threads.
        for ((side, stage, view), swept) in wanted.into_iter().zip(swept?) {
            self.forks.entry((side, stage)).or_default().insert(view.clone(), into_fork(swept, side, store, names)?);
        }
        Ok(())
    }

    /// The arriving headers for which one of the chosen rules wins.
    pub fn chosen(
        &mut self,
        pipelines: [&Pipeline; 2],
        lookup @ (side, id, view): Lookup,
        choice: Choice,
        store: &mut Store,
    ) -> Limited<Node> {
        let pipeline = pipelines[side.index()];
        let stage = pipeline.stage(id);
        let key = (side, id, view.clone(), choice);
        if let Some(&known) = self.choices.get(&key) {
            return Ok(known);
        }
        let (pinned, mut rules) = self.narrow(pipeline, lookup);
        if let Choice::Rule(index) = choice {
            let target = &stage.rules[index as usize];
            let clash = |a: &Test| {
                target.matches.tests.iter().any(|b| a.field() == b.field() && !a.pattern().may_overlap(b.pattern()))
            };
            rules.retain(|&other| other <= index && !stage.rules[other as usize].matches.tests.iter().any(clash));
        }
        store.meter.spend(stage.rules.len() / 8 + 4 * rules.len())?;
        let job = self.job(pipeline, lookup, &pinned, rules, store);
        let swept = job.by_choice(|winner| match (choice, winner) {
            (Choice::Hosts, Some(index)) => Choice::is_for_one_host(&stage.rules[index as usize]),
            _ => choice == winner.map_or(Choice::Miss, Choice::Rule),
        })?;
        let diagram = store.import(&swept.store, swept.diagram)?;
        let chosen = store.map_leaves(diagram, |leaf| Node::when(swept.leaves.get(leaf) == Some(&true)))?;
        self.choices.insert(key, chosen);
        Ok(chosen)
    }
}

/// Brings a swept stage into the main store, with each tie as a test of its variable.
fn into_fork(swept: Swept<Effect>, side: Side, store: &mut Store, names: &mut Names) -> Limited<Fork> {
    let mut diagram = store.import(&swept.store, swept.diagram)?;
    let mut programs: IndexSet<ProgramId, FxBuildHasher> = IndexSet::default();
    let mut leaf = |program: ProgramId| Node::leaf(programs.insert_full(program).0);
    let mut replacements = Vec::with_capacity(swept.leaves.len());
    for effect in &swept.leaves {
        replacements.push(match effect {
            Effect::Run(program) => leaf(*program),
            Effect::Tie(variable, tied) => {
                let value = names.variable(side, variable, 0);
                let mut picks = EMPTY;
                for (index, &program) in (0..).zip(tied) {
                    let (from_here, picked) =
                        (value.matching(Pattern::Range { low: index, high: u128::MAX }, store)?, leaf(program));
                    picks = store.graft(from_here, &[picks, picked])?;
                }
                picks
            }
        });
    }
    if replacements.iter().enumerate().any(|(index, &node)| node != Node::leaf(index)) {
        diagram = store.graft(diagram, &replacements)?;
    }
    Ok(Fork { diagram, answers: programs.into_iter().map(Answer::Run).collect() })
}

fn owned(lookups: [Lookup; 2]) -> [Owned; 2] {
    lookups.map(|(side, stage, view)| (side, stage, view.clone()))
}

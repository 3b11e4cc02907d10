//! Keeps the diagram of each stage, once for each way in which its fields were rewritten.

use indexmap::IndexSet;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::focus::Focus;
use super::names::{Names, Side};
use super::query::{Answer, Fork, Lookup};
use super::table::{Effect, Job, RuleIndex, Swept};
use super::value::{Rewrite, Value};
use crate::kernel::budget::{Limited, Meter};
use crate::kernel::diagram::{EMPTY, Node, Store};
use crate::kernel::model::{Field, Pattern, Pipeline, ProgramId, StageId, Test};

/// Fewer rules than this are swept sooner than a thread wakes.
const WORTH_A_THREAD: usize = 500;

pub(crate) struct Stages {
    pub focus: Focus,
    variables: [Vec<Value>; 2],
    indexes: FxHashMap<(Side, StageId, Field), RuleIndex>,
    forks: FxHashMap<(Side, StageId), FxHashMap<Rewrite, Fork>>,
}

/// A lookup, cut down to what its constants and the focus leave.
pub(crate) struct Narrowed {
    side: Side,
    stage: StageId,
    /// The lookup's view, with the pinned fields filled in.
    view: Rewrite,
    /// The indexes of the rules that may match, in order.
    pub rules: Vec<u32>,
}

impl Stages {
    pub fn new(pipelines: [&Pipeline; 2], names: &mut Names) -> Stages {
        let declare = |side: Side| {
            pipelines[side.index()].variables().iter().map(|variable| names.variable(side, variable, 0)).collect()
        };
        let variables = Side::BOTH.map(declare);
        Stages { focus: Focus::everything(), variables, indexes: FxHashMap::default(), forks: FxHashMap::default() }
    }

    pub fn job<'a>(&'a self, pipelines: [&'a Pipeline; 2], lookup: &'a Narrowed, meter: &'a Meter) -> Job<'a> {
        let Narrowed { side, stage, view, rules } = lookup;
        let (pipeline, variables) = (pipelines[side.index()], &self.variables[side.index()]);
        Job { pipeline, stage: pipeline.stage(*stage), rules, view, variables, within: &self.focus.within, meter }
    }

    fn known(&self, (side, stage, view): Lookup) -> Option<&Fork> {
        self.forks.get(&(side, stage))?.get(view)
    }

    /// The fork of a lookup that has been swept.
    pub(super) fn fork(&self, lookup: Lookup) -> Fork {
        self.known(lookup).cloned().unwrap_or(Fork { diagram: EMPTY, answers: Default::default() })
    }

    pub fn narrow(&mut self, pipelines: [&Pipeline; 2], (side, id, view): Lookup) -> Narrowed {
        let stage = pipelines[side.index()].stage(id);
        let mut best: Option<Vec<u32>> = None;
        let indexed = if RuleIndex::is_worthwhile(stage) { view.changes() } else { &[] };
        for (field, value) in indexed {
            let Value::Constant(value) = value else { continue };
            let index = self.indexes.entry((side, id, *field)).or_insert_with(|| RuleIndex::new(stage, *field));
            let [exact, others] = index.candidates(*value);
            if exact.len() + others.len() < best.as_ref().map_or(stage.rules.len(), Vec::len) {
                best = Some(exact.iter().merge(others).copied().collect());
            }
        }
        let mut pinned = view.clone();
        for &(field, value) in self.focus.pins.iter().filter(|(field, _)| view.get(*field) == Value::Input(*field)) {
            pinned.set(field, Value::Constant(value));
        }
        let mut rules = best.unwrap_or_else(|| (0..stage.rules.len() as u32).collect());
        if !self.focus.ranges.is_empty() {
            let fails =
                |test: &Test| self.focus.rules_out(test) && view.get(test.field()) == Value::Input(test.field());
            rules.retain(|&index| !stage.rules[index as usize].matches.tests.iter().any(fails));
        }
        Narrowed { side, stage: id, view: pinned, rules }
    }

    pub fn sweep_all<'a>(
        &mut self,
        pipelines: [&Pipeline; 2],
        lookups: impl Iterator<Item = Lookup<'a>>,
        store: &mut Store,
        names: &mut Names,
    ) -> Limited<()> {
        let wanted: IndexSet<Lookup, FxBuildHasher> = lookups.filter(|&lookup| self.known(lookup).is_none()).collect();
        let narrowed = wanted.iter().map(|&lookup| self.narrow(pipelines, lookup)).collect_vec();
        let jobs = narrowed.iter().map(|lookup| self.job(pipelines, lookup, &store.meter)).collect_vec();
        let swept: Limited<Vec<Swept>> = match jobs.iter().map(|job| job.rules.len()).sum::<usize>() < WORTH_A_THREAD {
            true => jobs.iter().map(Job::by_effect).collect(),
            false => jobs.par_iter().map(Job::by_effect).collect(),
        };
        // Results are taken in in a fixed order, so ids don't depend on the number of threads.
        for ((side, stage, view), swept) in wanted.into_iter().zip(swept?) {
            self.forks.entry((side, stage)).or_default().insert(view.clone(), into_fork(swept, side, store, names)?);
        }
        Ok(())
    }
}

/// Brings a swept stage into the main store, with each tie as a test of its variable.
fn into_fork(swept: Swept, side: Side, store: &mut Store, names: &mut Names) -> Limited<Fork> {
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

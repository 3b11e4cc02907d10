//! Sets two filters side by side as lists, without building the diagram of either.
//!
//! A *run* is a stretch of rules with one program, as the union of their sets. Its form doesn't depend on their order or
//! spelling, so equal runs have one id. Where both lists have the same runs in the same order, the same run decides a
//! packet on both sides. Only the stretches between those are compared packet by packet.
//!
//! A packet outside [`Alignment::odd`] is decided by a pair of partner programs, or by neither side, in every stretch.
//! So its first match on each side runs such a pair. It is safe for `odd` to be too large, and never too small.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::kernel::budget::Limited;
use crate::kernel::compose::{Job, Value};
use crate::kernel::diagram::{ALL, EMPTY, Node, Store};
use crate::kernel::model::{Field, Match, ProgramId, Test};

/// With more runs out of step than this, sweeping both lists is quicker.
const MAX_ODD_RUNS: usize = 400;

/// Lists this long are worth a thread each, though one must then be copied to the other's store.
const LONG_LIST: usize = 2000;

type Run = (Node, ProgramId);

/// A filter as a list of runs. The last run matches every packet.
struct List {
    runs: Vec<Run>,
    repeats: Vec<Repeat>,
}

/// A rule with the set of an earlier one. It decides nothing, and some devices don't even keep it, so it is in no run. Where one
/// side splits a port range into masks, only that side may see a repeat.
struct Repeat {
    set: Node,
    /// The run of the earlier rule.
    first: usize,
    runs_before: usize,
}

/// Outside `odd`, the two stages run one of these pairs of programs.
pub(super) struct Alignment {
    pub programs: Vec<[ProgramId; 2]>,
    pub odd: Node,
}

/// Returns the alignment with the store of its set, or `None` if the lists have too little in common.
pub(super) fn align(jobs: [Job; 2]) -> Limited<Option<(Store, Alignment)>> {
    let frame = usual_frame(&jobs);
    let (mut store, lists) = lists(&jobs, &frame)?;
    let [before, after] = lists.each_ref().map(|list| &list.runs);
    let anchors = equal_runs(before, after);
    let counts = anchors.iter().map(|&[old, new]| [before[old].1, after[new].1]).counts();
    // An edit may have changed a run's program, so each is paired with its most frequent partner alone.
    let rarest_first = counts.into_iter().sorted_by_key(|&(pair, count)| (count, pair));
    let partners: BTreeMap<_, _> = rarest_first.map(|([old, new], _)| (old, new)).collect();
    let are_partners = |old: ProgramId, new: ProgramId| partners.get(&old) == Some(&new);
    let anchors = anchors.into_iter().filter(|&[old, new]| are_partners(before[old].1, after[new].1)).collect_vec();
    if before.len() + after.len() - 2 * anchors.len() > MAX_ODD_RUNS {
        return Ok(None);
    }

    let (mut odd, mut from) = (Vec::new(), [0, 0]);
    for to in anchors.into_iter().chain([[before.len(), after.len()]]) {
        let stretches = [&before[from[0]..to[0]], &after[from[1]..to[1]]];
        let mut winners = |runs: &[Run]| {
            store.or_each(runs.iter().zip(1..), |store, (run, number)| store.and(Node::leaf(number), run.0))
        };
        let winners = [winners(stretches[0])?, winners(stretches[1])?];
        let unlike = store.zip(winners, |[old, new]| {
            let program = |side: usize, leaf: usize| stretches[side].get(leaf.checked_sub(1)?).map(|run| run.1);
            Some(Node::when(match (program(0, old.as_leaf()?), program(1, new.as_leaf()?)) {
                (Some(old), Some(new)) => !are_partners(old, new),
                (old, new) => old.is_some() || new.is_some(),
            }))
        })?;
        let mut decided = (0..2).flat_map(|side| lists[side].decided_before(from[side]..to[side]));
        odd.push(decided.try_fold(unlike, |unlike, set| store.minus(unlike, set))?);
        from = to.map(|index| index + 1);
    }
    let frame = store.cube(&frame.into_iter().map(|(field, value)| Test::exact(field, value)).collect_vec())?;
    odd.push(store.not(frame)?);
    let (mut small, odd) = (Store::default(), store.or_all(odd)?);
    let odd = small.import(&store, odd)?;
    Ok(Some((small, Alignment { programs: partners.into_iter().map(<[_; 2]>::from).collect(), odd })))
}

/// What the rules of one list ask of a frame, and the other side has tested before. The lists are aligned for such
/// frames, and any other counts as odd.
fn usual_frame(jobs: &[Job; 2]) -> Vec<(Field, u128)> {
    let typical = jobs.iter().filter_map(|job| job.stage.rules.get(*job.rules.get(job.rules.len() / 2)? as usize));
    let tests = typical.flat_map(|rule| &rule.matches.tests);
    let asked = |field: Field| {
        Some((field, tests.clone().filter(|test| test.field() == field).exactly_one().ok()?.only_value()?))
    };
    let is_as_it_came = |&field: &Field| jobs.iter().all(|job| job.view.get(field) == Value::Input(field));
    [Field::ETH_TYPE, Field::VLAN, Field::ETH_DST].into_iter().filter(is_as_it_came).filter_map(asked).collect()
}

fn lists([before, after]: &[Job; 2], frame: &[(Field, u128)]) -> Limited<(Store, [List; 2])> {
    let [mut store, mut other] = [before, after].map(|job| Store::within(job.meter.without_step_limit()));
    if after.rules.len() < LONG_LIST {
        let lists = [List::of(before, frame, &mut store)?, List::of(after, frame, &mut store)?];
        return Ok((store, lists));
    }
    let (before, after) = rayon::join(|| List::of(before, frame, &mut store), || List::of(after, frame, &mut other));
    let (before, mut after) = (before?, after?);
    let sets =
        after.runs.iter_mut().map(|run| &mut run.0).chain(after.repeats.iter_mut().map(|repeat| &mut repeat.set));
    store.import_all(&other, sets)?;
    Ok((store, [before, after]))
}

impl List {
    fn of(job: &Job, frame: &[(Field, u128)], store: &mut Store) -> Limited<List> {
        let mut view = job.view.clone();
        frame.iter().for_each(|&(field, value)| view.set(field, Value::Constant(value)));
        let job = Job { view: &view, ..*job };
        let (mut runs, mut repeats) = (Vec::<(Vec<Node>, ProgramId)>::new(), Vec::new());
        let mut first_runs = FxHashMap::default();
        let rules = job.rules.iter().map(|&index| &job.stage.rules[index as usize]);
        let always = Match::default();
        for (matches, program) in rules.map(|rule| (&rule.matches, rule.program)).chain([(&always, job.stage.miss)]) {
            let set = job.arriving(matches, store)?;
            if set == EMPTY {
                continue;
            }
            if let Some(&first) = first_runs.get(&set) {
                repeats.push(Repeat { set, first, runs_before: runs.len() });
                continue;
            }
            match runs.last_mut() {
                Some((sets, last)) if *last == program => sets.push(set),
                _ => runs.push((vec![set], program)),
            }
            first_runs.insert(set, runs.len() - 1);
            if set == ALL {
                break;
            }
        }
        let union = |(sets, program)| {
            store.forget_results();
            Ok((store.or_all(sets)?, program))
        };
        Ok(List { runs: runs.into_iter().map(union).collect::<Limited<_>>()?, repeats })
    }

    /// The repeats within a stretch of runs whose packets are decided before it.
    fn decided_before(&self, Range { start, end }: Range<usize>) -> impl Iterator<Item = Node> {
        let later = &self.repeats[self.repeats.partition_point(|repeat| repeat.runs_before < start)..];
        let within = later.iter().take_while(move |repeat| repeat.runs_before <= end);
        within.filter(move |repeat| repeat.first < start).map(|repeat| repeat.set)
    }
}

/// The places of as many equal runs as keep their order. The n-th repeat of a set goes with the n-th.
fn equal_runs(before: &[Run], after: &[Run]) -> Vec<[usize; 2]> {
    let mut places: FxHashMap<Node, Vec<usize>> = FxHashMap::default();
    after.iter().enumerate().rev().for_each(|(place, run)| places.entry(run.0).or_default().push(place));
    let pairs =
        before.iter().enumerate().filter_map(|(old, run)| Some([old, places.get_mut(&run.0)?.pop()?])).collect_vec();

    // The longest rising subsequence: `ends[n]` is the pair that ends the best one of length `n + 1`.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::new());
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end][1] < pair[1]);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let chain = std::iter::successors(ends.last().copied(), |&index| previous[index]).collect_vec();
    chain.into_iter().rev().map(|index| pairs[index]).collect()
}

//! A first walk that sweeps no long filter, to find out which packets could differ at all.
//!
//! Where both sides are at such a filter, the two are [aligned](super::lockstep), and the walk goes on behind each pair
//! of programs. Where only one side is, or the lists don't align, every packet that gets there is a suspect. So the
//! suspects may include packets that don't differ, which only costs time, but they include all that do.

use std::cell::RefCell;
use std::rc::Rc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::bounds::{Bounds, SELECTIVE};
use super::lockstep::{Alignment, align};
use crate::kernel::budget::Limited;
use crate::kernel::compare::{Arrival, Comparator};
use crate::kernel::compose::{Answer, Composer, Estimator, Exploration, Judge, Point, Rewrite, Side};
use crate::kernel::diagram::{ALL, EMPTY, Node, Store};
use crate::kernel::model::{Field, StageId};

/// A shorter filter is swept as soon as it is aligned.
const LONG_FILTER: usize = 32;
const MAX_FILTER_PROGRAMS: usize = 3;
/// Each rule is intersected with the suspects, so a larger set of them would cost more than it saves.
const MAX_SUSPECT_NODES: usize = 3000;

type OwnedLookup = (Side, StageId, Rewrite);

#[derive(Default)]
struct Screen {
    long_filters: RefCell<FxHashMap<OwnedLookup, bool>>,
    alignments: RefCell<FxHashMap<[OwnedLookup; 2], Option<Rc<Alignment>>>>,
}

/// For each arrival, a set outside which no packet differs. From now on, only those packets may be asked about.
pub(crate) fn suspects(comparator: &mut Comparator, arrivals: &[Arrival]) -> Limited<Vec<Node>> {
    let (composer, screen) = (&mut comparator.composer, Rc::new(Screen::default()));
    let asked = composer.store.or_all(arrivals.iter().map(|arrival| arrival.packets).collect())?;
    let destinations = composer.store.project(asked, |field| field == Field::IP_DST)?;
    focus_if_small(composer, destinations)?;
    composer.set_estimator(Some(screen.clone()));
    composer.prepare_filters(arrivals.iter().flat_map(|arrival| arrival.starts).collect())?;
    screen.align_first_filters(composer, arrivals)?;
    let mut rough = Vec::new();
    for &arrival in arrivals {
        let guesses = comparator.walk.guesses;
        rough.push((comparator.classify(arrival, arrival.packets)?, comparator.walk.guesses > guesses));
    }
    let composer = &mut comparator.composer;
    composer.set_estimator(None);
    comparator.walk.forget_guesses();
    let suspects = focus_on_answers(composer, rough.iter().map(|&(answer, _)| answer))?;

    let (mut by_arrival, mut unswept) = (Vec::new(), Vec::new());
    for (arrival, (answer, has_guessed)) in arrivals.iter().zip(rough) {
        by_arrival.push(match (answer, has_guessed) {
            (EMPTY, _) => EMPTY,
            // The walk met no long filter, and remembers its answer for all the port's packets.
            (_, false) => ALL,
            (_, true) => {
                unswept.extend(arrival.starts);
                suspects
            }
        });
    }
    composer.prepare_filters(unswept)?;
    Ok(by_arrival)
}

/// Returns a set that holds every packet for which one of the answers is not `EMPTY`.
fn focus_on_answers(composer: &mut Composer, answers: impl Iterator<Item = Node>) -> Limited<Node> {
    let store = &mut composer.store;
    // Each port has its own number and MAC, but all share the stages.
    let is_shared = |field: Field| field.as_variable().is_none() && ![Field::IN_PORT, Field::ETH_DST].contains(&field);
    let mut suspects = EMPTY;
    for answer in answers {
        let packets = answered(answer, store)?;
        if store.has_more_nodes_than(packets, MAX_SUSPECT_NODES) {
            return Ok(ALL);
        }
        let packets = store.project(packets, is_shared)?;
        suspects = store.or(suspects, packets)?;
    }
    if !focus_if_small(composer, suspects)? {
        return Ok(ALL);
    }
    Bounds::of(SELECTIVE, suspects, &mut composer.store)?.set_rules_aside(composer);
    Ok(suspects)
}

/// Returns whether the set was small enough.
fn focus_if_small(composer: &mut Composer, packets: Node) -> Limited<bool> {
    let is_small = !composer.store.has_more_nodes_than(packets, MAX_SUSPECT_NODES);
    if is_small {
        composer.stages.focus.set_within(packets, &composer.store)?;
    }
    Ok(is_small)
}

/// The packets for which an answer is not `EMPTY`.
fn answered(answer: Node, store: &mut Store) -> Limited<Node> {
    store.map_leaves(answer, |leaf| Node::when(Node::leaf(leaf) != EMPTY))
}

fn owned_lookup(composer: &Composer, point: Point) -> Option<OwnedLookup> {
    let (side, query) = composer.query(point)?;
    query.lookup(side).map(|(side, stage, view)| (side, stage, view.clone()))
}

impl Screen {
    /// Aligns, in parallel, the first long filters behind each arrival.
    fn align_first_filters(&self, composer: &mut Composer, arrivals: &[Arrival]) -> Limited<()> {
        let mut first_held = |start: Point| {
            let ahead = if composer.is_held(start) { vec![start] } else { composer.behind_filters(start)? };
            Ok(ahead.into_iter().find(|&point| composer.is_held(point)).and_then(|point| owned_lookup(composer, point)))
        };
        let mut pairs = Vec::new();
        for arrival in arrivals {
            if let Some(old) = first_held(arrival.starts[0])? {
                pairs.extend(first_held(arrival.starts[1])?.map(|new| [old, new]));
            }
        }
        self.align_all(composer, &pairs)
    }

    fn align_all(&self, composer: &mut Composer, pairs: &[[OwnedLookup; 2]]) -> Limited<()> {
        let Composer { store, stages, pipelines, .. } = composer;
        let pairs = pairs.iter().filter(|&pair| !self.alignments.borrow().contains_key(pair)).unique().collect_vec();
        let mut narrow = |(side, stage, view): &OwnedLookup| stages.narrow(*pipelines, (*side, *stage, view));
        let narrowed = pairs.iter().map(|pair| pair.each_ref().map(&mut narrow)).collect_vec();
        let jobs = narrowed.iter().map(|pair| pair.each_ref().map(|side| stages.job(*pipelines, side, &store.meter)));
        let aligned: Vec<_> = jobs.collect_vec().into_par_iter().map(align).collect();
        for (pair, aligned) in pairs.into_iter().zip(aligned) {
            let imported = aligned?.map(|(own, found)| Ok(Alignment { odd: store.import(&own, found.odd)?, ..found }));
            self.alignments.borrow_mut().insert(pair.clone(), imported.transpose()?.map(Rc::new));
        }
        Ok(())
    }
}

impl Estimator for Screen {
    /// Holds a stage with many rules, few programs, and no two rules that could tie.
    fn holds(&self, composer: &mut Composer, point: Point) -> bool {
        let Some((side, query)) = composer.query(point) else { return false };
        let Some(lookup @ (_, id, view)) = query.lookup(side) else { return false };
        let stage = composer.pipelines[side.index()].stage(id);
        stage.rules.len() >= LONG_FILTER
            && *self.long_filters.borrow_mut().entry((side, id, view.clone())).or_insert_with(|| {
                let indexes = composer.stages.narrow(composer.pipelines, lookup).rules;
                let rules = || indexes.iter().map(|&index| &stage.rules[index as usize]);
                indexes.len() >= LONG_FILTER
                    && rules().tuple_windows().all(|(a, b)| a.priority != b.priority || a.program == b.program)
                    && rules().map(|rule| rule.program).dedup().unique().nth(MAX_FILTER_PROGRAMS).is_none()
            })
    }

    fn estimate(
        &self,
        composer: &mut Composer,
        points: [Point; 2],
        care: Node,
        walk: &mut Exploration,
        judge: &mut Judge,
    ) -> Limited<Node> {
        let [Some(old), Some(new)] = points.map(|point| owned_lookup(composer, point)) else { return Ok(ALL) };
        let pair = [old, new];
        self.align_all(composer, std::slice::from_ref(&pair))?;
        let Some(alignment) = self.alignments.borrow().get(&pair).cloned().flatten() else { return Ok(ALL) };
        let mut suspects = alignment.odd;
        for programs in &alignment.programs {
            let [old, new] = programs.map(Answer::Run);
            let next = [composer.answered(points[0], old)?, composer.answered(points[1], new)?];
            let answer = composer.explore(next, care, walk, judge)?;
            let packets = answered(answer, &mut composer.store)?;
            suspects = composer.store.or(suspects, packets)?;
        }
        Ok(suspects)
    }
}

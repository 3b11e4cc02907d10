//! Covers every state of the links without visiting each.
//!
//! One state is solved, along with the links that its answer rests on. That answer holds in every state in which those
//! links are up, and the same ones are down. The other states are split by which of those links is the first to fail.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use num_bigint::BigUint;
use rayon::prelude::*;
use samefate_hsa::Budget;

use crate::topology::LinkId;

/// The most links that all classes may name together. It keeps them and their report under 1 GB.
pub const MAX_LISTED: usize = 20_000_000;
/// A worker starts without the others' results, so it needs this many states to be worth it.
const STATES_PER_WORKER: usize = 200;

/// The states in which some links are up, and some down.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cube {
    pub up: Vec<LinkId>,
    pub down: Vec<LinkId>,
}

pub struct SearchBounds<'a> {
    /// The links that can fail.
    pub links: &'a [LinkId],
    pub failures: usize,
    /// The state with every link up is solved even if this has run out.
    pub budget: Budget,
    /// This is told the number of failures that the search has come to, and how many of how many such states are solved.
    pub progress: &'a (dyn Fn(usize, usize, usize) + Sync),
}

/// Disjoint cubes that cover all states within the bounds, by rising number of links down.
pub struct Cover<T> {
    pub classes: Vec<(Cube, T)>,
    /// With this many links down or more, a limit left some states out.
    pub stopped_at: Option<usize>,
}

/// `solve` gives the answer for some links down, and all the links whose failure could change it.
pub fn search<W, T: Send>(
    bounds: SearchBounds,
    worker: impl Fn() -> W + Sync,
    solve: impl Fn(&mut W, &[LinkId]) -> (T, Vec<LinkId>) + Sync,
) -> Cover<T> {
    let mut cover = Cover { classes: vec![], stopped_at: None };
    let (mut level, mut listed) = (vec![Cube::default()], 0);
    for failures in 0..=bounds.failures {
        let done = AtomicUsize::new(0);
        let solve_all = |cubes: &[Cube]| {
            let mut worker = worker();
            let in_time = cubes.iter().take_while(|_| failures == 0 || bounds.budget.check().is_ok());
            let solved = in_time.map(|cube| {
                let (answer, used) = solve(&mut worker, &cube.down);
                (bounds.progress)(failures, 1 + done.fetch_add(1, Ordering::Relaxed), level.len());
                let is_open = |link: &LinkId| {
                    bounds.links.binary_search(link).is_ok()
                        && cube.up.binary_search(link).is_err()
                        && !cube.down.contains(link)
                };
                (cube.clone(), answer, used.into_iter().filter(is_open).unique().collect_vec())
            });
            solved.collect_vec()
        };
        let share = level.len().div_ceil(rayon::current_num_threads()).max(STATES_PER_WORKER);
        let solved: Vec<_> = level.par_chunks(share).flat_map_iter(solve_all).collect();
        let is_whole = solved.len() == level.len();
        level = Vec::new();
        for (mut cube, answer, used) in solved {
            for link in used {
                if failures < bounds.failures {
                    listed += cube.up.len() + cube.down.len() + 32;
                    let failed =
                        || Cube { up: cube.up.clone(), down: cube.down.iter().copied().merge([link]).collect() };
                    level.extend((listed <= MAX_LISTED).then(failed));
                }
                cube.up.insert(cube.up.partition_point(|&other| other < link), link);
            }
            cover.classes.push((cube, answer));
        }
        if !is_whole || listed > MAX_LISTED {
            cover.stopped_at = Some(failures + usize::from(is_whole));
        }
        if cover.stopped_at.is_some() || level.is_empty() {
            break;
        }
    }
    cover
}

/// How many states of these cubes have at most `failures` of the `links` down.
pub fn count<'a>(cubes: impl Iterator<Item = &'a Cube>, links: usize, failures: usize) -> BigUint {
    let shapes = cubes.map(|cube| (links - cube.up.len() - cube.down.len(), cube.down.len())).counts();
    let states = |free: usize, spare: usize| {
        let binomials = (0..spare.min(free)).scan(BigUint::from(1u8), |last, taken| {
            *last = &*last * (free - taken) / (taken + 1);
            Some(last.clone())
        });
        binomials.sum::<BigUint>() + 1u8
    };
    shapes.into_iter().filter_map(|((free, down), cubes)| Some(states(free, failures.checked_sub(down)?) * cubes)).sum()
}

impl Cube {
    /// How likely these states are together, if each link fails by itself with this probability.
    pub fn chance(&self, failure: f64) -> f64 {
        failure.powi(self.down.len() as i32) * (1.0 - failure).powi(self.up.len() as i32)
    }
}

/// The indices of the sets of which no other is a subset. The sets must come by rising size.
pub fn minimal<'a>(sets: impl Iterator<Item = (usize, &'a [LinkId])>) -> Vec<usize> {
    let mut by_first: HashMap<Option<LinkId>, Vec<&[LinkId]>> = HashMap::new();
    let mut found = Vec::new();
    for (index, set) in sets {
        let mut smaller =
            set.iter().copied().map(Some).chain([None]).filter_map(|first| by_first.get(&first)).flatten();
        if !smaller.any(|other| other.iter().all(|link| set.contains(link))) {
            by_first.entry(set.first().copied()).or_default().push(set);
            found.push(index);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Traffic takes link 0, or else links 1 and 2. Link 3 carries none.
    fn triangle(failures: usize, budget: Budget) -> Cover<bool> {
        let solve = |_: &mut (), down: &[LinkId]| match down.contains(&0) {
            false => (true, vec![0]),
            true if down.contains(&1) || down.contains(&2) => (false, vec![]),
            true => (true, vec![1, 2]),
        };
        search(SearchBounds { links: &[0, 1, 2, 3], failures, budget, progress: &|_, _, _| () }, || (), solve)
    }

    #[test]
    fn classes_count_every_state_once() {
        for (failures, states, holding) in [(0, 1u8, 1u8), (1, 5, 5), (2, 11, 9), (4, 16, 10)] {
            let classes = triangle(failures, Budget::default()).classes;
            assert_eq!(count(classes.iter().map(|(cube, _)| cube), 4, failures), states.into());
            assert_eq!(
                count(classes.iter().filter(|(_, holds)| *holds).map(|(cube, _)| cube), 4, failures),
                holding.into()
            );
        }
        let chance: f64 = triangle(4, Budget::default())
            .classes
            .iter()
            .filter(|(_, holds)| *holds)
            .map(|(cube, _)| cube.chance(0.1))
            .sum();
        assert!((chance - 0.981).abs() < 1e-12);
    }

    #[test]
    fn a_late_or_cancelled_search_keeps_the_states_that_it_covered() {
        let cancelled = Budget::default();
        cancelled.cancel();
        for budget in [Budget::default().until(Some(std::time::Instant::now())), cancelled] {
            let cover = triangle(4, budget);
            assert_eq!((cover.classes.len(), cover.stopped_at), (1, Some(1)));
        }
    }

    #[test]
    fn supersets_are_not_minimal() {
        let sets: [&[LinkId]; 4] = [&[3], &[0, 1], &[1, 3], &[0, 1, 2]];
        assert_eq!(minimal(sets.into_iter().enumerate()), [0, 1]);
    }
}

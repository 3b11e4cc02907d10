//! Judges one run directly, with neither the graph nor an automaton.

use itertools::Itertools;

use crate::code::{Op, Term};
use crate::mistake::Fallible;
use crate::model::Model;
use crate::run::Run;
use crate::syntax::{Claim, Fairness, Mark};

impl Model {
    /// Whether the run is a witness for the claim. Of liveness and stability, one run can show only a part.
    pub(super) fn is_witness(&self, run: &Run, claim: &Claim<Term>) -> Fallible<bool> {
        let Some(last) = run.states.last() else { return Ok(false) };
        let is_marked = |action: usize, mark| self.actions[action].mark == Some(mark);
        let repeats =
            |mark| run.actions[run.cycle.unwrap_or(0)..].iter().any(|&action| is_marked(action as usize, mark));
        Ok(match (claim, run.cycle) {
            (Claim::Invariant(term), _) => !term.holds(last)?,
            (Claim::Reachable(term), _) => term.holds(last)?,
            (Claim::NoDeadlock, _) => self.enabled(last)?.is_empty(),
            (Claim::EveryStep(term), _) => {
                let ([.., before, _], Some(&action)) = (&run.states[..], run.actions.last()) else { return Ok(false) };
                let mut frame = self.frame();
                frame[..self.width].copy_from_slice(last);
                self.recall(before, action as usize, &mut frame);
                !term.holds(&frame)?
            }
            (Claim::Complete(_), None) => self.stuck_channel(last, &self.enabled(last)?).is_some(),
            (Claim::Complete(Some(formula)), Some(cycle)) => self.breaks(run, cycle, formula, Fairness::None)?,
            (Claim::EveryRun(formula, fairness), Some(cycle)) => self.breaks(run, cycle, formula, *fairness)?,
            (Claim::Progress, Some(cycle)) => cycle < run.actions.len() && !repeats(Mark::Useful),
            (Claim::Recoverable(normal) | Claim::Stable(normal), Some(cycle)) => {
                !repeats(Mark::Fault) && !values(normal, &run.states[cycle..], 0)?.contains(&true)
            }
            (Claim::Stable(normal), None) if normal.holds(last)? => true,
            (Claim::Recoverable(normal) | Claim::Stable(normal), None) => {
                !normal.holds(last)? && self.enabled(last)?.into_iter().all(|action| is_marked(action, Mark::Fault))
            }
            (Claim::StronglyConnected, _) => true,
            (Claim::Complete(None), Some(_)) | (Claim::EveryRun(..) | Claim::Progress, None) => false,
        })
    }

    fn enabled(&self, state: &[u64]) -> Fallible<Vec<usize>> {
        let mut frame = self.frame();
        let fired =
            self.actions.iter().enumerate().map(|(at, action)| Ok(self.fire(action, state, &mut frame)?.then_some(at)));
        fired.flatten_ok().collect()
    }

    /// What weak fairness doesn't let wait for ever: the action, or its entity.
    pub(super) fn fairness_class(&self, action: usize, fairness: Fairness) -> Option<usize> {
        match (fairness, self.actions.get(action)?.entity) {
            (Fairness::None, _) => None,
            (Fairness::PerEntity, Some(entity)) => Some(self.actions.len() + entity),
            _ => Some(action),
        }
    }

    fn breaks(&self, run: &Run, cycle: usize, formula: &Term, fairness: Fairness) -> Fallible<bool> {
        let stays = cycle == run.actions.len();
        let states = &run.states[..run.actions.len() + usize::from(stays)];
        let enabled: Vec<Vec<usize>> = states[cycle..].iter().map(|state| self.enabled(state)).try_collect()?;
        let class = |action: usize| self.fairness_class(action, fairness);
        let is_starved = |waiting: usize| {
            enabled.iter().all(|actions| actions.iter().any(|&action| class(action) == Some(waiting)))
                && run.actions[cycle..].iter().all(|&action| class(action as usize) != Some(waiting))
        };
        let mut waiting = enabled.iter().take(1).flatten();
        let is_run =
            if stays { waiting.next().is_none() } else { !waiting.filter_map(|&action| class(action)).any(is_starved) };
        Ok(is_run && values(formula, states, cycle)?.first() == Some(&false))
    }
}

/// The formula's truth at each position of a run whose last state is followed by the one at `cycle`.
fn values(formula: &Term, states: &[Vec<u64>], cycle: usize) -> Fallible<Vec<bool>> {
    let (of, positions) = (|term| values(term, states, cycle), 0..states.len());
    let after = |position: usize| if position + 1 == states.len() { cycle } else { position + 1 };
    Ok(match &formula.0.op {
        Op::Not(term) if formula.0.is_temporal => of(term)?.into_iter().map(|truth| !truth).collect(),
        Op::All(terms) | Op::Some(terms) if formula.0.is_temporal => {
            let parts: Vec<Vec<bool>> = terms.iter().map(of).try_collect()?;
            let decisive = matches!(formula.0.op, Op::Some(_));
            positions.map(|at| parts.iter().any(|part| part[at] == decisive) == decisive).collect()
        }
        Op::Next(term) => of(term).map(|inner| positions.map(|at| inner[after(at)]).collect())?,
        Op::Until([before, goal]) => {
            let (before, mut truths) = (of(before)?, of(goal)?);
            // The first pass settles the start of the cycle, which the second carries round.
            for at in positions.clone().rev().chain(positions.rev()) {
                truths[at] |= before[at] && truths[after(at)];
            }
            truths
        }
        _ => states.iter().map(|state| formula.holds(state)).try_collect()?,
    })
}

//! Verdicts. Every counterexample is replayed, and judged again on its own, before it is given out.

mod confirm;
mod ltl;
mod structure;

use crate::code::Term;
use crate::error::Error;
use crate::model::{Model, Property};
use crate::reason::Reason;
use crate::search::{Hit, Id, Limit, Limits, Space};
use crate::syntax::{Claim, Fairness};
use crate::trace::Trace;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    Fails,
    Inconclusive,
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub states: u64,
    pub transitions: u64,
    /// Whether every reachable state was expanded. If not, a limit was hit or every property had failed.
    pub is_complete: bool,
    pub limit: Option<Limit>,
    pub findings: Vec<Finding>,
}

#[derive(Debug, PartialEq)]
pub struct Finding {
    pub name: String,
    pub description: String,
    pub verdict: Verdict,
    /// What the trace doesn't say by itself, or why there is no verdict.
    pub why: Option<Reason>,
    /// A counterexample, or for `reachable` an example.
    pub trace: Option<Trace>,
}

/// A run, by its starting state and actions.
struct Witness {
    start: Id,
    actions: Vec<u32>,
    /// How many of the actions come before the part that repeats for ever.
    cycle: Option<usize>,
    why: Option<Reason>,
}

/// Why a check has no answer.
enum NoAnswer {
    Limit(Limit),
    Because(Reason),
    Error(Error),
}

impl From<Limit> for NoAnswer {
    fn from(limit: Limit) -> NoAnswer {
        NoAnswer::Limit(limit)
    }
}

type WitnessSearch = Result<Option<Witness>, NoAnswer>;

impl Model {
    /// Checks the properties with these names. With no names, it checks all but the optional ones.
    pub fn check(&self, names: &[String], limits: &Limits) -> Result<Outcome, Error> {
        let properties = self.chosen(names)?;
        let keeps_edges = properties.iter().any(|property| needs_graph(&property.claim));
        let space = Space::search(self, &properties, keeps_edges, limits)?;
        let mut limit = space.stopped_by;
        let findings = properties.iter().zip(&space.hits).map(|(property, hit)| {
            let wants_witness = matches!(property.claim, Claim::Reachable(_));
            let (verdict, why, trace) = match space.find_witness(&property.claim, *hit) {
                Ok(None) if wants_witness => (Verdict::Fails, Some(Reason::Unreachable), None),
                Ok(None) => (Verdict::Holds, None, None),
                Ok(Some(witness)) => match space.replay(property, &witness) {
                    Some(trace) if wants_witness => (Verdict::Holds, witness.why, Some(trace)),
                    Some(trace) => (Verdict::Fails, witness.why, Some(trace)),
                    None => (Verdict::Inconclusive, Some(Reason::Unconfirmed), None),
                },
                Err(NoAnswer::Limit(hit)) => {
                    limit = limit.or(Some(hit));
                    (Verdict::Inconclusive, Some(Reason::Limit(hit)), None)
                }
                Err(NoAnswer::Because(why)) => (Verdict::Inconclusive, Some(why), None),
                Err(NoAnswer::Error(error)) => return Err(error),
            };
            Ok(Finding { name: property.name.clone(), description: property.description.clone(), verdict, why, trace })
        });
        let findings = findings.collect::<Result<_, _>>()?;
        let Space { transitions, is_complete, .. } = space;
        Ok(Outcome { states: space.store.len() as u64, transitions, is_complete, limit, findings })
    }
}

fn needs_graph(claim: &Claim<Term>) -> bool {
    !matches!(
        claim,
        Claim::Invariant(_) | Claim::EveryStep(_) | Claim::Reachable(_) | Claim::NoDeadlock | Claim::Complete(None)
    )
}

impl Space<'_> {
    fn find_witness(&self, claim: &Claim<Term>, hit: Option<Hit>) -> WitnessSearch {
        if let Some(hit) = hit {
            return Ok(Some(self.at_hit(claim, hit)));
        }
        if !self.is_complete {
            return Err(self.stopped_by.unwrap_or(Limit::States).into());
        }
        if needs_graph(claim) {
            self.limits.allow_time()?;
            self.limits.allow_bytes(self.bytes() + self.graph.walk_bytes())?;
        }
        match claim {
            Claim::Complete(Some(formula)) => self.violating_run(formula, Fairness::None),
            Claim::EveryRun(formula, fairness) => self.violating_run(formula, *fairness),
            Claim::StronglyConnected => Ok(self.one_way_state()),
            Claim::Progress => Ok(self.idle_cycle()),
            Claim::Recoverable(normal) => Ok(self.lost_state(&self.truths(normal)?)),
            Claim::Stable(normal) => {
                let normal = self.truths(normal)?;
                Ok(self.lost_state(&normal).or_else(|| self.slower_recovery(&normal)))
            }
            Claim::Invariant(_) | Claim::EveryStep(_) | Claim::Reachable(_) => Ok(None),
            Claim::NoDeadlock | Claim::Complete(None) => Ok(None),
        }
    }

    fn at_hit(&self, claim: &Claim<Term>, hit: Hit) -> Witness {
        let mut witness = self.reaching(hit.state, None);
        match claim {
            Claim::EveryStep(_) => witness.actions.push(hit.detail as u32),
            Claim::NoDeadlock => witness.why = Some(Reason::Deadlock),
            Claim::Complete(_) => {
                let cell = &self.model.cells[hit.detail];
                let held = self.model.cell_value(cell, self.store.state(hit.state));
                witness.why = Some(Reason::StuckChannel { channel: cell.name.clone(), held });
            }
            _ => {}
        }
        witness
    }

    fn reaching(&self, state: Id, why: Option<Reason>) -> Witness {
        let (start, actions) = self.path_to(state);
        Witness { start, actions, cycle: None, why }
    }

    /// Whether the term holds in each state.
    fn truths(&self, term: &Term) -> Result<Vec<bool>, NoAnswer> {
        let truth = |id: Id| {
            if id.is_multiple_of(1024) {
                self.limits.allow_time()?;
            }
            let truth = term.holds(self.store.state(id));
            truth.map_err(|mistake| NoAnswer::Error(self.explain(id, None, *mistake)))
        };
        self.graph.nodes().map(truth).collect()
    }

    fn replay(&self, property: &Property, witness: &Witness) -> Option<Trace> {
        let run = self.model.play(self.store.state(witness.start), witness.actions.clone(), witness.cycle)?;
        self.model.is_witness(&run, &property.claim).ok()?.then(|| self.model.trace(&run))
    }
}

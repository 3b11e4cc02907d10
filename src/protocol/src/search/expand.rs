//! What one thread does with a run of states: finds their successors, and checks safety.

use std::ops::Range;

use super::{Edge, Id, Store};
use crate::mistake::{Fallible, Mistake};
use crate::model::{Model, Property};
use crate::syntax::Claim;
use crate::types::Shape;

/// The target of an edge to a state that has no number yet.
pub(super) const FRESH: Id = Id::MAX;

/// Where a safety property fails, or a `reachable` one is met.
#[derive(Clone, Copy)]
pub(crate) struct Hit {
    pub state: Id,
    /// The action of a step, or the cell of a channel that is stuck.
    pub detail: usize,
}

pub(super) struct Task<'a> {
    pub model: &'a Model,
    pub store: &'a Store,
    /// The properties with no hit yet, each with its position.
    pub watched: Vec<(usize, &'a Property)>,
    pub keeps_edges: bool,
}

#[derive(Default)]
pub(super) struct Expansion {
    /// Successors that the store lacks, end to end, and the state that each came from.
    pub fresh: Vec<u64>,
    pub parents: Vec<Id>,
    pub degrees: Vec<usize>,
    pub edges: Vec<Edge>,
    pub transitions: u64,
    /// The first hit of each watched property.
    pub hits: Vec<Option<Hit>>,
    /// A mistake that showed while running, with its state, and its action if it was in one.
    pub mistake: Option<(Id, Option<usize>, Box<Mistake>)>,
}

impl Task<'_> {
    pub fn expand(&self, states: Range<Id>) -> Expansion {
        let mut expansion = Expansion { hits: vec![None; self.watched.len()], ..Expansion::default() };
        let (mut frame, mut enabled) = (self.model.frame(), Vec::new());
        for id in states {
            let outcome = self.successors(id, &mut frame, &mut enabled, &mut expansion);
            if let Err((action, mistake)) =
                outcome.and_then(|()| self.watch(id, &enabled, &mut expansion).map_err(|mistake| (None, mistake)))
            {
                expansion.mistake = Some((id, action, mistake));
                break;
            }
        }
        expansion
    }

    fn successors(
        &self,
        id: Id,
        frame: &mut [u64],
        enabled: &mut Vec<usize>,
        expansion: &mut Expansion,
    ) -> Result<(), (Option<usize>, Box<Mistake>)> {
        let (model, state) = (self.model, self.store.state(id));
        let watches_steps = self.watched.iter().any(|watched| matches!(watched.1.claim, Claim::EveryStep(_)));
        enabled.clear();
        for (index, action) in model.actions.iter().enumerate() {
            if !model.fire(action, state, frame).map_err(|mistake| (Some(index), mistake))? {
                continue;
            }
            enabled.push(index);
            let successor = &frame[..model.width];
            let to = self.store.find(successor).unwrap_or_else(|| {
                expansion.fresh.extend_from_slice(successor);
                expansion.parents.push(id);
                FRESH
            });
            if self.keeps_edges {
                expansion.edges.push(Edge { to, action: index as u32 });
            }
            if watches_steps {
                model.recall(state, index, frame);
                self.watch_step(Hit { state: id, detail: index }, frame, expansion)
                    .map_err(|mistake| (Some(index), mistake))?;
            }
        }
        expansion.transitions += enabled.len() as u64;
        expansion.degrees.extend(self.keeps_edges.then_some(enabled.len()));
        Ok(())
    }

    fn watch_step(&self, step: Hit, frame: &[u64], expansion: &mut Expansion) -> Fallible<()> {
        for ((_, property), hit) in self.watched.iter().zip(&mut expansion.hits) {
            if let (Claim::EveryStep(term), None) = (&property.claim, &hit)
                && !term.holds(frame)?
            {
                *hit = Some(step);
            }
        }
        Ok(())
    }

    fn watch(&self, id: Id, enabled: &[usize], expansion: &mut Expansion) -> Fallible<()> {
        let state = self.store.state(id);
        for ((_, property), hit) in self.watched.iter().zip(&mut expansion.hits).filter(|watched| watched.1.is_none()) {
            let detail = match &property.claim {
                Claim::Invariant(term) => (!term.holds(state)?).then_some(0),
                Claim::Reachable(term) => term.holds(state)?.then_some(0),
                Claim::NoDeadlock => enabled.is_empty().then_some(0),
                Claim::Complete(_) => self.model.stuck_channel(state, enabled),
                _ => None,
            };
            *hit = detail.map(|detail| Hit { state: id, detail });
        }
        Ok(())
    }
}

impl Model {
    /// The cell of a channel with a message that none of the `enabled` actions receives.
    pub(crate) fn stuck_channel(&self, state: &[u64], enabled: &[usize]) -> Option<usize> {
        self.cells.iter().position(|cell| {
            matches!(cell.of.shape(), Some(Shape::Channel { .. }))
                && self.slots[cell.slot].field.read(state) > 0
                && enabled.iter().all(|&action| self.actions[action].input != Some(cell.slot))
        })
    }
}

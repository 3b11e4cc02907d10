//! What one thread does with a run of states: finds their successors, and checks safety.

use std::ops::Range;

use super::{Edge, Id, Store};
use crate::error::{Fallible, Mistake};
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
    /// Those with no hit yet, each with its position.
    pub watched: Vec<(usize, &'a Property)>,
    pub keeps_edges: bool,
}

#[derive(Default)]
pub(super) struct Harvest {
    /// Successors that the store lacks, end to end, and the state that each came from.
    pub fresh: Vec<u64>,
    pub parents: Vec<Id>,
    pub degrees: Vec<usize>,
    pub edges: Vec<Edge>,
    pub transitions: u64,
    /// The first for each of `watched`.
    pub hits: Vec<Option<Hit>>,
    /// With the state, and the action if it was in one.
    pub mistake: Option<(Id, Option<usize>, Box<Mistake>)>,
}

impl Task<'_> {
    pub fn expand(&self, states: Range<Id>) -> Harvest {
        let mut harvest = Harvest { hits: vec![None; self.watched.len()], ..Harvest::default() };
        let (mut frame, mut enabled) = (self.model.frame(), Vec::new());
        for id in states {
            let outcome = self.successors(id, &mut frame, &mut enabled, &mut harvest);
            if let Err((action, mistake)) =
                outcome.and_then(|()| self.watch(id, &enabled, &mut harvest).map_err(|it| (None, it)))
            {
                harvest.mistake = Some((id, action, mistake));
                break;
            }
        }
        harvest
    }

    fn successors(
        &self,
        id: Id,
        frame: &mut [u64],
        enabled: &mut Vec<usize>,
        harvest: &mut Harvest,
    ) -> Result<(), (Option<usize>, Box<Mistake>)> {
        let (model, state) = (self.model, self.store.state(id));
        let watches_steps = self.watched.iter().any(|it| matches!(it.1.claim, Claim::EveryStep(_)));
        enabled.clear();
        for (index, action) in model.actions.iter().enumerate() {
            if !model.fire(action, state, frame).map_err(|it| (Some(index), it))? {
                continue;
            }
            enabled.push(index);
            let successor = &frame[..model.width];
            let to = self.store.find(successor).unwrap_or_else(|| {
                harvest.fresh.extend_from_slice(successor);
                harvest.parents.push(id);
                FRESH
            });
            if self.keeps_edges {
                harvest.edges.push(Edge { to, action: index as u32 });
            }
            if watches_steps {
                model.recall(state, index, frame);
                self.watch_step(Hit { state: id, detail: index }, frame, harvest).map_err(|it| (Some(index), it))?;
            }
        }
        harvest.transitions += enabled.len() as u64;
        harvest.degrees.extend(self.keeps_edges.then_some(enabled.len()));
        Ok(())
    }

    fn watch_step(&self, step: Hit, frame: &[u64], harvest: &mut Harvest) -> Fallible<()> {
        for ((_, property), hit) in self.watched.iter().zip(&mut harvest.hits) {
            if let (Claim::EveryStep(term), None) = (&property.claim, &hit)
                && !term.holds(frame)?
            {
                *hit = Some(step);
            }
        }
        Ok(())
    }

    fn watch(&self, id: Id, enabled: &[usize], harvest: &mut Harvest) -> Fallible<()> {
        let state = self.store.state(id);
        for ((_, property), hit) in self.watched.iter().zip(&mut harvest.hits).filter(|it| it.1.is_none()) {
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
                && enabled.iter().all(|&it| self.actions[it].input != Some(cell.slot))
        })
    }
}

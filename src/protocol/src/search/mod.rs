//! Breadth-first search.
//!
//! Threads expand a batch of states against a store that nobody writes to. One thread then adds what is new, in the order
//! of the batch. So states get the numbers that a single queue would give them, and as the size of a batch depends on
//! the model alone, every count and counterexample is the same at any number of threads.

mod expand;
mod graph;
mod store;

use rayon::prelude::*;

pub(crate) use self::expand::Hit;
use self::expand::{Expansion, FRESH, Task};
pub(crate) use self::graph::{Edge, EdgeTest, Graph};
pub(crate) use self::store::{Id, Store};
use crate::error::Error;
use crate::mistake::Mistake;
use crate::model::{Model, Property};
use crate::syntax::Claim;

/// The most words of successors that a batch could yield.
const BATCH_WORDS: usize = 1 << 20;
const MAX_BATCH: usize = 1 << 13;
const CHUNKS_PER_BATCH: usize = 64;
const MIN_CHUNK: usize = 32;
pub(crate) const MAX_NODES: usize = Id::MAX as usize - 1;

#[derive(Clone, Copy, Default)]
pub struct Limits<'a> {
    pub states: Option<u64>,
    /// The most bytes that the stored states, edges and indices may take.
    pub memory: Option<u64>,
    /// It is asked now and then, and ends the work once a deadline has passed or the caller has cancelled.
    pub is_out_of_time: Option<&'a (dyn Fn() -> bool + Sync)>,
    /// It is told now and then how many states have been found.
    pub progress: Option<&'a (dyn Fn(u64) + Sync)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    States,
    Memory,
    Time,
}

impl Limits<'_> {
    pub(crate) fn allow_bytes(&self, bytes: usize) -> Result<(), Limit> {
        if self.memory.is_some_and(|most| bytes as u64 > most) { Err(Limit::Memory) } else { Ok(()) }
    }

    pub(crate) fn allow_time(&self) -> Result<(), Limit> {
        if self.is_out_of_time.is_some_and(|ask| ask()) { Err(Limit::Time) } else { Ok(()) }
    }
}

/// What a search has covered.
pub(crate) struct Space<'a> {
    pub model: &'a Model,
    pub limits: &'a Limits<'a>,
    pub store: Store,
    /// The starting states come first.
    pub starts: Id,
    parents: Vec<Id>,
    /// The graph is empty unless edges were asked for.
    pub graph: Graph,
    pub transitions: u64,
    /// The first hit of each property.
    pub hits: Vec<Option<Hit>>,
    pub is_complete: bool,
    pub stopped_by: Option<Limit>,
}

enum Halt {
    Limit(Limit),
    Error(Error),
}

impl From<Limit> for Halt {
    fn from(limit: Limit) -> Halt {
        Halt::Limit(limit)
    }
}

impl<'a> Space<'a> {
    pub fn search(
        model: &'a Model,
        properties: &[&Property],
        keeps_edges: bool,
        limits: &'a Limits,
    ) -> Result<Self, Error> {
        let mut space = Space {
            model,
            limits,
            store: Store::new(model.width),
            starts: 0,
            parents: Vec::new(),
            graph: Graph::default(),
            transitions: 0,
            hits: vec![None; properties.len()],
            is_complete: false,
            stopped_by: None,
        };
        match space.start().and_then(|()| space.spread(properties, keeps_edges)) {
            Ok(()) => Ok(space),
            Err(Halt::Limit(limit)) => Ok(Space { stopped_by: Some(limit), ..space }),
            Err(Halt::Error(error)) => Err(error),
        }
    }

    fn start(&mut self) -> Result<(), Halt> {
        let model = self.model;
        for state in model.candidates() {
            self.limits.allow_time()?;
            if model.may_start(&state).map_err(|mistake| Halt::Error(model.files.explain(*mistake)))? {
                self.add(&state, self.starts)?;
                self.starts += 1;
            }
        }
        if self.starts == 0 {
            let error = Error::new("no starting state meets `initially`", "weaken it, or start with `any`");
            return Err(Halt::Error(error));
        }
        Ok(())
    }

    fn spread(&mut self, properties: &[&Property], keeps_edges: bool) -> Result<(), Halt> {
        let Space { model, limits, .. } = *self;
        let batch = (BATCH_WORDS / (model.width * model.actions.len().max(1))).clamp(1, MAX_BATCH);
        let chunk = (batch / CHUNKS_PER_BATCH).max(MIN_CHUNK);
        let (mut expanded, mut last_needed) = (0, usize::MAX);
        while expanded < self.store.len() {
            let has_failed = |(property, hit): (&&Property, &Option<Hit>)| {
                hit.is_some() && !matches!(property.claim, Claim::Reachable(_))
            };
            if !properties.is_empty() && properties.iter().zip(&self.hits).all(has_failed) {
                // The states in hand are still expanded, so a failure at the greatest depth leaves the counts whole.
                last_needed = last_needed.min(self.store.len());
            }
            if expanded >= last_needed {
                return Ok(());
            }
            limits.allow_time()?;
            limits.progress.inspect(|tell| tell(self.store.len() as u64));
            let end = self.store.len().min(expanded + batch);
            let watched =
                properties.iter().copied().enumerate().filter(|watched| self.hits[watched.0].is_none()).collect();
            let task = Task { model, store: &self.store, watched, keeps_edges };
            let chunks = (expanded..end).into_par_iter().step_by(chunk);
            let expansions: Vec<Expansion> =
                chunks.map(|first| task.expand(first as Id..end.min(first + chunk) as Id)).collect();
            let positions: Vec<usize> = task.watched.iter().map(|watched| watched.0).collect();
            expansions.into_iter().try_for_each(|expansion| self.merge(expansion, &positions))?;
            expanded = end;
        }
        self.is_complete = true;
        Ok(())
    }

    fn merge(&mut self, mut expansion: Expansion, positions: &[usize]) -> Result<(), Halt> {
        if let Some((state, action, mistake)) = expansion.mistake {
            return Err(Halt::Error(self.explain(state, action, *mistake)));
        }
        positions.iter().zip(expansion.hits).for_each(|(&at, hit)| self.hits[at] = self.hits[at].or(hit));
        let mut unnumbered = expansion.edges.iter_mut().filter(|edge| edge.to == FRESH);
        for (state, &parent) in expansion.fresh.chunks_exact(self.model.width).zip(&expansion.parents) {
            let id = self.store.find(state).map_or_else(|| self.add(state, parent), Ok)?;
            unnumbered.next().into_iter().for_each(|edge| edge.to = id);
        }
        let mut end = self.graph.edges.len();
        self.graph.ends.extend(expansion.degrees.iter().map(|degree| (end += degree, end).1));
        self.graph.edges.append(&mut expansion.edges);
        self.transitions += expansion.transitions;
        Ok(self.limits.allow_bytes(self.bytes())?)
    }

    fn add(&mut self, state: &[u64], parent: Id) -> Result<Id, Limit> {
        if self.store.len() as u64 >= self.limits.states.unwrap_or(u64::MAX).min(MAX_NODES as u64) {
            return Err(Limit::States);
        }
        self.limits.allow_bytes(self.bytes())?;
        self.parents.push(parent);
        Ok(self.store.add(state))
    }

    pub fn bytes(&self) -> usize {
        self.store.bytes() + size_of_val(self.parents.as_slice()) + self.graph.bytes()
    }

    /// A starting state, and the fewest actions that lead from it to `state`.
    pub fn path_to(&self, mut state: Id) -> (Id, Vec<u32>) {
        let (model, mut actions, mut frame) = (self.model, Vec::new(), self.model.frame());
        while state >= self.starts {
            let parent = self.parents[state as usize];
            let taken = model.actions.iter().position(|action| {
                model.fire(action, self.store.state(parent), &mut frame).unwrap_or(false)
                    && frame[..model.width] == *self.store.state(state)
            });
            actions.extend(taken.map(|action| action as u32));
            state = parent;
        }
        actions.reverse();
        (state, actions)
    }

    /// An error, with the steps to the state in which it arose.
    pub fn explain(&self, state: Id, action: Option<usize>, mistake: Mistake) -> Error {
        let (model, (start, actions)) = (self.model, self.path_to(state));
        let mut error = model.files.explain(mistake);
        error.trace = model.play(self.store.state(start), actions, None).map(|run| Box::new(model.trace(&run)));
        if let Some(action) = action {
            error.message += &format!(", in {} after the steps below", model.actions[action].name);
        }
        error
    }
}

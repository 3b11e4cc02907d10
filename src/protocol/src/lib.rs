//! Explicit-state search: visits every state that a model can reach, and checks each.
//!
//! The search is breadth first, so a counterexample is a shortest one.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

use std::hash::Hash;

use indexmap::IndexMap;

/// A system that moves in steps, any of which may come next.
pub trait Model {
    type State: Clone + Eq + Hash;
    type Step: Clone;

    fn initial_state(&self) -> Self::State;
    fn successors(&self, state: &Self::State) -> Vec<(Self::Step, Self::State)>;
}

/// What must be true of a model.
pub enum Property<'a, State> {
    /// In every state.
    Always(&'a dyn Fn(&State) -> bool),
    /// In every state that has no successor. With a test that never holds, this is freedom from deadlock.
    AtRest(&'a dyn Fn(&State) -> bool),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict<Step> {
    Holds,
    /// With the steps that lead to a state where it doesn't hold.
    Fails(Vec<Step>),
    /// The limit on states ended the search first.
    Inconclusive,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome<Step> {
    pub states: usize,
    pub transitions: usize,
    /// One for each property, in order.
    pub verdicts: Vec<Verdict<Step>>,
}

/// Each state, with the state and the step that first led to it.
type Visited<M> = IndexMap<<M as Model>::State, Option<(usize, <M as Model>::Step)>>;

/// Checks the first `max_states` states.
pub fn check<M: Model>(model: &M, properties: &[Property<M::State>], max_states: usize) -> Outcome<M::Step> {
    let mut visited: Visited<M> = IndexMap::from([(model.initial_state(), None)]);
    let mut failures: Vec<Option<usize>> = vec![None; properties.len()];
    let (mut checked, mut transitions) = (0, 0);
    while let Some((state, _)) = visited.get_index(checked).filter(|_| checked < max_states) {
        let successors = model.successors(state);
        for (property, failure) in properties.iter().zip(&mut failures).filter(|(_, failure)| failure.is_none()) {
            let holds = match property {
                Property::Always(holds) => holds(state),
                Property::AtRest(holds) => !successors.is_empty() || holds(state),
            };
            *failure = (!holds).then_some(checked);
        }
        transitions += successors.len();
        for (step, next) in successors {
            visited.entry(next).or_insert(Some((checked, step)));
        }
        checked += 1;
    }
    let verdict = |failure| match failure {
        Some(state) => Verdict::Fails(steps_to::<M>(&visited, state)),
        None if checked == visited.len() => Verdict::Holds,
        None => Verdict::Inconclusive,
    };
    Outcome { states: checked, transitions, verdicts: failures.into_iter().map(verdict).collect() }
}

fn steps_to<M: Model>(visited: &Visited<M>, state: usize) -> Vec<M::Step> {
    let arrivals = std::iter::successors(visited[state].as_ref(), |(previous, _)| visited[*previous].as_ref());
    let mut steps: Vec<M::Step> = arrivals.map(|(_, step)| step.clone()).collect();
    steps.reverse();
    steps
}

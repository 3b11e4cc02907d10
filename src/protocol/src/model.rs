//! A compiled model.

use crate::code::{Bits, Command, Field, Term, run};
use crate::error::Error;
use crate::mistake::{Fallible, suggest};
use crate::source::Files;
use crate::syntax::{Claim, Mark};
use crate::types::{Scalar, Type};

#[derive(Default)]
pub struct Model {
    pub(crate) files: Files,
    pub(crate) parameters: Vec<Parameter>,
    /// The size of a state, in words.
    pub(crate) width: usize,
    pub(crate) frame_width: usize,
    pub(crate) slots: Vec<Slot>,
    pub(crate) cells: Vec<Cell>,
    /// What starting states must meet.
    pub(crate) initially: Vec<Term>,
    pub(crate) entities: Vec<String>,
    pub(crate) actions: Vec<Action>,
    pub(crate) properties: Vec<Property>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    /// The parameter's type, as it would be written.
    pub choices: String,
    pub value: String,
}

/// One scalar of the state.
pub(crate) struct Slot {
    pub field: Field,
    pub scalar: Scalar,
    /// The starting value, or `None` if that is chosen freely.
    pub start: Option<i64>,
}

/// What a trace shows as one value: a scalar, a set or a channel.
pub(crate) struct Cell {
    pub name: String,
    pub slot: usize,
    pub of: Type,
}

/// An action with its indices filled in.
pub(crate) struct Action {
    pub name: String,
    pub entity: Option<usize>,
    pub mark: Option<Mark>,
    /// The first slot of the channel that it receives from.
    pub input: Option<usize>,
    /// The part of the guard that is one comparison of bits, and the rest.
    pub test: Bits,
    pub guard: Term,
    pub body: Vec<Command>,
}

pub(crate) struct Property {
    pub name: String,
    pub description: String,
    pub is_optional: bool,
    pub claim: Claim<Term>,
}

impl Model {
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The names of the properties, each with whether it is checked only on request.
    pub fn properties(&self) -> impl Iterator<Item = (&str, bool)> {
        self.properties.iter().map(|property| (property.name.as_str(), property.is_optional))
    }

    /// The properties with these names or, with no names, all but the optional ones.
    pub(crate) fn chosen(&self, names: &[String]) -> Result<Vec<&Property>, Error> {
        if let Some(name) = names.iter().find(|&name| self.properties.iter().all(|property| property.name != *name)) {
            let hint = suggest(name, self.properties.iter().map(|property| &property.name));
            return Err(Error::new(format!("the model has no property `{name}`"), hint));
        }
        let is_chosen = |property: &&Property| {
            if names.is_empty() { !property.is_optional } else { names.contains(&property.name) }
        };
        Ok(self.properties.iter().filter(is_chosen).collect())
    }

    pub(crate) fn frame(&self) -> Vec<u64> {
        vec![0; self.frame_width]
    }

    /// If the action is enabled, leaves its result at the start of `frame`.
    #[inline]
    pub(crate) fn fire(&self, action: &Action, state: &[u64], frame: &mut [u64]) -> Fallible<bool> {
        if !action.test.are_in(state) || !action.guard.holds(state)? {
            return Ok(false);
        }
        frame.iter_mut().zip(state).for_each(|(to, from)| *to = *from);
        run(&action.body, frame).map(|()| true)
    }

    /// Completes the frame of a step, for `old` and `did`.
    pub(crate) fn recall(&self, before: &[u64], action: usize, frame: &mut [u64]) {
        frame[self.width..2 * self.width].copy_from_slice(before);
        frame[2 * self.width] = action as u64;
    }

    /// Every combination of the free values, whether or not it meets `initially`.
    pub(crate) fn candidates(&self) -> impl Iterator<Item = Vec<u64>> {
        let mut first = vec![0; self.width];
        self.slots.iter().for_each(|slot| slot.field.bits(slot.start.unwrap_or(slot.scalar.first())).write(&mut first));
        let free: Vec<&Slot> = self.slots.iter().rev().filter(|slot| slot.start.is_none()).collect();
        std::iter::successors(Some(first), move |state| {
            let mut state = state.clone();
            for Slot { field, scalar, .. } in &free {
                let value = field.read(&state);
                if value < scalar.high {
                    field.bits(scalar.low.max(value + 1)).write(&mut state);
                    return Some(state);
                }
                field.bits(scalar.first()).write(&mut state);
            }
            None
        })
    }

    pub(crate) fn may_start(&self, state: &[u64]) -> Fallible<bool> {
        self.initially.iter().try_fold(true, |may, condition| Ok(may && condition.holds(state)?))
    }
}

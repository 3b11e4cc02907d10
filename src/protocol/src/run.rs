//! Plays a sequence of actions, and turns the run into a trace.

use std::collections::{HashMap, VecDeque};

use itertools::Itertools;

use crate::model::{Cell, Model};
use crate::trace::{Delivery, Step, Trace, Value};
use crate::types::{Kind, NONE, Scalar, Shape, Type};

/// A sequence of actions, with the state before the first and after each.
pub(crate) struct Run {
    pub states: Vec<Vec<u64>>,
    pub actions: Vec<u32>,
    pub cycle: Option<usize>,
}

impl Model {
    /// Returns `None` unless each action is enabled in its turn, and the cycle closes.
    pub(crate) fn play(&self, start: &[u64], mut actions: Vec<u32>, mut cycle: Option<usize>) -> Option<Run> {
        let (mut states, mut frame) = (vec![start.to_vec()], self.frame());
        for &action in &actions {
            self.fire(self.actions.get(action as usize)?, states.last()?, &mut frame).ok()?.then_some(())?;
            states.push(frame[..self.width].to_vec());
        }
        if cycle.is_some_and(|start| states.get(start) != states.last()) {
            return None;
        }
        // A cycle is entered as early as it can be.
        while let Some((before, last)) = cycle.and_then(|start| start.checked_sub(1)).zip(actions.len().checked_sub(1))
            && before < last
            && (actions[before], &states[before]) == (actions[last], &states[last])
        {
            (cycle, _, _) = (Some(before), actions.pop(), states.pop());
        }
        Some(Run { states, actions, cycle })
    }

    /// Whether the model can take the trace's steps, with just the changes that it lists.
    pub fn replays(&self, trace: &Trace) -> bool {
        let replay = || {
            let (first, steps) = trace.steps.split_first()?;
            let mut starts = self.candidates().filter(|state| self.may_start(state).unwrap_or(false));
            let start = starts.find(|state| self.changes(None, state) == first.changes)?;
            let index = |step: &Step| self.actions.iter().position(|action| Some(&action.name) == step.action.as_ref());
            let actions = steps.iter().map(|step| index(step).map(|action| action as u32)).collect::<Option<_>>()?;
            Some(self.trace(&self.play(&start, actions, trace.cycle)?))
        };
        replay().as_ref() == Some(trace)
    }

    pub(crate) fn trace(&self, run: &Run) -> Trace {
        let start =
            |state: &Vec<u64>| Step { action: None, entity: None, received: None, changes: self.changes(None, state) };
        let mut steps = run.states.iter().take(1).map(start).collect_vec();
        let channels =
            self.cells.iter().filter(|cell| matches!(cell.of.shape(), Some(Shape::Channel { .. }))).collect_vec();
        let mut senders: HashMap<usize, VecDeque<Option<String>>> = HashMap::new();
        for ((before, after), &action) in run.states.iter().tuple_windows().zip(&run.actions) {
            let action = &self.actions[action as usize];
            let (entity, mut received) = (action.entity.map(|entity| self.entities[entity].clone()), None);
            for cell in &channels {
                let queue = senders.entry(cell.slot).or_default();
                if action.input == Some(cell.slot)
                    && let Value::List(messages) = self.cell_value(cell, before)
                {
                    let from = queue.pop_front().flatten();
                    received = messages.into_iter().next().map(|message| Delivery { from, message });
                }
                let length = self.slots[cell.slot].field.read(after) as usize;
                queue.drain(..queue.len().saturating_sub(length));
                queue.resize(length, entity.clone());
            }
            let changes = self.changes(Some(before), after);
            steps.push(Step { action: Some(action.name.clone()), entity, received, changes });
        }
        Trace { steps, cycle: run.cycle }
    }

    pub(crate) fn changes(&self, before: Option<&[u64]>, after: &[u64]) -> Vec<(String, Value)> {
        let values = self.cells.iter().map(|cell| (cell, self.cell_value(cell, after)));
        let changed =
            values.filter(|(cell, value)| before.is_none_or(|before| self.cell_value(cell, before) != *value));
        changed.map(|(cell, value)| (cell.name.clone(), value)).collect()
    }

    pub(crate) fn free_choices(&self, state: &[u64]) -> String {
        let is_free = |cell: &&Cell| self.slots[cell.slot..][..cell.of.size()].iter().any(|slot| slot.start.is_none());
        let free = self.cells.iter().filter(is_free);
        free.map(|cell| format!("{} = {}", cell.name, self.cell_value(cell, state))).join(", ")
    }

    pub(crate) fn cell_value(&self, cell: &Cell, state: &[u64]) -> Value {
        self.value_at(&cell.of, cell.slot, state)
    }

    fn value_at(&self, of: &Type, slot: usize, state: &[u64]) -> Value {
        let read = |slot: usize| self.slots[slot].field.read(state);
        let items = |item: &Type, first: usize, count: usize| {
            Value::List((0..count).map(|position| self.value_at(item, first + position * item.size(), state)).collect())
        };
        match of.shape() {
            None => Value::of(&self.slots[slot].scalar, read(slot)),
            Some(Shape::Array { index: Some(index), is_set: true, .. }) => {
                let members = index.values().zip(slot..).filter(|&(_, slot)| read(slot) != 0);
                Value::Set(members.map(|(member, _)| Value::of(index, member)).collect())
            }
            Some(Shape::Array { length, item, .. }) => items(item, slot, *length),
            Some(Shape::Channel { message, .. }) => items(message, slot + 1, read(slot) as usize),
            Some(Shape::Record(fields)) => {
                let field = |next: &mut usize, (name, of): &(String, Type)| {
                    Some((name.clone(), self.value_at(of, std::mem::replace(next, *next + of.size()), state)))
                };
                Value::Record(fields.iter().scan(slot, field).collect())
            }
        }
    }
}

impl Value {
    fn of(scalar: &Scalar, value: i64) -> Value {
        match scalar.kind {
            _ if value == NONE => Value::None,
            Kind::Bool => Value::Bool(value != 0),
            Kind::Number => Value::Number(value),
            _ => Value::Symbol(scalar.show(value)),
        }
    }
}

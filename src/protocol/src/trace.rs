//! Runs, and how they are shown.

use std::collections::{HashMap, VecDeque};
use std::fmt;

use itertools::Itertools;

use crate::model::{Cell, Model};
use crate::types::{Kind, NONE, Scalar, Shape, Type};

const LINE_WIDTH: usize = 112;

#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    /// The first is the starting state.
    pub steps: Vec<Step>,
    /// The steps after this one repeat for ever. If it is the last, no action is enabled and the run stays there.
    pub cycle: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// `None` for the starting state.
    pub action: Option<String>,
    pub entity: Option<String>,
    pub received: Option<Delivery>,
    /// For the starting state, every value.
    pub changes: Vec<(String, Value)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    /// The entity that sent it.
    pub from: Option<String>,
    pub message: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    None,
    Bool(bool),
    Number(i64),
    Symbol(String),
    /// An array, or a channel from its head on.
    List(Vec<Value>),
    Set(Vec<Value>),
    Record(Vec<(String, Value)>),
}

/// It has one state more than actions.
pub(crate) struct Run {
    pub states: Vec<Vec<u64>>,
    pub actions: Vec<u32>,
    pub cycle: Option<usize>,
}

impl Model {
    /// `None` unless each action is enabled in its turn, and the cycle closes.
    pub(crate) fn play(&self, start: &[u64], mut actions: Vec<u32>, mut cycle: Option<usize>) -> Option<Run> {
        let (mut states, mut frame) = (vec![start.to_vec()], self.frame());
        for &action in &actions {
            self.fire(self.actions.get(action as usize)?, states.last()?, &mut frame).ok()?.then_some(())?;
            states.push(frame[..self.width].to_vec());
        }
        if cycle.is_some_and(|it| states.get(it) != states.last()) {
            return None;
        }
        // A cycle is entered as early as it can be.
        while let Some((before, last)) = cycle.and_then(|it| it.checked_sub(1)).zip(actions.len().checked_sub(1))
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
            let mut starts = self.candidates().filter(|it| self.may_start(it).unwrap_or(false));
            let start = starts.find(|it| self.changes(None, it) == first.changes)?;
            let index = |step: &Step| self.actions.iter().position(|it| Some(&it.name) == step.action.as_ref());
            let actions = steps.iter().map(|step| index(step).map(|it| it as u32)).collect::<Option<_>>()?;
            Some(self.trace(&self.play(&start, actions, trace.cycle)?))
        };
        replay().as_ref() == Some(trace)
    }

    pub(crate) fn trace(&self, run: &Run) -> Trace {
        let start =
            |state: &Vec<u64>| Step { action: None, entity: None, received: None, changes: self.changes(None, state) };
        let mut steps = run.states.iter().take(1).map(start).collect_vec();
        let channels =
            self.cells.iter().filter(|it| matches!(it.of.shape(), Some(Shape::Channel { .. }))).collect_vec();
        let mut senders: HashMap<usize, VecDeque<Option<String>>> = HashMap::new();
        for ((before, after), &action) in run.states.iter().tuple_windows().zip(&run.actions) {
            let action = &self.actions[action as usize];
            let (entity, mut received) = (action.entity.map(|it| self.entities[it].clone()), None);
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
            steps.push(Step {
                action: Some(action.name.clone()),
                entity,
                received,
                changes: self.changes(Some(before), after),
            });
        }
        Trace { steps, cycle: run.cycle }
    }

    pub(crate) fn changes(&self, before: Option<&[u64]>, after: &[u64]) -> Vec<(String, Value)> {
        let values = self.cells.iter().map(|cell| (cell, self.cell_value(cell, after)));
        let changed = values.filter(|(cell, value)| before.is_none_or(|it| self.cell_value(cell, it) != *value));
        changed.map(|(cell, value)| (cell.name.clone(), value)).collect()
    }

    pub(crate) fn free_choices(&self, state: &[u64]) -> String {
        let free =
            self.cells.iter().filter(|it| self.slots[it.slot..][..it.of.size()].iter().any(|it| it.start.is_none()));
        free.map(|cell| format!("{} = {}", cell.name, self.cell_value(cell, state))).join(", ")
    }

    pub(crate) fn cell_value(&self, cell: &Cell, state: &[u64]) -> Value {
        self.value_at(&cell.of, cell.slot, state)
    }

    fn value_at(&self, of: &Type, slot: usize, state: &[u64]) -> Value {
        let read = |slot: usize| self.slots[slot].field.read(state);
        let items = |item: &Type, first: usize, count: usize| {
            Value::List((0..count).map(|it| self.value_at(item, first + it * item.size(), state)).collect())
        };
        match of.shape() {
            None => Value::of(&self.slots[slot].scalar, read(slot)),
            Some(Shape::Array { index: Some(index), is_set: true, .. }) => Value::Set(
                index.values().zip(slot..).filter(|it| read(it.1) != 0).map(|it| Value::of(index, it.0)).collect(),
            ),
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

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::None => write!(out, "none"),
            Value::Bool(truth) => truth.fmt(out),
            Value::Number(number) => number.fmt(out),
            Value::Symbol(name) => name.fmt(out),
            Value::List(items) => write!(out, "[{}]", items.iter().join(", ")),
            Value::Set(members) => write!(out, "{{{}}}", members.iter().join(", ")),
            Value::Record(fields) => {
                write!(out, "({})", fields.iter().map(|(name, it)| format!("{name}: {it}")).join(", "))
            }
        }
    }
}

impl Step {
    /// As `name = value`. It leaves out the acting entity's own name, and channels that start empty.
    pub(crate) fn shown_changes(&self) -> impl Iterator<Item = String> {
        let shown = self.changes.iter().filter(|it| self.action.is_some() || it.1 != Value::List(vec![]));
        shown.map(|(name, value)| {
            let own = self.entity.as_ref().and_then(|entity| name.strip_prefix(entity)?.strip_prefix('.'));
            format!("{} = {value}", own.unwrap_or(name))
        })
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let digits = (self.steps.len().saturating_sub(1)).to_string().len();
        let widest = self.steps.iter().map(|it| it.action.as_deref().unwrap_or("start").len()).max().unwrap_or(0);
        for (number, step) in self.steps.iter().enumerate() {
            let mut line = format!("{number:>digits$}  {:widest$} ", step.action.as_deref().unwrap_or("start"));
            let margin = line.len();
            for (position, change) in step.shown_changes().with_position() {
                if line.len() > margin && line.len() + change.len() > LINE_WIDTH {
                    writeln!(out, "{}", std::mem::replace(&mut line, " ".repeat(margin)))?;
                }
                let is_last = matches!(position, itertools::Position::Last | itertools::Position::Only);
                line += &format!(" {change}{}", if is_last { "" } else { "," });
            }
            writeln!(out, "{}", line.trim_end())?;
            if self.cycle == Some(number) {
                let stays = number + 1 == self.steps.len();
                writeln!(out, "{}", if stays { "and no action is enabled, for ever" } else { "and then, for ever:" })?;
            }
        }
        Ok(())
    }
}

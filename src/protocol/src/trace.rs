//! A run as a caller sees it: named steps with the values that they change.

use std::fmt;

use itertools::Itertools;

const LINE_WIDTH: usize = 112;

#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    /// The first step is the starting state.
    pub steps: Vec<Step>,
    /// The steps after this one repeat for ever. If it is the last, no action is enabled and the run stays there.
    pub cycle: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The starting state has no action.
    pub action: Option<String>,
    pub entity: Option<String>,
    pub received: Option<Delivery>,
    /// The values that the step changes. The starting state lists every value.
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
                write!(out, "({})", fields.iter().map(|(name, value)| format!("{name}: {value}")).join(", "))
            }
        }
    }
}

impl Step {
    /// Each change as `name = value`, without the acting entity's own name or the channels that start empty.
    pub(crate) fn shown_changes(&self) -> impl Iterator<Item = String> {
        let shown = self.changes.iter().filter(|change| self.action.is_some() || change.1 != Value::List(vec![]));
        shown.map(|(name, value)| {
            let own = self.entity.as_ref().and_then(|entity| name.strip_prefix(entity)?.strip_prefix('.'));
            format!("{} = {value}", own.unwrap_or(name))
        })
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let digits = (self.steps.len().saturating_sub(1)).to_string().len();
        let widest = self.steps.iter().map(|step| step.action.as_deref().unwrap_or("start").len()).max().unwrap_or(0);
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

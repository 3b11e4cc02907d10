//! Counterexamples as Mermaid sequence charts, and small state graphs as DOT.
//!
//! Names in a model are letters, digits and `_`, so no label needs escaping.

use indexmap::IndexSet;
use itertools::Itertools;

use crate::error::Error;
use crate::model::{Cell, Model};
use crate::search::{Limits, Space};
use crate::trace::{Step, Trace};

const MAX_DRAWN_STATES: u64 = 500;
/// Who takes the actions that belong to no entity.
const ENVIRONMENT: &str = "environment";

impl Trace {
    /// The lines of a `sequenceDiagram`. A message is drawn when it is received.
    pub fn mermaid(&self) -> Vec<String> {
        fn actor(step: &Step) -> &str {
            step.entity.as_deref().unwrap_or(ENVIRONMENT)
        }
        let steps = self.steps.iter().enumerate().skip(1);
        let mut actors: IndexSet<&str> = steps.clone().map(|step| actor(step.1)).sorted().collect();
        if actors.is_empty() {
            actors.insert(ENVIRONMENT);
        }
        let id = |name: &str| format!("p{}", actors.get_index_of(name).unwrap_or(0));
        let mut lines = actors.iter().map(|name| format!("participant {} as {name}", id(name))).collect_vec();
        for (number, step) in steps {
            lines.extend((self.cycle == Some(number - 1)).then(|| "loop for ever".into()));
            let own = id(actor(step));
            if let Some(received) = &step.received {
                let sender = id(received.from.as_deref().unwrap_or(ENVIRONMENT));
                lines.push(format!("{sender}->>{own}: {}", received.message));
            }
            let action = step.action.as_deref().and_then(|name| name.rsplit('.').next()).unwrap_or_default();
            let note = [format!("{number}. {action}")].into_iter().chain(step.shown_changes()).join("<br/>");
            lines.push(format!("Note over {own}: {note}"));
        }
        lines.extend(self.cycle.map(|cycle| {
            if cycle + 1 < self.steps.len() { "end" } else { "Note over p0: no action is enabled" }.into()
        }));
        lines
    }
}

impl Model {
    /// The whole state graph. Each node shows the values that are not the same everywhere.
    pub fn dot(&self) -> Result<String, Error> {
        let limits = Limits { states: Some(MAX_DRAWN_STATES), ..Limits::default() };
        let space = Space::search(self, &[], true, &limits)?;
        if !space.is_complete {
            let message = format!("the model has more than {MAX_DRAWN_STATES} states, which is too many to draw");
            return Err(Error::new(message, "make it smaller with `--set`, or use `--format mermaid`"));
        }
        let states = || space.graph.nodes().map(|node| space.store.state(node));
        let varies = |cell: &&Cell| !states().map(|state| self.cell_value(cell, state)).all_equal();
        let varying = self.cells.iter().filter(varies).collect_vec();
        let mut lines = vec!["node [shape=box];".to_string()];
        for (id, state) in space.graph.nodes().zip(states()) {
            let label =
                varying.iter().map(|cell| format!("{} = {}\\l", cell.name, self.cell_value(cell, state))).join("");
            lines.push(format!("s{id} [label=\"{label}\"{}];", if id < space.starts { ", peripheries=2" } else { "" }));
            for edge in &space.graph.edges[space.graph.out(id)] {
                lines.push(format!("s{id} -> s{} [label=\"{}\"];", edge.to, self.actions[edge.action as usize].name));
            }
        }
        Ok(format!("digraph states {{\n    {}\n}}\n", lines.join("\n    ")))
    }
}

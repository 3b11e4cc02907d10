//! What the checks found, and its JSON.

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_protocol::{self as checker, Finding, Limit, Model, Outcome, Step, Value};
use serde_json::json;

use super::{Drawing, Inquiry, text};
use crate::options::Options;
use crate::report::{Report, Verdict};
use crate::routes::Doubt;

#[derive(Default)]
pub(super) struct Answer {
    pub model: String,
    pub parameters: IndexMap<String, String>,
    pub states: u64,
    pub transitions: u64,
    pub is_partial: bool,
    pub limit: Option<Limit>,
    pub entries: Vec<Entry>,
    /// For `--network`, the links that fail.
    pub down: Vec<[String; 2]>,
    pub undecided: Vec<Doubt>,
    pub notes: Vec<String>,
}

pub(super) struct Entry {
    pub prefix: Option<String>,
    /// The routers that point at each other, in order.
    pub circle: Vec<String>,
    pub finding: Finding,
}

impl Entry {
    pub fn verdict(&self) -> Verdict {
        match self.finding.verdict {
            checker::Verdict::Holds => Verdict::Holds,
            checker::Verdict::Fails => Verdict::Fails,
            checker::Verdict::Inconclusive => Verdict::Inconclusive,
        }
    }

    fn json(&self) -> serde_json::Value {
        let Finding { name, description, why, trace, .. } = &self.finding;
        json!({
            "name": name,
            "description": description,
            "prefix": self.prefix,
            "verdict": self.verdict(),
            "why": why,
            "loop": self.circle,
            "trace": trace.iter().flat_map(|it| &it.steps).map(step_json).collect_vec(),
            "cycle": trace.as_ref().and_then(|it| it.cycle),
        })
    }
}

impl Answer {
    pub fn new(model: &str) -> Answer {
        Answer { model: model.into(), ..Answer::default() }
    }

    pub fn add(&mut self, model: &Model, outcome: Outcome, prefix: Option<String>) {
        self.parameters = model.parameters().iter().map(|it| (it.name.clone(), it.value.clone())).collect();
        self.states += outcome.states;
        self.transitions += outcome.transitions;
        self.is_partial |= !outcome.is_complete;
        self.limit = self.limit.or(outcome.limit);
        let entry = |finding| Entry { prefix: prefix.clone(), circle: vec![], finding };
        self.entries.extend(outcome.findings.into_iter().map(entry));
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.entries.iter().filter(|it| it.verdict() == verdict).count()
    }

    pub fn verdict(&self) -> Verdict {
        if self.count(Verdict::Fails) > 0 {
            Verdict::Fails
        } else if self.count(Verdict::Inconclusive) > 0
            || !self.undecided.is_empty()
            || self.entries.is_empty() && self.is_partial
        {
            Verdict::Inconclusive
        } else {
            Verdict::Holds
        }
    }

    pub fn stopped_by(&self) -> Option<&'static str> {
        self.limit.map(|limit| match limit {
            Limit::States => "--max-states",
            Limit::Memory => "--max-memory",
            Limit::Time => "--timeout",
        })
    }

    pub fn report(&self, inquiry: &Inquiry, options: &Options) -> Report {
        let json = json!({
            "verdict": self.verdict(),
            "model": self.model,
            "parameters": self.parameters.iter().map(|(name, it)| (name.clone(), json!(it))).collect::<serde_json::Map<_, _>>(),
            "states": self.states,
            "transitions": self.transitions,
            "complete": !self.is_partial,
            "limit": self.stopped_by(),
            "properties": self.entries.iter().map(Entry::json).collect_vec(),
            "down": self.down,
            "undecided": self.undecided,
            "notes": self.notes,
        });
        let report = Report::new(Some(self.verdict()), text::write(self, options), json, vec![]);
        if inquiry.drawing == Some(Drawing::Mermaid) { report.with_document(self.chart()) } else { report }
    }

    /// Of the first counterexample, or else of an example.
    fn chart(&self) -> String {
        let traces = self.entries.iter().filter_map(|it| Some((it, it.finding.trace.as_ref()?)));
        let lines = match traces.min_by_key(|it| it.0.verdict() != Verdict::Fails) {
            Some((entry, trace)) => [vec![format!("title {}", text::title(entry))], trace.mermaid()].concat(),
            None => vec!["participant samefate".into(), "Note over samefate: there is no trace to draw".into()],
        };
        format!("sequenceDiagram\n    {}\n", lines.join("\n    "))
    }
}

fn step_json(step: &Step) -> serde_json::Value {
    json!({"action": step.action, "entity": step.entity, "changes": fields_json(&step.changes)})
}

fn fields_json(fields: &[(String, Value)]) -> serde_json::Value {
    fields.iter().map(|(name, value)| (name.clone(), value_json(value))).collect()
}

fn value_json(value: &Value) -> serde_json::Value {
    match value {
        Value::None => json!(null),
        Value::Bool(truth) => json!(truth),
        Value::Number(number) => json!(number),
        Value::Symbol(name) => json!(name),
        Value::List(items) | Value::Set(items) => items.iter().map(value_json).collect(),
        Value::Record(fields) => fields_json(fields),
    }
}

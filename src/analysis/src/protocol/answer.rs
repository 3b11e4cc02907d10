//! The answer to `protocol`.

use samefate_protocol::{self as checker, Finding, Limit, Model, Outcome, Step, Trace, Value};
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::common::as_map;
use crate::routes::RouteDoubt;
use crate::verdict::Verdict;

#[derive(Serialize)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant, reason = "there is one for each question")]
pub enum ProtocolAnswer {
    Checked(ModelCheck),
    /// The model's text, which `--print` asks for.
    Printed {
        source: String,
    },
}

#[derive(Serialize)]
pub struct ModelCheck {
    pub verdict: Verdict,
    pub model: String,
    #[serde(serialize_with = "as_map")]
    pub parameters: Vec<(String, String)>,
    pub states: u64,
    pub transitions: u64,
    /// Whether every reachable state was expanded.
    pub complete: bool,
    #[serde(serialize_with = "limit_as_flag")]
    pub limit: Option<Limit>,
    pub properties: Vec<Property>,
    /// With `--network`, the links that fail.
    pub down: Vec<[String; 2]>,
    pub undecided: Vec<RouteDoubt>,
    pub notes: Vec<String>,
    /// The state graph in the language of Graphviz, if it was asked for.
    #[serde(skip)]
    pub graph: Option<String>,
}

#[derive(Serialize)]
pub struct Property {
    pub name: String,
    pub description: String,
    pub prefix: Option<String>,
    pub verdict: Verdict,
    pub why: Option<String>,
    /// The routers that point at each other, in order.
    #[serde(rename = "loop")]
    pub forwarding_loop: Vec<String>,
    #[serde(serialize_with = "trace_as_steps")]
    pub trace: Option<Trace>,
    /// The steps of the trace after this one repeat for ever.
    pub cycle: Option<usize>,
}

impl ModelCheck {
    pub(super) fn new(model: &str) -> ModelCheck {
        ModelCheck {
            verdict: Verdict::Inconclusive,
            model: model.into(),
            parameters: vec![],
            states: 0,
            transitions: 0,
            complete: true,
            limit: None,
            properties: vec![],
            down: vec![],
            undecided: vec![],
            notes: vec![],
            graph: None,
        }
    }

    pub(super) fn add(&mut self, model: &Model, outcome: Outcome, prefix: Option<&str>) {
        self.parameters = model.parameters().iter().map(|param| (param.name.clone(), param.value.clone())).collect();
        self.states += outcome.states;
        self.transitions += outcome.transitions;
        self.complete &= outcome.is_complete;
        self.limit = self.limit.or(outcome.limit);
        for Finding { name, description, verdict, why, trace } in outcome.findings {
            let verdict = match verdict {
                checker::Verdict::Holds => Verdict::Holds,
                checker::Verdict::Fails => Verdict::Fails,
                checker::Verdict::Inconclusive => Verdict::Inconclusive,
            };
            let (prefix, cycle) = (prefix.map(String::from), trace.as_ref().and_then(|trace| trace.cycle));
            let why = why.map(|reason| reason.to_string());
            let property = Property { name, description, prefix, verdict, why, forwarding_loop: vec![], trace, cycle };
            self.properties.push(property);
        }
    }

    /// Decides the verdict, once every model has been added.
    pub(super) fn conclude(mut self) -> ProtocolAnswer {
        let is_open = !self.undecided.is_empty() || self.properties.is_empty() && !self.complete;
        self.verdict = match (self.count(Verdict::Fails), self.count(Verdict::Inconclusive), is_open) {
            (1.., ..) => Verdict::Fails,
            (0, 0, false) => Verdict::Holds,
            _ => Verdict::Inconclusive,
        };
        ProtocolAnswer::Checked(self)
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.properties.iter().filter(|property| property.verdict == verdict).count()
    }
}

/// The flag that sets a limit.
pub fn limit_flag(limit: Limit) -> &'static str {
    match limit {
        Limit::States => "--max-states",
        Limit::Memory => "--max-memory",
        Limit::Time => "--timeout",
    }
}

fn limit_as_flag<S: Serializer>(limit: &Option<Limit>, serializer: S) -> Result<S::Ok, S::Error> {
    limit.map(limit_flag).serialize(serializer)
}

fn trace_as_steps<S: Serializer>(trace: &Option<Trace>, serializer: S) -> Result<S::Ok, S::Error> {
    let json =
        |step: &Step| json!({"action": step.action, "entity": step.entity, "changes": fields_json(&step.changes)});
    serializer.collect_seq(trace.iter().flat_map(|trace| &trace.steps).map(json))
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

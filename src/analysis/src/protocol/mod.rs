//! `protocol`: model-checks a protocol.

mod answer;
mod list;
mod network;
mod rip_model;
mod text;

use samefate_protocol::{Limits, Model, Source};
use serde_json::json;

use self::answer::Answer;
pub use self::list::list_models;
use crate::error::Error;
use crate::options::Options;
use crate::page::printable;
use crate::progress::Progress;
use crate::report::Report;
use crate::snapshot::Snapshot;

const DEFAULT_MEMORY: u64 = 4 << 30;
/// What the process takes besides the search's own tables.
const OVERHEAD: u64 = 32 << 20;

/// Each field means what a flag of `protocol` does.
pub struct Inquiry {
    pub model: Option<String>,
    pub settings: Vec<String>,
    pub properties: Vec<String>,
    pub prints: bool,
    pub max_states: Option<u64>,
    pub network: Option<Snapshot>,
    pub drawing: Option<Drawing>,
}

/// A format that only `protocol` writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Drawing {
    /// The first counterexample, as a sequence chart.
    Mermaid,
    /// The state graph.
    Dot,
}

/// Checks a model's properties.
pub fn protocol(inquiry: &Inquiry, options: &Options) -> Result<Report, Error> {
    let progress = Progress::counter();
    let limits = Limits {
        states: inquiry.max_states,
        memory: Some(options.max_memory.map_or(DEFAULT_MEMORY, |it| it - OVERHEAD.min(it / 2))),
        deadline: options.deadline(),
        progress: Some(&|states| progress.count(states)),
    };
    if let Some(snapshot) = &inquiry.network {
        return network::check(snapshot, inquiry, options, limits);
    }
    if options.device.is_some() || options.apply.is_some() || !options.ignore_lines.is_empty() {
        let message = "--device, --apply and --ignore-line are about a snapshot";
        return Err(Error::new(message).hint("leave them out, or use `rip --network`"));
    }
    let source = Source::open(inquiry.model.as_deref().unwrap_or_default()).map_err(in_model)?;
    if inquiry.prints {
        return inquiry.printed(&source.text);
    }
    let model = Model::new(&source, &inquiry.settings()?).map_err(in_model)?;
    let graph = (inquiry.drawing == Some(Drawing::Dot)).then(|| model.dot()).transpose().map_err(in_model)?;
    let outcome = model.check(&inquiry.properties(), &limits).map_err(in_model)?;
    // An empty or cut-off file must not pass.
    if outcome.findings.is_empty() && graph.is_none() {
        let hint = "add one, such as `property alive: no deadlock`, or name an optional one with --property";
        return Err(Error::new("the model has no property to check").at(&source.name).hint(hint));
    }
    let mut answer = Answer::new(&source.name);
    answer.add(&model, outcome, None);
    let report = answer.report(inquiry, options);
    Ok(if let Some(graph) = graph { report.with_document(graph) } else { report })
}

impl Inquiry {
    fn settings(&self) -> Result<Vec<(String, String)>, Error> {
        let split = |setting: &String| match setting.split_once('=') {
            Some((name, value)) => Ok((name.trim().to_string(), value.to_string())),
            None => Err(Error::new(format!("`{setting}` has no value")).at("--set").hint("write NAME=VALUE")),
        };
        self.settings.iter().map(split).collect()
    }

    fn properties(&self) -> Vec<String> {
        self.properties.iter().flat_map(|it| it.split(',')).map(|it| it.trim().to_string()).collect()
    }

    fn printed(&self, source: &str) -> Result<Report, Error> {
        self.refuse_drawing("--print")?;
        let text = source.lines().map(|line| printable(&line.replace('\t', "    ")) + "\n").collect();
        Ok(Report::new(None, text, json!({"source": source}), vec![]))
    }

    fn refuse_drawing(&self, flag: &str) -> Result<(), Error> {
        let refusal = || Error::new(format!("{flag} has nothing to draw")).at("--format").hint("use text or json");
        if self.drawing.is_some() { Err(refusal()) } else { Ok(()) }
    }
}

fn in_model(problem: samefate_protocol::Error) -> Error {
    let error = Error::new(&problem.message).details(problem.details()).hint(problem.hint);
    if let Some(place) = problem.place { error.at(place) } else { error }
}

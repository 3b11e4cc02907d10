//! What `protocol` is asked, and the errors of a model.

use samefate_protocol::Source;

use crate::error::{Code, Error};
use crate::snapshot::Snapshot;

/// Each field means what the flag of `protocol` with that name does.
pub struct ProtocolQuestion {
    pub model: Option<String>,
    pub set: Vec<String>,
    pub properties: Vec<String>,
    pub print: bool,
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

impl ProtocolQuestion {
    pub(super) fn settings(&self) -> Result<Vec<(String, String)>, Error> {
        let split = |setting: &String| {
            let refusal = || Error::of(Code::Syntax, format!("`{setting}` has no value")).hint("write NAME=VALUE");
            setting.split_once('=').map(|(name, value)| (name.trim().into(), value.into())).ok_or_else(refusal)
        };
        self.set.iter().map(split).collect::<Result<_, _>>().map_err(|error| error.at("--set"))
    }

    pub(super) fn property_names(&self) -> Vec<String> {
        self.properties.iter().flat_map(|list| list.split(',')).map(|name| name.trim().to_string()).collect()
    }

    pub(super) fn refuse_drawing(&self, flag: &str) -> Result<(), Error> {
        let refusal = || Error::of(Code::Usage, format!("{flag} has nothing to draw")).at("--format");
        if self.drawing.is_some() { Err(refusal().hint("use text or json")) } else { Ok(()) }
    }
}

pub(super) fn open_model(name: &str) -> Result<Source, Error> {
    Source::open(name).map_err(|problem| Error::of(Code::Io, problem.message).hint(problem.hint))
}

pub(super) fn in_model(problem: samefate_protocol::Error) -> Error {
    // The others are about a flag's value, or about a value that the model reaches as it runs.
    let code = if problem.place.is_some() && problem.trace.is_none() { Code::Syntax } else { Code::InvalidValue };
    let error = Error::of(code, &problem.message).details(problem.details()).hint(problem.hint);
    if let Some(place) = problem.place { error.at(place) } else { error }
}

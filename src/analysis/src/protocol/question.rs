//! What `protocol` is asked, and the errors of a model.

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
        let split = |setting: &String| match setting.split_once('=') {
            Some((name, value)) => Ok((name.trim().to_string(), value.to_string())),
            None => {
                Err(Error::of(Code::Syntax, format!("`{setting}` has no value")).at("--set").hint("write NAME=VALUE"))
            }
        };
        self.set.iter().map(split).collect()
    }

    pub(super) fn property_names(&self) -> Vec<String> {
        self.properties.iter().flat_map(|list| list.split(',')).map(|name| name.trim().to_string()).collect()
    }

    pub(super) fn refuse_drawing(&self, flag: &str) -> Result<(), Error> {
        let refusal = || Error::of(Code::Usage, format!("{flag} has nothing to draw")).at("--format");
        if self.drawing.is_some() { Err(refusal().hint("use text or json")) } else { Ok(()) }
    }
}

pub(super) fn in_model(problem: samefate_protocol::Error) -> Error {
    let error = Error::of(Code::Syntax, &problem.message).details(problem.details()).hint(problem.hint);
    if let Some(place) = problem.place { error.at(place) } else { error }
}

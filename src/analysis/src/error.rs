//! Why a question could not be answered.

use std::fmt;

pub use samefate_hsa::Code;
use samefate_hsa::Diagnostic;

use crate::text::printable;

/// Bad input or usage, or a limit. Its text names the file and line, if there is one, and the next step.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Error {
    code: Code,
    location: Option<String>,
    message: String,
    hint: Option<String>,
    /// Lines to show under the message.
    details: Vec<String>,
}

impl Error {
    pub fn of(code: Code, message: impl Into<String>) -> Error {
        Error { code, location: None, message: message.into(), hint: None, details: vec![] }
    }

    /// Keeps the diagnostic's code, message and hint. The caller adds the location, since only it knows the files.
    pub fn from_diagnostic(problem: Diagnostic) -> Error {
        Error { hint: problem.hint, ..Error::of(problem.code, problem.message) }
    }

    pub fn code(&self) -> Code {
        self.code
    }

    pub fn at(self, location: impl ToString) -> Error {
        Error { location: Some(location.to_string()), ..self }
    }

    /// Replaces the message, and keeps the rest.
    pub fn saying(self, message: impl Into<String>) -> Error {
        Error { message: message.into(), ..self }
    }

    pub fn hint(self, hint: impl Into<String>) -> Error {
        Error { hint: Some(hint.into()), ..self }
    }

    pub fn details(self, details: Vec<String>) -> Error {
        Error { details, ..self }
    }

    /// The input was good, but answering would take more time or memory than is allowed.
    pub fn is_limit(&self) -> bool {
        self.code == Code::Limit
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{}: ", printable(location))?;
        }
        f.write_str(&printable(&self.message))?;
        self.details.iter().try_for_each(|line| write!(f, "\n  {}", printable(line)))?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n  hint: {}", printable(hint)))
    }
}

/// Two names that are this much alike probably differ by a typing mistake.
const TYPO_SIMILARITY: f64 = 0.6;

/// A hint for a name that is none of the known ones.
pub fn name_hint<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let closeness = |name: &&str| strsim::normalized_damerau_levenshtein(&wrong.to_lowercase(), &name.to_lowercase());
    match known.iter().copied().max_by(|a, b| closeness(a).total_cmp(&closeness(b))) {
        None => "there are none".into(),
        Some(nearest) if known.len() > 12 => format!("the nearest of {} is {nearest}", known.len()),
        Some(nearest) if closeness(&nearest) >= TYPO_SIMILARITY => {
            format!("did you mean {nearest}? Use one of: {}", known.join(", "))
        }
        Some(_) => format!("use one of: {}", known.join(", ")),
    }
}

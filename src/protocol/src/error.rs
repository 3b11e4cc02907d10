//! What a caller is told about a mistake in a model, or in a question about it.

use std::fmt;

use itertools::Itertools;

use crate::trace::Trace;

#[derive(Debug)]
pub struct Error {
    pub message: String,
    pub place: Option<Box<Place>>,
    /// What to do next.
    pub hint: String,
    /// For a mistake that shows only while the model runs, the steps that lead to it.
    pub trace: Option<Box<Trace>>,
}

#[derive(Debug)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The whole line, or nothing if it is not to be shown.
    pub text: String,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>, hint: impl Into<String>) -> Error {
        Error { message: message.into(), place: None, hint: hint.into(), trace: None }
    }

    /// The line with its place marked, and the trace.
    pub fn details(&self) -> Vec<String> {
        const LONGEST_QUOTE: usize = 200;
        let place = self.place.iter().filter(|place| (1..=LONGEST_QUOTE).contains(&place.text.len()));
        let quote = place.flat_map(|place| [format!("| {}", place.text), format!("| {:>1$}", '^', place.column)]);
        let trace = self.trace.iter().join("");
        quote.chain(trace.lines().map(String::from)).collect()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(out, "{place}: "))?;
        write!(out, "{}", self.message)?;
        self.details().iter().try_for_each(|line| write!(out, "\n  {line}"))?;
        write!(out, "\n  hint: {}", self.hint)
    }
}

impl std::error::Error for Error {}

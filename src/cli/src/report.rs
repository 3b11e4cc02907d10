//! The answer to a question, for people and for programs.

use std::fmt;

use samefate_analysis::verdict::Verdict;

/// The answer to a question. `Display` gives the text, without colour. The details are in [`to_json`](Self::to_json).
#[derive(Clone)]
pub struct Report(pub(crate) samefate_report::Report);

impl Report {
    /// `None` for a question that has no verdict, such as a trace.
    pub fn verdict(&self) -> Option<Verdict> {
        self.0.verdict()
    }

    /// The document that `--format json` prints.
    pub fn to_json(&self) -> String {
        self.0.to_json()
    }

    /// What is doubtful about the input. The text and the JSON hold these too.
    pub fn warnings(&self) -> &[String] {
        self.0.warnings()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        anstream::adapter::strip_str(&self.0.to_ansi()).fmt(f)
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Report")
            .field("verdict", &self.verdict())
            .field("warnings", &self.warnings())
            .finish_non_exhaustive()
    }
}

//! What `check` reports.

use samefate_hsa::{Place, Source};
use serde::Serialize;

use crate::options::Severity;
use crate::report::Verdict;
use crate::sources::Sources;
use crate::watch::Counterexample;

#[derive(Serialize)]
pub(super) struct Checked {
    pub verdict: Verdict,
    pub fail_on: Severity,
    pub findings: Vec<Finding>,
    pub policies: Vec<PolicyVerdict>,
    pub undecided: Vec<Open>,
    pub notes: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Finding {
    pub kind: &'static str,
    pub severity: Severity,
    pub device: String,
    #[serde(flatten)]
    pub line: Line,
    pub message: String,
    /// The packets that it is about, in words.
    pub summary: Vec<String>,
    pub example: Option<String>,
    /// The `DEVICE:PORT` at which the example comes in.
    pub at: Option<String>,
    pub down: Vec<String>,
    /// The example's way, and its end.
    pub path: Option<String>,
    pub related: Vec<Line>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Line {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub text: Option<String>,
}

#[derive(Serialize)]
pub(super) struct PolicyVerdict {
    pub name: String,
    pub verdict: Verdict,
    /// The packets that were tried, in words.
    pub scope: Vec<String>,
}

/// Has the keys of `diff`'s.
#[derive(Default, Serialize)]
pub struct Open {
    pub device: Option<String>,
    pub why: String,
    #[serde(flatten)]
    pub line: Line,
    pub in_port: Option<String>,
    pub example: Option<String>,
    pub down: Vec<String>,
}

impl Finding {
    pub(super) fn new(kind: &'static str, severity: Severity, device: &str, line: Line, message: String) -> Finding {
        Finding { kind, severity, device: device.into(), line, message, ..Finding::default() }
    }

    pub(super) fn as_counterexample(&self) -> Counterexample {
        let place = self.line.location().unwrap_or_else(|| self.device.clone());
        let example = self.example.as_ref().map(|packet| format!(", such as {packet}")).unwrap_or_default();
        let down = if self.down.is_empty() { String::new() } else { format!(" (down: {})", self.down.join(", ")) };
        Counterexample {
            verdict: Verdict::Fails,
            summary: format!("{place}: {}{example}{down}", self.message),
            list: "findings",
            entry: serde_json::to_value(self).unwrap_or_default(),
        }
    }
}

impl Line {
    pub(super) fn at(place: Place, sources: &Sources) -> Line {
        let file = Some(sources.file(place.file).path.clone());
        Line { file, line: Some(place.line), text: Some(sources.quote(place)) }
    }

    pub fn of(source: Source, sources: &Sources) -> Line {
        source.place.map(|place| Line::at(place, sources)).unwrap_or_default()
    }

    pub fn location(&self) -> Option<String> {
        Some(format!("{}:{}", self.file.as_ref()?, self.line?))
    }
}

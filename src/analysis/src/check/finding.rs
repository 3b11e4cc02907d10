//! What `check` reports.

use serde::Serialize;

use crate::options::Severity;
// TRANSITION: use `crate::quote::Quote`.
pub use crate::quote::Quote as Line;
use crate::report::Verdict;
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

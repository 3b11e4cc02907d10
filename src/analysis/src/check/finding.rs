//! The answer of `check`, and its parts.

use samefate_hsa::syntax::Packet;
use samefate_hsa::{Field, FieldSet, Header};
use samefate_network::Place;
use samefate_network::topology::Down;
use serde::Serialize;

use crate::drawing::route::{Route, Wiring};
use crate::options::Severity;
use crate::quote::Quote;
use crate::reach::ReplyView;
use crate::verdict::Verdict;
use crate::watch::Counterexample;

#[derive(Serialize)]
pub struct CheckAnswer {
    pub verdict: Verdict,
    pub fail_on: Severity,
    /// The most severe come first.
    pub findings: Vec<Finding>,
    pub policies: Vec<PolicyVerdict>,
    pub undecided: Vec<Undecided>,
    /// The BGP neighbours outside whose announcements would have to be stated for an answer.
    pub unknown_peers: Vec<String>,
    pub notes: Vec<String>,
    /// Those of the notes that doubt the input.
    #[serde(skip)]
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub subject: Subject,
    /// This is empty unless the question asked for a drawing.
    #[serde(skip)]
    pub wiring: Wiring,
    /// The findings' examples as they arrive. This is empty unless the question asked for them.
    #[serde(skip)]
    pub examples: Vec<Header>,
}

/// What was checked.
pub struct Subject {
    pub snapshot: String,
    /// The file that stands for the snapshot where a finding has no line.
    pub home: String,
    /// The file of `--apply`.
    pub change: Option<String>,
    /// The name that `--device` gave.
    pub device: Option<String>,
    pub device_count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(into = "&'static str")]
pub enum FindingKind {
    /// Earlier lines take every packet that this one matches.
    DeadLine,
    /// Flows of one priority overlap and act differently.
    AmbiguousFlow,
    UndefinedName,
    UnusedName,
    /// A link is down because its ends disagree.
    DeadLink,
    Loop,
    /// Packets are sent to a device that has no route for them.
    BlackHole,
    /// Routes from one provider can be announced to another.
    RouteLeak,
    /// A policy does not hold.
    Policy,
}

impl From<FindingKind> for &'static str {
    fn from(kind: FindingKind) -> &'static str {
        match kind {
            FindingKind::DeadLine => "dead-line",
            FindingKind::AmbiguousFlow => "ambiguous-flow",
            FindingKind::UndefinedName => "undefined-name",
            FindingKind::UnusedName => "unused-name",
            FindingKind::DeadLink => "dead-link",
            FindingKind::Loop => "loop",
            FindingKind::BlackHole => "black-hole",
            FindingKind::RouteLeak => "route-leak",
            FindingKind::Policy => "policy",
        }
    }
}

#[derive(Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub severity: Severity,
    pub device: String,
    #[serde(flatten)]
    pub line: Quote,
    pub message: String,
    /// The packets that the finding is about, in words.
    pub summary: Vec<String>,
    pub example: Option<String>,
    /// The `DEVICE:PORT` at which the example comes in.
    pub at: Option<String>,
    pub down: Vec<String>,
    /// The devices that the example passes, and what becomes of it.
    pub path: Option<String>,
    /// The reply that fails to come back, if a policy asks for replies and the example is delivered.
    pub reply: Option<Box<ReplyView>>,
    pub related: Vec<Quote>,
    /// What `example`, `at` and `down` say, as values.
    #[serde(skip)]
    pub witness: Option<Box<Witness>>,
    /// The example's paths, if the question asked for a drawing.
    #[serde(skip)]
    pub route: Route,
}

/// A packet that shows a finding.
pub struct Witness {
    /// It leaves out the tag and the MAC that its entrance implies, as a user would.
    pub packet: Packet,
    /// `None` if the packet is as one list or table sees it.
    pub entrance: Option<Place>,
    pub down: Down,
}

#[derive(Serialize)]
pub struct PolicyVerdict {
    pub name: String,
    pub verdict: Verdict,
    /// The packets that were tried, in words.
    pub scope: Vec<String>,
    pub both_ways: bool,
    /// Which first packets the verdict covers, if some packet meets a tracker.
    pub first_packets: Option<&'static str>,
}

/// A part of the question that was not decided. It has the same keys as in `diff`.
#[derive(Default, Serialize)]
pub struct Undecided {
    pub device: Option<String>,
    pub why: String,
    #[serde(flatten)]
    pub line: Quote,
    pub in_port: Option<String>,
    pub example: Option<String>,
    pub down: Vec<String>,
}

/// What one part of the check found.
#[derive(Default)]
pub(super) struct Findings {
    pub findings: Vec<Finding>,
    pub undecided: Vec<Undecided>,
    pub notes: Vec<String>,
}

impl Finding {
    pub(super) fn new(kind: FindingKind, severity: Severity, device: &str, line: Quote, message: String) -> Finding {
        Finding {
            kind,
            severity,
            device: device.into(),
            line,
            message,
            summary: vec![],
            example: None,
            at: None,
            down: vec![],
            path: None,
            reply: None,
            related: vec![],
            witness: None,
            route: Route::default(),
        }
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

impl Witness {
    /// `framing` holds the fields that the entrance implies.
    pub(super) fn new(header: &Header, framing: &[(Field, u128)], entrance: Option<Place>, down: Down) -> Box<Witness> {
        let implied: FieldSet = framing.iter().map(|&(field, _)| field).collect();
        let mut packet = Packet::default();
        for field in Field::inputs().filter(|&field| header.has(field) && !implied.contains(field)) {
            if header.get(field) != 0 {
                packet.header.set(field, header.get(field));
                packet.given.insert(field);
            }
        }
        Box::new(Witness { packet, entrance, down })
    }
}

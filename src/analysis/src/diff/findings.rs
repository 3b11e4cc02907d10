//! What the comparison of one pair of devices found, in the terms of the files.

use samefate_hsa::{Cause, Header, Kind, Outline, Source};
use serde::Serialize;

use crate::fate::{FateView, StepView};
use crate::sources::Sources;

#[derive(Clone, Serialize)]
pub(super) struct Entry {
    pub device: String,
    pub in_port: String,
    #[serde(rename = "kind")]
    pub kind_name: &'static str,
    #[serde(rename = "cause")]
    pub title: String,
    pub ignorable_as: Option<&'static str>,
    pub summary: Vec<String>,
    #[serde(skip)]
    pub brief: Vec<String>,
    pub packets: Vec<String>,
    pub packets_complete: bool,
    pub upper_bound: bool,
    pub count: String,
    pub five_tuples: String,
    pub example: String,
    #[serde(skip)]
    pub header: Header,
    pub given: Vec<String>,
    pub before: Vec<FateView>,
    pub after: Vec<FateView>,
    #[serde(flatten)]
    pub failed: Failed,
    /// The changed lines, on any device, that could have moved a route.
    pub suspects: Vec<StepView>,
    #[serde(skip)]
    pub is_rerouted: bool,
    #[serde(skip)]
    pub blames_a_change: bool,
    pub on_unlisted_ports: bool,
    pub folded: Option<Folded>,
    /// The name of the change that it falls under.
    pub expected_by: Option<String>,
    #[serde(skip)]
    pub outline: Option<Outline>,
    #[serde(skip)]
    pub kind: Kind,
    #[serde(skip)]
    pub cause: Cause,
    /// The other side's name for the port, if it differs.
    #[serde(skip)]
    pub after_port: Option<String>,
    /// The lines of the example's paths that the other side lacks, and what the blamed one became.
    #[serde(skip)]
    pub changed: Vec<StepView>,
}

/// What an entry stands for besides its own packets.
#[derive(Clone, Serialize)]
pub(super) struct Folded {
    pub hosts: usize,
    pub in_ports: Vec<String>,
}

/// The links that are down, each as one of its ends.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub(super) struct Failed {
    /// By BEFORE's names, where it has the link.
    pub down: Vec<String>,
    pub down_before: Vec<String>,
    pub down_after: Vec<String>,
}

#[derive(Clone, Default, Serialize)]
pub(super) struct Open {
    pub device: Option<String>,
    pub why: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub text: Option<String>,
    pub in_port: Option<String>,
    pub example: Option<String>,
    #[serde(flatten)]
    pub failed: Failed,
    /// The line shows that the capture lost something. Blanking it would only hide that.
    #[serde(skip)]
    pub is_loss: bool,
}

impl Open {
    pub fn at(device: Option<&str>, why: String, source: Source, sources: &Sources) -> Open {
        let StepView { file, line, text, .. } = StepView::of(source, None, sources);
        Open { device: device.map(String::from), why, file, line, text, ..Open::default() }
    }
}

pub(super) fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Permitted => "newly-permitted",
        Kind::Dropped => "newly-dropped",
        Kind::Elsewhere => "sent-elsewhere",
        Kind::Rewritten(_) => "rewritten-differently",
        Kind::Control => "control-traffic",
    }
}

//! The answer to `reach`. Counts of link states are in decimal, since they can outgrow any integer type.

use samefate_hsa::Header;
use samefate_network::reach::Aim;
use serde::Serialize;

use super::reply::ReplyView;
use crate::drawing::route::{Route, Wiring};
use crate::fate::StepView;
use crate::trip::TripView;
use crate::verdict::Verdict;

#[derive(Serialize)]
pub struct ReachAnswer {
    #[serde(flatten)]
    pub findings: Findings,
    /// The BGP neighbours outside whose announcements would have to be stated for an answer.
    pub unknown_peers: Vec<String>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub warnings: Vec<String>,
    /// The examples as frames, if the options want them.
    #[serde(skip)]
    pub examples: Vec<Header>,
    /// The devices and links, if the options ask for a drawing.
    #[serde(skip)]
    pub wiring: Wiring,
    /// The file that stands for the snapshot where a finding has no line.
    #[serde(skip)]
    pub home: String,
}

#[derive(Serialize)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant, reason = "there is one for each question")]
pub enum Findings {
    Delivery(Delivery),
    Extent(Extent),
}

/// Whether the traffic gets to its destination.
#[derive(Serialize)]
pub struct Delivery {
    pub verdict: Verdict,
    pub from: String,
    pub to: String,
    pub scope: Vec<String>,
    #[serde(skip)]
    pub aim: Aim,
    pub both_ways: bool,
    /// Which first packets the answer covers, if some packet meets a tracker.
    pub first_packets: Option<&'static str>,
    #[serde(flatten)]
    pub link_states: LinkStates,
    pub holding: String,
    pub failing: String,
    /// Every state with at most this many links down holds.
    pub tolerates: Option<usize>,
    /// A limit left out some states with this many links down, and all with more.
    pub stopped_at: Option<usize>,
    pub availability: Option<Availability>,
    pub classes: Vec<Class>,
    /// The smallest sets of links whose failure breaks the aim, as indices into [`LinkStates::links`].
    pub cuts: Vec<Vec<usize>>,
    /// A witness for each of the first cuts, in their order.
    pub witnesses: Vec<Witness>,
    /// One packet and its reply with no link failing, if the traffic holds both ways.
    pub round_trip: Option<Sample>,
    pub undecided: Vec<Undecided>,
}

/// Where traffic with no stated destination gets to.
#[derive(Serialize)]
pub struct Extent {
    /// There is none, unless it is that the list may be incomplete.
    #[serde(skip)]
    pub verdict: Option<Verdict>,
    pub from: String,
    pub first_packets: Option<&'static str>,
    #[serde(flatten)]
    pub link_states: LinkStates,
    pub stopped_at: Option<usize>,
    pub reached: Vec<Reached>,
    pub undecided: Vec<Undecided>,
}

/// The states of the links that were asked about.
#[derive(Serialize)]
pub struct LinkStates {
    pub failures: usize,
    /// The two ends of each link that can fail.
    pub links: Vec<[String; 2]>,
    pub states: String,
    #[serde(skip)]
    pub always_down: Vec<[String; 2]>,
}

#[derive(Serialize)]
pub struct Availability {
    pub at_least: f64,
    pub at_most: f64,
}

/// The states in which these links are up and those are down, which share one verdict.
#[derive(Serialize)]
pub struct Class {
    pub up: Vec<usize>,
    pub down: Vec<usize>,
    pub verdict: Verdict,
    pub example: Option<String>,
}

/// A set of packets in words, as matches, and by one example.
#[derive(Serialize)]
pub struct Packets {
    pub summary: Vec<String>,
    pub packets: Vec<String>,
    pub example: String,
    #[serde(skip)]
    pub header: Header,
}

#[derive(Serialize)]
pub struct Witness {
    /// One end of each link, as `--down` takes it.
    pub down: Vec<String>,
    #[serde(flatten)]
    pub packets: Packets,
    pub fate: TripView,
    /// The reply that fails to come back, if the example is delivered.
    pub reply: Option<ReplyView>,
    /// The example's way, if the options ask for a drawing.
    #[serde(skip)]
    pub route: Route,
}

impl Witness {
    /// The example and its reply, as they come in.
    pub(super) fn headers(&self) -> impl Iterator<Item = &Header> {
        [&self.packets.header].into_iter().chain(self.reply.as_ref().map(|reply| &reply.header))
    }
}

#[derive(Serialize)]
pub struct Sample {
    pub example: String,
    pub fate: TripView,
    pub reply: ReplyView,
}

#[derive(Serialize)]
pub struct Reached {
    pub device: String,
    /// `None` stands for the device itself.
    pub port: Option<String>,
    /// In how many states some packet gets there.
    pub states: String,
    /// The packets that get there in the first of those states.
    #[serde(flatten)]
    pub packets: Packets,
}

#[derive(Serialize)]
pub struct Undecided {
    pub device: String,
    pub why: String,
    #[serde(flatten)]
    pub line: StepView,
    /// The fewest failed links with which this doubt was met.
    pub down: Vec<String>,
}

//! What `diff` answers. Serialised, these types are its JSON, and the fields that are skipped serve the other formats.

use std::panic::AssertUnwindSafe;

use samefate_device::routing::policy::PolicyKind;
use samefate_hsa::{Cause, FileId, Header, Kind, Outline, Source};
use samefate_network::{Basis, Network};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::announcements::AnnouncementChange;
use super::overview::Overview;
use crate::drawing::edits::EditedFile;
use crate::drawing::route::Wiring;
use crate::fate::{FateView, StepView};
use crate::quote::Quote;
use crate::session::SessionPacket;
use crate::sources::Sources;
use crate::verdict::Verdict;

/// The names of the two sides, in the order of every array that has an element for each.
pub const SIDES: [&str; 2] = ["before", "after"];

#[derive(Serialize)]
pub struct DiffAnswer {
    /// Whether the sides are equivalent, whatever an intent file says.
    pub verdict: Verdict,
    pub ignored: Vec<&'static str>,
    pub scope: String,
    pub end_to_end: bool,
    /// What `--failures` covered.
    pub link_states: Option<Box<LinkStates>>,
    /// Only a comparison of two whole networks has one.
    pub overview: Option<Box<Overview>>,
    pub ports: Vec<PortPair>,
    pub differences: Vec<Difference>,
    /// The routes that a router accepts or announces differently.
    pub announcements: Vec<AnnouncementChange>,
    pub undecided: Vec<Undecided>,
    /// The changed lines that are inert.
    pub set_aside: Vec<SetAside>,
    /// Words that, added to `--ignore`, were shown to make the sides equivalent.
    pub equivalent_ignoring: Vec<&'static str>,
    /// How the differences compare with the file of `--expect`.
    pub intent: Option<IntentAnswer>,
    pub notes: Vec<String>,
    /// The notes that tell what is doubtful about the input.
    #[serde(skip)]
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub compared: Compared,
    /// The examples as packets that can be sent. It is empty unless the options ask for them.
    #[serde(skip)]
    pub examples: Vec<Header>,
    /// It is `None` unless the options ask for a format that draws.
    #[serde(skip)]
    pub drawing: Option<Drawing>,
}

/// What was compared with what.
pub struct Compared {
    pub paths: [String; 2],
    /// The name and the vendor of each device that took part.
    pub devices: [Vec<(String, &'static str)>; 2],
    /// A port's name is ambiguous without that of its device.
    pub has_several_devices: bool,
    /// The file of `--apply`.
    pub applied: Option<String>,
    /// The values of `--acl` and `--device`.
    pub acl: Option<String>,
    pub device: Option<String>,
    /// What `--route-map` or `--prefix-list` compares, and the value of that flag.
    pub policies: Option<(PolicyKind, String)>,
    /// The file that stands for the second snapshot where a finding has no line.
    pub home: String,
    /// The files of the second side have this id or a higher one.
    pub(super) first_after: FileId,
}

/// What only a drawing shows. The paths of the examples are found on demand, by [`DiffAnswer::paths`].
pub struct Drawing {
    pub wiring: Wiring,
    pub edits: Vec<EditedFile>,
    /// Each side's network, if networks were compared. Following a packet changes nothing in it but caches.
    pub(super) networks: AssertUnwindSafe<[Option<Network>; 2]>,
    /// The two names of each device that both sides have.
    pub(super) names: Vec<[String; 2]>,
}

#[derive(Clone, Serialize)]
pub struct LinkStates {
    pub links: usize,
    pub failures: usize,
    pub states: String,
    pub states_covered: String,
}

#[derive(Clone, Serialize)]
pub struct PortPair {
    pub device: String,
    pub before: String,
    pub after: String,
    #[serde(skip)]
    pub basis: Basis,
}

/// The packets that arrive on one port, and whose fates differ in one way and for one cause.
#[derive(Clone, Serialize)]
pub struct Difference {
    pub device: String,
    pub in_port: String,
    #[serde(serialize_with = "serialize_kind")]
    pub kind: Kind,
    /// The field `blame`, in words.
    pub cause: String,
    pub ignorable_as: Option<&'static str>,
    pub summary: Vec<String>,
    pub packets: Vec<String>,
    pub packets_complete: bool,
    pub upper_bound: bool,
    pub count: String,
    pub five_tuples: String,
    /// The packets that must come before the example.
    pub session: Vec<Earlier>,
    pub example: String,
    /// The packet inside the example, if that is an ICMP error about a connection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quotes: Option<String>,
    pub given: Vec<String>,
    pub before: Vec<FateView>,
    pub after: Vec<FateView>,
    #[serde(flatten)]
    pub failed: FailedLinks,
    /// The changed lines, on any device, that could have moved a route.
    pub suspects: Vec<StepView>,
    pub on_unlisted_ports: bool,
    pub folded: Option<Folded>,
    /// The name of the change that it falls under.
    pub expected_by: Option<String>,
    /// A shorter form of `summary`.
    #[serde(skip)]
    pub brief: Vec<String>,
    #[serde(skip)]
    pub header: Header,
    #[serde(skip)]
    pub blame: Cause,
    /// The rule that `blame` names, if it names one.
    #[serde(skip)]
    pub blamed_step: Option<StepView>,
    #[serde(skip)]
    pub blames_a_change: bool,
    /// Both sides send the example to the controller, with messages that differ.
    #[serde(skip)]
    pub is_of_messages: bool,
    /// No changed line of its own device explains it, and the computed routes or roles differ.
    #[serde(skip)]
    pub is_rerouted: bool,
    #[serde(skip)]
    pub relevance: Relevance,
    /// The index of what providers are taken to announce. Zero is the usual.
    #[serde(skip)]
    pub supposition: usize,
    /// The second side's name for the port, if it has another.
    #[serde(skip)]
    pub after_port: Option<String>,
    /// The lines on the paths of the example and its session that the other side lacks, and what the blamed line became.
    #[serde(skip)]
    pub changed: Vec<StepView>,
    /// A few matches that cover the packets, for a draft of an intent file.
    #[serde(skip)]
    pub(super) outline: Option<Outline>,
}

/// What a difference at one device of a network means for hosts, the most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relevance {
    Hosts,
    /// The device drops or permits these packets, but end to end no traffic is lost, or none is let in.
    OnlyHere,
    /// Its example is for a router, or for an address that no host has.
    NoHosts,
    /// Its packets arrive over a link between two devices that is down on one side.
    DeadLink,
}

/// A packet that makes the state in which an example differs.
#[derive(Clone, Serialize)]
pub struct Earlier {
    #[serde(flatten)]
    pub packet: SessionPacket,
    /// The second side's name for the port, if it has another.
    #[serde(skip)]
    pub after_port: Option<String>,
    #[serde(skip)]
    pub fates: [Vec<FateView>; 2],
}

/// What a difference stands for besides its own packets, where many hosts came or went.
#[derive(Clone, Serialize)]
pub struct Folded {
    pub hosts: usize,
    pub in_ports: Vec<String>,
}

/// The links that are down, each named by one of its ends.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct FailedLinks {
    /// These are the first side's names, where it has the link.
    pub down: Vec<String>,
    pub down_before: Vec<String>,
    pub down_after: Vec<String>,
}

/// A line, a file or a limit that stands in the way of a proof.
#[derive(Clone, Default, Serialize)]
pub struct Undecided {
    pub device: Option<String>,
    pub why: String,
    #[serde(flatten)]
    pub line: Quote,
    pub in_port: Option<String>,
    /// The packets that come before the example.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub session: Vec<SessionPacket>,
    pub example: Option<String>,
    /// The packet inside the example, if that is an ICMP error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quotes: Option<String>,
    #[serde(flatten)]
    pub failed: FailedLinks,
    /// The capture has lost or left out something, which `--ignore-line` would only hide.
    #[serde(skip)]
    pub is_loss: bool,
    /// Its line changed, or something that the line names did, so an intent file may accept it.
    #[serde(skip)]
    pub is_of_a_change: bool,
    #[serde(skip)]
    pub is_accepted: bool,
}

/// A changed line that can't change a fate in its config.
#[derive(Serialize)]
pub struct SetAside {
    pub device: String,
    pub side: &'static str,
    #[serde(flatten)]
    pub line: Quote,
    pub why: &'static str,
}

#[derive(Serialize)]
pub struct IntentAnswer {
    pub verdict: Verdict,
    pub file: String,
    pub expected: Vec<ListedChange>,
    pub unexpected: Vec<Witness>,
    /// The indices of the answer's announcements that no change covers.
    pub unexpected_announcements: Vec<usize>,
    pub missing: Vec<MissingChange>,
    pub undecided: Vec<ListedChange>,
    pub accepted: Vec<AcceptedLine>,
}

/// An entry of the intent file's `accept`.
#[derive(Serialize)]
pub struct AcceptedLine {
    pub line: String,
    pub device: Option<String>,
    pub reason: String,
    /// The indices of the answer's doubts that it covers.
    pub undecided: Vec<usize>,
}

/// A change, as the intent file gives it.
#[derive(Default, Serialize)]
pub struct ListedChange {
    pub name: String,
    pub at: Vec<String>,
    pub packets: Vec<String>,
    pub becomes: Option<String>,
    /// The indices of the answer's differences that it covers.
    pub differences: Vec<usize>,
    /// The same for its announcements.
    pub announcements: Vec<usize>,
}

#[derive(Serialize)]
pub struct MissingChange {
    #[serde(flatten)]
    pub change: ListedChange,
    pub why: String,
    pub file: String,
    pub line: u32,
    pub counterexamples: Vec<Witness>,
}

/// Some packets on one port that go against the intent, and what happens to one of them.
pub struct Witness {
    /// Its index among the answer's differences, if it is one of them.
    pub(super) difference: Option<usize>,
    pub details: Difference,
}

/// The JSON of a witness is a part of that of its difference.
impl Serialize for Witness {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut all = json!(self.details);
        all["difference"] = json!(self.difference);
        let reference = self.difference.iter().flat_map(|_| ["difference", "kind", "cause"]);
        let own = ["device", "in_port", "summary", "session", "example", "quotes", "given", "after"];
        let keys = reference.chain(own).chain(["down", "down_before", "down_after"]);
        serializer.collect_map(keys.filter_map(|key| Some((key, all.get(key)?))))
    }
}

impl DiffAnswer {
    pub fn covered_by(&self, change: &ListedChange) -> impl Iterator<Item = &Difference> {
        change.differences.iter().filter_map(|&index| self.differences.get(index))
    }

    /// The doubts that no intent file accepts.
    pub fn open_doubts(&self) -> Vec<&Undecided> {
        self.undecided.iter().filter(|doubt| !doubt.is_accepted).collect()
    }

    /// The side whose file holds a step's line, if the step has a line.
    pub fn side_of(&self, step: &StepView) -> Option<usize> {
        step.source.place.map(|place| usize::from(place.file >= self.compared.first_after))
    }

    /// The verdict that decides the exit status, which is the intent's if there is one.
    pub fn overall_verdict(&self) -> Verdict {
        self.intent.as_ref().map_or(self.verdict, |intent| intent.verdict)
    }
}

impl Difference {
    pub fn fates(&self, side: usize) -> &[FateView] {
        [&self.before, &self.after][side]
    }

    /// The session, and then the example.
    pub fn headers(&self) -> impl Iterator<Item = &Header> {
        self.session.iter().map(|earlier| &earlier.packet.header).chain([&self.header])
    }

    pub fn is_changed(&self, step: &StepView) -> bool {
        step.source.place.is_some() && self.changed.iter().any(|changed| changed.source.place == step.source.place)
    }

    /// Whether an earlier packet of the session meets the step's line.
    pub fn is_met_earlier(&self, step: &StepView) -> bool {
        let fates = self.session.iter().flat_map(|earlier| earlier.fates.iter().flatten());
        fates.flat_map(|fate| &fate.because).any(|met| met.source.place == step.source.place)
    }

    pub fn blames(&self, step: &StepView) -> bool {
        matches!(self.blame, Cause::Line(_, source) if source == step.source)
    }
}

impl Undecided {
    pub(super) fn at(device: Option<&str>, why: impl Into<String>, source: Source, sources: &Sources) -> Undecided {
        let line = Quote::of(source, sources);
        Undecided { device: device.map(String::from), why: why.into(), line, ..Undecided::default() }
    }
}

/// The name of a kind of difference in the JSON.
pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Permitted => "newly-permitted",
        Kind::Dropped => "newly-dropped",
        Kind::Elsewhere => "sent-elsewhere",
        Kind::Rewritten(_) => "rewritten-differently",
        Kind::Control => "control-traffic",
    }
}

/// The same name, with spaces for its hyphens.
pub fn kind_words(kind: Kind) -> String {
    kind_name(kind).replace('-', " ")
}

fn serialize_kind<S: Serializer>(kind: &Kind, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(kind_name(*kind))
}

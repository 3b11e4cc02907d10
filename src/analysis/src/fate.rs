//! One fate of one packet, as reports give it.

use itertools::Itertools;
use samefate_hsa::{Event, Fate, Field, Header, Influence, Notation, Opaque, Pipeline, Sent, Source, Step, vlan};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::session::{TrackingView, flow, quote_text, quoted_packet};
use crate::sources::Sources;

const MAX_COPIES_SHOWN: usize = 6;
const TAG_DETAILS: [&str; 3] = ["vlan_tpid", "inner_vlan_pcp", "inner_vlan_tpid"];

#[derive(Clone, Serialize)]
pub struct FateView {
    pub outputs: Vec<OutputView>,
    pub controller: bool,
    pub local: bool,
    #[serde(rename = "loop")]
    pub looped: bool,
    pub unknown: Option<String>,
    /// The state that this fate takes for granted.
    pub given: Vec<String>,
    /// The steps that have a line.
    pub because: Vec<StepView>,
    /// Each lookup of a connection, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tracking: Vec<TrackingView>,
    /// The lines whose messages go to the controller with the packet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<StepView>,
    #[serde(skip)]
    pub steps: Vec<StepView>,
}

#[derive(Clone, Serialize)]
pub struct OutputView {
    pub device: String,
    pub port: String,
    pub interface: Option<String>,
    set: Map<String, Value>,
    /// Changes to the tags' details, which are reported apart from the other fields.
    #[serde(skip_serializing_if = "Map::is_empty")]
    tags: Map<String, Value>,
    #[serde(skip)]
    is_in_network: bool,
    /// The copy as it leaves.
    #[serde(skip)]
    pub header: Header,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct StepView {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub text: Option<String>,
    pub note: Option<&'static str>,
    pub stage: Option<String>,
    /// The file's name within its snapshot.
    #[serde(skip)]
    pub file_name: Option<String>,
    #[serde(skip)]
    pub source: Source,
    /// How many tests of addresses and ports the rule makes. A rule with more of them explains more.
    #[serde(skip)]
    pub weight: usize,
}

impl StepView {
    pub fn of(source: Source, stage: Option<String>, sources: &Sources) -> StepView {
        StepView {
            file: source.place.map(|place| sources.file(place.file).path.clone()),
            line: source.place.map(|place| place.line),
            text: source.place.map(|place| sources.quote(place)),
            note: source.note,
            stage,
            file_name: source.place.map(|place| sources.file(place.file).name.clone()),
            source,
            weight: 0,
        }
    }

    /// Returns the step's place within the snapshot, and what its line says.
    pub fn place_and_text(&self) -> (String, String) {
        let place = self.file_name.as_ref().zip(self.line).map(|(name, line)| format!("{name}:{line}"));
        let text = match (&self.text, self.note) {
            (Some(text), Some(note)) => format!("{text}  ({note})"),
            (text, note) => text.as_deref().or(note).unwrap_or_default().into(),
        };
        (place.or(self.stage.clone()).unwrap_or_default(), text)
    }
}

/// Shows the fates of one device.
pub struct FateViewer<'a> {
    pub device: &'a str,
    pub pipeline: &'a Pipeline,
    pub sources: &'a Sources<'a>,
}

impl FateViewer<'_> {
    pub fn view(&self, fate: &Fate, input: &Header) -> FateView {
        let step = |step: &Step| {
            let Event::Lookup(stage, winner) = step.event else { return StepView::of(step.source, None, self.sources) };
            let stage = self.pipeline.stage(stage);
            let tests = winner.iter().flat_map(|&index| &stage.rules[index as usize].matches.tests);
            let weight = tests.filter(|test| (Field::IP_DST..=Field::TTL).contains(&test.field())).count();
            let name = Some(stage.name.clone()).filter(|name| !name.is_empty());
            StepView { weight, ..StepView::of(step.source, name, self.sources) }
        };
        let opaque = self.opaque(fate).map(|action| StepView::of(action.source, None, self.sources));
        let walked = fate.steps.iter().filter(|step| step.source.is_shown()).unique().map(step);
        let steps = walked.chain(opaque).unique_by(|step| step.source.place.ok_or((step.note, step.stage.clone())));
        let steps = steps.collect_vec();
        let given = fate.given.iter().map(|given| self.pipeline.variable(given.variable).describe(given.value));
        let tracking = fate.steps.iter().filter_map(|step| {
            let Event::Tracked { state, change } = step.event else { return None };
            Some(TrackingView::of(state, change, StepView::of(step.source, None, self.sources)))
        });
        let messages = self.opaque(fate).filter(|action| action.influence == Influence::Instructs);
        let messages = messages.map(|action| StepView::of(action.source, None, self.sources)).collect_vec();
        FateView {
            outputs: fate.outputs.iter().map(|sent| self.output(sent, input)).collect(),
            controller: fate.controller || !messages.is_empty(),
            local: fate.local,
            looped: fate.looped,
            unknown: self.unknown(fate),
            given: given.collect(),
            because: steps.iter().filter(|step| step.line.is_some()).cloned().collect(),
            tracking: tracking.collect(),
            messages,
            steps,
        }
    }

    fn opaque(&self, fate: &Fate) -> impl Iterator<Item = &Opaque> {
        fate.opaque.iter().map(|&(id, _)| self.pipeline.opaque(id))
    }

    fn unknown(&self, fate: &Fate) -> Option<String> {
        let at =
            |source: Source| source.place.iter().map(|&place| format!(" ({})", self.sources.location(place))).join("");
        let actions = self.opaque(fate).filter(|action| action.influence != Influence::Instructs);
        let actions = actions.map(|action| format!("{}{}", action.why, at(action.source)));
        let ties = fate.ties.iter().map(|tied| tied.iter().copied().map(at).join(""));
        let ties = ties.map(|places| format!("rules of equal priority overlap{places}"));
        let guessed =
            fate.given.iter().filter(|given| !given.supplied).map(|given| self.pipeline.variable(given.variable));
        let guesses = guessed.map(|variable| format!("it depends on {}{}", variable.label, at(variable.source)));
        let clash = fate.clashes.then(|| "its connection clashes with another, so NAT may do anything".into());
        Some(actions.chain(ties).chain(guesses).chain(clash).unique().join("; ")).filter(|why| !why.is_empty())
    }

    pub fn output(&self, sent: &Sent, input: &Header) -> OutputView {
        let interface = sent.interface.map(|id| self.pipeline.interface(id));
        let [old, mut set] = [input, &sent.header].map(named_values);
        set.retain(|name, value| old.get(name) != Some(value));
        // A new ICMP type can take the neighbour discovery fields away, which is no write to them.
        for lost in Field::inputs().filter(|&field| !sent.header.has(field)) {
            set.shift_remove(lost.name());
        }
        if let Some(own) =
            interface.filter(|own| own.mac_is_symbol && sent.header.get(Field::ETH_SRC) == own.mac.into())
        {
            set.insert("dl_src".into(), format!("mac-of({})", own.name).into());
        }
        let tags = TAG_DETAILS.into_iter().filter_map(|name| set.shift_remove_entry(name)).collect();
        let (port, interface) = (self.pipeline.port_name(sent.port), interface.map(|interface| interface.name.clone()));
        OutputView {
            device: self.device.into(),
            port,
            interface,
            set,
            tags,
            is_in_network: false,
            header: sent.header.clone(),
        }
    }
}

/// A header's values under the names that reports give them.
fn named_values(header: &Header) -> Map<String, Value> {
    let plain = Field::inputs().filter(|&field| field != Field::VLAN).map(|field| {
        let value = match field.notation() {
            Notation::Decimal | Notation::Hex => json!(header.get(field) as u64),
            _ => json!(field.format(header.get(field))),
        };
        (field.name().to_string(), value)
    });
    let mut values: Map<String, Value> = plain.collect();
    let id = |field| Some(header.get(field)).filter(|tag| tag & vlan::PRESENT != 0).map(|tag| (tag & vlan::ID) as u16);
    let kind = |field| if header.get(field) == 1 { 0x88a8 } else { 0x8100 };
    values.insert("dl_vlan".into(), json!(id(Field::VLAN)));
    values.insert("dl_vlan_pcp".into(), json!((header.get(Field::VLAN) >> 13) as u8));
    values.insert("vlan_tpid".into(), json!(kind(Field::VLAN_8021AD)));
    values.insert("inner_vlans".into(), json!(Vec::from_iter(id(Field::INNER_VLAN))));
    values.insert("inner_vlan_pcp".into(), json!((header.get(Field::INNER_VLAN) >> 13) as u8));
    values.insert("inner_vlan_tpid".into(), json!(kind(Field::INNER_VLAN_8021AD)));
    if let family @ 1.. = header.get(Field::NEXT_HOP_FAMILY) {
        let address = match header.get(Field::NEXT_HOP) {
            0 => "a learnt next hop".into(),
            address => if family == 4 { Field::IP_DST } else { Field::IPV6_DST }.format(address),
        };
        values.insert("dl_dst".into(), format!("mac-of({address})").into());
    }
    values.extend(quote_text(header).map(|quote| ("quotes".into(), quote.into())));
    values
}

impl FateView {
    /// One line for each copy, and one for the rest of the fate.
    pub fn lines(&self, all: bool) -> Vec<String> {
        let limit = if all { usize::MAX } else { MAX_COPIES_SHOWN };
        let mut lines = self.outputs.iter().take(limit).map(OutputView::line).collect_vec();
        let hidden = self.outputs.len() - lines.len();
        lines.extend((hidden > 0).then(|| format!("and {hidden} more copies (--all shows them)")));
        let messages = self.messages.iter().map(|message| message.place_and_text().0).unique().join(" and ");
        let with = if messages.is_empty() { "" } else { ", with the message of " };
        lines.extend(self.controller.then(|| format!("sent to the controller{with}{messages}")));
        lines.extend(self.local.then(|| "delivered to the device itself".into()));
        if lines.is_empty() && self.unknown.is_none() {
            lines.push("dropped".into());
        }
        lines.extend(self.looped.then(|| "caught in a loop".into()));
        let lead = if self.outputs.is_empty() { "no copy known; " } else { "" };
        lines.extend(self.unknown.iter().map(|why| format!("{lead}unknown: {why}")));
        lines
    }
}

impl OutputView {
    /// Marks this as a copy that leaves a whole network. `split` takes a name apart into a device and a port.
    pub fn place_in_network(&mut self, split: impl Fn(&str) -> (String, String)) {
        (self.device, self.port) = split(&self.port);
        self.interface = self.interface.as_ref().map(|name| split(name).1);
        self.is_in_network = true;
    }

    pub fn line(&self) -> String {
        let through =
            self.interface.iter().filter(|name| **name != self.port).map(|name| format!(" ({name})")).join("");
        let change = |(name, value): (&String, &Value)| match value {
            Value::Null => "no tag".into(),
            _ if name == "quotes" => {
                format!("the quoted packet as {}", quoted_packet(&self.header).iter().map(flow).join(""))
            }
            Value::String(text) => format!("{name}={text}"),
            other => format!("{name}={other}"),
        };
        let device = if self.is_in_network { format!("{}:", self.device) } else { String::new() };
        match self.set.iter().chain(&self.tags).map(change).join(", ").as_str() {
            "" => format!("out {device}{}{through}, unchanged", self.port),
            changes => format!("out {device}{}{through} with {changes}", self.port),
        }
    }
}

//! A comparison as a [`Sheet`]: an item for each cause, as in the text.

mod intent;

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_hsa::{Cause, Source};
use samefate_network::Network;

use super::causes::{self, Alike};
use super::findings::{Entry, Open, kind_name};
use super::{DevicePair, Findings};
use crate::device::NamedDevice;
use crate::fate::{FateView, StepView};
use crate::formats::edits::{self, EditedFile};
use crate::formats::route::{Route, node_key};
use crate::formats::sheet::{Fact, Item, Line, Sheet, Side, Status, facts};
use crate::network::link;
use crate::options::Options;
use crate::page::{counted, shell_word};
use crate::report::Verdict;
use crate::snapshot::{Content, Snapshot};
use crate::sources::Sources;

const MAX_NAMES: usize = 8;
const MAX_PACKET_LINES: usize = 8;
const MAX_FATES: usize = 3;
const MAX_STEPS: usize = 8;
const MAX_SUSPECTS: usize = 6;
const MAX_TRACED: usize = 200;

pub(super) struct Compared<'a> {
    pub findings: &'a Findings,
    pub snapshots: [&'a Snapshot; 2],
    pub devices: &'a [Vec<NamedDevice<'a>>; 2],
    pub pairs: &'a [DevicePair<'a>],
    pub is_network: bool,
    pub sources: &'a Sources<'a>,
    pub options: &'a Options,
}

impl Compared<'_> {
    pub fn sheet(&self) -> Sheet {
        let Compared { findings, options, .. } = self;
        let causes = causes::group(findings.unexpected(), self.sources, options);
        let claim = match findings.verdict {
            Some(Verdict::Equivalent) => "every packet in scope meets the same fate".into(),
            Some(Verdict::Different) => {
                format!("some packets meet another fate, from {}", counted(causes.len(), "cause"))
            }
            _ => "no difference is confirmed, but some packets can't be decided".into(),
        };
        let mut sheet = Sheet::new("diff", findings.outcome(), claim);
        sheet.facts = self.opening();
        sheet.items = causes.iter().map(|cause| self.item(cause)).collect();
        sheet.notes.clone_from(&findings.notes);
        sheet.home = self.snapshots[1].home();
        if options.draws() {
            sheet.edits = self.pairs.iter().flat_map(|pair| self.edits(pair)).collect();
            if options.acl.is_none() {
                self.add_routes(&mut sheet, &causes);
            }
        }
        findings.intent.iter().for_each(|judgement| self.add_intent(&mut sheet, judgement));
        sheet.items.extend(findings.undecided.iter().map(|open| self.undecided(open)));
        sheet
    }

    fn opening(&self) -> Vec<Fact> {
        let Compared { findings, options, .. } = self;
        let applied = options.apply.iter().map(|it| format!(" with {}", it.display())).join("");
        let mut facts = vec![
            ("scope", findings.scope.clone()),
            ("before", self.snapshots[0].path.clone()),
            ("after", format!("{}{applied}", self.snapshots[1].path)),
        ];
        facts.extend(options.acl.clone().map(|names| ("lists", names)));
        facts.extend(options.device.clone().map(|names| ("device", names)));
        let renamed = findings.ports.iter().filter(|pair| pair.before != pair.after && options.acl.is_none());
        let renamed = renamed.map(|it| format!("{} = {}", self.port(&it.device, &it.before), it.after)).collect_vec();
        facts.extend((!renamed.is_empty()).then(|| ("ports", self.first_few(&renamed))));
        if findings.verdict != Some(Verdict::Equivalent) && !findings.equivalent_ignoring.is_empty() {
            let words = findings.ignored.iter().chain(&findings.equivalent_ignoring).join(",");
            facts.push(("hint", format!("the two sides are equivalent under --ignore {words}")));
        }
        facts
    }

    fn port(&self, device: &str, port: &str) -> String {
        if self.pairs.len() > 1 || self.options.end_to_end { format!("{device}:{port}") } else { port.into() }
    }

    fn first_few(&self, names: &[String]) -> String {
        let shown = names.len().min(self.options.cap(MAX_NAMES));
        let more = (shown < names.len()).then(|| format!("and {} more", names.len() - shown));
        names[..shown].iter().chain(&more).join(", ")
    }

    fn capped(&self, mut lines: Vec<String>, usual: usize) -> Vec<String> {
        let hidden = lines.len().saturating_sub(self.options.cap(usual));
        lines.truncate(lines.len() - hidden);
        lines.extend((hidden > 0).then(|| format!("... and {} (--all shows them)", counted(hidden, "more line"))));
        lines
    }

    fn example(&self, device: &str, port: &str, packet: &str, down: &[String]) -> Fact {
        if self.options.acl.is_some() {
            return ("example", packet.into());
        }
        let down = down.iter().map(|link| format!(" --down {}", shell_word(link))).join("");
        ("example", format!("--at {} --packet {}{down}", shell_word(&self.port(device, port)), shell_word(packet)))
    }

    fn item(&self, cause: &Alike) -> Item {
        let first = cause.entries[0];
        let mut all = facts("packets", self.packets(&cause.entries)).collect_vec();
        all.extend(first.upper_bound.then(|| ("", "but only those whose copied fields are unequal".into())));
        all.extend(facts("if", first.given.clone()));
        all.push(self.example(&first.device, &first.in_port, &first.example, &first.failed.down_before));
        let word = cause.entries.iter().map(|entry| entry.ignorable_as).all_equal_value().ok().flatten();
        all.extend(word.map(|word| ("scope", format!("--ignore {word} leaves these out"))));
        let repeats = [("on", &cause.other_devices), ("with other links down:", &cause.other_failures)];
        let repeats = repeats.into_iter().filter(|it| !it.1.is_empty());
        all.extend(facts("likewise", repeats.map(|(lead, names)| format!("{lead} {}", self.first_few(names)))));
        Item {
            status: Status::Failed,
            kind: kind_name(first.kind).into(),
            device: first.device.clone(),
            title: first.title.clone(),
            facts: all,
            sides: vec![self.side(0, first), self.side(1, first)],
            anchors: cause.by_device.iter().filter_map(|entry| self.anchor(entry)).collect(),
            down: first.failed.down.clone(),
        }
    }

    fn packets(&self, entries: &[&Entry]) -> Vec<String> {
        let mut alike: IndexMap<&[String], Vec<String>> = IndexMap::new();
        for entry in entries {
            let port = if entry.on_unlisted_ports { "any other port" } else { &entry.in_port };
            let lines = if self.options.all { &entry.summary } else { &entry.brief };
            alike.entry(lines).or_default().push(self.port(&entry.device, port));
        }
        let lines = alike.into_iter().flat_map(|(lines, ports)| {
            let ports = format!("in on {}:", self.first_few(&ports.into_iter().unique().collect_vec()));
            self.options.acl.is_none().then_some(ports).into_iter().chain(lines.iter().map(|line| format!("  {line}")))
        });
        self.capped(lines.collect(), MAX_PACKET_LINES)
    }

    fn is_on(&self, side: usize, step: &StepView) -> bool {
        step.source.place.is_some_and(|place| self.sources.side(place.file) == side)
    }

    fn side(&self, side: usize, entry: &Entry) -> Side {
        let fates = [&entry.before, &entry.after][side];
        let words = |fate: &FateView| match self.options.acl {
            Some(_) => if fate.outputs.is_empty() { "denied" } else { "permitted" }.into(),
            None => fate.lines(self.options.all).join("; "),
        };
        let fate = fates.iter().map(words).unique().zip([""].into_iter().chain(std::iter::repeat("or ")));
        let changed = entry.changed.iter().chain(entry.suspects.iter().take(self.options.cap(MAX_SUSPECTS)));
        let changed = changed.filter(|step| self.is_on(side, step)).unique_by(|step| step.source.place).collect_vec();
        let is_changed = |step: &StepView| changed.iter().any(|it| it.source.place == step.source.place);
        let is_blamed = |step: &StepView| matches!(entry.cause, Cause::Line(_, source) if source == step.source);

        // The last steps say why the packet ends as it does.
        let met = fates.iter().flat_map(|fate| &fate.steps).unique_by(|step| step.source).collect_vec();
        let skipped = met.len().saturating_sub(self.options.cap(MAX_STEPS));
        let kept = met.iter().enumerate().filter(|&(at, step)| at >= skipped || is_changed(step) || is_blamed(step));
        let passed_by = changed.iter().filter(|step| met.iter().all(|it| it.source.place != step.source.place));
        let lines = kept.map(|it| (it.1, false)).chain(passed_by.map(|step| (step, true)));
        let line = |(step, is_passed_by): (&&StepView, _)| Line {
            is_changed: is_changed(step),
            is_passed_by,
            ..Line::of(step)
        };
        Side {
            label: ["before", "after"][side],
            fate: self.capped(fate.map(|(words, lead)| format!("{lead}{words}")).collect(), MAX_FATES),
            lines: lines.map(line).collect(),
            route: Route::default(),
        }
    }

    /// A line of AFTER if there is one: what is blamed, what changed, or else the last that the example meets.
    fn anchor(&self, entry: &Entry) -> Option<Line> {
        let blamed = if let Cause::Line(_, source) = entry.cause { source } else { Source::default() };
        let blamed = StepView::of(blamed, None, self.sources);
        let met = entry.after.iter().chain(&entry.before).flat_map(|fate| fate.because.iter().rev());
        let edited = entry.blames_a_change.then_some(&blamed).into_iter().chain(&entry.changed).chain(&entry.suspects);
        let mut steps = edited.chain([&blamed]).chain(met);
        let step = steps.clone().find(|step| self.is_on(1, step)).or_else(|| steps.find(|it| self.is_on(0, it)))?;
        Some(Line::of(step))
    }

    fn undecided(&self, open: &Open) -> Item {
        let line = Line::at(open.file.as_deref(), open.line, open.text.as_deref());
        let device = open.device.as_deref().unwrap_or_default();
        let mut item = Item::undecided(device, &open.why, line, &open.failed.down);
        let example = open.in_port.as_ref().zip(open.example.as_ref());
        item.facts.extend(example.map(|(port, packet)| self.example(device, port, packet, &open.failed.down_before)));
        item
    }

    fn edits(&self, pair: &DevicePair) -> Vec<EditedFile> {
        let [Some(before), Some(after)] = pair else { return vec![] };
        let of_kind = |device: &NamedDevice, content| {
            device.files.iter().copied().filter(|&file| self.sources.file(file).content == content).collect_vec()
        };
        let kinds = [Content::Config, Content::Flows, Content::BridgeDetail].into_iter();
        let files = kinds.flat_map(|content| of_kind(before, content).into_iter().zip(of_kind(after, content)));
        files.filter_map(|files| edits::compare(files.into(), self.sources)).collect()
    }

    fn add_routes(&self, sheet: &mut Sheet, causes: &[Alike]) {
        let linked = |side: usize| link(self.snapshots[side], side, &self.devices[side], self.sources, true).ok();
        let networks = [0, 1].map(|side| self.is_network.then(|| linked(side)).flatten().map(|it| it.network));
        networks.iter().flatten().for_each(|network| sheet.wiring.add(network.topology()));
        for (item, cause) in sheet.items.iter_mut().zip(causes).take(self.options.cap(MAX_TRACED)) {
            let entry = cause.entries[0];
            for (index, (side, network)) in item.sides.iter_mut().zip(&networks).enumerate() {
                side.route = match network {
                    Some(network) if !self.stops_at_once(index, entry) => self.traced(index, entry, network),
                    _ => self.through_one_device(index, entry),
                };
            }
            sheet.wiring.add_device(&entry.device);
        }
    }

    /// Such a packet is not traced, since `trace` takes any MAC to be that of a router whose MAC no file gives.
    fn stops_at_once(&self, side: usize, entry: &Entry) -> bool {
        let stops = |fate: &FateView| fate.outputs.is_empty() && (!self.options.end_to_end || fate.steps.len() <= 1);
        [&entry.before, &entry.after][side].iter().all(stops)
    }

    /// A port goes by BEFORE's name, so that paired ones are drawn as one.
    fn as_before(&self, side: usize, (node, port): (String, String)) -> (String, String) {
        let mut pairs = self.findings.ports.iter().filter(|_| side == 1);
        let pair = pairs.find(|it| it.after == port && node_key(&it.device) == node);
        (node, pair.map_or(port, |pair| pair.before.clone()))
    }

    fn traced(&self, side: usize, entry: &Entry, network: &Network) -> Route {
        let device = self.pairs.iter().find(|pair| pair[0].is_some_and(|it| it.name == entry.device));
        let device = device.and_then(|pair| pair[side]).map_or(&entry.device, |it| &it.name);
        let at = match entry.after_port.as_ref().filter(|_| side == 1) {
            Some(port) if self.options.end_to_end => port.clone(),
            port => format!("{device}:{}", port.unwrap_or(&entry.in_port)),
        };
        let down = [&entry.failed.down_before, &entry.failed.down_after][side];
        let mut route = Route::traced(network, &at, &entry.example, down);
        route.entrance = route.entrance.map(|port| self.as_before(side, port));
        route.exits = route.exits.into_iter().map(|port| self.as_before(side, port)).collect();
        route
    }

    fn through_one_device(&self, side: usize, entry: &Entry) -> Route {
        let (node, fates) = (node_key(&entry.device), [&entry.before, &entry.after][side]);
        let paired = |port: &String| self.as_before(side, (node.clone(), port.clone()));
        Route {
            entrance: (!fates.is_empty()).then(|| (node.clone(), entry.in_port.clone())),
            exits: fates.iter().flat_map(|fate| &fate.outputs).map(|it| paired(&it.port)).unique().collect(),
            stops: Vec::from_iter(fates.iter().any(|fate| fate.outputs.is_empty()).then(|| node.clone())),
            crossings: vec![],
        }
    }
}

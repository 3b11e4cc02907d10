//! Puts what the engine found into the terms of the files.

use std::collections::HashSet;

use itertools::Itertools;
use samefate_hsa::{
    Cause, Comparison, Condition, Difference, Doubt, Event, Example, Fate, Field, FieldSet, Kind, MAX_EDGES,
    MAX_POINTS, Pipeline, Source, Undecided, Word,
};

use super::changes::Changes;
use super::findings::{Entry, Failed, Open, kind_name};
use crate::fate::{FateView, FateViewer, StepView};
use crate::notes::Unchanged;
use crate::prose::{describe_all, describe_briefly};
use crate::sources::Sources;

pub(super) struct Narrator<'a> {
    pub names: [&'a str; 2],
    pub pipelines: [&'a Pipeline; 2],
    pub sources: &'a Sources<'a>,
    pub changes: &'a Changes<'a>,
    /// The names of the changes that the comparison was set against.
    pub claims: Vec<&'a str>,
}

impl Narrator<'_> {
    fn port_names(&self, example: &Example) -> [Option<String>; 2] {
        [0, 1].map(|side| example.ports[side].map(|port| self.pipelines[side].port_name(port)))
    }

    pub fn port_name(&self, example: &Example) -> String {
        self.port_names(example).into_iter().flatten().next().unwrap_or_default()
    }

    /// The MAC of the ingress port, if it has the same one on each side that knows it.
    fn own_mac(&self, example: &Example) -> Option<u64> {
        let on = |side: usize| {
            let port = example.ports[side];
            let interfaces = self.pipelines[side].interfaces().iter();
            interfaces.filter(move |interface| interface.attachments.iter().any(|attached| Some(attached.0) == port))
        };
        on(0).chain(on(1)).map(|interface| interface.mac).all_equal_value().ok()
    }

    /// Text that `trace` reads as this packet on either side.
    fn packet(&self, example: &Example, conditions: &[Condition]) -> String {
        let mac = example.header.get(Field::ETH_DST);
        let default_mac = |side: usize| {
            let interface = self.pipelines[side].interface_for(example.ports[side]?, &example.header);
            Some(interface.map_or(0, |interface| interface.mac.into()))
        };
        let mut packet = samefate_openflow::format_packet(&example.header, FieldSet::from_iter([Field::ETH_DST]));
        if (0..2).filter_map(default_mac).any(|default| default != mac) {
            packet += &format!(",dl_dst={}", Field::ETH_DST.format(mac));
        }
        for Condition { label, value, .. } in conditions.iter().unique_by(|condition| &condition.label) {
            let stated = format!("{packet},{label}={value:#x}");
            if samefate_openflow::parse_packet(&stated).is_ok_and(|read| !read.state.is_empty()) {
                packet = stated;
            }
        }
        packet
    }

    pub fn entry(&self, difference: &Difference) -> Entry {
        let Difference { kind, cause, word, packets, example, conditions, fates, .. } = difference;
        let [before, after] = [0, 1].map(|side| {
            let viewer = FateViewer { device: self.names[side], pipeline: self.pipelines[side], sources: self.sources };
            fates[side].iter().map(|fate| viewer.view(fate, &example.header)).collect_vec()
        });
        let steps = before.iter().chain(&after).flat_map(|fate| &fate.because);
        let mut changed = steps
            .filter(|step| step.source.place.is_some_and(|place| self.changes.is_changed(place)))
            .cloned()
            .collect_vec();
        if let Cause::Line(_, Source { place: Some(place), .. }) = cause {
            changed
                .extend(self.changes.counterpart(*place).map(|other| StepView::of(other.into(), None, self.sources)));
        }
        let [before_port, after_port] = self.port_names(example);
        Entry {
            device: self.names[0].into(),
            in_port: self.port_name(example),
            kind_name: kind_name(*kind),
            title: self.title(difference, [&before, &after]),
            ignorable_as: word.map(Word::name),
            summary: describe_all(&packets.descriptions, None),
            brief: describe_briefly(&packets.descriptions, self.own_mac(example)),
            packets: packets.matches.iter().map(|tests| samefate_openflow::format_match(tests)).collect(),
            packets_complete: !packets.matches_are_cut,
            upper_bound: packets.is_upper_bound,
            count: packets.count.to_string(),
            five_tuples: packets.five_tuples.to_string(),
            example: self.packet(example, conditions),
            header: example.header.clone(),
            given: conditions.iter().map(|condition| condition.wording.clone()).collect(),
            before,
            after,
            failed: Failed::default(),
            suspects: vec![],
            is_rerouted: false,
            blames_a_change: matches!(cause, Cause::Line(_, Source { place: Some(it), .. }) if self.changes.is_changed(*it)),
            folded: None,
            expected_by: difference.claim.and_then(|claim| self.claims.get(claim)).map(|name| name.to_string()),
            outline: difference.outline.clone(),
            on_unlisted_ports: difference.on_unlisted_ports,
            kind: *kind,
            cause: *cause,
            after_port: after_port.filter(|after| before_port.is_some_and(|before| before != *after)),
            changed,
        }
    }

    fn title(&self, difference: &Difference, fates: [&[FateView]; 2]) -> String {
        match (difference.cause, difference.kind) {
            _ if expires_on_one_side(difference) => "The TTL expires on one side's path, which is longer".into(),
            (Cause::Line(side, source), _) => {
                let mut steps = fates[side.index()].iter().flat_map(|fate| &fate.steps);
                let stage = steps.rfind(|step| step.source == source).and_then(|step| step.stage.as_ref());
                let side = ["before", "after"][side.index()];
                let note = source.note.map(|note| format!(": {note}")).unwrap_or_default();
                match source.place.map(|place| (place, self.changes.undone_by(place))) {
                    Some((place, Some(command))) => {
                        let [command, line] =
                            [command, place].map(|it| format!("{}:{}", self.sources.file(it.file).name, it.line));
                        format!("Changed line {command} (after), which undoes {line}")
                    }
                    Some((place, None)) => {
                        let changed = if self.changes.is_changed(place) { "Changed line" } else { "Decided by" };
                        format!("{changed} {}:{} ({side}){note}", self.sources.file(place.file).name, place.line)
                    }
                    None => format!("Decided by {} ({side}){note}", stage.map_or("default", String::as_str)),
                }
            }
            (Cause::Hosts(side, stage), _) => {
                format!("Entries for single hosts in {}", self.pipelines[side.index()].stage(stage).name)
            }
            (Cause::LonePort, _) => match self
                .pipelines
                .map(|pipeline| pipeline.ports().next().is_none() && pipeline.other_ports().is_none())
            {
                [true, _] => "The device is new",
                [_, true] => "The device is gone",
                _ if difference.example.ports[0].is_none() => "The port is new",
                _ => "The port is gone",
            }
            .into(),
            (Cause::Untraced, _) => "A limit ended the search for the cause".into(),
            (Cause::Others, _) => "Further causes (--all tells more of them apart)".into(),
            (_, Kind::Rewritten(Field::TTL)) => "The TTL is not lowered alike".into(),
            (Cause::Word(word), _) => word_title(word).into(),
            (_, Kind::Rewritten(field)) => format!("{} is not rewritten alike", field.name()),
            (Cause::Whole, _) => "No rule takes these packets".into(),
        }
    }

    pub fn open(&self, Undecided { doubt, example }: &Undecided) -> Open {
        let (why, source) = match doubt {
            Doubt::Action { why, source, changed: true } => {
                (format!("this line, or what it depends on, changed: {why}"), *source)
            }
            Doubt::Action { why, source, .. } => {
                (format!("the sides differ around this unchanged line: {why}"), *source)
            }
            Doubt::Unseen { why, source } => (why.clone(), *source),
            Doubt::Setting { why, source } => (format!("this changed: {why}"), *source),
            Doubt::Variable { label, source } => (format!("whether the fates differ depends on {label}"), *source),
            Doubt::SymbolicMac => (
                "a next hop's MAC is given on one side only; add `show ip arp` output, or use --ignore mac".into(),
                Source::default(),
            ),
            Doubt::Copies => {
                ("fields are copied differently, and no packet was found that shows it".into(), Source::default())
            }
            Doubt::Unconfirmed => {
                ("the sides seem to differ, but replaying a packet did not confirm it".into(), Source::default())
            }
            Doubt::TooSlow { done, ports } => {
                (format!("the time ran out after {done} of {ports} ingress ports; raise --timeout"), Source::default())
            }
            Doubt::Unlisted => {
                let next = "narrow them with --packets, or wait for --all";
                (
                    format!(
                        "the sides differ so widely that only some differences, and some of their packets, are listed; {next}"
                    ),
                    Source::default(),
                )
            }
            Doubt::TooLarge => {
                let limits = format!("{MAX_EDGES} diagram edges, {MAX_POINTS} paths");
                (format!("the proof outgrew a limit ({limits}); narrow it with --packets"), Source::default())
            }
        };
        Open { is_loss: matches!(doubt, Doubt::Unseen { .. }), ..self.open_at(why, source, example.as_ref()) }
    }

    pub fn open_at(&self, why: String, source: Source, example: Option<&Example>) -> Open {
        let (in_port, example) = example.map(|example| (self.port_name(example), self.packet(example, &[]))).unzip();
        Open { in_port, example, ..Open::at(Some(self.names[0]), why, source, self.sources) }
    }

    pub fn loops(&self, found: &Comparison) -> Vec<String> {
        let note = |example| {
            format!(
                "some packets loop until a limit ends it, such as {} on {}",
                self.packet(example, &[]),
                self.port_name(example)
            )
        };
        found.loops.iter().map(note).collect()
    }

    /// What is taken to act alike because it is unchanged.
    pub fn unchanged(&self) -> Vec<Unchanged> {
        let [before, after] = self.pipelines.map(|pipeline| {
            let actions = pipeline.opaques().iter().map(|it| (&it.key, &it.why, it.source, false));
            let variables = pipeline.variables().iter().map(|it| (&it.key, &it.label, it.source, false));
            actions.chain(variables).chain(pipeline.settings().iter().map(|it| (&it.key, &it.why, it.source, true)))
        });
        let known: HashSet<_> = before.map(|line| line.0).collect();
        let shared = after.filter(|line| known.contains(line.0)).unique_by(|line| line.2.place);
        let describe = |(_, what, source, is_setting): (_, &String, Source, _)| {
            Some(Unchanged { location: self.sources.location(source.place?), what: what.clone(), is_setting })
        };
        shared.filter_map(describe).collect()
    }
}

/// As on a longer path, where `--ignore ttl` covers more than the packets that arrive with none to spare.
pub(super) fn expires_on_one_side(difference: &Difference) -> bool {
    let expires =
        |fates: &[Fate]| fates.iter().flat_map(|fate| &fate.steps).any(|step| step.event == Event::TtlExpired);
    difference.example.header.get(Field::TTL) > 1 && expires(&difference.fates[0]) != expires(&difference.fates[1])
}

fn word_title(word: Word) -> &'static str {
    match word {
        Word::Ttl => "Packets whose TTL should expire",
        Word::Control => "ARP, other non-IP frames, and packets for the controller or the device itself",
        Word::Fragments => "IP fragments",
        Word::Hairpin => "Hairpin traffic, which leaves by the port that it came in on",
        Word::Tagged => "Frames that arrive with a VLAN tag",
        Word::Ipv6 => "IPv6 packets",
        Word::Multicast => "Multicast and broadcast",
        Word::OwnMac | Word::Mac => "MAC addresses",
    }
}

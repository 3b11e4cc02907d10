//! Puts what the engine found into the terms of the files.

use std::collections::HashSet;

use itertools::Itertools;
use samefate_hsa::syntax::format_match;
use samefate_hsa::{
    Cause, Comparison, Description, Doubt, Event, Example, Fate, Field, FieldSet, Influence, Interface, Kind,
    MAX_EDGES, MAX_POINTS, Pipeline, Place, Source, Word,
};

use super::answer::{Difference, Earlier, FailedLinks, Relevance, SIDES, Undecided};
use super::changes::Changes;
use super::own_macs::with_one_mac;
use crate::fate::{FateView, FateViewer, StepView};
use crate::notes::{Note, Unchanged};
use crate::prose::{describe_all, describe_briefly, without_port_zero};
use crate::session::{SessionPacket, packet_text, quote_text};
use crate::sources::Sources;

pub(super) const CHANGED_ACTION: &str = "this line, or what it depends on, changed";
const OTHER_MESSAGE: &str = "the controller gets another message";

pub(super) struct Describer<'a> {
    /// The name of each side's device.
    pub names: [&'a str; 2],
    pub pipelines: [&'a Pipeline; 2],
    /// Either side keeps state between packets.
    pub tracks_connections: bool,
    pub sources: &'a Sources<'a>,
    pub changes: &'a Changes<'a>,
    /// The name of the intended change behind each claim that the engine was given.
    pub claim_names: &'a [&'a str],
}

impl Describer<'_> {
    fn port_names(&self, example: &Example) -> [Option<String>; 2] {
        [0, 1].map(|side| example.ports[side].map(|port| self.pipelines[side].port_name(port)))
    }

    pub fn port_name(&self, example: &Example) -> String {
        self.port_names(example).into_iter().flatten().next().unwrap_or_default()
    }

    /// The MACs of the routed interfaces on the ingress port. There are none if the sides give one of them two MACs.
    fn own_macs(&self, example: &Example) -> Vec<u64> {
        let on = |side: usize| {
            let port = example.ports[side];
            let interfaces = self.pipelines[side].interfaces().iter();
            interfaces.filter(move |interface| interface.attachments.iter().any(|attached| Some(attached.0) == port))
        };
        let is_changed =
            |old: &Interface| on(1).any(|new| new.mac != old.mac && (new.name == old.name || on(1).count() == 1));
        let macs =
            on(0).chain(on(1)).flat_map(|own| [own.mac].into_iter().chain(own.shared.iter().map(|&(_, mac)| mac)));
        if on(0).any(is_changed) { vec![] } else { macs.unique().collect() }
    }

    /// Text that `trace` reads as this packet on either side.
    fn packet(&self, example: &Example) -> String {
        let mac = example.header.get(Field::ETH_DST);
        let default_mac = |side: usize| {
            let interface = self.pipelines[side].interface_for(example.ports[side]?, &example.header);
            Some(interface.map_or(0, |interface| interface.mac.into()))
        };
        let mut packet = packet_text(&example.header, FieldSet::from_iter([Field::ETH_DST]), self.tracks_connections);
        if (0..2).filter_map(default_mac).any(|default| default != mac) {
            packet += &format!(",dl_dst={}", Field::ETH_DST.format(mac));
        }
        packet
    }

    /// The second side's name for the port, if it has another.
    fn after_port(&self, example: &Example) -> Option<String> {
        let [before, after] = self.port_names(example);
        after.filter(|after| before.is_some_and(|before| before != *after))
    }

    fn fates(&self, example: &Example, fates: &[Vec<Fate>; 2]) -> [Vec<FateView>; 2] {
        [0, 1].map(|side| {
            let viewer = FateViewer { device: self.names[side], pipeline: self.pipelines[side], sources: self.sources };
            fates[side].iter().map(|fate| viewer.view(fate, &example.header)).collect()
        })
    }

    fn session_packet(&self, example: &Example) -> SessionPacket {
        SessionPacket::new(self.port_name(example), self.packet(example), &example.header)
    }

    fn earlier(&self, samefate_hsa::Earlier { example, fates }: &samefate_hsa::Earlier) -> Earlier {
        let packet = self.session_packet(example);
        Earlier { packet, after_port: self.after_port(example), fates: self.fates(example, fates) }
    }

    fn brief(&self, packets: &[Description], example: &Example) -> Vec<String> {
        let own = self.own_macs(example);
        let packets = with_one_mac(packets, &own);
        let packets = if self.tracks_connections { without_port_zero(&packets) } else { packets };
        describe_briefly(&packets, own.first().copied())
    }

    pub fn difference(&self, found: &samefate_hsa::Difference) -> Difference {
        let samefate_hsa::Difference { kind, cause, word, packets, example, conditions, fates, .. } = found;
        let [before, after] = lone_copies_first(self.fates(example, fates));
        let session = found.session.iter().map(|earlier| self.earlier(earlier)).collect_vec();
        let step_at = |source: Source| StepView::of(source, None, self.sources);
        let is_changed = |step: &StepView| step.source.place.is_some_and(|place| self.changes.is_changed(place));
        let blamed_step = if let Cause::Line(_, source) = *cause { Some(step_at(source)) } else { None };
        let counterpart = blamed_step.as_ref().and_then(|step| self.changes.counterpart(step.source.place?));
        let earlier = session.iter().flat_map(|earlier| earlier.fates.iter().flatten());
        let met = before.iter().chain(&after).chain(earlier).flat_map(|fate| &fate.because);
        let changed =
            met.filter(|step| is_changed(step)).cloned().chain(counterpart.map(|place| step_at(place.into())));
        let changed = changed.collect();
        Difference {
            device: self.names[0].into(),
            in_port: self.port_name(example),
            kind: *kind,
            cause: self.cause(found, [&before, &after]),
            ignorable_as: word.map(Word::name),
            summary: describe_all(&packets.descriptions, None),
            brief: self.brief(&packets.descriptions, example),
            is_of_messages: *kind == Kind::Control && self.only_messages_differ(found),
            packets: packets.matches.iter().map(|tests| format_match(tests)).collect(),
            packets_complete: !packets.matches_are_cut,
            upper_bound: packets.is_upper_bound,
            count: packets.count.to_string(),
            five_tuples: packets.five_tuples.to_string(),
            example: self.packet(example),
            quotes: quote_text(&example.header),
            session,
            header: example.header.clone(),
            given: conditions.iter().map(|condition| condition.wording.clone()).collect(),
            changed,
            before,
            after,
            failed: FailedLinks::default(),
            suspects: vec![],
            is_rerouted: false,
            relevance: Relevance::Hosts,
            supposition: 0,
            blame: *cause,
            blames_a_change: blamed_step.as_ref().is_some_and(is_changed),
            blamed_step,
            folded: None,
            expected_by: found.claim.and_then(|claim| self.claim_names.get(claim)).map(|name| name.to_string()),
            outline: found.outline.clone(),
            on_unlisted_ports: found.on_unlisted_ports,
            after_port: self.after_port(example),
        }
    }

    fn cause(&self, found: &samefate_hsa::Difference, fates: [&[FateView]; 2]) -> String {
        let is_absent = |pipeline: &Pipeline| pipeline.ports().next().is_none() && pipeline.other_ports().is_none();
        match (found.cause, found.kind) {
            _ if expires_on_one_side(found) => "The TTL expires on one side's path, which is longer".into(),
            (Cause::Line(side, source), Kind::Control) if self.only_messages_differ(found) => self.blamed_line(
                Source { note: Some(OTHER_MESSAGE), ..source },
                SIDES[side.index()],
                fates[side.index()],
            ),
            (Cause::Whole | Cause::Word(_), Kind::Control) if self.only_messages_differ(found) => {
                "The controller gets another message".into()
            }
            (Cause::Line(side, source), _) => self.blamed_line(source, SIDES[side.index()], fates[side.index()]),
            (Cause::Hosts(side, stage), _) => {
                format!("Entries for single hosts in {}", self.pipelines[side.index()].stage(stage).name)
            }
            (Cause::LonePort, _) if is_absent(self.pipelines[0]) => "The device is new".into(),
            (Cause::LonePort, _) if is_absent(self.pipelines[1]) => "The device is gone".into(),
            (Cause::LonePort, _) if found.example.ports[0].is_none() => "The port is new".into(),
            (Cause::LonePort, _) => "The port is gone".into(),
            (Cause::Untraced, _) => "A limit ended the search for the cause".into(),
            (Cause::Others, _) => "Further causes (--all tells more of them apart)".into(),
            (_, Kind::Rewritten(Field::TTL)) => "The TTL is not lowered alike".into(),
            (Cause::Word(word), _) => packets_of_word(word).into(),
            (_, Kind::Rewritten(field)) => format!("{} is not rewritten alike", field.name()),
            (Cause::Whole, _) => "No rule takes these packets".into(),
        }
    }

    /// Whether both sides send the example to the controller, with messages that differ.
    fn only_messages_differ(&self, found: &samefate_hsa::Difference) -> bool {
        let [before, after] = [0, 1].map(|side| {
            let met = found.fates[side].iter().flat_map(|fate| &fate.opaque);
            let met = met.map(|&(id, _)| self.pipelines[side].opaque(id));
            met.filter(|action| action.influence == Influence::Instructs).map(|action| &action.key).collect_vec()
        });
        !before.is_empty() && !after.is_empty() && before != after
    }

    fn blamed_line(&self, source: Source, side: &str, fates: &[FateView]) -> String {
        let note = source.note.map(|note| format!(": {note}")).unwrap_or_default();
        let Some(place) = source.place else {
            let step = fates.iter().flat_map(|fate| &fate.steps).rfind(|step| step.source == source);
            let stage = step.and_then(|step| step.stage.as_deref()).unwrap_or("default");
            return format!("Decided by {stage} ({side}){note}");
        };
        let short = |place: Place| format!("{}:{}", self.sources.file(place.file).name, place.line);
        match self.changes.undone_by(place) {
            Some(command) => format!("Changed line {} (after), which undoes {}", short(command), short(place)),
            None if self.changes.is_changed(place) => format!("Changed line {} ({side}){note}", short(place)),
            None => format!("Decided by {} ({side}){note}", short(place)),
        }
    }

    pub fn undecided(&self, samefate_hsa::Undecided { doubt, example }: &samefate_hsa::Undecided) -> Undecided {
        let why = match doubt {
            Doubt::Action { why, changed: true, .. } => format!("{CHANGED_ACTION}: {why}"),
            Doubt::Action { why, .. } => format!("the sides differ around this unchanged line: {why}"),
            Doubt::Unseen { why, .. } => why.clone(),
            Doubt::Setting { why, .. } => format!("this changed: {why}"),
            Doubt::Variable { label, .. } => format!("whether the fates differ depends on {label}"),
            Doubt::SymbolicMac => {
                "a next hop's MAC is given on one side only; add `show ip arp` output, or use --ignore mac".into()
            }
            Doubt::Copies => "fields are copied differently, and no packet was found that shows it".into(),
            Doubt::Unconfirmed => "the sides seem to differ, but replaying a packet did not confirm it".into(),
            Doubt::TooSlow { done, ports } => {
                format!("the time ran out after {done} of {ports} ingress ports; raise --timeout")
            }
            Doubt::Clash { .. } => "a packet opens two connections that clash, so NAT may do anything to it".into(),
            Doubt::Sessions => {
                "not all sessions were explored, so later packets of a connection may differ; give the search \
                more time with --timeout and --all"
                    .into()
            }
            Doubt::Datapath { is_sure: true, .. } => {
                "the sides differ on the kernel's datapath, though not in userspace; state `datapath_type: system` \
                in the wiring to see the session, or `datapath_type: netdev` if they run in userspace"
                    .into()
            }
            Doubt::Datapath { .. } => {
                "the proof holds in userspace, but not on the kernel's datapath; state `datapath_type: system` in \
                the wiring to see why, or `datapath_type: netdev` if the sides run in userspace"
                    .into()
            }
            Doubt::Unlisted => "the sides differ so widely that only some differences, and some of their packets, \
                are listed; narrow them with --packets, or wait for --all"
                .into(),
            Doubt::TooLarge => format!(
                "the proof outgrew a limit ({MAX_EDGES} diagram edges, {MAX_POINTS} paths); narrow it with --packets"
            ),
        };
        let source = match *doubt {
            Doubt::Action { source, .. }
            | Doubt::Unseen { source, .. }
            | Doubt::Setting { source, .. }
            | Doubt::Clash { source }
            | Doubt::Datapath { source, .. }
            | Doubt::Variable { source, .. } => source,
            _ => Source::default(),
        };
        let is_loss = matches!(doubt, Doubt::Unseen { .. } | Doubt::Datapath { .. });
        let is_of_a_change = match doubt {
            Doubt::Action { changed, .. } => *changed,
            Doubt::Setting { .. } => true,
            _ => !is_loss && source.place.is_some_and(|place| self.changes.is_changed(place)),
        };
        Undecided { is_loss, is_of_a_change, ..self.undecided_at(why, source, example.as_ref()) }
    }

    pub fn undecided_at(&self, why: String, source: Source, example: Option<&Example>) -> Undecided {
        let session =
            example.iter().flat_map(|last| &last.earlier).map(|earlier| self.session_packet(earlier)).collect();
        let quotes = example.and_then(|example| quote_text(&example.header));
        let (in_port, example) = example.map(|example| (self.port_name(example), self.packet(example))).unzip();
        Undecided { in_port, session, example, quotes, ..Undecided::at(Some(self.names[0]), why, source, self.sources) }
    }

    pub fn loops(&self, found: &Comparison) -> Vec<Note> {
        let note = |example| {
            let (packet, port) = (self.packet(example), self.port_name(example));
            let text = format!("some packets loop until a limit ends it, such as {packet} on {port}");
            Note { kind: "loop".into(), text }
        };
        found.loops.iter().map(note).collect()
    }

    /// The lines that are not modelled, and that are taken to act alike because both sides have them.
    pub fn unchanged(&self) -> Vec<Unchanged> {
        let [before, after] = self.pipelines.map(|pipeline| {
            let actions = pipeline.opaques().iter().map(|action| (&action.key, &action.why, action.source, false));
            let variables = pipeline.variables().iter().map(|state| (&state.key, &state.label, state.source, false));
            let settings = pipeline.settings().iter().map(|setting| (&setting.key, &setting.why, setting.source, true));
            actions.chain(variables).chain(settings)
        });
        let known: HashSet<_> = before.map(|(key, ..)| key).collect();
        let shared = after.filter(|(key, ..)| known.contains(key)).unique_by(|(_, _, source, _)| source.place);
        let describe = |(_, what, source, is_setting): (_, &String, Source, _)| {
            Some(Unchanged { location: self.sources.location(source.place?), what: what.clone(), is_setting })
        };
        shared.filter_map(describe).collect()
    }
}

/// Whether a packet that arrives with TTL to spare expires on one side only, as it does where one path is longer.
pub(super) fn expires_on_one_side(found: &samefate_hsa::Difference) -> bool {
    let expires =
        |fates: &[Fate]| fates.iter().flat_map(|fate| &fate.steps).any(|step| step.event == Event::TtlExpired);
    found.example.header.get(Field::TTL) > 1 && expires(&found.fates[0]) != expires(&found.fates[1])
}

fn packets_of_word(word: Word) -> &'static str {
    match word {
        Word::Ttl => "Packets whose TTL should expire",
        Word::Control => "ARP, other non-IP frames, and packets for the controller or the device itself",
        Word::Fragments => "IP fragments",
        Word::Hairpin => "Hairpin traffic, which leaves by the port that it came in on",
        Word::Tagged => "Frames that arrive with a VLAN tag",
        Word::Ipv6 => "IPv6 packets",
        Word::Multicast => "Multicast and broadcast",
        Word::OwnMac | Word::Mac => "MAC addresses",
        Word::Invalid => "Packets that a connection tracker refuses",
    }
}

/// A report shows only the first copies of a flood, so those that the other side doesn't send lead.
fn lone_copies_first(mut sides: [Vec<FateView>; 2]) -> [Vec<FateView>; 2] {
    let ports = sides.each_ref().map(|fates| {
        fates.iter().flat_map(|fate| &fate.outputs).map(|output| output.port.clone()).collect::<HashSet<_>>()
    });
    for (fates, others) in sides.iter_mut().zip(ports.iter().rev()) {
        for fate in fates.iter_mut().filter(|fate| fate.outputs.len() > 2) {
            fate.outputs.sort_by_key(|output| others.contains(&output.port));
        }
    }
    sides
}

//! Runs one comparison, from the lowering of its subject to findings in the terms of the files.

use itertools::Itertools;
use samefate_hsa::{Comparison, Detail, Method};

use super::answer::{Difference, Earlier, PortPair, kind_words};
use super::describe::Describer;
use super::intent::{self, Evidence};
use super::outcome::Outcome;
use super::question::Question;
use super::subject::{Prepared, Subject, SubjectKind};
use super::{hosts, ignorable, lists};
use crate::error::Error;
use crate::notes::Note;
use crate::options::no_packets;
use crate::text::shell_word;
use crate::verdict::Verdict;
use crate::watch::Counterexample;

const USUAL: Detail = Detail { causes: 12, rows: 4, matches: 1000 };
const FULL: Detail = Detail { causes: 500, rows: 100, matches: 100_000 };
/// These still tell apart the differences that several link states show.
const MATCHES_FOR_TEXT: usize = 16;
const NO_PORT_LIST: &str =
    "one side has no port list, so it is taken to have only the ports that are paired or that its flows name";

/// If `is_decisive`, any difference settles the whole answer, so it is offered to the caller as soon as it is found.
pub(super) fn compare(subject: &dyn Subject, question: Question, is_decisive: bool) -> Result<Outcome, Error> {
    let Question { intent, sources, options, .. } = question;
    let mut prepared = subject.prepare(question.coverage)?;
    let devices = subject.device_names();
    // A device that one side lacks goes by the other side's name. In a network, `locate` gives the names later.
    let names = [0, 1].map(|side| match subject.kind() {
        SubjectKind::Network => "",
        _ => devices[side].first().or(devices[1 - side].first()).copied().unwrap_or_default(),
    });
    let accepted = intent.map(|intent| intent::take_out_accepted(intent, &mut prepared, names[0], sources));
    let mut coverage = question.coverage.clone();
    if let (Some(port), _) = options.split_packets()? {
        subject.narrow_to_port(&mut coverage, port, &prepared).map_err(|error| error.at("--packets"))?;
    }
    let question = Question { coverage: &coverage, ..question };
    let (pipelines, changes) = (prepared.pipelines(), subject.changes());
    let claims = intent.map(|intent| intent::claims(intent, pipelines, &devices, subject.kind()));
    let claims = claims.transpose()?.unwrap_or_default();
    let tracks_connections = pipelines.iter().any(|pipeline| pipeline.tracks_connections());
    let describer =
        Describer { names, pipelines, tracks_connections, sources, changes: &changes, claim_names: &claims.names };

    let offer = |found: &samefate_hsa::Difference| {
        options.watch.found(|| {
            let mut difference = describer.difference(found);
            subject.locate(&mut difference);
            Some(counterexample(&difference))
        });
    };
    let method = Method {
        intent: samefate_hsa::Intent { claims: &claims.claims, drafts: question.is_trial() },
        on_difference: is_decisive.then_some(&offer),
        ..Method::default()
    };
    let detail = if options.all { FULL } else { USUAL };
    let detail = if options.is_for_text { Detail { matches: MATCHES_FOR_TEXT, ..detail } } else { detail };
    let found = match question.ask_engine(&prepared, detail, method, &|place| changes.is_changed(place)) {
        Some(found) => found,
        None if pipelines.iter().all(|pipeline| pipeline.ports().next().is_none()) => Comparison::default(),
        None => return Err(no_packets()),
    };

    let mut notes = prepared.assumptions.clone();
    if pipelines[0].other_ports().is_some() != pipelines[1].other_ports().is_some() {
        notes.push(Note::single(NO_PORT_LIST.into()));
    }
    let mut unchanged = describer.unchanged();
    unchanged.retain(|line| !line.is_setting || options.acl.is_none());
    let port_pair =
        |([before, after], basis): ([String; 2], _)| PortPair { device: names[0].into(), before, after, basis };
    let outcome = Outcome {
        ports: prepared.names.iter().cloned().map(port_pair).collect(),
        differences: hosts::describe(&found.differences, &describer, !options.all),
        undecided: found.undecided.iter().map(|undecided| describer.undecided(undecided)).collect(),
        warnings: [warnings(&prepared, question), describer.loops(&found)].concat(),
        notes,
        unchanged,
        evidence: Evidence::of(&claims, &found.audits, &describer),
        tracks_connections,
        announcements: vec![],
        link_states: None,
        overview: None,
        proved_ignoring: ignorable::words(subject, question, found, prepared),
    };
    Ok(outcome.with_doubts(accepted.unwrap_or_default()))
}

/// A warning that both sides have is given once, with its place after the change.
fn warnings(prepared: &Prepared, Question { sources, options, .. }: Question) -> Vec<Note> {
    let lowered = prepared.pipelines().into_iter().rev().flat_map(|pipeline| {
        pipeline.warnings().iter().filter(|warning| options.acl.is_none() || lists::concerns(warning, pipeline))
    });
    let lowered = lowered.unique_by(|warning| &warning.message).map(|warning| Note::of(warning, sources));
    lowered.chain(prepared.warnings.iter().cloned()).collect()
}

/// What the command reports if a limit ends it after this difference was found.
pub(super) fn counterexample(difference: &Difference) -> Counterexample {
    let Difference { device, in_port, session, example, quotes, failed, kind, .. } = difference;
    let flags = |device: &str, port: &str, packet: &str, quotes: &Option<String>| {
        let quotes = quotes.iter().map(|quoted| format!(" --quotes {quoted}")).join("");
        format!("--at {device}:{port} --packet {}{quotes}", shell_word(packet))
    };
    let earlier = session.iter().map(|Earlier { packet, .. }| {
        flags(packet.device.as_ref().unwrap_or(device), &packet.in_port, &packet.packet, &packet.quotes)
    });
    let packets = earlier.chain([flags(device, in_port, example, quotes)]).join(" ");
    let down = failed.down.iter().map(|link| format!(" --down {link}")).join("");
    Counterexample {
        verdict: Verdict::Different,
        summary: format!("{}: {packets}{down}", kind_words(*kind)),
        list: "differences",
        entry: serde_json::to_value(difference).unwrap_or_default(),
    }
}

//! `diff`: whether two snapshots give every packet the same fate.

mod causes;
mod changes;
mod draft;
mod findings;
mod hosts;
mod intent;
mod job;
mod lists;
mod network;
mod ports;
mod prepare;
mod sheet;
mod stated;
mod swap;
mod text;
mod unread;

use std::collections::BTreeSet;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_hsa::{Word, with_deep_stacks};
use samefate_network::Basis;
use serde::Serialize;

use crate::apply::apply;
use crate::device::{Device, find_device, read_devices};
use crate::error::Error;
use crate::notes::{self, Note, Unchanged};
use crate::options::{Options, word_names};
use crate::page::counted;
use crate::report::{Report, Verdict};
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use findings::{Entry, Open};
use intent::{Intent, Judgement, Tally};
use job::Job;

pub(crate) use prepare::accept_any_mac;

#[derive(Clone, Serialize)]
struct PortPair {
    device: String,
    before: String,
    after: String,
    #[serde(skip)]
    basis: Basis,
}

#[derive(Default, Serialize)]
struct Findings {
    verdict: Option<Verdict>,
    ignored: Vec<&'static str>,
    scope: String,
    end_to_end: bool,
    /// What `--failures` covered.
    link_states: Option<network::Covered>,
    ports: Vec<PortPair>,
    differences: Vec<Entry>,
    undecided: Vec<Open>,
    /// Words that, added to `--ignore`, were shown to make the sides equivalent.
    equivalent_ignoring: Vec<&'static str>,
    /// Only with `--expect`.
    intent: Option<Judgement>,
    notes: Vec<String>,
    #[serde(skip)]
    warnings: Vec<String>,
    /// A port's name needs its device's.
    #[serde(skip)]
    has_several_devices: bool,
}

impl Findings {
    /// Without `--expect`, all the differences.
    fn unexpected(&self) -> impl Iterator<Item = &Entry> {
        self.differences.iter().filter(|entry| entry.expected_by.is_none())
    }

    /// What decides the exit status.
    fn outcome(&self) -> Option<Verdict> {
        self.intent.as_ref().map(|it| it.verdict).or(self.verdict)
    }
}

/// What the comparison of one pair of devices gives.
#[derive(Clone, Default)]
struct Outcome {
    ports: Vec<PortPair>,
    differences: Vec<Entry>,
    undecided: Vec<Open>,
    warnings: Vec<Note>,
    notes: Vec<Note>,
    unchanged: Vec<Unchanged>,
    tally: Tally,
    /// The further words under which the devices are equivalent, if there are such.
    excuses: Option<BTreeSet<Word>>,
}

impl Outcome {
    fn equivalent() -> Outcome {
        Outcome { excuses: Some(BTreeSet::new()), ..Outcome::default() }
    }

    fn doubting(mut self, doubts: Vec<Open>) -> Outcome {
        self.excuses = self.excuses.filter(|_| doubts.is_empty());
        self.undecided.extend(doubts);
        self
    }
}

/// Compares two snapshots, device by device or end to end.
pub fn diff(before: &Snapshot, after: &Snapshot, options: &Options) -> Result<Report, Error> {
    let snapshots = [before, after];
    let intent = options.expect.as_deref().map(Intent::read).transpose()?;
    let trial = Options { write_ports: None, pcap: None, format: None, ..options.clone() };
    let try_draft = |draft: &Intent| Ok(compare(snapshots, &trial, Some(draft), None)?.1);
    let note = options.write_expect.as_deref().map(|path| intent::write_draft(path, try_draft)).transpose()?;
    Ok(compare(snapshots, options, intent.as_ref(), note)?.0)
}

/// `note` goes first among the notes.
fn compare(
    snapshots: [&Snapshot; 2],
    options: &Options,
    intent: Option<&Intent>,
    note: Option<String>,
) -> Result<(Report, Findings), Error> {
    with_deep_stacks(|| {
        let coverage = options.coverage()?;
        let sources = Sources::new(&snapshots, options)?;
        let read = |side: usize| match snapshots[side].is_nothing() && !snapshots[1 - side].is_nothing() {
            true => Ok(vec![]),
            false => read_devices(snapshots[side], side, &sources),
        };
        let (old, new) = rayon::join(|| read(0), || read(1));
        let mut devices = [old?, new?];
        let applied_to = apply_to_chosen(&mut devices, &sources, options)?;
        let lent = crate::recorded::lend_macs(&mut devices);
        let is_network = network::is_called_for(&devices, options);
        let chosen = chosen_device(is_network, options)?;
        let pairs = pair_devices(&devices, chosen, options.end_to_end)?;
        if pairs.len() > 1 && options.acl.is_some() {
            return Err(Error::new("there are several devices").at("--acl").hint("add --device NAME, or --device A=B"));
        }
        if pairs.len() > 1 && !options.end_to_end && options.split_packets()?.0.is_some() {
            return Err(Error::new("in_port does not say which device's port it is")
                .at("--packets")
                .hint("add --device"));
        }
        stated::check_snapshots(snapshots, &devices)?;
        let asked = stated::asked(options)?;
        let job = |&devices| {
            let devices: DevicePair = devices;
            let mut stated = stated::for_devices(&asked, devices, snapshots, pairs.len() > 1);
            // End to end, a pair may name the ports of two other devices.
            stated.iter_mut().for_each(|pair| pair.is_optional |= options.end_to_end);
            let is_applied_to = devices[1].is_some_and(|device| Some(&device.name) == applied_to.as_ref());
            Job {
                is_applied_to,
                intent: intent.filter(|_| !options.end_to_end),
                ..Job::new(devices, stated, &sources, options)
            }
        };
        let jobs = pairs.iter().map(job).collect_vec();
        if !options.end_to_end {
            stated::check_asked(&asked, &jobs)?;
        }
        let drafted = options.write_ports.as_deref().map(|path| draft::write(path, &jobs)).transpose()?;
        let results = if is_network {
            network::compare(snapshots, &devices, &jobs, &coverage, (&sources, options, intent))
                .map(|it| (it.0, Some(it.1)))
        } else {
            let results: Vec<_> = jobs.par_iter().map(|job| job.run(&coverage)).collect();
            results.into_iter().try_collect().map(|outcomes| (outcomes, None))
        };
        let (results, covered) = results.map_err(|error| drafted.iter().fold(error, |error, it| error.hint(it)))?;

        let mut all =
            Findings { ignored: word_names(&coverage.ignored), scope: options.scope(&coverage), ..Findings::default() };
        (all.end_to_end, all.link_states) = (options.end_to_end, covered.filter(|_| options.failures.is_some()));
        all.has_several_devices = pairs.len() > 1 || options.end_to_end;
        all.scope += &network_scope(&all, options);
        let mut words = Some(BTreeSet::new());
        let (mut warnings, mut remarks, mut unchanged) = (vec![], lent, vec![]);
        let mut tally = Tally::default();
        for found in results {
            tally.add(found.tally);
            all.ports.extend(found.ports);
            all.differences.extend(found.differences);
            all.undecided.extend(found.undecided);
            remarks.extend(found.notes);
            warnings.extend(found.warnings);
            unchanged.extend(found.unchanged);
            words = words.zip(found.excuses).map(|(known, more)| &known | &more);
        }
        all.warnings = notes::fold(warnings, options);
        all.notes = [notes::fold(remarks, options), notes::unchanged(&unchanged, options)].concat();
        let chosen = chosen.map(|_| pairs[0]);
        if options.acl.is_none() && !unread::account_for(&mut all, snapshots, &devices, chosen, &sources, options) {
            words = None;
        }
        all.equivalent_ignoring = word_names(&words.unwrap_or_default());
        all.differences.sort_by_key(|entry| (entry.folded.is_some(), entry.kind, entry.ignorable_as.is_some()));
        all.notes.extend(
            (!options.ignore_lines.is_empty())
                .then(|| format!("--ignore-line took out {}", counted(sources.vouched, "line"))),
        );
        all.notes = note.into_iter().chain(drafted).chain(all.warnings.clone()).chain(all.notes).unique().collect();
        all.verdict = Some(match (all.differences.is_empty(), all.undecided.is_empty()) {
            (false, _) => Verdict::Different,
            (true, false) => Verdict::Inconclusive,
            (true, true) => Verdict::Equivalent,
        });
        let compared = pairs.iter().flatten().flatten().copied().collect_vec();
        all.intent = intent.map(|intent| intent.judge(tally, &mut all, &compared)).transpose()?;

        let text = text::write(&all, snapshots, &pairs, &sources, options);
        let report =
            Report::new(all.outcome(), text, serde_json::to_value(&all).unwrap_or_default(), all.warnings.clone());
        let missing = all.intent.iter().flat_map(|judgement| &judgement.missing);
        let counterexamples = missing.flat_map(|change| &change.counterexamples).map(|fact| &fact.entry);
        crate::replay::write(
            all.differences.iter().chain(counterexamples).map(|entry| entry.header.clone()),
            &snapshots,
            options,
        )?;
        let (devices, pairs, sources) = (&devices, &pairs, &sources);
        let compared = sheet::Compared { findings: &all, snapshots, devices, pairs, is_network, sources, options };
        let report = crate::formats::attach(report, options, || compared.sheet())?;
        Ok((report, all))
    })
}

/// With `--apply` in a network, `--device` only says where the change runs, since it may move any router's routes.
fn chosen_device(is_network: bool, options: &Options) -> Result<Option<&str>, Error> {
    let only_applies = |name: &&str| is_network && options.apply.is_some() && !name.contains('=');
    let chosen = options.device.as_deref().filter(|name| !only_applies(name));
    if options.acl.is_some() && options.asks_about_links() {
        return Err(Error::new("two lists have no links")
            .at("--acl")
            .hint("leave out --end-to-end, --failures and --down"));
    }
    if options.end_to_end && chosen.is_some() {
        return Err(Error::new("it compares whole networks").at("--end-to-end").hint("leave out --device"));
    }
    Ok(chosen)
}

fn network_scope(all: &Findings, options: &Options) -> String {
    let mut scope = String::from(if all.end_to_end { ", between edge ports" } else { "" });
    if !options.down.is_empty() {
        scope += &format!(", with {} down", options.down.join(", "));
    }
    if let Some(network::Covered { links, failures, states, .. }) = &all.link_states {
        scope += &format!(", with up to {failures} of {} failed (link states: {states})", counted(*links, "link"));
    }
    scope
}

/// Returns the name of the device that the change ran on.
fn apply_to_chosen(
    devices: &mut [Vec<Device>; 2],
    sources: &Sources,
    options: &Options,
) -> Result<Option<String>, Error> {
    if options.apply.is_none() {
        return Ok(None);
    }
    let name = match pair_devices(devices, options.device.as_deref(), false)?[..] {
        [[_, Some(after)]] => after.name.clone(),
        _ => {
            let names = devices[1].iter().take(12).map(|device| &device.name).join(", ");
            return Err(Error::new("there are several devices, and the change is for one")
                .at("--apply")
                .hint(format!("pick it with --device: {names}")));
        }
    };
    devices[1]
        .iter_mut()
        .filter(|device| device.name == name)
        .try_for_each(|device| apply(device, sources).map(drop))?;
    Ok(Some(name))
}

type DevicePair<'d> = [Option<&'d Device<'d>>; 2];

fn pair_devices<'d>(
    [before, after]: &'d [Vec<Device>; 2],
    chosen: Option<&str>,
    may_all_differ: bool,
) -> Result<Vec<DevicePair<'d>>, Error> {
    if let Some(chosen) = chosen {
        let (old, new) = chosen.split_once('=').unwrap_or((chosen, chosen));
        // A lone device needs no name, as long as the one name given picks something on the other side.
        let found = [find_device(before, old), find_device(after, new)];
        let lone =
            |devices: &[Device], other: usize| (devices.len() == 1 && old == new && found[other].is_ok()).then_some(0);
        let old = found[0].clone().or_else(|unknown| lone(before, 1).ok_or(unknown.at("--device")))?;
        let new = found[1].clone().or_else(|unknown| lone(after, 0).ok_or(unknown.at("--device")))?;
        return Ok(vec![[before.get(old), after.get(new)]]);
    }
    if let ([old], [new]) = (&before[..], &after[..]) {
        return Ok(vec![[Some(old), Some(new)]]);
    }
    let by_name = |devices: &'d [Device]| {
        devices.iter().map(|device| (device.name.to_lowercase(), device)).sorted_by(|a, b| a.0.cmp(&b.0))
    };
    let joined = by_name(before).merge_join_by(by_name(after), |a, b| a.0.cmp(&b.0));
    let pairs =
        joined.map(|pair| <[_; 2]>::from(pair.left_and_right()).map(|named| named.map(|named| named.1))).collect_vec();
    if may_all_differ
        || before.is_empty()
        || after.is_empty()
        || pairs.iter().any(|pair| pair.iter().all(Option::is_some))
    {
        return Ok(pairs);
    }
    let names = |devices: &[Device]| devices.iter().take(12).map(|device| &device.name).join(", ");
    let message =
        format!("the two sides have no device name in common. Before: {}. After: {}", names(before), names(after));
    Err(Error::new(message).hint("pair two with --device BEFORE=AFTER, or compare the networks with --end-to-end"))
}

//! `diff`: whether two snapshots give every packet the same fate.

mod account;
mod causes;
mod changes;
mod draft;
mod excuses;
mod findings;
mod hosts;
mod intent;
mod job;
mod lists;
mod narrator;
mod network;
mod outcome;
mod pairs;
mod ports;
mod prepare;
mod sheet;
mod stated;
mod swap;
mod text;
pub mod twins;
mod unread;

use std::collections::BTreeSet;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_hsa::with_deep_stacks;

use crate::device::read_devices;
use crate::error::Error;
use crate::notes;
use crate::options::{Options, word_names};
use crate::page::counted;
use crate::report::Report;
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use account::Grounds;
use intent::{Intent, Tally};
use job::Job;
use outcome::{Findings, Outcome, PortPair};
use pairs::{DevicePair, apply_to_chosen, chosen_device, pair_devices};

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
        let grounds = Grounds {
            is_proved: words.as_ref().is_some_and(BTreeSet::is_empty),
            files_are_accounted_for: options.acl.is_some()
                || unread::account_for(&mut all, snapshots, &devices, chosen, &sources, options),
        };
        if grounds.files_are_accounted_for {
            all.equivalent_ignoring = word_names(&words.unwrap_or_default());
        }
        if options.acl.is_none() {
            all.set_aside = account::set_aside(&pairs, &sources);
            all.notes.extend(account::notes(&all.set_aside, options));
        }
        all.differences.sort_by_key(|entry| (entry.folded.is_some(), entry.kind, entry.ignorable_as.is_some()));
        all.notes.extend(
            (!options.ignore_lines.is_empty())
                .then(|| format!("--ignore-line took out {}", counted(sources.vouched, "line"))),
        );
        all.notes = note.into_iter().chain(drafted).chain(all.warnings.clone()).chain(all.notes).unique().collect();
        all.verdict = Some(grounds.verdict(&mut all));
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

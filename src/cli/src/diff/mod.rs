//! `diff`: whether two snapshots give every packet the same fate.

mod changes;
mod findings;
mod job;
mod ports;
mod prepare;
mod text;
mod unread;

use std::collections::BTreeSet;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_hsa::with_deep_stacks;
use samefate_network::Basis;
use serde::Serialize;

use crate::device::{Device, find_device, read_devices};
use crate::error::Error;
use crate::options::{Options, word_names};
use crate::page::counted;
use crate::report::{Report, Verdict};
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use findings::{Entry, Open};
use job::Job;
use ports::Stated;

pub(crate) use prepare::accept_any_mac;

#[derive(Serialize)]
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
    ports: Vec<PortPair>,
    differences: Vec<Entry>,
    undecided: Vec<Open>,
    /// Words that, added to `--ignore`, were shown to make the sides equivalent.
    equivalent_ignoring: Vec<&'static str>,
    notes: Vec<String>,
    #[serde(skip)]
    warnings: Vec<String>,
}

/// Compares two snapshots, device by device.
pub fn diff(before: &Snapshot, after: &Snapshot, options: &Options) -> Result<Report, Error> {
    with_deep_stacks(|| {
        let coverage = options.coverage()?;
        let snapshots = [before, after];
        let sources = Sources::new(&snapshots, &options.ignore_lines)?;
        let (old, new) = rayon::join(|| read_devices(before, 0, &sources), || read_devices(after, 1, &sources));
        let devices = [old?, new?];
        let pairs = pair_devices(&devices, options.device.as_deref())?;
        if pairs.len() > 1 && options.split_packets()?.0.is_some() {
            return Err(Error::new("in_port does not say which device's port it is")
                .at("--packets")
                .hint("add --device"));
        }
        check_stated_pairs(snapshots, &devices)?;
        let jobs: Vec<Job> = (pairs.iter())
            .map(|&devices| {
                Ok(Job {
                    devices,
                    stated: stated_ports(devices, snapshots, options, pairs.len() > 1)?,
                    sources: &sources,
                    options,
                })
            })
            .try_collect::<_, _, Error>()?;
        check_port_flags(&jobs, options)?;
        let results: Vec<_> = jobs.par_iter().map(|job| job.run(&coverage)).collect();
        let results: Vec<_> = results.into_iter().try_collect()?;

        let mut all =
            Findings { ignored: word_names(&coverage.ignored), scope: options.scope(&coverage), ..Findings::default() };
        let mut words = Some(BTreeSet::new());
        for (found, excuses) in results {
            all.ports.extend(found.ports);
            all.differences.extend(found.differences);
            all.undecided.extend(found.undecided);
            all.notes.extend(found.notes);
            all.warnings.extend(found.warnings);
            words = words.zip(excuses).map(|(known, more)| &known | &more);
        }
        if !unread::account_for(&mut all, snapshots, &devices, options.device.as_ref().map(|_| pairs[0]), &sources) {
            words = None;
        }
        all.equivalent_ignoring = word_names(&words.unwrap_or_default());
        all.differences.sort_by_key(|entry| (entry.kind, entry.ignorable_as.is_some()));
        all.notes.extend(
            (!options.ignore_lines.is_empty())
                .then(|| format!("--ignore-line took out {}", counted(sources.vouched, "line"))),
        );
        all.warnings = all.warnings.into_iter().unique().collect();
        all.notes = all.warnings.iter().cloned().chain(all.notes).unique().collect();
        all.verdict = Some(match (all.differences.is_empty(), all.undecided.is_empty()) {
            (false, _) => Verdict::Different,
            (true, false) => Verdict::Inconclusive,
            (true, true) => Verdict::Equivalent,
        });

        let text = text::write(&all, snapshots, &pairs, &sources, options);
        Ok(Report {
            verdict: all.verdict,
            text,
            json: serde_json::to_value(&all).unwrap_or_default(),
            warnings: all.warnings,
        })
    })
}

type DevicePair<'d> = [Option<&'d Device<'d>>; 2];

fn pair_devices<'d>([before, after]: &'d [Vec<Device>; 2], chosen: Option<&str>) -> Result<Vec<DevicePair<'d>>, Error> {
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
    if pairs.iter().any(|pair| pair.iter().all(Option::is_some)) {
        return Ok(pairs);
    }
    let names = |devices: &[Device]| devices.iter().take(12).map(|device| &device.name).join(", ");
    let message =
        format!("the two sides have no device name in common. Before: {}. After: {}", names(before), names(after));
    Err(Error::new(message).hint("pair two with --device BEFORE=AFTER"))
}

fn stated_ports(
    devices: DevicePair,
    snapshots: [&Snapshot; 2],
    options: &Options,
    is_network: bool,
) -> Result<Vec<Stated>, Error> {
    let mut stated = Vec::new();
    for flag in &options.ports {
        let malformed =
            || Error::new(format!("`{flag}` is not a pair")).at("--port").hint("write BEFORE=AFTER, as in Gi0/1=1");
        let (before, after) = flag.split_once('=').ok_or_else(malformed)?;
        let own_ports = [(0, before), (1, after)].map(|(side, name)| {
            let (device, port) = name.split_once(':')?;
            devices[side]?.name.eq_ignore_ascii_case(device).then_some(port)
        });
        let names = [own_ports[0].unwrap_or(before), own_ports[1].unwrap_or(after)].map(String::from);
        stated.push(Stated { names, is_reversible: false, is_optional: is_network && own_ports == [None, None] });
    }
    for (device, snapshot) in devices.into_iter().flatten().zip(snapshots) {
        // A file's pairs are for one comparison, and its snapshot may be in others, even with itself.
        let pairs = device.plan.pairs.iter().chain(&snapshot.pairs);
        stated.extend(pairs.map(|(a, b)| Stated {
            names: [a.clone(), b.clone()],
            is_reversible: true,
            is_optional: true,
        }));
    }
    Ok(stated)
}

/// A pair in a `samefate.yaml` names a port of its own snapshot, on one side or the other.
fn check_stated_pairs(snapshots: [&Snapshot; 2], devices: &[Vec<Device>; 2]) -> Result<(), Error> {
    for (snapshot, devices) in snapshots.into_iter().zip(devices) {
        let is_known = |name: &str| devices.iter().any(|device| device.has_port(name));
        let mut pairs = snapshot.plans.iter().flat_map(|plan| &plan.pairs).chain(&snapshot.pairs);
        if let Some((a, b)) = pairs.find(|(a, b)| !is_known(a) && !is_known(b)) {
            return Err(Error::new(format!("samefate.yaml pairs {a} with {b}, and neither is a port here"))
                .at(&snapshot.path)
                .hint("check the names"));
        }
    }
    Ok(())
}

/// In a network a `--port` is for whichever devices have its ports. If none has, it is a slip.
fn check_port_flags(jobs: &[Job], options: &Options) -> Result<(), Error> {
    for (index, flag) in options.ports.iter().enumerate() {
        // Each job's pairs start with those of the flags.
        let applies = |job: &Job| {
            let Stated { names, is_optional, .. } = &job.stated[index];
            let has_port = |side: usize| job.devices[side].is_some_and(|device| device.has_port(&names[side]));
            !is_optional || has_port(0) && has_port(1)
        };
        if !jobs.iter().any(applies) {
            return Err(Error::new(format!("no device has both ports of {flag}"))
                .at("--port")
                .hint("check the names, or write DEVICE:BEFORE=AFTER"));
        }
    }
    Ok(())
}

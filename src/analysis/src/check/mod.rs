//! `check`: what is wrong within one snapshot.

pub mod finding;
mod hazards;
mod lines;
mod links;
mod names;
pub mod policy;
pub mod policy_file;
mod sheet;
mod text;

use std::cmp::Reverse;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_hsa::{Diagnostic, with_deep_stacks};
use samefate_network::Network;

use finding::{Checked, Finding, Open, PolicyVerdict};
use policy_file::PolicyFile;

use crate::apply::read_whole;
use crate::device::{Model, NamedDevice, find_device};
use crate::error::Error;
use crate::network::link;
use crate::options::Options;
use crate::report::{Report, Verdict};
use crate::snapshot::Snapshot;
use crate::sources::Sources;

/// What one part of the check has to say.
#[derive(Default)]
struct Found {
    findings: Vec<Finding>,
    undecided: Vec<Open>,
    notes: Vec<String>,
}

impl Found {
    fn add(&mut self, more: Found) {
        self.findings.extend(more.findings);
        self.undecided.extend(more.undecided);
        self.notes.extend(more.notes);
    }
}

/// Finds dead lines, undefined and unused names, loops, black holes, and broken policies of [`Options::policy`].
/// The verdict is `Fails` if a finding is a warning or an error.
pub fn check(snapshot: &Snapshot, options: &Options) -> Result<Report, Error> {
    with_deep_stacks(|| {
        let policy_file = options.policy.as_deref().map(PolicyFile::read).transpose()?;
        let sources = Sources::new(&[snapshot], options)?;
        let (devices, notes) = read_whole(snapshot, &sources, options)?;
        // With --apply, --device names the device that the change is for.
        let only = options.device.as_deref().filter(|_| options.apply.is_none());
        let only = only.map(|name| find_device(&devices, name)).transpose()?.map(|index| &devices[index].name);
        let linked = link(snapshot, 0, &devices, &sources, false)?;
        let topology = linked.network.topology();
        let mut found = Found { notes, findings: links::find(topology, &sources), ..Found::default() };
        let policies = match &policy_file {
            Some(file) => check_policies(file, &linked.network, &sources, options, &mut found)?,
            None => vec![],
        };
        let chosen = devices.par_iter().filter(|device| only.is_none_or(|name| *name == device.name));
        let is_asked =
            |finding: &Finding| finding.kind == policy::KIND || only.is_none_or(|name| *name == finding.device);
        let watch = |found: &Found| {
            let failing =
                found.findings.iter().find(|&finding| is_asked(finding) && finding.severity >= options.fail_on);
            crate::watch::found(|| failing.map(Finding::as_counterexample));
        };
        let (by_device, of_network) = rayon::join(
            || chosen.map(|device| check_device(device, &linked.warnings, &sources).inspect(watch)).collect::<Vec<_>>(),
            || hazards::find(&linked.network, &sources).inspect(watch),
        );
        for more in by_device.into_iter().chain([of_network]) {
            found.add(more?);
        }
        let Found { mut findings, undecided, mut notes } = found;
        findings.retain(is_asked);
        findings.sort_by_cached_key(|it| (Reverse(it.severity), it.line.file.clone(), it.line.line));

        let others = linked.warnings.iter().filter(|it| !samefate_ios::is_about_undefined_name(it)).cloned();
        let is_finding =
            |warning: &Diagnostic| topology.faults().iter().any(|it| it.is_down() && it.warning() == *warning);
        let others = others.filter(|warning| !is_finding(warning));
        let warnings = crate::notes::warnings(&others.collect_vec(), &sources, options);
        notes.extend(warnings.iter().cloned());
        notes.extend(snapshot.unread_notes());
        let verdict = match findings.iter().any(|finding| finding.severity >= options.fail_on) {
            true => Verdict::Fails,
            false if undecided.is_empty() => Verdict::Holds,
            false => Verdict::Inconclusive,
        };
        let checked = Checked { verdict, fail_on: options.fail_on, findings, policies, undecided, notes };
        let (count, network) = (only.map_or(devices.len(), |_| 1), &linked.network);
        crate::replay::write(
            checked.findings.iter().filter_map(|it| sheet::header(it, network)),
            &[snapshot],
            options,
        )?;
        let text = text::write(&checked, count, options);
        let report = Report::new(Some(verdict), text, serde_json::to_value(&checked).unwrap_or_default(), warnings);
        crate::formats::attach(report, options, || sheet::of(&checked, count, snapshot, network, options))
    })
}

fn check_device(device: &NamedDevice, warnings: &[Diagnostic], sources: &Sources) -> Result<Found, Error> {
    let router = match &device.model {
        Model::Programmed(switch) => {
            let mut found = lines::of_flows(&device.name, switch, sources);
            found.findings.extend(names::of_groups(&device.name, switch, sources));
            found.undecided.extend(names::losses(device, switch, sources));
            return Ok(found);
        }
        Model::Configured(router) => router,
    };
    let names = router.acl_names().into_iter().map(|name| (name.clone(), name)).collect_vec();
    let lists = router.lower_acls(&names).map_err(|problem| sources.error(problem, &device.name))?;
    let mut found = lines::of_lists(&device.name, &lists, sources);
    found.findings.extend(names::find(device, router, warnings, lists.warnings(), sources));
    Ok(found)
}

fn check_policies(
    file: &PolicyFile,
    network: &Network,
    sources: &Sources,
    options: &Options,
    found: &mut Found,
) -> Result<Vec<PolicyVerdict>, Error> {
    let (policies, deadline) = (file.resolve(network)?, options.deadline());
    let outcomes: Vec<_> = policies.par_iter().map(|policy| policy.evaluate(network, sources, deadline)).collect();
    let mut verdicts = Vec::new();
    for (policy, outcome) in policies.iter().zip(outcomes) {
        let outcome = outcome?;
        found.notes.extend(policy.caveat(network.topology()).filter(|_| outcome.verdict() == Verdict::Holds));
        verdicts.push(PolicyVerdict {
            name: policy.name.clone(),
            verdict: outcome.verdict(),
            scope: policy.scope(network),
        });
        found.findings.extend(outcome.breach.map(|breach| Finding { line: file.line(policy.index), ..breach }));
        found.undecided.extend(outcome.undecided);
    }
    Ok(verdicts)
}

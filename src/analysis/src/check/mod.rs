//! `check`: what is wrong within one snapshot.

pub mod finding;
mod hazards;
mod lines;
mod names;
pub(crate) mod policy;
pub(crate) mod policy_file;
mod route_policies;

use std::cmp::Reverse;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_hsa::{Budget, Diagnostic, Header, with_deep_stacks};
use samefate_network::Network;
use samefate_network::topology::{Fault, Topology};

use finding::{CheckAnswer, Finding, FindingKind, Findings, PolicyVerdict, Subject, Witness};
use policy_file::PolicyFile;

use crate::apply::read_whole;
use crate::device::{Model, NamedDevice, find_device};
use crate::drawing::route::{Route, Wiring};
use crate::error::{Code, Error};
use crate::examples::sendable;
use crate::network::{link, peers_to_state, unused_peers};
use crate::options::{Options, Severity};
use crate::quote::Quote;
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use crate::trip::arriving;
use crate::verdict::Verdict;

/// The most examples whose paths are followed for a drawing, unless all are asked for.
const MAX_ROUTES: usize = 200;

/// Finds dead lines, undefined and unused names, loops, black holes, and broken policies of [`Options::policy`].
/// The verdict is `Fails` if a finding is at least as severe as [`Options::fail_on`].
pub fn check(snapshot: &Snapshot, options: &Options) -> Result<CheckAnswer, Error> {
    with_deep_stacks(|| {
        let policy_file = options.policy.as_deref().map(PolicyFile::read).transpose()?;
        let sources = Sources::new(&[snapshot], options)?;
        let (devices, notes) = read_whole(snapshot, &sources, options)?;
        // With --apply, --device names the device that the change is for.
        let only = match &options.device {
            Some(name) if options.apply.is_none() => Some(&devices[find_device(&devices, name)?].name),
            _ => None,
        };
        let linked = link(snapshot, 0, &devices, &sources, false)?;
        let (network, topology) = (&linked.network, linked.network.topology());
        let mut found = Findings { notes, findings: dead_links(topology, &sources), undecided: vec![] };
        let policies = match &policy_file {
            Some(file) => check_policies(file, network, &sources, options, &mut found)?,
            None => vec![],
        };
        let is_chosen = |device: &String| only.is_none_or(|name| name == device);
        let is_asked = |finding: &Finding| finding.kind == FindingKind::Policy || is_chosen(&finding.device);
        let fails = |finding: &Finding| is_asked(finding) && finding.severity >= options.fail_on;
        let offer = |found: &Findings| {
            let mut failing = found.findings.iter().filter(|finding| fails(finding));
            options.watch.found(|| failing.next().map(Finding::as_counterexample));
        };
        let budget = &options.budget();
        let chosen = devices.par_iter().filter(|device| is_chosen(&device.name));
        // Only a policy's search stops at the timeout. The other parts are skipped once the question is cancelled.
        let run = |part: &dyn Fn() -> Result<Findings, Error>| {
            options.cancellation.check().map_err(|limit| Error::of(Code::Limit, limit.to_string()))?;
            part().inspect(offer)
        };
        let (by_device, of_network) = rayon::join(
            || {
                chosen
                    .map(|device| run(&|| check_device(device, &linked.warnings, &sources, budget)))
                    .collect::<Vec<_>>()
            },
            || run(&|| hazards::find(network, &sources)),
        );
        for more in
            by_device.into_iter().chain([of_network, run(&|| Ok(route_policies::leaks(network, &sources, budget)))])
        {
            let more = more?;
            found.findings.extend(more.findings);
            found.undecided.extend(more.undecided);
            found.notes.extend(more.notes);
        }
        let Findings { mut findings, undecided, mut notes } = found;
        findings.retain(is_asked);
        findings
            .sort_by_cached_key(|Finding { severity, line, .. }| (Reverse(*severity), line.file.clone(), line.line));

        let mut warnings = crate::notes::warnings(&other_warnings(&linked.warnings, topology), &sources, options);
        warnings.extend(unused_peers(&snapshot.peers, &[network]));
        notes.extend(warnings.iter().cloned());
        notes.extend(snapshot.unread_notes());
        let verdict = match findings.iter().any(fails) {
            true => Verdict::Fails,
            false if undecided.is_empty() => Verdict::Holds,
            false => Verdict::Inconclusive,
        };
        let subject = Subject {
            snapshot: snapshot.path.clone(),
            home: snapshot.home(),
            change: options.apply.as_ref().map(|path| path.display().to_string()),
            device: options.device.clone(),
            device_count: only.map_or(devices.len(), |_| 1),
        };
        let (mut wiring, mut examples) = (Wiring::default(), vec![]);
        if options.draws {
            wiring.add(topology);
            add_routes(&mut findings, network, options.cap(MAX_ROUTES));
        }
        if options.wants_examples {
            let witnesses = findings.iter().filter_map(|finding| finding.witness.as_deref());
            examples = sendable(witnesses.map(|witness| as_it_arrives(witness, topology)), &[snapshot]);
        }
        let fail_on = options.fail_on;
        let unknown_peers = peers_to_state(
            network,
            undecided.iter().map(|doubt| (doubt.line.file.as_ref(), doubt.line.line)),
            &sources,
        );
        Ok(CheckAnswer {
            verdict,
            fail_on,
            findings,
            policies,
            undecided,
            unknown_peers,
            notes,
            warnings,
            subject,
            wiring,
            examples,
        })
    })
}

/// The links that are down because their ends disagree.
fn dead_links(topology: &Topology, sources: &Sources) -> Vec<Finding> {
    let finding = |fault: &Fault| {
        let (device, line) = (&topology.nodes[fault.at.device].name, Quote::of(fault.source, sources));
        Finding::new(FindingKind::DeadLink, Severity::Warning, device, line, fault.why.clone())
    };
    topology.faults().iter().filter(|fault| fault.is_down()).map(finding).collect()
}

/// The warnings that are not reported as findings.
fn other_warnings(warnings: &[Diagnostic], topology: &Topology) -> Vec<Diagnostic> {
    let dead_links = topology.faults().iter().filter(|fault| fault.is_down()).map(Fault::warning).collect_vec();
    let others = warnings.iter().filter(|warning| warning.code != Code::UndefinedName && !dead_links.contains(warning));
    others.cloned().collect()
}

fn add_routes(findings: &mut [Finding], network: &Network, limit: usize) {
    let entering = findings.iter_mut().filter_map(|Finding { witness, route, .. }| {
        let witness = witness.as_deref()?;
        Some((witness.entrance?, witness, route))
    });
    for (entrance, witness, route) in entering.take(limit) {
        *route = Route::following(network, entrance, &witness.packet, witness.down.clone()).unwrap_or_default();
    }
}

fn as_it_arrives(Witness { packet, entrance, .. }: &Witness, topology: &Topology) -> Header {
    let arrived = entrance.and_then(|place| arriving(topology, place, packet, &mut vec![]).ok());
    arrived.map_or_else(|| packet.header.clone(), |(_, header)| header)
}

fn check_device(
    device: &NamedDevice,
    warnings: &[Diagnostic],
    sources: &Sources,
    budget: &Budget,
) -> Result<Findings, Error> {
    match &device.model {
        Model::Programmed(switch) => {
            let mut found = lines::of_flows(device, switch, sources);
            found.findings.extend(names::of_groups(&device.name, switch, sources));
            found.undecided.extend(names::losses(device, switch, sources));
            Ok(found)
        }
        Model::Configured(router) => {
            let lists = router.lower_all_acls().map_err(|problem| sources.error(problem, &device.name))?;
            let mut found = lines::of_lists(device, lists.stages().collect(), sources);
            found.findings.extend(names::find(device, router, warnings, lists.pipeline.warnings(), sources));
            let of_routes = route_policies::dead_lines(&device.name, router, sources, budget);
            found.findings.extend(of_routes.findings);
            found.undecided.extend(of_routes.undecided);
            Ok(found)
        }
    }
}

fn check_policies(
    file: &PolicyFile,
    network: &Network,
    sources: &Sources,
    options: &Options,
    found: &mut Findings,
) -> Result<Vec<PolicyVerdict>, Error> {
    let policies = file.resolve(network)?;
    let outcomes: Vec<_> = policies.par_iter().map(|policy| policy.check(network, sources, options)).collect();
    let mut verdicts = Vec::new();
    for (policy, outcome) in policies.iter().zip(outcomes) {
        let outcome = outcome?;
        let verdict = outcome.verdict();
        if verdict == Verdict::Holds {
            found.notes.extend(policy.caveat(network.topology()));
        }
        let (name, scope, both_ways) = (policy.name.clone(), policy.scope(network), policy.traffic.both_ways);
        verdicts.push(PolicyVerdict { name, verdict, scope, both_ways, first_packets: outcome.first_packets });
        found.findings.extend(outcome.breach.map(|breach| Finding { line: file.line(policy.index), ..breach }));
        found.undecided.extend(outcome.undecided);
    }
    Ok(verdicts)
}

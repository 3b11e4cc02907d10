//! Clauses and entries that never decide a route, and a provider's routes that can leak to another.

use itertools::Itertools;
use samefate_device::Device;
use samefate_device::routing::policy::{Condition, List, NamedPolicy, PolicyKind};
use samefate_hsa::{Budget, Place};
use samefate_network::Network;
use samefate_network::topology::Down;
use samefate_routing::policies::sessions::{RouteLeak, route_leaks};
use samefate_routing::policies::{
    Dead, Stopped, dead_clauses, dead_community_entries, dead_path_entries, dead_prefix_entries,
};

use super::finding::{Finding, FindingKind, Findings, Undecided};
use crate::options::Severity;
use crate::quote::Quote;
use crate::sources::Sources;

const MAX_RANGES: usize = 4;

pub(super) fn dead_lines(name: &str, device: &Device, sources: &Sources, budget: &Budget) -> Findings {
    let mut found = Findings::default();
    for named @ NamedPolicy { kind, name: own, place, .. } in &device.named_policies(&|_, _| true) {
        let noun = if *kind == PolicyKind::RouteMap { "clause" } else { "entry" };
        let finding = |(place, why): (Place, Dead)| {
            let taken = format!("no route reaches this {noun} of {kind} {own}: earlier lines take all that it matches");
            let (severity, message) = match why {
                Dead::Unmatched => (Severity::Warning, format!("no route can match this {noun} of {kind} {own}")),
                Dead::Redundant => (Severity::Note, format!("{taken}, to the same effect")),
                Dead::Overruled => (Severity::Warning, format!("{taken}, some to another effect")),
            };
            Finding::new(FindingKind::DeadLine, severity, name, Quote::at(place, sources), message)
        };
        match dead_in(named, budget) {
            Ok(dead) => found.findings.extend(dead.into_iter().map(finding)),
            Err(Stopped::Unsupported) => {}
            Err(stopped) => found.undecided.push(Undecided {
                device: Some(name.into()),
                why: format!("the dead lines of {kind} {own} are not known: {stopped}"),
                line: Quote::at(*place, sources),
                ..Undecided::default()
            }),
        }
    }
    found
}

fn dead_in(named: &NamedPolicy, budget: &Budget) -> Result<Vec<(Place, Dead)>, Stopped> {
    fn placed<T>(list: &List<T>, dead: Vec<(usize, Dead)>) -> Vec<(Place, Dead)> {
        dead.into_iter().filter_map(|(index, why)| Some((list[index].place?, why))).collect()
    }
    let policy = match &named.policy {
        Ok(policy) if !named.may_test_packets => policy,
        _ => return Ok(vec![]),
    };
    if named.kind == PolicyKind::RouteMap {
        let dead = dead_clauses(policy, budget)?.into_iter();
        return Ok(dead.filter_map(|(index, why)| Some((*policy.0[index].lines.0.first()?, why))).collect());
    }
    Ok(match policy.conditions().next() {
        Some(Condition::Prefix(lists)) => placed(&lists[0], dead_prefix_entries(&lists[0], budget)?),
        Some(Condition::AsPath(lists, notation)) => placed(&lists[0], dead_path_entries(&lists[0], *notation, budget)?),
        Some(Condition::Community(lists)) => placed(&lists[0], dead_community_entries(&lists[0], budget)?),
        _ => vec![],
    })
}

pub(super) fn leaks(network: &Network, sources: &Sources, budget: &Budget) -> Findings {
    let (plane, nodes) = (&network.plane, &network.topology().nodes);
    let sessions = plane.converge(Down::default(), false).bgp_sessions();
    let device = |index: usize| &nodes[plane.routers()[sessions[index].router].0].name;
    let peer = |index: usize| format!("{} (AS {})", sessions[index].neighbour.address, sessions[index].neighbour.asn);
    let finding = |RouteLeak { way, prefixes, example, lines }| {
        let (from, to): (usize, usize) = way.first().copied().zip(way.last().copied())?;
        let elsewhere = if device(from) == device(to) { String::new() } else { format!(" at {}", device(from)) };
        let message =
            format!("routes from the provider {}{elsewhere} can leak to the provider {}", peer(from), peer(to));
        let (path, line) =
            (example.attributes.as_path.iter().join(" "), Quote::of(sessions[to].neighbour.source, sources));
        Some(Finding {
            summary: vec![format!("{}, such as {} with AS path {path}", prefixes.words(MAX_RANGES), example.prefix)],
            path: Some(way.iter().map(|&index| device(index)).dedup().join(" > ")),
            related: lines.into_iter().map(|place| Quote::at(place, sources)).collect(),
            ..Finding::new(FindingKind::RouteLeak, Severity::Warning, device(to), line, message)
        })
    };
    let doubt = |(index, stopped): (usize, Stopped)| Undecided {
        device: Some(device(index).clone()),
        why: format!(
            "whether routes from {} can leak is not known, because of the policies on their way: {stopped}",
            peer(index)
        ),
        line: Quote::of(sessions[index].neighbour.source, sources),
        ..Undecided::default()
    };
    let (leaks, doubts) = route_leaks(plane, &sessions, budget);
    Findings {
        findings: leaks.into_iter().filter_map(finding).collect(),
        undecided: doubts.into_iter().map(doubt).collect(),
        notes: vec![],
    }
}

//! Undefined and unused names in a config, and what the files of a switch lack.

use std::collections::HashSet;
use std::iter::repeat;

use itertools::Itertools;
use samefate_device::Device;
use samefate_device::translator::Datapath;
use samefate_hsa::{Code, Diagnostic, Opaque};

use super::finding::{Finding, FindingKind, Undecided};
use crate::device::NamedDevice;
use crate::options::Severity;
use crate::quote::Quote;
use crate::snapshot::Content;
use crate::sources::Sources;

/// `in_use` holds the warnings about lines that packets meet, and `in_lists` those of all access lists, bound or not.
pub(super) fn find(
    device: &NamedDevice,
    router: &Device,
    in_use: &[Diagnostic],
    in_lists: &[Diagnostic],
    sources: &Sources,
) -> Vec<Finding> {
    let files = device.files.iter().copied().chain(sources.change).collect_vec();
    let finding = |kind, severity, problem: &Diagnostic| {
        let place = problem.place.filter(|place| files.contains(&place.file))?;
        Some(Finding::new(kind, severity, &device.name, Quote::at(place, sources), problem.message.clone()))
    };
    let warned = repeat(Severity::Error).zip(in_use).chain(repeat(Severity::Warning).zip(in_lists));
    let warned = warned.filter(|(_, warning)| warning.code == Code::UndefinedName);
    let warned = warned.unique_by(|(_, warning)| (warning.place, &warning.message)).collect_vec();
    let in_routing = router.undefined_names();
    let is_new = |problem: &&Diagnostic| !warned.iter().any(|(_, known)| known.subject == problem.subject);
    let undefined = warned.iter().copied().chain(repeat(Severity::Warning).zip(in_routing.iter().filter(is_new)));
    let findings = undefined.filter_map(|(severity, problem)| finding(FindingKind::UndefinedName, severity, problem));
    let mut findings = findings.collect_vec();
    // A file of lists alone has nothing that could use them.
    if !router.ports().is_empty() {
        // Only configs are searched, since a captured table holds numbers of every kind and names nothing.
        let configs = files.iter().filter(|&&file| sources.file(file).content == Content::Config);
        let unused = router.unused_names(&configs.map(|&file| sources.text(file)).collect_vec());
        findings.extend(unused.iter().filter_map(|unused| finding(FindingKind::UnusedName, Severity::Note, unused)));
    }
    findings
}

/// An undefined group is only a warning, since the switch may have it and the snapshot merely lack its dump.
pub(super) fn of_groups(device: &str, switch: &Datapath, sources: &Sources) -> Vec<Finding> {
    let calls = switch.undefined_groups().iter().filter_map(|call| Some((call.source.place?, &call.why)));
    let finding = |(place, why): (_, &String)| {
        Finding::new(FindingKind::UndefinedName, Severity::Warning, device, Quote::at(place, sources), why.clone())
    };
    calls.unique().map(finding).collect()
}

/// Lists what else the capture of a switch has lost, since a finding may lie there.
pub(super) fn losses(device: &NamedDevice, switch: &Datapath, sources: &Sources) -> Vec<Undecided> {
    let groups: HashSet<_> = switch.undefined_groups().iter().map(|call| &call.key).collect();
    let open = |loss: &Opaque| Undecided {
        device: Some(device.name.clone()),
        why: loss.why.clone(),
        line: loss.source.place.map(|place| Quote::at(place, sources)).unwrap_or_default(),
        ..Undecided::default()
    };
    device.losses().into_iter().filter(|loss| !groups.contains(&loss.key)).map(open).collect()
}

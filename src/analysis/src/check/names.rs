//! Undefined and unused names in a config, and what the files of a switch lack.

use std::collections::HashSet;

use itertools::Itertools;
use samefate_hsa::{Diagnostic, Opaque, Pipeline};
use samefate_ios::{Device, is_about_undefined_name};

use super::finding::{Finding, Line, Open};
use crate::device::NamedDevice;
use crate::options::Severity;
use crate::snapshot::Content;
use crate::sources::Sources;

/// Packets meet the lines that `in_use` warns of. `in_lists` are the warnings of all access lists, bound or not.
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
        Some(Finding::new(kind, severity, &device.name, Line::at(place, sources), problem.message.clone()))
    };
    let warned =
        [(Severity::Error, in_use), (Severity::Warning, in_lists)].into_iter().flat_map(|(severity, warnings)| {
            warnings.iter().filter(|it| is_about_undefined_name(it)).map(move |it| (severity, it))
        });
    let warned = warned.unique_by(|it| (it.1.place, &it.1.message)).collect_vec();
    let in_routing = router.undefined_names();
    let is_new = |problem: &&Diagnostic| !warned.iter().any(|it| it.1.message.starts_with(&problem.message));
    let undefined = warned.iter().copied().chain(in_routing.iter().filter(is_new).map(|it| (Severity::Warning, it)));
    let mut findings = undefined.filter_map(|(severity, it)| finding("undefined-name", severity, it)).collect_vec();
    // A file of lists alone has nothing that could use them.
    if !router.ports().is_empty() {
        // Tables hold numbers of every kind, and name nothing.
        let configs = files.iter().filter(|&&file| sources.file(file).content == Content::Config);
        let unused = router.unused_names(&configs.map(|&file| sources.text(file)).collect_vec());
        findings.extend(unused.iter().filter_map(|it| finding("unused-name", Severity::Note, it)));
    }
    findings
}

/// A warning only, since the switch may have the group, and the snapshot lack its dump.
pub(super) fn of_groups(device: &str, switch: &Pipeline, sources: &Sources) -> Vec<Finding> {
    let calls = samefate_openflow::undefined_groups(switch).filter_map(|it| Some((it.source.place?, &it.why)));
    let finding = |(place, why): (_, &String)| {
        Finding::new("undefined-name", Severity::Warning, device, Line::at(place, sources), why.clone())
    };
    calls.unique().map(finding).collect()
}

/// What else the capture of a switch has lost. A finding may lie in that.
pub(super) fn losses(device: &NamedDevice, switch: &Pipeline, sources: &Sources) -> Vec<Open> {
    let groups: HashSet<_> = samefate_openflow::undefined_groups(switch).map(|call| &call.key).collect();
    let open = |loss: &Opaque| Open {
        device: Some(device.name.clone()),
        why: loss.why.clone(),
        line: loss.source.place.map(|place| Line::at(place, sources)).unwrap_or_default(),
        ..Open::default()
    };
    device.losses().into_iter().filter(|loss| !groups.contains(&loss.key)).map(open).collect()
}

//! Groups differences for the text report, so that one cause takes one paragraph however often it shows.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_hsa::{Cause, Source};

use super::findings::Entry;
use crate::options::Options;
use crate::sources::Sources;

/// One cause on one device in one state of the links, and where else it shows.
pub(super) struct Alike<'a> {
    pub entries: Vec<&'a Entry>,
    pub other_devices: Vec<String>,
    pub other_failures: Vec<String>,
    /// A difference of each device, this one first.
    pub by_device: Vec<&'a Entry>,
}

pub(super) fn group<'a>(
    differences: impl IntoIterator<Item = &'a Entry>,
    sources: &Sources,
    options: &Options,
) -> Vec<Alike<'a>> {
    let device = |entry: &'a Entry| if options.end_to_end { "" } else { entry.device.as_str() };
    let mut causes: IndexMap<_, Vec<&Entry>> = IndexMap::new();
    for entry in differences {
        let cause = if entry.is_rerouted && !options.all { Cause::Whole } else { entry.cause };
        causes
            .entry((entry.kind, cause, device(entry), entry.folded.is_some(), &entry.failed))
            .or_default()
            .push(entry);
    }
    let mut folded: IndexMap<_, Vec<Vec<&Entry>>> = IndexMap::new();
    let mut repeats = HashMap::new();
    for (index, ((kind, cause, device, is_folded, failed), entries)) in causes.into_iter().enumerate() {
        // The same edit on many devices has the same text, in other files.
        let what = match cause {
            Cause::Line(side, Source { place: Some(place), note }) => (Some(side), note, sources.quote(place)),
            _ if entries[0].is_rerouted => (None, None, String::new()),
            _ => (None, None, entries[0].title.clone()),
        };
        let nth = repeats.entry((kind, what.clone(), device, failed)).and_modify(|nth| *nth += 1).or_insert(0);
        folded.entry((kind, what, is_folded, if options.all { index } else { *nth })).or_default().push(entries);
    }
    let alike = |mut groups: Vec<Vec<&'a Entry>>| {
        let devices = groups.iter().map(|entries| device(entries[0])).unique().skip(1).map(String::from).collect();
        let failures = groups.iter().map(|entries| entries[0].failed.down.join(" and ")).unique().skip(1).collect();
        let by_device = groups.iter().map(|entries| entries[0]).unique_by(|entry| device(entry)).collect();
        Alike { entries: groups.swap_remove(0), by_device, other_devices: devices, other_failures: failures }
    };
    folded.into_values().map(alike).collect()
}

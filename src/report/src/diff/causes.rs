//! Groups differences, so that one cause takes one paragraph however often it shows.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_analysis::diff::{DiffAnswer, Difference};
use samefate_hsa::{Cause, Source};

/// One cause on one device in one state of the links, and where else it shows.
pub(super) struct CauseGroup<'a> {
    /// There is at least one.
    pub differences: Vec<&'a Difference>,
    /// One difference of each device that shows the cause, with this group's device first.
    pub by_device: Vec<&'a Difference>,
    /// The other sets of failed links under which it shows, in words.
    pub other_failures: Vec<String>,
}

impl CauseGroup<'_> {
    /// The word of `--ignore` that covers all its differences.
    pub fn ignorable_as(&self) -> Option<&'static str> {
        self.differences.iter().map(|difference| difference.ignorable_as).all_equal_value().ok().flatten()
    }

    /// Where else it shows, as the start of a phrase and the names that complete it.
    pub fn repeats(&self) -> impl Iterator<Item = (&'static str, Vec<String>)> {
        let devices = self.by_device[1..].iter().map(|difference| difference.device.clone()).collect();
        let blamed = self.differences.iter().filter(|difference| difference.is_of_messages);
        let lines = blamed.filter_map(|difference| Some(difference.blamed_step.as_ref()?.place_and_text().0));
        let repeats = [
            ("at", lines.unique().skip(1).collect()),
            ("on", devices),
            ("with other links down:", self.other_failures.clone()),
        ];
        repeats.into_iter().filter(|(_, names)| !names.is_empty())
    }
}

/// Groups the unexpected differences. With `all`, a cause gets a group for each device and state of the links.
pub(super) fn group<'a>(answer: &'a DiffAnswer, all: bool) -> Vec<CauseGroup<'a>> {
    let device = |difference: &'a Difference| if answer.end_to_end { "" } else { difference.device.as_str() };
    let mut causes: IndexMap<_, Vec<&Difference>> = IndexMap::new();
    for difference in answer.differences.iter().filter(|difference| difference.expected_by.is_none()) {
        let blame = if difference.is_rerouted && !all { Cause::Whole } else { difference.blame };
        // A controller writes one setting into the messages of many flows, such as a DHCP option for each port.
        let blame = Some(blame).filter(|_| all || !difference.is_of_messages);
        let key = (difference.kind, blame, device(difference), difference.folded.is_some(), &difference.failed);
        let known = causes.entry((key, all.then_some(difference.supposition))).or_default();
        // A group has one condition, so what else providers may announce shows only with `all`.
        if known.first().is_none_or(|first| first.supposition == difference.supposition) {
            known.push(difference);
        }
    }
    let mut folded: IndexMap<_, Vec<Vec<&Difference>>> = IndexMap::new();
    let mut repeats = HashMap::new();
    for (index, (((kind, blame, device, is_folded, failed), _), differences)) in causes.into_iter().enumerate() {
        // The same edit on many devices has the same text, in other files.
        let first = differences[0];
        let what = match (blame, &first.blamed_step) {
            (Some(Cause::Line(side, Source { place: Some(_), note })), Some(step)) => {
                (Some(side), note, step.text.as_ref())
            }
            _ if first.is_rerouted => (None, None, None),
            _ => (None, None, Some(&first.cause)),
        };
        let nth = repeats.entry((kind, what, device, failed)).and_modify(|nth| *nth += 1).or_insert(0);
        folded.entry((kind, what, is_folded, if all { index } else { *nth })).or_default().push(differences);
    }
    let merge = |mut groups: Vec<Vec<&'a Difference>>| {
        let firsts = groups.iter().map(|differences| differences[0]);
        let other_failures = firsts.clone().map(|first| first.failed.down.join(" and ")).unique().skip(1).collect();
        let by_device = firsts.unique_by(|first| device(first)).collect();
        CauseGroup { differences: groups.swap_remove(0), by_device, other_failures }
    };
    folded.into_values().map(merge).collect()
}

//! Picks the lines to blame for routes that two chains of policies treat differently.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use samefate_device::routing::policy::{Change, Condition, List, Policy};
use samefate_hsa::Place;
use samefate_routing::policies::Announcement;

use super::answer::BlamedLine;
use crate::diff::answer::SIDES;
use crate::quote::Quote;
use crate::sources::Sources;

const MAX_LINES: usize = 12;

pub(super) struct Blame<'a> {
    sources: &'a Sources<'a>,
    /// For each side, the lines that bear on every route, such as those that apply the policies.
    settings: [&'a [Place]; 2],
    /// The text of every line of each side's settings and policies.
    texts: [HashSet<&'a str>; 2],
}

impl<'a> Blame<'a> {
    pub fn new(chains: [&[Arc<Policy>]; 2], settings: [&'a [Place]; 2], sources: &'a Sources<'a>) -> Blame<'a> {
        let texts = [0, 1].map(|side| {
            let lines = chains[side].iter().flat_map(|policy| lines_of(policy)).chain(settings[side].iter().copied());
            lines.map(|place| sources.text_at(place).trim()).collect()
        });
        Blame { sources, settings, texts }
    }

    /// The changed lines that the examples meet come first, and then those that only one side's examples meet.
    pub fn lines(&self, chains: [&[Arc<Policy>]; 2], examples: &[Announcement]) -> Vec<BlamedLine> {
        let text = |place: Place| self.sources.text_at(place).trim();
        let mut ranked = Vec::new();
        for example in examples {
            let trails = chains.map(|chain| example.trail(chain));
            let met = [0, 1].map(|side| [&trails[side].matched, self.settings[side], &trails[side].passed]);
            for side in [1, 0] {
                let theirs: HashSet<&str> = met[1 - side].into_iter().flatten().map(|&place| text(place)).collect();
                for (rank, places) in met[side].into_iter().enumerate() {
                    let lone = places.iter().filter(|&&place| !theirs.contains(text(place)));
                    ranked.extend(lone.map(|&place| (self.texts[1 - side].contains(text(place)), rank, side, place)));
                }
            }
        }
        ranked.sort_by_key(|&(is_kept, rank, ..)| (is_kept, rank));
        // A line that is unchanged, in a clause that doesn't match, is worth naming only if there is no other.
        let telling = ranked.iter().take_while(|&&(is_kept, rank, ..)| !is_kept || rank == 0).count();
        ranked.truncate(if telling == 0 { ranked.len() } else { telling });
        let distinct = ranked.into_iter().unique_by(|&(.., place)| place).take(MAX_LINES);
        distinct.map(|(is_kept, _, _, place)| blamed(place, !is_kept, self.sources)).collect()
    }
}

pub(super) fn blamed(place: Place, changed: bool, sources: &Sources) -> BlamedLine {
    BlamedLine { line: Quote::at(place, sources), side: SIDES[sources.side(place.file).min(1)], changed }
}

fn lines_of(policy: &Policy) -> Vec<Place> {
    fn entries<T>(lists: &[List<T>]) -> impl Iterator<Item = Place> {
        lists.iter().flat_map(|list| list.iter()).filter_map(|entry| entry.place)
    }
    let mut lines = policy.0.iter().flat_map(|clause| &clause.lines.0).copied().collect_vec();
    for condition in policy.conditions() {
        match condition {
            Condition::Prefix(lists) | Condition::NextHop(lists) => lines.extend(entries(lists)),
            Condition::AsPath(lists, _) => lines.extend(entries(lists)),
            Condition::Community(lists) => lines.extend(entries(lists)),
            _ => {}
        }
    }
    for change in policy.0.iter().flat_map(|clause| &clause.changes) {
        if let Change::DeleteCommunities(list) = change {
            lines.extend(entries(std::slice::from_ref(list)));
        }
    }
    lines
}

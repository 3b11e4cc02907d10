//! The changes to BGP's settings that may alter what a neighbour outside hears, though no chain of policies shows it.

use itertools::Itertools;
use samefate_device::routing::{Aggregate, Bgp};
use samefate_hsa::{Place, Source};

use super::answer::AnnouncementChange;
use super::sessions::SessionPair;
use crate::diff::answer::Undecided;
use crate::diff::network::Networks;

pub(super) fn of_session(networks: &Networks, pair: &SessionPair) -> Vec<Undecided> {
    let [Some(old), Some(new)] = pair.live() else { return vec![] };
    let why = if !old.is_otherwise_like(new, false) {
        "a setting of this BGP session changed, and its effect on routes from outside is not compared"
    } else if pair.is_outside() && !old.is_otherwise_like(new, true) {
        "a setting of this BGP session changed, and only the neighbour's config can tell whether it stays up"
    } else if (old.tests_more_than_chains_show() || new.tests_more_than_chains_show()) && !old.is_set_like(new) {
        "this BGP session changed, and its policy tests a replaced next hop or the members of a confederation"
    } else {
        return vec![];
    };
    let covered = [&old.neighbour.lines.0[..], &new.neighbour.lines.0].concat();
    let names_it = |text: &str| text.split_whitespace().any(|word| Some(word) == pair.name.neighbour.as_deref());
    let is_suspect = |place| !covered.contains(&place) && names_it(networks.question.sources.text_at(place));
    let edits = networks.route_edits().iter().map(|step| step.source);
    let suspects = edits.filter(|source| source.place.is_some_and(is_suspect)).collect_vec();
    let sources = if suspects.is_empty() { vec![new.neighbour.source] } else { suspects };
    sources.into_iter().map(|source| doubt(networks, pair, why, source)).collect()
}

/// The doubts about each router that routes from outside reach. `found` are the changes that its sessions show.
pub(super) fn of_processes(networks: &Networks, pairs: &[SessionPair], found: &[AnnouncementChange]) -> Vec<Undecided> {
    // End to end, the two ends of a pair may be on different routers.
    let is_of_one_router = |pair: &SessionPair| networks.pairs[pair.devices].both().is_some();
    let reached = pairs.iter().filter(|pair| pair.is_compared && pair.hears_outside && is_of_one_router(pair));
    let mut doubts = Vec::new();
    for (pair, [old, new]) in reached
        .filter_map(|pair| Some((pair, [pair.ends[0].as_ref()?.bgp, pair.ends[1].as_ref()?.bgp])))
        .unique_by(|(pair, _)| (pair.devices, &pair.name.vrf))
    {
        if choice_settings(old) != choice_settings(new) {
            let why = "a setting of BGP changed that bears on its sessions, or on its choice among routes from outside";
            doubts.push(doubt(networks, pair, why, new.source));
        }
        let bare = |aggregate: &Aggregate| Aggregate { source: Source::default(), ..aggregate.clone() };
        for (own, other) in [(old, new), (new, old)] {
            let changed =
                own.aggregates.iter().filter(|aggregate| !other.aggregates.iter().map(bare).contains(&bare(aggregate)));
            let is_shown = |aggregate: &Aggregate| {
                found.iter().any(|change| change.today.iter().flatten().contains(&aggregate.prefix.to_string()))
            };
            for aggregate in changed.filter(|aggregate| !is_shown(aggregate)) {
                let why = "this aggregate changed, and a route from outside may be among its parts";
                doubts.push(doubt(networks, pair, why, aggregate.source));
            }
        }
    }
    let facing_outside = pairs.iter().filter(|pair| pair.is_outside()).unique_by(|pair| pair.devices);
    doubts.extend(facing_outside.flat_map(|pair| of_lines_for_outsiders(networks, pair)));
    doubts
}

/// Some lines change no route among routers whose configs are all read, and so count as inert there.
fn of_lines_for_outsiders(networks: &Networks, pair: &SessionPair) -> Vec<Undecided> {
    let (devices, sources) = (&networks.pairs[pair.devices], networks.question.sources);
    let Some(both) = devices.configured().filter(|_| !networks.is_unchanged[pair.devices]) else { return vec![] };
    let lines = both.map(|device| device.lines_for_outsiders());
    let words = |&place: &Place| sources.text_at(place).split_whitespace().join(" ").to_lowercase();
    let texts = lines.each_ref().map(|lines| lines.iter().map(words).counts());
    let changed = lines.iter().flatten().filter(|place| texts[0].get(&words(place)) != texts[1].get(&words(place)));
    let why = "this changed, and a neighbour outside the snapshot may depend on it";
    changed.sorted().map(|&place| doubt(networks, pair, why, place.into())).collect()
}

/// The doubt about a session whose routes changed, where the chains don't tell all that the neighbour hears of them.
pub(super) fn of_exceptions(networks: &Networks, pair: &SessionPair) -> Option<Undecided> {
    let why =
        "the router's BGP routes changed, and this neighbour hears some only under a condition or by an exception";
    Some(doubt(networks, pair, why, pair.ends.iter().flatten().next_back()?.neighbour.source))
}

/// All of a process that neither the sessions nor the routes that exist show.
fn choice_settings(bgp: &Bgp) -> Bgp {
    Bgp {
        neighbours: vec![],
        networks: vec![],
        aggregates: vec![],
        redistributions: vec![],
        leaks: vec![],
        marking: bgp.marking.clone().filter(|_| bgp.neighbours.iter().any(|neighbour| neighbour.sends_targets)),
        redistributes_default: false,
        auto_summary: false,
        local_preference: 0,
        takes_any_first_as: false,
        source: Source::default(),
        ..bgp.clone()
    }
}

fn doubt(networks: &Networks, pair: &SessionPair, why: &str, source: Source) -> Undecided {
    Undecided { is_of_a_change: true, ..networks.doubt(Some(&pair.name.device), why, source) }
}

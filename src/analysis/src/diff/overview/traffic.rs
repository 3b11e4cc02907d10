//! Words for the traffic that a change loses, lets in or reroutes, end to end.

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_network::reach::{Flow, Impact, Zone};

use super::{Traffic, TrafficChange};
use crate::prose::describe_briefly;

const MAX_CHANGES: usize = 100;
/// Which packets take another path matters less, so a longer description of them is left to the causes.
const MAX_REROUTED_CHARS: usize = 48;

pub(super) fn describe(Impact { lost, let_in, rerouted, unknown, senders }: &Impact) -> Traffic {
    let [lost, let_in, unknown] = [lost, let_in, unknown].map(|flows| changes(flows, senders, usize::MAX));
    Traffic { lost, let_in, rerouted: changes(rerouted, senders, MAX_REROUTED_CHARS), unknown }
}

/// Joins the destinations that share their packets, and then the sources that share both. Hosts come first.
fn changes(flows: &[Flow], senders: &[Zone], max_chars: usize) -> Vec<TrafficChange> {
    let mut by_source: IndexMap<(&Zone, Vec<String>), Vec<&Zone>> = IndexMap::new();
    for Flow { from, to, packets } in flows {
        let words = packets.iter().flat_map(|packets| describe_briefly(&packets.descriptions, None)).collect_vec();
        let is_short = words.iter().map(String::len).sum::<usize>() <= max_chars;
        let words = if is_short { words } else { vec!["in part".into()] };
        by_source.entry((from, words)).or_default().push(to);
    }
    let mut joined: IndexMap<(Vec<&Zone>, Vec<String>), Vec<&Zone>> = IndexMap::new();
    for ((from, words), to) in by_source {
        // A zone sends nothing to itself, so it fits a list that has it and is otherwise the same.
        let own = from.whole();
        let fits = |(known, packets): &(Vec<&Zone>, Vec<String>)| {
            *packets == words && known.iter().filter(|zone| zone.whole() != own).eq(&to)
        };
        let key = joined.keys().find(|key| fits(key)).cloned();
        joined.entry(key.unwrap_or((to, words))).or_default().push(from);
    }
    let is_of_devices = |zones: &[&Zone]| zones.iter().all(|zone| matches!(zone, Zone::Device(_)));
    let ranked = joined.into_iter().sorted_by_key(|((to, _), _)| is_of_devices(to));
    let change = |((to, packets), from): ((Vec<&Zone>, _), Vec<&Zone>)| TrafficChange {
        from: names(&from, senders),
        is_for_devices: is_of_devices(&to),
        to: to.into_iter().map(name).collect(),
        packets,
    };
    ranked.take(MAX_CHANGES).map(change).collect()
}

/// A LAN goes by its subnet alone if all its switches are among the sources.
fn names(sources: &[&Zone], senders: &[Zone]) -> Vec<String> {
    let is_whole = |zone: &Zone| senders.iter().all(|other| other.whole() != zone.whole() || sources.contains(&other));
    sources.iter().map(|&zone| if is_whole(zone) { name(&zone.whole()) } else { name(zone) }).unique().collect()
}

fn name(zone: &Zone) -> String {
    match zone {
        Zone::Lan { subnet, vrf, switch } => {
            let vrf = vrf.iter().map(|vrf| format!(" in VRF {vrf}")).join("");
            format!("{subnet}{vrf}{}", switch.iter().map(|switch| format!(" on {switch}")).join(""))
        }
        Zone::Outside(None) => "outside".into(),
        Zone::Outside(Some(port)) => format!("outside at {port}"),
        Zone::Device(name) => format!("{name} itself"),
    }
}

//! What an operator would say of a change to a network: what happens in it, and what that does to hosts' traffic.
//!
//! An overview explains a verdict, and has no part in reaching one.

mod gateways;
mod ports;
mod relevance;
mod routes;
mod sessions;
mod traffic;

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_hsa::{Field, Match, Test, Word, eth_type};
use samefate_network::LinkState;
use samefate_network::reach::impact;
use samefate_network::topology::Down;
use serde::Serialize;

use super::network::{Networks, first_states, paired_ends};
use super::outcome::Outcome;
use super::question::Question;
use crate::prose::runs;

/// Traffic is followed from every LAN to every other, which takes too long in a larger network.
const MAX_DEVICES: usize = 64;
const MAX_EVENTS_PER_TOPIC: usize = 100;
const MAX_NAMES: usize = 4;

#[derive(Clone, Serialize)]
pub struct Overview {
    /// What the neighbours outside are taken to announce, in both the events and the traffic.
    pub given: Vec<String>,
    pub events: Vec<Event>,
    /// It is `None` if no packet differs, or the network is too large to follow.
    pub traffic: Option<Traffic>,
}

#[derive(Clone, Serialize)]
pub struct Event {
    pub topic: Topic,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    Port,
    Vlan,
    Address,
    Session,
    Gateway,
    SpanningTree,
    Route,
}

/// What becomes of the first packets of hosts' connections, end to end.
#[derive(Clone, Serialize)]
pub struct Traffic {
    pub lost: Vec<TrafficChange>,
    pub let_in: Vec<TrafficChange>,
    pub rerouted: Vec<TrafficChange>,
    pub unknown: Vec<TrafficChange>,
}

#[derive(Clone, Serialize)]
pub struct TrafficChange {
    pub from: Vec<String>,
    pub to: Vec<String>,
    /// There are no lines if it is all the traffic between them.
    pub packets: Vec<String>,
    /// All its destinations are the devices' own addresses.
    #[serde(skip)]
    pub is_for_devices: bool,
}

/// Events that are being gathered. Those with the same words around their subjects become one.
#[derive(Default)]
struct News(IndexMap<(Topic, String, String), Vec<String>>);

impl News {
    fn add(&mut self, topic: Topic, lead: impl Into<String>, subject: String, rest: impl Into<String>) {
        self.0.entry((topic, lead.into(), rest.into())).or_default().push(subject);
    }

    fn into_events(self) -> Vec<Event> {
        let event = |((topic, lead, rest), subjects): (_, Vec<String>)| Event {
            topic,
            text: format!("{lead}{}{rest}", first_few(&subjects)),
        };
        let events = self.0.into_iter().map(event).sorted_by_key(|event| event.topic).chunk_by(|event| event.topic);
        events.into_iter().flat_map(|(_, events)| events.take(MAX_EVENTS_PER_TOPIC)).collect()
    }
}

/// `states` have no link down but those that `--down` names.
pub(super) fn describe(networks: &Networks, states: [&LinkState; 2]) -> Overview {
    let mut news = News::default();
    for (pair, is_unchanged) in networks.pairs.iter().zip(&networks.is_unchanged) {
        let [Some(before), Some(after)] = pair.ids else { continue };
        let partners =
            (!is_unchanged).then(|| paired_ends(pair).into_iter().map(|ends| ends.map(|end| end.port)).collect_vec());
        ports::tell(&mut news, states, [before, after], partners.as_deref());
    }
    if networks.edited.is_none() {
        gateways::tell(&mut news, states);
        sessions::tell(&mut news, states);
        routes::tell(&mut news, networks, states);
    }
    Overview {
        given: Vec::from_iter(networks.usual_supposition().map(String::from)),
        events: news.into_events(),
        traffic: None,
    }
}

pub(super) fn is_wanted(networks: &Networks) -> bool {
    networks.are_whole() && !networks.question.is_trial()
}

/// Adds what the differences do to hosts' traffic, and rates each of them by that.
pub(super) fn add_traffic(outcome: &mut Outcome, networks: &Networks, traffic: Option<Traffic>) {
    let (Some(overview), false) = (&mut outcome.overview, outcome.differences.is_empty()) else { return };
    overview.traffic = traffic;
    relevance::rate(&mut outcome.differences, networks, overview.traffic.as_ref());
}

/// A limit only leaves the traffic out, since the verdict doesn't rest on it.
pub(super) fn follow(networks: &Networks, down: [Down; 2]) -> Option<Traffic> {
    if networks.devices.iter().any(|side| side.len() > MAX_DEVICES) {
        return None;
    }
    let states = first_states(networks, down);
    let Question { coverage, budget, .. } = networks.question;
    let ipv4 = coverage.ignored.contains(&Word::Ipv6).then_some(Test::exact(Field::ETH_TYPE, eth_type::IPV4));
    let scope = coverage.packets.clone().and_any([Match::all(ipv4)]);
    let impact = impact(states.each_ref(), &scope, budget).ok()?;
    (!impact.senders.is_empty()).then(|| traffic::describe(&impact))
}

/// Joins names, and counts those that are too many to list.
pub fn first_few(names: &[String]) -> String {
    match names {
        [listed @ .., _] if names.len() > MAX_NAMES => {
            format!("{} and {} more", listed[..MAX_NAMES - 1].join(", "), names.len() + 1 - MAX_NAMES)
        }
        _ => names.join(", "),
    }
}

/// Such as `VLAN 10` or `VLANs 10-12, 20`. The ids must be sorted.
fn vlans(ids: impl IntoIterator<Item = u16>) -> String {
    let ids = ids.into_iter().map(u128::from).collect_vec();
    format!("VLAN{} {}", if ids.len() == 1 { "" } else { "s" }, runs(&ids))
}

//! Two networks, compared with the routes that their configs give, in one state of the links or in many.

mod by_device;
mod cables;
mod captured;
mod edges;
mod end_to_end;
mod failures;
mod links;
mod neighbours;
mod networks;
mod providers;
mod route_edits;
mod routes;
mod ties;

use samefate_network::topology::Down;

use super::announcements::{self, HeardInStates};
use super::outcome::Outcome;
use super::pairing::DevicePair;
use super::question::Question;
use crate::device::{Model, NamedDevice};
use crate::error::Error;
use crate::options::Options;
use crate::snapshot::Snapshot;
use by_device::ByDevice;
use links::PairedLinks;
pub(super) use networks::{Networks, States, UsedLinks, paired_ends};

/// A lone router's neighbours are absent, so the routes that it learns can't be set against computed ones.
/// Leaks between its tables and stated peers are the exceptions, since only the control plane can work them out.
pub(super) fn is_called_for(snapshots: [&Snapshot; 2], devices: &[Vec<NamedDevice>; 2], options: &Options) -> bool {
    let is_lone_router =
        |side: &Vec<NamedDevice>| matches!(&side[..], [NamedDevice { model: Model::Configured(_), .. }]);
    let has_links = devices.iter().any(|side| side.len() > 1) && !devices.iter().any(is_lone_router);
    let has_leaks =
        devices.iter().all(|side| side.len() == 1) && devices.iter().flatten().any(|device| device.model.has_leaks());
    let has_peers = devices.iter().all(is_lone_router) && snapshots.iter().any(|snapshot| !snapshot.peers.is_empty());
    !options.is_of_named_lists() && (has_links || has_leaks || has_peers || options.asks_about_links())
}

pub(super) fn compare(pairs: &[DevicePair], question: Question) -> Result<Outcome, Error> {
    let networks = Networks::link(pairs, question)?;
    let outcome = compare_linked(&networks)?;
    captured::decide_by_configs(networks, outcome)
}

fn compare_linked(networks: &Networks) -> Result<Outcome, Error> {
    let question = networks.question;
    let edges = question.options.end_to_end.then(|| edges::pair(networks)).transpose()?;
    let links = PairedLinks::new(networks, &edges.as_ref().map(|edges| edges.paired_ends()).unwrap_or_default())?;
    let announced = announcements::compare(networks, &first_states(networks, [0, 1].map(|side| links.down(side, &[]))));
    let (by_device, heard) = (ByDevice::new(networks, question), HeardInStates::default());
    let mut outcome = failures::search(networks, &links, &|states, used| {
        heard.compare(networks, states, used);
        match &edges {
            Some(edges) => end_to_end::compare(networks, edges, states, used),
            None => by_device.compare(states, used),
        }
    })?;
    outcome.warnings.extend(networks.warnings());
    Ok(outcome.with_doubts(cables::doubts(networks)?).merge(announced).merge(heard.outcome()))
}

/// Compares the announcements of devices whose packets are compared without a network.
pub(super) fn compare_lone_announcements(pairs: &[DevicePair], question: Question) -> Result<Outcome, Error> {
    let speaks = |pair: &DevicePair| {
        pair.configured()
            .is_some_and(|both| !pair.is_unchanged(question.sources) && both.iter().any(|own| own.has_bgp_neighbours()))
    };
    if !announcements::are_in_scope(question.options) || !pairs.iter().any(speaks) {
        return Ok(Outcome::equivalent());
    }
    let (networks, heard) = (&Networks::link(pairs, question)?, HeardInStates::default());
    let states = first_states(networks, Default::default());
    heard.compare(networks, &states, &mut UsedLinks::default());
    Ok(announcements::compare(networks, &states).merge(heard.outcome()))
}

pub(super) fn first_states<'a>(networks: &'a Networks, [before, after]: [Down; 2]) -> States<'a> {
    let mut states = [networks.sides[0].state(before, false), networks.sides[1].state(after, false)];
    ties::break_as_usual(networks, &mut states);
    states
}

//! Two networks, compared with the routes that their configs give, in one state of the links or in many.

mod by_device;
mod cables;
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

use super::outcome::Outcome;
use super::pairing::DevicePair;
use super::question::Question;
use crate::device::{Model, NamedDevice};
use crate::error::Error;
use crate::options::Options;
use crate::snapshot::Snapshot;
use by_device::ByDevice;
use links::PairedLinks;
pub(super) use networks::{Networks, paired_ends};
pub(super) use ties::break_as_usual;

/// A lone router's neighbours are absent, so the routes that it learns can't be set against computed ones.
/// Leaks between its tables and stated peers are the exceptions, since only the control plane can work them out.
pub(super) fn is_called_for(snapshots: [&Snapshot; 2], devices: &[Vec<NamedDevice>; 2], options: &Options) -> bool {
    let is_lone_router =
        |side: &Vec<NamedDevice>| matches!(&side[..], [NamedDevice { model: Model::Configured(_), .. }]);
    let has_links = devices.iter().any(|side| side.len() > 1) && !devices.iter().any(is_lone_router);
    let has_leaks =
        devices.iter().all(is_lone_router) && devices.iter().flatten().any(|device| device.model.has_leaks());
    let has_peers = devices.iter().all(is_lone_router) && snapshots.iter().any(|snapshot| !snapshot.peers.is_empty());
    options.acl.is_none() && (has_links || has_leaks || has_peers || options.asks_about_links())
}

pub(super) fn compare(pairs: &[DevicePair], question: Question) -> Result<Outcome, Error> {
    let networks = &Networks::link(pairs, question)?;
    let mut outcome = if question.options.end_to_end {
        let edges = edges::pair(networks)?;
        let links = PairedLinks::new(networks, &edges.paired_ends())?;
        failures::search(networks, &links, &|states, used| end_to_end::compare(networks, &edges, states, used))?
    } else {
        let by_device = ByDevice::new(networks, question);
        let links = PairedLinks::new(networks, &[])?;
        failures::search(networks, &links, &|states, used| by_device.compare(states, used))?
    };
    outcome.warnings.extend(networks.warnings());
    Ok(outcome.with_doubts(cables::doubts(networks)?))
}

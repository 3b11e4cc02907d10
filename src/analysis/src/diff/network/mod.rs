//! Two networks, compared with the routes that their configs give, in one state of the links or in many.

mod by_device;
mod cables;
mod edges;
mod end_to_end;
mod failures;
mod links;
mod neighbours;
mod networks;
mod route_edits;
mod routes;

use super::answer::LinkStates;
use super::outcome::Outcome;
use super::pairing::DevicePair;
use super::question::Question;
use crate::device::{Model, NamedDevice};
use crate::error::Error;
use crate::options::Options;
use crate::snapshot::Snapshot;
use by_device::ByDevice;
use links::PairedLinks;
use networks::Networks;

/// A lone router's neighbours are absent, so the routes that it learns can't be set against computed ones.
pub(super) fn is_called_for(devices: &[Vec<NamedDevice>; 2], options: &Options) -> bool {
    let is_lone_router =
        |side: &Vec<NamedDevice>| matches!(&side[..], [NamedDevice { model: Model::Configured(_), .. }]);
    let has_links = devices.iter().any(|side| side.len() > 1) && !devices.iter().any(is_lone_router);
    options.acl.is_none() && (has_links || options.asks_about_links())
}

/// With `--failures`, it also returns how many states of the links were covered.
pub(super) fn compare(
    snapshots: [&Snapshot; 2],
    devices: &[Vec<NamedDevice>; 2],
    pairs: &[DevicePair],
    question: Question,
) -> Result<(Outcome, Option<LinkStates>), Error> {
    let networks = &Networks::link(snapshots, devices, pairs, question)?;
    let (mut outcome, covered) = if question.options.end_to_end {
        let edges = edges::pair(networks, snapshots)?;
        let links = PairedLinks::new(networks, &edges.paired_ends())?;
        failures::search(networks, &links, &|states, used| end_to_end::compare(networks, &edges, states, used))?
    } else {
        let by_device = ByDevice::new(networks, question);
        let links = PairedLinks::new(networks, &[])?;
        failures::search(networks, &links, &|states, used| by_device.compare(states, used))?
    };
    outcome.warnings.extend(networks.warnings());
    Ok((outcome.with_doubts(cables::doubts(networks)?), question.options.failures.is_some().then_some(covered)))
}

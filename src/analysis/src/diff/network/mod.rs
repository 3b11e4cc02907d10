//! Two networks, compared with the routes that their configs give, in one state of the links or in many.

mod by_device;
mod cables;
mod edges;
mod end_to_end;
mod failures;
mod links;
mod neighbours;
mod proxies;
mod standing;
mod suspects;

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::Instant;

use itertools::Itertools;
use samefate_hsa::{Coverage, FileId, Opaque};
use samefate_network::topology::{DeviceId, Topology};
use samefate_network::{Network, Wanted};

use super::Outcome;
use super::intent::Intent;
use super::job::Job;
use crate::device::{Model, NamedDevice};
use crate::error::Error;
use crate::fate::StepView;
use crate::network::link;
use crate::notes::Note;
use crate::options::Options;
use crate::snapshot::{Shape, Snapshot};
use crate::sources::Sources;

pub(super) use end_to_end::EndToEnd;
pub(super) use failures::Covered;

/// A device and its namesake, by their ids.
type Twins = [Option<DeviceId>; 2];

pub(super) struct Networks<'a> {
    devices: &'a [Vec<NamedDevice<'a>>; 2],
    networks: [Network; 2],
    /// The devices to compare, and for each their ids and whether their files are the same.
    jobs: &'a [Job<'a>],
    twins: Vec<Twins>,
    is_unchanged: Vec<bool>,
    /// If both sides are sure to have the same routes, the only devices that need comparing.
    edited: Option<Vec<DeviceId>>,
    /// The port pairs of each `samefate.yaml`.
    stated_by_snapshot: [Vec<(String, String)>; 2],
    wanted: Wanted,
    warnings: Vec<Note>,
    suspects: OnceLock<Vec<StepView>>,
    coverage: &'a Coverage,
    sources: &'a Sources<'a>,
    options: &'a Options,
    intent: Option<&'a Intent>,
}

/// A lone router's neighbours are absent, so the routes that it learns can't be set against computed ones.
pub(super) fn is_called_for(devices: &[Vec<NamedDevice>; 2], options: &Options) -> bool {
    let is_lone_router =
        |side: &Vec<NamedDevice>| matches!(&side[..], [NamedDevice { model: Model::Configured(_), .. }]);
    let has_links = devices.iter().any(|side| side.len() > 1) && !devices.iter().any(is_lone_router);
    options.acl.is_none() && (has_links || options.asks_about_links())
}

pub(super) fn compare<'a>(
    snapshots: [&Snapshot; 2],
    devices: &'a [Vec<NamedDevice<'a>>; 2],
    jobs: &'a [Job<'a>],
    coverage: &'a Coverage,
    (sources, options, intent): (&'a Sources<'a>, &'a Options, Option<&'a Intent>),
) -> Result<(Vec<Outcome>, Covered), Error> {
    let linked = |side: usize| link(snapshots[side], side, &devices[side], sources, true);
    let (before, after) = rayon::join(|| linked(0), || linked(1));
    let networks = [before?.network, after?.network];
    let warnings = networks.iter().rev().flat_map(|network| &network.topology().warnings);
    let warnings = warnings.unique_by(|it| &it.message).map(|it| Note::of(it, sources)).collect();
    let ids = devices.each_ref().map(|side| side.iter().map(|it| &it.name).zip(0..).collect::<HashMap<_, _>>());
    let mut networks = Networks {
        edited: None,
        twins: jobs.iter().map(|job| [0, 1].map(|side| ids[side].get(&job.devices[side]?.name).copied())).collect(),
        is_unchanged: jobs.iter().map(is_unchanged).collect(),
        wanted: if options.no_shortcuts {
            Wanted::ALL
        } else {
            standing::wanted(coverage, &networks, options.end_to_end)
        },
        suspects: OnceLock::new(),
        stated_by_snapshot: snapshots.map(|it| it.pairs.clone()),
        devices,
        networks,
        jobs,
        warnings,
        coverage,
        sources,
        options,
        intent,
    };
    if !options.no_shortcuts {
        networks.edited = networks.edited_under_same_routes();
    }
    let (mut outcomes, covered) = if options.end_to_end {
        let edges = edges::pair(&networks)?;
        let links = links::Matching::new(&networks, &edges.paired_ends())?;
        networks.in_every_state(&links, &|states, used| networks.end_to_end(&edges, states, used))?
    } else {
        let comparer = by_device::Comparer::new(&networks, coverage);
        let links = links::Matching::new(&networks, &[])?;
        networks.in_every_state(&links, &|states, used| comparer.compare(states, used))?
    };
    outcomes.push(Outcome::equivalent().doubting(networks.link_doubts()?));
    Ok((outcomes, covered))
}

pub(super) fn is_unchanged(job: &Job) -> bool {
    let [Some(before), Some(after)] = job.devices else { return false };
    let text = |&file: &FileId| job.sources.text(file).text;
    let [old, new] = [before, after].map(|NamedDevice { plan, .. }| (&plan.macs, &plan.wires, &plan.port_names));
    // Two lossy captures can be alike although their devices differ.
    let is_lossy = |device: &NamedDevice| match &device.model {
        Model::Programmed(switch) => switch.opaques().iter().any(Opaque::is_unseen),
        Model::Configured(_) => false,
    };
    !job.is_applied_to
        && !is_lossy(before)
        && !is_lossy(after)
        && before.name.eq_ignore_ascii_case(&after.name)
        && job
            .stated
            .iter()
            .all(|pair| !(before.has_port(&pair.names[0]) || before.has_port(&pair.names[1])) && pair.is_optional)
        && old == new
        && bridges(before) == bridges(after)
        && before.files.iter().map(text).eq(after.files.iter().map(text))
}

/// The same files make another device if they are given to other bridges.
fn bridges<'a>(device: &NamedDevice<'a>) -> Vec<(&'a str, usize)> {
    match &device.plan.shape {
        Shape::Switches { bridges, .. } => bridges.iter().map(|it| (it.name.as_str(), it.files.len())).collect(),
        _ => vec![],
    }
}

impl Networks<'_> {
    fn edited_under_same_routes(&self) -> Option<Vec<DeviceId>> {
        let is_plain = !self.options.end_to_end && self.intent.is_none() && self.jobs.len() == self.devices[0].len();
        let ids: Vec<DeviceId> =
            self.twins.iter().map(|&[old, new]| old.filter(|_| old == new)).collect::<Option<_>>()?;
        let edited = ids.into_iter().zip(&self.is_unchanged).filter(|it| !it.1).map(|it| it.0).collect_vec();
        let [before, after] = &self.networks;
        (is_plain && !edited.is_empty() && before.plane.routes_like(&after.plane, &edited)).then_some(edited)
    }

    /// No link is down but those that `--down` names.
    fn is_first(&self, states: &standing::States) -> bool {
        states.iter().all(|state| state.down().links().len() <= self.options.down.len())
    }

    fn deadline(&self) -> Option<Instant> {
        self.jobs.first()?.deadline
    }

    fn topology(&self, side: usize) -> &Topology {
        self.networks[side].topology()
    }
}

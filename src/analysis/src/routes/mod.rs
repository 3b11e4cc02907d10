//! `routes`: the converged route tables.

mod print;
mod table;

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_hsa::{Source, with_deep_stacks};
use samefate_network::Network;
use samefate_network::control::speaker::GapKind;
use samefate_network::topology::{DeviceId, Down};
use serde::Serialize;

use self::table::Table;
use crate::apply::read_whole;
use crate::device::{Model, find_device};
use crate::error::Error;
use crate::network::{Linked, link, links_down};
use crate::options::Options;
use crate::report::{Report, Verdict};
use crate::snapshot::Snapshot;
use crate::sources::Sources;

struct Routes {
    tables: Vec<Table>,
    down: Vec<[String; 2]>,
    undecided: Vec<Doubt>,
    notes: Vec<String>,
    /// How many lines of a list to print.
    cap: usize,
}

/// Why some routes may be other than those listed.
#[derive(Serialize)]
pub struct Doubt {
    /// The first of `devices`.
    device: Option<String>,
    devices: Vec<String>,
    pub why: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub text: Option<String>,
    /// It is only that a neighbour is not in the snapshot.
    pub outside: bool,
}

/// Lists each router's IPv4 routes, with the links of [`Options::down`] down.
///
/// The report has no verdict, unless it is that some routes can't be computed.
pub fn routes(snapshot: &Snapshot, options: &Options) -> Result<Report, Error> {
    with_deep_stacks(|| {
        let sources = Sources::new(&[snapshot], options)?;
        let (devices, mut notes) = read_whole(snapshot, &sources, options)?;
        let only = options.device.as_deref().map(|name| find_device(&devices, name)).transpose();
        let only = only.map_err(|problem| problem.at("--device"))?;
        let routers = devices.iter().enumerate().filter(|(id, _)| only.is_none_or(|only| only == *id));
        let routers =
            routers.filter_map(|(id, it)| if let Model::Configured(it) = &it.model { Some((id, it)) } else { None });
        let routers = routers.collect_vec();
        if routers.is_empty() {
            let hint = "`samefate show` prints what the flows do";
            return Err(Error::new("an OpenFlow bridge has no route table").at(&snapshot.path).hint(hint));
        }
        let Linked { network, warnings } = link(snapshot, 0, &devices, &sources, false)?;
        let down = links_down(&network, &options.down)?;

        let ids = routers.iter().map(|router| router.0).collect_vec();
        let (mut tables, unsettled) = table::compute(&network, &down, &ids);
        tables.par_iter_mut().zip(&routers).filter(|_| down.is_empty()).for_each(|(table, (_, router))| {
            router.captured_table(|place| sources.text_at(place)).into_iter().for_each(|rows| table.capture(rows));
        });
        let computed = ids.iter().zip(&tables).filter(|(_, table)| !table.is_captured).map(|it| *it.0).collect_vec();
        let restless = unsettled.into_iter().filter(|_| !computed.is_empty()).map(|(prefix, source)| {
            let why = format!("the routes to {prefix} oscillate, or settle in a way that depends on timing");
            Doubt::new(vec![], why, source, &sources)
        });
        let mut undecided = restless.chain(gaps(&network, &down, &computed, &sources)).collect_vec();
        undecided.sort_by_key(|doubt| doubt.outside);

        let warnings = crate::notes::warnings(&warnings, &sources, options);
        notes.extend(warnings.iter().cloned());
        notes.extend(snapshot.unread_notes());
        let topology = network.topology();
        let down = down.links().iter().map(|&link| topology.link_names(topology.link(link))).collect();
        let verdict = undecided.iter().any(|doubt| !doubt.outside).then_some(Verdict::Inconclusive);
        Ok(Report::lazy(verdict, Arc::new(Routes { tables, down, undecided, notes, cap: options.cap(12) }), warnings))
    })
}

pub fn gaps(network: &Network, down: &Down, devices: &[DeviceId], sources: &Sources) -> Vec<Doubt> {
    let name = |device: DeviceId| network.topology().nodes[device].name.clone();
    let unexplained = devices.iter().filter(|_| !down.is_empty()).filter_map(|&device| {
        let source = network.habits(device).capture.filter(|_| !network.is_capture_explained(device))?;
        let why = format!(
            "the configs don't give the route table that was captured from {}, so its routes after a failure are not known",
            name(device)
        );
        Some(Doubt::new(vec![name(device)], why, source, sources))
    });
    let unseen = devices.iter().filter_map(|&it| Some((&network.plane.unseen(it, !down.is_empty())?.gap, name(it))));
    let mut by_gap: indexmap::IndexMap<_, Vec<String>> = Default::default();
    unseen.for_each(|(gap, device)| by_gap.entry(gap).or_default().push(device));
    let unseen = by_gap.into_iter().map(|(gap, devices)| Doubt {
        outside: gap.kind == GapKind::Outside,
        ..Doubt::new(devices, gap.why.clone(), gap.source, sources)
    });
    unexplained.chain(unseen).collect()
}

impl Doubt {
    pub fn new(devices: Vec<String>, why: String, source: Source, sources: &Sources) -> Doubt {
        Doubt {
            device: devices.first().cloned(),
            devices,
            why,
            file: source.place.map(|place| sources.file(place.file).path.clone()),
            line: source.place.map(|place| place.line),
            text: source.place.map(|place| sources.quote(place)),
            outside: false,
        }
    }
}

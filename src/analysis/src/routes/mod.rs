//! `routes`: the converged route tables.

mod table;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use samefate_device::routing::{GapKind, TableId};
use samefate_hsa::{Source, with_deep_stacks};
use samefate_network::Network;
use samefate_network::topology::{DeviceId, Down};
use serde::{Serialize, Serializer};

use crate::apply::read_whole;
use crate::common::{LinkedSnapshot, link_ends};
use crate::device::{Model, find_device};
use crate::error::{Code, Error};
use crate::options::Options;
use crate::quote::Quote;
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use crate::verdict::Verdict;

pub use table::{Exit, Route, RouteTable};

const MAX_NAMES: usize = 20;

#[derive(Serialize)]
pub struct RoutesAnswer {
    /// There is none, unless it is that some routes can't be computed.
    #[serde(skip)]
    pub verdict: Option<Verdict>,
    #[serde(serialize_with = "by_device")]
    pub routes: Vec<RouteTable>,
    /// The devices whose tables were captured and not computed.
    pub captured: Vec<String>,
    pub down: Vec<[String; 2]>,
    pub undecided: Vec<RouteDoubt>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

fn by_device<S: Serializer>(tables: &[RouteTable], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(tables.iter().map(|table| (&table.device, table)))
}

/// Why some routes may be other than those listed.
#[derive(Serialize)]
pub struct RouteDoubt {
    /// The first of `devices`.
    pub device: Option<String>,
    pub devices: Vec<String>,
    pub why: String,
    #[serde(flatten)]
    pub line: Quote,
    /// The only cause is a neighbour that is not in the snapshot.
    pub outside: bool,
}

impl RouteDoubt {
    pub(crate) fn new(devices: Vec<String>, why: String, source: Source, sources: &Sources) -> RouteDoubt {
        RouteDoubt { device: devices.first().cloned(), devices, why, line: Quote::of(source, sources), outside: false }
    }
}

/// Lists each router's IPv4 routes, globally or in [`Options::vrf`], with the links of [`Options::down`] down.
pub fn routes(snapshot: &Snapshot, options: &Options) -> Result<RoutesAnswer, Error> {
    with_deep_stacks(|| {
        let sources = Sources::new(&[snapshot], options)?;
        let (devices, mut notes) = read_whole(snapshot, &sources, options)?;
        let only = options.device.as_deref().map(|name| find_device(&devices, name)).transpose();
        let only = only.map_err(|problem| problem.at("--device"))?;
        let routers = devices.iter().enumerate().filter_map(|(id, device)| match &device.model {
            Model::Configured(router) if only.is_none_or(|only| only == id) => Some((id, router)),
            _ => None,
        });
        let routers = routers.collect_vec();
        if routers.is_empty() {
            let hint = "`samefate show` prints what the flows do";
            let message = format!("an {} bridge has no route table", devices[only.unwrap_or(0)].vendor());
            return Err(Error::of(Code::Usage, message).at(&snapshot.path).hint(hint));
        }
        let LinkedSnapshot { network, down, warnings } =
            LinkedSnapshot::new(snapshot, &devices, &sources, options, &mut notes)?;

        let id = TableId::ipv4(options.vrf.as_deref());
        let in_table = routers
            .iter()
            .filter_map(|&(device, router)| Some((network.plane.router(device, id.vrf.as_deref())?, router)));
        let (ids, in_table): (Vec<_>, Vec<_>) = in_table.unzip();
        if ids.is_empty() {
            return Err(unknown_vrf(&network, routers.iter().map(|&(device, _)| device), &id));
        }
        let (mut tables, unsettled) = table::compute(&network, &down, &ids);
        if down.is_empty() {
            tables.par_iter_mut().zip(in_table).for_each(|(table, router)| {
                router
                    .captured_table(&id, |place| sources.text_at(place))
                    .into_iter()
                    .for_each(|rows| table.capture(rows));
            });
        }
        let computed = ids.iter().zip(&tables).filter(|(_, table)| !table.is_captured).map(|(&id, _)| id).collect_vec();
        let mut undecided = Vec::new();
        if !computed.is_empty() {
            undecided.extend(unsettled.into_iter().map(|(prefix, source)| {
                let why = format!("the routes to {prefix} oscillate, or settle in a way that depends on timing");
                RouteDoubt::new(vec![], why, source, &sources)
            }));
        }
        undecided.extend(route_doubts(&network, &down, &computed, &sources));
        undecided.sort_by_key(|doubt| doubt.outside);
        Ok(RoutesAnswer {
            verdict: undecided.iter().any(|doubt| !doubt.outside).then_some(Verdict::Inconclusive),
            captured: tables.iter().filter(|table| table.is_captured).map(|table| table.device.clone()).collect(),
            routes: tables,
            down: link_ends(network.topology(), down.links()),
            undecided,
            notes,
            warnings,
        })
    })
}

fn unknown_vrf(network: &Network, devices: impl Iterator<Item = DeviceId>, asked: &TableId) -> Error {
    let tables = devices.flat_map(|device| network.plane.tables(device));
    let names = tables.filter_map(|(table, _)| table.vrf.as_deref()).sorted().dedup().take(MAX_NAMES).join(", ");
    let hint = if names.is_empty() { "leave out --vrf".into() } else { format!("name one of these: {names}") };
    let message = format!("no router has the VRF {}", asked.vrf.as_deref().unwrap_or_default());
    Error::of(Code::UndefinedName, message).at("--vrf").hint(hint)
}

/// The reasons for which the computed routes of these routers of the control plane may be wrong or incomplete.
pub(crate) fn route_doubts(network: &Network, down: &Down, devices: &[DeviceId], sources: &Sources) -> Vec<RouteDoubt> {
    let (mut doubts, mut by_gap) = (Vec::new(), IndexMap::<_, Vec<String>>::new());
    for &device in devices {
        let name = &network.topology().nodes[network.plane.routers()[device].0].name;
        if !down.is_empty()
            && let Some(gap) = network.unexplained_capture(device)
        {
            doubts.push(RouteDoubt::new(vec![name.clone()], gap.why, gap.source, sources));
        }
        if let Some(unknown) = network.plane.unknown_routes(device, !down.is_empty()) {
            by_gap.entry(&unknown.gap).or_default().push(name.clone());
        }
    }
    doubts.extend(by_gap.into_iter().map(|(gap, devices)| RouteDoubt {
        outside: gap.kind == GapKind::Outside,
        ..RouteDoubt::new(devices, gap.why.clone(), gap.source, sources)
    }));
    doubts
}

//! Route tables, small enough to hold millions of rows.

use std::net::{IpAddr, Ipv4Addr};

use indexmap::IndexSet;
use ipnet::Ipv4Net;
use itertools::Itertools;
use rayon::prelude::*;
use samefate_device::CapturedRoute;
use samefate_device::routing::Hop;
use samefate_network::Network;
use samefate_network::topology::{DeviceId, Down};
use samefate_routing::Unsettled;
use serde::{Serialize, Serializer};
use serde_json::json;

/// The prefixes are solved in this many runs at most, each on one thread.
const MAX_RUNS: usize = 64;
const PROTOCOLS: [&str; 9] = ["unknown", "connected", "static", "rip", "ospf", "bgp", "aggregate", "eigrp", "isis"];

pub struct RouteTable {
    pub device: String,
    pub is_captured: bool,
    pub interfaces: IndexSet<String>,
    /// The runs are in the order of their prefixes.
    runs: Vec<Run>,
}

#[derive(Clone, Default)]
struct Run {
    rows: Vec<Row>,
    /// The exits of each row in turn.
    exits: Vec<Exit>,
}

/// A [`Route`] as it is stored.
#[derive(Clone, Copy)]
struct Row {
    prefix: Ipv4Net,
    metric: Option<u32>,
    protocol: u8,
    exits: u16,
}

#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub prefix: Ipv4Net,
    pub protocol: &'static str,
    pub metric: Option<u32>,
    /// A route that discards has none.
    pub exits: &'a [Exit],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exit {
    pub next_hop: Option<Ipv4Addr>,
    /// An index into [`RouteTable::interfaces`].
    pub interface: u32,
}

impl Route<'_> {
    pub fn next_hops(&self) -> impl Iterator<Item = Ipv4Addr> {
        self.exits.iter().filter_map(|exit| exit.next_hop).dedup()
    }

    /// The interfaces of the exits, each once.
    pub fn interfaces(&self) -> impl Iterator<Item = usize> {
        let is_first = |&at: &usize| self.exits[..at].iter().all(|exit| exit.interface != self.exits[at].interface);
        (0..self.exits.len()).filter(is_first).map(|at| self.exits[at].interface as usize)
    }
}

impl Serialize for RouteTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.routes().map(|route @ Route { prefix, protocol, metric, .. }| {
            let (hops, names) = (route.next_hops().collect_vec(), route.interfaces().map(|at| &self.interfaces[at]));
            let names = names.collect_vec();
            let route = json!({"protocol": protocol, "metric": metric, "next_hops": hops, "interfaces": names});
            (prefix.to_string(), route)
        }))
    }
}

impl Run {
    fn push(&mut self, prefix: Ipv4Net, protocol: &str, metric: Option<u32>, exits: impl Iterator<Item = Exit>) {
        let start = self.exits.len();
        self.exits.extend(exits.take(u16::MAX.into()));
        self.exits[start..].sort_unstable();
        let protocol = PROTOCOLS.iter().position(|known| *known == protocol).unwrap_or(0) as u8;
        self.rows.push(Row { prefix, metric, protocol, exits: (self.exits.len() - start) as u16 });
    }
}

fn exit(hop: &Hop<usize>) -> Option<Exit> {
    let next_hop = if let Hop::Neighbour(_, IpAddr::V4(address)) = hop { Some(*address) } else { None };
    Some(Exit { next_hop, interface: *hop.interface()? as u32 })
}

/// The tables of some routers of the control plane, and the prefixes that don't settle.
pub(super) fn compute(network: &Network, down: &Down, devices: &[DeviceId]) -> (Vec<RouteTable>, Vec<Unsettled>) {
    let node = |router: DeviceId| &network.topology().nodes[network.plane.routers()[router].0];
    let mut places = vec![None; network.plane.routers().len()];
    devices.iter().enumerate().for_each(|(place, &device)| places[device] = Some(place));
    let converged = network.plane.converge(down.clone(), false);
    let solve = |prefixes: &[Ipv4Net]| {
        let mut runs = vec![Run::default(); devices.len()];
        let unsettled = prefixes.iter().filter_map(|&prefix| {
            let visited = converged.visit(prefix, |device, route| {
                if let Some(place) = places[device] {
                    let exits = route.hops.iter().filter_map(exit);
                    runs[place].push(prefix, route.kind.protocol_name(), Some(route.metric), exits);
                }
            });
            Some((prefix, visited.err()?))
        });
        let unsettled = unsettled.collect_vec();
        (runs, unsettled)
    };
    let prefixes = network.plane.prefixes().collect_vec();
    let solved: Vec<_> = prefixes.par_chunks(prefixes.len().div_ceil(MAX_RUNS).max(1)).map(solve).collect();

    let empty = |&device: &DeviceId| RouteTable {
        device: node(device).name.clone(),
        is_captured: false,
        interfaces: node(device).interfaces.iter().map(|interface| interface.name.clone()).collect(),
        runs: vec![],
    };
    let (mut tables, mut all_unsettled) = (devices.iter().map(empty).collect_vec(), Vec::new());
    for (runs, unsettled) in solved {
        tables.iter_mut().zip(runs).for_each(|(table, run)| table.runs.push(run));
        all_unsettled.extend(unsettled);
    }
    (tables, all_unsettled)
}

impl RouteTable {
    pub fn route_count(&self) -> usize {
        self.runs.iter().map(|run| run.rows.len()).sum()
    }

    pub fn routes(&self) -> impl Iterator<Item = Route<'_>> {
        self.runs.iter().flat_map(|run| {
            run.rows.iter().scan(&run.exits[..], |rest, row| {
                let (exits, others) = rest.split_at_checked(row.exits.into())?;
                *rest = others;
                let protocol = PROTOCOLS[usize::from(row.protocol)];
                Some(Route { prefix: row.prefix, protocol, metric: row.metric, exits })
            })
        })
    }

    /// Puts captured rows in place of the computed ones. One that names no protocol takes that of an equal computed route.
    pub(super) fn capture(&mut self, captured: Vec<CapturedRoute>) {
        let mut interfaces = std::mem::take(&mut self.interfaces);
        let computed = self.routes().collect_vec();
        let mut run = Run::default();
        for route in captured {
            let hops = route.hops.iter().map(|hop| hop.map(|name| interfaces.insert_full(name.clone()).0));
            let exits = hops.filter_map(|hop| exit(&hop)).sorted().collect_vec();
            let found = computed.binary_search_by_key(&route.prefix, |computed| computed.prefix);
            let computed = found.ok().map(|at| computed[at]);
            let CapturedRoute { prefix, protocol, metric, .. } = route;
            let row = if route.hops.contains(&Hop::Receive) {
                // Of the router's own addresses, only a loopback's subnet is listed.
                computed.filter(|computed| computed.protocol == "connected")
            } else {
                let own = Route { prefix, protocol: protocol.unwrap_or_default(), metric, exits: &exits };
                computed.filter(|computed| protocol.is_none() && computed.exits == exits).or(Some(own))
            };
            row.iter().for_each(|row| run.push(prefix, row.protocol, row.metric, row.exits.iter().copied()));
        }
        (self.runs, self.interfaces, self.is_captured) = (vec![run], interfaces, true);
    }
}

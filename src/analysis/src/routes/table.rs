//! Route tables, small enough to hold millions of rows.

use std::net::{IpAddr, Ipv4Addr};

use indexmap::IndexSet;
use ipnet::Ipv4Net;
use itertools::Itertools;
use rayon::prelude::*;
use samefate_ios::CapturedRoute;
use samefate_network::Network;
use samefate_network::control::Unsettled;
use samefate_network::routing::Hop;
use samefate_network::topology::{DeviceId, Down};

/// The prefixes are solved in this many runs at most, each on one thread.
const MAX_RUNS: usize = 64;
const PROTOCOLS: [&str; 8] = ["unknown", "connected", "static", "rip", "ospf", "bgp", "eigrp", "isis"];

pub(super) struct Table {
    pub device: String,
    pub is_captured: bool,
    pub interfaces: IndexSet<String>,
    /// In the order of their prefixes.
    runs: Vec<Run>,
}

#[derive(Clone, Default)]
struct Run {
    rows: Vec<Row>,
    /// Those of each row in turn.
    exits: Vec<Exit>,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub prefix: Ipv4Net,
    pub metric: Option<u32>,
    protocol: u8,
    exits: u16,
}

/// A route that discards has none.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Exit {
    pub next_hop: Option<Ipv4Addr>,
    pub interface: u32,
}

impl Row {
    pub fn protocol(&self) -> &'static str {
        PROTOCOLS[usize::from(self.protocol)]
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

/// The tables of some devices, and the prefixes that don't settle.
pub(super) fn compute(network: &Network, down: &Down, devices: &[DeviceId]) -> (Vec<Table>, Vec<Unsettled>) {
    let nodes = &network.topology().nodes;
    let mut places = vec![None; nodes.len()];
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

    let empty = |&device: &DeviceId| Table {
        device: nodes[device].name.clone(),
        is_captured: false,
        interfaces: nodes[device].interfaces.iter().map(|interface| interface.name.clone()).collect(),
        runs: vec![],
    };
    let (mut tables, mut all_unsettled) = (devices.iter().map(empty).collect_vec(), Vec::new());
    for (runs, unsettled) in solved {
        tables.iter_mut().zip(runs).for_each(|(table, run)| table.runs.push(run));
        all_unsettled.extend(unsettled);
    }
    (tables, all_unsettled)
}

impl Table {
    pub fn len(&self) -> usize {
        self.runs.iter().map(|run| run.rows.len()).sum()
    }

    pub fn rows(&self) -> impl Iterator<Item = (&Row, &[Exit])> {
        self.runs.iter().flat_map(|run| {
            run.rows.iter().scan(&run.exits[..], |rest, row| {
                let (own, others) = rest.split_at_checked(row.exits.into())?;
                *rest = others;
                Some((row, own))
            })
        })
    }

    /// Puts captured rows in place of the computed ones. One that names no protocol takes that of its computed twin.
    pub fn capture(&mut self, captured: Vec<CapturedRoute>) {
        let mut interfaces = std::mem::take(&mut self.interfaces);
        let computed = self.rows().collect_vec();
        let mut run = Run::default();
        for route in captured {
            let hops = route.hops.iter().map(|hop| hop.map(|name| interfaces.insert_full(name.clone()).0));
            let exits = hops.filter_map(|hop| exit(&hop)).sorted().collect_vec();
            let twin = computed.binary_search_by_key(&route.prefix, |it| it.0.prefix).ok().map(|at| computed[at]);
            let (protocol, metric, exits) = match (route.protocol, twin) {
                // Of the router's own addresses, only a loopback's subnet is listed.
                (_, twin) if route.hops.contains(&Hop::Receive) => match twin {
                    Some((row, exits)) if row.protocol() == "connected" => (row.protocol(), row.metric, exits),
                    _ => continue,
                },
                (None, Some((row, its))) if its == exits => (row.protocol(), row.metric, its),
                (protocol, _) => (protocol.unwrap_or_default(), route.metric, &exits[..]),
            };
            run.push(route.prefix, protocol, metric, exits.iter().copied());
        }
        (self.runs, self.interfaces, self.is_captured) = (vec![run], interfaces, true);
    }
}

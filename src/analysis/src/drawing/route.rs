//! What a drawing shows: devices and their wires, and the way that an example takes over them.

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_hsa::syntax::{Packet, parse_packet};
use samefate_network::journey::{Trip, follow};
use samefate_network::topology::{Down, End, Link, Topology};
use samefate_network::{LinkState, Network, Place};

use crate::network::{find_place, links_down};
use crate::trip::arriving;

/// Two nodes in order, and the index of one link between them. Sides that name their ports differently agree on it.
pub type WireKey = ([String; 2], usize);

/// The devices and links of all sides together.
#[derive(Default)]
pub struct Wiring {
    /// The keys come from [`node_key`].
    pub nodes: IndexMap<String, Node>,
    /// The names of each wire's ends, on any side.
    pub wires: IndexMap<WireKey, Vec<String>>,
}

pub struct Node {
    pub name: String,
    pub is_segment: bool,
}

/// Where an example goes, on all equal-cost paths and as all its copies. Nodes are named by [`node_key`].
#[derive(Clone, Default)]
pub struct Route {
    /// A node and its port.
    pub entrance: Option<(String, String)>,
    /// Each wire, with the node that the packet comes from.
    pub crossings: Vec<(WireKey, String)>,
    pub exits: Vec<(String, String)>,
    /// Where a copy goes no further.
    pub stops: Vec<String>,
}

pub fn node_key(name: &str) -> String {
    name.to_lowercase()
}

/// The names of the nodes that a link joins. A link to hosts joins none.
fn joined<'a>(topology: &'a Topology, link: &Link) -> Option<[&'a str; 2]> {
    let device = |end: End| topology.nodes[end.device].name.as_str();
    match *link {
        Link::Cable(ends) => Some(ends.map(device)),
        Link::Tap(end, segment) => Some([device(end), &topology.segments[segment].name]),
        Link::Hosts(_) => None,
    }
}

/// Returns each link's key, in the order of the links' ids.
fn wire_keys(topology: &Topology) -> Vec<Option<WireKey>> {
    let mut seen: IndexMap<[String; 2], usize> = IndexMap::new();
    let key = |link| {
        let mut nodes = joined(topology, link)?.map(node_key);
        nodes.sort();
        let nth = *seen.entry(nodes.clone()).and_modify(|nth| *nth += 1).or_default();
        Some((nodes, nth))
    };
    topology.links().iter().map(key).collect()
}

impl Wiring {
    pub fn add_device(&mut self, name: &str) {
        self.nodes.entry(node_key(name)).or_insert(Node { name: name.into(), is_segment: false });
    }

    pub fn add(&mut self, topology: &Topology) {
        topology.nodes.iter().for_each(|node| self.add_device(&node.name));
        for name in topology.segments.iter().map(|segment| &segment.name) {
            self.nodes.entry(node_key(name)).or_insert(Node { name: name.clone(), is_segment: true });
        }
        for (link, key) in topology.links().iter().zip(wire_keys(topology)) {
            let Some(key) = key else { continue };
            let ends = self.wires.entry(key).or_default();
            *ends = ends.drain(..).chain(topology.link_names(link)).unique().collect();
        }
    }
}

impl Route {
    /// As [`following`](Self::following), from names. Returns `None` too if this network lacks the port.
    pub fn traced(network: &Network, at: &str, packet: &str, down: &[String], supposition: usize) -> Option<Route> {
        let (entrance, down) = (find_place(network, at, "--at").ok()?, links_down(network, down).ok()?);
        let mut state = network.state(down, false);
        state.suppose(supposition);
        Route::in_state(&state, entrance, &parse_packet(packet).ok()?)
    }

    /// Follows an example as `trace` would. Returns `None` if it can't come in there, or a limit is met.
    pub fn following(network: &Network, entrance: Place, packet: &Packet, down: Down) -> Option<Route> {
        Route::in_state(&network.state(down, false), entrance, packet)
    }

    fn in_state(state: &LinkState, entrance: Place, packet: &Packet) -> Option<Route> {
        let topology = state.network.topology();
        let (at, header) = arriving(topology, entrance, packet, &mut vec![]).ok()?;
        Some(Route::of(&follow(state, at, &header, None, None).ok()?, topology))
    }

    pub fn of(trips: &[Trip], topology: &Topology) -> Route {
        let keys = wire_keys(topology);
        let node = |end: End| node_key(&topology.nodes[end.device].name);
        let port = |end: End| (node(end), topology.port_name(end));
        let wire = |end: End| keys.get(topology.link_at(end)? as usize).cloned().flatten();
        let mut route = Route::default();
        for trip in trips {
            route.entrance = trip.hops.first().map(|hop| port(hop.at));
            let exits = trip.exits.iter().map(|(hop, sent)| End { port: sent.port, ..hop.at }).collect_vec();
            route.exits.extend(exits.iter().copied().map(port));
            route.stops.extend(trip.lost.iter().copied().map(node));
            for hop in &trip.hops {
                let ends = hop.fate.outputs.iter().map(|sent| End { port: sent.port, ..hop.at });
                let onward = ends.filter(|end| !exits.contains(end) && !trip.lost.contains(end));
                route.crossings.extend(onward.filter_map(|end| Some((wire(end)?, node(end)))));
                route.stops.extend(hop.fate.outputs.is_empty().then(|| node(hop.at)));
            }
            // A segment has no hop of its own, so the crossings out of it are found from where the packet arrives.
            for end in trip.hops.iter().skip(1).map(|hop| hop.at).chain(trip.loops_at) {
                let far = |key: WireKey| Some((key.0.iter().find(|other| **other != node(end))?.clone(), key));
                route.crossings.extend(wire(end).and_then(far).map(|(from, key)| (key, from)));
            }
        }
        Route {
            entrance: route.entrance,
            crossings: route.crossings.into_iter().unique().collect(),
            exits: route.exits.into_iter().unique().collect(),
            stops: route.stops.into_iter().unique().collect(),
        }
    }
}

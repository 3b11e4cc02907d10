//! OSPF, after RFC 2328, with border routers as in RFC 3509.

mod external;
mod focus;
mod internal;
mod neighbours;

use std::ops::Range;
use std::sync::OnceLock;

use ipnet::Ipv4Net;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use external::offer_external;
pub(super) use internal::{offer_in_focus, offer_internal};
pub(super) use neighbours::negotiate_costs;

use self::neighbours::End;
use super::addresses;
use super::filters::Outcome;
use super::policy::Subject;
use super::route::{Kind, Route, Table, offer};
use super::shortest::{Adjacency, Reached};
use super::solve::Work;
use super::speaker::{Gap, GapKind, Ospf, Protocol, Speaker};
use crate::topology::{DeviceId, Topology};

const BACKBONE: u32 = 0;
/// A route of this cost is unreachable.
const INFINITY: u32 = 0xff_ffff;

/// One process on one router.
struct Instance {
    device: DeviceId,
    process: usize,
    members: Range<usize>,
}

/// One instance in one area. These are the vertices.
struct Member {
    instance: usize,
    area: u32,
}

#[derive(Default)]
pub(super) struct Graph {
    instances: Vec<Instance>,
    members: Vec<Member>,
    pub adjacencies: Vec<Vec<Adjacency>>,
    /// The adjacencies that may not come up, or not stay up.
    pub doubts: Vec<(DeviceId, Gap)>,
    has_areas_that_meet: bool,
}

/// What all prefixes share in one state of the links.
pub(super) struct Cache {
    borders: OnceLock<internal::Borders>,
    /// By instance: the routes to it.
    boundaries: Vec<OnceLock<internal::Routes>>,
    /// The members that belong to the routers in focus, and the tree of each.
    trees: OnceLock<(Vec<usize>, Vec<focus::Tree>)>,
}

impl Cache {
    pub fn new(graph: &Graph) -> Cache {
        let boundaries = graph.instances.iter().map(|_| OnceLock::new()).collect();
        Cache { borders: OnceLock::new(), boundaries, trees: OnceLock::new() }
    }
}

impl Instance {
    fn settings<'a>(&self, speakers: &'a [Speaker]) -> &'a Ospf {
        &speakers[self.device].ospf[self.process]
    }

    /// Such a process takes no default route from another boundary router.
    fn always_originates_default(&self, speakers: &[Speaker]) -> bool {
        self.settings(speakers).default.as_ref().is_some_and(|default| default.is_always)
    }

    /// Offers a route to the instance's router.
    fn install(&self, work: &mut Work, table: &mut Table, kind: Kind, metric: u32, reached: Reached) {
        let ospf = self.settings(&work.view.plane().speakers);
        let distance = ospf.distances[usize::from(kind > Kind::OspfIntra) + usize::from(kind > Kind::OspfInter)];
        // The route that takes this one's place may have a lower distance, or pass a filter that this one fails.
        if !ospf.distances.is_sorted()
            || !ospf.install.is_empty()
            || work.view.plane().speakers[self.device].ospf.len() > 1
        {
            work.rivals.entry(self.device).or_default().push((0, reached.support.clone().into()));
        }
        let subject = Subject { prefix: work.entry.prefix, kind, metric, hops: &reached.hops };
        let attributes = super::policy::Attributes { tag: reached.tag, ..Default::default() };
        if subject.through(&ospf.install, attributes).is_some() {
            let route = Route::new(kind, distance, reached.hops, ospf.source.noting("learnt by OSPF"), reached.support);
            let route = Route { metric, tag: reached.tag, process: self.process, ..route };
            offer(table, self.device, route.limited_to(ospf.max_paths));
        }
    }
}

impl Graph {
    pub fn new(topology: &Topology, speakers: &[Speaker]) -> Graph {
        let mut graph = Graph::default();
        let mut member_at = FxHashMap::default();
        for (device, speaker) in speakers.iter().enumerate() {
            for (process, ospf) in speaker.ospf.iter().enumerate() {
                let first = graph.members.len();
                for area in ospf.interfaces.iter().map(|it| it.area).sorted().dedup() {
                    for (index, it) in ospf.interfaces.iter().enumerate().filter(|(_, it)| it.area == area) {
                        member_at.entry((device, it.interface)).or_insert((graph.members.len(), index));
                    }
                    graph.members.push(Member { instance: graph.instances.len(), area });
                }
                graph.instances.push(Instance { device, process, members: first..graph.members.len() });
            }
        }
        graph.has_areas_that_meet = graph.instances.iter().any(|it| it.members.len() > 1);
        graph.adjacencies = vec![vec![]; graph.members.len()];
        let found = graph.find_neighbours(topology, speakers, &member_at);
        graph.elect(found, topology, speakers);
        graph
    }

    fn end<'a>(
        &self,
        (member, index): (usize, usize),
        topology: &Topology,
        speakers: &'a [Speaker],
    ) -> Option<End<'a>> {
        let instance = &self.instances[self.members[member].instance];
        let ospf = instance.settings(speakers);
        let settings = &ospf.interfaces[index];
        let address = addresses(topology.interface(instance.device, settings.interface)).next()?;
        Some(End { device: instance.device, ospf, settings, address })
    }

    /// Each way between two routers that hear each other, with the member that it leads to. `member_at` gives the member
    /// of each device's interface, and the place of that interface in its process.
    fn find_neighbours(
        &mut self,
        topology: &Topology,
        speakers: &[Speaker],
        member_at: &FxHashMap<(DeviceId, usize), (usize, usize)>,
    ) -> Vec<(usize, Adjacency)> {
        let mut found = Vec::new();
        for (&(device, interface), &(from, near)) in member_at.iter().sorted() {
            for (index, peer) in topology.peers(device, interface).iter().enumerate() {
                let Some(&(to, far)) = member_at.get(&(peer.device, peer.interface)) else { continue };
                let [Some(own), Some(other)] = [(from, near), (to, far)].map(|at| self.end(at, topology, speakers))
                else {
                    continue;
                };
                match own.hears(&other, topology, speakers).max(other.hears(&own, topology, speakers)) {
                    Outcome::Dropped => continue,
                    Outcome::Passes => {}
                    Outcome::Unknown(source) => {
                        let gap = crate::control::gaps::of_doubtful_neighbours(
                            Protocol::Ospf,
                            topology,
                            [device, peer.device],
                            source,
                        );
                        self.doubts.push((device, gap));
                    }
                }
                let (next_hop, cost) = (other.address.addr().into(), own.settings.cost.max(1));
                found.push((
                    to,
                    Adjacency { from, device, interface, peer: index, next_hop, settings: [near, far], cost },
                ));
            }
        }
        found
    }

    /// Keeps the ways that routes can take. On a broadcast network, those need a designated router.
    fn elect(&mut self, found: Vec<(usize, Adjacency)>, topology: &Topology, speakers: &[Speaker]) {
        let settings = |member: usize, index: usize| {
            &self.instances[self.members[member].instance].settings(speakers).interfaces[index]
        };
        let electable = found.iter().filter(|(to, way)| settings(*to, way.settings[1]).priority > 0);
        let hears_electable: FxHashSet<_> = electable.map(|(_, way)| (way.from, way.settings[0])).collect();
        let neighbour_counts = found.iter().counts_by(|(_, way)| (way.from, way.settings[0]));
        for (to, way) in found {
            let ends = [(way.from, way.settings[0]), (to, way.settings[1])];
            let [own, its] = ends.map(|(member, index)| settings(member, index));
            let interface = topology.interface(way.device, way.interface);
            let mut doubt = |kind, what: &str| {
                let why = format!("{}:{} {what}", topology.nodes[way.device].name, interface.name);
                self.doubts
                    .push((way.device, Gap { kind, why, source: interface.source, enters: vec![Protocol::Ospf] }));
            };
            if own.is_point_to_point && neighbour_counts[&ends[0]] > 1 {
                doubt(GapKind::Neighbour, "is point-to-point, but hears several OSPF routers");
            } else if !own.is_point_to_point && own.priority == 0 && its.priority == 0 {
                if !ends.iter().all(|end| hears_electable.contains(end)) {
                    continue;
                }
                doubt(
                    GapKind::OnFailure,
                    "has OSPF priority 0, and a failure may leave it without a designated router",
                );
            }
            self.adjacencies[to].push(way);
        }
    }

    /// Each member, with the place of an interface in its process, and a subnet that it announces.
    pub fn stubs<'a>(&'a self, speakers: &'a [Speaker]) -> impl Iterator<Item = (usize, usize, Ipv4Net)> {
        self.members.iter().enumerate().flat_map(|(id, member)| {
            let interfaces = self.instances[member.instance].settings(speakers).interfaces.iter().enumerate();
            let in_area = interfaces.filter(|(_, it)| it.area == member.area);
            in_area.flat_map(move |(index, it)| it.prefixes.iter().map(move |prefix| (id, index, prefix.trunc())))
        })
    }
}

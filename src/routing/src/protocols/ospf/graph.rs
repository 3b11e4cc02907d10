//! The graph of OSPF's processes, areas and adjacencies, which is the same in every state of the links.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::ops::Range;

use ipnet::Ipv4Net;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use samefate_device::routing::policy::{Attributes, Subject};
use samefate_device::routing::{FilterOutcome, Gap, GapKind, Ospf, Protocol, RouteKind};

use super::neighbours::Endpoint;
use crate::links::{DeviceId, InterfaceId, Routers};
use crate::solver::{Adjacency, BestRoutes, Reached, Route, Work, offer};

/// One process on one router.
pub struct Instance {
    pub device: DeviceId,
    pub process: usize,
    pub members: Range<usize>,
}

/// One instance in one area. These are the vertices.
pub struct Member {
    pub instance: usize,
    pub area: u32,
}

/// A member, and the place of one of its interfaces in its process's list.
type MemberInterface = (usize, usize);

#[derive(Default)]
pub struct Graph {
    pub instances: Vec<Instance>,
    pub members: Vec<Member>,
    pub adjacencies: Vec<Vec<Adjacency>>,
    /// Each subnet, with the interfaces that announce it.
    pub stubs: FxHashMap<Ipv4Net, Vec<MemberInterface>>,
    pub doubts: Vec<(DeviceId, Gap)>,
    pub has_areas_that_meet: bool,
}

impl Instance {
    pub fn settings<'a>(&self, routers: &'a Routers) -> &'a Ospf {
        &routers.settings[self.device].ospf[self.process]
    }

    /// Offers a route to the instance's router.
    pub fn install(&self, work: &mut Work, routes: &mut BestRoutes, kind: RouteKind, metric: u32, reached: Reached) {
        let routers = work.view.routers();
        let ospf = self.settings(routers);
        let class = usize::from(kind > RouteKind::OspfIntra) + usize::from(kind > RouteKind::OspfInter);
        // The route that takes this one's place may have a lower distance, or pass a filter that this one fails.
        if !ospf.distances.is_sorted() || !ospf.install.is_empty() || routers.settings[self.device].ospf.len() > 1 {
            work.pin_for(self.device, &reached.support);
        }
        let subject = Subject { prefix: work.entry.prefix, kind, metric, hops: &reached.hops };
        if subject.through(&ospf.install, Attributes { tag: reached.tag, ..Attributes::default() }).is_some() {
            let source = ospf.source.noting("learnt by OSPF");
            let route = Route::new(kind, ospf.distances[class], reached.hops, source, reached.support);
            let route = Route { metric, tag: reached.tag, process: self.process, ..route };
            offer(routers, routes, self.device, route.limited_to(ospf.max_paths));
        }
    }
}

impl Graph {
    pub fn new(routers: &Routers) -> Graph {
        let mut graph = Graph::default();
        let mut member_at = BTreeMap::new();
        for (device, settings) in routers.settings.iter().enumerate() {
            for (process, ospf) in settings.ospf.iter().enumerate() {
                let first = graph.members.len();
                for area in ospf.interfaces.iter().map(|own| own.area).sorted().dedup() {
                    for (index, own) in ospf.interfaces.iter().enumerate().filter(|(_, own)| own.area == area) {
                        let at = (graph.members.len(), index);
                        member_at.entry((device, own.interface)).or_insert(at);
                        own.prefixes.iter().for_each(|subnet| graph.stubs.entry(subnet.trunc()).or_default().push(at));
                    }
                    graph.members.push(Member { instance: graph.instances.len(), area });
                }
                graph.instances.push(Instance { device, process, members: first..graph.members.len() });
            }
        }
        graph.has_areas_that_meet = graph.instances.iter().any(|instance| instance.members.len() > 1);
        graph.adjacencies = vec![vec![]; graph.members.len()];
        let found = graph.find_neighbours(routers, &member_at);
        graph.elect(found, routers);
        graph.find_shared_router_ids(routers);
        graph
    }

    pub fn instance_of(&self, member: usize) -> &Instance {
        &self.instances[self.members[member].instance]
    }

    fn endpoint<'a>(&self, (member, index): MemberInterface, routers: &'a Routers) -> Option<Endpoint<'a>> {
        let instance = self.instance_of(member);
        let ospf = instance.settings(routers);
        let settings = &ospf.interfaces[index];
        let id = (instance.device, settings.interface);
        Some(Endpoint { id, ospf, settings, address: routers.addresses(id).next()? })
    }

    /// Finds each direction between two routers that hear each other, with the member that it leads to.
    fn find_neighbours(
        &mut self,
        routers: &Routers,
        member_at: &BTreeMap<InterfaceId, MemberInterface>,
    ) -> Vec<(usize, Adjacency)> {
        let mut found = Vec::new();
        for (&id @ (device, interface), &(from, near)) in member_at {
            for (index, peer) in routers.wiring.peers(id).iter().enumerate() {
                let Some(&(to, far)) = member_at.get(&peer.id()) else { continue };
                let ends = [(from, near), (to, far)].map(|at| self.endpoint(at, routers));
                let [Some(own), Some(other)] = ends else { continue };
                match own.hears(&other, routers).max(other.hears(&own, routers)) {
                    FilterOutcome::Dropped => continue,
                    FilterOutcome::Passes => {}
                    FilterOutcome::Unknown(source) => {
                        let gap = routers.doubtful_neighbours(Protocol::Ospf, [device, peer.device], source);
                        self.doubts.push((device, gap));
                    }
                }
                let (next_hop, settings, cost) = (other.address.addr().into(), [near, far], own.settings.cost.max(1));
                found.push((to, Adjacency { from, device, interface, peer: index, next_hop, settings, cost }));
            }
        }
        found
    }

    /// Keeps the adjacencies that routes can take. On a broadcast network, those need a designated router.
    fn elect(&mut self, found: Vec<(usize, Adjacency)>, routers: &Routers) {
        let settings = |(member, index): MemberInterface| {
            &self.instances[self.members[member].instance].settings(routers).interfaces[index]
        };
        let electable = found.iter().filter(|(to, way)| settings((*to, way.settings[1])).priority > 0);
        let hears_electable: FxHashSet<_> = electable.map(|(_, way)| (way.from, way.settings[0])).collect();
        let neighbour_counts = found.iter().counts_by(|(_, way)| (way.from, way.settings[0]));
        for (to, way) in found {
            let ends = [(way.from, way.settings[0]), (to, way.settings[1])];
            let [own, its] = ends.map(settings);
            let interface = routers.interface((way.device, way.interface));
            let mut doubt = |kind, what: &str| {
                let why = format!("{}:{} {what}", routers.node(way.device).name, interface.name);
                self.doubts.push((way.device, Gap::new(kind, Protocol::Ospf, why, interface.source)));
            };
            if own.is_point_to_point && neighbour_counts[&ends[0]] > 1 {
                doubt(GapKind::Neighbour, "is point-to-point, but hears several OSPF routers");
            } else if !own.is_point_to_point && own.priority == 0 && its.priority == 0 {
                if !ends.iter().all(|end| hears_electable.contains(end)) {
                    continue;
                }
                let what = "has OSPF priority 0, and a failure may leave it without a designated router";
                doubt(GapKind::OnFailure, what);
            }
            self.adjacencies[to].push(way);
        }
    }

    /// Two routers of one id overwrite each other's announcements, if OSPF joins them.
    fn find_shared_router_ids(&mut self, routers: &Routers) {
        let mut domains = UnionFind::new(routers.settings.len());
        for adjacency in self.adjacencies.iter().flatten() {
            domains.union(adjacency.device, adjacency.peer(routers).device);
        }
        let processes = self.instances.iter().map(|instance| (instance.device, instance.settings(routers)));
        let ids =
            processes.filter(|(_, ospf)| ospf.router_id != 0).unique_by(|(device, ospf)| (*device, ospf.router_id));
        for (device, ospf) in ids.duplicates_by(|(device, ospf)| (domains.find(*device), ospf.router_id)) {
            let why = format!("several routers have the OSPF router id {}", Ipv4Addr::from(ospf.router_id));
            self.doubts.push((device, Gap::new(GapKind::Unread, Protocol::Ospf, why, ospf.source)));
        }
    }
}

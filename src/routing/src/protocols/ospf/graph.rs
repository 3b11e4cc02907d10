//! The graph of OSPF's processes, areas and adjacencies, which is the same in every state of the links.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::ops::Range;

use ipnet::Ipv4Net;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use samefate_device::routing::policy::{Attributes, Subject};
use samefate_device::routing::{Gap, GapKind, Ospf, Protocol, RouteKind};

use super::neighbours::Endpoint;
use super::virtual_links::Virtual;
use crate::links::{DeviceId, Routers};
use crate::solver::{Adjacency, BestRoutes, Reached, Route, Work, offer};

pub const BACKBONE: u32 = 0;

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
pub type MemberInterface = (usize, usize);

#[derive(Default)]
pub struct Graph {
    pub instances: Vec<Instance>,
    pub members: Vec<Member>,
    pub adjacencies: Vec<Vec<Adjacency>>,
    /// Each subnet, with the interfaces that announce it.
    pub stubs: FxHashMap<Ipv4Net, Vec<MemberInterface>>,
    pub virtual_links: Vec<Virtual>,
    pub doubts: Vec<(DeviceId, Gap)>,
    pub has_areas_that_meet: bool,
    /// The members of not-so-stubby areas.
    pub in_nssa: Vec<usize>,
    /// The interfaces of the routers that announce the highest cost.
    pub drained: Vec<MemberInterface>,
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
                let backbone = ospf.virtual_links.first().map(|_| BACKBONE);
                for area in ospf.interfaces.iter().map(|own| own.area).chain(backbone).sorted().dedup() {
                    for (index, own) in ospf.interfaces.iter().enumerate().filter(|(_, own)| own.area == area) {
                        let at = (graph.members.len(), index);
                        graph.drained.extend(ospf.max_metric.map(|_| at));
                        member_at.entry((device, own.interface)).or_insert(at);
                        own.prefixes.iter().for_each(|subnet| graph.stubs.entry(subnet.trunc()).or_default().push(at));
                    }
                    graph.in_nssa.extend(ospf.nssa(area).map(|_| graph.members.len()));
                    graph.members.push(Member { instance: graph.instances.len(), area });
                }
                graph.instances.push(Instance { device, process, members: first..graph.members.len() });
            }
        }
        graph.has_areas_that_meet = graph.instances.iter().any(|instance| instance.members.len() > 1);
        graph.adjacencies = vec![vec![]; graph.members.len()];
        let found = graph.find_neighbours(routers, &member_at);
        graph.elect(found, routers);
        graph.find_virtual_links(routers);
        graph.find_shared_router_ids(routers);
        graph
    }

    pub fn instance_of(&self, member: usize) -> &Instance {
        &self.instances[self.members[member].instance]
    }

    pub fn member_in(&self, instance: usize, area: u32) -> Option<usize> {
        self.instances[instance].members.clone().find(|&member| self.members[member].area == area)
    }

    pub fn endpoint<'a>(&self, (member, index): MemberInterface, routers: &'a Routers) -> Option<Endpoint<'a>> {
        let instance = self.instance_of(member);
        let ospf = instance.settings(routers);
        let settings = &ospf.interfaces[index];
        let id = (instance.device, settings.interface);
        Some(Endpoint { id, ospf, settings, address: routers.sending_address(id)? })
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

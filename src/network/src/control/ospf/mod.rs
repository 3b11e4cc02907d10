//! OSPF, after RFC 2328, with border routers as in RFC 3509.

mod external;
mod focus;
mod internal;

use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::OnceLock;

use ipnet::Ipv4Net;
use itertools::Itertools;
use rustc_hash::FxHashMap;

pub(super) use external::offer_external;
pub(super) use internal::{offer_in_focus, offer_internal};

use super::policy::Subject;
use super::route::{Kind, Route, Table, offer};
use super::shortest::{Adjacency, Reached};
use super::solve::Work;
use super::speaker::{Ospf, OspfInterface, Speaker};
use super::{addresses, protocol_packet};
use crate::topology::{DeviceId, Topology};

const BACKBONE: u32 = 0;
const IP_PROTOCOL: u128 = 89;
const ALL_ROUTERS: Ipv4Addr = Ipv4Addr::new(224, 0, 0, 5);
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
        for (&(device, interface), &(from, near)) in member_at.iter().sorted() {
            for (index, peer) in topology.peers(device, interface).iter().enumerate() {
                let Some(&(to, far)) = member_at.get(&(peer.device, peer.interface)) else { continue };
                let ends = [(from, near), (to, far)].map(|(member, index)| {
                    let instance = &graph.instances[graph.members[member].instance];
                    let ospf = instance.settings(speakers);
                    let settings = &ospf.interfaces[index];
                    let address = addresses(topology.interface(instance.device, settings.interface)).next();
                    Some(End { speaker: &speakers[instance.device], ospf, settings, address: address? })
                });
                let [Some(own), Some(other)] = &ends else { continue };
                if own.hears(other) && other.hears(own) {
                    let (next_hop, cost) = (other.address.addr().into(), own.settings.cost.max(1));
                    let adjacency =
                        Adjacency { from, device, interface, peer: index, next_hop, settings: [near, far], cost };
                    graph.adjacencies[to].push(adjacency);
                }
            }
        }
        graph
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

/// One end of a would-be adjacency.
struct End<'a> {
    speaker: &'a Speaker,
    ospf: &'a Ospf,
    settings: &'a OspfInterface,
    address: Ipv4Net,
}

impl End<'_> {
    fn hears(&self, other: &End) -> bool {
        let terms = |end: &End| {
            let OspfInterface { area, terms, is_point_to_point, .. } = *end.settings;
            (area, terms, is_point_to_point, end.ospf.stub_cost(area).is_some())
        };
        let (own, its) = (self.settings, other.settings);
        let lets_in =
            |to| self.speaker.lets_in(own.interface, &protocol_packet(IP_PROTOCOL, other.address.addr(), to, [0; 2]));
        let is_alone = own.is_point_to_point;
        !own.is_passive
            && terms(self) == terms(other)
            && (own.ignores_mtu || own.mtu.zip(its.mtu).is_none_or(|(own, its)| its <= own))
            && self.address.contains(&other.address.addr())
            && (is_alone || self.address.trunc() == other.address.trunc())
            // Two routers of no priority need a third on their segment.
            && (is_alone || !(own.has_no_priority && its.has_no_priority) || self.address.prefix_len() < 30)
            && lets_in(ALL_ROUTERS)
            && (is_alone || lets_in(self.address.addr()))
    }
}

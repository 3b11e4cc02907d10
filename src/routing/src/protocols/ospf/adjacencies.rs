//! The adjacencies that OSPF's routes can take over each subnet.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::routing::{FilterOutcome, Gap, GapKind, Protocol};

use super::graph::{Graph, MemberInterface};
use crate::links::{InterfaceId, Routers};
use crate::solver::Adjacency;

/// One direction between two routers that agree.
pub struct Candidate {
    /// The member that it leads to.
    to: usize,
    way: Adjacency,
    /// The two hear each other's hellos. Otherwise only a designated router can join them.
    are_neighbours: bool,
}

impl Candidate {
    fn ends(&self) -> [MemberInterface; 2] {
        [(self.way.from, self.way.settings[0]), (self.to, self.way.settings[1])]
    }
}

impl Graph {
    pub(super) fn find_neighbours(
        &mut self,
        routers: &Routers,
        member_at: &BTreeMap<InterfaceId, MemberInterface>,
    ) -> Vec<Candidate> {
        let mut found = Vec::new();
        for (&id @ (device, interface), &(from, near)) in member_at {
            for (index, peer) in routers.wiring.peers(id).iter().enumerate() {
                let Some(&(to, far)) = member_at.get(&peer.id()) else { continue };
                let ends = [(from, near), (to, far)].map(|at| self.endpoint(at, routers));
                let [Some(own), Some(other)] = ends else { continue };
                let greeting = own.greets(&other, routers);
                let are_neighbours = greeting != FilterOutcome::Dropped;
                let outcome = match are_neighbours {
                    true => greeting.max(own.hears(&other, routers)).max(other.hears(&own, routers)),
                    false if own.settings.is_point_to_point => continue,
                    false if own.agrees_with(&other, routers) && other.agrees_with(&own, routers) => {
                        FilterOutcome::Passes
                    }
                    false => continue,
                };
                match outcome {
                    FilterOutcome::Dropped => continue,
                    FilterOutcome::Passes => {}
                    FilterOutcome::Unknown(source) => {
                        let gap = routers.doubtful_neighbours(Protocol::Ospf, [device, peer.device], source);
                        self.doubts.push((device, gap));
                    }
                }
                let (next_hop, settings, cost) = (other.address.addr().into(), [near, far], own.cost_to(&other));
                let way = Adjacency { from, device, interface, peer: index, next_hop, settings, cost };
                found.push(Candidate { to, way, are_neighbours });
            }
        }
        found
    }

    /// Keeps the adjacencies that routes can take. Unless the network is point-to-point, those need a designated router.
    pub(super) fn elect(&mut self, found: Vec<Candidate>, routers: &Routers) {
        let settings = |(member, index): MemberInterface| {
            &self.instances[self.members[member].instance].settings(routers).interfaces[index]
        };
        let neighbours = found.iter().filter(|candidate| candidate.are_neighbours).map(Candidate::ends);
        let neighbour_counts = neighbours.clone().counts_by(|[near, _]| near);
        let mut electable: FxHashMap<_, Vec<_>> = FxHashMap::default();
        neighbours
            .filter(|&[_, far]| settings(far).priority > 0)
            .for_each(|[near, far]| electable.entry(near).or_default().push(far));
        let heard_by = |end| electable.get(&end).map_or(&[][..], Vec::as_slice);
        for candidate in found {
            let (ends, way) = (candidate.ends(), candidate.way);
            let [own, its] = ends.map(settings);
            let interface = routers.interface((way.device, way.interface));
            let mut doubt = |kind, what: &str| {
                let why = format!("{}:{} {what}", routers.node(way.device).name, interface.name);
                self.doubts.push((way.device, Gap::new(kind, Protocol::Ospf, why, interface.source)));
            };
            let are_followers = own.priority == 0 && its.priority == 0;
            if own.is_point_to_point {
                if !own.is_multipoint && neighbour_counts.get(&ends[0]) > Some(&1) {
                    doubt(GapKind::Neighbour, "is point-to-point, but hears several OSPF routers");
                }
            } else if !candidate.are_neighbours && !are_followers {
                if ends.iter().all(|end| neighbour_counts.contains_key(end)) {
                    doubt(GapKind::Neighbour, "and a router that it doesn't hear may not agree on a designated router");
                }
                continue;
            } else if are_followers {
                if !heard_by(ends[0]).iter().any(|leader| heard_by(ends[1]).contains(leader)) {
                    continue;
                }
                doubt(
                    GapKind::OnFailure,
                    "has OSPF priority 0, and a failure may leave it without a designated router",
                );
                let has_one_destination =
                    routers.tunnel((way.device, way.interface)).is_some_and(|end| end.destination.is_some());
                if has_one_destination {
                    doubt(GapKind::Neighbour, "has OSPF next hops that its tunnel reaches only through the hub");
                }
            }
            self.adjacencies[candidate.to].push(way);
        }
    }
}

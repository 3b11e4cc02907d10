//! Which routers are configured as each other's BGP neighbours, and which of them can reach each other.

use std::net::Ipv4Addr;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use samefate_hsa::{Header, Source};

use super::connection::{self, Segment};
use crate::control::converged::View;
use crate::control::filters::Outcome;
use crate::control::route::{Basis, ipv4, next_hop};
use crate::control::speaker::{Bgp, Gap, GapKind, Neighbour, Protocol, Speaker};
use crate::control::{Plane, addresses};
use crate::routing::Via;
use crate::topology::{DeviceId, Down, Topology};

/// One end of a peering.
#[derive(Clone, Copy, Debug)]
pub struct Side {
    pub device: DeviceId,
    /// The place of the other end in this router's list.
    neighbour: usize,
    /// What the other end calls it, and the interface that has this address.
    pub address: Ipv4Addr,
    pub interface: usize,
    /// What its packets start with.
    pub ttl: u8,
}

#[derive(Default)]
pub struct Peerings {
    pub all: Vec<[Side; 2]>,
    /// Each address, with the devices and interfaces that have it.
    pub owners: FxHashMap<Ipv4Addr, Vec<(DeviceId, usize)>>,
    may_use_default: bool,
    /// Some device has a packet filter.
    pub(super) may_be_filtered: bool,
}

pub struct Session {
    pub is_up: bool,
    /// The line that may keep it down all the same.
    doubt: Option<Source>,
    pub basis: Basis,
}

impl Side {
    /// Its router's settings, and those for the other end.
    pub fn settings<'a>(&self, plane: &'a Plane) -> Option<(&'a Bgp, &'a Neighbour)> {
        let bgp = plane.speakers[self.device].bgp.as_ref()?;
        Some((bgp, bgp.neighbours.get(self.neighbour)?))
    }
}

impl Peerings {
    pub fn new(topology: &Topology, speakers: &[Speaker]) -> Peerings {
        let mut owners: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (device, node) in topology.nodes.iter().enumerate() {
            for (index, interface) in node.interfaces.iter().enumerate() {
                addresses(interface).for_each(|it| owners.entry(it.addr()).or_default().push((device, index)));
            }
        }
        // By router and the router that it names: the other end, as this one has it.
        let mut named: FxHashMap<(DeviceId, DeviceId), Vec<_>> = FxHashMap::default();
        for (device, bgp) in speakers.iter().enumerate().filter_map(|(device, it)| Some((device, it.bgp.as_ref()?))) {
            for (index, neighbour) in bgp.neighbours.iter().enumerate() {
                for &(other, interface) in owners.get(&neighbour.address).into_iter().flatten() {
                    let is_it = |its: &Bgp| its.asn == neighbour.asn && its.router_id != bgp.router_id;
                    if speakers[other].bgp.as_ref().is_some_and(is_it) {
                        named.entry((device, other)).or_default().push((index, neighbour, interface));
                    }
                }
            }
        }
        let mut all = Vec::new();
        for (&(a, b), of_a) in named.iter().filter(|((a, b), _)| a < b).sorted_by_key(|it| it.0) {
            let pairs = of_a.iter().cartesian_product(named.get(&(b, a)).into_iter().flatten());
            all.extend(pairs.filter(|(to_b, to_a)| agree(to_b.1, to_a.1)).map(|(to_b, to_a)| {
                [
                    Side { device: a, neighbour: to_b.0, address: to_a.1.address, interface: to_a.2, ttl: to_b.1.ttl },
                    Side { device: b, neighbour: to_a.0, address: to_b.1.address, interface: to_b.2, ttl: to_a.1.ttl },
                ]
            }));
        }
        let may_use_default = speakers.iter().flat_map(|speaker| &speaker.bgp).any(Bgp::may_have_distant_next_hops);
        let may_be_filtered = speakers.iter().any(|speaker| speaker.filters.is_some());
        Peerings { all, owners, may_use_default, may_be_filtered }
    }

    pub fn source(&self, peering: usize, plane: &Plane) -> Source {
        self.all.get(peering).and_then(|it| it[0].settings(plane)).map(|it| it.1.source).unwrap_or_default()
    }

    /// Whether a session or a next hop may lie beyond the connected subnets, and so resolve through a default route.
    pub fn may_use_default(&self) -> bool {
        self.may_use_default
    }

    /// Every address that a session or a BGP route may have to look up.
    pub fn next_hops(&self, plane: &Plane) -> Vec<Ipv4Addr> {
        let mut all = self.all.iter().flatten().map(|side| side.address).collect_vec();
        for (device, speaker) in plane.speakers.iter().enumerate() {
            let Some(bgp) = &speaker.bgp else { continue };
            all.extend(bgp.stated_next_hops());
            // A route that a router originates keeps the next hop that it has there.
            all.extend(speaker.statics.iter().filter_map(|route| match &route.via {
                Via::Direct(hop) => next_hop(hop),
                Via::Recursive(address) => ipv4(*address),
            }));
            let peers =
                (0..plane.topology.nodes[device].interfaces.len()).flat_map(|it| plane.topology.peers(device, it));
            all.extend(
                peers.flat_map(|it| addresses(plane.topology.interface(it.device, it.interface))).map(|it| it.addr()),
            );
        }
        all.into_iter().sorted().dedup().collect()
    }

    pub fn sessions(&self, view: View) -> Vec<Session> {
        let session = |&[a, b]: &[Side; 2]| {
            let mut basis = Basis::default();
            let mut outcome = connection::open(view, a, b, &mut basis);
            if outcome != Outcome::Passes {
                outcome = outcome.min(connection::open(view, b, a, &mut basis));
            }
            Session { is_up: outcome != Outcome::Dropped, doubt: outcome.doubt(), basis }
        };
        self.all.iter().map(session).collect()
    }

    /// The sessions that may not come up, or not stay up.
    pub fn doubts(&self, plane: &Plane) -> Vec<(DeviceId, Gap)> {
        let mut doubts = self.reachable_limits(plane);
        if self.all.is_empty() {
            return doubts;
        }
        let is_unsure =
            |&device: &DeviceId| plane.speakers[device].filters.as_ref().is_some_and(|it| it.may_be_unknown());
        let unsure: Vec<DeviceId> = (0..plane.speakers.len()).into_par_iter().filter(is_unsure).collect();
        if unsure.is_empty() && plane.doubtful_tunnels.is_empty() {
            return doubts;
        }
        let unsure =
            unsure.into_iter().map(|device| (&plane.speakers[device], plane.checkpoints(device))).collect_vec();
        let state = plane.converge(Down::default(), false);
        for (&sides, session) in self.all.iter().zip(state.sessions()) {
            let devices = sides.map(|side| side.device);
            // After a failure, a session that crosses other routers may take any path.
            let elsewhere = || {
                is_distant(sides, plane).then_some(())?;
                packets_between(sides).cartesian_product(&unsure).find_map(|(packet, (speaker, checkpoints))| {
                    checkpoints.of_session(devices, true).find_map(|at| speaker.outcome(at, &packet).doubt())
                })
            };
            let Some(source) = session.doubt.or_else(elsewhere) else { continue };
            let kind = if session.doubt.is_some() { GapKind::Neighbour } else { GapKind::OnFailure };
            let gap = Gap {
                kind,
                ..crate::control::gaps::of_doubtful_neighbours(Protocol::Bgp, &plane.topology, devices, source)
            };
            doubts.extend(devices.map(|device| (device, gap.clone())));
        }
        doubts
    }

    /// The limits on prefixes that those of the snapshot itself could exceed.
    fn reachable_limits(&self, plane: &Plane) -> Vec<(DeviceId, Gap)> {
        let carried = plane.catalogue.entries.iter().filter(|entry| entry.carriers.contains(&Protocol::Bgp)).count();
        let mut doubts = Vec::new();
        for (sides, side) in self.all.iter().flat_map(|sides| sides.map(|side| (sides, side))) {
            let Some((_, neighbour)) = side.settings(plane) else { continue };
            if let Some(limit) = neighbour.max_prefixes.filter(|&limit| (limit as usize) < carried) {
                let (name, address) = (&plane.topology.nodes[side.device].name, neighbour.address);
                let why = format!(
                    "{name} drops its session with {address} above {limit} prefixes, and BGP may carry {carried}"
                );
                let gap = Gap { kind: GapKind::Neighbour, why, source: neighbour.source, enters: vec![Protocol::Bgp] };
                doubts.extend(sides.map(|side| (side.device, gap.clone())));
            }
        }
        doubts
    }
}

/// Whether two ends accept each other's password and hold time.
fn agree(a: &Neighbour, b: &Neighbour) -> bool {
    a.key == b.key && a.timers.hold >= b.timers.min_hold && b.timers.hold >= a.timers.min_hold
}

/// Whether the packets of either end may cross other routers.
pub fn is_distant(sides: [Side; 2], plane: &Plane) -> bool {
    sides.iter().filter_map(|side| side.settings(plane)).any(|(_, neighbour)| neighbour.may_be_distant)
}

/// All that a filter is ever asked about for one session.
pub fn packets_between([a, b]: [Side; 2]) -> impl Iterator<Item = Header> {
    [(a, b), (b, a)].into_iter().flat_map(|(from, to)| Segment::all().map(move |it| it.packet(from, to)))
}

//! Which routers may have routes that can't be computed, and why.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use ipnet::Ipv4Net;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use samefate_hsa::Source;

use super::outside::Outside;
use super::speaker::{Gap, GapKind, Learnt, Ospf, Protocol};
use super::{Plane, addresses};
use crate::routing::Via;
use crate::topology::{DeviceId, Topology};
pub use samefate_device::routing::UnknownRoutes as Unseen;

/// For two routers that hear each other only if a line lets their packets pass.
pub(super) fn of_doubtful_neighbours(
    protocol: Protocol,
    topology: &Topology,
    devices: [DeviceId; 2],
    source: Source,
) -> Gap {
    let names = devices.iter().map(|&device| &topology.nodes[device].name).sorted().join(" and ");
    let why = format!("{names} may not become {protocol} neighbours, as the fate of their packets is not known");
    Gap { kind: GapKind::Neighbour, why, source, enters: vec![protocol] }
}

type Vertex = (DeviceId, Protocol);

/// By device: with every link up, and with some down.
pub(super) fn unseen(plane: &Plane) -> [Vec<Option<Unseen>>; 2] {
    let outside = Outside::new(plane);
    let stated = plane
        .speakers
        .iter()
        .enumerate()
        .flat_map(|(it, speaker)| speaker.gaps.iter().map(move |gap| (it, gap.clone())));
    let found =
        (0..plane.speakers.len()).flat_map(|device| outside.gaps(device).into_iter().map(move |gap| (device, gap)));
    let gaps = stated
        .chain(found)
        .chain(plane.doubts.iter().cloned())
        .chain(shared_router_ids(plane))
        .map(|(device, gap)| (device, Arc::new(gap)))
        .sorted_by_key(|it| it.1.kind)
        .collect_vec();
    if gaps.is_empty() {
        return [(); 2].map(|()| vec![None; plane.speakers.len()]);
    }
    let spared = outside.spared();
    let hearers = hearers(plane, &gaps);
    [false, true].map(|has_failures| {
        let mut reasons: Vec<Option<Arc<Gap>>> = vec![None; plane.speakers.len()];
        let mut seen = FxHashSet::default();
        let counted = gaps.iter().filter(|it| has_failures || it.1.kind != GapKind::OnFailure);
        // A line that is not read could lead anywhere. Routes that a router only hears of lead to another router.
        let is_unread = |gap: &Gap| matches!(gap.kind, GapKind::Unread | GapKind::OnFailure);
        let unread: FxHashSet<DeviceId> = counted.clone().filter(|it| is_unread(&it.1)).map(|it| it.0).collect();
        for (_, of_kind) in &counted.chunk_by(|it| it.1.kind) {
            let mut pending = VecDeque::new();
            for (device, gap) in of_kind {
                reasons[*device].get_or_insert(gap.clone());
                pending.extend(gap.enters.iter().map(|&protocol| ((*device, protocol), gap)));
            }
            while let Some((vertex, gap)) = pending.pop_front() {
                if seen.insert(vertex) {
                    reasons[vertex.0].get_or_insert(gap.clone());
                    let heard = hearers.get(&vertex).into_iter().flatten().copied();
                    pending.extend(heard.chain(leaning_on(plane, vertex.0, gap.kind)).map(|next| (next, gap)));
                }
            }
        }
        let describe = |(device, gap): (DeviceId, Option<Arc<Gap>>)| {
            let gap = gap?;
            let spared = if gap.kind == GapKind::Outside { spared[device].clone() } else { Arc::new([]) };
            Some(Unseen { gap, exits: (!unread.contains(&device)).then(|| outside.exits(device)), spared })
        };
        reasons.into_iter().enumerate().map(describe).collect()
    })
}

/// The protocols in which what a router announces rests on any route of its table, whichever protocol brought it.
fn leaning_on(plane: &Plane, device: DeviceId, kind: GapKind) -> Vec<Vertex> {
    let speaker = &plane.speakers[device];
    // The snapshot's own subnets, which carry its sessions, are not announced from outside.
    let is_unread = kind != GapKind::Outside;
    let is_own = |prefix: Ipv4Net, anywhere: bool| {
        let Some(entry) = plane.catalogue.id(prefix).map(|id| &plane.catalogue.entries[id]) else { return false };
        entry.connected.iter().any(|it| anywhere || it.0 == device)
            || speaker
                .statics
                .iter()
                .any(|it| it.prefix == prefix && it.distance == 1 && matches!(it.via, Via::Direct(_)))
    };
    let in_bgp = speaker.bgp.as_ref().is_some_and(|bgp| {
        bgp.networks.iter().any(|it| !is_own(it.0, !is_unread))
            || is_unread && bgp.neighbours.iter().any(|it| it.may_be_distant)
    });
    let in_ospf = speaker.ospf.iter().any(|ospf| ospf.default.as_ref().is_some_and(|it| !it.is_always));
    let is_attached = |address: IpAddr| {
        let mut subnets = plane.topology.nodes[device].interfaces.iter().flat_map(|it| &it.addresses);
        subnets.any(|it| it.contains(&address))
    };
    // A static route may give way to an unknown one, or resolve through it.
    let has_loose_static = speaker
        .statics
        .iter()
        .any(|it| it.distance > 1 && is_unread || matches!(it.via, Via::Recursive(address) if !is_attached(address)));
    let with_statics = speaker.redistributions().filter(|it| has_loose_static && it.1.from == Learnt::Static);
    let protocols = [in_bgp.then_some(Protocol::Bgp), in_ospf.then_some(Protocol::Ospf)].into_iter().flatten();
    protocols.chain(with_statics.map(|it| it.0)).map(|protocol| (device, protocol)).collect()
}

/// By device: whether what it announces may reach a router that has routes we can't see, or its neighbour outside.
pub(super) fn overheard(plane: &Plane) -> Vec<bool> {
    let mut overheard = vec![false; plane.speakers.len()];
    let mut pending: Vec<Vertex> = Vec::new();
    for device in 0..plane.speakers.len() {
        let Some(unseen) = plane.unseen(device, false) else { continue };
        let is_outside = unseen.gap.kind == GapKind::Outside;
        let protocols = [Protocol::Ospf, Protocol::Rip, Protocol::Bgp].into_iter();
        pending.extend(protocols.filter(|it| !is_outside || unseen.gap.enters.contains(it)).map(|it| (device, it)));
    }
    if pending.is_empty() {
        return overheard;
    }
    let edges = hearers(plane, &[]).into_iter().flat_map(|(from, all)| all.into_iter().map(move |to| (to, from)));
    let mut senders = edges.into_group_map();
    for (device, speaker) in plane.speakers.iter().enumerate() {
        let connected = plane.topology.nodes[device].interfaces.iter().flat_map(addresses).map(|it| it.trunc());
        let own: FxHashSet<_> = speaker.statics.iter().map(|it| it.prefix).chain(connected).collect();
        // A `network` passes on the metric of a learnt route.
        if speaker.bgp.iter().flat_map(|it| &it.networks).any(|it| !own.contains(&it.0)) {
            senders
                .entry((device, Protocol::Bgp))
                .or_default()
                .extend([(device, Protocol::Ospf), (device, Protocol::Rip)]);
        }
    }
    while let Some(vertex) = pending.pop() {
        overheard[vertex.0] = true;
        pending.extend(senders.remove(&vertex).into_iter().flatten());
    }
    overheard
}

/// Two routers of one id overwrite each other's announcements, if OSPF joins them.
fn shared_router_ids(plane: &Plane) -> Vec<(DeviceId, Gap)> {
    let mut domains = petgraph::unionfind::UnionFind::new(plane.speakers.len());
    for it in plane.ospf.adjacencies.iter().flatten() {
        domains.union(it.device, plane.topology.peers(it.device, it.interface)[it.peer].device);
    }
    let processes =
        plane.speakers.iter().enumerate().flat_map(|(device, it)| it.ospf.iter().map(move |it| (device, it)));
    let ids = processes.filter(|it| it.1.router_id != 0).unique_by(|(device, ospf)| (*device, ospf.router_id));
    let gap = |(device, ospf): (DeviceId, &Ospf)| {
        let why = format!("several routers have the OSPF router id {}", Ipv4Addr::from(ospf.router_id));
        (device, Gap { kind: GapKind::Unread, why, source: ospf.source, enters: vec![Protocol::Ospf] })
    };
    ids.duplicates_by(|(device, ospf)| (domains.find(*device), ospf.router_id)).map(gap).collect()
}

/// Who may hear what each router knows in each protocol.
fn hearers(plane: &Plane, gaps: &[(DeviceId, Arc<Gap>)]) -> FxHashMap<Vertex, Vec<Vertex>> {
    let mut hearers: FxHashMap<Vertex, Vec<Vertex>> = FxHashMap::default();
    let mut add = |from: Vertex, to: Vertex| hearers.entry(from).or_default().push(to);
    for (protocol, adjacencies) in [(Protocol::Ospf, &plane.ospf.adjacencies), (Protocol::Rip, &plane.rip.adjacencies)]
    {
        for it in adjacencies.iter().flatten() {
            add((plane.topology.peers(it.device, it.interface)[it.peer].device, protocol), (it.device, protocol));
        }
    }
    for (device, speaker) in plane.speakers.iter().enumerate() {
        for (into, redistribution) in speaker.redistributions() {
            redistribution.from.protocol().into_iter().for_each(|from| add((device, from), (device, into)));
        }
        let Some(bgp) = &speaker.bgp else { continue };
        let owners = bgp.neighbours.iter().filter_map(|it| plane.peerings.owners.get(&it.address)).flatten();
        owners.for_each(|owner| add((owner.0, Protocol::Bgp), (device, Protocol::Bgp)));
        // A default route from outside can make a router originate one.
        if speaker.ospf.iter().any(|ospf| ospf.default.as_ref().is_some_and(|it| !it.is_always)) {
            add((device, Protocol::Bgp), (device, Protocol::Ospf));
        }
    }
    for (device, gap) in gaps.iter().filter(|it| it.1.kind != GapKind::Outside) {
        // A line that is not read could make neighbours of any routers that share a subnet.
        let peers =
            (0..plane.topology.nodes[*device].interfaces.len()).flat_map(|it| plane.topology.peers(*device, it));
        for (peer, &protocol) in peers.cartesian_product(&gap.enters) {
            if protocol != Protocol::Bgp && plane.speakers[peer.device].runs(protocol) {
                add((*device, protocol), (peer.device, protocol));
            }
        }
        // Its sessions, and the next hops of its BGP routes, may rest on the routes that it is not known to have.
        for &protocol in gap.enters.iter().filter(|_| plane.speakers[*device].runs(Protocol::Bgp)) {
            add((*device, protocol), (*device, Protocol::Bgp));
        }
    }
    hearers
}

//! Follows each gap to the routers that may hear of the routes that it hides.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use samefate_device::routing::{Gap, GapKind, Protocol, RouteSource, Static, UnknownRoutes, Via};

use super::leaks::imported_tables;
use super::outside::Outside;
use super::owners::Owners;
use crate::links::DeviceId;
use crate::solver::Solver;

/// What one router knows in one protocol.
type Vertex = (DeviceId, Protocol);

/// Each device's unknown routes, first with every link up and then with some down. `doubts` are the gaps that the
/// protocols and tunnels have found.
pub fn unknown_routes(solver: &Solver, doubts: &[(DeviceId, Gap)]) -> [Vec<Option<UnknownRoutes>>; 2] {
    let (outside, routers) = (Outside::new(solver), &solver.routers);
    let stated = routers.devices().flat_map(|at| routers.settings[at].gaps.iter().map(move |gap| (at, gap.clone())));
    let found = routers.devices().flat_map(|at| outside.gaps(at).into_iter().map(move |gap| (at, gap)));
    let gaps = stated.chain(found).chain(doubts.iter().cloned()).map(|(device, gap)| (device, Arc::new(gap)));
    let gaps = gaps.sorted_by_key(|(_, gap)| gap.kind).collect_vec();
    if gaps.is_empty() {
        return [(); 2].map(|()| vec![None; routers.settings.len()]);
    }
    let (spared, hearers) = (outside.spared(), hearers(solver, &gaps));
    [false, true].map(|has_failures| {
        let mut reasons: Vec<Option<Arc<Gap>>> = vec![None; routers.settings.len()];
        let mut seen = FxHashSet::default();
        let counted = gaps.iter().filter(|(_, gap)| has_failures || gap.kind != GapKind::OnFailure);
        // A line that is not read could lead anywhere. Routes that a router only hears of lead to another router.
        let unread = counted.clone().filter(|(_, gap)| matches!(gap.kind, GapKind::Unread | GapKind::OnFailure));
        let unread: FxHashSet<DeviceId> = unread.map(|&(device, _)| device).collect();
        for (_, of_kind) in &counted.chunk_by(|(_, gap)| gap.kind) {
            let mut pending = VecDeque::new();
            for (device, gap) in of_kind {
                reasons[*device].get_or_insert(gap.clone());
                pending.extend(gap.enters.iter().map(|&protocol| ((*device, protocol), gap)));
            }
            while let Some((vertex @ (device, _), gap)) = pending.pop_front() {
                if seen.insert(vertex) {
                    reasons[device].get_or_insert(gap.clone());
                    let heard = hearers.get(&vertex).into_iter().flatten().copied();
                    let own = following_table(solver, device, gap.kind).into_iter().map(|protocol| (device, protocol));
                    pending.extend(heard.chain(own).map(|next| (next, gap)));
                }
            }
        }
        let describe = |(device, gap): (DeviceId, Option<Arc<Gap>>)| {
            let gap = gap?;
            let spared = if gap.kind == GapKind::Outside { spared[device].clone() } else { Arc::new([]) };
            Some(UnknownRoutes { gap, exits: (!unread.contains(&device)).then(|| outside.exits(device)), spared })
        };
        reasons.into_iter().enumerate().map(describe).collect()
    })
}

/// The protocols in which what a router announces rests on any route of its table, whichever protocol brought it.
fn following_table(solver: &Solver, device: DeviceId, kind: GapKind) -> Vec<Protocol> {
    let following = solver.dynamic_protocols().filter(|(_, protocol)| protocol.follows_table(solver, device, kind));
    let mut protocols = following.map(|(id, _)| id).collect_vec();
    let (routers, settings) = (&solver.routers, &solver.routers.settings[device]);
    let is_attached =
        |address: IpAddr| routers.interfaces(device).any(|id| routers.interface(id).is_on_subnet(address));
    // A static route may give way to an unknown one, or resolve through it.
    let is_loose = |route: &Static| {
        route.distance > 1 && kind != GapKind::Outside
            || matches!(route.via, Via::Recursive(address) if !is_attached(address))
    };
    if settings.statics.iter().any(is_loose) {
        let of_statics = settings.redistributions().filter(|(_, taken)| taken.from == RouteSource::Static);
        protocols.extend(of_statics.map(|(into, _)| into));
    }
    protocols
}

/// Tells for each device whether what it announces may reach a router that has unknown routes, or that router's
/// neighbour outside the snapshot. `unknown` is with every link up.
pub fn overheard(solver: &Solver, unknown: &[Option<UnknownRoutes>]) -> Vec<bool> {
    let routers = &solver.routers;
    let ids = solver.dynamic_protocols().map(|(id, _)| id).collect_vec();
    let mut overheard = vec![false; routers.settings.len()];
    let mut pending: Vec<Vertex> = Vec::new();
    for (device, routes) in unknown.iter().enumerate() {
        let Some(UnknownRoutes { gap, .. }) = routes else { continue };
        let protocols = if gap.kind == GapKind::Outside { &gap.enters } else { &ids };
        pending.extend(protocols.iter().map(|&protocol| (device, protocol)));
    }
    if pending.is_empty() {
        return overheard;
    }
    let edges = hearers(solver, &[]).into_iter().flat_map(|(from, all)| all.into_iter().map(move |to| (to, from)));
    let mut senders = edges.into_group_map();
    for (device, settings) in routers.settings.iter().enumerate() {
        let connected = routers.addresses_of(device).map(|address| address.trunc());
        let own: FxHashSet<_> = settings.statics.iter().map(|route| route.prefix).chain(connected).collect();
        // A network that BGP announces takes on the metric of a learnt route.
        if settings.bgp.iter().flat_map(|bgp| &bgp.networks).any(|(prefix, _)| !own.contains(prefix)) {
            senders.entry((device, Protocol::Bgp)).or_default().extend(ids.iter().map(|&id| (device, id)));
        }
    }
    while let Some(vertex @ (device, _)) = pending.pop() {
        overheard[device] = true;
        pending.extend(senders.remove(&vertex).into_iter().flatten());
    }
    overheard
}

/// Who may hear what each router knows in each protocol.
fn hearers(solver: &Solver, gaps: &[(DeviceId, Arc<Gap>)]) -> FxHashMap<Vertex, Vec<Vertex>> {
    let (routers, owners) = (&solver.routers, Owners::new(&solver.routers));
    let mut hearers: FxHashMap<Vertex, Vec<Vertex>> = FxHashMap::default();
    let mut add = |from: Vertex, to: Vertex| hearers.entry(from).or_default().push(to);
    for (id, protocol) in solver.dynamic_protocols() {
        for adjacency in protocol.adjacencies().iter().flatten() {
            add((adjacency.peer(routers).device, id), (adjacency.device, id));
        }
    }
    for (device, settings) in routers.settings.iter().enumerate() {
        for (into, redistribution) in settings.redistributions() {
            redistribution.from.protocol().into_iter().for_each(|from| add((device, from), (device, into)));
        }
        let Some(bgp) = &settings.bgp else { continue };
        let neighbours = bgp.neighbours.iter().flat_map(|neighbour| owners.of(device, neighbour.address));
        let senders = neighbours.map(|(owner, _)| owner).chain(imported_tables(routers, device));
        senders.for_each(|sender| add((sender, Protocol::Bgp), (device, Protocol::Bgp)));
        // A default route from outside can make a router originate one in an interior protocol.
        for (id, protocol) in solver.dynamic_protocols() {
            if id != Protocol::Bgp && protocol.follows_table(solver, device, GapKind::Outside) {
                add((device, Protocol::Bgp), (device, id));
            }
        }
    }
    for &(device, ref gap) in gaps.iter().filter(|(_, gap)| gap.kind != GapKind::Outside) {
        // A line that is not read could make neighbours of any routers that share a subnet.
        for (peer, &protocol) in routers.peers_of(device).cartesian_product(&gap.enters) {
            if protocol != Protocol::Bgp && routers.settings[peer.device].runs(protocol) {
                add((device, protocol), (peer.device, protocol));
            }
        }
        // Its sessions, and the next hops of its BGP routes, may rest on the routes that it is not known to have.
        if routers.settings[device].runs(Protocol::Bgp) {
            gap.enters.iter().for_each(|&protocol| add((device, protocol), (device, Protocol::Bgp)));
        }
    }
    hearers
}

//! Whether the two ends of a tunnel are shown to hear each other while every link is up.

use std::net::Ipv4Addr;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::routing::{Checkpoint, FilterOutcome, Gap, GapKind, OuterHeader, UnknownRoutes};
use samefate_hsa::Field;

use crate::links::{DeviceId, Down, InterfaceId, Links, Routers, protocol_packet};
use crate::solver::{Converged, Hop, Solver, TunnelDoubt};

const OUTER_TTL: u8 = 255;

/// `unknown` has each device's unknown routes with every link up.
pub fn doubts(solver: &Solver, unknown: &[Option<UnknownRoutes>]) -> FxHashMap<[InterfaceId; 2], TunnelDoubt> {
    let (routers, down) = (&solver.routers, Down::default());
    let mut pairs = Vec::new();
    for id in routers.all_interfaces().filter(|&id| routers.interface(id).is_tunnel) {
        let heard = routers.wiring.peers(id).iter().filter(|peer| routers.wiring.path_to(id, peer, &down).is_some());
        pairs.extend(heard.map(|peer| [id, peer.id()]));
    }
    let mut doubts = FxHashMap::default();
    if pairs.is_empty() {
        return doubts;
    }
    let state = Converged::new(solver, down, false);
    // The network takes an unrouted tunnel down, which leaves no doubt.
    for [near, far] in pairs.into_iter().filter(|ends| !ends.iter().any(|&end| is_unrouted(&state, unknown, end))) {
        if let Err(doubt) = carry(&state, near, far) {
            doubts.insert([near, far], doubt);
            doubts.entry([far, near]).or_insert(doubt);
        }
    }
    doubts
}

/// The gaps of the neighbours that meet over a doubtful tunnel.
pub fn gaps(solver: &Solver) -> Vec<(DeviceId, Gap)> {
    let mut gaps = Vec::new();
    for (id, protocol) in solver.dynamic_protocols() {
        for adjacency in protocol.adjacencies().iter().flatten() {
            let ends = [(adjacency.device, adjacency.interface), adjacency.peer(&solver.routers).id()];
            let Some(&TunnelDoubt { reason, source }) = solver.doubtful_tunnels.get(&ends) else { continue };
            let names = solver.routers.names(ends.map(|(device, _)| device));
            let why = format!("{names} may not become {id} neighbours over their tunnel, as {reason}");
            gaps.push((adjacency.device, Gap::new(GapKind::Neighbour, id, why, source)));
        }
    }
    gaps
}

/// Whether an interface is a tunnel whose destination surely has no route but through the tunnel itself.
pub fn is_unrouted(state: &Converged, unknown: &[Option<UnknownRoutes>], id: InterfaceId) -> bool {
    let (device, index) = state.routers().wiring.on_device(id);
    let Some(destination) = state.routers().interface(id).tunnel_destination else { return false };
    let is_recursive = |hops: &[Hop]| hops.iter().all(|hop| hop.interface() == Some(&index));
    unknown[device].is_none() && hops_to(state, device, destination).is_some_and(is_recursive)
}

/// The hops of the longest route, which are none if there is no route. Returns `None` if the routes don't settle.
fn hops_to<'a>(state: &'a Converged, device: DeviceId, address: Ipv4Addr) -> Option<&'a [Hop]> {
    let (found, unsettled) = state.routes_to(device, &(address.to_bits()..=address.to_bits()), &mut Links::new());
    let best = found.into_iter().max_by_key(|(prefix, _)| prefix.prefix_len());
    unsettled.is_none().then(|| best.map_or(&[][..], |(_, route)| &route.hops))
}

fn outer_header(routers: &Routers, (device, interface): InterfaceId) -> Option<OuterHeader> {
    routers.settings[device].tunnels.iter().find(|(index, _)| *index == interface).map(|&(_, header)| header)
}

/// Follows the outer packets from one end to the other, along every equal path.
fn carry(state: &Converged, near: InterfaceId, far: InterfaceId) -> Result<(), TunnelDoubt> {
    let routers = state.routers();
    let doubt = |reason| TunnelDoubt { reason, source: routers.interface(near).source };
    let (own, its) =
        outer_header(routers, near).zip(outer_header(routers, far)).ok_or(doubt("its encapsulation isn't modelled"))?;
    // The outer packets are in the global table, whichever table the tunnel is in.
    let [near, far] = [near, far].map(|end| routers.wiring.on_device(end));
    if its != (OuterHeader { source: own.destination, destination: own.source, ..own })
        || !routers.addresses_of(far.0).any(|subnet| subnet.addr() == own.destination)
    {
        return Err(doubt("its ends differ in their addresses, mode or key"));
    }
    let packet = protocol_packet(own.protocol, own.source, own.destination, [0; 2]).with(Field::TTL, OUTER_TTL.into());
    let lost = doubt("no known route joins its ends");
    let mut holders = vec![near];
    for _ in 0..OUTER_TTL {
        let mut next = Vec::new();
        for (device, from) in holders {
            for hop in hops_to(state, device, own.destination).filter(|hops| !hops.is_empty()).ok_or(lost)? {
                let to = *hop.interface().filter(|&&to| !routers.interface((device, to)).is_tunnel).ok_or(lost)?;
                let address = hop.next_hop().unwrap_or(own.destination);
                let mut owners = routers.wiring.peers((device, to)).iter().filter(|peer| {
                    let interface = routers.interface(peer.id());
                    interface.is_point_to_point || interface.mac_for(address.into()).is_some()
                });
                let (peer, path) = owners
                    .find_map(|peer| Some((peer, routers.wiring.path_to((device, to), peer, state.down())?)))
                    .ok_or(lost)?;
                // Outer packets are the sender's own, yet they may meet its outbound list as forwarded ones do.
                let mut stops = vec![(device, Checkpoint::Forward { from, to })];
                if device == near.0 {
                    stops.push((device, Checkpoint::Send(to)));
                }
                if peer.device == far.0 {
                    stops.push((peer.device, Checkpoint::Receive(peer.interface)));
                } else {
                    next.push(peer.id());
                    if routers.settings[peer.device].source_check(peer.interface).is_some() {
                        stops.push((peer.device, Checkpoint::Excuse(peer.interface)));
                    }
                }
                let on_the_way = routers.send_over((device, to), peer, &path, &packet);
                let outcomes = stops.into_iter().map(|(device, at)| routers.settings[device].outcome(at, &packet));
                if outcomes.fold(on_the_way, FilterOutcome::max) != FilterOutcome::Passes {
                    return Err(doubt("a filter may drop its outer packets"));
                }
            }
        }
        if next.is_empty() {
            return Ok(());
        }
        holders = next.into_iter().sorted().dedup().collect();
    }
    Err(lost)
}

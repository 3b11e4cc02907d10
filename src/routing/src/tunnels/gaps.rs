//! What the tunnels leave in doubt, and what is wrong with them, while every link is up.

use itertools::Itertools;
use samefate_device::routing::{Agreement, Gap, GapKind, TunnelEnd, UnknownRoutes};
use samefate_hsa::Source;

use super::Tunnels;
use super::carrier::Carrier;
use super::ends::Addressing;
use crate::links::{DeviceId, InterfaceId, Links, Routers, TunnelStates};
use crate::solver::{Converged, Solver};

impl Tunnels {
    /// What becomes of the packets between two ends with every link up. The worse direction counts.
    pub fn at_rest(&self, routers: &Routers, ends: [InterfaceId; 2]) -> Agreement {
        let ends = ends.map(|end| routers.wiring.on_device(end));
        self.at_rest.as_ref().map_or(Agreement::Shown, |states| states.both_ways(ends))
    }

    pub fn has_doubts(&self) -> bool {
        let mut crossings = self.at_rest.iter().flat_map(|states| states.crossings.values());
        crossings.any(|crossing| matches!(crossing, Agreement::Unknown(_)))
    }

    /// The gap of a tunnel that may carry nothing in this state, though that is not in doubt with every link up.
    pub(super) fn new_doubt(&self, routers: &Routers, states: &TunnelStates) -> Option<Gap> {
        self.pairs.iter().filter(|pair| pair.addressing != Addressing::Resolved).find_map(|pair| {
            let Agreement::Unknown(reason) = states.both_ways(pair.ends.map(|end| routers.wiring.on_device(end)))
            else {
                return None;
            };
            let is_new = !matches!(self.at_rest(routers, pair.ends), Agreement::Unknown(_));
            is_new.then(|| unsure(routers, pair.ends, reason))
        })
    }

    /// The gaps of the neighbours that meet over a doubtful tunnel, or that a tunnel leads to outside the snapshot.
    pub fn gaps(&self, solver: &Solver) -> Vec<(DeviceId, Gap)> {
        let (routers, mut gaps) = (&solver.routers, Vec::new());
        if self.ends.is_empty() {
            return gaps;
        }
        for (id, protocol) in solver.dynamic_protocols() {
            for adjacency in protocol.adjacencies().iter().flatten() {
                let ends = [(adjacency.device, adjacency.interface), adjacency.peer(routers).id()];
                let Agreement::Unknown(reason) = self.at_rest(routers, ends) else { continue };
                let names = routers.names(ends.map(|(device, _)| device));
                let why = format!("{names} may not become {id} neighbours over their tunnel, as {reason}");
                gaps.push((adjacency.device, Gap::new(GapKind::Neighbour, id, why, routers.interface(ends[0]).source)));
            }
            for &end @ (router, index) in
                self.ends.iter().filter(|&&end| routers.has_peers(end) && names_stranger(routers, end))
            {
                let Some(listener) = protocol.listeners(routers, router).into_iter().find(|own| own.interface == index)
                else {
                    continue;
                };
                let (name, interface) = (routers.name(router), &routers.interface(end).name);
                let why = format!(
                    "{name} runs {id} on {interface}, which NHRP joins to a router that is not in the snapshot"
                );
                gaps.push((router, Gap::new(GapKind::Outside, id, why, listener.source)));
            }
        }
        for pair in self.pairs.iter().filter(|pair| routers.tunnel(pair.ends[0]).is_some_and(|end| end.follows_far_end))
        {
            if let Agreement::Unknown(reason) = self.at_rest(routers, pair.ends) {
                let enters = routers.settings[pair.ends[0].0].protocols().collect();
                gaps.push((pair.ends[0].0, Gap { enters, ..unsure(routers, pair.ends, reason) }));
            }
        }
        gaps
    }

    /// Whether all the far ends of a tunnel are in the snapshot, and it is known whether each of them suits it.
    pub fn is_checked(&self, routers: &Routers, end: InterfaceId) -> bool {
        let pairs = self.pairs_from(end);
        let mut direct = pairs.iter().filter(|pair| pair.addressing != Addressing::Resolved);
        !pairs.is_empty()
            && !names_stranger(routers, end)
            && direct.all(|pair| matches!(self.at_rest(routers, pair.ends), Agreement::Shown | Agreement::Refuted(_)))
    }

    /// A message and a line for each end that exchanges packets with none of its peers.
    pub fn faults(&self, routers: &Routers) -> Vec<(String, Source)> {
        let fault = |&end: &InterfaceId| {
            let direct = self.pairs_from(end).iter().filter(|pair| pair.addressing != Addressing::Resolved);
            let (best, far) = direct.map(|pair| (self.at_rest(routers, pair.ends), pair.ends[1])).min()?;
            let Agreement::Refuted(reason) = best else { return None };
            let names = routers.names([end.0, far.0]);
            Some((format!("the tunnel between {names} doesn't work, as {reason}"), routers.interface(end).source))
        };
        self.ends.iter().filter_map(fault).unique_by(|(message, _)| message.clone()).collect()
    }
}

fn unsure(routers: &Routers, ends: [InterfaceId; 2], reason: &str) -> Gap {
    let why = format!("the tunnel between {} may not work, as {reason}", routers.names(ends.map(|(router, _)| router)));
    Gap { kind: GapKind::Neighbour, why, source: routers.interface(ends[0]).source, enters: vec![] }
}

/// Whether NHRP names an address in the tunnel that no interface of the snapshot has, even one that is shut down.
fn names_stranger(routers: &Routers, end: InterfaceId) -> bool {
    let Some(TunnelEnd { nhrp: Some(nhrp), .. }) = routers.tunnel(end) else { return false };
    let mut named = nhrp.servers.iter().copied().chain(nhrp.mappings.iter().map(|mapping| mapping.0));
    let is_idle =
        |address| routers.settings.iter().flat_map(|settings| &settings.idle).any(|idle| idle.addr() == address);
    named.any(|address| !routers.owners.contains_key(&address) && !is_idle(address))
}

/// Whether an interface is a tunnel whose destination surely has no route but through the tunnel itself.
pub fn is_unrouted(state: &Converged, unknown: &[Option<UnknownRoutes>], id: InterfaceId) -> bool {
    let (device, index) = state.routers().wiring.on_device(id);
    let Some(destination) = state.routers().interface(id).tunnel_destination else { return false };
    let hops = || Carrier { state, unknown, links: Links::new() }.hops_to(device, destination);
    unknown[device].is_none() && hops().is_some_and(|hops| hops.iter().all(|hop| hop.interface() == Some(&index)))
}

//! Sessions with neighbours outside the snapshot, and the paths that those are said to announce.

use ipnet::Ipv4Net;
use rustc_hash::FxHashMap;
use samefate_device::routing::policy::Attributes;
use samefate_device::routing::{Bgp, BgpNeighbour, FilterOutcome, Protocol, Relation};

use super::connection;
use super::decision::Path;
use super::peering::processes;
use super::update::Inbound;
use crate::links::{DeviceId, Routers};
use crate::solver::{Basis, Origins, Session, View};

/// Our end of a session whose other end is taken to agree with it.
pub struct OutsideSession {
    pub router: DeviceId,
    /// The place of the other end in the router's list of neighbours.
    neighbour: usize,
    stated: FxHashMap<Ipv4Net, Attributes>,
}

pub fn sessions(routers: &Routers) -> Vec<OutsideSession> {
    let mut all = Vec::new();
    for (router, bgp) in processes(routers) {
        let is_inside = |address| {
            routers
                .owners
                .get(address)
                .into_iter()
                .flatten()
                .any(|&(owner, _)| routers.wiring.table(owner) == routers.wiring.table(router))
        };
        for peer in routers.settings[router].outside_peers.iter().filter(|peer| !is_inside(&peer.address)) {
            let neighbour = bgp.neighbours.iter().position(|neighbour| neighbour.address == peer.address);
            let stated = peer.announces.iter().cloned().collect();
            all.extend(neighbour.map(|neighbour| OutsideSession { router, neighbour, stated }));
        }
    }
    all
}

pub fn list_origins(routers: &Routers, origins: &mut Origins) {
    for peer in routers.settings.iter().flat_map(|settings| &settings.outside_peers) {
        for &prefix in peer.announces.iter().map(|(prefix, _)| prefix).chain(peer.supposed.iter().flatten()) {
            origins.carried_by(Protocol::Bgp, prefix);
        }
    }
}

impl OutsideSession {
    pub fn settings<'a>(&self, routers: &'a Routers) -> Option<(&'a Bgp, &'a BgpNeighbour)> {
        let bgp = routers.settings[self.router].bgp.as_ref()?;
        Some((bgp, bgp.neighbours.get(self.neighbour)?))
    }

    pub fn state(&self, view: View) -> Session {
        let mut basis = Basis::default();
        let neighbour = self.settings(view.routers()).map(|(_, neighbour)| neighbour);
        let outcome =
            neighbour.and_then(|neighbour| connection::open_outward(view, self.router, neighbour, &mut basis));
        let (outcome, source) =
            (outcome.unwrap_or(FilterOutcome::Dropped), neighbour.map(|own| own.source).unwrap_or_default());
        Session { is_up: outcome != FilterOutcome::Dropped, source, doubt: outcome.doubt(), basis }
    }

    /// The path that the router holds from this neighbour. `peering` is the session's place among all sessions.
    pub fn heard(&self, view: View, peering: usize, prefix: Ipv4Net) -> Option<Path> {
        let (bgp, neighbour) = self.settings(view.routers())?;
        let supposed = || view.state.supposed().get(&(self.router, neighbour.address, prefix));
        let mut attributes = self.stated.get(&prefix).or_else(supposed)?.clone();
        if neighbour.relation == Relation::External && attributes.as_path.first() != Some(&neighbour.asn) {
            attributes.as_path.insert(0, neighbour.asn);
        }
        (attributes.next_hop, attributes.local_preference) = (Some(neighbour.address), bgp.local_preference);
        let inbound = Inbound { routers: view.routers(), router: self.router, bgp, neighbour, peering };
        inbound.receive(prefix, Path::own(attributes, false), neighbour.address.to_bits(), neighbour.local_as)
    }
}

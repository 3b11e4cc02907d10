//! Tells a network what its BGP neighbours outside announce, and tells the user where that is needed.

use itertools::Itertools;
use samefate_device::member::Member;
use samefate_device::routing::OutsidePeer;
use samefate_network::Network;

use crate::quote::Quote;
use crate::snapshot::Peer;
use crate::sources::Sources;

/// The first of `peers` that fits a neighbour counts.
pub(super) fn state(members: &mut [Member], peers: &[&Peer]) {
    for Member { node, routing, .. } in members {
        for settings in routing.values_mut() {
            let neighbours = settings.bgp.iter().flat_map(|bgp| &bgp.neighbours);
            let stated = neighbours
                .filter_map(|own| peers.iter().find(|peer| peer.address == own.address && peer.is_of(&node.name)));
            let peer =
                |peer: &&Peer| OutsidePeer { address: peer.address, announces: peer.announces.clone(), supposed: None };
            settings.outside_peers = stated.map(peer).collect();
        }
    }
}

/// A warning for each of `peers` that no router of the networks has outside.
pub fn unused_peers(peers: &[Peer], networks: &[&Network]) -> Vec<String> {
    let has = |network: &&Network, peer: &Peer| {
        let nodes = &network.topology().nodes;
        let is_inside = nodes
            .iter()
            .flat_map(|node| &node.interfaces)
            .any(|own| own.vrf.is_none() && own.owns(peer.address.into()));
        let mut routers =
            network.plane.routers().iter().enumerate().filter(|(_, (device, _))| peer.is_of(&nodes[*device].name));
        !is_inside
            && routers.any(|(router, _)| {
                network.plane.settings(router).outside_peers.iter().any(|own| own.address == peer.address)
            })
    };
    let unused = peers.iter().filter(|peer| !networks.iter().any(|network| has(network, peer)));
    unused
        .map(|Peer { location, address, .. }| {
            format!(
                "{location}: no router has a BGP neighbour {address} outside the snapshot, so this peer is not used"
            )
        })
        .collect()
}

/// The addresses of the providers whose announcements are not known, if one of them is to blame for a doubt at these lines.
pub fn peers_to_state<'a>(
    network: &Network,
    doubted: impl IntoIterator<Item = (Option<&'a String>, Option<u32>)>,
    sources: &Sources,
) -> Vec<String> {
    let doubted = doubted.into_iter().collect_vec();
    let providers = if doubted.is_empty() { vec![] } else { network.plane.unknown_providers() };
    let mut lines = providers.iter().map(|(_, neighbour)| Quote::of(neighbour.source, sources));
    if !lines.any(|line| doubted.contains(&(line.file.as_ref(), line.line))) {
        return vec![];
    }
    providers.iter().map(|(_, neighbour)| neighbour.address.to_string()).unique().collect()
}

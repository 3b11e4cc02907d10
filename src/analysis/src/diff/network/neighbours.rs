//! The MACs of a router's neighbours, which the programmed stages that replace it have to spell out.

use std::net::IpAddr;

use itertools::Itertools;
use samefate_network::topology::{End, Topology};

use super::networks::{Networks, paired_ends};
use crate::diff::devices::NextHops;
use crate::diff::pairing::DevicePair;

/// Finds nothing unless one device of the pair is configured and the other is programmed.
pub(super) fn macs(networks: &Networks, pair: &DevicePair) -> [NextHops; 2] {
    let mut found = <[NextHops; 2]>::default();
    let [Some(before), Some(after)] = pair.ids else { return found };
    let devices = [before, after];
    let is_configured = |&side: &usize| !networks.topology(side).nodes[devices[side]].is_programmed;
    let Ok(side) = (0..2).filter(is_configured).exactly_one() else { return found };
    let (topology, device, paired) = (networks.topology(side), devices[side], paired_ends(pair));
    for (index, interface) in topology.nodes[device].interfaces.iter().enumerate() {
        let peers = topology.peers(device, index);
        for peer in peers.iter().map(|peer| topology.interface(peer.device, peer.interface)) {
            let across = || {
                let [(port, _)] = interface.sockets[..] else { return None };
                let partner = paired.iter().find(|pair| pair[side].port == port && peers.len() == 1)?[1 - side];
                mac_across(networks.topology(1 - side), partner)
            };
            let mac = (!peer.mac_is_symbol).then_some(peer.mac).or_else(across);
            let own = peer.addresses.iter().filter_map(|address| Some((address.addr(), mac?)));
            let ipv4 = |(address, mac)| if let IpAddr::V4(ip) = address { Some((ip.to_bits(), mac)) } else { None };
            found[side].extend(own.chain(peer.shared.iter().copied()).filter_map(ipv4));
        }
    }
    found.map(|hops| hops.into_iter().unique_by(|&(address, _)| address).collect())
}

/// The one MAC of the port at the other end of a cable.
fn mac_across(topology: &Topology, end: End) -> Option<u64> {
    let far = topology.wire_at(end).iter().filter(|far| **far != end).exactly_one().ok()?;
    let (_, info) = topology.nodes[far.device].ports.iter().find(|(port, _)| *port == far.port)?;
    info.macs.iter().copied().exactly_one().ok()
}

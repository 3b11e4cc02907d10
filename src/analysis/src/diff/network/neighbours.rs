//! The MACs of a router's neighbours, which the flows that replace it have to spell out.

use std::net::IpAddr;

use itertools::Itertools;
use samefate_hsa::PortId;
use samefate_network::topology::End;

use super::Networks;
use crate::diff::job::NextHops;

pub(super) fn macs(networks: &Networks, job: usize) -> NextHops {
    let mut found = NextHops::default();
    let [Some(before), Some(after)] = networks.twins[job] else { return found };
    let devices = [before, after];
    let is_router = |&side: &usize| !networks.topology(side).nodes[devices[side]].is_programmed;
    let Ok(side) = (0..2).filter(is_router).exactly_one() else { return found };
    let (topology, device) = (networks.topology(side), devices[side]);
    let paired = networks.paired_ends(job);
    for (index, interface) in topology.nodes[device].interfaces.iter().enumerate() {
        let peers = topology.peers(device, index);
        for peer in peers.iter().map(|peer| topology.interface(peer.device, peer.interface)) {
            let across = || {
                let [(port, _)] = interface.sockets[..] else { return None };
                let twin = paired.iter().find(|pair| pair[side].port == port && peers.len() == 1)?[1 - side];
                mac_across(networks, 1 - side, twin)
            };
            let mac = (!peer.mac_is_symbol).then_some(peer.mac).or_else(across);
            let own = peer.addresses.iter().filter_map(|address| Some((address.addr(), mac?)));
            let ipv4 = |(address, mac)| if let IpAddr::V4(it) = address { Some((it.to_bits(), mac)) } else { None };
            found[side].extend(own.chain(peer.shared.iter().copied()).filter_map(ipv4));
        }
    }
    found[side] = found[side].iter().copied().unique_by(|it| it.0).collect();
    found
}

/// The one MAC of the port at the other end of a cable.
fn mac_across(networks: &Networks, side: usize, end: End) -> Option<u64> {
    let topology = networks.topology(side);
    let far = topology.wire_at(end).iter().filter(|far| **far != end).exactly_one().ok()?;
    let is_far = |port: &&(PortId, _)| port.0 == far.port;
    topology.nodes[far.device].ports.iter().find(is_far)?.1.macs.iter().copied().exactly_one().ok()
}

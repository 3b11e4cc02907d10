//! Tells which differences hosts' traffic meets, so that a report can lead with those.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use ipnet::{IpNet, Ipv4Net};
use samefate_hsa::{Field, Kind, eth_type};
use samefate_network::topology::{Down, End};

use super::Traffic;
use crate::diff::answer::{Difference, Relevance};
use crate::diff::network::Networks;

pub(super) fn rate(differences: &mut [Difference], networks: &Networks, traffic: Option<&Traffic>) {
    let [old, new] = [0, 1].map(|side| {
        let topology = networks.topology(side);
        let ends =
            topology.links().iter().flat_map(|link| link.ends()).filter(|&&end| topology.is_up(end, &Down::default()));
        ends.map(|&end| topology.end_name(end)).collect::<HashSet<_>>()
    });
    let up = [0, 1].map(|side| {
        let (topology, down) = (networks.topology(side), Down::default());
        let nodes = topology.nodes.iter().enumerate();
        let ends = nodes.flat_map(|(device, node)| node.ports.iter().map(move |&(port, _)| End { device, port }));
        ends.filter(|&end| topology.is_up(end, &down)).map(|end| topology.end_name(end)).collect::<HashSet<_>>()
    });
    let no_hosts = no_hosts(networks);
    // End to end, a difference is never at one hop alone.
    let traffic = traffic.filter(|_| !networks.question.options.end_to_end);
    for difference in differences {
        let Difference { device, in_port, after_port, kind, header, session, failed, .. } = &*difference;
        let [before, after] = [in_port, after_port.as_ref().unwrap_or(in_port)].map(|port| format!("{device}:{port}"));
        let is_only_here = traffic.filter(|all| all.unknown.is_empty() && session.is_empty() && failed.down.is_empty());
        let is_only_here = is_only_here.is_some_and(|Traffic { lost, let_in, .. }| match kind {
            Kind::Dropped => lost.is_empty(),
            Kind::Permitted => let_in.is_empty(),
            _ => false,
        });
        let is_for_host = match header.get(Field::ETH_TYPE) {
            eth_type::IPV4 => !no_hosts.contains(&Ipv4Addr::from_bits(header.get(Field::IP_DST) as u32)),
            other => other == eth_type::IPV6,
        };
        difference.relevance =
            if old.contains(&before) && !up[1].contains(&after) || new.contains(&after) && !up[0].contains(&before) {
                Relevance::DeadLink
            } else if *kind == Kind::Control || !is_for_host {
                Relevance::NoHosts
            } else if is_only_here {
                Relevance::OnlyHere
            } else {
                Relevance::Hosts
            };
    }
}

/// The addresses of routers, of the links between them, and the first and last of each subnet.
fn no_hosts(networks: &Networks) -> HashSet<Ipv4Addr> {
    let interfaces = (0..2).flat_map(|side| &networks.topology(side).nodes).flat_map(|node| &node.interfaces);
    let subnets = interfaces.flat_map(|interface| &interface.addresses);
    let subnets = subnets.filter_map(|subnet| if let IpNet::V4(subnet) = subnet { Some(subnet) } else { None });
    let addresses = |subnet: &Ipv4Net| {
        let hosts = subnet.hosts().take(if subnet.prefix_len() >= 30 { 2 } else { 0 });
        hosts.chain([subnet.network(), subnet.addr(), subnet.broadcast()])
    };
    subnets.flat_map(addresses).collect()
}

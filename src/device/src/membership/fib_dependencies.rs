//! What a router's treatment of a packet depends on, besides the route to its destination.

use std::net::IpAddr;

use ipnet::{Ipv4Net, Ipv4Subnets};
use itertools::Itertools;
use samefate_hsa::Source;

use crate::config::Route;
use crate::device::Device;
use crate::features::nat::Addresses;
use crate::link::{Interface, Node};
use crate::member::FibDependencies;
use crate::routing::Family;

pub(super) fn of(device: &Device, node: &Node) -> FibDependencies {
    let (config, features) = (&*device.config, &device.config.features);
    let clauses = features.route_maps.values().flat_map(|map| map.clauses.values());
    let exits = clauses.flat_map(|clause| [&clause.exits, &clause.default_exits]).collect_vec();
    let next_hops = exits.iter().flat_map(|exits| &exits.next_hops).map(|&(address, _)| address).collect_vec();
    let mut named = exits.iter().flat_map(|exits| &exits.interfaces).map(|(name, _)| name.as_str()).collect_vec();
    let mut also_looks_up = next_hops.iter().map(|&address| Ipv4Net::from(address)).collect_vec();
    let translated = features.nat.statics.iter().flat_map(|(nat, _)| [&nat.real.addresses, &nat.mapped.addresses]);
    for addresses in translated.chain(features.nat.dynamics.iter().map(|(nat, _)| &nat.global)) {
        match addresses {
            Addresses::Subnet(subnet) => also_looks_up.push(*subnet),
            Addresses::Range(first, last) => also_looks_up.extend(Ipv4Subnets::new(*first, *last, 0)),
            Addresses::Of(interface) => named.push(interface.as_str()),
        }
    }
    also_looks_up
        .extend(config.live_interfaces().flat_map(|own| &own.relays).map(|target| Ipv4Net::from(target.address)));
    // A reply may be translated back to any host.
    also_looks_up.extend(features.nat.dynamics.first().map(|_| Ipv4Net::default()));
    let is_watched = |own: &&Interface| {
        let holds = |&address| own.is_on_subnet(IpAddr::V4(address));
        own.vrf.is_some() || named.contains(&own.name.as_str()) || next_hops.iter().any(holds)
    };
    let sockets = node.interfaces.iter().filter(is_watched).flat_map(|own| &own.sockets);
    let captured = device.tables.routes.iter().filter(|(table, _)| table.family == Family::V4);
    let first_row =
        |routes: &[Route]| Source { place: routes.iter().filter_map(|route| route.source.place).min(), note: None };
    FibDependencies {
        captures: captured.map(|(table, routes)| (table.clone(), first_row(routes))).collect(),
        checks_sources: features.source_checks.keys().any(|(_, family)| *family == Family::V4),
        also_looks_up: also_looks_up.into_iter().sorted().dedup().collect(),
        watched: sockets.map(|socket| socket.0).sorted().dedup().collect(),
        minds_ttl: config.acls.values().flat_map(|acl| acl.entries()).any(|(entry, _)| entry.tests_ttl()),
    }
}

//! The routes that a config gives: connected, static, and those for reserved addresses.

use std::cell::LazyCell;
use std::net::{IpAddr, Ipv6Addr};

use ipnet::IpNet;
use samefate_hsa::Source;

use crate::config::{Candidate, Config, Hop, Route, StaticRoute};
use crate::interface::Interface;
use crate::interface_name::{InterfaceName, Medium};
use crate::routing::{Family, TableId, Via, covering_prefixes, resolve};

const RESERVED: [([u8; 4], u8, Hop); 7] = [
    ([0, 0, 0, 0], 8, Hop::Discard),
    ([0, 0, 0, 0], 32, Hop::Receive),
    ([127, 0, 0, 0], 8, Hop::Discard),
    ([224, 0, 0, 0], 4, Hop::Discard),
    ([224, 0, 0, 0], 24, Hop::Receive),
    ([240, 0, 0, 0], 4, Hop::Discard),
    ([255, 255, 255, 255], 32, Hop::Receive),
];

const RESERVED_IPV6: [(u128, u8, Hop); 3] =
    [(0, 127, Hop::Discard), (0xfe80 << 112, 10, Hop::Receive), (0xff << 120, 8, Hop::Discard)];

/// Each address of the router in one table, with its interface and line.
pub fn own_addresses<'a>(
    config: &'a Config,
    table: &TableId,
) -> impl Iterator<Item = (&'a InterfaceName, IpNet, Source)> {
    config.live_interfaces().filter(|interface| interface.vrf == table.vrf).flat_map(|interface| {
        interface.addresses_of(table.family).map(|(address, place)| (&interface.name, address, Source::from(place)))
    })
}

fn direct(prefix: IpNet, hop: Hop, source: Source) -> Candidate {
    Candidate { prefix, distance: 0, via: Via::Direct(hop), source }
}

/// The routes that every table has, though only a forwarding table lists them.
pub fn reserved(family: Family) -> Vec<Candidate> {
    let ipv4 = RESERVED.map(|(address, length, hop)| (IpAddr::from(address), length, hop));
    let ipv6 = RESERVED_IPV6.map(|(address, length, hop)| (Ipv6Addr::from(address).into(), length, hop));
    let rows = ipv4.into_iter().chain(ipv6).filter(|row| Family::of(row.0) == family);
    let route = |(address, length, hop)| {
        Some(direct(IpNet::new(address, length).ok()?, hop, Source::implied("a reserved address")))
    };
    rows.filter_map(route).collect()
}

/// The routes that need no static route.
pub fn connected(config: &Config, table: &TableId) -> Vec<Candidate> {
    let mut routes = reserved(table.family);
    for (interface, address, source) in own_addresses(config, table) {
        routes.push(direct(address.addr().into(), Hop::Receive, source.noting("the router's own address")));
        if address.prefix_len() < address.max_prefix_len() {
            routes.push(direct(address.trunc(), Hop::Attached(interface.clone()), source.noting("a connected subnet")));
        }
        if table.family == Family::V4 && address.prefix_len() < 31 {
            let source = source.noting("the subnet's first or last address");
            routes.extend([address.network(), address.broadcast()].map(|end| direct(end.into(), Hop::Receive, source)));
        }
    }
    routes
}

/// With the tracked objects in `down` down, and the others up.
pub fn candidates(config: &Config, table: &TableId, down: &[u16]) -> Vec<Candidate> {
    let mut routes = connected(config, table);
    let global = LazyCell::new(|| stated(config, &TableId { vrf: None, ..*table }, down));
    let in_force = |route: &&StaticRoute| route.table == *table && route.track.is_none_or(|id| !down.contains(&id));
    for route in config.static_routes.iter().filter(in_force) {
        let vias = match via(config, route) {
            Some(Via::Recursive(address)) if route.is_via_global && table.vrf.is_some() => {
                hops_towards(&global, address).into_iter().map(Via::Direct).collect()
            }
            via => Vec::from_iter(via),
        };
        let (prefix, distance, source) = (route.prefix, route.distance, route.place.into());
        routes.extend(vias.into_iter().map(|via| Candidate { prefix, distance, via, source }));
    }
    routes
}

/// The routes that are in use among the [`candidates`].
pub fn stated(config: &Config, table: &TableId, down: &[u16]) -> Vec<Route> {
    resolve(&candidates(config, table, down))
}

/// Where a table, sorted by prefix, sends what is meant for a next hop.
pub fn hops_towards(routes: &[Route], address: IpAddr) -> Vec<Hop> {
    let route = covering_prefixes(address).find_map(|prefix| find(routes, prefix));
    route.iter().flat_map(|route| route.hops.iter()).filter_map(|hop| hop.towards(address)).collect()
}

/// `None` if the route's interface is down. One that the config lacks is kept, and lowered as opaque.
pub fn via(config: &Config, route: &StaticRoute) -> Option<Via<InterfaceName>> {
    let Some(name) = &route.target.interface else { return route.target.next_hop.map(Via::Recursive) };
    if name.medium() == Medium::Null {
        return Some(Via::Direct(Hop::Discard));
    }
    let can_send = |exit: &Interface| config.is_up(exit) && exit.runs(route.table.family);
    let is_usable = config.interfaces.get(name).is_none_or(can_send);
    let hop =
        route.target.next_hop.map_or(Hop::Attached(name.clone()), |address| Hop::Neighbour(name.clone(), address));
    is_usable.then_some(hop).or(route.is_permanent.then_some(Hop::Discard)).map(Via::Direct)
}

/// The route for exactly this prefix, in a table sorted by prefix.
pub fn find(routes: &[Route], prefix: IpNet) -> Option<&Route> {
    routes.get(routes.binary_search_by_key(&prefix, |route| route.prefix).ok()?)
}

/// Whether the route only leads to the one host that it is for, as a forwarding table has one for each neighbour.
pub fn is_host(route: &Route) -> bool {
    let address = route.prefix.addr();
    let is_direct = |hop: &Hop| matches!(hop.towards(address), Some(Hop::Neighbour(_, next)) if next == address);
    route.prefix == address.into() && route.hops.iter().all(is_direct)
}

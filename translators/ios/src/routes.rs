//! The routes that a config gives: connected, static, and those that CEF always has.

use std::net::Ipv4Addr;

use ipnet::{IpNet, Ipv4Net};
use samefate_hsa::Source;
use samefate_network::routing::{self, Via};

use crate::config::{Config, StaticRoute};
use crate::interface_name::{InterfaceName, Medium};

pub type Hop = routing::Hop<InterfaceName>;
pub type Route = routing::Route<InterfaceName>;
pub type Candidate = routing::Candidate<InterfaceName>;

const RESERVED: [([u8; 4], u8, Hop); 7] = [
    ([0, 0, 0, 0], 8, Hop::Discard),
    ([0, 0, 0, 0], 32, Hop::Receive),
    ([127, 0, 0, 0], 8, Hop::Discard),
    ([224, 0, 0, 0], 4, Hop::Discard),
    ([224, 0, 0, 0], 24, Hop::Receive),
    ([240, 0, 0, 0], 4, Hop::Discard),
    ([255, 255, 255, 255], 32, Hop::Receive),
];

/// Each address of the router in the global table, with its interface and line.
pub fn own_addresses(config: &Config) -> impl Iterator<Item = (&InterfaceName, IpNet, Source)> {
    config.live_interfaces().filter(|interface| !interface.in_vrf).flat_map(|interface| {
        interface.addresses().map(|(address, place)| (&interface.name, address, Source::from(place)))
    })
}

/// The routes that need no `ip route`.
pub fn connected(config: &Config) -> Vec<Candidate> {
    let direct = |prefix, hop, source| Candidate { prefix, distance: 0, via: Via::Direct(hop), source };
    let mut routes = Vec::new();
    for (address, length, hop) in RESERVED {
        let prefix = Ipv4Net::new(Ipv4Addr::from(address), length).into_iter();
        routes.extend(prefix.map(|prefix| direct(prefix.into(), hop.clone(), Source::implied("a reserved address"))));
    }
    for (interface, address, source) in own_addresses(config) {
        routes.push(direct(address.addr().into(), Hop::Receive, source.noting("the router's own address")));
        if address.prefix_len() < address.max_prefix_len() {
            routes.push(direct(address.trunc(), Hop::Attached(interface.clone()), source.noting("a connected subnet")));
        }
        if address.prefix_len() + 1 < address.max_prefix_len() {
            let source = source.noting("the subnet's first or last address");
            routes.extend([address.network(), address.broadcast()].map(|end| direct(end.into(), Hop::Receive, source)));
        }
    }
    routes
}

pub fn candidates(config: &Config) -> Vec<Candidate> {
    let mut routes = connected(config);
    routes.extend(config.static_routes.iter().filter_map(|route| {
        let via = via(config, route)?;
        Some(Candidate { prefix: route.prefix, distance: route.distance, via, source: route.place.into() })
    }));
    routes
}

/// `None` if the route's interface is down. One that the config lacks is kept, and lowered as opaque.
fn via(config: &Config, route: &StaticRoute) -> Option<Via<InterfaceName>> {
    let Some(name) = &route.target.interface else { return route.target.next_hop.map(Via::Recursive) };
    if name.medium() == Medium::Null {
        return Some(Via::Direct(Hop::Discard));
    }
    let is_usable = config.interfaces.get(name).is_none_or(|interface| config.is_up(interface) && interface.runs_ip());
    let hop =
        route.target.next_hop.map_or(Hop::Attached(name.clone()), |address| Hop::Neighbour(name.clone(), address));
    is_usable.then_some(Via::Direct(hop))
}

/// The route for exactly this prefix, in a table sorted by prefix.
pub fn find(routes: &[Route], prefix: IpNet) -> Option<&Route> {
    routes.get(routes.binary_search_by_key(&prefix, |route| route.prefix).ok()?)
}

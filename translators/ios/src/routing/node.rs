//! The router as its neighbours see it.

use samefate_hsa::PortId;
use samefate_network::topology::{self, Node};

use crate::config::{Config, Interface};
use crate::interface_name::Medium;
use crate::lower;
use crate::router::Router;
use crate::routes::Family;

/// The node's interfaces, in its order.
pub(super) fn routed_interfaces(config: &Config) -> Vec<&Interface> {
    let is_routed = |it: &&Interface| Family::BOTH.into_iter().any(|family| it.runs(family));
    config.live_interfaces().filter(is_routed).filter(|it| it.name.medium() != Medium::Null).collect()
}

pub(super) fn node(router: &Router, name: &str) -> Node {
    let config = &*router.config;
    let routed = routed_interfaces(config);
    let (sockets, vlans) = lower::sockets(router, &routed);
    let describe = |(interface, sockets): (&Interface, _)| {
        let mac = router.mac(&interface.name);
        let addresses = Family::BOTH.into_iter().flat_map(|family| interface.addresses_of(family));
        topology::Interface {
            name: interface.name.to_string(),
            addresses: addresses.clone().map(|it| it.0).collect(),
            shared: router.shared_addresses(interface).map(|it| (it.address.into(), it.mac.unwrap_or(mac))).collect(),
            mac,
            mac_is_symbol: router.known_mac(&interface.name).is_none(),
            sockets,
            is_always_up: !interface.follows_ports,
            vrf: interface.vrf.clone(),
            source: addresses.map(|it| it.1).next().unwrap_or(interface.place).into(),
        }
    };
    let ports = config.ports().zip(router.ports()).enumerate().filter(|(_, (port, _))| config.is_up(port));
    Node {
        name: name.to_owned(),
        ports: ports.map(|(index, (_, info))| (PortId::listed(index), info)).collect(),
        interfaces: routed.iter().copied().zip(sockets).map(describe).collect(),
        vlans,
        ..Node::default()
    }
}

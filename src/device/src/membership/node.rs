//! The router as its neighbours see it.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, Ipv4Subnets};
use itertools::Itertools;
use samefate_hsa::PortId;

use super::groups;
use crate::config::Config;
use crate::device::Device;
use crate::features::nat::{Addresses, Static, StaticOption};
use crate::interface::Interface;
use crate::interface_name::Medium;
use crate::link::{NatMapping, Node};
use crate::routing::{Family, TableId};
use crate::{link, lower};

pub(super) fn node(device: &Device, name: &str) -> Node {
    let config = &*device.config;
    let routed = config.routed_interfaces();
    // The network works out which ports block, in each state of its links.
    let mut open = device.clone();
    open.tables.blocked = None;
    let (sockets, vlans) = lower::sockets(&open, &routed);
    let is_routing_off = config.routing_off().is_some();
    let describe = |(interface, sockets): (&Interface, _)| {
        let addresses = interface.all_addresses();
        link::Interface {
            name: interface.name.to_string(),
            addresses: addresses.clone().map(|(address, _)| address).collect(),
            shared: shared(device, interface),
            groups: groups::groups(device, interface),
            borrowed: config.borrowed_address(interface).map(|(address, _)| address),
            outer_addresses: config
                .tunnel_source(interface)
                .zip(interface.tunnel_destination)
                .map(|(source, (destination, _))| [source, destination]),
            aliases: aliases(config, interface),
            is_proxy: interface.has_proxy_arp && interface.runs_ip() && !config.refuses_proxy_arp && !is_routing_off,
            is_point_to_point: interface.name.carrier().medium() == Medium::PointToPoint,
            forwards_broadcasts: interface.link.directed_broadcast.is_some(),
            is_tunnel: interface.is_tunnel(),
            tunnel_destination: learnt_destination(device, interface),
            mac: device.mac(&interface.name),
            mac_is_symbol: device.known_mac(&interface.name).is_none(),
            sockets,
            is_always_up: !interface.follows_ports,
            vrf: interface.vrf.clone(),
            source: addresses.map(|own| own.1).next().unwrap_or(interface.place).into(),
        }
    };
    let ports =
        config.ports().zip(device.ports()).enumerate().filter(|(_, (port, _))| config.is_up(port)).collect_vec();
    Node {
        name: name.to_owned(),
        terms: ports.iter().map(|&(index, (port, _))| (PortId::listed(index), groups::terms(device, port))).collect(),
        is_routing_off,
        ports: ports.into_iter().map(|(index, (_, info))| (PortId::listed(index), info)).collect(),
        interfaces: routed.iter().copied().zip(sockets).map(describe).collect(),
        vlans,
        translations: translations(config),
        ..Node::default()
    }
}

/// The destination of a tunnel whose state rests on routes that only the network can compute.
fn learnt_destination(device: &Device, tunnel: &Interface) -> Option<Ipv4Addr> {
    let (destination, _) = tunnel.tunnel_destination?;
    let is_computed = tunnel.link.tunnel.vrf.is_none() && !device.tables.routes.contains_key(&TableId::default());
    let is_learnt = device.config.learning_line(Family::V4).is_some();
    (tunnel.is_tunnel() && tunnel.link.tunnel.needs_destination() && is_computed && is_learnt).then_some(destination)
}

fn shared(device: &Device, interface: &Interface) -> Vec<(IpAddr, u64)> {
    let (own, addresses) =
        (device.mac(&interface.name), interface.gateways.addresses().filter(|_| interface.runs_ip()));
    addresses.map(|shared| (shared.address.into(), shared.mac.unwrap_or(own))).collect()
}

fn translations(config: &Config) -> Vec<NatMapping> {
    let prefix = |addresses: &Addresses| match addresses {
        Addresses::Subnet(subnet) => Some(IpNet::V4(*subnet)),
        Addresses::Of(name) => Some(config.interfaces.get(name)?.addresses().next()?.0.addr().into()),
        Addresses::Range(..) => None,
    };
    let mapping =
        |nat: &Static| Some(NatMapping { real: prefix(&nat.real.addresses)?, mapped: prefix(&nat.mapped.addresses)? });
    config.features.nat.statics.iter().filter_map(|(nat, _)| mapping(nat)).collect()
}

/// The addresses of NAT within an interface's subnets, for which the router answers ARP.
fn aliases(config: &Config, interface: &Interface) -> Vec<IpNet> {
    let nat = &config.features.nat;
    let statics = nat.statics.iter().filter(|(nat, _)| !nat.options.contains(&StaticOption::NoArp));
    let mapped = statics.map(|(nat, _)| &nat.mapped.addresses).chain(nat.dynamics.iter().map(|(nat, _)| &nat.global));
    let prefixes = mapped.flat_map(|addresses| match addresses {
        Addresses::Subnet(subnet) => vec![*subnet],
        Addresses::Range(first, last) => Ipv4Subnets::new(*first, *last, 0).collect(),
        Addresses::Of(_) => vec![],
    });
    let is_local = |alias: &IpNet| interface.addresses().any(|(own, _)| own.contains(alias));
    prefixes.map(IpNet::V4).filter(is_local).collect()
}

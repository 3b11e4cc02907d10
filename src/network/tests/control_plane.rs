//! The control plane on a topology that is built by hand.

use std::sync::Arc;

use samefate_device::link::{Interface, Node};
use samefate_device::routing::{
    Ospf, OspfInterface, Protocol, Rip, RipInterface, RouteKind, RoutingSettings, SettingsByTable, TableId,
};
use samefate_hsa::{PortId, PortInfo};
use samefate_network::topology::{Down, Topology};
use samefate_routing::ControlPlane;

/// A router with a link and a LAN in the VRF `red`. It runs OSPF and RIP on both, at the same distance.
fn router(addresses: [&str; 2], protocol_order: &'static [Protocol]) -> (Node, RoutingSettings) {
    let (mut node, mut settings) = (Node::default(), RoutingSettings::default());
    let mut ospf = Ospf { distances: [110; 3], ..Ospf::default() };
    let mut rip = Rip { distance: 110, ..Rip::default() };
    for (interface, address) in addresses.into_iter().enumerate() {
        let (port, prefixes) =
            (PortId::listed(interface), Vec::from_iter(address.parse().map(|own| ipnet::Ipv4Net::trunc(&own))));
        node.ports.push((port, PortInfo::default()));
        let (addresses, sockets) = (Vec::from_iter(address.parse()), vec![(port, None)]);
        node.interfaces.push(Interface { addresses, sockets, vrf: Some("red".into()), ..Interface::default() });
        rip.interfaces.push(RipInterface { interface, prefixes: prefixes.clone(), ..RipInterface::default() });
        ospf.interfaces.push(OspfInterface { interface, prefixes, cost: 10, priority: 1, ..OspfInterface::default() });
    }
    (settings.ospf, settings.rip, settings.conventions.protocol_order) = (vec![ospf], Some(rip), protocol_order);
    (node, settings)
}

/// The kind and the metric of the first router's route to the second router's LAN.
fn route(vrf: Option<&str>, order: &'static [Protocol], down: &[u32]) -> Option<(RouteKind, u32)> {
    let routers = [["10.0.0.1/30", "10.1.0.1/24"], ["10.0.0.2/30", "10.2.0.1/24"]].map(|own| router(own, order));
    let in_vrf = |(node, settings)| (node, SettingsByTable::from([(TableId::ipv4(Some("red")), settings)]));
    let (nodes, settings) = routers.into_iter().map(in_vrf).unzip();
    let plane = ControlPlane::new(Arc::new(Topology::new(nodes, &[])), settings);
    let (state, lan) = (plane.converge(Down::from_iter(down.to_vec()), false), u32::from_be_bytes([10, 2, 0, 9]));
    let (routes, _) = state.routes_to(plane.router(0, vrf)?, &(lan..=lan), &mut Default::default());
    routes.first().map(|(_, route)| (route.kind, route.metric))
}

#[test]
fn routers_hear_each_other_only_in_the_table_of_their_link() {
    assert_eq!(route(Some("red"), &[], &[]), Some((RouteKind::OspfIntra, 20)));
    assert_eq!(route(Some("red"), &[], &[0]), None);
    assert_eq!(route(Some("blue"), &[], &[]), None);
    assert_eq!(route(None, &[], &[]), None);
}

#[test]
fn the_platform_breaks_a_tie_between_protocols() {
    assert_eq!(route(Some("red"), &[Protocol::Ospf, Protocol::Rip], &[]), Some((RouteKind::OspfIntra, 20)));
    assert_eq!(route(Some("red"), &[Protocol::Rip, Protocol::Ospf], &[]), Some((RouteKind::Rip, 1)));
}

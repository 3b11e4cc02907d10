//! A bridge in the place of a router, which is taken to keep its addresses and to go on announcing its routes.

use std::collections::HashMap;

use itertools::Itertools;
use samefate_device::link::Node;
use samefate_device::member::Member;
use samefate_hsa::{PORT_NUMBERS, PortId};

/// `ports` gives the bridge's port for each of the router's. The result has the bridge's port ids.
pub(super) fn stand_in(router: &Member, bridge: &Member, ports: &HashMap<PortId, PortId>) -> Member {
    let unused = |port: PortId| PortId::unlisted(PORT_NUMBERS.end().wrapping_sub(port.index() as u16));
    let mut node = renumbered(&router.node, |port| ports.get(&port).copied().unwrap_or_else(|| unused(port)));
    let own = |port: PortId| bridge.node.ports.iter().find(|(id, _)| *id == port).map(|(_, info)| info);
    for interface in &mut node.interfaces {
        let accepted = interface.sockets.iter().filter_map(|socket| own(socket.0)).flat_map(|info| &info.macs);
        // Neighbours learn a new MAC by ARP.
        if let Ok(&mac) = accepted.unique().exactly_one()
            && !interface.accepts(mac)
        {
            (interface.mac, interface.mac_is_symbol) = (mac, false);
        }
    }
    for (port, info) in &mut node.ports {
        info.aliases.extend(own(*port).into_iter().flat_map(|own| own.aliases.iter().chain([&own.name])).cloned());
    }
    node.ports.extend(bridge.node.ports.iter().filter(|(port, _)| !ports.values().contains(port)).cloned());
    // A bridge's files say nothing of its links.
    node.terms.clear();
    node.is_replaced = true;
    Member { node, dependencies: bridge.dependencies.clone(), forwarder: bridge.forwarder.clone(), ..router.clone() }
}

pub(super) fn renumbered(node: &Node, new_id: impl Fn(PortId) -> PortId) -> Node {
    let mut node = node.clone();
    let sockets = node.interfaces.iter_mut().map(|interface| &mut interface.sockets).chain(&mut node.vlans).flatten();
    let listed = node.ports.iter_mut().map(|(port, _)| port).chain(node.terms.iter_mut().map(|(port, _)| port));
    let cabled = node.unread.iter_mut().flat_map(|unread| &mut unread.ports);
    for port in sockets.map(|(port, _)| port).chain(listed).chain(cabled) {
        *port = new_id(*port);
    }
    node
}

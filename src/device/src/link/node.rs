//! A device as its neighbours see it: its ports, routed interfaces and VLANs.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use samefate_hsa::{PortId, PortInfo, Source};

use super::group::Group;
use super::terms::{LinkTerms, Switching};

/// A port, and the VLAN id of the frames on it.
pub type Socket = (PortId, Option<u16>);

/// One device, as its neighbours see it with every link up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub name: String,
    /// The ports that are not shut down.
    pub ports: Vec<(PortId, PortInfo)>,
    /// The ports that are shut down.
    pub shut_ports: Vec<PortInfo>,
    /// Every port number exists, for want of a list.
    pub has_other_ports: bool,
    pub interfaces: Vec<Interface>,
    /// The sockets that it bridges together.
    pub vlans: Vec<Vec<Socket>>,
    /// Flows say what it does, so any port may lead to any other.
    pub is_programmed: bool,
    /// Flows forward in its place, while its addresses and announcements stay.
    pub is_replaced: bool,
    /// It has addresses of its own, but routes no IPv4 between them.
    pub is_routing_off: bool,
    /// The terms of each port that is up. There are none if the device's files don't tell.
    pub terms: Vec<(PortId, LinkTerms)>,
    /// Its neighbours that are not read, and the unread devices whose neighbours are not known.
    pub unread: Vec<UnreadDevice>,
    pub translations: Vec<NatMapping>,
}

impl Node {
    pub fn port_name(&self, port: PortId) -> String {
        let listed = self.ports.iter().find(|(own, _)| *own == port);
        listed.map_or_else(|| port.as_unlisted().unwrap_or_default().to_string(), |(_, info)| info.name.clone())
    }

    /// The name of a port as `DEVICE:PORT`.
    pub fn end_name(&self, port: PortId) -> String {
        format!("{}:{}", self.name, self.port_name(port))
    }

    pub fn terms_of(&self, port: PortId) -> Option<&LinkTerms> {
        self.terms.iter().find(|(own, _)| *own == port).map(|(_, terms)| terms)
    }

    /// The device with an unread config that has an address in an interface's subnet, or a cable to one of its ports.
    pub fn unread_on(&self, interface: usize) -> Option<&UnreadDevice> {
        let interface = &self.interfaces[interface];
        let is_cabled = |unread: &UnreadDevice| interface.sockets.iter().any(|(port, _)| unread.ports.contains(port));
        self.unread.iter().find(|unread| unread.has_config && (unread.shares_subnet(interface) || is_cabled(unread)))
    }

    /// A copy to compare with others, without the places of its lines.
    pub fn without_places(&self) -> Node {
        let mut copy = self.clone();
        let ports = copy.ports.iter_mut().map(|(_, info)| info).chain(&mut copy.shut_ports);
        ports.for_each(|info| info.source.place = None);
        copy.interfaces.iter_mut().for_each(|interface| interface.source.place = None);
        copy
    }

    /// The dynamic ports that are trunks, sorted.
    pub fn negotiated_trunks(&self) -> Vec<PortId> {
        let is_negotiated = |switching: &Switching| switching.is_trunk && switching.mode.value.is_dynamic();
        let trunks = self.terms.iter().filter(|(_, terms)| terms.switching.as_ref().is_some_and(is_negotiated));
        trunks.map(|(port, _)| *port).sorted().collect()
    }
}

/// Static NAT, by which hosts can be reached at other addresses than their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NatMapping {
    pub real: IpNet,
    pub mapped: IpNet,
}

/// A routed interface that is up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interface {
    pub name: String,
    /// Its addresses, each with the length of its subnet. The primary comes first.
    pub addresses: Vec<IpNet>,
    /// The gateway addresses that it shares with other routers, with their MACs. It answers for them while it is active.
    pub shared: Vec<(IpAddr, u64)>,
    pub groups: Vec<Group>,
    /// The address of another interface, which it goes by if it is unnumbered.
    pub borrowed: Option<Ipv4Net>,
    /// Further addresses of its subnets that it answers for, such as those that it translates.
    pub aliases: Vec<IpNet>,
    /// It answers ARP for addresses outside its subnets.
    pub is_proxy: bool,
    /// It sends on packets for the broadcast addresses of its subnets.
    pub forwards_broadcasts: bool,
    /// Its link has no MACs, so it takes every frame.
    pub is_point_to_point: bool,
    /// Its link runs over other links, inside other packets.
    pub is_tunnel: bool,
    /// The source and the destination of a point-to-point tunnel's outer packets.
    pub outer_addresses: Option<[Ipv4Addr; 2]>,
    /// The tunnel is up only while the routes that are computed for its router lead to this address.
    pub tunnel_destination: Option<Ipv4Addr>,
    pub mac: u64,
    pub mac_is_symbol: bool,
    /// The interface is up while the link of any of its sockets is, and always if it has none.
    pub sockets: Vec<Socket>,
    /// It stays up even if the links of all its sockets are down.
    pub is_always_up: bool,
    pub vrf: Option<String>,
    pub source: Source,
}

impl Interface {
    pub fn owns(&self, address: IpAddr) -> bool {
        self.addresses.iter().any(|own| own.addr() == address)
    }

    pub fn is_on_subnet(&self, address: IpAddr) -> bool {
        self.addresses.iter().any(|own| own.contains(&address))
    }

    pub fn shares_subnet(&self, other: &Interface) -> bool {
        other.addresses.iter().any(|far| self.is_on_subnet(far.addr()))
    }

    pub fn is_unnumbered(&self) -> bool {
        self.borrowed.is_some()
    }

    /// Its link or its subnet has room for one neighbour and no hosts.
    pub fn is_transit(&self) -> bool {
        let is_narrow = self.addresses.first().is_some_and(|subnet| subnet.prefix_len() + 2 >= subnet.max_prefix_len());
        !self.sockets.is_empty() && (is_narrow || self.is_point_to_point)
    }

    /// The MAC with which it answers for an address.
    pub fn mac_for(&self, address: IpAddr) -> Option<u64> {
        let shared = || self.shared.iter().find(|shared| shared.0 == address).map(|shared| shared.1);
        let is_borrowed = self.borrowed.is_some_and(|own| own.addr() == address);
        let is_own = self.owns(address) || is_borrowed || self.aliases.iter().any(|alias| alias.contains(&address));
        is_own.then_some(self.mac).or_else(shared)
    }

    pub fn accepts(&self, mac: u64) -> bool {
        self.mac == mac || self.shared.iter().any(|shared| shared.1 == mac)
    }
}

/// A device that is known to be there, though nothing tells what it does, as one of its neighbours sees it.
#[derive(Clone, Debug)]
pub struct UnreadDevice {
    pub name: String,
    /// The start of its config, or the line that names it.
    pub source: Source,
    /// The snapshot holds its config. Otherwise only lists of links name it.
    pub has_config: bool,
    /// The addresses that its config gives it, each with the length of its subnet.
    pub addresses: Arc<[IpNet]>,
    /// The neighbour's ports that some file links to it.
    pub ports: Vec<PortId>,
}

impl PartialEq for UnreadDevice {
    fn eq(&self, other: &UnreadDevice) -> bool {
        (&self.name, self.has_config, &self.addresses, &self.ports)
            == (&other.name, other.has_config, &other.addresses, &other.ports)
    }
}

impl UnreadDevice {
    pub fn shares_subnet(&self, interface: &Interface) -> bool {
        let is_neighbour = |own: &IpNet| self.addresses.iter().any(|its| its.trunc() == own.trunc() && its != own);
        !interface.sockets.is_empty() && interface.addresses.iter().any(is_neighbour)
    }
}

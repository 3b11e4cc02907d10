//! A port, or an interface that rests on ports.

mod gateway;
mod link_settings;
mod services;
mod switchport;
mod vlans;

use std::net::Ipv4Addr;

pub use gateway::{GatewayGroup, GatewayProtocol, Gateways, SharedAddress, TrackedObject};
use indexmap::IndexMap;
use ipnet::{IpNet, Ipv4Net};
pub use link_settings::{LinkSettings, PortFast, PppSettings, Tunnel, TunnelMode};
use samefate_hsa::{Place, Source};
pub use services::{Audience, HostChecks, PortMarking, PortSecurity, RelayTarget, StormLimit};
pub use switchport::{PortVlans, Switchport};
pub use vlans::{VLAN_IDS, VlanSet, Vlans};

use crate::interface_name::InterfaceName;
use crate::link::{Encapsulation, Stated};
use crate::opaque::OpaqueLine;
use crate::routing::{Family, TableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    In,
    Out,
}

#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub name: InterfaceName,
    pub place: Place,
    /// The main IPv4 address, with the length of its subnet.
    pub primary: Option<(IpNet, Place)>,
    pub secondaries: IndexMap<IpNet, Place>,
    /// Where the rest of an address comes from the MAC, only the subnet is given.
    pub ipv6: IndexMap<IpNet, Place>,
    /// It runs IPv6 on a link-local address at least.
    pub has_link_local: bool,
    pub shutdown: Option<Place>,
    /// The captured line that shows it to have no link.
    pub no_link: Option<Place>,
    /// Why it is down, for whatever reason.
    pub down: Option<Source>,
    pub mac: Option<u64>,
    /// The name of the list for each family and direction.
    pub access_groups: [[Option<(String, Place)>; 2]; 2],
    pub vrf: Option<String>,
    /// It runs IP on an address that the config doesn't state.
    pub has_unstated_address: bool,
    /// A line says that it is no switch port.
    pub is_routed: bool,
    pub switchport: Option<Switchport>,
    pub bundle: Option<(InterfaceName, Place)>,
    pub tag: Option<Tag>,
    /// A VLAN's interface goes down with the VLAN's last port.
    pub follows_ports: bool,
    /// It routes for a bridge whose lines are all read.
    pub has_bridge: bool,
    pub has_proxy_arp: bool,
    pub gateways: Gateways,
    pub relays: Vec<RelayTarget>,
    pub checks: HostChecks,
    pub marking: PortMarking,
    pub tunnel_source: Option<TunnelSource>,
    pub tunnel_destination: Option<(Ipv4Addr, Place)>,
    /// In megabits, the one speed that it runs at, or the highest that it offers. Routing protocols take costs from it.
    pub routing_speed: Option<u32>,
    pub mtu: Option<u32>,
    pub ip_mtu: Option<u32>,
    pub link: LinkSettings,
    pub opaque_lines: Vec<OpaqueLine>,
}

#[derive(Clone, Copy, Debug)]
pub struct Tag {
    pub vlan: u16,
    /// Its frames leave untagged, and may arrive so.
    pub is_native: bool,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum TunnelSource {
    Address(Ipv4Addr),
    Interface(InterfaceName),
}

impl Interface {
    pub fn new(name: InterfaceName, place: Place) -> Interface {
        Interface { name, place, follows_ports: true, ..Interface::default() }
    }

    pub fn table(&self, family: Family) -> TableId {
        TableId { vrf: self.vrf.clone(), family }
    }

    pub fn runs(&self, family: Family) -> bool {
        match family {
            Family::V4 => self.runs_ip(),
            Family::V6 => self.has_link_local || !self.ipv6.is_empty(),
        }
    }

    /// Those of both families, IPv4 first.
    pub(crate) fn all_addresses(&self) -> impl Iterator<Item = (IpNet, Place)> + Clone {
        self.addresses().chain(self.ipv6.iter().map(|(&address, &place)| (address, place)))
    }

    pub fn addresses_of(&self, family: Family) -> impl Iterator<Item = (IpNet, Place)> + Clone {
        self.all_addresses().filter(move |(address, _)| Family::of(address.addr()) == family)
    }

    /// The primary first. Secondaries count only beside a primary.
    pub fn addresses(&self) -> impl Iterator<Item = (IpNet, Place)> + Clone {
        let secondaries = self.secondaries.iter().map(|(&address, &place)| (address, place));
        self.primary.into_iter().chain(secondaries.filter(|_| self.primary.is_some()))
    }

    pub fn subnets(&self) -> Vec<IpNet> {
        self.addresses().map(|(address, _)| address).collect()
    }

    /// Its IPv4 addresses, the primary first.
    pub fn ipv4_addresses(&self) -> impl Iterator<Item = Ipv4Net> + Clone {
        self.addresses().filter_map(|(address, _)| if let IpNet::V4(address) = address { Some(address) } else { None })
    }

    pub fn runs_ip(&self) -> bool {
        self.primary.is_some() || self.has_unstated_address
    }

    pub fn access_group(&self, family: Family, direction: Direction) -> Option<&(String, Place)> {
        self.access_groups[family as usize][direction as usize].as_ref()
    }

    /// The names of the lists that it applies.
    pub(crate) fn list_names(&self) -> impl Iterator<Item = &str> {
        self.access_groups.iter().flatten().flatten().map(|(name, _)| name.as_str())
    }

    pub fn is_tunnel(&self) -> bool {
        self.name.is_port() && self.name.is_tunnel()
    }

    /// `None` for any interface but a serial line.
    pub fn serial_encapsulation(&self) -> Option<Stated<Encapsulation>> {
        let by_default = Stated::new(self.link.default_encapsulation?, self.place);
        Some(self.link.encapsulation.unwrap_or(by_default))
    }
}

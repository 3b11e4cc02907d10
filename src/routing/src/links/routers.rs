//! Every device's interfaces and routing settings in one table.

use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::link::{Interface, Node};
use samefate_device::routing::{Family, RoutingSettings, TableId};

use super::wiring::{DeviceId, InterfaceId, Peer, Wiring};

pub struct Routers {
    pub table: TableId,
    pub wiring: Arc<dyn Wiring>,
    /// Each device's settings for the table.
    pub settings: Vec<RoutingSettings>,
    /// Each address of the table, with the interfaces that have it.
    pub owners: FxHashMap<Ipv4Addr, Vec<InterfaceId>>,
}

impl Routers {
    pub fn new(table: TableId, wiring: Arc<dyn Wiring>, mut settings: Vec<RoutingSettings>) -> Routers {
        settings.resize_with(wiring.nodes().len(), RoutingSettings::default);
        let mut routers = Routers { table, wiring, settings, owners: FxHashMap::default() };
        let mut owners: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for id in routers.all_interfaces() {
            routers.addresses(id).for_each(|address| owners.entry(address.addr()).or_default().push(id));
        }
        routers.owners = owners;
        routers
    }

    pub fn devices(&self) -> Range<DeviceId> {
        0..self.settings.len()
    }

    pub fn node(&self, device: DeviceId) -> &Node {
        &self.wiring.nodes()[device]
    }

    /// The names of two devices as `A and B`, in the same order whichever comes first.
    pub fn names(&self, devices: [DeviceId; 2]) -> String {
        devices.iter().map(|&device| &self.node(device).name).sorted().join(" and ")
    }

    pub fn interface(&self, (device, index): InterfaceId) -> &Interface {
        &self.node(device).interfaces[index]
    }

    /// A device's routed interfaces, whichever table they are in.
    pub fn interfaces(&self, device: DeviceId) -> impl Iterator<Item = InterfaceId> + Clone + use<> {
        (0..self.node(device).interfaces.len()).map(move |index| (device, index))
    }

    pub fn all_interfaces(&self) -> impl Iterator<Item = InterfaceId> {
        self.devices().flat_map(|device| self.interfaces(device))
    }

    pub fn has_peers(&self, id: InterfaceId) -> bool {
        !self.wiring.peers(id).is_empty()
    }

    /// The peers of all of a device's interfaces.
    pub fn peers_of(&self, device: DeviceId) -> impl Iterator<Item = &Peer> {
        self.interfaces(device).flat_map(|id| self.wiring.peers(id))
    }

    pub fn is_in_vrf(&self, id: InterfaceId) -> bool {
        self.interface(id).vrf == self.table.vrf
    }

    /// An interface's addresses in the table, the primary first.
    pub fn addresses(&self, id: InterfaceId) -> impl Iterator<Item = Ipv4Net> + Clone {
        let is_in_table = self.table.family == Family::V4 && self.is_in_vrf(id);
        let all = if is_in_table { &self.interface(id).addresses[..] } else { &[] };
        all.iter().filter_map(|address| if let IpNet::V4(address) = address { Some(*address) } else { None })
    }

    /// The addresses of all of a device's interfaces in the table.
    pub fn addresses_of(&self, device: DeviceId) -> impl Iterator<Item = Ipv4Net> {
        self.interfaces(device).flat_map(|id| self.addresses(id))
    }

    /// The interface's own address in the subnet that holds `address`.
    pub fn facing(&self, id: InterfaceId, address: Ipv4Addr) -> Option<Ipv4Net> {
        self.addresses(id).find(|subnet| subnet.contains(&address))
    }
}

//! Every router's interfaces and routing settings. A router is one IPv4 table of a device.

use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::link::{Interface, Node};
use samefate_device::routing::{RoutingSettings, SettingsByTable, TableId};

use super::tables::TableWiring;
use super::wiring::{DeviceId, InterfaceId, Peer, Wiring};

pub struct Routers {
    pub wiring: TableWiring,
    pub settings: Vec<RoutingSettings>,
    /// Each address, with the interfaces that have it in any table.
    pub owners: FxHashMap<Ipv4Addr, Vec<InterfaceId>>,
}

impl Routers {
    pub fn new(wiring: Arc<dyn Wiring>, mut devices: Vec<SettingsByTable>) -> Routers {
        devices.resize_with(wiring.nodes().len(), SettingsByTable::new);
        let mut settings = Vec::new();
        for (node, tables) in wiring.nodes().iter().zip(&mut devices) {
            let vrfs = node.interfaces.iter().filter_map(|interface| interface.vrf.as_deref());
            vrfs.for_each(|vrf| _ = tables.entry(TableId::ipv4(Some(vrf))).or_default());
            settings.push(tables.remove(&TableId::default()).unwrap_or_default());
        }
        let mut vrfs = Vec::new();
        for (device, tables) in devices.into_iter().enumerate() {
            vrfs.extend(tables.keys().map(|table| (device, table.clone())));
            settings.extend(tables.into_values());
        }
        let mut routers = Routers { wiring: TableWiring::new(wiring, vrfs), settings, owners: FxHashMap::default() };
        let mut owners: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for id in routers.all_interfaces() {
            routers.addresses(id).for_each(|address| owners.entry(address.addr()).or_default().push(id));
        }
        routers.owners = owners;
        routers
    }

    pub fn into_settings(self) -> Vec<SettingsByTable> {
        let mut devices = vec![SettingsByTable::new(); self.wiring.devices.nodes().len()];
        for ((device, table), settings) in self.wiring.tables().iter().zip(self.settings) {
            devices[*device].insert(table.clone(), settings);
        }
        devices
    }

    pub fn devices(&self) -> Range<DeviceId> {
        0..self.settings.len()
    }

    pub fn node(&self, device: DeviceId) -> &Node {
        self.wiring.node(device)
    }

    /// The names of two devices as `A and B`, in the same order whichever comes first.
    pub fn names(&self, devices: [DeviceId; 2]) -> String {
        devices.iter().map(|&device| self.name(device)).sorted().join(" and ")
    }

    /// The name of a device, or one such as `VRF red of R1`.
    pub fn name(&self, router: DeviceId) -> String {
        let device = &self.node(router).name;
        self.wiring.table(router).vrf.as_ref().map_or_else(|| device.clone(), |vrf| format!("VRF {vrf} of {device}"))
    }

    pub fn interface(&self, (device, index): InterfaceId) -> &Interface {
        &self.node(device).interfaces[index]
    }

    /// The routed interfaces of a router's own table.
    pub fn interfaces(&self, device: DeviceId) -> impl Iterator<Item = InterfaceId> + Clone {
        self.wiring.own_interfaces(device).iter().map(move |&index| (device, index))
    }

    /// The routed interfaces of all the tables of a router's device.
    pub fn interfaces_of_device(&self, router: DeviceId) -> impl Iterator<Item = InterfaceId> + Clone {
        self.wiring.siblings(router).flat_map(|table| self.interfaces(table))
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

    /// An interface's addresses in the table, the primary first.
    pub fn addresses(&self, id: InterfaceId) -> impl Iterator<Item = Ipv4Net> + Clone {
        let is_in_table = self.interface(id).vrf == self.wiring.table(id.0).vrf;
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

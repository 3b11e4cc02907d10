//! Makes a router of each route table, so that the protocols need to know nothing of VRFs.
//!
//! A device's global table has the device's id, and its VRFs have ids after those of all devices. Each of them numbers
//! the interfaces as the device does, so a leaked route can name an interface of another table.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::link::Node;
use samefate_device::routing::{Agreement, TableId};

use super::wiring::{DeviceId, Down, End, InterfaceId, Link, LinkId, Path, Peer, Wiring};

/// A [`Wiring`] whose interfaces and peers belong to tables. Ports and links still belong to devices.
pub struct TableWiring {
    pub devices: Arc<dyn Wiring>,
    /// The device and the table of each router. The VRFs are sorted.
    tables: Vec<(DeviceId, TableId)>,
    /// Each router's own interfaces.
    interfaces: Vec<Vec<usize>>,
    /// The peers of each interface of a device that has one in a VRF.
    peers: FxHashMap<InterfaceId, Vec<Peer>>,
}

impl TableWiring {
    /// `vrfs` must be sorted, and have every VRF that an interface is in.
    pub fn new(devices: Arc<dyn Wiring>, vrfs: Vec<(DeviceId, TableId)>) -> TableWiring {
        let nodes = devices.nodes();
        let tables = (0..nodes.len()).map(|device| (device, TableId::default())).chain(vrfs).collect_vec();
        let interfaces = vec![vec![]; tables.len()];
        let mut wiring = TableWiring { devices: devices.clone(), tables, interfaces, peers: FxHashMap::default() };
        for (device, node) in nodes.iter().enumerate() {
            for index in 0..node.interfaces.len() {
                let (home, peers) = (wiring.home((device, index)), devices.peers((device, index)));
                wiring.interfaces[home].push(index);
                if peers.iter().any(|peer| wiring.home(peer.id()) != peer.device) {
                    let peers = peers.iter().map(|peer| Peer { device: wiring.home(peer.id()), ..peer.clone() });
                    wiring.peers.insert((device, index), peers.collect());
                }
            }
        }
        wiring
    }

    pub fn tables(&self) -> &[(DeviceId, TableId)] {
        &self.tables
    }

    /// The device that a router is a table of. This is also the id of that device's global table.
    pub fn device_of(&self, router: DeviceId) -> DeviceId {
        self.tables[router].0
    }

    pub fn table(&self, router: DeviceId) -> &TableId {
        &self.tables[router].1
    }

    fn vrfs_of(&self, device: DeviceId) -> Range<DeviceId> {
        let first = self.devices.nodes().len();
        let start = |device| first + self.tables[first..].partition_point(|(owner, _)| *owner < device);
        start(device)..start(device + 1)
    }

    /// All the tables of a router's device, the global one first.
    pub fn siblings(&self, router: DeviceId) -> impl Iterator<Item = DeviceId> + Clone + use<> {
        let device = self.device_of(router);
        std::iter::once(device).chain(self.vrfs_of(device))
    }

    /// One table of a router's device.
    pub fn sibling(&self, router: DeviceId, vrf: Option<&str>) -> Option<DeviceId> {
        let device = self.device_of(router);
        if vrf.is_none() {
            return Some(device);
        }
        let vrfs = self.vrfs_of(device);
        let found = self.tables[vrfs.clone()].binary_search_by(|(_, table)| table.vrf.as_deref().cmp(&vrf));
        Some(vrfs.start + found.ok()?)
    }

    /// The table that an interface is in, whichever table of its device names it.
    pub fn home(&self, (router, index): InterfaceId) -> DeviceId {
        self.sibling(router, self.node(router).interfaces[index].vrf.as_deref()).unwrap_or(router)
    }

    pub fn own_interfaces(&self, router: DeviceId) -> &[usize] {
        &self.interfaces[router]
    }

    pub fn node(&self, router: DeviceId) -> &Node {
        &self.devices.nodes()[self.device_of(router)]
    }

    pub fn links(&self) -> &[Link] {
        self.devices.links()
    }

    /// The ports that one link or segment joins to this one, and the port itself. They are those of devices.
    pub fn wire_at(&self, end: End) -> &[End] {
        self.devices.wire_at(End { device: self.device_of(end.device), ..end })
    }

    pub fn peers(&self, id: InterfaceId) -> &[Peer] {
        let id = self.on_device(id);
        self.peers.get(&id).map_or_else(|| self.devices.peers(id), Vec::as_slice)
    }

    /// Whether another device shares a subnet with the interface, though stated links keep the two apart.
    pub fn has_unheard(&self, id: InterfaceId) -> bool {
        !self.devices.unheard(self.on_device(id)).is_empty()
    }

    /// See [`Wiring::keeping_up`].
    pub fn keeping_up(&self, id: InterfaceId, down: &Down) -> Option<Option<LinkId>> {
        self.devices.keeping_up(self.on_device(id), down)
    }

    /// See [`Wiring::path_to`].
    pub fn path_to(&self, id: InterfaceId, peer: &Peer, down: &Down) -> Option<Path> {
        let ends = || [id, peer.id()].map(|end| self.on_device(end));
        if let Some(tunnels) = down.tunnels().filter(|_| self.node(id.0).interfaces[id.1].is_tunnel) {
            let is_down = ends().iter().any(|&end| self.devices.keeping_up(end, down).is_none());
            if is_down || matches!(tunnels.both_ways(ends()), Agreement::Refuted(_)) {
                return None;
            }
        }
        match self.device_of(peer.device) {
            device if device == peer.device => self.devices.path_to(self.on_device(id), peer, down),
            device => self.devices.path_to(self.on_device(id), &Peer { device, ..peer.clone() }, down),
        }
    }

    pub fn on_device(&self, (router, index): InterfaceId) -> InterfaceId {
        (self.device_of(router), index)
    }
}

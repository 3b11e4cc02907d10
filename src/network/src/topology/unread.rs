//! Devices that are known to be there, though nothing tells what they do.

use std::net::IpAddr;

use itertools::Itertools;

use super::{DeviceId, End, Topology, Unread};

impl Topology {
    /// The device with an unread config that has an address in an interface's subnet, or a cable to one of its ports.
    pub fn unread_on(&self, device: DeviceId, interface: usize) -> Option<&Unread> {
        let interface = self.interface(device, interface);
        let is_cabled = |unread: &Unread| interface.sockets.iter().any(|socket| unread.ports.contains(&socket.0));
        let mut with_config = self.nodes[device].unread.iter().filter(|unread| unread.has_config);
        with_config.find(|unread| unread.shares_subnet(interface) || is_cabled(unread))
    }

    /// Each device whose config is in the snapshot but not read, once.
    pub fn unread(&self) -> impl Iterator<Item = &Unread> {
        let all = self.nodes.iter().flat_map(|node| &node.unread);
        all.filter(|unread| unread.has_config).unique_by(|unread| unread.source)
    }

    pub fn unread_owner(&self, address: IpAddr) -> Option<&Unread> {
        let mut all = self.nodes.iter().flat_map(|node| &node.unread);
        all.find(|unread| unread.addresses.iter().any(|own| own.addr() == address))
    }

    /// The device that some file links a port to, whether or not the snapshot has its config.
    pub(crate) fn unread_at(&self, end: End) -> Option<&Unread> {
        self.nodes[end.device].unread.iter().find(|unread| unread.ports.contains(&end.port))
    }
}

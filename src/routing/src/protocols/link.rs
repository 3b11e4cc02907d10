//! What the interior protocols ask about the link of an interface.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use itertools::Itertools;

use crate::links::{End, InterfaceId, Routers};

impl Routers {
    /// The address that the protocols' packets on an interface come from.
    pub fn sending_address(&self, id: InterfaceId) -> Option<Ipv4Net> {
        self.addresses(id).next().or(self.interface(id).borrowed)
    }

    /// Whether the interface takes a protocol's packets from this address.
    pub fn is_on_link(&self, id: InterfaceId, address: Ipv4Addr) -> bool {
        self.interface(id).is_unnumbered() || self.facing(id, address).is_some()
    }

    /// The speed that the far end of an interface's cable is fixed at, in kilobits a second.
    pub fn far_speed(&self, id: InterfaceId) -> Option<u64> {
        let near = End { device: self.wiring.device_of(id.0), port: self.interface(id).sockets.first()?.0 };
        let far = self.wiring.wire_at(near).iter().filter(|end| **end != near).exactly_one().ok()?;
        let mut speeds = self.settings[far.device].fixed_speeds.iter();
        speeds.find(|(port, _)| *port == far.port).map(|&(_, kilobits)| kilobits)
    }
}

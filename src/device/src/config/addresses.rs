//! The addresses that an interface takes from another.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use super::Config;
use crate::interface::{Interface, TunnelSource};

impl Config {
    /// The address that an unnumbered interface goes by, with the interface that has it.
    pub fn borrowed_address(&self, interface: &Interface) -> Option<(Ipv4Net, &Interface)> {
        let lender = self.interfaces.get(interface.link.lender.as_ref()?)?;
        let address = lender.ipv4_addresses().next()?;
        (interface.has_unstated_address && lender.vrf == interface.vrf && self.is_up(lender))
            .then_some((address, lender))
    }

    /// The source address of a tunnel's outer packets.
    pub fn tunnel_source(&self, tunnel: &Interface) -> Option<Ipv4Addr> {
        match tunnel.tunnel_source.as_ref()? {
            TunnelSource::Address(address) => Some(*address),
            TunnelSource::Interface(name) => Some(self.interfaces.get(name)?.ipv4_addresses().next()?.addr()),
        }
    }
}

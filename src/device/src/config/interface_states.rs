//! How interfaces rest on ports: bundles, VLANs, and so which of them are up.

use itertools::Itertools;
use samefate_hsa::Source;

use super::Config;
use crate::interface::{Interface, PortVlans, Switchport, TunnelMode, TunnelSource, VlanSet};
use crate::interface_name::Medium;

impl Config {
    /// The access and voice VLANs of its ports, which exist because a port was put in them.
    pub fn assigned_vlans(&self) -> VlanSet {
        let switchports = self.interfaces.values().flat_map(|interface| &interface.switchport);
        switchports.flat_map(|port| port.access.into_iter().chain(port.voice)).map(|(id, _)| id).collect()
    }

    /// The bundle that a port belongs to, or else the port itself.
    pub fn logical_port<'a>(&'a self, port: &'a Interface) -> &'a Interface {
        port.bundle.as_ref().and_then(|(name, _)| self.interfaces.get(name)).unwrap_or(port)
    }

    /// The live ports that make up a port or a bundle.
    pub fn members<'a>(&'a self, logical: &'a Interface) -> Vec<&'a Interface> {
        let is_member = |port: &&Interface| port.bundle.as_ref().is_some_and(|(name, _)| *name == logical.name);
        match logical.name.medium() {
            Medium::Bundle => self.ports().filter(is_member).filter(|port| port.down.is_none()).collect(),
            _ => Vec::from_iter((logical.name.is_port() && logical.down.is_none()).then_some(logical)),
        }
    }

    /// The settings in force on a port or a bundle, if it is a switch port.
    pub fn switchport_of<'a>(&'a self, logical: &'a Interface) -> Option<&'a Switchport> {
        let is_bundle = logical.name.medium() == Medium::Bundle;
        if logical.is_routed || !(is_bundle || logical.name.medium() == Medium::Ethernet) {
            return None;
        }
        // A bundle with no lines of its own takes those of its first member.
        let inherited = || self.members(logical).into_iter().find_map(|port| port.switchport.as_ref());
        let has_subinterface = || self.interfaces.keys().any(|name| name.parent().as_ref() == Some(&logical.name));
        let by_default = || {
            (self.can_switch && !logical.runs_ip() && logical.ipv6.is_empty() && !has_subinterface())
                .then_some(&self.conventions.switchport)
        };
        logical.switchport.as_ref().or_else(inherited).or_else(by_default)
    }

    /// The VLANs of a port or a bundle, if it is a switch port.
    pub fn port_vlans(&self, logical: &Interface) -> Option<PortVlans> {
        let switchport = self.switchport_of(logical)?;
        let is_negotiated = self.members(logical).iter().any(|port| port.link.has_negotiated_trunk);
        Some(switchport.port_vlans(logical.place, is_negotiated).without(self.vlans.absent))
    }

    /// The live switch ports and bundles.
    pub fn switch_ports(&self) -> impl Iterator<Item = (&Interface, PortVlans)> {
        let logical = self.live_interfaces().filter(|port| self.logical_port(port).name == port.name);
        logical.filter_map(|port| Some((port, self.port_vlans(port)?)))
    }

    /// Works out which interfaces are down. Each kind rests only on the kinds before it.
    pub fn settle_states(&mut self) {
        for interface in self.interfaces.values_mut() {
            let shut = interface.shutdown.map(|place| Source::from(place).noting("it is shut down"));
            interface.down = shut.or(interface.no_link.map(|place| Source::from(place).noting("it has no link")));
        }
        self.take_down(|config, interface| config.interfaces.get(&interface.bundle.as_ref()?.0)?.down);
        self.take_down(|config, interface| {
            let is_empty = interface.name.medium() == Medium::Bundle && config.members(interface).is_empty();
            is_empty.then(|| Source::from(interface.place).noting("no member of the bundle is up"))
        });
        self.take_down(|config, interface| config.parent_of(interface)?.down);
        self.take_down(|_, interface| {
            let is_bare = interface.tag.is_none() && interface.opaque_lines.is_empty();
            let lacks_tag = interface.name.is_ethernet_subinterface() && is_bare;
            lacks_tag.then(|| Source::from(interface.place).noting("the subinterface has no encapsulation"))
        });
        let carried = self.switch_ports().fold(VlanSet::default(), |all, (_, port_vlans)| all.with(port_vlans.vlans()));
        self.take_down(|_, interface| {
            let is_alone = interface.name.vlan().is_some_and(|id| !carried.contains(id)) && interface.follows_ports;
            is_alone.then(|| Source::from(interface.place).noting("no live port carries its VLAN"))
        });
        self.take_down(|config, interface| {
            let is_empty = config.live_members(config.bridge_domain_of(interface)?).is_empty();
            is_empty.then(|| Source::from(interface.place).noting("no member of its bridge is up"))
        });
        self.take_down(|config, interface| Some(Source::from(interface.place).noting(config.tunnel_fault(interface)?)));
    }

    /// Why an interface is a tunnel that can't come up.
    fn tunnel_fault(&self, interface: &Interface) -> Option<&'static str> {
        let tunnel = &interface.link.tunnel;
        if !interface.is_tunnel() || tunnel.mode == TunnelMode::Other {
            return None;
        }
        let is_source_down = match &interface.tunnel_source {
            Some(TunnelSource::Interface(name)) => {
                self.interfaces.get(name).is_some_and(|source| !self.is_up(source) || !source.runs_ip())
            }
            Some(TunnelSource::Address(address)) => {
                let owns = |owner: &&Interface| owner.addresses().any(|(own, _)| own.addr() == *address);
                let mut owners = self.interfaces.values().filter(owns).peekable();
                owners.peek().is_some() && !owners.any(|owner| self.is_up(owner))
            }
            None => false,
        };
        match () {
            () if !tunnel.has_source => Some("the tunnel has no source"),
            () if is_source_down => Some("the tunnel's source is down, or has no address"),
            () if tunnel.needs_destination() && !tunnel.has_destination => Some("the tunnel has no destination"),
            () => tunnel.is_unrouted.then_some("no route leads to the tunnel's destination"),
        }
    }

    fn take_down(&mut self, why: impl Fn(&Config, &Interface) -> Option<Source>) {
        let reasons =
            self.interfaces.values().map(|interface| interface.down.or_else(|| why(self, interface))).collect_vec();
        self.interfaces.values_mut().zip(reasons).for_each(|(interface, reason)| interface.down = reason);
    }
}

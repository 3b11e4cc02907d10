//! Where traffic enters or leaves a network: a port, or a routed interface.

use ipnet::IpNet;

use samefate_device::link::{Interface, Socket};

use crate::topology::{DeviceId, End, Topology};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Port(End),
    /// A subinterface, an SVI, a bundle or a loopback, by its index.
    Interface(DeviceId, usize),
    /// An interface, by one of the several sockets that lead to it.
    Member(DeviceId, usize, Socket),
}

impl Place {
    pub fn device(self) -> DeviceId {
        match self {
            Place::Port(end) => end.device,
            Place::Interface(device, _) | Place::Member(device, ..) => device,
        }
    }

    /// The name has the form `DEVICE:PORT`.
    pub fn name(self, topology: &Topology) -> String {
        match self {
            Place::Port(end) => topology.end_name(end),
            Place::Member(device, _, (port, _)) => topology.end_name(End { device, port }),
            Place::Interface(device, index) => {
                format!("{}:{}", topology.nodes[device].name, topology.interface(device, index).name)
            }
        }
    }

    /// The socket by which packets come in: one that leads to hosts, if there is one.
    pub fn entrance(self, topology: &Topology) -> Option<Socket> {
        match self {
            Place::Port(end) => Some((end.port, None)),
            Place::Member(.., socket) => Some(socket),
            Place::Interface(device, index) => {
                let sockets = topology.interface(device, index).sockets.iter().copied();
                let is_blocked = |(port, tag)| topology.at_rest.blocks(topology, End { device, port }, tag);
                sockets.min_by_key(|&socket| (is_blocked(socket), !topology.is_edge(End { device, port: socket.0 })))
            }
        }
    }

    pub(crate) fn has(self, end: End, tag: Option<u16>, topology: &Topology) -> bool {
        match self {
            Place::Port(own) => own == end,
            Place::Member(device, _, socket) => device == end.device && socket == (end.port, tag),
            Place::Interface(device, index) => {
                device == end.device && topology.interface(device, index).sockets.contains(&(end.port, tag))
            }
        }
    }

    /// The routed interfaces that its hosts can use as their gateway, nearest first.
    pub fn gateways(self, topology: &Topology) -> Vec<&Interface> {
        match self {
            Place::Interface(device, index) | Place::Member(device, index, _) => {
                vec![topology.interface(device, index)]
            }
            Place::Port(end) if topology.nodes[end.device].is_programmed => vec![],
            Place::Port(end) => {
                let gateways = topology.gateways(end.device, (end.port, None));
                gateways.into_iter().map(|(router, index)| topology.interface(router, index)).collect()
            }
        }
    }

    /// The port of its entrance.
    pub(crate) fn end(self, topology: &Topology) -> Option<End> {
        Some(End { device: self.device(), port: self.entrance(topology)?.0 })
    }

    /// The MACs that its hosts may send to. Frames that come in on an interface are for that interface's own.
    pub(crate) fn gateway_macs(self, topology: &Topology) -> Vec<u64> {
        match self {
            Place::Port(end) if !topology.nodes[end.device].is_programmed => {
                topology.gateway_macs(end.device, (end.port, None))
            }
            _ => self.gateways(topology).iter().map(|gateway| gateway.mac).collect(),
        }
    }

    /// The first of those MACs.
    pub(crate) fn gateway_mac(self, topology: &Topology) -> Option<u64> {
        self.gateway_macs(topology).first().copied().or_else(|| topology.sole_mac(self.end(topology)?))
    }

    /// Its addresses, each with the length of its subnet.
    pub fn subnets(self, topology: &Topology) -> Vec<IpNet> {
        let routed = self.gateways(topology).first().map(|gateway| &gateway.addresses).filter(|all| !all.is_empty());
        routed.or_else(|| Some(&topology.port_info(self.end(topology)?)?.subnets)).cloned().unwrap_or_default()
    }
}

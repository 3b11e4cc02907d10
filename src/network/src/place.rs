//! Where traffic enters or leaves a network: a port, or a routed interface.

use ipnet::IpNet;
use itertools::Itertools;
use samefate_device::link::{Interface, Socket};
use samefate_hsa::PortInfo;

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
                sockets.min_by_key(|&(port, _)| !topology.is_edge(End { device, port }))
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
            Place::Port(end) => topology
                .gateways(end.device, (end.port, None))
                .into_iter()
                .map(|(router, index)| topology.interface(router, index))
                .collect(),
        }
    }

    /// The MAC that its hosts send to.
    pub(crate) fn gateway_mac(self, topology: &Topology) -> Option<u64> {
        let own = || sole_mac(topology, End { device: self.device(), port: self.entrance(topology)?.0 });
        self.gateways(topology).first().map(|gateway| gateway.mac).or_else(own)
    }

    /// Its addresses, each with the length of its subnet.
    pub fn subnets(self, topology: &Topology) -> Vec<IpNet> {
        let routed =
            self.gateways(topology).first().map(|gateway| gateway.addresses.clone()).filter(|all| !all.is_empty());
        let own = || {
            Some(port_info(topology, End { device: self.device(), port: self.entrance(topology)?.0 })?.subnets.clone())
        };
        routed.or_else(own).unwrap_or_default()
    }
}

fn port_info(topology: &Topology, end: End) -> Option<&PortInfo> {
    topology.nodes[end.device].ports.iter().find(|(port, _)| *port == end.port).map(|(_, info)| info)
}

/// The MAC of a port that accepts only one.
pub(crate) fn sole_mac(topology: &Topology, end: End) -> Option<u64> {
    port_info(topology, end)?.macs.iter().copied().exactly_one().ok()
}

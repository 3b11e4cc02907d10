//! What a network's elections leave one device with: the ports that block, and the gateway addresses that it answers for.

use std::net::Ipv4Addr;

use samefate_hsa::PortId;

use crate::interface::{GatewayProtocol, VlanSet};

/// What this leaves out stays as it was captured.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DeviceRoles {
    pub ports: Vec<PortState>,
    pub groups: Vec<GroupState>,
    pub gateway_macs: Vec<LearntMac>,
    /// Every switch that its spanning trees reach is read, so these roles show all that its lines for them do.
    pub knows_trees: bool,
    /// The switch ports that lead only to hosts, whose roles no line changes.
    pub host_ports: Vec<PortId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PortState {
    /// A bundle goes by any of its members.
    pub port: PortId,
    /// The VLANs in which its state is computed, and those of them that it blocks.
    pub computed: VlanSet,
    pub blocked: VlanSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupState {
    /// An index into the node's list.
    pub interface: usize,
    /// The group's primary address.
    pub address: Ipv4Addr,
    pub duties: GatewayDuties,
    /// The group's other routers are read, so these roles show all that its lines do.
    pub is_known: bool,
}

/// The port behind which a switch has learnt a gateway's MAC to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LearntMac {
    pub vlan: u16,
    pub mac: u64,
    pub port: PortId,
}

/// Only where a group shares the load among its routers do the two differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GatewayDuties {
    /// It answers ARP for the address.
    pub answers: bool,
    /// It routes the frames that hosts send to the group's MAC.
    pub forwards: bool,
}

impl GatewayDuties {
    pub fn of(is_active: bool) -> GatewayDuties {
        GatewayDuties { answers: is_active, forwards: is_active }
    }
}

/// The election that an opaque line takes part in, where the device's model holds all that the line says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Election {
    SpanningTree,
    Gateway(GatewayProtocol, u16),
}

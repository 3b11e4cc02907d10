//! What a device had learnt when its tables were captured.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use samefate_hsa::Place;

use crate::interface_name::InterfaceName;
use crate::routing;
use crate::routing::TableId;

pub type Hop = routing::Hop<InterfaceName>;
pub type Route = routing::Route<InterfaceName>;
pub type Candidate = routing::Candidate<InterfaceName>;

/// All that was captured. `None` where that kind of output was not given.
#[derive(Clone, Default)]
pub struct Tables {
    /// Each is sorted by prefix, with every next hop resolved to an interface.
    pub routes: BTreeMap<TableId, Arc<Vec<Route>>>,
    /// The first row of each route table that a change has outdated, and that the config didn't explain.
    pub outdated: BTreeMap<TableId, Place>,
    pub arp: Option<Arc<Vec<ArpRow>>>,
    pub macs: Option<Arc<Vec<MacRow>>>,
    pub blocked: Option<Arc<Vec<BlockedPort>>>,
    pub gateways: Option<Arc<Vec<GatewayRow>>>,
    pub links: Option<Arc<Vec<LinkRow>>>,
}

/// A port or a bundle that spanning tree keeps from forwarding a VLAN.
#[derive(Clone, Debug)]
pub struct BlockedPort {
    pub vlan: u16,
    pub port: InterfaceName,
    pub place: Place,
}

/// An HSRP or VRRP group.
#[derive(Clone, Debug)]
pub struct GatewayRow {
    pub interface: InterfaceName,
    pub address: IpAddr,
    pub is_active: bool,
}

/// The captured state of an interface.
#[derive(Clone, Debug)]
pub struct LinkRow {
    pub interface: InterfaceName,
    /// It is not shut down, but its line or its protocol is down.
    pub has_no_link: bool,
    pub mac: Option<u64>,
    pub place: Place,
}

/// From the config, or from the ARP table.
#[derive(Clone, Debug)]
pub struct ArpRow {
    pub address: IpAddr,
    pub mac: u64,
    /// A static entry may have none.
    pub interface: Option<InterfaceName>,
    /// It never ages: it is the router's own, a shared gateway's or static.
    pub is_permanent: bool,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct MacRow {
    pub vlan: Option<u16>,
    pub mac: u64,
    pub is_static: bool,
    pub ports: Vec<InterfaceName>,
    pub place: Place,
}

/// The rows of a table, which has none if it was not captured.
pub(crate) fn rows_of<T>(table: &Option<Arc<Vec<T>>>) -> std::slice::Iter<'_, T> {
    table.as_ref().map_or(&[][..], |rows| rows).iter()
}

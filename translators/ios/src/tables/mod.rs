//! The `show` output that says what a router has learnt.

mod arp;
mod cef;
mod mac;

pub use arp::ArpRow;
pub use cef::CefReader;
pub use mac::MacRow;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use samefate_hsa::Place;

use crate::interface_name::InterfaceName;
use crate::routes::{Route, TableId};
use crate::words::{after, is_just};

/// All that was captured. `None` where that kind of output was not given.
#[derive(Clone, Default)]
pub struct Tables {
    /// Each is sorted by prefix, with every next hop resolved to an interface.
    pub routes: BTreeMap<TableId, Arc<Vec<Route>>>,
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

/// What `show interfaces` says of one.
#[derive(Clone, Debug)]
pub struct LinkRow {
    pub interface: InterfaceName,
    /// It is not shut down, but its line or its protocol is down.
    pub has_no_link: bool,
    pub mac: Option<u64>,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Cef,
    /// What `show ip cef` prints in place of a table.
    NoCef,
    Arp,
    Mac,
}

impl Table {
    /// The table that this line is the heading of.
    pub fn headed_by(line: &str) -> Option<Table> {
        const MAC_HEADINGS: &[&str] = &["vlan mac address", "destination address address type"];
        if is_just(line, "prefix next hop interface") {
            Some(Table::Cef)
        } else if is_just(line, "%IPv4 CEF not running") || is_just(line, "%CEF not running") {
            Some(Table::NoCef)
        } else if after(line, "protocol address").is_some() {
            Some(Table::Arp)
        } else {
            MAC_HEADINGS.iter().any(|heading| after(line, heading).is_some()).then_some(Table::Mac)
        }
    }
}

/// A rule or a comment.
pub fn is_decoration(line: &str) -> bool {
    line.starts_with('!') || line.chars().all(|c| "-+= \t".contains(c))
}

//! What a router brings to the election of a shared gateway address.

use std::net::{IpAddr, Ipv4Addr};

use super::terms::{Secret, Stated};
use crate::interface::GatewayProtocol;

/// All routers of a group must share these, or they don't heed each other's hellos.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupId {
    pub protocol: GatewayProtocol,
    pub version: u8,
    pub number: u16,
}

/// One interface's membership of a group.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub id: GroupId,
    /// The primary address, with its line. The secondary ones go where it goes.
    pub address: Stated<Ipv4Addr>,
    pub secondaries: Vec<Ipv4Addr>,
    /// The MAC that hosts send to. It is `None` if each router answers with its own.
    pub mac: Option<u64>,
    pub candidacy: Candidacy,
    /// Whether captured output shows it to be active.
    pub captured: Option<bool>,
}

impl Group {
    pub fn has(&self, address: IpAddr) -> bool {
        self.secondaries.iter().chain([&self.address.value]).any(|&own| own == address)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Candidacy {
    pub priority: u8,
    /// It takes over from an active router that has a lower priority.
    pub preempts: bool,
    /// Whether hellos carry a hash of the password, and that password.
    pub authentication: Option<(bool, Secret)>,
    /// The time between its hellos, and how long it waits for those of others.
    pub hello_millis: u32,
    pub hold_millis: u32,
    pub tracks: Vec<Track>,
    /// A line that shapes the election in a way that isn't modelled.
    pub unread: Stated<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    pub object: Tracked,
    /// What the priority loses while the object is down. With `None`, the router leaves the group.
    pub decrement: Option<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Tracked {
    /// It is up while one of the ports with these names has its link.
    Ports(Vec<String>),
    AlwaysUp,
    /// No config tells its state, as with a probe. The digest covers all that it depends on.
    Unknown {
        name: String,
        digest: u128,
    },
}

//! What an interface does for the hosts behind it: it relays their broadcasts, checks what they send, and marks it.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use samefate_hsa::Place;

use crate::link::Stated;

/// A server that the interface relays broadcasts to.
#[derive(Clone, Debug)]
pub struct RelayTarget {
    pub address: Ipv4Addr,
    /// The VRF in which the server is looked up.
    pub vrf: Option<String>,
    pub place: Place,
}

/// The checks of a switch port that drop only what a misbehaving host sends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostChecks {
    pub security: Option<Stated<PortSecurity>>,
    /// In the order of [`Audience`].
    pub storm_limits: [Option<Stated<StormLimit>>; 3],
    /// DHCP snooping lets the messages of servers in.
    pub trusts_dhcp: Stated<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PortSecurity {
    /// How many senders the port admits, the listed ones among them.
    pub maximum: u16,
    pub listed: BTreeSet<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Audience {
    Broadcast,
    Multicast,
    Unicast,
}

impl Audience {
    pub const ALL: [Audience; 3] = [Audience::Broadcast, Audience::Multicast, Audience::Unicast];
}

/// The rate above which a port drops a kind of frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StormLimit {
    /// A phrase for reports, such as "packets a second".
    pub unit: &'static str,
    pub rate: u64,
}

/// What a port does to the DSCP of the packets that come in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PortMarking {
    #[default]
    Keeps,
    Clears(Place),
    /// It sets a value that comes from outside the IP header, such as the frame's priority. The digest covers how.
    Derives(u128, Place),
}

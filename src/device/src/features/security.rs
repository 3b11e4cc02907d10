//! Source checks, stateful firewalls and IPsec.

use std::collections::{BTreeMap, HashMap};
use std::net::Ipv4Addr;

use samefate_hsa::Place;

use super::classes::Class;
use crate::interface::Direction;
use crate::interface_name::InterfaceName;

/// The zone of the device's own addresses.
pub const SELF: &str = "self";

/// Unicast reverse path forwarding, which drops a packet if there is no route back to its source.
#[derive(Clone, Debug)]
pub struct SourceCheck {
    /// The route to the source must use the interface that the packet came in on.
    pub is_strict: bool,
    pub allows_default: bool,
    pub allows_self_ping: bool,
    /// The list of the packets that may pass although they fail the check.
    pub exceptions: Option<String>,
    pub place: Place,
}

/// A zone firewall. Packets pass within a zone, and between two zones only as a policy says.
#[derive(Clone, Debug, Default)]
pub struct Zones {
    pub members: HashMap<InterfaceName, (String, Place)>,
    /// The policy for each source and destination zone, and the line that applies it.
    pub pairs: BTreeMap<(String, String), (ZonePolicy, Place)>,
}

/// A packet that is in none of the classes is dropped.
pub type ZonePolicy = Vec<(Class, ZoneAction)>;

#[derive(Clone, Copy, Debug)]
pub enum ZoneAction {
    /// Passes the packet, and opens a session for its replies.
    Inspect(Place),
    Pass(Place),
    /// This has no line if the class drops by default.
    Drop(Option<Place>),
    Unknown,
}

/// Tracks the sessions that cross an interface in one direction, so that their replies pass the access lists.
#[derive(Clone, Debug)]
pub struct Inspection {
    pub interface: InterfaceName,
    pub direction: Direction,
    pub name: String,
    pub place: Place,
}

/// Says which packets IPsec protects on an interface. How it protects them stays opaque.
#[derive(Clone, Debug)]
pub struct CryptoMap {
    pub name: String,
    pub place: Place,
    /// An outgoing packet is protected if any of these lists permits it.
    pub lists: Vec<String>,
    /// Some entry leaves it to the peer which packets are protected.
    pub is_open: bool,
    /// A peer is `None` if the config doesn't state its address.
    pub peers: Vec<Option<Ipv4Addr>>,
    /// The tunnel doesn't start at the interface's own address.
    pub has_other_source: bool,
}

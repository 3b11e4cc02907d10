//! The packet filters that can keep routers from hearing each other.

use std::fmt;

use samefate_hsa::{Field, Header, PortId, Source};

/// A place in one device where a packet of a routing protocol may be stopped. An interface is an index into the node's
/// list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Checkpoint {
    /// The router sends its own packet by an interface.
    Send(usize),
    /// The router sends a tunnel's outer packet by an interface, for a packet that it forwards.
    Encapsulate(usize),
    /// A packet for the router arrives on an interface.
    Receive(usize),
    /// The router forwards a packet from one interface to another.
    Forward { from: usize, to: usize },
    /// A packet has failed an interface's [source check](super::SourceCheck), which may excuse it.
    Excuse(usize),
    /// A frame enters a port, or leaves by one. It `is_in_transit` if it is neither from this device nor for it.
    Port { port: PortId, is_leaving: bool, is_in_transit: bool },
}

impl Checkpoint {
    /// Where a packet that comes back the same way is checked.
    pub fn reversed(self) -> Checkpoint {
        match self {
            Checkpoint::Send(interface) | Checkpoint::Encapsulate(interface) => Checkpoint::Receive(interface),
            Checkpoint::Receive(interface) | Checkpoint::Excuse(interface) => Checkpoint::Send(interface),
            Checkpoint::Forward { from, to } => Checkpoint::Forward { from: to, to: from },
            Checkpoint::Port { port, is_leaving, is_in_transit } => {
                Checkpoint::Port { port, is_leaving: !is_leaving, is_in_transit }
            }
        }
    }
}

/// Tells a device that a TCP segment follows a SYN which it may have seen. A segment carries this in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AfterSyn {
    /// The segment goes against the SYN.
    pub is_reply: bool,
    /// The SYN surely crossed the device by the same interfaces.
    pub is_same_path: bool,
}

impl AfterSyn {
    const REGISTER: Field = Field::register(62);

    pub fn mark(self, segment: Header) -> Header {
        segment.with(AfterSyn::REGISTER, 4 | u128::from(self.is_reply) << 1 | u128::from(self.is_same_path))
    }

    pub fn of(segment: &Header) -> Option<AfterSyn> {
        let bits = segment.get(AfterSyn::REGISTER);
        (bits != 0).then_some(AfterSyn { is_reply: bits & 2 != 0, is_same_path: bits & 1 != 0 })
    }
}

/// What becomes of a packet. Of several filters in a row, the greatest outcome holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FilterOutcome {
    Passes,
    /// It depends on this line, in a way that is not known.
    Unknown(Source),
    Dropped,
}

impl FilterOutcome {
    /// The line that an unknown outcome depends on.
    pub fn doubt(self) -> Option<Source> {
        if let FilterOutcome::Unknown(source) = self { Some(source) } else { None }
    }

    /// Whether two outcomes are the same, whichever lines they come from.
    pub fn is_like(self, other: FilterOutcome) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

pub trait ControlFilters: Send + Sync {
    fn outcome(&self, at: Checkpoint, packet: &Header) -> FilterOutcome;

    /// Returning `false` promises that no outcome is unknown.
    fn may_be_unknown(&self) -> bool;
}

/// Filters can't be compared by what they do, so they equal only themselves.
impl PartialEq for dyn ControlFilters {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self, other)
    }
}

impl fmt::Debug for dyn ControlFilters {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Filters")
    }
}

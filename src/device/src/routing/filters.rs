//! The packet filters that can keep routers from hearing each other.

use std::fmt;

use samefate_hsa::{Header, PortId, Source};

/// A place in one device where a packet of a routing protocol may be stopped. An interface is an index into the node's
/// list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Checkpoint {
    /// The router sends its own packet by an interface.
    Send(usize),
    /// A packet for the router arrives on an interface.
    Receive(usize),
    /// The router forwards a packet from one interface to another.
    Forward { from: usize, to: usize },
    /// A packet has failed an interface's [source check](super::SourceCheck), which may excuse it.
    Excuse(usize),
    /// A frame enters a port, or leaves by one. It `is_in_transit` if it is neither from this device nor for it.
    Port { port: PortId, is_leaving: bool, is_in_transit: bool },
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

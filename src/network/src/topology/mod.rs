//! Devices, and the links between their ports.

mod build;
mod cable;
mod carry;
mod fault;
mod layout;
mod links;
mod peers;
mod spanning_tree;
mod tunnel;

pub use carry::{Addressee, Arrival, Carried};
pub(crate) use carry::{HOST_MAC, LOCAL_FIELDS, addresses_on};
pub use fault::{Fault, FaultKind, Impact};
pub use layout::{Segment, Topology};
pub(crate) use links::components;
pub use samefate_routing::wiring::{DeviceId, Down, End, Link, LinkId, Links, Peer, Wiring};

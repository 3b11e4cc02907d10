//! Devices, and the links between their ports.

mod build;
mod cable;
mod carry;
mod fault;
mod layout;
mod links;
mod peers;
mod spanning_tree;

pub use carry::{Addressee, Arrival, Carried};
pub(crate) use carry::{HOST_MAC, TUNNEL_DOUBT};
pub use fault::{Fault, FaultKind, Impact};
pub use layout::Topology;
pub use links::Segment;
pub use samefate_routing::wiring::{DeviceId, Down, End, Link, LinkId, Links, Peer};

//! The routers of a network, and what lies between them.

mod down;
mod filters;
mod routers;
mod tables;
pub mod wiring;

pub use filters::{Checkpoints, protocol_packet};
pub use routers::Routers;
pub use wiring::{DeviceId, Down, End, InterfaceId, LinkId, Links, Peer, TunnelStates, Wiring};

//! Networks in no vendor's terms: their topology, and where packets go in every state of the links.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

pub mod end_to_end;
pub mod graph;
pub mod journey;
pub mod limit;
mod link_state;
mod lost_in_tunnels;
mod negotiation;
mod network;
mod pairing;
mod place;
pub mod reach;
mod reply;
pub mod roles;
pub mod rollout;
pub mod standby;
pub mod states;
mod supposing;
pub mod topology;

pub use link_state::{DeviceRoutes, LinkState, Wanted};
pub use network::{Lowered, Network};
pub use pairing::{Basis, Pairing, pair_ports};
pub use place::Place;
pub use supposing::suppose;

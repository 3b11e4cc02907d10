//! Routers and networks in no vendor's terms: links, routes, and where packets go in every state of the links.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

pub mod control;
pub mod end_to_end;
pub mod graph;
pub mod journey;
pub mod limit;
mod negotiation;
mod network;
mod pairing;
mod place;
pub mod reach;
pub mod rollout;
pub mod routing;
pub mod standby;
pub mod states;
pub mod topology;

pub use network::{
    Cabling, Forwarder, Habits, Lowered, Member, Network, RouteList, Situation, Standing, State, Wanted,
};
pub use pairing::{Basis, Pairing, pair_ports};
pub use place::Place;

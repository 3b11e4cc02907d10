//! The control plane: the routes that routers converge on, for any set of links down.
//!
//! Each IPv4 table of a device is a router of its own. The global table has the device's id.
//!
//! Routes are solved on demand, one prefix at a time, as after a cold start. Each answer comes with the links that it
//! rests on: while those stay up, further failures leave it as it is. A cheapest path rests on its own links alone,
//! since a failure makes no other path cheaper. Wherever a failure could bring a new or better offer (a border router,
//! a redistribution, a choice in BGP), the links behind that router's present choice are *pinned*: every router's route
//! to the prefix then rests on them.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

mod gaps;
mod links;
mod plane;
pub mod policies;
mod protocols;
pub mod rip_failure;
mod solver;
pub mod suppositions;
mod tunnels;

pub use links::wiring;
pub use plane::ControlPlane;
pub use solver::{Converged, Hop, Neighbour, Route, Unsettled};

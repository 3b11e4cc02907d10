//! Solves prefixes in the order in which they depend on each other. It knows the protocols only by their one trait.

mod catalogue;
mod converged;
mod prefix;
mod protocol;
mod route;
mod shortest;

pub use catalogue::{Lookups, Origins, PrefixEntry};
pub use converged::{Converged, Resolved, Supposed, Unsettled, View};
pub use prefix::Work;
pub use protocol::{Listener, Neighbour, RoutingProtocol, Solver};
pub use route::{Basis, BestPath, BestRoutes, Contributor, Hop, Route, Session, offer};
pub use shortest::{Adjacency, Reached, shortest};

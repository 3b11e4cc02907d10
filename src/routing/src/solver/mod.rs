//! Solves prefixes in the order in which they depend on each other. It knows the protocols only by their one trait.

pub mod catalogue;
pub mod converged;
pub mod prefix;
pub mod protocol;
pub mod route;
pub mod shortest;

//! The forwarding graph.

mod doubt;

pub use doubt::{Doubt, Reason};

//! Vendor-neutral descriptions of routers and networks.

mod pairing;
pub mod routing;

pub use pairing::{Basis, Pairing, pair_ports};

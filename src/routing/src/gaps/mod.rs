//! Which routers may have routes that can't be computed, and why.

mod outside;
pub mod spread;
pub mod tunnels;

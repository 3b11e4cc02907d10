//! Which routers may have routes that can't be computed, and why.

pub mod conditions;
pub mod leaks;
pub mod outside;
mod owners;
pub mod spread;
pub mod unnumbered;

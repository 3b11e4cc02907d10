//! Renders answers for people and for programs.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

pub mod check;
pub mod diff;
pub mod migrate;
pub mod protocol;
pub mod reach;
pub mod rollout;
pub mod routes;
pub mod show;
pub mod trace;

// TRANSITION: these modules move here once no question uses them.
pub use samefate_analysis::{formats, page, replay, report};

//! Renders answers for people and for programs.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

pub mod check;
pub mod diff;
pub mod migrate;
pub mod protocol;
pub mod reach;
mod rendering;
pub mod rollout;
pub mod routes;
pub mod show;
pub mod trace;

pub use rendering::{Format, Rendering};
pub use report::Report;

// TRANSITION: these modules move here once no question uses them.
pub use samefate_analysis::{formats, page, replay, report};

//! Renders answers for people and for programs.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

pub mod check;
pub mod diff;
mod formats;
pub mod migrate;
mod page;
pub mod protocol;
pub mod reach;
mod rendering;
pub mod replay;
mod report;
pub mod rollout;
pub mod routes;
pub mod show;
pub mod trace;

pub use rendering::{Format, Rendering};
pub use report::Report;

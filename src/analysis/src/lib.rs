//! Reads snapshots, and answers each question about them.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

pub mod apply;
pub mod check;
mod common;
pub mod device;
pub mod diff;
pub mod drawing;
pub mod error;
pub mod examples;
pub mod fate;
pub mod migrate;
pub mod network;
pub mod notes;
pub mod options;
pub mod prose;
pub mod protocol;
pub mod quote;
pub mod reach;
pub mod recorded;
pub mod rollout;
pub mod routes;
pub mod show;
pub mod snapshot;
pub mod sources;
pub mod text;
pub mod trace;
pub mod translators;
pub mod trip;
pub mod verdict;
pub mod watch;
pub mod yaml;

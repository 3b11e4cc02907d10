//! Reads snapshots, and answers each question about them.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

mod apply;
mod captures;
pub mod check;
mod common;
mod device;
pub mod diff;
pub mod drawing;
pub mod error;
mod examples;
pub mod fate;
pub mod migrate;
mod network;
mod notes;
pub mod options;
mod prose;
pub mod protocol;
pub mod quote;
pub mod reach;
mod recorded;
pub mod rollout;
pub mod routes;
pub mod session;
pub mod show;
pub mod snapshot;
mod sources;
pub mod text;
pub mod trace;
mod translators;
pub mod trip;
pub mod verdict;
pub mod watch;
mod yaml;

//! Runs the `samefate` binary on files, as a user does.

#![allow(clippy::unwrap_used, reason = "only tests use this")]

mod encodings;
mod guards;
mod manifest;
mod opaque;
mod pairing;
mod sandbox;
mod scope;
mod secrets;
mod snapshots;
mod trace;
mod verdicts;

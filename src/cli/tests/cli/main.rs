//! Runs the `samefate` binary on files, as a user does.

#![allow(clippy::unwrap_used, reason = "only tests use this")]

mod announcements;
mod apply;
mod branch;
mod campus;
mod cases;
mod check;
mod check_network;
mod damaged;
mod encodings;
mod formats;
mod gate;
mod git;
mod guards;
mod inert;
mod intent;
mod library;
mod limits;
mod links;
mod lists;
mod manifest;
mod migrate;
mod network_diff;
mod opaque;
mod overview;
mod pairing;
mod protocol;
mod providers;
mod reach;
mod rollout;
mod rollout_random;
mod routes;
mod sandbox;
mod schemas;
mod scope;
mod secrets;
mod sessions;
mod snapshots;
mod swap;
mod trace;
mod validate;
mod verdicts;
mod wan;

//! Reads Cisco IOS configs and `show` output into samefate's neutral device.
//!
//! Every line is modelled, inert, opaque, or an error. None is skipped.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

mod account;
mod acl;
mod campus;
mod capture;
mod catalogue;
mod commands;
mod config;
mod features;
mod files;
mod interface;
mod interface_name;
mod interpreter;
mod lint;
mod neighbours;
mod opaque;
mod quote;
mod recognise;
mod routing;
mod script;
mod secrets;
mod static_route;
mod tables;
mod terminal;
mod translator;
mod vendor_model;

pub use account::changed_lines;
pub use files::read;
pub use neighbours::neighbours;
pub use quote::quote;
pub use recognise::{device_name, recognise};
use samefate_syntax::words;
pub use translator::Ios;

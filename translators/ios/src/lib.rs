//! Reads Cisco IOS configs and `show` output into samefate's neutral device.
//!
//! Every line is modelled, inert, opaque, or an error. None is skipped.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

mod account;
mod acl;
mod capture;
mod config;
mod features;
mod interface_name;
mod lint;
mod neighbours;
mod quote;
mod read;
mod recognise;
mod routing;
mod secrets;
mod tables;
mod terminal;
mod translator;
mod vendor_model;

pub use account::changed_lines;
pub use lint::{is_about_undefined_name, list_stages};
pub use neighbours::neighbours;
pub use quote::quote;
pub use read::read;
pub use recognise::{Kind, device_name, recognise};
// TRANSITION: the tests import these from `samefate_device`.
pub use samefate_device::{Device, LineStatus as Standing, reconcile};
use samefate_syntax::words;
pub use translator::Ios;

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
mod vendor_model;

pub use account::changed_lines;
pub use interface_name::{full_interface_name, same_interface};
pub use lint::{is_about_undefined_name, list_stages};
pub use neighbours::{Discovery, NEIGHBOUR_NAME_WIDTH, Neighbour, neighbours};
pub use quote::quote;
pub use read::read;
pub use recognise::{Kind, device_name, recognise};
// TRANSITION
pub use samefate_device::{
    CapturedRoute, ChangedLine, Device, Duty, LineStatus as Standing, PortRole, reconcile, update_routes,
};
use samefate_syntax::words;

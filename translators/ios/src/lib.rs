//! Reads Cisco IOS configs and `show` output, and lowers them to samefate's stages.
//!
//! Every line is modelled, inert, opaque, or an error. None is skipped.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

mod account;
mod acl;
mod capture;
mod captured_routes;
mod config;
mod device;
mod digest;
mod facts;
mod features;
mod interface_name;
mod keys;
mod lint;
mod lower;
mod migration;
mod neighbours;
mod quote;
mod read;
mod recognise;
mod reconcile;
mod router;
mod routes;
mod routing;
mod tables;
mod terminal;

use samefate_syntax::words;

pub use account::{ChangedLine, Standing, changed_lines};
pub use captured_routes::CapturedRoute;
pub use facts::PortRole;
pub use interface_name::{full_interface_name, same_interface};
pub use lint::{is_about_undefined_name, list_stages};
pub use migration::Duty;
pub use neighbours::{Discovery, NEIGHBOUR_NAME_WIDTH, Neighbour, neighbours};
pub use quote::quote;
pub use recognise::{Kind, device_name, recognise};
pub use reconcile::{reconcile, update_routes};
pub use router::Device;

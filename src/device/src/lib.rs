//! One router or switch in no vendor's terms, its lowering to stages, and the lining up of two devices.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

pub mod acl;
pub mod config;
pub mod device;
pub mod digest;
pub mod features;
pub mod guards;
pub mod interface;
pub mod interface_name;
pub mod link;
mod lower;
pub mod member;
mod membership;
pub mod opaque;
mod reconcile;
pub mod roles;
pub mod routes;
pub mod routing;
pub mod translator;

pub use device::{CapturedRoute, Device, Duty, PortRole};
pub use reconcile::{reconcile, update_routes};
pub use translator::{ChangedLine, LineStatus};

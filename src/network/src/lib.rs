//! Vendor-neutral descriptions of routers and networks.

pub mod routing;

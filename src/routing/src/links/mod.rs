//! The routers of one table, and what lies between them.

pub mod filters;
pub mod routers;
pub mod wiring;

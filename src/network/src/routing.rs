// TRANSITION: these have moved to `samefate_device`.
pub use samefate_device::routing::*;

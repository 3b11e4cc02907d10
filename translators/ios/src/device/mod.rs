//! One router or switch in no vendor's terms.

pub mod acl;
pub mod features;
pub mod guards;

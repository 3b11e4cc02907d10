//! One router or switch in no vendor's terms, its lowering to stages, and the lining up of two devices.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

pub mod link;
pub mod member;
pub mod routing;
pub mod translator;

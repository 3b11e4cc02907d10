//! The control plane: the routes that routers converge on.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

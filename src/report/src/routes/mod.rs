//! The report of `routes`.

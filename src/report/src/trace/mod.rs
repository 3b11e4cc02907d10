//! The report of `trace`.

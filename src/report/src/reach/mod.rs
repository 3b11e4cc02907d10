//! The report of `reach`.

//! The report of `diff`.

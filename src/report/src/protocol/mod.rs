//! The report of `protocol`.

//! The report of `show`.

//! The report of `migrate`.

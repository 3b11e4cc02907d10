//! An explicit-state model checker, with a guarded-action language and a library of routing protocols.
//!
//! Text is parsed (`syntax`) and unrolled into straight code over packed states (`compile`, `code`). A breadth-first
//! search (`search`) decides safety as it goes, and keeps the edges if a property needs the whole graph (`check`).
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

mod check;
mod code;
mod compile;
mod draw;
mod error;
mod fold;
mod library;
mod mistake;
mod model;
mod reason;
mod run;
mod search;
mod source;
mod syntax;
mod trace;
mod types;

pub use check::{Finding, Outcome, Verdict};
pub use error::{Error, Place};
pub use library::{Entry, LIBRARY};
pub use model::{Model, Parameter};
pub use reason::Reason;
pub use search::{Limit, Limits};
pub use source::Source;
pub use trace::{Delivery, Step, Trace, Value};

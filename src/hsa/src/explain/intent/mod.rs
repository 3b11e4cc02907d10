//! Sets a comparison against the changes that were meant.
//!
//! Two things are decided, both on exact sets: which differing packets fall under a claim (`share.rs`), and whether
//! all of a claim's packets now have its fate (`audit.rs`). The second looks at packets that don't differ, too.

mod audit;
mod outline;
mod probe;
mod select;
mod share;
mod usual;

pub(crate) use share::{Differing, Share};

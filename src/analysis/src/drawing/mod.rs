//! What only the HTML page shows: the wiring, the paths of examples, and whole files' changes.
//!
//! These take work to find, so a question finds them only if `Options::draws` says so.

pub mod edits;
pub mod route;

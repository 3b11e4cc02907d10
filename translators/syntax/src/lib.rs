//! The syntax that Cisco-like command lines share: words, modes, and a tree of commands that edits apply to.
//!
//! A translator finds each line's block with a [`Cursor`], looks up its [`Edit`], and applies that to a [`Tree`].
//! A saved config and a pasted change take the same path, so both leave the tree that the device would print.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

mod cursor;
mod edit;
mod phrases;
mod statement;
mod tree;
pub mod words;

pub use cursor::{Block, Claim, Cursor};
pub use edit::{Edit, EditRules, Key, Rule};
pub use phrases::{Found, Phrases};
pub use statement::Statement;
pub use tree::{Command, CommandId, Removal, Tree};

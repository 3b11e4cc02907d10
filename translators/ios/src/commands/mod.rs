//! The commands of the IOS command line: their modes, their kinds, and what their `no` forms do.

pub mod edits;
mod modes;

pub use modes::{
    Global, INTERFACE, Kind, Stated, Submode, VRRP_GROUP, is_modelled, is_named_exit, lines_under, modelled_global,
    name_of, own_lines,
};

use crate::catalogue;

/// The keywords of every command that the front end knows, as its tables spell them.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    catalogue::keywords().chain(edits::keywords()).chain(Submode::keywords())
}

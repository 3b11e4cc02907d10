//! `--expect`: whether the differences are the changes that were meant, and no others.

mod claims;
mod draft;
mod evidence;
mod file;
mod verdict;

pub(super) use claims::claims;
pub(super) use draft::write as write_draft;
pub(super) use evidence::Evidence;
pub(super) use file::Intent;
pub(super) use verdict::judge;

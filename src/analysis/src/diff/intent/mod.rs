//! `--expect`: whether the differences are the changes that were meant, and no others.

mod accept;
mod addresses;
mod announcements;
mod claims;
mod draft;
mod evidence;
mod file;
mod verdict;

pub(super) use accept::take_out as take_out_accepted;
pub(super) use claims::claims;
pub(super) use draft::write as write_draft;
pub(super) use evidence::Evidence;
pub(super) use file::Intent;
pub(super) use verdict::judge;

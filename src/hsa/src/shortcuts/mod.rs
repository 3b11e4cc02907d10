//! Ways to ask the kernel about fewer packets. None of them gives a verdict.
//!
//! Each names a set that holds every packet whose fates differ, and each file says why. A set that is too large only
//! costs time. One that is too small would be a wrong proof, so the tests compare with and without shortcuts.

mod bounds;
mod brief;
mod edits;
mod lockstep;
mod screen;

pub(crate) use bounds::Bounds;
pub(crate) use brief::Plan;
pub(crate) use screen::suspects;

//! Compares chains of policies as sets, over every possible route.
//!
//! All prefixes fall into a few classes that every list treats alike (`partition`). For each class, a chain is run on a
//! symbolic route (`run`), which gives what it does to the attributes (`effect`) and the set of routes that it does that
//! to. Such a set is a formula (`formula`) over facts about the attributes (`fact`). Not every combination of facts can
//! be true of one route, so a set counts only once an example of it is found (`example`, `search`).

mod compare;
mod dead;
mod effect;
mod example;
mod fact;
mod formula;
mod limits;
mod partition;
mod prefix_range;
mod prefix_set;
mod run;
mod samples;
mod search;
pub mod sessions;
#[cfg(test)]
mod tests;
mod trail;
mod words;

pub use compare::{Comparison, PolicyDifference};
pub use dead::{Dead, dead_clauses, dead_community_entries, dead_path_entries, dead_prefix_entries};
pub use limits::Stopped;
pub use prefix_range::PrefixRange;
pub use prefix_set::PrefixSet;
pub use run::RouteSpace;
pub use samples::{attribute_examples, prefix_classes};
pub use trail::{Announcement, Trail};

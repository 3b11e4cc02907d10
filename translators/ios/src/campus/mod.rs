//! The lines of a campus: spanning tree, shared gateway addresses, and what ports do for their hosts.
//!
//! Those of bridges are taken out of the opaque lines. The others stay there, since only a network or a comparison can tell what they do. Each that is read in
//! full is marked.

mod bridges;
mod groups;
mod hosts;
mod spanning_tree;

pub use bridges::take_bridges;
use samefate_device::config::Config;

pub fn read(config: &mut Config) {
    spanning_tree::read(config);
    groups::read(config);
    hosts::read(config);
}

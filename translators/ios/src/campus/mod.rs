//! The lines that decide elections: of the spanning tree, and of shared gateway addresses.
//!
//! They stay among the opaque lines, since only a network can tell what they do. Each that is read in full is marked.

mod groups;
mod spanning_tree;

use samefate_device::config::Config;

pub fn read(config: &mut Config) {
    spanning_tree::read(config);
    groups::read(config);
}

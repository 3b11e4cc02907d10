//! The `show` output that says what a router has learnt.

mod access_lists;
mod arp;
mod cef;
mod command;
mod gateways;
mod heading;
mod last_row;
mod links;
mod listings;
mod mac;
mod rib;
mod route_tables;
#[cfg(test)]
mod samples;
mod spanning_tree;

pub use access_lists::add_lists;
pub use command::{CONFIGS, Command};
pub use heading::{Table, is_decoration, is_message, may_be_row};
pub use listings::Listings;
use samefate_device::interface_name::InterfaceName;

use crate::interface_name::read_name;

/// `None` for what is left of a name that was cut off, such as `Gigabit` or `Gi0/`.
fn port_name(text: &str) -> Option<InterfaceName> {
    let name = read_name(text);
    let is_word = text.starts_with(char::is_alphabetic) && !text.contains(char::is_whitespace);
    let lacks_unit = !name.is_standard() && read_name(&format!("{text}0")).is_standard();
    (is_word && !lacks_unit && !text.ends_with(['/', '.', ':'])).then_some(name)
}

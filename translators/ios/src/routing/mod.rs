//! Reads the routing protocols, and the lists and route maps that they name.

mod bgp;
mod common;
mod filter_lines;
mod key_chain;
mod lists;
mod neighbours;
mod ospf;
mod ospf_interface;
mod policies;
mod processes;
mod reader;
mod rip;
mod statement;
mod tunnel;

pub use filter_lines::read as read_filters;
pub use reader::read_protocols;

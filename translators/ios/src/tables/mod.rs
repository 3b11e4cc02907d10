//! The `show` output that says what a router has learnt.

mod arp;
mod cef;
mod mac;

pub use arp::ArpRow;
pub use cef::CefReader;
pub use mac::MacRow;

use crate::words::{after, is_just};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Cef,
    /// What `show ip cef` prints in place of a table.
    NoCef,
    Arp,
    Mac,
}

impl Table {
    /// The table that this line is the heading of.
    pub fn headed_by(line: &str) -> Option<Table> {
        const MAC_HEADINGS: &[&str] = &["vlan mac address", "destination address address type"];
        if is_just(line, "prefix next hop interface") {
            Some(Table::Cef)
        } else if is_just(line, "%IPv4 CEF not running") || is_just(line, "%CEF not running") {
            Some(Table::NoCef)
        } else if after(line, "protocol address").is_some() {
            Some(Table::Arp)
        } else {
            MAC_HEADINGS.iter().any(|heading| after(line, heading).is_some()).then_some(Table::Mac)
        }
    }
}

/// A rule or a comment.
pub fn is_decoration(line: &str) -> bool {
    line.starts_with('!') || line.chars().all(|c| "-+= \t".contains(c))
}

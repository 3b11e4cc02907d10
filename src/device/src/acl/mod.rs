//! Access lists, and the object groups and time ranges that their entries name.

mod entry;
mod objects;

use std::collections::BTreeMap;

pub use entry::{AnyOf, CLOCK, Entry, Logging, Reference, Unread, UnreadCause, Verdict};
pub use objects::{Contents, Group, GroupFault, GroupKind, Member, Objects};
use samefate_hsa::{Diagnostic, Key, Place};

use crate::routing::Family;

/// An IPv6 list may have the name of an IPv4 list. No name holds a space, so this prefix keeps them apart.
const IPV6_PREFIX: &str = "ipv6 ";

/// What the entries of a list may test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Only the IPv4 source address.
    Standard,
    /// Any field of an IPv4 packet.
    Extended,
    Ipv6,
}

#[derive(Clone, Debug)]
pub struct Acl {
    pub style: Style,
    /// The line where the list first appears.
    pub place: Place,
    /// The entries, in the order in which they are tried.
    pub entries: Vec<(Entry, Place)>,
    /// Warnings about entries that the device accepts, but probably not as their author meant them.
    pub warnings: Vec<Diagnostic>,
    /// A warning that the list is in a notation which the real device refuses. A device reports only its first.
    pub notation_warning: Option<Diagnostic>,
}

impl Acl {
    pub fn new(style: Style, place: Place, entries: Vec<(Entry, Place)>) -> Acl {
        Acl { style, place, entries, warnings: vec![], notation_warning: None }
    }

    pub fn family(&self) -> Family {
        if self.style == Style::Ipv6 { Family::V6 } else { Family::V4 }
    }

    pub fn entries(&self) -> std::slice::Iter<'_, (Entry, Place)> {
        self.entries.iter()
    }
}

/// The warnings about all the lists of a device.
pub fn warnings(acls: &BTreeMap<String, Acl>) -> impl Iterator<Item = Diagnostic> {
    let notation = acls.values().filter_map(|acl| acl.notation_warning.clone()).min_by_key(|warning| warning.place);
    notation.into_iter().chain(acls.values().flat_map(|acl| acl.warnings.clone()))
}

/// The subject of a warning that a name is not defined. Two warnings about one name have equal subjects.
pub fn undefined_name(kind: &'static str, name: &str) -> Key {
    #[derive(Debug, PartialEq, Eq, Hash)]
    struct UndefinedName(&'static str, String);
    Key::new(UndefinedName(kind, name.to_owned()))
}

/// The name under which a device and its reports hold the list that a config calls `name`.
pub fn full_name(family: Family, name: &str) -> String {
    if family == Family::V6 { format!("{IPV6_PREFIX}{name}") } else { name.to_owned() }
}

/// The reverse of [`full_name`].
pub fn split_name(full_name: &str) -> (Family, &str) {
    full_name.strip_prefix(IPV6_PREFIX).map_or((Family::V4, full_name), |name| (Family::V6, name))
}

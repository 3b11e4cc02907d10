//! Route maps, as policy routing and NAT use them.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use samefate_hsa::Place;

use super::classes::Marking;
use crate::interface_name::InterfaceName;

#[derive(Clone, Debug, Default)]
pub struct RouteMap {
    /// The clauses by sequence number. The first that matches a packet takes it.
    pub clauses: BTreeMap<u16, Clause>,
}

#[derive(Clone, Debug, Default)]
pub struct Clause {
    pub permits: bool,
    pub place: Place,
    /// If there are lists, one of them must permit the packet.
    pub lists: Vec<String>,
    /// The lines that named or took away those lists.
    pub list_places: Vec<Place>,
    /// If there are interfaces, the packet must leave by one of them.
    pub interfaces: Vec<InterfaceName>,
    pub exits: Exits,
    /// The exits for packets that have no route but the default.
    pub default_exits: Exits,
    pub marking: Option<(Marking, Place)>,
    /// Every other line, in order. A packet that meets a clause which has any is undecided.
    pub other_terms: Vec<(String, Place)>,
}

/// The first usable exit is taken, and next hops come before interfaces.
#[derive(Clone, Debug, Default)]
pub struct Exits {
    pub next_hops: Vec<(Ipv4Addr, Place)>,
    pub interfaces: Vec<(InterfaceName, Place)>,
}

impl RouteMap {
    pub fn lists(&self) -> impl Iterator<Item = &String> {
        self.clauses.values().flat_map(|clause| &clause.lists)
    }
}

impl Clause {
    /// A clause that permits every packet, and does nothing to it.
    pub fn new(place: Place) -> Clause {
        Clause { permits: true, place, ..Clause::default() }
    }
}

//! Classes of traffic, and the service policies that mark, police or drop them.

use samefate_hsa::Place;

/// A value for some bits of the type-of-service byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Marking {
    pub value: u8,
    pub mask: u8,
}

#[derive(Clone, Debug)]
pub struct ClassMap {
    /// Whether a packet must meet every term, or just one.
    pub needs_all: bool,
    pub terms: Vec<(Term, Place)>,
}

#[derive(Clone, Debug)]
pub enum Term {
    Any,
    List(String),
    /// The packet has any one of these markings.
    Marked(Vec<Marking>),
    Protocol(u128),
    Class(ClassMap),
    /// The text of a term, or the name of a class, that isn't modelled. It is hashed, and looked up as names.
    Unknown(String),
}

/// One class of a policy. The first class that matches a packet takes it.
#[derive(Clone, Debug)]
pub struct Class {
    pub name: String,
    pub place: Place,
    pub map: ClassMap,
    /// The lines that say what is done to the class. Lowering only hashes them, to tell whether a policer changed.
    pub actions: Vec<(String, Place)>,
}

#[derive(Clone, Debug)]
pub struct ServicePolicy {
    pub name: String,
    pub place: Place,
    /// The classes, up to the last that does more than queue.
    pub classes: Vec<(Class, Vec<(Treatment, Place)>)>,
}

#[derive(Clone, Debug)]
pub enum Treatment {
    Mark(Marking),
    Drop,
    /// Lets packets through, at least while they are few.
    Police {
        remarks: bool,
    },
    /// Sets a mark that is no part of the IP header.
    MarkOutside,
    Child(ServicePolicy),
    Unknown,
}

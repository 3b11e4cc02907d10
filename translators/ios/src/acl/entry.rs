//! One entry of an access list.

use itertools::Itertools;
use samefate_hsa::{Field, Test};

use super::objects::CLOCK;
use crate::words::spells;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    Permit,
    Deny,
}

/// Tests of which one must hold.
pub type Spans = Vec<Test>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Entry {
    /// `None` if even that can't be read.
    pub verdict: Option<Verdict>,
    /// Conditions on the IP header.
    pub network: Vec<Spans>,
    /// Conditions on ports, flags and ICMP messages, which a later fragment lacks.
    pub transport: Vec<Spans>,
    pub references: Vec<Reference>,
    /// The reflexive list that a match adds to, and the timeout.
    pub reflect: Option<(String, Option<u32>)>,
    pub unread: Option<Unread>,
    /// Changes no fate, but `no permit ...` tells entries apart by it.
    pub logging: Logging,
    /// The initials of its operators: to IOS, `gt 1023` and `range 1024 65535` make two entries.
    pub operators: String,
}

/// A condition that the entry names but doesn't spell out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    /// An object group, and the field that it tests.
    Addresses(String, Field),
    Ports(String, Field),
    Services(String),
    TimeRange(String),
    /// An IP option or an IPv6 extension header, which our headers don't show.
    Carries(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Logging {
    #[default]
    Off,
    Log,
    LogInput,
}

/// An entry that is not modelled in full.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unread {
    pub text: String,
    /// What is wrong with it. `None` if it is valid IOS that we don't model.
    pub fault: Option<String>,
}

impl Entry {
    /// The words that may name something on which the entry depends.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let referred = self.references.iter().flat_map(|reference| match reference {
            Reference::Addresses(name, _) | Reference::Ports(name, _) | Reference::Services(name) => vec![&**name],
            Reference::TimeRange(name) => vec![CLOCK, name],
            Reference::Carries(_) => vec![],
        });
        referred.chain(self.unread_words())
    }

    /// The reflexive lists that it may add to.
    pub fn reflects(&self) -> impl Iterator<Item = &str> {
        let unread = self.unread_words().tuple_windows().filter(|(term, _)| spells(term, "refl[ect]"));
        self.reflect.iter().map(|(name, _)| name.as_str()).chain(unread.map(|(_, name)| name))
    }

    fn unread_words(&self) -> impl Iterator<Item = &str> {
        self.unread.iter().flat_map(|unread| unread.text.split_whitespace())
    }
}

//! Which sources may use one way into the device.

use samefate_hsa::Place;

#[derive(Clone, Debug, Default)]
pub enum Access {
    #[default]
    Open,
    Closed,
    /// The sources that this list permits, and the line that applies it.
    List(String, Place),
    /// The access rests on lines or defaults that aren't modelled, of which this is a digest.
    Unknown(u128),
}

impl Access {
    /// Access by a list that `place` applies, or else open access.
    pub fn new(list: Option<&str>, place: Place) -> Access {
        list.map_or(Access::Open, |name| Access::List(name.to_owned(), place))
    }
}

/// The access over IPv4 and over IPv6.
pub type AccessByFamily = [Access; 2];

pub(super) const CLOSED: AccessByFamily = [Access::Closed, Access::Closed];

/// A way into the device, which is lowered to a control port.
#[derive(Clone, Debug)]
pub struct Guard {
    pub port: String,
    /// A session meets any one of these, as when several terminal lines may take it.
    pub alternatives: Vec<AccessByFamily>,
    /// The line that opens or closes it.
    pub place: Option<Place>,
}

impl Guard {
    /// A guard with no alternatives is closed.
    pub(super) fn new(port: &str, alternatives: Vec<AccessByFamily>) -> Guard {
        let alternatives = if alternatives.is_empty() { vec![CLOSED] } else { alternatives };
        Guard { port: port.to_owned(), alternatives, place: None }
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.alternatives.iter().flatten()
    }
}

pub(super) fn list_names(access: &AccessByFamily) -> [Option<&str>; 2] {
    access.each_ref().map(|access| if let Access::List(name, _) = access { Some(name.as_str()) } else { None })
}

pub(super) fn has_list(access: &AccessByFamily) -> bool {
    list_names(access) != [None; 2]
}

pub(super) fn unknown(digest: u128) -> AccessByFamily {
    [Access::Unknown(digest), Access::Unknown(digest)]
}

/// Pairs up the guards of two sides, and keeps a pair if either side needs its guard.
pub(super) fn needed_pairs<T: IntoIterator<Item = (Guard, bool)>>(
    [old, new]: [T; 2],
) -> impl Iterator<Item = [Guard; 2]> {
    old.into_iter().zip(new).filter(|(old, new)| old.1 || new.1).map(|(old, new)| [old.0, new.0])
}

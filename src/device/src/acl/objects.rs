//! The object groups and time ranges that entries name.

use std::collections::{HashMap, HashSet};

use samefate_hsa::Place;

use super::entry::AnyOf;

#[derive(Clone, Debug, Default)]
pub struct Objects {
    /// The groups of each kind, by name.
    pub groups: HashMap<GroupKind, HashMap<String, Group>>,
    /// For each range, a digest that is equal for ranges with the same hours, and the range's first line.
    pub time_ranges: HashMap<String, (u128, Place)>,
    /// The names of definitions that are neither groups nor time ranges.
    pub other_names: HashSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GroupKind {
    Addresses,
    Ports,
    Services,
}

#[derive(Clone, Debug, Default)]
pub struct Group {
    pub members: Vec<(Member, Place)>,
    /// A removal that can't be read, and so may have removed any member.
    pub unread_removal: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Member {
    /// Addresses or ports, as tests of the destination.
    Values(AnyOf),
    /// Conditions like those of an access list's entry.
    Service {
        network: Vec<AnyOf>,
        transport: Vec<AnyOf>,
    },
    Group(String),
    /// The text of a member that can't be read. It is only compared.
    Unread(String),
}

/// A group with all the groups that it nests.
#[derive(Default)]
pub struct Contents<'a> {
    /// The values and services that it surely holds.
    pub members: Vec<&'a Member>,
    /// Why it may hold more, with the name of the group at fault and the line that shows it.
    pub fault: Option<(GroupFault, String, Place)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupFault {
    HoldsItself,
    /// The group is empty or not defined. A device may then refuse the entry, or let it match nothing or everything.
    Undefined,
    UnreadRemoval,
    UnreadMember,
}

impl Objects {
    /// Whether nothing but groups and time ranges has this name.
    pub fn is_all_of(&self, name: &str) -> bool {
        !self.other_names.contains(name)
    }

    /// The group of this kind and name, if it has members.
    pub fn group(&self, kind: GroupKind, name: &str) -> Option<&Group> {
        self.groups.get(&kind)?.get(name).filter(|group| !group.members.is_empty())
    }

    /// Flattens a group. `place` is the line that names it.
    pub fn contents(&self, kind: GroupKind, name: &str, place: Place) -> Contents<'_> {
        let mut contents = Contents::default();
        // For each group that was met, this says whether it is still being walked.
        let mut is_open: HashMap<&str, bool> = HashMap::new();
        // A group is pushed a second time, without a line, to mark the end of its walk.
        let mut pending = vec![(name, Some(place))];
        while let Some((name, place)) = pending.pop() {
            let Some(place) = place else {
                is_open.insert(name, false);
                continue;
            };
            let fault = |fault, place| Some((fault, name.to_owned(), place));
            match (is_open.get(name), self.group(kind, name)) {
                (Some(false), _) => {}
                (Some(true), _) => return Contents { members: vec![], fault: fault(GroupFault::HoldsItself, place) },
                (None, None) => contents.fault = contents.fault.or(fault(GroupFault::Undefined, place)),
                (None, Some(&Group { unread_removal: Some(place), .. })) => {
                    return Contents { members: vec![], fault: fault(GroupFault::UnreadRemoval, place) };
                }
                (None, Some(group)) => {
                    is_open.insert(name, true);
                    pending.push((name, None));
                    for &(ref member, place) in &group.members {
                        match member {
                            Member::Group(nested) => pending.push((nested, Some(place))),
                            Member::Unread(_) => {
                                contents.fault = contents.fault.or(fault(GroupFault::UnreadMember, place));
                            }
                            known => contents.members.push(known),
                        }
                    }
                }
            }
        }
        contents
    }
}

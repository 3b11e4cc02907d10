//! The object groups and time ranges that entries name, read from their blocks.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use samefate_hsa::{Code, Diagnostic, Place};
use samefate_syntax::Command;

use super::{GroupKind, Member};
use crate::config::catalogue::{self, Treatment};
use crate::config::{Config, Kind, lines_under};
use crate::digest::digest;
use crate::words::{after, tidy};

/// The definition that holds the `clock` lines, which shift every time range.
pub const CLOCK: &str = "time-range";

const GROUP_HEADERS: [(&str, GroupKind); 4] = [
    ("object-g[roup] n[etwork]", GroupKind::Addresses),
    ("object-g[roup] ip a[ddress]", GroupKind::Addresses),
    ("object-g[roup] ip p[ort]", GroupKind::Ports),
    ("object-g[roup] ser[vice]", GroupKind::Services),
];

#[derive(Clone, Debug, Default)]
pub struct Objects {
    groups: HashMap<GroupKind, HashMap<String, Group>>,
    /// A digest of each range's hours, and its first line.
    time_ranges: HashMap<String, (u128, Place)>,
    /// The names that stand for something else too.
    others: HashSet<String>,
}

#[derive(Clone, Debug, Default)]
struct Group {
    members: IndexMap<Member, Place>,
    /// A `no` that can't be read, which may have removed any member.
    unread_removal: Option<Place>,
}

/// A group with all that it nests.
#[derive(Default)]
pub struct Contents<'a> {
    /// The values and services that it surely holds.
    pub members: Vec<&'a Member>,
    /// Why it may hold more.
    pub doubt: Option<Diagnostic>,
}

impl Objects {
    pub fn read(config: &Config) -> Objects {
        let mut objects = Objects::default();
        let clock = digest(config.definitions.get(CLOCK).map(|clock| &clock.lines));
        let mut hours: HashMap<&str, (Vec<&str>, Place)> = HashMap::new();
        for header in config.tree.globals().filter(|header| *header.kind() == Kind::Global(Treatment::Defines)) {
            let Some((_, Some(name))) = catalogue::global(header.text()) else { continue };
            // The tree keeps a removal only where it can't tell which block that is for.
            let removal = after(header.text(), "no");
            let starts = |phrase| after(removal.unwrap_or(header.text()), phrase).is_some();
            if let Some(&(_, kind)) = GROUP_HEADERS.iter().find(|(phrase, _)| starts(phrase)) {
                let groups = objects.groups.entry(kind).or_default();
                match removal {
                    Some(_) => _ = groups.remove(name),
                    None => groups.entry(name.to_owned()).or_default().edit(lines_under(header), kind),
                }
            } else if !starts("time-[range]") {
                objects.others.insert(name.to_owned());
            } else if removal.is_some() {
                hours.remove(name);
            } else {
                let (lines, _) = hours.entry(name).or_insert((vec![], header.place()));
                lines.extend(lines_under(header).map(Command::text));
            }
        }
        let range =
            |(name, (lines, place)): (&str, (Vec<_>, _))| (name.into(), (digest((clock, periods(&lines))), place));
        objects.time_ranges = hours.into_iter().map(range).collect();
        objects
    }

    /// Whether nothing but groups and time ranges has this name.
    pub fn is_all_of(&self, name: &str) -> bool {
        !self.others.contains(name)
    }

    /// A key that is equal for ranges with the same hours, and the range's line.
    pub fn time_range(&self, name: &str) -> Option<(u128, Place)> {
        self.time_ranges.get(name).copied()
    }

    fn group(&self, kind: GroupKind, name: &str) -> Option<&Group> {
        self.groups.get(&kind)?.get(name).filter(|group| !group.members.is_empty())
    }

    pub fn has_members(&self, kind: GroupKind, name: &str) -> bool {
        self.group(kind, name).is_some()
    }

    /// `place` is the line that names the group.
    pub fn contents(&self, kind: GroupKind, name: &str, place: Place) -> Contents<'_> {
        let doubt = |code: Code, place, message: String, hint: &str| Some(code.at(place, message).hint(hint));
        let mut contents = Contents::default();
        // Whether each group that was met is still being walked. A group comes up again, without a line, when it is done.
        let mut is_open: HashMap<&str, bool> = HashMap::new();
        let mut pending = vec![(name, Some(place))];
        while let Some((name, place)) = pending.pop() {
            let Some(place) = place else {
                is_open.insert(name, false);
                continue;
            };
            match (is_open.get(name), self.group(kind, name)) {
                (Some(false), _) => {}
                (Some(true), _) => {
                    let message = format!("object group {name} holds itself, so what it matches is unknown");
                    return Contents {
                        members: vec![],
                        doubt: doubt(Code::Conflict, place, message, "IOS refuses this: break the cycle"),
                    };
                }
                (None, None) => {
                    // Releases disagree: the entry is refused, matches nothing, or matches everything.
                    let message = format!("object group {name} is empty or not defined, so what it matches is unknown");
                    let hint = "check its name and kind, and that the whole config was captured";
                    contents.doubt = contents.doubt.or(doubt(Code::UndefinedName, place, message, hint));
                }
                (None, Some(Group { unread_removal: Some(place), .. })) => {
                    let message = format!("can't tell what this removes from object group {name}");
                    return Contents {
                        members: vec![],
                        doubt: doubt(Code::Ambiguous, *place, message, "write it as the config does"),
                    };
                }
                (None, Some(group)) => {
                    is_open.insert(name, true);
                    pending.push((name, None));
                    for (member, &place) in &group.members {
                        match member {
                            Member::Group(nested) => pending.push((nested, Some(place))),
                            Member::Unread(_) => {
                                let message = format!("can't read this member of object group {name}");
                                let hint = "a subnet takes a mask, not a wildcard; a port can be given by number";
                                contents.doubt = contents.doubt.or(doubt(Code::Syntax, place, message, hint));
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

impl Group {
    fn edit<'a>(&mut self, lines: impl Iterator<Item = Command<'a, Kind>>, kind: GroupKind) {
        for (line, place) in lines.map(|line| (line.text(), line.place())) {
            let Some(unwanted) = after(line, "no").map(|text| Member::read(text, kind)) else {
                self.members.entry(Member::read(line, kind)).or_insert(place);
                continue;
            };
            let is_unread = matches!(unwanted, Member::Unread(_));
            if self.members.swap_remove(&unwanted).is_none() && is_unread {
                self.unread_removal = Some(place);
            }
        }
    }
}

/// The lines of a time range. Where all are `periodic`, their order and those that were undone don't count.
fn periods(lines: &[&str]) -> Vec<String> {
    let lines = lines.iter().map(|line| tidy(line).to_ascii_lowercase()).collect_vec();
    let mut periods = IndexSet::new();
    for line in &lines {
        match line.strip_prefix("no ") {
            Some(undone) if periods.swap_remove(undone) => {}
            None if after(line, "periodic").is_some() => drop(periods.insert(line.as_str())),
            _ => return lines.clone(),
        }
    }
    periods.into_iter().sorted().map(str::to_owned).collect()
}

//! Reads the blocks of object groups and time ranges.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use samefate_device::acl::{CLOCK, Group, GroupKind, Member, Objects};
use samefate_device::digest::digest;
use samefate_hsa::Place;
use samefate_syntax::Command;

use super::member::read_member;
use crate::catalogue;
use crate::catalogue::Treatment;
use crate::commands::{Kind, lines_under};
use crate::config::Config;
use crate::words::{after, tidy};

const GROUP_HEADERS: [(&str, GroupKind); 4] = [
    ("object-g[roup] n[etwork]", GroupKind::Addresses),
    ("object-g[roup] ip a[ddress]", GroupKind::Addresses),
    ("object-g[roup] ip p[ort]", GroupKind::Ports),
    ("object-g[roup] ser[vice]", GroupKind::Services),
];

/// A group while its lines are replayed.
#[derive(Default)]
struct GroupEditor {
    members: IndexMap<Member, Place>,
    unread_removal: Option<Place>,
}

pub fn read_objects(config: &Config) -> Objects {
    let mut objects = Objects::default();
    let mut groups: HashMap<(GroupKind, &str), GroupEditor> = HashMap::new();
    let clock = digest(config.definitions.get(CLOCK).map(|clock| &clock.lines));
    let mut hours: HashMap<&str, (Vec<&str>, Place)> = HashMap::new();
    for header in config.tree.globals().filter(|header| *header.kind() == Kind::Global(Treatment::Defines)) {
        let Some((_, Some(name))) = catalogue::global(header.text()) else { continue };
        // The tree keeps a removal only where it can't tell which block that is for.
        let removal = after(header.text(), "no");
        let starts = |phrase| after(removal.unwrap_or(header.text()), phrase).is_some();
        if let Some(&(_, kind)) = GROUP_HEADERS.iter().find(|(phrase, _)| starts(phrase)) {
            match removal {
                Some(_) => _ = groups.remove(&(kind, name)),
                None => groups.entry((kind, name)).or_default().edit(lines_under(header), kind),
            }
        } else if !starts("time-[range]") {
            objects.other_names.insert(name.to_owned());
        } else if removal.is_some() {
            hours.remove(name);
        } else {
            let (lines, _) = hours.entry(name).or_insert((vec![], header.place()));
            lines.extend(lines_under(header).map(Command::text));
        }
    }
    for ((kind, name), GroupEditor { members, unread_removal }) in groups {
        let group = Group { members: members.into_iter().collect(), unread_removal };
        objects.groups.entry(kind).or_default().insert(name.to_owned(), group);
    }
    let range = |(name, (lines, place)): (&str, (Vec<_>, _))| (name.into(), (digest((clock, periods(&lines))), place));
    objects.time_ranges = hours.into_iter().map(range).collect();
    objects
}

impl GroupEditor {
    fn edit<'a>(&mut self, lines: impl Iterator<Item = Command<'a, Kind>>, kind: GroupKind) {
        for (line, place) in lines.map(|line| (line.text(), line.place())) {
            let Some(unwanted) = after(line, "no").map(|text| read_member(text, kind)) else {
                self.members.entry(read_member(line, kind)).or_insert(place);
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

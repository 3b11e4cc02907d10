//! `show access-lists`, for IPv4 and IPv6. Each list is turned back into the commands that make it.

use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;

use itertools::Itertools;
use nom::Parser;
use samefate_device::acl::{Style, full_name, split_name};
use samefate_device::digest::digest;
use samefate_device::opaque::{Footprint, OpaqueLine};
use samefate_device::routing::Family;
use samefate_hsa::{Code, Diagnostic, Place};

use crate::capture::Line;
use crate::script::Script;
use crate::words::{after, is_among, named, word};
use crate::{acl, opaque};

/// What IOS adds to an entry in brackets: counters, the state of a time range, and labels for the log.
const ANNOTATIONS: &[&str] = &["match[es]", "active", "inactive", "tag", "hash"];

pub struct ListedAcl {
    /// Its [full name](full_name).
    pub name: String,
    /// The command that opens the list, and then its entries.
    pub commands: Vec<(String, Place)>,
    place: Place,
}

impl ListedAcl {
    pub fn new(heading: &str, place: Place) -> Result<ListedAcl, Diagnostic> {
        const KINDS: &[(&str, &str)] = &[
            ("standard", "ip access-list standard"),
            ("extended", "ip access-list extended"),
            ("ipv6", "ipv6 access-list"),
        ];
        let (rest, command) = named(KINDS).parse(heading).map_err(|_| unreadable(place))?;
        let rest = after(after(rest, "ip").unwrap_or(rest), "access list");
        let (_, name) = rest.and_then(|rest| word(rest).ok()).ok_or_else(|| unreadable(place))?;
        let commands = vec![(format!("{command} {name}"), place)];
        let family = if command.starts_with("ipv6") { Family::V6 } else { Family::V4 };
        Ok(ListedAcl { name: full_name(family, name), commands, place })
    }

    pub fn read(&mut self, line: &str, place: Place) -> Result<(), Diagnostic> {
        // A lock-and-key entry that a login has opened for a while. The `dynamic` entry above stands for it.
        if line.contains("(time left") {
            return Ok(());
        }
        let bare = without_annotations(line).filter(|bare| acl::takes(bare)).ok_or_else(|| unreadable(place))?;
        let mut words = bare.split_whitespace().collect_vec();
        if let Some(index) = words.windows(2).position(|pair| after(&pair.join(" "), "wildcard bits").is_some()) {
            words.drain(index..index + 2);
        }
        self.commands.push((words.iter().map(|word| word.trim_end_matches(',')).join(" "), place));
        Ok(())
    }

    fn run(&self, script: &mut Script) -> Result<(), Diagnostic> {
        script.enter();
        for (index, (text, place)) in self.commands.iter().enumerate() {
            script.run(&Line::new(*place, index.min(1), text))?;
        }
        script.enter();
        Ok(())
    }

    /// The entries that the config holds under this list's name, in a form to compare.
    fn held_by(&self, script: &Script) -> Result<Option<Vec<u128>>, Diagnostic> {
        let Some(acl) = script.acl(&self.name)? else { return Ok(None) };
        let mut entries = acl.entries().map(|(entry, _)| digest(entry)).collect_vec();
        // IOS prints the hosts of a standard list in an order of its own.
        if acl.style == Style::Standard {
            entries.sort_unstable();
        }
        Ok(Some(entries))
    }

    fn doubt(&self, contents: impl Hash, what: &'static str) -> OpaqueLine {
        opaque::line(self.place, &format!("listed-{:x}", digest((&self.name, contents))), Footprint::Setting, what)
    }
}

/// Gives the config the lists that it lacks. `expected` holds the names that a whole config uses.
/// Returns the name of each list, with whether the config states it too.
pub fn add_lists(
    lists: &[ListedAcl],
    script: &mut Script,
    expected: &HashSet<&str>,
) -> Result<BTreeMap<String, bool>, Diagnostic> {
    let mut names = BTreeMap::new();
    for list in lists {
        let stated = list.held_by(script)?;
        names.entry(list.name.clone()).or_insert(stated.is_some());
        let Some(stated) = stated else {
            list.run(script)?;
            // The listing may be older than a config from which the list was removed.
            let is_expected = expected.contains(split_name(&list.name).1);
            script.doubts.extend(is_expected.then(|| list.doubt((), "a list that the config uses but lacks")));
            continue;
        };
        let mut alone = Script::default();
        list.run(&mut alone)?;
        if let Some(listed) = list.held_by(&alone)?.filter(|listed| *listed != stated) {
            let message = format!("access list {} is listed here with other entries than those in use", list.name);
            let hint = "the config's entries count, or else the first listing's: capture both at the same time";
            script.warnings.push(Code::Conflict.at(list.place, message).hint(hint));
            script.doubts.push(list.doubt(listed, "a second version of an access list"));
        }
    }
    Ok(names)
}

fn without_annotations(line: &str) -> Option<String> {
    let mut parts = line.split('(');
    let mut bare = parts.next()?.to_owned();
    for part in parts {
        let (note, rest) = part.split_once(')')?;
        note.split_whitespace().find(|word| is_among(word, ANNOTATIONS))?;
        bare.push_str(rest);
    }
    Some(bare)
}

fn unreadable(place: Place) -> Diagnostic {
    Code::Syntax
        .at(place, "can't read this line of the access list")
        .hint("capture `show access-lists` again after `terminal width 0`")
}

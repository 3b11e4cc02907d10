//! Keys that are equal on both sides only if a line, and all that it names, is unchanged.
//!
//! We can't tell which words of an unmodelled line are names, so every word is tried as one.
//! That can call a line changed when it isn't, but never the reverse.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use samefate_hsa::Place;

use super::condition::LineKey;
use crate::acl::{Acl, CLOCK, Entry, Style, split_name};
use crate::config::TrackedRoute;
use crate::device::Device;
use crate::digest::digest;
use crate::interface::Interface;
use crate::opaque::{Footprint, OpaqueLine};
use crate::routing::Family;

/// What a name stands for.
#[derive(Default)]
struct Meaning<'a> {
    digest: u128,
    words: BTreeSet<&'a str>,
}

pub struct Fingerprints<'a> {
    device: &'a Device,
    meanings: HashMap<&'a str, Meaning<'a>>,
}

/// An unmodelled line that is in force.
pub struct KeyedLine<'a> {
    pub line: &'a OpaqueLine,
    pub owner: Option<&'a Interface>,
    pub key: LineKey,
}

impl<'a> Fingerprints<'a> {
    pub fn new(device: &'a Device) -> Fingerprints<'a> {
        let mut meanings: HashMap<&str, Meaning> = HashMap::new();
        let mut add = |name: &'a str, contents: u128, words: Vec<&'a str>| {
            let meaning = meanings.entry(name).or_default();
            meaning.digest = digest((meaning.digest, contents));
            meaning.words.extend(words);
        };
        for (name, definition) in &device.config.definitions {
            let words = definition.lines.iter().flat_map(|line| line.split_whitespace());
            let lines = definition.lines.iter().map(|line| renamed(device, line));
            add(name, digest(lines.collect_vec()), words.collect());
            // The lifetimes of keys go by the clock, as time ranges do.
            if definition.follows_clock {
                add(name, 0, vec![CLOCK]);
            }
        }
        // A tracked route may go down though no packet's path changes, as when a default route takes its place.
        for TrackedRoute { name, prefix, .. } in &device.config.tracked_routes {
            let routes = device.config.static_routes.iter().filter(|route| route.prefix == *prefix);
            let ways = routes.map(|route| (&route.table, &route.target, route.distance, route.track));
            add(name, digest(ways.collect_vec()), vec![]);
        }
        let mut attachments: HashMap<_, BTreeSet<_>> = HashMap::new();
        for (interface, family, way, (list, _)) in device.config.filters() {
            attachments.entry((family, list)).or_default().insert((device.shared_name(&interface.name), way));
        }
        for (name, acl) in &device.config.acls {
            let (family, bare_name) = split_name(name);
            add(bare_name, digest((family, contents(entries(acl)))), entries(acl).flat_map(Entry::names).collect());
            // What a reflexive list matches depends on the packets that reach the last entry which adds to it.
            let reflects =
                entries(acl).zip(1..).flat_map(|(entry, count)| entry.reflects().map(move |name| (name, count)));
            for (reflexive, count) in reflects.collect::<HashMap<_, _>>() {
                let deciding = || entries(acl).take(count);
                let state = digest((contents(deciding()), attachments.get(&(family, bare_name))));
                add(reflexive, state, deciding().flat_map(Entry::names).collect());
            }
        }
        for meaning in meanings.values_mut() {
            meaning.digest = digest((meaning.digest, of_interfaces(device, meaning.words.iter().copied())));
        }
        let names: BTreeSet<&str> = meanings.keys().copied().collect();
        meanings.values_mut().for_each(|meaning| meaning.words.retain(|word| names.contains(word)));
        Fingerprints { device, meanings }
    }

    /// The lists and definitions that these words name, directly or not.
    pub fn named<'w>(&self, words: impl IntoIterator<Item = &'w str>) -> BTreeSet<&'a str> {
        let known = |word: &str| self.meanings.get_key_value(word);
        let mut pending: Vec<_> = words.into_iter().filter_map(known).collect();
        let mut found = BTreeSet::new();
        while let Some((&name, meaning)) = pending.pop() {
            if found.insert(name) {
                pending.extend(meaning.words.iter().filter_map(|word| known(word)));
            }
        }
        found
    }

    /// Covers all that these words name, but not the words themselves.
    pub fn of_names(&self, line: &str) -> u128 {
        let named = self.named(line.split_whitespace()).into_iter();
        let meanings = named.filter_map(|name| Some((name, self.meanings.get(name)?.digest)));
        digest((meanings.collect_vec(), of_interfaces(self.device, line.split_whitespace())))
    }

    /// Covers what a list does, whatever its name, numbering and remarks.
    pub fn of_acl(&self, acl: &Acl) -> u128 {
        let names = entries(acl).flat_map(Entry::names).unique().join(" ");
        digest((contents(entries(acl)), self.of_names(&names)))
    }

    /// Covers what a filter with this list does. Devices may differ in that, though their lists are the same.
    pub fn of_filter(&self, family: Family, name: &str) -> u128 {
        let (config, own) = (&self.device.config, &self.device.config.features.conventions);
        let implicit = contents(own.implicit_entries(family).map(|(entry, _)| entry));
        let stated = config.list(family, name).map(|(_, acl)| self.of_acl(acl));
        digest((stated, implicit, own.unmatched, own.later_fragments))
    }

    /// The names that something which is up uses, directly or not.
    pub fn used_names(&self) -> BTreeSet<&'a str> {
        let config = &self.device.config;
        let applied = config.live_interfaces().flat_map(Interface::list_names);
        let policies = config.features.policies.values().map(|(name, _)| name.as_str());
        let maps = config.features.nat.route_maps.keys().map(String::as_str);
        let modelled = applied.chain(policies).chain(maps).chain(config.features.named_lists());
        let opaque = self.lines().into_iter().map(|keyed| keyed.line).chain(&config.features.nat.lines);
        let tracked: BTreeSet<String> =
            config.static_routes.iter().filter_map(|route| Some(route.track?.to_string())).collect();
        let modelled = modelled.chain(tracked.iter().map(String::as_str)).chain(config.guards.named_lists());
        self.named(modelled.chain(opaque.flat_map(|line| line.names().split_whitespace())))
    }

    /// The lists and policy maps that a line or a server which we can't see may apply, each with a key to its meaning.
    pub fn applied_unseen(&self) -> Vec<(Place, u128)> {
        let config = &self.device.config;
        if !config.server_applies_names && !config.guards.hides_a_list() {
            return vec![];
        }
        let may_apply = |acl: &Acl| config.server_applies_names || acl.style != Style::Extended;
        let used = self.used_names();
        let lists = config.acls.iter().filter(|(name, acl)| may_apply(acl) && !used.contains(split_name(name).1));
        let lists = lists.map(|(name, acl)| (acl.place, digest((name, self.of_acl(acl)))));
        let policies = config.definitions.iter().filter(|(_, definition)| definition.is_open_to_server);
        let policies = policies.map(|(name, definition)| (definition.place, self.of_names(name)));
        lists.chain(policies).collect()
    }

    /// Every unmodelled line in force, in order.
    pub fn lines(&self) -> Vec<KeyedLine<'a>> {
        let in_force = self.device.config.lines_in_force().filter(|(_, line)| match line.footprint {
            // Without a list, such a line matters only where the other side may lack it.
            Footprint::Guard if line.traits.list_is_optional => {
                self.device.comparison.is_paired || !self.named(line.names().split_whitespace()).is_empty()
            }
            _ => true,
        });
        let mut repeats: HashMap<u128, u32> = HashMap::new();
        let keyed = in_force.map(|(owner, line)| {
            let text = line.traits.compared_as.as_ref().unwrap_or(&line.text);
            let [context, text] = [&line.context, text].map(|text| renamed(self.device, text));
            let submodes = line.submodes.iter().map(|header| renamed(self.device, header)).collect_vec();
            let place = owner.map(|owner| self.device.shared_name(&owner.name));
            let key = digest((place, context, submodes, text, line.footprint, self.of_names(line.names())));
            let repeat = repeats.entry(key).and_modify(|count| *count += 1).or_default();
            KeyedLine { line, owner, key: LineKey(key, *repeat) }
        });
        keyed.collect()
    }
}

/// Covers a line's words, with each interface by the name that both sides share. A range stays as it is, since its
/// other ports may not have been renamed alike.
fn renamed(device: &Device, line: &str) -> u128 {
    let may_rename = !line.contains(" - ") && !line.contains(" ,");
    let word = |word| {
        let may_be_name = may_rename && str::starts_with(word, char::is_alphabetic) && word.ends_with(char::is_numeric);
        let found = may_be_name.then(|| device.config.interfaces.get(&device.interface_name(word))).flatten();
        found.filter(|found| found.name.is_standard()).map(|found| device.shared_name(&found.name)).ok_or(word)
    };
    digest(line.split(' ').map(word).collect_vec())
}

/// Covers the state of the interfaces that these words name.
fn of_interfaces<'w>(device: &Device, words: impl Iterator<Item = &'w str>) -> u128 {
    let interfaces = words.filter_map(|word| device.config.interfaces.get(&device.interface_name(word)));
    let states = interfaces.map(|found| (device.shared_name(&found.name), found.subnets(), device.config.is_up(found)));
    digest(states.collect_vec())
}

fn entries(acl: &Acl) -> impl Iterator<Item = &Entry> {
    acl.entries().map(|(entry, _)| entry)
}

fn contents<'e>(entries: impl Iterator<Item = &'e Entry>) -> u128 {
    let terms = entries.map(|entry| {
        (entry.verdict, &entry.network, &entry.transport, &entry.references, &entry.reflect, &entry.unread)
    });
    digest(terms.collect_vec())
}

//! Keys that are equal on both sides only if a line, and all that it names, is unchanged.
//!
//! We can't tell which words of an unmodelled line are names, so every word is tried as one.
//! That can call a line changed when it isn't, but never the reverse.

use std::collections::{BTreeSet, HashMap};

use ipnet::IpNet;
use itertools::{Itertools, iproduct};
use nom::Parser;
use samefate_hsa::Place;

use crate::acl::{Acl, CLOCK, Entry, Style, split_name};
use crate::config::{Config, Direction, Effect, Interface, Unmodelled};
use crate::digest::digest;
use crate::interface_name::InterfaceName;
use crate::quote::quote;
use crate::router::Device;
use crate::routes::Family;
use crate::words::{address_and_mask, after, keyword, number, starts_with_any, word};

/// What a name stands for.
#[derive(Default)]
struct Meaning<'a> {
    digest: u128,
    words: BTreeSet<&'a str>,
}

pub struct Keys<'a> {
    router: &'a Device,
    meanings: HashMap<&'a str, Meaning<'a>>,
}

/// An unmodelled line that is in force.
pub struct KeyedLine<'a> {
    pub line: &'a Unmodelled,
    pub owner: Option<&'a Interface>,
    pub key: String,
}

impl<'a> Keys<'a> {
    pub fn new(router: &'a Device) -> Keys<'a> {
        let mut meanings: HashMap<&str, Meaning> = HashMap::new();
        let mut add = |name: &'a str, contents: u128, words: Vec<&'a str>| {
            let meaning = meanings.entry(name).or_default();
            meaning.digest = digest((meaning.digest, contents));
            meaning.words.extend(words);
        };
        for (name, definition) in &router.config.definitions {
            add(name, digest(&definition.lines), definition.lines.iter().flat_map(|line| names_in(line)).collect());
        }
        // The lifetimes of keys go by the clock, as time ranges do.
        for (name, definition) in &router.config.definitions {
            if definition.lines.iter().any(|line| starts_with_any(line, "accept-lifetime, send-lifetime")) {
                add(name, 0, vec![CLOCK]);
            }
        }
        // A tracked route may go down though no packet's path changes, as when a default route takes its place.
        for header in router.config.globals("track") {
            let Some((name, prefix)) = tracked_route(header.text()) else { continue };
            let routes = router.config.static_routes.iter().filter(|route| route.prefix == prefix);
            let ways = routes.map(|route| (&route.table, &route.target, route.distance, route.track));
            add(name, digest(ways.collect_vec()), vec![]);
        }
        let mut attachments: HashMap<&str, BTreeSet<_>> = HashMap::new();
        for (it, family, way) in
            iproduct!(router.config.live_interfaces(), Family::BOTH, [Direction::In, Direction::Out])
        {
            if let Some((list, _)) = router.config.filter(it, family, way) {
                attachments.entry(list).or_default().insert((router.shared_name(&it.name), way));
            }
        }
        for (name, acl) in &router.config.acls {
            let (family, bare_name) = split_name(name);
            add(bare_name, digest((family, contents(entries(acl)))), entries(acl).flat_map(Entry::names).collect());
            // What `evaluate` matches depends on the packets that reach the last `reflect`.
            let reflects = entries(acl).zip(1..).flat_map(|(entry, count)| entry.reflects().map(move |it| (it, count)));
            for (reflexive, count) in reflects.collect::<HashMap<_, _>>() {
                let deciding = || entries(acl).take(count);
                let state = digest((contents(deciding()), attachments.get(name.as_str())));
                add(reflexive, state, deciding().flat_map(Entry::names).collect());
            }
        }
        for meaning in meanings.values_mut() {
            meaning.digest = digest((meaning.digest, of_interfaces(router, meaning.words.iter().copied())));
        }
        let names: BTreeSet<&str> = meanings.keys().copied().collect();
        meanings.values_mut().for_each(|meaning| meaning.words.retain(|word| names.contains(word)));
        Keys { router, meanings }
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

    /// Covers all that the line names, but not its own text.
    pub fn of_names(&self, line: &str) -> u128 {
        let meanings =
            self.named(names_in(line)).into_iter().filter_map(|name| Some((name, self.meanings.get(name)?.digest)));
        digest((meanings.collect_vec(), of_interfaces(self.router, names_in(line))))
    }

    /// Covers what a list does, whatever its name, numbering and remarks.
    pub fn of_acl(&self, acl: &Acl) -> u128 {
        let names = entries(acl).flat_map(Entry::names).unique().join(" ");
        digest((contents(entries(acl)), self.of_names(&names)))
    }

    /// The names that something which is up uses, directly or not.
    pub fn used_names(&self) -> BTreeSet<&'a str> {
        let config = &self.router.config;
        let groups = iproduct!(config.live_interfaces(), Family::BOTH, [Direction::In, Direction::Out]);
        let applied =
            groups.filter_map(|(interface, family, way)| Some(interface.access_group(family, way)?.0.as_str()));
        let policies = config.features.policies.values().map(|(name, _)| name.as_str());
        let maps = config.features.nat.route_maps.keys().map(String::as_str);
        let modelled = applied.chain(policies).chain(maps).chain(config.features.named_lists());
        let opaque = self.lines().into_iter().map(|keyed| keyed.line).chain(&config.features.nat.lines);
        let tracked: BTreeSet<String> =
            config.static_routes.iter().filter_map(|route| Some(route.track?.to_string())).collect();
        let modelled = modelled.chain(tracked.iter().map(String::as_str));
        self.named(modelled.chain(config.guards.named_lists()).chain(opaque.flat_map(|line| names_in(&line.text))))
    }

    /// The lists and policy maps that a line or a server which we can't see may apply, each with a key to its meaning.
    pub fn applied_unseen(&self) -> Vec<(Place, String)> {
        let config = &self.router.config;
        if !config.server_applies_names && !config.guards.hides_a_list() {
            return vec![];
        }
        let may_apply = |acl: &Acl| config.server_applies_names || acl.style != Style::Extended;
        let used = self.used_names();
        let lists = config.acls.iter().filter(|(name, acl)| may_apply(acl) && !used.contains(split_name(name).1));
        let lists = lists.map(|(name, acl)| (acl.place, digest((name, self.of_acl(acl)))));
        let is_policy = |lines: &[String]| lines.iter().any(|line| after(line, "policy-map").is_some());
        let policies = config.definitions.iter().filter(|(name, definition)| {
            config.server_applies_names && is_policy(&definition.lines) && !is_attached(config, name)
        });
        let policies = policies.map(|(name, definition)| (definition.place, self.of_names(name)));
        lists.chain(policies).map(|(place, meaning)| (place, format!("ios by name {meaning:x}"))).collect()
    }

    /// Every unmodelled line in force, in order.
    pub fn lines(&self) -> Vec<KeyedLine<'a>> {
        let in_force = self.router.config.lines_in_force().filter(|(_, line)| match line.effect {
            // In these the list is optional. Without one, they matter only where the other side may lack them.
            Effect::Guard if starts_with_any(&line.text, "snmp[-server], tftp-server") => {
                self.router.comparison.is_paired || !self.named(names_in(&line.text)).is_empty()
            }
            _ => true,
        });
        let mut repeats: HashMap<u128, u32> = HashMap::new();
        let keyed = in_force.map(|(owner, line)| {
            // A new community string changes no fate.
            let text = if after(&line.text, "snmp[-server]").is_some() { quote(&line.text) } else { line.text.clone() };
            let place = owner.map(|owner| self.router.shared_name(&owner.name));
            let key = digest((place, &line.context, &line.submodes, text, line.effect, self.of_names(&line.text)));
            let repeat = repeats.entry(key).and_modify(|count| *count += 1).or_default();
            KeyedLine { line, owner, key: format!("ios line {key:x} {repeat}") }
        });
        keyed.collect()
    }
}

/// The number of a tracked object that watches the route to a prefix, and that prefix.
fn tracked_route(header: &str) -> Option<(&str, IpNet)> {
    let (rest, (_, name, _, _)) = (keyword("track"), word, word, keyword("rou[te]")).parse(header).ok()?;
    let with_length = || word(rest).ok()?.1.parse().ok();
    Some((name, address_and_mask(rest).ok().map(|(_, prefix)| prefix).or_else(with_length)?))
}

fn is_attached(config: &Config, policy: &str) -> bool {
    let attaches =
        |line: &str| after(line, "service-policy").is_some() && line.split_whitespace().last() == Some(policy);
    config.tree.commands().any(|command| attaches(command.text()))
}

/// The words of a line that could be names. The numbers of a process, and of a gateway group and its election, are not.
pub fn names_in(line: &str) -> impl Iterator<Item = &str> {
    let gateway = after(line, "standb[y]").or_else(|| after(line, "vrrp"));
    let setting = gateway.map(|rest| number::<u16>(rest).map_or(rest, |(setting, _)| setting));
    let is_election = setting.is_some_and(|it| starts_with_any(it, "timers, priority, preempt"));
    let has_none = is_election || after(line, "router").is_some();
    setting.unwrap_or(line).split_whitespace().filter(move |_| !has_none)
}

/// Covers the state of the interfaces that these words name.
fn of_interfaces<'w>(router: &Device, words: impl Iterator<Item = &'w str>) -> u128 {
    let interfaces = words.filter_map(|word| router.config.interfaces.get(&InterfaceName::new(word)));
    let states = interfaces.map(|found| (router.shared_name(&found.name), found.subnets(), router.config.is_up(found)));
    digest(states.collect_vec())
}

fn entries(acl: &Acl) -> impl Iterator<Item = &Entry> {
    acl.entries().map(|(entry, _)| entry)
}

fn contents<'e>(entries: impl Iterator<Item = &'e Entry>) -> u128 {
    let terms = entries.map(|it| (it.verdict, &it.network, &it.transport, &it.references, &it.reflect, &it.unread));
    digest(terms.collect_vec())
}

//! Names that a config uses but doesn't define, and the reverse.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use samefate_device::acl::{full_name, split_name, undefined_name};
use samefate_device::opaque::Definition;
use samefate_device::routing::Family;
use samefate_hsa::{Code, Diagnostic, Place, Text};

use crate::config::Config;
use crate::words::{after, is_among, spells, starts_with_any};

const ACCESS_LIST: &str = "access list";
const ROUTE_MAP: &str = "route map";
const PREFIX_LIST: &str = "prefix list";
const AS_PATH_LIST: &str = "AS path list";
const COMMUNITY_LIST: &str = "community list";
const POLICY_LIST: &str = "policy list";

/// How each kind of thing is defined. The kinds that act without being named, such as probes, are left out.
const KINDS: [(&str, &str); 12] = [
    ("route-m[ap]", ROUTE_MAP),
    ("ip prefix[-list]", PREFIX_LIST),
    ("ipv6 prefix[-list]", PREFIX_LIST),
    ("ip as-path access-list", AS_PATH_LIST),
    ("ip community-list", COMMUNITY_LIST),
    ("ip policy-list", POLICY_LIST),
    ("access-list", ACCESS_LIST),
    ("object-group", "object group"),
    ("time-range", "time range"),
    ("class-map", "class map"),
    ("policy-map", "policy map"),
    ("ip nat pool", "NAT pool"),
];

/// Lines that name none of these things, though they may hold a word or a number that looks like one.
const NAMELESS: &str = "access-list, desc[ription], rem[ark], name, int[erface], router, vlan, switchport, \
    encap[sulation], spanning-tree, ip prefix[-list], ip access-l[ist], ipv6 access-l[ist], route-m[ap]";

/// Finds the undefined names in routing lines and route maps. Lowering warns of the ones that packets meet.
pub fn undefined_names(config: &Config) -> Vec<Diagnostic> {
    let routing = config.opaque_lines.iter().filter(|line| !line.context.is_empty());
    let definitions = config.definitions.values().flat_map(|all| all.lines.iter().zip(all.places.iter().copied()));
    let lines = routing.map(|line| (&line.text, line.place)).chain(definitions);
    let is_defined = |kind: &str, name: &str| {
        let is_list = || Family::BOTH.into_iter().any(|family| config.acls.contains_key(&full_name(family, name)));
        let mut defined = config.definitions.get(name).into_iter().flat_map(kinds);
        kind == ACCESS_LIST && is_list() || defined.any(|(defined, _)| defined == kind)
    };
    let used = lines.flat_map(|(text, place)| references(text).into_iter().map(move |reference| (place, reference)));
    let missing = used.filter(|&(_, (kind, name))| !is_defined(kind, name)).sorted();
    let warn = |(place, (kind, name)): (Place, _)| {
        Code::UndefinedName.at(place, format!("{kind} {name} is not defined")).about(undefined_name(kind, name))
    };
    missing.map(warn).collect()
}

/// Finds the definitions that nothing uses.
///
/// A name counts as used if any other line of the configs holds it as a word, as we can't read every line.
pub fn unused_names(config: &Config, configs: &[Text]) -> Vec<Diagnostic> {
    let entries = || config.acls.values().flat_map(|acl| acl.entries());
    let mut defined: BTreeMap<Place, (&str, &str)> = BTreeMap::new();
    let mut defining: HashSet<Place> = entries().map(|&(_, place)| place).collect();
    for (name, acl) in &config.acls {
        defined.insert(acl.place, (ACCESS_LIST, split_name(name).1));
    }
    for (name, definition) in &config.definitions {
        defined
            .extend(kinds(definition).unique_by(|&(kind, _)| kind).map(|(kind, place)| (place, (kind, name.as_str()))));
        defining.extend(kinds(definition).map(|(_, place)| place));
    }
    defining.extend(defined.keys().chain(config.undone.iter().flatten()));
    let lines = configs.iter().flat_map(|text| {
        (1..).zip(text.text.lines()).map(|(line, content)| (Place { file: text.file, line }, content))
    });
    let may_name = |line: &str| {
        let is_inner_map = line.starts_with(char::is_whitespace) && after(line, "route-m[ap]").is_some();
        is_inner_map || !line.trim_start().starts_with('!') && !starts_with_any(line, NAMELESS)
    };
    let naming = lines.filter(|(place, line)| !defining.contains(place) && may_name(line));
    let words =
        naming.flat_map(|(_, line)| line.split_whitespace()).chain(entries().flat_map(|(entry, _)| entry.names()));
    let used: HashSet<&str> = words.collect();
    let unused = defined.into_iter().filter(|(_, (_, name))| !used.contains(name));
    unused.map(|(place, (kind, name))| Code::UnusedName.at(place, format!("nothing uses {kind} {name}"))).collect()
}

/// The lines of a definition that open one, each with its kind. Things of several kinds can share a name.
fn kinds(definition: &Definition) -> impl Iterator<Item = (&'static str, Place)> {
    let kind = |line: &str| Some(KINDS.iter().find(|(phrase, _)| after(line, phrase).is_some())?.1);
    definition.lines.iter().zip(&definition.places).filter_map(move |(line, &place)| Some((kind(line)?, place)))
}

/// What a routing line or a line of a route map names, by kind.
fn references(line: &str) -> Vec<(&'static str, &str)> {
    let all = |kind, names| str::split_whitespace(names).map(|name| (kind, name)).collect();
    if let Some(names) = after(line, "match ip addr[ess]").or(after(line, "match ipv6 addr[ess]")) {
        return after(names, "prefix-list").map_or_else(|| all(ACCESS_LIST, names), |names| all(PREFIX_LIST, names));
    }
    if let Some(names) = after(line, "match as-path") {
        return all(AS_PATH_LIST, names);
    }
    if let Some(names) = after(line, "match policy-list") {
        return all(POLICY_LIST, names);
    }
    if let Some(names) = after(line, "match community") {
        return all(COMMUNITY_LIST, names.trim_end().trim_end_matches("exact-match"));
    }
    let words = line.split_whitespace().collect_vec();
    let rest = match words[..] {
        [first, _, ref rest @ ..] if spells(first, "nei[ghbor]") => rest,
        _ => &words[..],
    };
    let takes_map =
        ["red[istribute]", "net[work]", "default-inf[ormation]", "default-orig[inate]", "distribute-l[ist]"];
    let mapped =
        rest.iter().tuple_windows().find(|(word, _)| **word == "route-map").map(|(_, name)| (ROUTE_MAP, *name));
    let found = match *rest {
        ["route-map", name, "in" | "out"] => Some((ROUTE_MAP, name)),
        ["prefix-list", name, "in" | "out"] | ["distribute-list", "prefix" | "prefix-list", name, ..] => {
            Some((PREFIX_LIST, name))
        }
        ["filter-list", name, "in" | "out"] => Some((AS_PATH_LIST, name)),
        ["distribute-list", name, "in" | "out", ..] => Some((ACCESS_LIST, name)),
        [first, ..] if is_among(first, &takes_map) => mapped,
        _ => None,
    };
    found.into_iter().collect()
}

//! Changes or drops each word of each modelled line of our test configs. The model or the account must notice.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use samefate_device::device::Device;
use samefate_device::reconcile;
use samefate_hsa::{FileId, Place, Text};

use super::{Account, LineStatus, Stated, changed_lines};
use crate::catalogue::Treatment;
use crate::commands::Kind;
use crate::words::starts_with_any;

const OPPOSITES: [[&str; 2]; 9] = [
    ["in", "out"],
    ["input", "output"],
    ["inside", "outside"],
    ["permit", "deny"],
    ["tcp", "udp"],
    ["access", "trunk"],
    ["active", "on"],
    ["match-any", "match-all"],
    ["ro", "rw"],
];

/// The edits that rightly change nothing: why, and a part of the [`shape`] of each.
const WITHOUT_EFFECT: &[(&str, &[&str])] = &[
    (
        "a sequence number only orders the entries",
        &["list > [N] ", "list > sequence [N]", "list > [sequence]", "seq [N]"],
    ),
    ("a route's name is a comment", &["A name "]),
    ("a community string is a credential, and read-only by default", &["snmp-server community"]),
    ("logging changes no fate", &["[log]", "[log-input]"]),
    ("queueing changes no fate", &["> priority ", "> shape ", "> [fair-queue]"]),
    ("NAT implies it", &["interface X [overload]", "interface X vrf X [overload]", "[extendable]"]),
    ("nothing names a zone pair", &["change  > zone-pair security [X]"]),
    ("its interface already leads the route out of its VRF", &["drop  > ip route vrf X A A X A [global]"]),
    (
        "the line means the same without it",
        &[
            "[ipv6] any",
            "permit [host] A",
            "tcp [eq] N",
            "set [ip] prec",
            "[ip] vrf forw",
            "drop  > class-map type inspect [match-all]",
            "drop class-map type > match access-group [name]",
            "drop  > ip community-list [standard]",
        ],
    ),
    ("the port's other lines imply it", &["drop switch port > [switchport]", "no ip access-g [X]"]),
    ("without an `ip mtu`, the two are one", &["[ip] mtu"]),
    ("it only states a default", &["no service [config]", "standby [N] priority N"]),
    ("no interface of that router has IPv6", &["[no] ipv6 unicast-routing"]),
    ("the number only tells things apart", &["service instance [N]", "> rd [A]"]),
    ("no interface has an address that the wider mask adds", &["router eigrp > network A [A]"]),
    (
        "EIGRP gives reliability, load and MTU no weight",
        &["metric N N [N] N N", "metric N N N [N] N", "metric N N N N [N]"],
    ),
    ("no other VRF exports that target", &["route-target [export] A"]),
    ("it then names no protocol", &["transport input [none]"]),
];

fn configs(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).sorted();
    let is_config =
        |path: &Path| path.extension().is_some_and(|ending| ending == "cfg") || path.ends_with("config.txt");
    entries
        .flat_map(|path| if path.is_dir() { configs(&path) } else { Vec::from_iter(is_config(&path).then_some(path)) })
        .collect()
}

fn read(text: &str) -> Option<Device> {
    crate::read(&[Text { file: FileId(0), text }], None).ok()
}

/// Another word of the same sort.
fn changed(word: &str) -> String {
    let opposite =
        OPPOSITES.iter().find_map(|pair| Some(pair[1 - pair.iter().position(|own| word.eq_ignore_ascii_case(own))?]));
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    match (opposite, word.find(|c: char| c.is_ascii_digit())) {
        (Some(opposite), _) => opposite.into(),
        (None, Some(start)) => {
            let (head, tail) = word.split_at(start);
            let (number, rest) = tail.split_at(digits(tail));
            format!("{head}{}{rest}", number.parse::<u128>().unwrap_or(0) ^ 3)
        }
        (None, None) => format!("{word}x"),
    }
}

/// The line and its headers with their numbers and names levelled, and one word in brackets.
fn shape(command: Stated, words: &[&str], position: usize) -> String {
    let level = |word: &str| match word {
        _ if word.starts_with(|c: char| c.is_ascii_digit()) => if word.contains(['.', ':']) { "A" } else { "N" }.into(),
        _ if word.starts_with(char::is_uppercase) => "X".into(),
        _ => word.to_owned(),
    };
    let header = command.headers().last().map(|header| match header.kind() {
        Kind::Acl(_) => "list".into(),
        Kind::Interface if header.children().any(|line| starts_with_any(line.text(), "switchport")) => {
            "switch port".into()
        }
        Kind::Interface => header.text().chars().filter(|c| c.is_alphabetic() || " .".contains(*c)).take(13).collect(),
        _ => header.text().split(' ').take(2).map(level).join(" "),
    });
    let mut line = words
        .iter()
        .enumerate()
        .map(|(at, word)| if at == position { format!("[{}]", level(word)) } else { level(word) });
    format!("{} > {}", header.unwrap_or_default(), line.join(" "))
}

/// What a network computes its routes from. There, the lines that it accounts for are no longer opaque.
fn routing_of(router: &Device) -> (String, HashSet<Place>) {
    let settings = format!("{:?}", router.member("r", true).unwrap().routing);
    (settings, &router.modelled_routing_lines() - &router.inert_routing_lines())
}

fn lowers_differently(original: &Device, mutant: &Device) -> bool {
    let [mut before, mut after] = [original.clone(), mutant.clone()];
    let [old, new] = [&before, &after].map(|router| router.member("r", true).unwrap());
    let pairs = before.ports().into_iter().map(|port| (port.name.clone(), port.name)).collect_vec();
    if old.node != new.node
        || format!("{:?}", old.routing) != format!("{:?}", new.routing)
        || before.ports() != after.ports()
    {
        return true;
    }
    reconcile(&mut before, &mut after, &pairs);
    format!("{:?}", before.lower()) != format!("{:?}", after.lower())
}

/// Whether a network would notice, for a line that only its routes rest on.
fn routes_differently(original: &Device, mutant: &Device, command: Stated) -> bool {
    let [(old, accounted), (new, still_accounted)] = [original, mutant].map(routing_of);
    old != new || accounted.contains(&command.place()) && !still_accounted.contains(&command.place())
}

#[test]
fn no_word_of_a_modelled_line_goes_unnoticed() {
    // An edit may have no effect in one config, as on a route that another hides. It must have one in some config.
    let mut edits: BTreeMap<String, Option<String>> = BTreeMap::new();
    for path in configs(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata")) {
        let Ok(text) = std::fs::read_to_string(&path) else { continue };
        let Some(original) = read(&text).filter(|router| !router.ports().is_empty()) else { continue };
        let (lines, account) = (text.lines().collect_vec(), Account::new(&original).unwrap());
        let (_, in_routes) = routing_of(&original);
        let mut is_checked = false;
        for command in account.source.tree.commands() {
            let header = command.headers().last().unwrap_or(command);
            let is_route_policy = *header.kind() == Kind::Global(Treatment::Defines)
                && starts_with_any(header.text(), "route-map, ip prefix-list, ip as-path, ip community-list")
                && original.config.features.route_maps.is_empty()
                && original.config.features.nat.route_maps.is_empty();
            let is_routing = in_routes.contains(&command.place());
            if !is_routing && account.standing(command) != LineStatus::Modelled {
                continue;
            }
            let row = command.place().line as usize - 1;
            let (indent, words) = (
                &lines[row][..lines[row].len() - lines[row].trim_start().len()],
                lines[row].split_whitespace().collect_vec(),
            );
            for (position, verb) in (0..words.len()).cartesian_product(["change", "drop"]) {
                let edit = format!("{verb} {}", shape(command, &words, position));
                if edits.get(&edit) == Some(&None) {
                    continue;
                }
                if !std::mem::replace(&mut is_checked, true) {
                    assert!(!lowers_differently(&original, &read(&text).unwrap()), "{path:?} differs from itself");
                }
                let new_word = if verb == "change" { changed(words[position]) } else { String::new() };
                let line =
                    format!("{indent}{} {new_word} {}", words[..position].join(" "), words[position + 1..].join(" "));
                let line = format!("{indent}{}", line.trim());
                let mutated = lines.iter().enumerate().map(|(at, old)| if at == row { &line } else { *old }).join("\n");
                let is_noticed = read(&mutated).is_none_or(|mutant| match is_routing || is_route_policy {
                    true => routes_differently(&original, &mutant, command) || is_unknown(&original, &mutant),
                    false => lowers_differently(&original, &mutant),
                });
                edits.insert(edit, (!is_noticed).then(|| format!("{}:{}", path.display(), row + 1)));
            }
        }
    }
    assert!(edits.len() > 3000, "only {} kinds of edit were tried", edits.len());
    let unnoticed = edits.iter().filter_map(|(edit, place)| Some((edit, place.as_ref()?))).collect_vec();
    let excused = WITHOUT_EFFECT.iter().flat_map(|(reason, parts)| parts.iter().map(move |part| (part, reason)));
    let unexplained = unnoticed.iter().filter(|(edit, _)| !excused.clone().any(|(part, _)| edit.contains(part)));
    let unexplained = unexplained.map(|(edit, place)| format!("{edit}   at {place}")).join("\n");
    assert!(unexplained.is_empty(), "of {} kinds of edit, nothing notices:\n{unexplained}", edits.len());
    let stale = excused.filter(|(part, _)| !unnoticed.iter().any(|(edit, _)| edit.contains(*part))).collect_vec();
    assert!(stale.is_empty(), "these are noticed now: {stale:#?}");
    println!("{} kinds of edit, of which {} have no effect", edits.len(), unnoticed.len());
}

/// Whether the edit made an opaque line that no routing protocol accounts for.
fn is_unknown(original: &Device, mutant: &Device) -> bool {
    let (_, accounted) = routing_of(mutant);
    let added = changed_lines([original, mutant]).into_iter().filter(|line| line.is_added);
    added.filter(|line| line.standing == LineStatus::Opaque).any(|line| !accounted.contains(&line.place))
}

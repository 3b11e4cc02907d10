//! Makes a line safe to print.

use std::net::IpAddr;

use crate::acl::Acl;
use crate::config::{catalogue, is_modelled};
use crate::interface_name::InterfaceName;
use crate::mask::{MASK, hide_trailing_secret};
use crate::tables::Table;
use crate::words::{after, mac, spells, starts_with_any, whole};

/// A word that holds one of these may have a secret anywhere after it.
const SECRET_MARKS: &[&str] = &[
    "pass",
    "pwd",
    "secret",
    "key",
    "community",
    "auth",
    "md5",
    "sha",
    "hmac",
    "psk",
    "token",
    "credential",
    "cipher",
    "pmk",
];
/// Keywords that hold a mark by accident.
const INNOCENT: &[&str] = &["passive-interface", "send-community", "shape", "bgp-community", "community-list"];
/// Commands with a secret that no keyword announces, and how many words come before it can.
const UNANNOUNCED: &[(&str, usize)] = &[
    ("snmp[-server] h[ost]", 3),
    ("snmp[-server] u[ser]", 3),
    ("rmon event", 3),
    ("alias", 3),
    ("snmp mib", 3),
    ("user[name]", 2),
    ("enable", 2),
    ("event manager environment", 4),
    ("action", 3),
    ("chat-script", 2),
    ("license", 2),
];
/// Starts of commands in which a mark announces no secret.
const FREE_OF_SECRETS: &[&str] = &[
    "authentication port-control",
    "authentication host-mode",
    "authentication order",
    "authentication priority",
    "authentication event",
    "authentication timer",
    "authentication violation",
    "ip authentication mode",
    "ip authentication key-chain",
];
/// Keywords of commands that the catalogue lacks.
const KEYWORDS: &str = "in out input output inbound outbound list label ldp intercept redirect redirect-list \
    interface vrf global local static filter enforcement role-based dot11 l2tp-class pseudowire-class \
    dial-pool-number route-map access-group conform-action exceed-action transmit drop";
/// How many words of an unknown line are taken for its keywords.
const KEYWORDS_OF_UNKNOWN: usize = 2;

/// The line as a report may show it: trimmed, with single spaces, and with anything that could be a secret masked.
pub fn quote(line: &str) -> String {
    let line: String = line.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    let mut words: Vec<&str> = line.split_whitespace().collect();
    let negation = after(&line, "no");
    let (command, start) = (negation.unwrap_or(&line), usize::from(negation.is_some()));
    // A group for these versions is named after its community.
    let is_old_group = after(command, "snmp[-server] g[roup]").is_some() && !words.iter().any(|it| spells(it, "v3"));
    if is_old_group || after(command, "snmp[-server] com[munity]").is_some() {
        // The string may follow a digit that says how it is encrypted.
        let shortest = if words.get(start + 2).is_some_and(|word| word.len() == 1) { 2 } else { 1 };
        // In quotes it may hold spaces.
        let length = words.iter().skip(start + 2).rposition(|word| word.contains('"')).map_or(0, |last| last + 1);
        words.iter_mut().skip(start + 2).take(length.max(shortest)).for_each(|word| *word = MASK);
        hide_trailing_secret(words.get_mut(start + 2..).unwrap_or_default());
    } else if is_plain(command, &words) {
        hide_trailing_secret(&mut words);
    } else {
        let free = FREE_OF_SECRETS.iter().find(|phrase| after(command, phrase).is_some());
        let free = free.map_or(0, |phrase| start + phrase.split(' ').count());
        // In `... encryption ipsec spi 500 esp 3des KEY`, only the cipher's name comes before the key.
        let is_mark = |word: &&str| announces_secret(word) || spells(word, "spi");
        let announced = words.iter().skip(free).position(is_mark).map(|mark| free + mark + 1);
        let fixed = UNANNOUNCED.iter().find(|(phrase, _)| after(command, phrase).is_some());
        let shown = announced.into_iter().chain(fixed.map(|(_, length)| start + length)).min().unwrap_or(words.len());
        let is_known = is_known(&line);
        // A word by itself may be a password typed at the wrong prompt.
        let keywords = if words.len() > 1 { start + KEYWORDS_OF_UNKNOWN } else { 0 };
        for (index, word) in words.iter_mut().enumerate() {
            let is_safe = is_known
                || index < keywords && is_keyword(word)
                || keywords > 0 && is_listed_keyword(word)
                || is_value(word);
            if index >= shown || !is_safe || word.contains(['@', '$', '=']) {
                *word = MASK;
            }
        }
    }
    words.dedup_by(|a, b| *a == MASK && *b == MASK);
    words.join(" ")
}

/// A line whose grammar has no room for a secret: one that we model, or a row of a table.
fn is_plain(command: &str, words: &[&str]) -> bool {
    let is_row =
        words.first().is_some_and(|first| first.parse::<ipnet::IpNet>().is_ok() || first.parse::<IpAddr>().is_ok())
            || words.iter().take(4).any(|word| whole(word, mac).is_some())
                && !words.iter().any(|word| announces_secret(word));
    let is_entry =
        words.iter().take(3).any(|word| spells(word, "per[mit]") || spells(word, "den[y]")) && Acl::takes(command);
    let is_remark = words.iter().take(4).any(|word| spells(word, "rem[ark]"));
    let is_setting = starts_with_any(command, "ip add[ress], ip access-g[roup], access-c[lass]");
    !is_remark && (is_row || is_entry || is_setting || is_modelled(command))
}

fn is_known(line: &str) -> bool {
    let is_subcommand = catalogue::is_subcommand(line) && !catalogue::is_data(line);
    is_subcommand
        || is_modelled(line)
        || catalogue::global(line).is_some()
        || catalogue::in_interface(line).is_some()
        || Table::headed_by(line.trim()).is_some()
}

fn is_listed_keyword(word: &str) -> bool {
    catalogue::has_keyword(word) || KEYWORDS.split_whitespace().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

fn announces_secret(word: &str) -> bool {
    let word = word.to_lowercase();
    let is_short_for = |keyword| spells(&word, keyword);
    !INNOCENT.contains(&word.as_str()) && SECRET_MARKS.iter().any(|mark| word.contains(mark))
        || ["pas[sword]", "sec[ret]", "com[munity]", "ke[y]", "aut[hentication]"].into_iter().any(is_short_for)
}

/// Mixed case past the first letter is the mark of a password.
fn is_keyword(word: &str) -> bool {
    let has_one_case = |tail: &str| !tail.contains(char::is_lowercase) || !tail.contains(char::is_uppercase);
    word.len() <= 24
        && word.chars().all(|c| c.is_ascii_alphabetic() || c == '-')
        && word.get(1..).is_none_or(has_one_case)
}

/// An address, an interface or a small number.
fn is_value(word: &str) -> bool {
    word.parse::<IpAddr>().is_ok()
        || word.parse::<ipnet::IpNet>().is_ok()
        || word.len() < 4 && word.parse::<u16>().is_ok()
        || is_interface(word)
}

/// A short name without a slash, such as `se1`, could be a password.
fn is_interface(word: &str) -> bool {
    let name = InterfaceName::new(word);
    name.is_standard() && (word.contains('/') || name.to_string() == word)
}

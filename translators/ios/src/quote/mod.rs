//! Makes a line safe to print.
//!
//! A word is shown only if it reads as a keyword, a number, an address, or the name that a keyword announces. Any other
//! word may be a secret, or a misspelt keyword that announces one, so from there on only addresses are shown.

mod vocabulary;

use std::net::IpAddr;

use ipnet::IpNet;
use vocabulary::{Role, follows_safely, role};

use crate::acl;
use crate::interface_name::read_name;
use crate::secrets::REMOVED_SECRET;
use crate::static_route::is_whole_route;
use crate::tables::Table;
use crate::words::{after, mac, number, spells, starts_with_any, whole, without_no};

const MASK: &str = "<hidden>";
/// Stands for free text, which may hold anything.
const ELLIPSIS: &str = "...";

/// Commands with a secret that no keyword announces, and how many words come before it can.
const UNANNOUNCED: &[(&str, usize)] = &[
    ("snmp[-server] h[ost]", 3),
    ("rmon event", 3),
    ("snmp mib", 3),
    ("user[name]", 2),
    ("ena[ble] sec[ret]", 2),
    ("ena[ble] pas[sword]", 2),
    ("ena[ble]", 1),
    ("event manager environment", 4),
    ("action", 3),
    ("chat-script", 2),
    ("license smart", 3),
    ("tunnel key", 2),
    ("ip nhrp auth[entication]", 3),
];
const HOLD_CREDENTIALS: &str = "snmp[-server], crypto isakmp, tacacs-server, radius-server, energywise";
/// In these, `community` is followed by a BGP community or a list of them.
const ABOUT_BGP_COMMUNITIES: &str = "mat[ch], set";

/// The line as a report may show it: trimmed, with single spaces, and with anything that could be a secret masked.
pub fn quote(line: &str) -> String {
    let line: String = line.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    if let Some(comment) = line.trim().strip_prefix('!') {
        return match comment.trim_start_matches('!').trim() {
            "" => "!".into(),
            command if command.contains(REMOVED_SECRET) => format!("! {}", quote_command(command)),
            _ => format!("! {ELLIPSIS}"),
        };
    }
    quote_command(&line)
}

/// The first words of the part of a line that can't be read, as a message may show them.
pub(crate) fn excerpt(rest: &str) -> String {
    let mut words: Vec<&str> = rest.split_whitespace().take(3).collect();
    mask(&mut words, 0, false);
    joined(words)
}

fn quote_command(line: &str) -> String {
    let mut words: Vec<&str> = line.split_whitespace().collect();
    let command = without_no(line);
    if is_read_whole(command) {
        return words.join(" ");
    }
    let start = usize::from(after(line, "no").is_some());
    if let Some((_, length)) = UNANNOUNCED.iter().find(|(phrase, _)| after(command, phrase).is_some()) {
        words.iter_mut().skip(start + length).for_each(|word| *word = MASK);
    }
    // A gateway group takes its password right after the keyword, even one that looks like another keyword.
    if starts_with_any(command, "standb[y], vrrp, glbp") {
        let password = words.iter().position(|word| spells(word, "auth[entication]")).map(|mark| mark + 1);
        let secrets = words.iter_mut().skip(password.unwrap_or(usize::MAX)).filter(|word| !spells(word, "md5"));
        secrets.for_each(|word| *word = MASK);
    }
    let strings = snmp_strings(command, words.get(start..).unwrap_or_default());
    words.iter_mut().skip(start + 2).take(strings).for_each(|word| *word = MASK);
    let unchecked = if strings > 0 { start + 2 + strings } else { route_codes(&words) };
    mask(&mut words, unchecked, starts_with_any(command, ABOUT_BGP_COMMUNITIES));
    joined(words)
}

fn joined(mut words: Vec<&str>) -> String {
    words.dedup_by(|a, b| a == b && matches!(*a, MASK | ELLIPSIS));
    words.join(" ")
}

/// Whether one of our parsers takes every word of the line.
fn is_read_whole(command: &str) -> bool {
    let entry = after(command, "acc[ess-list]").and_then(|rest| number::<u16>(rest).ok());
    acl::reads_whole(entry.map_or(command, |(entry, _)| entry)) || is_whole_route(command)
}

/// How many words after the first two are a community string, or a name that stands for one in versions 1 and 2c.
fn snmp_strings(command: &str, words: &[&str]) -> usize {
    if after(command, "snmp[-server] u[ser]").is_some() {
        return 2;
    }
    let is_old_group =
        after(command, "snmp[-server] g[roup]").is_some() && !words.iter().any(|word| spells(word, "v3"));
    if !is_old_group && after(command, "snmp[-server] com[munity]").is_none() {
        return 0;
    }
    // The string may follow a digit that says how it is encrypted, and in quotes it may hold spaces.
    let shortest = if words.get(2).is_some_and(|word| word.len() == 1) { 2 } else { 1 };
    let quoted = words.iter().skip(2).rposition(|word| word.contains(['"', '>'])).map_or(0, |last| last + 1);
    quoted.max(shortest)
}

/// How many words come before the prefix in a row of a route table, such as `O*E2` or `i L2`.
fn route_codes(words: &[&str]) -> usize {
    let is_code = |word: &&&str| {
        let mut letters = word.split(['*', '+', '%', '&']);
        word.len() <= 5 && letters.all(|code| code.len() <= 3 && code.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    };
    let codes = words.iter().take(3).take_while(is_code).count();
    let is_row = words.get(codes).is_some_and(|word| is_address(word))
        && words.first().is_some_and(|first| role(first).is_none_or(|role| role == Role::Plain) || first.len() == 1);
    if is_row { codes } else { 0 }
}

/// What the words so far allow the next one to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expecting<'a> {
    Keyword,
    Name,
    /// It follows this keyword.
    Secret(&'a str),
    /// A word could not be read, so only addresses and interfaces are still safe.
    Anything,
    Nothing(&'static str),
}

/// Masks the words from `start` on that aren't safe. With `takes_names`, several names may follow one keyword.
fn mask(words: &mut [&str], start: usize, takes_names: bool) {
    let is_heading = Table::headed_by(&words.join(" ")).is_some();
    let holds_credentials = starts_with_any(without_no(&words.join(" ")), HOLD_CREDENTIALS);
    let mut may_be_long_number = false;
    let mut expecting = Expecting::Keyword;
    for (index, word) in words.iter_mut().enumerate().skip(start) {
        let bare = word.trim_matches([',', ':', ';', '(', ')', '[', ']']);
        let bare = if is_address(word) { *word } else { bare };
        let is_place = is_address(bare) || bare.split(',').all(|name| is_interface(name, index));
        let role =
            role(bare).map(|role| if takes_names && spells(bare, "community") { Role::BeforeName } else { role });
        let is_name = !word.contains(['@', '$', '=', '!']) && *word != MASK;
        // A long number that no keyword announces may be a key whose keyword was left out.
        let is_stray_number = !may_be_long_number && word.len() > 5 && word.bytes().all(|byte| byte.is_ascii_digit());
        may_be_long_number = !holds_credentials && (role.is_some() || !is_place && is_number(bare, index));
        (*word, expecting) = match (expecting, role) {
            (Expecting::Nothing(stand_in), _) => (stand_in, expecting),
            (Expecting::Secret(mark), _) if !follows_safely(mark, bare) => (MASK, Expecting::Nothing(MASK)),
            (Expecting::Anything, Some(Role::BeforeSecret)) => (MASK, Expecting::Nothing(MASK)),
            (Expecting::Anything, _) => (if is_place { *word } else { MASK }, expecting),
            (_, Some(Role::BeforeSecret)) => (*word, Expecting::Secret(bare)),
            (_, Some(Role::BeforeText)) if !is_heading => (*word, Expecting::Nothing(ELLIPSIS)),
            (_, Some(Role::BeforeName)) => (*word, Expecting::Name),
            (Expecting::Name, _) if is_name && takes_names => (*word, expecting),
            (Expecting::Name, _) if is_name => (*word, Expecting::Keyword),
            (_, Some(_)) => (*word, Expecting::Keyword),
            _ if is_place || is_number(bare, index) && !is_stray_number || is_heading && is_name => {
                (*word, Expecting::Keyword)
            }
            _ => (MASK, Expecting::Anything),
        };
    }
}

fn is_address(word: &str) -> bool {
    let word = word.trim_end_matches(',');
    word.parse::<IpAddr>().is_ok() || word.parse::<IpNet>().is_ok() || whole(word, mac).is_some()
}

/// At the start of a line, a short name without a slash, such as `se1`, could be a password.
fn is_interface(word: &str, index: usize) -> bool {
    let name = read_name(word);
    name.is_standard() && (index > 0 || word.contains('/') || name.as_str() == word)
}

/// A number, a list or a pattern of numbers, or an age such as `1w2d`. A long one that starts a line may be a key.
fn is_number(word: &str, index: usize) -> bool {
    const LONGEST_FIRST: usize = 5;
    const LONGEST_AGE: usize = 7;
    let is_age = word.len() <= LONGEST_AGE
        && word.starts_with(|c: char| c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_digit() || "ywdhmskKMG".contains(c));
    let is_numeric = word.chars().all(|c| c.is_ascii_digit() || "./:,-+*^$_|?()[]\\".contains(c));
    let is_hex = word.strip_prefix("0x").is_some_and(|digits| u16::from_str_radix(digits, 16).is_ok());
    let is_lone_key = index == 0 && (word.len() > LONGEST_FIRST && !word.contains(['/', '.']) || !is_numeric);
    (is_numeric || is_age || is_hex) && !is_lone_key
}

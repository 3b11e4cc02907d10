//! Every line that we know but don't model, and what it can do. A line that is not here is opaque.
//!
//! The longest phrase that a line starts with decides.

mod blocks;
pub mod defaults;
mod global;
mod interface;
mod treatment;

use std::sync::LazyLock;

use blocks::{COMMENTS, CONTROL_PLANE, DHCP_POOL, SUBCOMMANDS, TERMINAL, TRUSTED_CALLERS};
use global::GLOBAL;
use interface::{INTERFACE, NEVER_IN_INTERFACE};
use itertools::Itertools;
use samefate_device::opaque::{Footprint, PacketScope};
use samefate_syntax::{Found, Phrases};
use treatment::GUARD;
pub use treatment::{Contents, Dependent, Treatment};

use crate::words::{after, is_among, spells, starts_with_any, without_no};

const LIST_MARKS: &[&str] = &["access-c[lass]", "access-g[roup]", "access-l[ist]", "acl"];
/// The rest of such a line is free text, or the name of another command.
const MENTIONS_COMMANDS: &[&str] = &["alias", "level", "commands", "menu", "do", "location", "contact"];

/// An inert phrase must not swallow a longer one that was typed short, as in `snmp-server f`.
fn treatment<'a>(phrases: &'a Phrases<Treatment>, line: &'a str) -> Option<Found<'a, Treatment>> {
    let found = phrases.longest(line)?;
    if !found.meaning.may_be_inert() && !matches!(found.meaning, Treatment::Service(_)) {
        return Some(found);
    }
    let longer = phrases.longest_abbreviated(line);
    let found = longer.filter(|longer| longer.length > found.length && !longer.meaning.may_be_inert()).unwrap_or(found);
    let is_guard = !matches!(found.meaning, Treatment::Opaque(..) | Treatment::Defines)
        && !is_comment(line)
        && names_list(line, found.length);
    Some(if is_guard { Found { meaning: GUARD, ..found } } else { found })
}

/// Many services take a list of who may use them, as in `username NAME access-class 10`.
fn names_list(line: &str, keywords: usize) -> bool {
    let words = line.split_whitespace();
    let mut first_pairs = words.clone().take(3).tuple_windows();
    let is_snmp_user = first_pairs.any(|(first, second)| spells(first, "snmp[-server]") && spells(second, "u[ser]"));
    let is_mark = |word| is_among(word, LIST_MARKS) || is_snmp_user && spells(word, "ac[cess]");
    words.clone().skip(keywords).tuple_windows().any(|(word, _name)| is_mark(word))
        && !words.take(8).any(|word| is_among(word, MENTIONS_COMMANDS))
}

/// How to treat a line under a header that is itself inert.
pub fn in_block(contents: Contents, line: &str) -> Treatment {
    static POOL: LazyLock<Phrases<Treatment>> = LazyLock::new(|| Phrases::new(DHCP_POOL.0));
    static LINES: LazyLock<Phrases<Treatment>> = LazyLock::new(|| Phrases::new(TERMINAL));
    let otherwise = match contents {
        _ if is_comment(line) => return Treatment::Inert,
        Contents::DhcpPool => return POOL.longest(line).map_or(DHCP_POOL.1, |found| found.meaning),
        Contents::ControlPlane => return CONTROL_PLANE,
        Contents::Terminal => LINES.longest(line).map_or(Treatment::Inert, |found| found.meaning),
        Contents::InertUnless(dependent) => Treatment::InertUnless(dependent),
        Contents::Voice if starts_with_any(without_no(line), TRUSTED_CALLERS) => Treatment::Service("voice"),
        Contents::Inert | Contents::Voice => Treatment::Inert,
    };
    match global(line) {
        Some((opaque @ Treatment::Opaque(Footprint::Guard | Footprint::Setting, _), _)) => opaque,
        None | Some((Treatment::Defines, _)) if names_list(line, 0) => GUARD,
        _ => otherwise,
    }
}

static GLOBAL_PHRASES: LazyLock<Phrases<Treatment>> = LazyLock::new(|| Phrases::new(GLOBAL));

/// How to treat a global line, and the word after the phrase that says so.
pub fn global(line: &str) -> Option<(Treatment, Option<&str>)> {
    treatment(&GLOBAL_PHRASES, line).map(|found| (found.meaning, found.next))
}

pub fn in_interface(line: &str) -> Option<Treatment> {
    static PHRASES: LazyLock<Phrases<Treatment>> = LazyLock::new(|| Phrases::new(INTERFACE));
    rate_limit(line).or_else(|| treatment(&PHRASES, line).map(|found| found.meaning))
}

/// A limit that drops only what exceeds it. It may mark packets too.
fn rate_limit(line: &str) -> Option<Treatment> {
    let mut actions = after(line, "rate-limit")?.split_whitespace().skip_while(|word| !spells(word, "conform-action"));
    let marks = actions.clone().any(|word| word.to_lowercase().starts_with("set-"));
    let scope = if marks { PacketScope::Chosen } else { PacketScope::Metered };
    let conforming = actions.nth(1)?;
    (!spells(conforming, "d[rop]")).then_some(Treatment::Opaque(Footprint::Packets(scope), "a rate limit"))
}

pub fn is_never_in_interface(line: &str) -> bool {
    static PHRASES: LazyLock<Phrases<()>> = LazyLock::new(|| Phrases::list(NEVER_IN_INTERFACE));
    PHRASES.has(line)
}

pub fn is_comment(line: &str) -> bool {
    static PHRASES: LazyLock<Phrases<()>> = LazyLock::new(|| Phrases::list(COMMENTS));
    PHRASES.has(line)
}

/// A longer global phrase wins: `key 1` belongs to a block, but `key chain` opens one.
pub fn is_subcommand(line: &str) -> bool {
    static PHRASES: LazyLock<Phrases<()>> = LazyLock::new(|| Phrases::list(SUBCOMMANDS));
    let is_longest = |found: Found<()>| GLOBAL_PHRASES.longest(line).is_none_or(|global| global.length <= found.length);
    PHRASES.longest(line).is_some_and(is_longest) || is_data(line)
}

/// The keywords of every command here, as the tables spell them.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    let tables = [GLOBAL, INTERFACE, DHCP_POOL.0, TERMINAL].into_iter().flatten().map(|row| row.1);
    tables
        .chain([NEVER_IN_INTERFACE, SUBCOMMANDS, COMMENTS])
        .chain(defaults::TABLES)
        .flat_map(|row| row.split([' ', ',']))
}

/// A numbered entry, or a row of a certificate or a key.
pub fn is_data(line: &str) -> bool {
    let is_hex = |word: &str| word.len().is_multiple_of(2) && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    line.trim_start().starts_with(|c: char| c.is_ascii_digit()) || line.split_whitespace().all(is_hex)
}

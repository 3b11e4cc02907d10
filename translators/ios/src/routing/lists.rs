//! The lists that filter routes: access, prefix, community and AS-path lists.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use itertools::Itertools;
use nom::Parser;
use nom::combinator::{map_opt, opt};
use nom::multi::{many0, many1};
use nom::sequence::preceded;
use samefate_device::acl::{self, Verdict};
use samefate_device::routing::Family;
use samefate_device::routing::policy::{CommunityTest, Entry, List, PrefixTest, RouteTarget, TextPattern};
use samefate_hsa::{Field, Pattern, Place};
use samefate_syntax::Statement;

use super::terms::{halves, rest};
use crate::config::Config;
use crate::opaque::defining;
use crate::words::{Parsed, after, end, keyword, named, number, whole, word};

const SEQUENCE_STEP: u32 = 5;
/// The community that every route is taken to have.
const INTERNET: u32 = 0;
const WELL_KNOWN: &[(&str, u32)] = &[
    ("internet", INTERNET),
    ("gshut", 0xffff_0000),
    ("no-e[xport]", 0xffff_ff01),
    ("no-a[dvertise]", 0xffff_ff02),
    ("local-as", 0xffff_ff03),
];

/// The error is the line that can't be read.
pub(super) type Read<T> = Result<List<T>, Place>;

pub(super) fn within(prefix: Ipv4Net, lengths: std::ops::RangeInclusive<u8>) -> PrefixTest {
    PrefixTest::within(prefix, lengths)
}

fn permitting_all() -> List<PrefixTest> {
    [(true, PrefixTest::ANY)].into_iter().collect()
}

fn stated<T>(permits: bool, test: Option<T>, place: Place) -> Result<Entry<T>, Place> {
    Ok(Entry { permits, test: test.ok_or(place)?, place: Some(place) })
}

fn verdict(input: &str) -> Parsed<'_, bool> {
    named(&[("p[ermit]", true), ("d[eny]", false)]).parse(input)
}

pub(super) fn community(input: &str) -> Parsed<'_, u32> {
    named(WELL_KNOWN).or(map_opt(word, |typed| halves(typed, ':'))).parse(input)
}

/// The lines of a definition that start with a phrase, without it.
fn lines<'a>(config: &'a Config, name: &str, phrase: &'static str) -> impl Iterator<Item = Statement<'a>> + use<'a> {
    defining(config.definitions.get(name)).filter_map(move |line| line.after(phrase))
}

/// The source is tested against a route's address, and the destination against its mask. A missing list permits all.
pub(super) fn access_list(config: &Config, name: &str) -> Read<PrefixTest> {
    let Some((_, acl)) = config.list(Family::V4, name) else { return Ok(permitting_all()) };
    let read = |entry: &acl::Entry| {
        let mut found = PrefixTest::ANY;
        for spans in &entry.network {
            let test = spans.iter().exactly_one().ok()?;
            let Pattern::Bits { value, mask } = test.pattern() else { return None };
            match test.field() {
                Field::IP_SRC => found.address = (value as u32, mask as u32),
                Field::IP_DST => found.netmask = (value as u32, mask as u32),
                _ => return None,
            }
        }
        let is_plain = entry.transport.is_empty() && entry.references.is_empty() && entry.unread.is_none();
        (is_plain && entry.verdict.is_some()).then_some(found)
    };
    acl.entries().map(|(entry, place)| stated(entry.verdict == Some(Verdict::Permit), read(entry), *place)).collect()
}

/// A missing list permits all.
pub(super) fn prefix_list(config: &Config, name: &str) -> Read<PrefixTest> {
    let (mut entries, mut sequences) = (BTreeMap::new(), HashMap::new());
    for line in lines(config, name, "ip prefix[-list]") {
        let (text, (_, sequence)) =
            (word, opt(preceded(keyword("s[eq]"), number::<u32>))).parse(line.text).map_err(|_| line.place)?;
        if after(text, "des[cription]").is_some() {
            continue;
        }
        let entry = prefix_entry(text);
        match (line.is_negated, sequence, entry) {
            (true, None, None) if end(text).is_ok() => (entries, sequences) = Default::default(),
            (true, Some(sequence), _) => _ = entries.remove(&sequence).map(|(entry, _)| sequences.remove(&entry)),
            (true, None, Some(entry)) => _ = sequences.remove(&entry).map(|sequence| entries.remove(&sequence)),
            // IOS refuses a repeated entry.
            (false, _, Some(entry)) if sequences.contains_key(&entry) => {}
            (false, _, Some(entry)) => {
                let next = || entries.last_key_value().map_or(0, |(last, _)| *last).saturating_add(SEQUENCE_STEP);
                let sequence = sequence.unwrap_or_else(next);
                sequences.insert(entry, sequence);
                // Releases differ on what a number that is taken does.
                if entries.insert(sequence, (entry, line.place)).is_some() {
                    return Err(line.place);
                }
            }
            _ => return Err(line.place),
        }
    }
    if entries.is_empty() {
        return Ok(permitting_all());
    }
    let entries = entries.into_values();
    entries
        .map(|((permits, prefix, low, high), place)| stated(permits, Some(within(prefix, low..=high)), place))
        .collect()
}

fn prefix_entry(text: &str) -> Option<(bool, Ipv4Net, u8, u8)> {
    let prefix = map_opt(word, |typed| typed.parse::<Ipv4Net>().ok());
    let bounds = many0((named(&[("g[e]", true), ("l[e]", false)]), number::<u8>));
    let (permits, prefix, bounds) = whole(text, (verdict, prefix, bounds))?;
    let [low, high] = [true, false].map(|is_low| bounds.iter().find(|bound| bound.0 == is_low).map(|bound| bound.1));
    let (low, high) = (low.unwrap_or(prefix.prefix_len()), high.or(low.map(|_| 32)).unwrap_or(prefix.prefix_len()));
    (prefix.prefix_len() <= low && low <= high && high <= 32).then_some((permits, prefix.trunc(), low, high))
}

/// In IOS, `_` stands for either end, or for what parts two numbers.
fn pattern(text: &str) -> Option<TextPattern> {
    let text = text.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(text);
    let (mut translated, mut is_in_class, mut characters) = (String::new(), false, text.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => {
                let escaped = characters.next().filter(|escaped| !escaped.is_alphanumeric())?;
                translated += &regex_syntax::escape(&escaped.to_string());
            }
            '_' if is_in_class => return None,
            '_' => translated += "(?:^|$|[ ,{}()])",
            '{' | '}' => translated.extend(['\\', character]),
            _ => translated.push(character),
        }
        is_in_class = character == '[' || is_in_class && character != ']';
    }
    TextPattern::new(regex_syntax::parse(&translated).ok()?, text.trim())
}

/// The entries that are left, each as its verdict and the rest of its line. A list without any is in doubt.
fn entries<'a>(lines: impl Iterator<Item = Statement<'a>>, used: Place) -> Result<Vec<(bool, Statement<'a>)>, Place> {
    let mut entries: Vec<(bool, Statement)> = Vec::new();
    for line in lines {
        match (whole(line.text, (word, opt((verdict, rest)))).ok_or(line.place)?.1, line.is_negated) {
            (Some((permits, text)), false) => entries.push((permits, Statement { text, ..line })),
            (None, true) => entries.clear(),
            // Releases differ on whether this takes the whole list.
            _ => return Err(line.place),
        }
    }
    if entries.is_empty() { Err(used) } else { Ok(entries) }
}

pub(super) fn as_path_list(config: &Config, name: &str, used_at: Place) -> Read<TextPattern> {
    let entries = entries(lines(config, name, "ip as-path access-list"), used_at)?;
    entries.into_iter().map(|(permits, line)| stated(permits, pattern(line.text), line.place)).collect()
}

pub(super) fn community_list(config: &Config, name: &str, is_exact: bool, used_at: Place) -> Read<CommunityTest> {
    let all = || lines(config, name, "ip community-list");
    let is_expanded =
        name.parse::<u16>().is_ok_and(|number| number >= 100) || all().any(|line| line.after("expanded").is_some());
    let bare = all().map(|line| line.after("standard").or(line.after("expanded")).unwrap_or(line));
    let test = |text| {
        if is_expanded {
            return if is_exact { None } else { pattern(text).map(CommunityTest::Pattern) };
        }
        let all: BTreeSet<u32> =
            whole(text, many1(community))?.into_iter().filter(|&value| value != INTERNET).collect();
        Some(if is_exact { CommunityTest::Exactly(all) } else { CommunityTest::All(all) })
    };
    let entries = entries(bare, used_at)?;
    entries.into_iter().map(|(permits, line)| stated(permits, test(line.text), line.place)).collect()
}

/// Only a standard list of route targets is read.
pub(super) fn target_list(config: &Config, name: &str, used_at: Place) -> Read<BTreeSet<RouteTarget>> {
    let bare = lines(config, name, "ip extcommunity-list").map(|line| line.after("standard").unwrap_or(line));
    let test = |text| whole(text, many1(preceded(keyword("rt"), route_target))).map(BTreeSet::from_iter);
    let entries = entries(bare, used_at)?;
    entries.into_iter().map(|(permits, line)| stated(permits, test(line.text), line.place)).collect()
}

pub(super) fn route_target(input: &str) -> Parsed<'_, RouteTarget> {
    let read = |typed: &str| {
        let (administrator, number) = typed.split_once(':')?;
        let address = administrator.parse().ok().map(Ipv4Addr::to_bits);
        let (is_address, number) = (address.is_some(), number.parse().ok()?);
        Some(RouteTarget { is_address, administrator: address.or_else(|| halves(administrator, '.'))?, number })
    };
    map_opt(word, read).parse(input)
}

//! The lists that a policy names, and the tests that their entries make.

use std::collections::BTreeSet;
use std::fmt;
use std::net::Ipv4Addr;
use std::ops::{Deref, RangeInclusive};
use std::sync::Arc;

use ipnet::Ipv4Net;
use itertools::Itertools;
use regex_automata::meta::Regex;
use regex_syntax::hir::Hir;
use samefate_hsa::Place;

use super::{Condition, Policy};

/// Entries that permit or deny. The first that matches decides, and no match denies.
#[derive(Clone, Debug, PartialEq)]
pub struct List<T>(Arc<[Entry<T>]>);

/// Two entries that do the same are equal, wherever they are stated.
#[derive(Clone, Debug)]
pub struct Entry<T> {
    pub permits: bool,
    pub test: T,
    pub place: Option<Place>,
}

impl<T: PartialEq> PartialEq for Entry<T> {
    fn eq(&self, other: &Entry<T>) -> bool {
        self.permits == other.permits && self.test == other.test
    }
}

impl<T> List<T> {
    pub fn permits(&self, matches: impl Fn(&T) -> bool) -> bool {
        self.deciding(matches).is_some_and(|entry| entry.permits)
    }

    pub fn deciding(&self, matches: impl Fn(&T) -> bool) -> Option<&Entry<T>> {
        self.0.iter().find(|entry| matches(&entry.test))
    }
}

impl<T> Deref for List<T> {
    type Target = [Entry<T>];

    fn deref(&self) -> &[Entry<T>] {
        &self.0
    }
}

impl<T> FromIterator<Entry<T>> for List<T> {
    fn from_iter<I: IntoIterator<Item = Entry<T>>>(entries: I) -> List<T> {
        List(entries.into_iter().collect())
    }
}

/// Makes a list that no line states, from each entry's verdict and test.
impl<T> FromIterator<(bool, T)> for List<T> {
    fn from_iter<I: IntoIterator<Item = (bool, T)>>(entries: I) -> List<T> {
        entries.into_iter().map(|(permits, test)| Entry { permits, test, place: None }).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PrefixTest {
    /// The address and the netmask are each tested by a value, and the bits of it that count.
    pub address: (u32, u32),
    pub netmask: (u32, u32),
    pub lengths: RangeInclusive<u8>,
}

impl PrefixTest {
    pub const ANY: PrefixTest = PrefixTest { address: (0, 0), netmask: (0, 0), lengths: 0..=32 };

    /// Matches the prefixes of these lengths whose address is in `prefix`.
    pub fn within(prefix: Ipv4Net, lengths: RangeInclusive<u8>) -> PrefixTest {
        PrefixTest { address: (prefix.network().to_bits(), prefix.netmask().to_bits()), lengths, ..PrefixTest::ANY }
    }

    pub fn matches(&self, prefix: Ipv4Net) -> bool {
        let fits = |actual: Ipv4Addr, (value, mask): (u32, u32)| (actual.to_bits() ^ value) & mask == 0;
        fits(prefix.network(), self.address)
            && fits(prefix.netmask(), self.netmask)
            && self.lengths.contains(&prefix.prefix_len())
    }
}

/// A regular expression that matches anywhere in the text of an AS path or of some communities.
#[derive(Clone)]
pub struct TextPattern {
    tree: Hir,
    matcher: Regex,
    /// The pattern as a report shows it.
    text: Arc<str>,
}

impl TextPattern {
    /// Returns `None` if the tree is too large to compile.
    pub fn new(tree: Hir, text: &str) -> Option<TextPattern> {
        Some(TextPattern { matcher: Regex::builder().build_from_hir(&tree).ok()?, tree, text: text.into() })
    }

    /// Compiles a pattern that no line states, from the syntax of the `regex` crate.
    pub fn implied(syntax: &str, text: &str) -> Option<TextPattern> {
        TextPattern::new(regex_syntax::parse(syntax).ok()?, text)
    }

    /// Matches the AS paths that start with this AS.
    pub fn path_from(asn: u32, notation: AsNotation) -> Option<TextPattern> {
        TextPattern::implied(&format!("^{}( |$)", notation.pattern_of(asn)), &format!("^{asn}_"))
    }

    /// Matches the AS paths that hold this AS more than so many times.
    pub fn path_through(asn: u32, times: usize, notation: AsNotation) -> Option<TextPattern> {
        let own = notation.pattern_of(asn);
        let syntax = format!("(^|[ {{,]){own}([ ,](.*[ {{,])?{own}){{{times}}}($|[ ,}}])");
        TextPattern::implied(&syntax, &vec![format!("_{asn}_"); times + 1].join(".*"))
    }

    pub fn tree(&self) -> &Hir {
        &self.tree
    }

    pub fn matches(&self, text: &str) -> bool {
        self.matcher.is_match(text)
    }
}

impl PartialEq for TextPattern {
    fn eq(&self, other: &TextPattern) -> bool {
        self.tree == other.tree
    }
}

impl fmt::Display for TextPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl fmt::Debug for TextPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.tree.fmt(formatter)
    }
}

/// How the numbers of an AS path are written for a pattern to match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AsNotation {
    #[default]
    Plain,
    /// A number above 65535 is written as its two halves: `1.10`.
    Dot,
}

impl AsNotation {
    /// The notation in which these policies read AS paths.
    pub fn of<'p>(policies: impl IntoIterator<Item = &'p Policy>) -> AsNotation {
        let notation =
            |condition: &Condition| if let Condition::AsPath(_, own) = condition { Some(*own) } else { None };
        policies.into_iter().flat_map(Policy::conditions).find_map(notation).unwrap_or_default()
    }

    fn pattern_of(self, asn: u32) -> String {
        regex_syntax::escape(&self.write_path(&[asn], &BTreeSet::new()))
    }

    /// Gives text such as `65001 65002 {1,2}`.
    pub fn write_path(self, as_path: &[u32], as_set: &BTreeSet<u32>) -> String {
        let write = |&asn: &u32| match (self, asn >> 16) {
            (AsNotation::Plain, _) | (_, 0) => asn.to_string(),
            (AsNotation::Dot, high) => format!("{high}.{}", asn & 0xffff),
        };
        let set = (!as_set.is_empty()).then(|| format!("{{{}}}", as_set.iter().map(write).join(",")));
        as_path.iter().map(write).chain(set).join(" ")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum CommunityTest {
    All(BTreeSet<u32>),
    Exactly(BTreeSet<u32>),
    /// The pattern is matched against text such as `1:2 65001:7`.
    Pattern(TextPattern),
}

pub fn write_community(community: u32) -> String {
    format!("{}:{}", community >> 16, community & 0xffff)
}

pub fn write_communities(communities: &BTreeSet<u32>) -> String {
    communities.iter().copied().map(write_community).join(" ")
}

impl CommunityTest {
    pub fn matches(&self, communities: &BTreeSet<u32>) -> bool {
        match self {
            CommunityTest::All(wanted) => wanted.is_subset(communities),
            CommunityTest::Exactly(wanted) => wanted == communities,
            CommunityTest::Pattern(pattern) => pattern.matches(&write_communities(communities)),
        }
    }
}

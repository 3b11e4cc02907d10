//! Filters and rewrites of routes: route maps, the lists that they name, and redistribution.

use std::collections::BTreeSet;
use std::fmt;
use std::net::Ipv4Addr;
use std::ops::RangeInclusive;
use std::sync::Arc;

use ipnet::Ipv4Net;
use itertools::Itertools;
use regex_automata::meta::Regex;
use regex_syntax::hir::Hir;

use super::protocol::{RouteKind, RouteSource};
use super::resolve::Hop;

/// A route must pass each policy in turn. An empty chain lets all through.
pub type PolicyChain = Vec<Arc<Policy>>;

/// The first clause that matches decides. A route that none matches is refused.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy(pub Vec<Clause>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clause {
    pub permits: bool,
    /// The clause matches if all of these hold.
    pub conditions: Vec<Condition>,
    pub changes: Vec<Change>,
}

/// Entries that permit or deny. The first that matches decides, and no match denies.
pub type List<T> = Arc<[(bool, T)]>;

/// A regular expression that matches anywhere in the text of an AS path or of some communities.
#[derive(Clone)]
pub struct TextPattern {
    tree: Hir,
    matcher: Regex,
}

impl TextPattern {
    /// Returns `None` if the tree is too large to compile.
    pub fn new(tree: Hir) -> Option<TextPattern> {
        Some(TextPattern { matcher: Regex::builder().build_from_hir(&tree).ok()?, tree })
    }
}

impl PartialEq for TextPattern {
    fn eq(&self, other: &TextPattern) -> bool {
        self.tree == other.tree
    }
}

impl fmt::Debug for TextPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.tree.fmt(formatter)
    }
}

/// How the numbers of an AS path are written for a pattern to match.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum AsNotation {
    #[default]
    Plain,
    /// A number above 65535 is written as its two halves: `1.10`.
    Dot,
}

impl AsNotation {
    fn write(self, asn: u32) -> String {
        match (self, asn >> 16) {
            (AsNotation::Plain, _) | (_, 0) => asn.to_string(),
            (AsNotation::Dot, high) => format!("{high}.{}", asn & 0xffff),
        }
    }
}

/// A condition holds if any one of its alternatives does.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Prefix(Vec<List<PrefixTest>>),
    /// The next hop is tested as a /32.
    NextHop(Vec<List<PrefixTest>>),
    /// The patterns are matched against text such as `65001 65002 {1,2}`.
    AsPath(Vec<List<TextPattern>>, AsNotation),
    Community(Vec<List<CommunityTest>>),
    Tag(Vec<u32>),
    Metric(Vec<RangeInclusive<u32>>),
    LocalPreference(Vec<u32>),
    Interface(Vec<usize>),
    Kind(Vec<RouteKind>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct PrefixTest {
    /// The address and the netmask are each tested by a value, and the bits of it that count.
    pub address: (u32, u32),
    pub netmask: (u32, u32),
    pub lengths: RangeInclusive<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CommunityTest {
    All(BTreeSet<u32>),
    Exactly(BTreeSet<u32>),
    /// The pattern is matched against text such as `1:2 65001:7`.
    Pattern(TextPattern),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Metric(u32),
    AddToMetric(i64),
    Type1(bool),
    Tag(u32),
    LocalPreference(u32),
    Weight(u32),
    Origin(Origin),
    Prepend(Vec<u32>),
    Communities(BTreeSet<u32>),
    AddCommunities(BTreeSet<u32>),
    /// This takes away each community that the list permits on its own.
    DeleteCommunities(List<CommunityTest>),
    NextHop(Ipv4Addr),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    #[default]
    Igp,
    Egp,
    Incomplete,
}

/// What a policy can change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub metric: Option<u32>,
    pub is_type_1: bool,
    pub tag: u32,
    pub local_preference: u32,
    pub weight: u32,
    pub origin: Origin,
    pub as_path: Vec<u32>,
    pub as_set: BTreeSet<u32>,
    pub communities: BTreeSet<u32>,
    pub next_hop: Option<Ipv4Addr>,
}

/// The route that a policy is asked about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub prefix: Ipv4Net,
    pub kind: RouteKind,
    pub metric: u32,
    pub hops: &'a [Hop<usize>],
}

impl Subject<'_> {
    pub fn bare(prefix: Ipv4Net, kind: RouteKind) -> Subject<'static> {
        Subject { prefix, kind, metric: 0, hops: &[] }
    }

    pub fn passes(self, chain: &PolicyChain) -> bool {
        self.through(chain, Attributes::default()).is_some()
    }

    /// The attributes after the policies have changed them, or `None` if the route is refused.
    pub fn through(self, chain: &PolicyChain, mut attributes: Attributes) -> Option<Attributes> {
        for policy in chain {
            let matches = |clause: &&Clause| clause.conditions.iter().all(|test| test.holds(self, &attributes));
            let clause = policy.0.iter().find(matches).filter(|clause| clause.permits)?;
            clause.changes.iter().for_each(|change| change.apply(&mut attributes));
        }
        Some(attributes)
    }
}

fn permits<T>(list: &List<T>, matches: impl Fn(&T) -> bool) -> bool {
    list.iter().find(|(_, test)| matches(test)).is_some_and(|(permits, _)| *permits)
}

impl Condition {
    fn holds(&self, subject: Subject, attributes: &Attributes) -> bool {
        let lists_prefix =
            |lists: &[List<PrefixTest>], prefix| lists.iter().any(|list| permits(list, |test| test.matches(prefix)));
        match self {
            Condition::Prefix(lists) => lists_prefix(lists, subject.prefix),
            Condition::NextHop(lists) => {
                let own = || subject.hops.iter().find_map(Hop::next_hop);
                lists_prefix(lists, attributes.next_hop.or_else(own).unwrap_or(Ipv4Addr::UNSPECIFIED).into())
            }
            Condition::AsPath(lists, notation) => {
                let write = |&asn: &u32| notation.write(asn);
                let set = &attributes.as_set;
                let set = (!set.is_empty()).then(|| format!("{{{}}}", set.iter().map(write).join(",")));
                let text = attributes.as_path.iter().map(write).chain(set).join(" ");
                lists.iter().any(|list| permits(list, |pattern| pattern.matcher.is_match(&text)))
            }
            Condition::Community(lists) => {
                lists.iter().any(|list| permits(list, |test| test.matches(&attributes.communities)))
            }
            Condition::Tag(tags) => tags.contains(&attributes.tag),
            Condition::Metric(ranges) => ranges.iter().any(|range| range.contains(&subject.metric)),
            Condition::LocalPreference(values) => values.contains(&attributes.local_preference),
            Condition::Interface(listed) => {
                subject.hops.iter().filter_map(Hop::interface).any(|exit| listed.contains(exit))
            }
            Condition::Kind(kinds) => kinds.contains(&subject.kind),
        }
    }
}

impl PrefixTest {
    fn matches(&self, prefix: Ipv4Net) -> bool {
        let fits = |actual: Ipv4Addr, (value, mask): (u32, u32)| (actual.to_bits() ^ value) & mask == 0;
        fits(prefix.network(), self.address)
            && fits(prefix.netmask(), self.netmask)
            && self.lengths.contains(&prefix.prefix_len())
    }
}

impl CommunityTest {
    fn matches(&self, communities: &BTreeSet<u32>) -> bool {
        match self {
            CommunityTest::All(wanted) => wanted.is_subset(communities),
            CommunityTest::Exactly(wanted) => wanted == communities,
            CommunityTest::Pattern(TextPattern { matcher, .. }) => {
                matcher.is_match(&communities.iter().map(|tag| format!("{}:{}", tag >> 16, tag & 0xffff)).join(" "))
            }
        }
    }
}

impl Change {
    fn apply(&self, to: &mut Attributes) {
        match self {
            Change::Metric(metric) => to.metric = Some(*metric),
            Change::AddToMetric(more) => {
                to.metric =
                    Some(i64::from(to.metric.unwrap_or(0)).saturating_add(*more).clamp(0, u32::MAX.into()) as u32);
            }
            Change::Type1(is_type_1) => to.is_type_1 = *is_type_1,
            Change::Tag(tag) => to.tag = *tag,
            Change::LocalPreference(preference) => to.local_preference = *preference,
            Change::Weight(weight) => to.weight = *weight,
            Change::Origin(origin) => to.origin = *origin,
            Change::Prepend(systems) => _ = to.as_path.splice(..0, systems.iter().copied()),
            Change::Communities(communities) => to.communities = communities.clone(),
            Change::AddCommunities(communities) => to.communities.extend(communities),
            Change::DeleteCommunities(list) => {
                to.communities.retain(|&community| !permits(list, |test| test.matches(&[community].into())));
            }
            Change::NextHop(address) => to.next_hop = Some(*address),
        }
    }
}

/// The routes that one protocol takes from the router's table and announces as its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Redistribution {
    /// A process includes the subnets of the interfaces that run it.
    pub from: RouteSource,
    /// The kinds of route that it takes, or `None` for all.
    pub kinds: Option<Vec<RouteKind>>,
    /// Without a metric, the protocol's default holds.
    pub metric: Option<u32>,
    pub is_type_1: bool,
    pub tag: Option<u32>,
    pub policy: PolicyChain,
}

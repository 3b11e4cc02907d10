//! Filters and rewrites of routes: route maps, the lists that they name, and redistribution.

mod lists;
mod named;

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::ops::RangeInclusive;
use std::sync::Arc;

use ipnet::Ipv4Net;
use samefate_hsa::Place;
use smallvec::SmallVec;

pub use self::lists::{
    AsNotation, CommunityTest, Entry, List, PrefixTest, TextPattern, write_communities, write_community,
};
pub use self::named::{NamedPolicy, PolicyKind};
use super::eigrp::EigrpMetric;
use super::protocol::{RouteKind, RouteSource};
use super::resolve::Hop;

/// A route must pass each policy in turn. An empty chain lets all through.
pub type PolicyChain = Vec<Arc<Policy>>;

/// The first clause that matches decides, unless it continues. A route that none matches is refused.
///
/// Every clause tests the route as it came to the policy. The changes of those that matched are then made in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy(pub Vec<Clause>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clause {
    pub permits: bool,
    /// The clause matches if all of these hold.
    pub conditions: Vec<Condition>,
    pub changes: Vec<Change>,
    /// The index of the later clause with which the search goes on after a match. The last match decides.
    pub continues_at: Option<usize>,
    /// The clause's first line, and then those of its terms.
    pub lines: Lines,
}

/// The lines to blame for something. They are no part of its meaning, so any two of these are equal.
#[derive(Clone, Debug, Default)]
pub struct Lines(pub Vec<Place>);

impl PartialEq for Lines {
    fn eq(&self, _: &Lines) -> bool {
        true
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
    /// An entry matches a path that has all of its route targets.
    Targets(Vec<List<BTreeSet<RouteTarget>>>),
    Tag(Vec<u32>),
    Metric(Vec<RangeInclusive<u32>>),
    LocalPreference(Vec<u32>),
    Interface(Vec<usize>),
    Kind(Vec<RouteKind>),
    /// Each alternative is a group of conditions that must all hold.
    Groups(Vec<Vec<Condition>>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Metric(u32),
    AddToMetric(i64),
    ClearMetric,
    EigrpMetric(EigrpMetric),
    Type1(bool),
    Tag(u32),
    LocalPreference(u32),
    Weight(u32),
    Origin(Origin),
    Prepend(Vec<u32>),
    /// This puts so many more copies of the first AS before the path.
    RepeatFirstAs(u8),
    /// This takes the ASes of these ranges out of the path.
    RemoveAses(Vec<RangeInclusive<u32>>),
    ReplaceAs {
        old: u32,
        new: u32,
    },
    Communities(BTreeSet<u32>),
    AddCommunities(BTreeSet<u32>),
    /// This takes away each community that the list permits on its own.
    DeleteCommunities(List<CommunityTest>),
    Targets(BTreeSet<RouteTarget>),
    NextHop(Ipv4Addr),
}

/// The extended community by which VRFs pick the paths that they import.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RouteTarget {
    /// The administrator is an address, and not an AS.
    pub is_address: bool,
    pub administrator: u32,
    pub number: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    #[default]
    Igp,
    Egp,
    Incomplete,
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Origin::Igp => "igp",
            Origin::Egp => "egp",
            Origin::Incomplete => "incomplete",
        }
    }
}

/// What a policy can change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub metric: Option<u32>,
    pub eigrp_metric: Option<EigrpMetric>,
    pub is_type_1: bool,
    pub tag: u32,
    pub local_preference: u32,
    pub weight: u32,
    pub origin: Origin,
    /// The members of the confederation that it has passed, the latest first.
    pub member_path: Vec<u32>,
    pub as_path: Vec<u32>,
    pub as_set: BTreeSet<u32>,
    pub communities: BTreeSet<u32>,
    pub targets: BTreeSet<RouteTarget>,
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
    pub fn through(mut self, chain: &[Arc<Policy>], mut attributes: Attributes) -> Option<Attributes> {
        for policy in chain {
            (self, attributes) = self.through_one(policy, attributes)?;
        }
        Some(attributes)
    }

    /// The route as the next policy of a chain finds it.
    pub fn through_one(mut self, policy: &Policy, mut attributes: Attributes) -> Option<(Self, Attributes)> {
        let matched = policy.matching(self, &attributes);
        if !policy.0[*matched.last()?].permits {
            return None;
        }
        for change in matched.iter().flat_map(|&index| &policy.0[index].changes) {
            change.apply(&mut attributes);
            if matches!(change, Change::Metric(_) | Change::AddToMetric(_)) {
                self.metric = attributes.metric.unwrap_or(0);
            }
        }
        Some((self, attributes))
    }

    /// The prefix as which a list tests the route's next hop.
    pub fn next_hop(self, attributes: &Attributes) -> Ipv4Net {
        let own = || self.hops.iter().find_map(Hop::next_hop);
        attributes.next_hop.or_else(own).unwrap_or(Ipv4Addr::UNSPECIFIED).into()
    }
}

impl Policy {
    /// Lets through the routes that meet a condition.
    pub fn only(condition: Condition, lines: Lines) -> Arc<Policy> {
        Arc::new(Policy(vec![Clause { permits: true, conditions: vec![condition], lines, ..Clause::default() }]))
    }

    /// Whether nothing but a route's prefix decides which clauses it matches.
    pub fn tests_only_prefixes(&self) -> bool {
        self.0.iter().flat_map(|clause| &clause.conditions).all(|test| matches!(test, Condition::Prefix(_)))
    }

    /// Every condition of every clause, with those within groups.
    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let mut pending: Vec<&Condition> = self.0.iter().flat_map(|clause| &clause.conditions).rev().collect();
        std::iter::from_fn(move || {
            let condition = pending.pop()?;
            if let Condition::Groups(groups) = condition {
                pending.extend(groups.iter().flatten().rev());
            }
            Some(condition)
        })
    }

    /// One kind of route for each way in which its terms can tell kinds apart.
    pub fn distinct_kinds(&self) -> Vec<RouteKind> {
        let tested = self.conditions().flat_map(|own| if let Condition::Kind(kinds) = own { &kinds[..] } else { &[] });
        // No term names internal BGP, so it stands for all the kinds that none names.
        [RouteKind::Ibgp].iter().chain(tested).copied().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The indices of the clauses that a route matches, in order.
    pub fn matching(&self, subject: Subject, attributes: &Attributes) -> SmallVec<[usize; 2]> {
        let (mut matched, mut first) = (SmallVec::new(), 0);
        for (index, clause) in self.0.iter().enumerate() {
            if index >= first && clause.conditions.iter().all(|test| test.holds(subject, attributes)) {
                matched.push(index);
                let Some(next) = clause.continues_at.filter(|_| clause.permits) else { break };
                first = next;
            }
        }
        matched
    }
}

impl Condition {
    pub fn holds(&self, subject: Subject, attributes: &Attributes) -> bool {
        let lists_prefix =
            |lists: &[List<PrefixTest>], prefix| lists.iter().any(|list| list.permits(|test| test.matches(prefix)));
        match self {
            Condition::Prefix(lists) => lists_prefix(lists, subject.prefix),
            Condition::NextHop(lists) => lists_prefix(lists, subject.next_hop(attributes)),
            Condition::AsPath(lists, notation) => {
                let mut text = notation.write_path(&attributes.as_path, &attributes.as_set);
                if !attributes.member_path.is_empty() {
                    let members = notation.write_path(&attributes.member_path, &BTreeSet::new());
                    text = format!("({members}) {text}").trim_end().to_owned();
                }
                lists.iter().any(|list| list.permits(|pattern| pattern.matches(&text)))
            }
            Condition::Community(lists) => {
                lists.iter().any(|list| list.permits(|test| test.matches(&attributes.communities)))
            }
            Condition::Targets(lists) => {
                lists.iter().any(|list| list.permits(|all| all.is_subset(&attributes.targets)))
            }
            Condition::Tag(tags) => tags.contains(&attributes.tag),
            Condition::Metric(ranges) => ranges.iter().any(|range| range.contains(&subject.metric)),
            Condition::LocalPreference(values) => values.contains(&attributes.local_preference),
            Condition::Interface(listed) => {
                subject.hops.iter().filter_map(Hop::interface).any(|exit| listed.contains(exit))
            }
            Condition::Kind(kinds) => kinds.contains(&subject.kind),
            Condition::Groups(groups) => {
                groups.iter().any(|all| all.iter().all(|test| test.holds(subject, attributes)))
            }
        }
    }
}

impl Change {
    pub fn apply(&self, to: &mut Attributes) {
        match self {
            Change::Metric(metric) => to.metric = Some(*metric),
            Change::AddToMetric(more) => {
                to.metric =
                    Some(i64::from(to.metric.unwrap_or(0)).saturating_add(*more).clamp(0, u32::MAX.into()) as u32);
            }
            Change::EigrpMetric(metric) => to.eigrp_metric = Some(*metric),
            Change::ClearMetric => to.metric = None,
            Change::Type1(is_type_1) => to.is_type_1 = *is_type_1,
            Change::Tag(tag) => to.tag = *tag,
            Change::LocalPreference(preference) => to.local_preference = *preference,
            Change::Weight(weight) => to.weight = *weight,
            Change::Origin(origin) => to.origin = *origin,
            Change::Prepend(systems) => _ = to.as_path.splice(..0, systems.iter().copied()),
            Change::RepeatFirstAs(times) => {
                let copies = to.as_path.first().map_or(vec![], |&first| vec![first; usize::from(*times)]);
                to.as_path.splice(..0, copies);
            }
            Change::RemoveAses(ranges) => to.as_path.retain(|asn| !ranges.iter().any(|range| range.contains(asn))),
            Change::ReplaceAs { old, new } => {
                to.as_path.iter_mut().filter(|asn| *asn == old).for_each(|asn| *asn = *new)
            }
            Change::Communities(communities) => to.communities = communities.clone(),
            Change::AddCommunities(communities) => to.communities.extend(communities),
            Change::DeleteCommunities(list) => {
                to.communities.retain(|&community| !list.permits(|test| test.matches(&[community].into())));
            }
            Change::Targets(targets) => to.targets.clone_from(targets),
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

//! All that one end of a session does to a route, as one chain of policies: its settings, BGP's own rules, and its filters.
//!
//! A clause that has a line counts as stated, and reports name what it sets. The others go without saying.

use std::net::Ipv4Addr;
use std::sync::Arc;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::policy::{
    AsNotation, Attributes, Change, Clause, CommunityTest, Condition, Lines, List, Policy, PolicyChain, PrefixTest,
    TextPattern,
};
use samefate_device::routing::{Aggregate, BgpNeighbour, BgpTimers, Relation, RouteKind};
use samefate_hsa::Source;

use super::{BgpSession, LOCAL_AS, NO_ADVERTISE, NO_EXPORT, PRIVATE_ASES};

/// This matches just the numbers of [`PRIVATE_ASES`].
const PRIVATE_AS: &str = "(6451[2-9]|645[2-9][0-9]|64[6-9][0-9]{2}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-4]|\
    42[0-8][0-9]{7}|429[0-3][0-9]{6}|4294[0-8][0-9]{5}|42949[0-5][0-9]{4}|429496[0-6][0-9]{3}|4294967[01][0-9]{2}|\
    42949672[0-8][0-9]|429496729[0-4])";
/// An AS that is reserved for documentation.
const EXAMPLE_AS: u32 = 64_496;

fn any_of<T>(tests: impl IntoIterator<Item = T>) -> Vec<List<T>> {
    vec![tests.into_iter().map(|test| (true, test)).collect()]
}

/// Lets every route through, and changes those that meet the conditions.
fn changing(conditions: Vec<Condition>, changes: Vec<Change>, source: Source) -> Arc<Policy> {
    let (all, lines) = (Clause { permits: true, ..Clause::default() }, Lines(source.place.into_iter().collect()));
    Arc::new(Policy(vec![Clause { conditions, changes, lines, ..all.clone() }, all]))
}

fn implied(changes: Vec<Change>) -> Arc<Policy> {
    changing(vec![], changes, Source::default())
}

fn refusing(condition: Condition, source: Source) -> Arc<Policy> {
    let refusal =
        Clause { conditions: vec![condition], lines: Lines(source.place.into_iter().collect()), ..Clause::default() };
    Arc::new(Policy(vec![refusal, Clause { permits: true, ..Clause::default() }]))
}

/// Makes a clause that no line states, and that refuses the prefixes which pass the test.
pub fn refusing_prefixes(tests: impl IntoIterator<Item = PrefixTest>) -> Arc<Policy> {
    refusing(Condition::Prefix(any_of(tests)), Source::default())
}

impl BgpSession<'_> {
    /// The kind of the routes that the router learns here.
    pub fn kind(&self) -> RouteKind {
        if self.is_internal() { RouteKind::Ibgp } else { RouteKind::Ebgp }
    }

    fn notation(&self) -> AsNotation {
        AsNotation::of(self.neighbour.import.iter().chain(&self.neighbour.export).map(|policy| &**policy))
    }

    /// The attributes of a typical route that the neighbour announces.
    pub fn plain_import(&self) -> Attributes {
        match self.is_external() {
            true => Attributes { as_path: vec![self.neighbour.asn], ..Attributes::default() },
            false => self.plain_export(RouteKind::Ibgp),
        }
    }

    /// The attributes of a typical route of one kind that the router holds.
    pub fn plain_export(&self, kind: RouteKind) -> Attributes {
        let as_path = if kind == RouteKind::Aggregate { vec![] } else { vec![EXAMPLE_AS] };
        let local_preference = if self.is_external() { 0 } else { self.bgp.local_preference };
        Attributes { as_path, local_preference, ..Attributes::default() }
    }

    /// From the route as the neighbour announces it, to the route as the router holds it.
    pub fn import(&self) -> PolicyChain {
        let BgpSession { bgp, neighbour, .. } = *self;
        let notation = self.notation();
        let path = |pattern: Option<TextPattern>| Condition::AsPath(any_of(pattern), notation);
        let mut chain = PolicyChain::new();
        if self.is_external() {
            if !bgp.takes_any_first_as {
                chain.push(Policy::only(path(TextPattern::path_from(neighbour.asn, notation)), Lines::default()));
            }
            let local = neighbour.local_as;
            let own = [bgp.asn, bgp.public_asn()].into_iter().chain(local.map(|local| local.asn)).unique();
            let loops = own.filter_map(|asn| TextPattern::path_through(asn, neighbour.allows_own_as, notation));
            chain.push(refusing(Condition::AsPath(any_of(loops), notation), Source::default()));
            let prepended = local.filter(|local| local.is_prepended).map(|local| Change::Prepend(vec![local.asn]));
            let changes = prepended.into_iter().chain([Change::LocalPreference(bgp.local_preference)]);
            chain.push(changing(vec![], changes.collect(), neighbour.source));
        }
        chain.push(implied(vec![Change::Tag(0), Change::Weight(0)]));
        if neighbour.weight != 0 {
            chain.push(changing(vec![], vec![Change::Weight(neighbour.weight)], neighbour.source));
        }
        chain.extend(neighbour.import.iter().cloned());
        chain
    }

    /// From a route of one kind as the router holds it, to the route as the neighbour hears it.
    pub fn export(&self, kind: RouteKind) -> PolicyChain {
        let BgpSession { bgp, neighbour, .. } = *self;
        let is_reflected = self.is_internal() && kind == RouteKind::Ibgp;
        if is_reflected && !bgp.neighbours.iter().any(|own| own.is_client) {
            return vec![Arc::default()];
        }
        let barring = match neighbour.relation {
            Relation::External => &[NO_ADVERTISE, LOCAL_AS, NO_EXPORT][..],
            Relation::Member => &[NO_ADVERTISE, LOCAL_AS],
            Relation::Internal => &[NO_ADVERTISE],
        };
        let barring = any_of(barring.iter().map(|&community| CommunityTest::All([community].into())));
        let mut chain = vec![refusing(Condition::Community(barring), Source::default())];
        chain.extend(bgp.aggregates.iter().filter_map(suppression));
        if self.is_external() && kind != RouteKind::Aggregate {
            chain.push(implied(vec![Change::ClearMetric]));
        }
        if !self.is_external() && if is_reflected { neighbour.next_hop_self_always } else { neighbour.next_hop_self } {
            chain.push(changing(vec![], vec![Change::NextHop(Ipv4Addr::UNSPECIFIED)], neighbour.source));
        }
        let is_protected = is_reflected && self.conventions.bgp_reflects_unchanged;
        chain.extend(
            neighbour
                .export
                .iter()
                .map(|policy| if is_protected { with_only_next_hops(policy) } else { policy.clone() }),
        );
        if !neighbour.sends_communities {
            chain.push(implied(vec![Change::Communities([].into())]));
        }
        chain.push(implied(vec![Change::Tag(0), Change::Weight(0), Change::Type1(false)]));
        if self.is_external() {
            chain.extend(self.leaving_system());
        }
        chain
    }

    fn leaving_system(&self) -> PolicyChain {
        let BgpSession { bgp, neighbour, .. } = *self;
        let (mut chain, notation) = (PolicyChain::new(), self.notation());
        if neighbour.removes_private_as {
            let all_private =
                TextPattern::implied(&format!(r"^{PRIVATE_AS}( {PRIVATE_AS})*($| \{{)"), "only private ASes");
            let through_neighbour = TextPattern::path_through(neighbour.asn, 0, AsNotation::Plain);
            let entries =
                through_neighbour.map(|own| (false, own)).into_iter().chain(all_private.map(|own| (true, own)));
            let condition = Condition::AsPath(vec![entries.collect()], AsNotation::Plain);
            chain.push(changing(vec![condition], vec![Change::RemoveAses(PRIVATE_ASES.to_vec())], neighbour.source));
        }
        let replacement = neighbour.local_as.filter(|local| local.replaces_own).map(|local| local.asn);
        if neighbour.overrides_as {
            let condition = Condition::AsPath(any_of(TextPattern::path_through(neighbour.asn, 0, notation)), notation);
            chain.push(changing(
                vec![condition],
                vec![Change::ReplaceAs { old: neighbour.asn, new: replacement.unwrap_or(bgp.public_asn()) }],
                neighbour.source,
            ));
        }
        chain.push(implied(vec![Change::LocalPreference(0), Change::Prepend(self.own_path())]));
        chain
    }

    /// What an external neighbour finds before each path.
    fn own_path(&self) -> Vec<u32> {
        let local = self.neighbour.local_as;
        let own = (!local.is_some_and(|local| local.replaces_own)).then_some(self.bgp.public_asn());
        local.map(|local| local.asn).into_iter().chain(own).collect()
    }

    /// The default route that the neighbour hears whatever the table holds, and past the outbound policy.
    pub fn originated_default(&self) -> Option<(Ipv4Net, Attributes)> {
        let attributes = match self.is_external() {
            true => Attributes { as_path: self.own_path(), ..Attributes::default() },
            false => Attributes { local_preference: self.bgp.local_preference, ..Attributes::default() },
        };
        self.neighbour.originates_default.then_some((Ipv4Net::default(), attributes))
    }

    /// Whether the two ends do the same to every route, by the plain fact that they are set alike.
    pub fn is_set_like(&self, other: &BgpSession) -> bool {
        let settings = |own: &BgpSession| {
            (
                BgpNeighbour { speaks_from: None, source: Source::default(), ..own.neighbour.clone() },
                (
                    own.bgp.asn,
                    own.bgp.confederation,
                    own.bgp.local_preference,
                    own.bgp.takes_any_first_as,
                    *own.conventions,
                ),
                own.bgp.aggregates.iter().filter_map(suppression).collect_vec(),
                own.bgp.neighbours.iter().any(|own| own.is_client),
            )
        };
        settings(self) == settings(other)
    }

    /// Whether the two ends agree in all that their chains don't show. With `minds_terms`, that includes the terms on
    /// which the session comes up, such as its password.
    pub fn is_otherwise_like(&self, other: &BgpSession, minds_terms: bool) -> bool {
        let rest = |own: &BgpSession| {
            // Between two systems, a third router's address is kept as the next hop only on a shared subnet.
            let sets_next_hop = own.neighbour.next_hop_self && own.is_external() && !own.is_point_to_point;
            let rest = BgpNeighbour {
                speaks_from: None,
                max_prefixes: None,
                next_hop_self: sets_next_hop,
                next_hop_self_always: false,
                sends_communities: false,
                sends_targets: own.neighbour.sends_targets && (own.is_outside || own.bgp.marking.is_some()),
                originates_default: false,
                weight: 0,
                allows_own_as: 0,
                overrides_as: false,
                removes_private_as: false,
                import: vec![],
                export: vec![],
                source: Source::default(),
                ..own.neighbour.clone()
            };
            if minds_terms {
                return (rest, own.own_address, own.bgp.asn);
            }
            (
                BgpNeighbour {
                    may_be_distant: false,
                    ttl: 0,
                    min_ttl: 0,
                    key: None,
                    local_as: None,
                    timers: BgpTimers::default(),
                    ..rest
                },
                None,
                0,
            )
        };
        rest(self) == rest(other)
    }

    /// Whether the outbound policy tests the next hop that a route has.
    pub fn tests_next_hop(&self) -> bool {
        self.neighbour
            .export
            .iter()
            .flat_map(|policy| policy.conditions())
            .any(|own| matches!(own, Condition::NextHop(_)))
    }

    /// Whether a policy may test something that its chain doesn't give it: the next hop that the router replaces with its
    /// own, or the members of a confederation in a path.
    pub fn tests_more_than_chains_show(&self) -> bool {
        let policies = self.neighbour.export.iter().chain(self.neighbour.import.iter().filter(|_| !self.is_external()));
        let tests_path =
            policies.flat_map(|policy| policy.conditions()).any(|own| matches!(own, Condition::AsPath(..)));
        !self.is_external() && self.neighbour.next_hop_self && self.tests_next_hop()
            || self.bgp.confederation.is_some() && tests_path
    }

    /// Whether the neighbour may hear routes that [`export`](Self::export) refuses, or miss some that it lets through.
    pub fn has_exceptions(&self) -> bool {
        self.neighbour.conditional.is_some() || self.neighbour.unsuppress_map.is_some()
    }
}

/// Refuses the parts of an aggregate that are not announced, if there can be any.
fn suppression(aggregate: &Aggregate) -> Option<Arc<Policy>> {
    let parts =
        Condition::Prefix(any_of([PrefixTest::within(aggregate.prefix, aggregate.prefix.prefix_len() + 1..=32)]));
    if aggregate.is_summary_only {
        return Some(refusing(parts, aggregate.source));
    }
    let inverted = aggregate.suppress_map.as_ref()?.0.iter().map(|clause| Clause {
        permits: !clause.permits,
        conditions: [&clause.conditions[..], std::slice::from_ref(&parts)].concat(),
        lines: clause.lines.clone(),
        ..Clause::default()
    });
    Some(Arc::new(Policy(inverted.chain([Clause { permits: true, ..Clause::default() }]).collect())))
}

fn with_only_next_hops(policy: &Policy) -> Arc<Policy> {
    let mut policy = policy.clone();
    policy.0.iter_mut().for_each(|clause| clause.changes.retain(|change| matches!(change, Change::NextHop(_))));
    Arc::new(policy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pattern_for_private_numbers_matches_their_ranges() {
        let pattern = TextPattern::implied(&format!("^{PRIVATE_AS}$"), "").unwrap();
        let long = (0..10)
            .flat_map(|digits| (0..100).map(move |steps| u32::MAX.saturating_sub(steps * 10_u32.pow(digits.min(7)))));
        for asn in (64_000..66_000).chain(long).chain([4_199_999_999, 4_200_000_000]) {
            assert_eq!(
                pattern.matches(&asn.to_string()),
                PRIVATE_ASES.iter().any(|range| range.contains(&asn)),
                "{asn}"
            );
        }
    }
}

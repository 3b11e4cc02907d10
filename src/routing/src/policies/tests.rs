//! Holds the comparison of policies against brute force on a small universe of routes.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use ipnet::Ipv4Net;
use itertools::{Itertools, iproduct};
use samefate_device::routing::RouteKind;
use samefate_device::routing::policy::{
    AsNotation, Attributes, Change, Clause, CommunityTest, Condition, List, Policy, PolicyChain, PrefixTest,
    TextPattern,
};
use samefate_hsa::{Budget, Exhausted};

use super::*;

const PATH_PATTERNS: &[&str] = &["^$", "^1_", "_2$", "_1_", "_1_2_", "^[0-9]+$", "1", "^(1_)+$", ".*", "_12_"];
const COMMUNITY_PATTERNS: &[&str] = &["^$", "_1:1_", "^1:2", "1:.*_2:", "_1:[0-9]+_", "^2:1$", ":1$"];
const COMMUNITIES: [u32; 3] = [0x1_0001, 0x1_0002, 0x2_0001];

fn pattern(text: &str) -> TextPattern {
    TextPattern::implied(&text.replace('_', "(?:^|$|[ ,{}()])"), text).unwrap()
}

/// Only the first three bits of an address are ever tested.
fn prefixes() -> Vec<Ipv4Net> {
    iproduct!(0..8_u32, 0..=4)
        .map(|(bits, length)| Ipv4Net::new((bits << 29).into(), length).unwrap().trunc())
        .unique()
        .collect()
}

fn attributes() -> Vec<Attributes> {
    let paths = [&[][..], &[1], &[2], &[12], &[1, 1], &[1, 2], &[2, 1], &[3, 1, 2]];
    let all = iproduct!(paths, COMMUNITIES.into_iter().powerset(), [None, Some(1), Some(2)], 0..2);
    let route = |(path, communities, metric, number): (&[u32], Vec<u32>, _, _)| Attributes {
        as_path: path.to_vec(),
        communities: communities.into_iter().collect(),
        metric,
        local_preference: number,
        tag: 1 - number,
        ..Attributes::default()
    };
    all.map(route).collect()
}

struct Maker {
    rng: Rng,
    paths: Vec<TextPattern>,
    communities: Vec<TextPattern>,
}

impl Maker {
    fn new(seed: u64) -> Maker {
        let [paths, communities] =
            [PATH_PATTERNS, COMMUNITY_PATTERNS].map(|all| all.iter().copied().map(pattern).collect());
        Maker { rng: Rng::with_seed(seed), paths, communities }
    }

    fn some<T>(&mut self, counts: std::ops::Range<usize>, mut make: impl FnMut(&mut Maker) -> T) -> Vec<T> {
        (0..self.rng.usize(counts)).map(|_| make(self)).collect()
    }

    fn list<T>(&mut self, make: impl Fn(&mut Maker) -> T) -> List<T> {
        self.some(1..4, |maker| (maker.rng.u8(..4) > 0, make(maker))).into_iter().collect()
    }

    fn prefix_test(&mut self) -> PrefixTest {
        let (address, low) = ((self.rng.u32(..8) << 29, self.rng.u32(..8) << 29), self.rng.u8(..4));
        let netmask = if self.rng.u8(..5) == 0 { (self.rng.u32(..8) << 29, self.rng.u32(..8) << 29) } else { (0, 0) };
        PrefixTest { address, netmask, lengths: low..=if self.rng.bool() { 32 } else { self.rng.u8(low..4) } }
    }

    fn community_set(&mut self) -> BTreeSet<u32> {
        self.some(1..3, |maker| COMMUNITIES[maker.rng.usize(..3)]).into_iter().collect()
    }

    fn community_test(&mut self) -> CommunityTest {
        match self.rng.u8(..4) {
            0 => CommunityTest::All(self.community_set()),
            1 => CommunityTest::Exactly(self.community_set()),
            _ => CommunityTest::Pattern(self.rng.choice(&self.communities).unwrap().clone()),
        }
    }

    fn condition(&mut self) -> Condition {
        match self.rng.u8(..11) {
            0..3 => Condition::Prefix(self.some(1..3, |maker| maker.list(Maker::prefix_test))),
            3..5 => Condition::AsPath(
                vec![self.list(|maker| maker.rng.choice(&maker.paths).unwrap().clone())],
                AsNotation::Plain,
            ),
            5..7 => Condition::Community(vec![self.list(Maker::community_test)]),
            7 => Condition::Metric(vec![self.rng.u32(..2)..=self.rng.u32(1..3)]),
            8 => Condition::LocalPreference(vec![self.rng.u32(..2)]),
            9 => Condition::Tag(vec![self.rng.u32(..2)]),
            _ => Condition::Groups(self.some(1..3, |maker| maker.some(1..3, Maker::condition))),
        }
    }

    fn change(&mut self) -> Change {
        match self.rng.u8(..9) {
            0 => Change::Metric(self.rng.u32(..3)),
            1 => Change::AddToMetric(self.rng.i64(-2..3)),
            2 => Change::LocalPreference(self.rng.u32(..2)),
            3 => Change::Tag(self.rng.u32(..2)),
            4 => Change::Prepend(vec![self.rng.u32(1..3)]),
            5 => Change::Communities(self.community_set()),
            6 => Change::AddCommunities(self.community_set()),
            7 => Change::DeleteCommunities(self.list(Maker::community_test)),
            _ => Change::ClearMetric,
        }
    }

    fn clause(&mut self, index: usize) -> Clause {
        Clause {
            permits: self.rng.u8(..5) > 0,
            conditions: self.some(0..3, Maker::condition),
            changes: self.some(0..3, Maker::change),
            continues_at: (self.rng.u8(..4) == 0).then(|| index + self.rng.usize(1..3)),
            ..Clause::default()
        }
    }

    fn policy(&mut self) -> Arc<Policy> {
        Arc::new(Policy((0..self.rng.usize(2..5)).map(|index| self.clause(index)).collect()))
    }

    fn edited(&mut self, chain: &PolicyChain) -> PolicyChain {
        let mut chain = chain.clone();
        let at = self.rng.usize(..chain.len());
        let clauses = &mut Arc::make_mut(&mut chain[at]).0;
        let index = self.rng.usize(..clauses.len());
        match self.rng.u8(..4) {
            0 => clauses[index].conditions = self.some(0..3, Maker::condition),
            1 => clauses[index].changes.push(self.change()),
            2 => clauses[index].changes.reverse(),
            _ => clauses[index] = self.clause(index),
        }
        chain
    }
}

#[test]
fn the_differences_are_exactly_those_that_brute_force_finds() {
    let (prefixes, attributes, kind) = (prefixes(), attributes(), RouteKind::Ebgp);
    let (mut maker, mut counts) = (Maker::new(16), [0; 2]);
    for round in 0..150 {
        let before = maker.some(1..3, Maker::policy);
        let after = maker.edited(&before);
        let mut space =
            RouteSpace::new(before.iter().chain(&after).map(|policy| &**policy), &Budget::default()).unwrap();
        let Comparison { differences, doubt } = space.compare([&before, &after], kind, &Attributes::default());
        assert_eq!(doubt, None, "round {round}");
        counts[usize::from(differences.is_empty())] += 1;
        let differs = |route: &Announcement| route.through(&before) != route.through(&after);
        // Every route that differs is reported. Each round tries every prefix and all attributes, in some pairing.
        for attributes in &attributes {
            let route =
                Announcement { prefix: *maker.rng.choice(&prefixes).unwrap(), kind, attributes: attributes.clone() };
            let is_covered = differences.iter().any(|difference| space.covers(difference, &route));
            assert!(is_covered || !differs(&route), "round {round}: {route:?}");
        }
        // Every prefix that is reported differs, and the ranges are just those prefixes.
        for difference in &differences {
            let ranges = difference.prefixes.ranges(usize::MAX);
            let [wide, holes] = difference.prefixes.outline(usize::MAX).unwrap();
            for &prefix in &prefixes {
                let is_in = |ranges: &[PrefixRange]| ranges.iter().any(|range| range.test().matches(prefix));
                assert_eq!(is_in(&ranges), difference.prefixes.contains(prefix), "round {round}: {prefix}");
                assert_eq!(is_in(&ranges), is_in(&wide) && !is_in(&holes), "round {round}: {prefix}");
                let route = Announcement { prefix, ..difference.examples[0].clone() };
                assert!(!is_in(&ranges) || differs(&route), "round {round}: {route:?}");
            }
        }
    }
    assert!(counts.iter().all(|&count| count > 25), "{counts:?}");
}

#[test]
fn a_prefix_entry_is_dead_exactly_if_it_decides_no_prefix() {
    let (mut maker, prefixes) = (Maker::new(1), prefixes());
    for _ in 0..500 {
        let list: List<_> = maker.some(1..7, |maker| (maker.rng.bool(), maker.prefix_test())).into_iter().collect();
        let first = |&prefix: &Ipv4Net| list.iter().position(|entry| entry.test.matches(prefix));
        let deciding: BTreeSet<usize> = prefixes.iter().filter_map(first).collect();
        let why = |index: usize| {
            let own = prefixes.iter().filter(|&&prefix| list[index].test.matches(prefix));
            let verdicts: BTreeSet<bool> = own.filter_map(first).map(|first| list[first].permits).collect();
            match (verdicts.is_empty(), verdicts.contains(&!list[index].permits)) {
                (true, _) => (index, Dead::Unmatched),
                (_, false) => (index, Dead::Redundant),
                (_, true) => (index, Dead::Overruled),
            }
        };
        let dead = (0..list.len()).filter(|index| !deciding.contains(index)).map(why).collect_vec();
        assert_eq!(dead_prefix_entries(&list, &Budget::default()), Ok(dead), "{list:?}");
    }
}

fn permitting<T>(tests: impl IntoIterator<Item = T>) -> List<T> {
    tests.into_iter().map(|test| (true, test)).collect()
}

#[test]
fn patterns_are_compared_by_what_they_match() {
    let indices = |dead: Vec<(usize, Dead)>| dead.into_iter().map(|(index, _)| index).collect_vec();
    let paths = |texts: &[&str], notation| {
        indices(
            dead_path_entries(&permitting(texts.iter().copied().map(pattern)), notation, &Budget::default()).unwrap(),
        )
    };
    assert_eq!(paths(&["_65001_", "^65001$", "_6500[12]$"], AsNotation::Plain), [1]);
    // No AS has eleven digits or a leading zero, and only the dotted notation has dots.
    assert_eq!(paths(&["[0-9]{11}", "_0", "_4294967296_", "_4294967295_", r"\."], AsNotation::Plain), [0, 1, 2, 4]);
    assert_eq!(paths(&["_65536_", r"_1\.0_"], AsNotation::Dot), [0]);
    // A set comes last, and its members rise.
    assert_eq!(paths(&["^[0-9 ]*$", r"\} ", r"\{2,1\}", r"\{1,2\}"], AsNotation::Plain), [1, 2]);

    let communities = |texts: &[&str]| {
        let tests = texts.iter().map(|text| CommunityTest::Pattern(pattern(text)));
        indices(dead_community_entries(&permitting(tests), &Budget::default()).unwrap())
    };
    assert_eq!(communities(&["_2:1 1:1_", "_9:9 9:10_", ":65536", "_1:[0-9]+_", "^1:7$"]), [0, 2, 4]);
}

#[test]
fn samples_cover_each_way_through_the_chains() {
    let tagged = Condition::Community(vec![permitting([CommunityTest::All([7].into())])]);
    let short = Condition::Prefix(vec![permitting([PrefixTest::within(Ipv4Net::default(), 0..=24)])]);
    let chain = [short, tagged].map(|condition| Policy::only(condition, Default::default())).to_vec();
    let (default, budget) = (Ipv4Net::default(), Budget::default());
    let classes = prefix_classes(chain.iter().map(|policy| &**policy), [default.into()], 3, &budget).unwrap();
    let words = classes.iter().map(|class| class.words(4)).sorted().collect_vec();
    assert_eq!(words, ["0.0.0.0/0", "0.0.0.0/0 ge 1 le 24", "0.0.0.0/0 ge 25"]);
    let examples = attribute_examples(&[&chain], default, 64_501, 2, &budget).unwrap();
    let found = examples.into_iter().map(|route| (route.as_path, route.communities.len())).collect_vec();
    assert_eq!(found, [(vec![64_501], 0), (vec![64_501], 1)]);
    assert_eq!(attribute_examples(&[&chain], default, 64_501, 1, &budget), Err(Stopped::TooLarge));
}

#[test]
fn work_past_a_limit_is_a_doubt() {
    let doubling = |extra: u32| {
        let clause = |index: u32| Clause {
            permits: true,
            conditions: vec![Condition::Community(vec![permitting([CommunityTest::All([index].into())])])],
            changes: vec![Change::Prepend(vec![index + extra])],
            continues_at: Some(index as usize + 1),
            ..Clause::default()
        };
        [Arc::new(Policy((0..30).map(clause).collect()))]
    };
    let (before, after, budget) = (doubling(1), doubling(2), Budget::default());
    let mut space = RouteSpace::new([&*before[0], &*after[0]], &budget).unwrap();
    assert_eq!(
        space.compare([&before, &after], RouteKind::Ebgp, &Attributes::default()).doubt,
        Some(Stopped::TooLarge)
    );
    budget.cancel();
    assert_eq!(dead_clauses(&before[0], &budget), Err(Stopped::Budget(Exhausted::Cancelled)));
}

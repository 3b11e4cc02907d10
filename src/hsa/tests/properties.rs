//! The composer and the comparator against the interpreter, on random pipelines.
#![allow(clippy::unwrap_used, reason = "a test's helpers may panic")]

mod common;

use common::{Effects, Sketch, Step, effects, space, space_as_match};
use fastrand::Rng;
use itertools::Itertools;
use samefate_hsa::{Coverage, Detail, Field, FlatRule, Header, Match, Question, Test, compare, eth_type, normal_form};

const DETAIL: Detail = Detail { causes: 100, rows: 4, matches: 10_000 };

fn coverage() -> Coverage {
    Coverage { packets: space_as_match(), ..Coverage::default() }
}

fn matches(tests: &[Test], header: &Header) -> bool {
    Match::all(tests.iter().copied()).holds(&mut |field| header.get(field))
}

/// `None` if the rule copies bits, which it describes only in words.
fn apply(rule: &FlatRule, header: &Header) -> Option<Effects> {
    let effects = rule.effects.iter().map(|effect| {
        let copies = effect.transfers.iter().map(|transfer| {
            let mut sent = header.clone();
            for write in &transfer.writes {
                let old = header.get(write.field);
                let new = match &write.computed {
                    None => old & write.mask | write.rewrite,
                    Some(text) => old - text.strip_prefix("nw_ttl-")?.parse::<u128>().unwrap(),
                };
                sent.set(write.field, new);
            }
            Some((transfer.out_port.unwrap(), sent))
        });
        Some((copies.collect::<Option<Vec<_>>>()?.into_iter().sorted().collect(), effect.controller))
    });
    effects.collect()
}

#[test]
fn the_composed_function_agrees_with_the_interpreter() {
    let mut forwarded = 0;
    for seed in 0..300 {
        let sketch = Sketch::random(&mut Rng::with_seed(seed));
        let pipeline = sketch.build();
        for table in normal_form(&pipeline, &coverage(), None, usize::MAX).unwrap() {
            let counts = table.counts;
            assert_eq!(counts.transfer + counts.controller + counts.drop, table.rules.len().into());
            for (port, header) in table.in_ports.iter().flatten().cartesian_product(space().collect_vec()) {
                let rule = table.rules.iter().find(|rule| matches(&rule.tests, &header)).unwrap();
                let Some(composed) = apply(rule, &header) else { continue };
                forwarded += usize::from(composed.iter().any(|effect| !effect.0.is_empty()));
                assert_eq!(
                    composed,
                    effects(&pipeline, *port, &header),
                    "seed {seed}: {port:?} {header:?} {sketch:#?}"
                );
            }
        }
    }
    assert!(forwarded > 20_000, "only {forwarded} packets were forwarded");
}

#[test]
fn a_random_edit_is_blamed_for_exactly_the_packets_whose_fate_it_changes() {
    check_edits(1200, |rng| {
        let before = Sketch::random(rng);
        [before.edited(rng), before]
    });
}

#[test]
fn so_are_edits_to_filters_that_are_long_enough_to_be_aligned() {
    check_edits(900, |rng| {
        let mut before = Sketch::random(rng);
        let rule = |rng: &mut Rng, programs: &[Vec<Step>]| {
            let tests =
                [Field::IP_DST, Field::IP_SRC].map(|field| Test::masked(field, rng.u128(..4), rng.u128(2..6).min(3)));
            let kind = Test::exact(Field::ETH_TYPE, eth_type::IPV4);
            let more = [Test::range(Field::TTL, 0, rng.u128(1..5)), Test::exact(Field::VLAN, 0), kind];
            (tests.into_iter().chain(rng.choice(more)).collect(), programs[rng.usize(..programs.len())].clone())
        };
        let stage = rng.usize(..2);
        let programs = [vec![], vec![Step::Call(stage + 1, rng.bool())], before.0[stage][0].1.clone()];
        before.0[stage] = (0..rng.usize(32..36)).map(|_| rule(rng, &programs)).collect();
        let mut after = if rng.bool() { before.edited(rng) } else { before.clone() };
        for _ in 0..rng.usize(..3) {
            let rules = &mut after.0[stage];
            let (at, other) = (rng.usize(..rules.len()), rng.usize(..rules.len()));
            match rng.u8(..4) {
                0 => rules.swap(at, other),
                1 => rules.insert(at, rule(rng, &programs)),
                2 => rules[at].1 = rules[other].1.clone(),
                _ => rules.chunk_by_mut(|a, b| a.1.len() == b.1.len()).for_each(<[_]>::reverse),
            }
        }
        [before, after]
    });
}

fn check_edits(seeds: u64, sketch: impl Fn(&mut Rng) -> [Sketch; 2]) {
    let (mut equivalent, mut different) = (0, 0);
    for seed in 0..seeds {
        let [before, after] = sketch(&mut Rng::with_seed(seed)).map(|it| it.build());
        let pairs = before.ports().map(|(port, _)| [port; 2]).collect_vec();
        let question = Question {
            pipelines: [&before, &after],
            pairs: &pairs,
            coverage: &coverage(),
            detail: DETAIL,
            deadline: None,
            is_changed: &|_| false,
        };
        let found = compare(question).unwrap();
        assert!(found.undecided.is_empty(), "seed {seed}: {:?}", found.undecided);

        for [port, _] in pairs {
            let reported =
                found.differences.iter().filter(|difference| difference.example.ports[0] == Some(port)).collect_vec();
            let mut changed = 0usize;
            for header in space() {
                let differs = effects(&before, port, &header) != effects(&after, port, &header);
                let listed =
                    reported.iter().flat_map(|found| &found.packets.matches).filter(|tests| matches(tests, &header));
                assert_eq!(listed.count(), usize::from(differs), "seed {seed}: {port:?} {header:?}");
                changed += usize::from(differs);
            }
            assert_eq!(reported.iter().map(|found| &found.packets.count).sum::<num_bigint::BigUint>(), changed.into());
            assert!(reported.iter().all(|found| found.example.header.get(Field::IP_DST) < 4));
        }
        *if found.differences.is_empty() { &mut equivalent } else { &mut different } += 1;
    }
    assert!(equivalent > 100 && different > 100, "{equivalent} equivalent, {different} different");
}

//! Checks the diagrams against brute force, on a header of three small fields.

use fastrand::Rng;
use itertools::iproduct;

use super::store::{ALL, EMPTY, Node, Store};
use super::sweep::{Contender, Winner};
use crate::kernel::model::{Field, Test};

const FIELDS: [Field; 3] = [Field::FRAG, Field::DST_PORT, Field::TOS];
/// Few values, so that tests overlap, and on both sides of an octet's end.
const PORTS: [u128; 12] = [0, 1, 2, 3, 254, 255, 256, 257, 258, 511, 512, 65535];

type Packet = [u128; 3];

fn packets() -> impl Iterator<Item = Packet> {
    iproduct!(0..4, PORTS, (0..256).step_by(5)).map(Packet::from)
}

fn read(packet: Packet, field: Field) -> u128 {
    FIELDS.iter().position(|&known| known == field).map_or(0, |index| packet[index])
}

fn random_tests(rng: &mut Rng) -> Vec<Test> {
    let test = |rng: &mut Rng| {
        let field = FIELDS[rng.usize(..3)];
        let mut value =
            || if field == Field::DST_PORT { PORTS[rng.usize(..PORTS.len())] } else { rng.u128(..=field.ones()) };
        let (a, b) = (value(), value());
        if rng.bool() { Test::masked(field, a, b) } else { Test::range(field, a.min(b), a.max(b)) }
    };
    (0..rng.usize(1..4)).map(|_| test(rng)).collect()
}

fn passes(tests: &[Test], packet: Packet) -> bool {
    tests.iter().all(|test| test.accepts(read(packet, test.field())))
}

fn holds(store: &Store, set: Node, packet: Packet) -> bool {
    store.evaluate(set, |field| read(packet, field)) == ALL
}

fn random_set(rng: &mut Rng, store: &mut Store) -> Node {
    let cubes = (0..3).map(|_| store.cube(&random_tests(rng)).unwrap()).collect();
    store.or_all(cubes).unwrap()
}

#[test]
fn set_algebra_agrees_with_brute_force() {
    let (mut rng, mut store) = (Rng::with_seed(1), Store::default());
    for _ in 0..150 {
        let tests = [random_tests(&mut rng), random_tests(&mut rng)];
        let [a, b] = [store.cube(&tests[0]).unwrap(), store.cube(&tests[1]).unwrap()];
        let results =
            [store.and(a, b).unwrap(), store.or(a, b).unwrap(), store.minus(a, b).unwrap(), store.not(a).unwrap()];
        for packet in packets() {
            let (a, b) = (passes(&tests[0], packet), passes(&tests[1], packet));
            assert_eq!(results.map(|set| holds(&store, set, packet)), [a && b, a || b, a && !b, !a], "{tests:?}");
        }
    }
}

#[test]
fn equal_sets_have_equal_ids() {
    let (mut rng, mut store) = (Rng::with_seed(2), Store::default());
    for _ in 0..300 {
        let [a, b] = [(); 2].map(|()| random_set(&mut rng, &mut store));
        let (only_a, both) = (store.minus(a, b).unwrap(), store.and(b, a).unwrap());
        assert_eq!(store.or(only_a, both).unwrap(), a);
    }
}

#[test]
fn a_sweep_picks_the_rules_of_highest_priority() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..100 {
        let mut sets = Store::default();
        let mut rules: Vec<_> = (0..8).map(|_| (rng.u32(..6), rng.u32(..3), random_tests(&mut rng))).collect();
        rules.sort_by_key(|rule| std::cmp::Reverse(rule.0));
        let contenders: Vec<_> = rules
            .iter()
            .map(|(priority, effect, tests)| Contender {
                set: sets.cube(tests).unwrap(),
                priority: *priority,
                effect: *effect,
            })
            .collect();
        let (store, diagram, winners) = sets.sweep(&contenders, 0).unwrap();
        for packet in packets() {
            let matching = || rules.iter().filter(|rule| passes(&rule.2, packet));
            let best = matching().map(|rule| rule.0).max();
            let mut effects: Vec<u32> = matching().filter(|rule| Some(rule.0) == best).map(|rule| rule.1).collect();
            effects.sort();
            effects.dedup();
            let expected = match effects[..] {
                [] => Winner::Effect(0),
                [only] => Winner::Effect(only),
                _ => Winner::Tie { priority: best.unwrap(), effects },
            };
            let leaf = store.evaluate(diagram, |field| read(packet, field)).as_leaf().unwrap();
            assert_eq!(winners[leaf], expected, "{rules:?} {packet:?}");
        }
    }
}

#[test]
fn counts_ranges_and_patterns_agree_with_brute_force() {
    let (mut rng, mut store) = (Rng::with_seed(4), Store::default());
    for _ in 0..200 {
        let set = random_set(&mut rng, &mut store);
        let port = PORTS[rng.usize(..PORTS.len())];
        let slice = store.fix(set, Field::DST_PORT, port).unwrap();
        let members: Vec<Packet> =
            iproduct!(0..4, [port], 0..256).map(Packet::from).filter(|&p| holds(&store, set, p)).collect();
        assert_eq!(store.count(slice, [Field::FRAG, Field::TOS]), members.len().into());

        let values = store.project(slice, |field| field == Field::TOS).unwrap();
        let (ranges, patterns) = (store.first_ranges(values, Field::TOS, 256), store.patterns(values, Field::TOS, 256));
        for tos in 0..256 {
            let expected = usize::from(members.iter().any(|member| member[2] == tos));
            assert_eq!(ranges.iter().filter(|(low, high)| (*low..=*high).contains(&tos)).count(), expected);
            assert_eq!(patterns.iter().filter(|(value, mask)| tos & mask == *value).count(), expected);
        }
    }
}

#[test]
fn a_simplified_set_is_unchanged_where_it_matters() {
    let (mut rng, mut store) = (Rng::with_seed(5), Store::default());
    for _ in 0..500 {
        let [set, care] = [(); 2].map(|()| random_set(&mut rng, &mut store));
        let simple = store.simplify(set, care).unwrap();
        assert_eq!(store.and(simple, care).unwrap(), store.and(set, care).unwrap());
        assert_eq!(store.simplify(care, care).unwrap(), Node::when(care != EMPTY));
    }
}

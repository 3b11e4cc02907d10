//! Turns a match into the bit patterns that Open vSwitch can hold.

use std::collections::BTreeSet;

use itertools::Itertools;
use samefate_hsa::syntax::protocol::{self, Kinds, Protocol};
use samefate_hsa::{Field, Match, Pattern, Test, aligned_blocks, frag};

use crate::packed::bits;

/// Bit patterns, sorted, at most one for each field.
pub type Cube = Vec<Test>;

/// A product is written out unless it is larger than this, and four times the size of a conjunction.
const SMALL_PRODUCT: usize = 256;

pub enum Expansion {
    AnyOf(Vec<Cube>),
    /// A packet must match one cube of each clause. Every cube includes `common`.
    Conjunction {
        common: Cube,
        clauses: Vec<Vec<Cube>>,
    },
}

/// `settled` gives the outcome of the tests that no flow can make.
pub fn expand(matches: &Match, settled: &dyn Fn(&Test) -> Option<bool>) -> Expansion {
    let (single, several): (Vec<_>, Vec<_>) =
        factors(matches, settled).into_iter().partition(|factor| factor.len() < 2);
    let common = product(&single);
    let size = several.iter().map(Vec::len).fold(1, usize::saturating_mul);
    let is_large = size > SMALL_PRODUCT && size / 4 > several.iter().map(Vec::len).sum();
    match &common[..] {
        [only] if is_large => {
            let clauses = several.into_iter().map(|clause| product(&[common.clone(), clause])).collect();
            Expansion::Conjunction { common: only.clone(), clauses }
        }
        _ => Expansion::AnyOf(product(&[vec![common], several].concat())),
    }
}

fn factors(matches: &Match, settled: &dyn Fn(&Test) -> Option<bool>) -> Vec<Vec<Cube>> {
    let of_test = |test: &Test| match settled(test) {
        Some(holds) => Vec::from_iter(holds.then(Cube::new)),
        None => bit_patterns(*test).into_iter().map(|test| vec![test]).collect(),
    };
    let of_clause = |clause: &Vec<Match>| {
        merged(clause.iter().flat_map(|alternative| product(&factors(alternative, settled))).collect())
    };
    matches.tests.iter().map(of_test).chain(matches.clauses.iter().map(of_clause)).collect()
}

fn product(factors: &[Vec<Cube>]) -> Vec<Cube> {
    factors.iter().fold(vec![Cube::new()], |cubes, factor| {
        cubes.iter().cartesian_product(factor).filter_map(|(cube, more)| meet(cube, more.iter().copied())).collect()
    })
}

fn meet(cube: &Cube, more: impl IntoIterator<Item = Test>) -> Option<Cube> {
    let mut cube = cube.clone();
    for test in more.into_iter().filter(|test| bits(test).1 != 0) {
        match cube.binary_search_by_key(&test.field(), Test::field) {
            Err(place) => cube.insert(place, test),
            Ok(place) => {
                let ((value, mask), (old_value, old_mask)) = (bits(&test), bits(&cube[place]));
                if (value ^ old_value) & mask & old_mask != 0 {
                    return None;
                }
                cube[place] = Test::masked(test.field(), value | old_value, mask | old_mask);
            }
        }
    }
    Some(cube)
}

/// A range as the fewest aligned blocks.
fn bit_patterns(test: Test) -> Vec<Test> {
    let Pattern::Range { low, high } = test.pattern() else { return vec![test] };
    aligned_blocks(low, high).map(|(value, mask)| Test::masked(test.field(), value, mask)).collect()
}

/// Joins alternatives for the tag that differ in one bit, as those for its eight priorities do.
fn merged(cubes: Vec<Cube>) -> Vec<Cube> {
    let (tags, others): (Vec<Cube>, _) =
        cubes.into_iter().partition(|cube| matches!(cube[..], [test] if test.field() == Field::VLAN));
    let mut tags: BTreeSet<(u128, u128)> = tags.iter().flatten().map(bits).collect();
    for bit in (0..Field::VLAN.width()).rev().map(|position| 1 << position) {
        let joined = |&(value, mask): &(u128, u128)| match mask & bit != 0 && tags.contains(&(value ^ bit, mask)) {
            true => (value & !bit, mask & !bit),
            false => (value, mask),
        };
        tags = tags.iter().map(joined).collect();
    }
    tags.into_iter().map(|(value, mask)| vec![Test::masked(Field::VLAN, value, mask)]).chain(others).collect()
}

/// The forms of a cube that Open vSwitch accepts: no mask on a field that takes none, and the protocol of each field
/// that it tests or that its actions need. `frame` is the type of every packet that gets here, if they have one.
pub fn acceptable(cube: &Cube, frame: Option<u16>, needs: &[Kinds]) -> Vec<Cube> {
    let is_later =
        cube.iter().any(|test| test.field() == Field::FRAG && !test.accepts(frag::FIRST) && !test.accepts(frag::NO));
    if is_later && cube.iter().any(|test| protocol::is_transport(test.field())) {
        return vec![];
    }
    let mut cubes =
        product(&cube.iter().map(|test| unmasked(*test).into_iter().map(|form| vec![form]).collect()).collect_vec());
    for kinds in cube.iter().map(|test| protocol::carriers(test.field())).chain(needs.iter().copied()) {
        let complete = |cube: Cube| {
            let stated = Protocol::of(&cube);
            if stated.is(kinds) {
                return vec![cube];
            }
            let known = Protocol { eth_type: stated.eth_type.or(frame), ..stated };
            known.among(kinds).filter_map(|kind| meet(&cube, kind.tests())).collect()
        };
        cubes = cubes.into_iter().flat_map(complete).collect();
    }
    cubes
}

fn unmasked(test: Test) -> Vec<Test> {
    const DSCP_AND_ECN: [u128; 2] = [0xfc, 0x03];
    let (field, (value, mask)) = (test.field(), bits(&test));
    let whole = match field {
        Field::TOS => DSCP_AND_ECN.into_iter().filter(|part| mask & part != 0).sum(),
        Field::PROTO | Field::TTL | Field::ICMP_TYPE | Field::ICMP_CODE | Field::ARP_OP => field.ones(),
        _ => mask,
    };
    if whole == mask {
        return vec![test];
    }
    let values = (0..=whole).filter(|bits| bits & !whole == 0 && bits & mask == value);
    values.map(|bits| Test::masked(field, bits, whole)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_blocks_of_a_range_hold_its_values_once_each() {
        for (low, high) in [(0, 65535), (1, 65534), (1024, 65535), (80, 80), (7, 300), (9, 3)] {
            let blocks = bit_patterns(Test::range(Field::DST_PORT, low, high));
            assert!(blocks.len() <= 30);
            for port in 0..=65535 {
                let holders = blocks.iter().filter(|block| block.accepts(port)).count();
                assert_eq!(holders, usize::from((low..=high).contains(&port)), "{port} in {low}-{high}");
            }
        }
    }

    #[test]
    fn a_precedence_becomes_its_eight_code_points() {
        let forms = unmasked(Test::masked(Field::TOS, 0xa0, 0xe0));
        assert_eq!(forms, (40..48).map(|dscp| Test::masked(Field::TOS, dscp << 2, 0xfc)).collect_vec());
    }
}

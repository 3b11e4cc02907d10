//! Random edits: the comparator must list exactly the packets whose fate the interpreter sees change.

use fastrand::Rng;
use samefate_hsa::{Field, Test, eth_type};

use crate::oracle::check;
use crate::sketch::{Sketch, Step, Style};

fn check_edits(seeds: u64, sketch: impl Fn(&mut Rng) -> [Sketch; 2]) -> [u64; 3] {
    let mut verdicts = [0; 3];
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        verdicts[check(&sketch(&mut rng), &mut rng, seed) as usize] += 1;
    }
    let [equivalent, different, _] = verdicts;
    assert!(equivalent > seeds / 20 && different > seeds / 20, "{verdicts:?}");
    verdicts
}

fn check_style(seeds: u64, style: Style) -> [u64; 3] {
    check_edits(seeds, |rng| {
        let before = Sketch::in_style(rng, style);
        let mut sides = [before.edited(rng), before];
        rng.shuffle(&mut sides);
        sides
    })
}

#[test]
fn a_random_edit_is_blamed_for_exactly_the_packets_whose_fate_it_changes() {
    check_style(200, Style::Plain);
}

#[test]
fn a_random_edit_among_computed_rewrites_is_found_exactly() {
    check_style(200, Style::Rewrites);
}

#[test]
fn a_random_edit_where_every_port_number_exists_is_found_exactly() {
    check_style(100, Style::OpenPorts);
}

#[test]
fn a_random_edit_among_resubmits_is_found_exactly() {
    check_style(75, Style::Resubmits);
}

#[test]
fn a_random_edit_among_linked_devices_is_found_exactly() {
    check_style(75, Style::Hops);
}

#[test]
fn opaque_actions_and_variables_leave_exactly_the_doubts_that_they_should() {
    let [.., inconclusive] = check_style(200, Style::Unknowns);
    assert!(inconclusive > 4, "{inconclusive}");
}

#[test]
fn a_random_edit_to_a_filter_that_is_long_enough_to_be_aligned_is_found_exactly() {
    check_edits(150, |rng| {
        let mut before = Sketch::random(rng);
        let rule = |rng: &mut Rng, programs: &[Vec<Step>]| {
            let tests =
                [Field::IP_DST, Field::IP_SRC].map(|field| Test::masked(field, rng.u128(..4), rng.u128(2..6).min(3)));
            let kind = Test::exact(Field::ETH_TYPE, eth_type::IPV4);
            let more = [Test::range(Field::TTL, 0, rng.u128(1..5)), Test::exact(Field::VLAN, 0), kind];
            (tests.into_iter().chain(rng.choice(more)).collect(), programs[rng.usize(..programs.len())].clone())
        };
        let stage = rng.usize(..2);
        let programs = [vec![], vec![Step::Call(stage + 1, rng.bool())], before.stages[stage][0].1.clone()];
        before.stages[stage] = (0..rng.usize(32..36)).map(|_| rule(rng, &programs)).collect();
        let mut after = if rng.bool() { before.edited(rng) } else { before.clone() };
        for _ in 0..rng.usize(..3) {
            let rules = &mut after.stages[stage];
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

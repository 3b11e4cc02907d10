//! Claims against the interpreter, on random pipelines and every packet of a small space.

use fastrand::Rng;
use itertools::Itertools;
use num_bigint::BigUint;
use samefate_hsa::{
    Action, Becomes, Claim, Coverage, Detail, Difference, Field, Gate, Header, Intent, Match, PortId, Question, Side,
    Test, vlan,
};

use crate::devices::{compare_with, device, out, pairs, question, to};
use crate::sketch::{Sketch, effects, opaque, space, space_as_match};

fn count<'a>(differences: impl Iterator<Item = &'a Difference>) -> BigUint {
    differences.map(|difference| &difference.packets.count).sum()
}

#[test]
fn a_claim_to_drop_is_judged_on_exactly_its_packets() {
    let (mut kept, mut broken, mut expected) = (0, 0, 0);
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let before = Sketch::random(&mut rng);
        let [before, after] = [before.build(), before.edited(&mut rng).build()];
        let pairs = before.ports().map(|(port, _)| [port; 2]).collect_vec();
        let (port, destination) = (rng.choice(&pairs).unwrap()[0], rng.u128(0..4));
        let tag = [None, Some(0), Some(5)][rng.usize(..3)];
        let is_claimed = |header: &Header| {
            header.get(Field::IP_DST) == destination
                && tag.is_none_or(|id| header.get(Field::VLAN) & vlan::ID == id.into())
        };
        let claim = Claim {
            at: vec![(Side::Before, Gate { port, vlan: tag })],
            packets: vec![Match::all([Test::exact(Field::IP_DST, destination)])],
            becomes: Some(Becomes::Dropped),
            ..Claim::default()
        };
        let question = Question {
            pipelines: [&before, &after],
            pairs: &pairs,
            coverage: &Coverage { packets: space_as_match(), ..Coverage::default() },
            detail: Detail { causes: 100, rows: 1, matches: 0 },
            is_changed: &|_| false,
        };
        let found = compare_with(question, Intent { claims: &[claim], drafts: false }).unwrap();

        let differs = |port, header: &Header| effects(&before, port, header) != effects(&after, port, header);
        let is_dropped =
            |header: &Header| effects(&after, port, header).iter().all(|effect| effect.0.is_empty() && !effect.1);
        let (dropped, alive): (Vec<_>, Vec<_>) = space().filter(is_claimed).partition(is_dropped);
        let meant = dropped.iter().filter(|header| differs(port, header)).count();
        let all: usize = pairs.iter().map(|pair| space().filter(|header| differs(pair[0], header)).count()).sum();
        let audit = &found.audits[0];
        assert_eq!(count(audit.breaches.iter()), alive.len().into(), "seed {seed}");
        assert_eq!(
            count(found.differences.iter().filter(|difference| difference.claim.is_some())),
            meant.into(),
            "seed {seed}"
        );
        assert_eq!(count(found.differences.iter()), all.into(), "seed {seed}");
        assert_eq!((audit.changes_something, audit.doubt.is_none()), (meant > 0, true), "seed {seed}");
        *if alive.is_empty() { &mut kept } else { &mut broken } += 1;
        expected += usize::from(meant > 0);
    }
    assert!(kept > 20 && broken > 20 && expected > 5, "{kept} kept, {broken} broken, {expected} expected");
}

#[test]
fn a_claim_is_kept_broken_or_in_doubt_by_what_an_opaque_action_could_do() {
    let gate = |index| Gate { port: PortId::listed(index), vlan: None };
    // `key` picks an action that observes, sends or decides.
    let audit = |becomes: &Becomes, key: usize, sent: &[Action]| {
        let after = device(|builder| [&[builder.opaque(opaque(key))], sent].concat());
        let (at, packets) = (vec![(Side::After, gate(0))], vec![Match::all(to(1))]);
        let claim = Claim { at, packets, becomes: Some(becomes.clone()), ..Claim::default() };
        let intent = Intent { claims: &[claim], drafts: false };
        let found = compare_with(question([&after; 2], &pairs(), &Coverage::default()), intent).unwrap();
        match &found.audits[0] {
            audit if !audit.breaches.is_empty() => "broken",
            audit if audit.doubt.is_some() => "doubt",
            _ => "kept",
        }
    };
    let by_influence = |becomes, sent: &[Action]| [0, 1, 2].map(|key| audit(&becomes, key, sent));
    assert_eq!(by_influence(Becomes::Dropped, &[]), ["kept", "doubt", "doubt"]);
    assert_eq!(by_influence(Becomes::Dropped, &[out(1)]), ["broken", "broken", "doubt"]);
    assert_eq!(by_influence(Becomes::Dropped, &[Action::Local]), ["broken", "broken", "doubt"]);
    assert_eq!(by_influence(Becomes::Forwarded(None), &[]), ["broken", "doubt", "doubt"]);
    assert_eq!(by_influence(Becomes::Forwarded(None), &[out(1)]), ["kept", "kept", "doubt"]);
    let by_second = || Becomes::Forwarded(Some(vec![gate(1)]));
    assert_eq!(by_influence(by_second(), &[out(1)]), ["kept", "doubt", "doubt"]);
    assert_eq!(by_influence(by_second(), &[out(0), out(1)])[0], "broken");
}

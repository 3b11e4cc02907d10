//! The shortcuts for large devices, where they come closest to overlooking something.

use itertools::Itertools;
use samefate_hsa::{
    Action, Builder, Call, Certainty, Coverage, Doubt, Field, Key, Match, Opaque, Pipeline, PortId, PortInfo,
    ProgramId, Rule, Scope, Slot, Source, Test, Variable,
};

use crate::devices::{
    compare_briefly, device, out, pad, pairs, question, table, to, verdict, verdict_in, verdict_with,
};
use crate::oracle::Verdict::{Different, Equivalent, Inconclusive};
use crate::sketch::opaque;

type Entry = fn(&mut Builder, usize) -> Vec<Action>;

/// The verdict on what `entry` builds for 0 against what it builds for 1. Each must equal itself.
#[track_caller]
fn verdict_on(entry: impl Fn(&mut Builder, usize) -> Vec<Action>) -> crate::oracle::Verdict {
    let [before, after] = [0, 1].map(|side| device(|builder| entry(builder, side)));
    assert_eq!(verdict(&after, &after), Equivalent);
    verdict(&before, &after)
}

fn clock(builder: &mut Builder, key: usize) -> samefate_hsa::VariableId {
    builder.variable(Variable::boolean(
        Key::new(key),
        "clock".into(),
        ["off", "on"],
        Certainty::EveryValue,
        Source::default(),
    ))
}

#[test]
fn an_edit_deep_in_a_program_is_seen() {
    let edits: [Entry; 8] = [
        |builder, side| vec![Action::Scope(Scope::Clone, builder.program([out(side)]))],
        |builder, side| {
            vec![Action::Scope([Scope::Clone, Scope::Bucket][side], builder.program([Action::Exit])), out(1)]
        },
        |builder, side| vec![Action::Defer(Slot::Final(0), builder.program([out(side)])), Action::RunDeferred],
        |builder, side| {
            vec![Action::Defer([Slot::Final(0), Slot::Write][side], builder.program([out(1)])), Action::RunDeferred]
        },
        |builder, side| vec![Action::Choose([0, side].map(|port| builder.program([out(port)])).into())],
        |builder, side| vec![Action::Choose((0..=side).map(|port| builder.program([out(port)])).collect())],
        |_, side| (0..=side).map(out).collect(),
        |builder, side| {
            let miss = builder.program([out(side)]);
            vec![builder.branch(Match::all(to(1)), ProgramId::NOTHING, miss)]
        },
    ];
    assert_eq!(edits.map(verdict_on), [Different; 8]);
    let doubts: [Entry; 3] = [
        |builder, side| vec![builder.opaque(opaque(side))],
        |builder, side| {
            let reads = vec![Field::register(0); side];
            vec![Action::set(Field::register(0), 1), builder.opaque(Opaque { reads, ..opaque(0) })]
        },
        |builder, side| {
            let (is_on, send) = (Test::exact(clock(builder, side).field(), 1), builder.program([out(1)]));
            vec![builder.branch(Match::all([is_on]), send, ProgramId::NOTHING)]
        },
    ];
    assert_eq!(doubts.map(verdict_on), [Inconclusive; 3]);
}

#[test]
fn an_edited_rule_is_met_by_packets_that_match_it_only_once_rewritten() {
    let writes: [Entry; 5] = [
        |_, _| vec![Action::set(Field::TTL, 8)],
        |_, _| vec![Action::DecTtl],
        |_, _| vec![Action::copy(Field::TOS, Field::TTL)],
        |_, _| vec![Action::Push(Field::TOS.into()), Action::Pop(Field::TTL.into())],
        |builder, _| {
            vec![Action::Sample {
                variable: clock(builder, 0),
                to: samefate_hsa::Slice::new(Field::TTL, 0, 1).unwrap(),
            }]
        },
    ];
    let edit_behind = |write: Entry| {
        verdict_on(|builder, side| {
            let (stage, program) = (builder.stage("edited"), builder.program([out(side)]));
            let matches = Match::all([Test::exact(Field::TTL, 8)]);
            builder.stage_mut(stage).rules.push(Rule { priority: 0, matches, program, source: Source::default() });
            let actions = [write(builder, side), vec![Action::Call(stage, Call::Inline)]].concat();
            let onward = builder.program(actions);
            vec![builder.branch(Match::all([Test::exact(Field::TTL, 9)]), onward, ProgramId::NOTHING)]
        })
    };
    assert_eq!(writes.map(edit_behind), [Different; 5]);
}

/// Its ports have these numbers. What arrives on number 1 goes to the CPU, and so does what arrives on any other port if
/// `others` is true.
fn numbered(numbers: &[u16], others: Option<bool>) -> Pipeline {
    let mut builder = Builder::default();
    pad(&mut builder);
    let local = builder.program([Action::Local]);
    let branch = builder.branch(Match::all([Test::exact(Field::IN_PORT, 1)]), local, ProgramId::NOTHING);
    let entry = builder.program([branch]);
    for &number in numbers {
        let port = builder.port(PortInfo::default(), number);
        builder.set_entry(port, entry);
    }
    others.into_iter().for_each(|is_local| builder.set_other_ports(if is_local { local } else { entry }));
    builder.finish().unwrap()
}

#[test]
fn the_same_rules_on_other_ports_are_no_proof() {
    let ask = |pairs: &[[usize; 2]], before: Pipeline, after: Pipeline| {
        verdict_with(
            &pairs.iter().map(|pair| pair.map(PortId::listed)).collect_vec(),
            &Coverage::default(),
            &before,
            &after,
        )
    };
    let closed = |numbers| numbered(numbers, None);
    assert_eq!(ask(&[[0, 0], [1, 1]], closed(&[1, 2]), closed(&[1, 2])), Equivalent);
    assert_eq!(ask(&[[0, 0], [1, 1]], closed(&[1, 2]), closed(&[2, 1])), Different);
    assert_eq!(ask(&[[0, 1], [1, 0]], closed(&[1, 2]), closed(&[1, 2])), Different);
    assert_eq!(ask(&[[1, 1]], closed(&[1, 2]), closed(&[1, 2])), Different);
    assert_eq!(ask(&[[0, 0]], closed(&[2]), closed(&[2, 1])), Different);
    assert_eq!(ask(&[[0, 0]], numbered(&[1], Some(true)), numbered(&[1], Some(false))), Different);
    let onward = device(|_| vec![out(1)]);
    assert_eq!(ask(&[[0, 0]], onward.clone(), onward), Different);
    let sends = device(|_| vec![out(0)]);
    assert_eq!(ask(&[[0, 1], [1, 0]], sends.clone(), sends), Different);
}

#[test]
fn rules_that_only_change_places_are_an_edit() {
    let ranked = |[narrow, wide]: [u32; 2]| table([(narrow, to(1), vec![out(0)]), (wide, vec![], vec![out(1)])]);
    assert_eq!(verdict(&ranked([2, 1]), &ranked([9, 3])), Equivalent);
    assert_eq!(verdict(&ranked([2, 1]), &ranked([1, 2])), Different);
}

/// A filter in which permits and denies alternate, each for one of these destinations.
fn filter(destinations: impl Iterator<Item = u128>, permit: &[Action]) -> Pipeline {
    let rule = |(destination, rank): (u128, u32)| {
        (u32::MAX - rank, to(destination), if rank % 2 == 0 { permit.to_vec() } else { vec![] })
    };
    table(destinations.zip(0..).map(rule))
}

#[test]
fn one_line_of_a_long_filter_is_found_though_the_sides_are_written_differently() {
    let before = filter(1..2100, &[out(1)]);
    let after = |last| filter((1..2099).chain([last]), &[Action::ClearDeferred, out(1)]);
    let count = |after| {
        let found = compare_briefly(question([&before, &after], &pairs(), &Coverage::default())).unwrap();
        (found.differences.len(), found.undecided.len())
    };
    assert_eq!([2099, 5000, 2].map(|last| count(after(last))), [(0, 0), (2, 0), (1, 0)]);
}

#[test]
fn an_edit_to_the_first_line_of_a_long_filter_or_in_a_narrow_scope_is_found() {
    let coverage = Coverage { packets: Match::all(to(0)[..1].to_vec()), ..Coverage::default() };
    let before = filter(1..50, &[out(1)]);
    for edited in [1, 25, 49] {
        let after =
            filter((1..50).map(|line| if line == edited { 1 << 30 } else { line }), &[Action::ClearDeferred, out(1)]);
        let found = compare_briefly(question([&before, &after], &pairs(), &coverage)).unwrap();
        let destinations =
            found.differences.iter().map(|difference| difference.example.header.get(Field::IP_DST)).collect_vec();
        assert_eq!(destinations, [1 << 30, edited]);
    }
}

/// A long filter for the destinations below 40, whose entries also pass `common`, with further entries at its end.
fn long_filter(first: &[Action], common: &[Test], last: &[(Vec<Test>, Vec<Action>)]) -> Pipeline {
    device(|builder| {
        let stage = builder.stage("filter");
        let usual = (0..40).map(|n| ([&to(n)[..], common].concat(), vec![out(1); 1 - n as usize % 2]));
        for ((tests, actions), priority) in usual.chain(last.iter().cloned()).zip((0..100).rev()) {
            let (matches, program) = (Match::all(tests), builder.program(actions));
            builder.stage_mut(stage).rules.push(Rule { priority, matches, program, source: Source::default() });
        }
        [first, &[Action::Call(stage, Call::Inline)]].concat()
    })
}

#[test]
fn an_entry_that_is_added_twice_to_a_long_filter_is_found() {
    let permit = (to(99), vec![out(1)]);
    let hidden = ([to(0), vec![Test::exact(Field::IP_SRC, 1)]].concat(), vec![Action::Local]);
    for added in [vec![permit.clone(), permit.clone()], vec![hidden, permit.clone(), permit]] {
        assert_eq!(verdict(&long_filter(&[], &[], &[]), &long_filter(&[], &[], &added)), Different);
    }
}

#[test]
fn entries_of_a_long_filter_that_change_places_are_found() {
    let [narrow, wide] =
        [(to(99), vec![out(1)]), (vec![to(99)[0], Test::range(Field::IP_DST, 90, 99)], vec![Action::Local])];
    let [before, after] = [[narrow.clone(), wide.clone()], [wide, narrow]].map(|last| long_filter(&[], &[], &last));
    assert_eq!(verdict(&before, &after), Different);
}

#[test]
fn a_long_filter_sees_a_frame_as_it_was_rewritten() {
    let (readdress, usual) = ([Action::set(Field::ETH_DST, 2)], [Test::exact(Field::ETH_DST, 1)]);

    let coverage = Coverage { packets: Match::all(usual), ..Coverage::default() };
    let [before, after] = [&[][..], &usual].map(|common| long_filter(&readdress, common, &[]));
    assert_eq!(verdict_in(&coverage, &before, &after), Different);
}

#[test]
fn a_tie_in_a_long_filter_is_not_settled_by_the_order_of_its_rules() {
    let with_last = |priority| {
        let tied = [(2, to(99), vec![out(1)]), (priority, to(99)[..1].to_vec(), vec![])];
        table((0..40).map(|n| (100 - n, to(n.into()), vec![out(1); n as usize % 2])).chain(tied))
    };
    assert_eq!(verdict(&with_last(2), &with_last(1)), Inconclusive);
}

#[test]
fn what_differs_behind_two_long_filters_is_found_for_every_packet_that_passes() {
    let behind = |destination, port| {
        let rule = |n: u32| (100 - n, to(n.into()), n.is_multiple_of(2));
        device(|builder| {
            let [odd, usual] = [port, 1].map(|port| builder.program([out(port)]));
            let onward = builder.branch(Match::all(to(destination)), odd, usual);
            let (stage, permit) = (builder.stage("filter"), builder.program([onward]));
            builder.stage_mut(stage).rules.extend((0..40).map(rule).map(|(priority, tests, permits)| {
                let program = if permits { permit } else { ProgramId::NOTHING };
                Rule { priority, matches: Match::all(tests), program, source: Source::default() }
            }));
            vec![Action::Call(stage, Call::Inline)]
        })
    };
    assert_eq!([6, 7].map(|value| verdict(&behind(value, 0), &behind(value, 1))), [Different, Equivalent]);
}

#[test]
fn two_large_filters_with_nothing_in_common_get_a_short_list_that_says_so() {
    let scattered = |from: u128| (from..from + 60_000).map(|n| n * 2_654_435_761 % (1 << 32));
    let [before, after] = [1, 100_000].map(|from| filter(scattered(from), &[out(1)]));
    let found = compare_briefly(question([&before, &after], &pairs(), &Coverage::default())).unwrap();
    assert!((1..=4).contains(&found.differences.len()));
    assert!(found.differences.iter().all(|difference| difference.packets.matches_are_cut));
    assert_eq!(found.undecided.iter().map(|open| &open.doubt).collect_vec(), [&Doubt::Unlisted]);
}

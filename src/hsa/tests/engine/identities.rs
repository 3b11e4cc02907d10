//! Pairs of programs that must mean the same, each beside a near miss that must not.

use samefate_hsa::{
    Action, Builder, Call, Certainty, Coverage, Field, Match, Pipeline, ProgramId, Rule, Scope, Slice, Slot, Source,
    Test, Variable,
};

use crate::devices::{device, out, to, verdict_in};
use crate::oracle::Verdict::{Different, Equivalent};

const MARK: Field = Field::PKT_MARK;
const REGISTER: Field = Field::register(0);

fn mark(value: u128) -> Action {
    Action::set(MARK, value)
}

fn bit(field: Field, offset: u8) -> Slice {
    Slice::new(field, offset, 1).unwrap()
}

fn sending(actions: impl FnOnce(&mut Builder) -> Vec<Action>) -> Pipeline {
    device(|builder| [actions(builder), vec![out(1)]].concat())
}

/// In packets to address 1 from address 1, the actions must do no more than to set the mark to `value`.
#[track_caller]
fn marks(value: u128, actions: impl FnOnce(&mut Builder) -> Vec<Action>) {
    let packets = Match::all(to(1).into_iter().chain([Test::exact(Field::IP_SRC, 1)]));
    let (coverage, pipeline) = (Coverage { packets, ..Coverage::default() }, sending(actions));
    let against = |value| verdict_in(&coverage, &pipeline, &sending(|_| vec![mark(value)]));
    assert_eq!([value, value + 1].map(against), [Equivalent, Different]);
}

/// Marks with 1 the packets that pass the tests, and others with 0.
fn marking(builder: &mut Builder, tests: impl IntoIterator<Item = Test>) -> Action {
    let [yes, no] = [1, 0].map(|value| builder.program([mark(value)]));
    builder.branch(Match::all(tests), yes, no)
}

#[test]
fn bits_are_copied_from_and_to_their_offsets() {
    let copy = |from, to| Action::Copy { from, to };
    marks(4, |_| vec![mark(0), Action::set(REGISTER, 2), copy(bit(REGISTER, 1), bit(MARK, 2))]);
    marks(4, |_| vec![mark(0), copy(Slice::new(Field::IP_DST, 0, 2).unwrap(), Slice::new(MARK, 2, 2).unwrap())]);
    for (value, expected) in [(0b11, 1), (0b01, 0), (0b10, 0)] {
        let twice = [0, 1].map(|offset| copy(bit(Field::IP_DST, 0), bit(MARK, offset)));
        marks(expected, |builder| [&twice[..], &[marking(builder, [Test::masked(MARK, value, 0b11)])]].concat());
    }
    let exit = |actions: Vec<Action>| device(|_| actions);
    let swapped = vec![
        copy(bit(Field::IP_DST, 0), bit(REGISTER, 1)),
        Action::OutputTo { number: Slice::new(REGISTER, 0, 2).unwrap(), unless_ingress: false },
    ];
    let coverage = Coverage { packets: Match::all(to(1)), ..Coverage::default() };
    assert_eq!(verdict_in(&coverage, &exit(swapped), &exit(vec![out(1)])), Equivalent);
}

#[test]
fn a_rule_sees_the_rewritten_field_whatever_the_scope_says_of_it() {
    marks(1, |builder| vec![Action::set(Field::IP_DST, 2), marking(builder, to(2)), Action::set(Field::IP_DST, 1)]);
    marks(4, |_| {
        let restored = [Action::Push(Field::TTL.into()), Action::Pop(Field::TTL.into())];
        vec![
            restored[0].clone(),
            Action::set(Field::TTL, 5),
            Action::DecTtl,
            Action::copy(Field::TTL, MARK),
            restored[1].clone(),
        ]
    });
    for key in [70, 500] {
        marks(key.min(100), |builder| {
            let stage = builder.stage("indexed");
            for value in 0..=100 {
                let matches = Match::all((value < 100).then(|| Test::exact(REGISTER, value)));
                let (priority, program) = (200 - value as u32, builder.program([mark(value)]));
                builder.stage_mut(stage).rules.push(Rule { priority, matches, program, source: Source::default() });
            }
            vec![Action::set(REGISTER, key), Action::Call(stage, Call::Inline)]
        });
    }
    marks(1, |builder| {
        let Action::Call(stage, _) = marking(builder, to(1).into_iter().chain([Test::exact(Field::IN_PORT, 7)])) else {
            unreachable!()
        };
        vec![Action::Call(stage, Call::Table { deepens: false, as_port: Some(7) })]
    });
}

#[test]
fn each_scope_keeps_and_clears_what_it_should() {
    marks(1, |_| vec![Action::Choose([].into()), mark(1)]);
    marks(3, |builder| {
        let push = builder.program([Action::set(REGISTER, 3), Action::Push(REGISTER.into())]);
        vec![mark(0), Action::Scope(Scope::Bucket, push), Action::Pop(MARK.into())]
    });
    marks(1, |_| vec![Action::Scope(Scope::Bucket, ProgramId::NOTHING); 70].into_iter().chain([mark(1)]).collect());
    for scope in [Scope::Link, Scope::Hop] {
        marks(1, |builder| {
            let test = marking(builder, [Test::exact(MARK, 9), Test::exact(REGISTER, 0)]);
            let beyond = builder.program([test, out(1)]);
            vec![
                mark(9),
                Action::set(REGISTER, 1),
                Action::Scope(scope, beyond),
                Action::copy(REGISTER, MARK),
                Action::Exit,
            ]
        });
    }
    marks(1, |builder| {
        let hop_and_stop = builder.program([Action::Scope(Scope::Hop, ProgramId::NOTHING), Action::Exit]);
        vec![Action::Scope(Scope::Bucket, hop_and_stop), mark(1)]
    });
    marks(6, |builder| {
        let write = |value, mask| Action::Set { field: MARK, value, mask };
        let entries = [
            (Slot::Once(0), write(1, 1)),
            (Slot::Once(1), write(2, 2)),
            (Slot::Once(0), write(4, 4)),
            (Slot::Final(0), Action::ClearDeferred),
        ];
        let deferred = entries.map(|(slot, action)| Action::Defer(slot, builder.program([action])));
        [&[mark(0)], &deferred[..], &[Action::RunDeferred]].concat()
    });
}

#[test]
fn two_samples_of_one_variable_are_independent() {
    let sampling = |is_copied: bool| {
        sending(|builder| {
            let coin = Variable::boolean(
                samefate_hsa::Key::new("coin"),
                "coin".into(),
                ["heads", "tails"],
                Certainty::EveryValue,
                Source::default(),
            );
            let variable = builder.variable(coin);
            let sample = |offset| Action::Sample { variable, to: bit(MARK, offset) };
            vec![sample(0), if is_copied { Action::Copy { from: bit(MARK, 0), to: bit(MARK, 1) } } else { sample(1) }]
        })
    };
    assert_eq!(verdict_in(&Coverage::default(), &sampling(false), &sampling(true)), Different);
}

//! Pipelines and diagrams that are deeper than a stack would hold without limits.

use samefate_hsa::{
    Action, Call, Certainty, Field, Header, Key, Match, Pipeline, PortId, ProgramId, Rule, Scope, Source, Test,
    TooManyPaths, Variable, Walk, trace, with_deep_stacks,
};

use crate::devices::{device, out, verdict};
use crate::oracle::Verdict::{Different, Equivalent, Inconclusive};

/// Sends the packet from within this many stages, each of which calls the next.
fn chain(stages: usize, port: usize) -> Pipeline {
    device(|builder| {
        let call = |inner: Action, _| {
            let stage = builder.stage("");
            builder.stage_mut(stage).miss = builder.program([inner]);
            Action::Call(stage, Call::Inline)
        };
        vec![(0..stages).fold(out(port), call)]
    })
}

#[test]
fn a_long_chain_of_stages_is_compared() {
    assert_eq!(verdict(&chain(12_000, 1), &chain(1, 1)), Equivalent);
    assert_eq!(verdict(&chain(3000, 0), &chain(1, 1)), Different);
}

#[test]
fn a_packet_that_is_nested_too_deeply_is_not_followed() {
    let nested = |port| {
        device(|builder| {
            vec![(0..60_000).fold(out(port), |inner, _| Action::Scope(Scope::Link, builder.program([inner])))]
        })
    };
    let pipeline = nested(1);
    let fates = with_deep_stacks(|| trace(&pipeline, PortId::listed(0), &Header::default(), Walk::default()).err());
    assert_eq!(fates, Some(TooManyPaths));
    assert_eq!(verdict(&pipeline, &chain(1, 0)), Inconclusive);
}

#[test]
fn a_device_with_very_many_conditions_is_compared() {
    let with_first = |first: Vec<Action>| {
        device(|builder| {
            let (stage, send) = (builder.stage("conditions"), builder.program([out(1)]));
            for index in 0..21_000u32 {
                let (key, wording) = (index.to_string(), ["off", "on"]);
                let variable =
                    Variable::boolean(Key::new(key.clone()), key, wording, Certainty::Unknown, Source::default());
                let tests =
                    [Test::exact(Field::PKT_MARK, index.into()), Test::exact(builder.variable(variable).field(), 1)];
                let rule =
                    Rule { priority: index, matches: Match::all(tests), program: send, source: Source::default() };
                builder.stage_mut(stage).rules.extend((index % 100 < 8).then_some(rule));
            }
            let (first, rest) = (builder.program(first), builder.program([Action::Call(stage, Call::Inline)]));
            let marks = Match::all([Test::range(Field::PKT_MARK, 0, 7)]);
            let marked = builder.branch(Match::all([Test::exact(Field::PKT_MARK, 7)]), first, rest);
            let marked = builder.program([marked]);
            vec![builder.branch(marks, marked, ProgramId::NOTHING)]
        })
    };
    assert_eq!(verdict(&with_first(vec![out(1)]), &with_first(vec![])), Different);
}

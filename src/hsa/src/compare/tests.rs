use super::*;
use crate::{Action, Builder, Call, PortInfo, ProgramId, Rule, Source};

/// Each source's rule ties with each destination's. All go on to a stage that sends one packet to `port`.
fn tied(port: usize) -> Pipeline {
    let mut builder = Builder::default();
    let ports = [1, 2].map(|number| builder.port(PortInfo::default(), number));
    let ipv6 = Test::exact(Field::ETH_TYPE, crate::eth_type::IPV6);
    let needle = Match::all([Test::exact(Field::IPV6_SRC, 5), Test::exact(Field::IPV6_DST, 39)]);
    let send = builder.program([Action::output(ports[port])]);
    let onward = builder.branch(needle, send, ProgramId::NOTHING);
    let stage = builder.stage("ties");
    // With this many sources, naming the ties costs more than all else.
    let sources = (0..200).map(|value| (Field::IPV6_SRC, value));
    for (field, value) in sources.chain((0..40).map(|value| (Field::IPV6_DST, value))) {
        let mark = (field == Field::IPV6_DST).then(|| Action::set(Field::register(0), value + 1));
        let program = builder.program(mark.into_iter().chain([onward.clone()]));
        let matches = Match::all([ipv6, Test::exact(field, value)]);
        builder.stage_mut(stage).rules.push(Rule { priority: 1, matches, program, source: Source::default() });
    }
    let entry = builder.program([Action::Call(stage, Call::Inline)]);
    builder.set_entry(ports[0], entry);
    builder.finish().unwrap()
}

#[test]
fn work_that_is_cut_short_at_any_step_never_passes_for_a_proof() {
    let question = Question {
        pipelines: [&tied(0), &tied(1)],
        pairs: &[0, 1].map(|index| [PortId::listed(index); 2]),
        coverage: &Coverage::default(),
        detail: Detail { causes: 0, rows: 0, matches: 0 },
        is_changed: &|_| false,
        deadline: None,
    };
    let within =
        |steps| compare_within(question, Intent::default(), Effort { steps: Some(steps), sample: None }).unwrap();
    let mut attempts = std::iter::successors(Some(100), |steps| Some(steps * 3 / 2)).map(within);
    let first_whole = attempts.find(|found| found.undecided.iter().all(|it| it.doubt != Doubt::TooLarge)).unwrap();
    assert_eq!(first_whole.differences.len(), 1);
}

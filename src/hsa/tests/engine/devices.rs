//! Devices that are built by hand, and the verdict on two of them.

use itertools::Itertools;
use samefate_hsa::{
    Action, Budget, Builder, Call, Comparison, Coverage, Detail, Field, Intent, Match, Method, NoPackets, Pipeline,
    PortId, PortInfo, ProgramId, Question, Rule, Shortcuts, Source, Test, compare_within, eth_type,
};

use crate::oracle::Verdict::{self, Different, Equivalent, Inconclusive};

/// Makes a device count as large, with a stage that no packet meets.
pub fn pad(builder: &mut Builder) {
    let spare =
        |priority| Rule { priority, matches: Match::default(), program: ProgramId::NOTHING, source: Source::default() };
    let stage = builder.stage("spare");
    builder.stage_mut(stage).rules.extend((0..500).map(spare));
}

/// Ports 1 and 2, of which the first runs what `entry` returns.
pub fn device(entry: impl FnOnce(&mut Builder) -> Vec<Action>) -> Pipeline {
    let mut builder = Builder::default();
    let [first, _] = [1, 2].map(|number| builder.port(PortInfo::default(), number));
    pad(&mut builder);
    let actions = entry(&mut builder);
    let entry = builder.program(actions);
    builder.set_entry(first, entry);
    builder.finish().unwrap()
}

pub fn out(index: usize) -> Action {
    Action::output(PortId::listed(index))
}

/// Each rule has a priority, tests and actions.
pub fn table(rules: impl IntoIterator<Item = (u32, Vec<Test>, Vec<Action>)>) -> Pipeline {
    device(|builder| {
        let stage = builder.stage("table");
        for (priority, tests, actions) in rules {
            let (matches, program) = (Match::all(tests), builder.program(actions));
            builder.stage_mut(stage).rules.push(Rule { priority, matches, program, source: Source::default() });
        }
        vec![Action::Call(stage, Call::Inline)]
    })
}

pub fn pairs() -> [[PortId; 2]; 2] {
    [0, 1].map(|index| [PortId::listed(index); 2])
}

pub fn question<'a>(pipelines: [&'a Pipeline; 2], pairs: &'a [[PortId; 2]], coverage: &'a Coverage) -> Question<'a> {
    let detail = Detail { causes: 1, rows: 0, matches: 0 };
    Question { pipelines, pairs, coverage, detail, is_changed: &|_| false }
}

pub fn verdict_of(found: &Comparison) -> Verdict {
    match (found.differences.is_empty(), found.undecided.is_empty()) {
        (false, _) => Different,
        (true, false) => Inconclusive,
        (true, true) => Equivalent,
    }
}

/// The same both ways round, with and without the shortcuts.
#[track_caller]
pub fn verdict_in(coverage: &Coverage, before: &Pipeline, after: &Pipeline) -> Verdict {
    verdict_with(&pairs(), coverage, before, after)
}

#[track_caller]
pub fn compare_by(question: Question, method: Method) -> Result<Comparison, NoPackets> {
    compare_within(question, method, &Budget::default())
}

pub fn compare_briefly(question: Question) -> Result<Comparison, NoPackets> {
    compare_by(question, Method { shortcuts: Shortcuts::Brief, ..Method::default() })
}

pub fn compare_with(question: Question, intent: Intent) -> Result<Comparison, NoPackets> {
    compare_by(question, Method { intent, ..Method::default() })
}

pub fn verdict_with(pairs: &[[PortId; 2]], coverage: &Coverage, before: &Pipeline, after: &Pipeline) -> Verdict {
    let reversed = pairs.iter().map(|&[old, new]| [new, old]).collect_vec();
    let questions = [question([before, after], pairs, coverage), question([after, before], &reversed, coverage)];
    let answers = questions.into_iter().flat_map(|asked| {
        [Shortcuts::None, Shortcuts::Complete, Shortcuts::Brief]
            .map(|shortcuts| compare_by(asked, Method { shortcuts, ..Method::default() }))
    });
    answers.map(|found| verdict_of(&found.unwrap())).all_equal_value().unwrap()
}

#[track_caller]
pub fn verdict(before: &Pipeline, after: &Pipeline) -> Verdict {
    verdict_in(&Coverage::default(), before, after)
}

pub fn to(destination: u128) -> Vec<Test> {
    vec![Test::exact(Field::ETH_TYPE, eth_type::IPV4), Test::exact(Field::IP_DST, destination)]
}

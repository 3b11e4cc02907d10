//! Small compositions whose results are known.

use samefate_hsa::{
    Action, Builder, Call, Coverage, Detail, Field, FlatRule, Match, Pipeline, PortInfo, Question, Rule, Source, Test,
    compare, normal_form,
};

/// The first rule of each stage takes the first port's packets. The last stage sends them to port 3.
fn chain(stages: &[(Vec<Test>, Vec<Action>)]) -> Pipeline {
    let mut builder = Builder::default();
    let [first, _, last] = [1, 2, 3].map(|n| builder.port(PortInfo { name: n.to_string(), ..PortInfo::default() }, n));
    let mut next = Action::output(last);
    for (tests, actions) in stages.iter().rev() {
        let (stage, program) = (builder.stage("stage"), builder.program(actions.iter().cloned().chain([next])));
        builder.stage_mut(stage).rules.push(Rule {
            priority: 0,
            matches: Match::all(tests.clone()),
            program,
            source: Source::default(),
        });
        next = Action::Call(stage, Call::Inline);
    }
    let entry = builder.program([next]);
    builder.set_entry(first, entry);
    builder.finish().unwrap()
}

fn rules(pipeline: &Pipeline) -> Vec<FlatRule> {
    normal_form(pipeline, &Coverage::default(), pipeline.port_numbered(1), 100).unwrap().remove(0).rules
}

#[test]
fn the_normal_form_does_not_show_how_a_rewrite_was_written() {
    let from_one_host = Test::exact(Field::ETH_SRC, 7);
    let subnet = Test::masked(Field::PKT_MARK, 0x100, 0xffff_ff00);
    let whole = chain(&[(
        vec![from_one_host, subnet],
        vec![Action::set(Field::PKT_MARK, 0x105), Action::set(Field::ETH_SRC, 7)],
    )]);
    let low_octet = Action::Set { field: Field::PKT_MARK, value: 5, mask: 0xff };
    let in_parts = chain(&[(vec![subnet], vec![low_octet]), (vec![from_one_host], vec![])]);
    assert_eq!(rules(&whole), rules(&in_parts));
    assert_eq!(rules(&whole).len(), 2);
}

#[test]
fn swapped_fields_differ_only_if_they_can_be_unequal() {
    let swap = vec![
        Action::Push(Field::ETH_SRC.into()),
        Action::copy(Field::ETH_DST, Field::ETH_SRC),
        Action::Pop(Field::ETH_DST.into()),
    ];
    let differences = |tests: Vec<Test>| {
        let [before, after] = [vec![], swap.clone()].map(|actions| chain(&[(tests.clone(), actions)]));
        let pairs: Vec<_> = before.ports().map(|(port, _)| [port; 2]).collect();
        let (coverage, detail) = (Coverage::default(), Detail { causes: 4, rows: 4, matches: 4 });
        let found = compare(Question {
            pipelines: [&before, &after],
            pairs: &pairs,
            coverage: &coverage,
            detail,
            is_changed: &|_| false,
        })
        .unwrap();
        assert!(found.undecided.is_empty());
        found.differences
    };
    assert!(differences(vec![Test::exact(Field::ETH_SRC, 9), Test::exact(Field::ETH_DST, 9)]).is_empty());
    let [found] = &differences(vec![])[..] else { unreachable!("one difference") };
    assert!(found.packets.is_upper_bound);
    assert_ne!(found.example.header.get(Field::ETH_SRC), found.example.header.get(Field::ETH_DST));
}

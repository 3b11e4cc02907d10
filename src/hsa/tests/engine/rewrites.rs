//! Symbolic headers: what the composer may forget, what it must not, and when two rewrites are equal.

use samefate_hsa::{
    Action, Builder, Certainty, Coverage, Field, Key, Match, Opaque, Output, Pipeline, PortId, ProgramId, Slice,
    Source, Test, Variable, vlan,
};

use crate::devices::{device, out, to, verdict, verdict_in};
use crate::oracle::Verdict::{Different, Equivalent, Inconclusive};
use crate::sketch::opaque;

const REGISTER: Field = Field::register(0);

/// A lookup that does nothing. A run pauses there, and forgets what seems to have no reader.
fn pause(builder: &mut Builder) -> Action {
    builder.branch(Match::all(to(1)), ProgramId::NOTHING, ProgramId::NOTHING)
}

fn sending(actions: &[Action]) -> Pipeline {
    device(|builder| [&[pause(builder)], actions, &[out(1)]].concat())
}

#[test]
fn a_register_is_kept_for_every_kind_of_reader() {
    let copy = || Action::copy(REGISTER, Field::PKT_MARK);
    let verdict_on = |reader: &dyn Fn(&mut Builder) -> Vec<Action>| {
        let [before, after] = [1, 2].map(|value| {
            device(|builder| {
                [vec![Action::set(REGISTER, value), pause(builder)], reader(builder), vec![out(1)]].concat()
            })
        });
        verdict(&before, &after)
    };
    assert_eq!(verdict_on(&|_| vec![]), Equivalent);
    assert_eq!(verdict_on(&|_| vec![copy()]), Different);
    assert_eq!(verdict_on(&|_| vec![Action::Push(REGISTER.into()), Action::Pop(Field::PKT_MARK.into())]), Different);
    assert_eq!(verdict_on(&|builder| vec![Action::Choose([builder.program([copy()])].into())]), Different);
    let choice_in_a_stage = |builder: &mut Builder| {
        let choice = Action::Choose([builder.program([copy()])].into());
        let program = builder.program([choice]);
        vec![builder.branch(Match::default(), program, program)]
    };
    assert_eq!(verdict_on(&choice_in_a_stage), Different);
    let number = Slice::new(REGISTER, 0, 16).unwrap();
    assert_eq!(verdict_on(&|_| vec![Action::OutputTo { number, unless_ingress: false }]), Different);
    assert_eq!(
        verdict_on(&|builder| vec![builder.opaque(Opaque { reads: vec![REGISTER], ..opaque(0) })]),
        Inconclusive
    );
}

#[test]
fn the_ingress_port_is_kept_for_a_write_to_part_of_it() {
    let (from, to) = (Slice::new(REGISTER, 0, 1).unwrap(), Slice::new(Field::IN_PORT, 4, 1).unwrap());
    let unless_ingress = Action::Output(Output { port: PortId::listed(0), unless_ingress: true, interface: None });
    let set = Action::Set { field: Field::IN_PORT, value: 0, mask: to.mask() };
    for write in [vec![Action::Copy { from, to }], vec![Action::Push(from), Action::Pop(to)], vec![set]] {
        let held_back = sending(&[write, vec![unless_ingress.clone()]].concat());
        assert_eq!(verdict(&held_back, &sending(&[])), Equivalent);
    }
    let sampling = device(|builder| {
        let zero = Variable::boolean(
            samefate_hsa::Key::new("bit"),
            "bit".into(),
            ["0", "1"],
            Certainty::EveryValue,
            Source::default(),
        );
        let variable = builder.variable(Variable { values: zero.values[..1].to_vec(), ..zero });
        vec![pause(builder), Action::Sample { variable, to }, unless_ingress.clone(), out(1)]
    });
    assert_eq!(verdict(&sampling, &sending(&[])), Equivalent);
}

#[test]
fn a_tag_that_is_not_present_does_not_leave_and_nor_does_the_one_under_it() {
    let (tag, inner) = (|value| Action::set(Field::VLAN, value), Action::set(Field::INNER_VLAN, vlan::PRESENT | 7));
    assert_eq!(verdict(&sending(&[tag(5), inner.clone()]), &sending(&[tag(0)])), Equivalent);
    assert_eq!(verdict(&sending(&[tag(vlan::PRESENT), inner.clone()]), &sending(&[tag(vlan::PRESENT)])), Different);
    let id = Action::Set { field: Field::VLAN, value: 5, mask: vlan::ID };
    for write in [inner, id] {
        let in_frames = |tag| {
            let packets = Match::all([Test::masked(Field::VLAN, tag, vlan::PRESENT)]);
            verdict_in(
                &Coverage { packets, ..Coverage::default() },
                &sending(std::slice::from_ref(&write)),
                &sending(&[]),
            )
        };
        assert_eq!([0, vlan::PRESENT].map(in_frames), [Equivalent, Different]);
    }
}

#[test]
fn a_copy_that_may_never_happen_leaves_a_doubt() {
    let copying = |actions: Vec<Action>| {
        device(|builder| {
            let state = Variable::boolean(
                Key::new("key"),
                "state".into(),
                ["off", "on"],
                Certainty::Unknown,
                Source::default(),
            );
            let (is_on, copy) = (Test::exact(builder.variable(state).field(), 1), builder.program(actions));
            vec![builder.branch(Match::all([is_on]), copy, ProgramId::NOTHING), out(1)]
        })
    };
    assert_eq!(verdict(&copying(vec![Action::copy(Field::ETH_DST, Field::ETH_SRC)]), &copying(vec![])), Inconclusive);
}

#[test]
fn any_opaque_action_that_sends_may_make_up_for_a_copy() {
    let before = device(|builder| {
        vec![builder.opaque(Opaque { key: Key::new("gone"), ..opaque(1) }), builder.opaque(opaque(1)), out(0)]
    });
    let after = device(|builder| vec![Action::set(Field::PKT_MARK, 1), builder.opaque(opaque(1)), out(1)]);
    assert_eq!(verdict(&before, &after), Inconclusive);
}

#[test]
fn headers_are_equal_only_where_all_their_fields_are() {
    let within = |tests: &[Test], before: &[Action], after: &[Action]| {
        let packets = Match::all(to(1).into_iter().chain(tests.iter().copied()));
        verdict_in(&Coverage { packets, ..Coverage::default() }, &sending(before), &sending(after))
    };
    let writes = [Field::IP_SRC, Field::PKT_MARK].map(|field| Action::set(field, 1));
    let holding = |[source, mark]: [u128; 2]| [Test::exact(Field::IP_SRC, source), Test::exact(Field::PKT_MARK, mark)];
    assert_eq!(
        [[1, 1], [0, 1], [1, 0]].map(|values| within(&holding(values), &writes, &[])),
        [Equivalent, Different, Different]
    );
    let with_ttl = |ttl| within(&[Test::exact(Field::TTL, ttl)], &[Action::DecTtl], &[Action::set(Field::TTL, 8)]);
    assert_eq!([9, 10].map(with_ttl), [Equivalent, Different]);
}

#[test]
fn choices_are_equal_only_if_each_has_its_like() {
    let choosing = |ports: &[usize], marked: &[usize]| {
        device(|builder| {
            let mark = |port| marked.contains(&port).then(|| Action::set(Field::PKT_MARK, 1));
            let options = ports.iter().map(|&port| builder.program(mark(port).into_iter().chain([out(port)])));
            vec![Action::Choose(options.collect())]
        })
    };
    let marked = Coverage { packets: Match::all([Test::exact(Field::PKT_MARK, 1)]), ..Coverage::default() };
    assert_eq!(verdict_in(&marked, &choosing(&[0, 1], &[]), &choosing(&[0, 1], &[0, 1])), Equivalent);
    assert_eq!(verdict_in(&marked, &choosing(&[0, 1], &[]), &choosing(&[1], &[1])), Different);
}

#[test]
fn a_mask_with_gaps_is_not_set_aside_for_lying_outside_the_scope() {
    let odd = |port| {
        device(|builder| {
            let send = builder.program([out(port)]);
            vec![builder.branch(Match::all([Test::masked(Field::IP_DST, 1, 1)]), send, ProgramId::NOTHING)]
        })
    };
    let within = |low, high| {
        let packets = Match::all([Test::range(Field::IP_DST, low, high)]);
        verdict_in(&Coverage { packets, ..Coverage::default() }, &odd(0), &odd(1))
    };
    assert_eq!([within(4, 5), within(4, 4)], [Different, Equivalent]);
}

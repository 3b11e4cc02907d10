//! Verdicts in corners that random sketches don't reach: ties, limits, symbolic MACs and renumbered ports.

use std::time::Instant;

use itertools::Itertools;
use samefate_hsa::{
    Action, Budget, Builder, Call, Coverage, Doubt, Exhausted, Field, MAX_DEPTH, MAX_LOOKUPS, Match, Method, Output,
    Pipeline, PortId, PortInfo, ProgramId, Rule, Scope, Shortcuts, Slot, Source, Test, Word, compare, compare_within,
    eth_type, proto,
};

use crate::devices::{
    compare_briefly, device, out, pairs, question, table, to, verdict, verdict_in, verdict_of, verdict_with,
};
use crate::oracle::Verdict::{Different, Equivalent, Inconclusive};
use crate::sketch::opaque;

#[test]
fn a_tie_goes_the_same_way_only_while_its_rules_are_unchanged() {
    let tie = |priorities: [u32; 2], more: Option<(u32, Vec<Test>, Vec<Action>)>| {
        let tied = [(priorities[0], to(1), vec![out(0)]), (priorities[1], to(1)[..1].to_vec(), vec![out(1)])];
        table(tied.into_iter().chain(more))
    };
    let plain = tie([5, 5], None);
    for priority in [4, 5, 6] {
        assert_eq!(verdict(&plain, &tie([5, 5], Some((priority, to(2), vec![out(1)])))), Equivalent);
    }
    assert_eq!(verdict(&plain, &tie([5, 5], Some((4, to(1), vec![out(1)])))), Equivalent);
    assert_eq!(verdict(&plain, &tie([5, 5], Some((5, to(1), vec![])))), Inconclusive);
    for priorities in [[6, 5], [5, 6], [7, 7]] {
        assert_eq!(verdict(&plain, &tie(priorities, None)), Inconclusive, "{priorities:?}");
    }
    assert_eq!(verdict(&plain, &tie([5, 5], Some((6, to(1), vec![Action::Local])))), Different);
}

/// Sends the packet from within this many nested steps.
fn nested(depth: u16, step: impl Fn(&mut Builder, Vec<Action>) -> Vec<Action>) -> Pipeline {
    device(|builder| (0..depth).fold(vec![out(1)], |inner, _| step(builder, inner)))
}

fn lookup(builder: &mut Builder, actions: Vec<Action>, deepens: bool) -> Action {
    let stage = builder.stage("lookup");
    builder.stage_mut(stage).miss = builder.program(actions);
    Action::Call(stage, Call::Table { deepens, as_port: None })
}

#[test]
fn a_packet_is_dropped_exactly_past_the_limits_of_depth_and_lookups() {
    let (sends, drops) = (device(|_| vec![out(1)]), device(|_| vec![]));
    let resubmit = |builder: &mut Builder, inner| vec![lookup(builder, inner, true)];
    let bucket = |builder: &mut Builder, inner: Vec<Action>| vec![Action::Scope(Scope::Bucket, builder.program(inner))];
    assert_eq!(verdict(&nested(MAX_DEPTH, resubmit), &sends), Equivalent);
    assert_eq!(verdict(&nested(MAX_DEPTH + 1, resubmit), &drops), Equivalent);
    assert_eq!(verdict(&nested(MAX_DEPTH, bucket), &sends), Equivalent);
    assert_eq!(verdict(&nested(MAX_DEPTH + 1, bucket), &drops), Equivalent);
    let both = |builder: &mut Builder, inner| {
        let inner = bucket(builder, inner);
        resubmit(builder, inner)
    };
    assert_eq!(verdict(&nested(MAX_DEPTH / 2 + 1, both), &drops), Equivalent);
    let deferred = |depth| {
        device(|builder| {
            let deep = (0..depth).fold(vec![out(1)], |inner, _| bucket(builder, inner));
            let defer = Action::Defer(Slot::Final(0), builder.program(deep));
            let run = (depth..=MAX_DEPTH).fold(vec![Action::RunDeferred], |inner, _| resubmit(builder, inner));
            [vec![defer], run].concat()
        })
    };
    assert_eq!([20, 50].map(|depth| verdict(&deferred(depth), &drops)), [Equivalent; 2]);

    let looping = |scope| {
        device(|builder| {
            let stage = builder.stage("loop");
            let again = builder.program([Action::Call(stage, Call::Table { deepens: true, as_port: None })]);
            builder.stage_mut(stage).miss = again;
            vec![out(1), Action::Scope(scope, again)]
        })
    };
    let found = compare_briefly(question([&looping(Scope::Clone); 2], &pairs(), &Coverage::default())).unwrap();
    assert_eq!(found.loops.len(), 1);
    assert_eq!(verdict(&looping(Scope::Clone), &drops), Equivalent);
    assert_eq!(verdict(&looping(Scope::Recirculate), &sends), Equivalent);

    let in_turn = |count: u16, deepens| {
        device(|builder| {
            let empty = lookup(builder, vec![], deepens);
            let calls = vec![lookup(builder, vec![empty; 63], false); usize::from(MAX_LOOKUPS / 64 - 1)];
            [vec![out(1)], calls, vec![lookup(builder, vec![], deepens); usize::from(count - (MAX_LOOKUPS - 64))]]
                .concat()
        })
    };
    let deferred_lookups = device(|builder| {
        let empty = lookup(builder, vec![], false);
        let calls = builder.program(vec![empty; usize::from(MAX_LOOKUPS / 2 + 1)]);
        let round = [Action::Defer(Slot::Final(0), calls), Action::RunDeferred];
        let twice = builder.program([round.clone(), round].concat());
        vec![out(1), Action::Scope(Scope::Clone, twice)]
    });
    assert_eq!(verdict(&deferred_lookups, &drops), Equivalent);
    assert_eq!(verdict(&in_turn(MAX_LOOKUPS, true), &sends), Equivalent);
    assert_eq!(verdict(&in_turn(MAX_LOOKUPS + 1, false), &drops), Equivalent);
}

#[test]
fn deferred_actions_count_towards_the_limits_wherever_and_however_often_they_run() {
    let drops = device(|_| vec![]);
    let run_twice = device(|builder| {
        let empty = lookup(builder, vec![], false);
        let calls = builder.program(vec![empty; usize::from(MAX_LOOKUPS / 2 + 1)]);
        let in_a_clone = Action::Scope(Scope::Clone, builder.program([Action::RunDeferred]));
        vec![out(1), Action::Defer(Slot::Final(0), calls), in_a_clone, Action::RunDeferred]
    });
    assert_eq!(verdict(&run_twice, &drops), Equivalent);
    for buckets in [2, MAX_DEPTH / 2, MAX_DEPTH - 1] {
        let deep = device(|builder| {
            let bucket = |inner, _| Action::Scope(Scope::Bucket, builder.program([inner]));
            let body = (0..buckets).fold(out(1), bucket);
            let defer = Action::Defer(Slot::Final(0), builder.program([body]));
            vec![defer, (buckets..=MAX_DEPTH).fold(Action::RunDeferred, |inner, _| lookup(builder, vec![inner], true))]
        });
        assert_eq!(verdict(&deep, &drops), Equivalent, "{buckets} buckets");
    }
}

#[test]
fn either_limit_ends_a_walk_on_a_device_whose_every_port_runs_into_it() {
    let on_every_port = |entry: &dyn Fn(&mut Builder) -> Vec<Action>| {
        let mut builder = Builder::default();
        let actions = entry(&mut builder);
        let entry = builder.program(actions);
        builder.set_other_ports(entry);
        builder.finish().unwrap()
    };
    let deep = on_every_port(&|builder| {
        (0..=MAX_DEPTH).fold(vec![Action::Local], |inner, _| vec![lookup(builder, inner, true)])
    });
    let long = on_every_port(&|builder| {
        let empty = lookup(builder, vec![], false);
        [vec![Action::Local], vec![lookup(builder, vec![empty; 64], false); usize::from(MAX_LOOKUPS / 64)]].concat()
    });
    for limited in [deep, long] {
        assert_eq!(verdict_with(&[], &Coverage::default(), &limited, &on_every_port(&|_| vec![])), Equivalent);
    }
}

#[test]
fn a_copy_back_to_the_ingress_port_is_no_copy_to_another_port() {
    let sending = |action: &Action| {
        let mut builder = Builder::default();
        let entry = builder.program([action.clone()]);
        builder.set_other_ports(entry);
        builder.finish().unwrap()
    };
    let back = sending(&Action::OutputTo { number: Field::IN_PORT.into(), unless_ingress: false });
    let to_five = sending(&Action::output(PortId::unlisted(5)));
    let from = |number| Coverage { ingress: Some(PortId::unlisted(number)), ..Coverage::default() };
    assert_eq!([5, 6].map(|number| verdict_with(&[], &from(number), &back, &to_five)), [Equivalent, Different]);
}

/// A device that is linked to itself. It counts laps in the source MAC up to the last, and from then on runs `each_lap`.
fn ring(each_lap: &[Action], last_source: u128) -> Pipeline {
    device(|builder| {
        builder.watch_for_loops(opaque(2), false);
        let stage = builder.stage("device");
        let again = builder.program([Action::Call(stage, Call::Inline)]);
        let mut add = |tests: Vec<Test>, actions: Vec<Action>| {
            let (matches, program) = (Match::all(tests), builder.program(actions));
            builder.stage_mut(stage).rules.push(Rule { priority: 0, matches, program, source: Source::default() });
        };
        let hop = Action::Scope(Scope::Hop, again);
        for lap in 0..last_source {
            add(vec![Test::exact(Field::ETH_SRC, lap)], vec![Action::set(Field::ETH_SRC, lap + 1), hop.clone()]);
        }
        add(vec![Test::exact(Field::ETH_SRC, last_source)], [each_lap, &[hop]].concat());
        vec![Action::set(Field::ETH_SRC, 0), Action::Call(stage, Call::Inline)]
    })
}

#[test]
fn a_loop_between_devices_is_a_drop_unless_it_sends_copies_and_a_long_path_is_no_loop() {
    let drops = device(|_| vec![]);
    let found = compare(question([&ring(&[], 3), &drops], &pairs(), &Coverage::default())).unwrap();
    assert_eq!((verdict_of(&found), found.loops.len()), (Equivalent, 1));
    let found = compare_briefly(question([&ring(&[], 3); 2], &pairs(), &Coverage::default())).unwrap();
    assert_eq!(found.loops.len(), 1);
    assert_eq!(verdict(&ring(&[out(1)], 3), &drops), Inconclusive);
    let sends = device(|_| vec![Action::set(Field::ETH_SRC, 50), out(1)]);
    assert_eq!(verdict(&ring(&[out(1), Action::Exit], 50), &sends), Equivalent);
}

#[test]
fn a_mac_that_is_not_known_equals_only_itself() {
    let symbol = |hop| {
        let hop = [Action::set(Field::NEXT_HOP_FAMILY, 4), Action::set(Field::NEXT_HOP, hop)];
        device(|_| [&hop[..], &[Action::set(Field::ETH_DST, 0), out(1)]].concat())
    };
    let given = |port| device(|_| vec![Action::set(Field::ETH_DST, 7), out(port)]);
    assert_eq!(verdict(&symbol(1), &symbol(1)), Equivalent);
    assert_eq!(verdict(&symbol(1), &symbol(2)), Different);
    assert_eq!(verdict(&symbol(1), &given(1)), Inconclusive);
    assert_eq!(verdict(&symbol(1), &given(0)), Different);
    assert_eq!(verdict(&symbol(1), &device(|_| vec![out(1)])), Different);
    let writes = [
        vec![Action::set(Field::NEXT_HOP_FAMILY, 4), Action::set(Field::ETH_DST, 0)],
        vec![Action::set(Field::ETH_DST, 7)],
    ];
    let [old, new] = writes.each_ref().map(|writes| {
        device(|builder| {
            [&writes[..], &[Action::Choose([0, 1].map(|port| builder.program([out(port)])).into())]].concat()
        })
    });
    assert_eq!(verdict(&old, &new), Inconclusive);
    let one_of_two = |side: usize, last| {
        device(|builder| {
            vec![Action::Choose(
                [builder.program([&writes[side][..], &[out(0)]].concat()), builder.program([last])].into(),
            )]
        })
    };
    assert_eq!(verdict(&one_of_two(0, out(1)), &one_of_two(1, out(1))), Inconclusive);
    assert_eq!(verdict(&one_of_two(0, out(1)), &one_of_two(1, Action::Local)), Different);
    // What an opaque action sends for one MAC and not for the other could make up for the copy.
    let [old, new] =
        [0, 1].map(|side| device(|builder| [&writes[side][..], &[builder.opaque(opaque(1)), out(side)]].concat()));
    assert_eq!(verdict(&old, &new), Inconclusive);
    let without_macs = Coverage { ignored: [Word::Mac].into(), ..Coverage::default() };
    assert_eq!(verdict_in(&without_macs, &symbol(1), &given(1)), Equivalent);
}

#[test]
fn a_rewrite_counts_only_in_packets_that_have_the_field() {
    let writing = |protocol, writes: &[(Field, u128)]| {
        let tests = vec![Test::exact(Field::ETH_TYPE, eth_type::IPV6), Test::exact(Field::PROTO, protocol)];
        table([(1, tests, writes.iter().map(|&(field, value)| Action::set(field, value)).chain([out(1)]).collect())])
    };
    let port = [(Field::DST_PORT, 1)];
    assert_eq!(verdict(&writing(proto::TCP, &port), &writing(proto::TCP, &[])), Different);
    assert_eq!(verdict(&writing(proto::ICMPV6, &port), &writing(proto::ICMPV6, &[])), Equivalent);

    let echo = |writes: &[(Field, u128)]| {
        let fields = [(Field::ETH_TYPE, eth_type::IPV6), (Field::PROTO, proto::ICMPV6), (Field::ICMP_TYPE, 128)];
        let actions = writes.iter().map(|&(field, value)| Action::set(field, value)).chain([out(1)]);
        table([(1, fields.map(|(field, value)| Test::exact(field, value)).to_vec(), actions.collect())])
    };
    let (target, solicit) = ((Field::ND_TARGET, 1), (Field::ICMP_TYPE, 135));
    assert_eq!(verdict(&echo(&[target]), &echo(&[])), Equivalent);
    assert_eq!(verdict(&echo(&[solicit, target]), &echo(&[solicit])), Different);
    assert_eq!(verdict(&echo(&[solicit, port[0]]), &echo(&[solicit])), Equivalent);
}

#[test]
fn a_changed_setting_or_a_deadline_leaves_the_verdict_open() {
    let with = |key| {
        device(|builder| {
            builder.setting(opaque(key));
            vec![out(1)]
        })
    };
    assert_eq!(verdict(&with(0), &with(0)), Equivalent);
    assert_eq!(verdict(&with(0), &with(1)), Inconclusive);
    let (pipeline, pairs, coverage) = (with(0), pairs(), Coverage::default());
    let budget = Budget::default().until(Some(Instant::now()));
    let late = compare_within(question([&pipeline; 2], &pairs, &coverage), Method::default(), &budget);
    assert!(matches!(late.unwrap().undecided[0].doubt, Doubt::TooSlow { done: 0, ports: 2 }));
}

#[test]
fn a_cancelled_comparison_is_never_a_proof() {
    let (pipeline, pairs, coverage) = (device(|_| vec![out(1)]), pairs(), Coverage::default());
    for shortcuts in [Shortcuts::None, Shortcuts::Complete, Shortcuts::Brief] {
        let method = Method { shortcuts, ..Method::default() };
        let (same, budget) = (question([&pipeline; 2], &pairs, &coverage), Budget::default());
        assert!(compare_within(same, method, &budget).unwrap().undecided.is_empty());
        budget.until(None).cancel();
        assert_eq!(budget.check(), Err(Exhausted::Cancelled));
        let found = compare_within(same, method, &budget).unwrap();
        assert_eq!(found.undecided[0].doubt, Doubt::TooSlow { done: 0, ports: 2 });
    }
}

/// Every port number exists. What arrives on any but `from` is dropped.
fn open_switch(from: u16, to: u16) -> Pipeline {
    let mut builder = Builder::default();
    let output = Output { port: PortId::unlisted(to), unless_ingress: true, interface: None };
    let [send, drop] = [vec![Action::Output(output)], vec![]].map(|actions| builder.program(actions));
    let branch = builder.branch(Match::all([Test::exact(Field::IN_PORT, from.into())]), send, drop);
    let entry = builder.program([branch]);
    builder.set_other_ports(entry);
    builder.finish().unwrap()
}

#[test]
fn ports_are_compared_as_they_are_paired_and_only_those_in_scope() {
    let ask = |after: Pipeline, pairs: &[[u16; 2]], ingress: Option<u16>| {
        let pairs = pairs.iter().map(|pair| pair.map(PortId::unlisted)).collect_vec();
        let coverage = Coverage { ingress: ingress.map(PortId::unlisted), ..Coverage::default() };
        verdict_of(&compare(question([&open_switch(1, 2), &after], &pairs, &coverage)).unwrap())
    };
    assert_eq!(ask(open_switch(1, 2), &[], None), Equivalent);
    assert_eq!(ask(open_switch(1, 3), &[], None), Different);
    assert_eq!(ask(open_switch(5, 6), &[[1, 5], [2, 6]], None), Equivalent);
    assert_eq!(ask(open_switch(1, 2), &[[1, 5]], None), Different);
    assert_eq!(ask(open_switch(1, 2), &[[2, 6]], None), Different);
    assert_eq!(ask(open_switch(1, 3), &[], Some(1)), Different);
    assert_eq!(ask(open_switch(1, 3), &[], Some(4)), Equivalent);
    assert_eq!(ask(open_switch(5, 3), &[[1, 5], [2, 6]], Some(1)), Different);
    assert_eq!(ask(open_switch(5, 3), &[[1, 5], [2, 6]], Some(2)), Equivalent);
}

#[test]
fn a_port_to_the_cpu_is_left_out_with_control_and_an_unlisted_port_is_no_listed_one() {
    let switch = |is_open: bool, exit: PortId| {
        let mut builder = Builder::default();
        let ports = [1, 2].map(|number| builder.port(PortInfo { control: number == 1, ..PortInfo::default() }, number));
        let entry = builder.program([Action::output(exit)]);
        builder.set_entry(ports[0], entry);
        if is_open {
            builder.set_other_ports(ProgramId::NOTHING);
        }
        builder.finish().unwrap()
    };
    let [back, onward] = [0, 1].map(|index| switch(false, PortId::listed(index)));
    assert_eq!(verdict(&back, &onward), Different);
    assert_eq!(
        verdict_in(&Coverage { ignored: [Word::Control].into(), ..Coverage::default() }, &back, &onward),
        Equivalent
    );
    // The comparator numbers paired ports downwards from the highest.
    assert_eq!(verdict(&switch(true, PortId::unlisted(u16::MAX)), &back), Different);
}

#[test]
fn a_scope_with_no_packet_is_refused() {
    let pipeline = device(|_| vec![out(1)]);
    let nothing = Coverage { packets: Match::default().and_any([]), ..Coverage::default() };
    assert!(compare(question([&pipeline; 2], &pairs(), &nothing)).is_err());
}

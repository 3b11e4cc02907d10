//! Random pipelines over a header so small that every packet can be tried.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use samefate_hsa::{
    Action, Builder, Call, Certainty, Field, Header, Influence, Key, Match, Opaque, Output, Pipeline, PortId, PortInfo,
    ProgramId, Rule, Scope, Slice, Slot, Source, StageId, Test, Variable, VariableId, Walk, eth_type, trace, vlan,
};

pub const PORTS: usize = 3;
const STAGES: usize = 3;
const INFLUENCES: [Influence; 4] = [Influence::Observes, Influence::Sends, Influence::Decides, Influence::Observes];
const SMALL: [Field; 4] = [Field::IP_DST, Field::IP_SRC, Field::IN_PORT, Field::register(0)];

/// An action, with ports and stages as plain numbers.
#[derive(Clone, Debug)]
pub enum Step {
    Plain(Action),
    Output(usize, bool),
    Call(usize, bool),
    Scope(Scope, Vec<Step>),
    Choose(Vec<Vec<Step>>),
    Defer(Slot, Vec<Step>),
    Resubmit(usize, Option<u16>),
    /// Its key, which also picks its influence.
    Opaque(usize),
    Sample(Slice),
}

/// What a sketch holds besides the plain steps. None has a loop, since a random one soon outgrows the engine's limits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Plain,
    Rewrites,
    OpenPorts,
    Resubmits,
    Hops,
    Unknowns,
}

#[derive(Clone, Debug)]
pub struct Sketch {
    /// Each has its first rule on top.
    pub stages: Vec<Vec<(Vec<Test>, Vec<Step>)>>,
    pub style: Style,
    pub certainty: Certainty,
}

/// The one variable of every sketch.
fn declare(builder: &mut Builder, certainty: Certainty) -> VariableId {
    builder.variable(Variable::boolean(
        samefate_hsa::Key::new("clock"),
        "clock".into(),
        ["off", "on"],
        certainty,
        Source::default(),
    ))
}

fn bit(field: Field, offset: u8) -> Slice {
    Slice::new(field, offset, 1).unwrap()
}

fn special_step(rng: &mut Rng, style: Style, stage: usize) -> Step {
    let some_bits = |rng: &mut Rng| low_bits_of(rng, &[Field::IP_DST, Field::IP_SRC, Field::register(0)], 1);
    let copy = |from, to| Step::Plain(Action::Copy { from, to });
    let later = |rng: &mut Rng| Step::Call(rng.usize(stage + 1..=STAGES), true);
    match (style, rng.u8(..10)) {
        (Style::Rewrites, 0) => copy(bit(Field::TTL, rng.u8(..2)), some_bits(rng)),
        (Style::Rewrites, 1) => copy(some_bits(rng), bit(Field::TTL, rng.u8(..2))),
        (Style::Rewrites, 2) => Step::Plain(Action::set(Field::TTL, rng.u128(..4))),
        (Style::Rewrites, 3) => copy(some_bits(rng), bit(Field::VLAN, [0, 12][rng.usize(..2)])),
        (Style::Rewrites, 4) => Step::Plain(Action::copy(Field::VLAN, Field::INNER_VLAN)),
        (Style::Rewrites, 5) => Step::Plain(Action::set(Field::ETH_DST, rng.u128(..2))),
        (Style::Rewrites, 6) => Step::Plain(Action::Local),
        (Style::Rewrites, 7) => Step::Scope(Scope::Recirculate, vec![later(rng)]),
        (Style::Rewrites, _) => Step::Plain(Action::DecTtl),
        (Style::OpenPorts, kind) => {
            let number = if kind < 4 { Field::IN_PORT.into() } else { low_bits_of(rng, &SMALL[..2], 2) };
            Step::Plain(Action::OutputTo { number, unless_ingress: rng.bool() })
        }
        (Style::Resubmits, _) => Step::Resubmit(rng.usize(stage + 1..=STAGES), rng.bool().then(|| rng.u16(1..4))),
        (Style::Hops, _) => Step::Scope(Scope::Hop, vec![later(rng)]),
        (_, 0..=2) => Step::Sample(some_bits(rng)),
        _ => Step::Opaque(rng.usize(..INFLUENCES.len())),
    }
}

fn low_bits_of(rng: &mut Rng, fields: &[Field], width: u8) -> Slice {
    Slice::new(fields[rng.usize(..fields.len())], rng.u8(..=2 - width), width).unwrap()
}

fn random_step(rng: &mut Rng, style: Style, stage: usize, depth: u8) -> Step {
    if style != Style::Plain && rng.u8(..4) == 0 {
        return special_step(rng, style, stage);
    }
    let steps = |rng: &mut Rng| (0..rng.usize(1..3)).map(|_| random_step(rng, style, stage, depth + 1)).collect();
    let width = rng.u8(1..=2);
    // Part of a port number that could be any has too many values to try.
    let written = if style == Style::OpenPorts { &[SMALL[0], SMALL[1], SMALL[3]][..] } else { &SMALL };
    match rng.u8(..if depth < 2 { 22 } else { 17 }) {
        0..=4 => Step::Output(rng.usize(..PORTS), rng.bool()),
        5..=8 if stage + 1 < STAGES => Step::Call(rng.usize(stage + 1..STAGES), rng.bool()),
        5..=10 => Step::Plain(Action::Set {
            field: written[rng.usize(..written.len())],
            value: rng.u128(..4),
            mask: rng.u128(1..4),
        }),
        11 => Step::Plain(Action::Copy { from: low_bits_of(rng, &SMALL, width), to: low_bits_of(rng, written, width) }),
        12 => Step::Plain(Action::DecTtl),
        13 => Step::Plain(Action::set(Field::VLAN, [0, vlan::PRESENT | 5][rng.usize(..2)])),
        14 => Step::Plain([Action::Controller, Action::Exit, Action::ClearDeferred][rng.usize(..3)].clone()),
        15 => Step::Plain(Action::Push(low_bits_of(rng, &SMALL, width))),
        16 => Step::Plain(Action::Pop(low_bits_of(rng, written, width))),
        17 | 18 => Step::Scope([Scope::Bucket, Scope::Clone, Scope::Link][rng.usize(..3)], steps(rng)),
        19 => Step::Choose(vec![steps(rng), steps(rng)]),
        _ => Step::Defer([Slot::Once(0), Slot::Write, Slot::Final(0)][rng.usize(..3)], steps(rng)),
    }
}

fn random_rule(rng: &mut Rng, style: Style, stage: usize) -> (Vec<Test>, Vec<Step>) {
    let test = |rng: &mut Rng| match rng.u8(..8) {
        0 => Test::range(Field::TTL, 0, rng.u128(..3)),
        1 => Test::masked(Field::VLAN, rng.u128(..2) * vlan::PRESENT, vlan::PRESENT),
        2 => Test::range(SMALL[rng.usize(..2)], rng.u128(..4), rng.u128(1..6)),
        3 => Test::exact(SMALL[rng.usize(..2)], rng.u128(..5)),
        4 | 5 if style == Style::Unknowns => {
            Test::exact(declare(&mut Builder::default(), Certainty::Zero).field(), rng.u128(..2))
        }
        _ => Test::masked(SMALL[rng.usize(..4)], rng.u128(..4), rng.u128(1..4)),
    };
    (
        (0..rng.usize(..3)).map(|_| test(rng)).collect(),
        (0..rng.usize(..4)).map(|_| random_step(rng, style, stage, 0)).collect(),
    )
}

impl Sketch {
    pub fn random(rng: &mut Rng) -> Sketch {
        Sketch::in_style(rng, Style::Plain)
    }

    pub fn in_style(rng: &mut Rng, style: Style) -> Sketch {
        let mut rules = |stage| (0..rng.usize(1..5)).map(|_| random_rule(rng, style, stage)).collect_vec();
        let mut stages = (0..STAGES).map(&mut rules).collect_vec();
        // Few random packets would get past the first stage, or leave at all.
        for (stage, rules) in stages.iter_mut().enumerate().filter(|_| style != Style::Plain) {
            rules.iter_mut().filter(|_| rng.bool()).for_each(|rule| rule.1.push(Step::Call(stage + 1, true)));
        }
        let certainty = [Certainty::EveryValue, Certainty::Zero, Certainty::Unknown][rng.usize(..3)];
        Sketch { stages, style, certainty }
    }

    pub fn edited(&self, rng: &mut Rng) -> Sketch {
        let (mut edited, style) = (self.clone(), self.style);
        let stage = rng.usize(..STAGES);
        let (rules, new) = (&mut edited.stages[stage], random_rule(rng, style, stage));
        let at = rng.usize(..rules.len());
        match rng.u8(..6) {
            0 => drop(rules.remove(at)),
            1 => rules.insert(at, new),
            5 => rules.rotate_left(at),
            2 => rules[at].0 = new.0,
            3 => rules[at].1.push(random_step(rng, style, stage, 0)),
            _ => rules[at].1.reverse(),
        }
        edited
    }

    pub fn build(&self) -> Pipeline {
        self.build_as(false)
    }

    pub fn build_as(&self, is_large: bool) -> Pipeline {
        let mut builder = Builder::default();
        declare(&mut builder, self.certainty);
        let ports = (1..=PORTS as u16)
            .map(|n| builder.port(PortInfo { name: n.to_string(), ..PortInfo::default() }, n))
            .collect_vec();
        let stages = (0..=STAGES).map(|stage| builder.stage(format!("stage {stage}"))).collect_vec();
        builder.stage_mut(stages[STAGES]).miss = builder.program([Action::output(ports[1])]);
        if is_large {
            crate::devices::pad(&mut builder);
        }
        for (&stage, rules) in stages.iter().zip(&self.stages) {
            for ((tests, steps), priority) in rules.iter().rev().zip(0..) {
                let program = program(&mut builder, steps, &ports, &stages);
                let rule =
                    Rule { priority, matches: Match::all(tests.clone()), program, source: Source::implied("a rule") };
                builder.stage_mut(stage).rules.push(rule);
            }
        }
        let entry = builder.program([Action::Call(stages[0], Call::Inline), Action::RunDeferred]);
        ports.iter().for_each(|&port| builder.set_entry(port, entry));
        match self.style {
            Style::OpenPorts => builder.set_other_ports(entry),
            Style::Hops => builder.watch_for_loops(opaque(2), true),
            _ => {}
        }
        builder.finish().unwrap()
    }
}

pub fn opaque(key: usize) -> Opaque {
    let reads = if key == 3 { vec![Field::register(0)] } else { vec![] };
    Opaque { key: Key::new(key), why: key.to_string(), source: Source::default(), reads, influence: INFLUENCES[key] }
}

fn program(builder: &mut Builder, steps: &[Step], ports: &[PortId], stages: &[StageId]) -> ProgramId {
    let actions = steps.iter().map(|step| match step {
        Step::Plain(action) => action.clone(),
        Step::Output(port, unless_ingress) => {
            Action::Output(Output { port: ports[*port], unless_ingress: *unless_ingress, interface: None })
        }
        Step::Call(stage, true) => Action::Call(stages[*stage], Call::Inline),
        Step::Call(stage, false) => Action::Call(stages[*stage], Call::Table { deepens: false, as_port: None }),
        Step::Resubmit(stage, as_port) => {
            Action::Call(stages[*stage], Call::Table { deepens: true, as_port: *as_port })
        }
        Step::Opaque(key) => builder.opaque(opaque(*key)),
        Step::Sample(to) => Action::Sample { variable: declare(builder, Certainty::Zero), to: *to },
        Step::Scope(scope, body) => Action::Scope(*scope, program(builder, body, ports, stages)),
        Step::Choose(options) => {
            Action::Choose(options.iter().map(|option| program(builder, option, ports, stages)).collect())
        }
        Step::Defer(slot, body) => Action::Defer(*slot, program(builder, body, ports, stages)),
    });
    let actions = actions.collect_vec();
    builder.program(actions)
}

/// The packets of [`space`], as a match.
pub fn space_as_match() -> Match {
    let fixed = Field::inputs().map(|field| match field {
        Field::ETH_TYPE => Test::exact(field, eth_type::IPV4),
        Field::IP_DST | Field::IP_SRC => Test::range(field, 0, 3),
        Field::TTL => Test::range(field, 1, 4),
        Field::VLAN => Test::masked(field, 0, 0),
        _ => Test::exact(field, 0),
    });
    Match::all(fixed).and_any([0, vlan::PRESENT | 5].map(|tag| Match::all([Test::exact(Field::VLAN, tag)])))
}

pub fn space() -> impl Iterator<Item = Header> {
    iproduct!(0..4, 0..4, 1..=4, [0, vlan::PRESENT | 5]).map(|(dst, src, ttl, tag)| {
        let fields = [(Field::IP_DST, dst), (Field::IP_SRC, src), (Field::TTL, ttl), (Field::VLAN, tag)];
        Header::from_iter(fields).with(Field::ETH_TYPE, eth_type::IPV4)
    })
}

pub fn matches(tests: &[Test], header: &Header) -> bool {
    tests.iter().all(|test| test.accepts(header.get(test.field())))
}

pub type Effects = BTreeSet<(Vec<(PortId, Header)>, bool)>;

pub fn effects(pipeline: &Pipeline, port: PortId, header: &Header) -> Effects {
    let fates = trace(pipeline, port, header, Walk::default()).unwrap().into_iter();
    fates
        .map(|fate| (fate.outputs.into_iter().map(|sent| (sent.port, sent.header)).collect(), fate.controller))
        .collect()
}

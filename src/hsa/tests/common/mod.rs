//! Random pipelines over a header so small that every packet can be tried.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use samefate_hsa::{
    Action, Builder, Call, Field, Header, Match, Output, Pipeline, PortId, PortInfo, ProgramId, Rule, Scope, Slice,
    Slot, Source, StageId, Test, Walk, eth_type, trace, vlan,
};

pub const PORTS: usize = 3;
const STAGES: usize = 3;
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
}

/// Stages of rules, the first rule on top.
#[derive(Clone, Debug)]
pub struct Sketch(pub Vec<Vec<(Vec<Test>, Vec<Step>)>>);

fn low_bits_of(rng: &mut Rng, fields: &[Field], width: u8) -> Slice {
    Slice::new(fields[rng.usize(..fields.len())], rng.u8(..=2 - width), width).unwrap()
}

fn random_step(rng: &mut Rng, stage: usize, depth: u8) -> Step {
    let steps = |rng: &mut Rng| (0..rng.usize(1..3)).map(|_| random_step(rng, stage, depth + 1)).collect();
    let width = rng.u8(1..=2);
    match rng.u8(..if depth < 2 { 22 } else { 17 }) {
        0..=4 => Step::Output(rng.usize(..PORTS), rng.bool()),
        5..=8 if stage + 1 < STAGES => Step::Call(rng.usize(stage + 1..STAGES), rng.bool()),
        5..=10 => Step::Plain(Action::Set { field: SMALL[rng.usize(..4)], value: rng.u128(..4), mask: rng.u128(1..4) }),
        11 => Step::Plain(Action::Copy { from: low_bits_of(rng, &SMALL, width), to: low_bits_of(rng, &SMALL, width) }),
        12 => Step::Plain(Action::DecTtl),
        13 => Step::Plain(Action::set(Field::VLAN, [0, vlan::PRESENT | 5][rng.usize(..2)])),
        14 => Step::Plain([Action::Controller, Action::Exit, Action::ClearDeferred][rng.usize(..3)].clone()),
        15 => Step::Plain(Action::Push(low_bits_of(rng, &SMALL, width))),
        16 => Step::Plain(Action::Pop(low_bits_of(rng, &SMALL, width))),
        17 | 18 => Step::Scope([Scope::Bucket, Scope::Clone, Scope::Link][rng.usize(..3)], steps(rng)),
        19 => Step::Choose(vec![steps(rng), steps(rng)]),
        _ => Step::Defer([Slot::Once(0), Slot::Write, Slot::Final(0)][rng.usize(..3)], steps(rng)),
    }
}

fn random_rule(rng: &mut Rng, stage: usize) -> (Vec<Test>, Vec<Step>) {
    let test = |rng: &mut Rng| match rng.u8(..8) {
        0 => Test::range(Field::TTL, 0, rng.u128(..3)),
        1 => Test::masked(Field::VLAN, rng.u128(..2) * vlan::PRESENT, vlan::PRESENT),
        _ => Test::masked(SMALL[rng.usize(..4)], rng.u128(..4), rng.u128(1..4)),
    };
    (
        (0..rng.usize(..3)).map(|_| test(rng)).collect(),
        (0..rng.usize(..4)).map(|_| random_step(rng, stage, 0)).collect(),
    )
}

impl Sketch {
    pub fn random(rng: &mut Rng) -> Sketch {
        Sketch((0..STAGES).map(|stage| (0..rng.usize(1..5)).map(|_| random_rule(rng, stage)).collect()).collect())
    }

    pub fn edited(&self, rng: &mut Rng) -> Sketch {
        let mut edited = self.clone();
        let stage = rng.usize(..STAGES);
        let (rules, new) = (&mut edited.0[stage], random_rule(rng, stage));
        let at = rng.usize(..rules.len());
        match rng.u8(..5) {
            0 => drop(rules.remove(at)),
            1 => rules.insert(at, new),
            2 => rules[at].0 = new.0,
            3 => rules[at].1.push(random_step(rng, stage, 0)),
            _ => rules[at].1.reverse(),
        }
        edited
    }

    pub fn build(&self) -> Pipeline {
        let mut builder = Builder::default();
        let ports = (1..=PORTS as u16)
            .map(|n| builder.port(PortInfo { name: n.to_string(), ..PortInfo::default() }, n))
            .collect_vec();
        let stages = (0..STAGES).map(|stage| builder.stage(format!("stage {stage}"))).collect_vec();
        for (&stage, rules) in stages.iter().zip(&self.0) {
            for ((tests, steps), priority) in rules.iter().rev().zip(0..) {
                let program = program(&mut builder, steps, &ports, &stages);
                let rule =
                    Rule { priority, matches: Match::all(tests.clone()), program, source: Source::implied("a rule") };
                builder.stage_mut(stage).rules.push(rule);
            }
        }
        let entry = builder.program([Action::Call(stages[0], Call::Inline), Action::RunDeferred]);
        ports.iter().for_each(|&port| builder.set_entry(port, entry));
        builder.finish().unwrap()
    }
}

fn program(builder: &mut Builder, steps: &[Step], ports: &[PortId], stages: &[StageId]) -> ProgramId {
    let actions = steps.iter().map(|step| match step {
        Step::Plain(action) => action.clone(),
        Step::Output(port, unless_ingress) => {
            Action::Output(Output { port: ports[*port], unless_ingress: *unless_ingress, interface: None })
        }
        Step::Call(stage, true) => Action::Call(stages[*stage], Call::Inline),
        Step::Call(stage, false) => Action::Call(stages[*stage], Call::Table { deepens: false, as_port: None }),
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

pub type Effects = BTreeSet<(Vec<(PortId, Header)>, bool)>;

pub fn effects(pipeline: &Pipeline, port: PortId, header: &Header) -> Effects {
    let fates = trace(pipeline, port, header, Walk::default()).unwrap().into_iter();
    fates
        .map(|fate| (fate.outputs.into_iter().map(|sent| (sent.port, sent.header)).collect(), fate.controller))
        .collect()
}

//! The shortcuts against the plain composer and comparator, over the whole header space.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use itertools::Itertools;
use num_bigint::BigUint;
use samefate_hsa::{
    Action, Builder, Call, Coverage, Detail, Field, Kind, Match, Method, Pipeline, PortId, PortInfo, ProgramId,
    Question, Rule, Shortcuts, Source, Test, eth_type, proto, vlan,
};

use crate::devices::{compare_by, pad, question, to};
use crate::sketch::{Sketch, Style};

/// How many packets differ on each port and in each way, and the doubts.
type Findings = (BTreeMap<([Option<PortId>; 2], Kind), BigUint>, BTreeSet<String>);

/// Returns whether the sides differ.
#[track_caller]
fn assert_shortcuts_change_nothing(pipelines: [&Pipeline; 2], coverage: &Coverage, seed: u64) -> bool {
    let pairs = pipelines[0].ports().map(|(port, _)| [port; 2]).collect_vec();
    let detail = Detail { causes: 0, rows: 0, matches: 0 };
    let findings = |shortcuts| -> Findings {
        let question = Question { detail, ..question(pipelines, &pairs, coverage) };
        let found = compare_by(question, Method { shortcuts, ..Method::default() }).unwrap();
        let counts = found
            .differences
            .into_iter()
            .map(|difference| ((difference.example.ports, difference.kind), difference.packets.count));
        let doubts = found.undecided.iter().map(|undecided| format!("{:?}", undecided.doubt));
        (counts.into_grouping_map().sum().into_iter().collect(), doubts.collect())
    };
    let plain = findings(Shortcuts::None);
    assert_eq!(findings(Shortcuts::Complete), plain, "seed {seed}");
    assert_eq!(findings(Shortcuts::Brief), plain, "seed {seed}");
    !plain.0.is_empty()
}

#[test]
fn shortcuts_change_nothing_on_random_pipelines() {
    let styles = [Style::Plain, Style::Rewrites, Style::Resubmits, Style::Hops, Style::Unknowns];
    let differing = (0..100).filter(|&seed| {
        let mut rng = Rng::with_seed(seed);
        let before = Sketch::in_style(&mut rng, styles[seed as usize % styles.len()]);
        let (before, after) = (before.build_as(true), before.edited(&mut rng).build_as(true));
        let packets = if rng.bool() { Match::default() } else { Match::all(to(rng.u128(..4))) };
        assert_shortcuts_change_nothing([&before, &after], &Coverage { packets, ..Coverage::default() }, seed)
    });
    assert!((10..90).contains(&differing.count()));
}

/// The tests of each entry, and whether it permits (0), denies (1) or hands the packet to the CPU (2).
type Filter = Vec<(Vec<Test>, usize)>;

/// Two ports with a filter each, which share a filter on the way out.
#[derive(Clone)]
struct Router {
    filters: [Filter; 3],
    /// What each filter does if no entry matches.
    misses: [usize; 3],
    /// The destination that leaves by the first port.
    first_hop: u128,
    /// IPv4 is tested before the filters, and not in each entry.
    tests_type_first: bool,
    /// Frames get this tag between the filters.
    tag: Option<u128>,
}

fn random_entry(rng: &mut Rng) -> (Vec<Test>, usize) {
    let mut tests = vec![Test::exact(Field::IP_DST, rng.u128(..6))];
    match rng.u8(..8) {
        0 => tests[0] = Test::masked(Field::IP_DST, rng.u128(..6), !1),
        1 => tests.push(Test::exact(Field::VLAN, [0, vlan::PRESENT | 5][rng.usize(..2)])),
        2 => tests.push(Test::exact(Field::ETH_DST, rng.u128(..2))),
        _ => {}
    }
    match rng.u8(..6) {
        0 => tests.push(Test::masked(Field::IP_SRC, rng.u128(..6), !1)),
        1 => tests.extend([Test::exact(Field::PROTO, proto::TCP), Test::exact(Field::DST_PORT, rng.u128(..2))]),
        _ => tests.push(Test::exact(Field::IP_SRC, rng.u128(..4))),
    }
    (tests, [0, 0, 1, 1, 2][rng.usize(..5)])
}

impl Router {
    fn random(rng: &mut Rng) -> Router {
        let mut filter = |is_long: bool| (0..if is_long { 36 } else { 3 }).map(|_| random_entry(rng)).collect();
        let filters = [filter(true), filter(false), filter(true)];
        let mut router = Router { filters, misses: [0; 3], first_hop: 0, tests_type_first: rng.bool(), tag: None };
        rng.shuffle(&mut router.filters);
        router.tag = rng.bool().then_some(vlan::PRESENT | 5);
        router
    }

    fn edit(&mut self, rng: &mut Rng) {
        let index = rng.usize(..3);
        let filter = &mut self.filters[index];
        let (at, other) = (rng.usize(..filter.len()), rng.usize(..filter.len()));
        match rng.u8(..12) {
            0 | 1 => filter.swap(at, other),
            2 => filter.insert(at, random_entry(rng)),
            3 => filter[at].1 = (filter[at].1 + 1) % 3,
            4 => filter.insert(at, (filter[other].0.clone(), rng.usize(..3))),
            5 => filter.chunk_by_mut(|a, b| a.1 == b.1).for_each(<[_]>::reverse),
            6 => filter.insert(at, (vec![], rng.usize(..2))),
            7 if filter.len() > 1 => drop(filter.remove(at)),
            8 => self.first_hop += 1,
            9 => self.misses[index] ^= 1,
            _ => self.tests_type_first ^= true,
        }
    }

    fn filter(&self, builder: &mut Builder, index: usize, onward: ProgramId) -> Action {
        let programs = [onward, ProgramId::NOTHING, builder.program([Action::Local])];
        let ipv4 = (!self.tests_type_first).then_some(Test::exact(Field::ETH_TYPE, eth_type::IPV4));
        let id = builder.stage("filter");
        let stage = builder.stage_mut(id);
        stage.miss = programs[self.misses[index]];
        for ((tests, program), priority) in self.filters[index].iter().rev().zip(0..) {
            let matches = Match::all(tests.iter().copied().chain(ipv4));
            stage.rules.push(Rule { priority, matches, program: programs[*program], source: Source::default() });
        }
        Action::Call(id, Call::Inline)
    }

    fn build(&self) -> Pipeline {
        let mut builder = Builder::default();
        pad(&mut builder);
        let ports = [1, 2].map(|number| builder.port(PortInfo::default(), number));
        let [first, second] = ports.map(|port| builder.program([Action::output(port)]));
        let route = builder.branch(Match::all([Test::exact(Field::IP_DST, self.first_hop)]), first, second);
        let route = builder.program([route]);
        let outbound = self.filter(&mut builder, 2, route);
        let onward = builder.program(self.tag.map(|tag| Action::set(Field::VLAN, tag)).into_iter().chain([outbound]));
        for (index, port) in ports.into_iter().enumerate() {
            let mut entry = self.filter(&mut builder, index, onward);
            if self.tests_type_first {
                let (ipv4, filter) = (Test::exact(Field::ETH_TYPE, eth_type::IPV4), builder.program([entry]));
                entry = builder.branch(Match::all([ipv4]), filter, ProgramId::NOTHING);
            }
            let entry = builder.program([entry]);
            builder.set_entry(port, entry);
        }
        builder.finish().unwrap()
    }
}

#[test]
fn shortcuts_change_nothing_on_random_edits_to_long_filters() {
    let differing = (0..200).filter(|&seed| {
        let mut rng = Rng::with_seed(seed);
        let before = Router::random(&mut rng);
        let mut after = before.clone();
        (0..rng.usize(1..4)).for_each(|_| after.edit(&mut rng));
        let mut sides = [before.build(), after.build()];
        rng.shuffle(&mut sides);
        let packets = Match::all((seed % 4 == 0).then(|| Test::range(Field::IP_DST, 1, 4)));
        assert_shortcuts_change_nothing(sides.each_ref(), &Coverage { packets, ..Coverage::default() }, seed)
    });
    assert!((20..180).contains(&differing.count()));
}

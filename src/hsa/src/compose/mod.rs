//! The composer: merges the stages of a pipeline into one function from header to fate.
//!
//! Merging a rule with the next stage cuts its match down to the packets that, once rewritten, meet
//! the next rule, and lays the second rewrite over the first. The composer does that on sets. A
//! [`Point`] is a paused run with its rewrite so far, and its diagram leads from the *arriving*
//! header to the next points. Equal points are one, so the function stays factored: ports whose
//! filters differ meet again at one forwarding point. Points are opened only when asked for.

mod analysis;
mod bounds;
pub(crate) mod equal;
mod explore;
mod fields;
mod lockstep;
mod machine;
mod names;
pub(crate) mod ports;
mod screen;
mod stages;
mod table;
#[cfg(test)]
mod tests;
mod value;

use std::rc::Rc;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::coverage::any_of;
use crate::diagram::{ALL, EMPTY, Node, Store};
use crate::exhausted::{Exhausted, Limited};
use crate::field::{Field, FieldSet, eth_type};
use crate::matching::{Pattern, Test};
use crate::pipeline::{Pipeline, PortId, ProgramId, StageId};
use analysis::Analysis;
use machine::{Answer, Machine, Question, State};
use stages::Stages;

pub(crate) use analysis::may_loop;
pub(crate) use explore::{Exploration, Judge};
pub(crate) use machine::{Emitted, Outcome};
pub use names::Side;
pub(crate) use names::{ExitId, Exits, HeaderId, Names};
pub(crate) use stages::Choice;
pub(crate) use value::{Bit, Rewrite, Value, merged};

/// The most paused runs that one composer keeps: several GB.
pub const MAX_POINTS: usize = 5_000_000;
/// A run that is deep, or has many choices open, counts as one for every so many of its parts.
const PARTS_PER_POINT: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Point(u32);

/// A finished run with no fate at all. It stands in for a side that is not being followed.
pub(crate) const NOWHERE: Point = Point(0);

/// A diagram whose leaf `i` is the `i`-th answer to a question.
#[derive(Clone)]
struct Fork {
    diagram: Node,
    answers: Rc<[Answer]>,
}

#[derive(Default)]
struct PointData {
    question: Option<Rc<Question>>,
    fork: Option<Fork>,
    /// The inputs that the rest of the run depends on, and whether variables are among them.
    inputs: (FieldSet, bool),
}

pub(crate) struct Composer<'a> {
    pub store: Store,
    pub names: Names,
    pub pipelines: [&'a Pipeline; 2],

    is_screening: bool,
    analyses: [Analysis; 2],
    stages: Stages,
    ttl_expires: bool,
    points: IndexMap<(Side, State), PointData, FxBuildHasher>,
    weight: usize,
    successors: FxHashMap<(Point, usize), Point>,
    value_forks: FxHashMap<Rc<Question>, Fork>,
    factors: FxHashMap<(Point, bool), explore::Factor>,
    projections: FxHashMap<(Node, (FieldSet, bool)), Node>,
}

impl<'a> Composer<'a> {
    pub fn new(pipelines: [&'a Pipeline; 2], exits: Exits, ttl_expires: bool) -> Composer<'a> {
        let (before, after) = rayon::join(|| Analysis::of(pipelines[0]), || Analysis::of(pipelines[1]));
        let mut names = Names::new(pipelines, exits);
        Composer {
            store: Store::default(),
            stages: Stages::new(pipelines, &mut names),
            names,
            pipelines,

            is_screening: false,
            analyses: [before, after],
            ttl_expires,
            points: IndexMap::from_iter([((Side::Before, State::default()), PointData::default())]),
            weight: 0,
            successors: FxHashMap::default(),
            value_forks: FxHashMap::default(),
            factors: FxHashMap::default(),
            projections: FxHashMap::default(),
        }
    }

    /// Promises that only packets of this set will be asked about. Call it before [`arrive`](Self::arrive).
    pub fn restrict_to(&mut self, packets: Node) -> Limited<()> {
        for field in Field::inputs() {
            let values = self.store.project(packets, |other| other == field)?;
            if let Some([(low, high)]) = self.store.ranges(values, field, 1).as_deref()
                && low == high
            {
                self.stages.pin(field, *low);
            }
        }
        Ok(())
    }

    /// Promises that only packets of this set will be asked about from now on.
    pub fn bound_to(&mut self, packets: Node) -> Limited<()> {
        self.stages.bounds.add(packets, &mut self.store)
    }

    /// Where a packet from this port starts. `None` is a port that this side lacks, and drops all.
    pub fn arrive(&mut self, side: Side, port: Option<PortId>) -> Limited<Point> {
        let pipeline = self.pipelines[side.index()];
        let entry = port.map_or(ProgramId::NOTHING, |port| pipeline.entry(port));
        self.settle(side, State::arriving(entry, port.map(|port| pipeline.port_number(port))))
    }

    /// As [`arrive`](Self::arrive), for a header that earlier devices have rewritten.
    pub fn arrive_as(&mut self, side: Side, port: PortId, header: &Rewrite) -> Limited<Point> {
        let pipeline = self.pipelines[side.index()];
        self.settle(side, State::arriving(pipeline.entry(port), Some(pipeline.port_number(port))).holding(header))
    }

    /// Where a packet starts from any port that is not listed.
    pub fn arrive_elsewhere(&mut self, side: Side) -> Limited<Point> {
        let entry = self.pipelines[side.index()].other_ports().unwrap_or(ProgramId::NOTHING);
        self.settle(side, State::arriving(entry, None))
    }

    /// The possible fates of a finished run.
    pub fn outcomes(&self, point: Point) -> Option<&[Outcome]> {
        let ((_, state), data) = self.points.get_index(point.0 as usize)?;
        data.question.is_none().then_some(&state.outcomes)
    }

    /// The packets that a chosen rule of `stage` takes, if that stage is what the point looks up next.
    pub fn taken_by(&mut self, point: Point, stage: StageId, choice: Choice) -> Limited<Option<Node>> {
        let Some((side, question)) = self.question(point) else { return Ok(None) };
        match &*question {
            Question::Lookup { stage: next, view, .. } if *next == stage => {
                self.stages.chosen(self.pipelines, (side, stage, view), choice, &mut self.store).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Whether the rest of the run may depend on what the field held on arrival.
    pub fn may_read(&self, point: Point, field: Field) -> bool {
        self.points[point.0 as usize].inputs.0.contains(field)
    }

    /// Where one packet's run ends.
    pub fn follow(&mut self, mut point: Point, read: impl Fn(Field) -> u128) -> Limited<Point> {
        while self.outcomes(point).is_none() {
            let diagram = self.fork(point)?.diagram;
            point = self.successor(point, self.store.evaluate(diagram, &read).as_leaf().unwrap_or(0))?;
        }
        Ok(point)
    }

    fn question(&self, point: Point) -> Option<(Side, Rc<Question>)> {
        let ((side, _), data) = self.points.get_index(point.0 as usize)?;
        Some((*side, data.question.clone()?))
    }

    fn machine(&mut self, side: Side) -> Machine<'_> {
        Machine {
            side,
            pipeline: self.pipelines[side.index()],
            analysis: &self.analyses[side.index()],
            names: &mut self.names,
            last_sent: None,
        }
    }

    fn settle(&mut self, side: Side, mut state: State) -> Limited<Point> {
        if self.weight >= MAX_POINTS {
            return Err(Exhausted::Points);
        }
        if self.names.has_too_many_variables() {
            return Err(Exhausted::Path);
        }
        self.store.meter.check_budget()?;
        let mut machine = self.machine(side);
        let question = machine.run(&mut state)?;
        let inputs = machine.forget_the_unread(&mut state);
        let weight = (state.parts() / PARTS_PER_POINT).max(1);
        // Finished runs name no side, so equal fates are the same point.
        let entry = self.points.entry((if question.is_some() { side } else { Side::Before }, state));
        let point = Point(entry.index() as u32);
        entry.or_insert_with(|| {
            self.weight += weight;
            PointData { question: question.map(Rc::new), fork: None, inputs }
        });
        Ok(point)
    }

    /// The point that follows one leaf of a point's fork.
    fn successor(&mut self, point: Point, leaf: usize) -> Limited<Point> {
        if let Some(&known) = self.successors.get(&(point, leaf)) {
            return Ok(known);
        }
        let Some(answer) = self.fork(point)?.answers.get(leaf).copied() else { return Ok(point) };
        let next = self.answered(point, answer)?;
        self.successors.insert((point, leaf), next);
        Ok(next)
    }

    fn answered(&mut self, point: Point, answer: Answer) -> Limited<Point> {
        let Some((side, question)) = self.question(point) else { return Ok(point) };
        let mut state = self.points.get_index(point.0 as usize).map(|(key, _)| key.1.clone()).unwrap_or_default();
        self.machine(side).answer(&mut state, &question, answer);
        self.settle(side, state)
    }

    /// Sweeps the stages that these points are about to look up, in parallel.
    fn prepare(&mut self, points: impl IntoIterator<Item = Point>) -> Limited<()> {
        let is_due = |&point: &Point| self.points[point.0 as usize].fork.is_none() && !self.is_held(point);
        let unopened = points.into_iter().filter(is_due).collect_vec().into_iter();
        let questions: Vec<(Side, Rc<Question>)> = unopened.filter_map(|point| self.question(point)).collect();
        let lookups = questions.iter().filter_map(|(side, question)| match &**question {
            Question::Lookup { stage, view, .. } => Some((*side, *stage, view)),
            _ => None,
        });
        self.stages.sweep_all(self.pipelines, lookups, &mut self.store, &mut self.names)
    }

    fn fork(&mut self, point: Point) -> Limited<Fork> {
        if let Some(fork) = &self.points[point.0 as usize].fork {
            return Ok(fork.clone());
        }
        let Some((side, question)) = self.question(point) else {
            return Ok(Fork { diagram: EMPTY, answers: Rc::default() });
        };
        let fork = match (&*question, self.value_forks.get(&question)) {
            (_, Some(known)) => known.clone(),
            (Question::Lookup { stage, view, .. }, _) => {
                self.prepare([point])?;
                self.stages.fork((side, *stage, view))
            }
            (Question::Expiry(ttl), _) => self.expiry_fork(ttl)?,
            (Question::Contents(_, value), _) => self.contents_fork(value)?,
        };
        if !matches!(*question, Question::Lookup { .. }) {
            self.value_forks.insert(question, fork.clone());
        }
        self.points[point.0 as usize].fork = Some(fork.clone());
        Ok(fork)
    }

    fn expiry_fork(&mut self, ttl: &Value) -> Limited<Fork> {
        let ip = [eth_type::IPV4, eth_type::IPV6].map(|kind| vec![Test::exact(Field::ETH_TYPE, kind)]);
        let ip = if self.ttl_expires { any_of(&mut self.store, &ip)? } else { EMPTY };
        let low = ttl.matching(Pattern::Range { low: 0, high: 1 }, &mut self.store)?;
        Ok(Fork {
            diagram: self.store.and(ip, low)?,
            answers: Rc::new([Answer::Expires(false), Answer::Expires(true)]),
        })
    }

    /// One leaf for each value. It is asked only of a port number, a TTL or a single bit.
    fn contents_fork(&mut self, value: &Value) -> Limited<Fork> {
        let bits: Vec<(Field, u8)> = value.input_bits().into_iter().unique().collect();
        if bits.len() > 16 {
            return Err(Exhausted::Path);
        }
        let (mut pieces, mut answers) = (Vec::new(), Vec::new());
        for assignment in 0..1usize << bits.len() {
            let assigned =
                || bits.iter().enumerate().map(|(i, &(field, position))| (field, position, assignment >> i & 1 == 1));
            let tests: Vec<Test> = assigned().map(|(field, position, bit)| Bit::test(field, position, bit)).collect();
            let set = merged(&tests).map_or(Ok(EMPTY), |tests| self.store.cube(&tests))?;
            pieces.push(
                self.store
                    .map_leaves(set, |leaf| if Node::leaf(leaf) == ALL { Node::leaf(assignment) } else { EMPTY })?,
            );
            let read = |wanted: Field| {
                assigned().filter(|bit| bit.0 == wanted).map(|(_, position, bit)| u128::from(bit) << position).sum()
            };
            answers.push(Answer::Holds(value.evaluate(&read)));
        }
        Ok(Fork { diagram: self.store.or_all(pieces)?, answers: answers.into() })
    }
}

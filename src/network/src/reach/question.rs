//! Answers one question about where traffic arrives, in one state of the links after another.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_hsa::{Exhausted, Header, Set, Space};

use super::arrival::Goal;
use super::detours::Detours;
use super::replay::{Replay, RoundTrip};
use super::traffic::{Aim, Sending, Traffic, Unsent, narrowed};
use crate::graph::{Case, Doubt, Graph, Reason, Sets, Start};
use crate::limit::Stopped;
use crate::link_state::LinkState;
use crate::network::Network;
use crate::place::Place;
use crate::reply::opening;
use crate::roles::Tie;
use crate::states::{Cover, SearchBounds, search};
use crate::topology::{Down, End, Impact, LinkId};

/// A worker starts afresh after this many states, so that the sets of old ones don't pile up.
const STATES_PER_SPACE: usize = 20_000;
/// An answer is tried in at most this many states in which links that may not work are down.
const MAX_UNRELIABLE_STATES: usize = 32;

/// An answer is tried in at most this many outcomes of tied elections.
const MAX_OUTCOMES: usize = 64;

#[derive(Clone, Debug)]
pub enum Answer {
    Holds,
    /// The interpreter has confirmed this packet. It lacks the fields that the framing gives.
    Fails(Arc<Header>),
    Unknown(Arc<Doubt>),
    Stopped(Arc<Stopped>),
}

/// Answers one question about one network, state after state.
pub struct Reacher<'a> {
    network: &'a Network,
    traffic: &'a Traffic,
    goal: Goal<'a>,
    /// The packets that can open a connection.
    opening: Set,
    pub sets: Sets,
    pub sending: Sending,
    detours: Detours<'a>,
    examples: FxHashMap<Set, Arc<Header>>,
    states: usize,
}

/// The answer in one state.
pub struct Solved {
    pub answer: Answer,
    /// The packets for which the aim is missed, or may be.
    pub packets: Set,
    /// A trip of the example that shows the failure.
    pub trip: Option<RoundTrip>,
    /// Some packet is looked up among a device's connections.
    pub meets_tracker: bool,
    /// The links whose failure could change the answer.
    pub used: Vec<LinkId>,
}

/// Answers the question in every state within the bounds. The links of `always` are down in all of them.
/// `on_solved` is told the failed links and the answer of each state as soon as it is solved.
pub fn watch_every_state(
    network: &Network,
    traffic: &Traffic,
    always: &Down,
    bounds: SearchBounds,
    on_solved: &(dyn Fn(&[LinkId], &Solved) + Sync),
) -> Result<Cover<Answer>, Unsent> {
    Reacher::new(network, traffic)?;
    let solve = |reacher: &mut Result<Reacher, Unsent>, down: &[LinkId]| {
        let reacher = match reacher {
            Ok(reacher) => reacher,
            Err(Unsent::NoPackets | Unsent::NoReplies) => return (Answer::Holds, vec![]),
            Err(Unsent::Exhausted(limit)) => return (Answer::Stopped(Arc::new((*limit).into())), vec![]),
        };
        let solved = reacher.solve(down.iter().chain(always.links()).copied().collect(), true);
        on_solved(down, &solved);
        (solved.answer, solved.used)
    };
    Ok(search(bounds, || Reacher::new(network, traffic), solve))
}

impl<'a> Reacher<'a> {
    pub fn new(network: &'a Network, traffic: &'a Traffic) -> Result<Reacher<'a>, Unsent> {
        let mut sets = Sets::default();
        let sending = traffic.sending(network, &mut sets.space)?;
        let place = traffic.to.ok_or(Unsent::NoPackets)?;
        let (sent, opening) = (sending.start.packets, opening(&mut sets.space)?);
        let later = sets.space.minus(sent, opening)?;
        // Whoever asks only about packets that open no connection is told what they meet with no state.
        let excused = if traffic.aim.is_to_block() || later == sent { Set::EMPTY } else { later };
        let (back_to, is_any_path) = (traffic.back_to(), traffic.aim != Aim::EveryPath);
        let goal = Goal { topology: network.topology(), place, back_to, is_any_path, excused };
        let (detours, examples) = (Detours::new(network, goal, traffic.aim.is_to_block()), FxHashMap::default());
        Ok(Reacher { network, traffic, goal, opening, sets, sending, detours, examples, states: 0 })
    }

    /// Whether some of the packets count only until they meet a tracker.
    pub fn excuses_later_packets(&self) -> bool {
        !self.goal.excused.is_empty()
    }

    /// An ordinary packet with a trip on which it arrives, if it has one.
    pub fn sample(&mut self, down: Down) -> Option<(Header, RoundTrip)> {
        let state = self.network.state(down, false);
        let start = self.start_in(&state);
        let example = self.sets.space.example(start.packets).ok()?;
        let picks = self.sets.space.picks(start.packets, &example);
        let packet = self.sending.framed(&example);
        let replay = Replay { state: &state, traffic: self.traffic, goal: self.goal, at: start.at, packet, picks };
        Some((example, replay.success().ok()??))
    }

    pub fn solve(&mut self, down: Down, tracks_links: bool) -> Solved {
        self.states += 1;
        if self.states > STATES_PER_SPACE
            && let Ok(fresh) = Reacher::new(self.network, self.traffic)
        {
            *self = fresh;
        }
        let mut solved = self.solve_once(down.clone(), tracks_links);
        if matches!(solved.answer, Answer::Holds)
            && let Some(doubt) = self.doubt_of_links(down, &mut solved.used)
        {
            solved.answer = Answer::Unknown(doubt.into());
        }
        solved
    }

    /// A link that may not work may be down. What holds only while it is up is not known to hold.
    fn doubt_of_links(&mut self, down: Down, used: &mut Vec<LinkId>) -> Option<Doubt> {
        let faults = self.network.topology().faults().iter().filter(|fault| fault.impact == Impact::Unreliable);
        let (mut states, mut next) = (vec![(down, used.clone())], 0);
        while let Some((down, rests_on)) = states.get(next).cloned() {
            for fault in faults.clone().filter(|fault| rests_on.contains(&fault.link) && !down.contains(fault.link)) {
                let down: Down = down.links().iter().copied().chain([fault.link]).collect();
                if states.iter().any(|(known, _)| *known == down) {
                    continue;
                }
                let solved = self.solve_once(down.clone(), true);
                *used = used.iter().chain(&solved.used).copied().sorted().dedup().collect();
                if !matches!(solved.answer, Answer::Holds) || states.len() > MAX_UNRELIABLE_STATES {
                    return Some(fault.into());
                }
                states.push((down, solved.used));
            }
            next += 1;
        }
        None
    }

    /// The hosts behind a bundle use another of its members while one is down, and those behind a blocked port another port.
    fn start_in(&self, state: &LinkState) -> Start {
        let (start, topology, down) = (self.sending.start, self.network.topology(), state.down());
        let Place::Interface(device, index) = self.traffic.from else { return start };
        let tag = self.traffic.from.entrance(topology).and_then(|(_, tag)| tag);
        let group = |end: End| Some(topology.nodes[device].terms_of(end.port)?.bundling?.value.group);
        let is_blocked = |end: End| state.roles().blocks(topology, end, tag);
        let sockets = topology.interface(device, index).sockets.iter().filter(|socket| socket.1 == tag);
        let ports = sockets.map(|&(port, _)| End { device, port });
        let others = ports.filter(|&end| group(end).is_some() && group(end) == group(start.at) || is_blocked(start.at));
        let live = [start.at].into_iter().chain(others).find(|&end| topology.is_up(end, down) && !is_blocked(end));
        Start { at: live.unwrap_or(start.at), ..start }
    }

    /// An answer stands only if every outcome of the elections that the packets meet gives it.
    fn solve_once(&mut self, down: Down, tracks_links: bool) -> Solved {
        let state = self.network.state(down, tracks_links);
        let (mut solved, ties) = self.solve_with_ties(&state);
        let Some((fact, device, source)) = ties.first() else { return solved };
        let (mut first, mut dissent) = (Some(ties.clone()), None);
        let is_whole = state.ties().explore(MAX_OUTCOMES, |given| {
            let met = first.take().unwrap_or_else(|| {
                let (other, met) = self.solve_with_ties(&state.with_ties(given.clone()));
                solved.used = solved.used.iter().chain(&other.used).copied().sorted().dedup().collect();
                if std::mem::discriminant(&other.answer) != std::mem::discriminant(&solved.answer) && dissent.is_none()
                {
                    dissent = Some((other, met.iter().find(|tie| !ties.contains(tie)).cloned()));
                }
                met
            });
            met.into_iter().map(|(fact, ..)| fact).collect()
        });
        if (dissent.is_some() || !is_whole) && matches!(solved.answer, Answer::Holds | Answer::Fails(_)) {
            let (other, tie) = dissent.unzip();
            let (fact, device, source) = tie.flatten().unwrap_or((fact.clone(), *device, *source));
            solved.packets = other.filter(|_| solved.packets.is_empty()).map_or(solved.packets, |other| other.packets);
            (solved.answer, solved.trip) =
                (Answer::Unknown(Doubt::new(device, Reason::Tie(fact.to_string()), source).into()), None);
        }
        solved
    }

    /// Returns the ties that the packets meet too.
    fn solve_with_ties(&mut self, state: &LinkState) -> (Solved, Vec<Tie>) {
        let stop = |why: Stopped| Solved {
            answer: Answer::Stopped(why.into()),
            packets: Set::EMPTY,
            trip: None,
            meets_tracker: false,
            used: vec![],
        };
        let mut ties = Vec::new();
        (self.decide(state, &mut ties).unwrap_or_else(stop), ties)
    }

    fn ties_in(&self, graph: &Graph, state: &LinkState, start: End) -> Vec<Tie> {
        let topology = self.network.topology();
        if !state.roles().has_ties() {
            return vec![];
        }
        let sent = graph.cases().flat_map(Case::outputs).map(|output| (output.port, output.tag));
        let sent = sent.chain([(start, self.traffic.from.entrance(topology).and_then(|(_, tag)| tag))]);
        let sockets = sent.flat_map(|(end, tag)| topology.wire_at(end).iter().map(move |&far| (far, tag)));
        let is_on_trunk = |place: Place| matches!(place, Place::Port(end) if !topology.is_edge(end));
        let minds_ways = self.traffic.via.is_some() || is_on_trunk(self.traffic.from) || is_on_trunk(self.goal.place);
        state.roles().ties_at(topology, state.down(), &sockets.collect(), minds_ways)
    }

    fn decide(&mut self, state: &LinkState, ties: &mut Vec<Tie>) -> Result<Solved, Stopped> {
        let (start, aim) = (self.start_in(state), self.traffic.aim);
        let graph = self.sets.graph(state, start)?;
        *ties = self.ties_in(&graph, state, start.at);
        let space = &mut self.sets.space;
        let meets_tracker = graph.meets_tracker();
        let mut arrived = self.goal.arrived(&graph, space)?;
        if aim == Aim::AnyPath {
            (arrived.sure, arrived.possible) =
                (space.for_some_pick(arrived.sure)?, space.for_some_pick(arrived.possible)?);
        }
        let [mut missed, doubted] = if aim.is_to_block() {
            [arrived.sure, arrived.possible]
        } else {
            [space.minus(start.packets, arrived.possible)?, space.minus(start.packets, arrived.sure)?]
        };
        // Only an answer that rests on packets which got nowhere can be upset by their return.
        let may_be_upset = if aim.is_to_block() { doubted.is_empty() } else { !missed.is_empty() };
        let mut used = graph.used.clone();
        let returning =
            if may_be_upset { self.detours.follow(&mut self.sets, state, &graph, &mut used)? } else { None };
        let used = used.ones().map(|link| link as LinkId).collect();
        let space = &mut self.sets.space;
        if let Some((packets, doubt)) = returning {
            missed = space.minus(missed, packets)?;
            if missed.is_empty() {
                return Ok(Solved { answer: Answer::Unknown(doubt.into()), packets, trip: None, meets_tracker, used });
            }
        }
        let unknown = |doubt: Doubt| Answer::Unknown(doubt.into());
        if missed.is_empty() {
            let answer = if doubted.is_empty() {
                Answer::Holds
            } else {
                unknown(doubt_about(&graph, doubted, space)?.unwrap_or(Doubt::at(start.at.device, Reason::UnknownMac)))
            };
            return Ok(Solved { answer, packets: doubted, trip: None, meets_tracker, used });
        }
        let usual = if meets_tracker { narrowed(missed, space.and(missed, self.opening)?) } else { missed };
        let example = match self.examples.get(&usual) {
            Some(known) => known.clone(),
            None => self.examples.entry(usual).or_insert(space.example(usual)?.into()).clone(),
        };
        let (packet, picks) = (self.sending.framed(&example), space.picks(missed, &example));
        let replay = Replay { state, traffic: self.traffic, goal: self.goal, at: start.at, packet, picks };
        let trip = replay.failure(space.contains(self.goal.excused, &example))?;
        let answer = match trip {
            Some(_) => Answer::Fails(example),
            None => unknown(Doubt::at(start.at.device, Reason::Unconfirmed)),
        };
        Ok(Solved { answer, packets: space.for_some_pick(missed)?, trip, meets_tracker, used })
    }
}

/// The first doubt that some of these packets meet. One that ends their way comes before any other.
fn doubt_about(graph: &Graph, packets: Set, space: &mut Space) -> Result<Option<Doubt>, Exhausted> {
    let mut met = Vec::new();
    for case in graph.cases().filter(|case| case.doubt.is_some()) {
        if !space.and(case.packets, packets)?.is_empty() {
            met.push(case);
        }
    }
    let first = met.iter().find(|case| case.has_unknown_output()).or(met.first());
    Ok(first.and_then(|case| case.doubt.as_deref().cloned()))
}

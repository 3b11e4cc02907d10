//! Answers one question about where traffic arrives, in one state of the links after another.

use std::sync::Arc;

use ipnet::IpNet;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::link::address_bits;
use samefate_hsa::{Exhausted, Field, Header, Set, Space};

use super::arrival::Goal;
use super::detours::Detours;
use super::traffic::{Aim, Sending, Traffic, Unsent, destination_is};
use crate::graph::{Doubt, Graph, Reason, Sets, Start};
use crate::journey::{self, Trip, tag_of};
use crate::limit::Stopped;
use crate::link_state::LinkState;
use crate::network::Network;
use crate::place::Place;
use crate::states::{Cover, SearchBounds, search};
use crate::topology::{Down, End, Impact, LinkId};

/// A worker starts afresh after this many states, so that the sets of old ones don't pile up.
const STATES_PER_SPACE: usize = 20_000;
/// An answer is tried in at most this many states in which links that may not work are down.
const MAX_UNRELIABLE_STATES: usize = 32;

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
    to: Place,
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
    pub trip: Option<Trip>,
    /// The links whose failure could change the answer.
    pub used: Vec<LinkId>,
}

/// Answers the question in every state within the bounds. The links of `always` are down in all of them.
/// `on_failure` is told the failed links of each failing state as soon as it is found.
pub fn watch_every_state(
    network: &Network,
    traffic: &Traffic,
    always: &Down,
    bounds: SearchBounds,
    on_failure: &(dyn Fn(&[LinkId]) + Sync),
) -> Result<Cover<Answer>, Unsent> {
    Reacher::new(network, traffic)?;
    let solve = |reacher: &mut Result<Reacher, Unsent>, down: &[LinkId]| {
        let reacher = match reacher {
            Ok(reacher) => reacher,
            Err(Unsent::NoPackets) => return (Answer::Holds, vec![]),
            Err(Unsent::Exhausted(limit)) => return (Answer::Stopped(Arc::new((*limit).into())), vec![]),
        };
        let solved = reacher.solve(down.iter().chain(always.links()).copied().collect(), true);
        if let Answer::Fails(_) = solved.answer {
            on_failure(down);
        }
        (solved.answer, solved.used)
    };
    Ok(search(bounds, || Reacher::new(network, traffic), solve))
}

impl<'a> Reacher<'a> {
    pub fn new(network: &'a Network, traffic: &'a Traffic) -> Result<Reacher<'a>, Unsent> {
        let mut sets = Sets::default();
        let sending = traffic.sending(network, &mut sets.space)?;
        let to = traffic.to.ok_or(Unsent::NoPackets)?;
        let detours = Detours::new(network, to, traffic.aim.is_to_block());
        Ok(Reacher { network, traffic, to, sets, sending, detours, examples: FxHashMap::default(), states: 0 })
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

    /// The hosts behind a bundle use another of its members while one is down.
    fn start_in(&self, down: &Down) -> Start {
        let (start, topology) = (self.sending.start, self.network.topology());
        let Place::Interface(device, index) = self.traffic.from else { return start };
        let group = |end: End| Some(topology.nodes[device].terms_of(end.port)?.bundling?.value.group);
        let ports = topology.interface(device, index).sockets.iter().map(|&(port, _)| End { device, port });
        let members = ports.filter(|&end| group(end).is_some() && group(end) == group(start.at));
        let live = [start.at].into_iter().chain(members).find(|&end| topology.is_up(end, down));
        Start { at: live.unwrap_or(start.at), ..start }
    }

    fn solve_once(&mut self, down: Down, tracks_links: bool) -> Solved {
        let stop = |why: Stopped| Solved {
            answer: Answer::Stopped(why.into()),
            packets: Set::EMPTY,
            trip: None,
            used: vec![],
        };
        self.decide(&self.network.state(down, tracks_links)).unwrap_or_else(stop)
    }

    fn decide(&mut self, state: &LinkState) -> Result<Solved, Stopped> {
        let (start, aim) = (self.start_in(state.down()), self.traffic.aim);
        let graph = self.sets.graph(state, start)?;
        let space = &mut self.sets.space;
        let goal = Goal { topology: self.network.topology(), place: self.to, is_any_path: aim != Aim::EveryPath };
        let arrived = goal.arrived(&graph, space)?;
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
                return Ok(Solved { answer: Answer::Unknown(doubt.into()), packets, trip: None, used });
            }
        }
        let unknown = |doubt: Doubt| Answer::Unknown(doubt.into());
        if missed.is_empty() {
            let answer = if doubted.is_empty() {
                Answer::Holds
            } else {
                unknown(doubt_about(&graph, doubted, space)?.unwrap_or(Doubt::at(start.at.device, Reason::UnknownMac)))
            };
            return Ok(Solved { answer, packets: doubted, trip: None, used });
        }
        let example = match self.examples.get(&missed) {
            Some(known) => known.clone(),
            None => self.examples.entry(missed).or_insert(space.example(missed)?.into()).clone(),
        };
        let trips = journey::follow(state, start.at, &self.sending.framed(&example), Some(self.to), None)?;
        let (arriving, others): (Vec<Trip>, Vec<Trip>) = trips.into_iter().partition(|trip| self.arrives(trip));
        let trip = match aim {
            Aim::Blocked | Aim::Sealed => arriving.into_iter().min_by_key(|trip| !trip.is_known()),
            Aim::AnyPath if !arriving.is_empty() => None,
            _ => others.into_iter().min_by_key(|trip| !trip.is_known()),
        };
        let answer = match trip {
            Some(_) => Answer::Fails(example),
            None => unknown(Doubt::at(start.at.device, Reason::Unconfirmed)),
        };
        Ok(Solved { answer, packets: missed, trip, used })
    }

    fn arrives(&self, trip: &Trip) -> bool {
        let topology = self.network.topology();
        let leaves = trip.exits.iter().any(|(hop, sent)| {
            let end = End { device: hop.at.device, port: sent.port };
            self.to.has(end, tag_of(sent.header.get(Field::VLAN)), topology)
        });
        let mut received = trip.hops.iter().filter(|hop| hop.fate.local && hop.at.device == self.to.device());
        let is_received = received.any(|hop| {
            let is_for = |own: &IpNet| hop.header.get(destination_is(*own).field()) == address_bits(own.addr());
            self.to.subnets(topology).iter().any(is_for)
        });
        (leaves || is_received) && self.traffic.via.is_none_or(|via| trip.hops.iter().any(|hop| hop.at.device == via))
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

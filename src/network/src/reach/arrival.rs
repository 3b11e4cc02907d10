//! Which packets get to their goal. It is a least fixed point, so a packet in a loop never does.

use itertools::Itertools;
use samefate_hsa::{Exhausted, Form, Influence, Set, Space, Tracking};

use super::traffic::destination_is;
use crate::graph::{Alternative, Case, Graph, Ingress, Leg, Node, Onward, Output};
use crate::place::Place;
use crate::reply::ENDS;
use crate::topology::{End, Topology};

/// The packets that surely arrive, and those that may. The two differ where something is not known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Arrived {
    pub sure: Set,
    pub possible: Set,
}

#[derive(Clone, Copy)]
pub(super) struct Goal<'a> {
    pub topology: &'a Topology,
    pub place: Place,
    /// With this, a packet arrives only once its reply has come back here.
    pub back_to: Option<Place>,
    /// One of several equal-cost paths is enough.
    pub is_any_path: bool,
    /// These packets count as arrived once they meet a tracker, since no connection starts with one of them.
    pub excused: Set,
}

/// Says which packets have arrived, of those that go no further.
pub(super) trait Destination {
    /// Of packets that leave the network.
    fn leaving(&self, ingress: Ingress<End>, output: &Output, space: &mut Space) -> Result<Arrived, Exhausted>;
    /// Of packets that the device itself takes.
    fn taken(&self, ingress: Ingress<End>, packets: Set, space: &mut Space) -> Result<Arrived, Exhausted>;
}

/// A destination, with the fields of a [`Goal`] that say which paths to it count.
#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub topology: &'a Topology,
    pub destination: &'a dyn Destination,
    pub is_any_path: bool,
    pub excused: Set,
}

type Join = fn(&mut Space, Set, Set) -> Result<Set, Exhausted>;

impl Arrived {
    pub const NONE: Arrived = Arrived { sure: Set::EMPTY, possible: Set::EMPTY };

    pub fn all(packets: Set) -> Arrived {
        Arrived { sure: packets, possible: packets }
    }

    pub fn join(self, other: Arrived, space: &mut Space, join: Join) -> Result<Arrived, Exhausted> {
        Ok(Arrived { sure: join(space, self.sure, other.sure)?, possible: join(space, self.possible, other.possible)? })
    }
}

impl Goal<'_> {
    /// Where packets on this leg must get to.
    pub fn place_for(self, leg: Leg) -> Place {
        self.back_to.filter(|_| leg == Leg::Back).unwrap_or(self.place)
    }

    /// The packets that get here from the first node of the graph.
    pub fn arrived(self, graph: &Graph, space: &mut Space) -> Result<Arrived, Exhausted> {
        let Goal { topology, is_any_path, excused, .. } = self;
        let arrived = Search { topology, destination: &self, is_any_path, excused }.at_each_node(graph, space)?;
        Ok(arrived.first().copied().unwrap_or(Arrived::NONE))
    }

    /// Those of the packets that are for the goal's own address.
    fn received(self, ingress: Ingress<End>, packets: Set, space: &mut Space) -> Result<Set, Exhausted> {
        let place = self.place_for(ingress.leg);
        if !ingress.has_passed || ingress.port.device != place.device() {
            return Ok(Set::EMPTY);
        }
        place.subnets(self.topology).iter().try_fold(Set::EMPTY, |all, own| {
            let addressed = space.passing(packets, ingress.form, destination_is(own.addr().into()))?;
            space.or(all, addressed)
        })
    }
}

impl Destination for Goal<'_> {
    fn leaving(&self, ingress: Ingress<End>, output: &Output, space: &mut Space) -> Result<Arrived, Exhausted> {
        let is_there = ingress.has_passed && self.place_for(ingress.leg).has(output.port, output.tag, self.topology);
        match (is_there, ingress.leg) {
            (false, _) => Ok(Arrived::NONE),
            (true, Leg::There) => Ok(Arrived::all(output.packets)),
            (true, Leg::Back) => recognised(output.packets, output.form, space),
        }
    }

    /// The device's own replies are not followed.
    fn taken(&self, ingress: Ingress<End>, packets: Set, space: &mut Space) -> Result<Arrived, Exhausted> {
        let received = self.received(ingress, packets, space)?;
        Ok(match (ingress.leg, self.back_to) {
            (Leg::There, None) => Arrived::all(received),
            (Leg::There, Some(_)) => Arrived { sure: Set::EMPTY, possible: received },
            (Leg::Back, _) => recognised(received, ingress.form, space)?,
        })
    }
}

/// The packets whose replies, in this form, are the reverse of what was sent.
fn recognised(packets: Set, form: Form, space: &mut Space) -> Result<Arrived, Exhausted> {
    let (mut agreeing, mut is_known) = (packets, true);
    let pairs = ENDS.map(|[source, destination]| [[source, destination], [destination, source]]);
    for [field, original] in pairs.into_iter().flatten() {
        match space.agreeing(agreeing, form, field, original)? {
            Some(fewer) => agreeing = fewer,
            None => is_known = false,
        }
    }
    Ok(Arrived { sure: if is_known { agreeing } else { Set::EMPTY }, possible: agreeing })
}

impl Search<'_> {
    /// The packets that arrive from each node of the graph.
    pub fn at_each_node(self, graph: &Graph, space: &mut Space) -> Result<Vec<Arrived>, Exhausted> {
        let count = graph.nodes.len();
        graph.fixed_point(vec![Arrived::NONE; count], vec![true; count], |id, arrived, _| {
            Update { space, goal: self, node: &graph.nodes[id], arrived }.node()
        })
    }
}

/// Finds what arrives from one node, given what arrives from each of the others.
struct Update<'a> {
    space: &'a mut Space,
    goal: Search<'a>,
    node: &'a Node,
    arrived: &'a [Arrived],
}

impl Update<'_> {
    /// Where cases overlap, a packet surely arrives only if it does in each of them.
    fn node(&mut self) -> Result<Arrived, Exhausted> {
        let (mut failing, mut possible) = (Set::EMPTY, Set::EMPTY);
        for case in &self.node.cases {
            let arrived = self.case(case)?;
            let missing = self.space.minus(case.packets, arrived.sure)?;
            failing = self.space.or(failing, missing)?;
            possible = self.space.or(possible, arrived.possible)?;
        }
        Ok(Arrived { sure: self.space.minus(possible, failing)?, possible })
    }

    /// What arrives if the network picks one of the choices.
    fn either(&mut self, choices: &[Arrived]) -> Result<Arrived, Exhausted> {
        let Some((&first, others)) = choices.split_first() else { return Ok(Arrived::NONE) };
        let join = if self.goal.is_any_path { Space::or } else { Space::and };
        others.iter().try_fold(first, |all, &other| all.join(other, self.space, join))
    }

    fn case(&mut self, case: &Case) -> Result<Arrived, Exhausted> {
        let choices = case.alternatives.iter().map(|alternative| self.alternative(case.packets, alternative));
        let choices: Vec<Arrived> = choices.try_collect()?;
        if !case.has_spare_paths || choices.is_empty() {
            return self.either(&choices);
        }
        Ok(Arrived {
            sure: choices[1..].iter().try_fold(choices[0].sure, |all, choice| self.space.and(all, choice.sure))?,
            possible: self.space.union(choices.iter().map(|choice| choice.possible))?,
        })
    }

    fn alternative(&mut self, packets: Set, alternative: &Alternative) -> Result<Arrived, Exhausted> {
        let mut all = match alternative.local {
            true => self.goal.destination.taken(self.node.ingress, packets, self.space)?,
            false => Arrived::NONE,
        };
        let mut missed = Arrived::NONE;
        for output in &alternative.outputs {
            let arrived = self.output(output)?;
            all = all.join(arrived, self.space, Space::or)?;
            // The host may be behind any of the ports that a packet is flooded to, so a reply from each must get back.
            if matches!(output.onward, Onward::Answered(_)) && self.goal.topology.is_edge(output.port) {
                let unanswered = Arrived::all(output.packets).join(arrived, self.space, Space::minus)?;
                missed = missed.join(unanswered, self.space, Space::or)?;
            }
        }
        let all = all.join(missed, self.space, Space::minus)?;
        let all = match alternative.influence {
            Influence::Tunes | Influence::Teaches | Influence::Instructs | Influence::Observes => all,
            Influence::Sends => Arrived { possible: packets, ..all },
            Influence::Decides => Arrived { sure: Set::EMPTY, possible: packets },
        };
        if alternative.tracking == Tracking::None {
            return Ok(all);
        }
        all.join(Arrived::all(self.space.and(packets, self.goal.excused)?), self.space, Space::or)
    }

    fn output(&mut self, output: &Output) -> Result<Arrived, Exhausted> {
        Ok(match &output.onward {
            Onward::Leaves => self.goal.destination.leaving(self.node.ingress, output, self.space)?,
            &Onward::Answered(id) => self.arrived[id].join(Arrived::all(output.packets), self.space, Space::and)?,
            Onward::Lost => Arrived::NONE,
            Onward::Unknown => Arrived { sure: Set::EMPTY, possible: output.packets },
            Onward::Arrives(choices) => {
                let by_any_copy = |nodes: &Vec<_>| {
                    nodes.iter().try_fold(Arrived::NONE, |all, &id| all.join(self.arrived[id], self.space, Space::or))
                };
                let choices: Vec<Arrived> = choices.iter().map(by_any_copy).try_collect()?;
                self.either(&choices)?.join(Arrived::all(output.packets), self.space, Space::and)?
            }
        })
    }
}

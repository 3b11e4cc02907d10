//! Which packets get to their goal. It is a least fixed point, so a packet in a loop never does.

use itertools::Itertools;
use samefate_hsa::{Exhausted, Influence, Set, Space};

use super::traffic::destination_is;
use crate::graph::{Alternative, Case, Graph, Node, Onward, Output};
use crate::place::Place;
use crate::topology::Topology;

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
    /// One of several equal-cost paths is enough.
    pub is_any_path: bool,
}

type Join = fn(&mut Space, Set, Set) -> Result<Set, Exhausted>;

impl Arrived {
    const NONE: Arrived = Arrived { sure: Set::EMPTY, possible: Set::EMPTY };

    fn all(packets: Set) -> Arrived {
        Arrived { sure: packets, possible: packets }
    }

    fn join(self, other: Arrived, space: &mut Space, join: Join) -> Result<Arrived, Exhausted> {
        Ok(Arrived { sure: join(space, self.sure, other.sure)?, possible: join(space, self.possible, other.possible)? })
    }
}

impl Goal<'_> {
    /// The packets that get here from the first node of the graph.
    pub fn arrived(self, graph: &Graph, space: &mut Space) -> Result<Arrived, Exhausted> {
        let count = graph.nodes.len();
        let arrived = graph.fixed_point(vec![Arrived::NONE; count], vec![true; count], |id, arrived, _| {
            Update { space, goal: self, node: &graph.nodes[id], arrived }.node()
        })?;
        Ok(arrived.first().copied().unwrap_or(Arrived::NONE))
    }
}

/// Finds what arrives from one node, given what arrives from each of the others.
struct Update<'a> {
    space: &'a mut Space,
    goal: Goal<'a>,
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
        let mut all = Arrived::all(if alternative.local { self.received(packets)? } else { Set::EMPTY });
        for output in &alternative.outputs {
            let arrived = self.output(output)?;
            all = all.join(arrived, self.space, Space::or)?;
        }
        Ok(match alternative.influence {
            Influence::Observes => all,
            Influence::Sends => Arrived { possible: packets, ..all },
            Influence::Decides => Arrived { sure: Set::EMPTY, possible: packets },
        })
    }

    /// Those of the packets that are for the goal's own address.
    fn received(&mut self, packets: Set) -> Result<Set, Exhausted> {
        let (Goal { topology, place, .. }, ingress) = (self.goal, self.node.ingress);
        if !ingress.has_passed || ingress.port.device != place.device() {
            return Ok(Set::EMPTY);
        }
        place.subnets(topology).iter().try_fold(Set::EMPTY, |all, own| {
            let addressed = self.space.passing(packets, ingress.form, destination_is(own.addr().into()))?;
            self.space.or(all, addressed)
        })
    }

    fn output(&mut self, output: &Output) -> Result<Arrived, Exhausted> {
        let Goal { topology, place, .. } = self.goal;
        Ok(match &output.onward {
            Onward::Leaves if self.node.ingress.has_passed && place.has(output.port, output.tag, topology) => {
                Arrived::all(output.packets)
            }
            Onward::Leaves | Onward::Lost => Arrived::NONE,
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

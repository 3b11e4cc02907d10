//! Cheapest paths from every vertex to the nearest of some origins, with all ties.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::net::IpAddr;

use super::converged::Converged;
use super::route::Hop;
use crate::links::{DeviceId, Links, Peer, Routers};

/// The way from one vertex to a neighbour that it hears. It is listed at that neighbour.
#[derive(Clone, Debug, PartialEq)]
pub struct Adjacency {
    pub from: usize,
    pub device: DeviceId,
    pub interface: usize,
    /// The neighbour's place among that interface's peers.
    pub peer: usize,
    pub next_hop: IpAddr,
    /// The places of the two interfaces in their protocol's lists: this one's, then the neighbour's.
    pub settings: [usize; 2],
    pub cost: u32,
}

/// The cheapest paths from one vertex.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reached {
    pub cost: u32,
    pub hops: Vec<Hop>,
    /// The links of every cheapest path.
    pub support: Links,
    pub tag: u32,
}

impl Reached {
    /// Keeps the cheaper of two, or both where they tie. Returns whether the cost fell.
    pub fn merge_into(self, held: &mut Option<Reached>) -> bool {
        match held {
            Some(held) if held.cost < self.cost => false,
            Some(held) if held.cost == self.cost => {
                held.hops.extend(self.hops);
                held.support.union_with(&self.support);
                held.tag = held.tag.min(self.tag);
                false
            }
            _ => {
                *held = Some(self);
                true
            }
        }
    }
}

impl Adjacency {
    pub fn peer<'a>(&self, routers: &'a Routers) -> &'a Peer {
        &routers.wiring.peers((self.device, self.interface))[self.peer]
    }

    /// What its vertex gets from a neighbour that has `beyond`, or `None` if they can't hear each other.
    pub fn extend(&self, beyond: &Reached, cost: u32, state: &Converged) -> Option<Reached> {
        let support = self.support(&beyond.support, state)?;
        Some(Reached { cost, hops: vec![Hop::Neighbour(self.interface, self.next_hop)], support, tag: beyond.tag })
    }

    /// The links that lead to the neighbour and those `beyond` it, or `None` if the two can't hear each other.
    pub fn support(&self, beyond: &Links, state: &Converged) -> Option<Links> {
        let routers = state.routers();
        let path = routers.wiring.path_to((self.device, self.interface), self.peer(routers), state.down())?;
        let mut support = beyond.clone();
        state.note(&mut support, path);
        Some(support)
    }
}

/// `cost_through` gives the total cost by way of a vertex that is settled, which must be more than that vertex's own.
pub fn shortest(
    adjacencies: &[Vec<Adjacency>],
    origins: impl IntoIterator<Item = (usize, Reached)>,
    state: &Converged,
    cost_through: impl Fn(usize, &Reached, &Adjacency) -> Option<u32>,
) -> Vec<Option<Reached>> {
    let mut all: Vec<Option<Reached>> = vec![None; adjacencies.len()];
    let mut pending = BinaryHeap::new();
    for (vertex, origin) in origins {
        let cost = origin.cost;
        pending.extend(origin.merge_into(&mut all[vertex]).then_some(Reverse((cost, vertex))));
    }
    while let Some(Reverse((cost, vertex))) = pending.pop() {
        let Some(settled) = all[vertex].take_if(|reached| reached.cost == cost) else { continue };
        for adjacency in &adjacencies[vertex] {
            let held = &mut all[adjacency.from];
            let total = cost_through(vertex, &settled, adjacency);
            let total = total.filter(|&total| total > cost && held.as_ref().is_none_or(|held| total <= held.cost));
            if let Some(offer) = total.and_then(|total| adjacency.extend(&settled, total, state)) {
                let total = offer.cost;
                pending.extend(offer.merge_into(held).then_some(Reverse((total, adjacency.from))));
            }
        }
        all[vertex] = Some(settled);
    }
    all
}

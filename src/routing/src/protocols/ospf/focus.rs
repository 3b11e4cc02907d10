//! The routes of a few routers alone, in a network without border routers.
//!
//! One search from each such router serves every subnet. The usual search then runs on just the vertices that lie on its
//! cheapest paths to the subnet, and finds for it what it would have found on the whole graph.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use itertools::Itertools;

use crate::solver::{Adjacency, Converged, Reached};

/// The cheapest paths from one member, in one state of the links.
pub struct Tree {
    costs: Vec<Option<u32>>,
    /// For each member, the neighbours through which those paths reach it.
    parents: Vec<Vec<usize>>,
}

/// Part of the graph, with vertices of its own.
pub struct Corridor {
    /// The member that each vertex stands for, in rising order.
    pub members: Vec<usize>,
    pub adjacencies: Vec<Vec<Adjacency>>,
}

impl Tree {
    pub fn new(root: usize, graph: &[Vec<Adjacency>], state: &Converged) -> Tree {
        let mut onward = vec![Vec::new(); graph.len()];
        for (to, adjacencies) in graph.iter().enumerate() {
            let up = adjacencies.iter().filter(|way| way.extend(&Reached::default(), 0, state).is_some());
            up.for_each(|way| onward[way.from].push((to, way.cost)));
        }
        let mut tree = Tree { costs: vec![None; graph.len()], parents: vec![vec![]; graph.len()] };
        let mut pending = BinaryHeap::from([Reverse((0u32, root, None))]);
        while let Some(Reverse((cost, member, parent))) = pending.pop() {
            if tree.costs[member].is_none() {
                let further = |&(to, step): &(usize, u32)| Some(Reverse((cost.checked_add(step)?, to, Some(member))));
                pending.extend(onward[member].iter().filter_map(further));
            }
            if *tree.costs[member].get_or_insert(cost) == cost {
                tree.parents[member].extend(parent);
            }
        }
        tree
    }

    /// The members on the cheapest paths to the nearest origins.
    fn towards(&self, origins: &[(usize, Reached)]) -> BTreeSet<usize> {
        let total =
            |(member, origin): &(usize, Reached)| Some((*member, self.costs[*member]?.checked_add(origin.cost)?));
        let nearest = origins.iter().filter_map(total).min_set_by_key(|&(_, cost)| cost);
        let mut pending = nearest.iter().map(|&(member, _)| member).collect_vec();
        let mut members = BTreeSet::new();
        while let Some(member) = pending.pop() {
            if members.insert(member) {
                pending.extend(&self.parents[member]);
            }
        }
        members
    }
}

impl Corridor {
    pub fn new(trees: &[Tree], origins: &[(usize, Reached)], graph: &[Vec<Adjacency>]) -> Corridor {
        let members = trees.iter().map(|tree| tree.towards(origins)).kmerge().dedup().collect_vec();
        let within = |way: &Adjacency| Some(Adjacency { from: members.binary_search(&way.from).ok()?, ..way.clone() });
        let leading_to = |&member: &usize| graph[member].iter().filter_map(within).collect();
        Corridor { adjacencies: members.iter().map(leading_to).collect(), members }
    }
}

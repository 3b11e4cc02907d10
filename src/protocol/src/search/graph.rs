//! A graph whose edges are stored by source, with the two walks that every check needs.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Id;

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub to: Id,
    pub action: u32,
}

#[derive(Default)]
pub(crate) struct Graph {
    /// For each node, where its edges end.
    pub ends: Vec<usize>,
    pub edges: Vec<Edge>,
}

/// A question about a node and the index of one of its edges.
pub(crate) trait EdgeTest: Fn(Id, usize) -> bool {}
impl<T: Fn(Id, usize) -> bool> EdgeTest for T {}

impl Graph {
    pub fn nodes(&self) -> Range<Id> {
        0..self.ends.len() as Id
    }

    pub fn out(&self, node: Id) -> Range<usize> {
        (node as usize).checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[node as usize]
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.ends.as_slice()) + size_of_val(self.edges.as_slice())
    }

    /// The most bytes that a walk of the graph takes, besides the graph itself.
    pub fn walk_bytes(&self) -> usize {
        40 * self.ends.len()
    }

    /// Each node's strongly connected component over the edges that are kept, by Tarjan's method. No kept edge leads to
    /// a higher number.
    pub fn components(&self, keep: impl EdgeTest) -> Vec<u32> {
        const UNSET: u32 = u32::MAX;
        let (mut lowest, mut component) = (vec![UNSET; self.ends.len()], vec![UNSET; self.ends.len()]);
        let (mut open, mut visited, mut finished) = (Vec::new(), 0, 0);
        // A node, its number in the order of visits, and its next edge.
        let mut calls: Vec<(Id, u32, usize)> = Vec::new();
        for root in self.nodes() {
            let mut entering = Some(root).filter(|&node| lowest[node as usize] == UNSET);
            loop {
                if let Some(node) = entering.take() {
                    lowest[node as usize] = visited;
                    calls.push((node, visited, self.out(node).start));
                    open.push(node);
                    visited += 1;
                }
                let Some(&mut (node, order, ref mut edge)) = calls.last_mut() else { break };
                if *edge < self.ends[node as usize] {
                    let to = self.edges[*edge].to as usize;
                    if keep(node, *edge) && component[to] == UNSET {
                        if lowest[to] == UNSET {
                            // The edge is looked at again on the way back.
                            entering = Some(to as Id);
                            continue;
                        }
                        lowest[node as usize] = lowest[node as usize].min(lowest[to]);
                    }
                    *edge += 1;
                    continue;
                }
                calls.pop();
                if lowest[node as usize] == order {
                    while component[node as usize] == UNSET
                        && let Some(member) = open.pop()
                    {
                        component[member as usize] = finished;
                    }
                    finished += 1;
                }
            }
        }
        component
    }

    /// A shortest path of kept edges from one of `sources`, whose last edge is a goal. Gives its source too.
    pub fn path(&self, sources: Range<Id>, keep: impl EdgeTest, is_goal: impl EdgeTest) -> Option<(Id, Vec<usize>)> {
        let mut entered_by: FxHashMap<Id, Option<(Id, usize)>> = sources.clone().map(|source| (source, None)).collect();
        let mut queue: VecDeque<Id> = sources.collect();
        while let Some(node) = queue.pop_front() {
            for edge in self.out(node).filter(|&edge| keep(node, edge)) {
                if is_goal(node, edge) {
                    let back = std::iter::successors(Some((node, edge)), |(node, _)| entered_by[node]);
                    let back: Vec<(Id, usize)> = back.collect();
                    return Some((back.last()?.0, back.iter().rev().map(|step| step.1).collect()));
                }
                let to = self.edges[edge].to;
                entered_by.entry(to).or_insert_with(|| {
                    queue.push_back(to);
                    Some((node, edge))
                });
            }
        }
        None
    }

    pub fn actions(&self, path: &[usize]) -> Vec<u32> {
        path.iter().map(|&edge| self.edges[edge].action).collect()
    }
}

//! Questions about a diagram that make no new nodes.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::store::{EMPTY, Level, Node, Store, from_octets, octet_count, to_octets};
use crate::kernel::model::Field;

impl Store {
    fn child(&self, node: Node, octet: u8) -> Node {
        let edges = self.edges(node);
        edges.get(edges.partition_point(|edge| edge.last < octet)).map_or(node, |edge| edge.child)
    }

    /// Each interval of a node, as first and last octet and child.
    pub fn intervals(&self, node: Node) -> impl Iterator<Item = (u8, u8, Node)> {
        self.edges(node)
            .iter()
            .scan(0, |first, edge| Some((std::mem::replace(first, edge.last.wrapping_add(1)), edge.last, edge.child)))
    }

    /// What follows one value of a field. No earlier field may be tested.
    pub fn descend(&self, mut node: Node, field: Field, value: u128) -> Node {
        let octets = to_octets(field, value);
        while self.top_field(node) == Some(field) {
            node = self.child(node, octets[self.level(node).octet()]);
        }
        node
    }

    /// The leaf that one header leads to.
    pub fn evaluate(&self, mut node: Node, read: impl Fn(Field) -> u128) -> Node {
        while let Some(field) = self.top_field(node) {
            node = self.descend(node, field, read(field));
        }
        node
    }

    /// A value of the field that does not lead to `EMPTY`, and what follows it. Each octet is the
    /// first possible one from `wish(index, is_last)` upwards, else the highest below that.
    pub fn choose(&self, mut node: Node, field: Field, wish: impl Fn(usize, bool) -> u8) -> (u128, Node) {
        let mut octets = [0; 16];
        let count = octet_count(field);
        for (index, octet) in octets.iter_mut().enumerate().take(count) {
            *octet = wish(index, index + 1 == count);
            if self.level(node) == Level::new(field, index) {
                let open = || self.intervals(node).filter(|&(.., child)| child != EMPTY);
                let (first, last, child) =
                    open().find(|&(_, last, _)| last >= *octet).or(open().last()).unwrap_or((0, 0, EMPTY));
                (*octet, node) = ((*octet).clamp(first, last), child);
            }
        }
        (from_octets(field, octets), node)
    }

    /// Each node once, leaves too.
    fn reachable(&self, root: Node) -> impl Iterator<Item = Node> {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![root]);
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(self.edges(node).iter().map(|edge| edge.child).filter(|&child| seen.insert(child)));
            Some(node)
        })
    }

    pub fn has_more_nodes_than(&self, root: Node, limit: usize) -> bool {
        self.reachable(root).nth(limit).is_some()
    }

    /// The fields and variables that the diagram depends on.
    pub fn support(&self, root: Node) -> BTreeSet<Field> {
        self.reachable(root).filter_map(|node| self.top_field(node)).collect()
    }

    /// A set of values of one field as rising ranges, or `None` if they are more than `limit`.
    pub fn ranges(&self, values: Node, field: Field, limit: usize) -> Option<Vec<(u128, u128)>> {
        let mut ranges = Vec::new();
        self.add_ranges(values, field, [0; 16], 0, limit, &mut ranges).map(|()| ranges)
    }

    /// As [`ranges`](Self::ranges), but gives the first ones.
    pub fn first_ranges(&self, values: Node, field: Field, limit: usize) -> Vec<(u128, u128)> {
        let mut ranges = Vec::new();
        self.add_ranges(values, field, [0; 16], 0, limit, &mut ranges);
        ranges
    }

    fn add_ranges(
        &self,
        node: Node,
        field: Field,
        prefix: [u8; 16],
        octet: usize,
        limit: usize,
        ranges: &mut Vec<(u128, u128)>,
    ) -> Option<()> {
        let intervals: Vec<(u8, u8, Node)> = match self.level(node) == Level::new(field, octet) {
            true => self.intervals(node).collect(),
            false => vec![(0, u8::MAX, node)],
        };
        for (first, last, child) in intervals.into_iter().filter(|&(.., child)| child != EMPTY) {
            let (mut low, mut high) = (prefix, prefix);
            if self.top_field(child) == Some(field) {
                for value in first..=last {
                    low[octet] = value;
                    self.add_ranges(child, field, low, octet + 1, limit, ranges)?;
                }
                continue;
            }
            high[octet..].fill(u8::MAX);
            (low[octet], high[octet]) = (first, last);
            let (low, high) = (from_octets(field, low), from_octets(field, high));
            match ranges.last_mut() {
                Some((_, end)) if *end + 1 == low => *end = high,
                _ => (ranges.len() < limit).then(|| ranges.push((low, high)))?,
            }
        }
        Some(())
    }
}

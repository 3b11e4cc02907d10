//! Counts the members of a set, and spells a set of values as bit patterns.

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use crate::kernel::diagram::{EMPTY, Node, Store, from_octets, octet_count};
use crate::kernel::model::{Field, Test, low_bits};

impl Store {
    /// How many values of `fields` are in a set that tests no other field or variable.
    pub fn count(&self, set: Node, fields: impl IntoIterator<Item = Field>) -> BigUint {
        let (octets, bits) = (fields.into_iter())
            .fold((0, 0), |(octets, bits), field| (octets + octet_count(field), bits + usize::from(field.width())));
        // Counts are fractions of the whole, which every level divides by 256 without remainder.
        let whole = BigUint::from(1u8) << (8 * octets);
        self.share(set, &whole, &mut FxHashMap::default()) >> (8 * octets - bits)
    }

    /// The longest prefix that holds all of a set of values of one field.
    pub fn covering(&self, values: Node, field: Field) -> Test {
        let [low, high] = [0, u8::MAX].map(|wish| self.choose(values, field, |_, _| wish).0);
        Test::masked(field, low, !low_bits((128 - (low ^ high).leading_zeros()) as u8))
    }

    fn share(&self, node: Node, whole: &BigUint, memo: &mut FxHashMap<Node, BigUint>) -> BigUint {
        if node.as_leaf().is_some() {
            return if node == EMPTY { BigUint::ZERO } else { whole.clone() };
        }
        if let Some(known) = memo.get(&node) {
            return known.clone();
        }
        let parts = self
            .intervals(node)
            .map(|(first, last, child)| self.share(child, whole, memo) * (u32::from(last - first) + 1));
        let share: BigUint = parts.sum::<BigUint>() >> 8;
        memo.insert(node, share.clone());
        share
    }

    /// A set of values of one field as disjoint (value, mask) patterns: the first `limit` of them.
    pub fn patterns(&self, values: Node, field: Field, limit: usize) -> Vec<(u128, u128)> {
        let mut patterns = Vec::new();
        self.add_patterns(values, field, ([0; 16], [0; 16]), limit, &mut patterns);
        patterns
    }

    fn add_patterns(
        &self,
        node: Node,
        field: Field,
        (mut value, mut mask): ([u8; 16], [u8; 16]),
        limit: usize,
        patterns: &mut Vec<(u128, u128)>,
    ) {
        if node == EMPTY || patterns.len() >= limit {
            return;
        }
        if self.top_field(node) != Some(field) {
            return patterns.push((from_octets(field, value), from_octets(field, mask)));
        }
        let mut children = [EMPTY; 256];
        for (first, last, child) in self.intervals(node) {
            children[usize::from(first)..=usize::from(last)].fill(child);
        }
        let octet = self.top_octet(node);
        let mut pending = vec![(&children[..], 0u8, 0u8)];
        while let Some((block, bits, fixed)) = pending.pop() {
            let (low, high) = block.split_at(block.len() / 2);
            let bit = low.len() as u8;
            if let [child] = *block {
                (value[octet], mask[octet]) = (bits, fixed);
                self.add_patterns(child, field, (value, mask), limit, patterns);
            } else if low == high {
                pending.push((low, bits, fixed));
            } else {
                pending.extend([(high, bits | bit, fixed | bit), (low, bits, fixed | bit)]);
            }
        }
    }
}

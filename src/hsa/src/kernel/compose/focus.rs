//! What is promised about the packets that the composer will be asked about.
//!
//! A stage is swept under the promises made so far, so its diagram is right only for the packets that keep them.

use crate::kernel::budget::Limited;
use crate::kernel::diagram::{ALL, Node, Store};
use crate::kernel::model::{Field, Pattern, Test};

pub(crate) struct Focus {
    /// Fields that have one value in all the packets.
    pub pins: Vec<(Field, u128)>,
    /// For some fields, rising ranges that hold the values of all the packets.
    pub ranges: Vec<(Field, Vec<(u128, u128)>)>,
    /// A set that holds all the packets. It has a store of its own, which threads can share.
    pub(super) within: (Store, Node),
}

impl Focus {
    pub fn everything() -> Focus {
        Focus { pins: vec![], ranges: vec![], within: (Store::default(), ALL) }
    }

    /// Promises that all the packets are in this set of `store`.
    pub fn set_within(&mut self, packets: Node, store: &Store) -> Limited<()> {
        self.within.1 = self.within.0.import(store, packets)?;
        Ok(())
    }

    /// True only if none of the packets passes the test as it arrives.
    pub fn rules_out(&self, test: &Test) -> bool {
        self.ranges.iter().filter(|(field, _)| *field == test.field()).any(|(field, ranges)| {
            let (low, high) = match test.pattern() {
                Pattern::Bits { value, mask } => (value, value | !mask & field.ones()),
                Pattern::Range { low, high } => (low, high),
            };
            ranges.get(ranges.partition_point(|range| range.1 < low)).is_none_or(|range| range.0 > high)
        })
    }
}

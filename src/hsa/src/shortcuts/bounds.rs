//! Tells the composer which values the packets in question can have, field by field. Most rules of a large stage fall
//! outside them, and are set aside before any node is made.
//!
//! A projection on one field holds that field's value in every packet of the set, so a rule that is set aside matches
//! none of them. Bounds that are too wide only cost time. The caller must ask about no packet outside the set.

use crate::kernel::budget::Limited;
use crate::kernel::compose::Composer;
use crate::kernel::diagram::{ALL, Node, Store};
use crate::kernel::model::Field;

const MAX_RANGES: usize = 256;

/// The fields that tell most rules apart.
pub(super) const SELECTIVE: [Field; 5] = [Field::IP_DST, Field::IPV6_DST, Field::IP_SRC, Field::PROTO, Field::DST_PORT];

/// For some fields, the values that they have in a set of packets.
pub(crate) struct Bounds(Vec<(Field, Node)>);

impl Bounds {
    pub fn of(fields: impl IntoIterator<Item = Field>, packets: Node, store: &mut Store) -> Limited<Bounds> {
        let values = fields.into_iter().map(|field| Ok((field, store.project(packets, |other| other == field)?)));
        values.collect::<Limited<_>>().map(Bounds)
    }

    /// Makes a constant of each field that has only one value. Call it before any packet arrives.
    pub fn pin_constants(&self, composer: &mut Composer) {
        for &(field, values) in &self.0 {
            if let Some(&[(low, high)]) = composer.store.ranges(values, field, 1).as_deref()
                && low == high
            {
                composer.stages.focus.pins.push((field, low));
            }
        }
    }

    /// From now on, sets aside the rules that ask for other addresses, protocols or ports.
    pub fn set_rules_aside(&self, composer: &mut Composer) {
        for &(field, values) in self.0.iter().filter(|(field, values)| SELECTIVE.contains(field) && *values != ALL) {
            let ranges = composer.store.ranges(values, field, MAX_RANGES);
            composer.stages.focus.ranges.extend(ranges.map(|ranges| (field, ranges)));
        }
    }
}

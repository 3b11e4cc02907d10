//! Header-space vectors: fields laid end to end, each bit 0, 1 or X.

use std::fmt;

use bitvec::prelude::{BitVec, Msb0};

use super::Write;
use crate::kernel::model::{Field, Pattern, Test};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ternary {
    value: BitVec<u8, Msb0>,
    is_fixed: BitVec<u8, Msb0>,
}

impl Ternary {
    /// `bits` gives each field's value, and the mask of its bits that are not X.
    fn over(fields: &[Field], bits: impl Fn(Field) -> (u128, u128)) -> Ternary {
        let mut vector = Ternary::default();
        for &field in fields {
            let (value, mask) = bits(field);
            let positions = || (0..field.width()).rev();
            vector.value.extend(positions().map(|position| value >> position & 1 == 1));
            vector.is_fixed.extend(positions().map(|position| mask >> position & 1 == 1));
        }
        vector
    }

    pub fn of_match(fields: &[Field], tests: &[Test]) -> Ternary {
        Ternary::over(fields, |field| match tests.iter().find(|test| test.field() == field).map(Test::pattern) {
            Some(Pattern::Bits { value, mask }) => (value, mask),
            _ => (0, 0),
        })
    }

    /// 1 for each bit that is kept.
    pub fn of_mask(fields: &[Field], writes: &[Write]) -> Ternary {
        let mask = |field| writes.iter().find(|write| write.field == field).map_or(u128::MAX, |write| write.mask);
        Ternary::over(fields, |field| (mask(field), u128::MAX))
    }

    /// X for each bit that is computed from the packet.
    pub fn of_rewrite(fields: &[Field], writes: &[Write]) -> Ternary {
        Ternary::over(fields, |field| match writes.iter().find(|write| write.field == field) {
            Some(write) if write.computed.is_some() => (write.rewrite, write.mask | write.rewrite),
            write => (write.map_or(0, |write| write.rewrite), u128::MAX),
        })
    }
}

impl fmt::Display for Ternary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.iter().by_vals().zip(self.is_fixed.iter().by_vals()).try_for_each(|bit| match bit {
            (_, false) => f.write_str("X"),
            (true, _) => f.write_str("1"),
            (false, _) => f.write_str("0"),
        })
    }
}

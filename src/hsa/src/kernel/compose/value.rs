//! What a field holds part-way through a pipeline, in terms of the header that arrived.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::kernel::budget::Limited;
use crate::kernel::diagram::{EMPTY, Node, Store};
use crate::kernel::model::{Field, Pattern, Slice, Test, aligned_blocks, low_bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Bit {
    Constant(bool),
    Input(Field, u8),
}

const ZERO: Bit = Bit::Constant(false);

impl Bit {
    /// The test that an input bit has this value.
    pub fn test(field: Field, position: u8, value: bool) -> Test {
        Test::masked(field, u128::from(value) << position, 1 << position)
    }
}

/// An unsigned number. Each has one form, so values that are equal bit for bit are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Value {
    Constant(u128),
    Input(Field),
    /// The TTL that arrived less this many, stopping at zero.
    Lowered(u8),
    /// The bits come least significant first, without high zeros.
    Bits(Arc<[Bit]>),
}

impl Value {
    pub fn from_bits(bits: impl IntoIterator<Item = Bit>) -> Value {
        let mut bits: Vec<Bit> = bits.into_iter().collect();
        while bits.pop_if(|bit| *bit == ZERO).is_some() {}
        let constant = bits.iter().rev().try_fold(0, |value, bit| match bit {
            Bit::Constant(bit) => Some(value << 1 | u128::from(*bit)),
            Bit::Input(..) => None,
        });
        match (constant, bits.first()) {
            (Some(constant), _) => Value::Constant(constant),
            (_, Some(&Bit::Input(field, _)))
                if bits.iter().copied().eq((0..field.width()).map(|i| Bit::Input(field, i))) =>
            {
                Value::Input(field)
            }
            _ => Value::Bits(bits.into()),
        }
    }

    /// A variable's value. It takes the top bits of its field, where a test of them is one interval.
    pub fn of_variable(field: Field, width: u8) -> Value {
        Value::from_bits((128 - width.clamp(1, 128)..128).map(|position| Bit::Input(field, position)))
    }

    /// Returns `None` for a lowered TTL, whose bits are no input's bits.
    pub fn bit(&self, position: u8) -> Option<Bit> {
        Some(match self {
            Value::Constant(value) => Bit::Constant(value >> position & 1 == 1),
            Value::Input(field) if position < field.width() => Bit::Input(*field, position),
            Value::Input(_) => ZERO,
            Value::Lowered(_) => return None,
            Value::Bits(bits) => bits.get(usize::from(position)).copied().unwrap_or(ZERO),
        })
    }

    pub fn as_constant(&self) -> Option<u128> {
        if let Value::Constant(value) = self { Some(*value) } else { None }
    }

    /// The input bits that it is made of.
    pub fn input_bits(&self) -> Vec<(Field, u8)> {
        let source = if let Value::Lowered(_) = self { &Value::Input(Field::TTL) } else { self };
        let input =
            |position| if let Some(Bit::Input(field, bit)) = source.bit(position) { Some((field, bit)) } else { None };
        (0..128).filter_map(input).collect()
    }

    /// As a value of `field`: the bits that keep what arrived, and those that are the constant 1.
    pub fn as_mask_and_rewrite(&self, field: Field) -> (u128, u128) {
        let where_is = |wanted: &dyn Fn(u8) -> Bit| {
            (0..field.width()).filter(|&at| self.bit(at) == Some(wanted(at))).map(|at| 1 << at).sum()
        };
        (where_is(&|at| Bit::Input(field, at)), where_is(&|_| Bit::Constant(true)))
    }

    pub fn visit_inputs(&self, mut visit: impl FnMut(Field)) {
        match self {
            Value::Constant(_) => {}
            Value::Input(field) => visit(*field),
            Value::Lowered(_) => visit(Field::TTL),
            Value::Bits(_) => self.input_bits().into_iter().for_each(|(field, _)| visit(field)),
        }
    }

    pub fn evaluate(&self, read: &impl Fn(Field) -> u128) -> u128 {
        match self {
            Value::Constant(value) => *value,
            Value::Input(field) => read(*field),
            Value::Lowered(by) => read(Field::TTL).saturating_sub((*by).into()),
            Value::Bits(bits) => bits.iter().rev().fold(0, |value, bit| match *bit {
                Bit::Constant(bit) => value << 1 | u128::from(bit),
                Bit::Input(field, position) => value << 1 | read(field) >> position & 1,
            }),
        }
    }

    pub fn slice(&self, Slice { offset, width, .. }: Slice) -> Option<Value> {
        match self {
            Value::Constant(value) => Some(Value::Constant(value >> offset & low_bits(width))),
            Value::Input(field) if offset == 0 && width >= field.width() => Some(self.clone()),
            _ => (offset..offset + width).map(|at| self.bit(at)).collect::<Option<Vec<_>>>().map(Value::from_bits),
        }
    }

    /// This value of `field`, with the bits under `mask` taken from `new << offset`.
    pub fn overwritten(&self, field: Field, new: &Value, offset: u8, mask: u128) -> Option<Value> {
        match (self, new) {
            (Value::Constant(old), Value::Constant(new)) => Some(Value::Constant(old & !mask | new << offset & mask)),
            (_, Value::Constant(new)) if mask == field.ones() => Some(Value::Constant(new & mask)),
            _ => {
                let bit = |i: u8| if mask >> i & 1 == 1 { new.bit(i - offset) } else { self.bit(i) };
                (0..field.width()).map(bit).collect::<Option<Vec<_>>>().map(Value::from_bits)
            }
        }
    }

    /// The arriving headers for which this value matches the pattern.
    pub fn matching(&self, pattern: Pattern, store: &mut Store) -> Limited<Node> {
        match (self, pattern) {
            (Value::Constant(value), _) => Ok(Node::when(pattern.accepts(*value))),
            (Value::Lowered(by), _) => {
                let accepted = (0..=255u128).filter(|ttl| pattern.accepts(ttl.saturating_sub((*by).into())));
                store.or_each(accepted, |store, ttl| store.cube(&[Test::exact(Field::TTL, ttl)]))
            }
            (Value::Input(field), Pattern::Range { low, high }) => store.cube(&[Test::range(*field, low, high)]),
            (_, Pattern::Range { low, high }) => store.or_each(aligned_blocks(low, high), |store, (value, mask)| {
                self.matching(Pattern::Bits { value, mask }, store)
            }),
            (_, Pattern::Bits { value, mask }) => {
                let mut tests = SmallVec::<[Test; 8]>::new();
                for position in (0..128).filter(|position| mask >> position & 1 == 1) {
                    let wanted = value >> position & 1 == 1;
                    match self.bit(position) {
                        Some(Bit::Input(field, bit)) => tests.push(Bit::test(field, bit, wanted)),
                        bit if bit == Some(Bit::Constant(wanted)) => {}
                        _ => return Ok(EMPTY),
                    }
                }
                merged(&tests).map_or(Ok(EMPTY), |tests| store.cube(&tests))
            }
        }
    }
}

/// One masked test per field, or `None` if two of the tests contradict each other.
pub(crate) fn merged(tests: &[Test]) -> Option<Vec<Test>> {
    let mut fields: Vec<(Field, u128, u128)> = Vec::new();
    for test in tests {
        let Pattern::Bits { value, mask } = test.pattern() else { continue };
        match fields.iter_mut().find(|(field, ..)| *field == test.field()) {
            Some((_, known, known_mask)) if (*known ^ value) & *known_mask & mask != 0 => return None,
            Some((_, known, known_mask)) => (*known, *known_mask) = (*known | value, *known_mask | mask),
            None => fields.push((test.field(), value, mask)),
        }
    }
    Some(fields.into_iter().map(|(field, value, mask)| Test::masked(field, value, mask)).collect())
}

/// A whole header. It lists only the fields that no longer hold what they started with.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Rewrite(Vec<(Field, Value)>);

impl Rewrite {
    fn initial(field: Field) -> Value {
        if field.starts_as_zero() { Value::Constant(0) } else { Value::Input(field) }
    }

    pub fn get(&self, field: Field) -> Value {
        let changed = self.0.iter().find(|(other, _)| *other == field);
        changed.map_or_else(|| Self::initial(field), |(_, value)| value.clone())
    }

    pub fn set(&mut self, field: Field, value: Value) {
        match (self.0.binary_search_by_key(&field, |entry| entry.0), value == Self::initial(field)) {
            (Ok(index), true) => drop(self.0.remove(index)),
            (Ok(index), false) => self.0[index].1 = value,
            (Err(index), false) => self.0.insert(index, (field, value)),
            (Err(_), true) => {}
        }
    }

    /// Puts the other fields back to what they started with.
    pub fn retain(&mut self, keep: impl Fn(Field) -> bool) {
        self.0.retain(|(field, _)| keep(*field));
    }

    pub fn changes(&self) -> &[(Field, Value)] {
        &self.0
    }
}

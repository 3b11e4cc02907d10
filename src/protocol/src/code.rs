//! Compiled code, which reads and writes packed states in place.
//!
//! It runs on a frame of words: the state, the state before the step, the step's action, and then temporaries.

use std::sync::Arc;

use crate::mistake::{Fallible, Span, mistake};
use crate::syntax::Operator;
use crate::types::{NONE, Scalar};

/// Where a scalar lies in a frame. It never straddles words, and all zeros is its type's first value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub word: usize,
    pub shift: u32,
    pub mask: u64,
    /// This is added to the bits to give the scalar's value.
    pub base: i64,
    pub is_optional: bool,
}

impl Field {
    pub fn whole(word: usize) -> Field {
        Field { word, shift: 0, mask: u64::MAX, base: 0, is_optional: false }
    }

    #[inline]
    pub fn read(&self, frame: &[u64]) -> i64 {
        let bits = (frame[self.word] >> self.shift) & self.mask;
        if self.is_optional && bits == 0 { NONE } else { (bits as i64).wrapping_add(self.base) }
    }

    #[inline]
    pub fn bits(&self, value: i64) -> Bits {
        let bits = if self.is_optional && value == NONE { 0 } else { value.wrapping_sub(self.base) as u64 };
        Bits { word: self.word, mask: self.mask << self.shift, bits: (bits & self.mask) << self.shift }
    }

    pub fn can_hold(&self, value: i64) -> bool {
        Field { word: 0, ..*self }.read(&[self.bits(value).bits]) == value
    }
}

/// Given values for some fields of one word.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bits {
    pub word: usize,
    pub mask: u64,
    pub bits: u64,
}

impl Bits {
    #[inline]
    pub fn are_in(&self, frame: &[u64]) -> bool {
        frame[self.word] & self.mask == self.bits
    }

    #[inline]
    pub fn write(&self, frame: &mut [u64]) {
        frame[self.word] = frame[self.word] & !self.mask | self.bits;
    }
}

/// A scalar expression. `fold.rs` builds them.
#[derive(Clone, Debug)]
pub(crate) struct Term(pub Arc<Node>);

#[derive(Debug)]
pub(crate) struct Node {
    pub op: Op,
    pub depth: usize,
    /// The most operations that it can take.
    pub cost: usize,
    pub reads_state: bool,
    pub is_temporal: bool,
}

#[derive(Debug)]
pub(crate) enum Op {
    Constant(i64),
    Read(Field),
    Test(Bits),
    Not(Term),
    All(Vec<Term>),
    Some(Vec<Term>),
    Apply(Operator, [Term; 2], Span),
    /// The choice at the index less the offset, which is known to be in range.
    Select(Term, i64, Vec<Term>),
    /// The value, which must be of the type.
    Within(Term, Scalar, Span),
    /// A starting value that is chosen freely.
    Free,
    Next(Term),
    Until([Term; 2]),
}

impl Term {
    #[inline]
    pub fn holds(&self, frame: &[u64]) -> Fallible<bool> {
        Ok(self.value(frame)? != 0)
    }

    /// Leaves are most terms, so they are read without a call.
    #[inline]
    pub fn value(&self, frame: &[u64]) -> Fallible<i64> {
        match &self.0.op {
            Op::Constant(value) => Ok(*value),
            Op::Read(field) => Ok(field.read(frame)),
            Op::Test(bits) => Ok(bits.are_in(frame).into()),
            _ => self.compute(frame),
        }
    }

    fn compute(&self, frame: &[u64]) -> Fallible<i64> {
        let finds = |terms: &[Term], wanted: bool| -> Fallible<bool> {
            for term in terms {
                if term.holds(frame)? == wanted {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        match &self.0.op {
            Op::Not(term) => Ok((!term.holds(frame)?).into()),
            Op::All(terms) => Ok((!finds(terms, false)?).into()),
            Op::Some(terms) => Ok(finds(terms, true)?.into()),
            Op::Apply(operator, [left, right], at) => apply(*operator, left.value(frame)?, right.value(frame)?, *at),
            Op::Select(index, offset, choices) => choices[(index.value(frame)? - offset) as usize].value(frame),
            Op::Within(term, scalar, at) => match term.value(frame)? {
                value if scalar.contains(value) => Ok(value),
                value => out_of_range(value, scalar, *at),
            },
            _ => mistake(None, "`any` or a temporal formula has no value in one state", "take it out of the `if`"),
        }
    }
}

#[cold]
fn out_of_range(value: i64, scalar: &Scalar, at: Span) -> Fallible<i64> {
    if value == NONE {
        return mistake(at, "this is `none`, where a value is needed", "test it with `!= none` first");
    }
    let range = format!("{}..{}", scalar.show(scalar.low), scalar.show(scalar.high));
    mistake(at, format!("{} is outside {range}", scalar.show(value)), "rule this out in a guard, or widen the type")
}

#[inline]
pub(crate) fn apply(operator: Operator, left: i64, right: i64, at: Span) -> Fallible<i64> {
    let result = match operator {
        Operator::Equal => return Ok((left == right).into()),
        Operator::Unequal => return Ok((left != right).into()),
        Operator::Less => return Ok((left < right).into()),
        Operator::AtMost => return Ok((left <= right).into()),
        Operator::Greater => return Ok((left > right).into()),
        Operator::AtLeast => return Ok((left >= right).into()),
        Operator::Min => return Ok(left.min(right)),
        Operator::Max => return Ok(left.max(right)),
        Operator::Divide | Operator::Modulo if right == 0 => {
            return mistake(at, "division by zero", "rule this out in a guard");
        }
        Operator::Add => left.checked_add(right),
        Operator::Subtract => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::Divide => left.checked_div_euclid(right),
        Operator::Modulo => left.checked_rem_euclid(right),
    };
    match result {
        Some(result) if result != NONE => Ok(result),
        _ => mistake(at, "this overflows 64 bits", "use smaller numbers"),
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Command {
    Put(Bits),
    Store(Field, Term),
    /// The branch at the index less the offset, which is known to be in range.
    Branch(Term, i64, Vec<Vec<Command>>),
}

pub(crate) fn run(commands: &[Command], frame: &mut [u64]) -> Fallible<()> {
    for command in commands {
        match command {
            Command::Put(bits) => bits.write(frame),
            Command::Store(field, term) => field.bits(term.value(frame)?).write(frame),
            Command::Branch(index, offset, branches) => run(&branches[(index.value(frame)? - offset) as usize], frame)?,
        }
    }
    Ok(())
}

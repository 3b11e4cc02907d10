//! Builds terms, and works out at once whatever doesn't depend on the state.
//!
//! Operands keep their order, so `x != 0 and 1 / x > 0` is safe. A constant mistake, such as `1 / 0`, stays a term: it
//! is an error only if it is reached.

use std::sync::Arc;

use crate::code::{Bits, Command, Field, Node, Op, Term, apply};
use crate::mistake::Span;
use crate::syntax::Operator;
use crate::types::Scalar;

impl From<Op> for Term {
    fn from(op: Op) -> Term {
        let parts: Vec<&Term> = match &op {
            Op::Constant(_) | Op::Read(_) | Op::Test(_) | Op::Free => vec![],
            Op::Not(term) | Op::Within(term, ..) | Op::Next(term) => vec![term],
            Op::All(terms) | Op::Some(terms) => terms.iter().collect(),
            Op::Apply(_, terms, _) | Op::Until(terms) => terms.iter().collect(),
            Op::Select(index, _, choices) => choices.iter().chain([index]).collect(),
        };
        let cost = match &op {
            Op::Select(index, _, choices) => {
                choices.iter().map(|choice| choice.0.cost).max().unwrap_or(0).saturating_add(index.0.cost)
            }
            _ => parts.iter().fold(0, |sum, part| part.0.cost.saturating_add(sum)),
        };
        let depth = parts.iter().map(|part| part.0.depth).max().unwrap_or(0) + 1;
        let reads_state = matches!(op, Op::Read(_) | Op::Test(_)) || parts.iter().any(|part| part.0.reads_state);
        let is_temporal = matches!(op, Op::Next(_) | Op::Until(_)) || parts.iter().any(|part| part.0.is_temporal);
        Term(Arc::new(Node { op, depth, cost: cost.saturating_add(1), reads_state, is_temporal }))
    }
}

impl Term {
    pub fn constant(value: impl Into<i64>) -> Term {
        Op::Constant(value.into()).into()
    }

    pub fn known(&self) -> Option<i64> {
        if let Op::Constant(value) = self.0.op { Some(value) } else { None }
    }

    pub fn negated(&self) -> Term {
        match &self.0.op {
            Op::Constant(value) => Term::constant(*value == 0),
            Op::Not(term) => term.clone(),
            Op::Test(test) if test.mask.count_ones() == 1 => {
                Op::Test(Bits { bits: test.bits ^ test.mask, ..*test }).into()
            }
            _ => Op::Not(self.clone()).into(),
        }
    }

    /// A truth value, in the form that merges with its neighbours.
    fn as_test(&self) -> Term {
        match &self.0.op {
            Op::Read(field) if field.mask == 1 && !field.is_optional => Op::Test(field.bits(1)).into(),
            _ => self.clone(),
        }
    }

    pub fn all(terms: impl IntoIterator<Item = Term>) -> Term {
        let mut kept: Vec<Term> = Vec::new();
        let parts = |term: Term| match &term.0.op {
            Op::All(parts) if parts.len() <= 16 => parts.clone(),
            _ => vec![term.as_test()],
        };
        for term in terms.into_iter().flat_map(parts) {
            match (&term.0.op, kept.last().map(|last| &last.0.op)) {
                (Op::Constant(0), _) => return term,
                (Op::Constant(_), _) => {}
                (&Op::Test(new), Some(&Op::Test(old))) if new.word == old.word && new.mask & old.mask == 0 => {
                    kept.pop();
                    kept.push(Op::Test(Bits { mask: old.mask | new.mask, bits: old.bits | new.bits, ..old }).into());
                }
                _ => kept.push(term),
            }
        }
        if kept.len() > 1 { Op::All(kept).into() } else { kept.pop().unwrap_or_else(|| Term::constant(true)) }
    }

    pub fn some(terms: impl IntoIterator<Item = Term>) -> Term {
        let mut kept: Vec<Term> = terms.into_iter().filter(|term| term.known() != Some(0)).collect();
        if kept.iter().any(|term| term.known().is_some()) {
            return Term::constant(true);
        }
        if kept.len() > 1 { Op::Some(kept).into() } else { kept.pop().unwrap_or_else(|| Term::constant(false)) }
    }

    pub fn apply(operator: Operator, left: Term, right: Term, at: Span) -> Term {
        match (operator, &left.0.op, &right.0.op) {
            (_, &Op::Constant(left), &Op::Constant(right)) => {
                if let Ok(result) = apply(operator, left, right, at) {
                    return Term::constant(result);
                }
            }
            (Operator::Equal, Op::Read(field), &Op::Constant(value))
            | (Operator::Equal, &Op::Constant(value), Op::Read(field)) => {
                return if field.can_hold(value) { Op::Test(field.bits(value)).into() } else { Term::constant(false) };
            }
            (Operator::Unequal, ..) => return Term::apply(Operator::Equal, left, right, at).negated(),
            (Operator::Add, Op::Constant(0), _) => return right,
            (Operator::Add, _, Op::Constant(0)) => return left,
            _ => {}
        }
        Op::Apply(operator, [left, right], at).into()
    }

    pub fn select(index: Term, offset: i64, mut choices: Vec<Term>) -> Term {
        match index.known() {
            Some(index) => choices.swap_remove((index - offset) as usize),
            None => Op::Select(index, offset, choices).into(),
        }
    }

    /// Checks that a term of type `from` is also of type `to`.
    pub fn within(self, from: &Scalar, to: &Scalar, at: Span) -> Term {
        let is_safe = self.known().map_or(to.covers(from), |value| to.contains(value));
        if is_safe || matches!(self.0.op, Op::Free) { self } else { Op::Within(self, to.clone(), at).into() }
    }

    pub fn eventually(self) -> Term {
        Op::Until([Term::constant(true), self]).into()
    }

    pub fn always(self) -> Term {
        self.negated().eventually().negated()
    }

    /// A test of one word that must pass first, and the rest.
    pub fn split_guard(self) -> (Bits, Term) {
        match &Term::all([self.clone()]).0.op {
            Op::Test(test) => (*test, Term::constant(true)),
            Op::All(parts) => match parts.split_first().map(|(first, rest)| (&first.0.op, rest)) {
                Some((Op::Test(test), rest)) => (*test, Term::all(rest.iter().cloned())),
                _ => (Bits::default(), self),
            },
            _ => (Bits::default(), self),
        }
    }
}

/// Appends a store. Constants that go to the same word become one write.
pub(crate) fn store(commands: &mut Vec<Command>, field: Field, term: Term) {
    match (term.known().map(|value| field.bits(value)), commands.last_mut()) {
        (Some(new), Some(Command::Put(old))) if old.word == new.word => {
            (old.mask, old.bits) = (old.mask | new.mask, old.bits & !new.mask | new.bits);
        }
        (Some(bits), _) => commands.push(Command::Put(bits)),
        (None, _) => commands.push(Command::Store(field, term)),
    }
}

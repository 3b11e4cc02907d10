//! What an expression stands for while it is compiled.

use std::rc::Rc;

use itertools::Itertools;

use super::Compiler;
use crate::code::{Field, Op, Term};
use crate::mistake::{Fallible, Mistake, Span, mistake};
use crate::syntax::Expression;
use crate::types::{Kind, Scalar, Shape, Type};

const MAX_TERM_DEPTH: usize = 500;
const MAX_TERM_COST: usize = 100_000_000;

#[derive(Clone)]
pub(super) struct Value {
    pub of: Type,
    pub home: Home,
}

/// Where the scalars of a value are.
#[derive(Clone)]
pub(super) enum Home {
    /// In the state, from this slot on.
    Stored(usize),
    /// The same, in the state before the step.
    Before(usize),
    /// In these terms, from this one on.
    Computed(Rc<[Term]>, usize),
    /// In the choice at the index less the offset.
    Chosen(Term, i64, Vec<Home>),
}

impl Home {
    pub fn shifted(&self, by: usize) -> Home {
        match self {
            Home::Stored(slot) => Home::Stored(slot + by),
            Home::Before(slot) => Home::Before(slot + by),
            Home::Computed(terms, first) => Home::Computed(terms.clone(), first + by),
            Home::Chosen(index, offset, homes) => {
                Home::Chosen(index.clone(), *offset, homes.iter().map(|home| home.shifted(by)).collect())
            }
        }
    }

    /// The number of places that the value may be in.
    pub fn spread(&self) -> usize {
        if let Home::Chosen(.., homes) = self { homes.iter().map(Home::spread).sum() } else { 1 }
    }
}

impl Value {
    pub fn computed(of: Type, terms: Vec<Term>) -> Value {
        Value { of, home: Home::Computed(terms.into(), 0) }
    }

    pub fn scalar(scalar: Scalar, term: Term) -> Value {
        Value::computed(Type::Scalar(scalar), vec![term])
    }

    pub fn known(scalar: Scalar, value: i64) -> Value {
        Value::scalar(scalar, Term::constant(value))
    }

    pub fn truth(term: Term) -> Value {
        Value::scalar(Scalar::new(if term.0.is_temporal { Kind::Temporal } else { Kind::Bool }, 0, 1), term)
    }

    pub fn part(&self, of: &Type, offset: usize) -> Value {
        Value { of: of.clone(), home: self.home.shifted(offset) }
    }

    /// A channel's capacity, and the type of its messages.
    pub fn channel(&self, at: Span) -> Fallible<(usize, Type)> {
        match self.of.shape() {
            Some(Shape::Channel { capacity, message }) => Ok((*capacity, message.clone())),
            _ => mismatch(at, "a channel", &self.of),
        }
    }
}

pub(super) fn mismatch<T>(at: Span, wanted: impl std::fmt::Display, found: &Type) -> Fallible<T> {
    mistake(at, format!("expected {wanted}, but this is {found}"), "change the value, or the type that is declared")
}

impl<'a> Compiler<'a> {
    /// The first scalar at `home`.
    pub(super) fn read(&self, home: &Home) -> Term {
        match home {
            Home::Stored(slot) => Op::Read(self.model.slots[*slot].field).into(),
            Home::Before(slot) => {
                let field = self.model.slots[*slot].field;
                Op::Read(Field { word: field.word + self.model.width, ..field }).into()
            }
            Home::Computed(terms, first) => terms[*first].clone(),
            Home::Chosen(index, offset, homes) => {
                Term::select(index.clone(), *offset, homes.iter().map(|home| self.read(home)).collect())
            }
        }
    }

    pub(super) fn terms(&mut self, value: &Value, at: Span) -> Fallible<Vec<Term>> {
        self.spend(value.of.size().saturating_mul(value.home.spread()), at)?;
        (0..value.of.size()).map(|offset| bounded(self.read(&value.home.shifted(offset)), at)).collect()
    }

    /// The scalars of `value` as a `to`, each checked to be in range. One item fills a whole array.
    pub(super) fn convert(&mut self, value: &Value, to: &Type, at: Span) -> Fallible<Vec<Term>> {
        let is_free = matches!(&value.of, Type::Scalar(scalar) if scalar.kind == Kind::Any);
        match to.shape() {
            Some(Shape::Array { length, item, .. }) if value.of.depth() < to.depth() => {
                self.spend(to.size(), at)?;
                return Ok(std::iter::repeat_n(self.convert(value, item, at)?, *length).flatten().collect());
            }
            Some(Shape::Record(fields)) if is_free => {
                return fields.iter().map(|(_, of)| self.convert(value, of, at)).flatten_ok().collect();
            }
            _ if to.join(&value.of).is_none() => return mismatch(at, to, &value.of),
            _ => {}
        }
        let parts = self.terms(value, at)?.into_iter().zip(value.of.scalars()).zip(to.scalars());
        let convert = |((term, from), scalar): ((Term, Scalar), Scalar)| match from.kind {
            Kind::Temporal if scalar.kind != Kind::Temporal => {
                mistake(at, "a temporal formula is not allowed here", "use it in an `every run` property")
            }
            Kind::None if !scalar.is_optional => mistake(at, format!("{to} has no `none`"), "add `?` to the type"),
            _ => Ok(term.within(&from, &scalar, at)),
        };
        parts.map(convert).collect()
    }

    pub(super) fn as_scalar(&mut self, value: &Value, to: &Scalar, at: Span) -> Fallible<Term> {
        Ok(self.convert(value, &Type::Scalar(to.clone()), at)?.swap_remove(0))
    }

    pub(super) fn term(&mut self, expression: &'a Expression, of: &Scalar) -> Fallible<Term> {
        let value = self.value(expression)?;
        self.as_scalar(&value, of, expression.at)
    }

    pub(super) fn formula(&mut self, expression: &'a Expression) -> Fallible<Term> {
        match self.value(expression)? {
            Value { of: Type::Scalar(Scalar { kind: Kind::Temporal, .. }), home } => {
                bounded(self.read(&home), expression.at)
            }
            value => self.as_scalar(&value, &Scalar::BOOL, expression.at),
        }
    }

    pub(super) fn known(&mut self, expression: &'a Expression, of: &Scalar) -> Fallible<i64> {
        evaluate(&self.term(expression, of)?, expression.at)
    }

    pub(super) fn constant(&mut self, expression: &'a Expression, of: Option<&Type>) -> Fallible<Value> {
        let value = self.value(expression)?;
        let of = of.unwrap_or(&value.of);
        let terms = self.convert(&value, of, expression.at)?;
        let known = terms.iter().map(|term| evaluate(term, expression.at).map(Term::constant));
        Ok(Value::computed(of.clone(), known.collect::<Fallible<_>>()?))
    }
}

pub(super) fn evaluate(term: &Term, at: Span) -> Fallible<i64> {
    if term.0.reads_state || term.0.is_temporal {
        let message = "this must be a constant, but it depends on the state";
        return mistake(at, message, "use parameters and constants only");
    }
    term.value(&[]).map_err(|mistake| Box::new(Mistake { at: mistake.at.or(Some(at)), ..*mistake }))
}

pub(super) fn bounded(term: Term, at: Span) -> Fallible<Term> {
    if term.0.depth > MAX_TERM_DEPTH || term.0.cost > MAX_TERM_COST {
        let message = "this expression is too large once it is unrolled";
        return mistake(at, message, "use smaller ranges, or less recursion");
    }
    Ok(term)
}

//! Expressions.

use itertools::Itertools;

use super::types::limited;
use super::value::{Home, Value, bounded, mismatch};
use super::{Compiler, Meaning, Mode};
use crate::code::{Op, Term};
use crate::mistake::{Fallible, Span, mistake, suggest};
use crate::syntax::{Binder, Expression, Form, Link, Name, Operator, Prefix, Quantifier};
use crate::types::{Kind, NONE, Scalar, Shape, Type};

impl<'a> Compiler<'a> {
    pub(super) fn value(&mut self, expression: &'a Expression) -> Fallible<Value> {
        let at = expression.at;
        self.nested(at, |this| match &expression.form {
            Form::Number(number) => Ok(Value::known(Scalar::new(Kind::Number, *number, *number), *number)),
            Form::Truth(truth) => Ok(Value::truth(Term::constant(*truth))),
            Form::None => Ok(Value::known(Scalar { is_optional: true, ..Scalar::new(Kind::None, 0, 0) }, NONE)),
            Form::Any if this.mode == Mode::Start => Ok(Value::scalar(Scalar::new(Kind::Any, 0, 0), Op::Free.into())),
            Form::Any => mistake(at, "only a variable's starting value can be `any`", "give the action an index"),
            Form::Name(name) => this.named(name, at),
            Form::Field(whole, field) => this.value(whole).and_then(|whole| field_of(&whole, field)),
            Form::Index(parts) => this.indexed(&parts[0], &parts[1]),
            Form::Call(callee, arguments) => this.call(callee, arguments),
            Form::List(items) => {
                let items = items.iter().map(|item| this.value(item)).collect::<Fallible<_>>()?;
                this.array(None, items, at)
            }
            Form::Table(binder, item) => {
                let (index, mut items) = (this.index_type(&binder.1)?, Vec::new());
                this.each(std::slice::from_ref(binder), &mut |this| this.value(item).map(|value| items.push(value)))?;
                this.array(Some(index), items, at)
            }
            Form::Prefix(prefix, operand) => Ok(Value::truth(match (prefix, this.formula(operand)?) {
                (Prefix::Not, term) => term.negated(),
                (Prefix::Always, term) => term.always(),
                (Prefix::Eventually, term) => term.eventually(),
                (Prefix::Next, term) => Op::Next(term).into(),
            })),
            Form::Arithmetic(operator, operands) => this.arithmetic(*operator, operands.each_ref(), at),
            Form::And(parts) => Ok(Value::truth(Term::all(this.until_decided(parts, false)?))),
            Form::Or(parts) => Ok(Value::truth(Term::some(this.until_decided(parts, true)?))),
            Form::Link(link, operands) => this.link(*link, &operands[0], &operands[1]).map(Value::truth),
            Form::If(parts) => this.conditional(parts),
            Form::Quantified(quantifier, binders, body) => this.quantify(*quantifier, binders, body, at),
        })
    }

    fn named(&mut self, name: &'a str, at: Span) -> Fallible<Value> {
        let value = match (self.locals.iter().rev().find(|local| local.0 == name), self.globals.get(name)) {
            (Some((_, value)), _) | (None, Some(Meaning::Value(value))) => value.clone(),
            (None, Some(&Meaning::Routine(routine))) => return self.function(routine, &[], at),
            (None, Some(Meaning::Type(_))) => {
                return mistake(at, format!("`{name}` is a type"), "use one of its values");
            }
            (None, None) => return self.unknown(name, at),
        };
        Ok(match value.home {
            Home::Stored(slot) if self.mode == Mode::Before => Value { home: Home::Before(slot), ..value },
            _ => value,
        })
    }

    fn indexed(&mut self, whole: &'a Expression, position: &'a Expression) -> Fallible<Value> {
        let array = self.value(whole)?;
        let Some(Shape::Array { index, length, item, .. }) = array.of.shape() else {
            return mismatch(whole.at, "an array", &array.of);
        };
        let index = index.clone().unwrap_or(Scalar::new(Kind::Number, 0, *length as i64 - 1));
        let term = self.term(position, &index)?;
        if let Some(value) = term.known() {
            return Ok(array.part(item, (value - index.low) as usize * item.size()));
        }
        self.spend(length.saturating_mul(array.home.spread()), position.at)?;
        let homes = (0..*length).map(|position| array.home.shifted(position * item.size())).collect();
        Ok(Value { of: item.clone(), home: Home::Chosen(term, index.low, homes) })
    }

    fn array(&mut self, index: Option<Scalar>, items: Vec<Value>, at: Span) -> Fallible<Value> {
        let Some(first) = items.first() else { return mistake(at, "a list is empty", "add an item") };
        let item = items.iter().try_fold(first.of.clone(), |all, next| joined(&all, &next.of, at))?;
        let of = limited(Shape::Array { index, length: items.len(), item, is_set: false }.into(), at)?;
        let terms = items.iter().map(|item| self.terms(item, at)).flatten_ok().collect::<Fallible<_>>()?;
        Ok(Value::computed(of, terms))
    }

    pub fn arithmetic(&mut self, operator: Operator, [left, right]: [&'a Expression; 2], at: Span) -> Fallible<Value> {
        use Operator::{AtLeast, AtMost, Equal, Greater, Less, Unequal};
        let (first, second) = (self.value(left)?, self.value(right)?);
        if matches!(operator, Equal | Unequal) {
            if joined(&first.of, &second.of, at)?.is_temporal() {
                return mistake(at, "temporal formulas can't be compared", "use `implies` in both directions");
            }
            let pairs = self.terms(&first, at)?.into_iter().zip(self.terms(&second, at)?);
            let same = Term::all(pairs.map(|(left, right)| Term::apply(Equal, left, right, at)));
            return Ok(Value::truth(if operator == Equal { same } else { same.negated() }));
        }
        let is_comparison = matches!(operator, Less | AtMost | Greater | AtLeast);
        let operand = match &first.of {
            Type::Scalar(Scalar { kind: Kind::Enum(names), .. }) if is_comparison => Scalar::of_enum(names.clone()),
            _ => Scalar::INT,
        };
        let (left, right) = (self.as_scalar(&first, &operand, left.at)?, self.as_scalar(&second, &operand, right.at)?);
        let result = if is_comparison { Scalar::BOOL } else { Scalar::INT };
        Ok(Value::scalar(result, Term::apply(operator, left, right, at)))
    }

    /// The parts up to the first that is known to be `decisive`.
    fn until_decided(&mut self, parts: &'a [Expression], decisive: bool) -> Fallible<Vec<Term>> {
        let is_open = |part: &Fallible<Term>| part.as_ref().is_ok_and(|term| term.known() != Some(decisive.into()));
        parts.iter().map(|part| self.formula(part)).take_while_inclusive(is_open).collect()
    }

    fn link(&mut self, link: Link, left: &'a Expression, right: &'a Expression) -> Fallible<Term> {
        let left = self.formula(left)?;
        Ok(match link {
            Link::Implies if left.known() == Some(0) => Term::constant(true),
            Link::Implies => Term::some([left.negated(), self.formula(right)?]),
            Link::Until => Op::Until([left, self.formula(right)?]).into(),
            Link::LeadsTo => Term::some([left.negated(), self.formula(right)?.eventually()]).always(),
        })
    }

    fn conditional(&mut self, [condition, yes, no]: &'a [Expression; 3]) -> Fallible<Value> {
        let test = self.term(condition, &Scalar::BOOL)?;
        if let Some(known) = test.known() {
            return self.value(if known == 0 { no } else { yes });
        }
        let (first, second) = (self.value(yes)?, self.value(no)?);
        let of = joined(&first.of, &second.of, no.at)?;
        if of.is_temporal() {
            return mistake(condition.at, "`if` can't choose between temporal formulas", "use `implies` for each case");
        }
        let pairs = self.terms(&first, yes.at)?.into_iter().zip(self.terms(&second, no.at)?);
        let terms = pairs.map(|(yes, no)| Term::select(test.clone(), 0, vec![no, yes]));
        Ok(Value::computed(of, terms.collect()))
    }

    fn quantify(&mut self, kind: Quantifier, binders: &'a [Binder], body: &'a Expression, at: Span) -> Fallible<Value> {
        let mut terms = Vec::new();
        self.each(binders, &mut |this| {
            terms.push(match kind {
                Quantifier::ForAll | Quantifier::Exists => this.formula(body)?,
                Quantifier::Count => this.term(body, &Scalar::BOOL)?,
                Quantifier::Least => this.term(body, &Scalar::INT)?,
            });
            Ok(())
        })?;
        let operator = match kind {
            Quantifier::ForAll => return Ok(Value::truth(Term::all(terms))),
            Quantifier::Exists => return Ok(Value::truth(Term::some(terms))),
            Quantifier::Count => Operator::Add,
            Quantifier::Least if terms.is_empty() => return mistake(at, "this range is empty", "give it a value"),
            Quantifier::Least => Operator::Min,
        };
        let total = terms.into_iter().tree_reduce(|left, right| Term::apply(operator, left, right, at));
        Ok(Value::scalar(Scalar::INT, bounded(total.unwrap_or_else(|| Term::constant(0)), at)?))
    }
}

fn joined(left: &Type, right: &Type, at: Span) -> Fallible<Type> {
    let message = || format!("{left} and {right} are different types");
    left.join(right).map_or_else(|| mistake(at, message(), "give both sides the same type"), Ok)
}

pub(super) fn field_of(whole: &Value, field: &Name) -> Fallible<Value> {
    let Some(Shape::Record(fields)) = whole.of.shape() else {
        return mismatch(field.at, "a record or an entity before the dot", &whole.of);
    };
    let mut offset = 0;
    for (name, of) in fields {
        if *name == field.text {
            return Ok(whole.part(of, offset));
        }
        offset += of.size();
    }
    let hint = suggest(&field.text, fields.iter().map(|known| &known.0));
    mistake(field.at, format!("there is no field `{}`", field.text), hint)
}

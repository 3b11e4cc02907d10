//! Resolves the types that a model writes.

use std::sync::Arc;

use itertools::Itertools;

use super::value::{Value, evaluate, mismatch};
use super::{Compiler, Meaning};
use crate::mistake::{Fallible, Span, mistake};
use crate::syntax::{Expression, Name, TypeForm, TypeName};
use crate::types::{Kind, Scalar, Shape, Type};

pub(super) const MAX_SCALARS: usize = 65_536;
const MAX_TYPE_DEPTH: usize = 16;

impl<'a> Compiler<'a> {
    pub(super) fn resolve(&mut self, name: &'a TypeName) -> Fallible<Type> {
        let of = match &name.form {
            TypeForm::Bool => Type::Scalar(Scalar::BOOL),
            TypeForm::Int => Type::Scalar(Scalar::INT),
            TypeForm::Named(text) => match self.globals.get(text.as_str()) {
                Some(Meaning::Type(of)) => of.clone(),
                Some(_) => return mistake(name.at, format!("`{text}` is not a type"), "a range reads `1..N`"),
                None => return self.unknown(text, name.at),
            },
            TypeForm::Range(ends) => Type::Scalar(self.range(&ends[0], &ends[1])?),
            TypeForm::Enum(members) => Type::Scalar(self.enumeration(members, name.at)?),
            TypeForm::Optional(inner) => {
                Type::Scalar(Scalar { is_optional: true, ..only_scalar(self.stored_type(inner)?, inner.at)? })
            }
            TypeForm::Array(parts) => Type::array(self.index_type(&parts[0])?, self.stored_type(&parts[1])?),
            TypeForm::Set(member) => {
                let (index, item) = (self.index_type(member)?, Type::Scalar(Scalar::BOOL));
                Shape::Array { length: index.len(), index: Some(index), item, is_set: true }.into()
            }
            TypeForm::Record(fields) if fields.is_empty() => {
                return mistake(name.at, "a record is empty", "add a field");
            }
            TypeForm::Record(fields) => self.record(fields.iter().map(|(name, of)| (name, of)))?,
            TypeForm::Channel(capacity, message) => {
                let capacity = self.known(capacity, &Scalar::new(Kind::Number, 1, 255))? as usize;
                Shape::Channel { capacity, message: self.stored_type(message)? }.into()
            }
        };
        limited(of, name.at)
    }

    pub(super) fn record(&mut self, fields: impl Iterator<Item = (&'a Name, &'a TypeName)> + Clone) -> Fallible<Type> {
        if let Some((name, _)) = fields.clone().duplicates_by(|field| &field.0.text).next() {
            return mistake(name.at, format!("`{}` is declared twice", name.text), "rename one of the two");
        }
        let fields = fields.map(|(name, of)| Ok((name.text.clone(), self.stored_type(of)?)));
        Ok(Shape::Record(fields.collect::<Fallible<_>>()?).into())
    }

    pub(super) fn scalar_type(&mut self, name: &'a TypeName) -> Fallible<Scalar> {
        only_scalar(self.resolve(name)?, name.at)
    }

    /// A type that the state can hold.
    pub(super) fn stored_type(&mut self, name: &'a TypeName) -> Fallible<Type> {
        match self.resolve(name)? {
            Type::Scalar(scalar) if scalar.low > scalar.high => {
                mistake(name.at, "this range is empty", "put the lower end first, and check the parameters")
            }
            Type::Scalar(scalar) if i32::try_from(scalar.low).is_err() || i32::try_from(scalar.high).is_err() => {
                mistake(name.at, "this type has too many values", "use a range whose ends fit in 32 bits")
            }
            of => Ok(of),
        }
    }

    pub(super) fn index_type(&mut self, name: &'a TypeName) -> Fallible<Scalar> {
        match only_scalar(self.stored_type(name)?, name.at)? {
            scalar if scalar.is_optional => mistake(name.at, "`none` can't be an index", "remove the `?`"),
            scalar => Ok(scalar),
        }
    }

    fn range(&mut self, low: &'a Expression, high: &'a Expression) -> Fallible<Scalar> {
        let first = self.value(low)?;
        let whole = match &first.of {
            Type::Scalar(Scalar { kind: Kind::Number, .. }) => Scalar::INT,
            Type::Scalar(Scalar { kind: Kind::Enum(names), .. }) => Scalar::of_enum(names.clone()),
            other => return mismatch(low.at, "a number or a member of an enum", other),
        };
        let low = evaluate(&self.as_scalar(&first, &whole, low.at)?, low.at)?;
        Ok(Scalar { low, high: self.known(high, &whole)?, ..whole })
    }

    fn enumeration(&mut self, members: &'a [Name], at: Span) -> Fallible<Scalar> {
        let Some(first) = members.first() else { return mistake(at, "an enum is empty", "add a member") };
        let names = members.iter().map(|member| member.text.clone()).collect_vec();
        self.spend(names.len(), at)?;
        let scalar = Scalar::of_enum(Arc::new(names));
        // The same list of members is the same type, wherever it is written.
        if let Some(Meaning::Value(Value { of: Type::Scalar(known), .. })) = self.globals.get(first.text.as_str())
            && *known == scalar
        {
            return Ok(scalar);
        }
        for (member, value) in members.iter().zip(0..) {
            self.declare(member, Meaning::Value(Value::known(scalar.clone(), value)))?;
        }
        Ok(scalar)
    }
}

pub(super) fn limited(of: Type, at: Span) -> Fallible<Type> {
    if of.size() > MAX_SCALARS {
        return mistake(at, format!("this holds more than {MAX_SCALARS} values"), "use smaller ranges");
    }
    if of.depth() > MAX_TYPE_DEPTH {
        return mistake(at, format!("this type is nested more than {MAX_TYPE_DEPTH} deep"), "flatten it");
    }
    Ok(of)
}

fn only_scalar(of: Type, at: Span) -> Fallible<Scalar> {
    if let Type::Scalar(scalar) = of { Ok(scalar) } else { mismatch(at, "bool, a range or an enum", &of) }
}

//! Finite types. A value of any type is a flat row of scalars, and a scalar is a number.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

/// The number that stands for `none`. Arithmetic treats it as an overflow.
pub(crate) const NONE: i64 = i64::MIN;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Bool,
    Number,
    Enum(Arc<Vec<String>>),
    /// A truth about a run, not about a state.
    Temporal,
    /// The kinds of the literals `none` and `any`, which fit several kinds.
    None,
    Any,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Scalar {
    pub kind: Kind,
    pub low: i64,
    pub high: i64,
    pub is_optional: bool,
}

impl Scalar {
    pub const BOOL: Scalar = Scalar::new(Kind::Bool, 0, 1);
    pub const INT: Scalar = Scalar::new(Kind::Number, -i64::MAX, i64::MAX);

    pub const fn new(kind: Kind, low: i64, high: i64) -> Scalar {
        Scalar { kind, low, high, is_optional: false }
    }

    pub fn of_enum(names: Arc<Vec<String>>) -> Scalar {
        Scalar::new(Kind::Enum(names.clone()), 0, names.len() as i64 - 1)
    }

    /// How many values it has, besides `none`.
    pub fn len(&self) -> usize {
        usize::try_from((i128::from(self.high) - i128::from(self.low) + 1).max(0)).unwrap_or(usize::MAX)
    }

    pub fn values(&self) -> impl Iterator<Item = i64> + use<> {
        self.is_optional.then_some(NONE).into_iter().chain(self.low..=self.high)
    }

    pub fn first(&self) -> i64 {
        if self.is_optional { NONE } else { self.low }
    }

    pub fn contains(&self, value: i64) -> bool {
        if value == NONE { self.is_optional } else { (self.low..=self.high).contains(&value) }
    }

    pub fn covers(&self, other: &Scalar) -> bool {
        (self.is_optional || !other.is_optional) && self.low <= other.low && other.high <= self.high
    }

    pub fn show(&self, value: i64) -> String {
        match &self.kind {
            _ if value == NONE => "none".into(),
            Kind::Bool => (value != 0).to_string(),
            Kind::Enum(names) => names.get(value as usize).cloned().unwrap_or_default(),
            _ => value.to_string(),
        }
    }

    /// The least type that holds the values of both.
    pub fn join(&self, other: &Scalar) -> Option<Scalar> {
        let is_optional = self.is_optional || other.is_optional;
        match (&self.kind, &other.kind) {
            (Kind::None | Kind::Any, _) => Some(Scalar { is_optional, ..other.clone() }),
            (_, Kind::None | Kind::Any) => Some(Scalar { is_optional, ..self.clone() }),
            (Kind::Bool, Kind::Temporal) | (Kind::Temporal, Kind::Bool) => Some(Scalar::new(Kind::Temporal, 0, 1)),
            (left, right) if left != right => None,
            (kind, _) => {
                let (low, high) = (self.low.min(other.low), self.high.max(other.high));
                Some(Scalar { kind: kind.clone(), low, high, is_optional })
            }
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            Kind::Bool => write!(out, "bool"),
            Kind::Number if self.low == -i64::MAX || self.low == self.high => write!(out, "int"),
            Kind::Number => write!(out, "{}..{}", self.low, self.high),
            Kind::Enum(_) => write!(out, "{{{}}}", (self.low..=self.high).map(|value| self.show(value)).join(", ")),
            Kind::Temporal => write!(out, "a temporal formula"),
            Kind::None => return write!(out, "`none`"),
            Kind::Any => write!(out, "`any`"),
        }?;
        write!(out, "{}", if self.is_optional { "?" } else { "" })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    Scalar(Scalar),
    Compound(Arc<Compound>),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Compound {
    pub shape: Shape,
    size: usize,
    depth: usize,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Shape {
    /// The index is `None` for a list as it is written, which fits any array of its length.
    Array {
        index: Option<Scalar>,
        length: usize,
        item: Type,
        is_set: bool,
    },
    Record(Vec<(String, Type)>),
    /// Its length, then its messages from the head on. An unused place holds first values, so equal queues are equal.
    Channel {
        capacity: usize,
        message: Type,
    },
}

impl From<Shape> for Type {
    fn from(shape: Shape) -> Type {
        let (size, depth) = match &shape {
            Shape::Array { length, item, .. } => (item.size().saturating_mul(*length), item.depth()),
            Shape::Channel { capacity, message } => {
                (message.size().saturating_mul(*capacity).saturating_add(1), message.depth())
            }
            Shape::Record(fields) => fields.iter().fold((0, 0), |(size, depth), (_, field)| {
                (field.size().saturating_add(size), field.depth().max(depth))
            }),
        };
        Type::Compound(Arc::new(Compound { shape, size, depth: depth + 1 }))
    }
}

impl Type {
    pub fn array(index: Scalar, item: Type) -> Type {
        Shape::Array { length: index.len(), index: Some(index), item, is_set: false }.into()
    }

    /// The number of scalars in a value of this type.
    pub fn size(&self) -> usize {
        if let Type::Compound(compound) = self { compound.size } else { 1 }
    }

    pub fn depth(&self) -> usize {
        if let Type::Compound(compound) = self { compound.depth } else { 0 }
    }

    pub fn shape(&self) -> Option<&Shape> {
        if let Type::Compound(compound) = self { Some(&compound.shape) } else { None }
    }

    pub fn is_temporal(&self) -> bool {
        self.scalars().iter().any(|scalar| scalar.kind == Kind::Temporal)
    }

    pub fn scalars(&self) -> Vec<Scalar> {
        let repeat = |item: &Type, times| std::iter::repeat_n(item.scalars(), times).flatten();
        match self {
            Type::Scalar(scalar) => vec![scalar.clone()],
            Type::Compound(compound) => match &compound.shape {
                Shape::Array { length, item, .. } => repeat(item, *length).collect(),
                Shape::Record(fields) => fields.iter().flat_map(|field| field.1.scalars()).collect(),
                Shape::Channel { capacity, message } => {
                    let length = Scalar::new(Kind::Number, 0, *capacity as i64);
                    std::iter::once(length).chain(repeat(message, *capacity)).collect()
                }
            },
        }
    }

    /// The least type that holds the values of both.
    pub fn join(&self, other: &Type) -> Option<Type> {
        if let (Type::Scalar(left), Type::Scalar(right)) = (self, other) {
            return left.join(right).map(Type::Scalar);
        }
        match (self.shape()?, other.shape()?) {
            (Shape::Array { index, length, item, is_set }, Shape::Array { index: by, length: count, item: of, .. })
                if length == count && (index.is_none() || by.is_none() || index == by) =>
            {
                let index = index.clone().or(by.clone());
                Some(Shape::Array { index, length: *length, item: item.join(of)?, is_set: *is_set }.into())
            }
            (left, right) => (left == right).then(|| self.clone()),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Scalar(scalar) => scalar.fmt(out),
            Type::Compound(compound) => match &compound.shape {
                Shape::Array { index: Some(index), is_set: true, .. } => write!(out, "set of {index}"),
                Shape::Array { index: Some(index), item, .. } => write!(out, "array[{index}] of {item}"),
                Shape::Array { length, item, .. } => write!(out, "a list of {length} {item}"),
                Shape::Record(fields) => write!(out, "record {{{}}}", fields.iter().map(|field| &field.0).join(", ")),
                Shape::Channel { capacity, message } => write!(out, "channel[{capacity}] of {message}"),
            },
        }
    }
}

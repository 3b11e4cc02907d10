//! The language as it is written.

mod declaration;
mod expression;
mod statement;
mod token;

use crate::mistake::Span;

pub(crate) use declaration::parse;

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub text: String,
    pub at: Span,
}

pub(crate) enum Declaration {
    Import(Name),
    Parameter(Name, TypeName, Expression),
    Constant(Name, Option<TypeName>, Expression),
    Type(Name, TypeName),
    Variable(Variable),
    Entity(Entity),
    Routine(Routine),
    Action(Action),
    Initially(Expression),
    Property(Property),
}

pub(crate) struct TypeName {
    pub at: Span,
    pub form: TypeForm,
}

pub(crate) enum TypeForm {
    Bool,
    Int,
    Named(String),
    Range(Box<[Expression; 2]>),
    Enum(Vec<Name>),
    Optional(Box<TypeName>),
    Array(Box<[TypeName; 2]>),
    Set(Box<TypeName>),
    Record(Vec<(Name, TypeName)>),
    Channel(Box<Expression>, Box<TypeName>),
}

/// `name in Type`.
pub(crate) type Binder = (Name, TypeName);

pub(crate) struct Variable {
    pub name: Name,
    pub of: TypeName,
    pub start: Option<Expression>,
}

pub(crate) struct Entity {
    pub name: Name,
    pub index: Option<Binder>,
    pub variables: Vec<Variable>,
    pub actions: Vec<Action>,
}

pub(crate) struct Routine {
    pub name: Name,
    pub parameters: Vec<(Name, TypeName)>,
    pub body: Body,
}

pub(crate) enum Body {
    Predicate(Expression),
    Function(Expression),
    Procedure(Vec<Statement>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Useful,
    Fault,
}

pub(crate) struct Action {
    pub name: Name,
    pub mark: Option<Mark>,
    pub binders: Vec<Binder>,
    /// The message, and its channel.
    pub receives: Option<(Name, Expression)>,
    pub guard: Option<Expression>,
    pub body: Vec<Statement>,
}

pub(crate) enum Statement {
    Assign(Expression, Expression),
    Let(Name, Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    For(Vec<Binder>, Vec<Statement>),
    Send { message: Expression, channel: Expression },
    Drop(Expression),
    Clear(Expression),
    Call(Name, Vec<Argument>),
}

pub(crate) struct Property {
    pub name: Name,
    pub description: String,
    /// It is checked only if it is asked for by name.
    pub is_optional: bool,
    /// A condition on the parameters, without which it doesn't exist.
    pub condition: Option<Expression>,
    pub claim: Claim<Expression>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fairness {
    None,
    PerAction,
    PerEntity,
}

pub(crate) enum Claim<T> {
    Invariant(T),
    EveryStep(T),
    Reachable(T),
    NoDeadlock,
    /// It may come with a formula which says that each request gets its response.
    Complete(Option<T>),
    StronglyConnected,
    Progress,
    Recoverable(T),
    Stable(T),
    EveryRun(T, Fairness),
}

pub(crate) struct Expression {
    pub at: Span,
    pub form: Form,
}

/// A record's fields are given by name.
pub(crate) type Argument = (Option<Name>, Expression);

pub(crate) enum Form {
    Number(i64),
    Truth(bool),
    None,
    Any,
    Name(String),
    Field(Box<Expression>, Name),
    Index(Box<[Expression; 2]>),
    Call(Box<Expression>, Vec<Argument>),
    List(Vec<Expression>),
    /// `[for i in Type: value]`.
    Table(Box<Binder>, Box<Expression>),
    Prefix(Prefix, Box<Expression>),
    Arithmetic(Operator, Box<[Expression; 2]>),
    And(Vec<Expression>),
    Or(Vec<Expression>),
    Link(Link, Box<[Expression; 2]>),
    If(Box<[Expression; 3]>),
    Quantified(Quantifier, Vec<Binder>, Box<Expression>),
}

#[derive(Clone, Copy)]
pub(crate) enum Prefix {
    Not,
    Always,
    Eventually,
    Next,
}

#[derive(Clone, Copy)]
pub(crate) enum Link {
    Implies,
    Until,
    LeadsTo,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quantifier {
    ForAll,
    Exists,
    Count,
    Least,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Min,
    Max,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

//! Expressions, from the loosest operators to the tightest, and types.

use nom::Parser;
use nom::combinator::opt;
use nom::multi::separated_list1;
use nom::sequence::{preceded, terminated};

use super::token::{
    Grammar, Parsed, after, commas, expected, listed, number, one_of, refuse, require, token, word, wrap,
};
use super::{Argument, Binder, Expression, Form, Link, Name, Operator, Prefix, Quantifier, TypeForm, TypeName};

type Join = fn(Vec<Expression>) -> Form;
type Level = for<'a> fn(Grammar, &'a str) -> Parsed<'a, Expression>;

const LINKS: &[(&str, Link)] = &[("implies", Link::Implies), ("until", Link::Until), ("leadsto", Link::LeadsTo)];
const PREFIXES: &[(&str, Prefix)] =
    &[("not", Prefix::Not), ("always", Prefix::Always), ("eventually", Prefix::Eventually), ("next", Prefix::Next)];
const COMPARISONS: &[(&str, Operator)] = &[
    ("==", Operator::Equal),
    ("!=", Operator::Unequal),
    ("<=", Operator::AtMost),
    (">=", Operator::AtLeast),
    ("<", Operator::Less),
    (">", Operator::Greater),
];
const SUMS: &[(&str, Operator)] = &[("+", Operator::Add), ("-", Operator::Subtract)];
const PRODUCTS: &[(&str, Operator)] = &[("*", Operator::Multiply), ("/", Operator::Divide), ("mod", Operator::Modulo)];
const QUANTIFIERS: &[(&str, Quantifier)] = &[
    ("forall", Quantifier::ForAll),
    ("exists", Quantifier::Exists),
    ("count", Quantifier::Count),
    ("least", Quantifier::Least),
];
const FOREIGN: &[(&str, &str)] = &[
    ("=", "compare with `==`, and assign with `:=`"),
    ("&&", "write `and`"),
    ("||", "write `or`"),
    ("%", "write `mod`"),
];

impl Grammar {
    pub fn expression(self, input: &str) -> Parsed<'_, Expression> {
        let inner = self.deeper(input)?;
        let (rest, left) = inner.joined(input, "or", Form::Or, Grammar::conjunction)?;
        if let Some((_, hint)) = one_of(FOREIGN, rest) {
            return refuse(rest, "there is no such operator", hint);
        }
        let Some((operand, link)) = one_of(LINKS, rest) else { return Ok((rest, left)) };
        let (end, right) = inner.expression(operand)?;
        Ok((end, Expression { at: self.at(rest), form: Form::Link(link, Box::new([left, right])) }))
    }

    fn conjunction(self, input: &str) -> Parsed<'_, Expression> {
        self.joined(input, "and", Form::And, Grammar::prefixed)
    }

    fn joined<'a>(self, input: &'a str, keyword: &'static str, join: Join, part: Level) -> Parsed<'a, Expression> {
        let (rest, parts) = separated_list1(token(keyword), |input| part(self, input)).parse(input)?;
        let joined = |parts| Expression { at: self.at(input), form: join(parts) };
        Ok((rest, <[Expression; 1]>::try_from(parts).map_or_else(joined, |[only]| only)))
    }

    fn prefixed(self, input: &str) -> Parsed<'_, Expression> {
        let Some((rest, prefix)) = one_of(PREFIXES, input) else { return self.comparison(input) };
        let (rest, operand) = self.deeper(input)?.prefixed(rest)?;
        Ok((rest, Expression { at: self.at(input), form: Form::Prefix(prefix, Box::new(operand)) }))
    }

    fn comparison(self, input: &str) -> Parsed<'_, Expression> {
        let (rest, left) = self.sum(input)?;
        let Some((operand, operator)) = one_of(COMPARISONS, rest) else { return Ok((rest, left)) };
        let (end, right) = self.sum(operand)?;
        if one_of(COMPARISONS, end).is_some() {
            return refuse(end, "comparisons can't be chained", "join them with `and`");
        }
        Ok((end, Expression { at: self.at(rest), form: Form::Arithmetic(operator, Box::new([left, right])) }))
    }

    fn sum(self, input: &str) -> Parsed<'_, Expression> {
        self.chain(input, SUMS, |grammar, input| grammar.chain(input, PRODUCTS, Grammar::signed))
    }

    fn chain<'a>(mut self, input: &'a str, signs: &[(&'static str, Operator)], part: Level) -> Parsed<'a, Expression> {
        let (mut rest, mut left) = part(self, input)?;
        while let Some((operand, operator)) = one_of(signs, rest) {
            self = self.deeper(rest)?;
            let (end, right) = part(self, operand)?;
            left = Expression { at: self.at(rest), form: Form::Arithmetic(operator, Box::new([left, right])) };
            rest = end;
        }
        Ok((rest, left))
    }

    fn signed(self, input: &str) -> Parsed<'_, Expression> {
        let Some(rest) = after("-", input) else { return self.path(input) };
        let (at, (rest, operand)) = (self.at(input), self.deeper(input)?.signed(rest)?);
        let zero = Expression { at, form: Form::Number(0) };
        Ok((rest, Expression { at, form: Form::Arithmetic(Operator::Subtract, Box::new([zero, operand])) }))
    }

    /// A value with its fields, indices and arguments.
    pub fn path(mut self, input: &str) -> Parsed<'_, Expression> {
        let (mut rest, mut whole) = self.primary(input)?;
        loop {
            let (end, form) = if let Some(inside) = after("[", rest) {
                let (end, index) = self.expression(inside)?;
                (require("]", end)?, Form::Index(Box::new([whole, index])))
            } else if let Some(inside) = after("(", rest) {
                let (end, arguments) = listed(inside, ")", |input| self.argument(input))?;
                (end, Form::Call(Box::new(whole), arguments))
            } else if !rest.starts_with("..")
                && let Some(field) = after(".", rest)
            {
                let (end, name) = self.name(field)?;
                (end, Form::Field(Box::new(whole), name))
            } else {
                return Ok((rest, whole));
            };
            self = self.deeper(rest)?;
            (rest, whole) = (end, Expression { at: self.at(input), form });
        }
    }

    fn argument(self, input: &str) -> Parsed<'_, Argument> {
        let (rest, label) = opt(terminated(word, token(":"))).parse(input)?;
        let (rest, value) = self.expression(rest)?;
        Ok((rest, (label.map(|label| Name { text: label.into(), at: self.at(input) }), value)))
    }

    fn primary(self, input: &str) -> Parsed<'_, Expression> {
        let (rest, form) = if let Some(inside) = after("(", input) {
            let (rest, inner) = self.expression(inside)?;
            return Ok((require(")", rest)?, inner));
        } else if let Some(inside) = after("[", input) {
            self.array(inside)?
        } else if let Some(rest) = after("if", input) {
            let (rest, condition) = self.expression(rest)?;
            let (rest, yes) = self.expression(require("then", rest)?)?;
            let (rest, no) = self.expression(require("else", rest)?)?;
            (rest, Form::If(Box::new([condition, yes, no])))
        } else if let Some((rest, quantifier)) = one_of(QUANTIFIERS, input) {
            let (rest, binders) = commas(rest, |input| self.binder(input))?;
            let (rest, body) = self.expression(require(":", rest)?)?;
            (rest, Form::Quantified(quantifier, binders, Box::new(body)))
        } else if let (rest, Some(number)) = opt(number).parse(input)? {
            (rest, Form::Number(number))
        } else {
            match word(input) {
                Ok((rest, "true")) => (rest, Form::Truth(true)),
                Ok((rest, "false")) => (rest, Form::Truth(false)),
                Ok((rest, "none")) => (rest, Form::None),
                Ok((rest, "any")) => (rest, Form::Any),
                Ok((rest, name)) if self.name(input).is_ok() => (rest, Form::Name(name.into())),
                _ => return expected(input, "a value"),
            }
        };
        Ok((rest, Expression { at: self.at(input), form }))
    }

    fn array(self, input: &str) -> Parsed<'_, Form> {
        let Some(rest) = after("for", input) else {
            return wrap(listed(input, "]", |input| self.expression(input)), Form::List);
        };
        let (rest, binder) = self.binder(rest)?;
        let (rest, item) = self.expression(require(":", rest)?)?;
        Ok((require("]", rest)?, Form::Table(Box::new(binder), Box::new(item))))
    }

    pub fn binder(self, input: &str) -> Parsed<'_, Binder> {
        self.named_type(input, "in")
    }

    pub fn named_type<'a>(self, input: &'a str, between: &'static str) -> Parsed<'a, (Name, TypeName)> {
        let (rest, name) = self.name(input)?;
        let (rest, of) = self.type_name(require(between, rest)?)?;
        Ok((rest, (name, of)))
    }

    pub fn type_name(self, input: &str) -> Parsed<'_, TypeName> {
        let (at, (rest, form)) = (self.at(input), self.deeper(input)?.type_form(input)?);
        Ok(match after("?", rest) {
            Some(rest) => (rest, TypeName { at, form: TypeForm::Optional(Box::new(TypeName { at, form })) }),
            None => (rest, TypeName { at, form }),
        })
    }

    fn type_form(self, input: &str) -> Parsed<'_, TypeForm> {
        if let Some(rest) = after("{", input) {
            return wrap(listed(rest, "}", |input| self.name(input)), TypeForm::Enum);
        }
        Ok(match word(input) {
            Ok((rest, "bool")) => (rest, TypeForm::Bool),
            Ok((rest, "int")) => (rest, TypeForm::Int),
            Ok((rest, "array")) => {
                let (rest, index) = self.type_name(require("[", rest)?)?;
                let (rest, item) = self.type_name(require("of", require("]", rest)?)?)?;
                (rest, TypeForm::Array(Box::new([index, item])))
            }
            Ok((rest, "set")) => wrap(self.type_name(require("of", rest)?), |member| TypeForm::Set(Box::new(member)))?,
            Ok((rest, "channel")) => {
                let (rest, capacity) = self.expression(require("[", rest)?)?;
                let (rest, message) = self.type_name(require("of", require("]", rest)?)?)?;
                (rest, TypeForm::Channel(Box::new(capacity), Box::new(message)))
            }
            Ok((rest, "record")) => {
                wrap(listed(require("{", rest)?, "}", |input| self.named_type(input, ":")), TypeForm::Record)?
            }
            _ => match (|input| self.sum(input), opt(preceded(token(".."), |input| self.sum(input)))).parse(input)? {
                (rest, (low, Some(high))) => (rest, TypeForm::Range(Box::new([low, high]))),
                (rest, (Expression { form: Form::Name(name), .. }, None)) => (rest, TypeForm::Named(name)),
                _ => return expected(input, "a type, such as `bool` or `0..3`"),
            },
        })
    }
}

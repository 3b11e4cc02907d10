//! The top level of a file.

use nom::combinator::opt;
use nom::sequence::preceded;
use nom::{Err, Parser};

use super::token::{
    Grammar, Parsed, Stop, Why, after, blank, expected, listed, one_of, quoted, require, token, word, wrap,
};
use super::{Action, Body, Claim, Declaration, Entity, Expression, Fairness, Mark, Name, Property, Routine, Variable};
use crate::mistake::{Fallible, Mistake, mistake};

const DECLARATIONS: &str =
    "one of: import, param, const, type, var, entity, action, predicate, function, procedure, initially, property";
const CLAIMS: &str = "one of: invariant, every step, every run, every fair run, reachable, no deadlock, complete, \
                      strongly connected, progress, recoverable, stable";

pub(crate) fn parse(text: &str, file: usize) -> Fallible<Vec<Declaration>> {
    let grammar = Grammar { file, depth: 0 };
    let Stop { rest, why } = match grammar.declarations(text) {
        Ok((_, declarations)) => return Ok(declarations),
        Err(Err::Error(stop) | Err::Failure(stop)) => stop,
        Err(Err::Incomplete(_)) => Stop { rest: "", why: Why::Expected("more") },
    };
    let found = match (word(rest), rest.chars().next()) {
        (Ok((_, word)), _) => format!("`{word}`"),
        (_, Some(sign)) => format!("`{}`", sign.escape_debug()),
        _ => "the end of the file".into(),
    };
    let example = "`samefate protocol aodv-rules --print` shows the syntax in use";
    let is_misspelt_keyword = |word: &str| {
        DECLARATIONS.split([',', ' ']).any(|keyword| keyword.len() > 2 && strsim::osa_distance(keyword, word) <= 1)
    };
    match why {
        // The line may be from another kind of file, such as a config with its secrets.
        Why::Expected(DECLARATIONS) if !word(rest).is_ok_and(|(_, word)| is_misspelt_keyword(word)) => {
            let message = format!("no declaration starts here: expected {DECLARATIONS}");
            mistake(grammar.at(rest), message, example)
                .map_err(|mistake| Box::new(Mistake { may_quote: false, ..*mistake }))
        }
        Why::Expected(what) => mistake(grammar.at(rest), format!("found {found}, but expected {what}"), example),
        Why::Missing(sign) => {
            mistake(grammar.at(rest), format!("found {found}, but expected `{sign}`"), format!("add `{sign}` here"))
        }
        Why::Refused { message, hint } => mistake(grammar.at(rest), message, hint),
    }
}

impl Grammar {
    fn declarations(self, input: &str) -> Parsed<'_, Vec<Declaration>> {
        let (mut rest, mut declarations) = (blank(input)?.0, Vec::new());
        while !rest.is_empty() {
            let (end, declaration) = self.declaration(rest)?;
            declarations.push(declaration);
            rest = end;
        }
        Ok((rest, declarations))
    }

    fn declaration(self, input: &str) -> Parsed<'_, Declaration> {
        Ok(match word(input) {
            Ok((rest, "import")) => {
                let (end, Some(text)) = opt(quoted).parse(rest)? else { return expected(rest, "a name in quotes") };
                (end, Declaration::Import(Name { text: text.into(), at: self.at(rest) }))
            }
            Ok((rest, "param")) => {
                let (rest, (name, of)) = self.named_type(rest, ":")?;
                let (rest, default) = self.expression(require("=", rest)?)?;
                (rest, Declaration::Parameter(name, of, default))
            }
            Ok((rest, "const")) => {
                let (rest, name) = self.name(rest)?;
                let (rest, of) = opt(preceded(token(":"), |input| self.type_name(input))).parse(rest)?;
                let (rest, value) = self.expression(require("=", rest)?)?;
                (rest, Declaration::Constant(name, of, value))
            }
            Ok((rest, "type")) => wrap(self.named_type(rest, "="), |(name, of)| Declaration::Type(name, of))?,
            Ok((rest, "var")) => wrap(self.variable(rest), Declaration::Variable)?,
            Ok((rest, "entity")) => wrap(self.entity(rest), Declaration::Entity)?,
            Ok((rest, "initially")) => wrap(self.expression(rest), Declaration::Initially)?,
            Ok((rest, kind @ ("predicate" | "function" | "procedure"))) => self.routine(rest, kind)?,
            Ok((_, "action" | "useful" | "fault")) => wrap(self.action(input), Declaration::Action)?,
            Ok((rest, "property")) => self.property(rest, false)?,
            Ok((rest, "optional")) => self.property(require("property", rest)?, true)?,
            _ => return expected(input, DECLARATIONS),
        })
    }

    /// An expression that `keyword` introduces, if it is there.
    fn clause<'a>(self, keyword: &'static str, input: &'a str) -> Parsed<'a, Option<Expression>> {
        opt(preceded(token(keyword), |input| self.expression(input))).parse(input)
    }

    fn variable(self, input: &str) -> Parsed<'_, Variable> {
        let (rest, (name, of)) = self.named_type(input, ":")?;
        let (rest, start) = self.clause("=", rest)?;
        Ok((rest, Variable { name, of, start }))
    }

    fn entity(self, input: &str) -> Parsed<'_, Entity> {
        let (rest, name) = self.name(input)?;
        let (rest, index) = opt(preceded(token("["), |input| self.binder(input))).parse(rest)?;
        let mut rest = require("{", if index.is_some() { require("]", rest)? } else { rest })?;
        let mut entity = Entity { name, index, variables: vec![], actions: vec![] };
        loop {
            rest = match word(rest) {
                Ok((rest, "var")) => wrap(self.variable(rest), |variable| entity.variables.push(variable))?.0,
                Ok((_, "action" | "useful" | "fault")) => {
                    wrap(self.action(rest), |action| entity.actions.push(action))?.0
                }
                _ => return after("}", rest).map_or(expected(rest, "`var`, `action` or `}`"), |end| Ok((end, entity))),
            };
        }
    }

    fn routine<'a>(self, input: &'a str, kind: &str) -> Parsed<'a, Declaration> {
        let (rest, name) = self.name(input)?;
        let (rest, parameters) =
            opt(preceded(token("("), |list| listed(list, ")", |input| self.named_type(input, ":")))).parse(rest)?;
        let (rest, body) = match kind {
            "procedure" => wrap(self.block(rest), Body::Procedure)?,
            "predicate" => wrap(self.expression(require("=", rest)?), Body::Predicate)?,
            _ => wrap(self.expression(require("=", rest)?), Body::Function)?,
        };
        Ok((rest, Declaration::Routine(Routine { name, parameters: parameters.unwrap_or_default(), body })))
    }

    fn action(self, input: &str) -> Parsed<'_, Action> {
        let (rest, mark) = one_of(&[("useful", Mark::Useful), ("fault", Mark::Fault)], input).unzip();
        let (rest, name) = self.name(require("action", rest.unwrap_or(input))?)?;
        let (rest, binders) =
            opt(preceded(token("("), |list| listed(list, ")", |input| self.binder(input)))).parse(rest)?;
        let (rest, receives) = opt(preceded(token("receives"), |input| self.reception(input))).parse(rest)?;
        let (rest, guard) = self.clause("when", rest)?;
        let (rest, body) = self.block(rest)?;
        Ok((rest, Action { name, mark, binders: binders.unwrap_or_default(), receives, guard, body }))
    }

    fn reception(self, input: &str) -> Parsed<'_, (Name, Expression)> {
        let (rest, message) = self.name(input)?;
        let (rest, channel) = self.path(require("from", rest)?)?;
        Ok((rest, (message, channel)))
    }

    fn property(self, input: &str, is_optional: bool) -> Parsed<'_, Declaration> {
        let (rest, (name, description)) = (|input| self.name(input), opt(quoted)).parse(input)?;
        let (rest, condition) = self.clause("when", rest)?;
        let (rest, claim) = self.claim(require(":", rest)?)?;
        let description = description.unwrap_or_default().into();
        Ok((rest, Declaration::Property(Property { name, description, is_optional, condition, claim })))
    }

    fn claim(self, input: &str) -> Parsed<'_, Claim<Expression>> {
        let about = |rest, claim: &dyn Fn(Expression) -> _| wrap(self.expression(rest), claim);
        match word(input) {
            Ok((rest, "invariant")) => about(rest, &Claim::Invariant),
            Ok((rest, "reachable")) => about(rest, &Claim::Reachable),
            Ok((rest, "recoverable")) => about(require("to", rest)?, &Claim::Recoverable),
            Ok((rest, "stable")) => about(require("at", rest)?, &Claim::Stable),
            Ok((rest, "no")) => Ok((require("deadlock", rest)?, Claim::NoDeadlock)),
            Ok((rest, "strongly")) => Ok((require("connected", rest)?, Claim::StronglyConnected)),
            Ok((rest, "progress")) => Ok((rest, Claim::Progress)),
            Ok((rest, "complete")) => wrap(self.clause("and", rest), Claim::Complete),
            Ok((rest, "every")) => match word(rest) {
                Ok((rest, "step")) => about(rest, &Claim::EveryStep),
                Ok((rest, "run")) => about(rest, &|formula| Claim::EveryRun(formula, Fairness::None)),
                Ok((rest, "fair")) => {
                    let rest = require("run", rest)?;
                    let (rest, fairness) = match after("per", rest) {
                        Some(rest) => (require("entity", rest)?, Fairness::PerEntity),
                        None => (rest, Fairness::PerAction),
                    };
                    about(rest, &|formula| Claim::EveryRun(formula, fairness))
                }
                _ => expected(rest, "`step`, `run` or `fair run`"),
            },
            _ => expected(input, CLAIMS),
        }
    }
}

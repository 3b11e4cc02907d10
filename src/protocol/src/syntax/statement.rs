//! What actions and procedures do.

use super::token::{Grammar, Parsed, after, commas, expected, refuse, require, word, wrap};
use super::{Form, Name, Statement};

impl Grammar {
    pub fn block(self, input: &str) -> Parsed<'_, Vec<Statement>> {
        let (inner, mut rest, mut statements) = (self.deeper(input)?, require("{", input)?, Vec::new());
        loop {
            if let Some(end) = after("}", rest) {
                return Ok((end, statements));
            }
            let (end, statement) = inner.statement(rest)?;
            statements.push(statement);
            rest = after(";", end).unwrap_or(end);
        }
    }

    fn statement(self, input: &str) -> Parsed<'_, Statement> {
        Ok(match word(input) {
            Ok((rest, "let")) => {
                let (rest, name) = self.name(rest)?;
                let (rest, value) = self.expression(require("=", rest)?)?;
                (rest, Statement::Let(name, value))
            }
            Ok((rest, "if")) => self.conditional(rest)?,
            Ok((rest, "for")) => {
                let (rest, binders) = commas(rest, |input| self.binder(input))?;
                let (rest, body) = self.block(rest)?;
                (rest, Statement::For(binders, body))
            }
            Ok((rest, "send")) => {
                let (rest, message) = self.expression(rest)?;
                let (rest, channel) = self.path(require("on", rest)?)?;
                (rest, Statement::Send { message, channel })
            }
            Ok((rest, "drop")) => wrap(self.path(rest), Statement::Drop)?,
            Ok((rest, "clear")) => wrap(self.path(rest), Statement::Clear)?,
            _ if self.name(input).is_ok() => self.assignment_or_call(input)?,
            _ => return expected(input, "a statement or `}`"),
        })
    }

    fn conditional(self, input: &str) -> Parsed<'_, Statement> {
        let (rest, condition) = self.expression(input)?;
        let (rest, yes) = self.block(rest)?;
        let (rest, no) = match after("else", rest).map(|rest| (rest, after("if", rest))) {
            None => (rest, vec![]),
            Some((rest, None)) => self.block(rest)?,
            Some((_, Some(rest))) => wrap(self.deeper(rest)?.conditional(rest), |statement| vec![statement])?,
        };
        Ok((rest, Statement::If(condition, yes, no)))
    }

    fn assignment_or_call(self, input: &str) -> Parsed<'_, Statement> {
        let (rest, target) = self.path(input)?;
        if let Some(rest) = after(":=", rest) {
            let (rest, value) = self.expression(rest)?;
            return Ok((rest, Statement::Assign(target, value)));
        }
        if let Form::Call(callee, arguments) = target.form
            && let Form::Name(text) = callee.form
        {
            return Ok((rest, Statement::Call(Name { text, at: target.at }, arguments)));
        }
        refuse(rest, "expected `:=`", "an assignment reads `x := x + 1`, and a call `name()`")
    }
}

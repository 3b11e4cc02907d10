//! Functions, predicates, records and the built-in words that look like calls.

use itertools::Itertools;

use super::value::{Value, evaluate, mismatch};
use super::{Compiler, Meaning, Mode};
use crate::code::{Field, Op, Term};
use crate::mistake::{Fallible, Span, mistake, suggest};
use crate::syntax::{Argument, Body, Expression, Form, Operator, Routine};
use crate::types::{Kind, NONE, Scalar, Shape, Type};

pub(super) const BUILT_IN: [&str; 8] = ["min", "max", "len", "empty", "full", "head", "old", "did"];

/// Each parameter's name and type, with the scalars of its argument.
type Bound<'a> = Vec<(&'a str, Type, Vec<Term>)>;

impl<'a> Compiler<'a> {
    pub(super) fn call(&mut self, callee: &'a Expression, arguments: &'a [Argument]) -> Fallible<Value> {
        let at = callee.at;
        let Form::Name(name) = &callee.form else { return mistake(at, "this can't be called", "name a function") };
        match (self.globals.get(name.as_str()), name.as_str(), arguments) {
            (Some(&Meaning::Routine(routine)), ..) => self.function(routine, arguments, at),
            (Some(Meaning::Type(of)), ..) => self.construct(of.clone(), arguments, at),
            (_, "min", [left, right]) => self.arithmetic(Operator::Min, [&left.1, &right.1], at),
            (_, "max", [left, right]) => self.arithmetic(Operator::Max, [&left.1, &right.1], at),
            (_, "len" | "empty" | "full" | "head", [channel]) => self.about_channel(name, &channel.1),
            (_, "old" | "did", _) if self.mode != Mode::Step => {
                mistake(at, format!("`{name}` is not allowed here"), "use it in an `every step` property")
            }
            (_, "old", [inner]) => self.in_mode(Mode::Before, |this| this.value(&inner.1)),
            (_, "did", [action]) => self.did(&action.1),
            (_, "min" | "max", _) => wrong_count(name, 2, at),
            _ if BUILT_IN.contains(&name.as_str()) => wrong_count(name, 1, at),
            (Some(_), ..) => mistake(at, format!("`{name}` is not a function"), "an index goes in square brackets"),
            (None, ..) => self.unknown(name, at),
        }
    }

    pub(super) fn bind(&mut self, routine: &'a Routine, arguments: &'a [Argument], at: Span) -> Fallible<Bound<'a>> {
        if arguments.len() != routine.parameters.len() {
            return wrong_count(&routine.name.text, routine.parameters.len(), at);
        }
        let bind = |((label, argument), (name, of)): (&'a Argument, &'a (crate::syntax::Name, _))| {
            if let Some(label) = label.as_ref().filter(|label| label.text != name.text) {
                return mistake(label.at, format!("this argument is `{}`", name.text), "give arguments in order");
            }
            let (value, of) = (self.value(argument)?, self.with_locals(vec![], |this| this.resolve(of))?);
            let terms = self.convert(&value, &of, argument.at)?;
            Ok((name.text.as_str(), of, terms))
        };
        arguments.iter().zip(&routine.parameters).map(bind).collect()
    }

    pub(super) fn with_locals<T>(&mut self, locals: Vec<(&'a str, Value)>, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.locals, locals);
        let result = inner(self);
        self.locals = outer;
        result
    }

    pub(super) fn function(&mut self, routine: &'a Routine, arguments: &'a [Argument], at: Span) -> Fallible<Value> {
        let (Body::Function(body) | Body::Predicate(body)) = &routine.body else {
            return mistake(at, format!("`{}` is a procedure", routine.name.text), "call it as a statement");
        };
        let bound = self.bind(routine, arguments, at)?;
        let known: Option<Vec<i64>> = bound.iter().flat_map(|argument| &argument.2).map(Term::known).collect();
        let key = known.map(|known| (routine.name.text.as_str(), known, self.mode));
        if let Some(result) = key.as_ref().and_then(|key| self.results.get(key)) {
            return Ok(result.clone());
        }
        let locals = bound.into_iter().map(|(name, of, terms)| (name, Value::computed(of, terms))).collect();
        let result = self.with_locals(locals, |this| match routine.body {
            Body::Predicate(_) => this.formula(body).map(Value::truth),
            _ => this.value(body),
        })?;
        self.results.extend(key.map(|key| (key, result.clone())));
        Ok(result)
    }

    fn construct(&mut self, of: Type, arguments: &'a [Argument], at: Span) -> Fallible<Value> {
        let Some(Shape::Record(fields)) = of.shape() else { return mismatch(at, "a function or a record type", &of) };
        let hint = || format!("write ({})", fields.iter().map(|field| format!("{}: ...", field.0)).join(", "));
        let mut terms = Vec::new();
        for (name, field) in fields {
            let given = arguments.iter().find(|argument| argument.0.as_ref().is_some_and(|label| label.text == *name));
            let Some((_, given)) = given else { return mistake(at, format!("`{name}` has no value"), hint()) };
            let value = self.value(given)?;
            terms.extend(self.convert(&value, field, given.at)?);
        }
        if arguments.len() != fields.len() {
            return mistake(at, "there are more values than fields", hint());
        }
        Ok(Value::computed(of, terms))
    }

    fn about_channel(&mut self, question: &str, expression: &'a Expression) -> Fallible<Value> {
        let (channel, at) = (self.value(expression)?, expression.at);
        let ((capacity, message), length) = (channel.channel(at)?, self.read(&channel.home));
        let has = |count: usize| Term::apply(Operator::Equal, length.clone(), Term::constant(count as i64), at);
        Ok(match question {
            "len" => Value::scalar(Scalar::new(Kind::Number, 0, capacity as i64), length),
            "empty" => Value::truth(has(0)),
            "full" => Value::truth(has(capacity)),
            _ => {
                // The head of an empty channel is `none`, which is an error wherever it is used.
                let missing: Term = Op::Within(Term::constant(NONE), Scalar::INT, at).into();
                let head = self.terms(&channel.part(&message, 1), at)?.into_iter();
                let terms = head.map(|term| Term::select(has(0), 0, vec![term, missing.clone()]));
                Value::computed(message, terms.collect())
            }
        })
    }

    fn did(&mut self, action: &'a Expression) -> Fallible<Value> {
        let (stem, arguments) = match &action.form {
            Form::Call(stem, arguments) => (&**stem, arguments.as_slice()),
            _ => (action, &[][..]),
        };
        let name = self.spell(stem)?;
        let arguments: Vec<String> = arguments.iter().map(|argument| self.spell_value(&argument.1)).try_collect()?;
        let Some(instances) = self.instances.get(&name) else {
            return mistake(action.at, format!("there is no action `{name}`"), suggest(&name, self.instances.keys()));
        };
        let full_name = format!("{name}({})", arguments.join(", "));
        let meant =
            instances.iter().filter(|&&action| arguments.is_empty() || self.model.actions[action].name == full_name);
        let taken = Field::whole(2 * self.model.width);
        Ok(Value::truth(Term::some(meant.map(|&action| Op::Test(taken.bits(action as i64)).into()))))
    }

    fn spell(&mut self, action: &'a Expression) -> Fallible<String> {
        match &action.form {
            Form::Name(name) => Ok(name.clone()),
            Form::Field(entity, name) => Ok(format!("{}.{}", self.spell(entity)?, name.text)),
            Form::Index(parts) => Ok(format!("{}[{}]", self.spell(&parts[0])?, self.spell_value(&parts[1])?)),
            _ => mistake(action.at, "this is not an action", "write it as a trace does: `did(node[A].request)`"),
        }
    }

    fn spell_value(&mut self, expression: &'a Expression) -> Fallible<String> {
        let value = self.value(expression)?;
        let Type::Scalar(scalar) = &value.of else { return mismatch(expression.at, "an index", &value.of) };
        Ok(scalar.show(evaluate(&self.read(&value.home), expression.at)?))
    }
}

fn wrong_count<T>(name: &str, count: usize, at: Span) -> Fallible<T> {
    let message = format!("`{name}` takes {count} argument{}", if count == 1 { "" } else { "s" });
    mistake(at, message, "give one value for each parameter")
}

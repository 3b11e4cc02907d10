//! Checks types, and unrolls a model for one setting of its parameters.
//!
//! Quantifiers, loops and calls are expanded where they stand, with what is constant worked out on the way. A branch
//! that the constants rule out is never looked at, which is also what ends a recursion.

mod actions;
mod calls;
mod expression;
mod statement;
mod types;
mod value;
mod variables;

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;

use self::value::Value;
use crate::error::Error;
use crate::mistake::{Fallible, Span, mistake, suggest};
use crate::model::{Model, Parameter};
use crate::source::{Files, Source};
use crate::syntax::{Binder, Declaration, Name, Routine};
use crate::types::{Kind, Scalar, Type};

/// The compiler recurses as deeply as functions call each other.
const COMPILER_STACK: usize = 64 << 20;
const MAX_DEPTH: usize = 1000;
const MAX_WORK: usize = 10_000_000;

enum Meaning<'a> {
    /// A parameter, a constant, a member of an enum, a variable or an entity.
    Value(Value),
    Type(Type),
    Routine(&'a Routine),
}

/// Which of the special words an expression may use.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Mode {
    #[default]
    State,
    /// A starting value may use `any`.
    Start,
    /// A property of steps may use `old` and `did`.
    Step,
    /// Inside `old`, variables are read from the state before the step.
    Before,
}

#[derive(Default)]
struct Compiler<'a> {
    model: Model,
    globals: IndexMap<&'a str, Meaning<'a>>,
    locals: Vec<(&'a str, Value)>,
    mode: Mode,
    /// The results of functions, by their constant arguments.
    results: HashMap<(&'a str, Vec<i64>, Mode), Value>,
    /// Every action's name without its arguments, and its instances that can ever be enabled.
    instances: IndexMap<String, Vec<usize>>,
    instance_count: usize,
    /// The bits that are taken in the last word of the state.
    used_bits: u32,
    /// The first word of the frame that no temporary has taken.
    free_word: usize,
    depth: usize,
    work: usize,
}

impl Model {
    /// Parses and compiles a model. `settings` are the names and values of parameters.
    pub fn new(source: &Source, settings: &[(String, String)]) -> Result<Model, Error> {
        let build = || {
            let mut files = Files::default();
            match files.load(source).and_then(|declarations| compile(&declarations, settings)) {
                Ok(model) => Ok(Model { files, ..model }),
                Err(mistake) => Err(files.explain(*mistake)),
            }
        };
        std::thread::scope(|scope| {
            let compiler = std::thread::Builder::new().stack_size(COMPILER_STACK).spawn_scoped(scope, build);
            let compiler =
                compiler.map_err(|problem| Error::new(format!("can't start a thread: {problem}"), "free memory"))?;
            compiler.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

fn compile(declarations: &[Declaration], settings: &[(String, String)]) -> Fallible<Model> {
    let parameters = declarations.iter().filter_map(|declaration| match declaration {
        Declaration::Parameter(name, ..) => Some(&name.text),
        _ => None,
    });
    if let Some((name, _)) = settings.iter().find(|setting| !parameters.clone().contains(&setting.0)) {
        return mistake(None, format!("the model has no parameter `{name}`"), suggest(name, parameters));
    }
    if let Some(name) = settings.iter().map(|setting| &setting.0).duplicates().next() {
        return mistake(None, format!("`{name}` is set twice"), "give each parameter one value");
    }
    let mut compiler = Compiler { model: Model { width: 1, ..Model::default() }, ..Compiler::default() };
    for declaration in declarations {
        if let Declaration::Routine(routine) = declaration {
            compiler.declare(&routine.name, Meaning::Routine(routine))?;
        }
    }
    declarations.iter().try_for_each(|declaration| compiler.define(declaration, settings))?;
    compiler.model.frame_width = 2 * compiler.model.width + 1;
    declarations.iter().try_for_each(|declaration| compiler.behaviour(declaration))?;
    for declaration in declarations {
        if let Declaration::Property(property) = declaration {
            compiler.property(property)?;
        }
    }
    Ok(compiler.model)
}

impl<'a> Compiler<'a> {
    fn define(&mut self, declaration: &'a Declaration, settings: &[(String, String)]) -> Fallible<()> {
        match declaration {
            Declaration::Parameter(name, of, default) => {
                let scalar = self.scalar_type(of)?;
                let value = match settings.iter().find(|(parameter, _)| *parameter == name.text) {
                    Some((_, text)) => setting(&name.text, text.trim(), &scalar)?,
                    None => self.known(default, &scalar)?,
                };
                let (choices, shown) = (scalar.to_string(), scalar.show(value));
                self.model.parameters.push(Parameter { name: name.text.clone(), choices, value: shown });
                self.declare(name, Meaning::Value(Value::known(scalar, value)))
            }
            Declaration::Constant(name, of, expression) => {
                let of = of.as_ref().map(|of| self.resolve(of)).transpose()?;
                let value = self.constant(expression, of.as_ref())?;
                self.declare(name, Meaning::Value(value))
            }
            Declaration::Type(name, of) => self.resolve(of).and_then(|of| self.declare(name, Meaning::Type(of))),
            Declaration::Variable(variable) => self.global_variable(variable),
            Declaration::Entity(entity) => self.entity_variables(entity),
            _ => Ok(()),
        }
    }

    fn declare(&mut self, name: &'a Name, meaning: Meaning<'a>) -> Fallible<()> {
        match self.globals.insert(&name.text, meaning) {
            None => Ok(()),
            Some(_) => mistake(name.at, format!("`{}` is declared twice", name.text), "rename one of the two"),
        }
    }

    fn unknown<T>(&self, name: &str, at: Span) -> Fallible<T> {
        let known = self.locals.iter().map(|local| local.0).chain(self.globals.keys().copied());
        mistake(at, format!("`{name}` is not declared"), suggest(name, known.chain(calls::BUILT_IN)))
    }

    fn spend(&mut self, work: usize, at: Span) -> Fallible<()> {
        self.work = self.work.saturating_add(work);
        if self.work > MAX_WORK {
            let message = format!("the model unrolls to more than {MAX_WORK} operations");
            return mistake(at, message, "use smaller ranges, or fewer nested quantifiers");
        }
        Ok(())
    }

    /// Runs `inner` one level down. The names that it binds end with it.
    fn nested<T>(&mut self, at: Span, inner: impl FnOnce(&mut Self) -> Fallible<T>) -> Fallible<T> {
        self.spend(1, at)?;
        if self.depth == MAX_DEPTH {
            let message = format!("this unrolls more than {MAX_DEPTH} levels deep");
            return mistake(at, message, "a recursion must end on a condition that is constant");
        }
        let bound = self.locals.len();
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        self.locals.truncate(bound);
        result
    }

    fn in_mode<T>(&mut self, mode: Mode, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.mode, mode);
        let result = inner(self);
        self.mode = outer;
        result
    }

    /// Visits each combination of the binders' values, which are then the last of the locals.
    fn each(&mut self, binders: &'a [Binder], visit: &mut dyn FnMut(&mut Self) -> Fallible<()>) -> Fallible<()> {
        let Some(((name, of), others)) = binders.split_first() else { return visit(self) };
        let scalar = self.scalar_type(of)?;
        scalar.values().try_for_each(|value| {
            self.nested(of.at, |this| {
                this.locals.push((&name.text, Value::known(scalar.clone(), value)));
                this.each(others, visit)
            })
        })
    }
}

/// Reads a value from the command line, where case doesn't matter and `-` may stand for `_`.
fn setting(name: &str, text: &str, scalar: &Scalar) -> Fallible<i64> {
    let (value, hint) = if scalar.kind == Kind::Number {
        let value = text.parse().ok().filter(|number| (scalar.low..=scalar.high).contains(number));
        (value, format!("use a whole number from {} to {}", scalar.low, scalar.high))
    } else {
        let loose = || scalar.values().find(|&value| scalar.show(value).eq_ignore_ascii_case(&text.replace('-', "_")));
        let value = scalar.values().find(|&value| scalar.show(value) == text).or_else(loose);
        (value, suggest(text, scalar.values().map(|value| scalar.show(value))))
    };
    value.map_or_else(|| mistake(None, format!("`{name}` can't be `{text}`"), hint), Ok)
}

//! Statements. Each sees the effect of those before it.

use super::value::{Home, Value};
use super::{Compiler, Meaning};
use crate::code::{Command, Field, Op, Term};
use crate::fold::store;
use crate::mistake::{Fallible, Span, mistake};
use crate::syntax::{Argument, Body, Expression, Name, Routine, Statement};
use crate::types::{Scalar, Type};

type Code = Vec<Command>;
/// Writes the code for the place that starts at a slot.
type Emit<'e, C> = &'e mut dyn FnMut(&mut C, usize, &mut Code) -> Fallible<()>;

impl<'a> Compiler<'a> {
    pub(super) fn block(&mut self, statements: &'a [Statement], at: Span, code: &mut Code) -> Fallible<()> {
        self.nested(at, |this| statements.iter().try_for_each(|statement| this.statement(statement, at, code)))
    }

    fn statement(&mut self, statement: &'a Statement, at: Span, code: &mut Code) -> Fallible<()> {
        match statement {
            Statement::Assign(target, source) => {
                let (place, value) = (self.value(target)?, self.value(source)?);
                let terms = self.convert(&value, &place.of, source.at)?;
                let terms = if terms.len() > 1 { self.hold(terms, code) } else { terms };
                self.write(&place.home, &terms, target.at, code)
            }
            Statement::Let(name, source) => self.value(source).and_then(|value| self.remember(name, &value, code)),
            Statement::If(condition, yes, no) => {
                let test = self.term(condition, &Scalar::BOOL)?;
                if let Some(known) = test.known() {
                    return self.block(if known == 0 { no } else { yes }, condition.at, code);
                }
                let (mut first, mut second) = (vec![], vec![]);
                self.block(yes, condition.at, &mut first)?;
                self.block(no, condition.at, &mut second)?;
                code.push(Command::Branch(test, 0, vec![second, first]));
                Ok(())
            }
            Statement::For(binders, body) => self.each(binders, &mut |this| this.block(body, at, code)),
            Statement::Send { message, channel } => self.send(message, channel, code),
            Statement::Drop(target) => self.value(target).and_then(|channel| self.drop_head(&channel, target.at, code)),
            Statement::Clear(target) => {
                let place = self.value(target)?;
                self.write(&place.home, &first_values(&place.of), target.at, code)
            }
            Statement::Call(name, arguments) => self.procedure(name, arguments, code),
        }
    }

    /// Binds a name to what a value is now.
    pub(super) fn remember(&mut self, name: &'a Name, value: &Value, code: &mut Code) -> Fallible<()> {
        let terms = self.terms(value, name.at)?;
        if terms.iter().any(|term| term.0.is_temporal) {
            return mistake(name.at, "a temporal formula is not allowed here", "use it in an `every run` property");
        }
        let held = self.hold(terms, code);
        self.locals.push((&name.text, Value::computed(value.of.clone(), held)));
        Ok(())
    }

    /// Copies values to temporaries, where later writes don't change them.
    fn hold(&mut self, terms: Vec<Term>, code: &mut Code) -> Vec<Term> {
        let hold = |term: Term| match &term.0.op {
            Op::Constant(_) => term,
            Op::Read(field) if field.word >= self.model.width => term,
            _ => {
                let field = Field::whole(self.free_word);
                self.free_word += 1;
                self.model.frame_width = self.model.frame_width.max(self.free_word);
                code.push(Command::Store(field, term));
                Op::Read(field).into()
            }
        };
        terms.into_iter().map(hold).collect()
    }

    fn write(&mut self, home: &Home, terms: &[Term], at: Span, code: &mut Code) -> Fallible<()> {
        self.at_each_place(home, at, code, &mut |this, first, code| {
            this.store_from(first, terms, code);
            this.spend(terms.len(), at)
        })
    }

    fn store_from(&self, first: usize, terms: &[Term], code: &mut Code) {
        self.model.slots.iter().skip(first).zip(terms).for_each(|(slot, term)| store(code, slot.field, term.clone()));
    }

    /// Branches on the indices of a place, so that they are read once, before anything is written.
    fn at_each_place(&mut self, home: &Home, at: Span, code: &mut Code, emit: Emit<Self>) -> Fallible<()> {
        match home {
            Home::Stored(first) => emit(self, *first, code),
            Home::Chosen(index, offset, homes) => {
                let mut branches = vec![vec![]; homes.len()];
                for (home, code) in homes.iter().zip(&mut branches) {
                    self.at_each_place(home, at, code, emit)?;
                }
                code.push(Command::Branch(index.clone(), *offset, branches));
                Ok(())
            }
            _ => mistake(at, "only a variable can be changed", "declare it with `var`"),
        }
    }

    /// A full channel loses the message.
    fn send(&mut self, message: &'a Expression, target: &'a Expression, code: &mut Code) -> Fallible<()> {
        let (value, channel) = (self.value(message)?, self.value(target)?);
        let (capacity, of) = channel.channel(target.at)?;
        let terms = self.convert(&value, &of, message.at)?;
        let terms = self.hold(terms, code);
        self.at_each_place(&channel.home, target.at, code, &mut |this, first, code| {
            let mut by_length = vec![vec![]; capacity + 1];
            for (length, code) in by_length.iter_mut().enumerate().take(capacity) {
                this.store_from(first, &[Term::constant(length as i64 + 1)], code);
                this.store_from(first + 1 + length * of.size(), &terms, code);
            }
            code.push(Command::Branch(this.read(&Home::Stored(first)), 0, by_length));
            this.spend(channel.of.size(), target.at)
        })
    }

    /// An empty channel stays as it is.
    pub(super) fn drop_head(&mut self, channel: &Value, at: Span, code: &mut Code) -> Fallible<()> {
        let (capacity, of) = channel.channel(at)?;
        self.at_each_place(&channel.home, at, code, &mut |this, first, code| {
            let shorter = (0..=capacity).map(|length| Term::constant(length.saturating_sub(1) as i64)).collect();
            let length = Term::select(this.read(&Home::Stored(first)), 0, shorter);
            let mut terms = vec![if capacity == 1 { Term::constant(0) } else { length }];
            terms.extend((1 + of.size()..channel.of.size()).map(|offset| this.read(&Home::Stored(first + offset))));
            terms.extend(first_values(&of));
            this.store_from(first, &terms, code);
            this.spend(terms.len(), at)
        })
    }

    fn procedure(&mut self, name: &'a Name, arguments: &'a [Argument], code: &mut Code) -> Fallible<()> {
        let (routine, body) = match self.globals.get(name.text.as_str()) {
            Some(&Meaning::Routine(routine @ Routine { body: Body::Procedure(body), .. })) => (routine, body),
            Some(_) => return mistake(name.at, format!("`{}` is not a procedure", name.text), "assign it with `:=`"),
            None => return self.unknown(&name.text, name.at),
        };
        let bound = self.bind(routine, arguments, name.at)?.into_iter();
        let locals = bound.map(|(name, of, terms)| (name, Value::computed(of, self.hold(terms, code)))).collect();
        self.with_locals(locals, |this| this.block(body, name.at, code))
    }
}

fn first_values(of: &Type) -> Vec<Term> {
    of.scalars().iter().map(|scalar| Term::constant(scalar.first())).collect()
}

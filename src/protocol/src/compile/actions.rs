//! Actions, one instance for each value of their indices, and properties.

use itertools::Itertools;

use super::expression::field_of;
use super::value::{Home, Value};
use super::{Compiler, Meaning, Mode};
use crate::code::Term;
use crate::mistake::{Fallible, mistake};
use crate::model;
use crate::syntax::{Action, Claim, Declaration, Entity, Operator, Property};
use crate::types::{Scalar, Shape, Type};

const MAX_INSTANCES: usize = 100_000;

impl<'a> Compiler<'a> {
    pub(super) fn behaviour(&mut self, declaration: &'a Declaration) -> Fallible<()> {
        match declaration {
            Declaration::Action(action) => self.action(action, None),
            Declaration::Entity(entity) => self.entity_actions(entity),
            Declaration::Initially(condition) => {
                self.term(condition, &Scalar::BOOL).map(|term| self.model.initially.push(term))
            }
            _ => Ok(()),
        }
    }

    /// The values of the last locals, as a trace shows them.
    pub(super) fn last_bound(&self, count: usize) -> String {
        let show = |(_, value): &(&str, Value)| match (&value.of, self.read(&value.home).known()) {
            (Type::Scalar(scalar), Some(known)) => scalar.show(known),
            _ => String::new(),
        };
        self.locals.iter().skip(self.locals.len().saturating_sub(count)).map(show).join(", ")
    }

    fn entity_actions(&mut self, entity: &'a Entity) -> Fallible<()> {
        let Some(Meaning::Value(all)) = self.globals.get(entity.name.text.as_str()) else { return Ok(()) };
        let record = if let Some(Shape::Array { item, .. }) = all.of.shape() { item } else { &all.of };
        let mut own = all.part(record, 0);
        self.each(entity.index.as_slice(), &mut |this| {
            this.model.entities.push(this.entity_name(entity));
            this.nested(entity.name.at, |this| {
                for variable in &entity.variables {
                    this.locals.push((&variable.name.text, field_of(&own, &variable.name)?));
                }
                entity.actions.iter().try_for_each(|action| this.action(action, Some(this.model.entities.len() - 1)))
            })?;
            own = own.part(&own.of, own.of.size());
            Ok(())
        })
    }

    fn action(&mut self, action: &'a Action, entity: Option<usize>) -> Fallible<()> {
        let (name, at) = (&action.name.text, action.name.at);
        let stem = entity.map_or(name.clone(), |index| format!("{}.{name}", self.model.entities[index]));
        let first = self.model.actions.len();
        self.each(&action.binders, &mut |this| {
            this.instance_count += 1;
            if this.instance_count > MAX_INSTANCES {
                let message = format!("the model has more than {MAX_INSTANCES} instances of actions");
                return mistake(at, message, "use smaller ranges for their indices");
            }
            let name = match action.binders.len() {
                0 => stem.clone(),
                count => format!("{stem}({})", this.last_bound(count)),
            };
            this.nested(at, |this| this.instance(action, name, entity))
        })?;
        match self.instances.insert(stem, (first..self.model.actions.len()).collect()) {
            None => Ok(()),
            Some(_) => mistake(at, format!("`{name}` is declared twice"), "rename one of the two"),
        }
    }

    fn instance(&mut self, action: &'a Action, name: String, entity: Option<usize>) -> Fallible<()> {
        let (mut guards, mut body, mut input) = (vec![], vec![], None);
        self.free_word = 2 * self.model.width + 1;
        if let Some((message, source)) = &action.receives {
            let channel = self.value(source)?;
            let head = channel.part(&channel.channel(source.at)?.1, 1);
            let Home::Stored(slot) = channel.home else {
                let hint = "give the action an index, and compare it in the guard";
                return mistake(source.at, "this must be one fixed channel", hint);
            };
            guards.push(Term::apply(Operator::Unequal, self.read(&channel.home), Term::constant(0), source.at));
            self.locals.push((&message.text, head.clone()));
            input = Some((slot, channel, message, head));
        }
        guards.extend(action.guard.as_ref().map(|guard| self.term(guard, &Scalar::BOOL)).transpose()?);
        let guard = Term::all(guards);
        if guard.known() == Some(0) {
            return Ok(());
        }
        if let Some((_, channel, message, head)) = &input {
            self.remember(message, head, &mut body)?;
            self.drop_head(channel, message.at, &mut body)?;
        }
        self.block(&action.body, action.name.at, &mut body)?;
        let ((test, guard), input) = (guard.split_guard(), input.map(|channel| channel.0));
        self.model.actions.push(model::Action { name, entity, mark: action.mark, input, test, guard, body });
        Ok(())
    }

    pub(super) fn property(&mut self, property: &'a Property) -> Fallible<()> {
        let Property { name, description, is_optional, condition, claim } = property;
        if condition.as_ref().map(|condition| self.known(condition, &Scalar::BOOL)).transpose()? == Some(0) {
            return Ok(());
        }
        if self.model.properties.iter().any(|property| property.name == name.text) {
            return mistake(name.at, format!("`{}` is declared twice", name.text), "rename one of the two");
        }
        let claim = match claim {
            Claim::Invariant(claim) => Claim::Invariant(self.term(claim, &Scalar::BOOL)?),
            Claim::EveryStep(claim) => {
                Claim::EveryStep(self.in_mode(Mode::Step, |this| this.term(claim, &Scalar::BOOL))?)
            }
            Claim::Reachable(claim) => Claim::Reachable(self.term(claim, &Scalar::BOOL)?),
            Claim::NoDeadlock => Claim::NoDeadlock,
            Claim::Complete(claim) => Claim::Complete(claim.as_ref().map(|formula| self.formula(formula)).transpose()?),
            Claim::StronglyConnected => Claim::StronglyConnected,
            Claim::Progress => Claim::Progress,
            Claim::Recoverable(claim) => Claim::Recoverable(self.term(claim, &Scalar::BOOL)?),
            Claim::Stable(claim) => Claim::Stable(self.term(claim, &Scalar::BOOL)?),
            Claim::EveryRun(claim, fairness) => Claim::EveryRun(self.formula(claim)?, *fairness),
        };
        let (name, description) = (name.text.clone(), description.clone());
        self.model.properties.push(model::Property { name, description, is_optional: *is_optional, claim });
        Ok(())
    }
}

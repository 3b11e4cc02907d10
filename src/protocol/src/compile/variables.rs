//! Lays out the state, and gives it its starting values.

use super::types::{MAX_SCALARS, limited};
use super::value::{Home, Value, evaluate};
use super::{Compiler, Meaning, Mode};
use crate::code::{Field, Op, Term};
use crate::mistake::{Fallible, Span, mistake};
use crate::model::{Cell, Slot};
use crate::syntax::{Entity, Variable};
use crate::types::{Scalar, Shape, Type};

const MAX_STARTS: u64 = 1 << 24;

impl<'a> Compiler<'a> {
    pub(super) fn global_variable(&mut self, variable: &'a Variable) -> Fallible<()> {
        let (home, of) = (Home::Stored(self.model.slots.len()), self.stored_type(&variable.of)?);
        self.allocate(variable.name.text.clone(), &of, variable)?;
        self.declare(&variable.name, Meaning::Value(Value { of, home }))
    }

    /// An entity is a record of its variables, or an array of such records.
    pub(super) fn entity_variables(&mut self, entity: &'a Entity) -> Fallible<()> {
        let home = Home::Stored(self.model.slots.len());
        let index = entity.index.as_ref().map(|binder| self.index_type(&binder.1)).transpose()?;
        let record = self.record(entity.variables.iter().map(|variable| (&variable.name, &variable.of)))?;
        let of = limited(index.map_or(record.clone(), |index| Type::array(index, record.clone())), entity.name.at)?;
        let fields = if let Some(Shape::Record(fields)) = record.shape() { fields.as_slice() } else { &[] };
        self.each(entity.index.as_slice(), &mut |this| {
            let owner = this.entity_name(entity);
            let mut variables = entity.variables.iter().zip(fields);
            variables.try_for_each(|(variable, (name, of))| this.allocate(format!("{owner}.{name}"), of, variable))
        })?;
        self.declare(&entity.name, Meaning::Value(Value { of, home }))
    }

    /// The name of the entity's instance whose index was bound last.
    pub(super) fn entity_name(&self, entity: &Entity) -> String {
        match entity.index {
            Some(_) => format!("{}[{}]", entity.name.text, self.last_bound(1)),
            None => entity.name.text.clone(),
        }
    }

    fn allocate(&mut self, name: String, of: &Type, variable: &'a Variable) -> Fallible<()> {
        let (first, at) = (self.model.slots.len(), variable.start.as_ref().map_or(variable.name.at, |start| start.at));
        if first + of.size() > MAX_SCALARS {
            let message = format!("the state holds more than {MAX_SCALARS} values");
            return mistake(variable.name.at, message, "use smaller ranges");
        }
        let starts = match &variable.start {
            None => of.scalars().iter().map(|scalar| Term::constant(scalar.first())).collect(),
            Some(start) => {
                let value = self.in_mode(Mode::Start, |this| this.value(start))?;
                self.convert(&value, of, at)?
            }
        };
        for (scalar, start) in of.scalars().into_iter().zip(&starts) {
            let start = if matches!(start.0.op, Op::Free) { None } else { Some(evaluate(start, at)?) };
            let field = self.pack(&scalar);
            self.model.slots.push(Slot { field, scalar, start });
        }
        self.name_cells(name, of, first);
        if starts.iter().any(|start| matches!(start.0.op, Op::Free)) { self.limit_starts(at) } else { Ok(()) }
    }

    fn pack(&mut self, scalar: &Scalar) -> Field {
        let base = scalar.low - i64::from(scalar.is_optional);
        let bits = (u64::BITS - scalar.high.abs_diff(base).leading_zeros()).max(1);
        if self.used_bits + bits > u64::BITS {
            (self.model.width, self.used_bits) = (self.model.width + 1, 0);
        }
        let (word, shift) = (self.model.width - 1, self.used_bits);
        self.used_bits += bits;
        Field { word, shift, mask: (1 << bits) - 1, base, is_optional: scalar.is_optional }
    }

    fn name_cells(&mut self, name: String, of: &Type, mut slot: usize) {
        match of.shape() {
            Some(Shape::Array { index: Some(index), item, is_set: false, .. }) => {
                for (position, value) in index.values().enumerate() {
                    self.name_cells(format!("{name}[{}]", index.show(value)), item, slot + position * item.size());
                }
            }
            Some(Shape::Record(fields)) => {
                for (field, of) in fields {
                    self.name_cells(format!("{name}.{field}"), of, slot);
                    slot += of.size();
                }
            }
            _ => self.model.cells.push(Cell { name, slot, of: of.clone() }),
        }
    }

    fn limit_starts(&mut self, at: Span) -> Fallible<()> {
        self.spend(self.model.slots.len(), at)?;
        let free = self.model.slots.iter().filter(|slot| slot.start.is_none());
        let choices = free.map(|slot| slot.scalar.len() as u64 + u64::from(slot.scalar.is_optional));
        if choices.fold(1, u64::saturating_mul) > MAX_STARTS {
            let message = format!("`any` gives more than {MAX_STARTS} starting states");
            return mistake(at, message, "choose fewer values freely, or choose them in actions");
        }
        Ok(())
    }
}

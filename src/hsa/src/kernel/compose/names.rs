//! What the two sides must call by one name: ports, headers, opaque actions and variables.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::value::{Rewrite, Value};
use crate::kernel::model::{Certainty, Field, Influence, Key, OpaqueId, Pipeline, PortId, Variable};

/// The most variables that fit in a [`Field`].
const MAX_VARIABLES: usize = 60_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Before,
    After,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Before, Side::After];

    pub fn index(self) -> usize {
        self as usize
    }
}

/// A port, under one number for both sides. For an ingress it is also the value of the
/// `IN_PORT` field in diagrams.
pub(crate) type ExitId = u32;
pub(crate) type HeaderId = u32;

/// How each side's ports are numbered for the comparison.
#[derive(Clone, Default)]
pub(crate) struct Exits {
    pub paired: [FxHashMap<PortId, ExitId>; 2],
    /// Added to the number of a port that no pair names.
    pub others_from: ExitId,
}

pub(crate) struct Shared {
    pub variable: Variable,
    pub used_by: [bool; 2],
}

pub(crate) struct Names {
    pub exits: Exits,
    headers: IndexSet<Rewrite, FxBuildHasher>,
    /// For each key, the greatest influence of its actions, and an action that has it on each side.
    opaque: Vec<(Influence, [Option<OpaqueId>; 2])>,
    opaque_keys: [Vec<u32>; 2],
    variables: IndexMap<(Key, u16), Shared>,
}

impl Names {
    pub fn new(pipelines: [&Pipeline; 2], exits: Exits) -> Names {
        let mut opaque: IndexMap<&Key, (Influence, [Option<OpaqueId>; 2])> = IndexMap::new();
        let opaque_keys = Side::BOTH.map(|side| {
            let keys = (0..).zip(pipelines[side.index()].opaques()).map(|(index, action)| {
                let entry = opaque.entry(&action.key);
                let key = entry.index() as u32;
                let (influence, ids) = entry.or_default();
                *influence = action.influence.max(*influence);
                ids[side.index()].get_or_insert(OpaqueId(index));
                key
            });
            keys.collect()
        });
        let opaque = opaque.into_values().collect();
        Names { exits, headers: IndexSet::default(), opaque, opaque_keys, variables: IndexMap::new() }
    }

    pub fn exit(&self, side: Side, port: PortId) -> ExitId {
        // A listed port that the caller left out of every pair is like no port of the other side.
        let alone = |port: PortId| ((2 + side as u32) << 16) + port.0;
        let unpaired =
            || port.as_unlisted().map_or_else(|| alone(port), |number| self.exits.others_from + u32::from(number));
        self.exits.paired[side.index()].get(&port).copied().unwrap_or_else(unpaired)
    }

    /// The inverse of [`exit`](Self::exit).
    pub fn port(&self, side: Side, exit: ExitId) -> PortId {
        let paired = self.exits.paired[side.index()].iter().find(|(_, id)| **id == exit);
        let unpaired = if exit >> 16 >= 2 { PortId(exit & 0xffff) } else { PortId::unlisted(exit as u16) };
        paired.map_or(unpaired, |(port, _)| *port)
    }

    pub fn header_id(&mut self, header: Rewrite) -> HeaderId {
        self.headers.insert_full(header).0 as HeaderId
    }

    pub fn header(&self, id: HeaderId) -> &Rewrite {
        &self.headers[id as usize]
    }

    pub fn opaque_key(&self, side: Side, id: OpaqueId) -> u32 {
        self.opaque_keys[side.index()][id.index()]
    }

    pub fn opaque_influence(&self, key: u32) -> Influence {
        self.opaque[key as usize].0
    }

    /// An action with this key on each side that has one.
    pub fn opaque_ids(&self, key: u32) -> [Option<OpaqueId>; 2] {
        self.opaque[key as usize].1
    }

    /// The field that stands for a variable in rules (`nth` is 0), or for its n-th sample.
    pub fn variable_field(&mut self, side: Side, variable: &Variable, nth: u16) -> Field {
        let entry = self.variables.entry((variable.key.clone(), nth));
        let field = Field::variable(entry.index());
        entry.or_insert_with(|| Shared { variable: variable.clone(), used_by: [false; 2] }).used_by[side.index()] =
            true;
        field
    }

    pub fn variable(&mut self, side: Side, variable: &Variable, nth: u16) -> Value {
        Value::of_variable(self.variable_field(side, variable, nth), variable.width)
    }

    pub fn shared(&self, field: Field) -> Option<&Shared> {
        self.variables.get_index(field.as_variable()?).map(|(_, shared)| shared)
    }

    /// Whether both sides have the variable.
    pub fn is_declared_by_both(&self, variable: &Variable) -> bool {
        self.variables.get(&(variable.key.clone(), 0)).is_some_and(|shared| shared.used_by == [true; 2])
    }

    /// Whether every value of the variable is known to occur, on both sides at once.
    pub fn takes_every_value(&self, variable: &Variable) -> bool {
        variable.certainty == Certainty::EveryValue && self.is_declared_by_both(variable)
    }

    pub fn field_of(&self, variable: &Variable, nth: u16) -> Option<Field> {
        self.variables.get_index_of(&(variable.key.clone(), nth)).map(Field::variable)
    }

    pub fn has_too_many_variables(&self) -> bool {
        self.variables.len() > MAX_VARIABLES
    }
}

//! Sets of packets that cross one device after another.
//!
//! A [`Set`] always holds headers as they entered the network, and a [`Form`] says what they have been rewritten to
//! since. Sets from different places can thus be intersected, and any member of one can be sent as it is.

mod cross;
mod memory;
mod symbols;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::explain::{Detail, Packets, ordinary_part, ordinary_values};
use crate::kernel::budget::{Budget, Limited, Meter};
use crate::kernel::compare::{Coverage, Universe};
use crate::kernel::compose::{Rewrite, Value};
use crate::kernel::diagram::{EMPTY, Node, Store};
use crate::kernel::model::{Field, FieldSet, Header, Match, Test};
use memory::Memory;
use symbols::Symbols;

pub use cross::{Branch, Passage, Tracking};
pub use symbols::Pick;

/// A set of packets. It belongs to the [`Space`] that made it, and equal sets are equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Set(Node);

/// A rewrite, and the connections that were left on the way. It belongs to the [`Space`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form(u32);

/// What a [`Form`] stands for.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Rewritten {
    header: Rewrite,
    /// The fields whose values are not known.
    unknown: FieldSet,
    /// An index into [`Space::memories`].
    memory: usize,
}

pub struct Space {
    store: Store,
    /// It is made when it is first needed, since that can fail.
    universe: Option<Universe>,
    forms: IndexSet<Rewritten, FxBuildHasher>,
    /// The first keeps nothing.
    memories: IndexSet<Memory, FxBuildHasher>,
    symbols: Symbols,
}

impl Set {
    pub const EMPTY: Set = Set(EMPTY);

    pub fn is_empty(self) -> bool {
        self == Set::EMPTY
    }
}

impl Form {
    pub const UNCHANGED: Form = Form(0);
}

impl Default for Space {
    fn default() -> Space {
        let (forms, memories) = (IndexSet::from_iter([Rewritten::default()]), IndexSet::from_iter([Memory::default()]));
        Space { store: Store::default(), universe: None, forms, memories, symbols: Symbols::default() }
    }
}

impl Space {
    /// A space whose work ends after so many steps, or once the budget does.
    pub fn within(steps: usize, budget: &Budget) -> Space {
        Space { store: Store::within(Meter::new(Some(steps), budget)), ..Space::default() }
    }

    fn universe(&mut self) -> Limited<Universe> {
        match self.universe {
            Some(known) => Ok(known),
            None => Ok(*self.universe.insert(Coverage::default().universe(&mut self.store)?)),
        }
    }

    /// The real packets that match.
    pub fn packets(&mut self, matches: &Match) -> Limited<Set> {
        let (asked, real) = (self.store.matching(matches)?, self.universe()?.real);
        self.store.and(asked, real).map(Set)
    }

    pub fn and(&mut self, a: Set, b: Set) -> Limited<Set> {
        self.store.and(a.0, b.0).map(Set)
    }

    pub fn or(&mut self, a: Set, b: Set) -> Limited<Set> {
        self.store.or(a.0, b.0).map(Set)
    }

    pub fn minus(&mut self, a: Set, b: Set) -> Limited<Set> {
        self.store.minus(a.0, b.0).map(Set)
    }

    pub fn union(&mut self, sets: impl IntoIterator<Item = Set>) -> Limited<Set> {
        sets.into_iter().try_fold(Set::EMPTY, |all, set| self.or(all, set))
    }

    /// The real packets that agree with one of the set's in these fields.
    pub fn projected(&mut self, set: Set, is_kept: impl Fn(Field) -> bool) -> Limited<Set> {
        let (wider, real) = (self.store.project(set.0, is_kept)?, self.universe()?.real);
        self.store.and(wider, real).map(Set)
    }

    /// Whether the packet is in the set, for some pick of each NAT.
    pub fn contains(&self, set: Set, packet: &Header) -> bool {
        self.after_header(set, packet) != EMPTY
    }

    /// The picks with which the packet is in the set.
    fn after_header(&self, Set(mut node): Set, packet: &Header) -> Node {
        while let Some(field) = self.store.top_field(node).filter(|field| field.as_variable().is_none()) {
            node = self.store.descend(node, field, packet.get(field));
        }
        node
    }

    /// The packets of `set` that pass a test once they have this form. A field that is not known passes.
    pub fn passing(&mut self, set: Set, form: Form, test: Test) -> Limited<Set> {
        let Some(value) = self.known_value(form, test.field()) else { return Ok(set) };
        let passing = value.matching(test.pattern(), &mut self.store)?;
        self.and(set, Set(passing))
    }

    /// The packets of `set` that in this form have in `field` what they entered with in `original`. Two different
    /// fields count as unequal. Returns `None` if the field's value is not known.
    pub fn agreeing(&mut self, set: Set, form: Form, field: Field, original: Field) -> Limited<Option<Set>> {
        let Some(value) = self.known_value(form, field) else { return Ok(None) };
        let agreeing = match value.equality(&Value::Input(original)) {
            Some((tests, links)) if links.is_empty() => self.store.cube(&tests)?,
            _ => EMPTY,
        };
        self.and(set, Set(agreeing)).map(Some)
    }

    /// Whether the field still holds what it entered with.
    pub fn is_unchanged(&self, form: Form, field: Field) -> bool {
        self.value(form, field) == Some(Value::Input(field))
    }

    /// The lowest and the highest value that a field may have in packets of this set and form.
    pub fn bounds(&mut self, set: Set, form: Form, field: Field) -> Limited<(u128, u128)> {
        self.value(form, field).map_or(Ok((0, field.ones())), |value| self.bounds_of(set, &value, field.ones()))
    }

    fn bounds_of(&mut self, set: Set, value: &Value, highest: u128) -> Limited<(u128, u128)> {
        let mut of_input = |input: Field| {
            let values = self.store.project(set.0, |other| other == input)?;
            Ok([0, u8::MAX].map(|wish| self.store.choose(values, input, |_, _| wish).0))
        };
        let [low, high] = match *value {
            Value::Constant(value) => [value; 2],
            Value::Input(input) => of_input(input)?,
            Value::Lowered(by) => of_input(Field::TTL)?.map(|ttl| ttl.saturating_sub(by.into())),
            Value::Masked(_) | Value::Bits(_) => match self.symbols.as_pick(value) {
                Some((field, width)) => of_input(field)?.map(|bits| bits >> (128 - width)),
                None => [0, highest],
            },
        };
        Ok((low, high))
    }

    fn value(&self, form: Form, field: Field) -> Option<Value> {
        let Rewritten { header, unknown, .. } = &self.forms[form.0 as usize];
        (!unknown.contains(field)).then(|| header.get(field))
    }

    fn known_value(&self, form: Form, field: Field) -> Option<Value> {
        self.value(form, field).filter(|value| self.symbols.is_known(value))
    }

    /// The form with some fields set. `None` makes a field unknown.
    pub fn setting(&mut self, form: Form, values: &[(Field, Option<u128>)]) -> Form {
        self.rewritten(form, values.iter().map(|&(field, value)| (field, value.map(Value::Constant))))
    }

    /// The form with one field as it is in another.
    pub fn restoring(&mut self, form: Form, field: Field, earlier: Form) -> Form {
        self.rewritten(form, [(field, self.value(earlier, field))])
    }

    /// The form with the values of each pair of fields exchanged.
    pub fn swapping(&mut self, form: Form, pairs: &[[Field; 2]]) -> Form {
        let values = pairs.iter().flat_map(|&[a, b]| [(a, self.value(form, b)), (b, self.value(form, a))]);
        self.rewritten(form, values.collect::<Vec<_>>())
    }

    fn rewritten(&mut self, form: Form, values: impl IntoIterator<Item = (Field, Option<Value>)>) -> Form {
        let Rewritten { mut header, mut unknown, memory } = self.forms[form.0 as usize].clone();
        for (field, value) in values {
            unknown = unknown.iter().filter(|&other| other != field).chain(value.is_none().then_some(field)).collect();
            header.set(field, value.unwrap_or(Value::Constant(0)));
        }
        self.form(Rewritten { header, unknown, memory })
    }

    fn form(&mut self, rewritten: Rewritten) -> Form {
        Form(self.forms.insert_full(rewritten).0 as u32)
    }

    /// An ordinary packet of a set that is not empty.
    pub fn example(&mut self, set: Set) -> Limited<Header> {
        let ordinary = ordinary_part(set.0, &mut self.store)?;
        Ok(ordinary_values(ordinary, Field::inputs(), &self.store).into_iter().collect())
    }

    /// Leaves unsaid what all the packets of `within` have in common.
    pub fn describe(&mut self, set: Set, within: Set, detail: Detail) -> Limited<Packets> {
        let universe = Universe { not_ignored: within.0, ..self.universe()? };
        Packets::of(self.for_some_pick(set)?.0, universe, detail, &mut self.store)
    }
}

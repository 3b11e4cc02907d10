//! Sets of packets that cross one device after another.
//!
//! A [`Set`] always holds headers as they entered the network, and a [`Form`] says what they have been rewritten to
//! since. Sets from different places can thus be intersected, and any member of one can be sent as it is.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::explain::{Detail, Packets, ordinary_part, ordinary_values};
use crate::kernel::budget::Limited;
use crate::kernel::compare::{Coverage, Universe};
use crate::kernel::compose::{Composer, Exits, Exploration, NOWHERE, Outcome, Point, Rewrite, Side, Value};
use crate::kernel::diagram::{EMPTY, Node, Store};
use crate::kernel::model::{
    Certainty, EngineKey, Field, FieldSet, Header, Influence, Key, Match, OpaqueId, Pipeline, PortId, Source, Test,
    Variable,
};
use crate::shortcuts::Bounds;

/// A set of packets. It belongs to the [`Space`] that made it, and equal sets are equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Set(Node);

/// A rewrite. It belongs to the [`Space`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form(u32);

/// Packets that a device treats alike. Branches overlap where a variable picks between them.
#[derive(Clone, Debug)]
pub struct Branch {
    pub packets: Set,
    /// The device picks any one of these.
    pub fates: Vec<Passage>,
    /// The label and the line of a variable that decides whether the packets take this branch.
    pub variable: Option<(String, Source)>,
}

/// One way through a device.
#[derive(Clone, Debug)]
pub struct Passage {
    pub copies: Vec<(PortId, Form)>,
    pub local: bool,
    pub controller: bool,
    /// A limit on nesting or lookups ended it.
    pub looped: bool,
    /// The opaque action with the most influence on the way.
    pub opaque: Option<(OpaqueId, Influence)>,
}

pub struct Space {
    store: Store,
    /// It is made when it is first needed, since that can fail.
    universe: Option<Universe>,
    /// Each rewrite, with the fields whose values are not known.
    forms: IndexSet<(Rewrite, FieldSet), FxBuildHasher>,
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
        Space { store: Store::default(), universe: None, forms: IndexSet::from_iter([Default::default()]) }
    }
}

impl Space {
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

    pub fn contains(&self, set: Set, packet: &Header) -> bool {
        self.store.evaluate(set.0, |field| packet.get(field)) != EMPTY
    }

    /// The packets of `set` that pass a test once they have this form. A field that is not known passes.
    pub fn passing(&mut self, set: Set, form: Form, test: Test) -> Limited<Set> {
        let Some(value) = self.value(form, test.field()) else { return Ok(set) };
        let passing = value.matching(test.pattern(), &mut self.store)?;
        self.and(set, Set(passing))
    }

    /// The lowest and the highest value that a field may have in packets of this set and form.
    pub fn bounds(&mut self, set: Set, form: Form, field: Field) -> Limited<(u128, u128)> {
        let mut of_input = |input: Field| {
            let values = self.store.project(set.0, |other| other == input)?;
            Ok([0, u8::MAX].map(|wish| self.store.choose(values, input, |_, _| wish).0))
        };
        let (header, unknown) = &self.forms[form.0 as usize];
        let [low, high] = match header.get(field) {
            _ if unknown.contains(field) => [0, field.ones()],
            Value::Constant(value) => [value; 2],
            Value::Input(input) => of_input(input)?,
            Value::Lowered(by) => of_input(Field::TTL)?.map(|ttl| ttl.saturating_sub(by.into())),
            Value::Bits(_) => [0, field.ones()],
        };
        Ok((low, high))
    }

    fn value(&self, form: Form, field: Field) -> Option<Value> {
        let (header, unknown) = &self.forms[form.0 as usize];
        (!unknown.contains(field)).then(|| header.get(field))
    }

    /// The form with some fields set. `None` makes a field unknown.
    pub fn setting(&mut self, form: Form, values: &[(Field, Option<u128>)]) -> Form {
        self.rewritten(form, values.iter().map(|&(field, value)| (field, value.map(Value::Constant))))
    }

    /// The form with one field as it is in another.
    pub fn restoring(&mut self, form: Form, field: Field, earlier: Form) -> Form {
        self.rewritten(form, [(field, self.value(earlier, field))])
    }

    fn rewritten(&mut self, form: Form, values: impl IntoIterator<Item = (Field, Option<Value>)>) -> Form {
        let (mut header, mut unknown) = self.forms[form.0 as usize].clone();
        for (field, value) in values {
            unknown = unknown.iter().filter(|&other| other != field).chain(value.is_none().then_some(field)).collect();
            header.set(field, value.unwrap_or(Value::Constant(0)));
        }
        Form(self.forms.insert_full((header, unknown)).0 as u32)
    }

    /// What a device does to the packets of `set` that arrive on `port` in this form.
    pub fn cross(&mut self, pipeline: &Pipeline, port: PortId, form: Form, set: Set) -> Limited<Vec<Branch>> {
        let nothing = Pipeline::default();
        let mut composer = Composer::new([pipeline, &nothing], Exits::default(), true);
        std::mem::swap(&mut composer.store, &mut self.store);
        let branches = self.branches(&mut composer, port, form, set);
        self.store = composer.store;
        branches
    }

    fn branches(&mut self, composer: &mut Composer, port: PortId, form: Form, set: Set) -> Limited<Vec<Branch>> {
        Bounds::of(Field::inputs(), set.0, &mut composer.store)?.pin_constants(composer);
        let (mut header, unknown) = self.forms[form.0 as usize].clone();
        for field in unknown.iter() {
            header.set(field, composer.names.variable(Side::Before, &unknown_value(field), 0));
        }
        let start = composer.arrive_as(Side::Before, port, &header)?;
        let mut ends: IndexSet<Point, FxBuildHasher> = IndexSet::default();
        let mut number = |composer: &mut Composer, [point, _]: [Point; 2]| {
            Ok(composer.outcomes(point).map(|_| Node::leaf(1 + ends.insert_full(point).0)))
        };
        let answer = composer.explore([start, NOWHERE], set.0, &mut Exploration::default(), &mut number)?;
        let answer = composer.store.and(answer, set.0)?;
        let parts = composer.store.split(answer, |field| field.as_variable().is_none())?;
        let is_variable = |field: &Field| field.as_variable().is_some();
        let is_plain = !composer.store.support(answer).iter().any(is_variable);
        let conditions = if is_plain { vec![] } else { composer.store.split(answer, |_| true)? };
        let branches = parts.into_iter().filter_map(|(leaf, packets)| {
            let outcomes = composer.outcomes(*ends.get_index(leaf.checked_sub(1)?)?)?;
            let fates = outcomes.iter().map(|outcome| self.passage(composer, outcome, port)).collect();
            let condition = conditions.iter().find(|part| part.0 == leaf);
            let field = condition.and_then(|part| composer.store.support(part.1).into_iter().find(is_variable));
            let shared = field.and_then(|field| composer.names.shared(field));
            let variable = shared.map(|shared| (shared.variable.label.clone(), shared.variable.source));
            Some(Branch { packets: Set(packets), fates, variable })
        });
        Ok(branches.collect())
    }

    fn passage(&mut self, composer: &Composer, outcome: &Outcome, ingress: PortId) -> Passage {
        let names = &composer.names;
        let copies = outcome.copies.iter().filter_map(|copy| {
            let port = copy.exit.map_or(ingress, |exit| names.port(Side::Before, exit));
            let changes = names.header(copy.header).changes().iter().map(|(field, value)| {
                let mut is_known = true;
                value.visit_inputs(|input| is_known &= input.as_variable().is_none());
                (*field, is_known.then(|| value.clone()))
            });
            (!copy.unless_ingress || port != ingress).then(|| (port, self.rewritten(Form::UNCHANGED, changes)))
        });
        let keys = outcome.opaque.iter().map(|&(key, _)| key);
        let opaque = keys.filter_map(|key| Some((names.opaque_ids(key)[0]?, names.opaque_influence(key))));
        let Outcome { local, controller, looped, .. } = *outcome;
        let opaque = opaque.max_by_key(|&(_, influence)| influence);
        Passage { copies: copies.collect(), local, controller, looped, opaque }
    }

    /// An ordinary packet of a set that is not empty.
    pub fn example(&mut self, set: Set) -> Limited<Header> {
        let ordinary = ordinary_part(set.0, &mut self.store)?;
        Ok(ordinary_values(ordinary, Field::inputs(), &self.store).into_iter().collect())
    }

    /// Leaves unsaid what all the packets of `within` have in common.
    pub fn describe(&mut self, set: Set, within: Set, detail: Detail) -> Limited<Packets> {
        let universe = Universe { not_ignored: within.0, ..self.universe()? };
        Packets::of(set.0, universe, detail, &mut self.store)
    }
}

fn unknown_value(field: Field) -> Variable {
    Variable {
        key: Key::new(EngineKey::UnknownValue(field)),
        label: field.name().into(),
        width: field.width(),
        values: vec![],
        certainty: Certainty::Unknown,
        source: Source::default(),
    }
}

//! Gathers the `field=value` terms of a flow, a packet or a packet set into one test per field.

use itertools::Itertools;

use super::fields::{self, Named, Syntax};
use super::protocol::{self, Protocol, SHORTHANDS};
use super::redact::invalid_value;
use super::tokens::Item;
use super::values::{self, Masked};
use crate::{Code, Diagnostic, Field, Test, vlan};

#[derive(Clone, Copy)]
struct Term {
    field: Field,
    bits: Masked,
    /// The bits in which it overrides earlier terms.
    covers: u128,
}

#[derive(Default)]
pub struct Terms(Vec<Term>);

impl Terms {
    /// Adds a protocol's name or a field's value. Returns false if the item is neither.
    pub fn add(&mut self, item: &Item) -> Result<bool, Diagnostic> {
        if item.value.is_empty()
            && let Some((_, protocol)) = SHORTHANDS.iter().find(|(word, _)| *word == item.key)
        {
            protocol.tests().for_each(|test| self.set(test.field(), test.only_value().unwrap_or(0)));
            return Ok(true);
        }
        let Some(named) = fields::named(&item.key) else { return Ok(false) };
        let bits = match item.value {
            "*" => Masked { value: 0, mask: 0 },
            text => values::parse(named, text).ok_or_else(|| bad_value(item, named))?,
        };
        let tag = if named.syntax == Syntax::VlanVid { vlan::PRESENT } else { 0 };
        self.0.push(Term { field: named.field, bits, covers: named.mask() | bits.mask | tag });
        Ok(true)
    }

    pub fn set(&mut self, field: Field, value: u128) {
        self.0.push(Term { field, bits: Masked { value, mask: field.ones() }, covers: field.ones() });
    }

    /// Empties the terms into `tests`, in the order of the fields.
    pub fn drain_into(&mut self, tests: &mut Vec<Test>) {
        self.settle_fields();
        tests.clear();
        for terms in self.0.chunk_by(|a, b| a.field == b.field) {
            let (value, mask) = terms.iter().fold((0, 0), |(value, mask), term| {
                (value & !term.covers | term.bits.value, mask & !term.covers | term.bits.mask)
            });
            if mask != 0 {
                tests.push(Test::masked(terms[0].field, value, mask));
            }
        }
        self.0.clear();
    }

    /// A field in which a later term undoes an earlier one, as in `tp_dst=22,tp_dst=23`.
    pub fn overridden(&mut self) -> Option<Field> {
        self.settle_fields();
        let undoes = |(earlier, later): &(&Term, &Term)| {
            let changed = !later.bits.mask | earlier.bits.value ^ later.bits.value;
            earlier.bits.mask & later.covers & changed != 0
        };
        let mut fields = self.0.chunk_by(|a, b| a.field == b.field);
        fields.find_map(|terms| terms.iter().tuple_windows().find(undoes)).map(|(earlier, _)| earlier.field)
    }

    fn settle_fields(&mut self) {
        // Each layer decides what the names of the next one mean.
        for _ in 0..3 {
            let protocol = self.protocol();
            self.0.iter_mut().for_each(|term| term.field = meant_field(term.field, protocol));
        }
        self.0.sort_by_key(|term| term.field);
    }

    fn protocol(&self) -> Protocol {
        Protocol::with(|field| {
            let last = self.0.iter().rfind(|term| term.field == field)?;
            (last.bits.mask & field.ones() == field.ones()).then_some(last.bits.value)
        })
    }
}

/// Each of these pairs of fields goes by either name, so `arp,nw_dst=A` tests the ARP target.
fn meant_field(field: Field, protocol: Protocol) -> Field {
    const SHARED: [(Field, Field); 7] = [
        (Field::IP_SRC, Field::ARP_SPA),
        (Field::IP_DST, Field::ARP_TPA),
        (Field::PROTO, Field::ARP_OP),
        (Field::SRC_PORT, Field::ICMP_TYPE),
        (Field::DST_PORT, Field::ICMP_CODE),
        (Field::ARP_SHA, Field::ND_SLL),
        (Field::ARP_THA, Field::ND_TLL),
    ];
    let other = SHARED.iter().find_map(|&(a, b)| (field == a).then_some(b).or((field == b).then_some(a)));
    other.filter(|&other| protocol.is(protocol::carriers(other))).unwrap_or(field)
}

pub fn bad_value(item: &Item, named: Named) -> Diagnostic {
    Code::InvalidValue.at(None, invalid_value(item)).hint(format!("write {}", values::example(named)))
}

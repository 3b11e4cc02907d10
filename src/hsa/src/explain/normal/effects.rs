//! Gives each packet one of the effects that describe its fate, whichever the pipeline happened to use.
//!
//! Writing the value that a field already has is no rewrite, so several effects can fit a packet.
//! Each effect is widened to all the packets that it fits, and the widest takes them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexSet;
use itertools::Itertools;

use crate::kernel::budget::Limited;
use crate::kernel::compare::{Caches, Coverage, Criteria, Equality, Ingress, Leniency};
use crate::kernel::compose::{Bit, Composer, Emitted, Outcome, Rewrite, Value};
use crate::kernel::diagram::{EMPTY, Node};
use crate::kernel::model::Field;

/// Widening compares every two effects that use the same ports, so it stops at this many.
const MAX_RIVALS: usize = 300;

type Region = (Vec<Outcome>, Node);

pub(super) struct Effects {
    /// Leaf `i` stands for the `i`-th. The first is a drop.
    known: IndexSet<Vec<Outcome>>,
    criteria: Criteria,
    caches: Caches,
}

impl Effects {
    pub fn new(coverage: &Coverage) -> Effects {
        let known = IndexSet::from([vec![Outcome::default()]]);
        Effects { known, criteria: Criteria::of(coverage), caches: Caches::default() }
    }

    pub fn get(&self, leaf: usize) -> &[Outcome] {
        self.known.get_index(leaf).map_or(&[], Vec::as_slice)
    }

    /// The diagram from header to effect.
    pub fn canonical(&mut self, regions: Vec<Region>, ingress: Ingress, composer: &mut Composer) -> Limited<Node> {
        let mut by_ports: BTreeMap<Vec<_>, Vec<Region>> = BTreeMap::new();
        for region in regions.into_iter().filter(|region| !region.0.is_empty()) {
            for (fates, packets) in self.split_by_copies(region, ingress, composer)? {
                let exits = fates.iter().flat_map(|fate| &fate.copies).map(|copy| copy.exit).sorted().dedup().collect();
                by_ports.entry(exits).or_default().push((fates, packets));
            }
        }
        let mut layers = Vec::new();
        for rivals in by_ports.into_values() {
            let mut ranked = Vec::new();
            for region in &rivals {
                let (fates, packets) = self.widened(region, &rivals, composer)?;
                let headers = composer.store.project(packets, |field| Field::inputs().contains(&field))?;
                let rewrites =
                    fates.iter().flat_map(|fate| &fate.copies).map(|copy| composer.names.header(copy.header).clone());
                let width = composer.store.count(headers, Field::inputs());
                ranked.push(((Reverse(width), rewrites.sorted().collect_vec()), fates, packets));
            }
            ranked.sort_by(|a, b| a.0.cmp(&b.0));
            for (_, fates, packets) in ranked {
                layers.push(composer.store.and(Node::leaf(self.known.insert_full(fates).0), packets)?);
            }
        }
        composer.store.or_all(layers)
    }

    /// Splits a region until each copy is sent for all of a part, or for none of it.
    fn split_by_copies(&mut self, region: Region, ingress: Ingress, composer: &mut Composer) -> Limited<Vec<Region>> {
        let ((fates, packets), criteria) = (region, self.criteria);
        let bare = |fate: &Outcome| Outcome {
            opaque: fate.opaque.clone(),
            controller: criteria.control && fate.controller,
            local: criteria.control && fate.local,
            ..Outcome::default()
        };
        let mut parts = vec![(fates.iter().map(bare).collect_vec(), packets)];
        for (index, copy) in
            fates.iter().enumerate().flat_map(|(index, fate)| fate.copies.iter().map(move |copy| (index, copy)))
        {
            let sent = Equality::new(composer, &mut self.caches).is_sent(copy, criteria)?;
            let sent = ingress.settle(sent, &mut composer.store)?;
            let mut header = composer.names.header(copy.header).clone();
            header.retain(|field| !criteria.omitted.contains(field));
            let own = if let Ingress::Port { id, .. } = ingress { Some(id) } else { None };
            let copy =
                Emitted { exit: copy.exit.or(own), header: composer.names.header_id(header), unless_ingress: false };
            for (mut fates, packets) in std::mem::take(&mut parts) {
                let [with, without] = [composer.store.and(packets, sent)?, composer.store.minus(packets, sent)?];
                parts.extend((without != EMPTY).then(|| (fates.clone(), without)));
                fates[index].copies.push(copy);
                parts.extend((with != EMPTY).then_some((fates, with)));
            }
        }
        Ok(parts.into_iter().map(|(fates, packets)| (tidied(fates), packets)).collect())
    }

    fn widened(&mut self, (fates, own): &Region, rivals: &[Region], composer: &mut Composer) -> Limited<Region> {
        let criteria = Criteria { hairpins: true, ..self.criteria };
        let mut sets = vec![*own];
        let compared = if rivals.len() <= MAX_RIVALS { rivals } else { &[] };
        for (other, packets) in compared {
            let same = Equality::new(composer, &mut self.caches).fate_sets([fates, other], criteria)?;
            sets.push(composer.store.and(same, *packets)?);
        }
        let packets = composer.store.or_all(sets)?;
        let mut fates = fates.clone();
        for copy in fates.iter_mut().flat_map(|fate| &mut fate.copies) {
            let mut header = Rewrite::default();
            for (field, value) in composer.names.header(copy.header).changes().to_vec() {
                let values = [value.clone(), Rewrite::default().get(field)];
                let unchanged = Equality::new(composer, &mut self.caches).field(field, values, Leniency::Sure)?;
                if !composer.store.is_subset(packets, unchanged)? {
                    header.set(field, with_known_bits(value, packets, composer)?);
                }
            }
            copy.header = composer.names.header_id(header);
        }
        Ok((tidied(fates), packets))
    }
}

fn tidied(mut fates: Vec<Outcome>) -> Vec<Outcome> {
    fates.iter_mut().for_each(|fate| fate.copies.sort());
    fates.into_iter().sorted().dedup().collect()
}

/// The value, with a constant for each input bit that is the same in all these packets.
fn with_known_bits(value: Value, packets: Node, composer: &mut Composer) -> Limited<Value> {
    if matches!(value, Value::Constant(_) | Value::Lowered(_)) {
        return Ok(value);
    }
    let store = &mut composer.store;
    let bits = (0..128).filter_map(|position| value.bit(position)).map(|bit| {
        let Bit::Input(field, position) = bit else { return Ok(bit) };
        for wanted in [false, true] {
            let having = store.cube(&[Bit::test(field, position, wanted)])?;
            if store.and(packets, having)? == EMPTY {
                return Ok(Bit::Constant(!wanted));
            }
        }
        Ok(bit)
    });
    bits.collect::<Limited<Vec<Bit>>>().map(Value::from_bits)
}

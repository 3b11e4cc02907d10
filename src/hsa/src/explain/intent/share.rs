//! Shares differing packets out among the claims.
//!
//! A later fragment has no ports, so no claim about a port matches it, yet `permit tcp any any eq 22` lets it through.
//! It falls under a claim that matches a first fragment with its addresses, and has packets that change in its way.
//! If it is newly dropped, every such first fragment must be dropped too: else other traffic loses its fragments.

use std::mem::discriminant;

use crate::explain::explainer::Explainer;
use crate::explain::question::{Becomes, Probe};
use crate::kernel::budget::Limited;
use crate::kernel::compare::{Arrival, Kind, Variables};
use crate::kernel::diagram::{EMPTY, Node};
use crate::kernel::model::{Field, Test, carriers, frag};

/// How packets differ whose fields are copied in other ways.
const COPIED: Kind = Kind::Rewritten(Field::ETH_DST);

/// Some differing packets, with the first claim that covers them.
pub(crate) type Share = (Option<usize>, Node);

/// The packets of one class on one port.
pub(crate) struct Differing<'a> {
    pub packets: Node,
    /// `None` if only some of the packets may differ, in copied fields.
    pub kind: Option<Kind>,
    /// All the packets that are newly dropped on this port.
    pub dropped: Node,
    pub variables: &'a Variables,
}

impl Explainer<'_> {
    /// Splits a class into disjoint parts.
    pub(crate) fn shares(&mut self, arrival: Arrival, class: &Differing) -> Limited<Vec<Share>> {
        let (mut shares, mut rest) = (Vec::new(), class.packets);
        for (claim, claimed) in self.claim_sets.here.clone() {
            let (kinds, kind) = (&self.method.intent.claims[claim].kinds, class.kind.unwrap_or(COPIED));
            if !kinds.is_empty() && !kinds.iter().any(|listed| discriminant(listed) == discriminant(&kind)) {
                continue;
            }
            let own = self.comparator.composer.store.and(class.packets, claimed)?;
            let own = self.agreeing(arrival, claim, own, class)?;
            if own == EMPTY {
                continue;
            }
            self.found.audits[claim].changes_something |= class.kind.is_some();
            let fragments = self.later_fragments(arrival, claimed, class)?;
            let fragments = self.agreeing(arrival, claim, fragments, class)?;
            let store = &mut self.comparator.composer.store;
            let covered = store.or(own, fragments)?;
            shares.push((Some(claim), store.and(rest, covered)?));
            rest = store.minus(rest, covered)?;
        }
        shares.push((None, rest));
        shares.retain(|share| share.1 != EMPTY);
        Ok(shares)
    }

    /// Removes the packets whose change goes against the fate that the claim states, be they usual ones or not.
    fn agreeing(&mut self, arrival: Arrival, claim: usize, packets: Node, class: &Differing) -> Limited<Node> {
        let Some(becomes) = &self.method.intent.claims[claim].becomes else { return Ok(packets) };
        if packets == EMPTY {
            return Ok(EMPTY);
        }
        let headers = class.variables.for_any_doubtful_value(packets, &mut self.comparator.composer.store)?;
        let contrary = match becomes {
            Becomes::Dropped => self.probe(arrival, headers, &Probe::Lacks(Becomes::Dropped))?.yes,
            // They leave on neither side, so what counts is whether the device itself still gets them.
            Becomes::Forwarded(_) if class.kind == Some(Kind::Control) => {
                let taken = self.probe(arrival, packets, &Probe::Lacks(Becomes::Dropped))?.yes;
                self.comparator.composer.store.minus(packets, taken)?
            }
            Becomes::Forwarded(None) => class.dropped,
            Becomes::Forwarded(Some(gates)) => {
                let elsewhere = self.probe(arrival, headers, &Probe::LeavesElsewhere(gates.clone()))?.yes;
                self.comparator.composer.store.or(elsewhere, class.dropped)?
            }
        };
        let possible = Variables::of(contrary, &mut self.comparator.composer)?.possible;
        let store = &mut self.comparator.composer.store;
        let contrary = store.and(contrary, possible)?;
        let contrary = class.variables.for_any_doubtful_value(contrary, store)?;
        store.minus(packets, contrary)
    }

    /// The later fragments in the class that may follow a first fragment of `claimed`.
    fn later_fragments(&mut self, arrival: Arrival, claimed: Node, class: &Differing) -> Limited<Node> {
        let store = &mut self.comparator.composer.store;
        let [first, later] = [frag::FIRST, frag::LATER].map(|kind| store.cube(&[Test::exact(Field::FRAG, kind)]));
        let (first, later) = (first?, later?);
        let (heads, tails) = (store.and(claimed, first)?, store.and(class.packets, later)?);
        let datagrams = store.project(heads, is_in_every_fragment)?;
        let tails = store.and(tails, datagrams)?;
        if class.kind != Some(Kind::Dropped) || tails == EMPTY {
            return Ok(tails);
        }
        let datagrams = store.project(tails, is_in_every_fragment)?;
        let heads = store.and_all([first, self.comparator.universe.covered, datagrams])?;
        let reply = self.probe(arrival, heads, &Probe::Lacks(Becomes::Dropped))?;
        let store = &mut self.comparator.composer.store;
        let alive = store.or_all(reply.unknown.into_iter().map(|unknown| unknown.1).chain([reply.yes]).collect())?;
        let alive = store.project(alive, is_in_every_fragment)?;
        store.minus(tails, alive)
    }
}

fn is_in_every_fragment(field: Field) -> bool {
    field != Field::FRAG && !carriers(field).iter().flatten().any(|test| test.field() == Field::FRAG)
}

//! What the comparisons have shown of each intended change.

use std::collections::BTreeSet;

use samefate_hsa::Audit;

use super::claims::Claims;
use super::file::{Becomes, Intent};
use crate::diff::answer::{Difference, Undecided};
use crate::diff::describe::Describer;

/// Each change goes by its index in the intent file.
#[derive(Clone, Default)]
pub(in crate::diff) struct Evidence {
    /// Each name in a change's `at` that was found, as the change and the name's index.
    pub found: BTreeSet<(usize, usize)>,
    /// The changes of which some packet has changed its fate.
    pub made: BTreeSet<usize>,
    /// Packets that lack the stated fate.
    pub breaches: Vec<(usize, Difference)>,
    pub doubts: Vec<(usize, Undecided)>,
}

impl Evidence {
    /// There is an audit for each claim.
    pub fn of(claims: &Claims, audits: &[Audit], describer: &Describer) -> Evidence {
        let mut evidence = Evidence { found: claims.found.iter().copied().collect(), ..Evidence::default() };
        for (&change, name, audit) in itertools::izip!(&claims.changes, &claims.names, audits) {
            evidence.made.extend(audit.changes_something.then_some(change));
            evidence.breaches.extend(audit.breaches.iter().map(|breach| (change, describer.difference(breach))));
            if let Some((why, source, example)) = &audit.doubt {
                let why = format!("whether `{name}` has its stated fate: {why}");
                evidence.doubts.push((change, describer.undecided_at(why, *source, Some(example))));
            }
        }
        evidence
    }

    /// Forwarding is asked only of the usual state, in which no link has failed and every provider announces its routes.
    pub fn apart_from_forwarding(mut self, intent: &Intent) -> Evidence {
        let is_drop = |change: usize| intent.changes[change].becomes == Some(Becomes::Drop);
        self.breaches.retain(|(change, _)| is_drop(*change));
        self.doubts.retain(|(change, _)| is_drop(*change));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty() && self.made.is_empty() && self.breaches.is_empty() && self.doubts.is_empty()
    }

    pub fn add(&mut self, other: Evidence) {
        self.found.extend(other.found);
        self.made.extend(other.made);
        self.breaches.extend(other.breaches);
        self.doubts.extend(other.doubts);
    }
}

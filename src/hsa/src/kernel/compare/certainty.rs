//! Tells the differences that surely occur from those that hang on a value that may never occur.

use crate::kernel::budget::Limited;
use crate::kernel::compose::{Composer, Value};
use crate::kernel::diagram::{ALL, EMPTY, Node, Store};
use crate::kernel::model::{Certainty, Field, Pattern};

/// The variables that an answer depends on.
pub(crate) struct Variables {
    /// The values that they can take.
    pub possible: Node,
    /// The variables whose values are not all known to occur.
    pub doubtful: Vec<Field>,
    /// The states in which each variable that is known to be zero at times is zero.
    at_rest: Node,
    /// One value for each doubtful variable.
    sample: Node,
}

fn having(field: Field, width: u8, value: u128, store: &mut Store) -> Limited<Node> {
    Value::of_variable(field, width).matching(Pattern::Bits { value, mask: u128::MAX }, store)
}

impl Variables {
    pub fn of(answer: Node, composer: &mut Composer) -> Limited<Variables> {
        let Composer { store, names, .. } = composer;
        let mut all = Variables { possible: ALL, doubtful: vec![], at_rest: ALL, sample: ALL };
        for field in store.support(answer).into_iter().rev() {
            let Some(variable) = names.shared(field).map(|shared| &shared.variable) else { continue };
            let values = variable.values.iter().map(|&(value, _)| having(field, variable.width, value, store));
            let mut values: Vec<Node> = values.collect::<Limited<_>>()?;
            let zero = having(field, variable.width, 0, store)?;
            let mut one = values.first().copied().unwrap_or(zero);
            values.extend(values.is_empty().then_some(ALL));
            let listed = store.or_all(values)?;
            all.possible = store.and(all.possible, listed)?;
            if names.takes_every_value(variable) {
                continue;
            }
            if variable.certainty == Certainty::Zero {
                (all.at_rest, one) = (store.and(all.at_rest, zero)?, zero);
            }
            all.doubtful.push(field);
            all.sample = store.and(all.sample, one)?;
        }
        all.doubtful.reverse();
        Ok(all)
    }

    /// The part of `differing` that holds whatever the doubtful variables are, with one value for each.
    pub fn confirmed(&self, differing: Node, store: &mut Store) -> Limited<Node> {
        if self.doubtful.is_empty() || differing == EMPTY {
            return Ok(differing);
        }
        let states = store.and(self.possible, self.at_rest)?;
        let agreeing = store.minus(states, differing)?;
        let may_agree = self.for_any_doubtful_value(agreeing, store)?;
        let sampled = store.and(differing, self.sample)?;
        store.minus(sampled, may_agree)
    }

    /// Frees the doubtful variables. A class holds one sample of each, and stands for all its values.
    pub fn for_any_doubtful_value(&self, packets: Node, store: &mut Store) -> Limited<Node> {
        store.project(packets, |field| self.doubtful.binary_search(&field).is_err())
    }
}

//! Reads prioritised ternary rules off a diagram, field by field.

use std::rc::Rc;

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::effects::Effects;
use crate::kernel::budget::{Exhausted, Limited};
use crate::kernel::diagram::{EMPTY, Node, Store};
use crate::kernel::model::{Field, Test};

/// A set of values that takes more patterns than this is past printing.
const MAX_PATTERNS: usize = 4_000_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RuleCounts {
    pub transfer: BigUint,
    /// Rules that send no copy, but go to the controller, the CPU or an opaque action.
    pub controller: BigUint,
    pub drop: BigUint,
}

/// How the rules test one field: the listed cases in order, then the rest with no test at all.
struct Plan {
    cases: Vec<(Vec<Test>, Node)>,
    /// The leaf that a packet meets if no rule of its case takes it, so that needs no rule there.
    fallback: Option<Node>,
    rest: Node,
}

pub(super) struct Rules<'a> {
    effects: &'a Effects,
    possible: Node,
    plans: FxHashMap<Node, Rc<Plan>>,
    counts: FxHashMap<(Node, Option<Node>), RuleCounts>,
}

type Listed = Vec<(Vec<Test>, usize)>;

impl<'a> Rules<'a> {
    pub fn new(possible: Node, effects: &'a Effects) -> Self {
        Rules { effects, possible, plans: FxHashMap::default(), counts: FxHashMap::default() }
    }

    fn plan(&mut self, node: Node, store: &mut Store) -> Limited<Option<Rc<Plan>>> {
        let Some(field) = store.top_field(node) else { return Ok(None) };
        if !self.plans.contains_key(&node) {
            self.plans.insert(node, Rc::new(plan(node, field, self.possible, store)?));
        }
        Ok(self.plans.get(&node).cloned())
    }

    pub fn count(&mut self, node: Node, fallback: Option<Node>, store: &mut Store) -> Limited<RuleCounts> {
        let mut counts = RuleCounts::default();
        if let Some(known) = self.counts.get(&(node, fallback)) {
            return Ok(known.clone());
        } else if let Some(plan) = self.plan(node, store)? {
            counts = self.count(plan.rest, fallback, store)?;
            for (tests, child) in &plan.cases {
                let each = self.count(*child, plan.fallback, store)?;
                counts.transfer += each.transfer * tests.len();
                counts.controller += each.controller * tests.len();
                counts.drop += each.drop * tests.len();
            }
        } else if Some(node) != fallback {
            let sends = self.effects.get(node.as_leaf().unwrap_or(0)).iter().any(|fate| !fate.copies.is_empty());
            *match node {
                EMPTY => &mut counts.drop,
                _ if sends => &mut counts.transfer,
                _ => &mut counts.controller,
            } = BigUint::from(1u8);
        }
        self.counts.insert((node, fallback), counts.clone());
        Ok(counts)
    }

    /// The first rules, each as its tests and its leaf.
    pub fn list(&mut self, node: Node, limit: usize, store: &mut Store) -> Limited<Listed> {
        let mut listed = Vec::new();
        self.add(node, None, &mut vec![], (&mut listed, limit), store)?;
        Ok(listed)
    }

    fn add(
        &mut self,
        node: Node,
        fallback: Option<Node>,
        path: &mut Vec<Test>,
        (listed, limit): (&mut Listed, usize),
        store: &mut Store,
    ) -> Limited<()> {
        if listed.len() >= limit || Some(node) == fallback {
            return Ok(());
        }
        let Some(plan) = self.plan(node, store)? else {
            listed.extend(node.as_leaf().map(|leaf| (path.clone(), leaf)));
            return Ok(());
        };
        for (test, child) in plan.cases.iter().flat_map(|(tests, child)| tests.iter().map(|test| (*test, *child))) {
            path.push(test);
            self.add(child, plan.fallback, path, (listed, limit), store)?;
            path.pop();
        }
        self.add(plan.rest, fallback, path, (listed, limit), store)
    }
}

fn plan(node: Node, field: Field, possible: Node, store: &mut Store) -> Limited<Plan> {
    let possible = store.project(possible, |other| other == field)?;
    let mut parts = store.split_field(node, field)?;
    for (_, values) in &mut parts {
        *values = store.and(*values, possible)?;
    }
    parts.retain(|&(_, values)| values != EMPTY);
    // Narrow cases go first, so that a wider one can be a single prefix with them as its exceptions.
    parts.sort_by_cached_key(|&(_, values)| store.count(values, [field]));
    let rest = parts.pop().map_or(EMPTY, |part| part.0);
    let mut plan = Plan { cases: vec![], fallback: rest.as_leaf().map(|_| rest), rest };
    let mut settled = store.not(possible)?;
    for (child, values) in parts {
        settled = store.or(settled, values)?;
        let cover = store.covering(values, field);
        let covered = store.cube(&[cover])?;
        let tests = if store.is_subset(covered, settled)? {
            let extra = store.minus(covered, values)?;
            if store.and(extra, possible)? != EMPTY {
                plan.fallback = None;
            }
            vec![cover]
        } else {
            let patterns = store.patterns(values, field, MAX_PATTERNS);
            if patterns.len() == MAX_PATTERNS {
                return Err(Exhausted::Steps);
            }
            patterns.into_iter().map(|(value, mask)| Test::masked(field, value, mask)).collect()
        };
        plan.cases.push((tests, child));
    }
    Ok(plan)
}

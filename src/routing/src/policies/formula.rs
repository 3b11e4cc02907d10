//! Formulas over numbered facts, as reduced binary decision diagrams. Equal formulas have equal ids.
//!
//! The newest fact is tested first, so that the clauses of a policy each add a node or two.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::limits::{Limited, Meter, at_most};

/// The most results that are remembered, and so the most nodes: about 200 MB.
const MAX_RESULTS: usize = 4_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Formula(u32);

/// A fact, and whether it holds.
pub type Literal = (usize, bool);

impl Formula {
    pub const NEVER: Formula = Formula(0);
    pub const ALWAYS: Formula = Formula(1);
}

impl From<bool> for Formula {
    fn from(holds: bool) -> Formula {
        Formula(holds.into())
    }
}

pub struct Formulas {
    /// A node is a fact, with what remains if it is false and if it is true.
    nodes: IndexSet<(usize, [Formula; 2]), FxBuildHasher>,
    results: FxHashMap<[Formula; 3], Formula>,
    pub meter: Meter,
}

impl Formulas {
    pub fn new(meter: Meter) -> Formulas {
        Formulas { nodes: IndexSet::default(), results: FxHashMap::default(), meter }
    }

    /// Returns `None` for the two constants.
    pub fn node(&self, formula: Formula) -> Option<(usize, [Formula; 2])> {
        self.nodes.get_index(formula.0.checked_sub(2)? as usize).copied()
    }

    fn make(&mut self, fact: usize, rests: [Formula; 2]) -> Formula {
        if rests[0] == rests[1] { rests[0] } else { Formula(self.nodes.insert_full((fact, rests)).0 as u32 + 2) }
    }

    pub fn literal(&mut self, (fact, holds): Literal) -> Formula {
        self.make(fact, [(!holds).into(), holds.into()])
    }

    /// If `test` then `yes`, or else `no`.
    pub fn choose(&mut self, test: Formula, yes: Formula, no: Formula) -> Limited<Formula> {
        match (test, yes, no) {
            (Formula::ALWAYS, ..) => return Ok(yes),
            (Formula::NEVER, ..) => return Ok(no),
            (_, Formula::ALWAYS, Formula::NEVER) => return Ok(test),
            _ if yes == no => return Ok(yes),
            _ => {}
        }
        let all = [test, yes, no];
        if let Some(&known) = self.results.get(&all) {
            return Ok(known);
        }
        self.meter.spend(4)?;
        at_most(self.results.len(), MAX_RESULTS)?;
        let nodes = all.map(|formula| self.node(formula));
        let first = nodes.iter().flatten().map(|node| node.0).max().unwrap_or(0);
        let mut rests = [Formula::NEVER; 2];
        for (side, rest) in rests.iter_mut().enumerate() {
            let given =
                |index: usize| nodes[index].filter(|node| node.0 == first).map_or(all[index], |node| node.1[side]);
            *rest = self.choose(given(0), given(1), given(2))?;
        }
        let result = self.make(first, rests);
        self.results.insert(all, result);
        Ok(result)
    }

    pub fn and(&mut self, a: Formula, b: Formula) -> Limited<Formula> {
        self.choose(a, b, Formula::NEVER)
    }

    pub fn or(&mut self, a: Formula, b: Formula) -> Limited<Formula> {
        self.choose(a, Formula::ALWAYS, b)
    }

    pub fn without(&mut self, a: Formula, b: Formula) -> Limited<Formula> {
        self.choose(b, Formula::NEVER, a)
    }

    pub fn all(&mut self, literals: &[Literal]) -> Limited<Formula> {
        literals.iter().try_fold(Formula::ALWAYS, |all, &literal| {
            let one = self.literal(literal);
            self.and(one, all)
        })
    }

    /// One way to make a formula true, which departs from `usual` only where it must. The formula must not be `NEVER`.
    pub fn way(&self, mut formula: Formula, usual: impl Fn(usize) -> bool) -> Vec<Literal> {
        let mut literals = Vec::new();
        while let Some((fact, rests)) = self.node(formula) {
            let usual = usual(fact);
            let holds = usual == (rests[usize::from(usual)] != Formula::NEVER);
            literals.push((fact, holds));
            formula = rests[usize::from(holds)];
        }
        literals
    }

    pub fn holds(&self, mut formula: Formula, is_true: impl Fn(usize) -> bool) -> bool {
        while let Some((fact, rests)) = self.node(formula) {
            formula = rests[usize::from(is_true(fact))];
        }
        formula == Formula::ALWAYS
    }

    /// What remains of a formula if the first `count` facts may be anything.
    pub fn forget_oldest(&mut self, formula: Formula, count: usize) -> Limited<Formula> {
        self.forget_below(formula, count, &mut FxHashMap::default())
    }

    fn forget_below(&mut self, at: Formula, count: usize, known: &mut FxHashMap<Formula, Formula>) -> Limited<Formula> {
        let Some((fact, [no, yes])) = self.node(at) else { return Ok(at) };
        if fact < count {
            return Ok(Formula::ALWAYS);
        }
        if let Some(&found) = known.get(&at) {
            return Ok(found);
        }
        self.meter.spend(4)?;
        let rests = [self.forget_below(no, count, known)?, self.forget_below(yes, count, known)?];
        let found = self.make(fact, rests);
        known.insert(at, found);
        Ok(found)
    }
}

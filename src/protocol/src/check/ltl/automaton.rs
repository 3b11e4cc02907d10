//! Turns the negation of a formula into a generalised Büchi automaton, by a tableau.
//!
//! A state is a set of formulas that must hold from now on. A move says which atoms must be true and false now, and
//! which `until`s it puts off. A run is accepted if it puts none of them off for ever.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexSet;

use crate::code::{Op, Term};

/// Atoms and `until`s are bits of a word.
const MAX_BITS: usize = 64;
const MAX_WORK: usize = 1_000_000;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Formula {
    Atom(usize, bool),
    All(Vec<usize>),
    Some(Vec<usize>),
    Next(usize),
    Until(usize, usize),
    Release(usize, usize),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Move {
    pub put_off: u64,
    pub true_atoms: u64,
    pub false_atoms: u64,
    pub to: usize,
}

/// A generalised Büchi automaton, which starts in state 0.
#[derive(Default)]
pub(super) struct Automaton {
    /// The largest parts of the formula that speak of one state.
    pub atoms: Vec<Term>,
    /// The moves out of each state.
    pub moves: Vec<Vec<Move>>,
    formulas: IndexSet<Formula>,
    untils: IndexSet<usize>,
    states: IndexSet<BTreeSet<usize>>,
    work: usize,
}

/// One way, still being worked out, to meet a state's formulas.
#[derive(Clone, Default)]
struct Branch {
    open: Vec<usize>,
    done: BTreeSet<usize>,
    later: BTreeSet<usize>,
    label: Move,
}

impl Automaton {
    /// The automaton for the runs that break the formula, or `None` if it is too large.
    pub fn against(formula: &Term) -> Option<Automaton> {
        let mut automaton = Automaton::default();
        let root = automaton.normal_form(formula, false)?;
        automaton.states.insert(BTreeSet::from([root]));
        while let Some(state) = automaton.states.get_index(automaton.moves.len()) {
            let moves = automaton.expand(state.iter().copied().collect())?;
            automaton.moves.push(moves);
        }
        Some(automaton)
    }

    fn spend(&mut self) -> Option<()> {
        self.work += 1;
        (self.work <= MAX_WORK && self.atoms.len() <= MAX_BITS && self.untils.len() <= MAX_BITS).then_some(())
    }

    /// The formula which says that `term` has the value `truth`, with negations pushed down to the atoms.
    fn normal_form(&mut self, term: &Term, truth: bool) -> Option<usize> {
        let formula = match &term.0.op {
            Op::Not(inner) => return self.normal_form(inner, !truth),
            Op::Constant(value) if (*value != 0) == truth => Formula::All(vec![]),
            Op::Constant(_) => Formula::Some(vec![]),
            Op::All(terms) | Op::Some(terms) if term.0.is_temporal => {
                let parts = terms.iter().map(|part| self.normal_form(part, truth)).collect::<Option<_>>()?;
                if matches!(term.0.op, Op::All(_)) == truth { Formula::All(parts) } else { Formula::Some(parts) }
            }
            Op::Next(inner) => Formula::Next(self.normal_form(inner, truth)?),
            Op::Until([left, right]) => {
                let (left, right) = (self.normal_form(left, truth)?, self.normal_form(right, truth)?);
                if truth { Formula::Until(left, right) } else { Formula::Release(left, right) }
            }
            _ => {
                let known = self.atoms.iter().position(|atom| Arc::ptr_eq(&atom.0, &term.0));
                self.atoms.extend(known.is_none().then(|| term.clone()));
                Formula::Atom(known.unwrap_or(self.atoms.len() - 1), truth)
            }
        };
        let is_until = matches!(formula, Formula::Until(..));
        let id = self.formulas.insert_full(formula).0;
        self.untils.extend(is_until.then_some(id));
        self.spend().map(|()| id)
    }

    fn expand(&mut self, open: Vec<usize>) -> Option<Vec<Move>> {
        let (mut branches, mut moves) = (vec![Branch { open, ..Branch::default() }], BTreeSet::new());
        while let Some(mut branch) = branches.pop() {
            self.spend()?;
            let Some(id) = branch.open.pop() else {
                moves.insert(Move { to: self.states.insert_full(branch.later).0, ..branch.label });
                continue;
            };
            if !branch.done.insert(id) {
                branches.push(branch);
                continue;
            }
            let mut fork = |now: &[usize], later: Option<usize>, label: Move| {
                let mut fork = Branch { label, ..branch.clone() };
                fork.open.extend(now);
                fork.later.extend(later);
                branches.extend((label.true_atoms & label.false_atoms == 0).then_some(fork));
            };
            let label = branch.label;
            match *self.formulas.get_index(id)? {
                Formula::Atom(atom, true) => {
                    fork(&[], None, Move { true_atoms: label.true_atoms | 1 << atom, ..label })
                }
                Formula::Atom(atom, false) => {
                    fork(&[], None, Move { false_atoms: label.false_atoms | 1 << atom, ..label })
                }
                Formula::All(ref parts) => fork(parts, None, label),
                Formula::Some(ref parts) => parts.iter().for_each(|&part| fork(&[part], None, label)),
                Formula::Next(inner) => fork(&[], Some(inner), label),
                Formula::Until(left, right) => {
                    fork(&[right], None, label);
                    let put_off = label.put_off | 1 << self.untils.get_index_of(&id)?;
                    fork(&[left], Some(id), Move { put_off, ..label });
                }
                Formula::Release(left, right) => {
                    fork(&[left, right], None, label);
                    fork(&[right], Some(id), label);
                }
            }
        }
        Some(moves.into_iter().collect())
    }
}

//! Linear temporal logic, by a search for a fair accepting cycle in the product of the graph and an automaton.
//!
//! A run that reaches a state with no enabled action stays there for ever. Weak fairness asks only that something happen
//! infinitely often, as acceptance does, so a component has such a cycle exactly if a tour of all of it is one.

mod automaton;

use itertools::Itertools;

use self::automaton::Automaton;
use super::{NoAnswer, Witness, WitnessSearch};
use crate::code::{Op, Term};
use crate::reason::Reason;
use crate::search::{Edge, Graph, Id, Limit, MAX_NODES, Space};
use crate::syntax::Fairness;

/// The action of an edge on which a run stays where it is.
const STAY: u32 = u32::MAX;

#[derive(Default)]
struct Product {
    graph: Graph,
    /// For each node, the model's state and the automaton's.
    pairs: Vec<(Id, u32)>,
    /// For each edge, the `until` formulas that it puts off.
    put_off: Vec<u64>,
}

/// What a cycle has yet to do.
#[derive(Clone, PartialEq)]
struct Obligations {
    untils: u64,
    /// The classes of action that have been enabled all along, and not taken.
    waiting: Vec<usize>,
}

impl Obligations {
    fn are_met(&self) -> bool {
        self.untils == 0 && self.waiting.is_empty()
    }
}

struct Tour<'a> {
    space: &'a Space<'a>,
    product: Product,
    components: Vec<u32>,
    fairness: Fairness,
}

impl Space<'_> {
    pub(super) fn violating_run(&self, formula: &Term, fairness: Fairness) -> WitnessSearch {
        // Each part of a conjunction has a smaller automaton of its own.
        if let (Op::All(parts), true) = (&formula.0.op, formula.0.is_temporal) {
            return parts.iter().find_map(|part| self.violating_run(part, fairness).transpose()).transpose();
        }
        let too_large = || NoAnswer::Because(Reason::FormulaTooLarge);
        let product = self.product(&Automaton::against(formula).ok_or_else(too_large)?)?;
        let tour = Tour { space: self, components: product.graph.components(|_, _| true), product, fairness };
        self.limits.allow_time()?;
        let lost = || NoAnswer::Because(Reason::LostCounterexample);
        tour.entry().map(|entry| tour.lasso(entry).ok_or_else(lost)).transpose()
    }

    fn product(&self, automaton: &Automaton) -> Result<Product, NoAnswer> {
        const UNSEEN: Id = Id::MAX;
        let graph = &self.graph;
        let mut atoms = vec![0u64; graph.ends.len()];
        for (bit, atom) in automaton.atoms.iter().enumerate() {
            atoms.iter_mut().zip(self.truths(atom)?).for_each(|(all, truth)| *all |= u64::from(truth) << bit);
        }
        let fixed = self.bytes() + atoms.len() * (8 + 4 * automaton.moves.len());
        self.limits.allow_bytes(fixed)?;
        let mut ids = vec![vec![UNSEEN; atoms.len()]; automaton.moves.len()];
        let mut product = Product { pairs: (0..self.starts).map(|start| (start, 0)).collect(), ..Product::default() };
        (0..self.starts).for_each(|start| ids[0][start as usize] = start);
        while let Some(&(state, position)) = product.pairs.get(product.graph.ends.len()) {
            let (now, stay) = (atoms[state as usize], [Edge { to: state, action: STAY }]);
            let edges = Some(&graph.edges[graph.out(state)]).filter(|edges| !edges.is_empty()).unwrap_or(&stay);
            let moves = automaton.moves[position as usize].iter();
            let moves = moves.filter(|step| step.true_atoms & !now == 0 && step.false_atoms & now == 0);
            for (step, edge) in moves.cartesian_product(edges) {
                let id = &mut ids[step.to][edge.to as usize];
                if *id == UNSEEN {
                    if product.pairs.len() == MAX_NODES {
                        return Err(Limit::States.into());
                    }
                    *id = product.pairs.len() as Id;
                    product.pairs.push((edge.to, step.to as u32));
                }
                product.graph.edges.push(Edge { to: *id, action: edge.action });
                product.put_off.push(step.put_off);
            }
            product.graph.ends.push(product.graph.edges.len());
            if product.graph.ends.len().is_multiple_of(1024) {
                let own = 8 * (product.pairs.len() + product.put_off.len());
                self.limits.allow_bytes(fixed + own + product.graph.bytes() + product.graph.walk_bytes())?;
                self.limits.allow_time()?;
            }
        }
        Ok(product)
    }
}

impl Tour<'_> {
    fn is_inside(&self, from: Id, edge: usize) -> bool {
        self.components[from as usize] == self.components[self.product.graph.edges[edge].to as usize]
    }

    fn class(&self, edge: &Edge) -> Option<usize> {
        self.space.model.fairness_class(edge.action as usize, self.fairness)
    }

    fn enabled(&self, node: Id) -> impl Iterator<Item = usize> {
        let graph = &self.space.graph;
        graph.edges[graph.out(self.product.pairs[node as usize].0)].iter().filter_map(|edge| self.class(edge))
    }

    fn obligations_at(&self, node: Id) -> Obligations {
        Obligations { untils: u64::MAX, waiting: self.enabled(node).collect() }
    }

    fn discharge(&self, obligations: &mut Obligations, index: usize) {
        let edge = &self.product.graph.edges[index];
        obligations.untils &= self.product.put_off[index];
        obligations.waiting.retain(|&class| self.class(edge) != Some(class) && self.enabled(edge.to).contains(&class));
    }

    /// The nearest node of a component that has a fair accepting cycle.
    fn entry(&self) -> Option<Id> {
        let graph = &self.product.graph;
        let inside = |node: Id| graph.out(node).filter(move |&edge| self.is_inside(node, edge));
        let mut nodes = graph.nodes().filter(|&node| inside(node).next().is_some()).collect_vec();
        nodes.sort_unstable_by_key(|&node| (self.components[node as usize], node));
        let groups = nodes.chunk_by(|&a, &b| self.components[a as usize] == self.components[b as usize]);
        let entries = groups.filter_map(|group| {
            let mut obligations = self.obligations_at(*group.first()?);
            group.iter().flat_map(|&node| inside(node)).for_each(|edge| self.discharge(&mut obligations, edge));
            obligations.are_met().then_some(group[0])
        });
        entries.min()
    }

    fn lasso(&self, entry: Id) -> Option<Witness> {
        let (graph, starts) = (&self.product.graph, self.space.starts);
        let arrives = |_, edge: usize| graph.edges[edge].to == entry;
        let (start, prefix) =
            if entry < starts { (entry, vec![]) } else { graph.path(0..starts, |_, _| true, arrives)? };
        let (mut obligations, mut here, mut cycle) = (self.obligations_at(entry), entry, Vec::new());
        while !obligations.are_met() || here != entry {
            let helps = |from, edge| {
                let mut left = obligations.clone();
                self.discharge(&mut left, edge);
                if obligations.are_met() { arrives(from, edge) } else { left != obligations }
            };
            let (_, leg) = graph.path(here..here + 1, |from, edge| self.is_inside(from, edge), helps)?;
            leg.iter().for_each(|&edge| self.discharge(&mut obligations, edge));
            here = graph.edges[*leg.last()?].to;
            cycle.extend(leg);
        }
        let [prefix, cycle] = [prefix, cycle]
            .map(|edges| graph.actions(&edges).into_iter().filter(|&action| action != STAY).collect_vec());
        Some(Witness { start, cycle: Some(prefix.len()), actions: [prefix, cycle].concat(), why: None })
    }
}

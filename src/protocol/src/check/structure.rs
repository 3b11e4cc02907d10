//! Properties of the shape of the state graph: liveness, progress, recoverability and stability.

use itertools::Itertools;

use super::Witness;
use crate::reason::Reason;
use crate::search::{EdgeTest, Id, Space};
use crate::syntax::Mark;

impl Space<'_> {
    fn is_marked(&self, edge: usize, mark: Mark) -> bool {
        self.model.actions[self.graph.edges[edge].action as usize].mark == Some(mark)
    }

    fn target(&self, edge: usize) -> usize {
        self.graph.edges[edge].to as usize
    }

    /// Which states the first `sources` lead to by kept edges.
    fn reached(&self, sources: Id, keep: impl EdgeTest) -> Vec<bool> {
        let mut is_reached = self.graph.nodes().map(|node| node < sources).collect_vec();
        let mut open = (0..sources).collect_vec();
        while let Some(state) = open.pop() {
            for to in self.graph.out(state).filter(|&edge| keep(state, edge)).map(|edge| self.target(edge)) {
                if !std::mem::replace(&mut is_reached[to], true) {
                    open.push(to as Id);
                }
            }
        }
        is_reached
    }

    pub(super) fn one_way_state(&self) -> Option<Witness> {
        let components = self.graph.components(|_, _| true);
        let other = components.iter().position(|component| Some(component) != components.first())?;
        let start = (self.starts > 1).then(|| self.model.free_choices(self.store.state(0)));
        let why = Reason::OneWay { start, is_reached: self.reached(1, |_, _| true)[other] };
        Some(self.reaching(other as Id, Some(why)))
    }

    /// The nearest state that is on a cycle of kept edges, or is a dead end, and that cycle.
    fn trap(&self, keep: impl EdgeTest, is_dead_end: impl Fn(Id) -> bool) -> Option<Witness> {
        let (graph, components) = (&self.graph, self.graph.components(&keep));
        let is_inside = |from: Id, edge| keep(from, edge) && components[from as usize] == components[self.target(edge)];
        let state =
            graph.nodes().find(|&node| is_dead_end(node) || graph.out(node).any(|edge| is_inside(node, edge)))?;
        let mut witness = self.reaching(state, None);
        if let Some((_, cycle)) = graph.path(state..state + 1, is_inside, |_, edge| graph.edges[edge].to == state) {
            witness.cycle = Some(witness.actions.len());
            witness.actions.extend(graph.actions(&cycle));
        }
        Some(witness)
    }

    pub(super) fn idle_cycle(&self) -> Option<Witness> {
        let witness = self.trap(|_, edge| !self.is_marked(edge, Mark::Useful), |_| false)?;
        Some(Witness { why: Some(Reason::NoProgress), ..witness })
    }

    fn is_recovering(&self, normal: &[bool], from: Id, edge: usize) -> bool {
        !normal[from as usize] && !self.is_marked(edge, Mark::Fault)
    }

    pub(super) fn lost_state(&self, normal: &[bool]) -> Option<Witness> {
        let is_stuck =
            |state: Id| !normal[state as usize] && self.graph.out(state).all(|edge| self.is_marked(edge, Mark::Fault));
        let witness = self.trap(|from, edge| self.is_recovering(normal, from, edge), is_stuck)?;
        let why = if witness.cycle.is_some() { Reason::NoRecovery } else { Reason::OnlyFaults };
        Some(Witness { why: Some(why), ..witness })
    }

    /// Finds a recovery that is longer than any first one. The model must be recoverable, so that no recovery has a cycle.
    pub(super) fn slower_recovery(&self, normal: &[bool]) -> Option<Witness> {
        let graph = &self.graph;
        let recovering = |from: Id| graph.out(from).filter(move |&edge| self.is_recovering(normal, from, edge));
        let components = graph.components(|from, edge| self.is_recovering(normal, from, edge));
        let mut longest = vec![0u32; normal.len()];
        for state in graph.nodes().sorted_unstable_by_key(|&node| components[node as usize]) {
            longest[state as usize] = recovering(state).map(|edge| longest[self.target(edge)] + 1).max().unwrap_or(0);
        }
        let is_before_first_recovery =
            self.reached(self.starts, |from, edge| normal[from as usize] || !normal[self.target(edge)]);
        let first = longest.iter().zip(is_before_first_recovery).filter(|pair| pair.1).map(|pair| *pair.0).max()?;
        let mut state = longest.iter().position(|&length| length > first)?;
        let why = Reason::SlowerRecovery { last: longest[state], first };
        let mut witness = self.reaching(state as Id, Some(why));
        while let Some(edge) = recovering(state as Id).find(|&edge| longest[self.target(edge)] + 1 == longest[state]) {
            witness.actions.push(graph.edges[edge].action);
            state = self.target(edge);
        }
        Some(witness)
    }
}

//! Which packets loop for ever. They are a greatest fixed point within each strongly connected component.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use samefate_hsa::{Exhausted, Set};

use super::hazards::{Hazard, Survey, Suspect};
use crate::graph::{Edge, NodeId};
use crate::journey::Trip;
use crate::limit::Stopped;
use crate::topology::DeviceId;

const MAX_CYCLES: usize = 2000;

impl Survey<'_> {
    /// Each set of devices among which packets loop on some equal-cost path. A lone device loops within itself.
    pub fn loops(&mut self) -> Result<Vec<(BTreeSet<DeviceId>, Hazard)>, Stopped> {
        let components = self.graph.components();
        let (staying, mut cycles) = (self.staying(&components)?, Vec::new());
        for component in components {
            cycles.extend(self.cycles(component.into_iter().map(|id| (id, staying[id])).collect())?);
        }
        for (id, node) in self.graph.nodes.iter().enumerate() {
            cycles.extend(node.packets_that(|alternative| alternative.looped).map(|packets| (vec![id], packets)));
        }
        let mut suspects: BTreeMap<BTreeSet<DeviceId>, Suspect> = BTreeMap::new();
        for (nodes, packets) in cycles {
            let Some(&node) = nodes.first() else { continue };
            let devices = nodes.iter().map(|&id| self.device(id)).collect();
            let suspect = suspects.entry(devices).or_insert(Suspect { all: Set::EMPTY, node, here: packets });
            suspect.all = self.sets.space.or(suspect.all, packets)?;
        }
        let mut loops = Vec::new();
        for (devices, suspect) in suspects {
            let shows_loop = |trip: &Trip| {
                trip.loops_at.is_some_and(|end| devices.contains(&end.device))
                    || trip.hops.iter().any(|hop| hop.fate.looped && devices.contains(&hop.at.device))
            };
            loops.extend(self.confirm(suspect, shows_loop)?.map(|hazard| (devices, hazard)));
        }
        Ok(loops)
    }

    /// For each node, the packets that can stay within its component for ever.
    fn staying(&mut self, components: &[Vec<NodeId>]) -> Result<Vec<Set>, Exhausted> {
        let nodes = &self.graph.nodes;
        let mut component_of = vec![0; nodes.len()];
        for (index, component) in components.iter().enumerate() {
            component.iter().for_each(|&id| component_of[id] = index);
        }
        let all = nodes.iter().map(|node| node.packets).collect();
        self.graph.greatest(all, &mut self.sets.space, |id, staying, space| {
            let inner = nodes[id].successors.iter().filter(|edge| component_of[edge.node] == component_of[id]);
            Edge::leading_into(inner.copied(), staying, space)
        })
    }

    /// Cycles of one component, each with packets that go round it. Together they hold all the packets that stay there.
    fn cycles(&mut self, mut staying: BTreeMap<NodeId, Set>) -> Result<Vec<(Vec<NodeId>, Set)>, Exhausted> {
        let (mut cycles, space) = (Vec::new(), &mut self.sets.space);
        while let Some((&start, &packets)) = staying.iter().find(|(_, packets)| !packets.is_empty()) {
            let packet = space.example(packets)?;
            let is_taken = |edge: &&Edge| {
                space.contains(edge.packets, &packet)
                    && staying.get(&edge.node).is_some_and(|&packets| space.contains(packets, &packet))
            };
            let (mut path, mut at) = (IndexMap::new(), Some(start));
            while let Some(id) = at.filter(|id| !path.contains_key(id)) {
                let step = self.graph.nodes[id].successors.iter().find(is_taken);
                path.extend(step.map(|edge| (id, edge.packets)));
                at = step.map(|edge| edge.node);
            }
            let (Some(first), true) = (at.and_then(|id| path.get_index_of(&id)), cycles.len() < MAX_CYCLES) else {
                self.is_partial = true;
                break;
            };
            let cycle = path.split_off(first);
            let looping = cycle.values().try_fold(self.sent, |all, &packets| space.and(all, packets))?;
            for packets in staying.values_mut() {
                *packets = space.minus(*packets, looping)?;
            }
            cycles.push((cycle.into_keys().collect(), looping));
        }
        Ok(cycles)
    }
}

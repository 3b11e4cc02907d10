//! The graph of some packets in one state of the links. Each device is lowered with only the routes that they can match.

use std::collections::hash_map::Entry;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_hsa::{Branch, Exhausted, Field, Form, PortId, Set, Space, eth_type};

use super::build::{Builder, Crossing, Settings};
use super::nodes::{Case, Graph, Ingress, Leg, NodeId};
use crate::limit::Stopped;
use crate::link_state::{DeviceRoutes, LinkState, Wanted};
use crate::place::Place;
use crate::topology::{DeviceId, End, Links};

const MAX_NODES: usize = 500_000;

/// Sets of packets, and what devices do to them. One value serves one network, in any number of states.
#[derive(Default)]
pub struct Sets {
    pub space: Space,
    /// The key starts with the id of the lowered device.
    branches: FxHashMap<(usize, PortId, Form, Set), Vec<Branch>>,
    wanted: FxHashMap<(Set, Form), Wanted>,
    lowest_ttls: FxHashMap<(Set, Form), usize>,
}

/// Packets as they enter a network.
#[derive(Clone, Copy)]
pub struct Start {
    pub at: End,
    pub form: Form,
    pub packets: Set,
    /// Packets that are sent to this place go no further.
    pub until: Option<Place>,
    /// With this, they are answered there, and their replies go no further than this place.
    pub back_to: Option<Place>,
    /// Each node records whether its packets have passed this device.
    pub via: Option<DeviceId>,
    pub leg: Leg,
}

impl Sets {
    /// Where the packets go from `start`, which is the first node. The TTL is counted only if it could change a fate.
    pub fn graph(&mut self, state: &LinkState, start: Start) -> Result<Graph, Stopped> {
        let (counts_ttl, Start { until, back_to, via, .. }) = (state.network.minds_ttl(), start);
        let settings = Settings { counts_ttl, follows_doubts: true, until, back_to, via, ..Settings::default() };
        let (graph, _) = self.build(state, &[start], settings)?;
        if !counts_ttl && self.may_expire(&graph, start)? {
            return Ok(self.build(state, &[start], Settings { counts_ttl: true, ..settings })?.0);
        }
        Ok(graph)
    }

    /// Where the packets go from any of the starts, and the node of each start.
    pub(crate) fn build(
        &mut self,
        state: &LinkState,
        starts: &[Start],
        settings: Settings,
    ) -> Result<(Graph, Vec<NodeId>), Stopped> {
        let mut starts = starts.to_vec();
        loop {
            let (graph, first_nodes) = self.build_once(state, &starts, settings)?;
            let revisited = graph.revisited(|end| end.device, &mut self.space)?;
            if revisited.is_empty() {
                return Ok((graph, first_nodes));
            }
            starts.iter_mut().for_each(|start| start.form = self.space.remembering(start.form, &revisited));
        }
    }

    fn build_once(
        &mut self,
        state: &LinkState,
        starts: &[Start],
        settings: Settings,
    ) -> Result<(Graph, Vec<NodeId>), Stopped> {
        let Sets { space, branches, wanted, .. } = self;
        let (mut builder, mut used) = (Builder::new(settings, MAX_NODES), Links::new());
        let (topology, down) = (state.network.topology(), state.down());
        let enter = |&Start { at, form, packets, via, leg, .. }: &Start| {
            builder.links.extend(topology.link_at(at));
            let has_passed = via.is_none_or(|via| via == at.device);
            builder.arrive(Ingress { port: at, form, has_passed, leg }, packets, space)
        };
        let first_nodes = starts.iter().map(enter).try_collect()?;
        while let Some((id, Ingress { port: End { device, port }, form, .. }, packets)) = builder.next_arrival()? {
            let wanted = match wanted.entry((packets, form)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(wanted_for(packets, form, space)?),
            };
            let wanted = Wanted { remembered: space.remembered_addresses(packets, form, device)?, ..wanted.clone() };
            let DeviceRoutes { situation, spare_paths, .. } = state.device_routes(device, &wanted, &mut used);
            let lowered = &*state.network.lower(device, situation)?;
            let branches = match branches.entry((lowered.id, port, form, packets)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => {
                    unknown.insert(space.cross((device, &lowered.pipeline), port, form, packets)?)
                }
            };

            let (roles, name) = (state.roles(), &|end| end);
            let crossing =
                Crossing { device, lowered, branches, spare_paths, topology, down, roles, absent: &[], name };
            builder.add_crossing(id, &crossing, space)?;
        }
        state.routes.note(&mut used, builder.links.drain(..));
        Ok((Graph { used, ..builder.finish(space)? }, first_nodes))
    }

    /// Whether a TTL could run out on some path without a loop, in a graph that doesn't count it.
    fn may_expire(&mut self, graph: &Graph, start: Start) -> Result<bool, Exhausted> {
        let lowest = self.lowest_ttl(start.packets, start.form)?;
        // A router lowers the TTL by one, but flows can lower it several times in one device.
        let mut largest_step = 1;
        for output in graph.cases().flat_map(Case::outputs) {
            largest_step = largest_step.max(lowest.saturating_sub(self.lowest_ttl(start.packets, output.form)?));
        }
        Ok(lowest <= largest_step * graph.nodes.len() && lowest <= largest_step * longest_path(graph))
    }

    fn lowest_ttl(&mut self, packets: Set, form: Form) -> Result<usize, Exhausted> {
        let form = self.space.restoring(Form::UNCHANGED, Field::TTL, form);
        Ok(match self.lowest_ttls.entry((packets, form)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => *unknown.insert(self.space.bounds(packets, form, Field::TTL)?.0 as usize),
        })
    }
}

/// A bound on the number of nodes on a path from the first node that has no loop.
fn longest_path(graph: &Graph) -> usize {
    let mut longest = vec![0; graph.nodes.len()];
    for component in graph.components() {
        let onward = component.iter().flat_map(|&id| &graph.nodes[id].successors);
        let length = component.len() + onward.map(|edge| longest[edge.node]).max().unwrap_or(0);
        component.iter().for_each(|&id| longest[id] = length);
    }
    longest.first().copied().unwrap_or(0)
}

fn wanted_for(packets: Set, form: Form, space: &mut Space) -> Result<Wanted, Exhausted> {
    let mut addresses = |field| space.bounds(packets, form, field).map(|(low, high)| low as u32..=high as u32);
    Ok(Wanted {
        destinations: addresses(Field::IP_DST)?,
        sources: addresses(Field::IP_SRC)?,
        remembered: vec![],
        has_other_frames: space.bounds(packets, form, Field::ETH_TYPE)? != (eth_type::IPV4, eth_type::IPV4),
    })
}

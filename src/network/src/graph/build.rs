//! Builds the forwarding graph, breadth first from the ports at which packets are sent in.
//!
//! The caller takes packets from [`Builder::next_arrival`], and tells [`Builder::add_crossing`] what the device does to
//! them. So it decides which version of the device they meet, with which routes, and what is cached.

use std::collections::{BTreeMap, VecDeque};
use std::hash::Hash;
use std::net::IpAddr;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::link::address_bits;
use samefate_hsa::{Branch, Exhausted, Field, Form, Influence, Passage, Set, Source, Space, Test, Tracking};

use super::doubt::{Doubt, Reason};
use super::nodes::{Alternative, Case, Edge, Graph, Ingress, Leg, Node, NodeId, Onward, Output};
use crate::journey::{next_hop_in, tag_of};
use crate::limit::Limit;
use crate::network::Lowered;
use crate::place::Place;
use crate::reply;
use crate::roles::Roles;
use crate::topology::{Addressee, Arrival, Carried, DeviceId, Down, End, LinkId, Links, Topology};

#[derive(Clone, Copy, Default)]
pub(crate) struct Settings {
    /// Without this, packets arrive with the TTL that they had before the last device, so that a loop is a cycle.
    pub counts_ttl: bool,
    /// Without this, a case that the device itself leaves in doubt has no alternatives.
    pub follows_doubts: bool,
    /// Every node covers these packets, and not only those that get there. It is then crossed just once.
    pub at_every_node: Option<Set>,
    /// Packets that are sent to this place go no further.
    pub until: Option<Place>,
    /// With this, they are answered there, and their replies go no further than this place.
    pub back_to: Option<Place>,
    /// Each node records whether its packets have passed this device.
    pub via: Option<DeviceId>,
}

/// What one version of a device does to the packets of an arrival, and the network around it.
pub(crate) struct Crossing<'a, P> {
    pub device: DeviceId,
    pub lowered: &'a Lowered,
    pub branches: &'a [Branch],
    /// The line of a route that has more equal paths than the router uses.
    pub spare_paths: Option<Source>,
    pub topology: &'a Topology,
    pub down: &'a Down,
    pub roles: &'a Roles,
    /// The next hops for which nobody answers.
    pub absent: &'a [IpAddr],
    /// Gives a port of this topology its name in the graph.
    pub name: &'a dyn Fn(End) -> P,
}

pub(crate) struct Builder<P> {
    settings: Settings,
    max_nodes: usize,
    graph: Graph<P>,
    ids: FxHashMap<Ingress<P>, NodeId>,
    /// The nodes that have packets which have not crossed the device yet.
    queue: VecDeque<NodeId>,
    /// Those packets, for each node.
    waiting: Vec<Set>,
    /// The links that have carried packets so far, some of them several times.
    pub links: Vec<LinkId>,
}

impl<P: Copy + Eq + Hash> Builder<P> {
    pub fn new(settings: Settings, max_nodes: usize) -> Builder<P> {
        let graph = Graph { nodes: vec![], used: Links::new(), has_copies: false };
        let (ids, queue) = Default::default();
        Builder { settings, max_nodes, graph, ids, queue, waiting: vec![], links: vec![] }
    }

    pub fn arrive(&mut self, ingress: Ingress<P>, packets: Set, space: &mut Space) -> Result<NodeId, Exhausted> {
        let nodes = &mut self.graph.nodes;
        let id = *self.ids.entry(ingress).or_insert_with(|| {
            nodes.push(Node { ingress, packets: Set::EMPTY, cases: vec![], predecessors: vec![], successors: vec![] });
            self.waiting.push(Set::EMPTY);
            nodes.len() - 1
        });
        let new = space.minus(self.settings.at_every_node.unwrap_or(packets), nodes[id].packets)?;
        if self.waiting[id].is_empty() && !new.is_empty() {
            self.queue.push_back(id);
        }
        nodes[id].packets = space.or(nodes[id].packets, new)?;
        self.waiting[id] = space.or(self.waiting[id], new)?;
        Ok(id)
    }

    /// A node, with the packets that have come to it since it was last crossed.
    pub fn next_arrival(&mut self) -> Result<Option<(NodeId, Ingress<P>, Set)>, Limit> {
        if self.graph.nodes.len() > self.max_nodes {
            return Err(Limit::Nodes(self.max_nodes));
        }
        let arrival =
            |id: NodeId| (id, self.graph.nodes[id].ingress, std::mem::replace(&mut self.waiting[id], Set::EMPTY));
        Ok(self.queue.pop_front().map(arrival))
    }

    /// Ends packets at a node without a crossing. With a doubt their fate is not known, and without one they are dropped.
    pub fn add_end(&mut self, id: NodeId, packets: Set, doubt: Option<Doubt>) {
        let mut case = Case { packets, alternatives: vec![], has_spare_paths: false, doubt: doubt.map(Box::new) };
        if case.doubt.is_none() {
            let (outputs, influence, tracking) = (vec![], Influence::Observes, Tracking::None);
            let (local, controller, looped) = (false, false, false);
            case.alternatives.push(Alternative { outputs, local, controller, looped, influence, tracking });
        }
        self.graph.nodes[id].cases.push(case);
    }

    pub fn add_crossing(&mut self, id: NodeId, crossing: &Crossing<P>, space: &mut Space) -> Result<(), Exhausted> {
        let sender = self.graph.nodes[id].ingress;
        for branch in crossing.branches {
            let has_spare_paths = crossing.spare_paths.is_some() && branch.fates.len() > 1;
            let mut case = Case { packets: branch.packets, alternatives: vec![], has_spare_paths, doubt: None };
            if self.settings.follows_doubts || crossing.doubt(branch, &case).is_none() {
                let follow = |passage| self.alternative(sender, crossing, branch.packets, passage, space);
                case.alternatives = branch.fates.iter().map(follow).try_collect()?;
            }
            case.doubt = crossing.doubt(branch, &case);
            let is_far_end = self.settings.until.is_some_and(|place| place.device() == crossing.device);
            if is_far_end && self.awaits_reply(sender) && branch.fates.iter().any(|fate| fate.local) {
                case.doubt.get_or_insert_with(|| crossing.at(Reason::OwnReply, Source::default()));
            }
            self.graph.nodes[id].cases.push(case);
        }
        Ok(())
    }

    /// Whether the packets of this node are answered once they are delivered.
    fn awaits_reply(&self, ingress: Ingress<P>) -> bool {
        self.settings.back_to.is_some() && ingress.leg == Leg::There && ingress.has_passed
    }

    fn alternative(
        &mut self,
        sender: Ingress<P>,
        crossing: &Crossing<P>,
        packets: Set,
        passage: &Passage,
        space: &mut Space,
    ) -> Result<Alternative<P>, Exhausted> {
        let (topology, mut outputs) = (crossing.topology, Vec::new());
        self.graph.has_copies |= usize::from(passage.local) + passage.copies.len() > 1;
        for &(port, form) in &passage.copies {
            let from = End { device: crossing.device, port };
            let (port, tag) = ((crossing.name)(from), tag_of(space.bounds(packets, form, Field::VLAN)?.0));
            let goal = if sender.leg == Leg::There { self.settings.until } else { self.settings.back_to };
            let is_goal = goal.is_some_and(|place| place.has(from, tag, topology));
            for (packets, addressee) in addressees(topology, (from, tag), packets, form, space)? {
                let link_doubt = topology
                    .doubt_at(from, tag, addressee, crossing.down)
                    .map(|(why, source)| crossing.at(Reason::Link(why), source));
                let mut output =
                    Output { packets, port, tag, form, onward: Onward::Unknown, doubt: link_doubt.clone() };
                match addressee
                    .map(|to| topology.carry(from, tag, to, (crossing.down, crossing.roles), &mut self.links))
                {
                    None => {
                        self.links.extend(topology.link_at(from));
                        let unknown = || crossing.at(Reason::UnknownRoute, Source::default());
                        output.doubt.get_or_insert_with(|| crossing.gap().unwrap_or_else(unknown));
                    }
                    Some(Carried::Lost) => output.onward = Onward::Lost,
                    Some(Carried::Arrives(_)) if !is_goal && link_doubt.is_some() => {}
                    Some(Carried::Arrives(choices)) if !is_goal => {
                        output.onward = self.carry(sender, crossing, &output, &choices, space)?;
                    }
                    Some(_) if is_goal && self.awaits_reply(sender) => {
                        outputs.extend(self.answer(from, output, topology, space)?);
                        continue;
                    }
                    Some(_) => {
                        output.onward = Onward::Leaves;
                        if addressee == Some(Addressee::Host) && link_doubt.is_none() {
                            output.packets = crossing.answered(packets, form, space)?;
                        }
                    }
                }
                outputs.push(output);
            }
        }
        let Passage { local, controller, looped, opaque, tracking, .. } = *passage;
        let influence = match tracking {
            Tracking::Unknown => Influence::Decides,
            _ => opaque.map_or(Influence::Observes, |(_, influence)| influence),
        };
        Ok(Alternative { outputs, local, controller, looped, influence, tracking })
    }

    /// Splits delivered packets by the kind of their replies, which come in by the port that the packets left by.
    fn answer(
        &mut self,
        end: End,
        delivered: Output<P>,
        topology: &Topology,
        space: &mut Space,
    ) -> Result<Vec<Output<P>>, Exhausted> {
        let Output { packets, port, tag, form, .. } = delivered;
        let has_passed = self.settings.via.is_none_or(|via| via == end.device);
        let mut outputs = Vec::new();
        for (packets, form) in reply::to_set(packets, form, (end, tag), topology, space)? {
            let node = self.arrive(Ingress { port, form, has_passed, leg: Leg::Back }, packets, space)?;
            let (onward, doubt) = (Onward::Answered(node), delivered.doubt.clone());
            outputs.push(Output { packets, onward, doubt, ..delivered });
        }
        Ok(outputs)
    }

    fn carry(
        &mut self,
        sender: Ingress<P>,
        crossing: &Crossing<P>,
        &Output { packets, mut form, .. }: &Output<P>,
        choices: &[Vec<Arrival>],
        space: &mut Space,
    ) -> Result<Onward, Exhausted> {
        self.graph.has_copies |= choices.iter().any(|arrivals| arrivals.len() > 1);
        if !self.settings.counts_ttl {
            form = space.restoring(form, Field::TTL, sender.form);
        }
        let mut arrive = |Arrival { end, changes }: &Arrival| {
            let has_passed = sender.has_passed || self.settings.via == Some(end.device);
            let (port, form) = ((crossing.name)(*end), space.setting(form, changes));
            let ingress = Ingress { port, form, has_passed, leg: sender.leg };
            self.arrive(ingress, packets, space)
        };
        choices.iter().map(|arrivals| arrivals.iter().map(&mut arrive).try_collect()).try_collect().map(Onward::Arrives)
    }

    /// Adds an edge for each output. If every node covers all packets, its many edges to one neighbour become one.
    pub fn finish(self, space: &mut Space) -> Result<Graph<P>, Exhausted> {
        let mut graph = self.graph;
        for id in 0..graph.nodes.len() {
            let edges = |output| Output::next_nodes(output).map(move |node| Edge { node, packets: output.packets });
            let mut successors = graph.nodes[id].outputs().flat_map(edges).collect_vec();
            if self.settings.at_every_node.is_some() {
                let mut merged = BTreeMap::new();
                for Edge { node, packets } in successors {
                    let all = merged.entry(node).or_insert(Set::EMPTY);
                    *all = space.or(*all, packets)?;
                }
                successors = merged.into_iter().map(|(node, packets)| Edge { node, packets }).collect();
            }
            for edge in &successors {
                graph.nodes[edge.node].predecessors.push(Edge { node: id, ..*edge });
            }
            graph.nodes[id].successors = successors;
        }
        Ok(graph)
    }
}

impl<P> Crossing<'_, P> {
    fn at(&self, why: Reason, source: Source) -> Box<Doubt> {
        Doubt::new(self.device, why, source).into()
    }

    fn gap(&self) -> Option<Box<Doubt>> {
        self.lowered.gap.as_ref().map(|gap| self.at(Reason::UncomputedRoutes(gap.why.clone()), gap.source))
    }

    /// The most telling doubt about a case, as far as it has been followed.
    fn doubt(&self, branch: &Branch, case: &Case<P>) -> Option<Box<Doubt>> {
        let mut opaques = branch.fates.iter().filter_map(|fate| fate.opaque);
        if let Some((id, _)) = opaques.find(|&(_, influence)| influence > Influence::Observes) {
            let opaque = self.lowered.pipeline.opaque(id);
            Some(self.at(Reason::Unmodelled(opaque.why.clone()), opaque.source))
        } else if branch.fates.iter().any(|fate| fate.tracking == Tracking::Unknown) {
            Some(self.at(Reason::UnknownConnection, Source::default()))
        } else if self.lowered.gap.is_some() && case.has_unknown_output() {
            self.gap()
        } else if let Some((label, source)) = &branch.variable {
            Some(self.at(Reason::Variable(label.clone()), *source))
        } else if case.has_spare_paths {
            self.spare_paths.map(|source| self.at(Reason::SparePaths, source))
        } else {
            let mut doubts = case.outputs().filter_map(|output| output.doubt.as_ref());
            doubts.find(|doubt| matches!(doubt.why, Reason::Link(_))).cloned()
        }
    }

    /// The packets without those whose next hop is absent.
    fn answered(&self, packets: Set, form: Form, space: &mut Space) -> Result<Set, Exhausted> {
        self.absent.iter().try_fold(packets, |rest, &address| {
            let unanswered = space.passing(rest, form, Test::exact(Field::NEXT_HOP, address_bits(address)))?;
            space.minus(rest, unanswered)
        })
    }
}

/// Splits the packets of a copy by whom they are for. `None` is the next hop of a route that is only guessed at.
fn addressees(
    topology: &Topology,
    (from, tag): (End, Option<u16>),
    packets: Set,
    form: Form,
    space: &mut Space,
) -> Result<Vec<(Set, Option<Addressee>)>, Exhausted> {
    let family = space.bounds(packets, form, Field::NEXT_HOP_FAMILY)?.0;
    if family == 0 {
        let (low, high) = space.bounds(packets, form, Field::ETH_DST)?;
        return Ok(vec![(packets, Some(if low == high { Addressee::Mac(low as u64) } else { Addressee::Various }))]);
    }
    let owners = topology.next_hops_beyond(from, tag).into_iter();
    let owners = owners.filter(|(next_hops, _)| next_hops.start().is_ipv4() == (family == 4));
    let owners = owners.map(|(next_hops, owner)| (next_hop_in(&next_hops), Some(owner)));
    let (mut parts, mut rest) = (Vec::new(), packets);
    for (test, addressee) in owners.chain([(Test::exact(Field::NEXT_HOP, 0), None)]) {
        let part = space.passing(rest, form, test)?;
        rest = space.minus(rest, part)?;
        parts.push((part, addressee));
    }
    Ok(parts.into_iter().chain([(rest, Some(Addressee::Host))]).filter(|(part, _)| !part.is_empty()).collect())
}

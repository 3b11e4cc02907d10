//! RIP version 2, once it has converged. A neighbour's own subnet has metric 1.

pub mod failure;

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_hsa::proto;

use super::export::redistributed;
use super::filters::{Leg, Outcome};
use super::policy::{Attributes, Subject};
use super::route::{Hop, Kind, Part, Route, Table, offer};
use super::shortest::{Adjacency, Reached, shortest};
use super::solve::Work;
use super::speaker::{Gap, GapKind, Protocol, Rip, RipInterface, Speaker};
use super::{Plane, addresses, protocol_packet};
use crate::topology::{DeviceId, Topology};

const INFINITY: u32 = 16;
const PORT: u128 = 520;
const ALL_ROUTERS: Ipv4Addr = Ipv4Addr::new(224, 0, 0, 9);

/// Its vertices are the devices.
#[derive(Default)]
pub(super) struct Graph {
    pub adjacencies: Vec<Vec<Adjacency>>,
    /// The routers that may not hear a neighbour, or not all the time.
    pub doubts: Vec<(DeviceId, Gap)>,
}

impl Graph {
    pub fn new(topology: &Topology, speakers: &[Speaker]) -> Graph {
        let mut graph = Graph { adjacencies: vec![vec![]; speakers.len()], doubts: vec![] };
        for (device, speaker) in speakers.iter().enumerate() {
            let Some(rip) = &speaker.rip else { continue };
            for (near, own) in rip.interfaces.iter().enumerate() {
                for peer in 0..topology.peers(device, own.interface).len() {
                    graph.listen(topology, speakers, (device, rip, near), peer);
                }
            }
        }
        graph
    }

    /// Adds the adjacency by which a router hears one peer of the interface at `near` in its list, if it does.
    fn listen(
        &mut self,
        topology: &Topology,
        speakers: &[Speaker],
        (device, rip, near): (DeviceId, &Rip, usize),
        index: usize,
    ) -> Option<()> {
        let own = &rip.interfaces[near];
        let (interface, peer) = (own.interface, &topology.peers(device, own.interface)[index]);
        let sending = speakers[peer.device].rip.as_ref()?;
        let (far, its) = sending.interfaces.iter().find_position(|its| its.interface == peer.interface)?;
        let sender = addresses(topology.interface(peer.device, peer.interface)).next()?.addr();
        let is_on_link = addresses(topology.interface(device, interface)).any(|subnet| subnet.contains(&sender));
        if its.is_passive || own.key != its.key || !is_on_link {
            return None;
        }
        let leg = Leg { topology, speakers, sender: (peer.device, peer.interface), receiver: (device, interface) };
        let update = protocol_packet(proto::UDP, sender, ALL_ROUTERS, [PORT; 2]);
        match leg.deliver(peer.path.as_deref().unwrap_or_default(), &update) {
            Outcome::Dropped => return None,
            Outcome::Passes => {}
            Outcome::Unknown(source) => {
                let gap = crate::control::gaps::of_doubtful_neighbours(
                    Protocol::Rip,
                    topology,
                    [device, peer.device],
                    source,
                );
                self.doubts.push((device, gap));
            }
        }
        if its.update_seconds.unwrap_or(sending.timers.update) >= rip.timers.invalid.min(rip.timers.flush) {
            let [listener, sender] = [device, peer.device].map(|device| &topology.nodes[device].name);
            let why = format!("{listener}'s RIP routes expire before the next update from {sender}");
            self.doubts
                .push((device, Gap { kind: GapKind::Neighbour, why, source: rip.source, enters: vec![Protocol::Rip] }));
        }
        let (next_hop, settings) = (sender.into(), [near, far]);
        self.adjacencies[peer.device].push(Adjacency {
            from: device,
            device,
            interface,
            peer: index,
            next_hop,
            settings,
            cost: 1,
        });
        Some(())
    }
}

fn classful(address: Ipv4Addr) -> Ipv4Net {
    let length = 8 * (1 + address.octets()[0].leading_ones().min(2) as u8);
    Ipv4Net::new(address, length).unwrap_or_default().trunc()
}

/// The classful network that a prefix is a subnet of.
pub(super) fn classful_summary(prefix: Ipv4Net) -> Option<Ipv4Net> {
    Some(classful(prefix.addr())).filter(|network| network.prefix_len() < prefix.prefix_len())
}

/// One router sending one prefix to one neighbour.
struct Update<'a> {
    rip: &'a Rip,
    sending: &'a RipInterface,
    receiving: &'a RipInterface,
    adjacency: &'a Adjacency,
}

impl<'a> Update<'a> {
    fn new(plane: &'a Plane, sender: DeviceId, adjacency: &'a Adjacency) -> Option<Update<'a>> {
        let rip = plane.speakers[sender].rip.as_ref()?;
        let receiving = plane.speakers[adjacency.device].rip.as_ref()?.interfaces.get(adjacency.settings[0])?;
        Some(Update { rip, sending: rip.interfaces.get(adjacency.settings[1])?, receiving, adjacency })
    }

    fn crosses_networks(&self, prefix: Ipv4Net) -> bool {
        let own = super::route::ipv4(self.adjacency.next_hop).map(classful);
        self.rip.auto_summary && own != Some(classful(prefix.addr()))
    }

    /// A summary goes out in its place.
    fn hides(&self, prefix: Ipv4Net) -> bool {
        self.sending.summaries.iter().any(|summary| *summary != prefix && summary.contains(&prefix))
            || self.crosses_networks(prefix) && classful_summary(prefix).is_some()
    }

    fn summarises(&self, prefix: Ipv4Net) -> bool {
        self.sending.summaries.contains(&prefix) || self.crosses_networks(prefix) && classful(prefix.addr()) == prefix
    }

    fn is_beyond_horizon(&self, hops: &[Hop]) -> bool {
        self.sending.split_horizon && hops.iter().any(|hop| hop.interface() == Some(&self.sending.interface))
    }

    /// The metric that the neighbour ends up with, for a route that has `metric` here.
    fn received(&self, prefix: Ipv4Net, metric: u32, tag: u32) -> Option<u32> {
        let subject = Subject { metric, ..Subject::bare(prefix, Kind::Rip) };
        let sent = Attributes { metric: Some(metric.saturating_add(1)), tag, ..Attributes::default() };
        let received = subject.through(&self.receiving.import, subject.through(&self.sending.export, sent)?)?;
        received.metric.filter(|&metric| metric < INFINITY && !self.hides(prefix))
    }
}

pub(super) fn offer_routes(work: &mut Work, held: &Table, table: &mut Table) {
    let (plane, prefix) = (work.view.plane(), work.entry.prefix);
    let own =
        work.entry.exporters.iter().filter_map(|&device| Some((device, own_route(work, device, held.get(&device))?)));
    let own: FxHashMap<DeviceId, Reached> = own.collect();
    // A router passes on only what is in its route table, and nothing replaces what it originates.
    let is_outranked = |device: DeviceId| {
        let distance = plane.speakers[device].rip.as_ref().map_or(0, |rip| rip.distance);
        distance == u8::MAX || table.get(&device).is_some_and(|route| route.distance <= distance)
    };
    let offered = |sender: DeviceId, route: &Reached, adjacency: &Adjacency| {
        let update =
            Update::new(plane, sender, adjacency).filter(|_| own.contains_key(&sender) || !is_outranked(sender))?;
        Some((update.received(prefix, route.cost, route.tag)?, update.is_beyond_horizon(&route.hops)))
    };
    let cost = |sender, route: &Reached, adjacency: &Adjacency| {
        let (cost, is_withheld) = offered(sender, route, adjacency)?;
        (!is_withheld && !own.contains_key(&adjacency.from)).then_some(cost)
    };
    let summaries = summaries(work).into_iter().filter(|(device, _)| !own.contains_key(device));
    let origins = own.iter().map(|(&device, route)| (device, route.clone())).chain(summaries);
    let all = shortest(&plane.rip.adjacencies, origins, work.view.state, cost);

    let mut routes = Vec::new();
    for (device, reached) in all.iter().enumerate().filter_map(|(device, it)| Some((device, it.as_ref()?))) {
        let Some(rip) = &plane.speakers[device].rip else { continue };
        let (is_own, sends) = (own.contains_key(&device), own.contains_key(&device) || !is_outranked(device));
        let adjacencies = &plane.rip.adjacencies[device];
        let is_summarised =
            adjacencies.iter().filter_map(|it| Update::new(plane, device, it)).any(|it| it.hides(prefix));
        let withholds_better = adjacencies.iter().any(|adjacency| {
            let is_better = |cost| all[adjacency.from].as_ref().is_none_or(|held| cost <= held.cost);
            offered(device, reached, adjacency).is_some_and(|(cost, is_withheld)| is_withheld && is_better(cost))
        });
        if !sends || is_summarised || withholds_better {
            work.pin(device, table);
            work.basis.links.union_with(&reached.support);
        }
        if sends && is_summarised {
            let from = reached.hops.iter().filter_map(Hop::interface).copied().collect();
            let attributes = Attributes { metric: Some(reached.cost), ..Attributes::default() };
            work.parts.push(Part { device, protocol: Protocol::Rip, process: 0, attributes, interfaces: from });
        }
        if !is_own {
            let source = rip.source.noting("learnt by RIP");
            let route = Route::new(Kind::Rip, rip.distance, reached.hops.clone(), source, reached.support.clone());
            routes.push((device, Route { metric: reached.cost, tag: reached.tag, ..route }.limited_to(rip.max_paths)));
        }
    }
    routes.into_iter().for_each(|(device, route)| offer(table, device, route));
}

/// What a router originates, at one less than the metric that it sends.
fn own_route(work: &Work, device: DeviceId, route: Option<&Route>) -> Option<Reached> {
    let (speaker, prefix) = (&work.view.plane().speakers[device], work.entry.prefix);
    let rip = speaker.rip.as_ref()?;
    if prefix.prefix_len() == 0 && rip.originates_default {
        return Some(Reached::default());
    }
    let route = route?;
    let runs_on =
        |it: &RipInterface| route.hops.contains(&Hop::Attached(it.interface)) && it.prefixes.contains(&prefix);
    if route.kind == Kind::Connected && rip.interfaces.iter().any(runs_on) {
        return Some(Reached { hops: route.hops.clone(), ..Reached::default() });
    }
    // What another protocol has learnt is unreachable until it is given a metric.
    let start = Attributes { metric: (route.kind <= Kind::Static).then_some(1), ..Attributes::default() };
    let attributes = redistributed(&rip.redistributions, speaker, (prefix, route), &start)?;
    Some(Reached { cost: attributes.metric?.saturating_sub(1), tag: attributes.tag, ..Reached::default() })
}

/// What the neighbours of the routers that summarise into the prefix hear from them.
fn summaries(work: &Work) -> Vec<(DeviceId, Reached)> {
    let (plane, prefix) = (work.view.plane(), work.entry.prefix);
    let parts = work.parts_within.iter().filter(|part| part.protocol == Protocol::Rip);
    let by_sender = parts.into_group_map_by(|part| part.device).into_iter().sorted_by_key(|it| it.0);
    let mut heard = Vec::new();
    for (sender, parts) in by_sender {
        for adjacency in &plane.rip.adjacencies[sender] {
            let Some(update) = Update::new(plane, sender, adjacency).filter(|it| it.summarises(prefix)) else {
                continue;
            };
            let is_sent = |it: &[usize]| !(update.sending.split_horizon && it.contains(&update.sending.interface));
            let metric = parts.iter().filter(|it| is_sent(&it.interfaces)).filter_map(|it| it.attributes.metric).min();
            let cost = metric.and_then(|metric| update.received(prefix, metric, 0));
            let reached = cost.and_then(|cost| adjacency.extend(&Reached::default(), cost, work.view.state));
            heard.extend(reached.map(|reached| (adjacency.from, reached)));
        }
    }
    heard
}

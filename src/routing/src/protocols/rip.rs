//! RIP version 2, once it has converged. A neighbour's own subnet has metric 1.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::Ipv4Net;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::routing::policy::{Attributes, Subject};
use samefate_device::routing::{FilterOutcome, Gap, GapKind, Protocol, Rip, RipInterface, RouteKind, UNREACHABLE};
use samefate_hsa::proto;

use super::classful::{classful, classful_summary};
use super::redistribution::redistributed;
use crate::links::{DeviceId, Routers, protocol_packet};
use crate::solver::{
    Adjacency, BestRoutes, Contributor, Hop, Listener, Origins, Reached, Route, RoutingProtocol, Solver, Work, offer,
    shortest,
};

pub const INFINITY: u32 = 16;
const PORT: u128 = 520;
const ALL_ROUTERS: Ipv4Addr = Ipv4Addr::new(224, 0, 0, 9);

pub struct RipProtocol {
    /// The vertices are the devices.
    adjacencies: Vec<Vec<Adjacency>>,
    doubts: Vec<(DeviceId, Gap)>,
    has_auto_summary: bool,
}

/// The routers that run RIP, each with its settings.
pub fn processes(routers: &Routers) -> impl Iterator<Item = (DeviceId, &Rip)> {
    routers.settings.iter().enumerate().filter_map(|(device, settings)| Some((device, settings.rip.as_ref()?)))
}

/// Whether the route is a connected one to a subnet on which the router runs RIP.
pub fn is_announced_subnet(rip: &Rip, prefix: Ipv4Net, route: &Route) -> bool {
    let runs_on = |own: &RipInterface| route.is_attached_to(own.interface) && own.prefixes.contains(&prefix);
    route.kind == RouteKind::Connected && rip.interfaces.iter().any(runs_on)
}

impl RoutingProtocol for RipProtocol {
    fn id(&self) -> Option<Protocol> {
        Some(Protocol::Rip)
    }

    fn list_origins(&self, routers: &Routers, origins: &mut Origins) {
        for (device, rip) in processes(routers) {
            let subnets = rip.interfaces.iter().flat_map(|own| own.prefixes.iter().copied());
            for prefix in subnets.chain(rip.originates_default.then(Ipv4Net::default)) {
                origins.carried_by(Protocol::Rip, prefix).exporters.push(device);
            }
            for &prefix in rip.interfaces.iter().flat_map(|own| &own.summaries) {
                origins.carried_by(Protocol::Rip, prefix).is_summary = true;
            }
        }
    }

    fn automatic_summary(&self, prefix: Ipv4Net) -> Option<Ipv4Net> {
        if self.has_auto_summary { classful_summary(prefix) } else { None }
    }

    fn offer_exchanged(&self, work: &mut Work, held: &BestRoutes, _: &[bool], routes: &mut BestRoutes) {
        for (device, route) in self.learnt_routes(work, held, routes) {
            offer(work.view.routers(), routes, device, route);
        }
    }

    fn adjacencies(&self) -> &[Vec<Adjacency>] {
        &self.adjacencies
    }

    fn listeners(&self, routers: &Routers, device: DeviceId) -> Vec<Listener> {
        let Some(rip) = &routers.settings[device].rip else { return vec![] };
        let listener = |own: &RipInterface| Listener {
            interface: own.interface,
            source: rip.source,
            expects_router: own.key.is_some() || routers.interface((device, own.interface)).is_point_to_point,
            is_passive: own.is_passive,
        };
        rip.interfaces.iter().map(listener).collect()
    }

    fn doubts(&self, _: &Solver) -> Vec<(DeviceId, Gap)> {
        self.doubts.clone()
    }
}

impl RipProtocol {
    pub fn new(routers: &Routers) -> RipProtocol {
        let has_auto_summary = processes(routers).any(|(_, rip)| rip.auto_summary);
        let adjacencies = vec![vec![]; routers.settings.len()];
        let mut protocol = RipProtocol { adjacencies, doubts: vec![], has_auto_summary };
        for (device, rip) in processes(routers) {
            (0..rip.interfaces.len()).for_each(|near| protocol.listen(routers, device, rip, near));
        }
        protocol
    }

    /// Adds the adjacencies by which a router hears the peers of the interface at `near` in its list.
    fn listen(&mut self, routers: &Routers, device: DeviceId, rip: &Rip, near: usize) {
        let own = &rip.interfaces[near];
        let (id, interface) = ((device, own.interface), own.interface);
        for (index, peer) in routers.wiring.peers(id).iter().enumerate() {
            let Some(sending) = &routers.settings[peer.device].rip else { continue };
            let far = sending.interfaces.iter().find_position(|its| its.interface == peer.interface);
            let Some(((far, its), sender)) = far.zip(routers.addresses(peer.id()).next()) else { continue };
            if its.is_passive || own.key != its.key || routers.facing(id, sender.addr()).is_none() {
                continue;
            }
            let devices = [device, peer.device];
            match routers.receive_from(id, peer, &protocol_packet(proto::UDP, sender.addr(), ALL_ROUTERS, [PORT; 2])) {
                FilterOutcome::Dropped => continue,
                FilterOutcome::Passes => {}
                FilterOutcome::Unknown(source) => {
                    self.doubts.push((device, routers.doubtful_neighbours(Protocol::Rip, devices, source)));
                }
            }
            if its.update_seconds.unwrap_or(sending.timers.update) >= rip.timers.invalid.min(rip.timers.flush) {
                let [listener, sender] = devices.map(|device| &routers.node(device).name);
                let why = format!("{listener}'s RIP routes expire before the next update from {sender}");
                self.doubts.push((device, Gap::new(GapKind::Neighbour, Protocol::Rip, why, rip.source)));
            }
            let (next_hop, settings) = (sender.addr().into(), [near, far]);
            let adjacency = Adjacency { from: device, device, interface, peer: index, next_hop, settings, cost: 1 };
            self.adjacencies[peer.device].push(adjacency);
        }
    }

    /// `rivals` are the routes that the other protocols offer in this round.
    fn learnt_routes(&self, work: &mut Work, held: &BestRoutes, rivals: &BestRoutes) -> Vec<(DeviceId, Route)> {
        let (routers, prefix) = (work.view.routers(), work.entry.prefix);
        let originate = |&device: &DeviceId| Some((device, originated(work, device, held.get(&device))?));
        let own: FxHashMap<DeviceId, Reached> = work.entry.exporters.iter().filter_map(originate).collect();
        // A router passes on only what is in its route table, and nothing replaces what it originates.
        let sends = |device: DeviceId| {
            let distance = routers.settings[device].rip.as_ref().map_or(0, |rip| rip.distance);
            own.contains_key(&device)
                || distance != UNREACHABLE && rivals.get(&device).is_none_or(|route| route.distance > distance)
        };
        // This gives the metric that a neighbour would get, and whether split horizon withholds it.
        let offered = |sender: DeviceId, route: &Reached, adjacency: &Adjacency| {
            let update = if sends(sender) { Update::new(routers, sender, adjacency)? } else { return None };
            let exits = route.hops.iter().filter_map(Hop::interface);
            Some((update.received(prefix, route.cost, route.tag)?, update.is_beyond_horizon(exits)))
        };
        let cost = |sender, route: &Reached, adjacency: &Adjacency| {
            let (cost, is_withheld) = offered(sender, route, adjacency)?;
            (!is_withheld && !own.contains_key(&adjacency.from)).then_some(cost)
        };
        let summaries = self.heard_summaries(work).into_iter().filter(|(device, _)| !own.contains_key(device));
        let origins = own.iter().map(|(&device, route)| (device, route.clone())).chain(summaries);
        let all = shortest(&self.adjacencies, origins, work.view.state, cost);

        let mut routes = Vec::new();
        for (device, rip) in processes(routers) {
            let (Some(reached), adjacencies) = (&all[device], &self.adjacencies[device]) else { continue };
            let mut updates = adjacencies.iter().filter_map(|adjacency| Update::new(routers, device, adjacency));
            let is_summarised = updates.any(|update| update.hides(prefix));
            let withholds_better = adjacencies.iter().any(|adjacency| {
                let is_better = |cost| all[adjacency.from].as_ref().is_none_or(|held| cost <= held.cost);
                offered(device, reached, adjacency).is_some_and(|(cost, is_withheld)| is_withheld && is_better(cost))
            });
            if !sends(device) || is_summarised || withholds_better {
                work.pin(device, rivals);
                work.basis.links.union_with(&reached.support);
            }
            if is_summarised && sends(device) {
                let interfaces = reached.hops.iter().filter_map(Hop::interface).copied().collect();
                let (protocol, attributes) =
                    (Protocol::Rip, Attributes { metric: Some(reached.cost), ..Attributes::default() });
                work.contributors.push(Contributor { device, protocol, process: 0, attributes, interfaces });
            }
            if !own.contains_key(&device) {
                let Reached { cost, hops, support, tag } = reached.clone();
                let route = Route::new(RouteKind::Rip, rip.distance, hops, rip.source.noting("learnt by RIP"), support);
                routes.push((device, Route { metric: cost, tag, ..route }.limited_to(rip.max_paths)));
            }
        }
        routes
    }

    /// What the neighbours of the routers that summarise into the prefix hear from them.
    fn heard_summaries(&self, work: &Work) -> Vec<(DeviceId, Reached)> {
        let (routers, prefix) = (work.view.routers(), work.entry.prefix);
        let parts = work.contributors_within.iter().filter(|part| part.protocol == Protocol::Rip);
        let by_sender = parts.into_group_map_by(|part| part.device).into_iter().sorted_by_key(|(sender, _)| *sender);
        let mut heard = Vec::new();
        for (sender, parts) in by_sender {
            let updates = self.adjacencies[sender].iter().filter_map(|to| Update::new(routers, sender, to));
            for update in updates.filter(|update| update.summarises(prefix)) {
                let sent = parts.iter().filter(|part| !update.is_beyond_horizon(part.interfaces.iter()));
                let metric = sent.filter_map(|part| part.attributes.metric).min();
                let cost = metric.and_then(|metric| update.received(prefix, metric, 0));
                let reached = cost.and_then(|cost| update.adjacency.extend(&Reached::default(), cost, work.view.state));
                heard.extend(reached.map(|reached| (update.adjacency.from, reached)));
            }
        }
        heard
    }
}

/// What a router originates, at one less than the metric that it sends.
fn originated(work: &Work, device: DeviceId, route: Option<&Route>) -> Option<Reached> {
    let (settings, prefix) = (&work.view.routers().settings[device], work.entry.prefix);
    let rip = settings.rip.as_ref()?;
    if work.entry.is_default() && rip.originates_default {
        return Some(Reached::default());
    }
    let route = route?;
    if is_announced_subnet(rip, prefix, route) {
        return Some(Reached { hops: route.hops.clone(), ..Reached::default() });
    }
    let metric = if route.kind.protocol().is_none() { Some(1) } else { settings.conventions.rip_metric_of_learnt };
    let start = Attributes { metric, ..Attributes::default() };
    let attributes = redistributed(&rip.redistributions, settings, (prefix, route), &start)?;
    Some(Reached { cost: attributes.metric?.saturating_sub(1), tag: attributes.tag, ..Reached::default() })
}

/// The updates that one router sends to one neighbour.
pub struct Update<'a> {
    rip: &'a Rip,
    pub sending: &'a RipInterface,
    receiving: &'a RipInterface,
    pub adjacency: &'a Adjacency,
}

impl<'a> Update<'a> {
    pub fn new(routers: &'a Routers, sender: DeviceId, adjacency: &'a Adjacency) -> Option<Update<'a>> {
        let rip = routers.settings[sender].rip.as_ref()?;
        let receiving = routers.settings[adjacency.device].rip.as_ref()?.interfaces.get(adjacency.settings[0])?;
        Some(Update { rip, sending: rip.interfaces.get(adjacency.settings[1])?, receiving, adjacency })
    }

    fn crosses_networks(&self, prefix: Ipv4Net) -> bool {
        self.rip.auto_summary
            && !matches!(self.adjacency.next_hop, IpAddr::V4(own) if classful(own) == classful(prefix.addr()))
    }

    /// Whether a summary goes out in place of the prefix.
    pub fn hides(&self, prefix: Ipv4Net) -> bool {
        self.sending.summaries.iter().any(|summary| *summary != prefix && summary.contains(&prefix))
            || self.crosses_networks(prefix) && classful_summary(prefix).is_some()
    }

    /// Whether the prefix goes out as a summary.
    pub fn summarises(&self, prefix: Ipv4Net) -> bool {
        self.sending.summaries.contains(&prefix) || self.crosses_networks(prefix) && classful(prefix.addr()) == prefix
    }

    /// Whether split horizon withholds a route that leads out of these interfaces.
    fn is_beyond_horizon<'b>(&self, mut exits: impl Iterator<Item = &'b usize>) -> bool {
        self.sending.split_horizon && exits.contains(&self.sending.interface)
    }

    /// The metric that the neighbour ends up with, for a route that has `metric` here.
    pub fn received(&self, prefix: Ipv4Net, metric: u32, tag: u32) -> Option<u32> {
        let subject = Subject { metric, ..Subject::bare(prefix, RouteKind::Rip) };
        let sent = Attributes { metric: Some(metric.saturating_add(1)), tag, ..Attributes::default() };
        let received = subject.through(&self.receiving.import, subject.through(&self.sending.export, sent)?)?;
        received.metric.filter(|&metric| metric < INFINITY && !self.hides(prefix))
    }
}

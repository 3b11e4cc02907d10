//! The routes of all EIGRP processes to one prefix.
//!
//! A metric is the least bandwidth plus the sum of the delays, so a router's best path need not extend to its neighbour's
//! best. Each router therefore chooses among what its neighbours have chosen, until none changes its mind.

use std::collections::VecDeque;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::policy::Attributes;
use samefate_device::routing::{Eigrp, Protocol, RouteKind, RouteSource, UNREACHABLE};

use super::graph::Graph;
use super::origin::{originated, summarise};
use super::update::{Entry, Offer, Provenance, Update};
use crate::links::{Links, Routers};
use crate::solver::{Adjacency, BestRoutes, Contributor, Converged, Hop, Route, Work, offer};

/// A route that goes round a loop dies at the largest hop count, so no instance need choose more often than this.
const MAX_CHOICES: usize = 4 * 256;

#[derive(Default)]
struct Vertex {
    own: Option<Entry>,
    summary: Option<Entry>,
    /// Its route enters the route table only with a distance below this, as another source's is there.
    bar: u16,
    /// The route that it announces.
    chosen: Option<Entry>,
}

pub struct Search<'a> {
    graph: &'a Graph,
    state: &'a Converged<'a>,
    routers: &'a Routers,
    prefix: Ipv4Net,
    vertices: Vec<Vertex>,
    /// An instance whose route keeps changing, or depends on timing.
    unsettled: Option<usize>,
}

impl<'a> Search<'a> {
    /// `routes` has what the other protocols offer in this round, and gains the discard routes of summaries.
    pub fn new<'w: 'a>(
        graph: &'a Graph,
        work: &mut Work<'w>,
        held: &BestRoutes,
        routes: &mut BestRoutes,
    ) -> Search<'a> {
        let (state, routers) = (work.view.state, work.view.routers());
        let mut vertices = Vec::with_capacity(graph.instances.len());
        for instance in &graph.instances {
            let (device, eigrp) = (instance.device, instance.settings(routers));
            let exported = held.get(&device).filter(|_| work.entry.is_exported_by(device));
            let summary = if work.entry.is_summary { summarise(work, instance, routes) } else { None };
            // RIP and the router's other processes have not made their offers of this round yet.
            let is_later = |route: &&Route| match route.kind.source(route.process) {
                RouteSource::Eigrp(process) => process != instance.process,
                source => source == RouteSource::Rip,
            };
            let rivals = routes.get(&device).into_iter().chain(exported.filter(is_later));
            let order = routers.settings[device].conventions.protocol_order;
            let place = |protocol| order.iter().position(|&listed| Some(listed) == protocol);
            let bar = |rival: &Route| {
                u16::from(rival.distance) + u16::from(place(Some(Protocol::Eigrp)) < place(rival.kind.protocol()))
            };
            vertices.push(Vertex {
                own: exported.and_then(|route| originated(work, instance, route)),
                summary: summary.map(|metric| Entry::own(eigrp, metric, Provenance::Summary)),
                bar: rivals.map(bar).min().unwrap_or(UNREACHABLE.into()),
                chosen: None,
            });
        }
        let mut search = Search { graph, state, routers, prefix: work.entry.prefix, vertices, unsettled: None };
        search.converge();
        search
    }

    fn settings(&self, instance: usize) -> &'a Eigrp {
        self.graph.instances[instance].settings(self.routers)
    }

    fn converge(&mut self) {
        let count = self.vertices.len();
        let hearers = |sender: usize| self.graph.adjacencies[sender].iter().map(|adjacency| adjacency.from);
        let origins = self.vertices.iter().positions(|vertex| vertex.own.is_some());
        let summarisers = self.vertices.iter().positions(|vertex| vertex.summary.is_some());
        let mut pending: VecDeque<usize> = origins.chain(summarisers.flat_map(hearers)).unique().collect();
        let mut is_pending = vec![false; count];
        pending.iter().for_each(|&instance| is_pending[instance] = true);
        let mut offers = Vec::new();
        for _ in 0..count.saturating_mul(MAX_CHOICES) {
            let Some(instance) = pending.pop_front() else { return };
            is_pending[instance] = false;
            self.gather(instance, &mut offers);
            let chosen = self.choose(instance, &offers);
            if chosen != self.vertices[instance].chosen {
                self.vertices[instance].chosen = chosen;
                pending.extend(hearers(instance).filter(|&hearer| !std::mem::replace(&mut is_pending[hearer], true)));
            }
        }
        self.unsettled = pending.pop_front();
    }

    /// The route that an instance sends in one update, before any filter.
    fn announced(&self, sender: usize, update: &Update) -> Option<&Entry> {
        let Vertex { summary, chosen, .. } = &self.vertices[sender];
        summary.as_ref().filter(|_| update.summarises(self.prefix)).or(chosen.as_ref())
    }

    fn update(&self, sender: usize, adjacency: &'a Adjacency) -> Update<'a> {
        Update::new(self.graph, self.routers, sender, adjacency)
    }

    /// Lists what an instance hears, best first. Each offer has its hop and its links.
    fn gather(&self, instance: usize, offers: &mut Vec<Offer>) {
        let heard = |&(sender, place): &(usize, usize)| {
            let adjacency = &self.graph.adjacencies[sender][place];
            let update = self.update(sender, adjacency);
            let route = self.announced(sender, &update)?;
            let mut offer = update.offer(self.prefix, route).filter(|offer| !offer.is_withheld)?;
            offer.entry.support = adjacency.support(&route.support, self.state)?;
            offer.entry.hops.push(Hop::Neighbour(adjacency.interface, offer.next_hop));
            Some(offer)
        };
        offers.clear();
        offers.extend(self.graph.instances[instance].heard.iter().filter_map(heard));
        offers.sort_by_key(|offer| (offer.rank(), offer.entry.metric, offer.entry.tag, offer.entry.originator));
    }

    fn distance(&self, instance: usize, route: &Entry) -> u8 {
        self.settings(instance).distances[usize::from(route.is_external)]
    }

    fn can_install(&self, instance: usize, offer: &Offer) -> bool {
        u16::from(self.distance(instance, &offer.entry)) < self.vertices[instance].bar
    }

    /// Whether what the instance originates has no worse a rank than an offer.
    fn prefers_own(&self, instance: usize, offer: &Offer) -> bool {
        let rank = |own: &Entry| Some((own.is_external, self.settings(instance).composite(own.metric)?));
        self.vertices[instance].own.as_ref().and_then(rank).is_some_and(|own| own <= offer.rank())
    }

    /// A router passes on only what is in its route table.
    fn choose(&self, instance: usize, offers: &[Offer]) -> Option<Entry> {
        match offers.first() {
            Some(best) if self.can_install(instance, best) && !self.prefers_own(instance, best) => {
                let (hops, support) = merged(offers.iter().take_while(|offer| offer.rank() == best.rank()));
                Some(Entry { hops, support, ..best.entry })
            }
            _ => self.vertices[instance].own.clone(),
        }
    }

    /// Offers each router its route, and notes what the routes rest on.
    pub fn finish(mut self, work: &mut Work, routes: &mut BestRoutes) {
        let mut offers = Vec::new();
        if self.state.tracks_links() {
            self.pin(work, routes);
        }
        for (index, instance) in self.graph.instances.iter().enumerate() {
            let (device, process) = (instance.device, instance.process);
            let mut summaries = self.settings(index).interfaces.iter().flat_map(|own| &own.summaries);
            if let Some(chosen) = &self.vertices[index].chosen
                && summaries.any(|summary| summary.prefix != self.prefix && summary.prefix.contains(&self.prefix))
            {
                work.basis.links.union_with(&chosen.support);
                let attributes = Attributes { eigrp_metric: Some(chosen.metric), ..Attributes::default() };
                let protocol = Protocol::Eigrp;
                work.contributors.push(Contributor { device, protocol, process, attributes, interfaces: vec![] });
            }
            self.gather(index, &mut offers);
            let Some(best) = offers.first() else { continue };
            let route = self.route(index, best, &offers);
            if self.is_race(index, best, &offers) || routes.get(&device).is_some_and(|other| is_disputed(other, &route))
            {
                self.unsettled = Some(index);
            }
            if !self.prefers_own(index, best) {
                offer(self.routers, routes, device, route);
            }
        }
        work.basis.unsettled = work.basis.unsettled.or(self.unsettled.map(|instance| self.settings(instance).source));
    }

    /// Whether what an instance announces depends on which route came first.
    fn is_race(&self, instance: usize, best: &Offer, offers: &[Offer]) -> bool {
        if !self.can_install(instance, best) {
            return false;
        }
        // Had the offer come first, the route that is redistributed would never have entered the table.
        if self.prefers_own(instance, best) {
            return true;
        }
        // Equal paths may be made of different parts, and the neighbours hear those of the oldest.
        let mut equal = offers.iter().take_while(|offer| offer.rank() == best.rank());
        let passes_on = |adjacency| {
            let chosen = self.vertices[instance].chosen.as_ref();
            chosen
                .and_then(|route| self.update(instance, adjacency).offer(self.prefix, route))
                .is_some_and(|offer| !offer.is_withheld)
        };
        equal.any(|offer| offer.entry.metric.delay != best.entry.metric.delay)
            && self.graph.adjacencies[instance].iter().any(passes_on)
    }

    /// The best paths, and those within the variance whose neighbours are nearer to the prefix than this router is.
    fn route(&self, instance: usize, best: &Offer, offers: &[Offer]) -> Route {
        let eigrp = self.settings(instance);
        let limit = best.composite.saturating_mul(eigrp.variance.max(1).into());
        let is_feasible = |offer: &&Offer| offer.rank() == best.rank() || offer.reported < best.composite;
        let usable =
            offers.iter().take_while(|offer| offer.rank() <= (best.entry.is_external, limit)).filter(is_feasible);
        let worst = usable.clone().take(eigrp.max_paths.max(1)).last().unwrap_or(best).composite;
        let (hops, support) = merged(usable.take_while(|offer| offer.composite <= worst));
        let (kind, source) = (best.entry.kind(), eigrp.source.noting("learnt by EIGRP"));
        let route = Route {
            metric: eigrp.table_metric(best.composite),
            eigrp_metric: Some(best.entry.metric),
            tag: best.entry.tag,
            process: self.graph.instances[instance].process,
            ..Route::new(kind, self.distance(instance, &best.entry), hops, source, support)
        };
        route.limited_to(eigrp.max_paths)
    }

    /// Pins the links whose failure could bring some router a new or a better offer.
    fn pin(&self, work: &mut Work, rivals: &BestRoutes) {
        let mut may_improve = false;
        let mut offers = Vec::new();
        for (sender, vertex) in self.vertices.iter().enumerate() {
            let device = self.graph.instances[sender].device;
            self.gather(sender, &mut offers);
            let is_barred = offers.first().is_some_and(|best| !self.can_install(sender, best));
            if is_barred || work.rivals.contains_key(&device) {
                work.pin(device, rivals);
            }
            // The route that takes this one's place may be of the other kind, and have a lower distance.
            if let Some(best) = offers.first().filter(|_| !self.settings(sender).distances.is_sorted()) {
                work.basis.links.union_with(&best.entry.support);
            }
            for adjacency in &self.graph.adjacencies[sender] {
                let (update, hearer) = (self.update(sender, adjacency), &self.vertices[adjacency.from]);
                let Some(route) = self.announced(sender, &update) else { continue };
                if hearer.bar == 0 || adjacency.support(&Links::new(), self.state).is_none() {
                    continue;
                }
                match (update.offer(self.prefix, route), &hearer.chosen) {
                    // The sender's next route may pass what stops this one.
                    (None, _) if !update.ends_at_stub() => work.basis.links.union_with(&route.support),
                    (None, _) => {}
                    (Some(offer), held) => may_improve |= !held.as_ref().is_some_and(|held| outlasts(held, &offer)),
                }
            }
            may_improve |= vertex.own.is_some() && !offers.is_empty() && !is_barred;
        }
        if may_improve {
            let chosen = self.vertices.iter().filter_map(|vertex| vertex.chosen.as_ref());
            chosen.for_each(|route| work.basis.links.union_with(&route.support));
        }
    }
}

fn merged<'a>(offers: impl Iterator<Item = &'a Offer>) -> (Vec<Hop>, Links) {
    let (mut hops, mut support) = (Vec::new(), Links::new());
    for offer in offers {
        hops.extend_from_slice(&offer.entry.hops);
        support.union_with(&offer.entry.support);
    }
    hops.sort();
    (hops, support)
}

/// Whether no router would gain if this offer took the place of a route, or joined it.
fn outlasts(held: &Entry, offer: &Offer) -> bool {
    let is_tied = offer.is_withheld && held.metric.delay == offer.entry.metric.delay;
    match (held.is_external, offer.entry.is_external) {
        (false, true) => true,
        (true, false) => false,
        _ => held.metric.dominates(offer.entry.metric) && !is_tied,
    }
}

/// Of two processes, releases prefer either the lower metric or the lower number. `earlier` has the lower number.
fn is_disputed(earlier: &Route, later: &Route) -> bool {
    let is_learnt = matches!(earlier.kind, RouteKind::EigrpInternal | RouteKind::EigrpExternal);
    is_learnt && earlier.distance == later.distance && (later.kind, later.metric) < (earlier.kind, earlier.metric)
}

//! BGP for one prefix: all routers send what they have chosen and choose again, until nothing changes.

use std::net::Ipv4Addr;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::routing::{Bgp, Protocol, Relation, RouteKind};

use super::condition::Watch;
use super::decision::{Path, depends_on_arrival, in_use, ranked};
use super::leak::{Import, imports, mark, originated_route};
use super::origin::own_paths;
use super::peering::{Peerings, processes};
use super::update::Channel;
use crate::links::{DeviceId, Links};
use crate::solver::{Basis, BestPath, BestRoutes, Contributor, Resolved, Route, Session, Work, offer};

/// The exchange may take two rounds for each router, and this many more.
const SPARE_ROUNDS: usize = 32;

struct Exchange<'w, 'a> {
    work: &'w mut Work<'a>,
    sessions: &'a [Session],
    peerings: &'w Peerings,
    held: &'w BestRoutes,
    /// Each device's incoming channels.
    channels: Vec<Vec<Channel<'a>>>,
    imports: Vec<Vec<Import<'a>>>,
    /// The paths that each router holds from neighbours outside the snapshot.
    from_outside: Vec<Vec<Path>>,
    /// The key is the router that looks up the address, and that address.
    next_hops: FxHashMap<(DeviceId, Ipv4Addr), (Option<Resolved>, Basis)>,
}

pub fn offer_routes(peerings: &Peerings, work: &mut Work, held: &BestRoutes, routes: &mut BestRoutes) {
    let (routers, sessions) = (work.view.routers(), work.view.sessions(Protocol::Bgp));
    work.bgp_paths.clear();
    let mut channels = routers.devices().map(|_| Vec::new()).collect_vec();
    for (index, (&[a, b], session)) in peerings.all.iter().zip(sessions).enumerate() {
        // A failure can bring a session up, by taking away a route that leads astray.
        if !session.is_up {
            work.basis.add(&session.basis);
            continue;
        }
        for (sender, receiver) in [(a, b), (b, a)] {
            channels[receiver.device].extend(Channel::new(routers, index, sender, receiver));
        }
    }
    let mut from_outside = vec![vec![]; routers.settings.len()];
    for (own, (index, session)) in peerings.outside.iter().zip(sessions.iter().enumerate().skip(peerings.all.len())) {
        match session.is_up {
            true => from_outside[own.router].extend(own.heard(work.view, index, work.entry.prefix)),
            false => work.basis.add(&session.basis),
        }
    }
    let speakers = processes(routers).collect_vec();
    let own = speakers.iter().map(|&(device, bgp)| own_paths(work, device, bgp, held.get(&device))).collect_vec();
    let imports = routers.devices().map(|router| imports(routers, router).collect()).collect();
    let mut exchange =
        Exchange { work, sessions, peerings, held, channels, imports, from_outside, next_hops: FxHashMap::default() };
    let mut chosen: Vec<Vec<Path>> = vec![vec![]; routers.settings.len()];
    let mut has_changed = vec![true; chosen.len()];
    for _ in 0..2 * speakers.len() + SPARE_ROUNDS {
        let mut news = Vec::new();
        for (&(device, bgp), own) in speakers.iter().zip(&own) {
            let neighbours = exchange.channels[device].iter().map(|channel| channel.sender.device);
            let mut senders = neighbours.chain(exchange.imports[device].iter().map(|import| import.from));
            if has_changed[device] || senders.any(|sender| has_changed[sender]) {
                let paths = exchange.choose(device, bgp, own, &chosen);
                news.extend((paths != chosen[device]).then_some((device, paths)));
            }
        }
        has_changed.fill(false);
        if news.is_empty() {
            break;
        }
        news.into_iter().for_each(|(device, paths)| (chosen[device], has_changed[device]) = (paths, true));
    }
    for (device, bgp) in speakers {
        let basis = &mut exchange.work.basis;
        let is_unsettled = has_changed[device] || depends_on_arrival(&chosen[device], bgp);
        basis.unsettled = basis.unsettled.or(is_unsettled.then_some(bgp.source));
        exchange.install(device, bgp, &chosen[device], routes);
    }
}

impl Exchange<'_, '_> {
    /// A router's usable paths, the best first, given what its neighbours have chosen.
    fn choose(&mut self, device: DeviceId, bgp: &Bgp, own: &[Path], chosen: &[Vec<Path>]) -> Vec<Path> {
        let channels = self.channels[device].iter();
        let mut watched = Basis::default();
        let heard = channels
            .flat_map(|channel| self.heard(channel, &chosen[channel.sender.device], &mut watched))
            .chain(self.from_outside[device].iter().cloned())
            .collect_vec();
        self.work.basis.add(&watched);
        let mut usable = own.to_vec();
        for path in &heard {
            let Some(address) = path.attributes.next_hop else { continue };
            if !self.next_hops.contains_key(&(device, address)) {
                let found = self.resolve(device, address, bgp.distances[usize::from(path.kind() != RouteKind::Ebgp)]);
                self.next_hops.insert((device, address), found);
            }
            let resolved = self.next_hops.get(&(device, address)).and_then(|(resolved, _)| resolved.as_ref());
            usable.extend(resolved.map(|resolved| Path { distance: resolved.metric, ..path.clone() }));
        }
        let prefix = self.work.entry.prefix;
        usable.iter_mut().for_each(|path| mark(bgp, prefix, path));
        usable.extend(self.imports[device].iter().filter_map(|import| import.carry(prefix, &chosen[import.from])));
        let usable = ranked(usable, bgp);
        // A path that loses before the MED is compared can't matter while the winners stay.
        let sends_all = bgp.neighbours.iter().any(|neighbour| neighbour.sends_all_paths);
        let matters = |path: &&Path| {
            sends_all || usable.first().is_none_or(|best| path.rank_before_med() <= best.rank_before_med())
        };
        for path in heard.iter().filter(matters) {
            let session = path.from.and_then(|from| self.sessions.get(from.peering)).map(|session| &session.basis);
            let lookup = path.attributes.next_hop.and_then(|address| self.next_hops.get(&(device, address)));
            session.into_iter().chain(lookup.map(|(_, basis)| basis)).for_each(|basis| self.work.basis.add(basis));
        }
        usable.iter().filter(matters).cloned().collect()
    }

    /// A next hop within the prefix itself resolves through a route to that prefix which a path of this `distance`
    /// can't displace. The path is then not installed, but it is announced.
    fn resolve(&mut self, device: DeviceId, address: Ipv4Addr, distance: u8) -> (Option<Resolved>, Basis) {
        let (view, id, mut basis) = (self.work.view, self.work.id, Basis::default());
        let own = self.held.get(&device).filter(|route| {
            self.work.entry.prefix.contains(&address)
                && route.kind.protocol() != Some(Protocol::Bgp)
                && route.distance < distance
        });
        if own.is_some() {
            self.work.pin(device, self.held);
        }
        (view.resolve(device, address, (id, own), self.peerings.may_use_default, &mut basis), basis)
    }

    /// Adds what the sender's conditions rest on to `watched`.
    fn heard(&self, channel: &Channel, chosen: &[Path], watched: &mut Basis) -> Vec<Path> {
        let (prefix, sender) = (self.work.entry.prefix, channel.sender.device);
        let watch = Watch { view: self.work.view, entry: self.work.entry, held: self.held };
        if prefix.prefix_len() == 0 && channel.outward.originates_default {
            let trigger = watch.default_trigger(sender, channel.outward.default_map.as_ref(), watched);
            return Vec::from_iter(trigger.and_then(|trigger| channel.carry_default(trigger)));
        }
        if let (Some(conditional), Some(best)) = (&channel.outward.conditional, chosen.first())
            && watch.withholds(sender, conditional, best, watched)
        {
            return vec![];
        }
        let count = if channel.outward.sends_all_paths && channel.inward.takes_all_paths { usize::MAX } else { 1 };
        let sent = chosen.iter().unique_by(|path| path.attributes.next_hop).take(count);
        let conventions = &self.work.view.routers().settings[channel.sender.device].conventions;
        let shares_load = conventions.bgp_multipath_sets_next_hop
            && chosen.first().is_some_and(|best| best.kind() == RouteKind::Ebgp)
            && in_use(chosen, channel.sending).nth(1).is_some();
        sent.enumerate().filter_map(|(rank, path)| channel.carry(prefix, path, shares_load && rank == 0)).collect()
    }

    fn install(&mut self, device: DeviceId, bgp: &Bgp, paths: &[Path], routes: &mut BestRoutes) {
        let Some(best) = paths.first() else { return };
        let (routers, prefix) = (self.work.view.routers(), self.work.entry.prefix);
        if bgp.aggregates.iter().any(|aggregate| aggregate.covers(prefix)) {
            let (protocol, attributes) = (Protocol::Bgp, best.attributes.clone());
            self.work.contributors.push(Contributor { device, protocol, process: 0, attributes, interfaces: vec![] });
        }
        if self.peerings.keeps_paths[device] {
            let (kind, attributes) = (best.kind(), best.attributes.clone());
            let needs_reflection = best.is_internal() && best.from.is_some_and(|from| !from.is_client);
            self.work.bgp_paths.insert(device, BestPath { kind, attributes, needs_reflection });
        }
        let import = self.imports[device].iter().find(|import| Some(import.from) == best.leaked_from);
        let Some(from) = best.from else {
            if let Some(Import { from, leak }) = import {
                let route = originated_route(best, self.held.get(from), bgp.distances[0], leak);
                route.into_iter().for_each(|route| offer(routers, routes, device, route));
            } else if let Some(aggregate) = bgp.aggregates.iter().find(|own| own.prefix == prefix && best.is_aggregate)
            {
                let discard = Route::discard(RouteKind::Aggregate, bgp.distances[2], 0, aggregate.source);
                offer(routers, routes, device, discard);
            }
            return;
        };
        let kind = usize::from(from.relation != Relation::External);
        let used = in_use(paths, bgp).collect_vec();
        let lookups = used
            .iter()
            .filter_map(|path| self.next_hops.get(&(path.leaked_from.unwrap_or(device), path.attributes.next_hop?)));
        let resolved = lookups.filter_map(|(resolved, _)| resolved.as_ref());
        let hops = resolved.clone().flat_map(|way| way.hops.iter().cloned()).collect();
        let neighbour = self.channels[device].iter().find(|channel| channel.peering == from.peering);
        let conventions = &routers.settings[device].conventions;
        let is_by_age = paths.iter().any(|path| !used.contains(&path) && path.races(best, bgp));
        let note = if is_by_age { conventions.bgp_tie_note } else { None };
        let outside = || self.sessions.get(from.peering).filter(|_| from.peering >= self.peerings.all.len());
        let source = neighbour.map(|channel| channel.inward.source).or_else(|| Some(outside()?.source));
        let source = source.unwrap_or(bgp.source).noting(note.unwrap_or("learnt by BGP"));
        let source = import.map_or(source, |import| import.leak.source);
        let tag = if conventions.bgp_tags_with_as { best.attributes.as_path.first().copied() } else { None };
        let route = Route {
            metric: best.attributes.metric.unwrap_or(0),
            tag: tag.unwrap_or(0),
            rests_on: resolved.flat_map(|way| way.rests_on.iter().copied()).unique().collect(),
            ..Route::new(best.kind(), bgp.distances[kind], hops, source, Links::new())
        };
        offer(routers, routes, device, route);
    }
}

//! Routes that boundary routers bring into OSPF.

use std::net::Ipv4Addr;

use itertools::Itertools;
use samefate_device::routing::policy::Attributes;
use samefate_device::routing::{Protocol, RouteKind, RouteSource};

use super::graph::Instance;
use super::search::{Cache, INFINITY, Routes, Search};
use crate::links::Routers;
use crate::protocols::redistribution::{is_own_subnet, redistributed};
use crate::solver::{BestRoutes, Contributor, Reached, Route, Work, offer};

/// The best external route of one instance so far.
pub struct Choice {
    pub kind: RouteKind,
    pub metric: u32,
    /// The cost is that of the way to the forwarding address, and is zero for type 1.
    pub reached: Reached,
    /// The announcements of a not-so-stubby area that it comes from and that may leave that area, each with the area.
    pub translatable: Vec<(u32, Attributes)>,
}

/// The external routes of every instance to one prefix.
pub struct Externals<'a> {
    pub cache: &'a Cache,
    /// An instance that has an internal route takes no external one.
    has_internal: &'a [bool],
    pub best: Vec<Option<Choice>>,
}

pub fn offer_routes(cache: &Cache, work: &mut Work, held: &BestRoutes, has_internal: &[bool], routes: &mut BestRoutes) {
    let instances = &cache.graph.instances;
    let mut externals = Externals { cache, has_internal, best: vec![] };
    for (origin, boundary) in instances.iter().enumerate() {
        let route = held.get(&boundary.device).filter(|_| work.entry.is_exported_by(boundary.device));
        let own = if work.entry.is_exported_by(boundary.device) { originated(work, boundary, route) } else { None };
        let announced = announcement(work, boundary, own, routes);
        announced.iter().for_each(|announced| externals.flood(work, origin, announced));
        externals.flood_areas(work, origin, route, announced);
    }
    externals.translate(work, routes);
    for (instance, best) in instances.iter().zip(externals.best) {
        best.into_iter().for_each(|best| instance.install(work, routes, best.kind, best.metric, best.reached));
    }
}

impl Choice {
    /// Type 1 beats type 2. Of two routes that are otherwise equal, that of a not-so-stubby area wins.
    pub fn rank(&self) -> (bool, u32, u32, bool) {
        let is_type_2 = matches!(self.kind, RouteKind::OspfExternal2 | RouteKind::OspfNssa2);
        (is_type_2, self.metric, self.reached.cost, self.kind < RouteKind::OspfNssa1)
    }
}

impl Externals<'_> {
    /// Gives an announcement to every area that takes external routes.
    pub fn flood(&mut self, work: &mut Work, origin: usize, announced: &Attributes) {
        let (graph, routers) = (&self.cache.graph, work.view.routers());
        let to_router = self.cache.routes_to_boundary(work.view.state, origin);
        let to_address = announced.next_hop.map(|address| (address, routes_to(self.cache, work, address)));
        work.basis.links.union_with(&to_router.pins);
        for (index, instance) in graph.instances.iter().enumerate().filter(|&(index, _)| index != origin) {
            let Some(router) = &to_router.by_instance[index] else { continue };
            let mut reached = router.reached.clone();
            if let Some((address, covering)) = &to_address {
                let Some(found) = covering.iter().find_map(|all| all.by_instance[index].as_ref()) else { continue };
                reached = by_way_of(reached, *address, &found.reached);
                // A border router reaches such an address by the area's own announcement, or not at all.
                if !instance.settings(routers).takes_externals(found.area) {
                    work.pin_for(instance.device, &reached.support);
                    continue;
                }
            }
            // Between areas, or to a forwarding address, the route that takes over from a lost one can be cheaper.
            if to_address.is_some() || !to_router.pins.is_clear() {
                work.pin_for(instance.device, &reached.support);
            }
            self.consider(work, index, [RouteKind::OspfExternal1, RouteKind::OspfExternal2], announced, reached);
        }
    }

    /// Offers an instance the way to an announcement. `kinds` are those of type 1 and type 2. Returns its choice if the
    /// offer is now a part of that.
    pub fn consider(
        &mut self,
        work: &Work,
        index: usize,
        kinds: [RouteKind; 2],
        announced: &Attributes,
        mut reached: Reached,
    ) -> Option<&mut Choice> {
        let (instances, metric) = (&self.cache.graph.instances, announced.metric.unwrap_or_default());
        let is_refused = work.entry.is_default() && refuses_default(&instances[index], work.view.routers());
        if metric >= INFINITY || is_refused || self.has_internal[index] {
            return None;
        }
        reached.tag = announced.tag;
        let metric =
            if announced.is_type_1 { metric.saturating_add(std::mem::take(&mut reached.cost)) } else { metric };
        let offered = Choice { kind: kinds[usize::from(!announced.is_type_1)], metric, reached, translatable: vec![] };
        self.best.resize_with(instances.len(), || None);
        let best = &mut self.best[index];
        if best.as_ref().is_some_and(|held| held.rank() < offered.rank()) {
            return None;
        }
        let Some(equal) = best.take().filter(|held| held.rank() == offered.rank()) else {
            return Some(best.insert(offered));
        };
        let mut ways = Some(equal.reached);
        offered.reached.merge_into(&mut ways);
        Some(best.insert(Choice { reached: ways?, ..equal }))
    }
}

/// The way to an announcement with a forwarding address, given the ways to its router and to that address.
pub fn by_way_of(mut to_router: Reached, address: Ipv4Addr, to_address: &Reached) -> Reached {
    to_router.cost = to_address.cost;
    to_router.hops = to_address.hops.iter().filter_map(|hop| hop.towards(address.into())).collect();
    to_router.support.union_with(&to_address.support);
    to_router
}

fn refuses_default(instance: &Instance, routers: &Routers) -> bool {
    routers.settings[instance.device].conventions.ospf_own_default_bars_others
        && instance.settings(routers).default.as_ref().is_some_and(|default| default.is_always)
}

/// The routes to the subnets and ranges that hold a forwarding address, longest first.
fn routes_to(cache: &Cache, work: &mut Work, address: Ipv4Addr) -> Vec<Routes> {
    let catalogue = work.view.catalogue();
    let search = |id: usize| Search::to_subnet(cache, work.view.state, catalogue.entries[id].prefix).run();
    let routes = catalogue.resolving(address).map(search).collect_vec();
    routes.iter().for_each(|routes| work.basis.links.union_with(&routes.pins));
    routes
}

/// What an instance announces for the prefix, given its `own` route. It always has a metric, and its next hop is the forwarding address.
pub fn announcement(
    work: &mut Work,
    instance: &Instance,
    own: Option<Attributes>,
    routes: &mut BestRoutes,
) -> Option<Attributes> {
    let (routers, prefix) = (work.view.routers(), work.entry.prefix);
    let Instance { device, process, .. } = *instance;
    let summaries = instance.settings(routers).summaries.iter().filter(|summary| summary.prefix.contains(&prefix));
    let Some(summary) = summaries.max_by_key(|summary| summary.prefix.prefix_len()) else { return own };
    let protocol = Protocol::Ospf;
    let own = own.map(|attributes| Contributor { device, protocol, process, attributes, interfaces: vec![] });
    if summary.prefix != prefix {
        work.contributors.extend(own);
        return None;
    }
    if !summary.is_announced {
        return None;
    }
    let parts = work.contributors_of(device, protocol).chain(&own).filter(|part| part.process == process);
    let cheapest = parts.map(|part| &part.attributes).min_by_key(|part| (!part.is_type_1, part.metric))?;
    if let Some(distance) = summary.discard {
        offer(routers, routes, device, Route::discard(RouteKind::OspfDiscard, distance, process, summary.source));
    }
    Some(Attributes { tag: summary.tag, next_hop: None, ..cheapest.clone() })
}

/// What an instance makes of its router's route, before any summary takes its place.
fn originated(work: &Work, instance: &Instance, route: Option<&Route>) -> Option<Attributes> {
    let (routers, prefix, process) = (work.view.routers(), work.entry.prefix, RouteSource::Ospf(instance.process));
    let (settings, ospf) = (&routers.settings[instance.device], instance.settings(routers));
    let route = route.filter(|route| route.kind.source(route.process) != process);
    let forwarding = route.and_then(|route| forwarding_address(routers, instance, route));
    let drained = ospf.max_metric.and_then(|drain| drain.externals);
    if work.entry.is_default() {
        let default = ospf.default.as_ref().filter(|default| default.is_always || route.is_some())?;
        let (metric, next_hop) = (drained.or(Some(default.metric)), if default.is_always { None } else { forwarding });
        let (is_type_1, tag) = (default.is_type_1, default.tag);
        return Some(Attributes { metric, is_type_1, tag, next_hop, ..Attributes::default() });
    }
    let route = route.filter(|route| !is_own_subnet(settings, process, (prefix, route)))?;
    let metric = match route.kind.protocol() {
        Some(Protocol::Bgp) if ospf.is_vpn_edge && route.metric > 0 => route.metric,
        Some(Protocol::Bgp) => settings.conventions.ospf_metric_from_bgp,
        Some(Protocol::Ospf) => route.metric,
        _ => settings.conventions.ospf_metric,
    };
    let start = Attributes { metric: Some(metric), ..Attributes::default() };
    let attributes = redistributed(&ospf.redistributions, settings, (prefix, route), &start)?;
    Some(Attributes { next_hop: forwarding, metric: drained.or(attributes.metric), ..attributes })
}

/// A next hop on a segment where OSPF runs, which other routers may reach without this one.
pub fn forwarding_address(routers: &Routers, instance: &Instance, route: &Route) -> Option<Ipv4Addr> {
    let hop = route.hops.first()?;
    let (&index, address) = (hop.interface()?, hop.next_hop()?);
    let mut interfaces = instance.settings(routers).interfaces.iter();
    let is_segment = interfaces.any(|own| own.interface == index && !own.is_passive && !own.is_point_to_point);
    let subnet = routers.addresses((instance.device, index)).next()?;
    (is_segment && subnet.contains(&address)).then_some(address)
}

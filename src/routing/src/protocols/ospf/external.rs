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

/// An instance that `has_internal` route takes no external one.
pub fn offer_routes(cache: &Cache, work: &mut Work, held: &BestRoutes, has_internal: &[bool], routes: &mut BestRoutes) {
    let (instances, routers) = (&cache.graph.instances, work.view.routers());
    // This holds the rank of each instance's best route so far, and the ways there.
    let mut best: Vec<Option<((RouteKind, u32), Reached)>> = Vec::new();
    for (origin, boundary) in instances.iter().enumerate() {
        let Some(announced) = announcement(work, boundary, held, routes) else { continue };
        let metric = announced.metric.unwrap_or_default();
        let to_router = cache.routes_to_boundary(work.view.state, origin);
        let to_address = announced.next_hop.map(|address| (address, routes_to(cache, work, address)));
        work.basis.links.union_with(&to_router.pins);
        best.resize(instances.len(), None);
        for (index, (instance, best)) in instances.iter().zip(&mut best).enumerate() {
            let is_refused = metric >= INFINITY || work.entry.is_default() && refuses_default(instance, routers);
            if index == origin || has_internal[index] || is_refused {
                continue;
            }
            let Some(router) = &to_router.by_instance[index] else { continue };
            let mut reached = Reached { tag: announced.tag, ..router.reached.clone() };
            if let Some((address, covering)) = &to_address {
                let Some(found) = covering.iter().find_map(|all| all.by_instance[index].as_ref()) else { continue };
                reached.cost = found.reached.cost;
                reached.hops = found.reached.hops.iter().filter_map(|hop| hop.towards((*address).into())).collect();
                reached.support.union_with(&found.reached.support);
            }
            // Between areas, or to a forwarding address, the route that takes over from a lost one can be cheaper.
            if to_address.is_some() || !to_router.pins.is_clear() {
                work.pin_for(instance.device, &reached.support);
            }
            let rank = match announced.is_type_1 {
                true => (RouteKind::OspfExternal1, metric.saturating_add(std::mem::take(&mut reached.cost))),
                false => (RouteKind::OspfExternal2, metric),
            };
            if best.as_ref().is_none_or(|(held, _)| rank <= *held) {
                let mut ways = best.take().filter(|(held, _)| *held == rank).map(|(_, ways)| ways);
                reached.merge_into(&mut ways);
                *best = ways.map(|ways| (rank, ways));
            }
        }
    }
    for (instance, best) in instances.iter().zip(best) {
        best.into_iter().for_each(|((kind, metric), reached)| instance.install(work, routes, kind, metric, reached));
    }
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

/// What an instance announces for the prefix. It always has a metric, and its next hop is the forwarding address.
fn announcement(
    work: &mut Work,
    instance: &Instance,
    held: &BestRoutes,
    routes: &mut BestRoutes,
) -> Option<Attributes> {
    let (routers, prefix) = (work.view.routers(), work.entry.prefix);
    let Instance { device, process, .. } = *instance;
    let own = if work.entry.is_exported_by(device) { originated(work, instance, held.get(&device)) } else { None };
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
    if work.entry.is_default() {
        let default = ospf.default.as_ref().filter(|default| default.is_always || route.is_some())?;
        let (metric, next_hop) = (Some(default.metric), if default.is_always { None } else { forwarding });
        let (is_type_1, tag) = (default.is_type_1, default.tag);
        return Some(Attributes { metric, is_type_1, tag, next_hop, ..Attributes::default() });
    }
    let route = route.filter(|route| !is_own_subnet(settings, process, (prefix, route)))?;
    let metric = match route.kind.protocol() {
        Some(Protocol::Bgp) => settings.conventions.ospf_metric_from_bgp,
        Some(Protocol::Ospf) => route.metric,
        _ => settings.conventions.ospf_metric,
    };
    let start = Attributes { metric: Some(metric), ..Attributes::default() };
    let attributes = redistributed(&ospf.redistributions, settings, (prefix, route), &start)?;
    Some(Attributes { next_hop: forwarding, ..attributes })
}

/// A next hop on a segment where OSPF runs, which other routers may reach without this one.
fn forwarding_address(routers: &Routers, instance: &Instance, route: &Route) -> Option<Ipv4Addr> {
    let hop = route.hops.first()?;
    let (&index, address) = (hop.interface()?, hop.next_hop()?);
    let mut interfaces = instance.settings(routers).interfaces.iter();
    let is_segment = interfaces.any(|own| own.interface == index && !own.is_passive && !own.is_point_to_point);
    let subnet = routers.addresses((instance.device, index)).next()?;
    (is_segment && subnet.contains(&address)).then_some(address)
}

//! What a process announces without having heard it: its subnets, what it redistributes, and its summaries.

use samefate_device::routing::policy::Attributes;
use samefate_device::routing::{EigrpMetric, Protocol, RouteKind, RouteSource};

use super::graph::Instance;
use super::update::{Entry, Provenance};
use crate::protocols::redistribution::redistributed;
use crate::solver::{BestRoutes, Hop, Route, Work, offer};

/// What an instance makes of its router's route to the prefix.
pub fn originated(work: &Work, instance: &Instance, route: &Route) -> Option<Entry> {
    let (routers, prefix) = (work.view.routers(), work.entry.prefix);
    let (settings, eigrp) = (&routers.settings[instance.device], instance.settings(routers));
    let of_exit = |hop: &Hop| hop.interface().map_or(EigrpMetric::DISCARD, |&exit| instance.link_metrics[exit]);
    let exit_metric = route.hops.iter().map(of_exit).min_by_key(|&metric| eigrp.composite(metric));
    let is_connected = route.kind == RouteKind::Connected;
    let mut attached = eigrp.interfaces.iter().filter(|own| route.is_attached_to(own.interface));
    if is_connected && attached.any(|own| own.prefixes.contains(&prefix)) {
        return Some(Entry { hops: route.hops.clone(), ..Entry::own(eigrp, exit_metric?, Provenance::Connected) });
    }
    let is_static = route.kind == RouteKind::Static;
    if is_static && eigrp.attached_statics.contains(&prefix) && route.hops.iter().any(|hop| hop.next_hop().is_none()) {
        return Some(Entry { tag: route.tag, ..Entry::own(eigrp, exit_metric?, Provenance::Static) });
    }
    if route.kind.source(route.process) == RouteSource::Eigrp(instance.process) {
        return None;
    }
    // A route of any other protocol is left out unless the redistribution gives it a metric.
    let is_local = route.kind.protocol().is_none();
    let start =
        Attributes { eigrp_metric: if is_local { exit_metric } else { route.eigrp_metric }, ..Attributes::default() };
    let attributes = redistributed(&eigrp.redistributions, settings, (prefix, route), &start)?;
    let provenance = match route.kind {
        RouteKind::Connected => Provenance::Connected,
        RouteKind::Static => Provenance::Static,
        _ => Provenance::Redistributed,
    };
    let entry = Entry::own(eigrp, attributes.eigrp_metric?, provenance);
    Some(Entry { is_external: true, tag: attributes.tag, hops: route.hops.clone(), ..entry })
}

/// If the prefix is an active summary of the instance, offers its discard route and returns its metric.
pub fn summarise(work: &mut Work, instance: &Instance, routes: &mut BestRoutes) -> Option<EigrpMetric> {
    let (routers, prefix) = (work.view.routers(), work.entry.prefix);
    let Instance { device, process, .. } = *instance;
    let eigrp = instance.settings(routers);
    let (summary, support) = eigrp.interfaces.iter().find_map(|own| {
        let summary = own.summaries.iter().find(|summary| summary.prefix == prefix)?;
        Some((summary, work.view.state.keeping_up((device, own.interface))?))
    })?;
    let parts = work.contributors_of(device, Protocol::Eigrp).filter(|part| part.process == process);
    let best =
        parts.filter_map(|part| part.attributes.eigrp_metric).min_by_key(|&part| (eigrp.composite(part), part))?;
    let metric = summary.metric.unwrap_or(best);
    work.basis.links.union_with(&support);
    let route =
        Route::discard(RouteKind::EigrpDiscard, summary.distance, process, eigrp.source.noting("a summary of EIGRP"));
    let route = Route { metric: eigrp.table_metric(eigrp.composite(metric)?), eigrp_metric: Some(metric), ..route };
    offer(routers, routes, device, route);
    Some(metric)
}

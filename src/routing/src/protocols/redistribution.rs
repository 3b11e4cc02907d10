//! Redistribution: what one protocol takes from a router's route table.

use ipnet::Ipv4Net;
use samefate_device::routing::policy::Attributes;
use samefate_device::routing::{Redistribution, RouteKind, RouteSource, RoutingSettings};

use crate::solver::Route;

/// Whether the route is a connected one to a subnet that a process announces as its own.
pub fn is_own_subnet(settings: &RoutingSettings, process: RouteSource, (prefix, route): (Ipv4Net, &Route)) -> bool {
    let covers = |(interface, subnets): (usize, &[Ipv4Net])| {
        route.is_attached_to(interface) && subnets.iter().any(|subnet| prefix.contains(subnet))
    };
    route.kind == RouteKind::Connected && settings.subnets_in(process).any(covers)
}

/// The attributes with which the first of the `redistributions` that takes a route passes it on. They start out as
/// `start`.
pub fn redistributed(
    redistributions: &[Redistribution],
    settings: &RoutingSettings,
    (prefix, route): (Ipv4Net, &Route),
    start: &Attributes,
) -> Option<Attributes> {
    let only_as_connected = route.kind == RouteKind::Connected
        && settings.conventions.connected_redistribution_overrides
        && redistributions.iter().any(|redistribution| redistribution.from == RouteSource::Connected);
    let mut taking = redistributions.iter().filter(|Redistribution { from, kinds, .. }| {
        let takes = |kind| kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind));
        // A process's own subnets count as its internal routes.
        route.kind.source(route.process) == *from && takes(route.kind)
            || !only_as_connected && is_own_subnet(settings, *from, (prefix, route)) && takes(RouteKind::OspfIntra)
    });
    taking.find_map(|redistribution| {
        let attributes = Attributes { tag: route.tag, is_type_1: redistribution.is_type_1, ..start.clone() };
        let attributes = Attributes { metric: redistribution.metric.or(start.metric), ..attributes };
        let mut attributes = route.subject(prefix).through(&redistribution.policy, attributes)?;
        if attributes.tag == route.tag {
            attributes.tag = redistribution.tag.unwrap_or(route.tag);
        }
        Some(attributes)
    })
}

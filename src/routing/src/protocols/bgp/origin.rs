//! The paths that a router originates: by a network, a redistribution, an aggregate or an automatic summary.

use ipnet::Ipv4Net;
use samefate_device::routing::policy::{Attributes, Origin, Subject};
use samefate_device::routing::{Bgp, Protocol, RouteKind};

use super::decision::Path;
use crate::links::DeviceId;
use crate::protocols::classful::{classful, classful_summary};
use crate::protocols::redistribution::redistributed;
use crate::solver::{Route, Work};

pub fn own_paths(work: &mut Work, device: DeviceId, bgp: &Bgp, route: Option<&Route>) -> Vec<Path> {
    let weight = work.view.routers().settings[device].conventions.bgp_own_weight;
    let start = Attributes { weight, local_preference: bgp.local_preference, ..Attributes::default() };
    let route = route.filter(|route| route.kind.protocol() != Some(Protocol::Bgp) && work.entry.is_exported_by(device));
    let originated = route.and_then(|route| originated(work, device, bgp, route, &start));
    let originated = originated.or_else(|| summarised(work, device, bgp, &start));
    let aggregate = aggregate(work, device, bgp, &start);
    let paths = [(originated, false), (aggregate, true)].into_iter();
    paths.filter_map(|(attributes, is_aggregate)| Some(Path::own(attributes?, is_aggregate))).collect()
}

fn originated(work: &Work, device: DeviceId, bgp: &Bgp, route: &Route, start: &Attributes) -> Option<Attributes> {
    let (settings, prefix) = (&work.view.routers().settings[device], work.entry.prefix);
    let statics = work.entry.statics.iter().filter(|&&(owner, _)| owner == device);
    let mut statics = statics.map(|&(_, index)| &settings.statics[index]);
    let configured = statics.find(|own| route.kind == RouteKind::Static && own.source == route.source);
    let next_hop = configured.and_then(|own| own.via.recursive()).or_else(|| route.hops.first()?.next_hop());
    let start = Attributes { metric: Some(route.metric), next_hop, tag: route.tag, ..start.clone() };
    let network = bgp.networks.iter().find(|(network, _)| *network == prefix);
    network.and_then(|(_, policy)| route.subject(prefix).through(policy, start.clone())).or_else(|| {
        if work.entry.is_default() && !bgp.redistributes_default
            || bgp.auto_summary && classful_summary(prefix).is_some()
        {
            return None;
        }
        let start = Attributes { origin: Origin::Incomplete, ..start };
        redistributed(&bgp.redistributions, settings, (prefix, route), &start)
    })
}

fn aggregate(work: &Work, device: DeviceId, bgp: &Bgp, start: &Attributes) -> Option<Attributes> {
    let aggregate = bgp.aggregates.iter().find(|aggregate| aggregate.prefix == work.entry.prefix)?;
    let mut contributors = work.contributors_of(device, Protocol::Bgp).peekable();
    contributors.peek()?;
    let mut attributes = start.clone();
    if aggregate.has_as_set {
        for part in contributors.map(|part| &part.attributes) {
            attributes.as_set.extend(part.as_path.iter().chain(&part.as_set));
            attributes.communities.extend(&part.communities);
            attributes.origin = attributes.origin.max(part.origin);
        }
    }
    // This policy only sets attributes, and can't withhold the aggregate.
    let subject = Subject::bare(aggregate.prefix, RouteKind::Aggregate);
    subject.through(&aggregate.attributes, attributes.clone()).or(Some(attributes))
}

/// A classful network that the router announces because it has a route to one of its subnets.
fn summarised(work: &mut Work, device: DeviceId, bgp: &Bgp, start: &Attributes) -> Option<Attributes> {
    let (view, prefix) = (work.view, work.entry.prefix);
    if !bgp.auto_summary || !is_classful(prefix) {
        return None;
    }
    let network = bgp.networks.iter().find(|(network, _)| *network == prefix);
    let (mut announced, mut taken) = (None, None);
    for id in view.catalogue().within(prefix) {
        let route =
            view.route(device, id, &mut work.basis).filter(|route| route.kind.protocol() != Some(Protocol::Bgp));
        let Some(route) = route else { continue };
        announced = announced.or_else(|| route.subject(prefix).through(&network?.1, start.clone()));
        let start = Attributes { origin: Origin::Incomplete, ..start.clone() };
        let (settings, subnet) = (&view.routers().settings[device], view.catalogue().entries[id].prefix);
        taken = taken.or_else(|| redistributed(&bgp.redistributions, settings, (subnet, route), &start));
    }
    announced.or(taken).map(|attributes| Attributes { metric: attributes.metric.or(Some(0)), ..attributes })
}

pub fn is_classful(prefix: Ipv4Net) -> bool {
    prefix.prefix_len() > 0 && classful(prefix.addr()) == prefix
}

//! Redistribution: what one protocol takes from a router's route table.

use ipnet::Ipv4Net;

use super::policy::{Attributes, Subject};
use super::route::{Hop, Kind, Route};
use super::speaker::{Learnt, Redistribution, Speaker};

impl Route {
    pub(super) fn subject(&self, prefix: Ipv4Net) -> Subject<'_> {
        Subject { prefix, kind: self.kind, metric: self.metric, hops: &self.hops }
    }

    fn is_from(&self, from: Learnt, prefix: Ipv4Net, speaker: &Speaker) -> bool {
        let is_on = |interface: usize, prefixes: &[Ipv4Net]| {
            self.hops.contains(&Hop::Attached(interface)) && prefixes.iter().any(|it| prefix.contains(it))
        };
        match (from, self.kind) {
            (Learnt::Connected, Kind::Connected) | (Learnt::Static, Kind::Static) | (Learnt::Rip, Kind::Rip) => true,
            (Learnt::Bgp, Kind::Ebgp | Kind::Ibgp | Kind::Aggregate) => true,
            (Learnt::Rip, Kind::Connected) => {
                speaker.rip.iter().flat_map(|it| &it.interfaces).any(|it| is_on(it.interface, &it.prefixes))
            }
            (Learnt::Ospf(process), Kind::Connected) => {
                let mut interfaces = speaker.ospf.get(process).into_iter().flat_map(|it| &it.interfaces);
                interfaces.any(|it| is_on(it.interface, &it.prefixes))
            }
            (Learnt::Ospf(process), kind) => {
                (Kind::OspfIntra..=Kind::OspfDiscard).contains(&kind) && process == self.process
            }
            _ => false,
        }
    }
}

/// The attributes with which the first of the `redistributions` that takes a route passes it on. `start` is what they
/// are before that has its say.
pub(super) fn redistributed(
    redistributions: &[Redistribution],
    speaker: &Speaker,
    (prefix, route): (Ipv4Net, &Route),
    start: &Attributes,
) -> Option<Attributes> {
    // `redistribute connected` has the last word on the subnets of a protocol's own interfaces.
    let lists_connected =
        route.kind == Kind::Connected && redistributions.iter().any(|it| it.from == Learnt::Connected);
    let mut taking = redistributions.iter().filter(|it| {
        let kind =
            if route.kind == Kind::Connected && it.from != Learnt::Connected { Kind::OspfIntra } else { route.kind };
        route.is_from(it.from, prefix, speaker)
            && it.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
            && (!lists_connected || it.from == Learnt::Connected)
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

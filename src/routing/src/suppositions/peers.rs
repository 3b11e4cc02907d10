//! The external neighbours that nothing is known of, and the policies that their routes can meet.

use std::net::Ipv4Addr;
use std::sync::Arc;

use indexmap::IndexMap;
use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::policy::{Attributes, Condition, PolicyChain, Subject};
use samefate_device::routing::{GapKind, Protocol, RouteKind};
use samefate_hsa::Budget;

use super::classes::Class;
use crate::links::DeviceId;
use crate::plane::ControlPlane;
use crate::policies::attribute_examples;

const MAX_KINDS_OF_ATTRIBUTES: usize = 32;

/// One neighbour outside, on each side that has it.
pub struct Provider {
    pub address: Ipv4Addr,
    /// Its address, and its router too if several have such a neighbour.
    pub name: String,
    /// For each plane, the router that has the session.
    pub routers: Vec<Option<DeviceId>>,
    asn: u32,
    pub imports: Vec<PolicyChain>,
    /// The subnets that it is taken not to announce.
    pub spared: Vec<Arc<[Ipv4Net]>>,
}

pub fn find(planes: &[&ControlPlane]) -> Vec<Provider> {
    let sessions = planes.iter().map(|plane| plane.unknown_providers()).collect_vec();
    let is_ambiguous =
        |address| sessions.iter().any(|own| own.iter().filter(|(_, far)| far.address == address).count() > 1);
    let mut all: IndexMap<String, Provider> = IndexMap::new();
    for (side, (plane, sessions)) in planes.iter().zip(&sessions).enumerate() {
        for &(router, neighbour) in sessions {
            let (address, asn) = (neighbour.address, neighbour.asn);
            let name = if is_ambiguous(address) {
                format!("{address} at {}", plane.name(router))
            } else {
                address.to_string()
            };
            let new = || Provider {
                address,
                name: name.clone(),
                routers: vec![None; planes.len()],
                asn,
                imports: vec![],
                spared: vec![],
            };
            let provider = all.entry(name.to_lowercase()).or_insert_with(new);
            provider.routers[side] = Some(router);
            provider.imports.push(neighbour.import.clone());
            provider.spared.push(plane.spared(router));
        }
    }
    all.into_values().collect()
}

/// The policies that a provider's route can meet once it is accepted. Returns `None` if one of them is not read, or
/// tests an AS path that has grown on the way, since examples are made for the path as it is announced.
pub fn inner_policies(planes: &[&ControlPlane], providers: &[Provider]) -> Option<Vec<PolicyChain>> {
    let mut chains: Vec<PolicyChain> = Vec::new();
    for (side, plane) in planes.iter().enumerate() {
        let all = &plane.solver.routers.settings;
        let leaves_bgp = all
            .iter()
            .flat_map(|own| own.redistributions())
            .any(|(_, taken)| taken.from.protocol() == Some(Protocol::Bgp));
        // A policy that is not read is computed as one that refuses, which would make a route vanish on one side.
        if all
            .iter()
            .flat_map(|own| &own.gaps)
            .any(|gap| gap.kind == GapKind::Unread && gap.enters.contains(&Protocol::Bgp))
        {
            return None;
        }
        let start = chains.len();
        for (router, settings) in all.iter().enumerate() {
            let is_provider =
                |address| providers.iter().any(|own| own.address == address && own.routers[side] == Some(router));
            if let Some(bgp) = &settings.bgp {
                let inner = bgp.neighbours.iter().filter(|neighbour| !is_provider(neighbour.address));
                for own in inner {
                    chains.extend([own.import.clone(), own.export.clone()]);
                    let conditional = own.conditional.iter().flat_map(|maps| [&maps.announced, &maps.watched]);
                    chains.extend(
                        conditional.chain(&own.default_map).chain(&own.unsuppress_map).map(|map| vec![map.clone()]),
                    );
                }
                chains.extend(bgp.leaks.iter().map(|leak| leak.policy.clone()));
                chains.extend(bgp.aggregates.iter().map(|own| Vec::from_iter(own.suppress_map.clone())));
            }
            chains.extend(settings.interior_policies().filter(|_| leaves_bgp).cloned());
        }
        let mut conditions =
            chains[start..].iter().flat_map(|chain| chain.iter()).flat_map(|policy| policy.conditions());
        let has_one_system = all.iter().flat_map(|own| &own.bgp).map(|bgp| bgp.asn).all_equal();
        if !has_one_system && conditions.any(|condition| matches!(condition, Condition::AsPath(..))) {
            return None;
        }
    }
    chains.retain(|chain| !chain.is_empty());
    Some(chains.into_iter().unique_by(|chain| chain.iter().map(Arc::as_ptr).collect_vec()).collect())
}

impl Provider {
    /// The prefixes of a class that it is taken to announce.
    pub fn may_announce(&self, class: &Class) -> impl Iterator<Item = Ipv4Net> {
        let is_spared =
            |prefix: &Ipv4Net| self.spared.iter().flat_map(|own| own.iter()).any(|own| own.contains(prefix));
        class.prefixes.iter().copied().filter(move |prefix| !is_spared(prefix))
    }

    /// One set of attributes for each way in which policies treat a class, as far as some side accepts it.
    pub fn offers(&self, inner: &[&PolicyChain], class: &Class, budget: &Budget) -> Option<Vec<Attributes>> {
        let Some(prefix) = self.may_announce(class).next() else { return Some(vec![]) };
        let chains = self.imports.iter().chain(inner.iter().copied()).collect_vec();
        let mut examples = attribute_examples(&chains, prefix, self.asn, MAX_KINDS_OF_ATTRIBUTES, budget).ok()?;
        examples.retain(|route| {
            let subject = Subject { metric: route.metric.unwrap_or(0), ..Subject::bare(prefix, RouteKind::Ebgp) };
            self.imports.iter().any(|import| subject.through(import, route.clone()).is_some())
        });
        Some(examples)
    }
}

/// What sets a route apart from the plainest one, in words that start with a space.
pub fn oddities(Attributes { as_path, communities, metric, .. }: &Attributes) -> String {
    let path = as_path.iter().dedup().collect_vec();
    let path = (path.len() > 1).then(|| format!("the AS path {}", path.into_iter().join(" ")));
    let tags = communities.iter().map(|tag| format!("{}:{}", tag >> 16, tag & 0xffff)).join(" ");
    let tags = (!tags.is_empty()).then(|| format!("the communities {tags}"));
    let oddities = [path, tags, metric.map(|metric| format!("a MED of {metric}"))].into_iter().flatten().join(" and ");
    if oddities.is_empty() { oddities } else { format!(" with {oddities}") }
}

//! Announcements that depend on which other prefixes a router has.

use std::sync::Arc;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::policy::{Condition, Policy, Subject};
use samefate_device::routing::{Conditional, RouteKind};

use super::decision::Path;
use super::peering::processes;
use crate::links::{DeviceId, Routers};
use crate::solver::{Basis, BestRoutes, Origins, PrefixEntry, View};

/// The policy must test nothing but prefixes.
fn permits(policy: &Arc<Policy>, prefix: Ipv4Net) -> bool {
    Subject::bare(prefix, RouteKind::Ebgp).through_one(policy, Default::default()).is_some()
}

fn may_permit(policy: &Policy, prefix: Ipv4Net) -> bool {
    let subject = Subject::bare(prefix, RouteKind::Ebgp);
    let may_hold = |test: &Condition| !matches!(test, Condition::Prefix(_)) || test.holds(subject, &Default::default());
    policy.0.iter().any(|clause| clause.permits && clause.conditions.iter().all(may_hold))
}

/// A map whose first clause takes every route only sets attributes, since no table is empty.
fn is_unconditional(policy: &Policy) -> bool {
    policy.0.first().is_some_and(|clause| clause.permits && clause.conditions.is_empty())
}

/// Makes each prefix whose announcement has a condition wait for the prefixes that the condition watches.
pub fn list_watched(routers: &Routers, origins: &mut Origins) {
    let neighbours = processes(routers).flat_map(|(device, bgp)| bgp.neighbours.iter().map(move |own| (device, own)));
    for (device, neighbour) in neighbours {
        let watched_by =
            |origins: &Origins, map| origins.prefixes().filter(|&prefix| permits(map, prefix)).collect_vec();
        if let Some(map) = neighbour.default_map.as_ref().filter(|map| !is_unconditional(map)) {
            let watched = watched_by(origins, map);
            let entry = origins.entry(Ipv4Net::default());
            entry.watched.extend(watched);
            // The rounds of the default route then go on until this router's own route to it is settled.
            if let Err(place) = entry.exporters.binary_search(&device) {
                entry.exporters.insert(place, device);
            }
        }
        if let Some(Conditional { announced, watched, .. }) = &neighbour.conditional {
            let watched = watched_by(origins, watched);
            let announced = origins.prefixes().filter(|&prefix| may_permit(announced, prefix)).collect_vec();
            announced.into_iter().for_each(|prefix| origins.entry(prefix).watched.extend(&watched));
        }
    }
}

/// What the conditions of one prefix can see. `held` are the routes to that prefix after the last round.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    pub view: View<'a>,
    pub entry: &'a PrefixEntry,
    pub held: &'a BestRoutes,
}

impl Watch<'_> {
    fn others(self, map: &Arc<Policy>) -> impl Iterator<Item = (Ipv4Net, usize)> {
        let watched =
            self.entry.watched.iter().filter(move |&&prefix| prefix != self.entry.prefix && permits(map, prefix));
        watched.filter_map(move |&prefix| Some((prefix, self.view.catalogue().id(prefix)?)))
    }

    /// The prefix of a route that lets a router originate a default route under a map.
    pub fn default_trigger(self, device: DeviceId, map: Option<&Arc<Policy>>, basis: &mut Basis) -> Option<Ipv4Net> {
        let own = self.entry.prefix;
        match map.filter(|map| !is_unconditional(map)) {
            Some(map) if !(permits(map, own) && self.held.contains_key(&device)) => {
                self.others(map).find(|&(_, id)| self.view.route(device, id, basis).is_some()).map(|(prefix, _)| prefix)
            }
            _ => Some(own),
        }
    }

    /// Whether a condition keeps a router from announcing its best path to the prefix.
    pub fn withholds(self, device: DeviceId, conditional: &Conditional, path: &Path, basis: &mut Basis) -> bool {
        let (Conditional { announced, watched, needs_presence }, own) = (conditional, self.entry.prefix);
        let has_path = |(_, id)| {
            let Some(solution) = self.view.solution(id) else { return false };
            basis.add(&solution.pins);
            solution.bgp_paths.contains_key(&device)
        };
        path.subject(own).through_one(announced, path.attributes.clone()).is_some()
            && (permits(watched, own) || self.others(watched).any(has_path)) != *needs_presence
    }
}

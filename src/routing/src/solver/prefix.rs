//! One prefix: what each protocol offers, which offer each router takes, and what it passes on to other protocols.

use rustc_hash::FxHashMap;
use samefate_device::routing::Protocol;
use smallvec::SmallVec;

use super::catalogue::PrefixEntry;
use super::converged::View;
use super::protocol::RoutingProtocol;
use super::route::{Basis, BestPath, BestRoutes, Contributor, PrefixId, Solution, is_same};
use crate::links::{DeviceId, Links};

/// Each round takes a route through one more redistribution.
const MAX_ROUNDS: usize = 40;
/// The paths from more routers than this cover much of any network, so a focus on them saves nothing.
const MAX_FOCUS: usize = 16;

/// What the protocols share while they work on one prefix.
pub struct Work<'a> {
    pub view: View<'a>,
    pub id: PrefixId,
    pub entry: &'a PrefixEntry,
    /// If this is set, a protocol may leave all other routers without their routes.
    pub focus: Option<&'a [DeviceId]>,
    /// What every router's route rests on.
    pub basis: Basis,
    /// The offers that each router lacks or has turned down. Each has its lowest distance, and what keeps it out.
    pub rivals: FxHashMap<DeviceId, Vec<(u8, Basis)>>,
    /// If the prefix is a summary, these are the routes within it that summaries stand for.
    pub contributors_within: Vec<&'a Contributor>,
    /// The routes to this prefix that summaries stand for.
    pub contributors: Vec<Contributor>,
    pub bgp_paths: FxHashMap<DeviceId, BestPath>,
}

/// The protocols that carry a prefix, each with the result of its `offer_internal`.
type Carriers<'a> = SmallVec<[(&'a dyn RoutingProtocol, Vec<bool>); 4]>;

pub fn solve(view: View, id: PrefixId) -> Solution {
    let entry = &view.catalogue().entries[id];
    let protocols = view.state.protocols.iter().map(|protocol| &**protocol);
    let carrying = protocols.filter(|protocol| protocol.id().is_none_or(|id| entry.carriers.contains(&id)));
    let is_exchanged = carrying.clone().any(|protocol| protocol.exchanges(entry));
    let mut work = Work {
        view,
        id,
        entry,
        focus: view.focus().filter(|focus| !is_exchanged && focus.len() <= MAX_FOCUS),
        basis: Basis::default(),
        rivals: FxHashMap::default(),
        contributors_within: vec![],
        contributors: vec![],
        bgp_paths: FxHashMap::default(),
    };
    if entry.is_summary {
        work.gather_contributors();
    }
    let mut routes = BestRoutes::default();
    let carriers = carrying.map(|protocol| (protocol, protocol.offer_internal(&mut work, &mut routes))).collect();
    if is_exchanged {
        routes = work.exchange(&routes, &carriers);
    }
    let own_pins = work.rivals.keys().map(|&device| (device, work.rivals_of(device, &routes))).collect();

    Solution { routes, own_pins, pins: work.basis, contributors: work.contributors, bgp_paths: work.bgp_paths }
}

impl<'a> Work<'a> {
    fn gather_contributors(&mut self) {
        for solution in self.view.catalogue().within(self.entry.prefix).filter_map(|id| self.view.solution(id)) {
            self.basis.add(&solution.pins);
            self.contributors_within.extend(&solution.contributors);
        }
    }

    /// The routes within the prefix that one router has in one protocol.
    pub fn contributors_of(&self, device: DeviceId, protocol: Protocol) -> impl Iterator<Item = &Contributor> {
        let all = self.contributors_within.iter().copied();
        all.filter(move |contributor| contributor.device == device && contributor.protocol == protocol)
    }

    /// Makes a router's route rest on these links, whichever route it ends up with.
    pub fn pin_for(&mut self, device: DeviceId, links: &Links) {
        self.rivals.entry(device).or_default().push((0, Basis { links: links.clone(), unsettled: None }));
    }

    /// Makes every router's route rest on what this router's does.
    pub fn pin(&mut self, device: DeviceId, routes: &BestRoutes) {
        self.basis.add(&self.rivals_of(device, routes));
        if let Some(route) = routes.get(&device) {
            self.basis.links.union_with(&route.support);
        }
    }

    /// What keeps out the offers that could beat a router's route.
    fn rivals_of(&self, device: DeviceId, routes: &BestRoutes) -> Basis {
        let held = routes.get(&device).map_or(u8::MAX, |route| route.distance);
        let mut basis = Basis::default();
        let rivals = self.rivals.get(&device).into_iter().flatten();
        rivals.filter(|(distance, _)| *distance <= held).for_each(|(_, rival)| basis.add(rival));
        basis
    }

    /// Runs the protocols on what the exporters hold, until that no longer changes. All routers move at once, so a race
    /// between two of them shows as a round that never settles.
    fn exchange(&mut self, internal: &BestRoutes, carriers: &Carriers) -> BestRoutes {
        let exporters = &self.entry.exporters;
        let mut held = internal.clone();
        let mut unsettled = None;
        for _ in 0..MAX_ROUNDS {
            exporters.iter().for_each(|&device| self.pin(device, &held));
            self.contributors.clear();
            let mut next = internal.clone();
            for (protocol, has_internal) in carriers {
                protocol.offer_exchanged(self, &held, has_internal, &mut next);
            }
            let mut changed = exporters.iter().filter(|device| !is_same(held.get(device), next.get(device)));
            unsettled = changed.find_map(|device| next.get(device).or(held.get(device))).map(|route| route.source);
            held = next;
            if unsettled.is_none() {
                break;
            }
        }
        exporters.iter().for_each(|&device| self.pin(device, &held));
        self.basis.unsettled = self.basis.unsettled.or(unsettled);
        held
    }
}

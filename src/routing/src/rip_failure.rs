//! What a model of RIP's messages needs to know about one failure: who hears whom, and the routes before and after.

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::{Protocol, Rip, RouteKind, UNREACHABLE};
use samefate_hsa::Source;

use crate::links::{DeviceId, Down};
use crate::plane::ControlPlane;
use crate::protocols::rip::{INFINITY, Update, is_announced_subnet, processes};
use crate::solver::{Adjacency, Converged, Hop, Reached, Route};

pub struct Failure<'a> {
    /// The devices that run RIP. Everywhere else here, a router is an index into this list.
    pub routers: Vec<DeviceId>,
    pub feeds: Vec<Feed<'a>>,
    plane: &'a ControlPlane,
    /// The routes before and after the failure.
    states: [Converged<'a>; 2],
}

/// One router's updates to one neighbour.
pub struct Feed<'a> {
    pub sender: usize,
    pub listener: usize,
    /// The sender's interface, then the listener's.
    pub interfaces: [usize; 2],
    pub split_horizon: bool,
    pub is_cut: bool,
    update: Update<'a>,
}

/// A router that is attached to the prefix has metric 0, and one with no route has 16.
#[derive(Clone, PartialEq)]
pub struct Held {
    pub metric: u32,
    pub next_hops: Vec<usize>,
}

/// Something that bears on a prefix, besides plain hop counts and split horizon.
pub struct Obstacle {
    pub device: DeviceId,
    pub feature: Feature,
    pub source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    Filter,
    Offset,
    Summary,
    Redistribution,
    OtherRoute,
    ParallelLinks,
    TooManyPaths,
    Unsettled,
}

impl<'a> Failure<'a> {
    pub fn new(plane: &'a ControlPlane, down: &Down) -> Failure<'a> {
        let routers = processes(&plane.solver.routers).map(|(device, _)| device).collect_vec();
        let states = [Down::default(), down.clone()].map(|down| plane.converge(down, false));
        let feed = |sender: usize, adjacency: &'a Adjacency| {
            let works = |state| adjacency.extend(&Reached::default(), 1, state).is_some();
            let update = Update::new(&plane.solver.routers, routers[sender], adjacency)?;
            works(&states[0]).then_some(())?;
            Some(Feed {
                sender,
                listener: routers.binary_search(&adjacency.device).ok().filter(|&listener| listener != sender)?,
                interfaces: [update.sending.interface, adjacency.interface],
                split_horizon: update.sending.split_horizon,
                is_cut: !works(&states[1]),
                update,
            })
        };
        let rip = plane.solver.dynamic_protocols().find(|(id, _)| *id == Protocol::Rip);
        let adjacencies = rip.map_or(&[][..], |(_, rip)| rip.adjacencies());
        let all = (0..routers.len()).flat_map(|at| adjacencies[routers[at]].iter().map(move |way| (at, way)));
        let feeds = all.filter_map(|(sender, adjacency)| feed(sender, adjacency)).collect();
        Failure { routers, feeds, plane, states }
    }

    fn rips(&self) -> impl Iterator<Item = (usize, (DeviceId, &'a Rip))> {
        processes(&self.plane.solver.routers).enumerate()
    }

    /// Each router's route before and after. Returns `None` if RIP doesn't carry the prefix, or the failure changes no
    /// route to it: tables that are converged as they stand cause no further change.
    pub fn change(&self, prefix: Ipv4Net) -> Result<Option<[Vec<Held>; 2]>, Obstacle> {
        let mut tables = [(); 2].map(|()| vec![None; self.routers.len()]);
        for (state, table) in self.states.iter().zip(&mut tables) {
            let visited = state.visit(prefix, |device, route| {
                self.routers.binary_search(&device).into_iter().for_each(|at| table[at] = Some(route.clone()));
            });
            if let (Err(source), Some(&device)) = (visited, self.routers.first()) {
                return Err(Obstacle { device, feature: Feature::Unsettled, source });
            }
        }
        let essence =
            |route: &Option<Route>| route.as_ref().map(|route| (route.kind, route.metric, route.hops.clone()));
        let is_carried = tables.iter().flatten().flatten().any(|route| route.kind == RouteKind::Rip)
            || self.rips().flat_map(|(_, (_, rip))| &rip.interfaces).any(|own| own.prefixes.contains(&prefix));
        if !is_carried || tables[0].iter().map(essence).eq(tables[1].iter().map(essence)) {
            return Ok(None);
        }
        self.is_plain(prefix)?;
        let held = |table: &[Option<Route>]| -> Result<Vec<Held>, Obstacle> {
            self.rips().map(|(at, (_, rip))| self.held(at, rip, prefix, table[at].as_ref())).collect()
        };
        Ok(Some([held(&tables[0])?, held(&tables[1])?]))
    }

    fn held(&self, at: usize, rip: &Rip, prefix: Ipv4Net, route: Option<&Route>) -> Result<Held, Obstacle> {
        let Some(route) = route else { return Ok(Held { metric: INFINITY, next_hops: vec![] }) };
        let is_used = |Feed { listener, update: Update { adjacency, .. }, .. }: &&Feed| {
            *listener == at && route.hops.contains(&Hop::Neighbour(adjacency.interface, adjacency.next_hop))
        };
        let obstacle = |feature, source| Err(Obstacle { device: self.routers[at], feature, source });
        let senders = self.feeds.iter().filter(is_used).map(|feed| feed.sender);
        match route.kind {
            _ if is_announced_subnet(rip, prefix, route) => Ok(Held { metric: 0, next_hops: vec![] }),
            RouteKind::Rip if route.spare > 0 => obstacle(Feature::TooManyPaths, rip.source),
            RouteKind::Rip => Ok(Held { metric: route.metric, next_hops: senders.collect() }),
            _ if !rip.redistributions.is_empty() => obstacle(Feature::Redistribution, rip.source),
            _ => obstacle(Feature::OtherRoute, route.source),
        }
    }

    /// Looks for what could act between the two converged states, even if it shows in neither.
    fn is_plain(&self, prefix: Ipv4Net) -> Result<(), Obstacle> {
        let obstacle = |at: usize, feature| {
            let device = self.routers[at];
            let source = self.plane.settings(device).rip.as_ref().map(|rip| rip.source).unwrap_or_default();
            Err(Obstacle { device, feature, source })
        };
        for (at, (device, rip)) in self.rips() {
            if let Some(route) = self.plane.settings(device).statics.iter().find(|route| route.prefix == prefix) {
                return Err(Obstacle { device, feature: Feature::OtherRoute, source: route.source });
            }
            let imports_protocol = rip.redistributions.iter().any(|taken| taken.from.protocol().is_some());
            if imports_protocol || rip.originates_default && prefix.prefix_len() == 0 {
                return obstacle(at, Feature::Redistribution);
            }
            if rip.distance == UNREACHABLE {
                return obstacle(at, Feature::Filter);
            }
        }
        if let Some(feed) = self.feeds.iter().duplicates_by(|feed| (feed.sender, feed.listener)).next() {
            return obstacle(feed.sender, Feature::ParallelLinks);
        }
        let has_parts = self.plane.prefixes().any(|part| part != prefix && prefix.contains(&part));
        for feed in &self.feeds {
            let update = &feed.update;
            if update.hides(prefix) || has_parts && update.summarises(prefix) {
                return obstacle(feed.sender, Feature::Summary);
            }
            if (0..INFINITY - 1).any(|metric| update.received(prefix, metric, 0) != Some(metric + 1)) {
                let feature = if update.received(prefix, 0, 0).is_some() { Feature::Offset } else { Feature::Filter };
                return obstacle(if update.sending.export.is_empty() { feed.listener } else { feed.sender }, feature);
            }
        }
        Ok(())
    }
}

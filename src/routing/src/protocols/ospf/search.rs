//! Routes to a subnet or to a boundary router.

use std::sync::{Arc, OnceLock};

use ipnet::Ipv4Net;
use samefate_device::routing::{Ospf, RouteKind, Summary};

use super::borders::Borders;
use super::focus::{Corridor, Tree};
use super::graph::{BACKBONE, Graph};
use super::virtual_links::Virtual;
use crate::links::{DeviceId, Links};
use crate::solver::{Adjacency, Converged, Hop, Reached, shortest};

/// A route of this cost is unreachable.
pub const INFINITY: u32 = 0xff_ffff;

/// The graph, and what all prefixes share in one state of the links.
pub struct Cache {
    pub graph: Arc<Graph>,
    pub(super) borders: OnceLock<Borders>,
    /// The way through its transit area of each virtual link that is up.
    virtual_ways: OnceLock<Vec<Option<Reached>>>,
    /// For each instance, the routes to it as a boundary router.
    boundaries: Vec<OnceLock<Routes>>,
    /// The members that belong to the routers in focus, and the tree of each.
    trees: OnceLock<(Vec<usize>, Vec<Tree>)>,
}

#[derive(Clone)]
pub struct Found {
    pub reached: Reached,
    pub area: u32,
    pub kind: RouteKind,
}

#[derive(Default)]
pub struct Routes {
    pub by_instance: Vec<Option<Found>>,
    /// The border routers at which the target is an active range.
    pub ranges: Vec<(usize, Summary)>,
    pub pins: Links,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Subnet(Ipv4Net),
    Boundary(usize),
}

pub type ByMember = Vec<Option<Reached>>;

pub struct Search<'a> {
    pub cache: &'a Cache,
    pub graph: &'a Graph,
    pub state: &'a Converged<'a>,
    pub target: Target,
}

fn cost_through(_: usize, beyond: &Reached, by: &Adjacency) -> Option<u32> {
    beyond.cost.checked_add(by.cost).filter(|&cost| cost < INFINITY)
}

impl Cache {
    pub fn new(graph: Arc<Graph>) -> Cache {
        let boundaries = graph.instances.iter().map(|_| OnceLock::new()).collect();
        Cache { graph, borders: OnceLock::new(), virtual_ways: OnceLock::new(), boundaries, trees: OnceLock::new() }
    }

    pub fn routes_to_boundary(&self, state: &Converged, instance: usize) -> &Routes {
        let search = Search { cache: self, graph: &self.graph, state, target: Target::Boundary(instance) };
        self.boundaries[instance].get_or_init(|| search.run())
    }
}

impl<'a> Search<'a> {
    pub fn to_subnet(cache: &'a Cache, state: &'a Converged<'a>, subnet: Ipv4Net) -> Search<'a> {
        Search { cache, graph: &cache.graph, state, target: Target::Subnet(subnet) }
    }

    pub fn run(&self) -> Routes {
        let mut within = self.spread(self.origins());
        let instances = 0..self.graph.instances.len();
        let by_instance = instances.map(|instance| self.best(instance, &mut within, RouteKind::OspfIntra)).collect();
        let mut routes = Routes { by_instance, ..Routes::default() };
        let borders = self.borders();
        if !borders.instances.is_empty() {
            self.cross_borders(borders, &mut routes);
        }
        routes
    }

    /// Finds the routes of these routers' members alone. No router may be in two areas.
    pub fn run_in_focus(&self, focus: &[DeviceId]) -> Vec<(usize, Reached)> {
        let (graph, state) = (self.graph, self.state);
        let (roots, trees) = self.cache.trees.get_or_init(|| {
            let roots = (0..graph.members.len()).filter(|&member| focus.contains(&graph.instance_of(member).device));
            roots.map(|root| (root, Tree::new(root, &graph.adjacencies, state))).unzip()
        });
        let origins = self.origins();
        let Corridor { members, adjacencies } = Corridor::new(trees, &origins, &graph.adjacencies);
        let renumber = |(member, origin)| Some((members.binary_search(&member).ok()?, origin));
        let all = shortest(&adjacencies, origins.into_iter().filter_map(renumber), state, cost_through);
        let in_focus = members.into_iter().zip(all).filter(|(member, _)| roots.contains(member));
        in_focus.filter_map(|(member, reached)| Some((member, reached?))).collect()
    }

    pub fn settings(&self, instance: usize) -> &'a Ospf {
        self.graph.instances[instance].settings(self.state.routers())
    }

    /// An instance's members, each with its area.
    pub fn members(&self, instance: usize) -> impl Iterator<Item = (usize, u32)> {
        self.graph.instances[instance].members.clone().map(|member| (member, self.graph.members[member].area))
    }

    /// The cheapest paths of each member of the origins' areas. The list is empty if there is no origin.
    pub fn spread(&self, origins: Vec<(usize, Reached)>) -> ByMember {
        let search = |origins| shortest(&self.graph.adjacencies, origins, self.state, cost_through);
        let is_in_backbone = |&(member, _): &(usize, Reached)| self.graph.members[member].area == BACKBONE;
        if origins.is_empty() {
            return vec![];
        } else if self.graph.virtual_links.is_empty() || !origins.iter().any(is_in_backbone) {
            return search(origins);
        }
        // Each round takes the paths over one more virtual link.
        let (links, mut all, mut crossed) = (self.virtual_links(), search(origins.clone()), vec![]);
        for _ in &links {
            let cross = |(link, way): &(&Virtual, &Reached)| {
                let (mut near, far) = ((*way).clone(), all[link.in_backbone[1]].as_ref()?);
                near.cost = far.cost.checked_add(way.cost).filter(|&cost| cost < INFINITY)?;
                near.support.union_with(&far.support);
                Some((link.in_backbone[0], near))
            };
            let next: Vec<_> = links.iter().filter_map(cross).collect();
            if next == crossed {
                break;
            }
            (all, crossed) = (search([&origins[..], &next].concat()), next);
        }
        all
    }

    /// The cheapest paths to one member, within its area.
    pub fn to_member(&self, member: usize) -> ByMember {
        self.spread(vec![(member, Reached::default())])
    }

    /// The virtual links that are up, each with the way to its far end.
    pub fn virtual_links(&self) -> Vec<(&'a Virtual, &'a Reached)> {
        let ways = self.cache.virtual_ways.get_or_init(|| {
            let way =
                |[near, far]: [usize; 2]| self.to_member(far).swap_remove(near).filter(|way| way.cost < Ospf::MAX_COST);
            let both = |&Virtual { in_transit: [near, far], .. }| way([far, near]).and(way([near, far]));
            self.graph.virtual_links.iter().map(both).collect()
        });
        self.graph.virtual_links.iter().zip(ways).filter_map(|(link, way)| Some((link, way.as_ref()?))).collect()
    }

    /// The links to a neighbour on an interface whose subnet is dear only while it has one, if it has one.
    pub fn drained_neighbour(&self, (member, index): (usize, usize)) -> Option<Links> {
        let ospf = self.settings(self.graph.members[member].instance);
        if ospf.max_metric.is_none() || ospf.interfaces[index].is_point_to_point {
            return None;
        }
        let mut heard = self.graph.adjacencies[member].iter().filter(|adjacency| adjacency.settings[1] == index);
        heard.find_map(|adjacency| adjacency.support(&Links::new(), self.state))
    }

    /// The members that reach the target without any neighbour.
    fn origins(&self) -> Vec<(usize, Reached)> {
        match self.target {
            Target::Subnet(subnet) => self.stubs(subnet).collect(),
            Target::Boundary(instance) => {
                let ospf = self.settings(instance);
                let open = self.members(instance).filter(|&(_, area)| ospf.takes_externals(area));
                open.map(|(member, _)| (member, Reached::default())).collect()
            }
        }
    }

    pub fn stubs(&self, subnet: Ipv4Net) -> impl Iterator<Item = (usize, Reached)> {
        self.graph.stubs.get(&subnet).into_iter().flatten().filter_map(move |&(member, index)| {
            let instance = self.graph.instance_of(member);
            let ospf = instance.settings(self.state.routers());
            let stub = &ospf.interfaces[index];
            let is_primary = stub.prefixes.first() == Some(&subnet);
            let is_drained = ospf.max_metric.is_some_and(|drain| drain.covers_stubs)
                || is_primary && self.drained_neighbour((member, index)).is_some();
            let cost = match () {
                () if is_drained => Ospf::MAX_COST,
                () if is_primary && stub.is_multipoint => 0,
                () => stub.cost,
            };
            let support = self.state.keeping_up((instance.device, stub.interface))?;
            Some((member, Reached { cost, hops: vec![Hop::Attached(stub.interface)], support, tag: 0 }))
        })
    }

    /// Takes the cheapest of what an instance's members have.
    pub fn best(&self, instance: usize, by_member: &mut ByMember, kind: RouteKind) -> Option<Found> {
        let (mut best, mut best_area) = (None, BACKBONE);
        for (member, area) in self.members(instance) {
            let Some(reached) = by_member.get_mut(member).and_then(Option::take) else { continue };
            // A summary with no hop is the instance's own.
            if (kind == RouteKind::OspfIntra || !reached.hops.is_empty()) && reached.merge_into(&mut best) {
                best_area = area;
            }
        }
        Some(Found { reached: best?, area: best_area, kind })
    }
}

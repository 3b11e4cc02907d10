//! Routes within an area and between areas, to a subnet or to a boundary router.

use std::sync::{Arc, OnceLock};

use ipnet::Ipv4Net;
use samefate_device::routing::policy::Subject;
use samefate_device::routing::{Ospf, RouteKind, Summary};

use super::focus::{Corridor, Tree};
use super::graph::Graph;
use crate::links::{DeviceId, Links};
use crate::solver::{Adjacency, Converged, Hop, Reached, shortest};

const BACKBONE: u32 = 0;
/// A route of this cost is unreachable.
pub const INFINITY: u32 = 0xff_ffff;

/// The graph, and what all prefixes share in one state of the links.
pub struct Cache {
    pub graph: Arc<Graph>,
    borders: OnceLock<Borders>,
    /// For each instance, the routes to it as a boundary router.
    boundaries: Vec<OnceLock<Routes>>,
    /// The members that belong to the routers in focus, and the tree of each.
    trees: OnceLock<(Vec<usize>, Vec<Tree>)>,
}

/// The instances that are in the backbone and in another area, in one state of the links.
struct Borders {
    /// Each instance is listed with whether it has a neighbour in the backbone.
    instances: Vec<(usize, bool)>,
    pins: Links,
}

#[derive(Clone)]
pub struct Found {
    pub reached: Reached,
    area: u32,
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
enum Target {
    Subnet(Ipv4Net),
    Boundary(usize),
}

type ByMember = Vec<Option<Reached>>;

pub struct Search<'a> {
    cache: &'a Cache,
    graph: &'a Graph,
    state: &'a Converged<'a>,
    target: Target,
}

fn cost_through(_: usize, beyond: &Reached, by: &Adjacency) -> Option<u32> {
    beyond.cost.checked_add(by.cost).filter(|&cost| cost < INFINITY)
}

impl Cache {
    pub fn new(graph: Arc<Graph>) -> Cache {
        let boundaries = graph.instances.iter().map(|_| OnceLock::new()).collect();
        Cache { graph, borders: OnceLock::new(), boundaries, trees: OnceLock::new() }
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
        let borders = self.cache.borders.get_or_init(|| self.borders());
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

    fn settings(&self, instance: usize) -> &Ospf {
        self.graph.instances[instance].settings(self.state.routers())
    }

    /// An instance's members, each with its area.
    fn members(&self, instance: usize) -> impl Iterator<Item = (usize, u32)> {
        self.graph.instances[instance].members.clone().map(|member| (member, self.graph.members[member].area))
    }

    fn spread(&self, origins: Vec<(usize, Reached)>) -> ByMember {
        if origins.is_empty() {
            return vec![];
        }
        shortest(&self.graph.adjacencies, origins, self.state, cost_through)
    }

    /// The members that reach the target without any neighbour.
    fn origins(&self) -> Vec<(usize, Reached)> {
        match self.target {
            Target::Subnet(subnet) => self.stubs(subnet).collect(),
            Target::Boundary(instance) => {
                let ospf = self.settings(instance);
                let open = self.members(instance).filter(|&(_, area)| ospf.stub_cost(area).is_none());
                open.map(|(member, _)| (member, Reached::default())).collect()
            }
        }
    }

    fn stubs(&self, subnet: Ipv4Net) -> impl Iterator<Item = (usize, Reached)> {
        self.graph.stubs.get(&subnet).into_iter().flatten().filter_map(|&(member, index)| {
            let instance = self.graph.instance_of(member);
            let stub = &instance.settings(self.state.routers()).interfaces[index];
            let support = self.state.keeping_up((instance.device, stub.interface))?;
            Some((member, Reached { cost: stub.cost, hops: vec![Hop::Attached(stub.interface)], support, tag: 0 }))
        })
    }

    fn borders(&self) -> Borders {
        let (mut instances, mut pins) = (Vec::new(), Links::new());
        for (index, instance) in self.graph.instances.iter().enumerate().filter(|(_, own)| own.members.len() > 1) {
            let active = |in_backbone: bool| {
                let wanted = self.settings(index).interfaces.iter().filter(|own| (own.area == BACKBONE) == in_backbone);
                let supports = wanted.filter_map(|own| self.state.keeping_up((instance.device, own.interface)));
                supports.min_by_key(|links| links.count_ones(..))
            };
            let (Some(inside), Some(outside)) = (active(true), active(false)) else { continue };
            let mut adjacencies = self.graph.adjacencies[instance.members.start].iter();
            let neighbour = adjacencies.find_map(|adjacency| adjacency.extend(&Reached::default(), 0, self.state));
            pins.union_with(neighbour.as_ref().map_or(&inside, |reached| &reached.support));
            pins.union_with(&outside);
            instances.push((index, neighbour.is_some()));
        }
        Borders { instances, pins }
    }

    /// Takes the cheapest of what an instance's members have.
    fn best(&self, instance: usize, by_member: &mut ByMember, kind: RouteKind) -> Option<Found> {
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

    fn cross_borders(&self, borders: &Borders, routes: &mut Routes) {
        let mut summaries = Vec::new();
        routes.pins = borders.pins.clone();
        for &(border, _) in &borders.instances {
            if let Some(found) = &routes.by_instance[border] {
                routes.pins.union_with(&found.reached.support);
                if !self.is_in_range(border, found.area) {
                    summaries.extend(self.announce(border, found.area, found.reached.cost));
                }
            }
            for (area, range, cost) in self.active_ranges(border, &mut routes.pins) {
                summaries.extend(self.announce(border, area, cost));
                routes.ranges.push((border, range.clone()));
            }
        }
        let (into_backbone, mut into_areas) =
            summaries.into_iter().partition(|&(member, _)| self.graph.members[member].area == BACKBONE);
        let mut in_backbone = self.spread(into_backbone);
        for &(border, _) in borders.instances.iter().filter(|(_, has_backbone)| *has_backbone) {
            if let Some(cost) = self.take_summary(border, &mut in_backbone, routes) {
                into_areas.extend(self.announce(border, BACKBONE, cost));
            }
            routes.by_instance[border].iter().for_each(|found| routes.pins.union_with(&found.reached.support));
        }
        let is_default = self.target == Target::Subnet(Ipv4Net::default());
        if is_default {
            for &(border, _) in &borders.instances {
                into_areas.extend(self.members(border).filter_map(|(member, area)| {
                    Some((member, Reached { cost: self.settings(border).stub_cost(area)?, ..Reached::default() }))
                }));
            }
        }
        let mut heard = self.spread(into_areas);
        heard.resize(self.graph.members.len(), None);
        for (held, reached) in heard.iter_mut().zip(in_backbone).filter(|(_, reached)| reached.is_some()) {
            *held = reached;
        }
        for instance in 0..self.graph.instances.len() {
            let border = borders.instances.binary_search_by_key(&instance, |&(border, _)| border);
            if !border.is_ok_and(|at| borders.instances[at].1 || is_default) {
                self.take_summary(instance, &mut heard, routes);
            }
        }
    }

    /// Gives an instance the route that summaries offer, unless it has a better one. Returns that route's cost.
    fn take_summary(&self, instance: usize, heard: &mut ByMember, routes: &mut Routes) -> Option<u32> {
        let summary = self.best(instance, heard, RouteKind::OspfInter)?;
        let is_nearer = |held: &Found| {
            matches!(self.target, Target::Boundary(_))
                && self.settings(instance).is_rfc1583
                && held.area != summary.area
                && summary.reached.cost < held.reached.cost
        };
        let is_own_range = routes.ranges.iter().any(|&(border, _)| border == instance);
        let wins = !is_own_range && routes.by_instance[instance].as_ref().is_none_or(is_nearer);
        wins.then(|| routes.by_instance[instance].insert(summary).reached.cost)
    }

    fn is_in_range(&self, border: usize, area: u32) -> bool {
        let Target::Subnet(subnet) = self.target else { return false };
        let mut ranges = self.settings(border).area(area).into_iter().flat_map(|area| &area.ranges);
        ranges.any(|range| range.prefix.contains(&subnet))
    }

    /// The summaries that a border router sends into its other areas, for a route that it has in one.
    fn announce(&self, border: usize, from: u32, cost: u32) -> Vec<(usize, Reached)> {
        let ospf = self.settings(border);
        let may_enter = |area: u32| match self.target {
            Target::Boundary(_) => ospf.stub_cost(area).is_none(),
            Target::Subnet(subnet) => {
                let subject = Subject::bare(subnet, RouteKind::OspfInter);
                ospf.area(from).is_none_or(|from| subject.passes(&from.export))
                    && ospf.area(area).is_none_or(|into| !into.has_no_summaries && subject.passes(&into.import))
            }
        };
        let others = self.members(border).filter(|&(_, area)| area != from && may_enter(area));
        others.map(|(member, _)| (member, Reached { cost, ..Reached::default() })).collect()
    }

    /// The ranges that are the target, and of which the border router reaches a part. Each has its area and its cost.
    fn active_ranges(&self, border: usize, pins: &mut Links) -> Vec<(u32, &Summary, u32)> {
        let Target::Subnet(subnet) = self.target else { return vec![] };
        let ospf = self.settings(border);
        let active = |(member, area): (usize, u32)| {
            let range = ospf.area(area)?.ranges.iter().find(|range| range.prefix == subnet && range.is_announced)?;
            let mut parts = self.parts(range.prefix, area);
            if ospf.is_rfc1583 || range.cost.is_some() {
                parts = vec![parts.concat()];
            }
            let reached = parts.into_iter().filter_map(|stubs| self.spread(stubs).get_mut(member)?.take());
            let dearest = reached.inspect(|part| pins.union_with(&part.support)).map(|part| part.cost).max()?;
            Some((area, range, range.cost.unwrap_or(dearest)))
        };
        self.members(border).filter_map(active).collect()
    }

    /// The origins of each subnet of an area that lies in a range.
    fn parts(&self, range: Ipv4Net, area: u32) -> Vec<Vec<(usize, Reached)>> {
        let catalogue = &self.state.solver.catalogue;
        let ids = catalogue.id(range).into_iter().chain(catalogue.within(range));
        let is_in_area = |&(member, _): &(usize, Reached)| self.graph.members[member].area == area;
        ids.map(|id| self.stubs(catalogue.entries[id].prefix).filter(is_in_area).collect()).collect()
    }
}

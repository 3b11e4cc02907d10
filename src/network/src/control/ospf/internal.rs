//! Routes within an area and between areas, to a subnet or to a boundary router.

use ipnet::Ipv4Net;
use itertools::Itertools;

use super::focus::{Corridor, Tree};
use super::{BACKBONE, INFINITY, Instance};
use crate::control::catalogue::Entry;
use crate::control::converged::Converged;
use crate::control::policy::Subject;
use crate::control::route::{Hop, Kind, Route, Table, offer};
use crate::control::shortest::{Reached, shortest};
use crate::control::solve::Work;
use crate::control::speaker::{Ospf, Summary};
use crate::topology::{DeviceId, Links};

/// The instances that are in the backbone and in another area, in one state of the links.
pub(super) struct Borders {
    /// Each with whether it has a neighbour in the backbone.
    instances: Vec<(usize, bool)>,
    pins: Links,
}

#[derive(Clone)]
pub(super) struct Found {
    pub reached: Reached,
    area: u32,
    kind: Kind,
}

#[derive(Default)]
pub(super) struct Routes {
    /// By instance.
    pub found: Vec<Option<Found>>,
    /// The border routers at which the target is an active range.
    ranges: Vec<(usize, Summary)>,
    pub pins: Links,
}

#[derive(Clone, Copy)]
enum Target<'a> {
    Subnet(&'a Entry),
    Boundary(usize),
}

type ByMember = Vec<Option<Reached>>;

/// Returns whether each instance has such a route, and so takes no external one.
pub fn offer_internal(work: &mut Work, table: &mut Table) -> Vec<bool> {
    let graph = &work.view.plane().ospf;
    let routes = to_subnet(work.view.state, work.entry);
    work.basis.links.union_with(&routes.pins);
    let mut has_route = routes.found.iter().map(Option::is_some).collect_vec();
    for (index, range) in routes.ranges {
        let Instance { device, process, .. } = graph.instances[index];
        let Some(distance) = range.discard else { continue };
        let route = Route::new(Kind::OspfDiscard, distance, vec![Hop::Discard], range.source, Links::new());
        offer(table, device, Route { process, ..route });
        has_route[index] = true;
    }
    table.reserve(routes.found.len());
    for (instance, found) in graph.instances.iter().zip(routes.found) {
        found.into_iter().for_each(|found| install(instance, work, table, found.kind, found.reached));
    }
    has_route
}

/// As [`offer_internal`], but only to these routers. Does nothing, and returns false, if any router is in two areas.
pub fn offer_in_focus(focus: &[DeviceId], work: &mut Work, table: &mut Table) -> bool {
    let (state, graph) = (work.view.state, &work.view.plane().ospf);
    if graph.has_areas_that_meet {
        return false;
    }
    let instance = |member: usize| &graph.instances[graph.members[member].instance];
    let (roots, trees) = state.ospf.trees.get_or_init(|| {
        let roots = (0..graph.members.len()).filter(|&member| focus.contains(&instance(member).device));
        roots.map(|root| (root, Tree::new(root, state))).unzip()
    });
    let origins = Search { state, target: Target::Subnet(work.entry) }.stubs(work.entry);
    let Corridor { members, adjacencies } = Corridor::new(trees, &origins, state);
    let origins = origins.into_iter().filter_map(|(member, it)| Some((members.binary_search(&member).ok()?, it)));
    for (member, reached) in members.iter().zip(shortest(&adjacencies, origins, state, cost_through)) {
        if let Some(reached) = reached.filter(|_| roots.contains(member)) {
            install(instance(*member), work, table, Kind::OspfIntra, reached);
        }
    }
    true
}

fn install(instance: &Instance, work: &mut Work, table: &mut Table, kind: Kind, reached: Reached) {
    // A loopback's /32 is announced from within its subnet, and its router needs no route to it.
    if !reached.hops.iter().any(|hop| matches!(hop, Hop::Attached(_))) {
        instance.install(work, table, kind, reached.cost, reached);
    }
}

fn cost_through(_: usize, beyond: &Reached, by: &super::Adjacency) -> Option<u32> {
    beyond.cost.checked_add(by.cost).filter(|&it| it < INFINITY)
}

pub(super) fn to_subnet(state: &Converged, entry: &Entry) -> Routes {
    Search { state, target: Target::Subnet(entry) }.run()
}

pub(super) fn to_boundary<'a>(state: &'a Converged, instance: usize) -> &'a Routes {
    state.ospf.boundaries[instance].get_or_init(|| Search { state, target: Target::Boundary(instance) }.run())
}

fn borders(state: &Converged) -> Borders {
    let (graph, mut pins) = (&state.plane.ospf, Links::new());
    let mut instances = Vec::new();
    for (index, instance) in graph.instances.iter().enumerate().filter(|(_, it)| it.members.len() > 1) {
        let active = |in_backbone: bool| {
            let interfaces = instance.settings(&state.plane.speakers).interfaces.iter();
            let wanted = interfaces.filter(|it| (it.area == BACKBONE) == in_backbone);
            wanted.filter_map(|it| state.keeping_up(instance.device, it.interface)).min_by_key(|it| it.count_ones(..))
        };
        let (Some(inside), Some(outside)) = (active(true), active(false)) else { continue };
        let mut neighbours = graph.adjacencies[instance.members.start].iter();
        let neighbour = neighbours.find_map(|it| it.extend(&Reached::default(), 0, state));
        pins.union_with(neighbour.as_ref().map_or(&inside, |it| &it.support));
        pins.union_with(&outside);
        instances.push((index, neighbour.is_some()));
    }
    Borders { instances, pins }
}

struct Search<'a> {
    state: &'a Converged<'a>,
    target: Target<'a>,
}

impl Search<'_> {
    fn settings(&self, instance: usize) -> &Ospf {
        self.state.plane.ospf.instances[instance].settings(&self.state.plane.speakers)
    }

    /// An instance's members, each with its area.
    fn members(&self, instance: usize) -> impl Iterator<Item = (usize, u32)> {
        let graph = &self.state.plane.ospf;
        graph.instances[instance].members.clone().map(|member| (member, graph.members[member].area))
    }

    fn spread(&self, origins: Vec<(usize, Reached)>) -> ByMember {
        if origins.is_empty() {
            return vec![];
        }
        shortest(&self.state.plane.ospf.adjacencies, origins, self.state, cost_through)
    }

    fn stubs(&self, entry: &Entry) -> Vec<(usize, Reached)> {
        let graph = &self.state.plane.ospf;
        let stub = |&(member, index): &(usize, usize)| {
            let instance = graph.members[member].instance;
            let stub = &self.settings(instance).interfaces[index];
            let support = self.state.keeping_up(graph.instances[instance].device, stub.interface)?;
            Some((member, Reached { cost: stub.cost, hops: vec![Hop::Attached(stub.interface)], support, tag: 0 }))
        };
        entry.stubs.iter().filter_map(stub).collect()
    }

    fn run(&self) -> Routes {
        let count = self.state.plane.ospf.instances.len();
        let mut within = self.spread(match self.target {
            Target::Subnet(entry) => self.stubs(entry),
            Target::Boundary(instance) => {
                let open =
                    self.members(instance).filter(|&(_, area)| self.settings(instance).stub_cost(area).is_none());
                open.map(|(member, _)| (member, Reached::default())).collect()
            }
        });
        let found = (0..count).map(|instance| self.best(instance, &mut within, Kind::OspfIntra)).collect();
        let mut routes = Routes { found, ..Routes::default() };
        let borders = self.state.ospf.borders.get_or_init(|| borders(self.state));
        if !borders.instances.is_empty() {
            self.cross_borders(borders, &mut routes);
        }
        routes
    }

    /// Takes the cheapest of what an instance's members have.
    fn best(&self, instance: usize, by_member: &mut ByMember, kind: Kind) -> Option<Found> {
        let (mut best, mut best_area) = (None, BACKBONE);
        for (member, area) in self.members(instance) {
            let Some(reached) = by_member.get_mut(member).and_then(Option::take) else { continue };
            // A summary with no hop is the instance's own.
            if (kind == Kind::OspfIntra || !reached.hops.is_empty()) && reached.merge_into(&mut best) {
                best_area = area;
            }
        }
        Some(Found { reached: best?, area: best_area, kind })
    }

    fn cross_borders(&self, borders: &Borders, routes: &mut Routes) {
        let mut summaries = Vec::new();
        routes.pins = borders.pins.clone();
        for &(border, _) in &borders.instances {
            if let Some(found) = &routes.found[border] {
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
        let graph = &self.state.plane.ospf;
        let (into_backbone, mut into_areas) =
            summaries.into_iter().partition(|it| graph.members[it.0].area == BACKBONE);
        let mut in_backbone = self.spread(into_backbone);
        for &(border, _) in borders.instances.iter().filter(|border| border.1) {
            if let Some(cost) = self.take_summary(border, &mut in_backbone, routes) {
                into_areas.extend(self.announce(border, BACKBONE, cost));
            }
            routes.found[border].iter().for_each(|found| routes.pins.union_with(&found.reached.support));
        }
        let is_default = matches!(self.target, Target::Subnet(entry) if entry.prefix.prefix_len() == 0);
        for &(border, _) in borders.instances.iter().filter(|_| is_default) {
            let stubs =
                self.members(border).filter_map(|(it, area)| Some((it, self.settings(border).stub_cost(area)?)));
            into_areas.extend(stubs.map(|(member, cost)| (member, Reached { cost, ..Reached::default() })));
        }
        let mut heard = self.spread(into_areas);
        heard.resize(graph.members.len(), None);
        heard.iter_mut().zip(in_backbone).filter(|it| it.1.is_some()).for_each(|(held, reached)| *held = reached);
        for instance in 0..graph.instances.len() {
            match borders.instances.binary_search_by_key(&instance, |it| it.0).map(|at| borders.instances[at].1) {
                Ok(has_backbone) if has_backbone || is_default => {}
                _ => _ = self.take_summary(instance, &mut heard, routes),
            }
        }
    }

    /// Gives an instance the route that summaries offer, unless it has a better one. Returns that route's cost.
    fn take_summary(&self, instance: usize, heard: &mut ByMember, routes: &mut Routes) -> Option<u32> {
        let summary = self.best(instance, heard, Kind::OspfInter)?;
        let is_nearer = |held: &Found| {
            matches!(self.target, Target::Boundary(_))
                && self.settings(instance).is_rfc1583
                && held.area != summary.area
                && summary.reached.cost < held.reached.cost
        };
        let is_own_range = routes.ranges.iter().any(|range| range.0 == instance);
        let cost = summary.reached.cost;
        let wins = !is_own_range && routes.found[instance].as_ref().is_none_or(is_nearer);
        wins.then(|| routes.found[instance] = Some(summary)).map(|()| cost)
    }

    fn is_in_range(&self, border: usize, area: u32) -> bool {
        let Target::Subnet(entry) = self.target else { return false };
        self.settings(border).area(area).is_some_and(|it| it.ranges.iter().any(|it| it.prefix.contains(&entry.prefix)))
    }

    /// The summaries that a border router sends into its other areas, for a route that it has in one.
    fn announce(&self, border: usize, from: u32, cost: u32) -> Vec<(usize, Reached)> {
        let ospf = self.settings(border);
        let may_enter = |area: u32| match self.target {
            Target::Boundary(_) => ospf.stub_cost(area).is_none(),
            Target::Subnet(entry) => {
                let subject = Subject::bare(entry.prefix, Kind::OspfInter);
                ospf.area(from).is_none_or(|it| subject.passes(&it.export))
                    && ospf.area(area).is_none_or(|it| !it.has_no_summaries && subject.passes(&it.import))
            }
        };
        let others = self.members(border).filter(|&(_, area)| area != from && may_enter(area));
        others.map(|(member, _)| (member, Reached { cost, ..Reached::default() })).collect()
    }

    /// The ranges that are the target, and of which the border router reaches a part. Each has its area and its cost.
    fn active_ranges(&self, border: usize, pins: &mut Links) -> Vec<(u32, &Summary, u32)> {
        let Target::Subnet(entry) = self.target else { return vec![] };
        let ospf = self.settings(border);
        let active = |(member, area): (usize, u32)| {
            let range = ospf.area(area)?.ranges.iter().find(|it| it.prefix == entry.prefix && it.is_announced)?;
            let mut parts = self.parts(range.prefix, area);
            if ospf.is_rfc1583 || range.cost.is_some() {
                parts = vec![parts.concat()];
            }
            let reached = parts.into_iter().filter_map(|stubs| self.spread(stubs).get_mut(member)?.take());
            let dearest = reached.inspect(|it| pins.union_with(&it.support)).map(|it| it.cost).max()?;
            Some((area, range, range.cost.unwrap_or(dearest)))
        };
        self.members(border).filter_map(active).collect()
    }

    /// The origins of each subnet of an area that lies in a range.
    fn parts(&self, range: Ipv4Net, area: u32) -> Vec<Vec<(usize, Reached)>> {
        let (catalogue, graph) = (&self.state.plane.catalogue, &self.state.plane.ospf);
        let ids = catalogue.id(range).into_iter().chain(catalogue.within(range));
        let in_area =
            |id: usize| self.stubs(&catalogue.entries[id]).into_iter().filter(|it| graph.members[it.0].area == area);
        ids.map(|id| in_area(id).collect()).collect()
    }
}

//! What area border routers announce between their areas.

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::policy::Subject;
use samefate_device::routing::{RouteKind, Summary};

use super::graph::BACKBONE;
use super::search::{ByMember, Found, Routes, Search, Target};
use crate::links::Links;
use crate::solver::{Hop, Reached};

/// The instances that are in the backbone and in another area, in one state of the links.
pub struct Borders {
    /// Each instance is listed with whether it has a neighbour in the backbone.
    pub instances: Vec<(usize, bool)>,
    /// The areas that a virtual link crosses.
    transit_areas: Vec<u32>,
    pub pins: Links,
}

impl Borders {
    pub fn has(&self, instance: usize) -> bool {
        self.instances.binary_search_by_key(&instance, |&(border, _)| border).is_ok()
    }
}

impl<'a> Search<'a> {
    pub fn borders(&self) -> &'a Borders {
        self.cache.borders.get_or_init(|| self.find_borders())
    }

    fn find_borders(&self) -> Borders {
        let (mut instances, mut pins) = (Vec::new(), Links::new());
        let virtual_links = self.virtual_links();
        virtual_links.iter().for_each(|(_, way)| pins.union_with(&way.support));
        for (index, instance) in self.graph.instances.iter().enumerate().filter(|(_, own)| own.members.len() > 1) {
            if virtual_links.iter().any(|(link, _)| link.in_backbone[0] == instance.members.start) {
                instances.push((index, true));
                continue;
            }
            let active = |in_backbone: bool| {
                let wanted = self.settings(index).interfaces.iter().filter(|own| (own.area == BACKBONE) == in_backbone);
                let supports = wanted.filter_map(|own| self.state.keeping_up((instance.device, own.interface)));
                supports.min_by_key(|links| links.count_ones(..))
            };
            let (Some(inside), Some(outside)) = (active(true), active(false)) else { continue };
            let mut adjacencies = self.graph.adjacencies[instance.members.start].iter();
            let neighbour = adjacencies.find_map(|adjacency| adjacency.support(&Links::new(), self.state));
            pins.union_with(neighbour.as_ref().unwrap_or(&inside));
            pins.union_with(&outside);
            instances.push((index, neighbour.is_some()));
        }
        let transit_areas =
            virtual_links.iter().map(|(link, _)| self.graph.members[link.in_transit[0]].area).unique().collect();
        Borders { instances, transit_areas, pins }
    }

    pub(super) fn cross_borders(&self, borders: &Borders, routes: &mut Routes) {
        let mut summaries = Vec::new();
        routes.pins = borders.pins.clone();
        for &(border, _) in &borders.instances {
            if let Some(found) = &routes.by_instance[border] {
                routes.pins.union_with(&found.reached.support);
                if found.area != BACKBONE && !self.is_in_range(border, found.area) {
                    summaries.extend(self.announce(border, found.area, found.reached.cost));
                }
            }
            for (area, range, cost) in self.active_ranges(border, &mut routes.pins) {
                // A transit area hears the backbone's subnets one by one.
                let is_exempt = |member: usize| {
                    area == BACKBONE && borders.transit_areas.contains(&self.graph.members[member].area)
                };
                summaries
                    .extend(self.announce(border, area, cost).into_iter().filter(|&(member, _)| !is_exempt(member)));
                routes.ranges.push((border, range.clone()));
            }
        }
        let (into_backbone, mut into_areas): (_, Vec<_>) =
            summaries.into_iter().partition(|&(member, _)| self.graph.members[member].area == BACKBONE);
        let mut in_backbone = self.spread(into_backbone);
        for &(border, _) in borders.instances.iter().filter(|(_, has_backbone)| *has_backbone) {
            self.take_summary(border, &mut in_backbone, routes);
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
        let mut heard = self.leave_backbone(borders, &into_areas, routes);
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

    /// Spreads the backbone's routes, and `others`, through the other areas. A border router that hears of a path as good as
    /// its own in a transit area takes it, and that changes what it announces (RFC 2328, section 16.3).
    fn leave_backbone(&self, borders: &Borders, others: &[(usize, Reached)], routes: &mut Routes) -> ByMember {
        let mut rounds = 0..2 * borders.instances.len();
        loop {
            let announced = borders.instances.iter().flat_map(|&(border, _)| {
                let found = routes.by_instance[border].iter().filter(|found| found.area == BACKBONE);
                found.flat_map(move |found| self.announce_backbone(borders, border, found))
            });
            let mut heard = self.spread(announced.chain(others.iter().cloned()).collect());
            heard.resize(self.graph.members.len(), None);
            let mut has_changed = false;
            for &(border, _) in borders.instances.iter().filter(|_| !borders.transit_areas.is_empty()) {
                let Some(found) = routes.by_instance[border].as_mut().filter(|found| found.area == BACKBONE) else {
                    continue;
                };
                let in_transit = self.members(border).filter(|(_, area)| borders.transit_areas.contains(area));
                for offered in in_transit
                    .filter_map(|(member, _)| heard[member].as_ref())
                    .filter(|offered| !offered.hops.is_empty())
                {
                    let own = &mut found.reached;
                    let has_new_hop = offered.hops.iter().any(|hop| !own.hops.contains(hop));
                    if offered.cost < own.cost || offered.cost == own.cost && has_new_hop {
                        own.hops.retain(|_| offered.cost == own.cost);
                        own.hops.extend_from_slice(&offered.hops);
                        (own.cost, has_changed) = (offered.cost, true);
                    }
                    routes.pins.union_with(&offered.support);
                }
            }
            if !has_changed || rounds.next().is_none() {
                return heard;
            }
        }
    }

    /// The summaries of a route that a border router has from the backbone. None goes into an area that it leads into.
    fn announce_backbone(&self, borders: &Borders, border: usize, found: &Found) -> Vec<(usize, Reached)> {
        let is_hidden = found.kind == RouteKind::OspfIntra && self.is_in_range(border, BACKBONE);
        let leads_into = |area: u32| {
            let mut in_area = self.settings(border).interfaces.iter().filter(|own| own.area == area);
            in_area.any(|own| found.reached.hops.iter().filter_map(Hop::interface).contains(&own.interface))
        };
        let mut summaries = self.announce(border, BACKBONE, found.reached.cost);
        summaries.retain(|&(member, _)| match self.graph.members[member].area {
            area if borders.transit_areas.contains(&area) => !leads_into(area),
            _ => !is_hidden,
        });
        summaries
    }

    /// Gives an instance the route that summaries offer, unless it has a better one.
    fn take_summary(&self, instance: usize, heard: &mut ByMember, routes: &mut Routes) {
        let Some(summary) = self.best(instance, heard, RouteKind::OspfInter) else { return };
        let is_nearer = |held: &Found| {
            matches!(self.target, Target::Boundary(_))
                && self.settings(instance).is_rfc1583
                && held.area != summary.area
                && summary.reached.cost < held.reached.cost
        };
        let is_own_range = routes.ranges.iter().any(|&(border, _)| border == instance);
        if !is_own_range && routes.by_instance[instance].as_ref().is_none_or(is_nearer) {
            routes.by_instance[instance] = Some(summary);
        }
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
            Target::Boundary(_) => ospf.takes_externals(area),
            Target::Subnet(subnet) => {
                let subject = Subject::bare(subnet, RouteKind::OspfInter);
                ospf.area(from).is_none_or(|from| subject.passes(&from.export))
                    && ospf.area(area).is_none_or(|into| !into.has_no_summaries && subject.passes(&into.import))
            }
        };
        let cost = ospf.max_metric.and_then(|drain| drain.summaries).unwrap_or(cost);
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

//! External routes within not-so-stubby areas, and their translation at the border (RFC 3101).

use std::net::Ipv4Addr;

use itertools::Itertools;
use samefate_device::routing::policy::Attributes;
use samefate_device::routing::{Nssa, RouteKind, RouteSource};

use super::external::{Externals, announcement, by_way_of, forwarding_address};
use super::search::Search;
use crate::solver::{BestRoutes, Route, Work};

impl Externals<'_> {
    /// Gives each of an instance's not-so-stubby areas what it `announced` elsewhere, or its default route. `route` is
    /// its router's.
    pub fn flood_areas(
        &mut self,
        work: &mut Work,
        origin: usize,
        route: Option<&Route>,
        announced: Option<Attributes>,
    ) {
        let (graph, routers) = (&*self.cache.graph, work.view.routers());
        if graph.in_nssa.is_empty() || announced.is_none() && !work.entry.is_default() {
            return;
        }
        let search = Search::to_subnet(self.cache, work.view.state, work.entry.prefix);
        let (instance, ospf) = (&graph.instances[origin], search.settings(origin));
        let is_border = search.borders().has(origin);
        work.basis.links.union_with(&search.borders().pins);
        for (member, area) in search.members(origin) {
            let Some(nssa) = ospf.nssa(area) else { continue };
            let announced = match work.entry.is_default() {
                true => {
                    let route =
                        route.filter(|route| route.kind.source(route.process) != RouteSource::Ospf(instance.process));
                    let next_hop = route.and_then(|route| forwarding_address(routers, instance, route));
                    default_route(nssa, next_hop).filter(|_| is_border || route.is_some())
                }
                false if nssa.takes_redistributed && !ospf.redistributions.is_empty() => announced.clone(),
                false => None,
            };
            let Some(mut announced) = announced else { continue };
            let in_area = ospf.interfaces.iter().filter(|own| own.area == area);
            let is_in_area = |address: &Ipv4Addr| {
                in_area.clone().any(|own| routers.facing((instance.device, own.interface), *address).is_some())
            };
            announced.next_hop = announced.next_hop.filter(is_in_area);
            // A router that announces the route to the other areas itself leaves nothing to translate.
            let mut elsewhere = ospf.interfaces.iter().filter(|own| ospf.takes_externals(own.area));
            let elsewhere = elsewhere.find_map(|own| work.view.state.keeping_up((instance.device, own.interface)));
            elsewhere.iter().for_each(|links| work.basis.links.union_with(links));
            let may_leave = elsewhere.is_none() && !is_border;
            if may_leave && announced.next_hop.is_none() {
                let Some(address) = self.own_address(work, member) else { continue };
                announced.next_hop = Some(address);
            }
            self.flood_area(work, &search, member, &announced, may_leave);
        }
    }

    /// The address in its area that a member gives as its forwarding address: a loopback's, or else a stub network's.
    fn own_address(&self, work: &mut Work, member: usize) -> Option<Ipv4Addr> {
        let (graph, routers, state) = (&self.cache.graph, work.view.routers(), work.view.state);
        let (instance, area) = (graph.instance_of(member), graph.members[member].area);
        let ospf = instance.settings(routers);
        let in_area = ospf.interfaces.iter().filter(|own| own.area == area);
        let candidates = in_area.filter_map(|own| {
            let id = (instance.device, own.interface);
            let (address, support) = (routers.addresses(id).next()?.addr(), state.keeping_up(id)?);
            work.basis.links.union_with(&support);
            Some((!routers.interface(id).sockets.is_empty(), own.cost, address))
        });
        let best = candidates.min_set_by_key(|&(has_port, ..)| has_port);
        // Of several, IOS takes the one that came up last. Only among loopbacks of one cost does that change no path.
        if best.len() > 1 && (best[0].0 || !best.iter().map(|&(_, cost, _)| cost).all_equal()) {
            work.basis.unsettled = work.basis.unsettled.or(Some(ospf.source));
        }
        Some(best.last()?.2)
    }

    /// The other members of the area reach the announcing one, and its forwarding address, within the area.
    fn flood_area(&mut self, work: &mut Work, search: &Search, origin: usize, announced: &Attributes, may_leave: bool) {
        let (graph, catalogue) = (search.graph, work.view.catalogue());
        let area = graph.members[origin].area;
        let to_router = search.to_member(origin);
        let within = |id: usize| {
            let stubs = search.stubs(catalogue.entries[id].prefix);
            search.spread(stubs.filter(|&(member, _)| graph.members[member].area == area).collect())
        };
        let covering =
            announced.next_hop.into_iter().flat_map(|address| catalogue.resolving(address)).map(within).collect_vec();
        for &member in graph.in_nssa.iter().filter(|&&member| member != origin) {
            let (Some(mut reached), index) = (to_router[member].clone(), graph.members[member].instance) else {
                continue;
            };
            if let Some(address) = announced.next_hop {
                let Some(found) = covering.iter().find_map(|all| all.get(member)?.as_ref()) else { continue };
                reached = by_way_of(reached, address, found);
            }
            let is_border = search.borders().has(index);
            if is_border {
                work.basis.links.union_with(&reached.support);
            }
            work.pin_for(graph.instances[index].device, &reached.support);
            // Border routers would otherwise send each other the packets that neither has a route for.
            if is_border && work.entry.is_default() && !may_leave {
                continue;
            }
            let choice = self.consider(work, index, [RouteKind::OspfNssa1, RouteKind::OspfNssa2], announced, reached);
            if let Some(choice) = choice.filter(|_| may_leave) {
                choice.translatable.push((area, announced.clone()));
            }
        }
    }

    /// Lets each elected border router announce the route that it has from its area to the other areas.
    pub fn translate(&mut self, work: &mut Work, routes: &mut BestRoutes) {
        let graph = &*self.cache.graph;
        if graph.in_nssa.is_empty() {
            return;
        }
        let search = Search::to_subnet(self.cache, work.view.state, work.entry.prefix);
        let rank = |index: usize| Some((self.best.get(index)?.as_ref()?.rank(), index));
        // The translation of a better route may take the place of a worse one, which is then not translated.
        for (_, border) in search.borders().instances.iter().filter_map(|&(border, _)| rank(border)).sorted() {
            let (instance, ospf) = (&graph.instances[border], search.settings(border));
            let Some(choice) = &self.best[border] else { continue };
            work.basis.links.union_with(&choice.reached.support);
            let mut translatable = choice.translatable.iter();
            let Some((area, announced)) = translatable.find(|(area, _)| is_translator(work, &search, border, *area))
            else {
                continue;
            };
            // Only a route in the table is translated.
            work.pin(instance.device, routes);
            if routes.get(&instance.device).is_some_and(|other| other.distance < ospf.distances[2]) {
                continue;
            }
            let next_hop =
                announced.next_hop.filter(|_| ospf.nssa(*area).is_some_and(|nssa| nssa.keeps_forwarding_address));
            let translated = Attributes { next_hop, ..announced.clone() };
            // The routers that the area's equal announcements lead to differ, and which is translated is not known.
            if choice.translatable.iter().any(|(_, other)| other.next_hop != announced.next_hop) && next_hop.is_some() {
                work.basis.unsettled = work.basis.unsettled.or(Some(ospf.source));
            }
            if let Some(translated) = announcement(work, instance, Some(translated), routes) {
                self.flood(work, border, &translated);
            }
        }
    }
}

fn default_route(nssa: &Nssa, next_hop: Option<Ipv4Addr>) -> Option<Attributes> {
    let default = nssa.default.as_ref()?;
    Some(Attributes { metric: Some(default.metric), is_type_1: default.is_type_1, next_hop, ..Attributes::default() })
}

/// Of the border routers that reach each other in an area, those that always translate do so, or else the highest id.
fn is_translator(work: &mut Work, search: &Search, border: usize, area: u32) -> bool {
    let always = |instance| search.settings(instance).nssa(area).is_some_and(|nssa| nssa.always_translates);
    let Some(member) = search.graph.member_in(border, area).filter(|_| !always(border)) else { return always(border) };
    let (ways, own_id) = (search.to_member(member), search.settings(border).router_id);
    let mut rivals = search
        .borders()
        .instances
        .iter()
        .filter(|&&(other, _)| always(other) || search.settings(other).router_id > own_id);
    let rival = rivals.find_map(|&(other, _)| ways[search.graph.member_in(other, area)?].as_ref());
    rival.inspect(|way| work.basis.links.union_with(&way.support)).is_none()
}

//! The routes of one state of the links, solved as they are asked for.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use ipnet::Ipv4Net;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::routing::policy::Attributes;
use samefate_device::routing::{Gap, MAX_RECURSION, Protocol};
use samefate_hsa::Source;

use super::catalogue::Catalogue;
use super::prefix;
use super::protocol::{Neighbour, RoutingProtocol, Solver};
use super::route::{Basis, BestPath, Hop, PrefixId, Route, Session, Solution};
use crate::links::wiring::TrackedObject;
use crate::links::{DeviceId, Down, InterfaceId, LinkId, Links, Routers};

/// Prefixes that depend on one another settle in a few passes, or never.
const MAX_PASSES: usize = 32;
/// This allows far longer chains of next hops and summaries than a router follows, and fits the stack.
const MAX_DEPTH: usize = 4 * MAX_RECURSION;

/// A prefix whose routes keep changing, and a line that takes part.
pub type Unsettled = (Ipv4Net, Source);

/// What some neighbours outside are taken to announce, besides what is stated. The key is a router, the address of its
/// neighbour, and a prefix.
pub type Supposed = FxHashMap<(DeviceId, Ipv4Addr, Ipv4Net), Attributes>;

pub struct Converged<'a> {
    pub(crate) solver: &'a Solver,
    /// The solver's protocols, with caches for this state.
    pub(super) protocols: Vec<Arc<dyn RoutingProtocol>>,
    down: Down,
    supposed: Supposed,
    /// The links below this id are kept track of.
    tracked: usize,
    solved: Vec<OnceLock<SolvedGroup>>,
    /// The only routers that will be asked about, if that is known.
    focus: Option<Vec<DeviceId>>,
}

struct SolvedGroup {
    solutions: Vec<Arc<Solution>>,
    sessions: BTreeMap<Protocol, Vec<Session>>,
}

/// What the solving of one group can read: the groups before it, and its own last pass.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub state: &'a Converged<'a>,
    group: usize,
    draft: &'a SolvedGroup,
}

/// The way to a next hop.
pub struct Resolved {
    pub hops: Vec<Hop>,
    pub metric: u32,
    pub rests_on: Vec<PrefixId>,
}

impl<'a> Converged<'a> {
    pub(crate) fn new(solver: &'a Solver, down: Down, tracks_links: bool) -> Converged<'a> {
        Converged::assuming(solver, solver.tunnels.resolve(solver, down), tracks_links)
    }

    /// Takes the tunnels to be as `down` has them.
    pub(crate) fn assuming(solver: &'a Solver, down: Down, tracks_links: bool) -> Converged<'a> {
        let for_state = |shared: &Arc<dyn RoutingProtocol>| shared.with_empty_cache().unwrap_or_else(|| shared.clone());
        Converged {
            tracked: if tracks_links { solver.routers.wiring.links().len() } else { 0 },
            solved: solver.catalogue.groups.iter().map(|_| OnceLock::new()).collect(),
            protocols: solver.protocols.iter().map(for_state).collect(),
            focus: None,
            supposed: Supposed::default(),
            solver,
            down,
        }
    }

    /// Changes what neighbours outside are taken to announce, and forgets the routes that may rest on that.
    pub fn suppose(&mut self, supposed: Supposed) {
        let catalogue = &self.solver.catalogue;
        let earlier = std::mem::replace(&mut self.supposed, supposed);
        let prefixes = earlier.keys().chain(self.supposed.keys()).filter_map(|&(.., prefix)| catalogue.id(prefix));
        let groups = prefixes.map(|id| catalogue.places[id].0).collect_vec();
        let read = groups.iter().map(|&group| &catalogue.groups[group]).filter(|group| group.has_dependants);
        let least_depth = read.map(|group| group.depth).min().unwrap_or(usize::MAX);
        for group in catalogue.groups.iter().positions(|group| group.depth > least_depth).chain(groups) {
            self.solved[group].take();
        }
    }

    /// Takes these tracked objects to be down, and the others up.
    pub fn suppose_down(&mut self, objects: Vec<TrackedObject>) {
        if objects != self.down.objects() {
            let fresh = Converged::new(self.solver, self.down.clone().with_objects(objects), self.tracks_links());
            *self = Converged { focus: self.focus.take(), supposed: std::mem::take(&mut self.supposed), ..fresh };
        }
    }

    pub(crate) fn supposed(&self) -> &Supposed {
        &self.supposed
    }

    /// The adjacencies and the sessions that are up, each once.
    pub fn neighbours(&self) -> Vec<(Protocol, DeviceId, Neighbour)> {
        let (routers, mut all) = (self.routers(), Vec::new());
        for (id, protocol) in self.solver.dynamic_protocols() {
            let heard =
                protocol.adjacencies().iter().flatten().map(|own| ((own.device, own.interface), own.peer(routers)));
            let heard = heard.filter(|&(own, peer)| routers.wiring.path_to(own, peer, &self.down).is_some());
            let pairs = heard.map(|(own, peer)| (own.min(peer.id()), own.max(peer.id()))).unique();
            all.extend(pairs.map(|(own, far)| (id, own.0, Neighbour::Router(far.0))));
            let ends = protocol.session_ends(routers);
            let sessions = if ends.is_empty() { &[] } else { self.sessions(id) };
            all.extend(
                ends.into_iter()
                    .zip(sessions)
                    .filter(|(_, session)| session.is_up)
                    .map(|((own, far), _)| (id, own, far)),
            );
        }
        all
    }

    /// Promises that only these devices will be asked about, so that the routes of others need not be kept.
    pub fn focus_on(&mut self, devices: &[DeviceId]) {
        self.focus = Some(devices.iter().flat_map(|&device| self.routers().wiring.siblings(device)).collect());
    }

    /// The only routers whose routes to a group's prefixes will be read, if that is known.
    fn focus(&self, group: usize) -> Option<&[DeviceId]> {
        if self.solver.catalogue.groups[group].has_dependants { None } else { self.focus.as_deref() }
    }

    pub fn down(&self) -> &Down {
        &self.down
    }

    /// The gap of a tunnel that may not work in this state, though that is not in doubt with every link up.
    pub fn doubtful_tunnel(&self) -> Option<&Gap> {
        self.down.tunnels()?.doubt.as_ref()
    }

    pub fn tracks_links(&self) -> bool {
        self.tracked > 0
    }

    /// Adds links to a set, if they are kept track of.
    pub fn note(&self, set: &mut Links, links: impl IntoIterator<Item = LinkId>) {
        for link in links.into_iter().map(|link| link as usize).filter(|&link| link < self.tracked) {
            set.grow(self.tracked);
            set.insert(link);
        }
    }

    pub(crate) fn routers(&self) -> &'a Routers {
        &self.solver.routers
    }

    /// The links that keep an interface up, or `None` if it is down.
    pub(crate) fn keeping_up(&self, (device, index): InterfaceId) -> Option<Links> {
        let wiring = &self.routers().wiring;
        wiring.node(device).interfaces.get(index)?;
        let mut links = Links::new();
        self.note(&mut links, wiring.keeping_up((device, index), &self.down)?);
        Some(links)
    }

    /// Shows each router's route to a prefix to `visit`, in no order, and keeps them only if other prefixes need them.
    /// The error is the line of a router whose route never settles, or settles in a way that depends on timing.
    pub fn visit(&self, prefix: Ipv4Net, mut visit: impl FnMut(DeviceId, &Route)) -> Result<(), Source> {
        let catalogue = &self.solver.catalogue;
        let Some(id) = catalogue.id(prefix) else { return Ok(()) };
        let (group, place) = catalogue.places[id];
        let solution = if catalogue.groups[group].has_dependants || self.solved[group].get().is_some() {
            self.group(group).solutions[place].clone()
        } else {
            self.solve(group).solutions.swap_remove(place)
        };
        solution.routes.iter().for_each(|(&device, route)| visit(device, route));
        let own = solution.own_pins.values().filter_map(|basis| basis.unsettled);
        solution.pins.unsettled.or(own.min()).map_or(Ok(()), Err)
    }

    /// The routes of a device that an address in a range could match, and the first prefix among them, or among those
    /// that it lacks, that doesn't settle. Adds the links that they rest on to `used`.
    pub fn routes_to(
        &self,
        device: DeviceId,
        addresses: &RangeInclusive<u32>,
        used: &mut Links,
    ) -> (Vec<(Ipv4Net, &Route)>, Option<Unsettled>) {
        let catalogue = &self.solver.catalogue;
        if let Some(tunnels) = self.down.tunnels().filter(|_| self.tracks_links()) {
            used.union_with(&tunnels.links);
        }
        let (low, high) = (*addresses.start(), *addresses.end());
        let hull = Ipv4Net::new(low.into(), (low ^ high).leading_zeros() as u8).unwrap_or_default().trunc();
        let (mut routes, mut unsettled) = (Vec::new(), None);
        let mut take = |id: PrefixId| {
            let (prefix, (group, place)) = (catalogue.entries[id].prefix, catalogue.places[id]);
            let solution = &self.group(group).solutions[place];
            unsettled = unsettled.or(solution.add_support(device, used).map(|source| (prefix, source)));
            solution.routes.get(&device).map(|route| routes.push((prefix, route))).is_some()
        };
        let overlaps = |prefix: Ipv4Net| prefix.addr().to_bits() <= high && low <= prefix.broadcast().to_bits();
        catalogue.within(hull).filter(|&id| overlaps(catalogue.entries[id].prefix)).for_each(|id| _ = take(id));
        catalogue.covering(hull).any(take);
        (routes, unsettled)
    }

    /// The best BGP path of a router that has a neighbour outside the snapshot. Adds the links that it rests on to
    /// `used`. The error is a line of a route that doesn't settle.
    pub fn bgp_best(&self, device: DeviceId, prefix: Ipv4Net, used: &mut Links) -> Result<Option<&BestPath>, Source> {
        let catalogue = &self.solver.catalogue;
        let Some((group, place)) = catalogue.id(prefix).map(|id| catalogue.places[id]) else { return Ok(None) };
        let solution = &self.group(group).solutions[place];
        solution.add_support(device, used).map_or(Ok(solution.bgp_paths.get(&device)), Err)
    }

    pub(crate) fn sessions(&self, protocol: Protocol) -> &[Session] {
        let catalogue = &self.solver.catalogue;
        self.group(catalogue.places[catalogue.sessions_id()].0).sessions(protocol)
    }

    fn group(&self, index: usize) -> &SolvedGroup {
        self.solved[index].get_or_init(|| {
            let mut solved = self.solve(index);
            if let Some(focus) = self.focus(index) {
                for solution in solved.solutions.iter_mut().map(Arc::make_mut) {
                    solution.routes = focus.iter().filter_map(|device| solution.routes.remove_entry(device)).collect();
                }
            }
            solved
        })
    }

    fn solve(&self, index: usize) -> SolvedGroup {
        let group = &self.solver.catalogue.groups[index];
        let solutions = group.members.iter().map(|_| Arc::default()).collect();
        let mut draft = SolvedGroup { solutions, sessions: BTreeMap::new() };
        let mut pins = Links::new();
        let mut unsettled = Some(Source::implied("routes rest on too long a chain of other routes"));
        let passes = if group.depth <= MAX_DEPTH { MAX_PASSES } else { 0 };
        for _ in 0..passes {
            unsettled = self.pass(index, &mut draft, &mut pins);
            if group.members.len() == 1 {
                return draft;
            }
            if unsettled.is_none() {
                break;
            }
        }
        // Where a pass feeds the next, the result rests on all that any pass looked up.
        let basis = Basis { links: pins, unsettled };
        draft.solutions.iter_mut().for_each(|solution| Arc::make_mut(solution).pins.add(&basis));
        draft.sessions.values_mut().flatten().for_each(|session| session.basis.add(&basis));
        draft
    }

    /// Solves each member of a group once, and returns the line of the first route or session that changed.
    fn pass(&self, group: usize, draft: &mut SolvedGroup, pins: &mut Links) -> Option<Source> {
        let members = &self.solver.catalogue.groups[group].members;
        let mut changed = None;
        for (place, &id) in members.iter().enumerate() {
            if id == self.solver.catalogue.sessions_id() {
                for (id, protocol) in self.solver.dynamic_protocols() {
                    let (new, old) = (protocol.sessions(View { state: self, group, draft }), draft.sessions(id));
                    for (index, session) in new.iter().enumerate() {
                        if old.get(index).is_none_or(|old| old.is_up != session.is_up) {
                            changed.get_or_insert(session.source);
                        }
                        pins.union_with(&session.basis.links);
                    }
                    draft.sessions.insert(id, new);
                }
                continue;
            }
            let (new, old) = (prefix::solve(View { state: self, group, draft }, id), &draft.solutions[place]);
            if members.len() > 1 {
                if changed.is_none() && !new.is_same_as(old) {
                    let lines = new.routes.values().chain(old.routes.values()).map(|route| route.source);
                    changed = Some(lines.min().unwrap_or_default());
                }
                new.own_pins.values().chain([&new.pins]).for_each(|basis| pins.union_with(&basis.links));
            }
            draft.solutions[place] = Arc::new(new);
        }
        changed
    }
}

impl SolvedGroup {
    fn sessions(&self, protocol: Protocol) -> &[Session] {
        self.sessions.get(&protocol).map_or(&[], Vec::as_slice)
    }
}

impl<'a> View<'a> {
    pub fn routers(self) -> &'a Routers {
        self.state.routers()
    }

    pub fn catalogue(self) -> &'a Catalogue {
        &self.state.solver.catalogue
    }

    pub fn focus(self) -> Option<&'a [DeviceId]> {
        self.state.focus(self.group)
    }

    /// Returns `None` for a later group. It can't matter, and asking for it could ask for this one again.
    fn solved(self, id: PrefixId) -> Option<&'a SolvedGroup> {
        match self.catalogue().places[id].0 {
            group if group == self.group => Some(self.draft),
            group => (group < self.group).then(|| self.state.group(group)),
        }
    }

    pub fn solution(self, id: PrefixId) -> Option<&'a Solution> {
        Some(&self.solved(id)?.solutions[self.catalogue().places[id].1])
    }

    /// The list is empty until the first pass has come to the sessions.
    pub fn sessions(self, protocol: Protocol) -> &'a [Session] {
        self.solved(self.catalogue().sessions_id()).map_or(&[], |solved| solved.sessions(protocol))
    }

    /// A router's route to a prefix. Adds what that route, or its absence, rests on to `basis`.
    pub fn route(self, device: DeviceId, id: PrefixId, basis: &mut Basis) -> Option<&'a Route> {
        let solution = self.solution(id)?;
        basis.unsettled = basis.unsettled.or(solution.add_support(device, &mut basis.links));
        solution.routes.get(&device)
    }

    /// A router's longest route to an address. It is not the route to `avoided`, and doesn't rest on that route.
    pub fn lookup(
        self,
        device: DeviceId,
        address: Ipv4Addr,
        avoided: Option<PrefixId>,
        may_use_default: bool,
        basis: &mut Basis,
    ) -> Option<(PrefixId, &'a Route)> {
        let catalogue = self.catalogue();
        let is_usable =
            |&id: &PrefixId| Some(id) != avoided && (may_use_default || !catalogue.entries[id].is_default());
        catalogue.covering(address.into()).filter(is_usable).find_map(|id| {
            let route = self.route(device, id, basis)?;
            avoided.is_none_or(|avoided| !route.rests_on.contains(&avoided)).then_some((id, route))
        })
    }

    /// Resolves the next hop of a route to `prefix`. It resolves through that prefix only by the route `own`, which
    /// must hold the address.
    pub fn resolve(
        self,
        device: DeviceId,
        address: Ipv4Addr,
        (prefix, own): (PrefixId, Option<&Route>),
        may_use_default: bool,
        basis: &mut Basis,
    ) -> Option<Resolved> {
        let length = |id: PrefixId| self.catalogue().entries[id].prefix.prefix_len();
        let own = own.filter(|_| may_use_default || length(prefix) > 0).map(|route| (prefix, route));
        let other = self.lookup(device, address, Some(prefix), may_use_default, basis);
        let (id, route) = own.into_iter().chain(other).max_by_key(|&(id, _)| length(id))?;
        let mut exits = route.hops.iter().filter_map(Hop::interface);
        let is_own = exits.any(|&index| self.routers().interface((device, index)).owns(address.into()));
        if is_own || route.rests_on.len() >= MAX_RECURSION {
            return None;
        }
        Some(Resolved {
            hops: route.hops.iter().filter_map(|hop| hop.towards(address.into())).collect(),
            metric: route.metric,
            rests_on: route.rests_on.iter().copied().chain([id]).unique().collect(),
        })
    }
}

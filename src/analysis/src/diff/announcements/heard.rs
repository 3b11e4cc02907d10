//! The routes that exist in one state of the links, and what a neighbour hears of them on each side.

use std::collections::{BTreeMap, HashSet};
use std::net::Ipv4Addr;

use indexmap::IndexMap;
use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::interface::Direction;
use samefate_device::routing::RouteKind;
use samefate_device::routing::policy::{Attributes, PolicyChain};
use samefate_network::LinkState;
use samefate_network::topology::Links;
use samefate_routing::policies::sessions::BgpSession;
use samefate_routing::policies::{Announcement, PrefixSet};

use super::answer::AnnouncementChange;
use super::policies::edits;
use super::sessions::SessionPair;
use crate::diff::network::{Networks, States, UsedLinks};

const KINDS: [RouteKind; 3] = [RouteKind::Ebgp, RouteKind::Ibgp, RouteKind::Aggregate];

/// The prefixes that a neighbour hears differently.
#[derive(Default)]
pub(super) struct Heard {
    changed: Vec<Changed>,
    /// The router's routes changed, and the neighbour may hear more or less of them than the chains say.
    pub is_doubtful: bool,
}

struct Changed {
    prefix: Ipv4Net,
    /// The route that each side's router holds, and what the neighbour hears of it.
    held: [Option<Announcement>; 2],
    heard: [Option<Attributes>; 2],
    /// The side whose route shows the whole change, when it is put through the policies of both.
    explained_by: Option<usize>,
    /// The route is one that a neighbour outside is only supposed to announce.
    is_supposed: bool,
}

/// What one end does to each kind of route. It is empty if the session is down.
struct Exports(BTreeMap<RouteKind, PolicyChain>);

impl Exports {
    fn of(end: Option<&BgpSession>) -> Exports {
        Exports(end.into_iter().flat_map(|end| KINDS.map(|kind| (kind, end.export(kind)))).collect())
    }

    fn send(&self, route: &Announcement) -> Option<Attributes> {
        route.through(self.0.get(&route.kind)?)
    }
}

/// The best routes that BGP's rules let the router offer on this session. One that doesn't settle is `None`.
fn offered(state: &LinkState, end: &BgpSession, used: &mut Links) -> BTreeMap<Ipv4Net, Option<Announcement>> {
    let offer = |prefix| {
        let Ok(mut route) = state.routes.offered_on(end, prefix, used).transpose()? else {
            return Some((prefix, None));
        };
        let next_hop = &mut route.attributes.next_hop;
        *next_hop = if end.is_external() {
            next_hop.filter(|_| end.tests_next_hop())
        } else {
            next_hop.or(Some(Ipv4Addr::UNSPECIFIED))
        };
        // These never leave the router, and no policy of a session reads them.
        (route.attributes.weight, route.attributes.tag) = (0, 0);
        Some((prefix, Some(route)))
    };
    state.network.plane.bgp_prefixes().filter_map(offer).collect()
}

/// The routes that a user says a neighbour announces. Returns `None` if nobody has said.
pub(super) fn stated(networks: &Networks, pair: &SessionPair) -> Option<Vec<Announcement>> {
    let (side, end) = pair.live().into_iter().enumerate().filter_map(|(side, end)| Some((side, end?))).next_back()?;
    let mut peers = networks.sides[side].plane.settings(end.router).outside_peers.iter();
    let peer = peers.find(|peer| peer.address == end.neighbour.address && peer.supposed.is_none())?;
    let announcement = |(prefix, attributes): &(Ipv4Net, Attributes)| {
        let mut attributes = Attributes { local_preference: end.plain_import().local_preference, ..attributes.clone() };
        if end.is_external() && attributes.as_path.first() != Some(&end.neighbour.asn) {
            attributes.as_path.insert(0, end.neighbour.asn);
        }
        Announcement { prefix: *prefix, kind: end.kind(), attributes }
    };
    Some(peer.announces.iter().map(announcement).collect())
}

impl Heard {
    pub fn new(networks: &Networks, states: &States, pair: &SessionPair, used: &mut UsedLinks) -> Heard {
        let live = pair.live();
        if !pair.is_outside() || networks.edited.is_some() && live[0].is_some() == live[1].is_some() {
            return Heard::default();
        }
        let held =
            [0, 1].map(|side| live[side].map(|end| offered(&states[side], end, &mut used[side])).unwrap_or_default());
        let mut changed = Vec::from_iter(conditional_default(states, pair, used));
        let is_doubtful = held[0] != held[1] && live.iter().flatten().any(|end| end.has_exceptions());
        let is_set_alike = matches!(live, [Some(old), Some(new)] if old.is_set_like(new));
        if is_doubtful || pair.has_new_exceptions() || is_set_alike && held[0] == held[1] {
            return Heard { changed, is_doubtful };
        }
        let apart = live.iter().flatten().find_map(|end| end.originated_default()).map(|(prefix, _)| prefix);
        let (exports, supposed) = (live.map(Exports::of), supposed_prefixes(networks));
        let compare = |&prefix: &Ipv4Net| {
            let held = held.each_ref().map(|all| all.get(&prefix).cloned());
            // The comparison of packets has a doubt about such a prefix.
            if held.contains(&Some(None)) {
                return None;
            }
            let held = held.map(Option::flatten);
            let heard = [0, 1].map(|side| exports[side].send(held[side].as_ref()?));
            let explains = |&side: &usize| {
                held[side].as_ref().is_some_and(|route| exports.each_ref().map(|own| own.send(route)) == heard)
            };
            let explained_by = [1, 0].into_iter().find(explains);
            let is_supposed =
                supposed.contains(&prefix) && held.iter().flatten().any(|route| route.kind != RouteKind::Aggregate);
            (heard[0] != heard[1] && Some(prefix) != apart).then_some(Changed {
                prefix,
                held,
                heard,
                explained_by,
                is_supposed,
            })
        };
        changed.extend(held[0].keys().merge(held[1].keys()).dedup().filter_map(compare));
        Heard { changed, is_doubtful }
    }

    /// The routes for which a changed policy explains what is heard.
    pub fn explained(&self) -> Vec<Announcement> {
        self.changed
            .iter()
            .filter(|own| !own.is_supposed)
            .filter_map(|own| own.held[own.explained_by?].clone())
            .collect()
    }

    /// The prefixes for which the router also holds another route than it did.
    pub fn moved(&self) -> impl Iterator<Item = Ipv4Net> {
        self.changed.iter().filter(|own| own.held[0] != own.held[1]).map(|own| own.prefix)
    }

    /// The changes that come of the routes that the router holds, with one for all the prefixes that change alike.
    pub fn unexplained(&self, networks: &Networks, pair: &SessionPair) -> Vec<AnnouncementChange> {
        let mut groups: IndexMap<String, Vec<&Changed>> = IndexMap::new();
        for changed in self.changed.iter().filter(|own| own.explained_by.is_none() && own.is_sure(networks, pair)) {
            groups.entry(format!("{:?}", changed.heard)).or_default().push(changed);
        }
        let change = |all: Vec<&Changed>| {
            let (first, set) = (all.first()?, PrefixSet::of(all.iter().map(|own| own.prefix.into())).ok()?);
            let example = first.held[usize::from(first.heard[1].is_some())].as_ref()?;
            let change = AnnouncementChange::new(pair.name(Direction::Out), set, example, first.heard.clone());
            Some(AnnouncementChange {
                sets: change.after.iter().flat_map(|after| after.by_key()).collect(),
                today: Some(all.iter().filter(|own| !own.is_supposed).map(|own| own.prefix.to_string()).collect()),
                because: edits(networks, pair, Some(first.prefix)),
                ..change
            })
        };
        groups.into_values().filter_map(change).collect()
    }
}

fn supposed_prefixes(networks: &Networks) -> HashSet<Ipv4Net> {
    let settings = networks
        .sides
        .iter()
        .flat_map(|side| (0..side.plane.routers().len()).map(|router| side.plane.settings(router)));
    settings.flat_map(|own| &own.outside_peers).flat_map(|peer| peer.supposed.iter().flatten().copied()).collect()
}

/// The default route of a session that originates one on both sides, if its condition holds on only one.
fn conditional_default(states: &States, pair: &SessionPair, used: &mut UsedLinks) -> Option<Changed> {
    let [Some(old), Some(new)] = pair.live() else { return None };
    let (prefix, attributes) = old.originated_default().and(new.originated_default())?;
    let are_met =
        [(0, old), (1, new)].map(|(side, end)| states[side].routes.meets_default_condition(end, &mut used[side]));
    let route = Announcement { prefix, kind: RouteKind::Aggregate, attributes: Attributes::default() };
    (are_met[0] != are_met[1]).then(|| Changed {
        prefix,
        held: are_met.map(|is_met| is_met.then(|| route.clone())),
        heard: are_met.map(|is_met| is_met.then(|| attributes.clone())),
        explained_by: None,
        is_supposed: false,
    })
}

impl Changed {
    /// A router with routes that are not computed may hold one where we see none. Its changed lines are then undecided.
    fn is_sure(&self, networks: &Networks, pair: &SessionPair) -> bool {
        pair.live().into_iter().enumerate().all(|(side, end)| {
            let Some(end) = end else { return true };
            let may_originate = !end.bgp.redistributions.is_empty()
                || end.neighbour.default_map.is_some()
                || end.bgp.networks.iter().any(|(prefix, _)| *prefix == self.prefix);
            networks.sides[side].plane.unknown_routes(end.router, false).is_none()
                || self.held[side].as_ref().map_or(!may_originate, |route| route.kind == RouteKind::Aggregate)
        })
    }
}

//! Pairs each end of a BGP session with its counterpart, and tells which pairs are compared.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_device::interface::Direction;
use samefate_device::routing::{GapKind, Protocol, RouteKind};
use samefate_hsa::Place;
use samefate_routing::policies::sessions::{BgpSession, outside_kinds};

use super::answer::SessionName;
use crate::device::Model;
use crate::diff::network::{Networks, States};

pub(super) struct SessionPair<'a> {
    /// The index of the pair of devices.
    pub devices: usize,
    pub name: SessionName,
    /// A side may lack the session.
    pub ends: [Option<BgpSession<'a>>; 2],
    /// The kinds of route that are compared on their way out, and whether routes are on their way in.
    pub sent_kinds: BTreeSet<RouteKind>,
    pub hears_outside: bool,
    pub is_compared: bool,
    /// Some line of the router's BGP settings is not read.
    has_unread_lines: bool,
}

impl<'a> SessionPair<'a> {
    pub fn is_outside(&self) -> bool {
        self.ends.iter().flatten().any(|end| end.is_outside)
    }

    /// The ends that are up.
    pub fn live(&self) -> [Option<&BgpSession<'a>>; 2] {
        self.ends.each_ref().map(|end| end.as_ref().filter(|end| end.is_up))
    }

    /// Whether a setting changed that makes exceptions to what the chains announce.
    pub fn has_new_exceptions(&self) -> bool {
        let [Some(old), Some(new)] = self.live().map(|end| end.map(|end| end.neighbour)) else { return false };
        (&old.conditional, &old.unsuppress_map) != (&new.conditional, &new.unsuppress_map)
    }

    pub fn name(&self, direction: Direction) -> SessionName {
        SessionName { direction: Some(direction), ..self.name.clone() }
    }
}

/// Returns `None` if no announcement can differ, or none is in scope.
pub(super) fn pair<'s>(networks: &Networks, states: &States<'s>) -> Option<Vec<SessionPair<'s>>> {
    if !super::are_in_scope(networks.question.options)
        || !networks.sides.iter().any(|side| side.plane.has_outside_sessions())
    {
        return None;
    }
    let is_end_to_end = networks.question.options.end_to_end;
    let mut pairs: IndexMap<_, SessionPair> = IndexMap::new();
    for side in [0, 1] {
        let (plane, sessions) = (&networks.sides[side].plane, states[side].routes.bgp_sessions());
        let kinds = outside_kinds(plane, &sessions);
        let by_device = networks.pairs.iter().enumerate().map(|(index, pair)| (pair.ids[side], index)).into_group_map();
        for (session, sent_kinds) in sessions.iter().zip(&kinds) {
            let (device, table) = &plane.routers()[session.router];
            for &devices in by_device.get(&Some(*device)).into_iter().flatten() {
                let (vrf, address) = (table.vrf.as_deref().map(String::from), session.neighbour.address);
                let device = networks.pairs[devices].name(0).into();
                // End to end, a neighbour outside may move to another router.
                let is_alike = |other: &&BgpSession| other.neighbour.address == address;
                let may_move = is_end_to_end && session.is_outside && sessions.iter().filter(is_alike).count() == 1;
                let pair = pairs.entry(((!may_move).then_some(devices), vrf.clone(), address)).or_insert_with(|| {
                    SessionPair {
                        devices,
                        name: SessionName { device, vrf, neighbour: Some(address.to_string()), direction: None },
                        ends: [None, None],
                        sent_kinds: BTreeSet::new(),
                        hears_outside: false,
                        is_compared: false,
                        has_unread_lines: false,
                    }
                });
                pair.ends[side] = Some(session.clone());
                pair.hears_outside |= session.is_outside || session.far_end.is_some_and(|far| !kinds[far].is_empty());
                pair.sent_kinds.extend(sent_kinds);
                if session.is_outside {
                    pair.sent_kinds.extend([RouteKind::Ebgp, RouteKind::Ibgp, RouteKind::Aggregate]);
                }
            }
        }
    }
    let mut pairs = pairs.into_values().collect_vec();
    pairs.iter_mut().for_each(|pair| settle(networks, pair));
    Some(pairs)
}

/// A line that is not read leaves its session out of the model, or its policy empty. Neither may pass for a change.
fn settle(networks: &Networks, pair: &mut SessionPair) {
    let devices = &networks.pairs[pair.devices];
    let [old, new] = [0, 1].map(|side| {
        let plane = &networks.sides[side].plane;
        let router = devices.ids[side].and_then(|device| plane.router(device, pair.name.vrf.as_deref()));
        let gaps = router.into_iter().flat_map(|router| &plane.settings(router).gaps);
        let unread = gaps.filter(|gap| gap.kind == GapKind::Unread && gap.enters == [Protocol::Bgp]);
        unread
            .filter_map(|gap| gap.source.place)
            .map(|place| networks.question.sources.text_at(place).trim())
            .sorted()
            .collect_vec()
    });
    // A route that is not computed may lead to a distant neighbour, and a port that had no link comes back.
    let may_hide =
        devices.configured().is_some_and(|[old, new]| old.may_hide_changes_to(new) || new.may_hide_changes_to(old));
    let is_never_up = matches!(pair.live(), [None, None]);
    for (side, end) in pair.ends.iter_mut().enumerate() {
        let Some(end) = end.as_mut().filter(|end| end.is_outside) else { continue };
        let may_have_way = is_never_up || networks.sides[side].plane.unknown_routes(end.router, false).is_some();
        end.is_up |= end.neighbour.may_be_distant && may_have_way || is_never_up && may_hide;
    }
    pair.has_unread_lines = !old.is_empty() || !new.is_empty();
    let mut policies =
        pair.ends.iter().flatten().flat_map(|end| end.neighbour.import.iter().chain(&end.neighbour.export));
    let may_be_unread = pair.ends.iter().any(Option::is_none) || policies.any(|policy| policy.0.is_empty());
    // Programmed stages have no sessions to compare, and end to end the sessions inside may differ.
    let has_programmed =
        || networks.devices.iter().flatten().any(|device| matches!(device.model, Model::Programmed(_)));
    let may_differ = pair.ends.iter().any(Option::is_none) && has_programmed()
        || pair.live().iter().any(Option::is_none) && networks.question.options.end_to_end && !pair.is_outside();
    let is_reached = pair.hears_outside || !pair.sent_kinds.is_empty();
    pair.is_compared = is_reached && !may_differ && old == new && !(pair.has_unread_lines && may_be_unread);
}

/// The lines that do nothing but what the comparison of these sessions shows. One line may serve several sessions.
pub(super) fn covered_lines(networks: &Networks, pairs: &[SessionPair]) -> HashSet<Place> {
    let (mut covered, mut open) = (HashSet::new(), HashSet::new());
    for (devices, pairs) in pairs.iter().into_group_map_by(|pair| pair.devices) {
        let devices = &networks.pairs[devices];
        let Some(both) = devices.configured().filter(|_| !devices.is_unchanged(networks.question.sources)) else {
            continue;
        };
        let modelled = both.map(|device| device.modelled_routing_lines());
        for (pair, side) in pairs.into_iter().cartesian_product([0, 1]) {
            let Some(end) = &pair.ends[side] else { continue };
            let address = end.neighbour.address.to_string();
            // A line of a group may also serve a neighbour that is not read.
            let is_own = |place| networks.question.sources.text_at(place).split_whitespace().contains(address.as_str());
            for &place in &end.neighbour.lines.0 {
                let is_covered = pair.is_compared
                    && pair.is_outside()
                    && modelled[side].contains(&place)
                    && (!pair.has_unread_lines || is_own(place));
                if is_covered {
                    covered.insert(place)
                } else {
                    open.insert(place)
                };
            }
        }
    }
    &covered - &open
}

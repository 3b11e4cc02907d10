//! The routes and ports that a pair of devices has in one state of the links.

use itertools::Itertools;
use samefate_device::member::DeviceState;
use samefate_device::routing::TableId;
use samefate_hsa::Source;
use samefate_network::LinkState;
use samefate_network::topology::{DeviceId, End, LinkId, Links};

use super::networks::{Networks, States, UsedLinks};
use crate::device::{Model, NamedDevice};
use crate::diff::answer::Undecided;
use crate::diff::pairing::{DeviceIds, DevicePair};
use crate::diff::question::Question;
use crate::error::Error;

#[derive(Default)]
pub(super) struct PairState {
    /// A device that a side lacks has the default state.
    pub sides: [DeviceState; 2],
    pub routes_differ: bool,
    /// What keeps the routes from being known well enough for a proof.
    pub doubts: Vec<Undecided>,
    pub used: UsedLinks,
}

impl PairState {
    /// Solves the routes of the pair with this index.
    pub fn solve(networks: &Networks, index: usize, states: &States) -> PairState {
        let pair = &networks.pairs[index];
        let solve_side = |side: usize| {
            let mut used = Links::new();
            let solved = pair.ids[side].map(|device| {
                let solved = states[side].device_routes(device, &networks.wanted, &mut used);
                note_exits(&states[side], device, &solved.situation, &mut used);
                solved
            });
            (solved, used)
        };
        let ((before, used_before), (after, used_after)) = rayon::join(|| solve_side(0), || solve_side(1));
        let (solved, mut used) = ([before, after], [used_before, used_after]);
        let doubt = |why: &str, source: Source| networks.doubt(Some(pair.name(0)), why, source);
        let mut doubts = Vec::new();
        if let Some((prefix, source)) = solved.iter().rev().flatten().find_map(|side| side.unsettled) {
            let why = format!("the routes to {prefix} oscillate, or settle in a way that depends on timing");
            doubts.push(networks.doubt(None, why, source));
        }
        if let Some(source) = solved.iter().rev().flatten().find_map(|side| side.spare_paths)
            && let mut tables = solved.iter().flatten().flat_map(|side| side.situation.tables.keys()).unique()
            && !tables.all(|table| computes_alike(networks, pair.ids, table, states, true, &mut used))
        {
            let why = "a route has more equal paths than the router uses, and the paths or the limit changed";
            doubts.push(doubt(why, source));
        }
        if let Some(source) = changed_track(networks, pair.ids, states, &mut used) {
            doubts.push(doubt("a route that a tracked object watches has changed", source));
        }
        let sides = solved.map(|side| side.map(|side| side.situation).unwrap_or_default());
        if networks.is_unchanged[index]
            && let Some(device) = pair.ids[1]
            && let Some((_, &source)) = networks.sides[1].fib_dependencies(device).captures.iter().find(|(table, _)| {
                !sides[1].tables.contains_key(table)
                    && !computes_alike(networks, pair.ids, table, states, false, &mut used)
            })
        {
            let why = "a change elsewhere alters this router's routes, but both sides have the same captured table";
            doubts.push(doubt(why, source));
        }
        let routes_differ =
            sides[0].tables.keys().any(|table| have_same_hops(networks, pair.ids, table, &sides) == Some(false));
        PairState { sides, routes_differ, doubts, used }
    }

    /// What differs, of all that is computed for the device.
    pub fn computed_cause(&self) -> Option<&'static str> {
        let roles_differ = self.sides[0].roles != self.sides[1].roles;
        self.routes_differ
            .then_some("The routes differ")
            .or(roles_differ.then_some("The gateways or the spanning tree differ"))
    }

    /// Whether a device whose files are unchanged also forwards as it did.
    pub fn is_alike(&self) -> bool {
        let [old, new] = self.sides.each_ref().map(|side| {
            let tables = side.tables.iter().map(|(id, table)| {
                (id, table.unseen.as_ref().map(|unseen| (unseen.gap.kind, &unseen.exits, &unseen.spared)))
            });
            (&side.ports_down, &side.roles, tables.collect_vec())
        });
        !self.routes_differ && old == new
    }
}

/// The devices of a pair, with the routes and ports that they have in these states.
pub(super) fn in_states<'a>(
    pair: &DevicePair<'a>,
    states: &[DeviceState; 2],
    Question { sources, options, .. }: Question,
) -> Result<[Option<NamedDevice<'a>>; 2], Error> {
    let in_state = |side: usize| {
        let Some(NamedDevice { name, model, files, plan }) = pair.devices[side] else { return Ok(None) };
        let model = match model {
            Model::Programmed(switch) if options.asks_about_links() => Model::Programmed(
                switch.in_only_situation(&states[side]).map_err(|problem| sources.error(problem, name))?,
            ),
            model => model.in_situation(&states[side])?,
        };
        Ok(Some(NamedDevice { name: name.clone(), model, files: files.clone(), plan }))
    };
    Ok([in_state(0)?, in_state(1)?])
}

/// The line of a tracked object whose route comes, goes or changes its metric. Other routes may hide that from packets.
fn changed_track(networks: &Networks, ids: DeviceIds, states: &States, used: &mut UsedLinks) -> Option<Source> {
    let devices = [ids[0]?, ids[1]?];
    let tracked = &networks.sides[1].plane.settings(devices[1]).tracked;
    let changed = tracked.iter().find(|(prefix, _)| {
        let addresses = prefix.addr().to_bits()..=prefix.broadcast().to_bits();
        let [old, new] = [0, 1].map(|side| {
            let (routes, _) = states[side].routes.routes_to(devices[side], &addresses, &mut used[side]);
            routes.into_iter().find(|(found, _)| found == prefix).map(|(_, route)| (route.kind, route.metric))
        });
        old != new
    });
    changed.map(|&(_, source)| source)
}

/// Returns `None` unless both sides have the device, and compute the table.
fn have_same_hops(networks: &Networks, ids: DeviceIds, table: &TableId, states: &[DeviceState; 2]) -> Option<bool> {
    let hops = |side: usize| {
        let (device, routes) = (ids[side]?, &states[side].tables.get(table)?.routes);
        let name = move |&index: &usize| &networks.topology(side).interface(device, index).name;
        Some(routes.iter().flat_map(move |route| route.hops.iter().map(move |hop| (route.prefix, hop.map(name)))))
    };
    Some(hops(0)?.eq(hops(1)?))
}

/// Whether the configs give both devices the same paths and limits: for all routes, or for those with paths to spare.
fn computes_alike(
    networks: &Networks,
    ids: DeviceIds,
    table: &TableId,
    states: &States,
    only_spare: bool,
    used: &mut UsedLinks,
) -> bool {
    let [old, new] = [0, 1].map(|side| {
        let Some(device) = ids[side] else { return vec![] };
        let Some(router) = networks.sides[side].plane.router(device, table.vrf.as_deref()) else { return vec![] };
        let (routes, _) = states[side].routes.routes_to(router, &networks.wanted.destinations, &mut used[side]);
        let name = |&index: &usize| &networks.topology(side).interface(device, index).name;
        let routes = routes.into_iter().filter(|(_, route)| !only_spare || route.spare > 0);
        let described = routes.map(|(prefix, route)| {
            (prefix, route.spare, route.hops.iter().map(|hop| hop.map(name)).sorted().collect_vec())
        });
        described.sorted().collect_vec()
    });
    old == new
}

/// Adds the links by which a device may send the wanted packets.
fn note_exits(state: &LinkState, device: DeviceId, own: &DeviceState, used: &mut Links) {
    if !state.routes.tracks_links() {
        return;
    }
    let topology = state.network.topology();
    let node = &topology.nodes[device];
    let only_routes =
        node.vlans.is_empty() && !node.is_programmed && node.interfaces.iter().all(|interface| interface.vrf.is_none());
    let ends = match own.tables.get(&TableId::default()) {
        Some(table) if only_routes && table.unseen.is_none() => {
            let exits =
                table.routes.iter().flat_map(|route| route.hops.iter()).filter_map(|hop| hop.interface()).unique();
            let sockets = exits.flat_map(|&index| &topology.interface(device, index).sockets);
            let watched = state.network.fib_dependencies(device).watched.iter().copied();
            sockets.map(|socket| socket.0).chain(watched).map(|port| End { device, port }).collect_vec()
        }
        _ => topology.links().iter().flat_map(|link| link.ends()).filter(|end| end.device == device).copied().collect(),
    };
    let links = ends.into_iter().flat_map(|end| topology.wire_at(end)).filter_map(|&end| topology.link_at(end));
    state.routes.note(used, links.collect::<Vec<LinkId>>());
}

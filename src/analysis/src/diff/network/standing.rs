//! What one state of the links means to a device and its namesake.

use itertools::Itertools;
use samefate_hsa::{Coverage, Field, Pattern, Source, eth_type};
use samefate_network::routing::Route;
use samefate_network::topology::{DeviceId, End, LinkId, Links};
use samefate_network::{Network, Situation, State, Wanted};

use super::Networks;
use crate::device::{Model, NamedDevice};
use crate::diff::findings::Open;
use crate::error::Error;

pub(super) type States<'a> = [State<'a>; 2];
/// On each side, the links whose failure could change an answer.
pub(super) type Used = [Links; 2];

pub(super) struct Standings {
    /// The default for a device that a side lacks.
    pub situations: [Situation; 2],
    pub routes_differ: bool,
    /// What keeps the routes from being known well enough for a proof.
    pub doubts: Vec<Open>,
    pub used: Used,
}

/// Routes that no packet in scope can match are not computed, unless it may be readdressed on its way.
pub(super) fn wanted(coverage: &Coverage, networks: &[Network; 2], is_end_to_end: bool) -> Wanted {
    let readdresses = |network: &Network| {
        let mut nodes = network.topology().nodes.iter().enumerate();
        nodes.any(|(device, node)| node.is_programmed || !network.habits(device).also_looks_up.is_empty())
    };
    let test = |field| coverage.packets.tests.iter().find(|test| test.field() == field);
    let is_ipv4 = test(Field::ETH_TYPE).and_then(|test| test.only_value()) == Some(eth_type::IPV4);
    let destinations = match test(Field::IP_DST).map(|test| test.pattern()) {
        Some(Pattern::Bits { value, mask }) => value as u32..=(value | !mask) as u32,
        _ => return Wanted::ALL,
    };
    match is_ipv4 && !(is_end_to_end && networks.iter().any(readdresses)) {
        true => Wanted { destinations, has_other_frames: false, ..Wanted::ALL },
        false => Wanted::ALL,
    }
}

pub(super) fn add(used: &mut Used, more: &Used) {
    used.iter_mut().zip(more).for_each(|(used, more)| used.union_with(more));
}

impl Networks<'_> {
    pub(super) fn standings(&self, job: usize, states: &States) -> Standings {
        let twins = self.twins[job];
        let stand = |side: usize| {
            let mut used = Links::new();
            let standing = twins[side].map(|device| {
                let standing = states[side].standing(device, &self.wanted, &mut used);
                note_exits(&states[side], device, &standing.situation, &mut used);
                standing
            });
            (standing, used)
        };
        let ((before, used_before), (after, used_after)) = rayon::join(|| stand(0), || stand(1));
        let mut used = [used_before, used_after];
        let standings = [before, after];
        let name = self.jobs[job].name(0);
        let doubt = |why: String, source: Source| Open::at(Some(name), why, source, self.sources);
        let mut doubts = Vec::new();
        if let Some((prefix, source)) = standings.iter().rev().flatten().find_map(|it| it.unsettled) {
            let why = format!("the routes to {prefix} oscillate, or settle in a way that depends on timing");
            doubts.push(Open::at(None, why, source, self.sources));
        }
        if let Some(source) = standings.iter().rev().flatten().find_map(|it| it.spare_paths)
            && !self.computes_alike(job, states, true, &mut used)
        {
            let why = "a route has more equal paths than the router uses, and the paths or the limit changed";
            doubts.push(doubt(why.into(), source));
        }
        if let Some(source) = self.changed_track(job, states, &mut used) {
            doubts.push(doubt("a route that a tracked object watches has changed".into(), source));
        }
        let situations = standings.map(|it| it.map(|it| it.situation).unwrap_or_default());
        if let (true, Some(device)) = (self.is_unchanged[job], twins[1])
            && let Some(source) = self.networks[1].habits(device).capture.filter(|_| situations[1].routes.is_none())
            && !self.computes_alike(job, states, false, &mut used)
        {
            let why = "a change elsewhere alters this router's routes, but both sides have the same captured table";
            doubts.push(doubt(why.into(), source));
        }
        let routes_differ = match (twins, situations.each_ref().map(|it| it.routes.as_deref())) {
            ([Some(before), Some(after)], [Some(old), Some(new)]) => !self.are_alike([(before, old), (after, new)]),
            _ => false,
        };
        Standings { situations, routes_differ, doubts, used }
    }

    /// The line of a tracked object whose route comes, goes or changes its metric. Other routes may hide that from packets.
    fn changed_track(&self, job: usize, states: &States, used: &mut Used) -> Option<Source> {
        let devices = [self.twins[job][0]?, self.twins[job][1]?];
        let tracked = &self.networks[1].plane.speaker(devices[1]).tracked;
        let changed = tracked.iter().find(|(prefix, _)| {
            let first = prefix.addr().to_bits();
            let [old, new] = [0, 1].map(|side| {
                let addresses = first..=prefix.broadcast().to_bits();
                let (routes, _) = states[side].routes.routes_to(devices[side], &addresses, &mut used[side]);
                routes.into_iter().find(|(found, _)| found == prefix).map(|(_, route)| (route.kind, route.metric))
            });
            old != new
        });
        changed.map(|&(_, source)| source)
    }

    pub(super) fn situated<'a>(
        &self,
        device: &NamedDevice<'a>,
        situation: &Situation,
    ) -> Result<NamedDevice<'a>, Error> {
        let model = match &device.model {
            Model::Programmed(switch) if self.options.asks_about_links() => Model::Programmed(
                switch.in_only_situation(situation).map_err(|it| self.sources.error(it, &device.name))?,
            ),
            model => model.in_situation(situation)?,
        };
        Ok(NamedDevice { name: device.name.clone(), model, files: device.files.clone(), plan: device.plan })
    }

    fn are_alike(&self, routes: [(DeviceId, &[Route<usize>]); 2]) -> bool {
        let [old, new] = [0, 1].map(|side| {
            let (device, routes) = routes[side];
            let hops = routes.iter().flat_map(|route| route.hops.iter().map(|hop| (route.prefix, hop)));
            hops.map(move |(prefix, hop)| (prefix, hop.map(|&it| &self.topology(side).interface(device, it).name)))
        });
        old.eq(new)
    }

    /// Whether the configs give both the same paths and limits: for all routes, or for those with paths to spare.
    fn computes_alike(&self, job: usize, states: &States, only_spare: bool, used: &mut Used) -> bool {
        let [old, new] = [0, 1].map(|side| {
            let Some(device) = self.twins[job][side] else { return vec![] };
            let (routes, _) = states[side].routes.routes_to(device, &self.wanted.destinations, &mut used[side]);
            let name = |&index: &usize| &self.topology(side).interface(device, index).name;
            let routes = routes.into_iter().filter(|(_, route)| !only_spare || route.spare > 0);
            let described = routes
                .map(|(prefix, it)| (prefix, it.spare, it.hops.iter().map(|hop| hop.map(name)).sorted().collect_vec()));
            described.sorted().collect_vec()
        });
        old == new
    }
}

impl Standings {
    /// For a device whose files are unchanged.
    pub fn are_alike(&self) -> bool {
        let [old, new] = self.situations.each_ref().map(|it| {
            let unseen = it.unseen.as_ref().map(|it| (it.gap.kind, &it.exits, &it.spared));
            (&it.ports_down, it.routes.is_some(), unseen)
        });
        !self.routes_differ && old == new
    }
}

/// Adds the links by which a device may send the wanted packets.
fn note_exits(state: &State, device: DeviceId, situation: &Situation, used: &mut Links) {
    if !state.routes.tracks_links() {
        return;
    }
    let topology = state.network.topology();
    let node = &topology.nodes[device];
    let routes_only = situation.unseen.is_none() && node.vlans.is_empty() && !node.is_programmed;
    let routes_only = routes_only && node.interfaces.iter().all(|it| it.vrf.is_none());
    let ends = match situation.routes.as_ref().filter(|_| routes_only) {
        Some(routes) => {
            let exits = routes.iter().flat_map(|route| route.hops.iter()).filter_map(|hop| hop.interface()).unique();
            let sockets = exits.flat_map(|&index| &topology.interface(device, index).sockets);
            let ports = sockets.map(|socket| socket.0).chain(state.network.habits(device).watched.iter().copied());
            ports.map(|port| End { device, port }).collect_vec()
        }
        None => topology.links().iter().flat_map(|it| it.ends()).filter(|it| it.device == device).copied().collect(),
    };
    let links = ends.into_iter().flat_map(|end| topology.wire_at(end)).filter_map(|&end| topology.link_at(end));
    state.routes.note(used, links.collect::<Vec<LinkId>>());
}

//! `--end-to-end`: each network as one device, whose ports are its edge ports.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_hsa::{Coverage, Pipeline, PortId, PortInfo, Word, accepted_macs};
use samefate_network::end_to_end::Whole;
use samefate_network::topology::End;

use super::by_device::ByDevice;
use super::edges::{self, Edge, Edges};
use super::networks::{Networks, States, UsedLinks, add_used};
use super::routes::{PairState, in_states};
use crate::device::{Model, NamedDevice, accept_any_mac};
use crate::diff::answer::{Difference, Earlier};
use crate::diff::changes::Changes;
use crate::diff::comparison;
use crate::diff::outcome::Outcome;
use crate::diff::pairing::Ports;
use crate::diff::prepare::reconcile;
use crate::diff::question::Question;
use crate::diff::subject::{Prepared, Subject, SubjectKind, macs_differ};
use crate::error::{Code, Error, name_hint};
use crate::notes::Note;

/// Both networks in one state of the links.
struct EndToEnd<'a> {
    networks: &'a Networks<'a>,
    edges: &'a Edges,
    states: &'a States<'a>,
    has_same_insides: bool,
    /// The devices of each pair, with the routes and ports that they have in this state.
    devices: Vec<[Option<NamedDevice<'a>>; 2]>,
}

/// One side's devices in the order of their ids, each with the index of its pair.
type Models = Vec<(usize, Model)>;
/// The same devices as pipelines, each with its pair's name.
type Lowered = Vec<(Arc<Pipeline>, String)>;

pub(super) fn compare(
    networks: &Networks,
    edges: &Edges,
    states: &States,
    used: &mut UsedLinks,
) -> Result<Outcome, Error> {
    let Networks { pairs, question, .. } = *networks;
    let solved: Vec<_> =
        (0..pairs.len()).into_par_iter().map(|index| PairState::solve(networks, index, states)).collect();
    solved.iter().for_each(|state| add_used(used, &state.used));
    let devices: Vec<_> =
        pairs.par_iter().zip(&solved).map(|(pair, state)| in_states(pair, &state.sides, question)).collect();
    let has_same_insides = has_same_insides(networks, edges, states);
    let whole = EndToEnd { networks, edges, states, has_same_insides, devices: devices.into_iter().try_collect()? };
    let mut outcome = comparison::compare(&whole, question, networks.is_first(states))?;

    if let Some(cause) = solved.iter().find_map(PairState::computed_cause) {
        outcome.differences.iter_mut().for_each(|difference| networks.blame_computed(difference, cause));
    }
    let breaches = outcome.evidence.breaches.iter_mut().map(|(_, breach)| breach);
    outcome.differences.iter_mut().chain(breaches).for_each(|difference| whole.locate(difference));
    for doubt in outcome.undecided.iter_mut().chain(outcome.evidence.doubts.iter_mut().map(|(_, doubt)| doubt)) {
        (doubt.device, doubt.in_port) = doubt.in_port.as_ref().map(|name| whole.split(name)).unzip();
    }
    for pair in &mut outcome.ports {
        let (device, after) = whole.split(&pair.after);
        (pair.device, pair.before) = whole.split(&pair.before);
        if device.eq_ignore_ascii_case(&pair.device) {
            pair.after = after;
        }
    }
    Ok(outcome.with_doubts(solved.into_iter().flat_map(|state| state.doubts).collect()))
}

/// Whether the sides are wired alike, and are equivalent device by device. If so, whatever routes the devices learn
/// besides the computed ones carry packets alike.
fn has_same_insides(networks: &Networks, edges: &Edges, states: &States) -> bool {
    let [old, new] = [0, 1].map(|side| {
        let topology = networks.topology(side);
        let links = topology.links().iter().flat_map(|link| topology.link_names(link));
        links.chain(edges.pairs.iter().map(|&(pair, _)| edges.at(pair)[side].1.name.clone())).collect_vec()
    });
    let is_equivalent = |Outcome { differences, undecided, ports, .. }| {
        differences.is_empty() && undecided.is_empty() && ports.iter().all(|pair| pair.before == pair.after)
    };
    let question = Question { coverage: &Coverage::default(), intent: None, ..networks.question };
    old == new
        && networks.pairs.iter().all(|pair| pair.both().is_some())
        && ByDevice::new(networks, question).compare(states, &mut UsedLinks::default()).is_ok_and(is_equivalent)
}

impl Subject for EndToEnd<'_> {
    fn kind(&self) -> SubjectKind {
        SubjectKind::Network
    }

    fn device_names(&self) -> [Vec<&str>; 2] {
        self.networks.devices.each_ref().map(|side| side.iter().map(|device| device.name.as_str()).collect())
    }

    fn prepare(&self, coverage: &Coverage) -> Result<Prepared, Error> {
        let forgets_macs = coverage.ignored.contains(&Word::OwnMac);
        let (mut models, mut assumptions) = self.models(forgets_macs);
        assumptions.extend(self.edges.notes.iter().cloned());
        assumptions.extend(self.share_macs(&mut models, forgets_macs));
        let (old, new) = rayon::join(|| self.lower(0, &models[0], coverage), || self.lower(1, &models[1], coverage));
        let lowered = [old?, new?];

        let mut edges = self.edges.sides.clone();
        let mut pairs = self.edges.pairs.iter().map(|(pair, _)| pair.map(PortId::listed)).collect_vec();
        for guards in self.guards(&lowered) {
            pairs.push(edges.each_ref().map(|ports| PortId::listed(ports.len())));
            edges.iter_mut().zip(guards).for_each(|(ports, guard)| ports.push(guard));
        }
        let EndToEnd { networks, states, has_same_insides, .. } = *self;
        let join = |side: usize| {
            let (topology, down) = (networks.topology(side), states[side].down());
            let whole = Whole {
                topology,
                down,
                roles: states[side].roles(),
                devices: &lowered[side],
                edges: &edges[side],
                side,
                has_same_insides,
            };
            whole.join().map(Arc::new).map_err(|problem| networks.question.sources.error(problem, "--end-to-end"))
        };
        let (old, new) = rayon::join(|| join(0), || join(1));
        let paired = self.edges.pairs.iter().map(|&(pair, basis)| (self.edges.at(pair).map(|(_, info)| info), basis));
        let names = paired.clone().map(|(infos, basis)| (infos.map(|info| info.name.clone()), basis)).collect();
        let macs_differ = paired.map(|(infos, _)| infos).any(macs_differ);
        Ok(Prepared { pipelines: [old?, new?], pairs, names, macs_differ, assumptions, ..Prepared::default() })
    }

    fn changes(&self) -> Changes<'_> {
        let Networks { pairs, is_unchanged, question, .. } = self.networks;
        let changed = is_unchanged.iter().positions(|unchanged| !unchanged).map(|index| &pairs[index]);
        Changes::of(changed, question.sources).with_distinct_files()
    }

    fn narrow_to_port(&self, coverage: &mut Coverage, name: &str, _: &Prepared) -> Result<(), Error> {
        let edges = &self.edges.sides[0];
        let Some(index) = edges::find(self.networks, 0, edges, name) else {
            let hint = name_hint(name, edges.iter().map(|(_, info)| info.name.as_str()));
            return Err(Error::of(Code::UndefinedName, format!("there is no one edge port {name}")).hint(hint));
        };
        coverage.ingress = Some(PortId::listed(index));
        Ok(())
    }

    fn locate(&self, difference: &mut Difference) {
        (difference.device, difference.in_port) = self.split(&difference.in_port);
        for Earlier { packet, .. } in &mut difference.session {
            let (device, port) = self.split(&packet.in_port);
            (packet.device, packet.in_port) = (Some(device), port);
        }
        let earlier = difference.session.iter_mut().flat_map(|earlier| earlier.fates.iter_mut().flatten());
        let fates = earlier.chain(&mut difference.before).chain(&mut difference.after);
        for output in fates.flat_map(|fate| &mut fate.outputs) {
            output.place_in_network(|name| self.split(name));
        }
    }
}

impl EndToEnd<'_> {
    /// The device and the port of a `DEVICE:PORT`, either of which may hold a colon.
    fn split(&self, name: &str) -> (String, String) {
        let is_device = |&at: &usize| self.networks.devices.iter().flatten().any(|device| device.name == name[..at]);
        let at = name.match_indices(':').map(|(at, _)| at).find(is_device);
        at.map_or((String::new(), name.into()), |at| (name[..at].into(), name[at + 1..].into()))
    }

    /// Returns both sides' devices, and what was assumed of them.
    fn models(&self, forgets_macs: bool) -> ([Models; 2], Vec<Note>) {
        let indices = (0..self.devices.len()).into_par_iter();
        let (pairs, notes): (Vec<_>, Vec<_>) = indices.map(|index| self.reconciled(index, forgets_macs)).unzip();
        let mut models = self.networks.devices.each_ref().map(|side| vec![None; side.len()]);
        for (index, pair) in pairs.into_iter().enumerate() {
            for (side, model) in pair.into_iter().enumerate() {
                if let (Some(id), Some(model)) = (self.networks.pairs[index].ids[side], model) {
                    models[side][id] = Some((index, model));
                }
            }
        }
        (models.map(|side| side.into_iter().flatten().collect()), notes.concat())
    }

    /// Two configured devices of a pair lend each other what only one side's files say, as they do device by device.
    fn reconciled(&self, index: usize, forgets_macs: bool) -> ([Option<Model>; 2], Vec<Note>) {
        let (pair, devices) = (&self.networks.pairs[index], &self.devices[index]);
        let mut models = devices.each_ref().map(|side| side.as_ref().map(|device| device.model.clone()));
        for model in models.iter_mut().flatten() {
            if let Model::Configured(device) = model {
                device.join_network(pair.name(0));
                let mut all = self.networks.devices.iter().flatten();
                device.leaves_relay_to_controller = all.any(|named| matches!(named.model, Model::Programmed(_)));
                if forgets_macs {
                    device.forget_own_macs();
                }
            }
        }
        let notes = match (&mut models, devices) {
            ([Some(Model::Configured(old)), Some(Model::Configured(new))], [Some(before), Some(after)]) => {
                let ports = Ports::propose([before, after], &pair.stated).ok();
                reconcile([old, new], ports.as_ref(), self.networks.question.sources)
            }
            _ => vec![],
        };
        (models, notes)
    }

    /// Gives its partner's MAC to each edge port of a configured device whose MAC no file gives.
    fn share_macs(&self, models: &mut [Models; 2], forgets: bool) -> Vec<Note> {
        let mut notes = Vec::new();
        for &(pair, _) in &self.edges.pairs {
            let (ends, infos) = (self.edges.at(pair).map(|(end, _)| *end), self.edges.at(pair).map(|(_, info)| info));
            let is_configured = [0, 1].map(|side| matches!(models[side][ends[side].device].1, Model::Configured(_)));
            let are_of_one_pair = models[0][ends[0].device].0 == models[1][ends[1].device].0;
            let names = [0, 1].map(|side| self.networks.topology(side).port_name(ends[side]));
            if is_configured == [true; 2] && are_of_one_pair && names[0] == names[1] {
                continue;
            }
            let known = [0, 1].map(|side| match infos[side].macs[..] {
                [mac] if !(forgets && is_configured[side]) => Some(mac),
                _ => None,
            });
            let stand_in = || if is_configured == [true; 2] { self.stand_in(ends[0]) } else { None };
            let Some(mac) = known[0].or(known[1]).or_else(stand_in) else { continue };
            for side in (0..2).filter(|&side| known[side].is_none()) {
                if let (_, Model::Configured(device)) = &mut models[side][ends[side].device]
                    && device.set_mac(&names[side], mac)
                    && !forgets
                {
                    let (own, other) = (&infos[side].name, &infos[1 - side].name);
                    let text = format!("no file gives the MAC of {own}, so it is taken to be that of {other}");
                    notes.push(Note { kind: "borrowed MAC".into(), text });
                }
            }
        }
        notes
    }

    /// What `trace` takes a port's MAC to be before the change.
    fn stand_in(&self, end: End) -> Option<u64> {
        let mut interfaces = self.networks.topology(0).nodes[end.device].interfaces.iter();
        Some(interfaces.find(|interface| interface.sockets.iter().any(|socket| socket.0 == end.port))?.mac)
    }

    fn lower(&self, side: usize, models: &Models, coverage: &Coverage) -> Result<Lowered, Error> {
        let lower = |(device, (pair, model)): (usize, &(usize, Model))| {
            let name = self.networks.pairs[*pair].name(0);
            let mut pipeline = model.lower(name, self.networks.question.sources)?;
            if coverage.ignored.contains(&Word::Mac) {
                let mut accepted = accepted_macs(&pipeline);
                accepted.retain(|&(port, _)| edges::index_of(&self.edges.sides[side], End { device, port }).is_some());
                accept_any_mac(Arc::make_mut(&mut pipeline), &accepted);
            }
            Ok((pipeline, name.to_string()))
        };
        models.par_iter().enumerate().map(lower).collect::<Vec<_>>().into_iter().collect()
    }

    /// The guarded ways into each configured device that both sides have, such as its remote logins.
    fn guards(&self, lowered: &[Lowered; 2]) -> Vec<[Edge; 2]> {
        let mut guards = Vec::new();
        for devices in self.networks.pairs.iter().filter_map(|pair| Some([pair.ids[0]?, pair.ids[1]?])) {
            let [old, new] = [0, 1].map(|side| {
                let device = devices[side];
                let (node, (pipeline, _)) = (&self.networks.topology(side).nodes[device], &lowered[side][device]);
                pipeline.ports().filter(|(_, port)| port.info.control && !node.is_programmed).map(move |(id, port)| {
                    let name = format!("{}:{}", node.name, port.info.name);
                    (End { device, port: id }, PortInfo { name, ..port.info.clone() })
                })
            });
            guards.extend(old.zip(new).map(<[_; 2]>::from));
        }
        guards
    }
}

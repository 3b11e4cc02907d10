//! `--end-to-end`: each network as one device, whose ports are its edge ports.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_hsa::{Cause, Coverage, Pipeline, PortId, PortInfo, Word, accepted_macs};
use samefate_network::end_to_end::Whole;
use samefate_network::topology::End;

use super::by_device::Comparer;
use super::edges::{self, Edges};
use super::standing::{self, Standings, States, Used};
use super::{Networks, Twins};
use crate::device::accept_any_mac;
use crate::device::{Model, NamedDevice};
use crate::diff::changes::Changes;
use crate::diff::findings::Entry;
use crate::diff::job::Job;
use crate::diff::prepare::Prepared;
use crate::diff::{Outcome, ports};
use crate::error::{Error, name_hint};
use crate::notes::Note;

/// Both networks in one state of the links.
pub(in crate::diff) struct EndToEnd<'a> {
    networks: &'a Networks<'a>,
    edges: &'a Edges,
    states: &'a States<'a>,
    has_same_insides: bool,
    /// By job.
    devices: Vec<[Option<NamedDevice<'a>>; 2]>,
}

impl Networks<'_> {
    pub(super) fn end_to_end(&self, edges: &Edges, states: &States, used: &mut Used) -> Result<Vec<Outcome>, Error> {
        let standings: Vec<_> = (0..self.jobs.len()).into_par_iter().map(|job| self.standings(job, states)).collect();
        standings.iter().for_each(|it| standing::add(used, &it.used));
        let situate = |(twins, standings): (&Twins, &Standings)| {
            let [old, new] = [0, 1].map(|side| {
                twins[side].map(|it| self.situated(&self.devices[side][it], &standings.situations[side])).transpose()
            });
            Ok([old?, new?])
        };
        let devices: Vec<Result<_, Error>> = self.twins.par_iter().zip(&standings).map(situate).collect();
        let has_same_insides = self.has_same_insides(edges, states);
        let whole =
            EndToEnd { networks: self, edges, states, has_same_insides, devices: devices.into_iter().try_collect()? };
        let job = Job::new([None, None], vec![], self.sources, self.options);
        let job = Job {
            whole: Some(&whole),
            intent: self.intent,
            deadline: self.deadline(),
            is_decisive: self.is_first(states),
            ..job
        };
        let mut outcome = job.run(self.coverage)?;

        let routes_differ = standings.iter().any(|it| it.routes_differ);
        for entry in &mut outcome.differences {
            if routes_differ && !entry.blames_a_change && matches!(entry.cause, Cause::Line(..) | Cause::Whole) {
                let title = entry.title.clone();
                self.blame_routes(entry);
                entry.title = title;
            }
        }
        for entry in outcome.differences.iter_mut().chain(outcome.tally.breaches.iter_mut().map(|it| &mut it.1)) {
            whole.place(entry);
        }
        for open in outcome.undecided.iter_mut().chain(outcome.tally.doubts.iter_mut().map(|it| &mut it.1)) {
            (open.device, open.in_port) = open.in_port.as_ref().map(|name| self.split(name)).unzip();
        }
        for pair in &mut outcome.ports {
            let (device, after) = self.split(&pair.after);
            (pair.device, pair.before) = self.split(&pair.before);
            if device.eq_ignore_ascii_case(&pair.device) {
                pair.after = after;
            }
        }
        Ok(vec![outcome.doubting(standings.into_iter().flat_map(|it| it.doubts).collect())])
    }

    /// If so, whatever routes the devices learn besides the computed ones carry packets alike.
    fn has_same_insides(&self, edges: &Edges, states: &States) -> bool {
        let [old, new] = [0, 1].map(|side| {
            let topology = self.topology(side);
            let links = topology.links().iter().map(|link| topology.link_names(link));
            let edges = edges.pairs.iter().map(|(pair, _)| edges.sides[side][pair[side]].1.name.clone());
            links.flatten().chain(edges).collect_vec()
        });
        let is_equivalent = |it: &Outcome| {
            it.differences.is_empty() && it.undecided.is_empty() && it.ports.iter().all(|it| it.before == it.after)
        };
        let everything = Coverage::default();
        old == new
            && self.twins.iter().flatten().all(Option::is_some)
            && Comparer::new(self, &everything)
                .compare(states, &mut Used::default())
                .is_ok_and(|it| it.iter().all(is_equivalent))
    }

    /// The device and port of a `DEVICE:PORT`, either of which may hold a colon.
    fn split(&self, name: &str) -> (String, String) {
        let is_device = |&at: &usize| self.devices.iter().flatten().any(|it| it.name == name[..at]);
        let at = name.match_indices(':').map(|it| it.0).find(is_device);
        at.map_or((String::new(), name.into()), |at| (name[..at].into(), name[at + 1..].into()))
    }
}

impl EndToEnd<'_> {
    pub fn changes(&self) -> Changes<'_> {
        let networks = self.networks;
        let changed = networks.jobs.iter().zip(&networks.is_unchanged).filter(|it| !it.1);
        Changes::across(changed.map(|(job, _)| job.devices), networks.sources)
    }

    /// Splits each `DEVICE:PORT` of an entry into the device and its port.
    pub fn place(&self, entry: &mut Entry) {
        (entry.device, entry.in_port) = self.networks.split(&entry.in_port);
        for output in entry.before.iter_mut().chain(&mut entry.after).flat_map(|fate| &mut fate.outputs) {
            output.place_in_network(|name| self.networks.split(name));
        }
    }

    pub fn device_names(&self) -> [Vec<&str>; 2] {
        self.networks.devices.each_ref().map(|side| side.iter().map(|it| it.name.as_str()).collect())
    }

    pub fn find_port(&self, name: &str) -> Result<PortId, Error> {
        let edges = &self.edges.sides[0];
        let unknown = || {
            Error::new(format!("there is no one edge port {name}"))
                .hint(name_hint(name, edges.iter().map(|it| it.1.name.as_str())))
        };
        edges::find(self.networks, 0, edges, name).map(PortId::listed).ok_or_else(unknown)
    }

    pub fn prepare(&self, coverage: &Coverage) -> Result<Prepared, Error> {
        let networks = self.networks;
        let reconcile = |job: usize| self.reconciled(job, coverage);
        let (pairs, notes): (Vec<_>, Vec<_>) = (0..self.devices.len()).into_par_iter().map(reconcile).unzip();
        let mut models = [0, 1].map(|side| vec![None; networks.devices[side].len()]);
        for (job, pair) in pairs.into_iter().enumerate() {
            for (side, model) in pair.into_iter().enumerate() {
                networks.twins[job][side]
                    .into_iter()
                    .zip(model)
                    .for_each(|(id, it)| models[side][id] = Some((job, it)));
            }
        }
        let mut models = models.map(|side| side.into_iter().flatten().collect_vec());
        let mut assumptions = [notes.concat(), self.edges.notes.clone()].concat();
        assumptions.extend(self.share_macs(&mut models, coverage.ignored.contains(&Word::OwnMac)));

        let (old, new) = rayon::join(|| self.lower(0, &models[0], coverage), || self.lower(1, &models[1], coverage));
        let lowered = [old?, new?];
        let mut edges = self.edges.sides.clone();
        let mut pairs = self.edges.pairs.iter().map(|(pair, _)| pair.map(PortId::listed)).collect_vec();
        for guards in self.guards(&lowered) {
            pairs.push(edges.each_ref().map(|ports| PortId::listed(ports.len())));
            edges.iter_mut().zip(guards).for_each(|(ports, guard)| ports.push(guard));
        }
        let join = |side: usize| {
            let (topology, down) = (networks.topology(side), self.states[side].down());
            let whole = Whole {
                topology,
                down,
                devices: &lowered[side],
                edges: &edges[side],
                side,
                has_same_insides: self.has_same_insides,
            };
            whole.join().map(Arc::new).map_err(|problem| networks.sources.error(problem, "--end-to-end"))
        };
        let (old, new) = rayon::join(|| join(0), || join(1));
        let infos =
            self.edges.pairs.iter().map(|&(pair, basis)| ([0, 1].map(|side| &edges[side][pair[side]].1), basis));
        let has_other_mac = |[old, new]: [&PortInfo; 2]| {
            !old.macs.is_empty() && !new.macs.is_empty() && !old.macs.iter().any(|mac| new.macs.contains(mac))
        };
        Ok(Prepared {
            pairs,
            names: infos.clone().map(|(pair, basis)| (pair.map(|it| it.name.clone()), basis)).collect(),
            macs_differ: infos.map(|it| it.0).any(has_other_mac),
            assumptions,
            ..Prepared::new([old?, new?])
        })
    }

    /// Two routers of one name lend each other what only one side's files say, as they do device by device.
    fn reconciled(&self, job: usize, coverage: &Coverage) -> ([Option<Model>; 2], Vec<Note>) {
        let devices = &self.devices[job];
        let mut models = devices.each_ref().map(|it| it.as_ref().map(|it| it.model.clone()));
        for model in models.iter_mut().flatten() {
            if let Model::Configured(router) = model {
                router.join_network(self.networks.jobs[job].name(0));
                coverage.ignored.contains(&Word::OwnMac).then(|| router.forget_own_macs());
            }
        }
        let mut notes = Vec::new();
        if let ([Some(Model::Configured(old)), Some(Model::Configured(new))], [Some(before), Some(after)]) =
            (&mut models, devices)
        {
            let paired = ports::propose([before, after], &self.networks.jobs[job].stated).map(|it| it.names());
            let names = paired.unwrap_or_default().into_iter().map(|([old, new], _)| (old, new)).collect_vec();
            notes
                .extend(samefate_ios::reconcile(old, new, &names).iter().map(|it| Note::of(it, self.networks.sources)));
        }
        (models, notes)
    }

    /// A router's edge port whose MAC no file gives takes its partner's.
    fn share_macs(&self, models: &mut [Vec<(usize, Model)>; 2], forgets: bool) -> Vec<Note> {
        let mut notes = Vec::new();
        for &(pair, _) in &self.edges.pairs {
            let ports = [0, 1].map(|side| &self.edges.sides[side][pair[side]]);
            let is_router = [0, 1].map(|side| matches!(models[side][ports[side].0.device].1, Model::Configured(_)));
            let are_namesakes = models[0][ports[0].0.device].0 == models[1][ports[1].0.device].0;
            let names = [0, 1].map(|side| self.networks.topology(side).port_name(ports[side].0));
            if is_router == [true; 2] && are_namesakes && names[0] == names[1] {
                continue;
            }
            let known = |side: usize| {
                ports[side].1.macs.iter().copied().exactly_one().ok().filter(|_| !(forgets && is_router[side]))
            };
            let given = known(0).or(known(1));
            let Some(mac) = given.or_else(|| self.stand_in(ports[0].0).filter(|_| is_router == [true; 2])) else {
                continue;
            };
            for side in (0..2).filter(|&side| known(side).is_none()) {
                if let Model::Configured(router) = &mut models[side][ports[side].0.device].1
                    && router.set_mac(&names[side], mac)
                    && !forgets
                {
                    let [own, other] = [side, 1 - side].map(|it| &ports[it].1.name);
                    let text = format!("no file gives the MAC of {own}, so it is taken to be that of {other}");
                    notes.push(Note { kind: "borrowed MAC".into(), text });
                }
            }
        }
        notes
    }

    /// What `trace` takes a port's MAC to be before the change.
    fn stand_in(&self, end: End) -> Option<u64> {
        let interfaces = &self.networks.topology(0).nodes[end.device].interfaces;
        interfaces.iter().find(|it| it.sockets.iter().any(|socket| socket.0 == end.port)).map(|it| it.mac)
    }

    fn lower(
        &self,
        side: usize,
        models: &[(usize, Model)],
        coverage: &Coverage,
    ) -> Result<Vec<(Arc<Pipeline>, String)>, Error> {
        let lower = |(device, (job, model)): (usize, &(usize, Model))| {
            let name = self.networks.jobs[*job].name(0);
            let mut pipeline = model.lower(name, self.networks.sources)?;
            if coverage.ignored.contains(&Word::Mac) {
                let mut accepted = accepted_macs(&pipeline);
                accepted.retain(|&(port, _)| self.edges.sides[side].iter().any(|it| it.0 == End { device, port }));
                accept_any_mac(Arc::make_mut(&mut pipeline), &accepted);
            }
            Ok((pipeline, name.to_string()))
        };
        models.par_iter().enumerate().map(lower).collect::<Vec<_>>().into_iter().collect()
    }

    /// The guarded ways into each router that both sides have, such as its vty lines.
    fn guards(&self, lowered: &[Vec<(Arc<Pipeline>, String)>; 2]) -> Vec<[(End, PortInfo); 2]> {
        let mut guards = Vec::new();
        for devices in self.networks.twins.iter().filter_map(|twins| Some([twins[0]?, twins[1]?])) {
            let nodes = [0, 1].map(|side| &self.networks.topology(side).nodes[devices[side]]);
            let [old, new] = [0, 1].map(|side| {
                let ports = lowered[side][devices[side]]
                    .0
                    .ports()
                    .filter(move |it| it.1.info.control && !nodes[side].is_programmed);
                ports.map(move |(port, it)| {
                    let name = format!("{}:{}", nodes[side].name, it.info.name);
                    (End { device: devices[side], port }, PortInfo { name, ..it.info.clone() })
                })
            });
            guards.extend(old.zip(new).map(<[_; 2]>::from));
        }
        guards
    }
}

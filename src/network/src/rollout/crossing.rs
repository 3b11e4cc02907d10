//! The forwarding graph of a mixed network. Each of its nodes covers all packets, so one graph serves every entrance,
//! and mixes that give a device the same routes share the work of crossing it.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use samefate_device::member::DeviceState;
use samefate_hsa::{Branch, Budget, Exhausted, Form, PortId, Set, Source, Space};

use super::entrance::Entrance;
use super::fates::Fates;
use super::versions::{Mixed, Port, Versions};
use crate::graph::{Builder, Crossing, Doubt, Graph, Ingress, Leg, NodeId, Reason, Settings};
use crate::limit::Stopped;
use crate::link_state::Wanted;
use crate::network::Lowered;
use crate::reach::{framed_form, unicast};
use crate::topology::{DeviceId, Down, End, Links};

const MAX_NODES: usize = 200_000;
/// How many route tables are kept for each version of a device. The search takes small steps, so old ones seldom return.
const KEPT_TABLES: usize = 3;

pub(super) struct Crossings<'a> {
    versions: &'a Versions,
    pub budget: &'a Budget,
    pub space: Space,
    /// All the packets that are sent in.
    pub all: Set,
    /// Some graph so far has had a device that tracks connections.
    pub meets_tracker: bool,
    /// The key is a device and whether it is switched over. The latest to be used comes first.
    kept: FxHashMap<(DeviceId, bool), Vec<Rc<Forwarding>>>,
}

/// One version of a device, with one route table.
struct Forwarding {
    situation: DeviceState,
    spare_paths: Option<Source>,
    lowered: Arc<Lowered>,
    minds_ttl: bool,
    branches: RefCell<FxHashMap<(PortId, Form), Vec<Branch>>>,
}

impl<'a> Crossings<'a> {
    pub fn new(versions: &'a Versions, budget: &'a Budget) -> Result<Crossings<'a>, Exhausted> {
        let mut space = Space::default();
        Ok(Crossings {
            versions,
            budget,
            all: space.packets(&unicast())?,
            meets_tracker: false,
            space,
            kept: FxHashMap::default(),
        })
    }

    /// A device that only `other` has switched over may act as either version, and may choose anew at each node.
    pub fn fates(
        &mut self,
        mixed: &Mixed,
        other: Option<&Mixed>,
        entrances: &BTreeSet<Entrance>,
    ) -> Result<Fates, Stopped> {
        let mut remembered = Vec::new();
        loop {
            let (graph, starts) = self.graph(mixed, other, entrances, &remembered)?;
            let revisited = graph.revisited(|port| port.device, &mut self.space)?;
            if revisited.is_empty() {
                self.meets_tracker |= graph.meets_tracker();
                return Ok(Fates::new(graph, starts, self.versions, &mut self.space)?);
            }
            remembered.extend(revisited);
        }
    }

    /// The graph that keeps the connections of the `remembered` devices, and the node of each entrance.
    fn graph(
        &mut self,
        mixed: &Mixed,
        other: Option<&Mixed>,
        entrances: &BTreeSet<Entrance>,
        remembered: &[DeviceId],
    ) -> Result<(Graph<Port>, BTreeMap<Entrance, NodeId>), Stopped> {
        let mut builder = Builder::new(Settings { at_every_node: Some(self.all), ..Settings::default() }, MAX_NODES);
        let mut starts = BTreeMap::new();
        for &entrance in entrances {
            let Some(framed) = entrance.in_mix(self.versions, mixed) else { continue };
            let form = framed_form(&framed.framing, &mut self.space);
            let form = self.space.remembering(form, remembered);
            let ingress = Ingress { port: entrance.port, form, has_passed: true, leg: Leg::There };
            starts.insert(entrance, builder.arrive(ingress, self.all, &mut self.space)?);
        }
        let own = self.forwardings(mixed)?;
        let others = other.map(|other| self.forwardings(other)).transpose()?.unwrap_or_default();
        while let Some((id, ingress @ Ingress { port: Port { device, .. }, .. }, _)) = builder.next_arrival()? {
            self.budget.check()?;
            self.cross(&mut builder, id, ingress, mixed, &own[device])?;
            if let Some(other) = other.filter(|other| other.mix.contains(&device) && !mixed.mix.contains(&device)) {
                self.cross(&mut builder, id, ingress, other, &others[device])?;
            }
        }
        Ok((builder.finish(&mut self.space)?, starts))
    }

    fn cross(
        &mut self,
        builder: &mut Builder<Port>,
        id: NodeId,
        Ingress { port, form, .. }: Ingress<Port>,
        mixed: &Mixed,
        forwarding: &Forwarding,
    ) -> Result<(), Exhausted> {
        let Some(End { device, port }) = self.versions.end(&mixed.mix, port) else {
            builder.add_end(id, self.all, None);
            return Ok(());
        };
        if forwarding.minds_ttl {
            builder.add_end(id, self.all, Some(Doubt::at(device, Reason::UncountedTtl)));
            return Ok(());
        }
        let (lowered, mut known) = (&*forwarding.lowered, forwarding.branches.borrow_mut());
        let branches = match known.entry((port, form)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                unknown.insert(self.space.cross((device, &lowered.pipeline), port, form, self.all)?)
            }
        };
        let (topology, absent, spare_paths) = (mixed.network.topology(), &mixed.absent, forwarding.spare_paths);
        let (down, name) = (&Down::default(), &|end| self.versions.port(&mixed.mix, end));
        let crossing =
            Crossing { device, lowered, branches, spare_paths, topology, down, roles: &topology.at_rest, absent, name };
        builder.add_crossing(id, &crossing, &mut self.space)
    }

    /// How each device forwards in a mix.
    fn forwardings(&mut self, mixed: &Mixed) -> Result<Vec<Rc<Forwarding>>, Stopped> {
        let (network, state) = (&mixed.network, mixed.network.state(Down::default(), false));
        let devices = 0..network.topology().nodes.len();
        let routes = |device| state.device_routes(device, &Wanted::ALL, &mut Links::new());
        let all_routes: Vec<_> = devices.into_par_iter().map(routes).collect();
        let mut forwardings = Vec::new();
        for (device, routes) in all_routes.into_iter().enumerate() {
            let (situation, spare_paths) = (routes.situation, routes.spare_paths);
            let kept = self.kept.entry((device, mixed.mix.contains(&device))).or_default();
            let known = kept.iter().position(|old| old.situation == situation && old.spare_paths == spare_paths);
            let forwarding = match known {
                Some(index) => kept.remove(index),
                None => {
                    let lowered = network.lower(device, situation.clone())?;
                    let minds_ttl = network.fib_dependencies(device).minds_ttl && lowered.pipeline.minds_live_ttl();
                    Rc::new(Forwarding { situation, spare_paths, lowered, minds_ttl, branches: Default::default() })
                }
            };
            kept.insert(0, forwarding.clone());
            kept.truncate(KEPT_TABLES);
            forwardings.push(forwarding);
        }
        Ok(forwardings)
    }
}

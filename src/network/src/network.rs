//! Devices that are linked, and what each one does in a state of the links.
//!
//! A device is lowered with only those routes that the packets in question could match. Few states differ in these,
//! so most reuse the stages of an earlier one.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use itertools::Itertools;
use rustc_hash::FxHashMap;
pub use samefate_device::member::{
    Cabling, DeviceState as Situation, FibDependencies as Habits, Forwarder, Member, RouteList,
};
use samefate_hsa::{Diagnostic, Pipeline, Source};

use crate::control::speaker::{Gap, GapKind};
use crate::control::{Converged, Plane, Unseen, Unsettled};
use crate::negotiation::{negotiate_trunks, unrouted_tunnels};
use crate::routing::Route;
use crate::topology::{DeviceId, Down, End, LinkId, Links, Node, Topology};

/// The cache of lowered devices starts afresh once it holds this many rules.
const MAX_CACHED_RULES: usize = 4_000_000;

/// A device as stages.
pub struct Lowered {
    /// No other of this network has the same.
    pub id: usize,
    pub pipeline: Arc<Pipeline>,
    /// Why it may have routes that the stages only guess at.
    pub gap: Option<Arc<Gap>>,
}

struct Device {
    habits: Habits,
    forwarder: Arc<dyn Forwarder>,
    cabling: Arc<Cabling>,
    is_capture_explained: OnceLock<bool>,
}

#[derive(Default)]
struct Cache {
    lowered: FxHashMap<(DeviceId, Situation), Arc<Lowered>>,
    rules: usize,
}

pub struct Network {
    pub plane: Plane,
    devices: Vec<Device>,
    cache: Mutex<Cache>,
    next_id: AtomicUsize,
}

/// The packets that a device is asked about.
#[derive(Clone, Debug)]
pub struct Wanted {
    /// The bounds of the IPv4 packets' addresses.
    pub destinations: RangeInclusive<u32>,
    pub sources: RangeInclusive<u32>,
    pub has_other_frames: bool,
}

impl Wanted {
    pub const ALL: Wanted = Wanted { destinations: 0..=u32::MAX, sources: 0..=u32::MAX, has_other_frames: true };
}

pub struct State<'a> {
    pub network: &'a Network,
    pub routes: Converged<'a>,
}

impl Network {
    /// `stated` are the pairs of ports that some file says are linked.
    pub fn new(mut members: Vec<Member>, stated: &[[End; 2]]) -> Network {
        negotiate_trunks(&mut members, stated);
        let split = |Member { node, speaker, habits, forwarder }| (node, speaker, (habits, forwarder));
        let (nodes, speakers, rest): (_, _, Vec<_>) = members.into_iter().map(split).multiunzip();
        let mut plane = Plane::new(Topology::new(nodes, stated), speakers);
        // A tunnel that goes down takes its routes with it, and another tunnel may have rested on those.
        loop {
            let faults = unrouted_tunnels(&plane);
            if faults.is_empty() {
                break;
            }
            let speakers = (0..rest.len()).map(|device| plane.speaker(device).clone()).collect();
            let mut topology = plane.topology;
            topology.add_faults(faults);
            plane = Plane::new(topology, speakers);
        }
        let describe = |(device, (habits, forwarder))| {
            let node: &Node = &plane.topology.nodes[device];
            let ports = node.terms.iter().map(|(port, _)| *port);
            let checked = ports.filter(|&port| plane.topology.has_known_far_end(End { device, port }));
            let cabling = Arc::new(Cabling { trunks: node.negotiated_trunks(), checked: checked.sorted().collect() });
            Device { habits, forwarder, cabling, is_capture_explained: OnceLock::new() }
        };
        let devices = rest.into_iter().enumerate().map(describe).collect();
        Network { plane, devices, cache: Mutex::default(), next_id: AtomicUsize::new(0) }
    }

    pub fn topology(&self) -> &Topology {
        &self.plane.topology
    }

    pub(crate) fn member(&self, device: DeviceId) -> Member {
        let Device { habits, forwarder, .. } = &self.devices[device];
        let (node, speaker) = (self.topology().nodes[device].clone(), self.plane.speaker(device).clone());
        Member { node, speaker, habits: habits.clone(), forwarder: forwarder.clone() }
    }

    pub fn cabling(&self, device: DeviceId) -> Arc<Cabling> {
        self.devices[device].cabling.clone()
    }

    pub fn habits(&self, device: DeviceId) -> &Habits {
        &self.devices[device].habits
    }

    /// The routes of the table that an interface uses, with every link up, and whether it may have others besides.
    pub(crate) fn table_of(&self, device: DeviceId, interface: usize) -> (RouteList, Option<Unseen>) {
        let situation = self.state(Down::default(), false).standing(device, &Wanted::ALL, &mut Links::new()).situation;
        (self.devices[device].forwarder.table_of(&situation, interface), situation.unseen)
    }

    pub fn minds_ttl(&self) -> bool {
        self.devices.iter().any(|device| device.habits.minds_ttl)
    }

    /// With `tracks_links`, answers name the links that they rest on.
    pub fn state(&self, down: Down, tracks_links: bool) -> State<'_> {
        State { network: self, routes: self.plane.converge(down, tracks_links) }
    }

    /// Whether the configs give a device the routes that were captured from it.
    pub fn is_capture_explained(&self, device: DeviceId) -> bool {
        *self.devices[device].is_capture_explained.get_or_init(|| {
            let (routes, ..) = self.state(Down::default(), false).computed(device, &Wanted::ALL, &mut Links::new());
            self.devices[device].forwarder.has_captured(&routes)
        })
    }

    pub fn lower(&self, device: DeviceId, situation: Situation) -> Result<Arc<Lowered>, Diagnostic> {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (device, situation);
        if let Some(lowered) = cache().lowered.get(&key) {
            return Ok(lowered.clone());
        }
        let pipeline = self.devices[device].forwarder.lower(&key.1)?;
        let gap = key.1.unseen.as_ref().map(|unseen| unseen.gap.clone());
        let lowered = Arc::new(Lowered { id: self.next_id.fetch_add(1, Ordering::Relaxed), pipeline, gap });
        let mut cache = cache();
        if cache.rules > MAX_CACHED_RULES {
            *cache = Cache::default();
        }
        cache.rules += lowered.pipeline.rule_count();
        Ok(cache.lowered.entry(key).or_insert(lowered).clone())
    }
}

/// A device in one state, and the line of a route of which it uses only some paths.
pub struct Standing {
    pub situation: Situation,
    pub spare_paths: Option<Source>,
    pub unsettled: Option<Unsettled>,
}

impl State<'_> {
    pub fn down(&self) -> &Down {
        self.routes.down()
    }

    /// Adds the links whose failure could change how the device treats the wanted packets to `used`, apart from the
    /// links by which it sends them.
    pub fn standing(&self, device: DeviceId, wanted: &Wanted, used: &mut Links) -> Standing {
        let (network, topology, down) = (self.network, self.network.topology(), self.down());
        let habits = network.habits(device);
        let all_ports = topology.nodes[device].ports.iter().map(|port| port.0).filter(|_| wanted.has_other_frames);
        let watched = habits.watched.iter().copied().chain(all_ports);
        self.routes.note(used, watched.filter_map(|port| topology.link_at(End { device, port })));
        let ports_down = topology.ports_down(device, down);
        let cabling = Some(network.cabling(device));

        let (routes, spare_paths, unsettled) = self.computed(device, wanted, used);
        let [at_rest, on_failure] = [false, true].map(|has_failures| network.plane.unseen(device, has_failures));
        let is_captured = habits.capture.is_some() && down.is_empty();
        let is_asked = self.routes.tracks_links() || !down.is_empty();
        let unexplained = habits.capture.filter(|_| is_asked && !network.is_capture_explained(device));
        if down.is_empty() && (unexplained.is_some() || at_rest != on_failure || is_captured && on_failure.is_some()) {
            self.routes.note(used, 0..topology.links().len() as LinkId);
        }
        if is_captured {
            let situation = Situation { ports_down, cabling, ..Situation::default() };
            return Standing { situation, spare_paths: None, unsettled: None };
        }
        let name = &topology.nodes[device].name;
        let unexplained = unexplained.map(|source| {
            (format!("the configs don't give the route table that was captured from {name}, so its routes after a failure are not known"), source)
        });
        let restless = unsettled.map(|(prefix, source)| {
            (format!("the routes to {prefix} oscillate, or settle in a way that depends on timing"), source)
        });
        let doubt = restless.or(unexplained).map(|(why, source)| Unseen {
            gap: Arc::new(Gap { kind: GapKind::Unread, why, source, enters: vec![] }),
            exits: None,
            spared: Arc::new([]),
        });
        let unseen = doubt.or_else(|| if down.is_empty() { at_rest } else { on_failure }.cloned());
        let is_overheard = network.plane.is_overheard(device);
        Standing {
            situation: Situation { ports_down, routes: Some(routes), unseen, is_overheard, cabling },
            spare_paths,
            unsettled,
        }
    }

    /// With the line of a route that has spare paths, and a prefix that doesn't settle.
    fn computed(
        &self,
        device: DeviceId,
        wanted: &Wanted,
        used: &mut Links,
    ) -> (Vec<Route<usize>>, Option<Source>, Option<Unsettled>) {
        let (mut routes, mut spare_paths, mut restless) = (Vec::new(), None, None);
        if self.network.topology().nodes[device].interfaces.is_empty() {
            return (routes, spare_paths, restless);
        }
        let habits = self.network.habits(device);
        let others = habits.also_looks_up.iter().map(|it| it.network().to_bits()..=it.broadcast().to_bits());
        let sources = habits.checks_sources.then(|| wanted.sources.clone());
        for addresses in [wanted.destinations.clone()].into_iter().chain(sources).chain(others).unique() {
            let (found, unsettled) = self.routes.routes_to(device, &addresses, used);
            restless = restless.or(unsettled);
            for (prefix, route) in found {
                spare_paths = spare_paths.or((route.spare > 0).then_some(route.source));
                routes.push(Route { prefix: prefix.into(), hops: route.hops.as_slice().into(), source: route.source });
            }
        }
        routes.sort_by_key(|route| route.prefix);
        routes.dedup_by_key(|route| route.prefix);
        (routes, spare_paths, restless)
    }
}

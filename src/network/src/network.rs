//! Devices that are linked, with their control plane and a cache of their stages.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::member::{Cabling, DeviceState, FibDependencies, Forwarder, Member};
use samefate_device::routing::{Gap, SettingsByTable};
use samefate_hsa::{Code, Diagnostic, Pipeline, Source};
use samefate_routing::ControlPlane;

use crate::negotiation::{negotiate_trunks, unrouted_tunnels};
use crate::supposing::Supposing;
use crate::topology::{DeviceId, End, Topology};

/// The cache of lowered devices starts afresh once it holds this many rules.
const MAX_CACHED_RULES: usize = 4_000_000;

/// A device as stages.
pub struct Lowered {
    /// No other lowered device of this network has the same id.
    pub id: usize,
    pub pipeline: Arc<Pipeline>,
    /// Why it may have routes that the stages only guess at.
    pub gap: Option<Arc<Gap>>,
}

/// What is left of a member once the topology has its node and the control plane its settings.
pub(crate) struct Device {
    dependencies: FibDependencies,
    pub forwarder: Arc<dyn Forwarder>,
    cabling: Arc<Cabling>,
}

#[derive(Default)]
struct Cache {
    lowered: FxHashMap<(DeviceId, DeviceState), Arc<Lowered>>,
    rules: usize,
}

pub struct Network {
    pub plane: ControlPlane,
    topology: Arc<Topology>,
    pub(crate) devices: Vec<Device>,
    /// For each router of the control plane, whether the configs give it the routes that were captured.
    pub(crate) is_capture_explained: Vec<OnceLock<bool>>,
    pub(crate) supposing: Option<Supposing>,
    cache: Mutex<Cache>,
    next_id: AtomicUsize,
}

impl Network {
    /// `stated` are the pairs of ports that some file says are linked.
    pub fn new(members: Vec<Member>, stated: &[[End; 2]]) -> Network {
        Network::link(members, stated, true)
    }

    /// A network whose ports block and whose routers stand by as they did at capture time.
    pub(crate) fn without_elections(members: Vec<Member>, stated: &[[End; 2]]) -> Network {
        Network::link(members, stated, false)
    }

    fn link(mut members: Vec<Member>, stated: &[[End; 2]], holds_elections: bool) -> Network {
        negotiate_trunks(&mut members, stated);
        let filters =
            members.iter().map(|member| member.routing.values().find_map(|table| table.filters.clone())).collect_vec();
        let settings = members.iter_mut().map(|member| std::mem::take(&mut member.routing)).collect();
        let split = |member: Member| (member.node, (member.dependencies, member.forwarder));
        let (nodes, rest): (_, Vec<_>) = members.into_iter().map(split).unzip();
        let mut topology = Topology::new(nodes, stated);
        topology.hold_elections(holds_elections.then_some(&filters));
        let mut topology = Arc::new(topology);
        let mut plane = ControlPlane::new(topology.clone(), settings);
        // A tunnel that goes down takes its routes with it, and another tunnel may have rested on those.
        loop {
            let faults = unrouted_tunnels(&topology, &plane);
            if faults.is_empty() {
                break;
            }
            let settings = plane.into_settings();
            Arc::make_mut(&mut topology).add_faults(faults);
            plane = ControlPlane::new(topology.clone(), settings);
        }
        let broken = plane.broken_tunnels();
        if !broken.is_empty() {
            let warn = |(why, source): (String, Source)| {
                Code::Conflict.at(source.place, why).hint("make the two ends agree, and let their packets pass")
            };
            Arc::make_mut(&mut topology).warnings.extend(broken.into_iter().map(warn));
        }
        let describe = |(device, (dependencies, forwarder)): (DeviceId, _)| {
            let node = &topology.nodes[device];
            let ports = node.terms.iter().map(|(port, _)| *port);
            let checked = ports.filter(|&port| {
                let end = End { device, port };
                topology
                    .tunnel_at(end)
                    .map_or_else(|| topology.has_known_far_end(end), |tunnel| plane.is_tunnel_checked(tunnel))
            });
            let cabling = Arc::new(Cabling { trunks: node.negotiated_trunks(), checked: checked.sorted().collect() });
            Device { dependencies, forwarder, cabling }
        };
        let devices = rest.into_iter().enumerate().map(describe).collect();
        let is_capture_explained = vec![OnceLock::new(); plane.routers().len()];
        Network {
            plane,
            topology,
            devices,
            is_capture_explained,
            supposing: None,
            cache: Mutex::default(),
            next_id: AtomicUsize::new(0),
        }
    }

    /// The same devices and links, after an edit to their routing settings that keeps their tables.
    pub(crate) fn with_settings(self, supposing: Supposing, edit: impl FnOnce(&mut [SettingsByTable])) -> Network {
        let mut settings = self.plane.into_settings();
        edit(&mut settings);
        let plane = ControlPlane::new(self.topology.clone(), settings);
        let is_capture_explained = vec![OnceLock::new(); plane.routers().len()];
        Network { plane, is_capture_explained, supposing: Some(supposing), ..self }
    }

    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// The device as a member of another network.
    pub(crate) fn member(&self, device: DeviceId) -> Member {
        let Device { dependencies, forwarder, .. } = &self.devices[device];
        let node = self.topology.nodes[device].clone();
        let settings =
            self.plane.tables(device).map(|(table, router)| (table.clone(), self.plane.settings(router).clone()));
        let routing = settings.collect();
        Member { node, routing, dependencies: dependencies.clone(), forwarder: forwarder.clone() }
    }

    pub fn cabling(&self, device: DeviceId) -> Arc<Cabling> {
        self.devices[device].cabling.clone()
    }

    pub fn fib_dependencies(&self, device: DeviceId) -> &FibDependencies {
        &self.devices[device].dependencies
    }

    pub fn minds_ttl(&self) -> bool {
        self.devices.iter().any(|device| device.dependencies.minds_ttl)
    }

    pub fn lower(&self, device: DeviceId, state: DeviceState) -> Result<Arc<Lowered>, Diagnostic> {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (device, state);
        if let Some(lowered) = cache().lowered.get(&key) {
            return Ok(lowered.clone());
        }
        let pipeline = self.devices[device].forwarder.lower(&key.1)?;
        let gap = key.1.tables.values().find_map(|table| Some(table.unseen.as_ref()?.gap.clone()));
        let lowered = Arc::new(Lowered { id: self.next_id.fetch_add(1, Ordering::Relaxed), pipeline, gap });
        let mut cache = cache();
        if cache.rules > MAX_CACHED_RULES {
            *cache = Cache::default();
        }
        cache.rules += lowered.pipeline.rule_count();
        Ok(cache.lowered.entry(key).or_insert(lowered).clone())
    }
}

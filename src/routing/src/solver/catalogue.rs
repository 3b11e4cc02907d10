//! Every prefix that could be routed, where it comes from, and the order in which to solve the prefixes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::ops::Range;

use ipnet::Ipv4Net;
use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use samefate_device::routing::{Protocol, RouteSource, RoutingSettings};

use super::route::PrefixId;
use crate::links::{DeviceId, InterfaceId, Routers};

#[derive(Default)]
pub struct PrefixEntry {
    pub prefix: Ipv4Net,
    pub connected: Vec<InterfaceId>,
    /// The devices that have a static route to it, each with that route's index.
    pub statics: Vec<(DeviceId, usize)>,
    /// The routers that could put their route to it into some protocol, sorted.
    pub exporters: Vec<DeviceId>,
    /// The protocols that could carry it.
    pub carriers: BTreeSet<Protocol>,
    /// Some router announces it for the prefixes within it.
    pub is_summary: bool,
    /// The prefixes whose routes decide whether some router announces this one.
    pub watched: BTreeSet<Ipv4Net>,
}

/// The prefixes, while the protocols list them.
#[derive(Default)]
pub struct Origins {
    entries: BTreeMap<Ipv4Net, PrefixEntry>,
    /// The routers that redistribute from one protocol into another, or choose between distance-vector processes.
    relays: Vec<DeviceId>,
}

/// The addresses that a protocol's sessions and next hops may look up.
pub struct Lookups {
    pub addresses: Vec<Ipv4Addr>,
    pub may_use_default: bool,
}

/// Prefixes that depend on one another, and otherwise on earlier groups only.
pub struct Group {
    pub members: Vec<PrefixId>,
    /// The length of the longest chain of groups that it depends on.
    pub depth: usize,
    /// The solving of some prefix, in this group or a later one, reads its routes.
    pub has_dependants: bool,
}

#[derive(Default)]
pub struct Catalogue {
    /// The entries are sorted, and a prefix's id is its index. The id after the last stands for the sessions.
    pub entries: Vec<PrefixEntry>,
    ids: FxHashMap<Ipv4Net, PrefixId>,
    pub groups: Vec<Group>,
    /// For each id, its group and its place in that group.
    pub places: Vec<(usize, usize)>,
}

impl Origins {
    pub fn entry(&mut self, prefix: Ipv4Net) -> &mut PrefixEntry {
        let prefix = prefix.trunc();
        self.entries.entry(prefix).or_insert_with(|| PrefixEntry { prefix, ..PrefixEntry::default() })
    }

    pub fn prefixes(&self) -> impl Iterator<Item = Ipv4Net> {
        self.entries.keys().copied()
    }

    pub fn carried_by(&mut self, protocol: Protocol, prefix: Ipv4Net) -> &mut PrefixEntry {
        let entry = self.entry(prefix);
        entry.carriers.insert(protocol);
        entry
    }

    /// Finds each prefix's exporters, and the further protocols that they take it into.
    pub fn follow_redistribution(&mut self, routers: &Routers) {
        let is_relay = |&device: &DeviceId| {
            let settings = &routers.settings[device];
            has_rival_processes(settings)
                || settings.redistributions().any(|(_, taken)| taken.from.protocol().is_some())
        };
        self.relays = routers.devices().filter(is_relay).collect();
        self.entries.values_mut().for_each(|entry| entry.find_exporters(routers, &self.relays));
    }

    /// Adds the summaries that a protocol makes of the prefixes that it carries.
    pub fn add_summaries(&mut self, routers: &Routers, protocol: Protocol, of: &dyn Fn(Ipv4Net) -> Option<Ipv4Net>) {
        let carried = self.entries.values().filter(|entry| entry.carriers.contains(&protocol));
        let relays = self.relays.clone();
        for prefix in carried.filter_map(|entry| of(entry.prefix)).collect_vec() {
            let entry = self.carried_by(protocol, prefix);
            entry.is_summary = true;
            entry.find_exporters(routers, &relays);
        }
    }
}

/// Whether what a router's EIGRP passes on depends on a process that makes its offers later, in the same round.
fn has_rival_processes(settings: &RoutingSettings) -> bool {
    settings.eigrp.len() + usize::from(settings.rip.is_some()) > 1
}

impl PrefixEntry {
    pub fn is_default(&self) -> bool {
        self.prefix.prefix_len() == 0
    }

    pub fn is_exported_by(&self, device: DeviceId) -> bool {
        self.exporters.binary_search(&device).is_ok()
    }

    fn find_exporters(&mut self, routers: &Routers, relays: &[DeviceId]) {
        let owners = self.connected.iter().chain(&self.statics).map(|&(device, _)| device);
        let holders = owners.chain(relays.iter().copied()).unique().collect_vec();
        loop {
            let known = self.carriers.len();
            for &device in &holders {
                let is_among = |owners: &[(DeviceId, usize)]| owners.iter().any(|&(owner, _)| owner == device);
                for (into, redistribution) in routers.settings[device].redistributions() {
                    let is_carried = redistribution.from.protocol().is_some_and(|from| self.carriers.contains(&from));
                    let is_static = redistribution.from == RouteSource::Static;
                    if is_carried || is_among(if is_static { &self.statics } else { &self.connected }) {
                        self.exporters.push(device);
                        self.carriers.insert(into);
                    }
                }
            }
            if self.carriers.len() == known {
                break;
            }
        }
        if self.carriers.contains(&Protocol::Eigrp) {
            self.exporters.extend(relays.iter().filter(|&&device| has_rival_processes(&routers.settings[device])));
        }
        self.exporters.sort_unstable();
        self.exporters.dedup();
    }
}

impl Catalogue {
    /// `lookups` are those of the protocols that have sessions.
    pub fn new(origins: Origins, routers: &Routers, lookups: &[(Protocol, Lookups)]) -> Catalogue {
        let ids = origins.entries.keys().copied().zip(0..).collect();
        let mut catalogue = Catalogue { entries: origins.entries.into_values().collect(), ids, ..Catalogue::default() };
        let needs = (0..=catalogue.sessions_id()).map(|id| catalogue.needs(id, routers, lookups)).collect_vec();
        catalogue.order(&needs);
        catalogue
    }

    pub fn id(&self, prefix: Ipv4Net) -> Option<PrefixId> {
        self.ids.get(&prefix).copied()
    }

    pub fn sessions_id(&self) -> PrefixId {
        self.entries.len()
    }

    /// A prefix and those that hold it, longest first.
    pub fn covering(&self, prefix: Ipv4Net) -> impl Iterator<Item = PrefixId> {
        std::iter::successors(Some(prefix), Ipv4Net::supernet).filter_map(|prefix| self.id(prefix))
    }

    /// The longer prefixes within one.
    pub fn within(&self, prefix: Ipv4Net) -> Range<PrefixId> {
        let first = self.entries.partition_point(|entry| entry.prefix <= prefix);
        first..self.entries.partition_point(|entry| entry.prefix.addr() <= prefix.broadcast())
    }

    /// The prefixes that hold an address, longest first and without the default route.
    pub fn resolving(&self, address: Ipv4Addr) -> impl Iterator<Item = PrefixId> {
        self.covering(address.into()).filter(|&id| !self.entries[id].is_default())
    }

    /// The ids whose solutions the solving of this one may read.
    fn needs(&self, id: PrefixId, routers: &Routers, lookups: &[(Protocol, Lookups)]) -> Vec<PrefixId> {
        let mut needs = Vec::new();
        let Some(entry) = self.entries.get(id) else {
            for (_, lookups) in lookups {
                needs.extend(lookups.addresses.iter().flat_map(|&address| self.resolving(address)));
                if lookups.may_use_default {
                    needs.extend(self.id(Ipv4Net::default()));
                }
            }
            return needs.into_iter().unique().collect();
        };
        let statics = entry.statics.iter().map(|&(device, index)| &routers.settings[device].statics[index]);
        needs.extend(statics.filter_map(|route| route.via.recursive()).flat_map(|address| self.resolving(address)));
        needs.extend(entry.watched.iter().filter_map(|&prefix| self.id(prefix)));
        if entry.is_summary {
            needs.extend(self.within(entry.prefix));
        }
        if lookups.iter().any(|(protocol, _)| entry.carriers.contains(protocol)) {
            needs.push(self.sessions_id());
        }
        needs.retain(|&needed| needed != id);
        needs
    }

    fn order(&mut self, needs: &[Vec<PrefixId>]) {
        let mut graph = DiGraph::<(), ()>::new();
        needs.iter().for_each(|_| _ = graph.add_node(()));
        for (id, needed) in needs.iter().enumerate() {
            graph.extend_with_edges(needed.iter().map(|&other| (NodeIndex::new(id), NodeIndex::new(other))));
        }
        self.places = vec![(0, 0); needs.len()];
        // Each component comes after those that it depends on.
        for component in kosaraju_scc(&graph) {
            // Longer prefixes go first, as next hops resolve through them and summaries are made of them.
            let length = |id: PrefixId| Reverse(self.entries.get(id).map(|entry| entry.prefix.prefix_len()));
            let members = component.iter().map(|node| node.index()).sorted_by_key(|&id| (length(id), id)).collect_vec();
            members.iter().zip(0..).for_each(|(&id, place)| self.places[id] = (self.groups.len(), place));
            let mut depth = 0;
            for &needed in members.iter().flat_map(|&id| &needs[id]) {
                if let Some(earlier) = self.groups.get_mut(self.places[needed].0) {
                    earlier.has_dependants = true;
                    depth = depth.max(earlier.depth + 1);
                }
            }
            self.groups.push(Group { has_dependants: members.len() > 1, members, depth });
        }
    }
}

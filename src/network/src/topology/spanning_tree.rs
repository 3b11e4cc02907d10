//! Guards of spanning tree that may block a port because of what lies beyond it, and the roles with every link up.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use samefate_device::link::{BridgePriority, Switching};
use samefate_device::routing::ControlFilters;
use samefate_routing::wiring::{DeviceId, Down, End};

use super::cable::{Cable, Side};
use super::fault::{Fault, FaultKind, Impact};
use super::layout::Topology;
use crate::roles::{Elections, Roles};

const USUAL_PRIORITY: u16 = 32768;

impl Cable<'_> {
    pub(super) fn bridge_assurance(&self, near: Side, far: Side) -> Option<Fault> {
        let own = near.switching().filter(|own| own.has_bridge_assurance.value && own.sends_bpdus)?;
        if far.switching().is_some_and(|other| other.has_bridge_assurance.value && other.sends_bpdus) {
            return None;
        }
        let cause = format!("{near} runs bridge assurance and {far} doesn't");
        self.fault(FaultKind::SpanningTree, Impact::Unreliable, near, own.has_bridge_assurance.source, cause)
    }

    /// This counts only where the tree is not computed. A tie between priorities leaves a doubt there.
    pub(super) fn root_guard(&self, near: Side, far: Side) -> Option<Fault> {
        let (own, other) = near.switching().zip(far.switching())?;
        if !(own.has_root_guard.value && own.sends_bpdus && other.sends_bpdus) {
            return None;
        }
        let topology = self.topology;
        let inside = topology.switches_from(near.end.device, |from, _| !from.has_root_guard.value);
        let beyond = topology.switches_from(far.end.device, |_, to| !to.has_root_guard.value);
        let beyond = beyond.difference(&inside).copied().chain([far.end.device]).collect();
        let may_lose = |tag: &Option<u16>| {
            let vlan = tag.unwrap_or(own.untagged_vlan.value);
            topology.best_priority(&beyond, vlan) <= topology.best_priority(&inside, vlan)
        };
        let sockets = topology.nodes[near.end.device].vlans.iter().flatten();
        let tags = sockets.filter(|socket| socket.0 == near.end.port).map(|socket| socket.1);
        let tags = Some(tags.filter(may_lose).collect_vec()).filter(|tags| !tags.is_empty())?;
        let cause = format!("{near} has root guard and the root bridge may lie at or beyond {far}");
        self.fault(FaultKind::RootGuard, Impact::UnreliableFor(tags), near, own.has_root_guard.source, cause)
    }
}

impl Topology {
    /// `filters` are those of each device. Without them, all roles stay as they were captured.
    pub(crate) fn hold_elections(&mut self, filters: Option<&[Option<Arc<dyn ControlFilters>>]>) {
        self.elections = Arc::new(Elections::new(self, filters));
        Elections::heed_captures(self);
        self.at_rest = Arc::new(Roles::new(self, &Down::default(), &self.elections.usual));
        let (mut faults, mut warnings) = (std::mem::take(&mut self.faults), std::mem::take(&mut self.warnings));
        // Where the tree is computed, it shows whether such a port blocks.
        faults.retain(|fault| {
            let is_computed = |&tag: &Option<u16>| self.elections.computes(self, fault.at.device, (fault.at.port, tag));
            let is_settled = match fault.kind {
                FaultKind::RootGuard => fault.impact.tags().iter().all(is_computed),
                FaultKind::NativeVlan => {
                    self.is_native_vlan_checked(fault) && fault.impact.tags().iter().all(is_computed)
                }
                _ => false,
            };
            let mut blocked = self.at_rest.trees.iter().flat_map(|tree| &tree.blocked);
            let is_blocked = blocked.any(|port| port.is_inconsistent && port.ports.contains(&fault.at));
            if is_settled && fault.kind == FaultKind::RootGuard && !is_blocked {
                warnings.retain(|warning| *warning != fault.warning());
            }
            !is_settled
        });
        (self.faults, self.warnings) = (faults, warnings);
    }

    /// Whether the hellos of gateways meet the same filters in another topology, whose nodes and links are the same.
    pub fn hears_hellos_like(&self, other: &Topology) -> bool {
        self.elections.hears_like(&other.elections)
    }

    fn is_native_vlan_checked(&self, fault: &Fault) -> bool {
        let ends = self.switching(fault.at).zip(self.far_end(fault.at).and_then(|far| self.switching(far)));
        self.is_stated(fault.link) && ends.is_some_and(|(own, other)| own.checks_native_vlan_of(other))
    }

    /// A switch, and those that it gets to over cables whose two ends pass the test.
    fn switches_from(&self, first: DeviceId, crosses: fn(&Switching, &Switching) -> bool) -> BTreeSet<DeviceId> {
        let (mut found, mut pending) = (BTreeSet::from([first]), vec![first]);
        while let Some(device) = pending.pop() {
            let neighbours = self.nodes[device].terms.iter().filter_map(|(port, terms)| {
                let far = self.far_end(End { device, port: *port })?;
                crosses(terms.switching.as_ref()?, self.switching(far)?).then_some(far.device)
            });
            pending.extend(neighbours.filter(|&neighbour| found.insert(neighbour)));
        }
        found
    }

    fn best_priority(&self, switches: &BTreeSet<DeviceId>, vlan: u16) -> Option<u16> {
        let first_port =
            |&switch: &DeviceId| self.nodes[switch].terms.iter().find_map(|(_, own)| own.switching.as_ref());
        let ports = switches.iter().filter_map(first_port);
        let priority = |port: &Switching| match port.tree.bridge.priorities.get(vlan) {
            Some(BridgePriority::Fixed(priority) | BridgePriority::Best(priority)) => priority,
            None => USUAL_PRIORITY,
        };
        ports.map(priority).min()
    }
}

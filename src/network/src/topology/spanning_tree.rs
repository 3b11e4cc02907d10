//! Guards of spanning tree that may block a port because of what lies beyond it.

use std::collections::BTreeSet;

use itertools::Itertools;
use samefate_device::link::Switching;
use samefate_routing::wiring::{DeviceId, End};

use super::cable::{Cable, Side};
use super::fault::{Fault, FaultKind, Impact};
use super::layout::Topology;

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

    /// A tie between priorities leaves a doubt, as MACs settle it and no config gives them.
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
        self.fault(FaultKind::SpanningTree, Impact::UnreliableFor(tags), near, own.has_root_guard.source, cause)
    }
}

impl Topology {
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
        ports.map(|port| port.priorities.get(&vlan).copied().unwrap_or(USUAL_PRIORITY)).min()
    }
}

//! Whether switching a device over can change anything but what that device does to a packet.
//!
//! It can't if its neighbours see the same device, it takes the same part in routing, and its two sets of filters agree
//! on every packet of a routing protocol that they are asked about. To answer "it can" is always sound.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use itertools::Itertools;
use samefate_device::link::Node;
use samefate_device::routing::{Checkpoint, ControlFilters, FilterOutcome, RoutingSettings};
use samefate_hsa::Header;

/// Answers as one version's filters do, and notes whether the other's would have answered otherwise.
pub(super) struct Compared {
    own_and_other: [Option<Arc<dyn ControlFilters>>; 2],
    disagrees: AtomicBool,
}

impl Compared {
    pub fn new(own: &RoutingSettings, other: &RoutingSettings) -> Compared {
        let own_and_other = [own, other].map(|settings| settings.filters.clone());
        Compared { own_and_other, disagrees: AtomicBool::new(false) }
    }

    pub fn disagrees(&self) -> bool {
        self.disagrees.load(Ordering::Relaxed)
    }
}

impl ControlFilters for Compared {
    fn outcome(&self, at: Checkpoint, packet: &Header) -> FilterOutcome {
        let ask = |filters: &Option<Arc<dyn ControlFilters>>| {
            filters.as_ref().map_or(FilterOutcome::Passes, |filters| filters.outcome(at, packet))
        };
        let [own, other] = self.own_and_other.each_ref().map(ask);
        self.disagrees.fetch_or(!own.is_like(other), Ordering::Relaxed);
        own
    }

    fn may_be_unknown(&self) -> bool {
        self.own_and_other.iter().flatten().any(|filters| filters.may_be_unknown())
    }
}

/// Whether its neighbours see the same device in both nodes. These must have their ports numbered alike.
pub(super) fn look_alike(nodes: [&Node; 2]) -> bool {
    let [old, new] = nodes.map(|node| {
        let Node { ports, mut terms, interfaces, vlans, is_programmed, is_routing_off, .. } = node.without_places();
        let ports = ports.into_iter().sorted_by_key(|&(port, _)| port);
        let ports = ports.map(|(port, info)| (port, info.subnets, is_programmed.then_some(info.macs)));
        terms.sort_by_key(|&(port, _)| port);
        (ports.collect_vec(), interfaces, vlans, terms, is_programmed, is_routing_off)
    });
    old == new
}

/// Whether both versions take the same part in routing. With BGP or tunnels in the network, static routes count too,
/// because sessions and tunnels can run over them.
pub(super) fn announce_alike(versions: [&RoutingSettings; 2], has_overlay: bool) -> bool {
    let [old, new] = versions.map(|settings| RoutingSettings { statics: vec![], ..settings.without_places() });
    old == new && (have_same_statics(versions) || !has_overlay && keeps_statics_to_itself(versions[0]))
}

pub(super) fn have_same_statics([old, new]: [&RoutingSettings; 2]) -> bool {
    old.without_places().statics == new.without_places().statics
}

fn keeps_statics_to_itself(settings: &RoutingSettings) -> bool {
    let is_plain = settings.ospf.iter().all(|process| {
        let is_internal = process.interfaces.iter().map(|interface| interface.area).all_equal();
        is_internal && process.redistributions.is_empty() && process.default.is_none()
    });
    is_plain && settings.rip.is_none() && settings.eigrp.is_empty() && settings.gaps.is_empty()
}

//! Whether switching a device over can change anything but what that device does to a packet.
//!
//! It can't if its neighbours see the same device, it takes the same part in routing, and its two sets of filters agree
//! on every packet of a routing protocol that they are asked about. To answer "it can" is always sound.

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use itertools::Itertools;
use samefate_hsa::Header;

use crate::control::speaker::{Checkpoint, Filters, Outcome, Speaker};
use crate::topology::Node;

/// Answers as one version's filters do, and notes whether the other's would have answered otherwise.
pub(super) struct Compared {
    own_and_other: [Option<Arc<dyn Filters>>; 2],
    disagrees: AtomicBool,
}

impl Compared {
    pub fn new(own: &Speaker, other: &Speaker) -> Compared {
        Compared {
            own_and_other: [own, other].map(|speaker| speaker.filters.clone()),
            disagrees: AtomicBool::new(false),
        }
    }

    pub fn disagrees(&self) -> bool {
        self.disagrees.load(Ordering::Relaxed)
    }
}

impl Filters for Compared {
    fn outcome(&self, at: Checkpoint, packet: &Header) -> Outcome {
        let ask = |filters: &Option<Arc<dyn Filters>>| {
            filters.as_ref().map_or(Outcome::Passes, |filters| filters.outcome(at, packet))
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
        let ports = node.ports.iter().sorted_by_key(|&&(port, _)| port);
        let ports = ports.map(|(port, info)| (port, &info.subnets, node.is_programmed.then_some(&info.macs)));
        let terms = node.terms.iter().sorted_by_key(|&&(port, _)| port).collect_vec();
        outline((ports.collect_vec(), &node.interfaces, &node.vlans, terms, node.is_programmed, node.is_routing_off))
    });
    old == new
}

/// Whether both versions take the same part in routing. With BGP or tunnels in the network, static routes count too,
/// because sessions and tunnels can run over them.
pub(super) fn announce_alike(speakers: [&Speaker; 2], has_overlay: bool) -> bool {
    let [old, new] = speakers.map(|speaker| outline(Speaker { statics: vec![], filters: None, ..speaker.clone() }));
    old == new && (have_same_statics(speakers) || !has_overlay && keeps_statics_to_itself(speakers[0]))
}

pub(super) fn have_same_statics([old, new]: [&Speaker; 2]) -> bool {
    outline(&old.statics) == outline(&new.statics)
}

fn keeps_statics_to_itself(speaker: &Speaker) -> bool {
    let is_plain = speaker.ospf.iter().all(|process| {
        let is_internal = process.interfaces.iter().map(|interface| interface.area).all_equal();
        is_internal && process.redistributions.is_empty() && process.default.is_none()
    });
    is_plain && speaker.rip.is_none() && speaker.gaps.is_empty()
}

/// All that a value holds, but for the lines that it came from.
fn outline(value: impl Debug) -> String {
    let text = format!("{value:?}");
    let mut pieces = text.split("Place { file: ");
    let first = pieces.next();
    first.into_iter().chain(pieces.map(|piece| piece.split_once('}').map_or(piece, |(_, rest)| rest))).collect()
}

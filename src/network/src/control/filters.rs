//! The packet filters that can keep routers from hearing each other.

use itertools::{Itertools, iproduct};
use samefate_hsa::Header;

use super::Plane;
pub(super) use super::speaker::{Checkpoint, Outcome, Speaker};
use crate::topology::{DeviceId, End, Link, LinkId, Topology};

/// Every place in one device that a packet between two routers can come to.
pub(super) struct Checkpoints {
    device: DeviceId,
    others: Vec<Checkpoint>,
    /// One for each pair of interfaces.
    forwarding: Vec<Checkpoint>,
}

impl Checkpoints {
    /// Those that the packets of a BGP session can come to. Only one that `is_distant` is forwarded, and not by its ends.
    pub fn of_session(&self, ends: [DeviceId; 2], is_distant: bool) -> impl Iterator<Item = Checkpoint> {
        let forwarding = if is_distant && !ends.contains(&self.device) { &self.forwarding[..] } else { &[] };
        self.others.iter().chain(forwarding).copied()
    }
}

impl Plane {
    pub(super) fn checkpoints(&self, device: DeviceId) -> Checkpoints {
        let (topology, node) = (&self.topology, &self.topology.nodes[device]);
        let shared = (0..node.interfaces.len()).filter(|&index| !topology.peers(device, index).is_empty());
        let own = shared
            .clone()
            .flat_map(|index| [Checkpoint::Send, Checkpoint::Receive, Checkpoint::Excuse].map(|at| at(index)));
        let forwarding = shared.clone().cartesian_product(shared).map(|(from, to)| Checkpoint::Forward { from, to });
        let linked = node.ports.iter().map(|(port, _)| *port).filter(|&port| !topology.is_edge(End { device, port }));
        let ports = iproduct!(linked, [false, true], [false, true])
            .map(|(port, is_leaving, is_in_transit)| Checkpoint::Port { port, is_leaving, is_in_transit });
        Checkpoints { device, others: own.chain(ports).collect(), forwarding: forwarding.collect() }
    }
}

/// The way from one routed interface to a peer.
#[derive(Clone, Copy)]
pub(super) struct Leg<'a> {
    pub topology: &'a Topology,
    pub speakers: &'a [Speaker],
    /// Each is a device and its interface.
    pub sender: (DeviceId, usize),
    pub receiver: (DeviceId, usize),
}

impl Leg<'_> {
    /// What the ports on the way do to a packet. `links` lead from the sender to the receiver.
    pub fn through_ports(self, links: impl Iterator<Item = LinkId>, packet: &Header) -> Outcome {
        let (mut holder, mut outcome) = (self.sender.0, Outcome::Passes);
        let mut links = links.map(|id| self.topology.link(id));
        while let Some(link) = links.next() {
            // The way over a shared segment is two links, one for each port.
            let other_tap = if let Link::Tap(..) = link { links.next() } else { None };
            let ends = [link].into_iter().chain(other_tap).flat_map(Link::ends);
            let Some(entered) = ends.clone().find(|end| end.device != holder) else { continue };
            for end in ends {
                let is_in_transit = end.device != self.sender.0 && end.device != self.receiver.0;
                let port = Checkpoint::Port { port: end.port, is_leaving: end != entered, is_in_transit };
                outcome = outcome.max(self.speakers[end.device].outcome(port, packet));
            }
            holder = entered.device;
        }
        outcome
    }

    /// What becomes of the sender's own packet for the receiver, with every link up. `path` is the receiver's to it.
    pub fn deliver(self, path: &[LinkId], packet: &Header) -> Outcome {
        let sent = self.speakers[self.sender.0].outcome(Checkpoint::Send(self.sender.1), packet);
        let received = self.speakers[self.receiver.0].outcome(Checkpoint::Receive(self.receiver.1), packet);
        sent.max(self.through_ports(path.iter().copied(), packet)).max(received)
    }
}

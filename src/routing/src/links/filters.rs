//! Takes the packets of routing protocols through the filters that can keep routers from hearing each other.

use std::net::Ipv4Addr;

use itertools::{Itertools, iproduct};
use samefate_device::routing::{Checkpoint, FilterOutcome, Gap, GapKind, Protocol};
use samefate_hsa::{Field, Header, Source, eth_type};

use super::routers::Routers;
use super::wiring::{DeviceId, End, InterfaceId, Link, LinkId, Peer};

/// A packet of a routing protocol, to try filters with. `ports` are its source and destination ports.
pub fn protocol_packet(protocol: u128, from: Ipv4Addr, to: Ipv4Addr, ports: [u128; 2]) -> Header {
    const INTERNETWORK_CONTROL: u128 = 0xc0;
    Header::from_iter([
        (Field::ETH_TYPE, eth_type::IPV4),
        (Field::PROTO, protocol),
        (Field::IP_SRC, from.to_bits().into()),
        (Field::IP_DST, to.to_bits().into()),
        (Field::SRC_PORT, ports[0]),
        (Field::DST_PORT, ports[1]),
        (Field::TOS, INTERNETWORK_CONTROL),
        (Field::TTL, 1),
    ])
}

/// Every place in one device that a packet between two routers can come to.
pub struct Checkpoints {
    device: DeviceId,
    others: Vec<Checkpoint>,
    /// There is one of these for each pair of interfaces.
    forwarding: Vec<Checkpoint>,
}

impl Checkpoints {
    pub fn new(routers: &Routers, device: DeviceId) -> Checkpoints {
        Checkpoints::on(routers, device, |id| routers.has_peers(id))
    }

    /// With those of the interfaces that lead out of the snapshot, which the packets of a tunnel can take too.
    pub fn of_every_interface(routers: &Routers, device: DeviceId) -> Checkpoints {
        Checkpoints::on(routers, device, |id| !routers.interface(id).sockets.is_empty())
    }

    pub fn all(&self) -> impl Iterator<Item = Checkpoint> {
        self.others.iter().chain(&self.forwarding).copied()
    }

    fn on(routers: &Routers, device: DeviceId, counts: impl Fn(InterfaceId) -> bool + Copy) -> Checkpoints {
        let shared = routers.interfaces_of_device(device).filter(move |&id| counts(id)).map(|(_, index)| index);
        let kinds = [Checkpoint::Send, Checkpoint::Encapsulate, Checkpoint::Receive, Checkpoint::Excuse];
        let own = shared.clone().flat_map(|index| kinds.map(|kind| kind(index)));
        let forwarding = shared.clone().cartesian_product(shared).map(|(from, to)| Checkpoint::Forward { from, to });
        let ports = routers.node(device).ports.iter().map(|(port, _)| *port);
        let linked = ports.filter(|&port| routers.wiring.wire_at(End { device, port }).len() > 1);
        let ports = iproduct!(linked, [false, true], [false, true])
            .map(|(port, is_leaving, is_in_transit)| Checkpoint::Port { port, is_leaving, is_in_transit });
        Checkpoints { device, others: own.chain(ports).collect(), forwarding: forwarding.collect() }
    }

    /// Those that the packets of a session can come to. Only a distant session is forwarded, and never by its ends.
    pub fn of_session(&self, ends: [DeviceId; 2], is_distant: bool) -> impl Iterator<Item = Checkpoint> {
        let forwarding = if is_distant && !ends.contains(&self.device) { &self.forwarding[..] } else { &[] };
        self.others.iter().chain(forwarding).copied()
    }
}

impl Routers {
    /// What the ports on the way do to a packet that an interface sends to its peer. `path` is from
    /// [`path_to`](super::wiring::Wiring::path_to).
    pub fn send_over(&self, sender: InterfaceId, peer: &Peer, path: &[LinkId], packet: &Header) -> FilterOutcome {
        // Where no known link joins the two, the path has only the links that keep them up.
        let path = if peer.path.is_some() { path } else { &[] };
        self.through_ports([sender.0, peer.device], &mut path.iter().rev(), packet)
    }

    /// What becomes of a peer's own packet for an interface, with every link up.
    pub fn receive_from(&self, receiver: InterfaceId, peer: &Peer, packet: &Header) -> FilterOutcome {
        let sent = self.settings[peer.device].outcome(Checkpoint::Send(peer.interface), packet);
        let received = self.settings[receiver.0].outcome(Checkpoint::Receive(receiver.1), packet);
        sent.max(self.through_ports([peer.device, receiver.0], &mut peer.path.iter().flatten(), packet)).max(received)
    }

    /// The links must lead from the first of the two devices to the second.
    fn through_ports(
        &self,
        devices: [DeviceId; 2],
        links: &mut dyn Iterator<Item = &LinkId>,
        packet: &Header,
    ) -> FilterOutcome {
        let devices = devices.map(|router| self.wiring.device_of(router));
        let (mut holder, mut outcome, all) = (devices[0], FilterOutcome::Passes, self.wiring.links());
        let mut links = links.filter_map(|&id| all.get(id as usize));
        while let Some(link) = links.next() {
            // The way over a shared segment is two links, one for each port.
            let other_tap = if let Link::Tap(..) = link { links.next() } else { None };
            let ends = [link].into_iter().chain(other_tap).flat_map(Link::ends);
            let Some(entered) = ends.clone().find(|end| end.device != holder) else { continue };
            for end in ends {
                let is_in_transit = !devices.contains(&end.device);
                let port = Checkpoint::Port { port: end.port, is_leaving: end != entered, is_in_transit };
                outcome = outcome.max(self.settings[end.device].outcome(port, packet));
            }
            holder = entered.device;
        }
        outcome
    }

    /// The gap of two routers that hear each other only if the line at `source` lets their packets pass.
    pub fn doubtful_neighbours(&self, protocol: Protocol, devices: [DeviceId; 2], source: Source) -> Gap {
        let names = self.names(devices);
        let why = format!("{names} may not become {protocol} neighbours, as the fate of their packets is not known");
        Gap::new(GapKind::Neighbour, protocol, why, source)
    }
}

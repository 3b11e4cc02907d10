//! Whether one end of a peering can open a TCP connection to the other.

use std::net::Ipv4Addr;

use itertools::iproduct;
use rustc_hash::FxHashSet;
use samefate_device::routing::{AfterSyn, Agreement, BgpNeighbour, Checkpoint, FilterOutcome};
use samefate_hsa::tcp_flag::{ACK, PSH, SYN};
use samefate_hsa::{Field, Header, proto};

use super::peering::Side;
use crate::links::{DeviceId, protocol_packet};
use crate::solver::{Basis, Hop, View};

const PORT: u128 = 179;
const CLIENT_PORT: u128 = 49152;

/// A kind of TCP segment that a session can't do without.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Segment {
    is_from_client: bool,
    flags: u128,
}

impl Segment {
    const SYN: Segment = Segment { is_from_client: true, flags: SYN };
    const SYN_ACK: Segment = Segment { is_from_client: false, flags: SYN | ACK };
    /// These are the acknowledgements and the messages of each end.
    const ESTABLISHED: [Segment; 4] = [
        Segment { is_from_client: true, flags: ACK },
        Segment { is_from_client: false, flags: ACK },
        Segment { is_from_client: true, flags: PSH | ACK },
        Segment { is_from_client: false, flags: PSH | ACK },
    ];

    fn all() -> impl Iterator<Item = Segment> + Clone {
        [Segment::SYN, Segment::SYN_ACK].into_iter().chain(Segment::ESTABLISHED)
    }

    fn packet(self, from: Side, to: Side) -> Header {
        self.between([from.address, to.address], from.ttl)
    }

    fn between(self, [from, to]: [Ipv4Addr; 2], ttl: u8) -> Header {
        let ports = if self.is_from_client { [CLIENT_PORT, PORT] } else { [PORT, CLIENT_PORT] };
        let packet = protocol_packet(proto::TCP, from, to, ports);
        packet.with(Field::TCP_FLAGS, self.flags).with(Field::TTL, ttl.into())
    }

    /// Tells a device that the SYN crossed it, by the same interfaces or perhaps by others.
    fn after_syn(self, packet: &Header, is_same_path: bool) -> Header {
        let mark = AfterSyn { is_reply: !self.is_from_client, is_same_path };
        if self == Segment::SYN { packet.clone() } else { mark.mark(packet.clone()) }
    }
}

/// Every packet that a filter is ever asked about for one session.
pub fn packets_between([a, b]: [Side; 2]) -> impl Iterator<Item = Header> {
    iproduct!([(a, b), (b, a)], Segment::all()).flat_map(|((from, to), segment)| {
        let packet = segment.packet(from, to);
        let [same_path, other_path] = [true, false].map(|is_same_path| segment.after_syn(&packet, is_same_path));
        [packet, same_path, other_path].into_iter().take(if segment == Segment::SYN { 1 } else { 3 })
    })
}

/// Returns `None` if a segment is surely lost.
pub fn open(view: View, ends: [Side; 2], may_be_filtered: bool, basis: &mut Basis) -> Option<FilterOutcome> {
    let ([client, server], routers) = (ends, view.routers());
    for side in ends {
        if let Some(interface) = side.settings(routers)?.1.speaks_from {
            (routers.addresses((side.device, interface)).next()?.addr() == side.address).then_some(())?;
        }
        basis.links.union_with(&view.state.keeping_up((side.device, side.interface))?);
    }
    let mut opened = Vec::new();
    let mut send = |from: Side, to: Side, segment: Segment| {
        let (sending, receiving) = (from.settings(routers)?.1, to.settings(routers)?.1);
        // Each router on the way lowers the TTL by one, and the receiver may ask that enough of it is left.
        let max_routers = sending.ttl.checked_sub(receiving.min_ttl.max(1))?;
        let (packet, seen) = (segment.packet(from, to), FxHashSet::default());
        let mut walk = Walk { view, from, to, segment, packet, seen, opened: &mut opened, basis };
        let may_use_default =
            !segment.is_from_client || routers.settings[from.device].conventions.bgp_connects_by_default_route;
        match sending.may_be_distant {
            false => walk.over_subnet(),
            true => walk.onward(from.device, None, max_routers, may_use_default),
        }
    };
    let (egress, outward) = send(client, server, Segment::SYN)?;
    if client.settings(routers)?.1.speaks_from.is_none() {
        let exit = (client.device, egress);
        let facing = routers.facing(exit, server.address).or(routers.addresses(exit).next())?;
        (facing.addr() == client.address).then_some(())?;
    }
    let mut outcome = outward.max(send(server, client, Segment::SYN_ACK)?.1);
    // Only a filter can tell the later segments from the first two.
    if may_be_filtered {
        for segment in Segment::ESTABLISHED {
            let (from, to) = if segment.is_from_client { (client, server) } else { (server, client) };
            outcome = outcome.max(send(from, to, segment)?.1);
        }
    }
    Some(outcome)
}

/// What a router's own filters do to a session with a neighbour outside the snapshot, whichever end opens it. Returns
/// `None` if the router has no way there. Other routers of the snapshot on the way leave the outcome unknown.
pub fn open_outward(
    view: View,
    router: DeviceId,
    neighbour: &BgpNeighbour,
    basis: &mut Basis,
) -> Option<FilterOutcome> {
    let (routers, far) = (view.routers(), neighbour.address);
    let mut facing = routers
        .interfaces(router)
        .filter(|&id| routers.facing(id, far).is_some() && view.state.keeping_up(id).is_some());
    let (exit, next_hop) = match facing.next() {
        Some((_, exit)) => (exit, far),
        None if neighbour.may_be_distant => {
            let hop = view.lookup(router, far, None, true, basis)?.1.hops.first()?;
            (*hop.interface()?, hop.next_hop().unwrap_or(far))
        }
        None => return None,
    };
    let speaker = (router, neighbour.speaks_from.unwrap_or(exit));
    for id in [(router, exit), speaker] {
        basis.links.union_with(&view.state.keeping_up(id)?);
    }
    let own = routers.facing(speaker, next_hop).or(routers.addresses(speaker).next())?.addr();
    let opened_by = |is_own: bool| {
        let outcomes = Segment::all().map(|segment| {
            let (at, ends, ttl) = match segment.is_from_client == is_own {
                true => (Checkpoint::Send(exit), [own, far], neighbour.ttl),
                false => (Checkpoint::Receive(exit), [far, own], neighbour.ttl.max(neighbour.min_ttl)),
            };
            routers.settings[router].outcome(at, &segment.after_syn(&segment.between(ends, ttl), true))
        });
        outcomes.max()
    };
    let outcome = opened_by(true).min(opened_by(false))?;
    let crosses_others = routers
        .wiring
        .peers((router, exit))
        .iter()
        .any(|peer| routers.interface(peer.id()).mac_for(next_hop.into()).is_some());
    Some(if crosses_others { outcome.max(FilterOutcome::Unknown(neighbour.source)) } else { outcome })
}

/// A search for a path that a packet of a session can take.
struct Walk<'a> {
    view: View<'a>,
    from: Side,
    to: Side,
    segment: Segment,
    packet: Header,
    seen: FxHashSet<DeviceId>,
    /// The checkpoints that the SYN passed, where a firewall may know the session.
    opened: &'a mut Vec<(DeviceId, Checkpoint)>,
    basis: &'a mut Basis,
}

impl Walk<'_> {
    /// The interface that the packet leaves by and what becomes of it, if the other end is in a connected subnet.
    fn over_subnet(&mut self) -> Option<(usize, FilterOutcome)> {
        let (device, address) = (self.from.device, self.to.address);
        let routers = self.view.routers();
        let mut facing = routers.interfaces(device).filter(|&id| routers.facing(id, address).is_some());
        facing.find_map(|(_, interface)| Some((interface, self.hand_on((device, None), interface, address, 0)?)))
    }

    /// The interface that the packet leaves by and what becomes of it, if the route tables lead it to the other end.
    fn onward(
        &mut self,
        device: DeviceId,
        arrived_on: Option<usize>,
        routers_left: u8,
        may_use_default: bool,
    ) -> Option<(usize, FilterOutcome)> {
        if !self.seen.insert(device) {
            return None;
        }
        let (_, route) = self.view.lookup(device, self.to.address, None, may_use_default, self.basis)?;
        route.hops.iter().find_map(|hop| {
            let (&interface, address) = (hop.interface()?, hop.next_hop().unwrap_or(self.to.address));
            Some((interface, self.hand_on((device, arrived_on), interface, address, routers_left)?))
        })
    }

    /// Sends the packet to a next hop, and follows it from there. Returns `None` if it is lost.
    fn hand_on(
        &mut self,
        (device, arrived_on): (DeviceId, Option<usize>),
        interface: usize,
        next_hop: Ipv4Addr,
        routers_left: u8,
    ) -> Option<FilterOutcome> {
        let (state, routers, exit) = (self.view.state, self.view.routers(), (device, interface));
        let leaving =
            arrived_on.map_or(Checkpoint::Send(interface), |from| Checkpoint::Forward { from, to: interface });
        let peers = routers.wiring.peers(exit).iter();
        let mut owners = peers.filter(|peer| routers.interface(peer.id()).mac_for(next_hop.into()).is_some());
        let (peer, path) = owners.find_map(|peer| Some((peer, routers.wiring.path_to(exit, peer, state.down())?)))?;
        state.note(&mut self.basis.links, path.iter().copied());
        let outcome = self.check(device, leaving);
        let outcome = outcome.max(routers.send_over(exit, peer, &path, &self.segment.after_syn(&self.packet, false)));
        let outcome = outcome.max(self.check_source(peer.device, peer.interface));
        let is_unsure = matches!(state.solver.tunnels.at_rest(routers, [exit, peer.id()]), Agreement::Unknown(_));
        let outcome =
            if is_unsure { outcome.max(FilterOutcome::Unknown(routers.interface(exit).source)) } else { outcome };
        let (has_arrived, receiving) = (peer.device == self.to.device, Checkpoint::Receive(peer.interface));
        let rest = match outcome {
            FilterOutcome::Dropped => return None,
            _ if has_arrived => self.check(peer.device, receiving),
            _ if self.is_leaked_into(peer.device) => {
                self.check(peer.device, receiving).max(FilterOutcome::Unknown(self.to.settings(routers)?.1.source))
            }
            _ => self.onward(peer.device, Some(peer.interface), routers_left.checked_sub(1)?, true)?.1,
        };
        if rest == FilterOutcome::Dropped {
            return None;
        }
        if self.segment == Segment::SYN {
            self.opened.push((device, leaving));
            self.opened.extend(has_arrived.then_some((peer.device, receiving)));
        }
        Some(outcome.max(rest))
    }

    /// Whether another table of the far router has a route to the far end. It is not known if BGP listens across tables.
    fn is_leaked_into(&mut self, table: DeviceId) -> bool {
        let (wiring, to) = (&self.view.routers().wiring, self.to);
        wiring.device_of(table) == wiring.device_of(to.device)
            && self
                .view
                .lookup(table, to.address, None, false, self.basis)
                .is_some_and(|(_, route)| route.hops.iter().any(|hop| hop.interface() == Some(&to.interface)))
    }

    fn check(&self, device: DeviceId, at: Checkpoint) -> FilterOutcome {
        let settings = &self.view.routers().settings[device];
        let Some(&(_, opened_at)) = self.opened.iter().find(|(crossed, _)| *crossed == device) else {
            return settings.outcome(at, &self.packet);
        };
        let is_same_path = opened_at == if self.segment.is_from_client { at } else { at.reversed() };
        settings.outcome(at, &self.segment.after_syn(&self.packet, is_same_path))
    }

    fn check_source(&mut self, device: DeviceId, interface: usize) -> FilterOutcome {
        let settings = &self.view.routers().settings[device];
        let Some(check) = settings.source_check(interface) else { return FilterOutcome::Passes };
        let back = self.view.lookup(device, self.from.address, None, check.allows_default, self.basis);
        let mut exits = back.iter().flat_map(|(_, route)| &route.hops).filter_map(Hop::interface);
        match exits.any(|&exit| !check.is_strict || exit == interface) {
            true => FilterOutcome::Passes,
            false => settings.outcome(Checkpoint::Excuse(interface), &self.packet),
        }
    }
}

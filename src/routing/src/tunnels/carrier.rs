//! Follows the outer packets of a tunnel along every equal path.
//!
//! Packets that leave the snapshot are taken to come back in where those of the far end leave it.

use std::net::Ipv4Addr;

use itertools::Itertools;
use samefate_device::routing::{
    Agreement, Checkpoint, FilterOutcome, GapKind, TunnelEncapsulation, TunnelEnd, UnknownRoutes,
};
use samefate_hsa::{Field, Header, proto};

use crate::links::{DeviceId, InterfaceId, Links, Peer, protocol_packet};
use crate::solver::{Converged, Hop};

const OUTER_TTL: u8 = 255;
const GRE: u128 = 47;
const IP_IN_IP: u128 = 4;
const ESP: u128 = 50;
const IKE_PORT: u128 = 500;
const NAT_TRAVERSAL_PORT: u128 = 4500;

const UNROUTED: &str = "no route joins its ends";
const MAY_BE_FILTERED: &str = "a filter may drop its outer packets";

/// The routes of one state, and the links that what has been asked of them rests on.
pub struct Carrier<'a> {
    pub state: &'a Converged<'a>,
    pub unknown: &'a [Option<UnknownRoutes>],
    pub links: Links,
}

/// A tunnel's end, with the router whose table carries it.
#[derive(Clone, Copy)]
pub struct Terminal<'a> {
    pub router: DeviceId,
    pub end: &'a TunnelEnd,
}

/// The packets that must get through. A tunnel may be able to do without the `needed` ones, but not without the `data`.
#[derive(Default)]
struct Packets {
    data: Option<Header>,
    needed: Vec<Header>,
}

/// What becomes of the packets on each path.
#[derive(Default)]
struct Paths {
    endings: Vec<Agreement>,
    /// The interfaces by which they leave the snapshot.
    exits: Vec<InterfaceId>,
}

impl Packets {
    fn new(from: &TunnelEnd, to: &TunnelEnd) -> Packets {
        let packet = |protocol, port| {
            protocol_packet(protocol, from.source, to.source, [port; 2]).with(Field::TTL, OUTER_TTL.into())
        };
        if from.ipsec.is_none() {
            let protocol = if from.encapsulation == TunnelEncapsulation::IpInIp { IP_IN_IP } else { GRE };
            return Packets { data: Some(packet(protocol, 0)), needed: vec![] };
        }
        // A firewall may let IKE's answers in, and NAT on the way puts ESP into UDP.
        let mut packets = Packets { data: Some(packet(ESP, 0)), needed: vec![packet(proto::UDP, IKE_PORT)] };
        if from.source.is_private() != to.source.is_private() {
            packets.needed.extend(packets.data.take().into_iter().chain([packet(proto::UDP, NAT_TRAVERSAL_PORT)]));
        }
        packets
    }

    fn meet(&self, filter: impl Fn(&Header) -> FilterOutcome) -> Agreement {
        match self.data.as_ref().map_or(FilterOutcome::Passes, &filter) {
            FilterOutcome::Dropped => Agreement::Refuted("a filter drops its outer packets"),
            FilterOutcome::Passes if self.needed.iter().all(|packet| filter(packet) == FilterOutcome::Passes) => {
                Agreement::Shown
            }
            _ => Agreement::Unknown(MAY_BE_FILTERED),
        }
    }
}

/// Every packet that a filter is ever asked about for one direction of a tunnel.
pub fn outer_packets(from: &TunnelEnd, to: &TunnelEnd) -> impl Iterator<Item = Header> + use<> {
    let Packets { data, needed } = Packets::new(from, to);
    data.into_iter().chain(needed)
}

impl<'a> Carrier<'a> {
    /// The hops of the longest route, which are none if there is no route. It is `None` if they are not known.
    pub fn hops_to(&mut self, router: DeviceId, address: Ipv4Addr) -> Option<Vec<Hop>> {
        let (found, unsettled) =
            self.state.routes_to(router, &(address.to_bits()..=address.to_bits()), &mut self.links);
        let best = found.into_iter().map(|(prefix, route)| (prefix.prefix_len(), route)).max_by_key(|found| found.0);
        let unknown = self.unknown[router].as_ref();
        match (best, unknown) {
            _ if unsettled.is_some() => None,
            (Some((_, route)), Some(unknown))
                if unknown.gap.kind != GapKind::Outside && route.kind.protocol().is_some() =>
            {
                None
            }
            (Some((_, route)), _) => Some(route.hops.clone()),
            (None, None) => Some(vec![]),
            // A neighbour outside is taken to announce the far end.
            (None, Some(unknown)) => {
                let routers = self.state.routers();
                let leads_out = |&&index: &&usize| {
                    !routers.has_peers((router, index)) && !routers.interface((router, index)).is_tunnel
                };
                let exits =
                    unknown.exits.iter().flatten().filter(leads_out).map(|&index| Hop::Attached(index)).collect_vec();
                (unknown.gap.kind == GapKind::Outside && !exits.is_empty()).then_some(exits)
            }
        }
    }

    /// Whether the outer packets get from one end to the other.
    pub fn carries(&mut self, from: Terminal, to: Terminal) -> Agreement {
        let packets = Packets::new(from.end, to.end);
        let mut paths = self.follow(vec![(from.router, None)], to, &packets);
        if !paths.exits.is_empty() {
            let entrances = self.follow(vec![(to.router, None)], from, &Packets::default()).exits;
            let arrivals = entrances.into_iter().map(|(router, index)| (router, Some(index))).collect_vec();
            let inward = self.follow(arrivals, to, &packets);
            let is_unclear = inward.endings.is_empty() || !inward.exits.is_empty();
            paths.endings.extend(inward.endings);
            paths
                .endings
                .extend(is_unclear.then_some(Agreement::Unknown("it is not known where its packets come back in")));
        }
        match paths.endings.into_iter().minmax().into_option() {
            Some((Agreement::Refuted(reason), _)) => Agreement::Refuted(reason),
            Some((_, Agreement::Refuted(_))) => Agreement::Unknown("some of its paths lose its outer packets"),
            Some((_, worst)) => worst,
            None => Agreement::Unknown(UNROUTED),
        }
    }

    /// Each holder is a router, with the interface that the packets arrived on unless they are its own.
    fn follow(&mut self, mut holders: Vec<(DeviceId, Option<usize>)>, to: Terminal, packets: &Packets) -> Paths {
        let (routers, mut paths) = (self.state.routers(), Paths::default());
        for _ in 0..OUTER_TTL {
            let mut next = Vec::new();
            for (router, arrival) in holders {
                let settings = &routers.settings[router];
                // The route back is not looked up, so a check of the source may fail.
                let checked = arrival.filter(|&index| router != to.router && settings.source_check(index).is_some());
                if checked.is_some_and(|index| {
                    packets.meet(|packet| settings.outcome(Checkpoint::Excuse(index), packet)) != Agreement::Shown
                }) {
                    paths.endings.push(Agreement::Unknown(MAY_BE_FILTERED));
                } else if let Some(index) = arrival.filter(|_| router == to.router) {
                    paths.endings.push(packets.meet(|packet| settings.outcome(Checkpoint::Receive(index), packet)));
                } else {
                    match self.hops_to(router, to.end.source) {
                        None => paths.endings.push(Agreement::Unknown("the routes between its ends are not known")),
                        Some(hops) if hops.is_empty() => paths.endings.push(Agreement::Refuted(UNROUTED)),
                        Some(hops) => {
                            for hop in hops {
                                match self.send((router, arrival), &hop, to.end.source, packets) {
                                    Ok(Onward::Arrives(peer)) => next.push((peer.device, Some(peer.interface))),
                                    Ok(Onward::Leaves(exit)) => paths.exits.push(exit),
                                    Err(ending) => paths.endings.push(ending),
                                }
                            }
                        }
                    }
                }
            }
            if next.is_empty() {
                return paths;
            }
            holders = next.into_iter().sorted().dedup().collect();
        }
        paths.endings.push(Agreement::Unknown("its outer packets may go round a loop"));
        paths
    }

    /// Takes the packets over one hop. The error is how they end there.
    fn send(
        &mut self,
        (router, arrival): (DeviceId, Option<usize>),
        hop: &Hop,
        destination: Ipv4Addr,
        packets: &Packets,
    ) -> Result<Onward<'a>, Agreement> {
        let (routers, lost) = (self.state.routers(), Agreement::Refuted(UNROUTED));
        let to = *hop.interface().ok_or(lost)?;
        let (exit, settings) = ((routers.wiring.home((router, to)), to), &routers.settings[router]);
        if routers.interface(exit).is_tunnel {
            return Err(Agreement::Unknown("its outer packets go through another tunnel"));
        }
        let passes = |fate| if fate == Agreement::Shown { Ok(()) } else { Err(fate) };
        if let Some(from) = arrival {
            passes(packets.meet(|packet| settings.outcome(Checkpoint::Forward { from, to }, packet)))?;
        } else {
            passes(packets.meet(|packet| settings.outcome(Checkpoint::Send(to), packet)))?;
            // The outbound list sees the packets that the router forwards into the tunnel, but not its own.
            let listed = packets.meet(|packet| settings.outcome(Checkpoint::Encapsulate(to), packet));
            passes(listed.min(Agreement::Unknown(MAY_BE_FILTERED)))?;
        }
        self.links.union_with(&self.state.keeping_up(exit).ok_or(lost)?);
        let next_hop = hop.next_hop().unwrap_or(destination);
        let is_on_subnet = routers.facing(exit, next_hop).is_some();
        let answers = |peer: &&Peer| {
            let interface = routers.interface(peer.id());
            interface.is_point_to_point
                || interface.mac_for(next_hop.into()).is_some()
                || !is_on_subnet && interface.is_proxy
        };
        let mut owners = routers.wiring.peers(exit).iter().filter(answers).peekable();
        if owners.peek().is_none() {
            let is_idle =
                || routers.settings.iter().flat_map(|settings| &settings.idle).any(|idle| idle.addr() == next_hop);
            let is_known = is_on_subnet && (routers.owners.contains_key(&next_hop) || is_idle());
            return if is_known { Err(lost) } else { Ok(Onward::Leaves(exit)) };
        }
        let mut heard = owners.filter_map(|peer| Some((peer, routers.wiring.path_to(exit, peer, self.state.down())?)));
        let (peer, path) = heard.next().ok_or(lost)?;
        self.state.note(&mut self.links, path.iter().copied());
        passes(packets.meet(|packet| routers.send_over(exit, peer, &path, packet)))?;
        Ok(Onward::Arrives(peer))
    }
}

enum Onward<'a> {
    Arrives(&'a Peer),
    /// The packets leave the snapshot by this interface.
    Leaves(InterfaceId),
}

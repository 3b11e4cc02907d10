//! Which routers are configured as each other's BGP neighbours, and which of them can reach each other.

use std::net::Ipv4Addr;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use samefate_hsa::{Field, Header, Source, proto};

use crate::control::converged::View;
use crate::control::policy::Change;
use crate::control::route::{Basis, Hop, ipv4, next_hop};
use crate::control::speaker::{Bgp, Neighbour, Speaker};
use crate::control::{Plane, addresses, protocol_packet};
use crate::routing::Via;
use crate::topology::{DeviceId, Topology};

const PORT: u128 = 179;
const CLIENT_PORT: u128 = 49152;
const ACK: u128 = 0x10;
const SYN: u128 = 0x02;

/// One end of a peering.
#[derive(Clone, Copy, Debug)]
pub struct Side {
    pub device: DeviceId,
    /// The place of the other end in this router's list.
    neighbour: usize,
    /// What the other end calls it, and the interface that has this address.
    pub address: Ipv4Addr,
    pub interface: usize,
}

#[derive(Default)]
pub struct Peerings {
    pub all: Vec<[Side; 2]>,
    /// Each address, with the devices and interfaces that have it.
    pub owners: FxHashMap<Ipv4Addr, Vec<(DeviceId, usize)>>,
}

pub struct Session {
    pub is_up: bool,
    pub basis: Basis,
}

impl Side {
    /// Its router's settings, and those for the other end.
    pub fn settings<'a>(&self, plane: &'a Plane) -> Option<(&'a Bgp, &'a Neighbour)> {
        let bgp = plane.speakers[self.device].bgp.as_ref()?;
        Some((bgp, bgp.neighbours.get(self.neighbour)?))
    }
}

impl Peerings {
    pub fn new(topology: &Topology, speakers: &[Speaker]) -> Peerings {
        let mut owners: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (device, node) in topology.nodes.iter().enumerate() {
            for (index, interface) in node.interfaces.iter().enumerate() {
                addresses(interface).for_each(|it| owners.entry(it.addr()).or_default().push((device, index)));
            }
        }
        // By router and the router that it names: the other end, as this one has it.
        let mut named: FxHashMap<(DeviceId, DeviceId), Vec<_>> = FxHashMap::default();
        for (device, bgp) in speakers.iter().enumerate().filter_map(|(device, it)| Some((device, it.bgp.as_ref()?))) {
            for (index, neighbour) in bgp.neighbours.iter().enumerate() {
                for &(other, interface) in owners.get(&neighbour.address).into_iter().flatten() {
                    let is_it = |its: &Bgp| its.asn == neighbour.asn && its.router_id != bgp.router_id;
                    if speakers[other].bgp.as_ref().is_some_and(is_it) {
                        named.entry((device, other)).or_default().push((index, neighbour, interface));
                    }
                }
            }
        }
        let mut all = Vec::new();
        for (&(a, b), of_a) in named.iter().filter(|((a, b), _)| a < b).sorted_by_key(|it| it.0) {
            let pairs = of_a.iter().cartesian_product(named.get(&(b, a)).into_iter().flatten());
            all.extend(pairs.filter(|(to_b, to_a)| to_b.1.terms == to_a.1.terms).map(|(to_b, to_a)| {
                [
                    Side { device: a, neighbour: to_b.0, address: to_a.1.address, interface: to_a.2 },
                    Side { device: b, neighbour: to_a.0, address: to_b.1.address, interface: to_b.2 },
                ]
            }));
        }
        Peerings { all, owners }
    }

    pub fn source(&self, peering: usize, plane: &Plane) -> Source {
        self.all.get(peering).and_then(|it| it[0].settings(plane)).map(|it| it.1.source).unwrap_or_default()
    }

    /// Whether some session may cross other routers.
    pub fn has_distant(&self, plane: &Plane) -> bool {
        self.all.iter().flatten().filter_map(|side| side.settings(plane)).any(|it| it.1.max_hops.is_some())
    }

    /// Every address that a session or a BGP route may have to look up.
    pub fn next_hops(&self, plane: &Plane) -> Vec<Ipv4Addr> {
        let mut all = self.all.iter().flatten().map(|side| side.address).collect_vec();
        for (device, speaker) in plane.speakers.iter().enumerate() {
            let Some(bgp) = &speaker.bgp else { continue };
            let chains = bgp.neighbours.iter().flat_map(|it| [&it.import, &it.export]);
            let chains =
                chains.chain(bgp.networks.iter().map(|it| &it.1)).chain(bgp.aggregates.iter().map(|it| &it.attributes));
            let policies = chains.chain(bgp.redistributions.iter().map(|it| &it.policy)).flatten();
            let changes = policies.flat_map(|policy| &policy.0).flat_map(|clause| &clause.changes);
            all.extend(changes.filter_map(|it| if let Change::NextHop(address) = it { Some(*address) } else { None }));
            // A route that a router originates keeps the next hop that it has there.
            all.extend(speaker.statics.iter().filter_map(|route| match &route.via {
                Via::Direct(hop) => next_hop(hop),
                Via::Recursive(address) => ipv4(*address),
            }));
            let peers =
                (0..plane.topology.nodes[device].interfaces.len()).flat_map(|it| plane.topology.peers(device, it));
            all.extend(
                peers.flat_map(|it| addresses(plane.topology.interface(it.device, it.interface))).map(|it| it.addr()),
            );
        }
        all.into_iter().sorted().dedup().collect()
    }

    pub fn sessions(&self, view: View) -> Vec<Session> {
        let session = |&[a, b]: &[Side; 2]| {
            let mut basis = Basis::default();
            let is_up = opens(view, a, b, &mut basis).or_else(|| opens(view, b, a, &mut basis)).is_some();
            Session { is_up, basis }
        };
        self.all.iter().map(session).collect()
    }

    /// All that a filter is ever asked about.
    pub fn packets(&self) -> impl Iterator<Item = Header> {
        let ways = self.all.iter().flat_map(|&[a, b]| [(a, b), (b, a)]);
        ways.flat_map(|(from, to)| [SYN, ACK].map(|flags| segment(from, to, flags)))
    }
}

/// The client sends the `SYN`, and the server the `ACK`.
fn segment(from: Side, to: Side, flags: u128) -> Header {
    let ports = if flags == SYN { [CLIENT_PORT, PORT] } else { [PORT, CLIENT_PORT] };
    protocol_packet(proto::TCP, from.address, to.address, ports).with(Field::TCP_FLAGS, flags)
}

/// `Some` if one end can open the connection.
fn opens(view: View, client: Side, server: Side, basis: &mut Basis) -> Option<()> {
    let plane = view.plane();
    let primary =
        |side: Side, interface| Some(addresses(plane.topology.interface(side.device, interface)).next()?.addr());
    for side in [client, server] {
        if let Some(interface) = side.settings(plane)?.1.speaks_from {
            (primary(side, interface)? == side.address).then_some(())?;
        }
        basis.links.union_with(&view.state.keeping_up(side.device, side.interface)?);
    }
    let mut send = |from: Side, to: Side, flags| {
        let mut walk = Walk { view, from, to, packet: segment(from, to, flags), seen: FxHashSet::default(), basis };
        match from.settings(plane)?.1.max_hops {
            None => walk.over_subnet(),
            Some(hops) => walk.onward(from.device, hops, flags == ACK),
        }
    };
    let egress = send(client, server, SYN)?;
    if client.settings(plane)?.1.speaks_from.is_none() {
        let own = addresses(plane.topology.interface(client.device, egress));
        let facing = own.clone().find(|it| it.contains(&server.address)).or(own.clone().next())?;
        (facing.addr() == client.address).then_some(())?;
    }
    send(server, client, ACK).map(drop)
}

/// A search for a path that a packet of a session can take.
struct Walk<'a> {
    view: View<'a>,
    from: Side,
    to: Side,
    packet: Header,
    seen: FxHashSet<DeviceId>,
    basis: &'a mut Basis,
}

impl Walk<'_> {
    /// The interface that the packet leaves by, if the other end is in a connected subnet.
    fn over_subnet(&mut self) -> Option<usize> {
        let (device, interfaces) = (self.from.device, &self.view.plane().topology.nodes[self.from.device].interfaces);
        let (address, target) = (self.to.address, self.to.device);
        let mut facing = interfaces.iter().positions(|it| addresses(it).any(|subnet| subnet.contains(&address)));
        facing.find(|&interface| self.cross(device, interface, address) == Some(target))
    }

    /// The same, by the route tables. A router opens no connection through its default route.
    fn onward(&mut self, device: DeviceId, hops_left: u8, may_use_default: bool) -> Option<usize> {
        if hops_left == 0 || !self.seen.insert(device) {
            return None;
        }
        let view = self.view;
        let (_, route) =
            view.lookup(device, self.to.address, |id, _| may_use_default || !view.is_default(id), self.basis)?;
        let filters = view.plane().speakers[device].filters.as_ref().filter(|_| device != self.from.device);
        let leads_there = |hop: &Hop| {
            let &interface =
                hop.interface().filter(|&&it| filters.is_none_or(|filters| filters.lets_out(it, &self.packet)))?;
            let next = self.cross(device, interface, next_hop(hop).unwrap_or(self.to.address))?;
            (next == self.to.device || self.onward(next, hops_left - 1, true).is_some()).then_some(interface)
        };
        route.hops.iter().find_map(leads_there)
    }

    /// The router that takes the packet at a next hop.
    fn cross(&mut self, device: DeviceId, interface: usize, next_hop: Ipv4Addr) -> Option<DeviceId> {
        let (state, plane) = (self.view.state, self.view.plane());
        let peers = plane.topology.peers(device, interface).iter();
        let mut owners =
            peers.filter(|it| plane.topology.interface(it.device, it.interface).mac_for(next_hop.into()).is_some());
        let (peer, path) =
            owners.find_map(|it| Some((it, plane.topology.path_to(device, interface, it, &state.down)?)))?;
        state.note(&mut self.basis.links, path);
        plane.speakers[peer.device].lets_in(peer.interface, &self.packet).then_some(peer.device)
    }
}

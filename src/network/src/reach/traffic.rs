//! The packets that a question is about, with what it leaves unsaid filled in.

use std::net::IpAddr;

use ipnet::IpNet;
use itertools::Itertools;
use samefate_device::link::{GROUP_BIT, Node, address_bits};
use samefate_hsa::{Exhausted, Field, FieldSet, Form, Header, Match, Set, Space, Test, eth_type, frag};

use super::beyond::{Routes, Uplink};
use crate::graph::{Leg, Start};
use crate::journey::tag_bits;
use crate::network::Network;
use crate::place::Place;
use crate::reply::{USUAL_TTL, opening};
use crate::topology::{DeviceId, End, Topology, addresses_on};

/// The fields that are zero in every frame that a host sends.
pub(crate) const UNUSED_BY_HOSTS: [Field; 6] =
    [Field::INNER_VLAN, Field::VLAN_8021AD, Field::TUN_ID, Field::TUN_DST, Field::TUN_SRC, Field::PKT_MARK];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// Every packet arrives, on every equal-cost path.
    EveryPath,
    /// Every packet arrives, on some path.
    AnyPath,
    /// No packet arrives, on any path. Fragments count too.
    Blocked,
    /// No packet that matches arrives, whatever its addresses and its kind of frame.
    Sealed,
}

impl Aim {
    pub(super) fn is_to_block(self) -> bool {
        matches!(self, Aim::Blocked | Aim::Sealed)
    }
}

#[derive(Clone, Debug)]
pub struct Traffic {
    pub from: Place,
    pub to: Option<Place>,
    /// A packet arrives only if it has passed this device.
    pub via: Option<DeviceId>,
    pub packets: Match,
    pub aim: Aim,
    /// A packet arrives only if its reply comes back too. The aim is then not to block.
    pub both_ways: bool,
}

/// The packets of some [`Traffic`] as a set of one [`Space`], ready to be sent in.
#[derive(Clone)]
pub struct Sending {
    pub start: Start,
    /// The fields that all the hosts' frames have in common. They are in the start's form, and not in its set.
    pub framing: Vec<(Field, u128)>,
}

/// Why traffic can't be sent.
#[derive(Clone, Copy, Debug)]
pub enum Unsent {
    /// No packet matches, none can come in there, or it has nowhere to go.
    NoPackets,
    /// Replies are asked about, and none of the packets has one.
    NoReplies,
    Exhausted(Exhausted),
}

impl From<Exhausted> for Unsent {
    fn from(limit: Exhausted) -> Unsent {
        Unsent::Exhausted(limit)
    }
}

impl Sending {
    /// A packet of the set as it arrives.
    pub fn framed(&self, packet: &Header) -> Header {
        framed(packet, &self.framing)
    }
}

pub(crate) fn framed(packet: &Header, framing: &[(Field, u128)]) -> Header {
    framing.iter().fold(packet.clone(), |header, &(field, value)| header.with(field, value))
}

/// The rewrite that does to a set what [`framed`] does to one packet.
pub(crate) fn framed_form(framing: &[(Field, u128)], space: &mut Space) -> Form {
    space.setting(Form::UNCHANGED, &framing.iter().map(|&(field, value)| (field, Some(value))).collect_vec())
}

/// Unicast IPv4 and IPv6 packets with the usual TTL, fragments included.
pub(crate) fn unicast() -> Match {
    let destinations = [
        (eth_type::IPV4, Test::range(Field::IP_DST, 0x0100_0000, 0x7eff_ffff)),
        (eth_type::IPV4, Test::range(Field::IP_DST, 0x8000_0000, 0xdfff_ffff)),
        (eth_type::IPV6, Test::range(Field::IPV6_DST, 0x2000 << 112, (0xfe00 << 112) - 1)),
    ];
    let kinds = destinations.map(|(kind, destination)| Match::all([Test::exact(Field::ETH_TYPE, kind), destination]));
    Match::all([Test::exact(Field::TTL, USUAL_TTL)]).and_any(kinds)
}

pub(super) fn destination_is(subnet: IpNet) -> Test {
    Test::prefix(if subnet.addr().is_ipv4() { Field::IP_DST } else { Field::IPV6_DST }, subnet)
}

impl Traffic {
    /// This traffic, and a copy for each further port that leads to `from`, since ports have filters of their own.
    /// Traffic that must arrive comes only from ports that face hosts. Each further shared gateway gets a copy too.
    pub fn by_each_port(&self, topology: &Topology) -> Vec<Traffic> {
        let mut all = vec![self.clone()];
        if let Place::Interface(device, index) = self.from {
            let is_blocked = self.aim.is_to_block();
            let sockets = topology.interface(device, index).sockets.iter().copied();
            let further = sockets.filter(|&socket| Some(socket) != self.from.entrance(topology));
            let further = further
                .filter(|&(port, tag)| is_blocked || !topology.at_rest.blocks(topology, End { device, port }, tag));
            let further = further.filter(|&(port, _)| is_blocked || topology.is_edge(End { device, port }));
            all.extend(further.map(|socket| Traffic { from: Place::Member(device, index, socket), ..self.clone() }));
        }
        let mut is_framed = self.aim == Aim::Sealed;
        self.packets.visit_tests(&mut |test| is_framed |= test.field() == Field::ETH_DST);
        for mac in self.from.gateway_macs(topology).into_iter().skip(1).filter(|_| !is_framed) {
            let packets = self.packets.clone().and_any([Match::all([Test::exact(Field::ETH_DST, mac.into())])]);
            all.push(Traffic { packets, ..self.clone() });
        }
        all
    }

    pub fn sending(&self, network: &Network, space: &mut Space) -> Result<Sending, Unsent> {
        let topology = network.topology();
        let mut given = FieldSet::default();
        self.packets.visit_tests(&mut |test| given.insert(test.field()));
        let is_sealed = self.aim == Aim::Sealed;
        let is_blocked = self.aim.is_to_block();
        let usual = [
            (!is_sealed).then_some(Test::exact(Field::ETH_TYPE, eth_type::IPV4)),
            (!is_blocked).then_some(Test::exact(Field::FRAG, frag::NO)),
            (!is_blocked || !is_sealed && !network.minds_ttl()).then_some(Test::exact(Field::TTL, USUAL_TTL)),
        ];
        let mut packets = space.packets(&self.packets)?;
        for test in usual.into_iter().flatten().filter(|test| !given.contains(test.field())) {
            packets = narrowed(packets, space.passing(packets, Form::UNCHANGED, test)?);
        }
        if self.both_ways && !packets.is_empty() {
            packets = self.answerable(packets, given, topology, space)?;
        }
        let packets = match is_sealed {
            true => self.sealed(packets, &mut given, topology, space)?,
            false => self.between_hosts(packets, given, network, space)?,
        };
        self.sent(packets, given, topology, space)
    }

    /// The packets that have a reply.
    fn answerable(&self, packets: Set, given: FieldSet, topology: &Topology, space: &mut Space) -> Result<Set, Unsent> {
        let opening = opening(space)?;
        let packets = space.and(packets, opening)?;
        if packets.is_empty() {
            return Err(Unsent::NoReplies);
        }
        let is_routed = self.to.is_some_and(|to| to.gateway_mac(topology).is_some()) && !given.contains(Field::ETH_DST);
        if is_routed {
            return Ok(packets);
        }
        // The reply may be sent to the frame's source, which is never a group.
        let from_one_host = Test::masked(Field::ETH_SRC, 0, GROUP_BIT.into());
        Ok(narrowed(packets, space.passing(packets, Form::UNCHANGED, from_one_host)?))
    }

    /// Where replies must leave. They may do so by any member of the sender's interface.
    pub(super) fn back_to(&self) -> Option<Place> {
        self.both_ways.then_some(match self.from {
            Place::Member(device, index, _) => Place::Interface(device, index),
            whole => whole,
        })
    }

    fn sealed(
        &self,
        mut packets: Set,
        given: &mut FieldSet,
        topology: &Topology,
        space: &mut Space,
    ) -> Result<Set, Exhausted> {
        // A packet for the router itself doesn't leave by the port, so it counts only if it is asked about.
        if let Some(to) = self.to.filter(|to| to.entrance(topology).is_some()) {
            let own = to.subnets(topology).into_iter().map(|own| destination_is(own.addr().into()));
            let own = any_of(space, own.filter(|test| !given.contains(test.field())))?;
            packets = narrowed(packets, space.minus(packets, own)?);
        }
        // A switch takes frames for any MAC, and flows may take any tag.
        if let Place::Port(End { device, port }) = self.from {
            let node = &topology.nodes[device];
            if node.is_programmed || node.vlans.iter().flatten().any(|socket| socket.0 == port) {
                given.insert(Field::ETH_DST);
            }
            let sockets = node.interfaces.iter().map(|interface| &interface.sockets).chain(&node.vlans);
            let takes_tags = sockets.flatten().any(|socket| socket.0 == port && socket.1.is_some());
            if node.is_programmed || takes_tags || topology.gateways(device, (port, None)).is_empty() {
                given.insert(Field::ETH_DST);
                given.insert(Field::VLAN);
            }
        }
        Ok(packets)
    }

    fn between_hosts(
        &self,
        mut packets: Set,
        given: FieldSet,
        network: &Network,
        space: &mut Space,
    ) -> Result<Set, Exhausted> {
        let (topology, is_blocked) = (network.topology(), self.aim == Aim::Blocked);
        let is_ipv6 = space.bounds(packets, Form::UNCHANGED, Field::ETH_TYPE)?.0 == eth_type::IPV6;
        let fields = if is_ipv6 { [Field::IPV6_SRC, Field::IPV6_DST] } else { [Field::IP_SRC, Field::IP_DST] };
        let routes = [Routes::Any, if is_blocked { Routes::Any } else { Routes::OnlyWayOut }];
        for (place, field, routes) in itertools::izip!([Some(self.from), self.to], fields, routes) {
            let Some(place) = place else { continue };
            let subnets =
                place.subnets(topology).into_iter().filter(|subnet| subnet.addr().is_ipv6() == is_ipv6).collect_vec();
            if !given.contains(field) {
                let within = any_of(space, subnets.iter().map(|&subnet| Test::prefix(field, subnet)))?;
                let mut beyond =
                    Uplink::at(place, network).map_or(Ok(Set::EMPTY), |uplink| uplink.beyond(field, routes, space))?;
                if !beyond.is_empty() {
                    let others =
                        any_of(space, inner_non_hosts(topology, is_ipv6).map(|address| Test::exact(field, address)))?;
                    beyond = space.minus(beyond, others)?;
                }
                let mut within = space.or(within, beyond)?;
                if is_blocked && field == Field::IP_DST {
                    within = with_mapped_addresses(within, topology, space)?;
                }
                packets = narrowed(packets, space.and(packets, within)?);
            }
            // Whoever asks about a whole subnet means its hosts. What must be blocked is taken as it is written.
            if !(is_blocked && given.contains(field)) {
                let is_flooded = is_blocked
                    && field == Field::IP_DST
                    && place.gateways(topology).iter().any(|gateway| gateway.forwards_broadcasts);
                let gets_to_hosts = |address: u128| {
                    is_flooded && subnets.iter().any(|subnet| address_bits(subnet.broadcast()) == address)
                };
                let others = no_hosts(&subnets, topology).filter(|&address| !gets_to_hosts(address));
                let others = any_of(space, others.map(|address| Test::exact(field, address)))?;
                packets = narrowed(packets, space.minus(packets, others)?);
            }
        }
        Ok(packets)
    }

    /// Frames the packets as a host would, in all but the `given` fields.
    pub(super) fn sent(
        &self,
        mut packets: Set,
        mut given: FieldSet,
        topology: &Topology,
        space: &mut Space,
    ) -> Result<Sending, Unsent> {
        // A member goes by its port's name, which implies no tag, so its examples must state one.
        if let Place::Member(.., (_, Some(id))) = self.from {
            let tag = Test::exact(Field::VLAN, tag_bits(Some(id)));
            packets = narrowed(packets, space.passing(packets, Form::UNCHANGED, tag)?);
            given.insert(Field::VLAN);
        }
        let (Some((port, tag)), false) = (self.from.entrance(topology), packets.is_empty()) else {
            return Err(Unsent::NoPackets);
        };
        let framing =
            [(Field::VLAN, tag_bits(tag)), (Field::ETH_DST, self.from.gateway_mac(topology).unwrap_or(0).into())];
        let framing = framing.into_iter().chain(UNUSED_BY_HOSTS.map(|field| (field, 0)));
        let framing = framing.filter(|&(field, _)| !given.contains(field)).collect_vec();
        let form = framed_form(&framing, space);
        let form = if self.both_ways { space.remembering_all(form) } else { form };
        let (at, until, back_to) = (End { device: self.from.device(), port }, self.to, self.back_to());
        Ok(Sending { start: Start { at, form, packets, until, back_to, via: self.via, leg: Leg::There }, framing })
    }
}

/// The destinations, and the addresses that static NAT translates to one of them.
fn with_mapped_addresses(destinations: Set, topology: &Topology, space: &mut Space) -> Result<Set, Exhausted> {
    let mut all = destinations;
    for translation in topology.nodes.iter().flat_map(|node| &node.translations) {
        if !space.passing(destinations, Form::UNCHANGED, Test::prefix(Field::IP_DST, translation.real))?.is_empty() {
            let mapped = space.packets(&Match::all([Test::prefix(Field::IP_DST, translation.mapped)]))?;
            all = space.or(all, mapped)?;
        }
    }
    Ok(all)
}

/// Takes the `fewer` packets unless there are none, so that a default never takes away all that was asked for.
pub(crate) fn narrowed(packets: Set, fewer: Set) -> Set {
    if fewer.is_empty() { packets } else { fewer }
}

pub(super) fn any_of(space: &mut Space, tests: impl IntoIterator<Item = Test>) -> Result<Set, Exhausted> {
    tests.into_iter().try_fold(Set::EMPTY, |all, test| {
        let passing = space.packets(&Match::all([test]))?;
        space.or(all, passing)
    })
}

fn router_addresses(topology: &Topology) -> impl Iterator<Item = IpAddr> {
    topology.nodes.iter().flat_map(addresses_of)
}

/// A device's own addresses, and those that it shares with others.
pub(crate) fn addresses_of(node: &Node) -> impl Iterator<Item = IpAddr> {
    node.interfaces.iter().flat_map(addresses_on)
}

/// A subnet of one or two addresses sets none aside for itself or for broadcasts.
fn reserves_ends(subnet: &&IpNet) -> bool {
    subnet.prefix_len() + 1 < subnet.max_prefix_len()
}

/// The addresses of all routers, and the first and last of each of their subnets.
fn inner_non_hosts(topology: &Topology, is_ipv6: bool) -> impl Iterator<Item = u128> {
    let interfaces = topology.nodes.iter().flat_map(|node| &node.interfaces);
    let lans = interfaces.flat_map(|interface| &interface.addresses).filter(reserves_ends);
    let all = router_addresses(topology).chain(lans.flat_map(|lan| [lan.network(), lan.broadcast()]));
    all.filter(move |address| address.is_ipv6() == is_ipv6).unique().map(address_bits)
}

/// The addresses of some subnets that no host has: the first, the last, and those of routers.
fn no_hosts(subnets: &[IpNet], topology: &Topology) -> impl Iterator<Item = u128> {
    let is_within = |address: &IpAddr| subnets.iter().any(|subnet| subnet.contains(address));
    let mut routers = router_addresses(topology).filter(is_within).collect_vec();
    // A link between two routers has no hosts, so its routers stand in for them.
    if subnets.iter().all(|subnet| subnet.hosts().nth(routers.len()).is_none()) {
        routers.clear();
    }
    let lans = subnets.iter().filter(reserves_ends);
    let ends = lans.flat_map(|lan| [Some(lan.network()), lan.addr().is_ipv4().then(|| lan.broadcast())]).flatten();
    ends.chain(routers).map(address_bits)
}

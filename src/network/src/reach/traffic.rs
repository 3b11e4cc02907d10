//! The packets that a question is about, with what it leaves unsaid filled in.

use ipnet::IpNet;
use itertools::Itertools;
use samefate_hsa::{Field, FieldSet, Form, Header, Match, Set, Space, Test, eth_type, frag, vlan};

use super::spread::Start;
use crate::journey::address_bits;
use crate::network::Network;
use crate::place::Place;
use crate::topology::{DeviceId, End, Topology};

const USUAL_TTL: u128 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// Every packet arrives, on every equal-cost path.
    EveryPath,
    /// Every packet arrives, on some path.
    AnyPath,
    /// None arrives, on any path. Fragments count too.
    Blocked,
}

#[derive(Clone, Debug)]
pub struct Traffic {
    pub from: Place,
    pub to: Option<Place>,
    /// A packet arrives only if it has passed this device.
    pub via: Option<DeviceId>,
    pub packets: Match,
    pub aim: Aim,
}

/// Traffic within one [`Space`].
#[derive(Clone)]
pub struct Sending {
    pub start: Start,
    /// What the hosts' frames hold, whatever the packet. It is not part of the set.
    pub framing: Vec<(Field, u128)>,
}

impl Sending {
    /// A packet of the set as it arrives.
    pub fn framed(&self, packet: &Header) -> Header {
        self.framing.iter().fold(packet.clone(), |header, &(field, value)| header.with(field, value))
    }
}

impl Traffic {
    /// `None` if no packet can come in there, or none matches.
    pub fn sending(&self, network: &Network, space: &mut Space) -> Option<Sending> {
        let topology = network.topology();
        let mut given = FieldSet::default();
        self.packets.visit_tests(&mut |test| given.insert(test.field()));
        let is_blocked = self.aim == Aim::Blocked;
        let usual = [
            Some(Test::exact(Field::ETH_TYPE, eth_type::IPV4)),
            (!is_blocked).then_some(Test::exact(Field::FRAG, frag::NO)),
            (!is_blocked || !network.minds_ttl()).then_some(Test::exact(Field::TTL, USUAL_TTL)),
        ];
        let mut packets = space.packets(&self.packets);
        for test in usual.into_iter().flatten().filter(|test| !given.contains(test.field())) {
            packets = narrowed(packets, space.passing(packets, Form::UNCHANGED, test));
        }
        let is_ipv6 = space.bounds(packets, Form::UNCHANGED, Field::ETH_TYPE).0 == eth_type::IPV6;
        let fields = if is_ipv6 { [Field::IPV6_SRC, Field::IPV6_DST] } else { [Field::IP_SRC, Field::IP_DST] };
        for (place, field) in [Some(self.from), self.to].into_iter().zip(fields) {
            let Some(place) = place else { continue };
            let subnets = place.subnets(topology).into_iter().filter(|it| it.addr().is_ipv6() == is_ipv6).collect_vec();
            if !given.contains(field) {
                let within = any_of(space, subnets.iter().map(|&subnet| Test::prefix(field, subnet)));
                packets = narrowed(packets, space.and(packets, within));
            }
            // Whoever asks about a whole subnet means its hosts. What must be blocked is taken as it is written.
            if !(is_blocked && given.contains(field)) {
                let others = any_of(space, no_hosts(&subnets, topology).map(|address| Test::exact(field, address)));
                packets = narrowed(packets, space.minus(packets, others));
            }
        }
        let (port, tag) = self.from.entrance(topology).filter(|_| !packets.is_empty())?;
        let framing = [
            (Field::VLAN, tag.map_or(0, |id| vlan::PRESENT | u128::from(id))),
            (Field::ETH_DST, self.from.gateway_mac(topology).unwrap_or(0).into()),
        ];
        let bare =
            [Field::INNER_VLAN, Field::VLAN_8021AD, Field::TUN_ID, Field::TUN_DST, Field::TUN_SRC, Field::PKT_MARK];
        let framing =
            framing.into_iter().chain(bare.map(|it| (it, 0))).filter(|it| !given.contains(it.0)).collect_vec();
        let form =
            space.setting(Form::UNCHANGED, &framing.iter().map(|&(field, value)| (field, Some(value))).collect_vec());
        let at = End { device: self.from.device(), port };
        Some(Sending { start: Start { at, form, packets, until: self.to, via: self.via }, framing })
    }
}

/// A default never takes away all that was asked for.
fn narrowed(packets: Set, fewer: Set) -> Set {
    if fewer.is_empty() { packets } else { fewer }
}

fn any_of(space: &mut Space, tests: impl Iterator<Item = Test>) -> Set {
    tests.fold(Set::EMPTY, |all, test| {
        let passing = space.packets(&Match::all([test]));
        space.or(all, passing)
    })
}

/// The addresses of some subnets that no host has: the first, the last, and those of routers.
fn no_hosts(subnets: &[IpNet], topology: &Topology) -> impl Iterator<Item = u128> {
    let lans = subnets.iter().filter(|it| it.prefix_len() + 1 < it.max_prefix_len());
    let interfaces = topology.nodes.iter().flat_map(|node| &node.interfaces);
    let routers = interfaces.flat_map(|it| it.addresses.iter().map(IpNet::addr).chain(it.shared.iter().map(|it| it.0)));
    let routers = routers.filter(|address| subnets.iter().any(|subnet| subnet.contains(address)));
    let ends = lans.flat_map(|it| [Some(it.network()), it.addr().is_ipv4().then(|| it.broadcast())]).flatten();
    // A link between two routers has no hosts, so its routers stand in for them.
    let routers = routers.collect_vec();
    let has_hosts = subnets.iter().any(|it| it.hosts().nth(routers.len()).is_some());
    ends.chain(routers.into_iter().filter(move |_| has_hosts)).map(address_bits)
}

//! Finds the routers that contend for each shared address, and what may keep their hellos apart.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use itertools::{Itertools, iproduct};
use samefate_device::interface::GatewayProtocol;
use samefate_device::link::{Group, Secret, address_bits};
use samefate_device::routing::{Checkpoint, ControlFilters, FilterOutcome};
use samefate_hsa::{Field, Header, eth_type, proto};

use samefate_routing::wiring::InterfaceId;

use super::ties::Name;
use crate::topology::{End, Topology, components};

const VRRP: u128 = 112;
const INTERNETWORK_CONTROL: u128 = 0xc0;

/// Each device's filters, if it has any.
pub(super) type Filters = [Option<Arc<dyn ControlFilters>>];

/// The routers of one LAN that contend for an address.
pub(super) struct Contest {
    pub address: Ipv4Addr,
    /// In the order of their names.
    pub members: Vec<Member>,
    /// Some line or disagreement has an effect that isn't modelled.
    pub is_unread: bool,
    /// It has two routers at least, no sign of one that isn't read, and no hello whose fate is unknown.
    pub is_whole: bool,
}

pub(super) struct Member {
    pub id: InterfaceId,
    pub name: Name,
    pub own_address: IpAddr,
    pub group: Group,
    /// For each member, whether this one heeds its hellos if they get to its interface.
    pub heeds: Vec<bool>,
    /// The ports that drop its hellos, each with whether it does so as they leave.
    pub stopped_at: Vec<(End, bool)>,
}

pub(super) fn contests(topology: &Topology, filters: &Filters, names: &[Name]) -> Vec<Contest> {
    let group = |((device, index), nth): (InterfaceId, usize)| &topology.interface(device, index).groups[nth];
    let groups_of = |id @ (device, index): InterfaceId| {
        (0..topology.interface(device, index).groups.len()).map(move |nth| (id, nth))
    };
    let interfaces =
        topology.nodes.iter().enumerate().flat_map(|(device, node)| iproduct!([device], 0..node.interfaces.len()));
    let mut pairs = Vec::new();
    for own @ ((device, index), _) in interfaces.flat_map(groups_of) {
        let others = topology.peers(device, index).iter().flat_map(|peer| groups_of(peer.id()));
        let rivals =
            others.filter(|&other| group(other).address == group(own).address || group(other).id == group(own).id);
        pairs.extend(rivals.chain([own]).map(|other| [own, other]));
    }
    let contest = |members: Vec<(InterfaceId, usize)>| {
        let members = members.into_iter().sorted_by_key(|((device, _), _)| &names[*device]);
        Contest::new(topology, &members.map(|member| (member.0, group(member))).collect_vec(), filters, names)
    };
    components(&pairs).into_iter().map(contest).collect()
}

fn hello(group: &Group, from: IpAddr) -> Header {
    let (protocol, last_octet, port, ttl) = match (group.id.protocol, group.id.version) {
        (GatewayProtocol::Hsrp, 1) => (proto::UDP, 2, 1985, 1),
        (GatewayProtocol::Hsrp, _) => (proto::UDP, 102, 1985, 1),
        (GatewayProtocol::Vrrp, _) => (VRRP, 18, 0, 255),
        (GatewayProtocol::Glbp, _) => (proto::UDP, 102, 3222, 255),
    };
    Header::from_iter([
        (Field::ETH_TYPE, eth_type::IPV4),
        (Field::PROTO, protocol),
        (Field::IP_SRC, address_bits(from)),
        (Field::IP_DST, Ipv4Addr::new(224, 0, 0, last_octet).to_bits().into()),
        (Field::SRC_PORT, port),
        (Field::DST_PORT, port),
        (Field::TOS, INTERNETWORK_CONTROL),
        (Field::TTL, ttl),
    ])
}

/// A password that the files don't show is taken to match.
fn authenticates(own: &Group, other: &Group) -> bool {
    match (own.candidacy.authentication, other.candidacy.authentication) {
        (Some((is_hashed, Secret::Hidden)), Some((its, _))) | (Some((is_hashed, _)), Some((its, Secret::Hidden))) => {
            is_hashed == its
        }
        (own, other) => own == other,
    }
}

/// Whether the two agree on all but their priorities, so that what they do is known.
fn get_along(own: &Group, other: &Group) -> bool {
    let (ours, theirs) = (&own.candidacy, &other.candidacy);
    let is_old_vrrp = (own.id.protocol, own.id.version) == (GatewayProtocol::Vrrp, 2);
    own.address == other.address
        && own.secondaries == other.secondaries
        && ours.hold_millis > theirs.hello_millis
        && !(is_old_vrrp && ours.hello_millis != theirs.hello_millis)
}

impl Contest {
    fn new(topology: &Topology, groups: &[(InterfaceId, &Group)], filters: &Filters, names: &[Name]) -> Contest {
        let address_of = |(device, index): InterfaceId| {
            topology.interface(device, index).addresses.first().map_or(Ipv4Addr::UNSPECIFIED.into(), |own| own.addr())
        };
        let mut is_unsure = false;
        let mut drops = |device: usize, at: Checkpoint, packet: &Header| {
            let outcome = filters.get(device).and_then(Option::as_ref).map(|own| own.outcome(at, packet));
            is_unsure |= matches!(outcome, Some(FilterOutcome::Unknown(_)));
            outcome == Some(FilterOutcome::Dropped)
        };
        let mut members = Vec::new();
        for &(id @ (device, index), group) in groups {
            let heeds = groups.iter().map(|&(sender, its)| {
                let packet = hello(its, address_of(sender));
                sender != id
                    && its.id == group.id
                    && authenticates(group, its)
                    && !drops(sender.0, Checkpoint::Send(sender.1), &packet)
                    && !drops(device, Checkpoint::Receive(index), &packet)
            });
            let (heeds, packet) = (heeds.collect(), hello(group, address_of(id)));
            let on_lan = if groups.len() > 1 { topology.linked_ports_of_lan(id) } else { vec![] };
            let stopped_at = on_lan.into_iter().cartesian_product([false, true]).filter(|&(end, is_leaving)| {
                let is_in_transit = groups.iter().all(|(member, _)| member.0 != end.device);
                drops(end.device, Checkpoint::Port { port: end.port, is_leaving, is_in_transit }, &packet)
            });
            let (name, own_address) = (names[device].clone(), address_of(id));
            members.push(Member {
                id,
                name,
                own_address,
                group: group.clone(),
                heeds,
                stopped_at: stopped_at.collect(),
            });
        }
        let is_unread = iproduct!(groups, groups).any(|(&((device, _), own), (_, other))| {
            own.candidacy.unread.value || topology.nodes[device].is_replaced || !get_along(own, other)
        });
        let has_stranger = groups.iter().any(|&((device, index), _)| topology.nodes[device].unread_on(index).is_some());
        let address = groups.first().map_or(Ipv4Addr::UNSPECIFIED, |(_, group)| group.address.value);
        Contest { address, is_unread, is_whole: members.len() > 1 && !is_unsure && !has_stranger, members }
    }
}

//! Where a frame goes once it has left a port.

use std::cmp::Reverse;
use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;

use ipnet::IpNet;
use itertools::Itertools;
use samefate_device::link::{GROUP_BIT, Group, Interface};
use samefate_device::routing::Agreement;
use samefate_hsa::{Field, Source, vlan};
use samefate_routing::wiring::{Down, End, LinkId, Peer};

use super::layout::Topology;
use crate::roles::Roles;

/// This stands in for the MAC of a host that no table lists, on its way through switches.
pub(crate) const HOST_MAC: u64 = 0x0eff_ffff_ffff;
/// What a device knows about a packet, and the wire doesn't carry.
pub(crate) const LOCAL_FIELDS: [Field; 5] =
    [Field::NEXT_HOP_FAMILY, Field::NEXT_HOP, Field::TUN_DST, Field::TUN_SRC, Field::PKT_MARK];
const UNICAST: RangeInclusive<IpAddr> =
    IpAddr::V4(Ipv4Addr::new(0, 0, 0, 1))..=IpAddr::V4(Ipv4Addr::new(223, 255, 255, 255));

/// A frame's VLAN id, if it has one.
type Tag = Option<u16>;

/// Whom a frame is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addressee {
    Mac(u64),
    /// The owner of an address, whose MAC the sender doesn't know.
    Owner(IpAddr),
    /// A host, whose address no device owns.
    Host,
    /// A router that answers by proxy ARP for an address outside the sender's subnets.
    Proxy,
    /// The frames of a set, whose MACs differ.
    Various,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Carried {
    /// The frame goes to hosts, or to what lies beyond the snapshot.
    Leaves,
    Lost,
    /// The frame makes all the arrivals of any one list. There are several where routers share the next hop's address.
    Arrives(Vec<Vec<Arrival>>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arrival {
    pub end: End,
    /// What the header holds on arrival, where that differs. `None` is a value that we don't know.
    pub changes: Vec<(Field, Option<u128>)>,
}

impl Arrival {
    fn new(end: End, mac: Option<Option<u64>>) -> Arrival {
        let mac = mac.map(|mac| (Field::ETH_DST, mac.map(u128::from)));
        Arrival { end, changes: LOCAL_FIELDS.into_iter().map(|field| (field, Some(0))).chain(mac).collect() }
    }
}

/// An interface's own addresses, and those that it shares with others.
pub(crate) fn addresses_on(interface: &Interface) -> impl Iterator<Item = IpAddr> {
    let own = interface.addresses.iter().map(IpNet::addr).chain(interface.borrowed.map(|own| own.addr().into()));
    own.chain(interface.shared.iter().map(|&(address, _)| address))
}

impl Topology {
    /// Who answers for a next hop on the LAN of a socket. The first range that holds it counts, and with none, a host.
    pub(crate) fn next_hops_beyond(&self, from: End, tag: Tag) -> Vec<(RangeInclusive<IpAddr>, Addressee)> {
        let span = |subnet: &IpNet| subnet.network()..=subnet.broadcast();
        let peers = self.peers_at(from, tag).iter().map(|peer| self.interface(peer.device, peer.interface));
        let owned = peers.clone().flat_map(addresses_on);
        let mut all = owned.unique().map(|address| (address..=address, Addressee::Owner(address))).collect_vec();
        let aliases =
            peers.clone().flat_map(|peer| &peer.aliases).unique().sorted_by_key(|alias| Reverse(alias.prefix_len()));
        all.extend(aliases.map(|alias| (span(alias), Addressee::Owner(alias.network()))));
        if let Some(sender) = self.routed_at(from, tag)
            && peers.clone().any(|peer| peer.is_proxy)
        {
            all.extend(sender.addresses.iter().map(|own| (span(own), Addressee::Host)));
            all.push((UNICAST, Addressee::Proxy));
        }
        all
    }

    pub(crate) fn routed_at(&self, end: End, tag: Tag) -> Option<&Interface> {
        Some(self.interface(end.device, self.interface_at(end.device, (end.port, tag))?))
    }

    /// Why it is not known whether the frames that a socket sends get across.
    pub(crate) fn doubt_at(&self, from: End, tag: Tag, to: Option<Addressee>, down: &Down) -> Option<(String, Source)> {
        let unreliable = || self.unreliable_at(from, tag).map(|fault| (fault.why.clone(), fault.source));
        to.and_then(|to| self.tunnel_doubt(from, to, down)).or_else(unreliable)
    }

    fn peers_at(&self, from: End, tag: Tag) -> &[Peer] {
        self.interface_at(from.device, (from.port, tag)).map_or(&[], |index| self.peers(from.device, index))
    }

    /// Adds the links whose failure could change the answer to `used`.
    pub fn carry(
        &self,
        from: End,
        tag: Tag,
        to: Addressee,
        state @ (down, roles): (&Down, &Roles),
        used: &mut Vec<LinkId>,
    ) -> Carried {
        if !self.is_up(from, down) {
            return Carried::Lost;
        }
        used.extend(self.link_at(from));
        if let Some(tunnel) = self.tunnel_at(from) {
            let far_ends = self.far_tunnel_ends(tunnel, to, down);
            let reached = far_ends.iter().filter(|(_, crossing)| !matches!(crossing, Agreement::Refuted(_)));
            let arrive = |&(peer, _): &(&Peer, _)| {
                self.carry_to_peer(from, tag, (peer, self.interface(peer.device, peer.interface).mac), state, used)
            };
            let options = reached.map(arrive).filter(|arrivals| !arrivals.is_empty()).collect_vec();
            return match () {
                () if far_ends.is_empty() => Carried::Leaves,
                () if options.is_empty() => Carried::Lost,
                () => Carried::Arrives(options),
            };
        }
        let owners = self.peers_at(from, tag).iter().filter_map(|peer| {
            let interface = self.interface(peer.device, peer.interface);
            match to {
                _ if interface.is_point_to_point => Some((peer, interface.mac)),
                Addressee::Proxy => interface.is_proxy.then_some((peer, interface.mac)),
                Addressee::Owner(address) => Some((peer, interface.mac_for(address)?)),
                Addressee::Mac(mac) => interface.accepts(mac).then_some((peer, mac)),
                _ => None,
            }
        });
        // Where no election says who answers for a router that stands by, that is a router outside the snapshot.
        let group_of = |&(peer, _): &(&Peer, u64)| {
            let is_addressed = |group: &&Group| match to {
                Addressee::Owner(address) => group.has(address),
                _ => group.mac.is_some_and(|mac| to == Addressee::Mac(mac)),
            };
            let group = self.interface(peer.device, peer.interface).groups.iter().find(is_addressed)?;
            Some((roles.forwards(peer.id(), group), roles.is_forwarder(peer.id(), group).is_some()))
        };
        let owners = owners.filter(|owner| group_of(owner) != Some((false, false))).collect_vec();
        if owners.is_empty() {
            return self.carry_to_others(from, tag, to, down, used);
        }
        for (peer, _) in owners.iter().filter(|owner| group_of(owner).is_some()) {
            used.extend(roles.links_of(peer.device));
        }
        let active = owners.into_iter().filter(|owner| group_of(owner).is_none_or(|(forwards, _)| forwards));
        let options = active.map(|(peer, mac)| self.carry_to_peer(from, tag, (peer, mac), state, used));
        let options = options.filter(|arrivals| !arrivals.is_empty()).dedup().collect_vec();
        if options.is_empty() { Carried::Lost } else { Carried::Arrives(options) }
    }

    fn carry_to_peer(
        &self,
        from: End,
        tag: Tag,
        (peer, mac): (&Peer, u64),
        (down, roles): (&Down, &Roles),
        used: &mut Vec<LinkId>,
    ) -> Vec<Arrival> {
        let sockets = &self.interface(peer.device, peer.interface).sockets;
        if peer.path.is_none() {
            let ends = sockets.iter().map(|&(port, tag)| (End { device: peer.device, port }, tag));
            let is_open = |&(end, tag): &(End, Tag)| self.is_up(end, down) && !roles.blocks(self, end, tag);
            let Some((end, tag)) = ends.into_iter().find(is_open) else { return vec![] };
            used.extend(self.link_at(end));
            let mut arrival = Arrival::new(end, Some(Some(mac)));
            arrival.changes.push((Field::VLAN, Some(tag.map_or(0, |id| vlan::PRESENT | u128::from(id)))));
            return vec![arrival];
        }
        let is_peer = |far: &End| far.device == peer.device && sockets.contains(&(far.port, tag));
        let is_beside = self.wire_at(from).iter().any(is_peer);
        let leads_on = |far: &End| if is_beside { is_peer(far) } else { self.bridges(far.device, (far.port, tag)) };
        self.far_ends(from, leads_on, down, used).into_iter().map(|end| Arrival::new(end, Some(Some(mac)))).collect()
    }

    /// Carries a frame that no router on the sender's own subnet is known to take.
    fn carry_to_others(&self, from: End, tag: Tag, to: Addressee, down: &Down, used: &mut Vec<LinkId>) -> Carried {
        let bridges = |far: &End| self.bridges(far.device, (far.port, tag));
        // Flows that name the MAC of the router at the other end of a cable know more than its config does.
        let sender = &self.nodes[from.device];
        let is_blind = (sender.is_programmed || sender.is_replaced) && self.wire_at(from).len() == 2;
        let takes = |far: &End| match to {
            Addressee::Various => true,
            Addressee::Mac(mac) if mac & GROUP_BIT != 0 => true,
            Addressee::Mac(mac) if mac != HOST_MAC => {
                bridges(far)
                    || self.routed_at(*far, tag).is_some_and(|its| its.accepts(mac) || is_blind && its.mac_is_symbol)
            }
            _ => bridges(far),
        };
        if !self.wire_at(from).iter().any(|far| *far != from && takes(far)) {
            return Carried::Leaves;
        }
        let arrive = |end: End| {
            let mac = match to {
                Addressee::Mac(mac) if mac & GROUP_BIT != 0 => None,
                Addressee::Mac(mac) => {
                    self.routed_at(end, tag).filter(|its| !bridges(&end) && !its.accepts(mac)).map(|its| Some(its.mac))
                }
                Addressee::Various => None,
                // A port that takes one MAC only is a router's, and stands in for the next hop.
                _ if self.nodes[end.device].is_programmed => Some(self.sole_mac(end)),
                _ => Some(Some(HOST_MAC)),
            };
            Arrival::new(end, mac)
        };
        let arrivals = self.far_ends(from, takes, down, used).into_iter().map(arrive).collect_vec();
        if arrivals.is_empty() { Carried::Lost } else { Carried::Arrives(vec![arrivals]) }
    }

    fn far_ends(&self, from: End, wanted: impl Fn(&End) -> bool, down: &Down, used: &mut Vec<LinkId>) -> Vec<End> {
        let ends =
            self.wire_at(from).iter().copied().filter(|far| *far != from && wanted(far) && self.is_up(*far, down));
        ends.inspect(|&far| used.extend(self.link_at(far))).collect()
    }
}

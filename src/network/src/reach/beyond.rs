//! The addresses that lie behind an uplink, as the routes of its own router tell.

use ipnet::IpNet;
use itertools::Itertools;
use samefate_device::routing::{Hop, Via};
use samefate_hsa::{Exhausted, Field, Match, Set, Space, Test};

use crate::network::Network;
use crate::place::Place;
use crate::topology::{DeviceId, End, Topology};

/// No host has one of these: "this network", loopback, link-local, multicast and reserved addresses.
const NO_HOSTS: [&str; 7] =
    ["0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", "::/3", "fe80::/9", "4000::/2"];

/// A routed interface, as a way to further networks.
#[derive(Clone, Copy)]
pub(super) struct Uplink<'a> {
    pub network: &'a Network,
    pub device: DeviceId,
    pub index: usize,
}

/// Which routes by an interface count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Routes {
    /// A route counts if any of its equal-cost paths uses the interface.
    Any,
    /// A route counts if all its paths leave the snapshot by the interface.
    OnlyWayOut,
}

impl<'a> Uplink<'a> {
    /// A switch port stands for its VLAN's interface only where the subnet has no room for hosts.
    pub fn at(place: Place, network: &'a Network) -> Option<Uplink<'a>> {
        let topology = network.topology();
        let index = match place {
            Place::Interface(_, index) | Place::Member(_, index, _) => index,
            Place::Port(End { device, port }) => {
                let is_routed = !topology.bridges(device, (port, None));
                topology
                    .interface_at(device, (port, None))
                    .filter(|&index| is_routed || topology.interface(device, index).is_transit())?
            }
        };
        Some(Uplink { network, device: place.device(), index })
    }

    fn topology(self) -> &'a Topology {
        self.network.topology()
    }

    fn has_peers(self) -> bool {
        !self.topology().peers(self.device, self.index).is_empty()
    }

    /// Whether a hop hands the packets for a prefix to a router on this interface that the snapshot lacks.
    pub fn leads_outside(self, prefix: IpNet, hop: &Hop<usize>) -> bool {
        let topology = self.topology();

        let is_on_link = topology.interface(self.device, self.index).addresses.iter().any(|own| own.contains(&prefix));
        match *hop {
            _ if is_on_link || hop.interface() != Some(&self.index) => false,
            Hop::Neighbour(_, address) => topology.owner_of(self.device, self.index, address).is_none(),
            _ => !self.has_peers(),
        }
    }

    /// This cheap test spares a plain LAN the cost of computing its router's whole table.
    fn may_have_router(self) -> bool {
        let interface = self.topology().interface(self.device, self.index);
        let leaves_here = |via: &Via<usize>| match via {
            Via::Direct(hop) => hop.interface() == Some(&self.index),
            Via::Recursive(address) => interface.addresses.iter().any(|subnet| subnet.contains(address)),
        };
        interface.is_transit()
            || interface.vrf.is_some()
            || interface.addresses.iter().any(|subnet| subnet.addr().is_ipv6())
            || self.network.capture(self.device).is_some()
            || self.network.plane.unknown_routes(self.device, false).is_some()
            || self.network.plane.settings(self.device).statics.iter().any(|route| leaves_here(&route.via))
    }

    /// The prefixes that this interface sends to a router outside the snapshot, apart from a default route.
    pub fn outer_prefixes(self) -> Vec<IpNet> {
        if !self.may_have_router() {
            return vec![];
        }
        let routes = self.network.table_of(self.device, self.index).0.into_iter();
        let outer = routes.filter(|(prefix, hops)| {
            prefix.prefix_len() > 0 && hops.iter().any(|hop| self.leads_outside(*prefix, hop))
        });
        IpNet::aggregate(&outer.map(|(prefix, _)| prefix).collect())
    }

    /// The packets whose `field` holds an address behind the interface. On a LAN that has hosts, what the snapshot's
    /// other routers announce there is not behind it.
    pub fn beyond(self, field: Field, wanted: Routes, space: &mut Space) -> Result<Set, Exhausted> {
        if !self.may_have_router() {
            return Ok(Set::EMPTY);
        }
        let (topology, is_ipv6) = (self.topology(), field == Field::IPV6_SRC || field == Field::IPV6_DST);
        let interface = topology.interface(self.device, self.index);
        let is_behind = |prefix: IpNet, hops: &[Hop<usize>]| match wanted {
            Routes::OnlyWayOut => hops.iter().all(|hop| self.leads_outside(prefix, hop)),
            Routes::Any if interface.is_transit() => hops.iter().any(|hop| hop.interface() == Some(&self.index)),
            Routes::Any => hops.iter().any(|hop| self.leads_outside(prefix, hop)),
        };
        let (table, unseen) = self.network.table_of(self.device, self.index);
        let routes = table.iter().filter(|(prefix, _)| prefix.addr().is_ipv6() == is_ipv6);
        let routes = routes.map(|(prefix, hops)| ((prefix.prefix_len(), is_behind(*prefix, hops)), *prefix));
        let by_length = routes.into_group_map();
        // A neighbour outside the snapshot may announce anything that has no route here.
        let may_learn =
            unseen.is_some_and(|unseen| unseen.exits.map_or(interface.is_transit(), |all| all.contains(&self.index)));
        let may_learn = may_learn && wanted == Routes::Any && !is_ipv6 && !self.has_peers() && interface.vrf.is_none();
        if !may_learn && !by_length.keys().any(|&(_, is_behind)| is_behind) {
            return Ok(Set::EMPTY);
        }
        let within = |space: &mut Space, prefixes: &mut dyn Iterator<Item = IpNet>| {
            let prefixes = prefixes.filter(|prefix| prefix.addr().is_ipv6() == is_ipv6);
            let matches = prefixes.map(|prefix| Match::all([Test::prefix(field, prefix)])).collect_vec();
            if matches.is_empty() { Ok(Set::EMPTY) } else { space.packets(&Match::default().and_any(matches)) }
        };
        let mut behind = Set::EMPTY;
        if may_learn || by_length.contains_key(&(0, true)) {
            behind = space.packets(&Match::default())?;
            // A default route out of the snapshot doesn't lead to the snapshot's own subnets.
            if !self.has_peers() {
                let inner = topology.nodes.iter().flat_map(|node| &node.interfaces);
                let inner = within(space, &mut inner.flat_map(|other| other.addresses.iter().map(IpNet::trunc)))?;
                behind = space.minus(behind, inner)?;
            }
        }
        for ((_, is_behind), prefixes) in by_length.into_iter().filter(|((length, _), _)| *length > 0).sorted_unstable()
        {
            let covered = within(space, &mut prefixes.into_iter())?;
            behind = if is_behind { space.or(behind, covered) } else { space.minus(behind, covered) }?;
        }
        let no_hosts = within(space, &mut NO_HOSTS.iter().filter_map(|prefix| prefix.parse().ok()))?;
        space.minus(behind, no_hosts)
    }
}

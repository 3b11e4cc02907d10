//! Neighbours whose routes are not computed: those outside the snapshot, in another VRF, or with a config that is not read.
//!
//! A neighbour outside is assumed only where a config shows a sign of one.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use samefate_device::link::UnreadDevice;
use samefate_device::routing::{BgpNeighbour, Gap, GapKind, Hop, Protocol, Static, Via};

use crate::links::{DeviceId, InterfaceId, Peer, Routers};
use crate::solver::{Listener, Solver};

/// A subnet this long has room for two routers and nothing else.
const LINK_LENGTH: u8 = 30;

pub struct Outside<'a> {
    solver: &'a Solver,
    routers: &'a Routers,
    /// The addresses and subnets of interfaces that are shut down.
    idle_addresses: FxHashSet<Ipv4Addr>,
    idle_subnets: FxHashSet<Ipv4Net>,
    /// Each address in another VRF, with the interfaces that have it.
    vrf_owners: FxHashMap<IpAddr, Vec<InterfaceId>>,
    /// A device whose config is not read and shows no address, so that it could be any neighbour.
    anonymous: Option<&'a UnreadDevice>,
}

/// An unread config may name a subnet that it is on, without its own address there.
fn is_host(address: &IpNet) -> bool {
    address.prefix_len() + 1 >= address.max_prefix_len() || address.addr() != address.network()
}

fn unread_devices(routers: &Routers) -> impl Iterator<Item = &UnreadDevice> {
    routers.wiring.nodes().iter().flat_map(|node| &node.unread)
}

impl<'a> Outside<'a> {
    pub fn new(solver: &'a Solver) -> Outside<'a> {
        let routers = &solver.routers;
        let idle = routers.settings.iter().flat_map(|settings| &settings.idle);
        let mut vrf_owners: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for id in routers.all_interfaces().filter(|&id| !routers.is_in_vrf(id)) {
            routers.interface(id).addresses.iter().for_each(|own| vrf_owners.entry(own.addr()).or_default().push(id));
        }
        let mut configs = unread_devices(routers).filter(|unread| unread.has_config).unique_by(|unread| unread.source);
        Outside {
            solver,
            routers,
            idle_addresses: idle.clone().map(Ipv4Net::addr).collect(),
            idle_subnets: idle.map(Ipv4Net::trunc).collect(),
            vrf_owners,
            anonymous: configs.find(|unread| !unread.addresses.iter().any(is_host)),
        }
    }

    pub fn gaps(&self, device: DeviceId) -> Vec<Gap> {
        let interior = self.interior_gaps(device).into_iter().map(|(_, gap)| gap);
        let neighbours = self.routers.settings[device].bgp.iter().flat_map(|bgp| &bgp.neighbours);
        interior.chain(neighbours.filter_map(|neighbour| self.bgp_gap(device, neighbour))).collect()
    }

    /// The listeners of every protocol, apart from those on interfaces that have no port.
    fn listeners(&self, device: DeviceId) -> impl Iterator<Item = (Protocol, Listener)> {
        let all = self.solver.dynamic_protocols().flat_map(move |(id, protocol)| {
            protocol.listeners(self.routers, device).into_iter().map(move |listener| (id, listener))
        });
        all.filter(move |(_, listener)| !self.routers.interface((device, listener.interface)).sockets.is_empty())
    }

    /// The gaps of the interior protocols, each with its interface.
    fn interior_gaps(&self, device: DeviceId) -> Vec<(usize, Gap)> {
        let (routers, node) = (self.routers, self.routers.node(device));
        let subnet = |id| routers.addresses(id).next().map(|address| address.trunc());
        let is_met = |id| {
            routers.has_peers(id)
                || !routers.wiring.unheard(id).is_empty()
                || subnet(id).is_some_and(|subnet| self.idle_subnets.contains(&subnet))
        };
        let is_alone = !routers.interfaces(device).any(is_met);
        let gap = |(protocol, Listener { interface, source, expects_router, is_passive })| {
            let id = (device, interface);
            let is_link = subnet(id).is_some_and(|subnet| subnet.prefix_len() >= LINK_LENGTH);
            let (kind, beside) = if let Some(unread) = node.unread_on(interface) {
                (GapKind::Neighbour, format!("beside {}, whose config is not read", unread.name))
            } else if let Some(owner) = self.vrf_beside(id, protocol) {
                (GapKind::Neighbour, format!("beside {}, whose routes are not computed", self.vrf_name(owner)))
            } else if !is_passive && !is_met(id) && (is_alone || is_link || expects_router) {
                self.unknown_neighbour("where the snapshot has no other router", "perhaps beside")
            } else {
                return None;
            };
            let why = format!("{} runs {protocol} on {}, {beside}", node.name, node.interfaces[interface].name);
            Some((interface, Gap::new(kind, protocol, why, source)))
        };
        self.listeners(device).filter_map(gap).collect()
    }

    fn bgp_gap(&self, device: DeviceId, neighbour: &BgpNeighbour) -> Option<Gap> {
        let (routers, address) = (self.routers, IpAddr::from(neighbour.address));
        let is_in_table = routers.owners.contains_key(&neighbour.address);
        let facing = routers.interfaces(device).find(|&id| routers.facing(id, neighbour.address).is_some());
        let peers = facing.map_or(&[][..], |id| routers.wiring.peers(id));
        let is_adjacent = |owner: &InterfaceId| peers.iter().map(Peer::id).contains(owner);
        // VRFs reuse addresses, so one that this table has too counts only if it is on the same link.
        let owners = self.vrf_owners.get(&address).into_iter().flatten();
        let in_vrfs = owners.filter(|owner| !is_in_table || is_adjacent(owner));
        let has_address = |unread: &&UnreadDevice| unread.addresses.iter().any(|own| own.addr() == address);
        let (kind, state) = if let Some(&owner) = in_vrfs.clone().find(|&&owner| self.speaks(owner, Protocol::Bgp)) {
            (GapKind::Neighbour, format!("in {}, whose routes are not computed", self.vrf_name(owner)))
        } else if self.is_known(neighbour.address) || in_vrfs.clone().any(is_adjacent) {
            return None;
        } else if let Some(unread) = unread_devices(routers).find(has_address).or_else(|| self.unread_beside(facing?)) {
            (GapKind::Neighbour, format!("{}, whose config is not read", unread.name))
        } else {
            self.unknown_neighbour("not in the snapshot", "perhaps")
        };
        let why = format!("{}'s BGP neighbour {address} is {state}", routers.node(device).name);
        Some(Gap::new(kind, Protocol::Bgp, why, neighbour.source))
    }

    /// Whether some interface of the table has the address, even one that is shut down.
    fn is_known(&self, address: Ipv4Addr) -> bool {
        self.routers.owners.contains_key(&address) || self.idle_addresses.contains(&address)
    }

    /// An unread device that may have any address of an interface's subnet, as its config shows none there.
    fn unread_beside(&self, id @ (device, index): InterfaceId) -> Option<&'a UnreadDevice> {
        self.routers.node(device).unread_on(index).filter(|unread| !unread.shares_subnet(self.routers.interface(id)))
    }

    /// A neighbour that no config shows is outside the snapshot, unless some config shows nothing at all.
    fn unknown_neighbour(&self, absent: &str, maybe: &str) -> (GapKind, String) {
        match self.anonymous {
            Some(unread) => (GapKind::Neighbour, format!("{maybe} {}, whose config is not read", unread.name)),
            None => (GapKind::Outside, absent.into()),
        }
    }

    fn speaks(&self, (device, index): InterfaceId, protocol: Protocol) -> bool {
        self.routers.settings[device].in_vrfs.contains(&(index, protocol))
    }

    /// An interface in a VRF that runs the protocol on the same subnet. It may be the same router's, by a looped cable.
    fn vrf_beside(&self, id @ (device, _): InterfaceId, protocol: Protocol) -> Option<InterfaceId> {
        let addresses = |id| &self.routers.interface(id).addresses;
        let in_vrfs = self.routers.settings[device].in_vrfs.iter().map(|&(index, _)| (device, index));
        let looped = in_vrfs.filter(|&other| {
            let mut pairs = addresses(id).iter().cartesian_product(addresses(other));
            pairs.any(|(own, its)| own != its && own.trunc() == its.trunc())
        });
        self.routers.wiring.peers(id).iter().map(Peer::id).chain(looped).find(|&owner| self.speaks(owner, protocol))
    }

    fn vrf_name(&self, id @ (device, _): InterfaceId) -> String {
        let vrf = self.routers.interface(id).vrf.as_deref().unwrap_or_default();
        format!("VRF {vrf} of {}", self.routers.node(device).name)
    }

    /// The interfaces that a learnt route can lead out of, on a router whose own config is read in full.
    pub fn exits(&self, device: DeviceId) -> Vec<usize> {
        let (settings, interfaces) = (&self.routers.settings[device], &self.routers.node(device).interfaces);
        let is_shared = |&index: &usize| self.routers.has_peers((device, index));
        let mut exits = self.listeners(device).map(|(_, listener)| listener.interface).filter(is_shared).collect_vec();
        exits.extend(self.interior_gaps(device).into_iter().map(|(interface, _)| interface));
        let neighbours = settings.bgp.iter().flat_map(|bgp| &bgp.neighbours);
        let mut next_hops = neighbours.map(|neighbour| IpAddr::from(neighbour.address)).collect_vec();
        // A distant next hop may be any router on a connected subnet, or lie behind a static route.
        if let Some(bgp) = settings.bgp.as_ref().filter(|bgp| bgp.may_have_distant_next_hops()) {
            exits.extend((0..interfaces.len()).filter(is_shared));
            next_hops.extend(bgp.stated_next_hops().map(IpAddr::from));
            for route in &settings.statics {
                match &route.via {
                    Via::Direct(hop) => exits.extend(hop.interface()),
                    Via::Recursive(address) => next_hops.push(*address),
                }
            }
        }
        exits.extend(interfaces.iter().positions(|interface| {
            !interface.sockets.is_empty() && next_hops.iter().any(|&address| interface.is_on_subnet(address))
        }));
        exits.into_iter().sorted().dedup().collect()
    }

    /// Whether a router may send packets to one that the snapshot lacks.
    fn leads_out(&self, device: DeviceId) -> bool {
        let settings = &self.routers.settings[device];
        let leaves = |route: &Static| match &route.via {
            Via::Direct(Hop::Attached(index)) => !self.routers.has_peers((device, *index)),
            via => via.next_hop().is_some_and(|address| !self.is_known(address)),
        };
        settings.statics.iter().any(leaves) || !settings.gaps.is_empty() || !self.gaps(device).is_empty()
    }

    /// For each device, the subnets that a neighbour outside is taken not to announce. They are those of its own site,
    /// which is the routers that the snapshot's links join it to, and those of any site that has no way out.
    pub fn spared(&self) -> Vec<Arc<[Ipv4Net]>> {
        let devices = self.routers.devices();
        let mut sites = UnionFind::new(devices.len());
        for device in devices.clone() {
            self.routers.peers_of(device).for_each(|peer| _ = sites.union(device, peer.device));
        }
        let open: FxHashSet<DeviceId> =
            devices.clone().filter(|&device| self.leads_out(device)).map(|device| sites.find(device)).collect();
        let entries = self.solver.catalogue.entries.iter();
        let owned =
            entries.flat_map(|entry| entry.connected.iter().map(|&(owner, _)| (sites.find(owner), entry.prefix)));
        let (in_open, in_closed): (Vec<_>, Vec<_>) = owned.partition(|(site, _)| open.contains(site));
        let in_closed = Ipv4Net::aggregate(&in_closed.into_iter().map(|(_, subnet)| subnet).collect());
        let spare =
            |(site, own): (DeviceId, Vec<Ipv4Net>)| (site, Ipv4Net::aggregate(&[&own, &in_closed[..]].concat()).into());
        let by_site: FxHashMap<DeviceId, Arc<[Ipv4Net]>> =
            in_open.into_iter().into_group_map().into_iter().map(spare).collect();
        devices.map(|device| by_site.get(&sites.find(device)).cloned().unwrap_or_default()).collect()
    }
}

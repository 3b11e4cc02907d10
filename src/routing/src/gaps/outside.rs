//! Neighbours whose routes are not computed: those outside the snapshot, in another VRF of the same device, or with a config that is not read.
//!
//! A neighbour outside is assumed only where a config shows a sign of one.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use samefate_device::link::UnreadDevice;
use samefate_device::routing::{BgpNeighbour, Gap, GapKind, Hop, Protocol, Relation, Static, Via};

use super::leaks::imported_tables;
use super::owners::Owners;
use crate::links::{DeviceId, InterfaceId, Routers};
use crate::solver::{Listener, Solver};

/// A subnet this long has room for two routers and nothing else.
const LINK_LENGTH: u8 = 30;

pub struct Outside<'a> {
    solver: &'a Solver,
    routers: &'a Routers,
    owners: Owners<'a>,
    /// The addresses of interfaces that are shut down, each with its routers and its subnets there.
    idle_addresses: FxHashMap<Ipv4Addr, Vec<(DeviceId, Ipv4Net)>>,
    idle_subnets: FxHashSet<Ipv4Net>,
    /// A device whose config is not read and shows no address, so that it could be any neighbour.
    anonymous: Option<&'a UnreadDevice>,
}

/// An unread config may name a subnet that it is on, without its own address there.
fn is_host(address: &IpNet) -> bool {
    address.prefix_len() + 1 >= address.max_prefix_len() || address.addr() != address.network()
}

fn unread_devices(routers: &Routers) -> impl Iterator<Item = &UnreadDevice> {
    routers.wiring.devices.nodes().iter().flat_map(|node| &node.unread)
}

impl<'a> Outside<'a> {
    pub fn new(solver: &'a Solver) -> Outside<'a> {
        let routers = &solver.routers;
        let idle = routers.devices().flat_map(|at| routers.settings[at].idle.iter().map(move |&own| (at, own)));
        let mut configs = unread_devices(routers).filter(|unread| unread.has_config).unique_by(|unread| unread.source);
        Outside {
            solver,
            routers,
            idle_addresses: idle.clone().into_group_map_by(|(_, own)| own.addr()).into_iter().collect(),
            idle_subnets: idle.map(|(_, own)| own.trunc()).collect(),
            owners: Owners::new(routers),
            anonymous: configs.find(|unread| !unread.addresses.iter().any(is_host)),
        }
    }

    pub fn gaps(&self, device: DeviceId) -> Vec<Gap> {
        let interior = self.interior_gaps(device).into_iter().map(|(_, gap)| gap);
        let neighbours = self.routers.settings[device].bgp.iter().flat_map(|bgp| &bgp.neighbours);
        let is_known = |neighbour: &BgpNeighbour| {
            let mut peers = self.routers.settings[device].outside_peers.iter();
            peers.any(|peer| {
                peer.address == neighbour.address && (peer.supposed.is_none() || self.solver.takes_suppositions)
            })
        };
        interior.chain(neighbours.filter(|&own| !is_known(own)).filter_map(|own| self.bgp_gap(device, own))).collect()
    }

    /// The external neighbours that lie outside the snapshot, and whose announcements nobody has stated.
    pub fn unknown_providers(&self) -> Vec<(DeviceId, &'a BgpNeighbour)> {
        let mut all = Vec::new();
        for (router, settings) in self.routers.settings.iter().enumerate() {
            let is_unknown = |own: &&BgpNeighbour| {
                own.relation == Relation::External
                    && settings.outside_peers.iter().all(|peer| peer.address != own.address)
                    && self.bgp_gap(router, own).is_some_and(|gap| gap.kind == GapKind::Outside)
            };
            all.extend(settings.bgp.iter().flat_map(|bgp| &bgp.neighbours).filter(is_unknown).map(|own| (router, own)));
        }
        all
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
                || routers.wiring.has_unheard(id)
                || subnet(id).is_some_and(|subnet| self.idle_subnets.contains(&subnet))
        };
        // A router that has shut down its link to the others is still one of them.
        let joins_others = |idle: &Ipv4Net| {
            let mut owners =
                routers.owners.iter().filter(|(address, _)| idle.contains(*address)).flat_map(|(_, all)| all);
            owners.any(|&(owner, _)| routers.wiring.device_of(owner) != routers.wiring.device_of(device))
        };
        let is_alone = !routers.interfaces_of_device(device).any(is_met)
            && !routers.settings[device].idle.iter().any(joins_others);
        let gap = |(protocol, Listener { interface, source, expects_router, is_passive })| {
            let id = (device, interface);
            let is_link = subnet(id).is_some_and(|subnet| subnet.prefix_len() >= LINK_LENGTH);
            let (kind, beside) = if let Some(unread) = node.unread_on(interface) {
                (GapKind::Neighbour, format!("beside {}, whose config is not read", unread.name))
            } else if let Some(owner) = self.vrf_beside(id, protocol) {
                (GapKind::Neighbour, format!("perhaps cabled to its own {}", routers.interface(owner).name))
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
        let facing = routers.interfaces(device).find(|&id| routers.facing(id, neighbour.address).is_some());
        let has_address = |unread: &&UnreadDevice| unread.addresses.iter().any(|own| own.addr() == address);
        let owns = |&id: &InterfaceId| routers.interface(id).owns(address);
        let (kind, state) = if self.is_known(device, neighbour.address) {
            return None;
        } else if let Some(owner) = facing.and_then(|id| self.looped(id).find(owns)) {
            (GapKind::Neighbour, format!("perhaps its own {}, over a cable", routers.interface(owner).name))
        } else if let Some(unread) = unread_devices(routers).find(has_address).or_else(|| self.unread_beside(facing?)) {
            (GapKind::Neighbour, format!("{}, whose config is not read", unread.name))
        } else {
            self.unknown_neighbour("not in the snapshot", "perhaps")
        };
        let why = format!("{}'s BGP neighbour {address} is {state}", routers.node(device).name);
        Some(Gap::new(kind, Protocol::Bgp, why, neighbour.source))
    }

    /// Whether an interface that the router can mean has the address, even one that is shut down.
    fn is_known(&self, router: DeviceId, address: Ipv4Addr) -> bool {
        let routers = self.routers;
        let can_be_meant = |&(owner, own): &(DeviceId, Ipv4Net)| {
            routers.wiring.table(owner) == routers.wiring.table(router)
                || routers.wiring.device_of(owner) != routers.wiring.device_of(router)
                    && routers.addresses_of(router).any(|subnet| subnet.trunc() == own.trunc())
        };
        self.owners.of(router, address).next().is_some()
            || self.idle_addresses.get(&address).is_some_and(|owners| owners.iter().any(can_be_meant))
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

    /// The interfaces of the device's other tables that a cable could join to this one. No such cable is followed.
    fn looped(&self, id @ (router, _): InterfaceId) -> impl Iterator<Item = InterfaceId> {
        let routers = self.routers;
        let others = routers.interfaces_of_device(router).filter(move |other| other.0 != router);
        others.filter(move |&other| {
            let mut pairs = routers.addresses(id).cartesian_product(routers.addresses(other));
            pairs.any(|(own, its)| own != its && own.trunc() == its.trunc())
        })
    }

    fn vrf_beside(&self, id: InterfaceId, protocol: Protocol) -> Option<InterfaceId> {
        self.looped(id).find(|&(router, index)| {
            self.listeners(router).any(|(its, listener)| its == protocol && listener.interface == index)
        })
    }

    /// The interfaces that a learnt route can lead out of, on a router whose own config is read in full.
    pub fn exits(&self, device: DeviceId) -> Vec<usize> {
        let (settings, own) = (&self.routers.settings[device], self.routers.wiring.own_interfaces(device));
        let is_shared = |&index: &usize| self.routers.has_peers((device, index));
        let mut exits = self.listeners(device).map(|(_, listener)| listener.interface).filter(is_shared).collect_vec();
        exits.extend(self.interior_gaps(device).into_iter().map(|(interface, _)| interface));
        let neighbours = settings.bgp.iter().flat_map(|bgp| &bgp.neighbours);
        let mut next_hops = neighbours.map(|neighbour| IpAddr::from(neighbour.address)).collect_vec();
        // A distant next hop may be any router on a connected subnet, or lie behind a static route.
        if let Some(bgp) = settings.bgp.as_ref().filter(|bgp| bgp.may_have_distant_next_hops()) {
            exits.extend(own.iter().copied().filter(is_shared));
            next_hops.extend(bgp.stated_next_hops().map(IpAddr::from));
            for route in &settings.statics {
                match &route.via {
                    Via::Direct(hop) => exits.extend(hop.interface()),
                    Via::Recursive(address) => next_hops.push(*address),
                }
            }
        }
        exits.extend(own.iter().filter(|&&index| {
            let interface = self.routers.interface((device, index));
            !interface.sockets.is_empty() && next_hops.iter().any(|&address| interface.is_on_subnet(address))
        }));
        exits.into_iter().sorted().dedup().collect()
    }

    /// Whether a router may send packets to one that the snapshot lacks.
    fn leads_out(&self, device: DeviceId) -> bool {
        let settings = &self.routers.settings[device];
        let leaves = |route: &Static| match &route.via {
            Via::Direct(Hop::Attached(index)) => !self.routers.has_peers((device, *index)),
            via => route.is_via_global || via.next_hop().is_some_and(|address| !self.is_known(device, address)),
        };
        settings.statics.iter().any(leaves)
            || !settings.outside_peers.is_empty()
            || !settings.gaps.is_empty()
            || !self.gaps(device).is_empty()
    }

    /// For each device, the subnets that a neighbour outside is taken not to announce. They are those of its own site,
    /// which is the routers that the snapshot's links and leaks join it to, and those of any site that has no way out.
    /// Such a site counts only for tables of the same name, since VRFs reuse addresses.
    pub fn spared(&self) -> Vec<Arc<[Ipv4Net]>> {
        let devices = self.routers.devices();
        let mut sites = UnionFind::new(devices.len());
        for device in devices.clone() {
            let joined = self.routers.peers_of(device).map(|peer| peer.device);
            joined.chain(imported_tables(self.routers, device)).for_each(|other| _ = sites.union(device, other));
        }
        let open: FxHashSet<DeviceId> =
            devices.clone().filter(|&device| self.leads_out(device)).map(|device| sites.find(device)).collect();
        let entries = self.solver.catalogue.entries.iter();
        let owned = entries.flat_map(|entry| entry.connected.iter().map(|&(owner, _)| (owner, entry.prefix)));
        let (in_open, in_closed): (Vec<_>, Vec<_>) = owned.partition(|(owner, _)| open.contains(&sites.find(*owner)));
        let table = |router| self.routers.wiring.table(router);
        let in_open = in_open.into_iter().map(|(owner, subnet)| (sites.find(owner), subnet)).into_group_map();
        let mut in_closed = in_closed.into_iter().map(|(owner, subnet)| (table(owner), subnet)).into_group_map();
        in_closed.values_mut().for_each(|subnets| *subnets = Ipv4Net::aggregate(subnets));
        let mut known: FxHashMap<_, Arc<[Ipv4Net]>> = FxHashMap::default();
        let spare = |device| {
            let (site, table) = (sites.find(device), table(device));
            let Some(own) = in_open.get(&site) else { return Arc::default() };
            let all = || own.iter().chain(in_closed.get(table).into_iter().flatten()).copied().collect();
            known.entry((site, table)).or_insert_with(|| Ipv4Net::aggregate(&all()).into()).clone()
        };
        devices.map(spare).collect()
    }
}

//! Which routers are configured as each other's BGP neighbours.

use std::net::Ipv4Addr;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use samefate_device::routing::{Bgp, BgpNeighbour};

use super::outside::{self, OutsideSession};
use crate::links::{DeviceId, Routers};

/// One end of a peering.
#[derive(Clone, Copy, Debug)]
pub struct Side {
    pub device: DeviceId,
    /// The place of the other end in this router's list of neighbours.
    neighbour: usize,
    /// The address by which the other end names it, and the interface that has this address.
    pub address: Ipv4Addr,
    pub interface: usize,
    /// The TTL that its packets start with.
    pub ttl: u8,
}

pub struct Peerings {
    pub all: Vec<[Side; 2]>,
    /// These come after the others in the list of sessions.
    pub outside: Vec<OutsideSession>,
    /// A session or a next hop may lie beyond the connected subnets, and so resolve through a default route.
    pub may_use_default: bool,
    /// Some device has a packet filter.
    pub may_be_filtered: bool,
    pub has_auto_summary: bool,
    /// For each router, whether its best paths are kept: for a condition, or for a neighbour outside the snapshot.
    pub keeps_paths: Vec<bool>,
}

/// The routers that run BGP, each with its settings.
pub fn processes(routers: &Routers) -> impl Iterator<Item = (DeviceId, &Bgp)> {
    routers.settings.iter().enumerate().filter_map(|(device, settings)| Some((device, settings.bgp.as_ref()?)))
}

impl Side {
    /// Its router's settings, and that router's settings for the other end.
    pub fn settings<'a>(&self, routers: &'a Routers) -> Option<(&'a Bgp, &'a BgpNeighbour)> {
        let bgp = routers.settings[self.device].bgp.as_ref()?;
        Some((bgp, bgp.neighbours.get(self.neighbour)?))
    }
}

/// One router's settings for another.
struct Naming<'a> {
    bgp: &'a Bgp,
    index: usize,
    neighbour: &'a BgpNeighbour,
    /// The other router's interface that has the neighbour's address.
    far_interface: usize,
}

impl Peerings {
    pub fn new(routers: &Routers) -> Peerings {
        // The key is a router and the router that it names.
        let mut named: FxHashMap<(DeviceId, DeviceId), Vec<Naming>> = FxHashMap::default();
        for (device, bgp) in processes(routers) {
            for (index, neighbour) in bgp.neighbours.iter().enumerate() {
                for &(other, far_interface) in routers.owners.get(&neighbour.address).into_iter().flatten() {
                    let is_meant = |its: &Bgp| its.router_id != bgp.router_id;
                    if routers.settings[other].bgp.as_ref().is_some_and(is_meant) {
                        named.entry((device, other)).or_default().push(Naming { bgp, index, neighbour, far_interface });
                    }
                }
            }
        }
        let side = |device, own: &Naming, other: &Naming| Side {
            device,
            neighbour: own.index,
            address: other.neighbour.address,
            interface: other.far_interface,
            ttl: own.neighbour.ttl,
        };
        let mut all = Vec::new();
        for (&(a, b), of_a) in named.iter().filter(|((a, b), _)| a < b).sorted_by_key(|(pair, _)| *pair) {
            let pairs = of_a.iter().cartesian_product(named.get(&(b, a)).into_iter().flatten());
            let agreed = pairs.filter(|(to_b, to_a)| to_b.accepts(to_a) && to_a.accepts(to_b));
            all.extend(agreed.map(|(to_b, to_a)| [side(a, to_b, to_a), side(b, to_a, to_b)]));
        }
        let may_use_default = processes(routers).any(|(_, bgp)| bgp.may_have_distant_next_hops());
        let may_be_filtered = routers.settings.iter().any(|settings| settings.filters.is_some());
        let has_auto_summary = processes(routers).any(|(_, bgp)| bgp.auto_summary);
        let paired: FxHashSet<_> = all.iter().flatten().map(|side| (side.device, side.neighbour)).collect();
        let mut keeps_paths = vec![false; routers.settings.len()];
        for (device, bgp) in processes(routers) {
            let mut neighbours = bgp.neighbours.iter().enumerate();
            keeps_paths[device] =
                neighbours.any(|(index, own)| own.conditional.is_some() || !paired.contains(&(device, index)));
        }
        Peerings {
            all,
            outside: outside::sessions(routers),
            may_use_default,
            may_be_filtered,
            has_auto_summary,
            keeps_paths,
        }
    }
}

impl Naming<'_> {
    /// Whether this end accepts the other's AS, password and hold time.
    fn accepts(&self, other: &Naming) -> bool {
        let (own, its) = (self.neighbour, other.neighbour);
        other.bgp.answers_as(its, own.asn)
            && own.relation == its.relation
            && own.key == its.key
            && its.timers.hold >= own.timers.min_hold
    }
}

/// Whether the packets of either end may cross other routers.
pub fn is_distant(sides: [Side; 2], routers: &Routers) -> bool {
    sides.iter().filter_map(|side| side.settings(routers)).any(|(_, neighbour)| neighbour.may_be_distant)
}

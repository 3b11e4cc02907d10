//! BGP sessions as each end has configured them, and what they would do to any route, whether or not it exists.

mod leaks;
mod spread;
mod treatment;

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::policy::Subject;
use samefate_device::routing::{Bgp, BgpNeighbour, Conventions, Protocol, Relation, RouteKind};
use samefate_hsa::Source;

pub use self::leaks::{RouteLeak, route_leaks};
pub use self::spread::outside_kinds;
pub use self::treatment::refusing_prefixes;
use crate::ControlPlane;
use crate::links::{DeviceId, InterfaceId, Links, Routers};
use crate::policies::Announcement;
use crate::protocols::Peerings;
use crate::solver::Converged;

pub(crate) const NO_EXPORT: u32 = 0xffff_ff01;
pub(crate) const NO_ADVERTISE: u32 = 0xffff_ff02;
pub(crate) const LOCAL_AS: u32 = 0xffff_ff03;
pub(crate) const PRIVATE_ASES: [RangeInclusive<u32>; 2] = [64_512..=65_534, 4_200_000_000..=u32::MAX - 1];
/// A subnet this long has room for two routers and nothing else.
const LINK_LENGTH: u8 = 30;

/// One router's end of a session.
#[derive(Clone)]
pub struct BgpSession<'a> {
    pub router: DeviceId,
    pub bgp: &'a Bgp,
    pub neighbour: &'a BgpNeighbour,
    conventions: &'a Conventions,
    /// The index of the other end among all sessions, if a router of the snapshot has one.
    pub far_end: Option<usize>,
    /// No router whose config is read has the neighbour's address.
    pub is_outside: bool,
    /// For a neighbour outside, this says that nothing in the snapshot keeps the session down.
    pub is_up: bool,
    /// The address that the router speaks from, unless that depends on a route.
    own_address: Option<Ipv4Addr>,
    /// No third router can be on the subnet that the two share.
    is_point_to_point: bool,
}

impl<'a> Converged<'a> {
    /// Every configured end of a session, router by router.
    pub fn bgp_sessions(&self) -> Vec<BgpSession<'a>> {
        let routers = self.routers();
        let mut sessions = Vec::new();
        for (router, settings) in routers.settings.iter().enumerate() {
            for (bgp, neighbour) in settings.bgp.iter().flat_map(|bgp| bgp.neighbours.iter().map(move |own| (bgp, own)))
            {
                let subnet = routers.interfaces(router).find_map(|id| routers.facing(id, neighbour.address));
                let is_outside = is_outside(routers, router, neighbour);
                let own_address = neighbour.speaks_from.and_then(|index| routers.addresses((router, index)).next());
                sessions.push(BgpSession {
                    router,
                    bgp,
                    neighbour,
                    conventions: &settings.conventions,
                    far_end: None,
                    is_outside,
                    is_up: is_outside && (neighbour.may_be_distant || subnet.is_some()),
                    own_address: own_address.or(subnet).map(|own| own.addr()),
                    is_point_to_point: subnet.is_some_and(|subnet| subnet.prefix_len() >= LINK_LENGTH),
                });
            }
        }
        if sessions.is_empty() {
            return sessions;
        }
        let indices = sessions.iter().map(|own| (own.router, own.neighbour.address)).zip(0..).into_group_map();
        let (peerings, states) = (Peerings::new(routers), self.sessions(Protocol::Bgp));
        for (outside, state) in peerings.outside.iter().zip(states.iter().skip(peerings.all.len())) {
            let key = outside.settings(routers).map(|(_, neighbour)| (outside.router, neighbour.address));
            for &index in key.and_then(|key| indices.get(&key)).into_iter().flatten() {
                (sessions[index].is_outside, sessions[index].is_up) = (true, state.is_up);
            }
        }
        for (&[a, b], state) in peerings.all.iter().zip(states) {
            let ends = [(a.device, b.address), (b.device, a.address)].map(|key| indices.get(&key)?.first().copied());
            let [Some(one), Some(other)]: [Option<usize>; 2] = ends else { continue };
            for (near, far) in [(one, other), (other, one)] {
                if sessions[near].is_outside || !sessions[near].is_up {
                    sessions[near].is_outside = false;
                    (sessions[near].far_end, sessions[near].is_up) = (Some(far), state.is_up);
                }
            }
        }
        sessions
    }

    /// The best route to a prefix, if BGP's rules let the router offer it on a session. Only a router with a neighbour
    /// outside the snapshot is known to have any. Adds the links that the answer rests on to `used`. The error is a
    /// line of a route that doesn't settle.
    pub fn offered_on(
        &self,
        session: &BgpSession,
        prefix: Ipv4Net,
        used: &mut Links,
    ) -> Result<Option<Announcement>, Source> {
        let Some(best) = self.bgp_best(session.router, prefix, used)? else { return Ok(None) };
        let is_echo = best.kind != RouteKind::Aggregate && best.attributes.next_hop == Some(session.neighbour.address);
        let is_barred = best.needs_reflection && session.is_internal() && !session.neighbour.is_client;
        Ok((!is_echo && !is_barred).then(|| Announcement {
            prefix,
            kind: best.kind,
            attributes: best.attributes.clone(),
        }))
    }

    /// Whether the router has a route that the condition of a session's own default route asks for, if there is one.
    pub fn meets_default_condition(&self, session: &BgpSession, used: &mut Links) -> bool {
        let Some(map) = &session.neighbour.default_map else { return true };
        let is_listed = |&prefix: &Ipv4Net| Subject::bare(prefix, RouteKind::Ebgp).passes(&vec![map.clone()]);
        let mut listed = self.solver.catalogue.entries.iter().map(|entry| entry.prefix).filter(is_listed);
        listed.any(|prefix| {
            let addresses = prefix.network().to_bits()..=prefix.broadcast().to_bits();
            self.routes_to(session.router, &addresses, used).0.iter().any(|(found, _)| *found == prefix)
        })
    }
}

impl ControlPlane {
    /// The prefixes that BGP may carry.
    pub fn bgp_prefixes(&self) -> impl Iterator<Item = Ipv4Net> {
        let carried = self.solver.catalogue.entries.iter().filter(|entry| entry.carriers.contains(&Protocol::Bgp));
        carried.map(|entry| entry.prefix)
    }

    pub fn has_outside_sessions(&self) -> bool {
        let routers = &self.solver.routers;
        routers.settings.iter().enumerate().any(|(router, settings)| {
            settings.bgp.iter().flat_map(|bgp| &bgp.neighbours).any(|neighbour| is_outside(routers, router, neighbour))
        })
    }
}

/// VRFs reuse addresses, so a neighbour may be outside though some other table has its address.
fn is_outside(routers: &Routers, router: DeviceId, neighbour: &BgpNeighbour) -> bool {
    let (address, table) = (neighbour.address, routers.wiring.table(router));
    let is_meant = |&(owner, _): &InterfaceId| {
        routers.wiring.table(owner) == table || routers.peers_of(router).any(|peer| peer.device == owner)
    };
    !routers.owners.get(&address).is_some_and(|owners| owners.iter().any(is_meant))
        && !routers.settings.iter().flat_map(|settings| &settings.idle).any(|own| own.addr() == address)
}

impl BgpSession<'_> {
    pub fn is_external(&self) -> bool {
        self.neighbour.relation == Relation::External
    }

    fn is_internal(&self) -> bool {
        self.neighbour.relation == Relation::Internal
    }
}

//! What becomes of a path on its way from one router to a neighbour.

use ipnet::Ipv4Net;
use samefate_device::routing::policy::Attributes;
use samefate_device::routing::{Bgp, BgpNeighbour, LocalAs, Relation};

use super::decision::{Path, Sender};
use super::peering::Side;
use crate::links::{DeviceId, Routers};
use crate::policies::sessions::{LOCAL_AS, NO_ADVERTISE, NO_EXPORT, PRIVATE_ASES};

/// One direction of a session.
pub struct Channel<'a> {
    pub peering: usize,
    pub sender: Side,
    pub receiver: Side,
    pub sending: &'a Bgp,
    receiving: &'a Bgp,
    /// The sender's settings for the receiver, and the receiver's for the sender.
    pub outward: &'a BgpNeighbour,
    pub inward: &'a BgpNeighbour,
    /// The subnet that both ends are in, if there is one.
    subnet: Option<Ipv4Net>,
    routers: &'a Routers,
}

fn is_private(asn: u32) -> bool {
    PRIVATE_ASES.iter().any(|range| range.contains(&asn))
}

/// The local AS of one end, unless the other end has opened the session with the router's own AS.
fn local_as(own: &BgpNeighbour, other: &BgpNeighbour) -> Option<LocalAs> {
    own.local_as.filter(|local| local.asn == other.asn)
}

impl<'a> Channel<'a> {
    pub fn new(routers: &'a Routers, peering: usize, sender: Side, receiver: Side) -> Option<Channel<'a>> {
        let ((sending, outward), (receiving, inward)) = (sender.settings(routers)?, receiver.settings(routers)?);
        let subnet = routers.facing((sender.device, sender.interface), receiver.address);
        Some(Channel { peering, sender, receiver, sending, receiving, outward, inward, subnet, routers })
    }

    fn is_external(&self) -> bool {
        self.outward.relation == Relation::External
    }

    /// The path as the receiver holds it, or `None` if either end refuses it. If the sender `shares_load` between this
    /// path and others, it gives internal neighbours its own address as the next hop.
    pub fn carry(&self, prefix: Ipv4Net, path: &Path, shares_load: bool) -> Option<Path> {
        self.receive(prefix, self.send(prefix, path, shares_load)?)
    }

    /// A default route that is sent whatever the table holds, and past the outbound policy.
    /// `trigger` is a prefix of the table that the neighbour's map for it permits.
    pub fn carry_default(&self, trigger: Ipv4Net) -> Option<Path> {
        let (next_hop, local_preference) = (Some(self.sender.address), self.sending.local_preference);
        let mut path = Path::own(Attributes { next_hop, local_preference, ..Attributes::default() }, false);
        path.attributes = path.subject(trigger).through(self.outward.default_map.as_slice(), path.attributes)?;
        self.leave(&mut path.attributes);
        self.receive(Ipv4Net::default(), path)
    }

    fn is_suppressed(&self, prefix: Ipv4Net, path: &Path) -> bool {
        let is_listed = |map| path.subject(prefix).through_one(map, path.attributes.clone()).is_some();
        let mut covering = self.sending.aggregates.iter().filter(|aggregate| aggregate.covers(prefix));
        covering.any(|aggregate| aggregate.is_summary_only || aggregate.suppress_map.as_deref().is_some_and(is_listed))
    }

    fn send(&self, prefix: Ipv4Net, path: &Path, shares_load: bool) -> Option<Path> {
        let has = |community| path.attributes.communities.contains(&community);
        let is_reflected = self.outward.relation == Relation::Internal && path.is_internal();
        let (is_echo, is_from_client) =
            path.from.map_or((false, false), |from| (from.peering == self.peering, from.is_client));
        let is_barred = has(NO_ADVERTISE)
            || self.is_external() && has(NO_EXPORT)
            || self.outward.relation != Relation::Internal && has(LOCAL_AS);
        if is_echo || is_barred || is_reflected && !is_from_client && !self.outward.is_client {
            return None;
        }
        let mut attributes = path.attributes.clone();
        let keeps_next_hop = match self.is_external() {
            true if path.leaked_from.is_some() => false,
            true => attributes.next_hop.zip(self.subnet).is_some_and(|(address, subnet)| subnet.contains(&address)),
            false => !shares_load,
        };
        let is_self = if is_reflected { self.outward.next_hop_self_always } else { self.outward.next_hop_self };
        if !keeps_next_hop || is_self || attributes.next_hop.is_none_or(|address| address == self.receiver.address) {
            attributes.next_hop = Some(self.sender.address);
        }
        if self.is_external() && (path.from.is_some() || path.leaked_from.is_some()) {
            attributes.metric = None;
        }
        let policies = match self.is_suppressed(prefix, path) {
            true => std::slice::from_ref(self.outward.unsuppress_map.as_ref()?),
            false => &self.outward.export,
        };
        let changed = path.subject(prefix).through(policies, attributes.clone())?;
        let is_protected = is_reflected && self.routers.settings[self.sender.device].conventions.bgp_reflects_unchanged;
        attributes = if is_protected { Attributes { next_hop: changed.next_hop, ..attributes } } else { changed };
        self.leave(&mut attributes);
        let mut sent = Path::own(attributes, false);
        if is_reflected {
            sent.originator = path.originator.or(path.from.map(|from| from.router_id));
            sent.clusters = [&[self.sending.cluster_id], &path.clusters[..]].concat();
        }
        Some(sent)
    }

    /// What the session does to a path after its policies.
    fn leave(&self, attributes: &mut Attributes) {
        if !self.outward.sends_communities {
            attributes.communities.clear();
        }
        if !self.outward.sends_targets {
            attributes.targets.clear();
        }
        match self.outward.relation {
            Relation::Internal => {}
            Relation::Member => attributes.member_path.insert(0, self.sending.asn),
            Relation::External => {
                attributes.member_path.clear();
                self.leave_system(&mut attributes.as_path);
            }
        }
    }

    fn leave_system(&self, as_path: &mut Vec<u32>) {
        let (own, its, local) = (self.sending.public_asn(), self.outward.asn, local_as(self.outward, self.inward));
        if self.outward.removes_private_as && as_path.iter().all(|&asn| is_private(asn) && asn != its) {
            as_path.clear();
        }
        let replacement = local.filter(|local| local.replaces_own).map(|local| local.asn);
        for asn in as_path.iter_mut().filter(|asn| self.outward.overrides_as && **asn == its) {
            *asn = replacement.unwrap_or(own);
        }
        as_path.splice(..0, local.map(|local| local.asn).into_iter().chain(replacement.is_none().then_some(own)));
    }

    fn receive(&self, prefix: Ipv4Net, path: Path) -> Option<Path> {
        let (bgp, neighbour) = (self.receiving, self.inward);
        let inbound =
            Inbound { routers: self.routers, router: self.receiver.device, bgp, neighbour, peering: self.peering };
        inbound.receive(prefix, path, self.sending.router_id, local_as(self.inward, self.outward))
    }
}

/// The receiving end of a session.
pub struct Inbound<'a> {
    pub routers: &'a Routers,
    pub router: DeviceId,
    pub bgp: &'a Bgp,
    pub neighbour: &'a BgpNeighbour,
    pub peering: usize,
}

impl Inbound<'_> {
    /// The path as the router holds it, if it accepts it from the sender with this router id.
    pub fn receive(&self, prefix: Ipv4Net, mut path: Path, router_id: u32, local_as: Option<LocalAs>) -> Option<Path> {
        let Inbound { bgp, neighbour, peering, .. } = *self;
        let is_external = neighbour.relation == Relation::External;
        let Attributes { member_path, as_path, as_set, .. } = &path.attributes;
        let is_own =
            |&&asn: &&u32| asn == bgp.asn || asn == bgp.public_asn() || local_as.is_some_and(|own| own.asn == asn);
        let visits = match neighbour.relation {
            Relation::Internal => 0,
            Relation::Member => member_path.iter().filter(|&&asn| asn == bgp.asn).count(),
            Relation::External => as_path.iter().chain(as_set).filter(is_own).count(),
        };
        let has_looped = visits > neighbour.allows_own_as;
        if has_looped || path.originator == Some(bgp.router_id) || path.clusters.contains(&bgp.cluster_id) {
            return None;
        }
        let is_connected = |next_hop| self.routers.addresses_of(self.router).any(|subnet| subnet.contains(&next_hop));
        let is_third_party = path.attributes.next_hop != Some(neighbour.address);
        if is_external
            && !neighbour.may_be_distant
            && is_third_party
            && !path.attributes.next_hop.is_some_and(is_connected)
        {
            return None;
        }
        (path.attributes.weight, path.attributes.tag) = (neighbour.weight, 0);
        if is_external {
            path.attributes.local_preference = bgp.local_preference;
            path.attributes.as_path.splice(..0, local_as.filter(|local| local.is_prepended).map(|local| local.asn));
        }
        path.from = Some(Sender {
            peering,
            address: neighbour.address,
            router_id,
            relation: neighbour.relation,
            is_client: neighbour.is_client,
        });
        Some(Path { attributes: path.subject(prefix).through(&neighbour.import, path.attributes)?, ..path })
    }
}

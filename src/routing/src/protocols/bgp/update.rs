//! What becomes of a path on its way from one router to a neighbour.

use ipnet::Ipv4Net;
use samefate_device::routing::policy::{Attributes, Subject};
use samefate_device::routing::{Bgp, BgpNeighbour, RouteKind};

use super::decision::{Path, Sender};
use super::peering::Side;
use crate::links::Routers;

const NO_EXPORT: u32 = 0xffff_ff01;
const NO_ADVERTISE: u32 = 0xffff_ff02;
const LOCAL_AS: u32 = 0xffff_ff03;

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
    (64_512..=65_534).contains(&asn) || (4_200_000_000..u32::MAX).contains(&asn)
}

impl<'a> Channel<'a> {
    pub fn new(routers: &'a Routers, peering: usize, sender: Side, receiver: Side) -> Option<Channel<'a>> {
        let ((sending, outward), (receiving, inward)) = (sender.settings(routers)?, receiver.settings(routers)?);
        let subnet = routers.facing((sender.device, sender.interface), receiver.address);
        Some(Channel { peering, sender, receiver, sending, receiving, outward, inward, subnet, routers })
    }

    fn is_external(&self) -> bool {
        self.sending.asn != self.receiving.asn
    }

    /// The path as the receiver holds it, or `None` if either end refuses it. If the sender `shares_load` between this
    /// path and others, it gives internal neighbours its own address as the next hop.
    pub fn carry(&self, prefix: Ipv4Net, path: &Path, shares_load: bool) -> Option<Path> {
        self.receive(prefix, self.send(prefix, path, shares_load)?)
    }

    /// A default route that is sent whatever the table holds, and past the outbound policy.
    pub fn carry_default(&self) -> Option<Path> {
        let as_path = Vec::from_iter(self.is_external().then_some(self.sending.asn));
        let (next_hop, local_preference) = (Some(self.sender.address), self.sending.local_preference);
        let path = Path::own(Attributes { as_path, next_hop, local_preference, ..Attributes::default() }, false);
        self.receive(Ipv4Net::default(), path)
    }

    fn send(&self, prefix: Ipv4Net, path: &Path, shares_load: bool) -> Option<Path> {
        let has = |community| path.attributes.communities.contains(&community);
        let is_reflected = !self.is_external() && path.kind() == RouteKind::Ibgp;
        let (is_echo, is_from_client) =
            path.from.map_or((false, false), |from| (from.peering == self.peering, from.is_client));
        let is_barred = has(NO_ADVERTISE) || self.is_external() && (has(NO_EXPORT) || has(LOCAL_AS));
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
        let subject = Subject { metric: attributes.metric.unwrap_or(0), ..Subject::bare(prefix, path.kind()) };
        if self.is_external() && (path.from.is_some() || path.leaked_from.is_some()) {
            attributes.metric = None;
        }
        let changed = subject.through(&self.outward.export, attributes.clone())?;
        let is_protected = is_reflected && self.routers.settings[self.sender.device].conventions.bgp_reflects_unchanged;
        attributes = if is_protected { Attributes { next_hop: changed.next_hop, ..attributes } } else { changed };
        if !self.outward.sends_communities {
            attributes.communities.clear();
        }
        let mut sent = Path::own(attributes, false);
        if self.is_external() {
            self.leave_system(&mut sent.attributes.as_path);
        } else if is_reflected {
            sent.originator = path.originator.or(path.from.map(|from| from.router_id));
            sent.clusters = [&[self.sending.cluster_id], &path.clusters[..]].concat();
        }
        Some(sent)
    }

    fn leave_system(&self, as_path: &mut Vec<u32>) {
        if self.outward.removes_private_as && as_path.iter().all(|&asn| is_private(asn) && asn != self.receiving.asn) {
            as_path.clear();
        }
        for asn in as_path.iter_mut().filter(|asn| self.outward.overrides_as && **asn == self.receiving.asn) {
            *asn = self.sending.asn;
        }
        as_path.insert(0, self.sending.asn);
    }

    fn receive(&self, prefix: Ipv4Net, mut path: Path) -> Option<Path> {
        let bgp = self.receiving;
        let visits =
            path.attributes.as_path.iter().chain(&path.attributes.as_set).filter(|&&asn| asn == bgp.asn).count();
        let has_looped = self.is_external() && visits > self.inward.allows_own_as;
        if has_looped || path.originator == Some(bgp.router_id) || path.clusters.contains(&bgp.cluster_id) {
            return None;
        }
        let is_connected =
            |next_hop| self.routers.addresses_of(self.receiver.device).any(|subnet| subnet.contains(&next_hop));
        let is_third_party = path.attributes.next_hop != Some(self.sender.address);
        if !self.inward.may_be_distant && is_third_party && !path.attributes.next_hop.is_some_and(is_connected) {
            return None;
        }
        (path.attributes.weight, path.attributes.tag) = (self.inward.weight, 0);
        if self.is_external() {
            path.attributes.local_preference = bgp.local_preference;
        }
        path.from = Some(Sender {
            peering: self.peering,
            address: self.sender.address,
            router_id: self.sending.router_id,
            is_external: self.is_external(),
            is_client: self.inward.is_client,
        });
        let subject = Subject { metric: path.attributes.metric.unwrap_or(0), ..Subject::bare(prefix, path.kind()) };
        Some(Path { attributes: subject.through(&self.inward.import, path.attributes)?, ..path })
    }
}

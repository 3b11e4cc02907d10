//! What the configs of two tunnel ends say of each other, whatever lies between them.

use std::net::Ipv4Addr;

use itertools::Itertools;
use samefate_device::routing::{Agreement, TunnelEnd};

use crate::links::{InterfaceId, Routers};

/// One direction between two ends.
pub struct Pair {
    /// The sender, then the receiver.
    pub ends: [InterfaceId; 2],
    pub agreement: Agreement,
    pub addressing: Addressing,
}

/// How the sender comes by the receiver's outer address.
#[derive(Clone, Copy, PartialEq)]
pub enum Addressing {
    Stated,
    /// The receiver is a spoke that tells it.
    Registered,
    /// Both are spokes, and it asks a hub.
    Resolved,
}

pub fn pairs(routers: &Routers, ends: &[InterfaceId]) -> Vec<Pair> {
    let from = |&near: &InterfaceId| routers.wiring.peers(near).iter().map(move |peer| routers.pair([near, peer.id()]));
    ends.iter().flat_map(from).sorted_by_key(|pair| pair.ends).collect()
}

impl Routers {
    /// Returns `None` unless the interface is a tunnel that is modelled.
    pub fn tunnel(&self, (router, index): InterfaceId) -> Option<&TunnelEnd> {
        self.settings[router].tunnels.iter().find(|end| end.interface == index)
    }

    /// Whether a peer's multicasts get to the interface, as far as the kind of their link goes.
    pub fn takes_multicast(&self, receiver: InterfaceId, sender: InterfaceId) -> bool {
        let Some((from, to)) = self.tunnel(sender).zip(self.tunnel(receiver)) else { return true };
        let leads_there = |&outer: &Ipv4Addr| !matches!(self.leads_to(outer, to), Agreement::Refuted(_));
        let copies = from.nhrp.as_ref().is_some_and(|nhrp| {
            nhrp.multicast.iter().any(leads_there) || nhrp.multicasts_to_spokes && self.registers(receiver, sender)
        });
        from.destination.as_ref().map_or(copies, leads_there)
    }

    /// Whether one end names the other as its hub.
    pub(super) fn registers(&self, spoke: InterfaceId, hub: InterfaceId) -> bool {
        let servers = self.tunnel(spoke).map_or(&[][..], TunnelEnd::servers);
        self.addresses(hub).any(|own| servers.contains(&own.addr()))
    }

    /// Whether packets for an outer address are meant for this end.
    fn leads_to(&self, outer: Ipv4Addr, end: &TunnelEnd) -> Agreement {
        if outer == end.source {
            return Agreement::Shown;
        }
        let mut translations = self.wiring.devices.nodes().iter().flat_map(|node| &node.translations);
        let is_mapped = translations.any(|nat| nat.mapped.contains(&std::net::IpAddr::from(outer)));
        match is_mapped || end.source.is_private() && !outer.is_private() && !self.owners.contains_key(&outer) {
            true => Agreement::Unknown("an address of its ends may be translated on the way"),
            false => Agreement::Refuted("one end names another address than the other's source"),
        }
    }

    /// Returns `None` if the sender's config gives no outer address for the receiver.
    fn stated(&self, from: &TunnelEnd, to: &TunnelEnd, receiver: InterfaceId) -> Option<Agreement> {
        let mapped = self.addresses(receiver).find_map(|own| from.stated_destination(own.addr()));
        Some(self.leads_to(from.destination.or(mapped)?, to))
    }

    fn pair(&self, ends @ [sender, receiver]: [InterfaceId; 2]) -> Pair {
        let Some((from, to)) = self.tunnel(sender).zip(self.tunnel(receiver)) else {
            let agreement = Agreement::Unknown("a setting of the tunnel isn't modelled");
            return Pair { ends, agreement, addressing: Addressing::Stated };
        };
        // A point-to-point end takes packets only from its destination.
        let taken = to.destination.map_or(Agreement::Shown, |outer| self.leads_to(outer, from));
        let unmapped = Agreement::Refuted("one end has no NHRP mapping for the other");
        let (addressing, found) = match (self.stated(from, to, receiver), from.nhrp.as_ref().zip(to.nhrp.as_ref())) {
            (Some(stated), _) => (Addressing::Stated, stated),
            (None, Some((hub, spoke))) if self.registers(receiver, sender) => {
                (Addressing::Registered, self.stated(to, from, sender).unwrap_or(unmapped).max(hub.agreement(spoke)))
            }
            (None, Some(_)) if !from.servers().is_empty() => (Addressing::Resolved, Agreement::Shown),
            (None, _) => (Addressing::Stated, unmapped),
        };
        let agreement = from.agreement(to).max(found).max(taken);
        let agreement = if addressing == Addressing::Resolved { by_way_of_hub(agreement) } else { agreement };
        Pair { ends, agreement, addressing }
    }
}

/// Two spokes that can't reach each other send their packets through the hub.
pub fn by_way_of_hub(direct: Agreement) -> Agreement {
    direct.min(Agreement::Unknown("two spokes may reach each other only through their hub"))
}

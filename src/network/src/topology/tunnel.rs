//! Where a packet goes once it has entered a tunnel that leads to other devices.

use std::net::IpAddr;

use itertools::Itertools;
use samefate_device::routing::Agreement;
use samefate_hsa::Source;
use samefate_routing::wiring::{Down, End, InterfaceId, Peer};

use super::carry::Addressee;
use super::layout::Topology;

impl Topology {
    /// The tunnel that a port is, if that leads to another device.
    pub(crate) fn tunnel_at(&self, port: End) -> Option<InterfaceId> {
        let index = self.interface_at(port.device, (port.port, None))?;
        let is_linked = self.interface(port.device, index).is_tunnel && !self.peers(port.device, index).is_empty();
        is_linked.then_some((port.device, index))
    }

    /// The ends that a packet may be for, each with whether it gets there. Only a multipoint end names a next hop.
    pub(crate) fn far_tunnel_ends(&self, from: InterfaceId, to: Addressee, down: &Down) -> Vec<(&Peer, Agreement)> {
        let crossing = |peer: &Peer| match (down.tunnels(), to) {
            (None, _) => Agreement::Unknown("its state is not worked out here"),
            (_, Addressee::Proxy | Addressee::Owner(IpAddr::V6(_))) => {
                Agreement::Unknown("it is not known where NHRP finds this next hop")
            }
            (Some(states), _) => states.crossing([from, peer.id()]),
        };
        let is_meant = |peer: &&Peer| match to {
            Addressee::Owner(address) => self.interface(peer.device, peer.interface).mac_for(address).is_some(),
            other => other != Addressee::Host,
        };
        self.peers(from.0, from.1).iter().filter(is_meant).map(|peer| (peer, crossing(peer))).collect_vec()
    }

    /// Why it is not known whether a packet gets through the tunnel that a port is.
    pub(crate) fn tunnel_doubt(&self, port: End, to: Addressee, down: &Down) -> Option<(String, Source)> {
        let id = self.tunnel_at(port)?;
        let reason = self.far_tunnel_ends(id, to, down).into_iter().find_map(|(_, crossing)| match crossing {
            Agreement::Unknown(reason) => Some(reason),
            _ => None,
        })?;
        Some((format!("packets may not get through the tunnel, as {reason}"), self.interface(id.0, id.1).source))
    }
}

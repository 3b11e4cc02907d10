//! Makes a router drop what it would send into a tunnel that loses it, so that a comparison of that router shows the loss.

use ipnet::IpNet;
use itertools::Itertools;
use samefate_device::routing::{Agreement, Hop, Route};

use crate::link_state::LinkState;
use crate::topology::{Addressee, DeviceId, End};

const LOST: &str = "the tunnel doesn't carry it to the far end";

impl LinkState<'_> {
    /// `routes` are those of a router of the control plane, and stay sorted.
    pub(crate) fn drop_what_tunnels_lose(&self, router: DeviceId, routes: &mut Vec<Route<usize>>) {
        let (plane, topology) = (&self.network.plane, self.network.topology());
        let (device, _) = plane.routers()[router];
        for end in &plane.settings(router).tunnels {
            let interface = topology.interface(device, end.interface);
            let is_up = interface.sockets.iter().all(|&(port, _)| topology.is_up(End { device, port }, self.down()));
            let far_ends = topology.far_tunnel_ends((device, end.interface), Addressee::Various, self.down());
            let lost = far_ends.iter().filter(|(_, crossing)| matches!(crossing, Agreement::Refuted(_))).collect_vec();
            // A point-to-point end sends everything to one peer, whatever the next hop.
            let loses_all = end.destination.is_some();
            if !is_up || lost.is_empty() || loses_all && lost.len() < far_ends.len() {
                continue;
            }
            let addresses =
                lost.iter().flat_map(|(peer, _)| &topology.interface(peer.device, peer.interface).addresses);
            let addresses = addresses.map(IpNet::addr).filter(std::net::IpAddr::is_ipv4).collect_vec();
            let is_lost = |hop: &Hop<usize>| match hop {
                Hop::Neighbour(exit, next_hop) => *exit == end.interface && (loses_all || addresses.contains(next_hop)),
                other => loses_all && other.interface() == Some(&end.interface),
            };
            for route in routes.iter_mut().filter(|route| route.hops.iter().any(is_lost)) {
                let hops = route.hops.iter().map(|hop| if is_lost(hop) { Hop::Discard } else { hop.clone() });
                (route.hops, route.source) = (hops.sorted().dedup().collect(), route.source.noting(LOST));
            }
            let source = interface.source.noting(LOST);
            routes.extend(addresses.iter().map(|&far| Route {
                prefix: far.into(),
                hops: [Hop::Discard].into(),
                source,
            }));
            routes.sort_by_key(|route| route.prefix);
            routes.dedup_by_key(|route| route.prefix);
        }
    }
}

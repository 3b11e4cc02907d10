//! Where it matters that a process of a VRF takes itself to be the edge of a VPN.
//!
//! Such a process acts as an area border router, and ignores the routes that another edge has taken from BGP. Neither
//! is modelled, and neither shows in one plain area that has no other edge.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use samefate_device::routing::{Gap, GapKind, Ospf, Protocol, RouteSource};

use super::graph::Graph;
use crate::links::{DeviceId, Routers};

pub fn doubts(graph: &Graph, routers: &Routers) -> Vec<(DeviceId, Gap)> {
    let processes = graph.instances.iter().map(|instance| (instance.device, instance.settings(routers)));
    if !processes.clone().any(|(_, ospf)| ospf.is_vpn_edge) {
        return vec![];
    }
    let mut domains = UnionFind::new(routers.settings.len());
    for adjacency in graph.adjacencies.iter().flatten() {
        domains.union(adjacency.device, adjacency.peer(routers).device);
    }
    let by_domain = processes.clone().into_group_map_by(|&(router, _)| domains.find(router));
    let takes_from_bgp = |ospf: &Ospf| ospf.redistributions.iter().any(|taken| taken.from == RouteSource::Bgp);
    let doubt = |(router, ospf): (DeviceId, &Ospf)| {
        let domain = by_domain.get(&domains.find(router))?;
        let areas = domain.iter().flat_map(|(_, its)| &its.interfaces).map(|own| own.area);
        let is_border = ospf.interfaces.iter().any(|own| own.area != 0 && !ospf.takes_externals(own.area))
            || ospf.interfaces.iter().any(|own| own.area != 0) && !areas.clone().all_equal();
        let what = if is_border {
            "acts as an area border router"
        } else if domain.iter().any(|&(other, its)| other != router && its.is_vpn_edge && takes_from_bgp(its)) {
            "ignores the routes that another takes from BGP"
        } else {
            return None;
        };
        let why = format!("as the edge of a VPN, OSPF in {} {what}, which isn't modelled", routers.name(router));
        Some((router, Gap::new(GapKind::Unread, Protocol::Ospf, why, ospf.source)))
    };
    processes.filter(|(_, ospf)| ospf.is_vpn_edge).filter_map(doubt).collect()
}

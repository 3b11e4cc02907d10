//! What ports settle among themselves before any route is computed: trunks by DTP, and tunnels by their routes.

use itertools::Itertools;
use samefate_device::link::Node;
use samefate_device::member::Member;
use samefate_hsa::PortId;
use samefate_routing::ControlPlane;

use crate::topology::{Down, End, Fault, FaultKind, Impact, Topology};

/// Makes a trunk of each dynamic port that negotiates one over a stated cable, and an access port of every other.
pub(crate) fn negotiate_trunks(members: &mut [Member], stated: &[[End; 2]]) {
    let cables = stated.iter().filter(|[near, far]| near != far);
    let cables = cables.map(|&[near, far]| [near.min(far), near.max(far)]).unique().collect_vec();
    let uses = cables.iter().flatten().counts();
    let switching = |end: End| members[end.device].node.terms_of(end.port)?.switching.as_ref();
    let mut trunks: Vec<Vec<PortId>> = vec![vec![]; members.len()];
    // DTP forms no trunk on a segment with several neighbours.
    for &[near, far] in cables.iter().filter(|ends| ends.iter().all(|end| uses[end] == 1)) {
        for (own, other) in [(near, far), (far, near)] {
            if switching(own).zip(switching(other)).is_some_and(|(own, other)| own.negotiates_trunk_with(other)) {
                trunks[own.device].push(own.port);
            }
        }
    }
    for (member, mut trunks) in members.iter_mut().zip(trunks) {
        trunks.sort();
        if trunks != member.node.negotiated_trunks()
            && let Some(negotiated) = member.forwarder.with_trunks(&trunks)
        {
            adopt(member, negotiated);
        }
    }
}

/// Keeps what the snapshot added to the member: the names and subnets of ports, and the unread neighbours.
fn adopt(member: &mut Member, mut negotiated: Member) {
    let Node { ports, interfaces, vlans, terms, .. } = negotiated.node;
    for (port, info) in &mut member.node.ports {
        if let Some((_, new)) = ports.iter().find(|(other, _)| other == port) {
            info.vlans.clone_from(&new.vlans);
        }
    }
    (member.node.interfaces, member.node.vlans, member.node.terms) = (interfaces, vlans, terms);
    negotiated.dependencies.captures = std::mem::take(&mut member.dependencies.captures);
    (member.routing, member.dependencies, member.forwarder) =
        (negotiated.routing, negotiated.dependencies, negotiated.forwarder);
}

/// The tunnels that are still up, though with every link up no route leads to their destination but through themselves.
pub(crate) fn unrouted_tunnels(topology: &Topology, plane: &ControlPlane) -> Vec<Fault> {
    let fault = |(device, index)| {
        let interface = topology.interface(device, index);
        let end = Some(End { device, port: interface.sockets.first()?.0 })
            .filter(|&end| topology.is_up(end, &Down::default()))?;
        Some(Fault {
            link: topology.link_at(end)?,
            kind: FaultKind::TunnelRoute,
            impact: Impact::Down(vec![end]),
            at: end,
            why: format!("no route leads to the destination of {}, so the tunnel is down", topology.end_name(end)),
            source: interface.source,
        })
    };
    plane.unrouted_tunnels().into_iter().filter_map(fault).collect()
}

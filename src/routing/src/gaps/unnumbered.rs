//! Unnumbered interfaces whose links no file states. No subnet tells who is at the far end.

use itertools::Itertools;
use samefate_device::routing::{Gap, GapKind};

use crate::links::DeviceId;
use crate::solver::Solver;

/// Such an interface may lead to any other of its kind. If there is none, its neighbour is outside the snapshot.
pub fn gaps(solver: &Solver) -> Vec<(DeviceId, Gap)> {
    let (routers, mut gaps) = (&solver.routers, Vec::new());
    let is_loose = |&id: &_| {
        routers.interface(id).is_unnumbered()
            && routers.interface(id).outer_addresses.is_none()
            && !routers.has_peers(id)
    };
    let loose = routers.all_interfaces().filter(is_loose).collect_vec();
    if loose.iter().map(|&(router, _)| routers.wiring.device_of(router)).all_equal() {
        return gaps;
    }
    for (id, protocol) in solver.dynamic_protocols() {
        for &(router, index) in &loose {
            if protocol.listeners(routers, router).iter().any(|listener| listener.interface == index) {
                let (name, interface) = (routers.name(router), routers.interface((router, index)));
                let why = format!(
                    "{name} runs {id} on {}, which is unnumbered, and no file says where it leads",
                    interface.name
                );
                gaps.push((router, Gap::new(GapKind::Unread, id, why, interface.source)));
            }
        }
    }
    gaps
}

//! The conditional announcements whose conditions may rest on unknown routes.

use samefate_device::routing::{Gap, GapKind, Protocol, UnknownRoutes};

use super::owners::Owners;
use crate::links::{DeviceId, Routers};

/// The gaps of the routers that hear such announcements. These may be of the subnets that unknown routes spare.
pub fn gaps(routers: &Routers, [at_rest, on_failure]: &[Vec<Option<UnknownRoutes>>; 2]) -> Vec<(DeviceId, Gap)> {
    let (mut gaps, mut owners) = (Vec::new(), None);
    for router in routers.devices().filter(|&router| on_failure[router].is_some()) {
        let neighbours = routers.settings[router].bgp.iter().flat_map(|bgp| &bgp.neighbours);
        for neighbour in neighbours.filter(|neighbour| neighbour.conditional.is_some()) {
            let kind = if at_rest[router].is_some() { GapKind::Neighbour } else { GapKind::OnFailure };
            let (name, address) = (routers.name(router), neighbour.address);
            let why = format!("what {name} announces to {address} depends on routes that are not computed");
            let hearers = owners.get_or_insert_with(|| Owners::new(routers)).of(router, address);
            gaps.extend(
                hearers.map(|(hearer, _)| (hearer, Gap::new(kind, Protocol::Bgp, why.clone(), neighbour.source))),
            );
        }
    }
    gaps
}

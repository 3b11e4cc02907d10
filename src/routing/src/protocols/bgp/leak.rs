//! The paths that one table of a device imports from another.

use ipnet::Ipv4Net;
use samefate_device::routing::{Bgp, Gap, GapKind, Leak, Protocol, RouteKind};

use super::decision::{Path, Sender};
use super::peering::processes;
use crate::links::{DeviceId, Links, Routers};
use crate::solver::{Hop, Route};

/// A leak, with the router that it takes from.
#[derive(Clone, Copy)]
pub struct Import<'a> {
    pub from: DeviceId,
    pub leak: &'a Leak,
}

pub fn imports(routers: &Routers, router: DeviceId) -> impl Iterator<Item = Import<'_>> {
    let leaks = routers.settings[router].bgp.iter().flat_map(|bgp| &bgp.leaks);
    leaks.filter_map(move |leak| Some(Import { from: routers.wiring.sibling(router, leak.from.as_deref())?, leak }))
}

impl Import<'_> {
    /// Only the best of the paths that the other table has `chosen` is imported, and never one that it has imported.
    pub fn carry(self, prefix: Ipv4Net, chosen: &[Path]) -> Option<Path> {
        let best = chosen.first().filter(|best| best.leaked_from.is_none())?;
        Some(Path {
            attributes: best.subject(prefix).through(&self.leak.policy, best.attributes.clone())?,
            from: best.from.map(|from| Sender { is_client: false, ..from }),
            leaked_from: Some(self.from),
            ..best.clone()
        })
    }
}

/// Gives a path that a VRF originates or learns the route targets of that VRF.
pub fn mark(bgp: &Bgp, prefix: Ipv4Net, path: &mut Path) {
    let marked =
        bgp.marking.as_ref().and_then(|policy| path.subject(prefix).through_one(policy, path.attributes.clone()));
    if let Some((_, attributes)) = marked {
        path.attributes = attributes;
    }
}

/// The route of an imported path that the other table originates from its route `original`, or as an aggregate.
pub fn originated_route(path: &Path, original: Option<&Route>, distance: u8, leak: &Leak) -> Option<Route> {
    let route = |hops| Route::new(RouteKind::Ebgp, distance, hops, leak.source, Links::new());
    if path.is_aggregate {
        return Some(route(vec![Hop::Discard]));
    }
    let original = original?;
    let (metric, rests_on) = (path.attributes.metric.unwrap_or(0), original.rests_on.clone());
    // A path has one next hop, and we can't know which of several equal ones that is.
    Some(Route { metric, rests_on, ..route(original.hops.clone()) }.limited_to(1))
}

/// The leaks that may import other paths than those computed. BGP may carry `carried` prefixes in all.
pub fn doubts(routers: &Routers, carried: usize) -> Vec<(DeviceId, Gap)> {
    let doubt = |router: DeviceId, Import { from, leak }: Import| {
        let bgp = routers.settings[from].bgp.as_ref()?;
        let [importer, exporter] = [router, from].map(|table| routers.name(table));
        let why = if let Some(limit) = leak.max_prefixes.filter(|&limit| (limit as usize) < carried) {
            format!("{importer} imports only {limit} prefixes from {exporter}, and BGP may carry {carried}")
        } else if bgp.auto_summary || bgp.aggregates.iter().any(|own| own.is_summary_only || own.suppress_map.is_some())
        {
            format!("it is not known what {importer} imports of the routes that {exporter} summarises")
        } else {
            return None;
        };
        Some((router, Gap::new(GapKind::Unread, Protocol::Bgp, why, leak.source)))
    };
    let all = processes(routers).flat_map(|(router, _)| imports(routers, router).map(move |import| (router, import)));
    all.filter_map(|(router, import)| doubt(router, import)).collect()
}

// TRANSITION: these have moved to `samefate_routing` and `samefate_device`.
pub use samefate_device::routing::{RouteKind as Kind, UnknownRoutes as Unseen};
pub use samefate_routing::{ControlPlane as Plane, Converged, Hop, Route, Unsettled, rip_failure};

pub mod speaker {
    pub use samefate_device::routing::{
        BgpNeighbour as Neighbour, ControlFilters as Filters, FilterOutcome as Outcome, RouteSource as Learnt,
        RoutingSettings as Speaker, *,
    };
}

pub mod policy {
    pub use samefate_device::routing::policy::{PolicyChain as Chain, TextPattern as Expression, *};
}

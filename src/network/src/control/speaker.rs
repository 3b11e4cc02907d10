// TRANSITION: these have moved to `samefate_device`.
pub use samefate_device::routing::{
    Aggregate, Area, AutoCost, Bgp, BgpNeighbour as Neighbour, BgpTimers, Checkpoint, ControlFilters as Filters,
    FilterOutcome as Outcome, Gap, GapKind, Ospf, OspfDefault, OspfInterface, OuterHeader, Protocol, Redistribution,
    Rip, RipInterface, RipTimers, RouteSource as Learnt, RoutingSettings as Speaker, SourceCheck, Static, Summary,
};

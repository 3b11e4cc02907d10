//! A router's routing settings in no vendor's terms, and the resolution of the routes that it is offered.

mod bgp;
mod conventions;
mod eigrp;
mod filters;
mod gap;
mod ospf;
mod outside;
pub mod policy;
mod protocol;
mod resolve;
mod rip;
mod settings;
mod table;
mod tunnel;

pub use bgp::{Aggregate, Bgp, BgpNeighbour, BgpTimers, Conditional, Leak, LocalAs, Relation};
pub use conventions::Conventions;
pub use eigrp::{Eigrp, EigrpInterface, EigrpMetric, EigrpStub, EigrpSummary};
pub use filters::{AfterSyn, Checkpoint, ControlFilters, FilterOutcome};
pub use gap::{Gap, GapKind, UnknownRoutes};
pub use ospf::{Area, AutoCost, MaxMetric, Nssa, Ospf, OspfDefault, OspfInterface, Summary, VirtualLink};
pub use outside::OutsidePeer;
pub use policy::Redistribution;
pub use protocol::{Protocol, RouteKind, RouteSource};
pub use resolve::{Candidate, Hop, MAX_RECURSION, Route, Standby, UNREACHABLE, Via, covering_prefixes, resolve};
pub use rip::{Rip, RipInterface, RipTimers};
pub use settings::{RoutingSettings, SettingsByTable, SourceCheck, Static, StaticTrack};
pub use table::{Family, TableId};
pub use tunnel::{Agreement, IkeProposal, Ipsec, Nhrp, SharedKey, TunnelEncapsulation, TunnelEnd};

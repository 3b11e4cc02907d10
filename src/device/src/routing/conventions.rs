//! What platforms do differently in routing, where no line of a config says so.

use super::protocol::Protocol;

/// A translator gives every router the conventions of its platform.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conventions {
    /// Of two routes with one distance, that of the earlier protocol wins. Connected and static routes beat both.
    pub protocol_order: &'static [Protocol],
    /// Where connected routes are redistributed, that alone decides on the subnets of another protocol's interfaces.
    pub connected_redistribution_overrides: bool,
    /// The metric of a route that is redistributed into OSPF, unless it comes from OSPF or BGP.
    pub ospf_metric: u32,
    pub ospf_metric_from_bgp: u32,
    /// A process that always originates a default route takes none from another boundary router.
    pub ospf_own_default_bars_others: bool,
    /// The metric in RIP of a route from another protocol. Without one, RIP takes no route that isn't given a metric.
    pub rip_metric_of_learnt: Option<u32>,
    /// The weight of the paths that the router originates.
    pub bgp_own_weight: u32,
    /// The router opens a session even if only its default route leads to the neighbour.
    pub bgp_connects_by_default_route: bool,
    /// An outbound policy changes nothing but the next hop of a reflected path.
    pub bgp_reflects_unchanged: bool,
    /// A router that shares the load among external paths gives internal neighbours its own address as the next hop.
    pub bgp_multipath_sets_next_hop: bool,
    /// A route's tag is the first AS of its path.
    pub bgp_tags_with_as: bool,
    /// The note on a route that the router id decides here, and the age of the paths on the real router.
    pub bgp_tie_note: Option<&'static str>,
}

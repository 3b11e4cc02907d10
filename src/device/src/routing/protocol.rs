//! The routing protocols, and the kinds of route that they give.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Protocol {
    Ospf,
    Rip,
    Bgp,
}

impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Protocol::Ospf => "OSPF",
            Protocol::Rip => "RIP",
            Protocol::Bgp => "BGP",
        })
    }
}

/// At equal distance, the earlier one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RouteKind {
    Connected,
    Static,
    OspfIntra,
    OspfInter,
    OspfExternal1,
    OspfExternal2,
    /// Drops what none of the parts of a range or summary matches.
    OspfDiscard,
    Rip,
    Ebgp,
    Ibgp,
    Aggregate,
}

impl RouteKind {
    pub fn protocol_name(self) -> &'static str {
        match self {
            RouteKind::Connected => "connected",
            RouteKind::Static => "static",
            RouteKind::Rip => "rip",
            RouteKind::Ebgp | RouteKind::Ibgp | RouteKind::Aggregate => "bgp",
            _ => "ospf",
        }
    }
}

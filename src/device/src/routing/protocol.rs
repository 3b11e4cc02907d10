//! The routing protocols, and the kinds of route that they give.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Protocol {
    Ospf,
    Rip,
    Eigrp,
    Bgp,
}

impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Protocol::Ospf => "OSPF",
            Protocol::Rip => "RIP",
            Protocol::Eigrp => "EIGRP",
            Protocol::Bgp => "BGP",
        })
    }
}

/// Within one protocol and at equal distance, the earlier kind wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RouteKind {
    Connected,
    Static,
    OspfIntra,
    OspfInter,
    OspfExternal1,
    OspfExternal2,
    /// The external routes of a not-so-stubby area.
    OspfNssa1,
    OspfNssa2,
    /// This drops the packets that none of the parts of a range or summary matches.
    OspfDiscard,
    Rip,
    /// This drops the packets that none of the parts of a summary matches.
    EigrpDiscard,
    EigrpInternal,
    EigrpExternal,
    Ebgp,
    Ibgp,
    Aggregate,
}

impl RouteKind {
    /// `process` is the index of the route's process, in a protocol that can have several.
    pub fn source(self, process: usize) -> RouteSource {
        use RouteKind::*;
        match self {
            Connected => RouteSource::Connected,
            Static => RouteSource::Static,
            OspfIntra | OspfInter | OspfExternal1 | OspfExternal2 | OspfNssa1 | OspfNssa2 | OspfDiscard => {
                RouteSource::Ospf(process)
            }
            Rip => RouteSource::Rip,
            EigrpDiscard | EigrpInternal | EigrpExternal => RouteSource::Eigrp(process),
            Ebgp | Ibgp | Aggregate => RouteSource::Bgp,
        }
    }

    /// Returns `None` for connected and static routes.
    pub fn protocol(self) -> Option<Protocol> {
        self.source(0).protocol()
    }

    pub fn protocol_name(self) -> &'static str {
        match self.source(0) {
            RouteSource::Connected => "connected",
            RouteSource::Static => "static",
            RouteSource::Ospf(_) => "ospf",
            RouteSource::Rip => "rip",
            RouteSource::Eigrp(_) => "eigrp",
            RouteSource::Bgp if self == RouteKind::Aggregate => "aggregate",
            RouteSource::Bgp => "bgp",
        }
    }
}

/// Where a router has a route from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RouteSource {
    Connected,
    Static,
    /// An OSPF process, by its index.
    Ospf(usize),
    Rip,
    /// An EIGRP process, by its index.
    Eigrp(usize),
    Bgp,
}

impl RouteSource {
    pub fn protocol(self) -> Option<Protocol> {
        match self {
            RouteSource::Connected | RouteSource::Static => None,
            RouteSource::Ospf(_) => Some(Protocol::Ospf),
            RouteSource::Rip => Some(Protocol::Rip),
            RouteSource::Eigrp(_) => Some(Protocol::Eigrp),
            RouteSource::Bgp => Some(Protocol::Bgp),
        }
    }
}

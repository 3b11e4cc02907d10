//! How one router gets the routes of one table. An interface is an index into its node's list.

use std::net::Ipv4Addr;
use std::sync::Arc;

use ipnet::Ipv4Net;
use samefate_hsa::{Header, PortId, Source};

use super::bgp::Bgp;
use super::filters::{Checkpoint, ControlFilters, FilterOutcome};
use super::gap::Gap;
use super::ospf::Ospf;
use super::protocol::Protocol;
use super::redistribution::Redistribution;
use super::resolve::Via;
use super::rip::Rip;

#[derive(Clone, Debug, Default)]
pub struct RoutingSettings {
    pub statics: Vec<Static>,
    pub ospf: Vec<Ospf>,
    pub rip: Option<Rip>,
    pub bgp: Option<Bgp>,
    pub gaps: Vec<Gap>,
    /// The addresses of interfaces that are shut down. A neighbour that has one is not outside the snapshot.
    pub idle: Vec<Ipv4Net>,
    /// The interfaces in VRFs, each with a protocol that it may run there. Those routes are not computed.
    pub in_vrfs: Vec<(usize, Protocol)>,
    /// The ports that don't negotiate their speed, each with that speed in kilobits a second.
    pub fixed_speeds: Vec<(PortId, u64)>,
    pub source_checks: Vec<SourceCheck>,
    /// The prefixes whose routes a tracked object watches, each with its line.
    pub tracked: Vec<(Ipv4Net, Source)>,
    /// The tunnel interfaces whose encapsulation is modelled.
    pub tunnels: Vec<(usize, OuterHeader)>,
    pub filters: Option<Arc<dyn ControlFilters>>,
}

impl RoutingSettings {
    pub fn outcome(&self, at: Checkpoint, packet: &Header) -> FilterOutcome {
        self.filters.as_ref().map_or(FilterOutcome::Passes, |filters| filters.outcome(at, packet))
    }

    /// Each with the protocol that it feeds.
    pub fn redistributions(&self) -> impl Iterator<Item = (Protocol, &Redistribution)> {
        let ospf = self.ospf.iter().flat_map(|it| &it.redistributions).map(|it| (Protocol::Ospf, it));
        let rip = self.rip.iter().flat_map(|it| &it.redistributions).map(|it| (Protocol::Rip, it));
        ospf.chain(rip).chain(self.bgp.iter().flat_map(|it| &it.redistributions).map(|it| (Protocol::Bgp, it)))
    }

    pub fn runs(&self, protocol: Protocol) -> bool {
        match protocol {
            Protocol::Ospf => !self.ospf.is_empty(),
            Protocol::Rip => self.rip.is_some(),
            Protocol::Bgp => self.bgp.is_some(),
        }
    }
}

/// What a point-to-point tunnel puts around each packet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OuterHeader {
    pub source: Ipv4Addr,
    pub destination: Ipv4Addr,
    pub protocol: u128,
    /// A digest of the key, which both ends must agree on.
    pub key: Option<u128>,
}

/// An interface that takes a packet only if the router has a route back to its source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SourceCheck {
    pub interface: usize,
    /// The route must lead out of the same interface.
    pub is_strict: bool,
    pub allows_default: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Static {
    pub prefix: Ipv4Net,
    pub via: Via<usize>,
    pub distance: u8,
    pub tag: u32,
    pub source: Source,
}

//! The routes that one protocol takes from the router's table and announces as its own.

use super::policy::PolicyChain;
use super::protocol::{Protocol, RouteKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RouteSource {
    Connected,
    Static,
    /// A process, by its index. This and `Rip` include the subnets of the interfaces that run it.
    Ospf(usize),
    Rip,
    Bgp,
}

impl RouteSource {
    pub fn protocol(self) -> Option<Protocol> {
        match self {
            RouteSource::Connected | RouteSource::Static => None,
            RouteSource::Ospf(_) => Some(Protocol::Ospf),
            RouteSource::Rip => Some(Protocol::Rip),
            RouteSource::Bgp => Some(Protocol::Bgp),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Redistribution {
    pub from: RouteSource,
    /// The kinds of route that it takes. `None` is all.
    pub kinds: Option<Vec<RouteKind>>,
    /// `None` is the protocol's own default.
    pub metric: Option<u32>,
    pub is_type_1: bool,
    pub tag: Option<u32>,
    pub policy: PolicyChain,
}

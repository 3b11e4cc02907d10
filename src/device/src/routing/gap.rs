//! Why a router may have routes besides those that are computed.

use std::sync::Arc;

use ipnet::Ipv4Net;
use samefate_hsa::Source;

use super::protocol::Protocol;

/// A reason why a router may have other routes than those that are computed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gap {
    pub kind: GapKind,
    /// The reason as reports give it, such as "EIGRP routes are not computed". It holds no secret.
    pub why: String,
    pub source: Source,
    /// The protocols in which other routers may hear of it.
    pub enters: Vec<Protocol>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GapKind {
    /// A protocol or a line that is not modelled.
    Unread,
    /// A neighbour in the snapshot whose routes are not computed, or that may not come up.
    Neighbour,
    /// Something that is not modelled, but changes nothing while every link is up.
    OnFailure,
    /// A neighbour that the snapshot lacks. It is taken not to announce the subnets of the router's own site.
    Outside,
}

impl Gap {
    /// A gap that other routers may hear of in one protocol.
    pub fn new(kind: GapKind, protocol: Protocol, why: String, source: Source) -> Gap {
        Gap { kind, why, source, enters: vec![protocol] }
    }
}

/// Routes that a router may have learnt, for all that we know.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UnknownRoutes {
    pub gap: Arc<Gap>,
    /// The interfaces that they could lead out of, or `None` for any.
    pub exits: Option<Vec<usize>>,
    /// The destinations that they don't cover.
    pub spared: Arc<[Ipv4Net]>,
}

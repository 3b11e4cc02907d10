//! What BGP neighbours outside the snapshot announce.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use super::policy::Attributes;

/// A neighbour whose routes are computed from what it is said to announce, and so are no gap.
#[derive(Clone, Debug, PartialEq)]
pub struct OutsidePeer {
    pub address: Ipv4Addr,
    /// A user states these. The neighbour's own AS goes before each path, unless it is there already.
    pub announces: Vec<(Ipv4Net, Attributes)>,
    /// Where nothing is stated, the prefixes of the announcements that a comparison tries.
    pub supposed: Option<Vec<Ipv4Net>>,
}

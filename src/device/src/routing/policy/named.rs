//! A route map or a list of routes by itself, apart from where it is applied.

use std::fmt;
use std::sync::Arc;

use samefate_hsa::Place;

use super::Policy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PolicyKind {
    RouteMap,
    PrefixList,
    AsPathList,
    CommunityList,
}

pub struct NamedPolicy {
    pub kind: PolicyKind,
    pub name: String,
    pub place: Place,
    /// A list is a policy with one condition. The error is a line that can't be read.
    pub policy: Result<Arc<Policy>, Place>,
    /// It is a route map whose access lists may be meant for packets, in which they test other things.
    pub may_test_packets: bool,
}

impl fmt::Display for PolicyKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            PolicyKind::RouteMap => "route map",
            PolicyKind::PrefixList => "prefix list",
            PolicyKind::AsPathList => "AS path list",
            PolicyKind::CommunityList => "community list",
        })
    }
}

//! The routes that one protocol takes from the router's table and announces as its own.

use super::policy::PolicyChain;
use super::protocol::{RouteKind, RouteSource};

#[derive(Clone, Debug, PartialEq)]
pub struct Redistribution {
    /// A process includes the subnets of the interfaces that run it.
    pub from: RouteSource,
    /// The kinds of route that it takes, or `None` for all.
    pub kinds: Option<Vec<RouteKind>>,
    /// Without a metric, the protocol's default holds.
    pub metric: Option<u32>,
    pub is_type_1: bool,
    pub tag: Option<u32>,
    pub policy: PolicyChain,
}

//! The identities of the variables, opaque actions and settings of a device's ports, routes and opaque lines.

use std::net::IpAddr;

use samefate_hsa::{Influence, Key, Opaque, Place};

use crate::interface::Direction;
use crate::interface_name::InterfaceName;
use crate::routing::{Family, TableId};

/// An opaque line: a digest of it and of all that it names, and how many lines with that digest come before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LineKey(pub u128, pub u32);

/// Two devices share a condition exactly if they give it the same value here. Interfaces go by their shared names, and
/// each `u128` is a digest of all that the condition depends on.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Line(LineKey),
    /// A global line, on an interface that it takes over.
    LineOnInterface(LineKey, InterfaceName),
    /// A list or a policy map that a server may apply.
    AppliedByName(u128),
    Definition(u128),
    /// A doubt that only a look at both sides reveals. One side alone has it, so it is never shared.
    Doubt(String),

    OpaqueInterface(u128),
    InterfaceWithoutPort(u128),
    Addresses(u128),
    DormantTrunk(u128),
    BundleMemberVlans(u128),
    BundleMemberFilter(InterfaceName, Family, Direction),
    IdleFilter(InterfaceName, Family, Direction, u128),
    FilterOffPath(InterfaceName, Direction, u128),
    DirectedBroadcast(InterfaceName),

    StaticRoute(u128),
    TrackedObject(u16, u128),
    /// One of too many tracked objects to try. Its line is in one side's file, so it is never shared.
    UntriedObject(u16, Place),
    DormantRoute(TableId),
    LearntRoute(Family, Vec<InterfaceName>),
    /// A route's exit that the config doesn't have, with its next hop.
    MissingExit(InterfaceName, Option<IpAddr>),
    OpaqueExit(InterfaceName),

    /// Which probe runs.
    Probe,
    FilterProbe(InterfaceName, Family, Direction),
    RoutingProbe,
}

impl From<Condition> for Key {
    fn from(condition: Condition) -> Key {
        Key::new(condition)
    }
}

/// A change that only a look at both sides reveals, and whose effect is not known.
pub fn doubt(why: &str, place: Place) -> Opaque {
    Opaque {
        key: Condition::Doubt(why.into()).into(),
        why: why.into(),
        source: place.into(),
        reads: vec![],
        influence: Influence::Decides,
    }
}

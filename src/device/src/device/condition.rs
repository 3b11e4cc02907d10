//! The identities of the variables, opaque actions and settings that a device is lowered to.

use std::net::{IpAddr, Ipv4Addr};

use samefate_hsa::{Influence, Key, Opaque, Place, Source};

use crate::features::nat::Side;
use crate::interface::{Audience, Direction};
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
    /// Whether a line that takes only some packets takes this one, as it arrives or as it leaves.
    Chosen(LineKey, Direction),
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
    /// The learnt route is longer than a static route that changed.
    LongerLearntRoute,
    /// A route's exit that the config doesn't have, with its next hop.
    MissingExit(InterfaceName, Option<IpAddr>),
    OpaqueExit(InterfaceName),

    /// Which probe runs.
    Probe,
    FilterProbe(InterfaceName, Family, Direction),
    RoutingProbe,

    // What ports do for their hosts.
    Relay(Ipv4Addr, Option<String>),
    SecuredSenders,
    StormRate(Audience, &'static str),
    FromDhcpServer,
    PortMark(u128),

    // Access lists.
    AllEntriesRefused(u128),
    UnreadEntry(u128),
    UnknownGroupMembers(u128),
    TimeRange(u128),
    Carries(String),
    ReflexiveTimeout(u128),

    // Management services.
    UnknownAccess(u128),
    Guard(u128),

    // NAT.
    NatOptions(u128),
    NatFragment(u128),
    NatAmbiguity(u128),
    NatMapFromOutside(u128),
    /// The digest covers the order of the rules, and the index is that of the rule which may yield.
    NatOrder(u128, usize),
    NatEntry(u128),
    NatEntryHost(Side),
    NatEntryPeer(Side),
    NatPickedOutside,
    NatPool(u128),
    NatRoute(u128),
    NatWithinVrf(u128),
    NatInterfaceAddress(u128),
    IsForNatInterface(u128),

    // Source checks and policy routing.
    SelfPing,
    LearntSourceRoute(Family),
    LearntSpecificRoute,
    UnreadPolicyTerm(u128),

    // Service policies.
    UnreadClassTerm(u128),
    UnreadServiceAction(u128),
    Ipv6ServicePolicy(u128),
    OuterMark(u128),
    Policer(u128),
    PolicedDscp(u128),

    // Firewalls and IPsec.
    FiltersRelatedErrors,
    OwnSession(u128),
    UnseenSession(u128),
    OwnZonePolicy(u128),
    FirewallTuning(u128),
    PayloadCheck(u128),
    Ipv6Zones(u128),
    UnreadZoneAction(u128),
    Ipsec(u128),
    OpenTunnel(u128),
    Decrypted,
    FiltersTunnelled,

    /// A feature that packets may reach by a path that isn't modelled.
    OffPath(FeatureKind, u128),

    // The filters that routing protocols meet. These are never compared between devices, so a line identifies one.
    UnreadProtocolFilter(Place),
    FilterAppliesToProtocols(Place),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FeatureKind {
    Ipsec,
    Nat,
    ServicePolicy,
    Zone,
    Inspection,
}

/// An opaque step that may do anything to a packet, or a setting whose change is undecided.
pub fn opaque(key: Condition, why: &str, place: impl Into<Option<Place>>) -> Opaque {
    let source = Source { place: place.into(), note: None };
    Opaque { key: Key::new(key), why: why.into(), source, reads: vec![], influence: Influence::Decides }
}

/// A change that only a look at both sides reveals, and whose effect is not known.
pub fn doubt(why: &str, place: Place) -> Opaque {
    opaque(Condition::Doubt(why.into()), why, place)
}

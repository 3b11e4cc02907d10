//! The identities of the variables, opaque steps and settings that lists, guards and features are lowered to.

use samefate_hsa::{Key, Place};

use crate::routing::Family;

/// Two devices share a condition exactly if its keys are equal. Each `u128` is a digest of all that the condition
/// depends on, so a change to any of that makes another key.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum FeatureKey {
    // Access lists.
    AllEntriesRefused(u128),
    UnreadEntry(u128),
    UnknownGroupMembers(u128),
    TimeRange(u128),
    Carries(String),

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
    NatEntryHost,
    NatEntryPeer,
    NatEntryPort,
    NatPickedAddress,
    NatPickedPort,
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
    Inspection(u128),
    Session(u128),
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

impl From<FeatureKey> for Key {
    fn from(key: FeatureKey) -> Key {
        Key::new(key)
    }
}

//! What a stage is for. No fate depends on it: it tells a writer where the stage belongs.

use super::ids::{InterfaceId, StageId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Role {
    /// A step of whichever stage calls it.
    #[default]
    Helper,
    /// Sorts arriving frames by their tags.
    Tags,
    /// Takes the frames that are for this routed interface.
    Admission(InterfaceId),
    /// A filter's programs do nothing, or only `Exit`.
    InFilter,
    SourceCheck,
    Nat,
    Policy,
    Routing,
    /// Its rules match every packet. Each is a standby for the one above, for when that one's port is down.
    Failover,
    OutFilter,
    NextHop,
    Bridging,
    /// Repeats the lookup of this flow table, once a conjunctive match has held.
    SecondLookup(StageId),
}

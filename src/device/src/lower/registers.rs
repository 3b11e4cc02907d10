//! The registers in which stages leave facts about a packet for later stages.

use samefate_hsa::Field;

/// Holds the number of the bundle that the frame arrived on.
pub const INGRESS_BUNDLE: Field = Field::register(0);
/// Holds the answer of a stage until the next one has read it. It is zero otherwise, so that paths meet again.
pub const ANSWER: Field = Field::register(1);
/// This is 1 if the packet came in by one of NAT's inside interfaces.
pub const FROM_INSIDE: Field = Field::register(2);
/// The two ends of the flow that made a NAT entry.
pub const HOST: Field = Field::register(3);
pub const PEER: Field = Field::register(4);
/// The number of the zone that the packet came from, or zero.
pub const ZONE: Field = Field::register(5);
/// The port that NAT picks for a flow.
pub const PICKED_PORT: Field = Field::register(6);

//! What a device shows to the devices that it is linked to, and what it asks of them.

mod address;
mod bridge;
mod group;
mod node;
mod terms;

pub use address::{GROUP_BIT, address_bits};
pub use bridge::{Bridge, BridgePriority, ByVlan, TreePort, TreeSettings};
pub use group::{Candidacy, Group, GroupId, Track, Tracked};
pub use node::{Interface, NatMapping, Node, Socket, UnreadDevice};
pub use terms::{
    Authentication, BundleMode, Bundling, Encapsulation, LinkTerms, Ppp, Secret, Stated, Switching, TrunkMode,
};

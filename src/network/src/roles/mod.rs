//! The elections of a campus: which ports the spanning tree blocks, and which router is active for a shared address.
//!
//! What holds in every state of the links is gathered once, in [`Elections`]. [`Roles`] are their outcome in one state,
//! with one way of breaking the [`Ties`] that no config settles.

mod domains;
mod elections;
mod gateway;
mod groups;
mod learning;
mod outcome;
mod scenarios;
mod ties;
mod tree;

pub(crate) use elections::Elections;
pub use gateway::Gateway;
pub use outcome::Roles;
pub(crate) use outcome::Tie;
pub use scenarios::{Scenario, Scenarios, scenarios};
pub use ties::Ties;
pub use tree::{BlockedPort, Tree};

//! In which states of the links some traffic arrives, and where packets loop or are lost.

mod arrival;
mod beyond;
mod delivery;
mod detours;
mod hazards;
mod holes;
mod impact;
mod loops;
mod question;
mod replay;
mod traffic;
mod zones;

pub use hazards::{Hazard, Survey};
pub use holes::BlackHole;
pub use impact::{Flow, Impact, impact};
pub use question::{Answer, Reacher, Solved, watch_every_state};
pub use replay::{Miss, MissedState, Reply, Return, RoundTrip};
pub use traffic::{Aim, Sending, Traffic, Unsent};
pub(crate) use traffic::{UNUSED_BY_HOSTS, addresses_of, framed, framed_form, narrowed, unicast};
pub use zones::Zone;

//! An order in which to switch devices over, such that every mixed network on the way is safe.
//!
//! The two end states make promises about each packet at each entrance ([`promises`]). A mix is judged against them on
//! exact sets ([`fates`]), and each breach is replayed ([`witness`]). The breach then rules out all mixes that agree on
//! the devices that it rests on ([`search`]). Last, neighbours in the order are joined into steps ([`steps`]).

mod crossing;
mod entrance;
mod fates;
mod influence;
mod judge;
mod plan;
mod promises;
mod search;
mod stand_in;
mod steps;
mod versions;
mod witness;

pub use judge::{Breach, Conflict, Rules, Ruling};
pub use plan::{Answer, Plan, find_plan};
pub use promises::Harm;
pub use versions::{DevicePair, Mix, Versions};
pub use witness::Witness;

//! An order in which to switch devices over, such that every mixed network on the way is safe.
//!
//! The two end states make promises about each packet at each entrance ([`promises`]). A mix is judged against them on
//! exact sets ([`graph`]), and each breach is replayed ([`witness`]). The breach then rules out all mixes that agree on
//! the devices that it rests on ([`search`]). Last, neighbours in the order are joined into steps ([`steps`]).

mod crossing;
mod entrance;
mod graph;
mod influence;
mod judge;
mod promises;
mod search;
mod stand_in;
mod steps;
mod versions;
mod witness;

use std::collections::BTreeSet;
use std::time::Instant;

use itertools::Itertools;
use samefate_hsa::{Budget, PortId, Space};

pub use promises::Harm;
pub use versions::Versions;
pub use witness::Witness;

use crate::journey::Stopped;
use crate::network::Network;
use crate::reach::Doubt;
use crate::topology::DeviceId;
use judge::Judge;
use search::{Ending, Search};

/// The devices that are switched over. Their ids are their places among the [`Twins`].
pub type Mix = BTreeSet<DeviceId>;

/// A device and its namesake.
pub struct Twins {
    /// In the networks before and after.
    pub ids: [Option<DeviceId>; 2],
    pub is_changed: bool,
    pub ports: Vec<[PortId; 2]>,
}

/// What a caller's own rules say of a network.
pub enum Ruling<B> {
    Kept,
    /// With the devices on the path that shows it, if one path does.
    Broken(B, Option<Vec<DeviceId>>),
    Unknown(Doubt),
}

pub type Rules<'a, B> = &'a dyn Fn(&Network) -> Result<Ruling<B>, Stopped>;

pub enum Breach<B> {
    Promise(Box<Witness>),
    Rule(B),
}

/// Why no mix is safe in which all of `switched` are switched over, and none of `waiting`.
pub struct Conflict<B> {
    pub switched: Mix,
    pub waiting: Mix,
    /// The one in which it was found.
    pub mix: Mix,
    pub breach: Breach<B>,
}

pub enum Answer<B> {
    /// The devices of one step can be switched in any order.
    Safe(Vec<Vec<DeviceId>>),
    /// Every order runs into one of these.
    Unsafe(Vec<Conflict<B>>),
    /// With an order against which nothing was confirmed.
    Unproved(Vec<DeviceId>, Vec<Doubt>),
    Stopped(Stopped),
}

pub struct Plan<B> {
    pub answer: Answer<B>,
    /// How many mixes were judged, besides the end states.
    pub examined: usize,
    /// The deadline passed while steps were being joined, so more may be possible together.
    pub is_cut_short: bool,
    /// Holds the sets of the witnesses.
    pub space: Space,
}

// TRANSITION: callers move to `find_plan`.
pub fn plan<B>(versions: &Versions, rules: Option<Rules<B>>, deadline: Option<Instant>) -> Plan<B> {
    find_plan(versions, rules, &Budget::default().until(deadline))
}

pub fn find_plan<B>(versions: &Versions, rules: Option<Rules<B>>, budget: &Budget) -> Plan<B> {
    let mut search = match Judge::new(versions, rules, budget) {
        Ok(judge) => Search::new(judge),
        Err(stopped) => {
            return Plan {
                answer: Answer::Stopped(stopped),
                examined: 0,
                is_cut_short: false,
                space: Space::default(),
            };
        }
    };
    let mut is_cut_short = false;
    let answer = match search.run() {
        Ok(Ending::Proved(order)) => {
            let steps;
            (steps, is_cut_short) = steps::join(&order, &mut search);
            Answer::Safe(steps)
        }
        Ok(Ending::Unproved(order, doubts)) => Answer::Unproved(order, doubts.into_iter().unique().collect()),
        Ok(Ending::Refuted(reasons)) => Answer::Unsafe(search.take_conflicts(&reasons)),
        Err(stopped) => Answer::Stopped(stopped),
    };
    Plan { answer, examined: search.judge.examined, is_cut_short, space: search.judge.into_space() }
}

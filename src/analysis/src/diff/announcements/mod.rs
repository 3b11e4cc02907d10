//! What routers accept from their BGP neighbours and announce to them, compared over every possible route.
//!
//! That covers each session with a neighbour outside the snapshot, and each session inside that routes from outside can
//! reach. `sessions` pairs those up, `chains` compares their policies, and `heard` adds the routes that exist.

mod answer;
mod blame;
mod chains;
mod doubts;
mod heard;
pub(super) mod named;
mod policies;
mod sessions;

use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use rayon::prelude::*;
use samefate_device::interface::Direction;

pub use self::answer::{
    AnnouncementChange, AnnouncementKind, AttributesView, BlamedLine, RouteView, SessionName, direction_name,
};
use self::sessions::SessionPair;
use super::network::{Networks, States, UsedLinks};
use super::outcome::Outcome;
use crate::options::Options;

/// A scope of some packets leaves routes out, so a changed policy then stays as undecided as any other routing line.
pub(super) fn are_in_scope(options: &Options) -> bool {
    options.packets.is_none() && !options.is_of_named_lists()
}

/// Compares the sessions in the first state of the links. Notes the lines whose whole effect that covers.
pub(super) fn compare(networks: &Networks, states: &States) -> Outcome {
    let Some(pairs) = sessions::pair(networks, states) else { return Outcome::equivalent() };
    let compare_pair = |pair: &SessionPair| {
        let both =
            [Direction::In, Direction::Out].map(|direction| policies::compare(networks, states, pair, direction));
        both.into_iter().fold(Outcome::equivalent(), Outcome::merge).with_doubts(doubts::of_session(networks, pair))
    };
    let outcomes: Vec<_> = pairs.par_iter().filter(|pair| pair.is_compared).map(compare_pair).collect();
    let outcome = outcomes.into_iter().fold(Outcome::equivalent(), Outcome::merge);
    let doubts = doubts::of_processes(networks, &pairs, &outcome.announcements);
    networks.question.announced.get_or_init(|| sessions::covered_lines(networks, &pairs));
    outcome.with_doubts(doubts)
}

/// What the neighbours outside hear differently where no changed policy explains it, gathered from every state.
#[derive(Default)]
pub(super) struct HeardInStates(Mutex<Vec<Outcome>>);

impl HeardInStates {
    /// Adds the links that the answer rests on to `used`.
    pub fn compare(&self, networks: &Networks, states: &States, used: &mut UsedLinks) {
        let (pairs, mut found) = (sessions::pair(networks, states).unwrap_or_default(), Outcome::equivalent());
        for pair in pairs.iter().filter(|pair| pair.is_compared && pair.is_outside()) {
            let heard = heard::Heard::new(networks, states, pair, used);
            let doubt = if heard.is_doubtful { doubts::of_exceptions(networks, pair) } else { None };
            found = found.with_announcements(heard.unexplained(networks, pair)).with_doubts(Vec::from_iter(doubt));
        }
        if found.is_proved() {
            return;
        }
        if !networks.is_first(states) {
            let failed = networks.failed_links(states);
            found.announcements.iter_mut().for_each(|change| change.failed = failed.clone());
        }
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(found);
    }

    /// Keeps each change once, with the fewest failures that show it.
    pub fn outcome(self) -> Outcome {
        let all = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut all = all.into_iter().fold(Outcome::equivalent(), Outcome::merge);
        all.announcements.sort_by_cached_key(|own| {
            (own.failed.down.len(), own.failed.down.clone(), own.session.device.clone(), own.headline())
        });
        let key = |own: &AnnouncementChange| {
            (own.session.clone(), own.prefixes.clone(), own.before.clone(), own.after.clone())
        };
        all.announcements = all.announcements.into_iter().unique_by(key).collect();
        all.undecided = all
            .undecided
            .into_iter()
            .sorted_by_key(|doubt| doubt.line.clone())
            .dedup_by(|a, b| a.line == b.line)
            .collect();
        all
    }
}

//! Each device against its namesake, both with the routes that they have in one state of the links.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use samefate_hsa::{Cause, Coverage};
use samefate_network::{Basis, Situation};

use super::standing::{self, Standings, States, Used};
use super::{Networks, neighbours};
use crate::device::Device;
use crate::diff::job::{Job, NextHops};
use crate::diff::{Outcome, PortPair};
use crate::error::Error;

/// The memory of earlier comparisons starts afresh once it holds this many routes.
const MAX_REMEMBERED_ROUTES: usize = 1_000_000;
/// What the findings of one comparison weigh, in routes.
const FINDINGS_WEIGHT: usize = 500;

#[derive(Default)]
struct Memory {
    outcomes: HashMap<(usize, [Situation; 2]), Outcome>,
    routes: usize,
}

pub(super) struct Comparer<'a> {
    networks: &'a Networks<'a>,
    coverage: &'a Coverage,
    /// By job.
    next_hops: Vec<NextHops>,
    /// A snapshot that is set against itself is still lowered and compared, to show its warnings and assumptions.
    is_self_check: bool,
    /// By job: the intent speaks of it, so it is compared even if it is unchanged.
    is_claimed: Vec<bool>,
    memory: Mutex<Memory>,
}

impl<'a> Comparer<'a> {
    pub fn new(networks: &'a Networks<'a>, coverage: &'a Coverage) -> Comparer<'a> {
        let is_device = |name: &str| networks.devices.iter().flatten().any(|it| it.name.eq_ignore_ascii_case(name));
        let is_claimed = |job: &Job| job.intent.is_some_and(|intent| intent.concerns(job.name(0), is_device));
        Comparer {
            is_claimed: networks.jobs.iter().map(is_claimed).collect(),
            next_hops: (0..networks.jobs.len()).map(|job| neighbours::macs(networks, job)).collect(),
            is_self_check: !networks.options.end_to_end && networks.is_unchanged.iter().all(|&it| it),
            memory: Mutex::default(),
            networks,
            coverage,
        }
    }

    pub fn compare(&self, states: &States, used: &mut Used) -> Result<Vec<Outcome>, Error> {
        let compare = |job: usize| {
            if self.networks.edited.is_some() && self.networks.is_unchanged[job] {
                return Ok((self.skipped(job, states), Used::default()));
            }
            let Standings { situations, routes_differ, doubts, used } = match self.networks.standings(job, states) {
                standings if self.can_skip(job, &standings, states) => {
                    return Ok((self.skipped(job, states).doubting(standings.doubts), standings.used));
                }
                standings => standings,
            };
            let mut outcome = self.remembered((job, situations))?;
            let unexplained =
                outcome.differences.iter_mut().filter(|it| !it.blames_a_change && it.cause != Cause::LonePort);
            unexplained.filter(|_| routes_differ).for_each(|entry| self.networks.blame_routes(entry));
            Ok((outcome.doubting(doubts), used))
        };
        let results: Vec<Result<_, Error>> = (0..self.networks.jobs.len()).into_par_iter().map(compare).collect();
        let take = |(outcome, more)| {
            standing::add(used, &more);
            outcome
        };
        Ok(results.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().map(take).collect())
    }

    fn can_skip(&self, job: usize, standings: &Standings, states: &States) -> bool {
        self.networks.is_unchanged[job]
            && !self.is_claimed[job]
            && standings.are_alike()
            && !(self.is_self_check && self.is_first(states))
    }

    /// No link is down but those that `--down` names.
    fn is_first(&self, states: &States) -> bool {
        states.iter().all(|state| state.down().links().len() <= self.networks.options.down.len())
    }

    fn skipped(&self, job: usize, states: &States) -> Outcome {
        let job = &self.networks.jobs[job];
        let ports = job.devices[0].filter(|_| self.is_first(states)).map(Device::ports).unwrap_or_default();
        let pair = |name: String| PortPair {
            device: job.name(0).into(),
            before: name.clone(),
            after: name,
            basis: Basis::Name,
        };
        Outcome { ports: ports.into_iter().map(|port| pair(port.name)).collect(), ..Outcome::equivalent() }
    }

    fn remembered(&self, key: (usize, [Situation; 2])) -> Result<Outcome, Error> {
        if self.networks.options.failures.is_none() {
            return self.run(key.0, &key.1);
        }
        let memory = || self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = memory().outcomes.get(&key) {
            return Ok(known.clone());
        }
        let outcome = self.run(key.0, &key.1)?;
        let mut memory = memory();
        if memory.routes > MAX_REMEMBERED_ROUTES {
            *memory = Memory::default();
        }
        memory.routes += FINDINGS_WEIGHT + key.1.iter().flat_map(|it| &it.routes).map(Vec::len).sum::<usize>();
        memory.outcomes.insert(key, outcome.clone());
        Ok(outcome)
    }

    fn run(&self, index: usize, situations: &[Situation; 2]) -> Result<Outcome, Error> {
        let job = &self.networks.jobs[index];
        let [before, after] =
            [0, 1].map(|side| job.devices[side].map(|it| self.networks.situated(it, &situations[side])).transpose());
        let (before, after) = (before?, after?);
        let devices = [before.as_ref(), after.as_ref()];
        Job { devices, next_hops: self.next_hops[index].clone(), ..job.clone() }.run(self.coverage)
    }
}

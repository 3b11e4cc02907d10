//! Each device against its namesake, both with the routes that they have in one state of the links.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use samefate_hsa::{Cause, Coverage};
use samefate_network::{Basis, Situation};

use super::standing::{self, Standings, States, Used};
use super::{Networks, neighbours};
use crate::device::NamedDevice;
use crate::diff::findings::Open;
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

/// What the shortcuts leave of one device to look at.
#[derive(Default)]
struct Suspect {
    /// `None` if none of its packets needs comparing.
    situations: Option<[Situation; 2]>,
    routes_differ: bool,
    doubts: Vec<Open>,
    used: Used,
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
            let Suspect { situations, routes_differ, doubts, used } = self.suspect(job, states);
            let mut outcome = match situations {
                Some(situations) => self.remembered((job, situations), states)?,
                None => self.ports_alone(job, states),
            };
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

    fn suspect(&self, job: usize, states: &States) -> Suspect {
        let networks = self.networks;
        if networks.edited.is_some() && networks.is_unchanged[job] {
            return Suspect::default();
        }
        let standings = networks.standings(job, states);
        let is_suspect = networks.options.no_shortcuts
            || !networks.is_unchanged[job]
            || !standings.are_alike()
            || self.is_claimed[job]
            || self.is_self_check && networks.is_first(states);
        let Standings { situations, routes_differ, doubts, used } = standings;
        Suspect { situations: is_suspect.then_some(situations), routes_differ, doubts, used }
    }

    /// The pairing of a device that is not compared.
    fn ports_alone(&self, job: usize, states: &States) -> Outcome {
        let job = &self.networks.jobs[job];
        let ports =
            job.devices[0].filter(|_| self.networks.is_first(states)).map(NamedDevice::ports).unwrap_or_default();
        let pair = |name: String| PortPair {
            device: job.name(0).into(),
            before: name.clone(),
            after: name,
            basis: Basis::Name,
        };
        Outcome { ports: ports.into_iter().map(|port| pair(port.name)).collect(), ..Outcome::equivalent() }
    }

    fn remembered(&self, key: (usize, [Situation; 2]), states: &States) -> Result<Outcome, Error> {
        if self.networks.options.failures.is_none() || self.networks.options.no_shortcuts {
            return self.run(key.0, &key.1, states);
        }
        let memory = || self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = memory().outcomes.get(&key) {
            return Ok(known.clone());
        }
        let outcome = self.run(key.0, &key.1, states)?;
        let mut memory = memory();
        if memory.routes > MAX_REMEMBERED_ROUTES {
            *memory = Memory::default();
        }
        memory.routes += FINDINGS_WEIGHT + key.1.iter().flat_map(|it| &it.routes).map(Vec::len).sum::<usize>();
        memory.outcomes.insert(key, outcome.clone());
        Ok(outcome)
    }

    fn run(&self, index: usize, situations: &[Situation; 2], states: &States) -> Result<Outcome, Error> {
        let job = &self.networks.jobs[index];
        let [before, after] =
            [0, 1].map(|side| job.devices[side].map(|it| self.networks.situated(it, &situations[side])).transpose());
        let (before, after) = (before?, after?);
        let devices = [before.as_ref(), after.as_ref()];
        // End to end, devices are compared only to learn whether the insides are the same.
        let is_decisive = !self.networks.options.end_to_end && self.networks.is_first(states);
        Job { devices, is_decisive, next_hops: self.next_hops[index].clone(), ..job.clone() }.run(self.coverage)
    }
}

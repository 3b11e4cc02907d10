//! Compares each device with its counterpart, both with the routes that they have in one state of the links.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use rayon::prelude::*;
use samefate_device::member::DeviceState;
use samefate_hsa::PortInfo;
use samefate_network::Basis;

use super::neighbours;
use super::networks::{Networks, States, UsedLinks, add_used};
use super::routes::{PairState, in_states};
use crate::device::NamedDevice;
use crate::diff::answer::PortPair;
use crate::diff::devices::{DeviceComparison, NextHops};
use crate::diff::outcome::Outcome;
use crate::diff::pairing::DevicePair;
use crate::diff::question::Question;
use crate::error::Error;

/// The cache of earlier comparisons starts afresh once it holds this many routes.
const MAX_CACHED_ROUTES: usize = 1_000_000;
/// What the findings of one comparison weigh, in routes.
const FINDINGS_WEIGHT: usize = 500;

#[derive(Default)]
struct Cache {
    /// The key is the index of a pair, and the states of its devices.
    outcomes: HashMap<(usize, [DeviceState; 2]), Outcome>,
    routes: usize,
}

pub(super) struct ByDevice<'a> {
    networks: &'a Networks<'a>,
    question: Question<'a>,
    /// For each pair, what each side knows of its neighbours.
    next_hops: Vec<[NextHops; 2]>,
    /// For each pair, whether the intent speaks of it, so that it is compared even if it is unchanged.
    is_claimed: Vec<bool>,
    /// A snapshot that is set against itself is still lowered and compared, to show its warnings and assumptions.
    is_self_check: bool,
    cache: Mutex<Cache>,
}

impl<'a> ByDevice<'a> {
    pub fn new(networks: &'a Networks<'a>, question: Question<'a>) -> ByDevice<'a> {
        let is_device =
            |name: &str| networks.devices.iter().flatten().any(|device| device.name.eq_ignore_ascii_case(name));
        let is_claimed =
            |pair: &DevicePair| question.intent.is_some_and(|intent| intent.concerns(pair.name(0), is_device));
        ByDevice {
            networks,
            question,
            next_hops: networks.pairs.iter().map(|pair| neighbours::macs(networks, pair)).collect(),
            is_claimed: networks.pairs.iter().map(is_claimed).collect(),
            is_self_check: !question.options.end_to_end && !networks.is_unchanged.contains(&false),
            cache: Mutex::default(),
        }
    }

    pub fn compare(&self, states: &States, used: &mut UsedLinks) -> Result<Outcome, Error> {
        let pairs = (0..self.networks.pairs.len()).into_par_iter();
        let results: Vec<_> = pairs.map(|index| self.compare_pair(index, states)).collect();
        results.into_iter().fold_ok(Outcome::equivalent(), |all, (outcome, more)| {
            add_used(used, &more);
            all.merge(outcome)
        })
    }

    fn compare_pair(&self, index: usize, states: &States) -> Result<(Outcome, UsedLinks), Error> {
        let networks = self.networks;
        let (is_first, is_unchanged) = (networks.is_first(states), networks.is_unchanged[index]);
        if networks.edited.is_some() && is_unchanged {
            return Ok((self.skipped(index, is_first), UsedLinks::default()));
        }
        let state = PairState::solve(networks, index, states);
        let may_skip = !self.question.options.no_shortcuts
            && is_unchanged
            && state.is_alike()
            && !self.is_claimed[index]
            && !(self.is_self_check && is_first);
        let cause = state.computed_cause();
        let mut outcome =
            if may_skip { self.skipped(index, is_first) } else { self.cached((index, state.sides), is_first)? };
        if let Some(cause) = cause {
            outcome.differences.iter_mut().for_each(|difference| networks.blame_computed(difference, cause));
        }
        Ok((outcome.with_doubts(state.doubts), state.used))
    }

    /// A device that needs no comparison has each port paired with itself. Only the first state lists the pairs.
    fn skipped(&self, index: usize, is_first: bool) -> Outcome {
        let pair = &self.networks.pairs[index];
        let ports = if is_first { pair.devices[0].map(NamedDevice::ports).unwrap_or_default() } else { vec![] };
        let (device, basis) = (pair.name(0), Basis::Name);
        let with_itself =
            |PortInfo { name, .. }| PortPair { device: device.into(), before: name.clone(), after: name, basis };
        Outcome { ports: ports.into_iter().map(with_itself).collect(), ..Outcome::equivalent() }
    }

    /// Most failures and suppositions leave most devices in a state that was compared before.
    fn cached(&self, key: (usize, [DeviceState; 2]), is_first: bool) -> Result<Outcome, Error> {
        let has_one_state = self.question.options.failures.is_none() && self.networks.usual_supposition().is_none();
        if has_one_state || self.question.options.no_shortcuts {
            return self.run(key.0, &key.1, is_first);
        }
        let lock = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = lock().outcomes.get(&key) {
            return Ok(known.clone());
        }
        let outcome = self.run(key.0, &key.1, is_first)?;
        let mut cache = lock();
        if cache.routes > MAX_CACHED_ROUTES {
            *cache = Cache::default();
        }
        cache.routes += FINDINGS_WEIGHT + key.1.iter().map(DeviceState::route_count).sum::<usize>();
        cache.outcomes.insert(key, outcome.clone());
        Ok(outcome)
    }

    fn run(&self, index: usize, states: &[DeviceState; 2], is_first: bool) -> Result<Outcome, Error> {
        let (pair, question) = (&self.networks.pairs[index], self.question);
        let devices = in_states(pair, states, question)?;
        let pair = &DevicePair { devices: devices.each_ref().map(Option::as_ref), ..pair.clone() };
        // End to end, devices are compared only to learn whether the insides are the same.
        let is_decisive = is_first && !question.options.end_to_end;
        DeviceComparison { pair, question, next_hops: Some(&self.next_hops[index]), is_decisive }.run()
    }
}

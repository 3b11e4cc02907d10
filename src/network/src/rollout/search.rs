//! Walks from BEFORE to AFTER one device at a time, and learns from each conflict and each dead end.
//!
//! A [`Ban`] covers mixes from which no safe walk goes on to AFTER. Where the walk is stuck, each waiting device is held
//! back by some ban. Take one such device, the devices that its ban has waiting, theirs, and so on: whichever of these
//! goes first runs into its ban. So that, too, is a ban, and it names no other device. One that covers BEFORE is a proof.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::judge::{Conflict, Judge};
use super::promises::{Judgement, Unsure};
use super::versions::Mix;
use crate::graph::Doubt;
use crate::limit::{Limit, Stopped};
use crate::topology::DeviceId;

const MAX_BANS: usize = 20_000;
/// How many more mixes are tried for a way around those that are in doubt.
const MAX_DETOURS: usize = 64;

#[derive(Clone, Default)]
struct Ban {
    switched: Mix,
    waiting: Mix,
    /// The conflicts that it follows from.
    reasons: BTreeSet<usize>,
}

/// What a walk keeps clear of. Each includes those before it, and only the first can prove that there is no way.
#[derive(Clone, Copy, PartialEq)]
enum Avoid {
    Conflicts,
    Suspects,
    Doubts,
}

pub(super) enum Ending {
    Proved(Vec<DeviceId>),
    Unproved(Vec<DeviceId>, Vec<Doubt>),
    Refuted(BTreeSet<usize>),
}

pub(super) struct Search<'a, B> {
    pub judge: Judge<'a, B>,
    conflicts: Vec<Conflict<B>>,
    bans: Vec<Ban>,
    /// The mixes against which nothing is confirmed.
    passed: BTreeMap<Mix, Option<Unsure>>,
}

impl Ban {
    fn covers(&self, mix: &Mix) -> bool {
        self.switched.is_subset(mix) && self.waiting.is_disjoint(mix)
    }
}

fn mixes(order: &[DeviceId]) -> impl Iterator<Item = Mix> {
    (0..=order.len()).map(|done| order[..done].iter().copied().collect())
}

impl<'a, B> Search<'a, B> {
    pub fn new(judge: Judge<'a, B>) -> Search<'a, B> {
        Search { judge, conflicts: vec![], bans: vec![], passed: BTreeMap::new() }
    }

    pub fn run(&mut self) -> Result<Ending, Stopped> {
        for end in [self.judge.versions.changed.clone(), Mix::new()] {
            if let Some(ban) = self.ban_on(&end, Avoid::Conflicts)? {
                return Ok(Ending::Refuted(self.bans[ban].reasons.clone()));
            }
        }
        let mut order = match self.walk(Avoid::Conflicts)? {
            Ok(order) => order,
            Err(reasons) => return Ok(Ending::Refuted(reasons)),
        };
        if self.doubts(&order).is_empty() {
            return Ok(Ending::Proved(order));
        }
        let is_known = |end: &Mix| self.passed.get(end).is_some_and(Option::is_none);
        let are_ends_known = is_known(&Mix::new()) && is_known(&self.judge.versions.changed);
        for avoid in [Avoid::Suspects].into_iter().chain(are_ends_known.then_some(Avoid::Doubts)) {
            let Ok(Ok(detour)) = self.walk(avoid) else { break };
            order = detour;
        }
        let doubts = self.doubts(&order);
        Ok(if doubts.is_empty() { Ending::Proved(order) } else { Ending::Unproved(order, doubts) })
    }

    fn doubts(&self, order: &[DeviceId]) -> Vec<Doubt> {
        mixes(order).filter_map(|mix| Some(self.passed.get(&mix)?.as_ref()?.doubt.clone())).collect()
    }

    pub fn take_conflicts(&mut self, reasons: &BTreeSet<usize>) -> Vec<Conflict<B>> {
        let conflicts = self.conflicts.drain(..).enumerate();
        conflicts.filter(|(index, _)| reasons.contains(index)).map(|(_, conflict)| conflict).collect()
    }

    pub fn is_safe(&mut self, mix: &Mix) -> Result<bool, Stopped> {
        Ok(self.ban_on(mix, Avoid::Doubts)?.is_none())
    }

    /// Whether a ban covers some mix between these two.
    pub fn has_ban_between(&self, least: &Mix, most: &Mix) -> bool {
        self.bans.iter().any(|ban| ban.switched.is_subset(most) && ban.waiting.is_disjoint(least))
    }

    /// Finds an order. The inner error holds the conflicts that show that there is none.
    fn walk(&mut self, avoid: Avoid) -> Result<Result<Vec<DeviceId>, BTreeSet<usize>>, Stopped> {
        let versions = self.judge.versions;
        // Devices that affect only themselves are the easiest to join into one step.
        let mut devices = Vec::from_iter(versions.changed.clone());
        devices.sort_by_key(|device| versions.far_reaching.contains(device));
        let most_examined = (avoid != Avoid::Conflicts).then_some(self.judge.examined + devices.len() + MAX_DETOURS);
        let mut order: Vec<DeviceId> = Vec::new();
        'walk: while order.len() < devices.len() {
            let mix: Mix = order.iter().copied().collect();
            let mut held_back = BTreeMap::new();
            for device in devices.iter().copied().filter(|device| !mix.contains(device)).collect_vec() {
                if self.bans.len() > MAX_BANS || most_examined.is_some_and(|most| self.judge.examined > most) {
                    return Err(Limit::Conflicts(MAX_BANS).into());
                }
                let Some(ban) = self.ban_on(&(&mix | &Mix::from([device])), avoid)? else {
                    order.push(device);
                    // What was just held back is likely to be again, and each try costs a mix.
                    devices.sort_by_key(|device| held_back.contains_key(device));
                    continue 'walk;
                };
                held_back.insert(device, ban);
            }
            let dead_ends = held_back.keys().map(|&device| self.dead_end(device, &held_back));
            let ban = dead_ends.min_by_key(|ban| (ban.switched.len(), ban.waiting.len())).unwrap_or_default();
            let first_covered = mixes(&order).position(|mix| ban.covers(&mix));
            match first_covered {
                Some(done @ 1..) => order.truncate(done - 1),
                _ => return Ok(Err(ban.reasons)),
            }
            self.bans.push(ban);
        }
        Ok(Ok(order))
    }

    fn dead_end(&self, first: DeviceId, held_back: &BTreeMap<DeviceId, usize>) -> Ban {
        let (mut all, mut pending) = (Ban { waiting: Mix::from([first]), ..Ban::default() }, vec![first]);
        while let Some(device) = pending.pop() {
            let Some(ban) = held_back.get(&device).map(|&index| &self.bans[index]) else { continue };
            all.switched.extend(ban.switched.iter().filter(|&&other| other != device));
            all.reasons.extend(&ban.reasons);
            pending.extend(ban.waiting.iter().filter(|&&other| all.waiting.insert(other)));
        }
        all
    }

    /// The ban that covers a mix, which is judged if need be.
    fn ban_on(&mut self, mix: &Mix, avoid: Avoid) -> Result<Option<usize>, Stopped> {
        if let Some(known) = self.bans.iter().position(|ban| ban.covers(mix)) {
            return Ok(Some(known));
        }
        if !self.passed.contains_key(mix) {
            match self.judge.judge(mix)? {
                Judgement::Safe => _ = self.passed.insert(mix.clone(), None),
                Judgement::Unknown(doubt) => _ = self.passed.insert(mix.clone(), Some(doubt)),
                Judgement::Unsafe(conflict) => {
                    let (switched, waiting) = (conflict.switched.clone(), conflict.waiting.clone());
                    self.bans.push(Ban { switched, waiting, reasons: [self.conflicts.len()].into() });
                    self.conflicts.push(conflict);
                    return Ok(Some(self.bans.len() - 1));
                }
            }
        }
        let is_avoided = |unsure: &Unsure| avoid == Avoid::Doubts || avoid == Avoid::Suspects && unsure.is_suspect;
        if self.passed.get(mix).and_then(Option::as_ref).is_some_and(is_avoided) {
            let waiting = &self.judge.versions.changed - mix;
            self.bans.push(Ban { switched: mix.clone(), waiting, ..Ban::default() });
            return Ok(Some(self.bans.len() - 1));
        }
        Ok(None)
    }
}

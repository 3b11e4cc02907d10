//! Compares one pair of devices.
//!
//! A port that had no link at capture time, or that spanning tree blocked, comes back. So two configured devices that
//! have such ports are compared a second time, as if all of them had come back.

use std::sync::Arc;

use itertools::Itertools;
use samefate_hsa::{Coverage, Field, Match, Test, vlan};

use super::answer::Undecided;
use super::changes::Changes;
use super::outcome::Outcome;
use super::pairing::DevicePair;
use super::question::Question;
use super::subject::{Prepared, Subject, SubjectKind};
use super::{comparison, lists, prepare};
use crate::device::{Model, NamedDevice, find_arrival};
use crate::error::Error;

const RESTORED: &str = "the ports that had no link or were blocked at capture time have come back";

const IN_EVERY_ROLE: &str = "the ports that are blocked forward, and the routers that stand by are active";

/// The IPv4 addresses of the neighbours whose MACs are known, with those MACs.
pub(super) type NextHops = Vec<(u32, u64)>;

#[derive(Clone, Copy)]
pub(super) struct DeviceComparison<'a> {
    pub pair: &'a DevicePair<'a>,
    pub question: Question<'a>,
    /// Only a network tells a device of its neighbours.
    pub next_hops: Option<&'a [NextHops; 2]>,
    /// Any difference that it finds settles the whole answer.
    pub is_decisive: bool,
}

impl<'a> DeviceComparison<'a> {
    pub fn new(pair: &'a DevicePair<'a>, question: Question<'a>) -> DeviceComparison<'a> {
        DeviceComparison { pair, question, next_hops: None, is_decisive: true }
    }

    pub fn run(&self) -> Result<Outcome, Error> {
        let captured = self.run_as_captured()?;
        let Some(mut restored) = self.run_restored()? else { return Ok(captured) };
        // A change that shows already would show again on each port that comes back.
        restored.differences.retain(|difference| !captured.shows_cause_of(difference));
        let is_elected = self.pair.configured().iter().flatten().any(|device| device.has_idle_roles());
        let given = if is_elected { IN_EVERY_ROLE } else { RESTORED };
        restored.differences.iter_mut().for_each(|difference| difference.given.push(given.into()));
        let is_alike =
            |a: &Undecided, b: &Undecided| (&a.why, &a.line.file, a.line.line) == (&b.why, &b.line.file, b.line.line);
        restored.undecided.retain(|doubt| !captured.undecided.iter().any(|known| is_alike(known, doubt)));
        // A stated fate is about the ports that are up, but a change may be found on the others alone.
        restored.evidence.breaches.clear();
        restored.evidence.doubts.clear();
        let Outcome { differences, undecided, evidence, proved_ignoring, .. } = restored;
        Ok(captured.merge(Outcome { differences, undecided, evidence, proved_ignoring, ..Outcome::default() }))
    }

    pub fn run_as_captured(&self) -> Result<Outcome, Error> {
        comparison::compare(self, self.question, self.is_decisive)
    }

    /// Returns `None` if no captured state could hide a change.
    pub fn run_restored(&self) -> Result<Option<Outcome>, Error> {
        let (Some([before, after]), Some([old, new])) = (self.pair.both(), self.pair.configured()) else {
            return Ok(None);
        };
        if self.question.options.acl.is_some()
            || !(old.may_hide_changes_to(new) || new.may_hide_changes_to(old))
            || self.pair.is_unchanged(self.question.sources)
        {
            return Ok(None);
        }
        let restored = [(before, old), (after, new)].map(|(NamedDevice { name, files, plan, .. }, device)| {
            let model = Model::Configured(device.with_ports_restored());
            NamedDevice { name: name.clone(), model, files: files.clone(), plan }
        });
        let pair = &DevicePair { devices: restored.each_ref().map(Some), ..self.pair.clone() };
        DeviceComparison { pair, ..*self }.run_as_captured().map(Some)
    }
}

impl Subject for DeviceComparison<'_> {
    fn kind(&self) -> SubjectKind {
        let has_only_lists =
            |named: &&NamedDevice| matches!(&named.model, Model::Configured(device) if device.ports().is_empty());
        let is_of_lists = self.question.options.acl.is_some() || self.pair.devices.iter().flatten().all(has_only_lists);
        if is_of_lists { SubjectKind::Lists } else { SubjectKind::Device }
    }

    fn device_names(&self) -> [Vec<&str>; 2] {
        self.pair.devices.map(|side| side.iter().map(|device| device.name.as_str()).collect_vec())
    }

    fn prepare(&self, coverage: &Coverage) -> Result<Prepared, Error> {
        let Question { sources, options, .. } = self.question;
        let mut prepared = match &options.acl {
            Some(flag) => lists::prepare_named(self.pair, flag, sources)?,
            None => prepare::prepare(self.pair, coverage, sources)?,
        };
        prepared.are_configured = self.pair.configured().is_some();
        for (pipeline, next_hops) in prepared.pipelines.iter_mut().zip(self.next_hops.into_iter().flatten()) {
            if !next_hops.is_empty() {
                Arc::make_mut(pipeline).resolve_next_hops(next_hops);
            }
        }
        Ok(prepared)
    }

    fn changes(&self) -> Changes<'_> {
        Changes::of([self.pair], self.question.sources)
    }

    fn narrow_to_port(&self, coverage: &mut Coverage, name: &str, prepared: &Prepared) -> Result<(), Error> {
        let Some(before) = self.pair.devices[0] else { return Ok(()) };
        let (port, tag) = find_arrival(before, &prepared.pipelines[0], name)?;
        let tagged = tag.map(|id| Test::masked(Field::VLAN, vlan::PRESENT | u128::from(id), vlan::PRESENT | vlan::ID));
        coverage.packets = std::mem::take(&mut coverage.packets).and_any([Match::all(tagged)]);
        coverage.ingress = Some(port);
        Ok(())
    }
}

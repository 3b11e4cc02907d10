//! Compares one pair of devices, or two networks that each stand as one.

mod restored;

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use samefate_hsa::{
    Comparison, Coverage, Detail, Difference, Doubt, Field, Match, Method, Place, Question, Shortcuts, Test,
    compare_by, vlan,
};

use super::changes::Changes;
use super::findings::Entry;
use super::intent::{Claims, Intent, Subject, Tally};
use super::narrator::Narrator;
use super::network::EndToEnd;
use super::prepare::{Prepared, prepare};
use super::stated::Stated;
use super::{DevicePair, Outcome, PortPair, hosts, lists};
use crate::device::{Model, NamedDevice, find_arrival};
use crate::error::Error;
use crate::notes::Note;
use crate::options::{Options, no_packets};
use crate::report::Verdict;
use crate::sources::Sources;
use crate::watch::{self, Counterexample};

const USUAL: Detail = Detail { causes: 12, rows: 4, matches: 1000 };
const FULL: Detail = Detail { causes: 500, rows: 100, matches: 100_000 };

/// For each side, the addresses of neighbours whose MACs are known, with those MACs.
pub(super) type NextHops = [Vec<(u32, u64)>; 2];

#[derive(Clone)]
pub(super) struct Job<'a> {
    pub devices: DevicePair<'a>,
    pub stated: Vec<Stated>,
    pub sources: &'a Sources<'a>,
    pub options: &'a Options,
    pub deadline: Option<Instant>,
    pub is_applied_to: bool,
    pub next_hops: NextHops,
    /// Takes the place of the devices.
    pub whole: Option<&'a EndToEnd<'a>>,
    pub intent: Option<&'a Intent>,
    /// A difference that it finds is one of the command's, with no link failed.
    pub is_decisive: bool,
}

impl<'a> Job<'a> {
    pub fn new(
        devices: DevicePair<'a>,
        stated: Vec<Stated>,
        sources: &'a Sources<'a>,
        options: &'a Options,
    ) -> Job<'a> {
        let (deadline, next_hops) = (options.deadline(), NextHops::default());
        Job {
            devices,
            stated,
            sources,
            options,
            deadline,
            is_applied_to: false,
            next_hops,
            whole: None,
            intent: None,
            is_decisive: true,
        }
    }

    /// That of the other side's device, if this side has none.
    pub fn name(&self, side: usize) -> &'a str {
        self.devices[side].or(self.devices[1 - side]).map_or("", |device| &device.name)
    }

    pub(super) fn run_as_captured(&self, coverage: &Coverage) -> Result<Outcome, Error> {
        let prepared = self.prepare(coverage)?;
        let coverage = &self.at_named_port(coverage, &prepared)?;
        let changes = self.whole.map_or_else(|| Changes::new(self.devices, self.sources), EndToEnd::changes);
        let pipelines = prepared.pipelines.each_ref().map(|pipeline| &**pipeline);
        let claims = self.intent.map(|it| it.claims(pipelines, self.device_names(), self.subject()));
        let claims: Claims = claims.transpose()?.unwrap_or_default();
        let meant = samefate_hsa::Intent { claims: &claims.claims, drafts: self.intent.is_some_and(|it| it.is_draft) };
        let detail = if self.options.all { FULL } else { USUAL };
        let name = |side: usize| self.name(side);
        let claimed = claims.changes.iter().filter_map(|&index| Some(self.intent?.changes.get(index)?.name.as_str()));
        let narrator = Narrator {
            names: [name(0), name(1)],
            pipelines,
            sources: self.sources,
            changes: &changes,
            claims: claimed.collect(),
        };
        let secure = |difference: &Difference| {
            watch::found(|| {
                let mut entry = narrator.entry(difference);
                if let Some(whole) = self.whole {
                    whole.place(&mut entry);
                }
                Some(counterexample(&entry))
            });
        };
        let method = Method { intent: meant, on_difference: self.is_decisive.then_some(&secure), ..Method::default() };
        let found = match self.compare(&prepared, coverage, (detail, method), &|place| changes.is_changed(place)) {
            Some(found) => found,
            None if prepared.pipelines.iter().all(|pipeline| pipeline.ports().next().is_none()) => {
                Comparison::default()
            }
            None => return Err(no_packets()),
        };

        // A warning that both sides have is given once, with its place after the change.
        let warnings = pipelines.into_iter().rev().flat_map(|pipeline| {
            pipeline.warnings().iter().filter(|it| self.options.acl.is_none() || lists::concerns(it, pipeline))
        });
        let warnings = warnings.unique_by(|warning| &warning.message).map(|warning| Note::of(warning, self.sources));
        let one_has_every_port = pipelines.iter().filter(|pipeline| pipeline.other_ports().is_some()).count() == 1;
        let unlisted =
            "one side has no port list, so it is taken to have only the ports that are paired or that its flows name";
        let pair =
            |([before, after], basis): ([String; 2], _)| PortPair { device: name(0).into(), before, after, basis };
        let loops = narrator.loops(&found).into_iter().map(|text| Note { kind: "loop".into(), text });
        Ok(Outcome {
            ports: prepared.names.iter().cloned().map(pair).collect(),
            differences: hosts::entries(&found.differences, &narrator, !self.options.all),
            undecided: found.undecided.iter().map(|undecided| narrator.open(undecided)).collect(),
            warnings: warnings.chain(prepared.warnings.clone()).chain(loops).collect(),
            notes: (prepared.assumptions.iter().cloned())
                .chain(one_has_every_port.then(|| Note::single(unlisted.into())))
                .collect(),
            unchanged: narrator
                .unchanged()
                .into_iter()
                .filter(|it| !it.is_setting || self.options.acl.is_none())
                .collect(),
            tally: self.intent.map(|it| Tally::of(it, &claims, &found.audits, &narrator)).unwrap_or_default(),
            excuses: self.excuses(found, prepared, coverage),
        })
    }

    fn subject(&self) -> Subject {
        let has_only_lists =
            |device: &&NamedDevice| matches!(&device.model, Model::Configured(it) if it.ports().is_empty());
        match self.whole {
            Some(_) => Subject::Network,
            None if self.options.acl.is_some() || self.devices.iter().flatten().all(has_only_lists) => Subject::Lists,
            None => Subject::Device,
        }
    }

    fn device_names(&self) -> [Vec<&'a str>; 2] {
        let own = || self.devices.map(|device| device.into_iter().map(|it| it.name.as_str()).collect());
        self.whole.map_or_else(own, EndToEnd::device_names)
    }

    pub fn prepare(&self, coverage: &Coverage) -> Result<Prepared, Error> {
        let mut prepared = match (self.whole, &self.options.acl) {
            (Some(whole), _) => whole.prepare(coverage),
            (_, Some(flag)) => lists::prepare(self.devices, flag, self.sources),
            _ => prepare(self.devices, &self.stated, coverage, self.sources),
        }?;
        for (pipeline, next_hops) in prepared.pipelines.iter_mut().zip(&self.next_hops).filter(|it| !it.1.is_empty()) {
            Arc::make_mut(pipeline).resolve_next_hops(next_hops);
        }
        Ok(prepared)
    }

    /// Narrows the coverage to the port that `--packets` names.
    fn at_named_port(&self, coverage: &Coverage, prepared: &Prepared) -> Result<Coverage, Error> {
        let mut coverage = coverage.clone();
        if let (Some(name), Some(whole)) = (self.options.split_packets()?.0, self.whole) {
            coverage.ingress = Some(whole.find_port(name).map_err(|error| error.at("--packets"))?);
        }
        if let (Some(name), Some(before)) = (self.options.split_packets()?.0, self.devices[0]) {
            let (port, tag) =
                find_arrival(before, &prepared.pipelines[0], name).map_err(|error| error.at("--packets"))?;
            let tagged =
                tag.map(|id| Test::masked(Field::VLAN, vlan::PRESENT | u128::from(id), vlan::PRESENT | vlan::ID));
            coverage.packets = coverage.packets.and_any([Match::all(tagged)]);
            coverage.ingress = Some(port);
        }
        Ok(coverage)
    }

    pub fn compare(
        &self,
        prepared: &Prepared,
        coverage: &Coverage,
        (detail, method): (Detail, Method),
        is_changed: &(dyn Fn(Place) -> bool + Sync),
    ) -> Option<Comparison> {
        let pipelines = prepared.pipelines.each_ref().map(|pipeline| &**pipeline);
        let (pairs, deadline) = (&prepared.pairs, self.deadline);
        let question = Question { pipelines, pairs, coverage, detail, is_changed, deadline };
        let shortcuts = match self.options {
            Options { no_shortcuts: true, .. } => Shortcuts::None,
            options if options.all || self.intent.is_some() => Shortcuts::Complete,
            _ => Shortcuts::Brief,
        };
        let mut found = compare_by(question, Method { shortcuts, ..method }).ok()?;
        found.undecided.retain(|open| match (&open.doubt, &prepared.strays) {
            (Doubt::Setting { source, .. }, Some(strays)) => source.place.is_some_and(|place| strays.contains(&place)),
            _ => true,
        });
        Some(found)
    }
}

pub(super) fn counterexample(entry: &Entry) -> Counterexample {
    let down: String = entry.failed.down.iter().map(|link| format!(" --down {link}")).collect();
    let kind = entry.kind_name.replace('-', " ");
    Counterexample {
        verdict: Verdict::Different,
        summary: format!("{kind}: --at {}:{} --packet {}{down}", entry.device, entry.in_port, entry.example),
        list: "differences",
        entry: serde_json::to_value(entry).unwrap_or_default(),
    }
}

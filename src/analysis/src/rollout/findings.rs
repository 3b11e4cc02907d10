//! What `rollout` reports.

use itertools::Itertools;
use samefate_hsa::{Detail, Space};
use samefate_network::journey::{Stopped, Trip};
use samefate_network::reach::Doubt;
use samefate_network::rollout::{self, Answer, Breach, Harm, Mix, Plan, Twins, Versions, Witness};
use samefate_network::topology::{DeviceId, Topology};
use serde::Serialize;

use crate::check::finding::{Finding, Line, Open};
use crate::error::Error;
use crate::prose::describe_briefly;
use crate::report::Verdict;
use crate::sources::Sources;
use crate::trip::{TripView, packet_text};

const DETAIL: Detail = Detail { causes: 1, rows: 4, matches: 0 };
/// Each needs its network built again.
const MAX_CONFLICTS: usize = 100;

#[derive(Serialize)]
pub(super) struct Findings {
    pub verdict: Verdict,
    pub order: Option<Vec<String>>,
    pub steps: Option<Vec<Vec<String>>>,
    /// One against which nothing was confirmed, where none is proved.
    pub unproved_order: Option<Vec<String>>,
    pub changed: Vec<Changed>,
    pub conflicts: Vec<Conflict>,
    pub examined: usize,
    pub undecided: Vec<Open>,
    pub assumptions: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Changed {
    pub device: String,
    pub change: &'static str,
}

#[derive(Default, Serialize)]
pub(super) struct Conflict {
    pub kind: &'static str,
    pub message: String,
    /// The end state that has it, if one does.
    pub state: Option<&'static str>,
    pub switched: Vec<String>,
    pub waiting: Vec<String>,
    /// All that were switched over in the replay.
    pub mix: Vec<String>,
    pub summary: Vec<String>,
    pub example: Option<String>,
    pub at: Option<String>,
    pub down: Vec<String>,
    pub path: Option<String>,
    pub before: Option<String>,
    pub after: Option<String>,
    pub related: Vec<Line>,
}

pub(super) struct Reporter<'a> {
    pub versions: &'a Versions,
    pub twins: &'a [Twins],
    pub sources: &'a Sources<'a>,
}

impl Reporter<'_> {
    /// `undecided` is what holds for every mix, so that neither an order nor a conflict between devices is sure.
    pub fn findings(
        &self,
        mut plan: Plan<Finding>,
        undecided: Vec<Open>,
        notes: Vec<String>,
    ) -> Result<Findings, Error> {
        let replaced = self.names(&self.versions.replaced);
        let assumption = "a router that a bridge replaces keeps its addresses and goes on announcing its routes";
        let mut all = Findings {
            verdict: Verdict::Inconclusive,
            order: None,
            steps: None,
            unproved_order: None,
            changed: self.versions.changed.iter().map(|&device| self.changed(device)).collect(),
            conflicts: vec![],
            examined: plan.examined,
            undecided,
            assumptions: Vec::from_iter(
                (!replaced.is_empty()).then(|| format!("{assumption}: {}", replaced.join(", "))),
            ),
            notes,
        };
        match plan.answer {
            Answer::Safe(steps) if all.undecided.is_empty() => {
                (all.verdict, all.order) = (Verdict::Holds, Some(self.names(steps.iter().flatten())));
                all.steps = Some(steps.iter().map(|step| self.names(step)).collect());
                let note = "a limit was reached while steps were being joined, so more may be safe together";
                all.notes.extend(plan.is_cut_short.then(|| note.into()));
            }
            Answer::Safe(steps) => all.unproved_order = Some(self.names(steps.iter().flatten())),
            Answer::Unproved(order, doubts) => {
                all.unproved_order = Some(self.names(&order));
                all.undecided.extend(doubts.iter().map(|doubt| self.open(doubt)));
            }
            Answer::Unsafe(conflicts) => {
                let count = conflicts.len();
                let note =
                    || format!("the proof rests on {count} conflicts, of which the first {MAX_CONFLICTS} are listed");
                all.notes.extend((count > MAX_CONFLICTS).then(note));
                all.conflicts =
                    conflicts.into_iter().take(MAX_CONFLICTS).map(|it| self.conflict(it, &mut plan.space)).collect();
                if all.undecided.is_empty() {
                    all.verdict = Verdict::Fails;
                }
            }
            Answer::Stopped(Stopped::Limit(why)) => all.undecided.push(Open { why, ..Open::default() }),
            Answer::Stopped(Stopped::Input(problem)) => return Err(self.sources.error(problem, "rollout")),
        }
        all.undecided = all
            .undecided
            .into_iter()
            .unique_by(|it| (it.why.clone(), it.device.clone(), it.line.text.clone()))
            .collect();
        Ok(all)
    }

    pub fn open(&self, doubt: &Doubt) -> Open {
        let (device, line) = (Some(self.versions.name(doubt.device).into()), Line::of(doubt.source, self.sources));
        Open { device, why: doubt.why.clone(), line, ..Open::default() }
    }

    fn names<'d>(&self, devices: impl IntoIterator<Item = &'d DeviceId>) -> Vec<String> {
        devices.into_iter().map(|&device| self.versions.name(device).into()).collect()
    }

    fn changed(&self, device: DeviceId) -> Changed {
        let change = match self.twins[device].ids {
            [None, _] => "added",
            [_, None] => "removed",
            _ if self.versions.replaced.contains(&device) => "replaced",
            _ => "changed",
        };
        Changed { device: self.versions.name(device).into(), change }
    }

    fn conflict(&self, conflict: rollout::Conflict<Finding>, space: &mut Space) -> Conflict {
        let rollout::Conflict { switched, waiting, mix, breach } = conflict;
        let state = if mix == self.versions.changed { Some("after") } else { mix.is_empty().then_some("before") };
        let shown = match breach {
            Breach::Promise(witness) => self.harm(&witness, &mix, space),
            Breach::Rule(Finding { kind, line, message, summary, example, at, down, path, mut related, .. }) => {
                related.push(line);
                Conflict { kind, message, summary, example, at, down, path, related, ..Conflict::default() }
            }
        };
        Conflict {
            state,
            switched: self.names(&switched),
            waiting: self.names(&waiting),
            mix: self.names(&mix),
            ..shown
        }
    }

    fn harm(&self, witness: &Witness, mix: &Mix, space: &mut Space) -> Conflict {
        let (kind, message) = match witness.harm {
            Harm::Loop => ("loop", "packets loop, which they do neither before nor after"),
            Harm::Lost => ("lost", "packets that are delivered before and after are lost"),
            Harm::Misdelivered => ("misdelivered", "packets leave where they do neither before nor after"),
            Harm::Leaked => ("leaked", "packets that are blocked before and after get through"),
        };
        let view = |trip: &Trip, topology: &Topology| {
            let input = trip.hops.first().map_or(&witness.example, |hop| &hop.header);
            TripView::of(trip, input, topology, self.sources)
        };
        let path = |trip: &TripView| format!("{}; {}", trip.path(), trip.endings.join("; "));
        let usual = |side: usize, mix: &Mix| {
            witness.usual[side].as_ref().map(|trip| path(&view(trip, self.versions.network(mix).topology())))
        };
        let network = self.versions.network(mix);
        let trip = view(&witness.trip, network.topology());
        let lines = trip.fate.because.iter().map(|step| Line::of(step.source, self.sources));
        // The example shows the harm even if a limit keeps its packets from being described.
        let described = witness.packets.and_then(|[packets, all]| space.describe(packets, all, DETAIL).ok());
        Conflict {
            kind,
            message: message.into(),
            summary: described.map(|packets| describe_briefly(&packets.descriptions, None)).unwrap_or_default(),
            example: Some(packet_text(&witness.example, &witness.framing)),
            at: Some(witness.from.name(network.topology())),
            path: Some(path(&trip)),
            before: usual(0, &Mix::new()),
            after: usual(1, &self.versions.changed),
            related: lines.filter(|line| line.file.is_some()).unique().collect(),
            ..Conflict::default()
        }
    }
}

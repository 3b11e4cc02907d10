//! Loops and black holes, as findings.

use std::collections::BTreeSet;

use itertools::Itertools;
use samefate_hsa::{Detail, Event, Source};
use samefate_network::Network;
use samefate_network::journey::Hop;
use samefate_network::limit::Stopped;
use samefate_network::reach::{BlackHole, Hazard, Survey};
use samefate_network::topology::{DeviceId, Down, Topology};

use super::finding::{Finding, FindingKind, Findings, Undecided, Witness};
use crate::error::Error;
use crate::options::Severity;
use crate::prose::describe_briefly;
use crate::quote::Quote;
use crate::reach::example::packet_text;
use crate::sources::Sources;
use crate::trip::stopped;

pub(super) const DETAIL: Detail = Detail { causes: 1, rows: 4, matches: 0 };

struct Reporter<'a> {
    survey: Survey<'a>,
    network: &'a Network,
    topology: &'a Topology,
    sources: &'a Sources<'a>,
}

/// Looks at the network with every link up.
pub(super) fn find(network: &Network, sources: &Sources) -> Result<Findings, Error> {
    let state = network.state(Down::default(), false);
    let reporter = |survey| Reporter { survey, network, topology: network.topology(), sources };
    let found = Survey::new(&state).and_then(|survey| {
        let mut loops = vec![];
        let mut found = reporter(survey).report(&mut loops)?;
        reporter(Survey::of_tagged(&state)?).add_loops(&mut found, &mut loops)?;
        Ok(found)
    });
    found.or_else(|why| match stopped(why, sources, "check") {
        limit if limit.is_limit() => {
            let why = format!("loops and black holes are not known: {limit}");
            Ok(Findings { undecided: vec![Undecided { why, ..Undecided::default() }], ..Findings::default() })
        }
        bad_input => Err(bad_input),
    })
}

/// The route or the flow that a hop took last.
fn forwarding_line(hop: &Hop) -> Source {
    let steps = hop.fate.steps.iter().rev().filter(|step| step.source.place.is_some());
    let forwards =
        |event| matches!(event, Event::Lookup(stage, _) if hop.lowered.pipeline.stage(stage).is_forwarding_table);
    steps.clone().find(|step| forwards(step.event)).or(steps.clone().next()).map(|step| step.source).unwrap_or_default()
}

impl Reporter<'_> {
    fn report(mut self, loops: &mut Vec<BTreeSet<DeviceId>>) -> Result<Findings, Stopped> {
        let mut found = Findings::default();
        for hole in self.survey.black_holes()? {
            found.findings.push(self.black_hole(&hole));
        }
        self.add_loops(&mut found, loops)?;
        // A lone router can neither loop nor be sent anything.
        let can_come_to_harm =
            self.topology.nodes.len() > 1 || self.topology.nodes.iter().any(|node| node.is_programmed);
        let doubts = self.survey.doubts();
        if let Some(first) = doubts.first()
            && can_come_to_harm
        {
            let place = Quote::of(first.source, self.sources).location().unwrap_or(self.name(first.device).into());
            let others = doubts.iter().map(|doubt| doubt.source).unique().count() - 1;
            let others = if others == 0 { String::new() } else { format!(" and {others} more") };
            found.notes.push(format!("{place}{others}: loops and black holes past this are not known: {}", first.why));
        }
        Ok(found)
    }

    /// Adds a finding for each set of devices that packets circle between, unless it has one already.
    fn add_loops(&mut self, found: &mut Findings, reported: &mut Vec<BTreeSet<DeviceId>>) -> Result<(), Stopped> {
        for (devices, hazard) in self.survey.loops()? {
            if !reported.contains(&devices) {
                found.findings.push(self.forwarding_loop(&devices, &hazard));
                reported.push(devices);
            }
        }
        if self.survey.is_partial && found.undecided.is_empty() {
            let why = "there may be more loops or black holes: they were too many, or a replay did not confirm one";
            found.undecided.push(Undecided { why: why.into(), ..Undecided::default() });
        }
        Ok(())
    }

    fn name(&self, device: DeviceId) -> &str {
        &self.topology.nodes[device].name
    }

    fn forwarding_loop(&mut self, devices: &BTreeSet<DeviceId>, hazard: &Hazard) -> Finding {
        let hops = hazard.trip.hops.iter().rev().filter(|hop| devices.contains(&hop.at.device));
        let hops = hops.unique_by(|hop| hop.at.device).sorted_by_key(|hop| hop.at.device);
        let mut lines = hops.map(|hop| Quote::of(forwarding_line(hop), self.sources));
        let names = devices.iter().map(|&device| self.name(device)).collect_vec();
        let message = match &names[..] {
            [others @ .., last] if !others.is_empty() => {
                format!("packets circle between {} and {last}", others.join(", "))
            }
            _ => format!("packets circle within {}", names.concat()),
        };
        let device = names.first().copied().unwrap_or_default();
        let finding =
            Finding::new(FindingKind::Loop, Severity::Error, device, lines.next().unwrap_or_default(), message);
        let related = lines.filter(|line| line.file.is_some()).collect();
        self.with_example(Finding { related, ..finding }, hazard)
    }

    fn black_hole(&mut self, hole: &BlackHole) -> Finding {
        let (sender, receiver) = (self.name(hole.sender), self.name(hole.receiver));
        let is_programmed = self.topology.nodes[hole.receiver].is_programmed;
        let lacking = if is_programmed { "flow" } else { "route" };
        let has_capture = |device| self.network.capture(device).is_some();
        // The sender's table is from the live network, which may give the receiver routes that its config doesn't.
        let lacks_capture = has_capture(hole.sender) && !has_capture(hole.receiver) && !is_programmed;
        let severity = if hole.is_expected_to_arrive && !lacks_capture { Severity::Warning } else { Severity::Note };
        let how = if hole.is_expected_to_arrive { "" } else { " by default" };
        let advice = if lacks_capture { " in its config; add its route table" } else { "" };
        let message = format!("{sender} sends packets to {receiver}{how}, which has no {lacking} for them{advice}");
        let hop = hole.hazard.trip.hops.iter().rev().find(|hop| hop.at.device == hole.sender);
        let line = hop.map(|hop| Quote::of(forwarding_line(hop), self.sources)).unwrap_or_default();
        self.with_example(Finding::new(FindingKind::BlackHole, severity, sender, line, message), &hole.hazard)
    }

    fn with_example(&mut self, finding: Finding, hazard: &Hazard) -> Finding {
        let packets = self.survey.sets.space.describe(hazard.packets, self.survey.sent, DETAIL);
        let devices = hazard.trip.hops.iter().map(|hop| hop.at).chain(hazard.trip.loops_at);
        Finding {
            // The example shows the hazard even if a limit keeps its packets from being described.
            summary: packets.map(|packets| describe_briefly(&packets.descriptions, None)).unwrap_or_default(),
            example: Some(packet_text(&hazard.example, &hazard.framing, hazard.trip.passes_stateful_device())),
            witness: Some(Witness::new(&hazard.example, &hazard.framing, Some(hazard.from), Down::default())),
            at: Some(hazard.from.name(self.topology)),
            path: Some(devices.map(|end| self.name(end.device)).dedup().join(" -> ")),
            ..finding
        }
    }
}

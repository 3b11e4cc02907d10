//! Entries and flows that never decide a packet, and flows that tie.

use std::collections::HashSet;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_hsa::{Contest, Exhausted, Field, FieldSet, Header, Hidden, Match, Pipeline, Place, Stage, Tie};
use samefate_openflow::{format_packet, possible_states};

use super::Found;
use super::finding::{Finding, Line, Open};
use crate::options::Severity;
use crate::page::counted;
use crate::sources::Sources;

/// What ends the name of a table's second lookup, which a conjunction makes.
const SECOND_LOOKUP: &str = " with conj_id";

struct Examined<'a> {
    stage: &'a Stage,
    /// The lines that decide some packet.
    live: Vec<Place>,
    hidden: Vec<Hidden>,
    ties: Vec<Tie>,
}

struct Reporter<'a> {
    device: &'a str,
    sources: &'a Sources<'a>,
    /// "entry" or "flow".
    noun: &'static str,
}

pub(super) fn of_lists(device: &str, lists: &Pipeline, sources: &Sources) -> Found {
    Reporter { device, sources, noun: "entry" }.report(samefate_ios::list_stages(lists).collect())
}

pub(super) fn of_flows(device: &str, switch: &Pipeline, sources: &Sources) -> Found {
    let tables = switch.stages().iter().filter(|stage| stage.forwards() || stage.name.ends_with(SECOND_LOOKUP));
    Reporter { device, sources, noun: "flow" }.report(tables.map(|stage| (stage, possible_states())).collect())
}

fn examine<'a>(stage: &'a Stage, within: &Match) -> Result<Examined<'a>, Exhausted> {
    let mut contest = Contest::new(stage, within)?;
    let hidden = contest.hidden()?;
    let ties = if stage.forwards() { contest.ties()? } else { vec![] };
    let dead: HashSet<Place> = hidden.iter().map(|it| it.place).collect();
    let live = contest.places().filter(|place| !dead.contains(place)).collect();
    Ok(Examined { stage, live, hidden, ties })
}

impl Reporter<'_> {
    fn report(&self, stages: Vec<(&Stage, Match)>) -> Found {
        let examined: Vec<_> =
            stages.par_iter().map(|(stage, within)| examine(stage, within).map_err(|_| *stage)).collect();
        let (whole, cut_short): (Vec<Examined>, Vec<&Stage>) = examined.into_iter().partition_result();
        // A flow can be in both lookups of a table.
        let mut live: HashSet<Place> = whole.iter().flat_map(|it| &it.live).copied().collect();
        live.extend(cut_short.iter().flat_map(|stage| &stage.rules).filter_map(|rule| rule.source.place));
        let hidden = whole.iter().flat_map(|it| it.hidden.iter().map(|hidden| (it.stage, hidden)));
        let hidden = hidden.filter(|it| !live.contains(&it.1.place)).unique_by(|it| it.1.place);
        let ties = whole.iter().flat_map(|it| it.ties.iter().map(|tie| (it.stage, tie))).unique_by(|it| &it.1.places);
        let dead_lines = hidden.map(|(stage, hidden)| self.dead_line(stage, hidden));
        let open = |stage: &&Stage| Open {
            device: Some(self.device.into()),
            why: format!("{} outgrew the limit on diagrams, so its dead lines are not known", stage.name),
            ..Open::default()
        };
        Found {
            findings: dead_lines.chain(ties.filter_map(|(stage, tie)| self.ambiguity(stage, tie))).collect(),
            undecided: cut_short.iter().map(open).collect(),
            notes: vec![],
        }
    }

    fn dead_line(&self, stage: &Stage, hidden: &Hidden) -> Finding {
        let subject = format!("this {} of {}", self.noun, stage.name.trim_end_matches(SECOND_LOOKUP));
        let takers = match &hidden.by[..] {
            [only] => format!("line {} takes", only.line),
            all => format!("{} take", counted(all.len(), "other line")),
        };
        let is_overruled = hidden.is_overruled && !hidden.by.iter().all(|&by| self.act_alike(hidden.place, by));
        let effect = match (is_overruled, hidden.by.len()) {
            (false, _) => "to the same effect",
            (true, 1) => "to another effect",
            (true, _) => "some to another effect",
        };
        let message = match (hidden.by.is_empty(), hidden.gets_later_fragments) {
            (true, _) => format!("no packet can match {subject}"),
            (_, true) => format!("only later fragments reach {subject}: {takers} its other packets first, {effect}"),
            (_, false) => format!("no packet reaches {subject}: {takers} them first, {effect}"),
        };
        let severity = if is_overruled || hidden.by.is_empty() { Severity::Warning } else { Severity::Note };
        let finding = Finding::new("dead-line", severity, self.device, Line::at(hidden.place, self.sources), message);
        Finding { example: hidden.example.as_ref().map(example_text), related: self.lines(&hidden.by), ..finding }
    }

    fn ambiguity(&self, stage: &Stage, tie: &Tie) -> Option<Finding> {
        let (&first, others) = tie.places.split_first()?;
        let others = others.iter().copied().filter(|&other| !self.act_alike(first, other)).collect_vec();
        let message = format!(
            "this flow of {} and line {} have one priority, match the same packet and act differently, so either may win",
            stage.name,
            others.first()?.line
        );
        let finding =
            Finding::new("ambiguous-flow", Severity::Warning, self.device, Line::at(first, self.sources), message);
        Some(Finding { example: Some(example_text(&tie.example)), related: self.lines(&others), ..finding })
    }

    /// Flows with the same actions get different programs if they are opaque, or are for different protocols.
    fn act_alike(&self, a: Place, b: Place) -> bool {
        let actions = |place| self.sources.text_at(place).split_once("actions=").map(|it| it.1.trim());
        actions(a).is_some() && actions(a) == actions(b)
    }

    fn lines(&self, places: &[Place]) -> Vec<Line> {
        places.iter().map(|&place| Line::at(place, self.sources)).collect()
    }
}

/// As the list or table sees it, which may be after a rewrite.
fn example_text(header: &Header) -> String {
    let packet = format_packet(header, FieldSet::default());
    match header.get(Field::IN_PORT) {
        0 => packet,
        port => format!("{packet},in_port={port}"),
    }
}

//! Entries and flows that never decide a packet, and flows that tie.

use std::collections::HashSet;
use std::iter::repeat;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_device::translator::Datapath;
use samefate_hsa::syntax::format_packet;
use samefate_hsa::{Contest, Exhausted, Field, FieldSet, Header, Hidden, Match, Place, Stage, Tie};
use samefate_network::topology::Down;

use super::finding::{Finding, FindingKind, Findings, Undecided, Witness};
use crate::device::NamedDevice;
use crate::options::Severity;
use crate::quote::Quote;
use crate::sources::Sources;
use crate::text::counted;

/// One stage of an access list or of a flow table.
struct Table<'a> {
    stage: &'a Stage,
    name: &'a str,
    /// The packets that can meet it.
    within: Match,
}

struct Examined<'a> {
    table: &'a Table<'a>,
    /// The lines that decide some packet.
    live: Vec<Place>,
    hidden: Vec<Hidden>,
    ties: Vec<Tie>,
}

struct Reporter<'a> {
    device: &'a NamedDevice<'a>,
    sources: &'a Sources<'a>,
    /// Either "entry" or "flow".
    noun: &'static str,
}

pub(super) fn of_lists(device: &NamedDevice, lists: Vec<(&Stage, Match)>, sources: &Sources) -> Findings {
    let tables = lists.into_iter().map(|(stage, within)| Table { stage, name: &stage.name, within });
    Reporter { device, sources, noun: "entry" }.report(&tables.collect_vec())
}

pub(super) fn of_flows(device: &NamedDevice, switch: &Datapath, sources: &Sources) -> Findings {
    let tables = switch.flow_tables().map(|(stage, name)| Table { stage, name, within: switch.possible_states() });
    Reporter { device, sources, noun: "flow" }.report(&tables.collect_vec())
}

fn examine<'a>(table @ Table { stage, within, .. }: &'a Table) -> Result<Examined<'a>, Exhausted> {
    let mut contest = Contest::new(stage, within)?;
    let hidden = contest.hidden()?;
    let ties = if stage.is_forwarding_table { contest.ties()? } else { vec![] };
    let dead: HashSet<Place> = hidden.iter().map(|hidden| hidden.place).collect();
    let live = contest.places().filter(|place| !dead.contains(place)).collect();
    Ok(Examined { table, live, hidden, ties })
}

impl Reporter<'_> {
    fn report(&self, tables: &[Table]) -> Findings {
        let examined: Vec<_> = tables.par_iter().map(|table| examine(table).map_err(|_| table.stage)).collect();
        let (whole, cut_short): (Vec<Examined>, Vec<&Stage>) = examined.into_iter().partition_result();
        // A flow can be in both lookups of a table.
        let mut live: HashSet<Place> = whole.iter().flat_map(|examined| &examined.live).copied().collect();
        live.extend(cut_short.iter().flat_map(|stage| &stage.rules).filter_map(|rule| rule.source.place));
        let hidden = whole.iter().flat_map(|examined| repeat(examined.table).zip(&examined.hidden));
        let hidden = hidden.filter(|(_, hidden)| !live.contains(&hidden.place)).unique_by(|(_, hidden)| hidden.place);
        let ties = whole.iter().flat_map(|examined| repeat(examined.table.stage).zip(&examined.ties));
        let ties = ties.unique_by(|(_, tie)| &tie.places);
        let dead_lines = hidden.map(|(table, hidden)| self.dead_line(table, hidden));
        let open = |stage: &&Stage| Undecided {
            device: Some(self.device.name.clone()),
            why: format!("{} outgrew the limit on diagrams, so its dead lines are not known", stage.name),
            ..Undecided::default()
        };
        Findings {
            findings: dead_lines.chain(ties.filter_map(|(stage, tie)| self.ambiguity(stage, tie))).collect(),
            undecided: cut_short.iter().map(open).collect(),
            notes: vec![],
        }
    }

    fn dead_line(&self, table: &Table, hidden: &Hidden) -> Finding {
        let subject = format!("this {} of {}", self.noun, table.name);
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
        let finding = self.warn(FindingKind::DeadLine, hidden.place, message, hidden.example.as_ref(), &hidden.by);
        Finding { severity, ..finding }
    }

    fn ambiguity(&self, stage: &Stage, tie: &Tie) -> Option<Finding> {
        let (&first, others) = tie.places.split_first()?;
        let others = others.iter().copied().filter(|&other| !self.act_alike(first, other)).collect_vec();
        let message = format!(
            "this flow of {} and line {} have one priority, match the same packet and act differently, so either may win",
            stage.name,
            others.first()?.line
        );
        Some(self.warn(FindingKind::AmbiguousFlow, first, message, Some(&tie.example), &others))
    }

    /// Flows with the same actions get different programs if they are opaque, or are for different protocols.
    fn act_alike(&self, a: Place, b: Place) -> bool {
        self.device.translator().same_actions(self.sources.text_at(a), self.sources.text_at(b))
    }

    /// A warning about the line `at`, whose packets the lines `by` match too.
    fn warn(&self, kind: FindingKind, at: Place, message: String, example: Option<&Header>, by: &[Place]) -> Finding {
        Finding {
            example: example.map(example_text),
            witness: example.map(|header| Witness::new(header, &[], None, Down::default())),
            related: by.iter().map(|&place| Quote::at(place, self.sources)).collect(),
            ..Finding::new(kind, Severity::Warning, &self.device.name, Quote::at(at, self.sources), message)
        }
    }
}

/// Prints the packet as the list or table sees it, which may be after a rewrite.
fn example_text(header: &Header) -> String {
    let packet = format_packet(header, FieldSet::default());
    match header.get(Field::IN_PORT) {
        0 => packet,
        port => format!("{packet},in_port={port}"),
    }
}

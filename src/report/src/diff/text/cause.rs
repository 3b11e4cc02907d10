//! One cause in the report: its packets, an example, and the lines that each side meets.

use anstyle::Style;
use itertools::Itertools;
use samefate_analysis::diff::{Difference, FailedLinks, SIDES};
use samefate_analysis::fate::StepView;
use samefate_analysis::text::{counted, shell_word};

use super::writer::{MAX_LINES, MAX_PORTS_DESCRIBED, Writer};
use crate::diff::causes::CauseGroup;
use crate::diff::view::{UNLISTED_PORTS, UPPER_BOUND, down_flags};
use crate::page::{BOLD, CYAN, DIM, GREEN, PLAIN, RED, labelled};

/// The limit for a difference that a word of `--ignore` covers.
const MAX_ROUTINE_LINES: usize = 3;
const MAX_FATES: usize = 3;
const MAX_STEPS: usize = 2;
const MAX_SUSPECTS: usize = 4;
/// How a changed line of each side is marked.
const MARKS: [(Style, &str); 2] = [(RED, "- "), (GREEN, "+ ")];

impl Writer<'_> {
    pub(super) fn cause(&mut self, number: usize, cause: &CauseGroup) {
        let (view, first) = (self.view, cause.differences[0]);
        let word = cause.ignorable_as().map(|word| format!("  [{word}]")).unwrap_or_default();
        let names_device = view.answer.compared.has_several_devices && !view.answer.end_to_end;
        let device = if names_device { format!("{}: ", first.device) } else { String::new() };
        self.page.line(&[(BOLD, &format!("{number}. {device}{}", first.cause)), (DIM, &word)]);
        self.down(&first.failed);
        self.suspects(&first.suspects);
        self.packets(cause);
        first.given.iter().for_each(|given| self.page.item("if", &[(PLAIN, given)]));

        let mut after = String::new();
        if let Some(port) = &first.after_port {
            let port = if names_device { view.port(&first.device, port) } else { port.clone() };
            after += &format!(" --at {}", shell_word(&port));
        }
        let FailedLinks { down_before, down_after, .. } = &first.failed;
        if down_after != down_before {
            after += &if down_after.is_empty() { " no --down".into() } else { down_flags(down_after) };
        }
        let remark = if after.is_empty() { after } else { format!("  (after:{after})") };
        self.example(&view.example(&first.device, &first.in_port, &first.example, down_before), &remark);
        self.fates(0, first);
        self.fates(1, first);
        let repeats = cause.repeats().map(|(lead, names)| format!("{lead} {}", self.first_few(&names))).collect_vec();
        self.page.items("likewise", repeats);
    }

    fn packets(&mut self, cause: &CauseGroup) {
        let (view, first) = (self.view, cause.differences[0]);
        let ports_by_packets = view.ports_by_packets(&cause.differences, |difference| match difference {
            Difference { on_unlisted_ports: true, .. } => UNLISTED_PORTS.into(),
            Difference { device, in_port, .. } if view.answer.end_to_end => view.port(device, in_port),
            Difference { in_port, .. } => in_port.clone(),
        });
        let described = view.rendering.cap(MAX_PORTS_DESCRIBED);
        for (label, (lines, ports)) in labelled("packets", ports_by_packets.iter().take(described)) {
            let ports = self.first_few(&ports.iter().unique().cloned().collect_vec());
            let ports = if view.is_of_lists { String::new() } else { format!("in on {ports}: ") };
            self.page.item(label, &[(BOLD, &ports), (PLAIN, lines.first().map_or("", String::as_str))]);
            let shown = view.head(lines, if cause.ignorable_as().is_some() { MAX_ROUTINE_LINES } else { MAX_LINES });
            for (line, nth) in shown.iter().zip(1..).skip(1) {
                let lead = if line.starts_with(' ') { "" } else { "  and " };
                let cut = if nth == shown.len() && nth < lines.len() { " ... (--all goes on)" } else { "" };
                self.page.item("", &[(PLAIN, lead), (PLAIN, line), (DIM, cut)]);
            }
        }
        if described < ports_by_packets.len() {
            let ports = self.first_few(&ports_by_packets.into_values().skip(described).concat());
            self.page.item("", &[(PLAIN, &format!("and others in on {ports}")), (DIM, " (--all describes them)")]);
        }
        if let Some(folded) = &first.folded {
            let more = format!("and the other hosts' packets, in on {}", counted(folded.in_ports.len(), "port"));
            self.page.item("", &[(PLAIN, &more), (DIM, " (--all tells them apart)")]);
        }
        if first.upper_bound {
            self.page.item("", &[(PLAIN, UPPER_BOUND)]);
        }
    }

    fn suspects(&mut self, suspects: &[StepView]) {
        let shown = self.view.head(suspects, MAX_SUSPECTS);
        for (label, step) in labelled("changed", shown) {
            let (place, text) = step.place_and_text();
            let mark = MARKS[self.view.answer.side_of(step).unwrap_or(1)];
            self.page.item(label, &[mark, (CYAN, &place), (PLAIN, "  "), (mark.0, &self.shortened(&text))]);
        }
        self.page.more(suspects.len() - shown.len(), "more changed line");
    }

    /// Writes what becomes of the example on one side, and the lines that say most about why.
    pub(super) fn fates(&mut self, side: usize, difference: &Difference) {
        let (view, fates) = (self.view, difference.fates(side));
        let shown = view.head(fates, MAX_FATES);
        let lines = shown.iter().enumerate().flat_map(|(nth, fate)| {
            labelled(if nth > 0 { "or " } else { "" }, view.fate_lines(fate))
                .map(|(lead, line)| format!("{lead}{line}"))
        });
        for (label, line) in labelled(SIDES[side], lines) {
            self.page.item(label, &[(BOLD, &line)]);
        }
        self.page.more(fates.len() - shown.len(), "more fate");

        // What is blamed and what changed always shows. Then comes the step that drops, then those that say most.
        let is_changed = |step: &StepView| difference.changed.iter().any(|changed| changed.source == step.source);
        let met = fates.iter().flat_map(|fate| &fate.steps).unique_by(|step| step.source).collect_vec();
        let is_dropped = fates.iter().any(|fate| fate.outputs.is_empty());
        // The heading of a routine difference says most of why.
        let is_routine = difference.ignorable_as.is_some() && difference.blamed_step.is_none() && !is_dropped;
        let room = view.rendering.cap(if is_routine { 1 } else { MAX_STEPS });
        let room = room.max(met.iter().filter(|step| is_changed(step)).count().min(2 * MAX_STEPS));
        let rank = |&at: &usize| {
            (difference.blames(met[at]), is_changed(met[at]), is_dropped && at + 1 == met.len(), met[at].weight, at)
        };
        let kept = (0..met.len()).sorted_by_key(rank).rev().take(room).sorted().map(|at| (met[at], ""));
        let is_met = |step: &StepView| met.iter().any(|met| met.source.place == step.source.place);
        let passed_by =
            difference.changed.iter().filter(|step| view.answer.side_of(step) == Some(side) && !is_met(step));
        for (step, remark) in kept.chain(passed_by.map(|step| (step, "  (not met)"))) {
            let (place, text) = step.place_and_text();
            let mark = if is_changed(step) { MARKS[side] } else { (PLAIN, "  ") };
            let gap = if place.is_empty() { "" } else { "  " };
            self.page.item("", &[mark, (CYAN, &place), (PLAIN, gap), (mark.0, &self.shortened(&text)), (DIM, remark)]);
        }
    }
}

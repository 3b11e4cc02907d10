//! One cause in the report: its packets, an example, and the lines that each side meets.

use anstyle::Style;
use itertools::Itertools;
use samefate_analysis::diff::{Difference, FailedLinks, SIDES};
use samefate_analysis::fate::StepView;
use samefate_analysis::text::{counted, shell_word};

use super::writer::{MAX_LINES, MAX_PORTS_DESCRIBED, Writer};
use crate::diff::causes::CauseGroup;
use crate::diff::session;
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
        let earlier = first.session.iter().map(|earlier| (&earlier.packet, &earlier.after_port));
        let earlier =
            earlier.map(|(packet, after)| (packet.device.as_ref().unwrap_or(&first.device), &packet.in_port, after));
        let ports = earlier.chain([(&first.device, &first.in_port, &first.after_port)]).collect_vec();
        if ports.iter().any(|(.., after_port)| after_port.is_some()) {
            for (device, port, after_port) in ports {
                let port = match after_port {
                    Some(port) if !names_device => port.clone(),
                    _ => view.port(device, after_port.as_ref().unwrap_or(port)),
                };
                after += &format!(" --at {}", shell_word(&port));
            }
        }
        let FailedLinks { down_before, down_after, .. } = &first.failed;
        if down_after != down_before {
            after += &if down_after.is_empty() { " no --down".into() } else { down_flags(down_after) };
        }
        let remark = if after.is_empty() { after } else { format!("  (after:{after})") };
        self.session(first);
        self.example(&view.replay(first), &remark);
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
        let described = self.most(MAX_PORTS_DESCRIBED, 1);
        for (label, (lines, ports)) in labelled("packets", ports_by_packets.iter().take(described)) {
            let ports = self.first_few(&ports.iter().unique().cloned().collect_vec());
            let ports = if view.is_of_lists { String::new() } else { format!("in on {ports}: ") };
            self.page.item(label, &[(BOLD, &ports), (PLAIN, lines.first().map_or("", String::as_str))]);
            let shown = view.head(
                lines,
                self.most(
                    if cause.ignorable_as().is_some() { MAX_ROUTINE_LINES } else { MAX_LINES },
                    MAX_ROUTINE_LINES,
                ),
            );
            for (line, nth) in shown.iter().zip(1..).skip(1) {
                let lead = if line.starts_with(' ') { "" } else { "  and " };
                let cut = if nth == shown.len() && nth < lines.len() { " ... (--all goes on)" } else { "" };
                self.page.item("", &[(PLAIN, lead), (PLAIN, line), (DIM, cut)]);
            }
        }
        if described < ports_by_packets.len() {
            let ports =
                self.first_few(&ports_by_packets.into_values().skip(described).flatten().unique().collect_vec());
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

    /// Writes the numbered packets, and under each but the last, what the sides do with it and by which lines.
    pub(super) fn session(&mut self, difference: &Difference) {
        if difference.session.is_empty() {
            return;
        }
        let view = self.view;
        for (label, (index, exchange)) in labelled("session", session::exchanges(view, difference).iter().enumerate()) {
            if index == difference.session.len() {
                return self
                    .page
                    .item(label, &[(BOLD, &session::heading(index, exchange)), (DIM, "  (the one that differs)")]);
            }
            self.page.item(label, &[(BOLD, &session::heading(index, exchange))]);
            let outlines = session::outlines(view, exchange);
            let lines = [0, 1].map(|side| session::state_lines(view, difference, index, side));
            let quoted = |side: usize| lines[side].iter().map(|step| step.place_and_text());
            let are_alike = outlines[0] == outlines[1] && quoted(0).eq(quoted(1));
            let labels = if are_alike { &["both"][..] } else { &SIDES };
            for (side, label) in labels.iter().enumerate() {
                self.page.item("", &[(DIM, &format!("   {label:<7} ")), (PLAIN, &outlines[side])]);
                lines[side].iter().for_each(|step| self.step("   ", difference, side, step, ""));
            }
        }
    }

    fn step(&mut self, indent: &str, difference: &Difference, side: usize, step: &StepView, remark: &str) {
        let (place, text) = step.place_and_text();
        let mark = if difference.is_changed(step) { MARKS[side] } else { (PLAIN, "  ") };
        let others = difference.changed.iter().filter(|other| self.view.answer.side_of(other) == Some(1 - side));
        let others = others.filter(|_| difference.is_changed(step)).filter_map(|other| other.text.as_deref());
        let shared = others.map(|other| text.chars().zip(other.chars()).take_while(|(a, b)| a == b).count()).max();
        let (gap, text) = (if place.is_empty() { "" } else { "  " }, self.shortened_around(&text, shared.unwrap_or(0)));
        self.page.item("", &[(PLAIN, indent), mark, (CYAN, &place), (PLAIN, gap), (mark.0, &text), (DIM, remark)]);
    }

    fn suspects(&mut self, suspects: &[StepView]) {
        let shown = self.view.head(suspects, self.most(MAX_SUSPECTS, 2));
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
        let (shown, copies) = (view.head(fates, self.most(MAX_FATES, 2)), self.most(usize::MAX, 2));
        let lines = shown.iter().enumerate().flat_map(|(nth, fate)| {
            let mut lines = view.fate_lines(fate);
            if lines.len() > copies && fate.unknown.is_none() && !fate.local && !fate.controller {
                let hidden = lines.drain(copies..).count();
                lines[copies - 1] += &format!(" (and {})", counted(hidden, "more line"));
            }
            labelled(if nth > 0 { "or " } else { "" }, lines).map(|(lead, line)| format!("{lead}{line}"))
        });
        for (label, line) in labelled(SIDES[side], lines) {
            self.page.item(label, &[(BOLD, &line)]);
        }
        self.page.more(fates.len() - shown.len(), "more fate");
        session::found(fates).iter().for_each(|found| self.page.item("", &[(PLAIN, found)]));

        // What is blamed and what changed always shows. Then comes the step that drops, then those that say most.
        let is_changed = |step: &StepView| difference.is_changed(step);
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
        let is_met = |step: &StepView| {
            met.iter().any(|met| met.source.place == step.source.place) || difference.is_met_earlier(step)
        };
        let passed_by =
            difference.changed.iter().filter(|step| view.answer.side_of(step) == Some(side) && !is_met(step));
        for (step, remark) in kept.chain(passed_by.map(|step| (step, "  (not met)"))) {
            self.step("", difference, side, step, remark);
        }
    }
}

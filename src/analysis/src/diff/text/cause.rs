//! One cause in the report: its packets, an example, and the lines that each side meets.

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_hsa::Cause;

use super::{MAX_LINES, MAX_PORTS_DESCRIBED, Writer, down_flags, labels};
use crate::diff::causes::Alike;
use crate::diff::findings::Entry;
use crate::fate::{FateView, StepView};
use crate::page::{BOLD, CYAN, DIM, GREEN, PLAIN, RED, counted, shell_word};

/// For a difference that a word of `--ignore` covers.
const MAX_ROUTINE_LINES: usize = 3;
const MAX_FATES: usize = 3;
const MAX_STEPS: usize = 2;
const MAX_SUSPECTS: usize = 4;

impl Writer<'_> {
    pub(super) fn cause(&mut self, number: usize, entries: &[&Entry]) {
        let first = entries[0];
        let word = entries.iter().map(|entry| entry.ignorable_as).all_equal_value().ok().flatten();
        let word = word.map(|word| format!("  [{word}]")).unwrap_or_default();
        let is_one_device = self.is_network && !self.options.end_to_end;
        let device = if is_one_device { format!("{}: ", first.device) } else { String::new() };
        self.page.line(&[(BOLD, &format!("{number}. {device}{}", first.title)), (DIM, &word)]);
        self.down(&first.failed);
        self.suspects(&first.suspects);

        let mut alike: IndexMap<&[String], Vec<String>> = IndexMap::new();
        for entry in entries {
            let lines = if self.options.all { &entry.summary } else { &entry.brief };
            alike.entry(lines).or_default().push(if entry.on_unlisted_ports {
                "any other port".into()
            } else if self.options.end_to_end {
                self.port(&entry.device, &entry.in_port)
            } else {
                entry.in_port.clone()
            });
        }
        let described = alike.len().min(self.options.cap(MAX_PORTS_DESCRIBED));
        for ((summary, ports), label) in alike.iter().take(described).zip(labels("packets")) {
            let ports = match self.options.acl {
                Some(_) => String::new(),
                None => format!("in on {}: ", self.first_few(ports.iter().unique().cloned().collect())),
            };
            self.page.item(label, &[(BOLD, &ports), (PLAIN, summary.first().map_or("", String::as_str))]);
            let shown =
                summary.len().min(self.options.cap(if word.is_empty() { MAX_LINES } else { MAX_ROUTINE_LINES }));
            for (line, nth) in summary[..shown].iter().zip(1..).skip(1) {
                let lead = if line.starts_with(' ') { "" } else { "  and " };
                let cut = if nth == shown && shown < summary.len() { " ... (--all goes on)" } else { "" };
                self.page.item("", &[(PLAIN, lead), (PLAIN, line), (DIM, cut)]);
            }
        }
        if described < alike.len() {
            let ports = self.first_few(alike.into_values().skip(described).flatten().collect());
            self.page.item("", &[(PLAIN, &format!("and others in on {ports}")), (DIM, " (--all describes them)")]);
        }
        if let Some(folded) = &first.folded {
            let more = format!("and the other hosts' packets, in on {}", counted(folded.in_ports.len(), "port"));
            self.page.item("", &[(PLAIN, &more), (DIM, " (--all tells them apart)")]);
        }
        if first.upper_bound {
            self.page.item("", &[(PLAIN, "but only those whose copied fields are unequal")]);
        }
        first.given.iter().for_each(|given| self.page.item("if", &[(PLAIN, given)]));
        let place = |port: &String| if is_one_device { self.port(&first.device, port) } else { port.clone() };
        let mut after: String =
            first.after_port.iter().map(|port| format!(" --at {}", shell_word(&place(port)))).collect();
        if first.failed.down_after != first.failed.down_before {
            after += &if first.failed.down_after.is_empty() {
                " no --down".into()
            } else {
                down_flags(&first.failed.down_after)
            };
        }
        let remark = if after.is_empty() { after } else { format!("  (after:{after})") };
        self.example(&first.device, &first.in_port, (&first.example, &first.failed), &remark);
        self.fates("before", &first.before, first);
        self.fates("after", &first.after, first);
    }

    fn suspects(&mut self, suspects: &[StepView]) {
        let shown = suspects.len().min(self.options.cap(MAX_SUSPECTS));
        for (step, label) in suspects[..shown].iter().zip(labels("changed")) {
            let (place, text) = step.columns(self.sources);
            let mark = [(RED, "- "), (GREEN, "+ ")][step.source.place.map_or(1, |it| self.sources.side(it.file))];
            self.page.item(label, &[mark, (CYAN, &place), (PLAIN, "  "), (mark.0, &self.shortened(&text))]);
        }
        self.page.more(suspects.len() - shown, "more changed line");
    }

    pub(super) fn repeats(&mut self, cause: &Alike) {
        let devices = Some(cause.other_devices.clone()).filter(|it| !it.is_empty());
        let devices = devices.map(|names| format!("on {}", self.first_few(names)));
        let states = Some(cause.other_failures.clone()).filter(|it| !it.is_empty());
        let states = states.map(|names| format!("with other links down: {}", self.first_few(names)));
        for (line, label) in devices.into_iter().chain(states).zip(labels("likewise")) {
            self.page.item(label, &[(PLAIN, &line)]);
        }
    }

    pub(super) fn fates(&mut self, label: &'static str, fates: &[FateView], entry: &Entry) {
        let shown = fates.len().min(self.options.cap(MAX_FATES));
        let lines = fates[..shown].iter().zip(0..).flat_map(|(fate, nth)| {
            let lead = move |first: bool| if first && nth > 0 { "or " } else { "" };
            let verdict = if fate.outputs.is_empty() { "denied" } else { "permitted" };
            let lines = if self.options.acl.is_some() { vec![verdict.into()] } else { fate.lines(self.options.all) };
            lines.into_iter().enumerate().map(move |(at, line)| format!("{}{line}", lead(at == 0)))
        });
        for (line, label) in lines.collect_vec().iter().zip(labels(label)) {
            self.page.item(label, &[(BOLD, line)]);
        }
        self.page.more(fates.len() - shown, "more fate");

        // What changed and what is blamed always shows. Then comes the step that drops, then those that say most.
        let side = usize::from(label == "after");
        let is_changed = |step: &StepView| entry.changed.iter().any(|changed| changed.source == step.source);
        let is_blamed = |step: &StepView| matches!(entry.cause, Cause::Line(_, source) if source == step.source);
        let mut steps = fates.iter().flat_map(|fate| &fate.steps).unique_by(|step| step.source).collect_vec();
        // The title of a routine difference says most of why.
        let is_routine = entry.ignorable_as.is_some() && !matches!(entry.cause, Cause::Line(..));
        let room = self.options.cap(if is_routine && fates.iter().all(|fate| !fate.outputs.is_empty()) {
            1
        } else {
            MAX_STEPS
        });
        let is_final = |at: usize| at + 1 == steps.len() && fates.iter().any(|fate| fate.outputs.is_empty());
        let rank = |&at: &usize| (is_blamed(steps[at]), is_changed(steps[at]), is_final(at), steps[at].weight, at);
        let mut kept = (0..steps.len()).sorted_by_key(rank).rev().collect_vec();
        kept.truncate(room.max(steps.iter().filter(|step| is_changed(step)).count().min(2 * MAX_STEPS)));
        steps = kept.into_iter().sorted().map(|at| steps[at]).collect();
        let is_ours = |step: &&StepView| step.source.place.is_some_and(|place| self.sources.side(place.file) == side);
        let walked = |step: &&StepView| {
            fates.iter().flat_map(|fate| &fate.steps).any(|met| met.source.place == step.source.place)
        };
        let passed_by = entry.changed.iter().filter(is_ours).filter(|step| !walked(step)).collect_vec();
        for (step, remark) in
            steps.into_iter().map(|step| (step, "")).chain(passed_by.into_iter().map(|step| (step, "  (not met)")))
        {
            let (place, text) = step.columns(self.sources);
            let mark = if is_changed(step) { [(RED, "- "), (GREEN, "+ ")][side] } else { (PLAIN, "  ") };
            let gap = if place.is_empty() { "" } else { "  " };
            self.page.item("", &[mark, (CYAN, &place), (PLAIN, gap), (mark.0, &self.shortened(&text)), (DIM, remark)]);
        }
    }
}

//! The parts of the report that `--expect` adds.

use anstyle::Style;
use itertools::Itertools;

use super::{MAX_LINES, MAX_LISTED, MAX_PORTS_DESCRIBED, Writer, labels};
use crate::diff::findings::Entry;
use crate::diff::intent::{Fact, Judgement, Named};
use crate::page::{BOLD, CYAN, GREEN, PLAIN, RED, YELLOW};
use crate::report::Verdict;

/// `causes` counts the unexpected ones.
pub(super) fn headline(judgement: &Judgement, causes: usize) -> (Style, &'static str, String) {
    let (style, word) = match judgement.verdict {
        Verdict::Holds => (GREEN, "AS INTENDED"),
        Verdict::Fails => (RED, "NOT AS INTENDED"),
        _ => (YELLOW, "INCONCLUSIVE"),
    };
    (style, word, judgement.meaning(causes))
}

impl Writer<'_> {
    pub(super) fn intent(&mut self, judgement: &Judgement, differences: &[Entry]) {
        let shown = self.list_heading(RED, "MISSING", judgement.missing.len());
        for missing in &judgement.missing[..shown] {
            self.page.line(&[(PLAIN, " - "), (BOLD, &format!("{}: {}", missing.change.name, missing.why))]);
            self.page.item("stated", &[(CYAN, &format!("{}:{}", missing.file, missing.line))]);
            self.counterexamples(&missing.counterexamples);
        }
        self.page.more(judgement.missing.len() - shown, "more change");
        for (style, heading, changes) in
            [(YELLOW, "NOT CONFIRMED", &judgement.undecided), (GREEN, "EXPECTED", &judgement.expected)]
        {
            let shown = self.list_heading(style, heading, changes.len());
            changes[..shown].iter().for_each(|change| self.change(change, differences));
            self.page.more(changes.len() - shown, "more change");
        }
    }

    /// Returns how many of the list to show.
    fn list_heading(&mut self, style: Style, heading: &str, count: usize) -> usize {
        if count > 0 {
            self.page.heading(style, heading);
        }
        count.min(self.options.cap(MAX_LISTED))
    }

    fn counterexamples(&mut self, facts: &[Fact]) {
        let shown = facts.len().min(self.options.cap(1));
        for Fact { entry, .. } in &facts[..shown] {
            self.down(&entry.failed);
            let lines = if self.options.all { &entry.summary } else { &entry.brief };
            let port = format!("in on {}: ", self.port(&entry.device, &entry.in_port));
            for (line, label) in lines.iter().take(self.options.cap(MAX_LINES)).zip(labels("packets")) {
                self.page.item(label, &[(BOLD, if label.is_empty() { "  " } else { &port }), (PLAIN, line)]);
            }
            entry.given.iter().for_each(|given| self.page.item("if", &[(PLAIN, given)]));
            self.example(&entry.device, &entry.in_port, (&entry.example, &entry.failed), "");
            self.fates("after", &entry.after, entry);
        }
        self.page.more(facts.len() - shown, "more port");
    }

    fn change(&mut self, change: &Named, differences: &[Entry]) {
        self.page.line(&[(PLAIN, " - "), (BOLD, &change.name)]);
        let entries = change.differences.iter().filter_map(|&at| differences.get(at));
        let kinds =
            entries.into_group_map_by(|entry| (entry.kind, entry.kind_name)).into_iter().sorted_by_key(|it| it.0);
        for ((_, kind), entries) in kinds {
            let ports = self.first_few(entries.iter().map(|it| self.port(&it.device, &it.in_port)).unique().collect());
            let titles =
                entries.iter().map(|it| &it.title).unique().take(self.options.cap(MAX_PORTS_DESCRIBED)).join("; ");
            self.page.line(&[(PLAIN, &format!("   {}, in on {ports}. ", kind.replace('-', " "))), (CYAN, &titles)]);
        }
    }
}

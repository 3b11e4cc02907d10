//! The parts of the report that `--expect` adds.

use itertools::Itertools;
use samefate_analysis::diff::{Difference, IntentAnswer, ListedChange, MissingChange, kind_words};

use super::writer::{MAX_LINES, MAX_PORTS_DESCRIBED, Writer};
use crate::diff::view::why_accepted;
use crate::page::{BOLD, CYAN, GREEN, PLAIN, RED, YELLOW, labelled};

impl Writer<'_> {
    pub(super) fn intent(&mut self, intent: &IntentAnswer) {
        let shown = self.list_heading(RED, "MISSING", &intent.missing);
        for MissingChange { change, why, file, line, counterexamples } in shown {
            self.page.line(&[(PLAIN, " - "), (BOLD, &format!("{}: {why}", change.name))]);
            self.page.item("stated", &[(CYAN, &format!("{file}:{line}"))]);
            let shown = self.view.head(counterexamples, 1);
            shown.iter().for_each(|witness| self.counterexample(&witness.details));
            self.page.more(counterexamples.len() - shown.len(), "more port");
        }
        self.page.more(intent.missing.len() - shown.len(), "more change");
        let listed = [(YELLOW, "NOT CONFIRMED", &intent.undecided), (GREEN, "EXPECTED", &intent.expected)];
        for (style, heading, changes) in listed {
            let shown = self.list_heading(style, heading, changes);
            shown.iter().for_each(|change| self.change(change));
            self.page.more(changes.len() - shown.len(), "more change");
        }
        let shown = self.list_heading(YELLOW, "ACCEPTED", &intent.accepted);
        for accepted in shown {
            self.page.line(&[
                (PLAIN, " - "),
                (BOLD, &accepted.line),
                (PLAIN, &format!(": {}", why_accepted(accepted))),
            ]);
        }
        self.page.more(intent.accepted.len() - shown.len(), "more line");
    }

    fn counterexample(&mut self, breach: &Difference) {
        let (view, Difference { device, in_port, failed, given, .. }) = (self.view, breach);
        self.down(failed);
        let port = format!("in on {}: ", view.port(device, in_port));
        for (label, line) in labelled("packets", view.head(view.packets(breach), MAX_LINES)) {
            self.page.item(label, &[(BOLD, if label.is_empty() { "  " } else { &port }), (PLAIN, line)]);
        }
        given.iter().for_each(|given| self.page.item("if", &[(PLAIN, given)]));
        self.session(breach);
        self.example(&view.replay(breach), "");
        self.fates(1, breach);
    }

    fn change(&mut self, change: &ListedChange) {
        let view = self.view;
        self.page.line(&[(PLAIN, " - "), (BOLD, &change.name)]);
        self.covered_announcements(change);
        let by_kind = view.answer.covered_by(change).into_group_map_by(|difference| difference.kind);
        for (kind, differences) in by_kind.into_iter().sorted_by_key(|&(kind, _)| kind) {
            let ports = differences.iter().map(|found| view.port(&found.device, &found.in_port)).unique().collect_vec();
            let causes = differences.iter().map(|found| &found.cause).unique();
            let causes = causes.take(view.rendering.cap(MAX_PORTS_DESCRIBED)).join("; ");
            let lead = format!("   {}, in on {}. ", kind_words(kind), self.first_few(&ports));
            self.page.line(&[(PLAIN, &lead), (CYAN, &causes)]);
        }
    }
}

//! The causes of a network's differences, in the room that the rest of a short report leaves.

use itertools::Itertools;
use samefate_analysis::diff::Difference;

use super::writer::Writer;
use crate::diff::causes::CauseGroup;
use crate::diff::view::relevant_words;
use crate::page::{DIM, PLAIN, Page};

/// The length that a report keeps to if it can, which is about one screen.
const REPORT_LINES: usize = 58;
const MAX_FOLDED: usize = 4;

impl Writer<'_> {
    /// Writes the causes that hosts' traffic meets while they fit, and then a line for each of the others.
    pub(super) fn network_causes(&mut self, lines_to_follow: usize) {
        let causes = &self.view.causes;
        let relevance = |cause: &CauseGroup| (cause.differences[0].relevance, cause.differences[0].supposition > 0);
        let least = causes.first().map(relevance);
        let mut shown = 0;
        for cause in causes.iter().take_while(|cause| Some(relevance(cause)) == least) {
            let mut trial = Writer { page: Page::default(), is_terse: true, ..*self };
            let heading = self.heading(cause);
            match causes[..shown].last() {
                Some(last) if self.heading(last) == heading => trial.page.line(&[]),
                _ => trial.page.heading(heading.0, &heading.1),
            }
            trial.cause(shown + 1, cause);
            let others = causes.len() - shown - 1;
            let folded = if others == 0 { 0 } else { 2 + others.min(MAX_FOLDED) };
            if shown > 0 && self.page.len() + trial.page.len() + folded + lines_to_follow > REPORT_LINES {
                break;
            }
            self.page.append(trial.page);
            shown += 1;
        }
        let folded = &causes[shown..];
        if !folded.is_empty() {
            self.page.line(&[]);
            self.page.line(&[(PLAIN.bold(), "FURTHER CAUSES"), (DIM, " (--all describes them)")]);
        }
        let room = REPORT_LINES.saturating_sub(self.page.len() + lines_to_follow).clamp(1, MAX_FOLDED);
        let listed = if folded.len() > room { room - 1 } else { folded.len() };
        for (cause, number) in folded.iter().take(listed).zip(shown + 1..) {
            let Difference { kind, cause: why, relevance, .. } = cause.differences[0];
            let devices = self.first_few(&cause.by_device.iter().map(|found| found.device.clone()).collect_vec());
            let what = relevant_words(*kind, *relevance);
            self.page.line(&[(PLAIN, &format!("{number}. {devices}: {why}")), (DIM, &format!("  [{what}]"))]);
        }
        self.page.more(folded.len() - listed, "more cause");
    }
}

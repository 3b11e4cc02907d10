//! The section of the text report on the routes that are accepted or announced differently.

use samefate_analysis::diff::{AnnouncementChange, ListedChange};

use super::writer::Writer;
use crate::page::{BOLD, CYAN, PLAIN, RED, labelled};

const MAX_CHANGES: usize = 4;
const MAX_BLAMED: usize = 3;

impl Writer<'_> {
    pub(super) fn announcements(&mut self) {
        let view = self.view;
        let changes = view.announcements();
        if changes.is_empty() {
            return;
        }
        let lead = if view.answer.intent.is_some() { "UNEXPECTED: " } else { "" };
        let heading = if view.answer.compared.policies.is_some() { "ROUTES" } else { "ANNOUNCEMENTS" };
        self.page.heading(RED, &format!("{lead}{heading}"));
        let shown = view.head(&changes, MAX_CHANGES);
        shown.iter().for_each(|change| self.announcement(change));
        self.page.more(changes.len() - shown.len(), "more change");
    }

    fn announcement(&mut self, change: &AnnouncementChange) {
        let view = self.view;
        self.page.line(&[(PLAIN, " - "), (BOLD, &self.sentence(change))]);
        self.down(&change.failed);
        if view.rendering.all && change.prefixes.join(", ") != change.summary {
            labelled("prefixes", &change.prefixes).for_each(|(label, range)| self.page.item(label, &[(PLAIN, range)]));
        }
        view.announcement_facts(change).iter().for_each(|(label, words)| self.page.item(label, &[(PLAIN, words)]));
        for blamed in view.head(&change.because, MAX_BLAMED) {
            let place = blamed.line.location().unwrap_or_default() + "  ";
            let text = self.shortened(blamed.line.text.as_deref().unwrap_or_default());
            self.page.item(blamed.side, &[(CYAN, &place), (PLAIN, &text)]);
        }
    }

    /// The changes to announcements that an intended change covers.
    pub(super) fn covered_announcements(&mut self, change: &ListedChange) {
        let view = self.view;
        for covered in
            view.head(&change.announcements, MAX_CHANGES).iter().filter_map(|&at| view.answer.announcements.get(at))
        {
            self.page.line(&[(PLAIN, "   "), (PLAIN, &self.sentence(covered))]);
        }
    }

    fn sentence(&self, change: &AnnouncementChange) -> String {
        match &self.view.answer.compared.policies {
            Some((kind, _)) => format!("the second {kind} {}", change.headline()),
            None => format!("{} {}", change.session.device, change.headline()),
        }
    }
}

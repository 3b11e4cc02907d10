//! The changes to announcements, in the words that the text and the sheet share.

use itertools::Itertools;
use samefate_analysis::diff::{AnnouncementChange, AnnouncementKind, AttributesView, BlamedLine, SIDES};
use samefate_analysis::text::counted;
use samefate_analysis::verdict::Verdict;

use super::view::View;
use crate::formats::sheet::{Citation, Fact, Item, Side, Status, facts};

const MAX_ALTERNATIVES: usize = 2;

impl View<'_> {
    /// The changes that no intent covers.
    pub fn announcements(&self) -> Vec<&AnnouncementChange> {
        self.answer.announcements.iter().filter(|change| change.expected_by.is_none()).collect()
    }

    /// What the verdict means, unless it is about packets alone.
    pub fn claim_about_routes(&self) -> Option<String> {
        let (causes, changes) = (self.causes.len(), self.answer.announcements.len());
        match (&self.answer.compared.policies, self.answer.overall_verdict()) {
            (Some((kind, _)), Verdict::Equivalent) => Some(format!("the two {kind}s treat every route alike")),
            (Some((kind, _)), Verdict::Different) => Some(format!("the two {kind}s treat some routes differently")),
            (Some(_), Verdict::Inconclusive) => {
                Some("no difference is confirmed, but some routes can't be decided".into())
            }
            (None, Verdict::Different) if changes > 0 && causes == 0 => {
                Some(format!("some routes are accepted or announced differently, in {}", counted(changes, "way")))
            }
            (None, Verdict::Different) if changes > 0 => Some(format!(
                "some packets meet another fate, from {}, and some announcements change",
                counted(causes, "cause")
            )),
            _ => None,
        }
    }

    /// The condition, the example, and whether such a route exists.
    pub fn announcement_facts(&self, change: &AnnouncementChange) -> Vec<Fact> {
        let mut all = Vec::new();
        if change.is_of_whole_session {
            all.push((
                "session",
                if change.kind == AnnouncementKind::Denied { "goes down" } else { "comes up" }.into(),
            ));
        }
        let shown = self.head(&change.when, MAX_ALTERNATIVES);
        let hidden = change.when.len() - shown.len();
        let more = (hidden > 0).then(|| counted(hidden, "more case"));
        let mut alternatives = shown.iter().chain(&more);
        all.extend((!shown.is_empty()).then(|| ("when", alternatives.join("; or "))));
        let route = [&change.example.prefix, &change.example.attributes.words()];
        all.push(("example", route.iter().filter(|words| !words.is_empty()).join(" with ")));
        let today = match change.today.as_deref() {
            _ if change.session.neighbour.is_none() => None,
            None => Some("whether such a route exists is not known".into()),
            Some([]) => Some("no such route is known to exist".into()),
            Some([only]) => Some(format!("{only} is such a route")),
            Some(several) => Some(match self.first_few(several) {
                (shown, 0) => format!("{shown} are such routes"),
                (shown, hidden) => format!("{shown} and {hidden} more are such routes"),
            }),
        };
        all.extend(today.map(|words| ("today", words)));
        all
    }

    pub fn announcement_item(&self, change: &AnnouncementChange) -> Item {
        let cite =
            |blamed: &BlamedLine| Some(Citation { is_changed: blamed.changed, ..Citation::of_quote(&blamed.line)? });
        let lines = |side: usize| change.because.iter().filter(move |line| line.side == SIDES[side]).filter_map(cite);
        let side = |(side, result)| Side {
            label: SIDES[side],
            fate: vec![result_words(result)],
            lines: lines(side).collect(),
            ..Side::default()
        };
        let ranges = if self.rendering.all { &change.prefixes[..] } else { &[] };
        Item {
            status: Status::Failed,
            kind: "changed-announcement".into(),
            device: change.session.device.clone(),
            title: change.headline(),
            facts: facts("prefixes", ranges.to_vec()).chain(self.announcement_facts(change)).collect(),
            sides: [&change.before, &change.after].into_iter().enumerate().map(side).collect(),
            anchors: lines(1).chain(lines(0)).take(1).collect(),
            down: change.failed.down.clone(),
            session: None,
        }
    }
}

fn result_words(result: &Option<AttributesView>) -> String {
    match result.as_ref().map(AttributesView::words) {
        None => "denied".into(),
        Some(words) if words.is_empty() => "permitted".into(),
        Some(words) => format!("permitted, with {words}"),
    }
}

//! What all the comparisons of one `diff` share, and their one call into the engine.

use std::collections::HashSet;
use std::sync::OnceLock;

use samefate_hsa::{Budget, Comparison, Coverage, Detail, Doubt, Method, Place, Shortcuts, compare_within};

use super::intent::Intent;
use super::subject::Prepared;
use crate::device::NamedDevice;
use crate::options::Options;
use crate::snapshot::Snapshot;
use crate::sources::Sources;

#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub snapshots: [&'a Snapshot; 2],
    pub devices: &'a [Vec<NamedDevice<'a>>; 2],
    pub coverage: &'a Coverage,
    pub intent: Option<&'a Intent>,
    pub sources: &'a Sources<'a>,
    pub options: &'a Options,
    pub budget: &'a Budget,
    /// The lines whose whole effect the comparison of announcements covers. It runs before that of packets.
    pub announced: &'a OnceLock<HashSet<Place>>,
}

impl Question<'_> {
    /// Whether it only tries a drafted intent, so that no file is written and nothing is drawn or explained.
    pub fn is_trial(&self) -> bool {
        self.intent.is_some_and(|intent| intent.is_draft)
    }

    /// Returns `None` if the coverage leaves no packet.
    pub fn ask_engine(
        &self,
        prepared: &Prepared,
        detail: Detail,
        method: Method,
        is_changed: &(dyn Fn(Place) -> bool + Sync),
    ) -> Option<Comparison> {
        let Question { coverage, options, budget, .. } = *self;
        let (pipelines, pairs) = (prepared.pipelines(), &prepared.pairs);
        let question = samefate_hsa::Question { pipelines, pairs, coverage, detail, is_changed };
        let shortcuts = if options.no_shortcuts {
            Shortcuts::None
        } else if options.all || self.intent.is_some() {
            Shortcuts::Complete
        } else {
            Shortcuts::Brief
        };
        let method = Method { shortcuts, assumes_no_datapath: options.assumes_no_datapath, ..method };
        let mut found = compare_within(question, method, budget).ok()?;
        let is_relevant = |place: Option<Place>| {
            let is_announced = place.zip(self.announced.get()).is_some_and(|(place, lines)| lines.contains(&place));
            let relevant = prepared.relevant_settings.as_ref();
            !is_announced && relevant.is_none_or(|relevant| place.is_some_and(|place| relevant.contains(&place)))
        };
        found.undecided.retain(|undecided| match &undecided.doubt {
            Doubt::Setting { source, .. } => is_relevant(source.place),
            _ => true,
        });
        Some(found)
    }
}

//! Compares in every state of the links, and keeps each finding with the fewest failures that show it.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use samefate_hsa::{Kind, Source};
use samefate_network::states::{Bounds, Cube, count, search};
use samefate_network::topology::LinkId;
use serde::Serialize;

use super::Networks;
use super::links::Matching;
use super::standing::{States, Used};
use crate::diff::Outcome;
use crate::diff::findings::{Entry, Open};
use crate::diff::job::counterexample;
use crate::error::Error;
use crate::page::counted;
use crate::progress::Progress;
use crate::watch;

/// Compares the sides in one state, and adds the links that its answer rests on.
type Compare<'a> = dyn Fn(&States, &mut Used) -> Result<Vec<Outcome>, Error> + Sync + 'a;

#[derive(Clone, Serialize)]
pub(in crate::diff) struct Covered {
    pub links: usize,
    pub failures: usize,
    pub states: String,
    pub states_covered: String,
}

/// What a finding is, in whichever state it shows.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Finding {
    Difference { device: String, port: String, kind: Kind, title: String, expected_by: Option<String> },
    Doubt { device: Option<String>, why: String, file: Option<String>, line: Option<u32> },
}

impl Finding {
    fn of(entry: &Entry) -> Finding {
        let (device, port, title) = (entry.device.clone(), entry.in_port.clone(), entry.title.clone());
        Finding::Difference { device, port, kind: entry.kind, title, expected_by: entry.expected_by.clone() }
    }

    fn doubt(open: &Open) -> Finding {
        Finding::Doubt { device: open.device.clone(), why: open.why.clone(), file: open.file.clone(), line: open.line }
    }
}

/// The sets of failed links that show each finding. All smaller sets are done before a larger one starts.
#[derive(Default)]
struct Shown(Mutex<HashMap<Finding, Vec<Vec<LinkId>>>>);

impl Shown {
    fn is_minimal(&self, finding: Finding, failed: &[LinkId]) -> bool {
        let mut shown = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let sets = shown.entry(finding).or_default();
        let is_new = !sets.iter().any(|set| set.len() < failed.len() && set.iter().all(|link| failed.contains(link)));
        sets.extend(is_new.then(|| failed.to_vec()));
        is_new
    }
}

impl Networks<'_> {
    pub(super) fn in_every_state(&self, links: &Matching, compare: &Compare) -> Result<(Vec<Outcome>, Covered), Error> {
        let can_fail = links.can_fail();
        let failures = self.options.failures(can_fail.len())?;
        let (shown, progress) = (Shown::default(), Progress::new());
        let solve = |_: &mut (), failed: &[LinkId]| {
            let mut states =
                [0, 1].map(|side| self.networks[side].state(links.down(side, failed), failed.len() < failures));
            if let Some(edited) = &self.edited {
                states.iter_mut().for_each(|state| state.routes.focus_on(edited));
            }
            let mut used = Used::default();
            match compare(&states, &mut used) {
                Err(error) => (Err(error), vec![]),
                Ok(outcomes) => {
                    let news = self.news(outcomes, (links, failed), &shown);
                    let mut differences = news.iter().flat_map(|outcome| &outcome.differences);
                    watch::found(|| differences.find(|entry| entry.expected_by.is_none()).map(counterexample));
                    let to_fail = if failed.len() == failures {
                        vec![]
                    } else if self.options.no_shortcuts {
                        can_fail.clone()
                    } else {
                        links.among(|side, link| used[side].contains(link as usize))
                    };
                    (Ok(news), to_fail)
                }
            }
        };
        let show = |failures, done, total| progress.show(failures, done, total);
        let bounds = Bounds { links: &can_fail, failures, deadline: self.deadline(), progress: &show };
        let cover = search(bounds, || (), solve);

        let states = count([Cube::default()].iter(), can_fail.len(), failures).to_string();
        let states_covered = count(cover.classes.iter().map(|it| &it.0), can_fail.len(), failures).to_string();
        let mut outcomes: Vec<Outcome> = cover.classes.into_iter().map(|it| it.1).flatten_ok().try_collect()?;
        let (mut differences, mut doubts) = (HashSet::new(), HashSet::new());
        for outcome in &mut outcomes {
            outcome
                .differences
                .retain(|it| differences.insert((Finding::of(it), it.packets.clone(), it.given.clone())));
            outcome.undecided.retain(|open| doubts.insert(Finding::doubt(open)));
        }
        let stopped = cover.stopped_at.map(|failures| {
            let why = format!(
                "a limit on time or memory ended the search after {states_covered} of {states} link states, among them all with at most {} down",
                counted(failures.saturating_sub(1), "link")
            );
            Open::at(None, why, Source::default(), self.sources)
        });
        outcomes.push(
            Outcome { warnings: self.warnings.clone(), ..Outcome::equivalent() }.doubting(Vec::from_iter(stopped)),
        );
        Ok((outcomes, Covered { links: can_fail.len(), failures, states, states_covered }))
    }

    /// What no subset of these failures shows. Only the first state gives the pairing and the notes.
    fn news(&self, mut outcomes: Vec<Outcome>, (links, failed): (&Matching, &[LinkId]), shown: &Shown) -> Vec<Outcome> {
        let names = links.names(self, failed);
        for outcome in &mut outcomes {
            outcome.differences.retain(|entry| shown.is_minimal(Finding::of(entry), failed));
            outcome.undecided.retain(|open| shown.is_minimal(Finding::doubt(open), failed));
            outcome.differences.iter_mut().for_each(|entry| entry.failed = names.clone());
            outcome.undecided.iter_mut().for_each(|open| open.failed = names.clone());
            outcome.tally.breaches.iter_mut().for_each(|it| it.1.failed = names.clone());
            outcome.tally.doubts.iter_mut().for_each(|it| it.1.failed = names.clone());
        }
        if failed.is_empty() {
            return outcomes;
        }
        let bare = |Outcome { differences, undecided, excuses, tally, .. }| Outcome {
            tally: self.intent.map(|intent| tally.under_failures(intent)).unwrap_or_default(),
            differences,
            undecided,
            excuses,
            ..Outcome::equivalent()
        };
        let says_something = |it: &Outcome| {
            it.differences.len() + it.undecided.len() > 0
                || !it.tally.is_empty()
                || it.excuses.as_ref().is_none_or(|it| !it.is_empty())
        };
        outcomes.into_iter().map(bare).filter(says_something).collect()
    }
}

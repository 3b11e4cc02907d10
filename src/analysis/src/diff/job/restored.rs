//! A port that had no link at capture time, or that spanning tree blocked, comes back. So two routers that have such
//! ports are compared a second time, as if all had.

use itertools::Itertools;
use samefate_hsa::Coverage;

use super::Job;
use crate::device::{Model, NamedDevice};
use crate::diff::Outcome;
use crate::diff::findings::{Entry, Open};
use crate::diff::network::is_unchanged;
use crate::error::Error;

const CONDITION: &str = "the ports that had no link or were blocked at capture time have come back";

impl Outcome {
    pub fn shows_cause_of(&self, other: &Entry) -> bool {
        let cause = |entry: &Entry| (entry.kind, entry.title.clone(), entry.expected_by.clone());
        self.differences.iter().any(|entry| cause(entry) == cause(other))
    }
}

impl Job<'_> {
    pub fn run(&self, coverage: &Coverage) -> Result<Outcome, Error> {
        let mut outcome = self.run_as_captured(coverage)?;
        let Some(mut restored) = self.run_restored(coverage)? else { return Ok(outcome) };
        // A change that shows already would show again on each port that comes back.
        for mut entry in restored.differences.into_iter().filter(|entry| !outcome.shows_cause_of(entry)).collect_vec() {
            entry.given.push(CONDITION.into());
            outcome.differences.push(entry);
        }
        let reason = |open: &Open| (open.why.clone(), open.file.clone(), open.line);
        let known = outcome.undecided.iter().map(reason).collect_vec();
        outcome.undecided.extend(restored.undecided.into_iter().filter(|open| !known.contains(&reason(open))));
        outcome.excuses = outcome.excuses.zip(restored.excuses).map(|(captured, restored)| &captured | &restored);
        // A stated fate is about the ports that are up, but a change may be found on the others alone.
        restored.tally.breaches.clear();
        restored.tally.doubts.clear();
        outcome.tally.add(restored.tally);
        Ok(outcome)
    }

    /// `None` if no captured state could hide a change.
    pub fn run_restored(&self, coverage: &Coverage) -> Result<Option<Outcome>, Error> {
        let [Some(before), Some(after)] = self.devices else { return Ok(None) };
        let (Model::Configured(old), Model::Configured(new)) = (&before.model, &after.model) else { return Ok(None) };
        if self.options.acl.is_some()
            || !(old.may_hide_changes_to(new) || new.may_hide_changes_to(old))
            || is_unchanged(self)
        {
            return Ok(None);
        }
        let [before, after] = [(before, old), (after, new)].map(|(device, router)| NamedDevice {
            name: device.name.clone(),
            model: Model::Configured(router.with_ports_restored()),
            files: device.files.clone(),
            plan: device.plan,
        });
        Job { devices: [Some(&before), Some(&after)], ..self.clone() }.run_as_captured(coverage).map(Some)
    }
}

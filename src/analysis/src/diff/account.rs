//! Accounts for what changed outside the proof: the inert lines, and the files that no device holds.

use itertools::Itertools;
use rayon::prelude::*;
use samefate_ios::Standing;
use serde::Serialize;

use super::DevicePair;
use super::findings::Open;
use super::outcome::Findings;
use crate::device::Model;
use crate::options::Options;
use crate::page::counted;
use crate::report::Verdict;
use crate::sources::Sources;

/// A changed line that can't change a fate in its config.
#[derive(Clone, Serialize)]
pub(super) struct SetAside {
    pub device: String,
    pub side: &'static str,
    pub file: String,
    pub line: u32,
    pub text: String,
    pub why: &'static str,
}

/// The two grounds that `equivalent` needs. That nothing was listed against it is not enough.
pub(super) struct Grounds {
    /// The comparison of every pair of devices ended in a proof. That covers the modelled and the opaque lines.
    pub is_proved: bool,
    /// Every changed file is a device's, or plainly no config.
    pub files_are_accounted_for: bool,
}

impl Grounds {
    pub fn verdict(&self, findings: &mut Findings) -> Verdict {
        if !findings.differences.is_empty() {
            return Verdict::Different;
        }
        if self.is_proved && self.files_are_accounted_for && findings.undecided.is_empty() {
            return Verdict::Equivalent;
        }
        if findings.undecided.is_empty() {
            findings.undecided.push(Open { why: "the comparison ended without a proof".into(), ..Open::default() });
        }
        Verdict::Inconclusive
    }
}

pub(super) fn set_aside(pairs: &[DevicePair], sources: &Sources) -> Vec<SetAside> {
    let of_pair = |pair: &DevicePair| {
        let [Some(before), Some(after)] = *pair else { return vec![] };
        let (Model::Configured(old), Model::Configured(new)) = (&before.model, &after.model) else { return vec![] };
        let inert = samefate_ios::changed_lines([old, new]).into_iter().filter_map(|changed| match changed.standing {
            Standing::Inert(why) => Some((changed, why)),
            Standing::Modelled | Standing::Opaque => None,
        });
        // One line of an interface range stands for a command of each interface.
        let lines = inert.unique_by(|(changed, _)| (changed.place, changed.is_added));
        let describe = lines.map(|(changed, why)| SetAside {
            device: before.name.clone(),
            side: if changed.is_added { "after" } else { "before" },
            file: sources.file(changed.place.file).path.clone(),
            line: changed.place.line,
            text: sources.quote(changed.place),
            why,
        });
        describe.collect()
    };
    pairs.par_iter().flat_map_iter(of_pair).collect()
}

/// What a report says of them: their number, or with `--all` each one.
pub(super) fn notes(lines: &[SetAside], options: &Options) -> Vec<String> {
    let listed =
        |aside: &SetAside| format!("{}:{}: set aside, as {}: {}", aside.file, aside.line, aside.why, aside.text);
    match lines.len() {
        _ if options.all => lines.iter().map(listed).collect(),
        0 => vec![],
        count => vec![format!("set aside as inert: {} (see --all)", counted(count, "changed line"))],
    }
}

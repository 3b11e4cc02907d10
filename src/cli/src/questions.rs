//! Each question: ask the analysis, and render its answer.

use samefate_report::Rendering;

use crate::error::Error;
use crate::options::Options;
use crate::report::Report;
use crate::snapshot::Snapshot;

/// Compares two snapshots, device by device or end to end.
pub fn diff(before: &Snapshot, after: &Snapshot, options: &Options) -> Result<Report, Error> {
    let answer = samefate_analysis::diff::diff(&before.0, &after.0, &options.begin());
    answer.and_then(|answer| samefate_report::diff::report(answer, rendering(options))).map(Report).map_err(Error)
}

/// Follows a packet, in `ovs-ofctl` syntax, that arrives `at` a `[DEVICE:]PORT`.
pub fn trace(snapshot: &Snapshot, at: &str, packet: &str, options: &Options) -> Result<Report, Error> {
    let answer = samefate_analysis::trace::trace(&snapshot.0, at, packet, &options.begin());
    answer.map(|answer| samefate_report::trace::report(answer, rendering(options))).map(Report).map_err(Error)
}

/// Whether traffic that comes in at one `DEVICE:PORT` gets `to` another, or without that, where it gets.
pub fn reach(snapshot: &Snapshot, from: &str, to: Option<&str>, options: &Options) -> Result<Report, Error> {
    let answer = samefate_analysis::reach::reach(&snapshot.0, from, to, &options.begin());
    answer.and_then(|answer| samefate_report::reach::report(answer, rendering(options))).map(Report).map_err(Error)
}

/// Finds dead lines, undefined and unused names, loops, black holes, and broken policies of [`Options::policy`].
/// The verdict is `Fails` if a finding is a warning or an error.
pub fn check(snapshot: &Snapshot, options: &Options) -> Result<Report, Error> {
    let answer = samefate_analysis::check::check(&snapshot.0, &options.begin());
    answer.and_then(|answer| samefate_report::check::report(answer, rendering(options))).map(Report).map_err(Error)
}

fn rendering(options: &Options) -> Rendering {
    Rendering { all: options.all, format: None }
}

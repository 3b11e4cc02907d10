//! What narrows or steers a question.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use samefate_analysis::options::Options as AnalysisOptions;
use samefate_hsa::Budget;

/// Each field means what the command line's flag of that name does. Start from `Options::default()`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// `--ignore`: words, or lists of them with commas.
    pub ignore: Vec<String>,
    /// `--ignore-line`: regular expressions.
    pub ignore_lines: Vec<String>,
    /// `--assume-openflow`: the version that the bridges' controllers speak, such as `1.0`.
    pub assume_openflow: Option<String>,
    /// `--port`: each `BEFORE=AFTER`.
    pub ports: Vec<String>,
    /// `--read-ports`: a file of port pairs.
    pub read_ports: Option<PathBuf>,
    /// `--expect`: a file of the changes that were meant. The verdict is then whether they, and no others, were made.
    pub expect: Option<PathBuf>,
    /// `--apply`: a file of configuration commands. `diff` runs them on its second snapshot.
    pub apply: Option<PathBuf>,
    /// `--acl`: `NAME`, or `BEFORE=AFTER`.
    pub acl: Option<String>,
    /// `--route-map`: `NAME`, or `BEFORE=AFTER`.
    pub route_map: Option<String>,
    /// `--prefix-list`: `NAME`, or `BEFORE=AFTER`.
    pub prefix_list: Option<String>,
    /// `--packets`: a match in `ovs-ofctl` syntax.
    pub packets: Option<String>,
    /// `--device`: `NAME`, or `BEFORE=AFTER`.
    pub device: Option<String>,
    /// `--down`: each a `DEVICE:PORT` whose link is down.
    pub down: Vec<String>,
    /// `--failures`: the most links that are down at once, or `all`.
    pub failures: Option<String>,
    /// `--any-path`, for `reach`.
    pub any_path: bool,
    /// `--blocked`, for `reach`.
    pub blocked: bool,
    /// `--both-ways`, for `reach`.
    pub both_ways: bool,
    /// `--end-to-end`, for `diff`.
    pub end_to_end: bool,
    /// `--no-shortcuts`, for `diff`: use only the plain composer and comparator.
    pub no_shortcuts: bool,
    /// `--policy`: a file of policies, for `check`.
    pub policy: Option<PathBuf>,
    /// `--timeout`. Comparisons and searches stop at it, but only between their steps.
    pub timeout: Option<Duration>,
    /// `--all`: don't cap long lists.
    pub all: bool,
    /// Stops the question from another thread. A clone of these options shares it.
    pub cancellation: Cancellation,
}

/// A way to stop questions that are under way. Its clones all stop the same questions.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Budget);

impl Cancellation {
    /// Stops every question whose options hold this, now or later, at the point where a timeout would stop it.
    ///
    /// What a question has not proved by then stays undecided: it ends as [`Verdict::Inconclusive`](crate::Verdict), or
    /// with an error that [is a limit](crate::Error::is_limit). What it has already proved or found, it reports.
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

impl Options {
    /// The options of a question that begins now.
    pub(crate) fn begin(&self) -> AnalysisOptions {
        let options = self.clone();
        AnalysisOptions {
            ignore: options.ignore,
            ignore_lines: options.ignore_lines,
            assume_openflow: options.assume_openflow,
            ports: options.ports,
            read_ports: options.read_ports,
            expect: options.expect,
            apply: options.apply,
            acl: options.acl,
            route_map: options.route_map,
            prefix_list: options.prefix_list,
            packets: options.packets,
            device: options.device,
            down: options.down,
            failures: options.failures,
            any_path: options.any_path,
            both_ways: options.both_ways,
            blocked: options.blocked,
            end_to_end: options.end_to_end,
            no_shortcuts: options.no_shortcuts,
            policy: options.policy,
            timeout: options.timeout,
            all: options.all,
            cancellation: options.cancellation.0,
            started: Some(Instant::now()),
            ..AnalysisOptions::default()
        }
    }
}

//! Ends a command that outgrows `--timeout` or `--max-memory`.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anstyle::AnsiColor;
use samefate_analysis::options::Options;
use samefate_analysis::text::printable;
use samefate_analysis::verdict::{SCHEMA, Verdict};
use samefate_analysis::watch::Watch;
use serde_json::json;

use super::monitor::Monitor;
use super::output::{Format, tell};
use super::status;

const POLL: Duration = Duration::from_millis(5);
/// A search that sees its own deadline gets this long to write a fuller report.
const GRACE: Duration = Duration::from_secs(1);

pub struct Limits {
    watch: Watch,
    monitor: Arc<Monitor>,
    /// Either the command or the thread that enforces the limits has begun to write a report.
    is_answered: AtomicBool,
}

impl Limits {
    /// Starts a thread that ends the process at a limit, if the options set one.
    pub fn enforce(options: &Options, format: Format, monitor: Arc<Monitor>) -> Arc<Limits> {
        let limits = Arc::new(Limits { watch: options.watch.clone(), monitor, is_answered: AtomicBool::new(false) });
        let deadline = options.timeout.and_then(|timeout| Instant::now().checked_add(timeout.saturating_add(GRACE)));
        let max_memory = options.max_memory;
        if deadline.is_some() || max_memory.is_some() {
            let limits = limits.clone();
            std::thread::spawn(move || limits.poll(deadline, max_memory, format));
        }
        limits
    }

    fn poll(&self, deadline: Option<Instant>, max_memory: Option<u64>, format: Format) {
        let used = || memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64);
        loop {
            if max_memory.is_some_and(|limit| used() > limit) {
                self.stop("--max-memory", self.take_answer().then_some(format));
            } else if deadline.is_some_and(|deadline| Instant::now() > deadline) && self.take_answer() {
                self.stop("--timeout", Some(format));
            }
            std::thread::sleep(POLL);
        }
    }

    /// Whether the caller is the first to ask, and so may write the report.
    fn take_answer(&self) -> bool {
        !self.is_answered.swap(true, Ordering::SeqCst)
    }

    /// From here on the command writes its own report, which no timeout cuts short.
    pub fn begin_answer(&self) {
        // The other thread is writing a report, and will end the process.
        while !self.take_answer() {
            std::thread::park();
        }
        // If a signal is clearing files away, the errors that this caused must not be reported.
        self.watch.uninterrupted(|| ());
    }

    /// Ends the process. There is no `format` if the command has begun its own report.
    fn stop(&self, flag: &str, format: Option<Format>) {
        self.watch.abandon(|| {
            let (covered, found) = (self.monitor.covered(), self.monitor.counterexample.get());
            let why = format!("{flag} ended the command: {covered}");
            let verdict = found.map_or(Verdict::Inconclusive, |found| found.verdict);
            let undecided = json!([{"device": null, "why": why, "file": null, "line": null}]);
            let mut json = json!({"schema": SCHEMA, "verdict": verdict, "stopped_by": flag, "undecided": undecided});
            let mut text = why;
            if let Some(found) = found {
                json[found.list] = json!([found.entry]);
                text = format!("{}\nThere may be more, since {text}", printable(&found.summary));
            }
            let word = json["verdict"].as_str().unwrap_or_default();
            match format {
                None => tell(AnsiColor::Red, "error", &format!("{flag} cut the report short")),
                Some(Format::Text) => _ = writeln!(std::io::stdout(), "{}: {text}", word.to_uppercase()),
                Some(Format::Json) => _ = writeln!(std::io::stdout(), "{json:#}"),
                Some(_) => tell(AnsiColor::Yellow, word, &text),
            }
            std::process::exit(status::of(Some(verdict)).into())
        });
    }
}

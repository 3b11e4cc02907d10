//! Ends a command that outgrows `--timeout` or `--max-memory`.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anstyle::AnsiColor;
use serde_json::json;

use super::output::{Format, tell};
use super::{DIFFERENT, INCONCLUSIVE};
use samefate_analysis::options::Options;
use samefate_analysis::page::printable;
use samefate_analysis::report::{SCHEMA, Verdict};
use samefate_analysis::watch;

const POLL: Duration = Duration::from_millis(5);
/// A search that sees its own deadline gets this long to write a fuller report.
const GRACE: Duration = Duration::from_secs(1);

static IS_ANSWERED: AtomicBool = AtomicBool::new(false);

pub fn enforce(options: &Options, format: Format, keeps_findings: bool) {
    let deadline = options.timeout.and_then(|timeout| Instant::now().checked_add(timeout.saturating_add(GRACE)));
    let max_memory = options.max_memory;
    if deadline.is_none() && max_memory.is_none() {
        return;
    }
    if keeps_findings {
        watch::await_counterexample();
    }
    std::thread::spawn(move || {
        loop {
            let used = || memory_stats::memory_stats().map_or(0, |it| it.physical_mem as u64);
            let take_answer = || !IS_ANSWERED.swap(true, Ordering::SeqCst);
            if max_memory.is_some_and(|limit| used() > limit) {
                stop("--max-memory", take_answer().then_some(format));
            } else if deadline.is_some_and(|deadline| Instant::now() > deadline) && take_answer() {
                stop("--timeout", Some(format));
            }
            std::thread::sleep(POLL);
        }
    });
}

/// From here on the command writes its own report, which no timeout cuts short.
pub fn begin_answer() {
    // The watcher is writing one, and will end the process.
    while IS_ANSWERED.swap(true, Ordering::SeqCst) {
        std::thread::park();
    }
    // Nor should an error be reported that comes of a signal clearing files away.
    watch::unbroken(|| ());
}

/// There is no `format` if the command has begun its own report.
fn stop(flag: &str, format: Option<Format>) {
    watch::abandon(|covered, found| {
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
        std::process::exit(if found.is_some() { DIFFERENT } else { INCONCLUSIVE }.into())
    });
}

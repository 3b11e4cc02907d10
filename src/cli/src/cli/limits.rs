//! Ends a command that outgrows `--timeout` or `--max-memory`, or is interrupted.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anstyle::AnsiColor;
use serde_json::json;

use super::INCONCLUSIVE;
use super::output::{Format, tell};
use crate::options::Options;
use crate::report::SCHEMA;

const POLL: Duration = Duration::from_millis(5);
/// A search that sees its own deadline gets this long to write a fuller report.
const GRACE: Duration = Duration::from_secs(1);
const INTERRUPTED: i32 = 130;

static IS_ANSWERED: AtomicBool = AtomicBool::new(false);

pub fn enforce(options: &Options, format: Format) {
    _ = ctrlc::set_handler(|| crate::watch::abandon(|_| std::process::exit(INTERRUPTED)));
    let deadline = options.timeout.and_then(|timeout| Instant::now().checked_add(timeout.saturating_add(GRACE)));
    let max_memory = options.max_memory;
    if deadline.is_none() && max_memory.is_none() {
        return;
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
    // Nor should an error be reported that comes of Ctrl-C clearing files away.
    crate::watch::unbroken(|| ());
}

/// There is no `format` if the command has begun its own report.
fn stop(flag: &str, format: Option<Format>) {
    crate::watch::abandon(|covered| {
        let why = format!("{flag} ended the command: {covered}");
        let undecided = json!([{"device": null, "why": why, "file": null, "line": null}]);
        let json = json!({"schema": SCHEMA, "verdict": "inconclusive", "stopped_by": flag, "undecided": undecided});
        match format {
            None => tell(AnsiColor::Red, "error", &format!("{flag} cut the report short")),
            Some(Format::Text) => _ = writeln!(std::io::stdout(), "INCONCLUSIVE: {why}"),
            Some(Format::Json) => _ = writeln!(std::io::stdout(), "{json:#}"),
            Some(_) => tell(AnsiColor::Yellow, "inconclusive", &why),
        }
        std::process::exit(INCONCLUSIVE.into())
    });
}

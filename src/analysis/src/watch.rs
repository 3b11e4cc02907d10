//! What the command line needs to end a command from outside it: at a limit, or on a signal.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tempfile::TempDir;

use crate::report::Verdict;

/// A confirmed finding that settles the verdict, whatever the rest of the work would find.
pub struct Counterexample {
    pub verdict: Verdict,
    /// What goes wrong, and for which packet, in one line.
    pub summary: String,
    /// The list of the full report that would hold it, and its entry there.
    pub list: &'static str,
    pub entry: Value,
}

struct Watched {
    covered: String,
    counterexample: Option<Counterexample>,
    scratch: Option<PathBuf>,
}

static WATCHED: Mutex<Watched> = Mutex::new(Watched { covered: String::new(), counterexample: None, scratch: None });
static WANTS_COUNTEREXAMPLE: AtomicBool = AtomicBool::new(false);

fn watched() -> MutexGuard<'static, Watched> {
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Records how far the work has come, such as "the files were read".
pub fn reached(covered: impl Into<String>) {
    watched().covered = covered.into();
}

/// From now on, [`found`] keeps the first counterexample.
pub fn await_counterexample() {
    WANTS_COUNTEREXAMPLE.store(true, Ordering::Relaxed);
}

/// Keeps a counterexample for the case that a limit ends the command. `describe` runs only while one is wanted.
pub fn found(describe: impl FnOnce() -> Option<Counterexample>) {
    if WANTS_COUNTEREXAMPLE.load(Ordering::Relaxed)
        && let Some(counterexample) = describe()
    {
        WANTS_COUNTEREXAMPLE.store(false, Ordering::Relaxed);
        watched().counterexample.get_or_insert(counterexample);
    }
}

/// Makes a hidden folder that won't outlive the process.
pub fn scratch_in(parent: &Path) -> io::Result<TempDir> {
    let mut watched = watched();
    TempDir::with_prefix_in(".samefate-", parent).inspect(|folder| watched.scratch = Some(folder.path().into()))
}

/// Runs a step that [`abandon`] must not cut in two.
pub fn unbroken<T>(step: impl FnOnce() -> T) -> T {
    let _held = watched();
    step()
}

/// Clears away half-written files, and calls `end` with how far the work came and what it found. It should not return.
pub fn abandon(end: impl FnOnce(&str, Option<&Counterexample>)) {
    let watched = watched();
    if let Some(folder) = &watched.scratch {
        _ = std::fs::remove_dir_all(folder);
    }
    let covered = if watched.covered.is_empty() { "the files were not all read" } else { &watched.covered };
    end(covered, watched.counterexample.as_ref());
}

//! Lets a caller follow a question while it runs, and end the process without leaving half-written files.

use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, io};

use serde_json::Value;
use tempfile::TempDir;

use crate::verdict::Verdict;

/// How far the work has come.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// The snapshot at this path was read.
    Read(&'a str),
    SearchBegan,
    /// Of the `total` states that have this many links down, `done` were searched.
    LinkStates {
        failures: usize,
        done: usize,
        total: usize,
    },
    /// The model checker has found this many states.
    ModelStates(u64),
    SearchEnded,
}

/// A confirmed finding that settles the verdict, whatever the rest of the work would find.
pub struct Counterexample {
    pub verdict: Verdict,
    /// What goes wrong, and for which packet, in one line.
    pub summary: String,
    /// The list of the full report that would hold it, and its entry there.
    pub list: &'static str,
    pub entry: Value,
}

/// Hears of a question's work as it goes on. Any thread may call it.
pub trait Observer: Send + Sync + RefUnwindSafe {
    fn progress(&self, progress: Progress);
    /// A counterexample takes work to describe, so [`found`](Self::found) is called only while this holds.
    fn wants_counterexample(&self) -> bool;
    fn found(&self, counterexample: Counterexample);
}

/// A question's link to its caller. Clones share their state, and the default has no observer.
#[derive(Clone, Default)]
pub struct Watch {
    observer: Option<Arc<dyn Observer>>,
    /// The folder to remove if the process is ended. The lock is held while a file is written.
    scratch: Arc<Mutex<Option<PathBuf>>>,
}

impl Watch {
    pub fn new(observer: Arc<dyn Observer>) -> Watch {
        Watch { observer: Some(observer), ..Watch::default() }
    }

    pub fn progress(&self, progress: Progress) {
        if let Some(observer) = &self.observer {
            observer.progress(progress);
        }
    }

    /// Announces a search, which lasts until the result is dropped.
    pub fn search(&self) -> Search<'_> {
        self.progress(Progress::SearchBegan);
        Search(self)
    }

    /// Offers a counterexample, in case a limit ends the question. `describe` runs only if one is wanted.
    pub fn found(&self, describe: impl FnOnce() -> Option<Counterexample>) {
        if let Some(observer) = &self.observer
            && observer.wants_counterexample()
            && let Some(counterexample) = describe()
        {
            observer.found(counterexample);
        }
    }

    /// Makes a hidden folder, which [`abandon`](Self::abandon) removes.
    pub fn scratch_in(&self, parent: &Path) -> io::Result<TempDir> {
        let mut scratch = self.lock();
        TempDir::with_prefix_in(".samefate-", parent).inspect(|folder| *scratch = Some(folder.path().into()))
    }

    /// Runs a step that [`abandon`](Self::abandon) must not cut in two.
    pub fn uninterrupted<T>(&self, step: impl FnOnce() -> T) -> T {
        let _held = self.lock();
        step()
    }

    /// Clears away half-written files, and lets no other be written while `end` runs. It should end the process.
    pub fn abandon(&self, end: impl FnOnce()) {
        let scratch = self.lock();
        if let Some(folder) = &*scratch {
            _ = std::fs::remove_dir_all(folder);
        }
        end();
    }

    fn lock(&self) -> MutexGuard<'_, Option<PathBuf>> {
        self.scratch.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").finish_non_exhaustive()
    }
}

/// A search that is under way.
pub struct Search<'a>(&'a Watch);

impl Search<'_> {
    pub fn link_states(&self, failures: usize, done: usize, total: usize) {
        self.0.progress(Progress::LinkStates { failures, done, total });
    }

    pub fn model_states(&self, states: u64) {
        self.0.progress(Progress::ModelStates(states));
    }
}

impl Drop for Search<'_> {
    fn drop(&mut self) {
        self.0.progress(Progress::SearchEnded);
    }
}

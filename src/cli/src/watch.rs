//! What the command line needs to end a command from outside it: at a limit, or on Ctrl-C.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
struct Watched {
    covered: String,
    scratch: Option<PathBuf>,
}

static WATCHED: Mutex<Watched> = Mutex::new(Watched { covered: String::new(), scratch: None });

fn watched() -> MutexGuard<'static, Watched> {
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Records how far the work has come, such as "the files were read".
pub(crate) fn reached(covered: impl Into<String>) {
    watched().covered = covered.into();
}

/// Names a folder that must not outlive the process.
pub(crate) fn scratch(folder: &Path) {
    watched().scratch = Some(folder.into());
}

/// Runs a step that [`abandon`] must not cut in two.
pub(crate) fn unbroken<T>(step: impl FnOnce() -> T) -> T {
    let _held = watched();
    step()
}

/// Clears away half-written files, and calls `end` with how far the work came. It should not return.
pub(crate) fn abandon(end: impl FnOnce(&str)) {
    let watched = watched();
    watched.scratch.iter().for_each(|folder| _ = std::fs::remove_dir_all(folder));
    end(if watched.covered.is_empty() { "the files were not all read" } else { &watched.covered });
}

//! What the command line needs to end a command from outside it: at a limit, or on Ctrl-C.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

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

/// Makes a hidden folder that won't outlive the process.
pub(crate) fn scratch_in(parent: &Path) -> io::Result<TempDir> {
    let mut watched = watched();
    TempDir::with_prefix_in(".samefate-", parent).inspect(|folder| watched.scratch = Some(folder.path().into()))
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

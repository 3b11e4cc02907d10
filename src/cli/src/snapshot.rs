//! The input of a question.

use std::path::Path;

use crate::error::Error;

/// The files of one side, read and sorted into devices.
#[derive(Clone, Debug)]
pub struct Snapshot(pub(crate) samefate_analysis::snapshot::Snapshot);

impl Snapshot {
    /// Opens a file, a folder or a `samefate.yaml`: on disk, or as `REV:PATH` in the git repository of the current
    /// folder or of `GIT_DIR`. `/dev/null` has no device, and can be one side of a comparison.
    pub fn open(path: impl AsRef<Path>) -> Result<Snapshot, Error> {
        samefate_analysis::snapshot::Snapshot::open(path.as_ref()).map(Snapshot).map_err(Error)
    }
}

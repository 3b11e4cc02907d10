//! How to render an answer.

use samefate_analysis::error::Error;
pub use samefate_analysis::options::Format;
use samefate_analysis::options::Options;

use crate::formats::sheet::Sheet;
use crate::report::Report;

#[derive(Clone, Copy, Debug, Default)]
pub struct Rendering {
    /// `--all`: don't cap long lists.
    pub all: bool,
    /// `--format`, for `diff`, `check` and `reach`: the document to add to the text and the JSON.
    pub format: Option<Format>,
}

impl Rendering {
    /// How many lines of a long list to print.
    pub fn cap(self, usual: usize) -> usize {
        if self.all { usize::MAX } else { usual }
    }

    /// Adds the document that was asked for, if any. `sheet` runs only then.
    pub fn attach(self, report: Report, sheet: impl FnOnce() -> Sheet) -> Result<Report, Error> {
        crate::formats::attach(report, &Options { all: self.all, format: self.format, ..Options::default() }, sheet)
    }
}

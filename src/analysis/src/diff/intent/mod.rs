//! `--expect`: whether the differences are the changes that were meant, and no others.

mod claims;
mod draft;
mod file;
mod verdict;

use samefate_hsa::Match;

use crate::error::Error;
use crate::yaml::{Document, Step};

pub(super) use claims::{Claims, Subject};
pub(super) use draft::write as write_draft;
pub(super) use verdict::{Fact, Judgement, Named, Tally};

pub(super) struct Intent {
    document: Document,
    pub changes: Vec<Change>,
    /// The differences that no change covers are wanted in outline.
    pub is_draft: bool,
}

pub(super) struct Change {
    pub name: String,
    /// Each a `[DEVICE:]PORT` or a device. With none, it is for every port.
    at: Vec<String>,
    /// As written, and as read.
    packets: Vec<(String, Match)>,
    becomes: Option<Becomes>,
}

#[derive(Clone, PartialEq, Eq)]
enum Becomes {
    Drop,
    Forward,
    ForwardTo(String),
}

impl Becomes {
    fn words(&self) -> String {
        match self {
            Becomes::Drop => "drop".into(),
            Becomes::Forward => "forward".into(),
            Becomes::ForwardTo(port) => format!("forward to {port}"),
        }
    }
}

impl Intent {
    pub fn path(&self) -> &str {
        &self.document.path
    }

    fn error(&self, change: usize, key: &str, message: impl Into<String>) -> Error {
        error_in(&self.document, change, key, message)
    }
}

fn error_in(document: &Document, change: usize, key: &str, message: impl Into<String>) -> Error {
    Error::new(message).at(document.location(&[Step::Key("changes"), Step::Item(change), Step::Key(key)]))
}

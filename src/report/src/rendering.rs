//! How to render an answer.

/// A format that `diff`, `check` and `reach` can write besides text and JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Short enough for a comment on a pull request.
    Markdown,
    /// XML, with a test case for the verdict and for each finding.
    Junit,
    /// Version 2.1.0.
    Sarif,
    /// One file that needs no network.
    Html,
}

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
}

// TRANSITION: this folder goes once `migrate` and the public API render through `samefate_report::diff`.
#![allow(dead_code)]
mod causes;
mod text;
mod view;

use crate::{error::Error, options::Options, report::Report, snapshot::Snapshot};

#[derive(Clone, Copy)]
struct Rendering {
    all: bool,
}

impl Rendering {
    fn cap(self, usual: usize) -> usize {
        if self.all { usize::MAX } else { usual }
    }
}

/// Compares two snapshots, device by device or end to end.
pub fn diff(before: &Snapshot, after: &Snapshot, options: &Options) -> Result<Report, Error> {
    let answer = super::answer(before, after, options)?;
    let text = text::write(&view::View::new(&answer, Rendering { all: options.all }));
    let (verdict, warnings) = (answer.overall_verdict(), answer.warnings.clone());
    Ok(Report::new(Some(verdict), text, answer, warnings))
}

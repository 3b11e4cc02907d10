//! Reports for pull requests, CI systems and browsers. A command fills in a [`Sheet`], and each format reads only that.

mod html;
mod junit;
mod kinds;
mod markdown;
mod sarif;
pub mod sheet;
mod template;

// TRANSITION: use `samefate_analysis::drawing`.
pub use crate::drawing::{edits, route};
use crate::error::Error;
use crate::options::{Format, Options};
use crate::report::Report;
use crate::snapshot::Snapshot;
use sheet::Sheet;

/// Adds the document that the options ask for, if any.
pub fn attach(report: Report, options: &Options, sheet: impl FnOnce() -> Sheet) -> Result<Report, Error> {
    let Some(format) = options.format else { return Ok(report) };
    let sheet = sheet().backing_its_verdict();
    let document = match format {
        Format::Markdown => markdown::write(&sheet),
        Format::Junit => junit::write(&sheet)?,
        Format::Sarif => sarif::write(&sheet),
        Format::Html => html::write(&sheet, options)?,
    };
    Ok(report.with_document(document))
}

impl Snapshot {
    /// The first device's first file, which stands for them all where a finding has no line.
    pub fn home(&self) -> String {
        let first = self.plans.iter().flat_map(|plan| plan.files()).find_map(|index| self.files.get(index));
        first.map_or(&self.path, |file| &file.path).clone()
    }
}

impl Options {
    /// Paths and whole files' changes take work to find, and only the page shows them.
    pub fn draws(&self) -> bool {
        self.format == Some(Format::Html)
    }
}

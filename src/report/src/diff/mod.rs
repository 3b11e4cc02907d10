//! Renders the answer of `diff`.

mod announcements;
mod causes;
mod overview;
mod session;
mod sheet;
mod text;
mod view;

use std::mem::take;

use samefate_analysis::diff::DiffAnswer;
use samefate_analysis::error::Error;

use crate::{Rendering, Report};
use view::View;

pub fn report(mut answer: DiffAnswer, rendering: Rendering) -> Result<Report, Error> {
    let drawn = answer.drawing.as_mut().map(|drawing| (take(&mut drawing.wiring), take(&mut drawing.edits)));
    let view = View::new(&answer, rendering);
    let (text, sheet) = (text::write(&view), rendering.format.map(|_| sheet::fill(&view, drawn)));
    let (verdict, warnings) = (answer.overall_verdict(), answer.warnings.clone());
    let report = Report::new(Some(verdict), text, DiffAnswer { drawing: None, ..answer }, warnings);
    rendering.attach(report, || sheet.unwrap_or_default())
}

/// The text alone, with ANSI colours, for a report that includes a comparison.
pub fn text(answer: &DiffAnswer, rendering: Rendering) -> String {
    text::write(&View::new(answer, rendering))
}

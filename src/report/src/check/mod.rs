//! The report of `check`.

mod sheet;
mod text;

use samefate_analysis::check::finding::CheckAnswer;
use samefate_analysis::error::Error;

use crate::{Rendering, Report};

pub fn report(answer: CheckAnswer, rendering: Rendering) -> Result<Report, Error> {
    let text = text::write(&answer, rendering);
    let json = serde_json::to_value(&answer).unwrap_or_default();
    let report = Report::new(Some(answer.verdict), text, json, answer.warnings.clone());
    rendering.attach(report, || sheet::of(answer))
}

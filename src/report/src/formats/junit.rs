//! JUnit XML: a case for the verdict, and one for each finding. What is undecided is an error, since a skip looks green.

use itertools::Itertools;
use samefate_analysis::error::Error;
use serde_json::json;

use super::sheet::{Sheet, Status, row};
use super::template::render;

pub(super) fn write(sheet: &Sheet) -> Result<String, Error> {
    let verdict = json!({
        "name": "verdict", "kind": "verdict", "status": sheet.status, "message": sheet.headline(),
        "body": sheet.facts.iter().map(row).collect_vec(),
    });
    // Numbered, since CI systems merge cases of one name.
    let findings = sheet.items.iter().zip(1..).map(|(item, number)| {
        json!({
            "name": format!("{number}. {}", item.heading()), "kind": item.kind, "status": item.status,
            "message": item.heading(), "body": item.body(),
        })
    });
    let cases = [verdict].into_iter().chain(findings).collect_vec();
    let statuses = sheet.items.iter().map(|item| item.status).chain([sheet.status]);
    let count = |wanted| statuses.clone().filter(|&status| status == wanted).count();
    let values = json!({
        "command": sheet.command, "cases": cases, "notes": sheet.notes,
        "failures": count(Status::Failed), "errors": count(Status::Undecided),
    });
    render(include_str!("junit.xml"), values)
}

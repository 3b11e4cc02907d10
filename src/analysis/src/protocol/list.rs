//! `protocol --list`.

use itertools::Itertools;
use samefate_protocol::{LIBRARY, Model, Source};
use serde_json::json;

use super::{Inquiry, in_model};
use crate::error::Error;
use crate::page::{BOLD, DIM, PLAIN, Page};
use crate::report::Report;

/// Describes the built-in models, or the one that is named.
pub fn list_models(inquiry: &Inquiry) -> Result<Report, Error> {
    inquiry.refuse_drawing("--list")?;
    let (parts, whole): (Vec<_>, Vec<_>) = LIBRARY.iter().partition(|it| it.is_part());
    let (names, parts) = match &inquiry.model {
        Some(name) => (vec![name.as_str()], vec![]),
        None => (whole.iter().map(|it| it.name).collect(), parts.iter().map(|it| it.name).collect_vec()),
    };
    let (mut page, mut models) = (Page::default(), Vec::new());
    for name in names {
        let source = Source::open(name).map_err(in_model)?;
        let model = Model::new(&source, &inquiry.settings()?).map_err(in_model)?;
        let summary = source.text.lines().next().and_then(|it| it.strip_prefix('#')).unwrap_or_default().trim();
        page.line(&[(BOLD, name), (PLAIN, "  "), (PLAIN, summary)]);
        for it in model.parameters() {
            page.item("--set", &[(PLAIN, &format!("{}={}", it.name, it.value)), (DIM, &format!("  {}", it.choices))]);
        }
        let named = |wanted: bool| model.properties().filter(|it| it.1 == wanted).map(|it| it.0).collect_vec();
        let (usual, optional) = (named(false), named(true));
        for (label, names) in [("checks", &usual), ("if asked", &optional)].into_iter().filter(|it| !it.1.is_empty()) {
            page.item(label, &[(PLAIN, &names.join(", "))]);
        }
        let parameters = model.parameters().iter();
        let parameters =
            parameters.map(|it| json!({"name": it.name, "type": it.choices, "value": it.value})).collect_vec();
        models.push(json!({"name": name, "summary": summary, "parameters": parameters, "properties": usual, "optional": optional}));
    }
    if !parts.is_empty() {
        page.line(&[]);
        page.line(&[(PLAIN, &format!("They import {}, which --print shows too.", parts.join(", ")))]);
    }
    Ok(Report::new(None, page.finish(), json!({"models": models, "parts": parts}), vec![]))
}

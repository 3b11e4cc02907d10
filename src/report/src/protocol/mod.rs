//! The reports of `protocol`: a check, a model's source, and the list of models.

mod text;

use samefate_analysis::protocol::{Drawing, ModelCheck, ModelList, ProtocolAnswer};
use samefate_analysis::text::printable;
use samefate_analysis::verdict::Verdict;

use crate::page::{BOLD, DIM, PLAIN, Page};
use crate::{Rendering, Report};

pub fn report(answer: ProtocolAnswer, drawing: Option<Drawing>, rendering: Rendering) -> Report {
    match answer {
        ProtocolAnswer::Printed { ref source } => {
            let text = source.lines().map(|line| printable(&line.replace('\t', "    ")) + "\n").collect();
            Report::new(None, text, answer, vec![])
        }
        ProtocolAnswer::Checked(mut check) => {
            let document = if drawing == Some(Drawing::Mermaid) { Some(chart(&check)) } else { check.graph.take() };
            Report { document, ..Report::new(Some(check.verdict), text::write(&check, rendering), check, vec![]) }
        }
    }
}

/// A sequence chart of the first counterexample, or else of an example.
fn chart(check: &ModelCheck) -> String {
    let traces = check.properties.iter().filter_map(|property| Some((property, property.trace.as_ref()?)));
    let lines = match traces.min_by_key(|(property, _)| property.verdict != Verdict::Fails) {
        Some((property, trace)) => [vec![format!("title {}", text::title(property))], trace.mermaid()].concat(),
        None => vec!["participant samefate".into(), "Note over samefate: there is no trace to draw".into()],
    };
    format!("sequenceDiagram\n    {}\n", lines.join("\n    "))
}

pub fn list_report(list: ModelList) -> Report {
    let mut page = Page::default();
    for model in &list.models {
        page.line(&[(BOLD, &model.name), (PLAIN, "  "), (PLAIN, &model.summary)]);
        for parameter in &model.parameters {
            let setting = format!("{}={}", parameter.name, parameter.value);
            page.item("--set", &[(PLAIN, &setting), (DIM, &format!("  {}", parameter.choices))]);
        }
        for (label, names) in [("checks", &model.properties), ("if asked", &model.optional)] {
            if !names.is_empty() {
                page.item(label, &[(PLAIN, &names.join(", "))]);
            }
        }
    }
    if !list.parts.is_empty() {
        page.line(&[]);
        page.line(&[(PLAIN, &format!("They import {}, which --print shows too.", list.parts.join(", ")))]);
    }
    Report::new(None, page.finish(), list, vec![])
}

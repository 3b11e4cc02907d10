//! The report of `show`: a numbered list of rules for each set of ingress ports.

use itertools::Itertools;
use samefate_analysis::show::{Counts, HeaderBits, Rule, RuleFate, ShowAnswer};
use samefate_analysis::text::counted;

use crate::page::{BOLD, CYAN, DIM, PLAIN, Page};
use crate::{Rendering, Report};

const MAX_NOTES: usize = 8;

pub fn report(answer: ShowAnswer, rendering: Rendering) -> Report {
    let mut page = Page::default();
    let Counts { transfer, controller, drop } = &answer.counts;
    let totals =
        [counted(transfer, "transfer rule"), counted(controller, "controller rule"), counted(drop, "drop rule")];
    page.line(&[(BOLD, &format!("{}: {}", answer.device, totals.join(", ")))]);
    page.line(&[(PLAIN, &format!("Scope: {}. The first rule that matches decides.", answer.scope))]);
    if let Some(fields) = &answer.vector_fields {
        page.line(&[(PLAIN, &format!("Fields: {}", fields.iter().map(|field| field.name()).join(" ")))]);
    }
    for table in answer.rules.chunk_by(|rule, next| rule.in_ports == next.in_ports) {
        page.heading(PLAIN, &format!("In on {}", table[0].in_ports.join(", ")));
        table.iter().zip(1..).for_each(|(rule, number)| write_rule(&mut page, rule, number));
    }
    if !answer.complete {
        let more = counted(&answer.unlisted, "more rule");
        page.line(&[(DIM, &format!("   ... and {more} (use --all, or narrow it with --at or --packets)"))]);
    }
    page.list("Notes", &answer.notes, rendering.cap(MAX_NOTES));
    let warnings = answer.warnings.clone();
    Report::new(None, page.finish(), answer, warnings)
}

fn write_rule(page: &mut Page, rule: &Rule, number: usize) {
    let matches = if rule.matches.is_empty() { "anything" } else { &rule.matches };
    let conditions = rule.given.iter().map(|condition| format!(", if {condition}")).join("");
    page.line(&[(DIM, &format!("{number:>4}  match    ")), (CYAN, matches), (PLAIN, &conditions)]);
    for (index, fate) in rule.fates.iter().enumerate() {
        for (label, text) in (index > 0).then(|| ("or", String::new())).into_iter().chain(fate_lines(fate)) {
            page.line(&[(DIM, &format!("      {label:<9}")), (PLAIN, &text)]);
        }
    }
}

fn fate_lines(fate: &RuleFate) -> Vec<(&'static str, String)> {
    let text = |bits: &HeaderBits| match bits {
        HeaderBits::Vector(vector) => vector.clone(),
        HeaderBits::ByField(fields) => fields.iter().map(|(name, value)| format!("{name}={value}")).join(","),
    };
    let mut lines = Vec::new();
    for output in &fate.outputs {
        let changes = [("mask", text(&output.mask)), ("rewrite", text(&output.rewrite))];
        lines.extend(changes.into_iter().filter(|(_, text)| !text.is_empty()));
        lines.push(("out", output.out_port.clone()));
    }
    lines.extend(fate.controller.then(|| ("out", "the controller".into())));
    lines.extend(fate.local.then(|| ("out", "the device itself".into())));
    lines.extend(fate.unknown.iter().map(|why| ("unknown", why.clone())));
    if lines.is_empty() { vec![("out", "none: dropped".into())] } else { lines }
}

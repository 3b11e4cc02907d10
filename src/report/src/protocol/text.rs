//! The text of a `protocol` report.

use itertools::Itertools;
use samefate_analysis::protocol::{ModelCheck, Property, limit_flag};
use samefate_analysis::quote::Quote;
use samefate_analysis::text::counted;
use samefate_analysis::verdict::Verdict;

use crate::Rendering;
use crate::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};

const MAX_TRACE_LINES: usize = 200;
const MAX_TRACES: usize = 10;
const MAX_ROWS: usize = 40;
const MAX_LISTED: usize = 12;

fn word(verdict: Verdict) -> (anstyle::Style, &'static str) {
    match verdict {
        Verdict::Holds => (GREEN, "holds"),
        Verdict::Fails => (RED, "fails"),
        _ => (YELLOW, "inconclusive"),
    }
}

fn label(property: &Property) -> String {
    property.prefix.iter().chain([&property.name]).join(" ")
}

pub(super) fn title(property: &Property) -> String {
    format!("{} {}", label(property), word(property.verdict).1)
}

pub(super) fn write(check: &ModelCheck, rendering: Rendering) -> String {
    let (mut page, (style, verdict)) = (Page::default(), word(check.verdict));
    let tally = [(Verdict::Fails, "failed"), (Verdict::Inconclusive, "undecided"), (Verdict::Holds, "proved")];
    let tally = tally.into_iter().map(|(verdict, word)| (check.count(verdict), word)).filter(|&(count, _)| count > 0);
    let tally = tally.map(|(count, word)| format!("{count} {word}")).join(", ");
    let tally = if tally.is_empty() { "no property was checked" } else { &tally };
    page.line(&[(style.bold(), &verdict.to_uppercase()), (PLAIN, ": "), (PLAIN, tally)]);
    let settings = check.parameters.iter().map(|(name, value)| format!(" {name}={value}")).join("");
    page.item("model", &[(PLAIN, &check.model), (PLAIN, &settings)]);
    check.down.iter().for_each(|link| page.item("down", &[(PLAIN, &link.join(" - "))]));
    let extent = match (check.complete, check.limit.map(limit_flag)) {
        (_, Some(flag)) => format!(", until the limit that {flag} sets"),
        (false, None) => ", until every property had failed".into(),
        (true, None) => String::new(),
    };
    let searched =
        format!("{} and {}{extent}", counted(check.states, "state"), counted(check.transitions, "transition"));
    page.item("searched", &[(PLAIN, &searched)]);
    write_table(&mut page, &check.properties, rendering.cap(MAX_ROWS));

    let failed = check.properties.iter().filter(|property| property.verdict == Verdict::Fails).collect_vec();
    page.capped(&failed, rendering.cap(MAX_TRACES), "more counterexample", |page, property| {
        write_counterexample(page, property, rendering)
    });
    let doubts = check.undecided.iter().map(|doubt| match &doubt.line {
        Quote { file: Some(file), line: Some(line), text: Some(text) } => {
            format!("{} ({file}:{line}: {})", doubt.why, text.trim())
        }
        _ => doubt.why.clone(),
    });
    page.list("Undecided", &doubts.collect_vec(), rendering.cap(MAX_LISTED));
    page.list("Notes", &check.notes, rendering.cap(MAX_LISTED));
    page.finish()
}

fn write_table(page: &mut Page, properties: &[Property], cap: usize) {
    let width = properties.iter().map(|property| label(property).len()).max().unwrap_or(0);
    let margin = properties.iter().map(|property| word(property.verdict).1.len()).max().unwrap_or(0);
    if !properties.is_empty() {
        page.line(&[]);
    }
    page.capped(properties, cap, "more check", |page, property| {
        let (style, verdict) = word(property.verdict);
        let remark = match (&property.why, property.verdict) {
            (Some(why), Verdict::Inconclusive) => why,
            _ => &property.description,
        };
        let name = if remark.is_empty() { label(property) } else { format!("{:width$}  ", label(property)) };
        page.line(&[(style, &format!("   {verdict:margin$}  ")), (BOLD, &name), (DIM, remark)]);
    });
}

fn write_counterexample(page: &mut Page, property: &Property, rendering: Rendering) {
    let circle = property.forwarding_loop.iter().chain(property.forwarding_loop.first()).join(" -> ");
    let why = property.why.clone().or((!circle.is_empty()).then(|| format!("packets go round {circle}")));
    page.heading(RED, &[title(property)].into_iter().chain(why).join(": "));
    let trace = property.trace.as_ref().map(ToString::to_string).unwrap_or_default();
    trace.lines().take(rendering.cap(MAX_TRACE_LINES)).for_each(|line| page.line(&[(PLAIN, "   "), (PLAIN, line)]));
    page.more(trace.lines().count().saturating_sub(rendering.cap(MAX_TRACE_LINES)), "more line");
}

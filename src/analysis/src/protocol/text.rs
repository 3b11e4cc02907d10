//! The text of a `protocol` report.

use itertools::Itertools;

use super::answer::{Answer, Entry};
use crate::options::Options;
use crate::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW, counted};
use crate::report::Verdict;

const TRACE_LINES: usize = 200;
const TRACES: usize = 10;
const ROWS: usize = 40;

fn word(verdict: Verdict) -> (anstyle::Style, &'static str) {
    match verdict {
        Verdict::Holds => (GREEN, "holds"),
        Verdict::Fails => (RED, "fails"),
        _ => (YELLOW, "inconclusive"),
    }
}

fn label(entry: &Entry) -> String {
    entry.prefix.iter().chain([&entry.finding.name]).join(" ")
}

pub(super) fn title(entry: &Entry) -> String {
    format!("{} {}", label(entry), word(entry.verdict()).1)
}

pub(super) fn write(answer: &Answer, options: &Options) -> String {
    let (mut page, (style, verdict)) = (Page::default(), word(answer.verdict()));
    let tally = [(Verdict::Fails, "failed"), (Verdict::Inconclusive, "undecided"), (Verdict::Holds, "proved")];
    let tally = tally.iter().map(|it| (answer.count(it.0), it.1)).filter(|it| it.0 > 0);
    let tally = Some(tally.map(|(count, word)| format!("{count} {word}")).join(", ")).filter(|it| !it.is_empty());
    page.line(&[
        (style.bold(), &verdict.to_uppercase()),
        (PLAIN, ": "),
        (PLAIN, tally.as_deref().unwrap_or("no property was checked")),
    ]);
    let settings = answer.parameters.iter().map(|(name, value)| format!(" {name}={value}")).join("");
    page.item("model", &[(PLAIN, &answer.model), (PLAIN, &settings)]);
    answer.down.iter().for_each(|link| page.item("down", &[(PLAIN, &link.join(" - "))]));
    let extent = match (answer.is_partial, answer.stopped_by()) {
        (_, Some(flag)) => format!(", until the limit that {flag} sets"),
        (true, None) => ", until every property had failed".into(),
        (false, None) => String::new(),
    };
    let searched =
        format!("{} and {}{extent}", counted(answer.states, "state"), counted(answer.transitions, "transition"));
    page.item("searched", &[(PLAIN, &searched)]);
    table(&mut page, &answer.entries, options.cap(ROWS));

    let failed = answer.entries.iter().filter(|it| it.verdict() == Verdict::Fails).collect_vec();
    failed.iter().take(options.cap(TRACES)).for_each(|entry| counterexample(&mut page, entry, options));
    page.more(failed.len().saturating_sub(options.cap(TRACES)), "more counterexample");
    let doubts = answer.undecided.iter().map(|it| match (&it.file, it.line, &it.text) {
        (Some(file), Some(line), Some(text)) => format!("{} ({file}:{line}: {})", it.why, text.trim()),
        _ => it.why.clone(),
    });
    page.list("Undecided", &doubts.collect_vec(), options.cap(12));
    page.list("Notes", &answer.notes, options.cap(12));
    page.finish()
}

fn table(page: &mut Page, entries: &[Entry], cap: usize) {
    let width = entries.iter().map(|it| label(it).len()).max().unwrap_or(0);
    let margin = entries.iter().map(|it| word(it.verdict()).1.len()).max().unwrap_or(0);
    entries.first().inspect(|_| page.line(&[]));
    for entry in entries.iter().take(cap) {
        let (style, verdict) = word(entry.verdict());
        let why = entry.finding.why.as_ref().filter(|_| entry.verdict() == Verdict::Inconclusive);
        let remark = why.unwrap_or(&entry.finding.description);
        let name = if remark.is_empty() { label(entry) } else { format!("{:width$}  ", label(entry)) };
        page.line(&[(style, &format!("   {verdict:margin$}  ")), (BOLD, &name), (DIM, remark)]);
    }
    page.more(entries.len().saturating_sub(cap), "more check");
}

fn counterexample(page: &mut Page, entry: &Entry, options: &Options) {
    let circle = entry.circle.iter().chain(entry.circle.first()).join(" -> ");
    let why = entry.finding.why.clone().or((!circle.is_empty()).then(|| format!("packets go round {circle}")));
    page.heading(RED, &[title(entry)].into_iter().chain(why).join(": "));
    let trace = entry.finding.trace.as_ref().map(ToString::to_string).unwrap_or_default();
    trace.lines().take(options.cap(TRACE_LINES)).for_each(|line| page.line(&[(PLAIN, "   "), (PLAIN, line)]));
    page.more(trace.lines().count().saturating_sub(options.cap(TRACE_LINES)), "more line");
}

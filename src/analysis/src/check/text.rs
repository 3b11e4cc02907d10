//! The findings of `check`, for people.

use itertools::Itertools;

use super::finding::{Checked, Finding, Line, Open};
use crate::options::{Options, Severity};
use crate::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, counted};
use crate::report::Verdict;

/// Of one kind and severity.
const MAX_FINDINGS: usize = 10;
const MAX_NOTED_FINDINGS: usize = 3;
const MAX_LINES: usize = 4;
const MAX_NOTES: usize = 8;

pub(super) fn write(checked: &Checked, devices: usize, options: &Options) -> String {
    let mut page = Page::default();
    let (style, word) = verdict_word(checked.verdict);
    page.line(&[(style.bold(), &word.to_uppercase()), (BOLD, &format!(": {}", tally(checked, devices)))]);

    for (severity, kind) in checked.findings.iter().map(|it| (it.severity.name(), it.kind)).unique() {
        let alike =
            checked.findings.iter().filter(|it| (it.severity.name(), it.kind) == (severity, kind)).collect_vec();
        let is_aside = |it: &&Finding| it.severity == Severity::Note && checked.fail_on > Severity::Note;
        let shown = options.cap(if alike.iter().all(is_aside) { MAX_NOTED_FINDINGS } else { MAX_FINDINGS });
        alike.iter().take(shown).for_each(|finding| write_finding(&mut page, finding, options));
        page.more(alike.len().saturating_sub(shown), &format!("more {kind} {severity}"));
    }
    if !checked.policies.is_empty() {
        page.heading(PLAIN, "Policies");
    }
    for policy in &checked.policies {
        let (style, word) = verdict_word(policy.verdict);
        page.line(&[(style, &format!("   {word:<13}")), (PLAIN, &policy.name)]);
        let shown = options.cap(MAX_LINES);
        for (line, label) in policy.scope.iter().take(shown).zip(["tried"].into_iter().chain(std::iter::repeat(""))) {
            page.line(&[(DIM, &format!("{:16}{label:<6}{line}", ""))]);
        }
        page.more(policy.scope.len().saturating_sub(shown), "more line");
    }
    page.list("Undecided", &checked.undecided.iter().map(open_line).collect_vec(), options.cap(MAX_NOTES));
    page.list("Notes", &checked.notes, options.cap(MAX_NOTES));
    page.finish()
}

pub(super) fn tally(checked: &Checked, devices: usize) -> String {
    let count = |severity: Severity| {
        let count = checked.findings.iter().filter(|it| it.severity == severity).count();
        (count > 0).then(|| counted(count, severity.name()))
    };
    let counts = [Severity::Error, Severity::Warning, Severity::Note].into_iter().filter_map(count).join(", ");
    let counts = if counts.is_empty() { "no findings".into() } else { counts };
    format!("{counts} in {}", counted(devices, "device"))
}

fn verdict_word(verdict: Verdict) -> (anstyle::Style, &'static str) {
    match verdict {
        Verdict::Holds => (GREEN, "holds"),
        Verdict::Fails => (RED, "fails"),
        _ => (YELLOW, "inconclusive"),
    }
}

fn write_finding(page: &mut Page, finding: &Finding, options: &Options) {
    let style = match finding.severity {
        Severity::Error => RED,
        Severity::Warning => YELLOW,
        Severity::Note => CYAN,
    };
    let label = format!("{}[{}]", finding.severity.name(), finding.kind);
    page.line(&[]);
    page.line(&[(style.bold(), &label), (BOLD, &format!(" {}: ", finding.device)), (PLAIN, &finding.message)]);
    write_line(page, "line", &finding.line);
    let shown = options.cap(MAX_LINES);
    let labels = |first| [first].into_iter().chain(std::iter::repeat(""));
    // Of a path's lines, the last say the most.
    let skipped = finding.related.len().saturating_sub(shown);
    let related = finding.related.iter().skip(if finding.path.is_some() { skipped } else { 0 }).take(shown);
    related.zip(labels("see")).for_each(|(line, label)| write_line(page, label, line));
    page.more(skipped, "more line");
    finding
        .summary
        .iter()
        .take(shown)
        .zip(labels("packets"))
        .for_each(|(line, label)| page.item(label, &[(PLAIN, line)]));
    page.more(finding.summary.len().saturating_sub(shown), "more line");
    finding.down.iter().zip(labels("down")).for_each(|(link, label)| page.item(label, &[(PLAIN, link)]));
    if let Some(example) = &finding.example {
        let at = finding.at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
        page.item("example", &[(PLAIN, example), (DIM, &at)]);
    }
    finding.path.iter().for_each(|path| page.item("path", &[(PLAIN, path)]));
}

fn write_line(page: &mut Page, label: &str, line: &Line) {
    if let Some(location) = line.location() {
        page.item(label, &[(CYAN, &location), (PLAIN, "  "), (PLAIN, line.text.as_deref().unwrap_or_default())]);
    }
}

fn open_line(open: &Open) -> String {
    let place = open.line.location().or(open.device.clone()).map(|it| format!("{it}: ")).unwrap_or_default();
    let down = if open.down.is_empty() { String::new() } else { format!(" (with {} down)", open.down.join(", ")) };
    format!("{place}{}{down}", open.why)
}

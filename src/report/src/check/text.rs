//! The findings of `check`, for people.

use itertools::Itertools;
use samefate_analysis::check::finding::{CheckAnswer, Finding, FindingKind, Undecided};
use samefate_analysis::options::Severity;
use samefate_analysis::quote::Quote;
use samefate_analysis::text::counted;
use samefate_analysis::verdict::Verdict;

use crate::Rendering;
use crate::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, labelled};
use crate::reach::reply;

/// The most findings that are shown of one kind and severity.
const MAX_FINDINGS: usize = 10;
const MAX_NOTED_FINDINGS: usize = 3;
const MAX_LINES: usize = 4;
const MAX_NOTES: usize = 8;

pub(super) fn write(answer: &CheckAnswer, rendering: Rendering) -> String {
    let mut page = Page::default();
    let (style, word) = verdict_word(answer.verdict);
    page.line(&[(style.bold(), &word.to_uppercase()), (BOLD, &format!(": {}", tally(answer)))]);

    let class = |finding: &Finding| (finding.severity, <&str>::from(finding.kind));
    for (severity, kind) in answer.findings.iter().map(class).unique() {
        let alike = answer.findings.iter().filter(|finding| class(finding) == (severity, kind)).collect_vec();
        let is_aside = severity == Severity::Note && answer.fail_on > Severity::Note;
        let shown = rendering.cap(if is_aside { MAX_NOTED_FINDINGS } else { MAX_FINDINGS });
        alike.iter().take(shown).for_each(|finding| write_finding(&mut page, finding, rendering));
        page.more(alike.len().saturating_sub(shown), &format!("more {kind} {}", severity.name()));
    }
    if !answer.policies.is_empty() {
        page.heading(PLAIN, "Policies");
    }
    for policy in &answer.policies {
        let (style, word) = verdict_word(policy.verdict);
        page.line(&[(style, &format!("   {word:<13}")), (PLAIN, &policy.name)]);
        let shown = rendering.cap(MAX_LINES);
        for (label, line) in labelled("tried", policy.scope.iter().take(shown)) {
            page.line(&[(DIM, &format!("{:16}{label:<6}{line}", ""))]);
        }
        page.more(policy.scope.len().saturating_sub(shown), "more line");
        for line in policy.first_packets.into_iter().chain(policy.both_ways.then_some("with their replies")) {
            page.line(&[(DIM, &format!("{:22}{line}", ""))]);
        }
    }
    page.list("Undecided", &answer.undecided.iter().map(open_line).collect_vec(), rendering.cap(MAX_NOTES));
    page.peers_to_state(&answer.unknown_peers);
    page.list("Notes", &answer.notes, rendering.cap(MAX_NOTES));
    page.finish()
}

pub(super) fn tally(answer: &CheckAnswer) -> String {
    let count = |severity: Severity| {
        let count = answer.findings.iter().filter(|finding| finding.severity == severity).count();
        (count > 0).then(|| counted(count, severity.name()))
    };
    let counts = [Severity::Error, Severity::Warning, Severity::Note].into_iter().filter_map(count).join(", ");
    let counts = if counts.is_empty() { "no findings".into() } else { counts };
    format!("{counts} in {}", counted(answer.subject.device_count, "device"))
}

fn verdict_word(verdict: Verdict) -> (anstyle::Style, &'static str) {
    match verdict {
        Verdict::Holds => (GREEN, "holds"),
        Verdict::Fails => (RED, "fails"),
        _ => (YELLOW, "inconclusive"),
    }
}

fn write_finding(page: &mut Page, finding: &Finding, rendering: Rendering) {
    let style = match finding.severity {
        Severity::Error => RED,
        Severity::Warning => YELLOW,
        Severity::Note => CYAN,
    };
    let label = format!("{}[{}]", finding.severity.name(), <&str>::from(finding.kind));
    page.line(&[]);
    page.line(&[(style.bold(), &label), (BOLD, &format!(" {}: ", finding.device)), (PLAIN, &finding.message)]);
    write_line(page, "line", &finding.line);
    let shown = rendering.cap(MAX_LINES);
    // A path's last lines say the most, so its first ones are left out.
    let skipped = finding.related.len().saturating_sub(shown);
    let related = finding.related.iter().skip(if finding.path.is_some() { skipped } else { 0 }).take(shown);
    labelled("see", related).for_each(|(label, line)| write_line(page, label, line));
    page.more(skipped, "more line");
    page.items(summary_label(finding.kind), finding.summary.iter().take(shown));
    page.more(finding.summary.len().saturating_sub(shown), "more line");
    page.items("down", &finding.down);
    if let Some(example) = &finding.example {
        let at = finding.at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
        page.item("example", &[(PLAIN, example), (DIM, &at)]);
    }
    page.items("path", &finding.path);
    if let Some(reply) = &finding.reply {
        reply::write_packet(page, reply);
        page.item("back", &[(PLAIN, &reply.fate.outline())]);
        reply::write_causes(page, reply);
    }
}

pub(super) fn summary_label(kind: FindingKind) -> &'static str {
    if kind == FindingKind::RouteLeak { "routes" } else { "packets" }
}

fn write_line(page: &mut Page, label: &str, line: &Quote) {
    if let Some(location) = line.location() {
        page.item(label, &[(CYAN, &location), (PLAIN, "  "), (PLAIN, line.text.as_deref().unwrap_or_default())]);
    }
}

fn open_line(open: &Undecided) -> String {
    let place = open.line.location().or(open.device.clone()).map(|place| format!("{place}: ")).unwrap_or_default();
    let down = if open.down.is_empty() { String::new() } else { format!(" (with {} down)", open.down.join(", ")) };
    format!("{place}{}{down}", open.why)
}

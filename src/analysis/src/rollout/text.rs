//! The plan of `rollout`, for people.

use itertools::Itertools;

use super::findings::{Conflict, Findings};
use crate::check::finding::Open;
use crate::options::Options;
use crate::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, counted};
use crate::report::Verdict;

const MAX_CONFLICTS: usize = 6;
const MAX_LINES: usize = 4;
const MAX_NOTES: usize = 8;

pub(super) fn write(findings: &Findings, options: &Options) -> String {
    let mut page = Page::default();
    let (devices, steps) = (counted(findings.changed.len(), "device"), findings.steps.as_deref().unwrap_or_default());
    let (style, word, claim) = match (findings.verdict, findings.conflicts.first().and_then(|it| it.state)) {
        (Verdict::Holds, _) if steps.is_empty() => (GREEN, "SAFE", "no device changes".into()),
        (Verdict::Holds, _) => {
            (GREEN, "SAFE", format!("{devices} can be switched over in {}", counted(steps.len(), "step")))
        }
        (Verdict::Fails, Some(end)) => (RED, "NO SAFE ORDER", format!("{} itself breaks a policy", end.to_uppercase())),
        (Verdict::Fails, None) => (RED, "NO SAFE ORDER", format!("every order of the {devices} meets a conflict")),
        _ => (YELLOW, "INCONCLUSIVE", format!("no order of the {devices} is proved safe")),
    };
    page.line(&[(style.bold(), word), (BOLD, &format!(": {claim}"))]);
    page.item("scope", &[(PLAIN, "unicast IP packets from every edge port, once routes have converged")]);
    let labelled = |name: &String| match findings.changed.iter().find(|it| it.device == *name).map(|it| it.change) {
        Some("added") => format!("add {name}"),
        Some("removed") => format!("remove {name}"),
        _ => name.clone(),
    };
    for (step, number) in steps.iter().zip(1..) {
        let together = if step.len() > 1 { "  (together, or in any order)" } else { "" };
        page.item(&format!("step {number}"), &[(PLAIN, &step.iter().map(labelled).join(", ")), (DIM, together)]);
    }
    if let Some(order) = findings.unproved_order.as_ref().filter(|order| !order.is_empty()) {
        page.item(
            "unproved",
            &[(PLAIN, &order.iter().map(labelled).join(", then ")), (DIM, "  (no conflict is confirmed)")],
        );
    }
    let shown = options.cap(MAX_CONFLICTS);
    findings.conflicts.iter().take(shown).for_each(|conflict| write_conflict(&mut page, conflict, options));
    page.more(findings.conflicts.len().saturating_sub(shown), "more conflict");
    page.list("Undecided", &findings.undecided.iter().map(open_line).collect_vec(), options.cap(MAX_NOTES));
    page.list("Assumed", &findings.assumptions, usize::MAX);
    page.list("Notes", &findings.notes, options.cap(MAX_NOTES));
    page.finish()
}

fn write_conflict(page: &mut Page, conflict: &Conflict, options: &Options) {
    let when = match conflict.state {
        Some(end) => format!("In {}", end.to_uppercase()),
        None => format!("With {} switched over, but not {}", conflict.switched.join(", "), conflict.waiting.join(", ")),
    };
    page.line(&[]);
    page.line(&[(RED.bold(), &when), (PLAIN, ": "), (PLAIN, &conflict.message)]);
    let labels = |first| [first].into_iter().chain(std::iter::repeat(""));
    let shown = options.cap(MAX_LINES);
    conflict.summary.iter().take(shown).zip(labels("packets")).for_each(|(it, label)| page.item(label, &[(PLAIN, it)]));
    page.more(conflict.summary.len().saturating_sub(shown), "more line");
    conflict.down.iter().zip(labels("down")).for_each(|(link, label)| page.item(label, &[(PLAIN, link)]));
    if let (Some(example), Some(at)) = (&conflict.example, &conflict.at) {
        page.item("example", &[(PLAIN, example), (DIM, &format!(" at {at}"))]);
    }
    for (label, path) in [("before", &conflict.before), ("then", &conflict.path), ("after", &conflict.after)] {
        path.iter().for_each(|path| page.item(label, &[(PLAIN, path)]));
    }
    // Of a path's lines, the last say the most.
    let lines = conflict.related.iter().skip(conflict.related.len().saturating_sub(shown));
    for ((location, line), label) in lines.filter_map(|line| Some((line.location()?, line))).zip(labels("see")) {
        page.item(label, &[(CYAN, &location), (PLAIN, "  "), (PLAIN, line.text.as_deref().unwrap_or_default())]);
    }
}

fn open_line(open: &Open) -> String {
    let place = open.line.location().or(open.device.clone()).map(|it| format!("{it}: ")).unwrap_or_default();
    format!("{place}{}", open.why)
}

//! The report of `rollout`: the steps of a safe order, or the conflicts that leave none.

use itertools::Itertools;
use samefate_analysis::check::finding::Undecided;
use samefate_analysis::rollout::{ChangeKind, Conflict, EndState, RolloutAnswer};
use samefate_analysis::text::counted;
use samefate_analysis::verdict::Verdict;

use crate::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, labelled};
use crate::{Rendering, Report};

const MAX_CONFLICTS: usize = 6;
const MAX_LINES: usize = 4;
const MAX_NOTES: usize = 8;

pub fn report(answer: RolloutAnswer, rendering: Rendering) -> Report {
    let mut page = Page::default();
    let (devices, steps) = (counted(answer.changed.len(), "device"), answer.steps.as_deref().unwrap_or_default());
    let (style, word, claim) = match (answer.verdict, answer.conflicts.first().and_then(|first| first.state)) {
        (Verdict::Holds, _) if steps.is_empty() => (GREEN, "SAFE", "no device changes".into()),
        (Verdict::Holds, _) => {
            (GREEN, "SAFE", format!("{devices} can be switched over in {}", counted(steps.len(), "step")))
        }
        (Verdict::Fails, Some(end)) => (RED, "NO SAFE ORDER", format!("{} itself breaks a policy", argument_name(end))),
        (Verdict::Fails, None) => (RED, "NO SAFE ORDER", format!("every order of the {devices} meets a conflict")),
        _ => (YELLOW, "INCONCLUSIVE", format!("no order of the {devices} is proved safe")),
    };
    page.line(&[(style.bold(), word), (BOLD, &format!(": {claim}"))]);
    page.item("scope", &[(PLAIN, "unicast IP packets from every edge port, once routes have converged")]);
    let action = |name: &String| match answer.changed.iter().find(|changed| changed.device == *name) {
        Some(changed) if changed.change == ChangeKind::Added => format!("add {name}"),
        Some(changed) if changed.change == ChangeKind::Removed => format!("remove {name}"),
        _ => name.clone(),
    };
    for (step, number) in steps.iter().zip(1..) {
        let together = if step.len() > 1 { "  (together, or in any order)" } else { "" };
        page.item(&format!("step {number}"), &[(PLAIN, &step.iter().map(action).join(", ")), (DIM, together)]);
    }
    if let Some(order) = answer.unproved_order.as_ref().filter(|order| !order.is_empty()) {
        let order = order.iter().map(action).join(", then ");
        page.item("unproved", &[(PLAIN, &order), (DIM, "  (no conflict is confirmed)")]);
    }
    let shown = rendering.cap(MAX_CONFLICTS);
    page.capped(&answer.conflicts, shown, "more conflict", |page, conflict| write_conflict(page, conflict, rendering));
    page.list("Undecided", &answer.undecided.iter().map(undecided_line).collect_vec(), rendering.cap(MAX_NOTES));
    page.list("Assumed", &answer.assumptions, usize::MAX);
    page.list("Notes", &answer.notes, rendering.cap(MAX_NOTES));
    let (verdict, warnings) = (answer.verdict, answer.warnings.clone());
    Report::new(Some(verdict), page.finish(), answer, warnings)
}

fn argument_name(state: EndState) -> &'static str {
    if state == EndState::Before { "BEFORE" } else { "AFTER" }
}

fn write_conflict(page: &mut Page, conflict: &Conflict, rendering: Rendering) {
    let when = match conflict.state {
        Some(end) => format!("In {}", argument_name(end)),
        None => format!("With {} switched over, but not {}", conflict.switched.join(", "), conflict.waiting.join(", ")),
    };
    page.line(&[]);
    page.line(&[(RED.bold(), &when), (PLAIN, ": "), (PLAIN, &conflict.message)]);
    let shown = rendering.cap(MAX_LINES);
    page.items("packets", conflict.summary.iter().take(shown));
    page.more(conflict.summary.len().saturating_sub(shown), "more line");
    page.items("down", &conflict.down);
    if let (Some(example), Some(at)) = (&conflict.example, &conflict.at) {
        page.item("example", &[(PLAIN, example), (DIM, &format!(" at {at}"))]);
    }
    for (label, path) in [("before", &conflict.before), ("then", &conflict.path), ("after", &conflict.after)] {
        path.iter().for_each(|path| page.item(label, &[(PLAIN, path)]));
    }
    // Of a path's lines, the last say the most.
    let lines = conflict.related.iter().skip(conflict.related.len().saturating_sub(shown));
    for (label, (location, line)) in labelled("see", lines.filter_map(|line| Some((line.location()?, line)))) {
        page.item(label, &[(CYAN, &location), (PLAIN, "  "), (PLAIN, line.text.as_deref().unwrap_or_default())]);
    }
}

fn undecided_line(open: &Undecided) -> String {
    let place = open.line.location().or(open.device.clone()).map(|place| place + ": ").unwrap_or_default();
    format!("{place}{}", open.why)
}

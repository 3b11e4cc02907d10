//! The report of `reach`, for people: the verdict, the counts, and the smallest failures first.

use itertools::Itertools;
use samefate_network::reach::Aim;

use super::Question;
use super::findings::{Findings, Open, Witness};
use crate::page::{BOLD, CYAN, GREEN, PLAIN, Page, RED, YELLOW, counted};
use crate::report::Verdict;

const MAX_CUTS: usize = 5;
const MAX_LISTED: usize = 8;
/// The last lines that a packet meets say why it ends there.
const MAX_STEPS: usize = 2;

pub(super) fn write(findings: &Findings, question: &Question) -> String {
    let mut page = Page::default();
    let is_blocked = question.traffic.aim == Aim::Blocked;
    let (colour, word) = match findings.verdict {
        Verdict::Holds => (GREEN, "HOLDS"),
        Verdict::Fails => (RED, "FAILS"),
        _ => (YELLOW, "INCONCLUSIVE"),
    };
    let claim = claim(findings, question);
    page.line(&[(colour.bold(), word), (BOLD, &format!(": {claim}"))]);
    page.item("from", &[(PLAIN, &findings.from)]);
    page.item("to", &[(PLAIN, &findings.to)]);
    findings
        .scope
        .iter()
        .zip(["packets"].into_iter().chain(std::iter::repeat("")))
        .for_each(|(line, label)| page.item(label, &[(PLAIN, line)]));
    write_states(&mut page, question);
    if let Some(count) = findings.tolerates.filter(|_| findings.failures > 0) {
        let at_least =
            if findings.cuts.first().is_some_and(|cut| cut.len() == count + 1) || count == findings.links.len() {
                ""
            } else {
                "at least "
            };
        page.item("survives", &[(PLAIN, &format!("{at_least}{}", counted(count, "failure")))]);
    }
    if let Some(bounds) = &findings.availability {
        let [low, high] = [bounds.at_least, bounds.at_most].map(|chance| format!("{:.6}%", 100.0 * chance));
        let share = if low == high { low } else { format!("between {low} and {high}") };
        page.item("holds", &[(PLAIN, &format!("{share} of the time"))]);
    }
    write_limit(&mut page, findings.stopped_at);

    let shown = findings.witnesses.len().min(question.options.cap(MAX_CUTS));
    if findings.failures > 0 && shown > 0 {
        page.heading(
            RED,
            if is_blocked { "SMALLEST FAILURES THAT LET IT THROUGH" } else { "SMALLEST FAILURES THAT BREAK IT" },
        );
    }
    for (index, (witness, cut)) in findings.witnesses.iter().zip(&findings.cuts).take(shown).enumerate() {
        (index > 0 || findings.failures == 0).then(|| page.line(&[]));
        let links = cut.iter().map(|&link| findings.links[link].join(" - ")).join(" and ");
        let title = if cut.is_empty() { "With no link failing".into() } else { format!("Down: {links}") };
        page.line(&[(BOLD, &format!("{}. {title}", index + 1))]);
        write_witness(&mut page, witness, question);
    }
    page.more(findings.cuts.len() - shown, "more cut");
    write_undecided(&mut page, &findings.undecided, question);
    page.list("Notes", &findings.notes, question.options.cap(MAX_LISTED));
    page.finish()
}

pub(super) fn claim(findings: &Findings, question: &Question) -> String {
    let Findings { states, holding, failing, .. } = findings;
    let is_blocked = question.traffic.aim == Aim::Blocked;
    let aim = match question.traffic.aim {
        Aim::Blocked | Aim::Sealed => "none of the traffic arrives",
        Aim::AnyPath => "the traffic arrives on some path",
        Aim::EveryPath => "the traffic arrives",
    };
    match (findings.verdict, findings.failures) {
        (Verdict::Holds, 0) => aim.into(),
        (Verdict::Fails, 0) => if is_blocked { "traffic gets through" } else { "traffic does not arrive" }.into(),
        (_, 0) => format!("it is not known whether {aim}"),
        (Verdict::Holds, _) => format!("{aim} in all {states} link states"),
        (Verdict::Fails, _) if findings.undecided.is_empty() && findings.stopped_at.is_none() => {
            format!("{aim} in {holding} of {states} link states")
        }
        _ => format!("{aim} in at least {holding} of {states} link states, and this fails in at least {failing}"),
    }
}

pub(super) fn write_states(page: &mut Page, question: &Question) {
    let topology = question.network.topology();
    for &link in question.always.links() {
        page.item("down", &[(PLAIN, &topology.link_names(topology.link(link)).join(" - "))]);
    }
    page.item("states", &[(PLAIN, &states(question))]);
}

pub(super) fn states(question: &Question) -> String {
    let links = question.links().len();
    match question.failures {
        0 => format!("{} between devices, none failing", counted(links, "link")),
        failures if failures == links => format!("any of {} down", counted(links, "link")),
        failures => format!("at most {failures} of {} down", counted(links, "link")),
    }
}

pub(super) fn write_limit(page: &mut Page, stopped_at: Option<usize>) {
    if let Some(down) = stopped_at {
        let covered = format!(
            "a limit of time or memory ended the search; all states with up to {} down are covered",
            counted(down.saturating_sub(1), "link")
        );
        page.item("limit", &[(YELLOW, &covered)]);
    }
}

fn write_witness(page: &mut Page, witness: &Witness, question: &Question) {
    witness
        .summary
        .iter()
        .zip(["packets"].into_iter().chain(std::iter::repeat("")))
        .for_each(|(line, label)| page.item(label, &[(PLAIN, line)]));
    page.item("example", &[(PLAIN, &witness.example)]);
    page.item("path", &[(PLAIN, &witness.fate.path())]);
    witness
        .fate
        .endings
        .iter()
        .take(question.options.cap(MAX_LISTED))
        .for_each(|line| page.item("fate", &[(BOLD, line)]));
    let steps = witness.fate.hops.last().map_or(&[][..], |hop| &hop.steps);
    for (place, text) in
        steps[steps.len().saturating_sub(MAX_STEPS)..].iter().map(|step| step.columns(question.sources))
    {
        page.item("", &[(CYAN, &format!("{place}  ")), (PLAIN, &text)]);
    }
}

pub(super) fn write_undecided(page: &mut Page, undecided: &[Open], question: &Question) {
    if !undecided.is_empty() {
        page.heading(YELLOW, "UNDECIDED");
    }
    let shown = question.options.cap(MAX_LISTED);
    for open in undecided.iter().take(shown) {
        let state =
            if open.down.is_empty() { String::new() } else { format!(", with {} down", open.down.join(" and ")) };
        page.line(&[(PLAIN, &format!(" - At {}{state}: {}", open.device, open.why))]);
        if open.line.line.is_some() {
            let (place, text) = open.line.columns(question.sources);
            page.line(&[(CYAN, &format!("   {place}  ")), (PLAIN, &text)]);
        }
    }
    page.more(undecided.len().saturating_sub(shown), "more reason");
}

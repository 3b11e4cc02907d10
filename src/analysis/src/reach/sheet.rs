//! The answer to `reach` as a [`Sheet`]: an item for each smallest cut.

use itertools::Itertools;

use super::Question;
use super::findings::{Findings, Open, Witness};
use super::text::{claim, states};
use crate::formats::sheet::{Item, Line, Sheet, Side, Status, facts};
use crate::page::{counted, shell_word};
use crate::report::Verdict;

pub(super) fn of(findings: &Findings, question: &Question) -> Sheet {
    let mut sheet = blank(question, Some(findings.verdict), claim(findings, question), findings.stopped_at);
    let asked = [("to", findings.to.clone())].into_iter().chain(facts("packets", findings.scope.clone()));
    sheet.facts.splice(1..1, asked);
    let survived = findings.tolerates.filter(|&count| count > 0);
    sheet.facts.extend(survived.map(|count| ("survives", format!("at least {}", counted(count, "failure")))));
    sheet.facts.extend(findings.availability.iter().map(|bounds| {
        ("holds", format!("between {:.6}% and {:.6}% of the time", 100.0 * bounds.at_least, 100.0 * bounds.at_most))
    }));
    sheet.items.extend(findings.witnesses.iter().map(|witness| item(witness, findings, question)));
    sheet.items.extend(findings.undecided.iter().map(undecided));
    let unexplained = findings.cuts.len().saturating_sub(findings.witnesses.len());
    sheet.facts.extend((unexplained > 0).then(|| ("cuts", format!("{unexplained} more (--all shows them)"))));
    sheet.notes.clone_from(&findings.notes);
    sheet
}

/// With what is asked, and nothing that was found.
pub(super) fn blank(question: &Question, verdict: Option<Verdict>, claim: String, stopped_at: Option<usize>) -> Sheet {
    let topology = question.network.topology();
    let mut sheet = Sheet::new("reach", verdict, claim);
    sheet.facts = vec![("from", question.traffic.from.name(topology)), ("states", states(question))];
    sheet.facts.extend(facts("down", question.down_names(question.always.links())));
    sheet.facts.extend(stopped_at.map(|down| ("limit", format!("the search ended at {} down", counted(down, "link")))));
    sheet.home = question.snapshot.home();
    sheet.wiring.add(topology);
    sheet
}

fn item(witness: &Witness, findings: &Findings, question: &Question) -> Item {
    let down = [question.down_names(question.always.links()), witness.down.clone()].concat();
    let flags = down.iter().map(|link| format!(" --down {}", shell_word(link))).join("");
    let example = format!("--at {} --packet {}{flags}", shell_word(&findings.from), shell_word(&witness.example));
    let last = witness.fate.hops.last();
    let lines = last.iter().flat_map(|hop| &hop.steps).map(Line::of).collect_vec();
    let title = match witness.down.join(" and ").as_str() {
        "" => "With no link failing".into(),
        links => format!("With {links} down"),
    };
    Item {
        status: Status::Failed,
        kind: if question.options.blocked { "not-blocked" } else { "not-delivered" }.into(),
        device: last.map(|hop| hop.device.clone()).unwrap_or_default(),
        title,
        facts: facts("packets", witness.summary.clone())
            .chain([("example", example), ("hops", witness.fate.path())])
            .collect(),
        anchors: Vec::from_iter(witness.fate.fate.because.last().map(Line::of)),
        sides: vec![Side { label: "path", fate: witness.fate.endings.clone(), lines, route: witness.route.clone() }],
        down,
    }
}

pub(super) fn undecided(open: &Open) -> Item {
    Item::undecided(&open.device, &open.why, open.line.line.map(|_| Line::of(&open.line)), &open.down)
}

//! The findings of `check` as a [`Sheet`].

use itertools::Itertools;
use samefate_analysis::check::finding::{CheckAnswer, Finding, Undecided};
use samefate_analysis::options::Severity;
use samefate_analysis::text::shell_word;
use samefate_analysis::verdict::Verdict;

use super::text::tally;
use crate::formats::sheet::{Citation, Item, Sheet, Side, Status, facts};
use crate::reach::reply;

pub(super) fn of(answer: CheckAnswer) -> Sheet {
    let mut sheet = Sheet::new("check", Some(answer.verdict), tally(&answer));
    let CheckAnswer { fail_on, findings, policies, undecided, notes, subject, wiring, .. } = answer;
    sheet.facts = vec![("snapshot", subject.snapshot), ("fail on", fail_on.name().into())];
    sheet.facts.extend(facts("with", subject.change).chain(facts("device", subject.device)));
    sheet.items = findings.into_iter().map(|finding| item(finding, fail_on)).collect();
    for Undecided { device, why, line, down, .. } in &undecided {
        sheet.items.push(Item::undecided(device.as_deref().unwrap_or_default(), why, Citation::of_quote(line), down));
    }
    // The other policies are among the findings, or among what is undecided.
    for policy in policies.into_iter().filter(|policy| policy.verdict == Verdict::Holds) {
        let (status, kind) = (Status::Passed, "policy-holds".into());
        sheet.items.push(Item { status, kind, title: policy.name, ..Item::default() });
    }
    Sheet { notes, home: subject.home, wiring, ..sheet }
}

fn item(finding: Finding, fail_on: Severity) -> Item {
    let anchors = Vec::from_iter(Citation::of_quote(&finding.line));
    let example = finding.example.map(|packet| {
        let Some(at) = &finding.at else { return packet };
        let down = finding.down.iter().map(|link| format!(" --down {}", shell_word(link))).join("");
        format!("--at {} --packet {}{down}", shell_word(at), shell_word(&packet))
    });
    let side = Side {
        label: if finding.path.is_some() { "path" } else { "see" },
        fate: Vec::from_iter(finding.path),
        lines: finding.related.iter().filter_map(Citation::of_quote).collect(),
        route: finding.route,
    };
    let mut item = Item {
        status: match finding.severity {
            severity if severity >= fail_on => Status::Failed,
            Severity::Note => Status::Note,
            _ => Status::Warning,
        },
        kind: <&str>::from(finding.kind).into(),
        device: finding.device,
        title: finding.message,
        facts: facts("at", anchors.iter().map(Citation::quoted))
            .chain(facts(super::text::summary_label(finding.kind), finding.summary))
            .chain(facts("example", example))
            .collect(),
        sides: Vec::from_iter((side.fate.len() + side.lines.len() > 0).then_some(side)),
        down: finding.down,
        anchors,
        ..Item::default()
    };
    if let Some(reply) = &finding.reply {
        reply::add_to(&mut item, reply);
    }
    item
}

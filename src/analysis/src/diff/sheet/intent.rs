//! The items that `--expect` adds: one for each listed change.

use itertools::Itertools;

use super::Compared;
use crate::diff::intent::Judgement;
use crate::formats::sheet::{Item, Line, Sheet, Status, facts};
use crate::report::Verdict;

impl Compared<'_> {
    /// The sheet's items so far are the unexpected causes.
    pub(super) fn add_intent(&self, sheet: &mut Sheet, judgement: &Judgement) {
        sheet.claim = judgement.meaning(sheet.items.len());
        sheet.word = match judgement.verdict {
            Verdict::Holds => "As intended",
            Verdict::Fails => "Not as intended",
            _ => sheet.word,
        };
        sheet.facts.push(("intent", judgement.file.clone()));
        sheet.items.iter_mut().for_each(|item| item.title = format!("Unexpected: {}", item.title));
        for missing in &judgement.missing {
            let mut item = Item {
                status: Status::Failed,
                kind: "missing-change".into(),
                title: format!("{}: {}", missing.change.name, missing.why),
                facts: vec![("stated", format!("{}:{}", missing.file, missing.line))],
                anchors: Vec::from_iter(Line::at(Some(&missing.file), Some(missing.line), None)),
                ..Item::default()
            };
            let entries = missing.counterexamples.iter().map(|fact| &fact.entry).collect_vec();
            if let Some(first) = entries.first() {
                item.facts.extend(facts("packets", self.packets(&entries)));
                item.facts.push(self.example(&first.device, &first.in_port, &first.example, &first.failed.down_before));
                (item.sides, item.down) = (vec![self.side(1, first)], first.failed.down.clone());
            }
            sheet.items.push(item);
        }
        let expected = judgement.expected.iter().map(|change| (Status::Passed, "expected-change", change));
        let undecided = judgement.undecided.iter().map(|change| (Status::Undecided, "undecided", change));
        for (status, kind, change) in expected.chain(undecided) {
            let entries = change.differences.iter().filter_map(|&at| self.findings.differences.get(at)).collect_vec();
            let facts = facts("packets", self.packets(&entries)).collect();
            sheet.items.push(Item { status, kind: kind.into(), title: change.name.clone(), facts, ..Item::default() });
        }
    }
}

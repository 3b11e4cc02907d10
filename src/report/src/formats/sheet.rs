//! A report in no particular format. Its strings are raw, so each format must escape them.

use itertools::Itertools;
use samefate_analysis::drawing::edits::EditedFile;
use samefate_analysis::drawing::route::{Route, Wiring};
use samefate_analysis::fate::StepView;
use samefate_analysis::quote::Quote;
use samefate_analysis::text::printable;
use samefate_analysis::verdict::Verdict;
use serde::Serialize;

use super::sequence::Session;
pub use crate::page::labelled as facts;

/// A label and its value. An empty label continues the one above.
pub type Fact = (&'static str, String);

#[derive(Default)]
pub struct Sheet {
    pub command: &'static str,
    pub status: Status,
    pub word: &'static str,
    /// The verdict as a sentence. It holds no name from a file.
    pub claim: String,
    pub facts: Vec<Fact>,
    /// What to read before the items.
    pub panels: Vec<Panel>,
    pub items: Vec<Item>,
    pub notes: Vec<String>,
    /// The file to annotate where a finding has no line.
    pub home: String,
    pub wiring: Wiring,
    pub edits: Vec<EditedFile>,
}

#[derive(Serialize)]
pub struct Panel {
    pub title: &'static str,
    pub facts: Vec<Fact>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Failed,
    #[default]
    Undecided,
    /// A finding that is not severe enough to fail the command.
    Warning,
    Note,
    Passed,
}

#[derive(Default, Serialize)]
pub struct Item {
    pub status: Status,
    /// An identifier such as `newly-dropped`.
    pub kind: String,
    pub device: String,
    pub title: String,
    pub facts: Vec<Fact>,
    /// There is one side for before and one for after, or one for a lone snapshot.
    pub sides: Vec<Side>,
    /// The lines to annotate: one for each device that has this finding.
    pub anchors: Vec<Citation>,
    /// One `DEVICE:PORT` of each link that is down.
    pub down: Vec<String>,
    /// For a format that draws.
    #[serde(skip)]
    pub session: Option<Session>,
}

#[derive(Default, Serialize)]
pub struct Side {
    pub label: &'static str,
    pub fate: Vec<String>,
    pub lines: Vec<Citation>,
    #[serde(skip)]
    pub route: Route,
}

/// A line of the input, or a stage that has no line.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Citation {
    /// The file as the user would name it, which may be `REV:PATH`.
    pub file: Option<String>,
    pub number: Option<u32>,
    /// A short form of the file and the number, or else the name of a stage.
    pub place: String,
    /// The line with its secrets masked.
    pub text: String,
    pub is_changed: bool,
    /// The line bears on the finding, but the example doesn't meet it.
    pub is_passed_by: bool,
    /// The number of the earlier packet that meets the line, if it is not the example that does.
    pub packet: Option<usize>,
}

impl Citation {
    pub fn at(file: Option<&str>, number: Option<u32>, text: Option<&str>) -> Option<Citation> {
        let name = file?.rsplit('/').next()?;
        Some(Citation {
            file: file.map(String::from),
            number,
            place: number.map_or(name.into(), |number| format!("{name}:{number}")),
            text: text.unwrap_or_default().into(),
            ..Citation::default()
        })
    }

    pub fn of_quote(quote: &Quote) -> Option<Citation> {
        Citation::at(quote.file.as_deref(), quote.line, quote.text.as_deref())
    }

    pub fn quoted(&self) -> String {
        format!("{}  {}", self.place, self.text).trim().into()
    }

    pub fn of(step: &StepView) -> Citation {
        let (stage, text) = step.place_and_text();
        let implied = || Citation { place: stage, ..Citation::default() };
        Citation { text, ..Citation::at(step.file.as_deref(), step.line, None).unwrap_or_else(implied) }
    }
}

impl Sheet {
    pub fn new(command: &'static str, verdict: Option<Verdict>, claim: String) -> Sheet {
        let (status, word) = match verdict {
            None => (Status::Passed, "Listed"),
            Some(Verdict::Equivalent) => (Status::Passed, "Equivalent"),
            Some(Verdict::Holds) => (Status::Passed, "Holds"),
            Some(Verdict::Different) => (Status::Failed, "Different"),
            Some(Verdict::Fails) => (Status::Failed, "Fails"),
            Some(_) => (Status::Undecided, "Inconclusive"),
        };
        Sheet { command, status, word, claim, ..Sheet::default() }
    }

    /// CI systems count items and don't read the verdict, so a verdict that is no pass must have an item that says so.
    pub(super) fn with_item_for_verdict(mut self) -> Sheet {
        if self.status != Status::Passed && self.items.iter().all(|item| item.status != self.status) {
            let (kind, title) = (self.word.to_lowercase(), self.claim.clone());
            self.items.push(Item { status: self.status, kind, title, facts: self.facts.clone(), ..Item::default() });
        }
        self.items.sort_by_key(|item| item.status);
        self
    }

    pub(super) fn headline(&self) -> String {
        format!("{}: {}", self.word, self.claim)
    }
}

impl Item {
    pub fn undecided(device: &str, why: &str, line: Option<Citation>, down: &[String]) -> Item {
        Item {
            status: Status::Undecided,
            kind: "undecided".into(),
            device: device.into(),
            title: why.into(),
            facts: facts("at", line.iter().map(Citation::quoted)).collect(),
            anchors: Vec::from_iter(line),
            down: down.to_vec(),
            ..Item::default()
        }
    }

    pub(super) fn heading(&self) -> String {
        let gap = if self.device.is_empty() { "" } else { ": " };
        printable(&format!("{}{gap}{}", self.device, self.title))
    }

    /// Returns all but the heading, as plain text. A changed line starts with `-` or `+`, as in a patch.
    pub(super) fn body(&self) -> Vec<String> {
        let down = (!self.down.is_empty()).then(|| ("down", self.down.join(" and ")));
        let mut rows = down.iter().chain(&self.facts).map(row).collect_vec();
        for side in &self.sides {
            let fate = side.fate.iter().cloned().pad_using(1, |_| String::new());
            rows.extend(facts(side.label, fate).map(|fact| row(&fact)));
            for line in &side.lines {
                let mark = match (line.is_changed, side.label) {
                    (false, _) => ' ',
                    (true, "before") => '-',
                    (true, _) => '+',
                };
                let remark = if line.is_passed_by { "  (not met)" } else { "" };
                let packet = line.packet.map(|number| format!("(packet {number}) ")).unwrap_or_default();
                rows.push(printable(&format!("{mark:<13}{packet}{}{remark}", line.quoted())));
            }
        }
        rows
    }
}

pub(super) fn row((label, value): &Fact) -> String {
    printable(format!("  {label:<8} {value}").trim_end())
}

//! IPv4 access lists, and the commands that edit them.

mod entry;
mod names;

use std::collections::BTreeMap;

use nom::Parser;
use nom::combinator::opt;
use samefate_hsa::{Diagnostic, Place};

pub use entry::{Entry, Spans, Unread, Verdict};

use crate::config::{Config, Direction, Interface};
use crate::routes::Family;
use crate::words::{after, end, number};

const SEQUENCE_STEP: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Standard,
    Extended,
}

impl Style {
    /// `None` if the name is not the number of an IPv4 list.
    pub fn of_number(name: &str) -> Option<Style> {
        match name.parse::<u16>().ok()? {
            1..=99 | 1300..=1999 => Some(Style::Standard),
            100..=199 | 2000..=2699 => Some(Style::Extended),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Acl {
    pub style: Style,
    /// Where the list first appears.
    pub place: Place,
    /// The first entry of an extended list that is written like one of a standard list.
    pub short_form: Option<Place>,
    entries: BTreeMap<u64, (Entry, Place)>,
}

impl Acl {
    pub fn new(style: Style, place: Place) -> Acl {
        Acl { style, place, short_form: None, entries: BTreeMap::new() }
    }

    /// In the order in which they are tried.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &(Entry, Place)> + Clone {
        self.entries.values()
    }

    /// Whether a line has the look of a command in a list's block.
    pub fn takes(line: &str) -> bool {
        let line = after(line, "no").unwrap_or(line);
        let starts = ["p[ermit]", "d[eny]", "rem[ark]", "eval[uate]", "dyn[amic]"];
        number::<u64>(line).is_ok() || starts.iter().any(|start| after(line, start).is_some())
    }

    /// Runs `[no] [SEQUENCE] ENTRY`.
    pub fn edit(&mut self, line: &str, place: Place) -> Result<(), Diagnostic> {
        let removal = after(line, "no");
        let line = removal.unwrap_or(line);
        let (text, sequence) = opt(number::<u32>).parse(line).unwrap_or((line, None));
        match (removal, sequence) {
            _ if after(text, "rem[ark]").is_some() => Ok(()),
            (Some(_), Some(sequence)) => {
                self.entries.remove(&sequence.into());
                Ok(())
            }
            _ if end(text).is_ok() => Err(Diagnostic::new(place, "this access list entry is cut off")
                .hint("add `permit` or `deny`, and what to match")),
            (Some(_), None) => self.remove(text, place),
            (None, _) => self.add(sequence, text, place),
        }
    }

    fn add(&mut self, sequence: Option<u32>, text: &str, place: Place) -> Result<(), Diagnostic> {
        let next = self.entries.last_key_value().map_or(0, |(last, _)| *last) + SEQUENCE_STEP;
        let sequence = sequence.map_or(next, u64::from);
        let short = (self.style == Style::Extended).then(|| Entry::short_form(text)).flatten();
        self.short_form = self.short_form.or(short.as_ref().map(|_| place));
        let entry = short.unwrap_or_else(|| Entry::read(text, self.style));
        match self.entries.get(&sequence) {
            Some((holder, _)) if *holder == entry => {}
            Some((_, taken)) => {
                let message = format!("sequence number {sequence} is already taken by line {}", taken.line);
                return Err(
                    Diagnostic::new(place, message).hint(format!("IOS refuses this: put `no {sequence}` first"))
                );
            }
            None => drop(self.entries.insert(sequence, (entry, place))),
        }
        Ok(())
    }

    fn remove(&mut self, text: &str, place: Place) -> Result<(), Diagnostic> {
        let unwanted = Entry::read(text, self.style);
        let count = self.entries.len();
        self.entries.retain(|_, (entry, _)| *entry != unwanted);
        if unwanted.unread.is_some() && count == self.entries.len() {
            return Err(
                Diagnostic::new(place, "can't tell which entry this removes").hint("remove it by sequence number")
            );
        }
        Ok(())
    }

    pub fn resequence(&mut self, start: u32, step: u32) {
        let numbers = (u64::from(start)..).step_by(step.max(1) as usize);
        self.entries = numbers.zip(std::mem::take(&mut self.entries).into_values()).collect();
    }
}

impl Config {
    /// The list that filters one direction of an interface. A missing or empty one filters nothing.
    pub fn filter<'a>(
        &'a self,
        interface: &'a Interface,
        family: Family,
        direction: Direction,
    ) -> Option<(&'a str, &'a Acl)> {
        let (name, _) = interface.access_group(family, direction)?;
        self.acls.get(name).filter(|acl| acl.entries().next().is_some()).map(|acl| (name.as_str(), acl))
    }
}

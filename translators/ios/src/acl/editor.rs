//! Replays the commands that add, remove and renumber the entries of an access list.

use std::collections::{BTreeMap, HashMap};
use std::net::Ipv4Addr;

use nom::Parser;
use nom::combinator::opt;
use nom::sequence::preceded;
use samefate_device::acl::{Acl, Entry, Style};
use samefate_device::digest::digest;
use samefate_hsa::{Code, Diagnostic, Place};

use super::reader::{read_entry, read_short_form};
use super::terms;
use crate::commands::{Kind, Stated};
use crate::words::{after, end, keyword, number, spells, starts_with_any, whole, without_no, word};

const SEQUENCE_STEP: u64 = 10;

struct Editor {
    style: Style,
    /// The first entry of an extended list that is written like one of a standard list.
    short_form: Option<Place>,
    /// Entries that IOS ignores as repeats, though their numbers would have moved them up.
    ignored_moves: Vec<Place>,
    /// Wildcards that look like subnet masks, by the place of their entry.
    subnet_masks: HashMap<Place, Ipv4Addr>,
    entries: BTreeMap<u64, (Entry, Place)>,
    /// The sequence number of each entry, by its digest.
    numbers: HashMap<u128, u64>,
}

/// Replays a list's block. `undone` gets each entry that a pasted line took out, with that line.
pub fn read(header: Stated, undone: &mut Vec<[Place; 2]>) -> Result<Acl, Diagnostic> {
    let style = if let Kind::Acl(style) = *header.kind() { style } else { Style::Extended };
    let mut editor = Editor {
        style,
        short_form: None,
        ignored_moves: vec![],
        subnet_masks: HashMap::new(),
        entries: BTreeMap::new(),
        numbers: HashMap::new(),
    };
    for line in header.children() {
        match line.kind() {
            Kind::Entry => {
                if let Some(removed) = editor.edit(line.text(), line.place())?
                    && line.is_pasted()
                {
                    undone.push([removed, line.place()]);
                }
            }
            Kind::Resequence => {
                if let Some((_, start, step)) = whole(line.text(), (word, number, number)) {
                    editor.resequence(start, step);
                }
            }
            _ => {}
        }
    }
    Ok(editor.finish(header.place()))
}

/// Whether a line has the look of a command in a list's block.
pub fn takes(line: &str) -> bool {
    let line = without_no(line);
    number::<u64>(line).is_ok()
        || starts_with_any(line, "p[ermit], d[eny], rem[ark], eval[uate], dyn[amic], seq[uence]")
}

/// Whether the line is an entry of which every word can be read, in a list of some style.
pub fn reads_whole(line: &str) -> bool {
    let reads = |style| read_entry(split_sequence(line, style).0, style).unread.is_none();
    takes(line) && [Style::Extended, Style::Standard, Style::Ipv6].into_iter().any(reads)
}

pub fn is_remark(line: &str) -> bool {
    let is_sequence = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) || spells(word, "seq[uence]");
    without_no(line).split_whitespace().find(|word| !is_sequence(word)).is_some_and(|word| spells(word, "rem[ark]"))
}

/// Splits a line into its entry and its sequence number. An IPv6 entry may have `sequence N` at either end.
fn split_sequence(line: &str, style: Style) -> (&str, Option<u32>) {
    let marked = || preceded(keyword("seq[uence]"), number::<u32>);
    if style == Style::Ipv6 {
        if let Ok((text, sequence)) = marked().parse(line) {
            return (text, Some(sequence));
        }
        let mut rest = line;
        while let Ok((next, _)) = word(rest) {
            if let Some(sequence) = whole(next, marked()) {
                return (&line[..line.len() - next.len()], Some(sequence));
            }
            rest = next;
        }
    }
    opt(number::<u32>).parse(line).unwrap_or((line, None))
}

impl Editor {
    fn finish(self, place: Place) -> Acl {
        let moves = self.ignored_moves.iter().map(|&place| {
            let message = "IOS ignores this entry, as the list has it under a higher number";
            Code::LikelyMistake.at(place, message).hint("to move an entry, remove it first")
        });
        let masks = self.entries.values().filter_map(|&(_, place)| {
            let mask = *self.subnet_masks.get(&place)?;
            let message = format!("IOS reads {mask} as a wildcard, so it ignores the network part of the address");
            Some(Code::LikelyMistake.at(place, message).hint(format!("for a subnet, write {}", !mask)))
        });
        let warnings = moves.chain(masks).collect();
        let notation_warning = self.short_form.map(|place| {
            let message = "an extended list has entries with a source only: they are read as `ip SOURCE any`";
            Code::LikelyMistake.at(place, message).hint("IOS itself refuses this form")
        });
        Acl { style: self.style, place, entries: self.entries.into_values().collect(), warnings, notation_warning }
    }

    /// Runs `[no] [SEQUENCE] ENTRY`. Returns the line of the entry that it removed, if any.
    fn edit(&mut self, line: &str, place: Place) -> Result<Option<Place>, Diagnostic> {
        let removal = after(line, "no");
        let line = removal.unwrap_or(line);
        let (text, sequence) = split_sequence(line, self.style);
        match (removal, sequence) {
            _ if after(text, "rem[ark]").is_some() => Ok(None),
            (Some(_), Some(sequence)) => Ok(self.entries.remove(&sequence.into()).map(|(entry, place)| {
                self.numbers.remove(&digest(entry));
                place
            })),
            _ if end(text).is_ok() => Err(Code::Syntax
                .at(place, "this access list entry is cut off")
                .hint("add `permit` or `deny`, and what to match")),
            (None, Some(0)) => Err(Code::InvalidValue.at(place, "IOS refuses sequence number 0").hint("start at 1")),
            (Some(_), None) => self.remove(text, place),
            (None, _) => self.add(sequence, text, place).map(|()| None),
        }
    }

    fn add(&mut self, sequence: Option<u32>, text: &str, place: Place) -> Result<(), Diagnostic> {
        let next = self.entries.last_key_value().map_or(0, |(last, _)| *last) + SEQUENCE_STEP;
        let sequence = sequence.map_or(next, u64::from);
        let short = if self.style == Style::Extended { read_short_form(text) } else { None };
        if short.is_some() {
            self.short_form.get_or_insert(place);
        }
        let entry = short.unwrap_or_else(|| read_entry(text, self.style));
        if text.contains("255.") {
            self.subnet_masks.extend(terms::subnet_mask(text).map(|mask| (place, mask)));
        }
        match self.entries.get(&sequence) {
            Some((holder, _)) if *holder == entry => {}
            Some((_, taken)) => {
                let message = format!("sequence number {sequence} is already taken by line {}", taken.line);
                return Err(Code::Conflict
                    .at(place, message)
                    .hint(format!("IOS refuses this: put `no {sequence}` first")));
            }
            // An entry that is there already, under any number, changes nothing.
            None => match *self.numbers.entry(digest(&entry)).or_insert(sequence) {
                held if held == sequence => drop(self.entries.insert(sequence, (entry, place))),
                held if held < sequence => {}
                held if self.style == Style::Ipv6 => {
                    return Err(Code::Conflict
                        .at(place, format!("this entry is already there, with number {held}"))
                        .hint(format!("to move it, put `no sequence {held}` first")));
                }
                _ => self.ignored_moves.push(place),
            },
        }
        Ok(())
    }

    fn remove(&mut self, text: &str, place: Place) -> Result<Option<Place>, Diagnostic> {
        let unwanted = read_entry(text, self.style);
        let removed = self.numbers.remove(&digest(&unwanted)).and_then(|sequence| self.entries.remove(&sequence));
        if unwanted.unread.is_some() && removed.is_none() {
            return Err(Code::Ambiguous
                .at(place, "can't tell which entry this removes")
                .hint("remove it by sequence number"));
        }
        Ok(removed.map(|(_, place)| place))
    }

    fn resequence(&mut self, start: u32, step: u32) {
        let numbers = (u64::from(start)..).step_by(step.max(1) as usize);
        self.entries = numbers.zip(std::mem::take(&mut self.entries).into_values()).collect();
        self.numbers = self.entries.iter().map(|(sequence, (entry, _))| (digest(entry), *sequence)).collect();
    }
}

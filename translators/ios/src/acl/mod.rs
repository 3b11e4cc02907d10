//! Access lists, and the commands that edit them.

mod entry;
mod guards;
mod member;
mod names;
mod objects;
mod reader;
mod terms;

use std::collections::{BTreeMap, HashMap};
use std::net::Ipv4Addr;

use nom::Parser;
use nom::combinator::opt;
use nom::sequence::preceded;
use samefate_hsa::{Code, Diagnostic, FileId, Place};

use entry::Logging;
pub use entry::{Entry, Reference, Spans, Unread, Verdict};
pub use guards::{Access, Guard, Guards};
pub use member::{GroupKind, Member};
pub use objects::{CLOCK, Contents, Objects};

use crate::config::{Kind, Stated};
use crate::digest::digest;
use crate::routes::Family;
use crate::words::{after, end, keyword, number, spells, starts_with_any, whole, without_no, word};

/// IPv6 lists have names of their own. No name holds a space, so this prefix keeps them apart.
const IPV6_PREFIX: &str = "ipv6 ";
const SEQUENCE_STEP: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Standard,
    Extended,
    Ipv6,
}

/// What [`Config::acls`](crate::config::Config::acls) and reports call the list that a config calls `name`.
pub fn full_name(family: Family, name: &str) -> String {
    if family == Family::V6 { format!("{IPV6_PREFIX}{name}") } else { name.to_owned() }
}

/// The reverse of [`full_name`].
pub fn split_name(full_name: &str) -> (Family, &str) {
    full_name.strip_prefix(IPV6_PREFIX).map_or((Family::V4, full_name), |name| (Family::V6, name))
}

/// The names of protocols, ports, messages and options that an entry may hold.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    let numbered = [names::TCP_FLAGS, names::PROTOCOLS, names::DSCPS, names::PRECEDENCES, names::TYPES_OF_SERVICE];
    let ports = names::TCP_PORTS.iter().chain(names::UDP_PORTS).map(|row| row.0);
    let messages = names::ICMP_MESSAGES.iter().chain(names::ICMPV6_MESSAGES).map(|row| row.0);
    let bare = [names::IP_OPTIONS, names::IPV6_HEADERS, terms::UNMODELLED, terms::UNMODELLED_MESSAGES];
    numbered
        .into_iter()
        .flatten()
        .map(|row| row.0)
        .chain(ports)
        .chain(messages)
        .chain(bare.into_iter().flatten().copied())
}

/// Replays a list's block. `undone` gets each entry that a pasted line took out, with that line.
pub fn read(header: Stated, undone: &mut Vec<[Place; 2]>) -> Result<Acl, Diagnostic> {
    let style = if let Kind::Acl(style) = *header.kind() { style } else { Style::Extended };
    let mut acl = Acl::new(style, header.place());
    for line in header.children() {
        match line.kind() {
            Kind::Entry => {
                if let Some(removed) = acl.edit(line.text(), line.place())?
                    && line.is_pasted()
                {
                    undone.push([removed, line.place()]);
                }
            }
            Kind::Resequence => {
                if let Some((_, start, step)) = whole(line.text(), (word, number, number)) {
                    acl.resequence(start, step);
                }
            }
            _ => {}
        }
    }
    Ok(acl)
}

pub fn warnings(acls: &BTreeMap<String, Acl>) -> impl Iterator<Item = Diagnostic> {
    let message = "an extended list has entries with a source only: they are read as `ip SOURCE any`";
    let first = acls.values().filter_map(|acl| acl.short_form).min();
    let short_form = first.map(|place| Code::LikelyMistake.at(place, message).hint("IOS itself refuses this form"));
    short_form.into_iter().chain(acls.values().flat_map(Acl::warnings))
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
    /// Entries that IOS ignores as repeats, though their numbers would have moved them up.
    ignored_moves: Vec<Place>,
    /// Wildcards that look like subnet masks, by the place of their entry.
    subnet_masks: HashMap<Place, Ipv4Addr>,
    entries: BTreeMap<u64, (Entry, Place)>,
    /// The sequence number of each entry, by its digest.
    numbers: HashMap<u128, u64>,
}

impl Acl {
    pub fn new(style: Style, place: Place) -> Acl {
        Acl {
            style,
            place,
            short_form: None,
            ignored_moves: vec![],
            subnet_masks: HashMap::new(),
            entries: BTreeMap::new(),
            numbers: HashMap::new(),
        }
    }

    /// In the order in which they are tried.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &(Entry, Place)> + Clone {
        self.entries.values()
    }

    /// Of entries that IOS takes without complaint, but not as they were likely meant.
    pub fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        let moves = self.ignored_moves.iter().map(|&place| {
            Diagnostic::new(place, "IOS ignores this entry, as the list has it under a higher number")
                .hint("to move an entry, remove it first")
        });
        let masks = self.entries().filter_map(|&(_, place)| {
            let mask = *self.subnet_masks.get(&place)?;
            let message = format!("IOS reads {mask} as a wildcard, so it ignores the network part of the address");
            Some(Diagnostic::new(place, message).hint(format!("for a subnet, write {}", !mask)))
        });
        moves.chain(masks)
    }

    /// Whether a line has the look of a command in a list's block.
    pub fn takes(line: &str) -> bool {
        let line = without_no(line);
        number::<u64>(line).is_ok()
            || starts_with_any(line, "p[ermit], d[eny], rem[ark], eval[uate], dyn[amic], seq[uence]")
    }

    /// Whether the line is an entry of which every word can be read, in a list of some style.
    pub fn reads_whole(line: &str) -> bool {
        let anywhere = Place { file: FileId::default(), line: 1 };
        let reads = |style| Entry::read(Acl::new(style, anywhere).split_sequence(line).0, style).unread.is_none();
        Acl::takes(line) && [Style::Extended, Style::Standard, Style::Ipv6].into_iter().any(reads)
    }

    pub fn is_remark(line: &str) -> bool {
        let is_sequence = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) || spells(word, "seq[uence]");
        without_no(line).split_whitespace().find(|word| !is_sequence(word)).is_some_and(|word| spells(word, "rem[ark]"))
    }

    /// Runs `[no] [SEQUENCE] ENTRY`. Returns the line of the entry that it removed, if any.
    pub fn edit(&mut self, line: &str, place: Place) -> Result<Option<Place>, Diagnostic> {
        let removal = after(line, "no");
        let line = removal.unwrap_or(line);
        let (text, sequence) = self.split_sequence(line);
        match (removal, sequence) {
            _ if after(text, "rem[ark]").is_some() => Ok(None),
            (Some(_), Some(sequence)) => Ok(self.entries.remove(&sequence.into()).map(|(entry, place)| {
                self.numbers.remove(&digest(entry));
                place
            })),
            _ if end(text).is_ok() => Err(Diagnostic::new(place, "this access list entry is cut off")
                .hint("add `permit` or `deny`, and what to match")),
            (None, Some(0)) => Err(Diagnostic::new(place, "IOS refuses sequence number 0").hint("start at 1")),
            (Some(_), None) => self.remove(text, place),
            (None, _) => self.add(sequence, text, place).map(|()| None),
        }
    }

    /// An IPv6 entry has `sequence N` at either end.
    fn split_sequence<'a>(&self, line: &'a str) -> (&'a str, Option<u32>) {
        let marked = || preceded(keyword("seq[uence]"), number::<u32>);
        if self.style == Style::Ipv6 {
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

    fn add(&mut self, sequence: Option<u32>, text: &str, place: Place) -> Result<(), Diagnostic> {
        let next = self.entries.last_key_value().map_or(0, |(last, _)| *last) + SEQUENCE_STEP;
        let sequence = sequence.map_or(next, u64::from);
        let short = (self.style == Style::Extended).then(|| Entry::short_form(text)).flatten();
        self.short_form = self.short_form.or(short.as_ref().map(|_| place));
        let entry = short.unwrap_or_else(|| Entry::read(text, self.style));
        self.subnet_masks
            .extend(text.contains("255.").then(|| terms::subnet_mask(text)).flatten().map(|it| (place, it)));
        match self.entries.get(&sequence) {
            Some((holder, _)) if *holder == entry => {}
            Some((_, taken)) => {
                let message = format!("sequence number {sequence} is already taken by line {}", taken.line);
                return Err(
                    Diagnostic::new(place, message).hint(format!("IOS refuses this: put `no {sequence}` first"))
                );
            }
            // An entry that is there already, under any number, changes nothing.
            None => match *self.numbers.entry(digest(&entry)).or_insert(sequence) {
                held if held == sequence => drop(self.entries.insert(sequence, (entry, place))),
                held if held < sequence => {}
                held if self.style == Style::Ipv6 => {
                    return Err(Diagnostic::new(place, format!("this entry is already there, with number {held}"))
                        .hint(format!("to move it, put `no sequence {held}` first")));
                }
                _ => self.ignored_moves.push(place),
            },
        }
        Ok(())
    }

    fn remove(&mut self, text: &str, place: Place) -> Result<Option<Place>, Diagnostic> {
        let unwanted = Entry::read(text, self.style);
        let removed = self.numbers.remove(&digest(&unwanted)).and_then(|sequence| self.entries.remove(&sequence));
        if unwanted.unread.is_some() && removed.is_none() {
            return Err(
                Diagnostic::new(place, "can't tell which entry this removes").hint("remove it by sequence number")
            );
        }
        Ok(removed.map(|(_, place)| place))
    }

    pub fn resequence(&mut self, start: u32, step: u32) {
        let numbers = (u64::from(start)..).step_by(step.max(1) as usize);
        self.entries = numbers.zip(std::mem::take(&mut self.entries).into_values()).collect();
        self.numbers = self.entries.iter().map(|(sequence, (entry, _))| (digest(entry), *sequence)).collect();
    }
}

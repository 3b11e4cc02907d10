//! Keeps a report quiet: the repeats of one remark become one line.

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_hsa::Diagnostic;

use crate::options::Options;
use crate::sources::Sources;

const MAX_KINDS_NAMED: usize = 4;

#[derive(Clone)]
pub struct Note {
    /// Notes of one kind say the same of different things, and are folded into one line.
    pub kind: String,
    pub text: String,
}

impl Note {
    pub fn of(note: &Diagnostic, sources: &Sources) -> Note {
        // Names and addresses vary, but not the opening words and the advice.
        let opening = note.message.split(' ').take(if note.hint.is_some() { 2 } else { usize::MAX });
        let words = opening.chain(note.hint.iter().flat_map(|hint| hint.split(' ')));
        Note { kind: words.filter(|word| !word.contains(char::is_numeric)).join(" "), text: sources.note(note) }
    }

    /// A note that is never folded.
    pub fn single(text: String) -> Note {
        Note { kind: text.clone(), text }
    }
}

pub fn fold(notes: impl IntoIterator<Item = Note>, options: &Options) -> Vec<String> {
    let notes = notes.into_iter().unique_by(|note| note.text.clone());
    if options.all {
        return notes.map(|note| note.text).collect();
    }
    let mut kinds: IndexMap<String, (String, usize)> = IndexMap::new();
    notes.for_each(|note| kinds.entry(note.kind).or_insert((note.text, 0)).1 += 1);
    let line = |(first, count)| match count {
        1 => first,
        _ => format!("{first} (and {} more like it; --all lists them)", count - 1),
    };
    kinds.into_values().map(line).collect()
}

pub fn warnings(warnings: &[Diagnostic], sources: &Sources, options: &Options) -> Vec<String> {
    fold(warnings.iter().map(|warning| Note::of(warning, sources)), options)
}

/// A line that isn't modelled, and that both sides have.
#[derive(Clone)]
pub struct Unchanged {
    pub location: String,
    pub what: String,
    /// The line is a setting, which no packet meets.
    pub is_setting: bool,
}

pub fn unchanged(lines: &[Unchanged], options: &Options) -> Vec<String> {
    let lines = lines.iter().filter(|line| options.all || !line.is_setting).collect_vec();
    if let [first, _, ..] = lines[..]
        && !options.all
    {
        let kinds =
            lines.iter().map(|line| line.what.trim_end_matches(", which isn't modelled")).unique().collect_vec();
        let more = if kinds.len() > MAX_KINDS_NAMED { "; ..." } else { "" };
        return vec![format!(
            "{} and {} more: unchanged, so taken to act alike: {}{more} (--all lists them)",
            first.location,
            lines.len() - 1,
            kinds.iter().take(MAX_KINDS_NAMED).join("; ")
        )];
    }
    lines.iter().map(|line| format!("{}: unchanged, so taken to act alike: {}", line.location, line.what)).collect()
}

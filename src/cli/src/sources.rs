//! The files behind one question, by id: where a line is, and how to quote it safely.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::RegexSet;
use samefate_hsa::{Diagnostic, FileId, Place, Text};

use crate::error::Error;
use crate::page::printable;
use crate::snapshot::{Content, File, Snapshot};

struct Entry<'a> {
    file: &'a File,
    side: usize,
    /// Without the lines that the user vouches for.
    text: Cow<'a, str>,
    line_starts: OnceLock<Vec<usize>>,
}

pub(crate) struct Sources<'a> {
    entries: Vec<Entry<'a>>,
    /// The id of each snapshot's first file.
    firsts: Vec<usize>,
    /// The lines that `--ignore-line` took out.
    pub vouched: usize,
}

impl<'a> Sources<'a> {
    pub fn new(snapshots: &[&'a Snapshot], ignore_lines: &[String]) -> Result<Sources<'a>, Error> {
        let patterns = RegexSet::new(ignore_lines).map_err(|problem| {
            let reason = problem.to_string();
            Error::new(reason.lines().last().unwrap_or_default().trim_start_matches("error: ")).at("--ignore-line")
        })?;
        let mut sources = Sources { entries: vec![], firsts: vec![], vouched: 0 };
        for (side, snapshot) in snapshots.iter().enumerate() {
            sources.firsts.push(sources.entries.len());
            for file in &snapshot.files {
                let mut text = Cow::Borrowed(file.text.as_str());
                if !patterns.is_empty() {
                    let is_vouched = |line: &str| patterns.is_match(line) || patterns.is_match(line.trim());
                    sources.vouched += text.lines().filter(|line| is_vouched(line)).count();
                    text = text.lines().flat_map(|line| [if is_vouched(line) { "" } else { line }, "\n"]).collect();
                }
                sources.entries.push(Entry { file, side, text, line_starts: OnceLock::new() });
            }
        }
        Ok(sources)
    }

    pub fn id(&self, side: usize, index: usize) -> FileId {
        FileId((self.firsts[side] + index) as u32)
    }

    fn entry(&self, file: FileId) -> &Entry<'a> {
        &self.entries[file.0 as usize]
    }

    pub fn text(&self, file: FileId) -> Text<'_> {
        Text { file, text: &self.entry(file).text }
    }

    pub fn file(&self, file: FileId) -> &File {
        self.entry(file).file
    }

    pub fn side(&self, file: FileId) -> usize {
        self.entry(file).side
    }

    /// As the user would name it from where they stand.
    pub fn location(&self, place: Place) -> String {
        format!("{}:{}", self.file(place.file).path, place.line)
    }

    /// Every line of a file as a report would print it.
    pub fn quoted_lines(&self, file: FileId) -> impl Iterator<Item = String> {
        self.entry(file).text.lines().map(move |line| self.quoted(file, line))
    }

    pub fn quote(&self, place: Place) -> String {
        let Entry { text, line_starts, .. } = self.entry(place.file);
        let starts =
            line_starts.get_or_init(|| [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect());
        let start = (place.line as usize).checked_sub(1).and_then(|index| starts.get(index));
        self.quoted(place.file, start.and_then(|&start| text[start..].lines().next()).unwrap_or_default())
    }

    fn quoted(&self, file: FileId, line: &str) -> String {
        match self.file(file).content {
            Content::Flows | Content::BridgeDetail | Content::Wiring => samefate_openflow::quote(line),
            _ => samefate_ios::quote(line),
        }
    }

    pub fn error(&self, problem: Diagnostic, fallback: &str) -> Error {
        let error = Error::new(problem.message).at(problem.place.map_or(fallback.into(), |place| self.location(place)));
        problem.hint.into_iter().fold(error, Error::hint)
    }

    pub fn note(&self, note: &Diagnostic) -> String {
        let location = note.place.map(|place| format!("{}: ", self.location(place))).unwrap_or_default();
        let hint = note.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
        printable(&format!("{location}{}{hint}", note.message))
    }
}

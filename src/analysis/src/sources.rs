//! The files behind one question, by id: where a line is, and how to quote it safely.

use std::borrow::Cow;
use std::path::Path;
use std::sync::OnceLock;

use regex::RegexSet;
use samefate_hsa::{Diagnostic, FileId, Place, Text};
use samefate_openflow::Version;

use crate::error::Error;
use crate::options::{Options, in_flag};
use crate::page::printable;
use crate::snapshot::{Content, File, Snapshot};

struct Entry<'a> {
    file: Cow<'a, File>,
    side: usize,
    /// Without the lines that the user vouches for.
    text: Cow<'a, str>,
    line_starts: OnceLock<Vec<usize>>,
}

pub struct Sources<'a> {
    entries: Vec<Entry<'a>>,
    /// The id of each snapshot's first file.
    firsts: Vec<usize>,
    /// The lines that `--ignore-line` took out.
    pub vouched: usize,
    /// The file of `--apply`, which counts as the last snapshot's.
    pub change: Option<FileId>,
    /// The version of `--assume-openflow`.
    pub openflow: Option<Version>,
}

impl<'a> Sources<'a> {
    pub fn new(snapshots: &[&'a Snapshot], options: &Options) -> Result<Sources<'a>, Error> {
        let patterns = RegexSet::new(&options.ignore_lines).map_err(|problem| {
            let reason = problem.to_string();
            Error::new(reason.lines().last().unwrap_or_default().trim_start_matches("error: ")).at("--ignore-line")
        })?;
        let openflow = options.assume_openflow.as_deref().map(str::parse).transpose();
        let openflow = openflow.map_err(|problem| in_flag("--assume-openflow", problem))?;
        let mut sources = Sources { entries: vec![], firsts: vec![], vouched: 0, change: None, openflow };
        for (side, snapshot) in snapshots.iter().enumerate() {
            sources.firsts.push(sources.entries.len());
            for file in &snapshot.files {
                sources.add(Cow::Borrowed(file), Cow::Borrowed(&file.text), side, &patterns);
            }
        }
        if let Some(path) = &options.apply {
            let mut file = read_change(path, snapshots)?;
            let text = std::mem::take(&mut file.text);
            sources.change = Some(FileId(sources.entries.len() as u32));
            sources.add(Cow::Owned(file), text.into(), snapshots.len().saturating_sub(1), &patterns);
        }
        Ok(sources)
    }

    fn add(&mut self, file: Cow<'a, File>, mut text: Cow<'a, str>, side: usize, patterns: &RegexSet) {
        if !patterns.is_empty() {
            let is_vouched = |line: &str| patterns.is_match(line) || patterns.is_match(line.trim());
            self.vouched += text.lines().filter(|line| is_vouched(line)).count();
            text = text.lines().flat_map(|line| [if is_vouched(line) { "" } else { line }, "\n"]).collect();
        }
        self.entries.push(Entry { file, side, text, line_starts: OnceLock::new() });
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
        &self.entry(file).file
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
        self.quoted(place.file, self.text_at(place))
    }

    /// As it was written, so never to be printed.
    pub fn text_at(&self, place: Place) -> &str {
        let Entry { text, line_starts, .. } = self.entry(place.file);
        let starts =
            line_starts.get_or_init(|| [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect());
        let start = (place.line as usize).checked_sub(1).and_then(|index| starts.get(index));
        start.and_then(|&start| text[start..].lines().next()).unwrap_or_default()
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

fn read_change(path: &Path, snapshots: &[&Snapshot]) -> Result<File, Error> {
    let file = File::read_commands(path)?;
    let mut read =
        snapshots.iter().flat_map(|it| it.plans.iter().flat_map(|plan| plan.files()).map(|index| &it.files[index]));
    if read.any(|other| other.text == file.text && is_same_file(other, path)) {
        return Err(Error::new("the change is part of the snapshot, so it was read as a config")
            .at(&file.path)
            .hint("keep it outside the snapshot's folder"));
    }
    Ok(file)
}

pub fn is_same_file(file: &File, path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| Path::new(&file.path).canonicalize().is_ok_and(|other| other == path))
}

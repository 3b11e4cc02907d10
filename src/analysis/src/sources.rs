//! The files behind one question, by id: where a line is, and how to quote it safely.

use std::borrow::Cow;
use std::path::Path;
use std::sync::OnceLock;

use regex::RegexSet;
use samefate_device::translator::Translator;
use samefate_hsa::{Diagnostic, FileId, Place, Text};

use crate::error::{Code, Error};
use crate::options::{Options, in_flag};
use crate::snapshot::{File, Peer, Plan, Snapshot};
use crate::text::printable;
use crate::translators;
use crate::watch::Watch;

struct Entry<'a> {
    file: Cow<'a, File>,
    side: usize,
    /// The text without the lines that the user vouches for.
    text: Cow<'a, str>,
    line_starts: OnceLock<Vec<usize>>,
}

pub struct Sources<'a> {
    entries: Vec<Entry<'a>>,
    /// The id of each snapshot's first file.
    firsts: Vec<usize>,
    /// How many lines `--ignore-line` took out.
    pub vouched: usize,
    /// The file of `--apply`, which counts as the last snapshot's.
    pub change: Option<FileId>,
    /// The translator of the device that the change was run on.
    pub(crate) change_translator: OnceLock<&'static dyn Translator>,
    /// The version of the protocol that the user says every bridge's controller speaks.
    pub(crate) controller_version: Option<String>,
    pub(crate) watch: Watch,
    peers: Vec<&'a [Peer]>,
}

impl<'a> Sources<'a> {
    /// The peers that a side states, and then those of the other side, since what a peer announces is no part of a change.
    pub(crate) fn peers(&self, side: usize) -> Vec<&'a Peer> {
        self.peers.get(side).into_iter().chain(&self.peers).copied().flatten().collect()
    }

    pub fn new(snapshots: &[&'a Snapshot], options: &Options) -> Result<Sources<'a>, Error> {
        let patterns = RegexSet::new(&options.ignore_lines).map_err(|problem| {
            let reason = problem.to_string();
            Error::of(Code::Syntax, reason.lines().last().unwrap_or_default().trim_start_matches("error: "))
                .at("--ignore-line")
        })?;
        let version = options.assume_openflow.as_deref().map(translators::controller_version).transpose();
        let mut sources = Sources {
            entries: vec![],
            firsts: vec![],
            vouched: 0,
            change: None,
            change_translator: OnceLock::new(),
            controller_version: version.map_err(|problem| in_flag("--assume-openflow", problem))?,
            watch: options.watch.clone(),
            peers: snapshots.iter().map(|snapshot| &snapshot.peers[..]).collect(),
        };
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

    /// `FILE:LINE`, with the path from the current folder.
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

    /// The line as it was written. It may hold a secret, so it must never be printed.
    pub fn text_at(&self, place: Place) -> &str {
        let Entry { text, line_starts, .. } = self.entry(place.file);
        let starts =
            line_starts.get_or_init(|| [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect());
        let start = (place.line as usize).checked_sub(1).and_then(|index| starts.get(index));
        start.and_then(|&start| text[start..].lines().next()).unwrap_or_default()
    }

    /// What is equal for two lines that say the same. It may hold a secret, so it must never be printed.
    pub fn comparable(&self, place: Place) -> String {
        self.translator(place.file).comparable(self.text_at(place)).to_lowercase()
    }

    fn quoted(&self, file: FileId, line: &str) -> String {
        self.translator(file).quote(line)
    }

    fn translator(&self, file: FileId) -> &'static dyn Translator {
        let translator =
            if self.change == Some(file) { self.change_translator.get().copied() } else { self.file(file).translator };
        translator.unwrap_or(translators::FALLBACK)
    }

    pub fn error(&self, problem: Diagnostic, fallback: &str) -> Error {
        let location = problem.place.map_or(fallback.into(), |place| self.location(place));
        Error::from_diagnostic(problem).at(location)
    }

    pub fn note(&self, note: &Diagnostic) -> String {
        let location = note.place.map(|place| format!("{}: ", self.location(place))).unwrap_or_default();
        let hint = note.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
        printable(&format!("{location}{}{hint}", note.message))
    }
}

fn read_change(path: &Path, snapshots: &[&Snapshot]) -> Result<File, Error> {
    let file = File::read_commands(path)?;
    let is_change = |other: &File| other.text == file.text && is_same_file(other, path);
    let holds = |side: &&Snapshot| side.plans.iter().flat_map(Plan::files).any(|index| is_change(&side.files[index]));
    if snapshots.iter().any(holds) {
        let error = Error::of(Code::Usage, "the change is part of the snapshot, so it was read as a config");
        return Err(error.at(&file.path).hint("keep it outside the snapshot's folder"));
    }
    Ok(file)
}

pub fn is_same_file(file: &File, path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| Path::new(&file.path).canonicalize().is_ok_and(|other| other == path))
}

//! Reads files, and tells from their content what they are.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hasher};
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::documents::{Naming, unquoted};
use super::links::LinkFile;
use crate::error::Error;

pub(super) const MAX_FILE_BYTES: u64 = 1 << 30;
/// A flow or a group fits in an OpenFlow message of 64 KiB, and IOS takes no line of more than a few hundred bytes.
const MAX_LINE_BYTES: usize = 1 << 20;

pub const WRITTEN_BY_MIGRATE: &str = "# Written by samefate migrate.";

const CONFIG_TYPES: [&str; 2] = ["cfg", "config"];
/// What else a device's files are usually called.
const CAPTURE_TYPES: [&str; 4] = ["", "conf", "txt", "log"];
const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Config,
    /// The output of an IOS `show` command.
    Table,
    Flows,
    /// A bridge's groups or ports.
    BridgeDetail,
    Wiring,
    Links(LinkFile),
    OtherVendor(&'static str),
    /// Prose, an image, or a file of intents or policies.
    Document,
    /// What git stores in place of a file that is kept in git LFS.
    LfsPointer,
    /// Anything but a document, under a name or in a folder that starts with a dot.
    Hidden,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct File {
    /// As the user would name it from where they stand.
    pub path: String,
    /// Within the snapshot, with `/` between folders.
    pub name: String,
    pub text: String,
    pub content: Content,
    /// A hash of the bytes, if `text` lost some: two such files can differ and still read alike.
    pub undecoded: Option<u64>,
}

/// The text with plain line ends and no terminal colours, and whether any bytes were lost.
pub(super) fn decode(bytes: &[u8]) -> (String, bool) {
    static COLOUR: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[mK]").ok());
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
    let text = COLOUR.as_ref().map_or(Cow::Borrowed(&*text), |colour| colour.replace_all(&text, ""));
    // Among other line ends, a lone CR is a pager rubbing out its prompt.
    let ends_lines_in_cr = !text.trim_end().contains('\n');
    (if ends_lines_in_cr { text.replace('\r', "\n") } else { text.into_owned() }, is_lossy)
}

/// Such as "an Arista EOS config".
pub fn config_of(vendor: &str) -> String {
    format!("{} {vendor} config", if vendor.starts_with(['A', 'E', 'I', 'O']) { "an" } else { "a" })
}

pub(super) fn too_large(file: impl ToString) -> Error {
    Error::new("the file is over the limit of 1 GiB").at(file).hint("move it out of the snapshot")
}

pub(super) fn merged_names(file: &str) -> Error {
    Error::new("the names of two files differ only in bytes that are not UTF-8").at(file).hint("rename them")
}

pub(super) fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let failed = |problem| unreadable(path.display(), problem);
    let file = std::fs::File::open(path).map_err(failed)?;
    match file.metadata().map_err(failed)?.len() {
        size if size > MAX_FILE_BYTES => Err(too_large(path.display())),
        size => read_to_limit(file, size, &path.display().to_string()),
    }
}

/// The text of a stream, such as standard input.
pub fn read_stream(input: impl Read, label: &str) -> Result<String, Error> {
    let text = decode(&read_to_limit(input, 0, label)?).0;
    check_lines(&text, label).map(|()| text)
}

/// A pipe has no size to check beforehand.
fn read_to_limit(input: impl Read, expected: u64, label: &str) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::with_capacity(expected as usize);
    let size = input.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|problem| unreadable(label, problem))?;
    if size as u64 > MAX_FILE_BYTES { Err(too_large(label)) } else { Ok(bytes) }
}

fn unreadable(file: impl ToString, problem: std::io::Error) -> Error {
    match problem.kind() {
        std::io::ErrorKind::NotFound => Error::new("no such file or folder").at(file).hint("check the path"),
        _ => Error::new(format!("can't be read: {problem}")).at(file),
    }
}

fn check_lines(text: &str, file: &str) -> Result<(), Error> {
    let Some(index) = text.lines().position(|line| line.len() > MAX_LINE_BYTES) else { return Ok(()) };
    Err(Error::new("the line is over the limit of 1 MiB")
        .at(format!("{file}:{}", index + 1))
        .hint("save the file again, with its line ends"))
}

impl File {
    /// A file of IOS commands, however few.
    pub fn read_commands(path: &Path) -> Result<File, Error> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        let file = File::new(path.display().to_string(), name, &read_bytes(path)?)?;
        if file.text.contains('\0') {
            return Err(Error::new("this is not text").at(&file.path).hint("save it as UTF-8"));
        }
        check_lines(&file.text, &file.path)?;
        Ok(File { content: Content::Config, ..file })
    }

    pub(super) fn new(path: String, name: String, bytes: &[u8]) -> Result<File, Error> {
        let (text, is_lossy) = decode(bytes);
        let undecoded = is_lossy.then(|| {
            let mut hasher = DefaultHasher::new();
            hasher.write(bytes);
            hasher.finish()
        });
        let content = recognise(&name, &text);
        // The others aren't read line by line, and JSON or an image may well be on one.
        if matches!(
            content,
            Content::Config | Content::Table | Content::Flows | Content::BridgeDetail | Content::Wiring
        ) {
            check_lines(&text, &path)?;
        }
        Ok(File { path, content, name, text, undecoded })
    }

    /// Named as a config, but binary or with no command, as a failed capture leaves it, or kept in git LFS.
    pub fn is_lost_config(&self) -> bool {
        let extension = Path::new(&self.name).extension().unwrap_or_default();
        let is_among = |types: &[&str]| types.iter().any(|it| extension.eq_ignore_ascii_case(it));
        match self.content {
            Content::Unknown => is_among(&CONFIG_TYPES) && (self.is_failed_capture() || self.text.contains('\0')),
            Content::LfsPointer => is_among(&CONFIG_TYPES) || is_among(&CAPTURE_TYPES),
            _ => false,
        }
    }

    /// It holds at most a prompt and the router's complaint.
    fn is_failed_capture(&self) -> bool {
        let is_prompt = |line: &str| line.split(' ').next().is_some_and(|word| word.find(['#', '>']) > Some(0));
        let mut lines = self.text.lines().map(str::trim);
        lines.all(|line| line.is_empty() || line.starts_with(['%', '^']) || is_prompt(line) && !line.starts_with('<'))
    }

    pub fn folder(&self) -> &str {
        self.name.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    pub fn base_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// Why it can't stand for a device, if it can't.
    pub(super) fn refusal(&self) -> Option<Error> {
        let wanted = "give a Cisco IOS config, or the output of `ovs-ofctl -O OpenFlow15 dump-flows`";
        let (message, hint) = match self.content {
            Content::OtherVendor(vendor) => {
                (format!("this is {}, which samefate can't read", config_of(vendor)), wanted)
            }
            Content::Unknown | Content::Document if self.text.trim().is_empty() => ("the file is empty".into(), wanted),
            Content::Unknown | Content::Document if self.text.contains('\0') => {
                ("this is not text, or is UTF-16 without a byte order mark".into(), "save it as UTF-8")
            }
            Content::Unknown if self.is_failed_capture() => ("this capture failed: it holds no config".into(), wanted),
            Content::Unknown | Content::Document => ("this is no kind of file that samefate recognises".into(), wanted),
            Content::LfsPointer => (
                "this is a git LFS pointer, not the file itself".into(),
                "give a checkout on which `git lfs pull` has run, not REV:PATH, or keep the file out of LFS",
            ),
            Content::Links(_) => ("this lists links, and is no device".into(), "put it in the snapshot's folder"),
            _ => return None,
        };
        Some(Error::new(message).at(&self.path).hint(hint))
    }
}

fn recognise(name: &str, text: &str) -> Content {
    let naming = Naming::of(name);
    if text.starts_with(LFS_POINTER) {
        return if matches!(naming, Naming::Text | Naming::Other) { Content::LfsPointer } else { Content::Document };
    }
    // Nothing tells a device with a remark in it from a document that quotes one without setting it off.
    if naming.may_quote(text) {
        let own_words = unquoted(text);
        let is_document = device_content(&own_words).is_none() && naming.is_document(&own_words);
        return if is_document { Content::Document } else { Content::Unknown };
    }
    match device_content(text) {
        Some(content) => content,
        None if text.lines().take(2).any(|line| line.trim_end() == WRITTEN_BY_MIGRATE) => beside_flows(text),
        None if naming.is_document(text) || is_question(text) => Content::Document,
        None => Content::Unknown,
    }
}

fn device_content(text: &str) -> Option<Content> {
    let as_openflow = || {
        samefate_openflow::recognise(text).map(|kind| match kind {
            samefate_openflow::Kind::Flows => Content::Flows,
            samefate_openflow::Kind::Groups | samefate_openflow::Kind::Ports => Content::BridgeDetail,
            samefate_openflow::Kind::Wiring => Content::Wiring,
        })
    };
    let as_ios = || {
        samefate_ios::recognise(text).map(|kind| match kind {
            samefate_ios::Kind::Config => Content::Config,
            samefate_ios::Kind::Table | samefate_ios::Kind::AccessLists => Content::Table,
            samefate_ios::Kind::OtherVendor(vendor) => Content::OtherVendor(vendor),
        })
    };
    LinkFile::recognise(text).map(Content::Links).or_else(as_openflow).or_else(as_ios)
}

/// What else `migrate` writes: an empty list of groups, a script, or the `samefate.yaml` of one bridge of a network.
fn beside_flows(text: &str) -> Content {
    match text.lines().nth(1).map(str::trim_end) {
        None => Content::BridgeDetail,
        Some(WRITTEN_BY_MIGRATE | "version: 1") => Content::Document,
        Some(_) => Content::Unknown,
    }
}

/// What `--expect` or `--policy` reads, which teams keep beside their configs.
fn is_question(text: &str) -> bool {
    let keys = || text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with([' ', '-', '#']));
    let is_list = |line: &str| line.starts_with("changes:") || line.starts_with("policies:");
    // Other programs have lists of policies too, whose entries lack our keys.
    let has_our_entries = !text.contains("- ") || ["from:", "packets:"].iter().any(|key| text.contains(key));
    keys().all(|line| is_list(line) || line.starts_with("version:")) && keys().any(is_list) && has_our_entries
}

//! One file of a snapshot, and the reasons for which it may not stand for a device.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

use samefate_device::translator::Translator;

use super::bytes::{check_lines, decode, read_bytes};
use super::content::{Content, config_of, recognise};
use crate::error::{Code, Error};
use crate::translators;

const CONFIG_TYPES: [&str; 2] = ["cfg", "config"];
/// What else a device's files are usually called.
const CAPTURE_TYPES: [&str; 4] = ["", "conf", "txt", "log"];

#[derive(Clone, Debug)]
pub struct File {
    /// Its path from the current folder, as messages give it.
    pub path: String,
    /// Its path within the snapshot, with `/` between folders.
    pub name: String,
    pub text: String,
    pub content: Content,
    /// The translator that recognised it, if any did.
    pub translator: Option<&'static dyn Translator>,
    /// A hash of the bytes, if `text` lost some: two such files can differ and still read alike.
    pub undecoded: Option<u64>,
}

impl File {
    /// Reads a file of commands, which may be too few to show their vendor.
    pub(crate) fn read_commands(path: &Path) -> Result<File, Error> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        let file = File::new(path.display().to_string(), name, &read_bytes(path)?)?;
        if file.text.contains('\0') {
            return Err(Error::of(Code::Encoding, "this is not text").at(&file.path).hint("save it as UTF-8"));
        }
        check_lines(&file.text, &file.path)?;
        Ok(File { content: Content::Config, translator: None, ..file })
    }

    pub(super) fn new(path: String, name: String, bytes: &[u8]) -> Result<File, Error> {
        let (text, is_lossy) = decode(bytes);
        let undecoded = is_lossy.then(|| {
            let mut hasher = DefaultHasher::new();
            hasher.write(bytes);
            hasher.finish()
        });
        let (content, translator) = recognise(&name, &text);
        // The others aren't read line by line, and JSON or an image may well be on one.
        if translator.is_some() && !matches!(content, Content::OtherVendor(_)) {
            check_lines(&text, &path)?;
        }
        Ok(File { path, content, translator, name, text, undecoded })
    }

    /// Whether it is named as a config, but is binary, is a failed capture, or is kept in git LFS.
    pub fn is_lost_config(&self) -> bool {
        let extension = Path::new(&self.name).extension().unwrap_or_default();
        let is_among = |types: &[&str]| types.iter().any(|kind| extension.eq_ignore_ascii_case(kind));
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
        let wanted = &*format!("give {}", translators::main_files());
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
        Some(Error::of(Code::UnknownFormat, message).at(&self.path).hint(hint))
    }
}

//! Reads the bytes of a file or a stream within the limits on size, and decodes them.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::error::{Code, Error};

pub(super) const MAX_FILE_BYTES: u64 = 1 << 30;
/// A flow or a group fits in a controller's message of 64 KiB, and a config's line has a few hundred bytes at most.
const MAX_LINE_BYTES: usize = 1 << 20;

/// The text with plain line ends and no terminal colours, and whether any bytes were lost.
pub(super) fn decode(bytes: &[u8]) -> (String, bool) {
    static COLOUR: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[mK]").ok());
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
    let text = COLOUR.as_ref().map_or(Cow::Borrowed(&*text), |colour| colour.replace_all(&text, ""));
    // Among other line ends, a lone CR is a pager rubbing out its prompt.
    let ends_lines_in_cr = !text.trim_end().contains('\n');
    (if ends_lines_in_cr { text.replace('\r', "\n") } else { text.into_owned() }, is_lossy)
}

pub(super) fn too_large(file: impl ToString) -> Error {
    Error::of(Code::TooLarge, "the file is over the limit of 1 GiB").at(file).hint("move it out of the snapshot")
}

pub(super) fn merged_names(file: &str) -> Error {
    let message = "the names of two files differ only in bytes that are not UTF-8";
    Error::of(Code::Encoding, message).at(file).hint("rename them")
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
        std::io::ErrorKind::NotFound => Error::of(Code::Io, "no such file or folder").at(file).hint("check the path"),
        _ => Error::of(Code::Io, format!("can't be read: {problem}")).at(file),
    }
}

pub(super) fn check_lines(text: &str, file: &str) -> Result<(), Error> {
    let Some(index) = text.lines().position(|line| line.len() > MAX_LINE_BYTES) else { return Ok(()) };
    let error = Error::of(Code::TooLarge, "the line is over the limit of 1 MiB").at(format!("{file}:{}", index + 1));
    Err(error.hint("save the file again, with its line ends"))
}

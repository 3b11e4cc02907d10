//! Writes the YAML files that `diff` drafts for the user to edit.

use std::io::Write;
use std::path::Path;

use itertools::Itertools;

use crate::error::{Code, Error};
use crate::watch::Watch;

/// A YAML string in plain ASCII.
pub(super) fn quoted(name: &str) -> String {
    let escape = |c: char| match c {
        ' '..='~' if !"\"\\".contains(c) => c.to_string(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", name.chars().map(escape).join(""))
}

/// The file appears whole or not at all, and never replaces another. `if_taken` is the hint for a name that is in use.
pub(super) fn create(path: &Path, text: &str, if_taken: &str, watch: &Watch) -> Result<(), Error> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let written = watch.uninterrupted(|| {
        let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
    });
    written.map_err(|problem| {
        let (message, hint) = match problem.kind() {
            std::io::ErrorKind::AlreadyExists => ("the file exists already, and is left as it is".into(), if_taken),
            kind => (format!("can't be written: {kind}"), "check the folder"),
        };
        Error::of(Code::Io, message).at(path.display()).hint(hint)
    })
}

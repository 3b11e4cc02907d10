//! A model's text, and the files that it imports.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::error::{Error, Place};
use crate::library::LIBRARY;
use crate::mistake::{Fallible, Mistake, Span, mistake, suggest};
use crate::syntax::{Declaration, parse};

const MAX_BYTES: usize = 1 << 20;
const MAX_FILES: usize = 64;

#[derive(Clone, Debug)]
pub struct Source {
    /// A name from the library, or a path as it was written.
    pub name: String,
    pub text: String,
    /// It is `None` if the text is not from a file.
    path: Option<PathBuf>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Source {
        Source { name: name.into(), text: text.into(), path: None }
    }

    /// A model of the library, or else a file.
    pub fn open(name: &str) -> Result<Source, Error> {
        Source::find(name, Path::new(""), None).map_err(|mistake| Error::new(mistake.message, mistake.hint))
    }

    fn find(name: &str, folder: &Path, at: Option<Span>) -> Fallible<Source> {
        if let Some(entry) = LIBRARY.iter().find(|entry| entry.name == name) {
            return Ok(Source::new(name, entry.text));
        }
        let path = folder.join(name);
        if !path.exists() && !name.contains(['/', '\\', '.']) {
            let hint = suggest(name, LIBRARY.iter().map(|entry| entry.name));
            return mistake(at, format!("there is no model or file named `{name}`"), hint);
        }
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        let read = File::open(&path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
        if let Err(problem) = read {
            return mistake(at, format!("can't read {name}: {problem}"), "name a model's file, or one from `--list`");
        }
        if bytes.len() > MAX_BYTES {
            return mistake(at, format!("{name} is over the limit of 1 MiB"), "split it, and `import` the parts");
        }
        // A comment must end at any kind of line end, or it would hide what follows.
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
        Ok(Source { name, text, path: Some(path.canonicalize().unwrap_or(path)) })
    }

    fn is(&self, other: &Source) -> bool {
        self.path == other.path && (self.path.is_some() || self.name == other.name)
    }
}

/// Every file of one model. A `Span` indexes into it.
#[derive(Default)]
pub(crate) struct Files(Vec<Source>);

impl Files {
    /// The declarations of `root`, with those of each import in its place.
    pub fn load(&mut self, root: &Source) -> Fallible<Vec<Declaration>> {
        let mut declarations = Vec::new();
        self.include(root.clone(), &mut Vec::new(), &mut declarations)?;
        Ok(declarations)
    }

    fn include(&mut self, source: Source, open: &mut Vec<usize>, all: &mut Vec<Declaration>) -> Fallible<()> {
        let file = self.0.len();
        let parsed = parse(&source.text, file);
        let folder = source.path.as_ref().and(Path::new(&source.name).parent()).unwrap_or(Path::new("")).to_owned();
        self.0.push(source);
        open.push(file);
        for declaration in parsed? {
            let Declaration::Import(name) = declaration else {
                all.push(declaration);
                continue;
            };
            let import = Source::find(&name.text, &folder, Some(name.at))?;
            match self.0.iter().position(|file| file.is(&import)) {
                Some(known) if open.contains(&known) => {
                    let message = format!("`{}` ends up importing itself", name.text);
                    return mistake(name.at, message, "move what the files share into one that imports neither");
                }
                Some(_) => {}
                None if self.0.len() == MAX_FILES => {
                    return mistake(name.at, format!("a model may have {MAX_FILES} files"), "merge some of them");
                }
                None => self.include(import, open, all)?,
            }
        }
        open.pop();
        Ok(())
    }

    pub fn explain(&self, mistake: Mistake) -> Error {
        let place = mistake.at.and_then(|at| self.place(at, mistake.may_quote));
        Error { place, ..Error::new(mistake.message, mistake.hint) }
    }

    fn place(&self, at: Span, may_quote: bool) -> Option<Box<Place>> {
        let source = self.0.get(at.file)?;
        let before = source.text.get(..source.text.len().checked_sub(at.left)?)?;
        let start = before.rfind('\n').map_or(0, |end| end + 1);
        let quoted = if may_quote { &source.text[start..] } else { "" };
        let text = quoted.lines().next().unwrap_or_default().replace(char::is_control, " ");
        let (line, column) = (before.matches('\n').count() + 1, before[start..].chars().count() + 1);
        Some(Box::new(Place { file: source.name.clone(), line, column, text }))
    }
}

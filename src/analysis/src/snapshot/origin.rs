//! Where a snapshot's files are: on disk, or in a revision of a git repository.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;
use walkdir::WalkDir;

use super::bytes::{decode, merged_names, read_bytes};
use super::content::Content;
use super::files::File;
use super::git::{self, Revision};
use crate::error::{Code, Error};
use crate::yaml::Document;

const MAX_ENTRIES: usize = 50_000;
const MAX_DEPTH: usize = 100;
/// What version control, editors and other tools keep for themselves.
const TOOLS: &str = ".hg .svn .bzr .jj .ds_store .idea .vscode .editorconfig .devcontainer .circleci .travis.yml \
    .pre-commit-config.yaml .venv .tox .direnv .terraform .ansible .ipynb_checkpoints";
/// Besides git's own files, these cover `.github`, macOS's `._NAME`, Emacs's locks, and our own unfinished output.
const TOOL_STARTS: [&str; 5] = [".git", "._", ".#", ".collect-ovs.", ".samefate"];
const TOOL_ENDS: [&str; 3] = [".swp", ".swo", "cache"];

/// With no revision, it is the disk.
pub(super) struct Origin(Option<Revision>);

/// Reads a YAML file, on disk or as `REV:PATH`.
pub fn read_document(argument: &Path, guide: &'static str) -> Result<Document, Error> {
    let (origin, path) = Origin::of(argument)?;
    origin.document(path, guide)
}

impl Origin {
    /// Gives the origin and the path within it. A file that exists on disk wins, even if it is named like `REV:PATH`.
    pub fn of(argument: &Path) -> Result<(Origin, &Path), Error> {
        let may_be_revision = !argument.is_absolute() && argument.symlink_metadata().is_err();
        match argument.to_str().and_then(git::split) {
            Some((name, path)) if may_be_revision => {
                Ok((Origin(Some(Revision::open(name, path.as_ref())?)), path.as_ref()))
            }
            _ => Ok((Origin(None), argument)),
        }
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.0.as_ref().map_or_else(|| path.is_dir(), |revision| revision.is_folder(path))
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.0.as_ref().map_or_else(|| path.is_file(), |revision| revision.is_file(path))
    }

    pub fn folder_of<'p>(&self, file: &'p Path) -> &'p Path {
        file.parent().filter(|folder| self.is_folder(folder)).unwrap_or(Path::new("."))
    }

    /// The path as the user would write it.
    pub fn label(&self, path: &Path) -> String {
        self.0.as_ref().map_or_else(|| path.display().to_string(), |revision| revision.label(path))
    }

    pub fn bytes(&self, path: &Path) -> Result<Vec<u8>, Error> {
        self.0.as_ref().map_or_else(|| read_bytes(path), |revision| Ok(revision.read(&[path])?.concat()))
    }

    pub fn document(&self, path: &Path, guide: &'static str) -> Result<Document, Error> {
        Ok(Document { path: self.label(path), text: decode(&self.bytes(path)?).0, guide })
    }

    /// Reads files by their names within a folder.
    pub fn read(&self, folder: &Path, names: &[PathBuf]) -> Result<Vec<File>, Error> {
        let paths = names.iter().map(|name| folder.join(name)).collect_vec();
        let contents: Vec<Result<Vec<u8>, Error>> = match &self.0 {
            Some(revision) => revision.read(&paths)?.into_iter().map(Ok).collect(),
            None => paths.par_iter().map(|path| read_bytes(path)).collect(),
        };
        let file = |(bytes, (path, name)): (Result<Vec<u8>, Error>, (&PathBuf, &PathBuf))| {
            let name = name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            File::new(self.label(path), name, &bytes?)
        };
        contents.into_par_iter().zip(paths.par_iter().zip(names)).map(file).collect::<Vec<_>>().into_iter().collect()
    }

    /// Reads all the files but those of tools, in the order of their names.
    pub fn read_folder(&self, root: &Path) -> Result<Vec<File>, Error> {
        let is_shown = |name: &&str| !name.split('/').any(belongs_to_tool);
        let names: Vec<PathBuf> = match &self.0 {
            Some(revision) => revision.names_in(root).filter(is_shown).map(PathBuf::from).sorted().collect(),
            None => names_on_disk(root)?,
        };
        let depth = names.iter().map(|name| name.components().count()).max().unwrap_or_default();
        check_folder(names.len(), depth).map_err(|limit| limit.at(self.label(root)))?;
        let mut files = self.read(root, &names)?;
        if let Some(namesake) = files.iter().duplicates_by(|file| &file.name).next() {
            return Err(merged_names(&namesake.path));
        }
        let is_hidden = |name: &str| name.split('/').any(|part| part.starts_with('.'));
        let hidden = files.iter_mut().filter(|file| is_hidden(&file.name) && file.content != Content::Document);
        hidden.for_each(|file| (file.content, file.translator) = (Content::Hidden, None));
        Ok(files)
    }
}

fn names_on_disk(root: &Path) -> Result<Vec<PathBuf>, Error> {
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !belongs_to_tool(&entry.file_name().to_string_lossy());
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown);
    let mut names = Vec::new();
    // Folders count too, since links can lead through any number of them and to no file.
    for (count, entry) in entries.enumerate() {
        let entry =
            entry.map_err(|problem| Error::of(Code::Io, problem.to_string()).hint("move it out of the snapshot"))?;
        check_folder(count, entry.depth()).map_err(|limit| limit.at(root.display()))?;
        if entry.file_type().is_file() {
            names.push(entry.path().strip_prefix(root).unwrap_or(entry.path()).to_path_buf());
        }
    }
    Ok(names)
}

/// Whether a file or a folder is a tool's, and so no part of the snapshot.
fn belongs_to_tool(base_name: &str) -> bool {
    if !base_name.starts_with('.') {
        return false;
    }
    let name = base_name.to_lowercase();
    TOOLS.split_whitespace().any(|known| known == name)
        || TOOL_STARTS.iter().any(|start| name.starts_with(start))
        || TOOL_ENDS.iter().any(|end| name.ends_with(end))
}

fn check_folder(entries: usize, depth: usize) -> Result<(), Error> {
    let limit = if entries > MAX_ENTRIES {
        format!("{MAX_ENTRIES} files and folders")
    } else if depth > MAX_DEPTH {
        format!("{MAX_DEPTH} levels of nesting")
    } else {
        return Ok(());
    };
    Err(Error::of(Code::TooLarge, format!("the folder is over the limit of {limit}"))
        .hint("name the folder that holds only the devices' files"))
}

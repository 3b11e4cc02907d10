//! The files of one revision of a git repository, read without a checkout.
//!
//! git finds the repository as it always does: from the current folder, or by `GIT_DIR`.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path};
use std::process::{Command, Stdio};

use itertools::Itertools;

use super::bytes::{MAX_FILE_BYTES, merged_names, too_large};
use crate::error::{Code, Error};

const SYMLINK: &str = "120000";
const SUBMODULE: &str = "160000";
/// The first release whose `rev-parse` takes `--end-of-options`.
const OLDEST_GIT: (u32, u32) = (2, 30);

struct Entry {
    mode: String,
    id: String,
    /// Another file's name reads the same, since both have bytes that are not UTF-8.
    has_namesake: bool,
}

pub(super) struct Revision {
    pub name: String,
    tree: String,
    /// The folder that paths start from, from the top of the repository.
    base: String,
    entries: BTreeMap<String, Entry>,
}

/// Splits `REV:PATH`. A revision may hold a colon between braces, as in `main@{today 10:00}`.
pub fn split(argument: &str) -> Option<(&str, &str)> {
    let is_outside_braces = |(name, _): &(&str, &str)| name.matches('{').count() <= name.matches('}').count();
    let mut splits = argument.match_indices(':').filter_map(|(at, _)| argument.get(..at).zip(argument.get(at + 1..)));
    splits.find(is_outside_braces).filter(|(name, _)| !name.is_empty())
}

impl Revision {
    /// As in git, `path` starts at the top unless it starts with `.` or `..`. If it isn't there, it starts here.
    pub fn open(name: &str, path: &Path) -> Result<Revision, Error> {
        let place = format!("{name}:{}", path.display());
        let here = git(&["rev-parse", "--show-prefix"]).map_err(|complaint| no_repository(&complaint).at(&place))?;
        let tree = git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{tree}}")]).ok();
        let tree = tree.map(|id| id.trim().to_string()).filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let tree = tree.ok_or_else(|| no_revision(name).at(&place))?;
        let listing = git(&["ls-tree", "-r", "-z", "--full-tree", &tree]);
        let listing = listing.map_err(|complaint| Error::of(Code::Io, first_line(&complaint)).at(&place))?;
        let entry = |row: &str| {
            let (facts, path) = row.split_once('\t')?;
            let (mode, _, id) = facts.split(' ').collect_tuple()?;
            Some((path.to_string(), Entry { mode: mode.into(), id: id.into(), has_namesake: false }))
        };
        let mut entries = BTreeMap::new();
        for (path, entry) in listing.split('\0').filter_map(entry) {
            entries.entry(path).and_modify(|first: &mut Entry| first.has_namesake = true).or_insert(entry);
        }
        let mut revision = Revision { name: name.into(), tree, base: String::new(), entries };
        let starts_here = matches!(path.components().next(), Some(Component::CurDir | Component::ParentDir));
        if starts_here || !(revision.is_file(path) || revision.is_folder(path)) {
            revision.base = here.trim_end_matches('\n').into();
        }
        Ok(revision)
    }

    /// `None` for a path that leads out of the repository.
    fn full_name(&self, path: &Path) -> Option<String> {
        let (whole, mut parts) = (Path::new(&self.base).join(path), Vec::new());
        for part in whole.components() {
            match part {
                Component::Normal(name) => parts.push(name.to_str()?),
                Component::CurDir => {}
                Component::ParentDir => _ = parts.pop()?,
                Component::RootDir | Component::Prefix(_) => return None,
            }
        }
        Some(parts.join("/"))
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.full_name(path).is_some_and(|name| self.entries.contains_key(&name))
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.names_in(path).next().is_some()
    }

    /// The files at any depth in a folder, by their names within it.
    pub fn names_in(&self, folder: &Path) -> impl Iterator<Item = &str> {
        let prefix = self.full_name(folder).map(|name| if name.is_empty() { name } else { name + "/" });
        prefix.into_iter().flat_map(|prefix| {
            self.entries.range(prefix.clone()..).map_while(move |(name, _)| name.strip_prefix(&prefix))
        })
    }

    pub fn label(&self, path: &Path) -> String {
        format!("{}:{}", self.name, path.display())
    }

    /// Reads all the files through one git process.
    pub fn read(&self, paths: &[impl AsRef<Path>]) -> Result<Vec<Vec<u8>>, Error> {
        let requests: String = paths.iter().map(|path| self.request(path.as_ref())).try_collect()?;
        let failed = |problem: io::Error| Error::of(Code::Io, format!("git can't read this: {problem}")).at(&self.name);
        let mut command = Command::new("git");
        command.args(["cat-file", "--batch", "--follow-symlinks"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().map_err(failed)?;
        let (input, output) =
            child.stdin.take().zip(child.stdout.take()).ok_or(Error::of(Code::Io, "git has no pipes"))?;
        // git answers while it is still being asked, so one thread could block on a full pipe.
        let contents = std::thread::scope(|scope| {
            scope.spawn(move || { input }.write_all(requests.as_bytes()));
            let mut output = BufReader::new(output);
            paths.iter().map(|path| next_blob(&mut output, &self.label(path.as_ref()))).collect()
        });
        child.wait().map_err(failed)?;
        contents
    }

    fn request(&self, path: &Path) -> Result<String, Error> {
        let refusal = |message, hint| Err(Error::of(Code::Io, message).at(self.label(path)).hint(hint));
        match self.full_name(path).and_then(|name| self.entries.get_key_value(&name)) {
            None => {
                refusal("no such file or folder in this revision", "check the path, from the top of the repository")
            }
            Some((_, entry)) if entry.has_namesake => Err(merged_names(&self.label(path))),
            Some((_, entry)) if entry.mode == SUBMODULE => {
                refusal("this is a submodule, whose files are in another repository", "run samefate in that one")
            }
            Some((name, entry)) if entry.mode == SYMLINK && name.contains(char::is_control) => {
                refusal("this link's name holds a control character", "rename it")
            }
            Some((name, entry)) if entry.mode == SYMLINK => Ok(format!("{}:{name}\n", self.tree)),
            Some((_, entry)) => Ok(format!("{}\n", entry.id)),
        }
    }
}

fn next_blob(output: &mut impl BufRead, label: &str) -> Result<Vec<u8>, Error> {
    let damaged =
        || Error::of(Code::Io, "git can't read this file").at(label).hint("check the repository with `git fsck`");
    let mut heading = String::new();
    output.read_line(&mut heading).map_err(|_| damaged())?;
    let size: u64 = match heading.split_whitespace().collect_vec()[..] {
        [_, "blob", size] => size.parse().map_err(|_| damaged())?,
        [_, "tree", _] | ["symlink" | "dangling" | "loop" | "notdir", _] => {
            let message = "this link leads to no file of the revision";
            return Err(Error::of(Code::Io, message).at(label).hint("use a checkout"));
        }
        _ => return Err(damaged()),
    };
    if size > MAX_FILE_BYTES {
        return Err(too_large(label));
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    output.take(size + 1).read_to_end(&mut bytes).map_err(|_| damaged())?;
    match bytes.pop() {
        Some(b'\n') if bytes.len() as u64 == size => Ok(bytes),
        _ => Err(damaged()),
    }
}

fn no_repository(complaint: &str) -> Error {
    // git names this setting in every language.
    if complaint.contains("safe.directory") {
        return Error::of(Code::Io, "git won't read this repository, because another user owns it")
            .hint("if you trust it, add its folder with `git config --global --add safe.directory FOLDER`");
    }
    Error::of(Code::Io, format!("no such file or folder, and it can't be read as REV:PATH: {}", first_line(complaint)))
        .hint("check the path, or run samefate in the repository, or name that in GIT_DIR")
}

fn no_revision(name: &str) -> Error {
    let numbers = |text: &str| text.split([' ', '.']).filter_map(|part| part.trim().parse().ok()).next_tuple();
    match git(&["version"]).ok().and_then(|text| numbers(&text)) {
        Some((major, minor)) if (major, minor) < OLDEST_GIT => Error::of(
            Code::Io,
            format!("REV:PATH needs git {}.{} or later, and this is {major}.{minor}", OLDEST_GIT.0, OLDEST_GIT.1),
        )
        .hint("upgrade git, or check the revision out into a folder"),
        _ => Error::of(Code::Io, format!("no such file or folder, and git knows no revision `{name}`"))
            .hint("check the name, and fetch the revision if the clone is shallow"),
    }
}

fn first_line(complaint: &str) -> &str {
    complaint.lines().next().unwrap_or("git failed").trim_start_matches("fatal: ")
}

/// What git prints, or its complaint.
fn git(arguments: &[&str]) -> Result<String, String> {
    let output = Command::new("git").args(arguments).output().map_err(|problem| format!("can't run git: {problem}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into());
    }
    Err(String::from_utf8_lossy(&output.stderr).into())
}

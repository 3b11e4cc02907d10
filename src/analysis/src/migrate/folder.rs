//! The output folder, which appears whole or not at all.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{Code, Error};
use crate::snapshot::{Snapshot, split_revision};
use crate::watch::Watch;

const DRAFT: &str = "new";

pub(super) struct Folder {
    /// The target as the user named it.
    name: PathBuf,
    target: PathBuf,
    may_replace: bool,
    /// This lies beside the target, so that a rename can move the draft.
    workspace: TempDir,
    watch: Watch,
}

impl Folder {
    pub fn beside(name: &Path, may_replace: bool, snapshot: &Snapshot, watch: &Watch) -> Result<Folder, Error> {
        let refuse = |message: &str, hint| Err(Error::of(Code::Usage, message).at(name.display()).hint(hint));
        let target = name.canonicalize().or_else(|_| std::path::absolute(name)).map_err(|why| failed(name, why))?;
        let holds = |path: &Path| path.canonicalize().is_ok_and(|path| path.starts_with(&target));
        if target.exists() && !target.is_dir() {
            return refuse("this is a file", "give --out a folder");
        }
        let inputs = snapshot.files.iter().map(|file| &file.path).chain([&snapshot.path]);
        if inputs.flat_map(|path| places_of(path)).any(|path| holds(&path)) || holds(Path::new(".")) {
            return refuse("this folder holds the snapshot, or is where you stand", "give --out a folder of its own");
        }
        if target.ends_with(".git") || target.join(".git").exists() {
            return refuse("this folder holds a git repository", "give --out a folder of its own");
        }
        if !may_replace && target.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return refuse("this folder exists", "add --force to replace all that it holds");
        }
        let parent = target.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(&target);
        let workspace = watch.scratch_in(parent).map_err(|why| failed(name, why))?;
        Ok(Folder { name: name.into(), target, may_replace, workspace, watch: watch.clone() })
    }

    fn draft(&self) -> PathBuf {
        self.workspace.path().join(DRAFT)
    }

    pub fn write(&self, folder: &str, file: &str, text: &str) -> Result<(), Error> {
        let folder = self.draft().join(folder);
        let path = folder.join(file);
        // Otherwise this could make the workspace again, just after a signal has cleared it away.
        let written =
            self.watch.uninterrupted(|| std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, text)));
        #[cfg(unix)]
        let written = written.and_then(|()| match text.starts_with("#!") {
            true => std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)),
            false => Ok(()),
        });
        written.map_err(|why| failed(&self.name, why))
    }

    /// Reads back what was written, under the names that the files will have.
    pub fn snapshot(&self) -> Result<Snapshot, Error> {
        let mut snapshot = Snapshot::open(self.draft())?;
        snapshot.path = self.name.display().to_string();
        snapshot.files.iter_mut().for_each(|file| file.path = self.name.join(&file.name).display().to_string());
        Ok(snapshot)
    }

    pub fn publish(self) -> Result<(), Error> {
        let old = self.workspace.path().join("old");
        let publish = || {
            self.target.parent().into_iter().try_for_each(std::fs::create_dir_all)?;
            if self.target.exists() {
                if self.may_replace { std::fs::rename(&self.target, &old) } else { std::fs::remove_dir(&self.target) }?;
            }
            std::fs::rename(self.draft(), &self.target).inspect_err(|_| _ = std::fs::rename(&old, &self.target))
        };
        self.watch.uninterrupted(publish).map_err(|why| failed(&self.name, why))
    }
}

/// Where an input may be on disk. The working copy of a file from git can hold edits that exist nowhere else.
fn places_of(input: &str) -> Vec<PathBuf> {
    match (split_revision(input), std::env::current_dir()) {
        (Some((_, path)), Ok(here)) if !Path::new(input).exists() => {
            here.ancestors().map(|folder| folder.join(path)).collect()
        }
        _ => vec![input.into()],
    }
}

fn failed(name: &Path, problem: io::Error) -> Error {
    let hint = "give --out a folder that you may write";
    Error::of(Code::Io, format!("can't be written: {problem}")).at(name.display()).hint(hint)
}

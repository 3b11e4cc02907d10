//! A device or a network, as the files that were saved from it.

mod bytes;
mod containerlab;
mod content;
mod discover;
mod documents;
mod files;
mod git;
mod link_ends;
mod links;
mod manifest;
mod origin;
mod peers;
mod plan;

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;

use crate::error::{Code, Error};
use crate::translators;
use origin::Origin;

pub use bytes::read_stream;
pub use content::{Content, WRITTEN_BY_MIGRATE, config_of};
pub use files::File;
pub use git::split as split_revision;
pub(crate) use link_ends::NamedEnd;
pub use links::LinkFile;
pub use manifest::Manifest;
pub use origin::read_document;
pub use peers::Peer;
pub use plan::{Plan, Shape};

/// What `git difftool` gives for the side on which a file doesn't exist.
const NOTHING: &str = "/dev/null";

/// The files of one side, read and sorted into devices.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub path: String,
    pub files: Vec<File>,
    pub plans: Vec<Plan>,
    /// Stated port pairs, for any device that has the port.
    pub pairs: Vec<(String, String)>,
    /// The links that `samefate.yaml` states, each as its location and its ports.
    pub links: Vec<(String, Vec<String>)>,
    pub peers: Vec<Peer>,
}

impl Snapshot {
    /// Opens a file, a folder or a `samefate.yaml`: on disk, or as `REV:PATH` in the git repository of the current
    /// folder or of `GIT_DIR`. `/dev/null` has no device, and can be one side of a comparison.
    pub fn open(path: impl AsRef<Path>) -> Result<Snapshot, Error> {
        if path.as_ref() == Path::new(NOTHING) {
            return Ok(Snapshot { path: NOTHING.into(), ..Snapshot::default() });
        }
        let (origin, path) = Origin::of(path.as_ref())?;
        let base_name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_folder = origin.is_folder(path);
        let manifest_path = if is_folder {
            manifest::NAMES.iter().map(|name| path.join(name)).find(|candidate| origin.is_file(candidate))
        } else {
            path.extension().is_some_and(|kind| kind == "yaml" || kind == "yml").then(|| path.to_path_buf())
        };
        let manifest = manifest_path.as_deref().map(|path| Manifest::read_from(&origin, path));
        let manifest = manifest.transpose()?.unwrap_or_default();
        let mut files = match &manifest_path {
            _ if is_folder => origin.read_folder(path)?,
            Some(_) if manifest.lists_devices() => vec![],
            Some(_) => origin.read_folder(origin.folder_of(path))?,
            None => {
                let file = File::new(origin.label(path), base_name.to_string(), &origin.bytes(path)?)?;
                vec![file.refusal().map_or(Ok(file), Err)?]
            }
        };
        files.retain(|file| !manifest_path.iter().any(|manifest| manifest.file_name() == Some(file.name.as_ref())));
        let mut plans = match manifest_path {
            Some(manifest_path) if manifest.lists_devices() => manifest.plans(&origin, &manifest_path, &mut files)?,
            _ => discover::plans(&files, &base_name)?,
        };
        for plan in plans.iter_mut().filter(|plan| plan.controller_version.is_none()) {
            plan.controller_version.clone_from(&manifest.controller_version);
        }
        if plans.is_empty() {
            let telling =
                files.iter().find(|file| matches!(file.content, Content::OtherVendor(_) | Content::LfsPointer));
            let refusal =
                telling.or(files.iter().find(|file| file.content == Content::Unknown)).and_then(File::refusal);
            let hint = format!("add {}", translators::main_files());
            let absence = Error::of(Code::Missing, "there is no config or dump of flows here");
            return Err(refusal.unwrap_or(absence.at(origin.label(path)).hint(hint)));
        }
        let pairs = manifest.pairs.into_iter().collect();
        Ok(Snapshot {
            path: origin.label(path),
            files,
            plans,
            pairs,
            links: manifest.placed_links,
            peers: manifest.read_peers,
        })
    }

    pub fn is_nothing(&self) -> bool {
        self.plans.is_empty()
    }

    /// The places of the files that could matter, but that are part of no device.
    pub fn unread(&self) -> Vec<usize> {
        let read: HashSet<usize> = self.plans.iter().flat_map(Plan::files).collect();
        let could_matter = |file: &File| !matches!(file.content, Content::Document | Content::Links(_));
        self.files.iter().positions(could_matter).filter(|index| !read.contains(index)).collect()
    }

    pub fn unread_notes(&self) -> Vec<String> {
        self.unread().into_iter().map(|index| format!("{}: not read", self.files[index].path)).collect()
    }

    /// An answer that leaves out a device would mislead: traffic may seem blocked only for the want of it.
    pub fn refuse_lost_configs(&self) -> Result<(), Error> {
        let Some(file) = self.files.iter().find(|file| file.is_lost_config()) else { return Ok(()) };
        file.refusal().map_or(Ok(()), |error| match file.content {
            Content::LfsPointer => Err(error),
            _ => Err(error.hint("save it again as UTF-8 text, or move it out of the snapshot")),
        })
    }
}

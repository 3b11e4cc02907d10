//! A device or a network, as the files that were saved from it.

mod containerlab;
mod discover;
mod documents;
mod files;
mod git;
mod hidden;
mod links;
mod manifest;
mod origin;

use std::collections::HashSet;
use std::path::Path;

use ipnet::IpNet;
use samefate_openflow::Version;

use crate::error::Error;
use origin::Origin;

pub use files::{Content, File, WRITTEN_BY_MIGRATE, config_of, read_stream};
pub use git::split as split_revision;
pub use links::{LinkFile, NamedEnd};
pub use manifest::Manifest;
pub use origin::read_document;

/// What `git difftool` gives for the side on which a file doesn't exist.
const NOTHING: &str = "/dev/null";

/// The files of one side, read and sorted into devices.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub path: String,
    pub files: Vec<File>,
    pub plans: Vec<Plan>,
    /// Stated port pairs, for any device that has the port.
    pub pairs: Vec<(String, String)>,
    /// Those of `samefate.yaml`: where each is, and its ports.
    pub links: Vec<(String, Vec<String>)>,
}

/// How to make devices from some of the files, which are given by their places in the list.
#[derive(Clone, Debug)]
pub struct Plan {
    /// `None` if the files are left to say.
    pub name: Option<String>,
    pub shape: Shape,
    pub wires: Vec<[String; 2]>,
    pub port_names: Vec<(String, String)>,
    pub macs: Vec<(String, u64)>,
    /// By interface, those of the router that a bridge replaces.
    pub router_macs: Vec<(String, u64)>,
    pub subnets: Vec<(String, IpNet)>,
    pub pairs: Vec<(String, String)>,
    /// The version that its controller speaks.
    pub openflow: Option<Version>,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Router(Vec<usize>),
    /// Bridges that are wired together become one device.
    Switches {
        bridges: Vec<Bridge>,
        wiring: Vec<usize>,
    },
}

#[derive(Clone, Debug)]
pub struct Bridge {
    pub name: String,
    pub files: Vec<usize>,
}

impl Plan {
    fn new(name: Option<String>, shape: Shape) -> Plan {
        Plan {
            name,
            shape,
            wires: vec![],
            port_names: vec![],
            macs: vec![],
            router_macs: vec![],
            subnets: vec![],
            pairs: vec![],
            openflow: None,
        }
    }

    pub fn files(&self) -> Vec<usize> {
        match &self.shape {
            Shape::Router(files) => files.clone(),
            Shape::Switches { bridges, wiring } => {
                bridges.iter().flat_map(|bridge| &bridge.files).chain(wiring).copied().collect()
            }
        }
    }
}

impl Snapshot {
    /// Opens a file, a folder or a `samefate.yaml`: on disk, or as `REV:PATH` in the git repository of the current
    /// folder or of `GIT_DIR`. `/dev/null` has no device, and can be one side of a comparison.
    pub fn open(path: impl AsRef<Path>) -> Result<Snapshot, Error> {
        if path.as_ref() == Path::new(NOTHING) {
            return Ok(Snapshot { path: NOTHING.into(), files: vec![], plans: vec![], pairs: vec![], links: vec![] });
        }
        let (origin, path) = Origin::of(path.as_ref())?;
        let base_name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_folder = origin.is_folder(path);
        let manifest_path = match is_folder {
            true => manifest::NAMES.iter().map(|name| path.join(name)).find(|candidate| origin.is_file(candidate)),
            false => path.extension().is_some_and(|kind| kind == "yaml" || kind == "yml").then(|| path.to_path_buf()),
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
        let mut plans = match manifest_path.filter(|_| manifest.lists_devices()) {
            Some(manifest_path) => manifest.plans(&origin, &manifest_path, &mut files)?,
            None => discover::plans(&files, &base_name)?,
        };
        plans.iter_mut().for_each(|plan| plan.openflow = plan.openflow.or(manifest.openflow));
        if plans.is_empty() {
            let telling = files.iter().find(|it| matches!(it.content, Content::OtherVendor(_) | Content::LfsPointer));
            let refusal =
                telling.or(files.iter().find(|file| file.content == Content::Unknown)).and_then(File::refusal);
            let hint = "add a Cisco IOS config, or the output of `ovs-ofctl -O OpenFlow15 dump-flows`";
            return Err(refusal
                .unwrap_or(Error::new("there is no config or dump of flows here").at(origin.label(path)).hint(hint)));
        }
        Ok(Snapshot {
            path: origin.label(path),
            files,
            plans,
            pairs: manifest.pairs.into_iter().collect(),
            links: manifest.placed_links,
        })
    }

    pub fn is_nothing(&self) -> bool {
        self.plans.is_empty()
    }

    /// The places of the files that could matter, but that are part of no device.
    pub fn unread(&self) -> Vec<usize> {
        let read: HashSet<usize> = self.plans.iter().flat_map(Plan::files).collect();
        (0..self.files.len())
            .filter(|index| {
                !read.contains(index) && !matches!(self.files[*index].content, Content::Document | Content::Links(_))
            })
            .collect()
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

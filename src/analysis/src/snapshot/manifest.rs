//! `samefate.yaml`: what can't be inferred from the files themselves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use samefate_device::translator::Translator;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::content::{Content, config_of};
use super::files::File;
use super::link_ends::LineFinder;
use super::links::GUIDE;
use super::origin::Origin;
use super::peers::{self, Peer, WrittenPeer};
use super::plan::{Bridge, Plan, Shape};
use crate::error::{Code, Error};
use crate::translators;
use crate::yaml::{Document, without_repeats};

pub(super) const NAMES: [&str; 2] = ["samefate.yaml", "samefate.yml"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    #[serde(rename = "version")]
    _version: Option<String>,
    #[serde(deserialize_with = "without_repeats")]
    devices: BTreeMap<String, Device>,
    /// These pairs hold for any device that has the port.
    #[serde(deserialize_with = "without_repeats")]
    pub pairs: BTreeMap<String, String>,
    /// Two ports make a cable, and more a shared segment.
    links: Vec<Vec<String>>,
    peers: Vec<WrittenPeer>,
    #[serde(skip)]
    pub(super) read_peers: Vec<Peer>,
    /// This version holds for any bridge that doesn't give its own.
    #[serde(rename = "openflow", deserialize_with = "controller_version")]
    pub(super) controller_version: Option<String>,
    /// The links again, each with its location.
    #[serde(skip)]
    pub(super) placed_links: Vec<(String, Vec<String>)>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Device {
    files: Vec<String>,
    #[serde(deserialize_with = "without_repeats")]
    bridges: BTreeMap<String, Vec<String>>,
    wires: Vec<[String; 2]>,
    #[serde(deserialize_with = "without_repeats")]
    names: BTreeMap<String, String>,
    #[serde(deserialize_with = "without_repeats")]
    macs: BTreeMap<String, String>,
    #[serde(deserialize_with = "without_repeats")]
    router_macs: BTreeMap<String, String>,
    #[serde(deserialize_with = "without_repeats")]
    subnets: BTreeMap<String, String>,
    #[serde(deserialize_with = "without_repeats")]
    pairs: BTreeMap<String, String>,
    #[serde(rename = "openflow", deserialize_with = "controller_version")]
    controller_version: Option<String>,
}

fn controller_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let version = translators::controller_version(&String::deserialize(deserializer)?);
    version.map(Some).map_err(|_| D::Error::custom("`openflow` takes a version, such as 1.0"))
}

impl Manifest {
    pub fn read(argument: &Path) -> Result<Manifest, Error> {
        let (origin, path) = Origin::of(argument)?;
        Manifest::read_from(&origin, path)
    }

    pub(super) fn read_from(origin: &Origin, path: &Path) -> Result<Manifest, Error> {
        let document = origin.document(path, GUIDE)?;
        // What it stated is lost, and discovery could wire or pair the devices otherwise.
        if document.text.trim().is_empty() {
            let hint = "restore it, or remove it";
            return Err(Error::of(Code::Missing, "the file is empty").at(document.path).hint(hint));
        }
        let mut manifest = document.parse::<Manifest>()?.with_links_placed(&document)?;
        manifest.read_peers = peers::read(std::mem::take(&mut manifest.peers), &document)?;
        Ok(manifest)
    }

    fn with_links_placed(mut self, Document { path, text, .. }: &Document) -> Result<Manifest, Error> {
        let mut lines = LineFinder::after("links:", text);
        for ends in std::mem::take(&mut self.links) {
            let line = ends.iter().map(|end| lines.next(end)).min().unwrap_or(1);
            let location = format!("{path}:{line}");
            if ends.len() < 2 {
                let hint = "write it as [R1:Gi0/0, R2:Gi0/1]";
                return Err(Error::of(Code::InvalidValue, "a link needs two ends").at(location).hint(hint));
            }
            self.placed_links.push((location, ends));
        }
        Ok(self)
    }

    pub fn lists_devices(&self) -> bool {
        !self.devices.is_empty()
    }

    /// Adds to `files` those that it names and that aren't there yet.
    pub(super) fn plans(&self, origin: &Origin, path: &Path, files: &mut Vec<File>) -> Result<Vec<Plan>, Error> {
        let named =
            self.devices.values().flat_map(|device| device.files.iter().chain(device.bridges.values().flatten()));
        let named = named.map(|name| name.trim_start_matches("./")).unique();
        // A hidden file that is named here is read like any other.
        files.retain(|file| file.content != Content::Hidden || named.clone().all(|name| name != file.name));
        let absent = named.filter(|name| files.iter().all(|file| file.name != *name)).map(PathBuf::from).collect_vec();
        files.extend(origin.read(path.parent().unwrap_or(path), &absent)?);
        let mut plans = Vec::new();
        for (name, device) in &self.devices {
            let failed = |message: &str| {
                Error::of(Code::InvalidValue, format!("device {name}: {message}")).at(origin.label(path))
            };
            let find_all = |names: &[String]| names.iter().map(|name| find(name, files)).collect::<Result<Vec<_>, _>>();
            let own = find_all(&device.files)?;
            let bridges =
                device.bridges.iter().map(|(name, names)| Ok(Bridge { name: name.clone(), files: find_all(names)? }));
            let mut bridges = bridges.collect::<Result<Vec<_>, Error>>()?;
            let all = own.iter().chain(bridges.iter().flat_map(|bridge| &bridge.files)).map(|&index| &files[index]);
            let (of_router, of_bridges): (Vec<&File>, Vec<&File>) =
                all.partition(|file| matches!(file.content, Content::Config | Content::Table));
            let (translator, shape) = if of_router.is_empty() && of_bridges.is_empty() {
                return Err(failed("it has no files").hint("list them under `files` or `bridges`"));
            } else if of_router.is_empty() {
                let (wiring, own): (Vec<usize>, _) =
                    own.iter().partition(|&&index| files[index].content == Content::Wiring);
                bridges.extend((!own.is_empty()).then(|| Bridge { name: name.clone(), files: own }));
                (translator_of(&of_bridges), Shape::Switches { bridges, wiring })
            } else if of_bridges.is_empty() && bridges.is_empty() && device.wires.is_empty() {
                (translator_of(&of_router), Shape::Router(own))
            } else {
                let [router, bridge] = [of_router, of_bridges].map(|files| translator_of(&files).vendor().short_name);
                let message = format!("it mixes {router} files with {bridge} files or bridges");
                return Err(failed(&message).hint("make them two devices"));
            };
            let mac = |(port, text): (&String, &String)| match parse_mac(text) {
                Some(mac) => Ok((port.clone(), mac)),
                None => Err(failed(&format!("`{text}` is not a MAC address")).hint("write it as 02:00:00:00:00:01")),
            };
            if matches!(shape, Shape::Router(_)) && !device.subnets.is_empty() {
                return Err(failed(&format!("{} gives its own subnets", config_of(translator.vendor().short_name)))
                    .hint("remove `subnets`"));
            }
            let subnet = |(port, text): (&String, &String)| match text.trim().parse() {
                Ok(subnet) => Ok((port.clone(), subnet)),
                Err(_) => Err(failed(&format!("`{text}` is not a subnet")).hint("write it as 10.0.1.1/24")),
            };
            plans.push(Plan {
                subnets: device.subnets.iter().map(subnet).collect::<Result<_, _>>()?,
                wires: device.wires.clone(),
                port_names: device.names.clone().into_iter().collect(),
                macs: device.macs.iter().map(mac).collect::<Result<_, _>>()?,
                router_macs: device.router_macs.iter().map(mac).collect::<Result<_, _>>()?,
                pairs: device.pairs.clone().into_iter().collect(),
                controller_version: device.controller_version.clone(),
                ..Plan::new(Some(name.clone()), translator, shape)
            });
        }
        Ok(plans)
    }
}

/// A config decides, since the tables of one vendor can look like another's.
fn translator_of(files: &[&File]) -> &'static dyn Translator {
    let configs = files.iter().filter(|file| file.content == Content::Config);
    configs.chain(files).find_map(|file| file.translator).unwrap_or(translators::BRIDGES)
}

fn find(name: &str, files: &[File]) -> Result<usize, Error> {
    let index = files.iter().position(|file| Path::new(&file.name) == Path::new(name.trim_start_matches("./")));
    let index = index.ok_or_else(|| Error::of(Code::Io, "no such file or folder").at(name).hint("check the path"))?;
    files[index].refusal().map_or(Ok(index), Err)
}

fn parse_mac(text: &str) -> Option<u64> {
    let digits = text.replace([':', '.', '-'], "");
    if digits.len() != 12 || digits.starts_with('+') {
        return None;
    }
    u64::from_str_radix(&digits, 16).ok()
}

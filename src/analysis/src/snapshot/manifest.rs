//! `samefate.yaml`: what can't be inferred from the files themselves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use samefate_openflow::Version;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::files::{Content, File};
use super::links::LineFinder;
use super::origin::Origin;
use super::{Bridge, Plan, Shape};
use crate::error::Error;
use crate::yaml::{Document, without_repeats};

pub(super) const NAMES: [&str; 2] = ["samefate.yaml", "samefate.yml"];
pub(super) const GUIDE: &str = "docs/snapshots.md";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    #[serde(rename = "version")]
    _version: Option<String>,
    #[serde(deserialize_with = "without_repeats")]
    devices: BTreeMap<String, Device>,
    /// For any device that has the port.
    #[serde(deserialize_with = "without_repeats")]
    pub pairs: BTreeMap<String, String>,
    /// Two ports make a cable, and more a shared segment.
    links: Vec<Vec<String>>,
    /// For any bridge that doesn't give its own.
    #[serde(deserialize_with = "openflow_version")]
    pub openflow: Option<Version>,
    /// Each with its location.
    #[serde(skip)]
    pub placed_links: Vec<(String, Vec<String>)>,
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
    #[serde(deserialize_with = "openflow_version")]
    openflow: Option<Version>,
}

fn openflow_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Version>, D::Error> {
    let version = String::deserialize(deserializer)?.parse();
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
            return Err(Error::new("the file is empty").at(document.path).hint("restore it, or remove it"));
        }
        document.parse::<Manifest>()?.with_links_placed(&document)
    }

    fn with_links_placed(mut self, Document { path, text, .. }: &Document) -> Result<Manifest, Error> {
        let mut lines = LineFinder::after("links:", text);
        for ends in std::mem::take(&mut self.links) {
            let line = ends.iter().map(|end| lines.next(end)).min().unwrap_or(1);
            let location = format!("{path}:{line}");
            if ends.len() < 2 {
                return Err(Error::new("a link needs two ends").at(location).hint("write it as [R1:Gi0/0, R2:Gi0/1]"));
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
        let named = self.devices.values().flat_map(|it| it.files.iter().chain(it.bridges.values().flatten()));
        let named = named.map(|name| name.trim_start_matches("./")).unique();
        // A hidden file that is named here is read like any other.
        files.retain(|file| file.content != Content::Hidden || named.clone().all(|name| name != file.name));
        let absent = named.filter(|name| files.iter().all(|file| file.name != *name)).map(PathBuf::from).collect_vec();
        files.extend(origin.read(path.parent().unwrap_or(path), &absent)?);
        let mut plans = Vec::new();
        for (name, device) in &self.devices {
            let failed = |message: &str| Error::new(format!("device {name}: {message}")).at(origin.label(path));
            let find_all = |names: &[String]| names.iter().map(|name| find(name, files)).collect::<Result<Vec<_>, _>>();
            let own = find_all(&device.files)?;
            let bridges =
                device.bridges.iter().map(|(name, names)| Ok(Bridge { name: name.clone(), files: find_all(names)? }));
            let mut bridges = bridges.collect::<Result<Vec<_>, Error>>()?;
            let all =
                || own.iter().chain(bridges.iter().flat_map(|bridge| &bridge.files)).map(|&index| files[index].content);
            let is_ios = |content| matches!(content, Content::Config | Content::Table);
            let shape = if all().next().is_none() {
                return Err(failed("it has no files").hint("list them under `files` or `bridges`"));
            } else if !all().any(is_ios) {
                let (wiring, own): (Vec<usize>, _) =
                    own.iter().partition(|&&index| files[index].content == Content::Wiring);
                bridges.extend((!own.is_empty()).then(|| Bridge { name: name.clone(), files: own }));
                Shape::Switches { bridges, wiring }
            } else if all().all(is_ios) && bridges.is_empty() && device.wires.is_empty() {
                Shape::Router(own)
            } else {
                return Err(failed("it mixes IOS files with OpenFlow files or bridges").hint("make them two devices"));
            };
            let mac = |(port, text): (&String, &String)| match parse_mac(text) {
                Some(mac) => Ok((port.clone(), mac)),
                None => Err(failed(&format!("`{text}` is not a MAC address")).hint("write it as 02:00:00:00:00:01")),
            };
            if matches!(shape, Shape::Router(_)) && !device.subnets.is_empty() {
                return Err(failed("an IOS config gives its own subnets").hint("remove `subnets`"));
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
                openflow: device.openflow,
                ..Plan::new(Some(name.clone()), shape)
            });
        }
        Ok(plans)
    }
}

fn find(name: &str, files: &[File]) -> Result<usize, Error> {
    let index = files.iter().position(|file| Path::new(&file.name) == Path::new(name.trim_start_matches("./")));
    let index = index.ok_or_else(|| Error::new("no such file or folder").at(name).hint("check the path"))?;
    files[index].refusal().map_or(Ok(index), Err)
}

fn parse_mac(text: &str) -> Option<u64> {
    let digits = text.replace([':', '.', '-'], "");
    u64::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 12 && !digits.starts_with('+'))
}

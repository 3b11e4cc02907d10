//! The links of a containerlab topology.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::link_ends::{LineFinder, NamedEnd};
use crate::{translators, yaml};

#[derive(Deserialize)]
pub(super) struct Lab {
    name: Option<String>,
    topology: LabTopology,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LabTopology {
    defaults: Option<LabNode>,
    kinds: BTreeMap<String, Option<LabNode>>,
    groups: BTreeMap<String, Option<LabNode>>,
    nodes: BTreeMap<String, Option<LabNode>>,
    links: Vec<LabLink>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct LabNode {
    kind: Option<String>,
    group: Option<String>,
    startup_config: Option<String>,
    #[serde(rename = "<<", deserialize_with = "yaml::merged")]
    merged: Option<Box<LabNode>>,
}

impl LabNode {
    /// Its own value for a key, or else the one that it merges.
    fn get(&self, key: fn(&LabNode) -> &Option<String>) -> Option<&str> {
        key(self).as_deref().or_else(|| key(self.merged.as_ref()?).as_deref())
    }
}

/// A link to the lab's host has no pair of ends.
#[derive(Default, Deserialize)]
#[serde(default)]
struct LabLink {
    endpoints: Option<[LabEnd; 2]>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum LabEnd {
    Brief(String),
    Extended { node: String, interface: String },
}

impl LabTopology {
    /// What a node inherits from, nearest first: itself, its group, its kind, and the defaults.
    fn lineage(&self, name: &str) -> Vec<&LabNode> {
        let (node, defaults) = (self.nodes.get(name).and_then(Option::as_ref), self.defaults.as_ref());
        let kind_among = |nodes: &[Option<&LabNode>]| {
            self.kinds.get(nodes.iter().flatten().find_map(|node| node.get(|node| &node.kind))?)?.as_ref()
        };
        let sources = [node, kind_among(&[node, defaults]), defaults];
        let group = sources.into_iter().flatten().find_map(|node| node.get(|node| &node.group));
        let group = group.and_then(|name| self.groups.get(name)?.as_ref());
        [node, group, kind_among(&[node, group, defaults]), defaults].into_iter().flatten().collect()
    }
}

impl Lab {
    /// The path with containerlab's magic variables filled in.
    fn expand(&self, path: &str, node: &str) -> String {
        let lab = self.name.as_deref().unwrap_or_default();
        path.replace("__clabNodeDir__", "__clabDir__/__clabNodeName__")
            .replace("__clabDir__", "clab-__clabLabName__")
            .replace("__clabLabName__", lab)
            .replace("__clabNodeName__", node)
    }

    pub fn links(self, text: &str) -> Vec<[NamedEnd; 2]> {
        let mut lines = LineFinder::after("links:", text);
        let mut end = |end: &LabEnd| {
            let (device, port) = match end {
                LabEnd::Brief(text) => text.split_once(':').unwrap_or((text, "")),
                LabEnd::Extended { node, interface } => (&**node, &**interface),
            };
            let lineage = self.topology.lineage(device);
            let inherited = |key| lineage.iter().find_map(|node| node.get(key));
            let kind = inherited(|node| &node.kind);
            NamedEnd {
                device: device.into(),
                config: inherited(|node| &node.startup_config).map(|path| self.expand(path, device)),
                port: port.into(),
                aliases: translators::lab_port_names(kind.unwrap_or_default(), port),
                line: lines.next(port),
            }
        };
        self.topology.links.iter().filter_map(|link| Some(link.endpoints.as_ref()?.each_ref().map(&mut end))).collect()
    }
}

//! Files that list links: Batfish's `layer1_topology.json`, and a containerlab topology.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::files::File;
use super::manifest::GUIDE;
use crate::error::Error;
use crate::yaml::{Document, check_brackets};

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LinkFile {
    Batfish,
    Containerlab,
}

/// One end of a link, as a file names it.
#[derive(Clone, Debug, Default)]
pub(crate) struct NamedEnd {
    pub device: String,
    /// The device's config, which may give it another name.
    pub config: Option<String>,
    pub port: String,
    /// What else the device may call the port.
    pub aliases: Vec<String>,
    pub line: u32,
}

/// Finds the lines of values that a parser has read in order, but without their places.
pub(super) struct LineFinder<'a> {
    rest: &'a str,
    line: u32,
}

impl<'a> LineFinder<'a> {
    pub fn after(key: &str, text: &'a str) -> LineFinder<'a> {
        let mut finder = LineFinder { rest: text, line: 1 };
        finder.next(key);
        finder
    }

    pub fn next(&mut self, value: &str) -> u32 {
        let (passed, rest) = self.rest.split_once(value).unwrap_or(("", self.rest));
        (self.rest, self.line) = (rest, self.line + passed.matches('\n').count() as u32);
        self.line
    }
}

impl LinkFile {
    pub(super) fn recognise(text: &str) -> Option<LinkFile> {
        let has_key = |key: &str| text.lines().any(|line| line.trim_start().starts_with(key));
        // JSON allows neither, but the file should be refused for them, not passed over.
        let is_remark = |line: &&str| line.is_empty() || ["//", "#", "```"].iter().any(|it| line.starts_with(it));
        if text.lines().map(str::trim).find(|line| !is_remark(line)).is_some_and(|line| line.starts_with('{')) {
            let is_empty = || text.split_whitespace().flat_map(str::chars).eq(r#"{"edges":[]}"#.chars());
            let has_edges = ["\"edges\"", "\"node1\"", "\"interfaceName\""].iter().all(|key| text.contains(key));
            return (has_edges || is_empty()).then_some(LinkFile::Batfish);
        }
        (text.contains("topology:") && has_key("topology:") && has_key("nodes:")).then_some(LinkFile::Containerlab)
    }

    pub fn read(self, file: &File) -> Result<Vec<[NamedEnd; 2]>, Error> {
        match self {
            LinkFile::Batfish => {
                check_brackets(&file.text).map_err(|limit| limit.at(&file.path))?;
                let topology = serde_json::from_str(&file.text).map_err(|problem| {
                    Error::new(format!("can't read these links: {problem}"))
                        .at(format!("{}:{}", file.path, problem.line()))
                        .hint("make it plain JSON, with no comment or Markdown fence, or move it out of the snapshot")
                })?;
                Ok(Layer1::links(topology, &file.text))
            }
            LinkFile::Containerlab => {
                let document = Document { path: file.path.clone(), text: file.text.clone(), guide: GUIDE };
                Ok(Lab::links(document.parse_foreign()?, &file.text))
            }
        }
    }
}

#[derive(Deserialize)]
struct Layer1 {
    edges: Vec<Edge>,
}

#[derive(Deserialize)]
struct Edge {
    node1: EdgeEnd,
    node2: EdgeEnd,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EdgeEnd {
    hostname: String,
    interface_name: String,
}

impl Layer1 {
    fn links(self, text: &str) -> Vec<[NamedEnd; 2]> {
        let mut lines = LineFinder::after("\"edges\"", text);
        let mut end = |end: EdgeEnd| NamedEnd {
            line: lines.next("\"interfaceName\""),
            device: end.hostname,
            port: end.interface_name,
            ..NamedEnd::default()
        };
        self.edges.into_iter().map(|edge| [edge.node1, edge.node2].map(&mut end)).collect()
    }
}

#[derive(Deserialize)]
struct Lab {
    topology: LabTopology,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LabTopology {
    defaults: LabNode,
    groups: BTreeMap<String, LabNode>,
    nodes: BTreeMap<String, Option<LabNode>>,
    links: Vec<LabLink>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct LabNode {
    kind: Option<String>,
    group: Option<String>,
    startup_config: Option<String>,
    /// YAML's merge key, which the parser leaves to us.
    #[serde(rename = "<<")]
    merged: Option<Merged>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merged {
    Several(Vec<LabNode>),
    One(Box<LabNode>),
}

impl LabNode {
    /// Its own value for a key, or else the first that it merges.
    fn get(&self, key: fn(&LabNode) -> &Option<String>) -> Option<&str> {
        key(self).as_deref().or_else(|| match self.merged.as_ref()? {
            Merged::Several(nodes) => nodes.iter().find_map(|node| node.get(key)),
            Merged::One(node) => node.get(key),
        })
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

impl Lab {
    fn links(self, text: &str) -> Vec<[NamedEnd; 2]> {
        let LabTopology { defaults, groups, nodes, links } = &self.topology;
        let mut lines = LineFinder::after("links:", text);
        let mut end = |end: &LabEnd| {
            let (device, port) = match end {
                LabEnd::Brief(text) => text.split_once(':').unwrap_or((text, "")),
                LabEnd::Extended { node, interface } => (&**node, &**interface),
            };
            let node = nodes.get(device).and_then(Option::as_ref);
            let group = node.and_then(|node| groups.get(node.get(|it| &it.group)?));
            let kind = [node, group, Some(defaults)].into_iter().flatten().find_map(|node| node.get(|it| &it.kind));
            NamedEnd {
                device: device.into(),
                config: node.and_then(|node| node.get(|it| &it.startup_config)).map(String::from),
                port: port.into(),
                aliases: ios_names(kind.unwrap_or_default(), port),
                line: lines.next(port),
            }
        };
        links.iter().filter_map(|link| Some(link.endpoints.as_ref()?.each_ref().map(&mut end))).collect()
    }
}

/// What an image calls its container's `ethN`. The first port of each is for management.
fn ios_names(kind: &str, port: &str) -> Vec<String> {
    let Some(number) = port.strip_prefix("eth").and_then(|it| it.parse::<u16>().ok()).map(u32::from) else {
        return vec![];
    };
    let in_fours = format!("{}/{}", number / 4, number % 4);
    match kind.trim_start_matches("vr-").trim_start_matches("cisco_") {
        "iol" => vec![format!("Ethernet{in_fours}")],
        "csr" | "csr1000v" | "c8000v" => vec![format!("GigabitEthernet{}", number + 1)],
        "cat9kv" => vec![format!("GigabitEthernet1/0/{number}")],
        "vios" => vec![format!("GigabitEthernet0/{number}"), format!("GigabitEthernet{in_fours}")],
        _ => vec![],
    }
}

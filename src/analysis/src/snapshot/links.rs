//! Files that list links: Batfish's `layer1_topology.json`, and a containerlab topology.

use serde::Deserialize;

use super::containerlab::Lab;
use super::files::File;
use super::manifest::GUIDE;
use crate::error::Error;
use crate::yaml::{Document, check_brackets, without_input};

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkFile {
    Batfish,
    Containerlab,
}

/// One end of a link, as a file names it.
#[derive(Clone, Debug, Default)]
pub struct NamedEnd {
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
                    Error::new(format!("can't read these links: {}", without_input(&problem.to_string()).0))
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

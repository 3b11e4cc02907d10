//! Files that list links: Batfish's `layer1_topology.json`, and a containerlab topology.

use serde::Deserialize;

use super::containerlab::Lab;
use super::link_ends::{LineFinder, NamedEnd};
use crate::error::{Code, Error};
use crate::yaml::{Document, check_brackets, without_input};

/// The page that gives the formats of `samefate.yaml` and of these files.
pub(super) const GUIDE: &str = "docs/snapshots.md";

/// A kind of file that lists links. Where two disagree, the earlier kind wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkFile {
    Batfish,
    Containerlab,
}

impl LinkFile {
    pub(super) fn recognise(text: &str) -> Option<LinkFile> {
        let has_key = |key: &str| text.lines().any(|line| line.trim_start().starts_with(key));
        // JSON allows no comment or fence, but the file should be refused for them, not passed over.
        let is_remark = |line: &&str| line.is_empty() || ["//", "#", "```"].iter().any(|mark| line.starts_with(mark));
        if text.lines().map(str::trim).find(|line| !is_remark(line)).is_some_and(|line| line.starts_with('{')) {
            let is_empty = || text.split_whitespace().flat_map(str::chars).eq(r#"{"edges":[]}"#.chars());
            let has_edges = ["\"edges\"", "\"node1\"", "\"interfaceName\""].iter().all(|key| text.contains(key));
            return (has_edges || is_empty()).then_some(LinkFile::Batfish);
        }
        (text.contains("topology:") && has_key("topology:") && has_key("nodes:")).then_some(LinkFile::Containerlab)
    }

    pub(crate) fn read(self, path: &str, text: &str) -> Result<Vec<[NamedEnd; 2]>, Error> {
        if self == LinkFile::Containerlab {
            let document = Document { path: path.into(), text: text.into(), guide: GUIDE };
            return Ok(Lab::links(document.parse_foreign()?, text));
        }
        check_brackets(text).map_err(|limit| limit.at(path))?;
        let Layer1 { edges } = serde_json::from_str(text).map_err(|problem| {
            let message = format!("can't read these links: {}", without_input(&problem.to_string()).0);
            let hint = "make it plain JSON, with no comment or Markdown fence, or move it out of the snapshot";
            Error::of(Code::Syntax, message).at(format!("{path}:{}", problem.line())).hint(hint)
        })?;
        let mut lines = LineFinder::after("\"edges\"", text);
        let mut end = |EdgeEnd { hostname: device, interface_name: port }| NamedEnd {
            device,
            port,
            line: lines.next("\"interfaceName\""),
            ..NamedEnd::default()
        };
        Ok(edges.into_iter().map(|edge| [edge.node1, edge.node2].map(&mut end)).collect())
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

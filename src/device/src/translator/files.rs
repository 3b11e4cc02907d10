//! What a translator tells of itself, of a file and its lines, and of the neighbours that a file lists.

use std::net::IpAddr;

use samefate_hsa::{FileId, Place};

/// The words that reports and messages use for a translator's files.
#[derive(Clone, Copy, Debug)]
pub struct Vendor {
    /// The name that a report's heading gives. No two translators have the same one.
    pub name: &'static str,
    /// The name that stands before "config", "device" or "files".
    pub short_name: &'static str,
    /// The file that a device can't do without, in words that can follow "give" or "add".
    pub main_file: &'static str,
    /// The command that prints that file.
    pub main_command: &'static str,
    /// Whether its devices have configs, to which a pasted change can be applied.
    pub has_configs: bool,
}

/// A kind of line that is treated apart when a difference is blamed. No verdict depends on it.
#[derive(Clone, Copy)]
pub enum LineKind {
    /// A comment, or a line around a table that changes with each capture.
    Framing,
    /// A line of a config that can't move a route, such as a description.
    Remark,
    /// A line of an access list.
    ListEntry,
}

/// What a row of an ARP, MAC or forwarding table says of a host that was learnt.
pub struct HostRow {
    /// A row of a MAC table has no address, and the other rows have no `mac`.
    pub address: Option<IpAddr>,
    pub mac: Option<String>,
    /// The row without its age, which differs in every capture.
    pub key: String,
}

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A config, or a part of one such as its access lists.
    Config,
    /// Captured state, such as a route table.
    Table,
    /// Captured state with access lists in it, which can stand without a config.
    AccessLists,
    /// A bridge's flows.
    Flows,
    /// A bridge's groups or ports.
    BridgeDetail,
    /// A list of how bridges are joined.
    Wiring,
    /// A config for the system named, which looks like the translator's own but must not be read as that.
    OtherVendor(&'static str),
}

/// What `samefate.yaml` or the folder structure states about bridges. Whatever is empty is inferred.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// Each bridge's name and files.
    pub bridges: Vec<(String, Vec<FileId>)>,
    /// Pairs of `BRIDGE/PORT`.
    pub wires: Vec<[String; 2]>,
    /// Each port that has another name, with that name.
    pub port_names: Vec<(String, String)>,
    /// The version of the protocol that the bridges' controller speaks. A dump in that version has then lost nothing.
    pub controller_version: Option<String>,
}

/// A protocol by which a device hears of its neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Discovery {
    Cdp,
    Lldp,
}

/// A device that was heard on a port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Neighbour {
    pub discovery: Discovery,
    pub local_port: String,
    /// Its name as it is listed: with any domain, and perhaps cut off.
    pub device: String,
    /// The length at which a listing may cut that name off.
    pub name_width: usize,
    pub port: String,
    pub place: Place,
    /// The file stops right after this entry, with no line end, so its last word may be cut short.
    pub may_be_cut: bool,
}

/// What a change to one line can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineStatus {
    /// Its words went into the model, so the engine decides.
    Modelled,
    /// Nothing in this config depends on it, for the reason given.
    Inert(&'static str),
    /// The engine is told which packets it may touch, and leaves those undecided.
    Opaque,
}

#[derive(Clone, Copy, Debug)]
pub struct ChangedLine {
    pub place: Place,
    /// Only AFTER has it. Otherwise only BEFORE does.
    pub is_added: bool,
    pub standing: LineStatus,
}

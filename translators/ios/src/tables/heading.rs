//! The lines by which each kind of `show` output is known, with or without its command.

use std::net::IpAddr;

use nom::Parser;

use super::spanning_tree::Instance;
use crate::interface_name::read_name;
use crate::terminal::is_log_message;
use crate::words::{after, is_just, mac, starts_with_any, whole, word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    Cef,
    /// What `show ip cef` prints in place of a table.
    NoCef,
    Routes,
    Ipv6Routes,
    Arp,
    Mac,
    Links,
    SpanningTree,
    Gateways,
    AccessLists,
    /// Output that has no bearing on a fate.
    Harmless,
}

const STARTS: &[(Table, &[&str])] = &[
    (Table::NoCef, &["%IPv4 CEF not running", "%CEF not running"]),
    (Table::Routes, &["routing table:", "gateway of last resort is"]),
    (Table::Ipv6Routes, &["ipv6 routing table"]),
    (Table::Arp, &["protocol address"]),
    (
        Table::Mac,
        &[
            "vlan mac address",
            "destination address address type",
            "dynamic address[es] count:",
            "unicast entries",
            "legend: * - primary entry",
        ],
    ),
    (Table::SpanningTree, &["interface role sts", "no spanning tree instance[s]"]),
    (Table::Gateways, &["p indicates configured to", "interface grp pri[o]", "interface grp a-f"]),
    (Table::AccessLists, &["standard ip access list", "extended ip access list", "ipv6 access list"]),
    (
        Table::Harmless,
        &[
            "capability codes:",
            "device id",
            "device id:",
            "local intf:",
            "chassis id:",
            "cisco ios software,",
            "cisco ios xe software,",
            "cisco internetwork operating system",
            "interface ip-address ok?",
            "interface status protocol description",
            "port name status vlan",
            "port mode encapsulation status",
            "vlan name status ports",
            "flags: d - down",
            "reflexive ip access list",
            "role-based ip access list",
            "extended mac access list",
        ],
    ),
];

impl Table {
    /// The table that this line is a heading of.
    pub fn headed_by(line: &str) -> Option<Table> {
        let (rest, first) = word(line).ok()?;
        let initial = first.bytes().next().filter(|initial| !initial.is_ascii_digit())?;
        let opens = |start: &&'static str| {
            start.bytes().next().is_some_and(|byte| byte.eq_ignore_ascii_case(&initial)) && after(line, start).is_some()
        };
        let names_interface = first.ends_with(|c: char| c.is_ascii_digit());
        let mentions = |text| rest.to_lowercase().contains(text);
        if let Some((table, _)) = STARTS.iter().find(|(_, starts)| starts.iter().any(opens)) {
            Some(*table)
        } else if is_just(line, "prefix next hop interface") {
            Some(Table::Cef)
        } else if is_just(line, "mac address table") {
            Some(Table::Mac)
        } else if first.eq_ignore_ascii_case("codes:") && mentions("connected") && mentions("static") {
            Some(Table::Routes)
        } else if names_interface && after(rest, "is").is_some() && rest.contains(',') && mentions("protocol") {
            Some(Table::Links)
        } else if names_interface && after(rest, "- group").is_some() {
            Some(Table::Gateways)
        } else {
            Instance::headed_by(line).map(|_| Table::SpanningTree)
        }
    }
}

/// The VRF that `Routing Table: NAME` or `IPv6 Routing Table - NAME - 6 entries` names.
pub fn vrf_named_by(heading: &str) -> Option<&str> {
    let of_ipv6 = || {
        let (rest, name) = word.parse(after(heading, "ipv6 routing table -")?).ok()?;
        after(rest, "-").map(|_| name)
    };
    after(heading, "routing table:").and_then(|rest| whole(rest, word)).or_else(of_ipv6)
}

/// A rule or a comment.
pub fn is_decoration(line: &str) -> bool {
    line.starts_with('!') || line.chars().all(|c| "-+=|^ \t".contains(c))
}

/// A log message, or the answer to a mistyped command. A console prints these among any output.
pub fn is_message(line: &str) -> bool {
    line.contains('%') && (is_log_message(line) || starts_with_any(line, "% invalid input, % incomplete, % ambiguous"))
}

pub fn has_address(line: &str) -> bool {
    line.split([' ', '/', ',']).any(|word| word.parse::<IpAddr>().is_ok() || whole(word, mac).is_some())
}

/// Whether the line names an address or an interface, as the rows of every table do.
pub fn may_be_row(line: &str) -> bool {
    has_address(line) || line.split([' ', '\t', ',']).any(|word| read_name(word).is_standard())
}

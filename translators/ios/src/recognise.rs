//! Tells from its contents what a file is, and whose.

use samefate_hsa::{FileId, Text};

use crate::acl::Acl;
use crate::capture::{self, Line};
use crate::config::{catalogue, is_modelled};
use crate::tables::{Command, Table};
use crate::words::{address_and_mask, after, starts_with_any, whole, word};

/// Enough to get past the certificates at the top of a config.
const LINES_EXAMINED: usize = 5000;
/// A sentence speaks against a config this many times as much as an unknown command does.
const WEIGHT_OF_SENTENCE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An IOS config, or a part of one such as its access lists.
    Config,
    /// The output of `show` commands.
    Table,
    /// `show` output with access lists in it, which can stand without a config.
    AccessLists,
    /// A config for the system named, which must not be read as IOS.
    OtherVendor(&'static str),
}

/// Starts of lines that IOS never has.
const FOREIGN: &[(&str, &[&str])] = &[
    ("Cisco NX-OS", &["!Command: show", "feature", "vdc", "boot nxos", "boot kickstart", "vrf context", "vrf member"]),
    (
        "Arista EOS",
        &[
            "! Command: show",
            "transceiver qsfp",
            "management api",
            "service routing protocols model",
            "daemon TerminAttr",
            "vrf instance",
            "no aaa root",
        ],
    ),
    ("Cisco ASA", &["ASA Version", "PIX Version", "nameif", "security-level"]),
    ("Cisco IOS XR", &["!! IOS XR", "ipv4 access-list", "ipv4 access-group", "route-policy", "router static"]),
    (
        "Juniper Junos",
        &[
            "## Last commit:",
            "system {",
            "interfaces {",
            "firewall {",
            "routing-options {",
            "set system",
            "set interfaces",
            "set firewall",
            "set routing-options",
        ],
    ),
    ("FRRouting", &["frr version", "frr defaults"]),
];

fn head(text: &str) -> impl Iterator<Item = Line<'_>> {
    capture::lines(Text { file: FileId::default(), text }).flatten().take(LINES_EXAMINED)
}

/// `None` for anything else, prose that quotes a config included.
pub fn recognise(text: &str) -> Option<Kind> {
    let (mut telling, mut known, mut unknown) = (0, 0, 0);
    let (mut vendor, mut dialect) = (None, None);
    let (mut has_table, mut has_lists, mut in_listing) = (false, false, false);
    for line in head(text) {
        let text = &*line.text;
        if text.starts_with("```") {
            return None;
        }
        if line.is_exec {
            in_listing = after(text, "sh[ow]").is_some();
            has_table |= Command::read(text).is_some_and(|command| command.table.is_some());
        } else if let Some(table) = Table::headed_by(text) {
            has_lists |= table == Table::AccessLists;
            (has_table, in_listing) = (true, true);
        } else if line.indent == 0 && is_sentence(text) {
            unknown += if in_listing { 0 } else { WEIGHT_OF_SENTENCE };
        } else if !text.starts_with(|c: char| c.is_ascii_digit()) {
            let marked = vendor_of(&line);
            (vendor, dialect) = (vendor.or(marked), dialect.or_else(|| dialect_of(text)));
            if marked.is_some() || is_telling(text) {
                (telling, in_listing) = (telling + 1, false);
            } else if !in_listing && line.indent == 0 && !text.starts_with(['!', '}', '#']) {
                *(if is_known(text) { &mut known } else { &mut unknown }) += 1;
            }
        }
    }
    let is_config = telling > 0 && 2 * (telling + known) >= unknown;
    match vendor.or(dialect) {
        Some(vendor) if is_config => Some(Kind::OtherVendor(vendor)),
        _ if is_config => Some(Kind::Config),
        _ if has_lists => Some(Kind::AccessLists),
        _ => has_table.then_some(Kind::Table),
    }
}

fn is_sentence(text: &str) -> bool {
    text.starts_with(char::is_uppercase)
        && text.contains(char::is_lowercase)
        && text.ends_with(['.', ':', '?'])
        && text.split_whitespace().count() > 3
}

/// A line that little but a config holds.
pub fn is_telling(text: &str) -> bool {
    let is_short = text.split_whitespace().count() <= 3 || text.contains(|c: char| c.is_ascii_digit());
    let is_interface = after(text, "int[erface]").is_some();
    let is_heading = is_interface && text.starts_with("Interface") && text.split_whitespace().count() > 3
        || after(text, "interface is").is_some();
    is_modelled(text) && (!is_interface || is_short && !is_heading)
        || hostname(text).is_some()
        || dialect_of(text).is_some()
}

fn is_known(text: &str) -> bool {
    Acl::takes(text)
        || starts_with_any(text, "ip, no, end, exit")
        || catalogue::global(text).is_some()
        || catalogue::in_interface(text).is_some()
        || catalogue::is_subcommand(text)
}

fn vendor_of(line: &Line) -> Option<&'static str> {
    let text = &*line.text;
    if text.starts_with("! device:") && text.contains("EOS") {
        return Some("Arista EOS");
    }
    // Inside a block IOS has `feature` too, and prose has it with a capital.
    if after(text, "feature").is_some() && (line.indent > 0 || !text.starts_with('f')) {
        return None;
    }
    let (vendor, _) = FOREIGN.iter().find(|(_, starts)| starts.iter().any(|start| after(text, start).is_some()))?;
    Some(vendor)
}

/// Syntax that gives away another system, where no line names it.
fn dialect_of(text: &str) -> Option<&'static str> {
    let first_word = |phrase| after(text, phrase).and_then(|rest| word(rest).ok());
    let has_length = |(_, address): (&str, &str)| address.parse::<ipnet::Ipv4Net>().is_ok();
    let is_style = |name: &str| after(name, "s[tandard]").or(after(name, "e[xtended]")).is_some();
    let is_bare_name =
        |(rest, name): (&str, &str)| rest.trim().is_empty() && !is_style(name) && catalogue::global(text).is_none();
    if first_word("ip address").or(first_word("ip route")).is_some_and(has_length)
        || first_word("ip access-list").is_some_and(is_bare_name)
    {
        return Some("Cisco NX-OS or Arista EOS");
    }
    if after(text, "ipv4 address").and_then(|rest| address_and_mask(rest).ok()).is_some()
        || first_word("ipv4 address").is_some_and(has_length)
    {
        return Some("Cisco IOS XR");
    }
    let is_asa = |(rest, _)| after(rest, "extended").or(after(rest, "standard")).is_some();
    first_word("access-list").is_some_and(is_asa).then_some("Cisco ASA")
}

pub fn hostname(text: &str) -> Option<&str> {
    whole(after(text, "hostn[ame]")?, word)
}

/// The config's `hostname`, or else the name in a prompt.
pub fn device_name(text: &str) -> Option<String> {
    let (mut stated, mut prompted) = (None, None);
    for line in head(text) {
        prompted = prompted.or(line.device);
        // A nested `hostname`, as under `crypto`, names something else.
        if let Some(name) = hostname(&line.text).filter(|_| !line.is_exec && (line.indent == 0 || stated.is_none())) {
            stated = Some(name.trim_matches('"').to_owned());
        }
    }
    stated.or(prompted.map(str::to_owned))
}

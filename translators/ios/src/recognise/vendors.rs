//! The signs that a file is from another system than IOS.

use std::sync::LazyLock;

use samefate_syntax::Phrases;

use crate::capture::{Line, starts_in_any_case};
use crate::catalogue;
use crate::words::{address_and_mask, after, is_just, number, starts_with_any, whole, word};

const NXOS: &str = "Cisco NX-OS";
const EOS: &str = "Arista EOS";
const ASA: &str = "Cisco ASA";
const XR: &str = "Cisco IOS XR";
const JUNOS: &str = "Juniper Junos";
const FRR: &str = "FRRouting";
const NXOS_OR_EOS: &str = "Cisco NX-OS or Arista EOS";
const FORTIOS: &str = "Fortinet FortiOS";
const VRP: &str = "Huawei VRP or Comware";
const ARUBA: &str = "Aruba";
const DELL: &str = "Dell";
const FOUNDRY: &str = "Foundry or Ruckus";

/// How the device types of RANCID start. A site may add types of its own, so an unknown one says nothing.
const RANCID_TYPES: &[(&str, &str)] = &[
    (NXOS, "cisco-nx ios-nx nxos nx-os"),
    (XR, "cisco-xr cisco-exr ios-xr ios-exr iosxr"),
    (ASA, "cisco-asa asa pix"),
    ("Cisco small business", "cisco-sb ios-sb"),
    ("Cisco wireless controller", "cisco-wlc"),
    ("Cisco CatOS", "cat5"),
    (EOS, "arista"),
    (JUNOS, "juniper junos"),
    (FRR, "frr zebra quagga mrtd"),
    (FORTIOS, "forti"),
    (VRP, "vrp huawei h3c comware"),
    (ARUBA, "hp aruba"),
    (DELL, "dell dnos force10 smc"),
    (FOUNDRY, "foundry brocade"),
    (
        "non-IOS",
        "a10 acme adtran alteon arbor arcos axis baynet bigip cadant ciena edgemax edgerouter enterasys erx extreme f5 \
         fujitsu fxos hitachi mikrotik mrv netopia netscaler netscreen paloalto procket redback riverbed riverstone \
         routeros sros vyos xirrus",
    ),
];

/// Starts of lines that IOS never has.
const FOREIGN: &[(&str, &str)] = &[
    (
        NXOS,
        "!Command: show, vdc, boot nxos, boot kickstart, vrf context, vrf member, switchname, vpc domain, \
         system default switchport, no system default switchport, ip router ospf, ip router eigrp, ip router rip, \
         ip port access-group, interface mgmt0, copp profile, nv overlay, fabric forwarding, install feature-set, \
         feature-set, policy-map type network-qos",
    ),
    (
        EOS,
        "! Command: show, transceiver qsfp, management api, service routing protocols model, daemon TerminAttr, \
         vrf instance, no aaa root, mlag configuration, ip virtual-router, ip address virtual, ip routing vrf, \
         spanning-tree mode mstp, interface Management1, interface Vxlan1, switchport trunk group",
    ),
    (ASA, "ASA Version, PIX Version, FWSM Version, NGFW Version, nameif, same-security-traffic, object network"),
    (
        XR,
        "!! IOS XR, ipv4 access-list, ipv4 access-group, route-policy, router static, end-policy, prefix-set, \
         community-set, as-path-set",
    ),
    (
        JUNOS,
        "## Last commit:, ## Last changed:, system {, interfaces {, firewall {, routing-options {, policy-options {, \
         set system, set interfaces, set firewall, set routing-options, set policy-options, set protocols",
    ),
    (FRR, "frr version, frr defaults, service integrated-vtysh-config, log syslog"),
    (FORTIOS, "config system, config firewall"),
    (VRP, "sysname, port link-type, undo shutdown"),
    (ARUBA, "!Version ArubaOS-CX, !Version AOS-CX, vlan trunk allowed, vlan trunk native"),
];

/// The system that a backup tool's header names. That settles it, whatever follows.
pub fn named_by_header(line: &str) -> Option<&'static str> {
    const HEADER: &str = "RANCID-CONTENT-TYPE:";
    let comment = line.strip_prefix(['!', '#', ';'])?.trim_start();
    let kind = starts_in_any_case(comment, HEADER).then(|| comment[HEADER.len()..].trim().replace('_', "-"))?;
    let is_among = |starts: &str| starts.split_whitespace().any(|start| starts_in_any_case(&kind, start));
    RANCID_TYPES.iter().find(|(_, starts)| is_among(starts)).map(|(vendor, _)| *vendor)
}

/// The system that alone has this line.
pub fn vendor_of(line: &Line) -> Option<&'static str> {
    let text = &*line.text;
    let is_image = |rest: &str| rest.trim_end().ends_with(".swi");
    if text.starts_with("! device:") && text.contains("EOS") || after(text, "boot system").is_some_and(is_image) {
        return Some(EOS);
    }
    // Inside a block IOS has `feature` too, and prose has it with a capital.
    let is_feature = line.indent == 0 && (text.starts_with("feature ") || text.starts_with("no feature "));
    if is_feature || after(text, "version").is_some_and(is_nxos_release) {
        return Some(NXOS);
    }
    // IOS XE's own `security-level` takes a word.
    if after(text, "security-level").is_some_and(|rest| whole(rest, number::<u8>).is_some()) {
        return Some(ASA);
    }
    if after(text, "vlan").is_some() && text.ends_with(" by port") {
        return Some(FOUNDRY);
    }
    if text.starts_with("! ADTRAN, Inc. OS") {
        return Some("ADTRAN AOS");
    }
    if text.starts_with("; ") && text.contains("Configuration Editor") {
        return Some(ARUBA);
    }
    static PHRASES: LazyLock<Phrases<&str>> = LazyLock::new(|| Phrases::new(FOREIGN));
    PHRASES.longest(text).map(|found| found.meaning)
}

/// Whether a release is written like `9.3(8)`. IOS's releases start at 11, and its configs leave out the brackets.
fn is_nxos_release(text: &str) -> bool {
    let major = word(text).ok().and_then(|(_, release)| release.split_once('.').filter(|(_, rest)| rest.contains('(')));
    major.is_some_and(|(major, _)| major.parse().is_ok_and(|major: u8| major <= 10))
}

/// Syntax that gives away another system, where no line names it.
pub fn dialect_of(text: &str) -> Option<&'static str> {
    let first_word = |phrase| after(text, phrase).and_then(|rest| word(rest).ok());
    let has_length = |(_, address): (&str, &str)| address.parse::<ipnet::Ipv4Net>().is_ok();
    let is_keyword = |name: &str| starts_with_any(name, "s[tandard], e[xtended], persistent, match-local-traffic");
    let is_bare_name =
        |(rest, name): (&str, &str)| rest.trim().is_empty() && !is_keyword(name) && catalogue::global(text).is_none();
    let has_role = after(text, "username").is_some() && text.contains(" role network-");
    if first_word("ip address").or(first_word("ip route")).is_some_and(has_length)
        || first_word("ip access-list").is_some_and(is_bare_name)
        || has_role
    {
        return Some(NXOS_OR_EOS);
    }
    if after(text, "ipv4 address").and_then(|rest| address_and_mask(rest).ok()).is_some()
        || first_word("ipv4 address").is_some_and(has_length)
    {
        return Some(XR);
    }
    let has_style = |(rest, _)| after(rest, "extended").or(after(rest, "standard")).is_some();
    let is_bound = |(rest, _)| starts_with_any(rest, "in interface, out interface") || is_just(rest, "global");
    (first_word("access-list").is_some_and(has_style) || first_word("access-group").is_some_and(is_bound))
        .then_some(ASA)
}

/// Whether the line heads a route table of EOS, FRRouting or NX-OS, which look much like IOS's.
pub fn heads_foreign_table(text: &str) -> bool {
    after(text, "codes:").is_some() && text.contains("K - kernel") || after(text, "ip route table for vrf").is_some()
}

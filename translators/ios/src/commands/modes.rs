//! The modes of the IOS command line: which lines open one, and which lines each takes.

use std::sync::LazyLock;

use nom::Parser;
use samefate_device::acl::Style;
use samefate_device::interface_name::InterfaceName;
use samefate_device::routing::Family;
use samefate_syntax::{Command, Phrases};

use crate::acl::style_of_number;
use crate::catalogue;
use crate::catalogue::Treatment;
use crate::interface_name::read_name;
use crate::words::{after, is_just, named, starts_with_any, without_no, word};

/// A command of an IOS config.
pub type Stated<'t> = Command<'t, Kind>;

/// What a command of the tree is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// The header of one interface, with its name in full.
    Interface,
    /// `default interface`, as the first line of the block that it emptied.
    Reset,
    /// The words after the name in an interface's header, such as `multipoint`.
    LinkType,
    /// The header of an access list, as its full name alone.
    Acl(Style),
    Entry,
    Resequence,
    Route(Family),
    Routing,
    /// Any other global command that the catalogue knows.
    Global(Treatment),
    /// The header of a block within a block.
    Submode(&'static Submode),
    /// Any other line of a block.
    Subcommand,
    /// We can't even tell its mode. Under a header, it may just as well be a global command.
    #[default]
    Unknown,
}

/// A mode within a mode.
#[derive(Debug, PartialEq, Eq)]
pub struct Submode {
    /// The header of the global command whose block may hold it.
    within: &'static str,
    headers: &'static str,
    /// `None` if it takes the commands of the mode above it.
    pub commands: Option<&'static str>,
    /// The command that leaves it, besides `exit`.
    exit: &'static str,
    /// Among the modes of one block, it opens only within those of a lower rank.
    pub rank: u8,
}

const fn submode(within: &'static str, headers: &'static str, commands: &'static str) -> Submode {
    Submode { within, headers, commands: Some(commands), exit: "exit", rank: 1 }
}

const fn of_router(headers: &'static str, exit: &'static str, rank: u8) -> Submode {
    Submode { within: "router, ipv6 router, vrf def[inition]", headers, commands: None, exit, rank }
}

pub const INTERFACE: &str = "int[erface]";

pub static VRRP_GROUP: Submode = Submode {
    exit: "exit-v[rrp]",
    ..submode(
        INTERFACE,
        "vrrp * address-f[amily]",
        "add[ress], sh[utdown], des[cription], pri[ority], pre[empt], tim[ers], tr[ack], vrrpv2, vrrs, match-address",
    )
};

static SUBMODES: [&Submode; 18] = [
    &VRRP_GROUP,
    &submode(
        INTERFACE,
        "ser[vice] ins[tance], vlan-id, vlan-range",
        "sh[utdown], des[cription], enc[apsulation], rew[rite], bridge[-domain], ip access-g[roup], \
         ipv6 tr[affic-filter], mac, service-policy, l2protocol, xconnect, snmp, cfm, group, storm-control, \
         errdisable, ethernet, pppoe",
    ),
    &submode(
        INTERFACE,
        "pvc, range * pvc, range pvc, bundle",
        "sh[utdown], enc[apsulation], protocol, pppoe-client, dialer, oam, oam-pvc, cbr, ubr, vbr-rt, vbr-nrt, \
         tx-ring-limit, service-policy, inarp, broadcast, class-vc, xconnect, pvc-bundle",
    ),
    &submode(INTERFACE, "frame-relay interface-dlci", "class, load-interval, protocol, vofr"),
    &submode(INTERFACE, "xconnect", "backup peer, backup delay, mtu, l2tp, remote link"),
    &submode(INTERFACE, "cts manual, cts dot1x", "sap, policy, propagate, timer"),
    &submode(INTERFACE, "ethernet cfm mep", "cos, alarm, ais, continuity-check, rmep, lck"),
    &submode(INTERFACE, "cem", "sh[utdown], xconnect, dejitter-buffer, payload-size, idle-pattern"),
    &submode(INTERFACE, "ssid", "authentication, guest-mode, vlan, wpa-psk, mbssid"),
    &submode(
        "policy-map",
        "class",
        "set, drop, pass, inspect, log, police, conform-action, exceed-action, violate-action, band[width], \
         prio[rity], shape, fair[-queue], random[-detect], queue-limit, queue-buffers, service-policy, trust",
    ),
    &submode("crypto ikev2 keyring", "peer", "add[ress], hostname, identity, pre[-shared-key], des[cription]"),
    &submode("key chain", "key", "key-s[tring], accept-lifetime, send-lifetime, crypto[graphic-algorithm]"),
    &of_router("address-f[amily]", "exit-a[ddress-family]", 1),
    &of_router("service-family", "exit-service-family", 1),
    &of_router("template peer-policy", "exit-peer-policy", 1),
    &of_router("template peer-session", "exit-peer-session", 1),
    &Submode {
        commands: Some(
            "sh[utdown], authentication, passive-interface, summary-address, hello-interval, hold-time, \
             split-horizon, next-hop-self, bandwidth-percent, bfd, stub-site, add-paths",
        ),
        ..of_router("af-interface, sf-interface", "exit-af-interface, exit-sf-interface", 2)
    },
    &of_router("topology", "exit-af-topology, exit-sf-topology", 2),
];

/// A global command that we model, with the rest of its line.
pub enum Global<'a> {
    Interface(&'a str),
    DefaultInterface(&'a str),
    NumberedAcl(&'a str, Style, &'a str),
    NamedAcl(Style, &'a str),
    Resequence(&'a str),
    Route(Family, &'a str),
    Routing,
}

/// Whether the line is a global command that we model.
pub fn is_modelled(line: &str) -> bool {
    modelled_global(line).is_some()
}

pub fn modelled_global(line: &str) -> Option<Global<'_>> {
    let line = without_no(line);
    if let Some(rest) = after(line, "acc[ess-list]") {
        let (rest, name) = word(rest).ok()?;
        return Some(Global::NumberedAcl(name, style_of_number(name)?, rest));
    }
    if let Some(rest) = after(line, "ip access-l[ist]") {
        let style = named(&[("s[tandard]", Style::Standard), ("e[xtended]", Style::Extended)]).parse(rest).ok();
        let list = style.map(|(rest, style)| Global::NamedAcl(style, rest));
        return list.or(after(rest, "res[equence]").map(Global::Resequence));
    }
    let is_list = |rest: &&str| !starts_with_any(rest, "log-update, role-based");
    if let Some(rest) = after(line, "ipv6 access-l[ist]").filter(is_list) {
        return Some(Global::NamedAcl(Style::Ipv6, rest));
    }
    let is_route = |rest: &&str| !rest.trim_start().starts_with(char::is_alphabetic) || after(rest, "vrf").is_some();
    (after(line, "ip route").filter(is_route).map(|rest| Global::Route(Family::V4, rest)))
        .or_else(|| {
            after(line, "ipv6 route").filter(|rest| rest.contains(':')).map(|rest| Global::Route(Family::V6, rest))
        })
        .or_else(|| after(line, INTERFACE).map(Global::Interface))
        .or_else(|| after(line, "default int[erface]").map(Global::DefaultInterface))
        .or_else(|| is_just(line, "ip routi[ng]").then_some(Global::Routing))
}

impl Submode {
    /// The mode that a line opens within the block of a global command.
    pub fn opened_by(line: &str, global_header: &str) -> Option<&'static Submode> {
        static HEADERS: LazyLock<Phrases<&Submode>> =
            LazyLock::new(|| Phrases::new(&SUBMODES.map(|submode| (submode, submode.headers))));
        HEADERS.longest(line).map(|found| found.meaning).filter(|mode| starts_with_any(global_header, mode.within))
    }

    pub fn is_left_by(&self, line: &str) -> bool {
        starts_with_any(line, self.exit)
    }

    pub fn keywords() -> impl Iterator<Item = &'static str> {
        let rows = SUBMODES.into_iter().flat_map(|mode| [mode.headers, mode.commands.unwrap_or_default(), mode.exit]);
        rows.flat_map(|row| row.split([' ', ',']))
    }
}

/// Whether a line is a command that leaves some inner mode.
pub fn is_named_exit(line: &str) -> bool {
    line.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("exit-"))
        && SUBMODES.iter().any(|submode| submode.is_left_by(line))
}

pub fn name_of(interface_header: Stated) -> InterfaceName {
    read_name(after(interface_header.text(), "interface").unwrap_or_default())
}

/// The lines of a block that are surely its own.
pub fn own_lines<'t>(header: Stated<'t>) -> impl Iterator<Item = Stated<'t>> {
    let is_stray = move |line: Stated| line.id() != header.id() && *line.kind() == Kind::Unknown;
    header.descendants().filter(move |&line| !is_stray(line) && !line.headers().any(is_stray))
}

/// The lines of a block but its comments and the lines that may not be its own, as the router would print them.
pub fn lines_under(header: Command<'_, Kind>) -> impl Iterator<Item = Command<'_, Kind>> {
    own_lines(header).filter(|line| !catalogue::is_comment(line.text()))
}

//! The commands that set up an interface's end of a link.

use samefate_device::interface::{LinkSettings, PortFast, Tunnel, TunnelMode};
use samefate_device::link::{BundleMode, Encapsulation, Stated};
use samefate_hsa::Place;

use super::ppp;
use crate::words::{after, end, is_just, number, starts_with_any, whole, word};

const DOT1Q_TYPE: u16 = 0x8100;

/// Sees each command of the interface's own mode, without its `no`.
pub(super) fn note(link: &mut LinkSettings, command: &str, negated: bool, place: Place) {
    if let Some(rest) = after(command, "enc[apsulation]") {
        link.encapsulation = (!negated).then(|| Stated::new(encapsulation(rest), place));
    } else if is_just(command, "spe[ed] non[egotiate]") {
        (link.megabits, link.never_negotiates) = (None, Stated::new(!negated, place));
    } else if is_just(command, "nego[tiation] a[uto]") {
        link.never_negotiates = Stated::new(negated, place);
    } else if let Some(rest) = after(command, "crc") {
        link.crc_bits = if negated { None } else { whole(rest, number).map(|bits| Stated::new(bits, place)) };
    } else if let Some(rest) = after(command, "keep[alive]") {
        let seconds = if negated { Some(0) } else { number(rest).ok().map(|(_, seconds)| seconds) };
        link.keepalive_seconds = seconds.map(|seconds| Stated::new(seconds, place));
    } else if let Some(rest) = after(command, "sw[itchport] dot1q ether[type]") {
        let digits = whole(rest, word).map(|typed| typed.trim_start_matches("0x"));
        let kind = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        link.tag_type = kind.filter(|&kind| !negated && kind != DOT1Q_TYPE).map(|kind| Stated::new(kind, place));
    } else if let Some(rest) = after(command, "port-channel min[-links]").or(after(command, "lacp min[-bundle]")) {
        link.min_links =
            if negated { None } else { whole(rest, number::<u8>).map(|links| Stated::new(links.into(), place)) };
    } else if after(command, "ip dir[ected-broadcast]").is_some() {
        link.directed_broadcast = (!negated).then_some(place);
    } else if let Some(rest) = after(command, "spe[ed]") {
        link.megabits = if negated { None } else { whole(rest, number).map(|megabits| Stated::new(megabits, place)) };
    } else if let Some(rest) = after(command, "dup[lex]") {
        let is_default = negated || is_just(rest, "a[uto]");
        link.is_full_duplex = (!is_default).then(|| Stated::new(is_just(rest, "f[ull]"), place));
    } else if starts_with_any(command, "full-duplex, half-duplex") {
        link.is_full_duplex = (!negated).then(|| Stated::new(is_just(command, "full-duplex"), place));
    } else if is_just(command, "ip local-proxy-arp") {
        link.local_proxy_arp = (!negated).then_some(place);
    } else if is_just(command, "ip prox[y-arp]") {
        link.proxy_arp_line = Some(place);
    } else if let Some(rest) = after(command, "span[ning-tree]") {
        note_spanning_tree(link, rest, negated, place);
    } else if let Some(rest) = after(command, "tun[nel]") {
        note_tunnel(&mut link.tunnel, rest, negated);
    } else if let Some(rest) = after(command, "ppp") {
        ppp::note(&mut link.ppp, rest, negated, place);
    }
}

fn note_spanning_tree(link: &mut LinkSettings, text: &str, negated: bool, place: Place) {
    if let Some(rest) = after(text, "portf[ast]") {
        let rest = after(rest, "e[dge]").unwrap_or(rest);
        let portfast = match () {
            () if end(rest).is_ok() => PortFast::UnlessTrunk,
            () if is_just(rest, "t[runk]") => PortFast::Always,
            () if is_just(rest, "ne[twork]") => PortFast::Network,
            () => PortFast::Off,
        };
        link.portfast = (!negated).then(|| Stated::new(portfast, place));
    } else if let Some(rest) = after(text, "bpdug[uard]") {
        link.has_bpdu_guard = (!negated).then(|| Stated::new(is_just(rest, "e[nable]"), place));
    } else if let Some(rest) = after(text, "g[uard]") {
        link.has_root_guard = Stated::new(!negated && is_just(rest, "r[oot]"), place);
    } else if is_just(text, "rootg[uard]") {
        link.has_root_guard = Stated::new(!negated, place);
    } else if let Some(rest) = after(text, "bpduf[ilter]") {
        link.has_bpdu_filter = !negated && is_just(rest, "e[nable]");
    }
}

fn note_tunnel(tunnel: &mut Tunnel, text: &str, negated: bool) {
    if after(text, "so[urce]").is_some() {
        tunnel.has_source = !negated;
    } else if after(text, "dest[ination]").is_some() {
        tunnel.has_destination = !negated;
    } else if let Some(rest) = after(text, "vrf") {
        tunnel.vrf = if negated { None } else { whole(rest, word).map(str::to_owned) };
    } else if let Some(rest) = after(text, "mo[de]") {
        let is_plain = ["gre ip", "ipip", "ipsec ipv4", "ipv6ip"].into_iter().any(|mode| is_just(rest, mode));
        tunnel.mode = match () {
            () if negated || is_plain => TunnelMode::PointToPoint,
            () if is_just(rest, "gre m[ultipoint]") => TunnelMode::Multipoint,
            () => TunnelMode::Other,
        };
    }
}

fn encapsulation(text: &str) -> Encapsulation {
    let known =
        [("hdlc", Encapsulation::Hdlc), ("ppp", Encapsulation::Ppp), ("fr[ame-relay]", Encapsulation::FrameRelay)];
    known.into_iter().find(|(name, _)| after(text, name).is_some()).map_or(Encapsulation::Other, |(_, kind)| kind)
}

/// The modes of `channel-group`, by keyword.
pub(super) const BUNDLE_MODES: &[(&str, BundleMode)] = &[
    ("o[n]", BundleMode::On),
    ("ac[tive]", BundleMode::LacpActive),
    ("p[assive]", BundleMode::LacpPassive),
    ("d[esirable]", BundleMode::PagpDesirable),
    ("au[to]", BundleMode::PagpAuto),
];

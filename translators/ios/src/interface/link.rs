//! The commands that set up an interface's end of a link.

use samefate_device::interface::{LinkSettings, PortFast, Tunnel, TunnelMode};
use samefate_device::link::{BundleMode, Encapsulation, Stated};
use samefate_syntax::Statement;

use super::ppp;
use crate::interface_name;
use crate::words::{after, number, whole, word};

const DOT1Q_TYPE: u16 = 0x8100;

/// Sees each command of the interface's own mode.
pub(super) fn note(link: &mut LinkSettings, line: Statement) {
    if let Some(rest) = line.after("enc[apsulation]") {
        link.encapsulation = stated(line, encapsulation(rest.text));
    } else if line.is_just("spe[ed] non[egotiate]") {
        (link.megabits, link.never_negotiates) = (None, Stated::new(!line.is_negated, line.place));
    } else if line.is_just("nego[tiation] a[uto]") {
        link.never_negotiates = Stated::new(line.is_negated, line.place);
    } else if let Some(rest) = line.after("crc") {
        link.crc_bits = rest.read(number).map(|bits| Stated::new(bits, line.place));
    } else if let Some(rest) = line.after("keep[alive]") {
        let seconds = if line.is_negated { Some(0) } else { number(rest.text).ok().map(|(_, seconds)| seconds) };
        link.keepalive_seconds = seconds.map(|seconds| Stated::new(seconds, line.place));
    } else if let Some(rest) = line.after("sw[itchport] dot1q ether[type]") {
        let digits = whole(rest.text, word).map(|typed| typed.trim_start_matches("0x"));
        let kind = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        link.tag_type = kind.filter(|&kind| kind != DOT1Q_TYPE).and_then(|kind| stated(line, kind));
    } else if let Some(rest) = line.after("port-channel min[-links]").or(line.after("lacp min[-bundle]")) {
        link.min_links = rest.read(number::<u8>).map(|links| Stated::new(links.into(), line.place));
    } else if line.after("ip dir[ected-broadcast]").is_some() {
        link.directed_broadcast = line.stating(line.place);
    } else if let Some(rest) = line.after("spe[ed]") {
        link.megabits = rest.read(number).map(|megabits| Stated::new(megabits, line.place));
    } else if let Some(rest) = line.after("dup[lex]") {
        let is_default = line.is_negated || rest.is_just("a[uto]");
        link.is_full_duplex = (!is_default).then(|| Stated::new(rest.is_just("f[ull]"), line.place));
    } else if line.starts_with_any("full-duplex, half-duplex") {
        link.is_full_duplex = stated(line, line.is_just("full-duplex"));
    } else if line.is_just("ip local-proxy-arp") {
        link.local_proxy_arp = line.stating(line.place);
    } else if line.is_just("ip prox[y-arp]") {
        link.proxy_arp_line = Some(line.place);
    } else if let Some(rest) = line.after("span[ning-tree]") {
        note_spanning_tree(link, rest);
    } else if let Some(rest) = line.after("tun[nel]") {
        note_tunnel(&mut link.tunnel, rest);
    } else if let Some(rest) = line.after("ip unn[umbered]") {
        link.lender = rest.read(interface_name::name);
    } else if line.after("ip add[ress]").is_some() && !line.is_negated {
        link.lender = None;
    } else if let Some(rest) = line.after("ppp") {
        ppp::note(&mut link.ppp, rest);
    }
}

/// The value with its line, unless the line takes it away.
fn stated<T>(line: Statement, value: T) -> Option<Stated<T>> {
    line.stating(Stated::new(value, line.place))
}

fn note_spanning_tree(link: &mut LinkSettings, line: Statement) {
    if let Some(rest) = line.after("portf[ast]") {
        let rest = rest.after("e[dge]").unwrap_or(rest);
        let portfast = match () {
            () if rest.is_bare() => PortFast::UnlessTrunk,
            () if rest.is_just("t[runk]") => PortFast::Always,
            () if rest.is_just("ne[twork]") => PortFast::Network,
            () => PortFast::Off,
        };
        link.portfast = stated(line, portfast);
    } else if let Some(rest) = line.after("bpdug[uard]") {
        link.has_bpdu_guard = stated(line, rest.is_just("e[nable]"));
    } else if let Some(rest) = line.after("g[uard]") {
        link.has_root_guard = Stated::new(!line.is_negated && rest.is_just("r[oot]"), line.place);
    } else if line.is_just("rootg[uard]") {
        link.has_root_guard = Stated::new(!line.is_negated, line.place);
    } else if let Some(rest) = line.after("bpduf[ilter]") {
        link.has_bpdu_filter = !line.is_negated && rest.is_just("e[nable]");
    }
}

fn note_tunnel(tunnel: &mut Tunnel, line: Statement) {
    if line.after("so[urce]").is_some() {
        tunnel.has_source = !line.is_negated;
    } else if line.after("dest[ination]").is_some() {
        tunnel.has_destination = !line.is_negated;
    } else if line.after("prot[ection]").is_some() {
        tunnel.protection = line.stating(line.place);
    } else if let Some(rest) = line.after("vrf") {
        tunnel.vrf = rest.read(word).map(str::to_owned);
    } else if let Some(rest) = line.after("mo[de]") {
        let is_plain = ["gre ip", "ipip", "ipsec ipv4", "ipv6ip"].into_iter().any(|mode| rest.is_just(mode));
        tunnel.mode = match () {
            () if line.is_negated || is_plain => TunnelMode::PointToPoint,
            () if rest.is_just("gre m[ultipoint]") => TunnelMode::Multipoint,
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

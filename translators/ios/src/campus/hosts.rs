//! What interfaces do for their hosts: `ip helper-address`, port security, storm control, DHCP snooping and `mls qos`.

use std::collections::BTreeSet;

use itertools::Itertools;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;
use nom::sequence::preceded;
use samefate_device::config::Config;
use samefate_device::digest::digest;
use samefate_device::interface::{Audience, Interface, PortMarking, PortSecurity, RelayTarget, StormLimit, VlanSet};
use samefate_device::link::Stated;
use samefate_device::opaque::{Footprint, OpaqueLine};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use crate::interface::switchport::read_vlans;
use crate::opaque::statements;
use crate::words::{address, keyword, mac, named, number, whole, word};

const AUDIENCES: &[(&str, Audience)] =
    &[("b[roadcast]", Audience::Broadcast), ("m[ulticast]", Audience::Multicast), ("u[nicast]", Audience::Unicast)];

/// These decide only the fates of the frames that come in by their own port, or whether its host works at all.
const OF_OWN_PORT: &str = "sw[itchport] port-sec[urity], storm-control, ip dhcp snooping, ip arp inspection, \
    ip device tracking, device-tracking, mls qos, auto qos, trust device, cdp, lldp, power inline, authentication, \
    access-session, dot1x, mab";

pub(super) fn read(config: &mut Config) {
    read_snooping(config);
    let marks = take_marking(config);
    // Options of the relay are defined under this word, and count through the lines that hold it.
    let has_relay_options = config.definitions.contains_key("helper-address");
    let is_checked = |port: &Interface| port.bundle.is_none() && config.switchport_of(port).is_some();
    let checked = config.interfaces.values().map(is_checked).collect_vec();
    for (interface, is_checked) in config.interfaces.values_mut().zip(checked) {
        read_relays(interface, has_relay_options);
        read_marking(interface, marks);
        if is_checked {
            read_checks(interface);
        }
        for line in &mut interface.opaque_lines {
            line.traits.concerns_own_port = Statement::new(&line.text, line.place).starts_with_any(OF_OWN_PORT);
        }
    }
}

/// Replays the lines that start with a phrase. They count as modelled only if `run` reads all of them.
fn replay(lines: &mut [OpaqueLine], phrase: &'static str, mut run: impl FnMut(Statement) -> Option<bool>) -> bool {
    let readings = statements(lines).map(|line| line.after(phrase).map_or(Some(false), &mut run));
    let Some(readings) = readings.collect::<Option<Vec<bool>>>() else { return false };
    lines.iter_mut().zip(readings).for_each(|(line, is_modelled)| line.traits.is_modelled |= is_modelled);
    true
}

fn read_relays(interface: &mut Interface, has_options: bool) {
    let mut targets: Vec<RelayTarget> = Vec::new();
    let own_vrf = interface.vrf.as_deref();
    let is_read = replay(&mut interface.opaque_lines, "ip helper[-address]", |line| {
        if line.is_negated && line.is_bare() {
            targets.clear();
        } else {
            let table = alt((preceded(keyword("v[rf]"), word).map(Some), keyword("g[lobal]").map(|_| None)));
            let (vrf, address) = whole(line.text, (opt(table), address))?;
            let vrf = vrf.unwrap_or(own_vrf).map(str::to_owned);
            targets.retain(|held| (held.address, &held.vrf) != (address, &vrf));
            targets.extend(line.stating(RelayTarget { address, vrf, place: line.place }));
        }
        Some(!has_options)
    });
    interface.relays = if is_read { targets } else { vec![] };
}

fn read_snooping(config: &mut Config) {
    let (mut enabled, mut vlans) = (None, VlanSet::default());
    let is_read = replay(&mut config.opaque_lines, "ip dhcp snooping", |line| {
        if line.is_bare() {
            enabled = line.stating(line.place);
        } else if let Some(list) = line.after("vlan") {
            let listed = read_vlans(list.text.trim())?;
            vlans = if line.is_negated { vlans.without(listed) } else { vlans.with(listed) };
        } else {
            return Some(false);
        }
        Some(true)
    });
    config.snooped_vlans = enabled.filter(|_| is_read).map(|place| (vlans, place));
}

fn read_checks(port: &mut Interface) {
    let Interface { opaque_lines: lines, checks, .. } = port;
    replay(lines, "ip dhcp snooping trust", |line| {
        checks.trusts_dhcp = Stated::new(!line.is_negated, line.place);
        Some(line.is_bare())
    });
    let mut limits = checks.storm_limits;
    let is_read = replay(lines, "storm-control", |line| {
        let Ok((text, (audience, _))) = (named(AUDIENCES), keyword("l[evel]")).parse(line.text) else {
            return Some(false);
        };
        limits[audience as usize] =
            if line.is_negated { None } else { Some(Stated::new(storm_limit(text)?, line.place)) };
        Some(true)
    });
    checks.storm_limits = if is_read { limits } else { Default::default() };
    let (mut enabled, mut maximum, mut listed) = (None, None::<(u16, Place)>, BTreeSet::new());
    let is_read = replay(lines, "sw[itchport] port-sec[urity]", |line| {
        if line.is_bare() {
            enabled = line.stating(line.place);
        } else if let Some(most) = line.after("max[imum]").and_then(|rest| whole(rest.text, opt(number))) {
            maximum = most.and_then(|most| line.stating((most, line.place)));
        } else if let Some(rest) = line.after("mac[-address]") {
            // Learnt addresses count alike, whether or not they are written into the config.
            let Some((_, Some(sender))) = whole(rest.text, (opt(keyword("s[ticky]")), opt(mac))) else {
                return Some(rest.is_just("s[ticky]") && !line.is_negated);
            };
            _ = if line.is_negated { listed.remove(&sender) } else { listed.insert(sender) };
        } else {
            return Some(false);
        }
        Some(true)
    });
    checks.security = enabled.filter(|_| is_read).map(|place| {
        let (maximum, place) = maximum.unwrap_or((1, place));
        Stated::new(PortSecurity { maximum, listed }, place)
    });
}

/// Reads `1.00`, `pps 2k` or `bps 1.5m`. A second, falling level is not read.
fn storm_limit(text: &str) -> Option<StormLimit> {
    let units = &[("pps", "packets a second"), ("bps", "bits a second")];
    let (unit, level) = whole(text, (opt(named(units)), word))?;
    let scales = [("k", 1e3), ("m", 1e6), ("g", 1e9), ("", if unit.is_some() { 1.0 } else { 100.0 })];
    let (digits, scale) = scales.into_iter().find_map(|(suffix, scale)| Some((level.strip_suffix(suffix)?, scale)))?;
    let rate = digits.parse::<f64>().ok().filter(|level| level.is_finite() && *level > 0.0)? * scale;
    Some(StormLimit { unit: unit.unwrap_or("hundredths of a percent"), rate: rate.round() as u64 })
}

/// Whether ports mark packets, and by which line. It is `None` where that stays opaque, as a list or a policy may see
/// either the old mark or the new.
fn take_marking(config: &mut Config) -> Option<Option<Place>> {
    let is_switch = |line: &Statement| line.is_just("mls qos") || line.is_just("mls qos rewrite ip dscp");
    let last = |phrase| statements(&config.opaque_lines).rfind(|line| line.is_just(phrase));
    let enabled = last("mls qos").and_then(|line| line.stating(line.place));
    let rewrites = last("mls qos rewrite ip dscp").is_none_or(|line| !line.is_negated);
    let overrides = |owner: &Interface| {
        let is_odd = |line: Statement| {
            line.after("service-policy").is_some() || !owner.name.is_port() && line.after("mls qos").is_some()
        };
        statements(&owner.opaque_lines).any(is_odd)
    };
    if config.heeds_dscp() || config.interfaces.values().any(overrides) {
        return None;
    }
    config.opaque_lines.retain(|line| !is_switch(&Statement::new(&line.text, line.place)));
    Some(enabled.filter(|_| rewrites))
}

fn read_marking(port: &mut Interface, marks: Option<Option<Place>>) {
    let (Some(marks), true) = (marks, port.name.is_port() && !port.is_tunnel()) else { return };
    let (mut basis, mut device, mut class) = (None, None, None);
    let is_read = replay(&mut port.opaque_lines, "mls qos", |line| {
        let stated =
            |rest: Statement| line.stating((rest.text.split_whitespace().join(" ").to_lowercase(), line.place));
        if let Some(rest) = line.after("trust dev[ice]") {
            device = stated(rest);
        } else if let Some(rest) = line.after("trust") {
            basis = stated(rest);
        } else {
            class = stated(line.after("cos").filter(|rest| rest.is_negated || rest.read(number::<u8>).is_some())?);
        }
        Some(true)
    });
    let Some(line) = marks else { return };
    let lines = [&basis, &device, &class].map(Option::as_ref);
    let words = lines.map(|stated| stated.map(|(words, _)| words.as_str()));
    port.marking = match words {
        _ if !is_read => {
            let unread = port.opaque_lines.iter().filter(|line| line.footprint == Footprint::Setting);
            PortMarking::Derives(
                digest(unread.map(|line| &line.text).filter(|text| text.contains("qos")).collect_vec()),
                line,
            )
        }
        [None, _, None | Some("0")] => PortMarking::Clears(line),
        [Some("" | "dscp"), None, _] => PortMarking::Keeps,
        _ => PortMarking::Derives(digest(words), lines.into_iter().flatten().next().map_or(line, |&(_, place)| place)),
    };
}

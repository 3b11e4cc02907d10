//! Reads the translation of addresses between `ip nat inside` and `ip nat outside` interfaces.

use ipnet::Ipv4Net;
use itertools::Itertools;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::{map_opt, opt, verify};
use nom::multi::many0;
use nom::sequence::preceded;
use samefate_device::acl::Logging;
use samefate_device::features::nat::StaticOption::{NoArp, NoPayload};
use samefate_device::features::nat::{Addresses, Dynamic, Endpoint, Nat, Selector, Side, Static, StaticOption};
use samefate_device::interface_name::{InterfaceName, Medium};
use samefate_device::opaque::OpaqueLine;
use samefate_hsa::{Place, proto};
use samefate_syntax::Statement;

use super::lines::{commands, is_any_command, is_lowered, keep_as_state};
use super::route_map;
use crate::config::Config;
use crate::interface_name::read_name;
use crate::opaque::defining;
use crate::words::{Parsed, address, after, keyword, named, number, whole, word};

/// These commands tune the table of translations, or what is done to payloads.
const TUNING: &str = "ip nat translation, ip nat log, ip nat service, ip nat create flow-entries";

const FLAGS: &[(&str, Option<StaticOption>)] =
    &[("ext[endable]", None), ("no-a[lias]", Some(NoArp)), ("no-p[ayload]", Some(NoPayload))];

/// Returns `None`, and leaves the config as it was, if any line of NAT can't be modelled.
pub(super) fn take_from(config: &mut Config) -> Option<Nat> {
    let mut nat = Nat::default();
    for interface in config.live_interfaces().filter(|interface| interface.name.medium() != Medium::Loopback) {
        for line in commands(&interface.opaque_lines, "ip nat") {
            if !is_lowered(interface) || interface.vrf.is_some() {
                return None;
            }
            let side = whole(line.text, side)?;
            if !line.is_negated {
                nat.sides.insert(interface.name.clone(), (side, line.place));
            } else if nat.sides.get(&interface.name).is_some_and(|held| held.0 == side) {
                nat.sides.remove(&interface.name);
            }
        }
    }
    let is_rule = |line: &OpaqueLine| is_any_command(&line.text, "ip nat") && !is_any_command(&line.text, TUNING);
    if config.opaque_lines.iter().any(|line| is_any_command(&line.context, "ip nat")) {
        return None;
    }
    nat.lines = config.opaque_lines.iter().filter(|line| is_rule(line)).cloned().collect();
    for line in nat.lines.clone() {
        run(&mut nat, &line, config)?;
    }
    read_selectors(&mut nat, config)?;

    config.opaque_lines.retain(|line| !is_rule(line));
    keep_as_state(&mut config.opaque_lines, TUNING);
    for interface in config.interfaces.values_mut().filter(|interface| interface.down.is_none()) {
        match interface.name.medium() {
            Medium::Loopback => keep_as_state(&mut interface.opaque_lines, "ip nat"),
            _ => interface.opaque_lines.retain(|line| !is_any_command(&line.text, "ip nat")),
        }
    }
    Some(nat)
}

fn run(nat: &mut Nat, line: &OpaqueLine, config: &Config) -> Option<()> {
    let line = Statement::new(&line.text, line.place).after("ip nat")?;
    let (rest, (side, _)) = (side, keyword("s[ource]")).parse(line.text).ok()?;
    match after(rest, "s[tatic]") {
        Some(rest) => edit(&mut nat.statics, read_static(rest, side)?, line),
        None if side == Side::Inside => edit(&mut nat.dynamics, read_dynamic(rest, config)?, line),
        None => None,
    }
}

fn read_selectors(nat: &mut Nat, config: &Config) -> Option<()> {
    let selectors = || nat.dynamics.iter().map(|(rule, _)| &rule.selector);
    // IOS replaces the first such rule, or refuses the second if the first is in use.
    selectors().all_unique().then_some(())?;
    let of_dynamics =
        selectors().filter_map(|selector| if let Selector::RouteMap(name) = selector { Some(name) } else { None });
    for name in of_dynamics.chain(nat.statics.iter().flat_map(|(rule, _)| &rule.route_map)) {
        let map = route_map::read(config.definitions.get(name))?;
        (!map.clauses.is_empty() && map.clauses.values().all(route_map::only_matches)).then_some(())?;
        nat.route_maps.insert(name.clone(), map);
    }
    // Platforms differ on what NAT makes of a list that is missing, or that logs.
    let is_plain = |name| {
        let entries = config.acls.get(name).map(|acl| acl.entries().collect_vec()).unwrap_or_default();
        !entries.is_empty() && entries.iter().all(|(entry, _)| entry.logging == Logging::Off)
    };
    nat.named_lists().all(is_plain).then_some(())
}

/// Adds or removes a rule. Returns `None` for the `no` form of a rule that is not there as written, which may remove a similar one.
fn edit<T: PartialEq>(rules: &mut Vec<(T, Place)>, rule: T, line: Statement) -> Option<()> {
    match (rules.iter().position(|(held, _)| *held == rule), line.is_negated) {
        (Some(position), true) => drop(rules.remove(position)),
        (None, true) => return None,
        (None, false) => rules.push((rule, line.place)),
        (Some(_), false) => {}
    }
    Some(())
}

fn side(input: &str) -> Parsed<'_, Side> {
    named(&[("i[nside]", Side::Inside), ("o[utside]", Side::Outside)]).parse(input)
}

fn host(input: &str) -> Parsed<'_, Addresses> {
    address.map(|address| Addresses::Subnet(address.into())).parse(input)
}

fn interface(input: &str) -> Parsed<'_, Addresses> {
    let standard = |typed: &str| Some(read_name(typed)).filter(InterfaceName::is_standard);
    let in_two_words = map_opt((word, word), |(kind, unit)| standard(&format!("{kind}{unit}")));
    preceded(keyword("i[nterface]"), alt((map_opt(word, standard), in_two_words))).map(Addresses::Of).parse(input)
}

/// Reads `/24` or `255.255.255.0`.
fn prefix_length(input: &str) -> Parsed<'_, u8> {
    let from_mask = map_opt(address, |mask| ipnet::ipv4_mask_to_prefix(mask).ok());
    alt((from_mask, map_opt(word, |typed| typed.strip_prefix('/')?.parse().ok()))).parse(input)
}

fn read_static(text: &str, side: Side) -> Option<Static> {
    let portless = |addresses| Endpoint { addresses, port: None };
    let mapped = || alt((host, interface));
    let port = || verify(number::<u16>, |&port| port > 0);
    let protocol = named(&[("t[cp]", proto::TCP), ("u[dp]", proto::UDP)]);
    let ports = (protocol, host, port(), mapped(), port()).map(|(protocol, real, from, mapped, to)| {
        [(real, from), (mapped, to)].map(|(addresses, port)| Endpoint { addresses, port: Some((protocol, port)) })
    });
    let networks = map_opt((keyword("n[etwork]"), address, address, prefix_length), |(_, real, mapped, length)| {
        let subnet = |first| Some(portless(Addresses::Subnet(Ipv4Net::new(first, length).ok()?.trunc())));
        Some([subnet(real)?, subnet(mapped)?])
    });
    let hosts = (host, mapped()).map(|(real, mapped)| [real, mapped].map(portless));
    let flags = || many0(named(FLAGS));
    let route_map = opt((keyword("ro[ute-map]"), word).map(|(_, name)| name.to_owned()));
    let ([real, mapped], early, route_map, late) =
        whole(text, (alt((ports, networks, hosts)), flags(), route_map, flags()))?;
    let options = early.into_iter().chain(late).flatten().sorted().collect();
    let is_inside_only = route_map.is_some() || matches!(mapped.addresses, Addresses::Of(_));
    (side == Side::Inside || !is_inside_only).then_some(Static { side, real, mapped, route_map, options })
}

fn read_dynamic(text: &str, config: &Config) -> Option<Dynamic> {
    let list = (keyword("l[ist]"), word).map(|(_, name)| Selector::List(name.into()));
    let route_map = (keyword("r[oute-map]"), word).map(|(_, name)| Selector::RouteMap(name.into()));
    let pool = map_opt((keyword("p[ool]"), word), |(_, name)| read_pool(name, config));
    let (selector, global, overload) =
        whole(text, (alt((list, route_map)), alt((pool, interface)), opt(keyword("ov[erload]"))))?;
    // IOS overloads an interface's address without being told.
    let overloads = overload.is_some() || matches!(global, Addresses::Of(_));
    Some(Dynamic { selector, global, overloads })
}

fn read_pool(name: &str, config: &Config) -> Option<Addresses> {
    let line = defining(config.definitions.get(name)).filter_map(|line| line.after("ip nat pool")).last()?;
    let by_length = (keyword("p[refix-length]"), number::<u8>);
    let size = alt(((keyword("n[etmask]"), prefix_length), by_length));
    let (_, first, last, (_, length)) = line.read((word, address, address, size))?;
    // A subnet's own first and last addresses are never handed out.
    let subnet = Ipv4Net::new(first, length).ok().filter(|subnet| subnet.contains(&last))?;
    let mut hosts = subnet.hosts();
    let (lowest, highest) = (hosts.next()?, hosts.next_back().unwrap_or(first));
    let (first, last) = (first.max(lowest), last.min(highest));
    (first <= last).then_some(Addresses::Range(first, last))
}

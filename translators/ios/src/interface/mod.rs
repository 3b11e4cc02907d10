//! The commands of an interface's block that are modelled.

mod attachment;
mod gateway;
mod link;
mod ppp;
pub mod switchport;

use std::net::Ipv6Addr;

use attachment::clear_addresses;
use ipnet::{IpNet, Ipv6Net};
use nom::Parser;
use nom::combinator::opt;
use nom::multi::many1;
use nom::sequence::preceded;
use samefate_device::interface::{Direction, Interface, LinkSettings};
use samefate_device::interface_name::InterfaceName;
use samefate_device::link::Encapsulation;
use samefate_device::opaque::Footprint;
use samefate_device::routing::Family;
use samefate_hsa::{Code, Diagnostic, Place};

use crate::opaque::record;
use crate::words::{
    address_and_mask, after, end, is_just, keyword, mac, named, number, spells, starts_with_any, whole, word,
};

/// The most that a port can do, by the start of its name. `Ethernet` stands for any speed in virtual switches.
const TOP_SPEEDS: [(&str, u32); 2] = [("FastEthernet", 100), ("GigabitEthernet", 1000)];

/// An interface with no lines of its own. It answers proxy ARP, and a serial line speaks HDLC.
pub fn with_defaults(name: InterfaceName, place: Place) -> Interface {
    let is_kind = |kind: &str| name.as_str().starts_with(kind);
    let link = LinkSettings {
        default_encapsulation: (name.is_port() && (is_kind("Serial") || is_kind("POS"))).then_some(Encapsulation::Hdlc),
        top_megabits: TOP_SPEEDS.iter().find(|(kind, _)| is_kind(kind)).map(|&(_, megabits)| megabits),
        ..LinkSettings::default()
    };
    Interface { has_proxy_arp: true, link, ..Interface::new(name, place) }
}

/// Runs a line. `false` if it is not a command that we model.
pub fn run(interface: &mut Interface, line: &str, place: Place) -> Result<bool, Diagnostic> {
    let negation = after(line, "no");
    let (command, negated) = (negation.unwrap_or(line), negation.is_some());
    link::note(&mut interface.link, command, negated, place);
    if let Some(rest) = after(command, "ip add[ress]") {
        if negated {
            remove_address(interface, rest, place)?
        } else {
            add_address(interface, line, rest, place)?
        }
        interface.is_routed |= interface.switchport.is_none();
        if interface.switchport.is_some() && !negated {
            return Err(Code::Conflict
                .at(place, "a switch port takes no IP address")
                .hint("IOS refuses this: put `no switchport` before it"));
        }
    } else if let Some(rest) = after(command, "ipv6 add[ress]") {
        return run_ipv6_address(interface, rest, negated, place);
    } else if is_just(command, "ipv6 en[able]") {
        interface.has_link_local = !negated;
    } else if let Some(rest) = after(command, "ip access-g[roup]") {
        set_access_group(interface, Family::V4, rest, negated, place)?;
    } else if let Some(rest) = after(command, "ipv6 tr[affic-filter]") {
        set_access_group(interface, Family::V6, rest, negated, place)?;
    } else if is_just(command, "sh[utdown]") {
        interface.shutdown = (!negated).then_some(place);
    } else if let Some(rest) = after(command, "mac-a[ddress]") {
        let bad = || Code::Syntax.at(place, "can't read this MAC address").hint("write it as 0011.2233.4455");
        interface.mac = if negated { None } else { Some(whole(rest, mac).ok_or_else(bad)?) };
    } else if let Some(rest) = after(command, "vrf for[warding]").or(after(command, "ip vrf for[warding]")) {
        let Some(vrf) = whole(rest, opt(word)).filter(|name| name.is_some() || negated) else { return Ok(false) };
        let vrf = if negated { None } else { vrf.map(str::to_owned) };
        // IOS erases the addresses when an interface changes tables.
        if interface.vrf != vrf {
            clear_addresses(interface);
            interface.ipv6.clear();
        }
        interface.vrf = vrf;
    } else if after(command, "ip unn[umbered]").is_some() {
        if !negated {
            clear_addresses(interface);
        }
        interface.has_unstated_address = !negated;
        interface.opaque_lines.retain(|held| after(&held.text, "ip unn[umbered]").is_none());
        if !negated {
            record(interface, place, line, Footprint::State, "a borrowed address");
        }
    } else {
        if is_just(command, "ip prox[y-arp]") {
            interface.has_proxy_arp = !negated;
        }
        note_speed_and_mtu(interface, command, negated);
        return attachment::run(interface, command, negated, place);
    }
    Ok(true)
}

/// These change no fate by themselves, but routing protocols go by them.
fn note_speed_and_mtu(interface: &mut Interface, command: &str, negated: bool) {
    if let Some(rest) = after(command, "spe[ed]") {
        let speeds = whole(rest, preceded(opt(keyword("a[uto]")), many1(number::<u32>)));
        interface.routing_speed = if negated { None } else { speeds.and_then(|speeds| speeds.into_iter().max()) };
    }
    for (phrase, value) in [("mtu", &mut interface.mtu), ("ip mtu", &mut interface.ip_mtu)] {
        if let Some(rest) = after(command, phrase) {
            *value = if negated { None } else { whole(rest, number) };
        }
    }
}

fn run_ipv6_address(interface: &mut Interface, rest: &str, negated: bool, place: Place) -> Result<bool, Diagnostic> {
    let Some((address, kind)) = whole(rest, (opt(word), opt(word))) else { return Ok(false) };
    let is_kind = |name| kind.is_some_and(|kind| spells(kind, name));
    let prefix =
        address.and_then(|text| text.parse::<Ipv6Net>().ok()).filter(|_| kind.is_none() || is_kind("e[ui-64]"));
    match (address, prefix.map(|net| IpNet::V6(if kind.is_some() { net.trunc() } else { net }))) {
        (None, _) if negated => interface.ipv6.clear(),
        (_, Some(prefix)) if negated => drop(interface.ipv6.shift_remove(&prefix)),
        (_, Some(prefix)) => drop(interface.ipv6.insert(prefix, place)),
        (Some(text), _) if text.parse::<Ipv6Addr>().is_ok() && is_kind("l[ink-local]") => {
            interface.has_link_local = !negated;
        }
        (Some(text), _) if !text.contains(':') || kind.is_some() => {
            interface.has_link_local |= !negated;
            return Ok(false);
        }
        _ => return Err(Code::Syntax.at(place, "can't read this IPv6 address").hint("write it as 2001:db8::1/64")),
    }
    Ok(true)
}

fn add_address(interface: &mut Interface, line: &str, rest: &str, place: Place) -> Result<(), Diagnostic> {
    if starts_with_any(rest, "dhcp, nego[tiated], pool") {
        clear_addresses(interface);
        interface.has_unstated_address = true;
        record(interface, place, line, Footprint::Learning, "an address that the router is given");
        return Ok(());
    }
    let (address, is_secondary) = read_address(rest, place)?;
    let is_host = address.addr() != address.network() && address.addr() != address.broadcast();
    if address.prefix_len() == 0 || address.prefix_len() < 31 && !is_host {
        return Err(Code::InvalidValue
            .at(place, format!("{address} is not the address of a host"))
            .hint("IOS refuses it as a bad mask: check the address and the mask"));
    }
    if is_secondary {
        interface.secondaries.insert(address, place);
    } else {
        if interface.has_unstated_address {
            clear_addresses(interface);
        }
        interface.primary = Some((address, place));
    }
    Ok(())
}

fn remove_address(interface: &mut Interface, rest: &str, place: Place) -> Result<(), Diagnostic> {
    if end(rest).is_ok() || is_just(rest, "dhcp") && interface.has_unstated_address {
        clear_addresses(interface);
        return Ok(());
    }
    match read_address(rest, place)? {
        (address, true) => drop(interface.secondaries.shift_remove(&address)),
        (address, false)
            if interface.primary.is_some_and(|(held, _)| held == address) && interface.secondaries.is_empty() =>
        {
            interface.primary = None;
        }
        _ => {
            return Err(Code::InvalidValue
                .at(place, "IOS refuses to remove this address")
                .hint("name the primary address as it is set, after removing any secondary ones"));
        }
    }
    Ok(())
}

fn set_access_group(
    interface: &mut Interface,
    family: Family,
    rest: &str,
    negated: bool,
    place: Place,
) -> Result<(), Diagnostic> {
    let direction = || named(&[("i[n]", Direction::In), ("o[ut]", Direction::Out)]);
    let parsed = whole(rest, (word.map(Some), direction()))
        .or_else(|| whole(rest, direction()).filter(|_| negated).map(|direction| (None, direction)));
    let Some((name, direction)) = parsed else {
        return Err(Code::Syntax
            .at(place, "can't read which list this applies")
            .hint("it takes the name of a list, then `in` or `out`"));
    };
    let group = &mut interface.access_groups[family as usize][direction as usize];
    if negated && name.zip(group.as_ref()).is_some_and(|(name, (held, _))| name != held) {
        return Err(Code::Conflict
            .at(place, "this removes a list other than the one that is applied")
            .hint("releases differ on what that does: name the list that is applied"));
    }
    *group = if negated { None } else { name.map(|name| (name.to_owned(), place)) };
    Ok(())
}

fn read_address(text: &str, place: Place) -> Result<(IpNet, bool), Diagnostic> {
    whole(text, (address_and_mask, opt(keyword("sec[ondary]")).map(|word| word.is_some()))).ok_or_else(|| {
        Code::Syntax
            .at(place, "can't read this address and mask")
            .hint("write `ip address 10.0.0.1 255.255.255.0`; a mask has no gaps")
    })
}

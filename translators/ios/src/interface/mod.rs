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
use samefate_syntax::Statement;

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
pub fn run(interface: &mut Interface, typed: &str, place: Place) -> Result<bool, Diagnostic> {
    let line = Statement::new(typed, place);
    link::note(&mut interface.link, line);
    if let Some(rest) = line.after("ip add[ress]") {
        match line.is_negated {
            true => remove_address(interface, rest.text, line.place)?,
            false => add_address(interface, typed, rest.text, line.place)?,
        }
        interface.is_routed |= interface.switchport.is_none();
        if interface.switchport.is_some() && !line.is_negated {
            return Err(Code::Conflict
                .at(line.place, "a switch port takes no IP address")
                .hint("IOS refuses this: put `no switchport` before it"));
        }
    } else if let Some(rest) = line.after("ipv6 add[ress]") {
        return run_ipv6_address(interface, rest);
    } else if line.is_just("ipv6 en[able]") {
        interface.has_link_local = !line.is_negated;
    } else if let Some(rest) = line.after("ip access-g[roup]") {
        set_access_group(interface, Family::V4, rest)?;
    } else if let Some(rest) = line.after("ipv6 tr[affic-filter]") {
        set_access_group(interface, Family::V6, rest)?;
    } else if line.is_just("sh[utdown]") {
        interface.shutdown = line.stating(line.place);
    } else if let Some(rest) = line.after("mac-a[ddress]") {
        let bad = || Code::Syntax.at(line.place, "can't read this MAC address").hint("write it as 0011.2233.4455");
        interface.mac = if line.is_negated { None } else { Some(whole(rest.text, mac).ok_or_else(bad)?) };
    } else if let Some(rest) = line.after("vrf for[warding]").or(line.after("ip vrf for[warding]")) {
        if whole(rest.text, word).is_none() && !(line.is_negated && rest.is_bare()) {
            return Ok(false);
        }
        let vrf = rest.read(word).map(str::to_owned);
        // IOS erases the addresses when an interface changes tables.
        if interface.vrf != vrf {
            clear_addresses(interface);
            interface.ipv6.clear();
        }
        interface.vrf = vrf;
    } else if line.after("ip unn[umbered]").is_some() {
        interface.opaque_lines.retain(|held| after(&held.text, "ip unn[umbered]").is_none());
        if !line.is_negated {
            clear_addresses(interface);
            record(interface, line.place, typed, Footprint::State, "a borrowed address");
        }
        interface.has_unstated_address = !line.is_negated;
    } else {
        interface.has_proxy_arp = line.switch("ip prox[y-arp]").unwrap_or(interface.has_proxy_arp);
        note_speed_and_mtu(interface, line);
        return attachment::run(interface, line);
    }
    Ok(true)
}

/// These change no fate by themselves, but routing protocols go by them.
fn note_speed_and_mtu(interface: &mut Interface, line: Statement) {
    if let Some(rest) = line.after("spe[ed]") {
        let speeds = rest.read(preceded(opt(keyword("a[uto]")), many1(number::<u32>)));
        interface.routing_speed = speeds.and_then(|speeds| speeds.into_iter().max());
    }
    for (phrase, value) in [("mtu", &mut interface.mtu), ("ip mtu", &mut interface.ip_mtu)] {
        *value = line.after(phrase).map_or(*value, |rest| rest.read(number));
    }
}

fn run_ipv6_address(interface: &mut Interface, line: Statement) -> Result<bool, Diagnostic> {
    let Some((address, kind)) = whole(line.text, (opt(word), opt(word))) else { return Ok(false) };
    let place = line.place;
    let is_kind = |name| kind.is_some_and(|kind| spells(kind, name));
    let prefix =
        address.and_then(|text| text.parse::<Ipv6Net>().ok()).filter(|_| kind.is_none() || is_kind("e[ui-64]"));
    match (address, prefix.map(|net| IpNet::V6(if kind.is_some() { net.trunc() } else { net }))) {
        (None, _) if line.is_negated => interface.ipv6.clear(),
        (_, Some(prefix)) if line.is_negated => drop(interface.ipv6.shift_remove(&prefix)),
        (_, Some(prefix)) => drop(interface.ipv6.insert(prefix, place)),
        (Some(text), _) if text.parse::<Ipv6Addr>().is_ok() && is_kind("l[ink-local]") => {
            interface.has_link_local = !line.is_negated;
        }
        (Some(text), _) if !text.contains(':') || kind.is_some() => {
            interface.has_link_local |= !line.is_negated;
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

fn set_access_group(interface: &mut Interface, family: Family, line: Statement) -> Result<(), Diagnostic> {
    let direction = || named(&[("i[n]", Direction::In), ("o[ut]", Direction::Out)]);
    let parsed = whole(line.text, (word.map(Some), direction()))
        .or_else(|| whole(line.text, direction()).filter(|_| line.is_negated).map(|direction| (None, direction)));
    let Some((name, direction)) = parsed else {
        return Err(Code::Syntax
            .at(line.place, "can't read which list this applies")
            .hint("it takes the name of a list, then `in` or `out`"));
    };
    let group = &mut interface.access_groups[family as usize][direction as usize];
    if line.is_negated && name.zip(group.as_ref()).is_some_and(|(name, (held, _))| name != held) {
        return Err(Code::Conflict
            .at(line.place, "this removes a list other than the one that is applied")
            .hint("releases differ on what that does: name the list that is applied"));
    }
    *group = name.and_then(|name| line.stating((name.to_owned(), line.place)));
    Ok(())
}

fn read_address(text: &str, place: Place) -> Result<(IpNet, bool), Diagnostic> {
    whole(text, (address_and_mask, opt(keyword("sec[ondary]")).map(|word| word.is_some()))).ok_or_else(|| {
        Code::Syntax
            .at(place, "can't read this address and mask")
            .hint("write `ip address 10.0.0.1 255.255.255.0`; a mask has no gaps")
    })
}

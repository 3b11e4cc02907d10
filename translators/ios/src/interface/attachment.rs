//! The commands that say how an interface meets the wire: tags, bundles, switching and tunnel ends.

use nom::combinator::opt;
use samefate_device::interface::{GatewayProtocol, Interface, Tag, TunnelSource, VLAN_IDS};
use samefate_device::interface_name::InterfaceName;
use samefate_device::link::{BundleMode, Bundling, Stated};
use samefate_hsa::{Code, Diagnostic, Place};

use super::link::BUNDLE_MODES;
use super::{gateway, switchport};
use crate::interface_name;
use crate::interface_name::read_name;
use crate::words::{address, after, end, is_just, keyword, named, number, whole};

/// Runs a command, without its `no`. `false` if it is not one that we model, or not in full.
pub(super) fn run(interface: &mut Interface, command: &str, negated: bool, place: Place) -> Result<bool, Diagnostic> {
    if let Some(rest) = after(command, "sw[itchport]") {
        return run_switchport(interface, rest, negated, place);
    } else if let Some(rest) = after(command, "enc[apsulation] d[ot1q]") {
        return set_tag(interface, rest, negated, place);
    } else if is_just(command, "enc[apsulation] ppp") || is_just(command, "enc[apsulation] hdlc") {
        return Ok(interface.serial_encapsulation().is_some());
    } else if let Some(rest) = after(command, "channel-g[roup]") {
        return Ok(set_bundle(interface, rest, negated, place));
    } else if let Some(rest) = after(command, "standb[y]") {
        return Ok(gateway::run(&mut interface.gateways, GatewayProtocol::Hsrp, rest, negated, place));
    } else if let Some(rest) = after(command, "vrrp") {
        return Ok(gateway::run(&mut interface.gateways, GatewayProtocol::Vrrp, rest, negated, place));
    } else if let Some(rest) = after(command, "tun[nel] so[urce]") {
        let named =
            || whole(rest, interface_name::name).filter(InterfaceName::is_standard).map(TunnelSource::Interface);
        interface.tunnel_source =
            if negated { None } else { whole(rest, address).map(TunnelSource::Address).or_else(named) };
        return Ok(negated || interface.tunnel_source.is_some());
    } else if let Some(rest) = after(command, "tun[nel] dest[ination]") {
        interface.tunnel_destination =
            if negated { None } else { whole(rest, address).map(|address| (address, place)) };
        return Ok(negated || interface.tunnel_destination.is_some());
    } else if is_just(command, "autostate") {
        interface.follows_ports = !negated;
        return Ok(true);
    }
    Ok(false)
}

fn run_switchport(interface: &mut Interface, rest: &str, negated: bool, place: Place) -> Result<bool, Diagnostic> {
    if negated && end(rest).is_ok() {
        (interface.is_routed, interface.switchport) = (true, None);
        interface.opaque_lines.retain(|line| after(&line.text, "sw[itchport]").is_none());
        return Ok(true);
    }
    if end(rest).is_ok() {
        clear_addresses(interface);
    } else if interface.runs_ip() {
        return Err(Code::Conflict
            .at(place, "this port has an IP address, so it is no switch port")
            .hint("IOS refuses the command: put a bare `switchport` before it"));
    }
    interface.is_routed = false;
    switchport::run(interface.switchport.get_or_insert_with(switchport::with_defaults), rest, negated, place)
}

fn set_bundle(interface: &mut Interface, rest: &str, negated: bool, place: Place) -> bool {
    let mode = (keyword("m[ode]"), named(BUNDLE_MODES), opt(keyword("non[-silent]")));
    let parsed = if negated { None } else { whole(rest, (number::<u16>, opt(mode))) };
    interface.bundle = parsed.map(|(group, _)| (read_name(&format!("Po{group}")), place));
    interface.link.bundling = parsed.map(|(group, mode)| {
        Stated::new(Bundling { group, mode: mode.map_or(BundleMode::On, |(_, mode, _)| mode) }, place)
    });
    interface.link.is_non_silent = matches!(parsed, Some((_, Some((_, _, Some(_))))));
    negated || parsed.is_some()
}

fn set_tag(interface: &mut Interface, rest: &str, negated: bool, place: Place) -> Result<bool, Diagnostic> {
    let parsed = whole(rest, (number::<u16>, opt(keyword("n[ative]"))));
    if !negated && (end(rest).is_ok() || parsed.is_some_and(|(vlan, _)| !VLAN_IDS.contains(&vlan))) {
        return Err(Code::Syntax.at(place, "can't read this VLAN").hint("give a number from 1 to 4094"));
    }
    let parsed = parsed.filter(|_| !negated && interface.name.is_ethernet_subinterface());
    // IOS makes VLAN 1 the native one without being told.
    interface.tag = parsed.map(|(vlan, native)| Tag { vlan, is_native: native.is_some() || vlan == 1, place });
    Ok(negated || interface.tag.is_some())
}

pub(super) fn clear_addresses(interface: &mut Interface) {
    (interface.primary, interface.has_unstated_address) = (None, false);
    interface.secondaries.clear();
    interface.opaque_lines.retain(|line| after(&line.text, "ip add[ress]").is_none());
}

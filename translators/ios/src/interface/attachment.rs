//! The commands that say how an interface meets the wire: tags, bundles, switching and tunnel ends.

use nom::combinator::opt;
use samefate_device::interface::{GatewayProtocol, Interface, Tag, TunnelSource, VLAN_IDS};
use samefate_device::interface_name::InterfaceName;
use samefate_device::link::{BundleMode, Bundling, Stated};
use samefate_hsa::{Code, Diagnostic};
use samefate_syntax::Statement;

use super::link::BUNDLE_MODES;
use super::{gateway, switchport};
use crate::interface_name;
use crate::interface_name::read_name;
use crate::words::{address, after, keyword, named, number};

/// Runs a command. `false` if it is not one that we model, or not in full.
pub(super) fn run(interface: &mut Interface, line: Statement) -> Result<bool, Diagnostic> {
    Ok(if let Some(rest) = line.after("sw[itchport]") {
        run_switchport(interface, rest)?
    } else if let Some(rest) = line.after("enc[apsulation] d[ot1q]") {
        set_tag(interface, rest)?
    } else if line.is_just("enc[apsulation] ppp") || line.is_just("enc[apsulation] hdlc") {
        interface.serial_encapsulation().is_some()
    } else if let Some(rest) = line.after("channel-g[roup]") {
        set_bundle(interface, rest)
    } else if let Some(rest) = line.after("standb[y]") {
        gateway::run(&mut interface.gateways, GatewayProtocol::Hsrp, rest)
    } else if let Some(rest) = line.after("vrrp") {
        gateway::run(&mut interface.gateways, GatewayProtocol::Vrrp, rest)
    } else if let Some(rest) = line.after("glbp") {
        gateway::run(&mut interface.gateways, GatewayProtocol::Glbp, rest)
    } else if let Some(rest) = line.after("tun[nel] so[urce]") {
        let named = || rest.read(interface_name::name).filter(InterfaceName::is_standard).map(TunnelSource::Interface);
        interface.tunnel_source = rest.read(address).map(TunnelSource::Address).or_else(named);
        line.is_negated || interface.tunnel_source.is_some()
    } else if let Some(rest) = line.after("tun[nel] dest[ination]") {
        interface.tunnel_destination = rest.read(address).map(|address| (address, line.place));
        line.is_negated || interface.tunnel_destination.is_some()
    } else if let Some(is_on) = line.switch("autostate") {
        interface.follows_ports = is_on;
        true
    } else {
        false
    })
}

fn run_switchport(interface: &mut Interface, line: Statement) -> Result<bool, Diagnostic> {
    if line.is_negated && line.is_bare() {
        (interface.is_routed, interface.switchport) = (true, None);
        interface.opaque_lines.retain(|held| after(&held.text, "sw[itchport]").is_none());
        return Ok(true);
    }
    if line.is_bare() {
        clear_addresses(interface);
    } else if interface.runs_ip() {
        return Err(Code::Conflict
            .at(line.place, "this port has an IP address, so it is no switch port")
            .hint("IOS refuses the command: put a bare `switchport` before it"));
    }
    interface.is_routed = false;
    switchport::run(interface.switchport.get_or_insert_with(switchport::with_defaults), line)
}

fn set_bundle(interface: &mut Interface, line: Statement) -> bool {
    let mode = (keyword("m[ode]"), named(BUNDLE_MODES), opt(keyword("non[-silent]")));
    let parsed = line.read((number::<u16>, opt(mode)));
    interface.bundle = parsed.map(|(group, _)| (read_name(&format!("Po{group}")), line.place));
    interface.link.bundling = parsed.map(|(group, mode)| {
        Stated::new(Bundling { group, mode: mode.map_or(BundleMode::On, |(_, mode, _)| mode) }, line.place)
    });
    interface.link.is_non_silent = matches!(parsed, Some((_, Some((_, _, Some(_))))));
    line.is_negated || parsed.is_some()
}

fn set_tag(interface: &mut Interface, line: Statement) -> Result<bool, Diagnostic> {
    let parsed = line.read((number::<u16>, opt(keyword("n[ative]"))));
    if !line.is_negated && line.is_bare() || parsed.is_some_and(|(vlan, _)| !VLAN_IDS.contains(&vlan)) {
        return Err(switchport::bad_vlan(line.place));
    }
    let (parsed, place) = (parsed.filter(|_| interface.name.is_ethernet_subinterface()), line.place);
    // IOS makes VLAN 1 the native one without being told.
    interface.tag = parsed.map(|(vlan, native)| Tag { vlan, is_native: native.is_some() || vlan == 1, place });
    Ok(line.is_negated || interface.tag.is_some())
}

pub(super) fn clear_addresses(interface: &mut Interface) {
    (interface.primary, interface.has_unstated_address) = (None, false);
    interface.secondaries.clear();
    interface.opaque_lines.retain(|line| after(&line.text, "ip add[ress]").is_none());
}

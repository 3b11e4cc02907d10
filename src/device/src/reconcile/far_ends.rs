//! Changes that alter no fate at the router itself, but that the far end of a link must suit.

use std::sync::Arc;

use samefate_hsa::{Opaque, Place};

use super::pairs::{Pairs, interfaces};
use crate::device::{Device, doubt};
use crate::interface::Interface;
use crate::interface_name::Medium;
use crate::link::{Stated, TrunkMode};
use crate::routing::Family;

/// In `pairs`, BEFORE's name is first.
pub fn changes(before: &Device, after: &Device, pairs: &Pairs) -> Vec<Opaque> {
    let devices = [before, after];
    let mut doubts = Vec::new();
    for sides @ [old, new] in interfaces(before, after, pairs) {
        if !(before.config.is_up(old) && after.config.is_up(new)) {
            continue;
        }
        // A network compares the two ends of a cable itself.
        let is_checked = before.is_checked(&old.name) && after.is_checked(&new.name);
        if new.name.is_port() && !is_checked {
            for (setting, place) in link_settings(sides).into_iter().chain(trunking(devices, sides)) {
                let why = format!("the {setting} of {} changed, and the far end must suit it", new.name);
                doubts.push(doubt(&why, place));
            }
        }
        if let [Some(place), None] | [None, Some(place)] = sides.map(|side| side.link.tunnel.protection) {
            doubts.push(doubt(
                &format!("only one side protects {} with IPsec, so its outer packets differ", new.name),
                place,
            ));
        }
        doubts.extend(proxy_arp(devices, sides, is_checked));
        if old.runs_ip() && new.runs_ip() && old.gateways.renumbers(&new.gateways) {
            let name = &new.name;
            let why =
                format!("an HSRP or VRRP group of {name} changed its number or version, which its peers must share");
            doubts.push(doubt(&why, new.place));
        }
    }
    doubts
}

/// A router's computed routes drop what its tunnel loses. So they account for the settings that the ends must share, if
/// the network knows all far ends of each tunnel that is up on both sides.
pub fn note_checked_tunnels(before: &mut Device, after: &mut Device, pairs: &Pairs) {
    let is_shown = |device: &Device, tunnel: &Interface| {
        device.is_checked(&tunnel.name) && device.computed_for(&tunnel.table(Family::V4)).is_some()
    };
    let is_live = |[old, new]: &[&Interface; 2]| new.is_tunnel() && before.config.is_up(old) && after.config.is_up(new);
    let are_shown = interfaces(before, after, pairs)
        .filter(is_live)
        .all(|[old, new]| is_shown(before, old) && is_shown(after, new));
    if are_shown && before.cabling.is_some() && after.cabling.is_some() {
        for device in [before, after] {
            device.comparison.checked_tunnel_lines =
                device.vendor_model.tunnel_lines(&device.config).into_iter().collect();
        }
    }
}

/// The line of a setting that differs, after the change if it is there.
fn changed<T: PartialEq>([old, new]: [Option<Stated<T>>; 2]) -> Option<Place> {
    if old == new { None } else { new.or(old)?.source.place }
}

fn link_settings(sides: [&Interface; 2]) -> Vec<(&'static str, Place)> {
    let bundling = |port: &Interface| {
        port.link.bundling.map(|stated| Stated::new((stated.value.mode, port.link.is_non_silent), stated.source))
    };
    let encapsulations = sides.map(Interface::serial_encapsulation);
    let settings = [
        ("encapsulation", changed(encapsulations).filter(|_| encapsulations.iter().all(Option::is_some))),
        ("bundling mode", changed(sides.map(bundling))),
    ];
    settings.into_iter().filter_map(|(setting, place)| Some((setting, place?))).collect()
}

fn trunking(devices: [&Device; 2], sides: [&Interface; 2]) -> Option<(&'static str, Place)> {
    let [old, new] = [0, 1].map(|side| {
        let config = &devices[side].config;
        config.switchport_of(config.logical_port(sides[side])).map(|switchport| (switchport, sides[side].place))
    });
    let ports = [old?, new?];
    let modes = ports.each_ref().map(|(switchport, heading)| switchport.mode(*heading));
    let [old, new] = modes.map(|mode| mode.value);
    // Between a trunk and another mode, the VLANs differ too, and that is reported as a difference.
    if old != new && (new.is_dynamic() && old != TrunkMode::Trunk || old.is_dynamic() && new == TrunkMode::Access) {
        return Some(("trunking mode", modes[1].source.place?));
    }
    // An access port forms no trunk, with or without DTP.
    let silences = ports.each_ref().map(|(switchport, _)| switchport.nonegotiate.map(|place| Stated::new((), place)));
    let encapsulations = ports.each_ref().map(|(switchport, _)| switchport.dot1q.map(|place| Stated::new((), place)));
    match new {
        _ if old != new => None,
        TrunkMode::Access => None,
        TrunkMode::Trunk => Some(("use of DTP", changed(silences)?)),
        _ => Some(("trunk encapsulation", changed(encapsulations).or(changed(silences))?)),
    }
}

/// Hosts with no gateway or too wide a mask rest on proxy ARP, and so do routes that name only an interface.
fn proxy_arp(devices: [&Device; 2], sides: [&Interface; 2], is_checked: bool) -> Option<Opaque> {
    let [old, new] = [0, 1].map(|side| {
        let (config, interface) = (&devices[side].config, sides[side]);
        let is_on = interface.has_proxy_arp && !config.refuses_proxy_arp;
        (is_on, is_on && interface.link.local_proxy_arp.is_some())
    });
    let [_, interface] = sides;
    let carrier = interface.name.carrier();
    let uses_arp = matches!(carrier.medium(), Medium::Ethernet | Medium::Bundle | Medium::Vlan | Medium::Bridged);
    let routes = devices.iter().all(|device| device.config.routing_off().is_none());
    // The routes of a lone neighbour that was read are looked at by the network.
    let has_hosts = !is_checked || interface.subnets().iter().any(|subnet| subnet.prefix_len() < 30);
    if old == new || !(uses_arp && routes && has_hosts && sides.iter().all(|side| side.runs_ip())) {
        return None;
    }
    let line = |side: &Interface| if old.0 == new.0 { side.link.local_proxy_arp } else { side.link.proxy_arp_line };
    let why = format!("proxy ARP changed on {}, and hosts or neighbours may rest on it", interface.name);
    Some(doubt(&why, sides.into_iter().rev().find_map(line).unwrap_or(interface.place)))
}

/// A router routes unless told not to, and many switches only if told to. Where one side is a switch that doesn't show
/// its platform, both are taken to route.
pub fn routing_switch(before: &mut Device, after: &mut Device) -> Option<Opaque> {
    let is_unknown = |device: &Device| {
        let config = &device.config;
        config.can_switch && config.ip_routing.is_none() && config.platform.needs_routing_enabled.is_none()
    };
    let known = match (is_unknown(before), is_unknown(after)) {
        (true, false) => after,
        (false, true) => before,
        _ => return None,
    };
    let command = known.config.conventions.commands.enable_routing;
    if let Some(place) = known.config.ip_routing {
        return Some(doubt(&format!("only one side has {command}, and a switch may not route without it"), place));
    }
    let place = known.config.routing_off()?;
    let config = Arc::make_mut(&mut known.config);
    config.platform.needs_routing_enabled = None;
    let could_route = config.live_interfaces().filter(|interface| interface.runs_ip()).count() > 1;
    could_route.then(|| doubt(&format!("only one side shows a platform that doesn't route without {command}"), place))
}

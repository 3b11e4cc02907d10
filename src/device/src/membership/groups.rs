//! A router's gateway groups and switch ports, as their elections see them.

use crate::config::rows_of;
use crate::device::Device;
use crate::device::fingerprints::Fingerprints;
use crate::interface::{Interface, TrackedObject};
use crate::interface_name::{InterfaceName, Medium};
use crate::link::{Candidacy, Group, LinkTerms, Stated, Track, Tracked};

/// A router whose own address is the shared one always wins.
const OWNER_PRIORITY: u8 = 255;

pub(super) fn groups(device: &Device, interface: &Interface) -> Vec<Group> {
    let gateways = &interface.gateways;
    let groups = gateways.groups.iter().filter(|_| interface.runs_ip()).filter_map(|(&key, group)| {
        let (address, place) = group.primary?;
        let track = |(object, decrement): &(TrackedObject, Option<u8>)| Track {
            object: tracked(device, object),
            decrement: *decrement,
        };
        let mut candidacy = Candidacy { tracks: group.tracks.iter().map(track).collect(), ..group.candidacy.clone() };
        if interface.addresses().any(|(own, _)| own.addr() == address) {
            (candidacy.priority, candidacy.preempts, candidacy.tracks) = (OWNER_PRIORITY, true, vec![]);
        }
        Some(Group {
            id: gateways.id(key),
            address: Stated::new(address, place),
            secondaries: group.secondaries.keys().copied().collect(),
            mac: gateways.mac(key),
            candidacy,
            captured: device.captured_role(interface, address),
        })
    });
    groups.collect()
}

fn tracked(device: &Device, object: &TrackedObject) -> Tracked {
    let unknown =
        |name: String, words: &str| Tracked::Unknown { name, digest: Fingerprints::new(device).of_names(words) };
    match object {
        TrackedObject::Numbered(number) => unknown(format!("track {number}"), &number.to_string()),
        TrackedObject::Interface(name) => {
            carrying_ports(device, name).unwrap_or_else(|| unknown(name.to_string(), name.as_str()))
        }
    }
}

/// Returns `None` for an interface whose state doesn't follow from that of links.
fn carrying_ports(device: &Device, name: &InterfaceName) -> Option<Tracked> {
    let config = &device.config;
    let interface = config.interfaces.get(name)?;
    let carriers: Vec<&Interface> = match name.carrier().medium() {
        _ if !config.is_up(interface) => vec![],
        Medium::Loopback => return Some(Tracked::AlwaysUp),
        Medium::Vlan if !interface.follows_ports => return Some(Tracked::AlwaysUp),
        Medium::Vlan => {
            let vlan = name.vlan()?;
            config.switch_ports().filter(|(_, own)| own.vlans().contains(vlan)).map(|(port, _)| port).collect()
        }
        Medium::Ethernet | Medium::Bundle => vec![config.interfaces.get(name.carrier())?],
        Medium::PointToPoint if interface.link.default_encapsulation.is_some() => vec![interface],
        _ => return None,
    };
    let ports = carriers.into_iter().flat_map(|carrier| config.members(carrier));
    Some(Tracked::Ports(ports.map(|port| port.name.to_string()).collect()))
}

/// A port's terms, with what captured output says of its spanning tree.
pub(super) fn terms(device: &Device, port: &Interface) -> LinkTerms {
    let mut terms = device.config.link_terms(port);
    if let Some(switching) = terms.switching.as_mut().filter(|_| device.tables.blocked.is_some()) {
        let name = &device.config.logical_port(port).name;
        let rows = rows_of(&device.tables.blocked).filter(|row| row.port == *name);
        switching.tree.captured = Some(rows.map(|row| row.vlan).collect());
    }
    terms
}

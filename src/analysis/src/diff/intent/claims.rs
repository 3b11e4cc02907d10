//! Turns the intended changes into claims for the engine, by finding their ports in the two pipelines of a comparison.

use itertools::Itertools;
use samefate_hsa::Becomes::{Dropped, Forwarded};
use samefate_hsa::{Claim, Field, Gate, Pipeline, PortId, PortInfo, Side};

use super::file::{Becomes, Change, Intent};
use crate::device::{find_port, unlisted_port};
use crate::diff::subject::SubjectKind;
use crate::error::{Code, Error, name_hint};
use crate::translators::same_interface;

/// The changes that apply to one comparison.
#[derive(Default)]
pub(in crate::diff) struct Claims<'a> {
    pub claims: Vec<Claim>,
    /// For each claim, the index and the name of its change.
    pub changes: Vec<usize>,
    pub names: Vec<&'a str>,
    /// Each name in a change's `at` that was found here, as the change and the name's index.
    pub found: Vec<(usize, usize)>,
}

/// One device's part of a pipeline.
struct Part<'a> {
    side: Side,
    pipeline: &'a Pipeline,
    /// What the device is called on either side.
    names: Vec<&'a str>,
    /// What goes before its ports' names. It is empty unless the pipeline is a whole network.
    prefix: String,
}

/// `devices` are the names on each side: one, or end to end all of them.
pub(in crate::diff) fn claims<'a>(
    intent: &'a Intent,
    pipelines: [&Pipeline; 2],
    devices: &[Vec<&str>; 2],
    subject: SubjectKind,
) -> Result<Claims<'a>, Error> {
    let is_network = subject == SubjectKind::Network;
    let parts = Side::BOTH.map(|side| {
        let part = |&name| Part {
            side,
            pipeline: pipelines[side.index()],
            names: if is_network { vec![name] } else { devices.concat() },
            prefix: if is_network { format!("{name}:") } else { String::new() },
        };
        devices[side.index()].iter().map(part).collect_vec()
    });
    let mut all = Claims::default();
    for (index, change) in intent.changes.iter().enumerate() {
        let (mut gates, mut is_everywhere) = (Vec::new(), change.at.is_empty());
        for (nth, name) in change.at.iter().enumerate() {
            let found = entrances(&parts, name);
            let is_device = found.is_empty() && !is_network && parts.iter().flatten().any(|part| part.is_called(name));
            all.found.extend((is_device || !found.is_empty()).then_some((index, nth)));
            is_everywhere |= is_device;
            gates.extend(found);
        }
        if gates.is_empty() && !is_everywhere {
            continue;
        }
        let becomes = match &change.becomes {
            None => None,
            Some(Becomes::Drop) => Some(Dropped),
            Some(Becomes::Forward) => Some(Forwarded(None)),
            Some(Becomes::ForwardTo(port)) => Some(Forwarded(Some(exits(intent, index, port, &parts[1])?))),
        };
        if is_everywhere && subject == SubjectKind::Lists {
            // The last port is where permitted packets leave.
            let lists = |part: &Part| part.ports().map(|(gate, _)| (part.side, gate)).collect_vec();
            gates = parts.iter().flatten().flat_map(|part| lists(part).into_iter().dropping_back(1)).collect();
            is_everywhere = false;
        }
        let packets = change.packets.iter().map(|(_, packets)| packets.clone()).collect();
        let bridged = if is_everywhere { vec![] } else { bridged(change, pipelines, &gates) };
        all.claims.push(Claim { at: gates, is_everywhere, packets, bridged, becomes, kinds: change.only.clone() });
        all.changes.push(index);
        all.names.push(&change.name);
    }
    Ok(all)
}

/// The ways out that `forward to NAME` stands for.
fn exits(intent: &Intent, change: usize, name: &str, parts: &[Part]) -> Result<Vec<Gate>, Error> {
    let gates = parts.iter().flat_map(|part| part.gates(name)).collect_vec();
    if !gates.is_empty() {
        return Ok(gates);
    }
    let ports = parts.iter().take(1).flat_map(|part| part.pipeline.ports()).map(|(_, port)| port.info.name.as_str());
    let (owner, is_network) = match parts {
        [Part { names, prefix, .. }] if prefix.is_empty() => (names.last().copied().unwrap_or_default(), false),
        _ => ("the network's edge", true),
    };
    let more = if !is_network && name.contains(':') { ". For another device's port, add --end-to-end" } else { "" };
    let message = format!("after the change, {owner} has no port {name}");
    Err(intent.error(Code::UndefinedName, change, "becomes", message).hint(name_hint(name, ports) + more))
}

/// A port goes by the first side's name, as in reports. A routed interface may have moved, so it counts on both sides.
fn entrances([before, after]: &[Vec<Part>; 2], name: &str) -> Vec<(Side, Gate)> {
    let had_it = |new: &Part| before.iter().any(|old| old.prefix == new.prefix && !old.gates(name).is_empty());
    let mut found = Vec::new();
    for part in before.iter().chain(after) {
        let counts = |gate: &Gate| part.side == Side::Before || gate.vlan.is_some() || !had_it(part);
        found.extend(part.gates(name).into_iter().filter(counts).map(|gate| (part.side, gate)));
        // In a network, the name of a device stands for all its edge ports.
        if !part.prefix.is_empty() && part.is_called(name) {
            found.extend(part.ports().filter(|(_, port)| !port.control).map(|(gate, _)| (part.side, gate)));
        }
    }
    found
}

/// The ways to the SVIs that a change names, each with the SVI's MAC. There are none if the change is about other
/// MACs, and none on a port that it also names as a whole.
fn bridged(change: &Change, pipelines: [&Pipeline; 2], gates: &[(Side, Gate)]) -> Vec<(Gate, u64)> {
    let mut names_mac = false;
    for (_, packets) in &change.packets {
        packets.visit_tests(&mut |test| names_mac |= test.field() == Field::ETH_DST);
    }
    let is_svi = |name: &str| name.rsplit(':').next().is_some_and(|own| own.starts_with("Vlan"));
    let svis = pipelines[1].interfaces().iter().filter(|interface| !names_mac && is_svi(&interface.name));
    let ways = svis.flat_map(|svi| svi.attachments.iter().map(|attachment| (attached(attachment), svi.mac)));
    let port_name = |side: Side, gate: Gate| pipelines[side.index()].port_name(gate.port);
    let whole =
        gates.iter().filter(|(_, gate)| gate.vlan.is_none()).map(|&(side, gate)| port_name(side, gate)).collect_vec();
    ways.filter(|&(gate, _)| gates.contains(&(Side::After, gate)) && !whole.contains(&port_name(Side::After, gate)))
        .collect()
}

/// The gate of a routed interface on one of its ports. VLAN 0 stands for the untagged frames.
fn attached(&(port, tag): &(PortId, Option<u16>)) -> Gate {
    Gate { port, vlan: tag.or(Some(0)) }
}

impl Part<'_> {
    fn is_called(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.eq_ignore_ascii_case(name.trim()))
    }

    fn ports(&self) -> impl Iterator<Item = (Gate, PortInfo)> {
        self.pipeline.ports().filter_map(|(id, port)| {
            let name = port.info.name.strip_prefix(&self.prefix)?.into();
            Some((Gate { port: id, vlan: None }, PortInfo { name, ..port.info.clone() }))
        })
    }

    /// The gates of a `[DEVICE:]PORT`, where the port may be a subinterface or an SVI, or hold a colon itself.
    fn gates(&self, name: &str) -> Vec<Gate> {
        let name =
            name.split_once(':').filter(|(owner, _)| self.is_called(owner)).map_or(name, |(_, port)| port).trim();
        let (gates, ports): (Vec<_>, Vec<_>) = self.ports().unzip();
        let listed = find_port(&ports, name).and_then(|index| gates.get(index).copied());
        if let Some(gate) = listed.or_else(|| Some(Gate { port: unlisted_port(self.pipeline, name)?, vlan: None })) {
            return vec![gate];
        }
        let is_named = |own: &str| own.strip_prefix(&self.prefix).is_some_and(|own| same_interface(own, name));
        let routed = self.pipeline.interfaces().iter().filter(|interface| is_named(&interface.name));
        routed.flat_map(|interface| &interface.attachments).map(attached).collect()
    }
}

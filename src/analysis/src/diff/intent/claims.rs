//! Finds the ports that the changes name, in the two pipelines of one comparison.

use itertools::Itertools;
use samefate_hsa::{Claim, Field, Gate, Pipeline, PortInfo, Side};

use super::{Becomes, Change, Intent};
use crate::device::{NamedDevice, find_port, unlisted_port};
use crate::error::{Error, name_hint};

/// The changes that apply to one comparison.
#[derive(Default)]
pub(in crate::diff) struct Claims {
    pub claims: Vec<Claim>,
    /// Each claim's place among the changes.
    pub changes: Vec<usize>,
    /// The places of each change, and of each name in its `at`, that was found here.
    pub found: Vec<(usize, usize)>,
}

/// What the pipelines of a comparison stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::diff) enum Subject {
    Device,
    Network,
    /// Each access list is a port.
    Lists,
}

/// One device's part of a pipeline.
struct Part<'a> {
    side: Side,
    pipeline: &'a Pipeline,
    /// What it is called on either side.
    names: Vec<&'a str>,
    /// Goes before its ports' names, if the pipeline is a whole network.
    prefix: String,
}

impl Intent {
    /// `devices` are those of each side: one, or end to end all of them.
    pub fn claims(
        &self,
        pipelines: [&Pipeline; 2],
        devices: [Vec<&str>; 2],
        subject: Subject,
    ) -> Result<Claims, Error> {
        let is_whole = subject == Subject::Network;
        let parts = Side::BOTH.map(|side| {
            let part = |&name| Part {
                side,
                pipeline: pipelines[side.index()],
                names: if is_whole { vec![name] } else { devices.concat() },
                prefix: if is_whole { format!("{name}:") } else { String::new() },
            };
            devices[side.index()].iter().map(part).collect_vec()
        });
        let mut all = Claims::default();
        for (index, change) in self.changes.iter().enumerate() {
            let (mut gates, mut is_everywhere) = (Vec::new(), change.at.is_empty());
            for (nth, name) in change.at.iter().enumerate() {
                let found = entrances(&parts, name);
                let is_device = found.is_empty() && !is_whole && parts.iter().flatten().any(|it| it.is_called(name));
                all.found.extend((is_device || !found.is_empty()).then_some((index, nth)));
                is_everywhere |= is_device;
                gates.extend(found);
            }
            if gates.is_empty() && !is_everywhere {
                continue;
            }
            let becomes = change.becomes.as_ref().map(|becomes| match becomes {
                Becomes::Drop => Ok(samefate_hsa::Becomes::Dropped),
                Becomes::Forward => Ok(samefate_hsa::Becomes::Forwarded(None)),
                Becomes::ForwardTo(port) => self.exits(index, port, &parts[1]),
            });
            let packets = change.packets.iter().map(|it| it.1.clone()).collect();
            if is_everywhere && subject == Subject::Lists {
                // The last port is where permitted packets leave.
                let lists =
                    |part: &Part| part.ports().map(|it| (part.side, it.0)).collect_vec().into_iter().dropping_back(1);
                (gates, is_everywhere) = (parts.iter().flatten().flat_map(lists).collect(), false);
            }
            let bridged = if is_everywhere { vec![] } else { bridged(change, pipelines, &gates) };
            all.claims.push(Claim { at: gates, is_everywhere, packets, bridged, becomes: becomes.transpose()? });
            all.changes.push(index);
        }
        Ok(all)
    }

    fn exits(&self, change: usize, name: &str, parts: &[Part]) -> Result<samefate_hsa::Becomes, Error> {
        let gates = parts.iter().flat_map(|part| part.gates(name)).collect_vec();
        if !gates.is_empty() {
            return Ok(samefate_hsa::Becomes::Forwarded(Some(gates)));
        }
        let ports = parts.first().into_iter().flat_map(|part| part.pipeline.ports()).map(|it| it.1.info.name.as_str());
        let (owner, more) = match parts {
            [Part { names, prefix, .. }] if prefix.is_empty() => (
                names.last().copied().unwrap_or_default(),
                if name.contains(':') { ". For another device's port, add --end-to-end" } else { "" },
            ),
            _ => ("the network's edge", ""),
        };
        Err(self
            .error(change, "becomes", format!("after the change, {owner} has no port {name}"))
            .hint(name_hint(name, ports) + more))
    }

    /// Whether a device must be compared even if nothing about it changed.
    pub fn concerns(&self, device: &str, is_device: impl Fn(&str) -> bool) -> bool {
        let may_name_it = |name: &String| {
            let owner = name.split_once(':').map_or(name.as_str(), |it| it.0).trim();
            owner.eq_ignore_ascii_case(device) || !is_device(owner)
        };
        self.changes.iter().any(|it| it.at.iter().any(may_name_it) || it.at.is_empty() && it.becomes.is_some())
    }

    /// For a name in `at` that no comparison found.
    pub(super) fn unknown(&self, change: usize, name: &str, devices: &[&NamedDevice], is_whole: bool) -> Error {
        let failed = |message: String, hint| self.error(change, "at", message).hint(hint);
        let names = || devices.iter().map(|device| device.name.as_str()).unique();
        let (owners, port) = match name.split_once(':') {
            None => (devices.to_vec(), name),
            Some((owner, port)) => {
                let owners = devices.iter().copied().filter(|it| it.name.eq_ignore_ascii_case(owner.trim()));
                match owners.collect_vec() {
                    none if none.is_empty() => {
                        return failed(format!("no device {owner} is compared"), name_hint(owner, names()));
                    }
                    owners => (owners, port),
                }
            }
        };
        if is_whole && owners.iter().any(|it| it.has_port(port) || it.name.eq_ignore_ascii_case(name)) {
            return failed(format!("{name} is not on the network's edge"), "leave out --end-to-end".into());
        }
        let ports = owners.iter().flat_map(|device| device.ports()).map(|port| port.name).unique().collect_vec();
        let known = ports.iter().map(String::as_str).chain(names().filter(|_| port == name));
        failed(format!("there is no port {name} that a packet can arrive on"), name_hint(port, known))
    }
}

/// A port goes by BEFORE's name, as in reports. A routed interface may have moved, so it counts on both sides.
fn entrances([before, after]: &[Vec<Part>; 2], name: &str) -> Vec<(Side, Gate)> {
    let had_it = |new: &Part| before.iter().any(|old| old.prefix == new.prefix && !old.gates(name).is_empty());
    let mut found = Vec::new();
    for part in before.iter().chain(after) {
        let counts = |gate: &Gate| part.side == Side::Before || gate.vlan.is_some() || !had_it(part);
        let gates = part.gates(name).into_iter().filter(counts).chain(part.all_gates_if_called(name));
        found.extend(gates.map(|gate| (part.side, gate)));
    }
    found
}

/// The ways to the SVIs that a change names, unless it is about other MACs, or names the whole port too.
fn bridged(change: &Change, pipelines: [&Pipeline; 2], gates: &[(Side, Gate)]) -> Vec<(Gate, u64)> {
    let mut names_mac = false;
    change.packets.iter().for_each(|it| it.1.visit_tests(&mut |test| names_mac |= test.field() == Field::ETH_DST));
    let is_svi = |name: &str| name.rsplit(':').next().is_some_and(|it| it.starts_with("Vlan"));
    let svis = pipelines[1].interfaces().iter().filter(|it| !names_mac && is_svi(&it.name));
    let ways =
        svis.flat_map(|svi| svi.attachments.iter().map(|&(port, tag)| (Gate { port, vlan: tag.or(Some(0)) }, svi.mac)));
    let port_name = |side: Side, gate: Gate| pipelines[side.index()].port_name(gate.port);
    let whole = gates.iter().filter(|it| it.1.vlan.is_none()).map(|&(side, gate)| port_name(side, gate)).collect_vec();
    ways.filter(|way| gates.contains(&(Side::After, way.0)) && !whole.contains(&port_name(Side::After, way.0)))
        .collect()
}

impl Part<'_> {
    fn is_called(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.eq_ignore_ascii_case(name.trim()))
    }

    fn ports(&self) -> impl Iterator<Item = (Gate, PortInfo)> {
        self.pipeline.ports().filter_map(|(port, it)| {
            let name = it.info.name.strip_prefix(&self.prefix)?.into();
            Some((Gate { port, vlan: None }, PortInfo { name, ..it.info.clone() }))
        })
    }

    fn all_gates_if_called(&self, name: &str) -> Vec<Gate> {
        match !self.prefix.is_empty() && self.is_called(name) {
            true => self.ports().filter(|it| !it.1.control).map(|it| it.0).collect(),
            false => vec![],
        }
    }

    /// Those of a `[DEVICE:]PORT`, where the port may be a subinterface or an SVI, or hold a colon itself.
    fn gates(&self, name: &str) -> Vec<Gate> {
        let name = name.split_once(':').filter(|it| self.is_called(it.0)).map_or(name, |it| it.1).trim();
        let (gates, ports): (Vec<_>, Vec<_>) = self.ports().unzip();
        let listed = find_port(&ports, name).and_then(|index| gates.get(index).copied());
        if let Some(gate) = listed.or_else(|| Some(Gate { port: unlisted_port(self.pipeline, name)?, vlan: None })) {
            return vec![gate];
        }
        let is_named =
            |own: &str| own.strip_prefix(&self.prefix).is_some_and(|it| samefate_ios::same_interface(it, name));
        let routed = self.pipeline.interfaces().iter().filter(|it| is_named(&it.name));
        routed.flat_map(|it| &it.attachments).map(|&(port, tag)| Gate { port, vlan: tag.or(Some(0)) }).collect()
    }
}

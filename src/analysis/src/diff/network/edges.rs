//! The edge ports of two networks, and which is which.

use std::collections::HashMap;

use itertools::Itertools;
use samefate_hsa::{PortId, PortInfo};
use samefate_network::topology::End;
use samefate_network::{Basis, Pairing, pair_ports};

use super::networks::{Networks, paired_ends};
use crate::device::find_port;
use crate::diff::answer::SIDES;
use crate::diff::pairing::{DevicePair, asked_pairs};
use crate::error::{Code, Error, name_hint};
use crate::notes::Note;
use crate::text::{counted, shell_word};

const MAX_NAMED: usize = 8;
/// A subnet with a longer prefix has no room for hosts besides two routers.
const LONGEST_LAN_PREFIX: u8 = 29;

/// An edge port, whose name is `DEVICE:PORT`.
pub(super) type Edge = (End, PortInfo);

pub(super) struct Edges {
    pub sides: [Vec<Edge>; 2],
    pub pairs: Vec<([usize; 2], Basis)>,
    pub notes: Vec<Note>,
}

impl Edges {
    pub fn at(&self, pair: [usize; 2]) -> [&Edge; 2] {
        [0, 1].map(|side| &self.sides[side][pair[side]])
    }

    pub fn paired_ends(&self) -> Vec<[End; 2]> {
        self.pairs.iter().map(|&(pair, _)| self.at(pair).map(|(end, _)| *end)).collect()
    }
}

pub(super) fn pair(networks: &Networks) -> Result<Edges, Error> {
    let by_device = networks.pairs.iter().flat_map(paired_ends).collect_vec();
    let mut sides = [0, 1].map(|side| edge_ports(networks, side, &by_device));
    let mut stated = asked(networks, &mut sides)?;
    stated.extend((0..2).flat_map(|side| stated_by_snapshot(networks, side, &sides)));
    let indices =
        sides.each_ref().map(|ports| ports.iter().map(|(end, _)| *end).zip(0..).collect::<HashMap<End, usize>>());
    let index = |[old, new]: &[End; 2]| Some([*indices[0].get(old)?, *indices[1].get(new)?]);
    let settled = stated.iter().copied().chain(by_device.iter().filter_map(index)).collect_vec();
    let infos = sides.each_ref().map(|ports| ports.iter().map(|(_, info)| info.clone()).collect_vec());
    let mut pairing = pair_ports([&infos[0], &infos[1]], &settled, |_, _| false);
    for (pair, basis) in &mut pairing.pairs {
        if *basis == Basis::Stated && !stated.contains(pair) {
            *basis = basis_of([&infos[0][pair[0]], &infos[1][pair[1]]]);
        }
    }
    check(networks, &sides, &pairing)?;
    Ok(Edges { notes: left_out(networks, &sides), sides, pairs: pairing.pairs })
}

/// Fails rather than guess, where the evidence leaves it unclear which port is which.
fn check(networks: &Networks, sides: &[Vec<Edge>; 2], pairing: &Pairing) -> Result<(), Error> {
    let unpaired = |side: usize| pairing.unpaired[side].iter().map(move |&index| &sides[side][index]);
    // Between configured devices and programmed stages, other names are no sign that a port came or went.
    let has_programmed = |side| unpaired(side).any(|(end, _)| networks.topology(side).nodes[end.device].is_programmed);
    let is_unmatched = pairing.unpaired.iter().all(|ports| !ports.is_empty()) && has_programmed(0) != has_programmed(1);
    if !pairing.pairs.is_empty() && pairing.ambiguous.is_empty() && !is_unmatched {
        return Ok(());
    }
    if let Some(side) = pairing.unpaired.iter().position(Vec::is_empty) {
        let message = format!("every port {} has a link to another device, so there is no edge port", SIDES[side]);
        return Err(Error::of(Code::Usage, message).at("--end-to-end").hint("compare device by device"));
    }
    let [old, new] = [0, 1].map(|side| unpaired(side).take(MAX_NAMED).map(|(_, info)| &*info.name).collect_vec());
    let flags =
        old.iter().zip(&new).map(|(old, new)| format!("--port {}", shell_word(&format!("{old}={new}")))).join(" ");
    let (old, new) = (old.join(", "), new.join(", "));
    let message =
        format!("no name, MAC or subnet tells which of these edge ports is which. Before: {old}. After: {new}");
    let hint = format!("say which is which, for example: {flags}");
    Err(Error::of(Code::Ambiguous, message).at("--end-to-end").hint(hint))
}

/// Why two ports were paired when their devices were.
fn basis_of([old, new]: [&PortInfo; 2]) -> Basis {
    let names = |port: &PortInfo| port.aliases.iter().chain([&port.name]).map(|name| name.to_lowercase()).collect_vec();
    if names(old).iter().any(|name| names(new).contains(name)) {
        Basis::Name
    } else if old.macs.iter().any(|mac| new.macs.contains(mac)) {
        Basis::Mac
    } else if old.subnets.iter().cartesian_product(&new.subnets).any(|(a, b)| a.trunc() == b.trunc()) {
        Basis::Subnet
    } else {
        Basis::Stated
    }
}

/// The ports without a link, and those on a LAN where routers share a gateway address, which must have hosts.
fn edge_ports(networks: &Networks, side: usize, by_device: &[[End; 2]]) -> Vec<Edge> {
    let topology = networks.topology(side);
    let mut ports = Vec::new();
    for (device, node) in topology.nodes.iter().enumerate() {
        let gateways = node.interfaces.iter().filter(|interface| !interface.shared.is_empty());
        let serves_hosts =
            |port: PortId| gateways.clone().any(|gateway| matches!(gateway.sockets[..], [(only, _)] if only == port));
        for (port, info) in &node.ports {
            let end = End { device, port: *port };
            if !info.control && (topology.is_edge(end) || serves_hosts(*port)) {
                ports.push((end, qualified(&node.name, info)));
            }
        }
    }
    // A bridge with no port list has whichever ports its counterpart has.
    for pair in by_device {
        let is_edge_on_both = (0..2).all(|side| networks.topology(side).is_edge(pair[side]));
        if pair[side].port.as_unlisted().is_some() && is_edge_on_both && index_of(&ports, pair[side]).is_none() {
            ports.push((pair[side], PortInfo { name: topology.end_name(pair[side]), ..PortInfo::default() }));
        }
    }
    ports
}

fn qualified(device: &str, port: &PortInfo) -> PortInfo {
    let qualify = |name: &String| format!("{device}:{name}");
    PortInfo { name: qualify(&port.name), aliases: port.aliases.iter().map(qualify).collect(), ..port.clone() }
}

pub(super) fn index_of(edges: &[Edge], end: End) -> Option<usize> {
    edges.iter().position(|(known, _)| *known == end)
}

/// The index among a side's edge ports of `DEVICE:PORT`, or of a `PORT` that only one device has.
pub(super) fn find(networks: &Networks, side: usize, edges: &[Edge], name: &str) -> Option<usize> {
    index_of(edges, find_end(networks, side, name, |end| index_of(edges, end).is_some())?)
}

fn find_end(networks: &Networks, side: usize, name: &str, is_edge: impl Fn(End) -> bool) -> Option<End> {
    let devices = &networks.devices[side];
    let on = |device: usize, name: &str| {
        let port = match find_port(&devices[device].ports(), name) {
            Some(index) => PortId::listed(index),
            None if devices[device].has_port(name) => PortId::unlisted(name.trim().parse().ok()?),
            None => return None,
        };
        Some(End { device, port })
    };
    if let Some((owner, port)) = name.split_once(':')
        && let Some(device) = devices.iter().position(|device| device.name.eq_ignore_ascii_case(owner.trim()))
    {
        return on(device, port);
    }
    (0..devices.len()).filter_map(|device| on(device, name)).filter(|&end| is_edge(end)).exactly_one().ok()
}

/// The pairs of `--port` and `--read-ports`. A port with a link becomes an edge port too if it is paired with one.
fn asked(networks: &Networks, sides: &mut [Vec<Edge>; 2]) -> Result<Vec<[usize; 2]>, Error> {
    let is_edge = |side: usize, end: End| networks.topology(side).is_edge(end);
    let mut pairs = Vec::new();
    for asked in asked_pairs(networks.question.options)? {
        let is_within = |devices: &DevicePair| {
            let mut stated = devices.stated.iter().filter(|own| own.origin == asked.origin);
            let own = stated.find(|own| (0..2).all(|side| asked.names[side].ends_with(&own.names[side])));
            own.is_some_and(|own| devices.has_ports(&own.names))
        };
        match [0, 1].map(|side| find_end(networks, side, &asked.names[side], |end| is_edge(side, end))) {
            [Some(old), Some(new)] if is_edge(0, old) || is_edge(1, new) => {
                pairs.push([0, 1].map(|side| find_or_add(networks, side, [old, new][side], &mut sides[side])));
            }
            [Some(_), Some(_)] => {}
            _ if networks.pairs.iter().any(is_within) => {}
            [old, _] => {
                let side = usize::from(old.is_some());
                let (name, known) = (&asked.names[side], sides[side].iter().map(|(_, info)| info.name.as_str()));
                let message = format!("there is no one edge port {name} {}", SIDES[side]);
                return Err(Error::of(Code::UndefinedName, message).at(&asked.origin).hint(name_hint(name, known)));
            }
        }
    }
    Ok(pairs)
}

/// The pairs in the `samefate.yaml` of one side.
fn stated_by_snapshot(networks: &Networks, side: usize, sides: &[Vec<Edge>; 2]) -> Vec<[usize; 2]> {
    let find_pair = |own: &str, partner: &str| {
        let found = [find(networks, side, &sides[side], own)?, find(networks, 1 - side, &sides[1 - side], partner)?];
        Some([found[side], found[1 - side]])
    };
    let of_devices = networks.devices[side].iter().flat_map(|device| {
        device.plan.pairs.iter().map(|(own, partner)| (format!("{}:{own}", device.name), partner.clone()))
    });
    let stated = of_devices.chain(networks.question.snapshots[side].pairs.iter().cloned());
    let found = stated.filter_map(|(own, partner)| {
        // A partner that names no device is on the device of the same name, if that has it.
        let on_namesake = || find_pair(&own, &format!("{}:{partner}", own.split_once(':')?.0));
        on_namesake().or_else(|| find_pair(&own, &partner)).or_else(|| find_pair(&partner, &own))
    });
    found.collect()
}

fn find_or_add(networks: &Networks, side: usize, end: End, edges: &mut Vec<Edge>) -> usize {
    index_of(edges, end).unwrap_or_else(|| {
        let node = &networks.topology(side).nodes[end.device];
        let info = node.ports.iter().find(|(port, _)| *port == end.port).map(|(_, info)| info.clone());
        let info = info.unwrap_or_else(|| {
            let listed = networks.devices[side][end.device].ports().into_iter().nth(end.port.index());
            let name = listed.map_or_else(|| node.port_name(end.port), |port| port.name);
            PortInfo { name, ..PortInfo::default() }
        });
        edges.push((end, qualified(&node.name, &info)));
        edges.len() - 1
    })
}

/// Says what lies outside a comparison between edge ports.
fn left_out(networks: &Networks, sides: &[Vec<Edge>; 2]) -> Vec<Note> {
    let inner_subnets = (0..2).flat_map(|side| {
        let topology = networks.topology(side);
        let ends = topology.links().iter().flat_map(|link| link.ends());
        let inner = ends.filter(move |&&end| index_of(&sides[side], end).is_none());
        let ports = inner.flat_map(|end| topology.nodes[end.device].ports.iter().filter(|(port, _)| *port == end.port));
        ports.flat_map(|(_, info)| &info.subnets)
    });
    let lans = inner_subnets.filter(|subnet| subnet.addr().is_ipv4() && subnet.prefix_len() <= LONGEST_LAN_PREFIX);
    let lans = lans.map(|subnet| subnet.trunc()).unique().collect_vec();
    let mut notes = Vec::new();
    if let Some(first) = lans.first() {
        notes.push(Note::single(format!(
            "any hosts on {} between devices, such as {first}, are left out; a comparison device by device covers them",
            counted(lans.len(), "subnet")
        )));
    }
    if (0..2).any(|side| networks.topology(side).nodes.iter().any(|node| node.has_other_ports)) {
        let text =
            "a bridge with no port list is taken to have only the ports that are paired, linked or named in its flows";
        notes.push(Note::single(text.into()));
    }
    notes
}

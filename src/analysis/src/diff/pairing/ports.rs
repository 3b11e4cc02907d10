//! Pairs the ports of two devices, from what the user states and what the files show.

use std::collections::{HashSet, VecDeque};

use itertools::Itertools;
use samefate_device::PortRole;
use samefate_hsa::{PortId, PortInfo, accepted_macs};
use samefate_network::{Basis, Pairing, pair_ports};

use super::hardware;
use super::stated::{StatedIn, StatedPair};
use crate::device::{Model, NamedDevice, find_port, unlisted_port};
use crate::diff::answer::SIDES;
use crate::error::{Code, Error, name_hint};
use crate::notes::Note;
use crate::text::shell_word;
use crate::translators::same_interface;

const MAX_FLAGS_SHOWN: usize = 8;

pub(in crate::diff) struct Ports {
    /// The listed ports, then any that exist only because there is no port list.
    pub sides: [Vec<PortInfo>; 2],
    pub pairing: Pairing,
    /// How many of each side's ports are listed.
    listed: [usize; 2],
    /// The ports that are in use, and have no partner.
    open: [Vec<usize>; 2],
}

impl Ports {
    /// Fails rather than guess, where the evidence leaves it unclear which port is which.
    pub fn pair(devices: [&NamedDevice; 2], stated: &[StatedPair]) -> Result<Ports, Error> {
        let ports = Ports::propose(devices, stated)?;
        ports.check(devices).map(|()| ports)
    }

    /// Pairs the ports as far as the evidence goes.
    pub fn propose(devices: [&NamedDevice; 2], stated: &[StatedPair]) -> Result<Ports, Error> {
        let mut sides = devices.map(NamedDevice::ports);
        let listed = sides.each_ref().map(Vec::len);
        for side in 0..2 {
            let Model::Programmed(pipeline) = &devices[side].model else { continue };
            let named = stated.iter().flat_map(|pair| match pair.stated_in {
                StatedIn::Snapshot => &pair.names[..],
                StatedIn::Flag | StatedIn::File => &pair.names[side..=side],
            });
            let wanted = sides[1 - side].iter().map(|port| &port.name).chain(named);
            let unlisted = wanted.filter_map(|name| unlisted_port(pipeline, name)).sorted().dedup();
            sides[side].extend(unlisted.map(|port| PortInfo { name: pipeline.port_name(port), ..PortInfo::default() }));
        }
        let stated = resolve(stated, &sides, devices)?;
        let roles = devices.map(|named| match &named.model {
            Model::Configured(device) => device.port_roles(),
            Model::Programmed(_) => vec![],
        });
        let pairing = if roles.iter().all(|roles| !roles.is_empty()) {
            hardware::pair(&sides, &roles, &stated)
        } else {
            pair_with_stages(&mut sides, devices, &stated)
        };
        let is_in_use = |side: usize, index: usize| {
            let port = &sides[side][index];
            let is_set_up = |role: &PortRole| !role.is_shut_down && port.subnets.len() + port.vlans.len() > 0;
            !port.control && roles[side].get(index).is_none_or(is_set_up)
        };
        let open =
            [0, 1].map(|side| pairing.unpaired[side].iter().copied().filter(|&port| is_in_use(side, port)).collect());
        Ok(Ports { sides, pairing, listed, open })
    }

    pub fn infos(&self, pair: [usize; 2]) -> [&PortInfo; 2] {
        [0, 1].map(|side| &self.sides[side][pair[side]])
    }

    pub fn paired(&self) -> impl Iterator<Item = [&PortInfo; 2]> {
        self.pairing.pairs.iter().map(|&(pair, _)| self.infos(pair))
    }

    pub fn names(&self) -> Vec<([String; 2], Basis)> {
        let names = |pair| self.infos(pair).map(|port| port.name.clone());
        self.pairing.pairs.iter().map(|&(pair, basis)| (names(pair), basis)).collect()
    }

    pub fn ids(&self) -> Vec<[PortId; 2]> {
        let id = |side: usize, index: usize| {
            let unlisted = || self.sides[side][index].name.parse().ok().map(PortId::unlisted);
            if index < self.listed[side] { Some(PortId::listed(index)) } else { unlisted() }
        };
        self.pairing.pairs.iter().filter_map(|&([before, after], _)| Some([id(0, before)?, id(1, after)?])).collect()
    }

    /// Warns of the ports that are paired by name, though their subnets are apart.
    pub fn warnings(&self) -> Vec<Note> {
        let by_name = self.pairing.pairs.iter().filter(|(_, basis)| *basis == Basis::Name);
        let disagreeing = by_name.map(|&(pair, _)| self.infos(pair)).filter_map(|[before, after]| {
            let (name, old, new) = (&before.name, before.subnets.first()?.trunc(), after.subnets.first()?.trunc());
            let overlap =
                before.subnets.iter().cartesian_product(&after.subnets).any(|(a, b)| a.contains(b) || b.contains(a));
            let text =
                format!("{name} is paired by name, but is in {old} before and {new} after; --port pairs it otherwise");
            (!overlap).then_some(Note { kind: "paired by name".into(), text })
        });
        disagreeing.collect()
    }

    /// Guesses a partner for each open port, in order: first among those that are set up alike, then among the rest.
    pub fn guesses(&self) -> Vec<[usize; 2]> {
        let setup = |side: usize, index: usize| (&self.sides[side][index].subnets, &self.sides[side][index].vlans);
        let alike = self.open[1].iter().copied().into_grouping_map_by(|&index| setup(1, index));
        let mut alike = alike.collect::<VecDeque<_>>();
        let with_alike = |&old: &usize| Some([old, alike.get_mut(&setup(0, old))?.pop_front()?]);
        let mut guesses = self.open[0].iter().filter_map(with_alike).collect_vec();
        let [before, after] = [0, 1].map(|side| {
            let taken: HashSet<usize> = guesses.iter().map(|pair| pair[side]).collect();
            self.open[side].iter().copied().filter(move |index| !taken.contains(index))
        });
        guesses.extend(before.zip(after).map(<[_; 2]>::from));
        guesses
    }

    fn check(&self, devices: [&NamedDevice; 2]) -> Result<(), Error> {
        let Ports { pairing, open, .. } = self;
        let stages = devices.map(|device| match &device.model {
            Model::Programmed(stages) => Some(stages),
            Model::Configured(_) => None,
        });
        let have_any_port = stages.iter().all(|stages| stages.is_some_and(|stages| stages.other_ports().is_some()));
        let cause = if pairing.ambiguous.iter().any(|pair| (0..2).all(|side| open[side].contains(&pair[side]))) {
            "the port pairing is ambiguous, since several ports share a MAC, a subnet or their VLANs"
        } else if !have_any_port && self.paired().all(|[before, _]| before.control) {
            "the two sides have no port in common by name, MAC, subnet or VLANs"
        } else if stages[0].is_some() != stages[1].is_some() && open.iter().all(|ports| !ports.is_empty()) {
            // Between a configured device and programmed stages, other names are no sign that a port came or went.
            "the port pairing is ambiguous, since no name, MAC, subnet or VLAN tells which of these is which"
        } else {
            return Ok(());
        };

        let [before, after] = [0, 1].map(|side| {
            let more = (open[side].len() > MAX_FLAGS_SHOWN).then_some("...");
            let names = open[side].iter().take(MAX_FLAGS_SHOWN).map(|&index| &*self.sides[side][index].name);
            if open[side].is_empty() { "none listed".into() } else { names.chain(more).join(", ") }
        });
        let guesses = self.guesses();
        let flag = |&pair| format!("--port {}", shell_word(&self.infos(pair).map(|port| port.name.as_str()).join("=")));
        let flags = match guesses.len() {
            1..=MAX_FLAGS_SHOWN => format!("for example: {}", guesses.iter().map(flag).join(" ")),
            _ => "with --port BEFORE=AFTER".into(),
        };
        Err(Error::of(Code::Ambiguous, format!("{cause}. Before: {before}. After: {after}"))
            .at(&devices[0].name)
            .hint(format!("draft the pairing with --write-ports FILE, or say which is which, {flags}")))
    }
}

/// If ports are left over on both sides, the MACs that programmed stages accept are added as evidence.
fn pair_with_stages(sides: &mut [Vec<PortInfo>; 2], devices: [&NamedDevice; 2], stated: &[[usize; 2]]) -> Pairing {
    let pairing = pair_ports([&sides[0], &sides[1]], stated, same_interface);
    if pairing.unpaired.iter().any(Vec::is_empty) {
        return pairing;
    }
    for (ports, device) in sides.iter_mut().zip(devices) {
        if let Model::Programmed(pipeline) = &device.model {
            accepted_macs(pipeline).into_iter().for_each(|(port, macs)| ports[port.index()].macs.extend(macs));
        }
    }
    pair_ports([&sides[0], &sides[1]], stated, same_interface)
}

/// Finds the ports of the stated pairs, and leaves out the pairs that an earlier one overrides.
fn resolve(
    stated: &[StatedPair],
    sides: &[Vec<PortInfo>; 2],
    devices: [&NamedDevice; 2],
) -> Result<Vec<[usize; 2]>, Error> {
    let mut pairs: Vec<[usize; 2]> = Vec::new();
    let mut from_flags = 0;
    for StatedPair { names: [first, second], stated_in, origin, is_optional } in stated {
        let find = |before, after| Some([find_port(&sides[0], before)?, find_port(&sides[1], after)?]);
        let clashes =
            |pair: [usize; 2], with: &[[usize; 2]]| with.iter().any(|known| known[0] == pair[0] || known[1] == pair[1]);
        let reversed = || if *stated_in == StatedIn::Snapshot { find(second, first) } else { None };
        match find(first, second).or_else(reversed) {
            Some(pair) if !clashes(pair, &pairs) => pairs.push(pair),
            Some(pair) if pairs.contains(&pair) || *stated_in == StatedIn::Snapshot => {}
            Some(pair) if *stated_in == StatedIn::File && clashes(pair, &pairs[..from_flags]) => {}
            Some(_) => {
                let message = format!("{first}={second} names a port that is paired already");
                return Err(Error::of(Code::Conflict, message).at(origin).hint("give each port once"));
            }
            None if *is_optional => {}
            None => {
                let (side, name) = if find_port(&sides[0], first).is_none() { (0, first) } else { (1, second) };
                let message = format!("{} ({}) has no port {name}", devices[side].name, SIDES[side]);
                let hint = name_hint(name, sides[side].iter().map(|port| port.name.as_str()));
                return Err(Error::of(Code::UndefinedName, message).at(origin).hint(hint));
            }
        }
        if *stated_in == StatedIn::Flag {
            from_flags = pairs.len();
        }
    }
    Ok(pairs)
}

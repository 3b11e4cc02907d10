//! Pairs the ports of two devices, from what the user states and what the files show.

use std::collections::{HashSet, VecDeque};

use itertools::Itertools;
use samefate_hsa::{Pipeline, PortId, PortInfo, accepted_macs};
use samefate_ios::PortRole;
use samefate_network::{Basis, Pairing, pair_ports};

use super::stated::Stated;
use super::swap;
use crate::device::{Model, NamedDevice, find_port, unlisted_port};
use crate::error::{Error, name_hint};
use crate::notes::Note;
use crate::page::shell_word;

const MAX_FLAGS_SHOWN: usize = 8;

pub(super) struct Ports {
    /// The listed ports, then any that exist only because there is no port list.
    pub sides: [Vec<PortInfo>; 2],
    pub pairing: Pairing,
    /// The ports that are in use, and have no partner.
    open: [Vec<usize>; 2],
}

pub(super) fn pair(devices: [&NamedDevice; 2], stated: &[Stated]) -> Result<Ports, Error> {
    let ports = propose(devices, stated)?;
    ports.check(devices).map(|()| ports)
}

/// As far as the evidence goes.
pub(super) fn propose(devices: [&NamedDevice; 2], stated: &[Stated]) -> Result<Ports, Error> {
    let mut sides = devices.map(NamedDevice::ports);
    for side in 0..2 {
        let Model::Programmed(pipeline) = &devices[side].model else { continue };
        let named = stated
            .iter()
            .flat_map(|pair| pair.names.iter().enumerate().filter(|(at, _)| *at == side || pair.is_reversible));
        let wanted = sides[1 - side].iter().map(|port| &port.name).chain(named.map(|(_, name)| name));
        let unlisted = wanted.filter_map(|name| unlisted_port(pipeline, name)).sorted().dedup();
        let unlisted =
            unlisted.map(|port| PortInfo { name: pipeline.port_name(port), ..PortInfo::default() }).collect_vec();
        sides[side].extend(unlisted);
    }
    let stated = resolve(stated, &sides, devices)?;
    let roles = devices.map(|device| match &device.model {
        Model::Configured(router) => router.port_roles(),
        Model::Programmed(_) => vec![],
    });
    let are_routers = roles.iter().all(|roles| !roles.is_empty());
    let mut pairing = match are_routers {
        true => swap::pair(&sides, &roles, &stated),
        false => pair_ports([&sides[0], &sides[1]], &stated, samefate_ios::same_interface),
    };
    if !are_routers && pairing.unpaired.iter().all(|ports| !ports.is_empty()) {
        for (ports, device) in sides.iter_mut().zip(devices) {
            if let Model::Programmed(pipeline) = &device.model {
                accepted_macs(pipeline).into_iter().for_each(|(port, macs)| ports[port.index()].macs.extend(macs));
            }
        }
        pairing = pair_ports([&sides[0], &sides[1]], &stated, samefate_ios::same_interface);
    }
    let in_use = |side: usize, index: usize| {
        let port = &sides[side][index];
        let is_set_up = |role: &PortRole| !role.is_shut_down && port.subnets.len() + port.vlans.len() > 0;
        !port.control && roles[side].get(index).is_none_or(is_set_up)
    };
    let open = [0, 1].map(|side| pairing.unpaired[side].iter().copied().filter(|&it| in_use(side, it)).collect());
    Ok(Ports { sides, pairing, open })
}

fn resolve(
    stated: &[Stated],
    sides: &[Vec<PortInfo>; 2],
    devices: [&NamedDevice; 2],
) -> Result<Vec<[usize; 2]>, Error> {
    let mut pairs: Vec<[usize; 2]> = Vec::new();
    let mut from_flags = 0;
    for Stated { names: [first, second], origin, yields, is_reversible, is_optional } in stated {
        let find = |before, after| Some([find_port(&sides[0], before)?, find_port(&sides[1], after)?]);
        match find(first, second).or_else(|| find(second, first).filter(|_| *is_reversible)) {
            Some(pair) if pairs.contains(&pair) => {}
            Some(pair) if !pairs.iter().any(|known| known[0] == pair[0] || known[1] == pair[1]) => pairs.push(pair),
            // The command line comes first, and overrides the files.
            Some(pair)
                if *is_reversible
                    || *yields && pairs[..from_flags].iter().any(|it| it[0] == pair[0] || it[1] == pair[1]) => {}
            Some(_) => {
                return Err(Error::new(format!("{first}={second} names a port that is paired already"))
                    .at(origin)
                    .hint("give each port once"));
            }
            None if *is_optional => {}
            None => {
                let (side, name) = if find_port(&sides[0], first).is_none() { (0, first) } else { (1, second) };
                let message = format!("{} ({}) has no port {name}", devices[side].name, ["before", "after"][side]);
                return Err(Error::new(message)
                    .at(origin)
                    .hint(name_hint(name, sides[side].iter().map(|port| port.name.as_str()))));
            }
        }
        from_flags = if *yields { from_flags } else { pairs.len() };
    }
    Ok(pairs)
}

impl Ports {
    pub fn infos(&self, pair: [usize; 2]) -> [&PortInfo; 2] {
        [0, 1].map(|side| &self.sides[side][pair[side]])
    }

    pub fn names(&self) -> Vec<([String; 2], Basis)> {
        self.pairing
            .pairs
            .iter()
            .map(|&(pair, basis)| (self.infos(pair).map(|port| port.name.clone()), basis))
            .collect()
    }

    pub fn ids(&self, pipelines: [&Pipeline; 2]) -> Vec<[PortId; 2]> {
        let listed = pipelines.map(|pipeline| pipeline.ports().map(|(id, _)| id).collect_vec());
        let id = |side: usize, index: usize| {
            listed[side].get(index).copied().or_else(|| unlisted_port(pipelines[side], &self.sides[side][index].name))
        };
        self.pairing.pairs.iter().filter_map(|&([before, after], _)| Some([id(0, before)?, id(1, after)?])).collect()
    }

    pub fn warnings(&self) -> Vec<Note> {
        let by_name =
            self.pairing.pairs.iter().filter(|(_, basis)| *basis == Basis::Name).map(|&(pair, _)| self.infos(pair));
        let disagreeing = by_name.filter_map(|[before, after]| {
            let (old, new) = (before.subnets.first()?.trunc(), after.subnets.first()?.trunc());
            let overlap =
                before.subnets.iter().cartesian_product(&after.subnets).any(|(a, b)| a.contains(b) || b.contains(a));
            let message = format!(
                "{} is paired by name, but is in {old} before and {new} after; --port pairs it otherwise",
                before.name
            );
            (!overlap).then_some(Note { kind: "paired by name".into(), text: message })
        });
        disagreeing.collect()
    }

    /// A partner for each open port, in order: first among those that are set up alike, then among the rest.
    pub fn guesses(&self) -> Vec<[usize; 2]> {
        let setup = |side: usize, index: usize| (&self.sides[side][index].subnets, &self.sides[side][index].vlans);
        let alike = self.open[1].iter().copied().into_grouping_map_by(|&index| setup(1, index));
        let mut alike = alike.collect::<VecDeque<_>>();
        let mut guesses = self.open[0]
            .iter()
            .filter_map(|&old| Some([old, alike.get_mut(&setup(0, old))?.pop_front()?]))
            .collect_vec();
        let [before, after] = [0, 1].map(|side| {
            let taken: HashSet<usize> = guesses.iter().map(|pair| pair[side]).collect();
            self.open[side].iter().copied().filter(move |index| !taken.contains(index))
        });
        guesses.extend(before.zip(after).map(<[_; 2]>::from));
        guesses
    }

    /// Stops rather than guess.
    fn check(&self, devices: [&NamedDevice; 2]) -> Result<(), Error> {
        let Ports { pairing: Pairing { pairs, ambiguous, .. }, open, .. } = self;
        let all_exist = |device: &&NamedDevice| matches!(&device.model, Model::Programmed(pipeline) if pipeline.other_ports().is_some());
        let none_in_common =
            !devices.iter().all(all_exist) && pairs.iter().all(|&(pair, _)| self.infos(pair)[0].control);
        // Between two vendors, names that differ are no sign that a port was added or removed.
        let unmatched = devices[0].vendor() != devices[1].vendor() && open.iter().all(|ports| !ports.is_empty());
        let ambiguous =
            ambiguous.iter().filter(|pair| (0..2).all(|side| open[side].contains(&pair[side]))).copied().collect_vec();
        if !(none_in_common || unmatched || !ambiguous.is_empty()) {
            return Ok(());
        }

        let list = |side: usize| {
            let more = (open[side].len() > MAX_FLAGS_SHOWN).then_some("...");
            open[side].iter().take(MAX_FLAGS_SHOWN).map(|&index| &*self.sides[side][index].name).chain(more).join(", ")
        };
        let lists = [0, 1].map(|side| Some(list(side)).filter(|list| !list.is_empty()).unwrap_or("none listed".into()));
        let cause = match (ambiguous.is_empty(), none_in_common) {
            (false, _) => "the port pairing is ambiguous, since several ports share a MAC, a subnet or their VLANs",
            (true, true) => "the two sides have no port in common by name, MAC, subnet or VLANs",
            (true, false) => {
                "the port pairing is ambiguous, since no name, MAC, subnet or VLAN tells which of these is which"
            }
        };
        let guesses = self.guesses();
        let flag = |&pair| format!("--port {}", shell_word(&self.infos(pair).map(|port| port.name.as_str()).join("=")));
        let flags = match guesses.len() {
            1..=MAX_FLAGS_SHOWN => format!("for example: {}", guesses.iter().map(flag).join(" ")),
            _ => "with --port BEFORE=AFTER".into(),
        };
        Err(Error::new(format!("{cause}. Before: {}. After: {}", lists[0], lists[1]))
            .at(&devices[0].name)
            .hint(format!("draft the pairing with --write-ports FILE, or say which is which, {flags}")))
    }
}

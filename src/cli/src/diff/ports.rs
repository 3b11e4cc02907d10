//! Pairs the ports of two devices, from what the user states and what the files show.

use itertools::Itertools;
use samefate_hsa::{Pipeline, PortId, PortInfo, accepted_macs};
use samefate_network::{Basis, Pairing, pair_ports};

use crate::device::{Device, Model, find_port, unlisted_port};
use crate::error::{Error, name_hint};
use crate::page::shell_word;

const MAX_FLAGS_SHOWN: usize = 16;

/// A pair that the user states.
pub(super) struct Stated {
    pub names: [String; 2],
    /// From a `samefate.yaml`, which serves whichever side its snapshot is on.
    pub is_reversible: bool,
    /// It is for whichever devices have these ports.
    pub is_optional: bool,
}

pub(super) struct Ports {
    /// The listed ports, then any that exist only because there is no port list.
    pub sides: [Vec<PortInfo>; 2],
    pub pairing: Pairing,
}

pub(super) fn pair(devices: [&Device; 2], stated: &[Stated]) -> Result<Ports, Error> {
    let mut sides = devices.map(Device::ports);
    for side in 0..2 {
        let Model::OpenFlow(pipeline) = &devices[side].model else { continue };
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
    let mut pairing = pair_ports([&sides[0], &sides[1]], &stated, samefate_ios::same_interface);
    if pairing.unpaired.iter().all(|ports| !ports.is_empty()) {
        for (ports, device) in sides.iter_mut().zip(devices) {
            if let Model::OpenFlow(pipeline) = &device.model {
                accepted_macs(pipeline).into_iter().for_each(|(port, macs)| ports[port.index()].macs.extend(macs));
            }
        }
        pairing = pair_ports([&sides[0], &sides[1]], &stated, samefate_ios::same_interface);
    }
    let ports = Ports { sides, pairing };
    ports.check(devices)?;
    Ok(ports)
}

fn resolve(stated: &[Stated], sides: &[Vec<PortInfo>; 2], devices: [&Device; 2]) -> Result<Vec<[usize; 2]>, Error> {
    let mut pairs: Vec<[usize; 2]> = Vec::new();
    for Stated { names: [first, second], is_reversible, is_optional } in stated {
        let find = |before, after| Some([find_port(&sides[0], before)?, find_port(&sides[1], after)?]);
        let origin = if *is_reversible { "samefate.yaml" } else { "--port" };
        match find(first, second).or_else(|| find(second, first).filter(|_| *is_reversible)) {
            Some(pair) if pairs.contains(&pair) => {}
            Some(pair) if !pairs.iter().any(|known| known[0] == pair[0] || known[1] == pair[1]) => pairs.push(pair),
            // The command line comes first, and overrides the files.
            Some(_) if *is_reversible => {}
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

    pub fn warnings(&self) -> Vec<String> {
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
            (!overlap).then_some(message)
        });
        disagreeing.collect()
    }

    /// Stops rather than guess.
    fn check(&self, devices: [&Device; 2]) -> Result<(), Error> {
        let Pairing { pairs, unpaired, ambiguous } = &self.pairing;
        let in_use = |side: usize, port: &PortInfo| match devices[side].model {
            Model::Ios(_) => !port.control && port.subnets.len() + port.vlans.len() > 0,
            Model::OpenFlow(_) => !port.control,
        };
        let open = [0, 1].map(|side| {
            unpaired[side].iter().copied().filter(|&index| in_use(side, &self.sides[side][index])).collect_vec()
        });
        let all_exist =
            |device: &&Device| matches!(&device.model, Model::OpenFlow(pipeline) if pipeline.other_ports().is_some());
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
            open[side].iter().take(MAX_FLAGS_SHOWN).map(|&index| &self.sides[side][index].name).join(", ")
        };
        let lists = [0, 1].map(|side| Some(list(side)).filter(|list| !list.is_empty()).unwrap_or("none listed".into()));
        let cause = match (ambiguous.is_empty(), none_in_common) {
            (false, _) => "the port pairing is ambiguous, since several ports share a MAC, a subnet or their VLANs",
            (true, true) => "the two sides have no port in common by name, MAC, subnet or VLANs",
            (true, false) => {
                "the port pairing is ambiguous, since no name, MAC, subnet or VLAN tells which of these is which"
            }
        };
        let guesses = if ambiguous.is_empty() {
            open[0].iter().zip(&open[1]).map(|(&a, &b)| [a, b]).collect()
        } else {
            ambiguous
        };
        let flag = |pair| format!("--port {}", shell_word(&self.infos(pair).map(|port| port.name.as_str()).join("=")));
        let flags =
            Some(guesses.into_iter().take(MAX_FLAGS_SHOWN).map(flag).join(" ")).filter(|flags| !flags.is_empty());
        Err(Error::new(format!("{cause}. Before: {}. After: {}", lists[0], lists[1]))
            .at(&devices[0].name)
            .hint(format!("say which is which, for example: {}", flags.unwrap_or("--port BEFORE=AFTER".into()))))
    }
}

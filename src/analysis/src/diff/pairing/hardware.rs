//! Pairs the ports of two configured devices whose names may all differ, as after a hardware swap.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use samefate_device::PortRole;
use samefate_hsa::PortInfo;
use samefate_network::{Pairing, pair_ports};

use crate::translators::same_interface;

pub(super) fn pair(sides: &[Vec<PortInfo>; 2], roles: &[Vec<PortRole>; 2], stated: &[[usize; 2]]) -> Pairing {
    let mut bases = HashMap::new();
    let mut round = |[before, after]: &[Vec<PortInfo>; 2], settled: &[[usize; 2]]| {
        let mut pairing = pair_ports([before, after], settled, same_interface);
        pairing.pairs.iter_mut().for_each(|(pair, basis)| *basis = *bases.entry(*pair).or_insert(*basis));
        pairing
    };
    let settled = |pairing: &Pairing| pairing.pairs.iter().map(|&(pair, _)| pair).collect_vec();

    // A port that is shut down is no rival to a live one. Nor are a bundle's members to each other: any of them
    // stands for any other, so they are paired in order, one in each round.
    let mut pairing = round(&[0, 1].map(|side| evidence(&sides[side], &roles[side], &[])), stated);
    loop {
        let free = &pairing.unpaired;
        let next = round(&[0, 1].map(|side| evidence(&sides[side], &roles[side], &free[side])), &settled(&pairing));
        if next.pairs.len() == pairing.pairs.len() {
            return Pairing { ambiguous: next.ambiguous, ..round(sides, &settled(&pairing)) };
        }
        pairing = next;
    }
}

/// Strips each port down to its name, unless it is unpaired, is live, and is the first such member of its bundle.
fn evidence(ports: &[PortInfo], roles: &[PortRole], free: &[usize]) -> Vec<PortInfo> {
    let mut bundles = HashSet::new();
    let describe = |(index, (port, role)): (usize, (&PortInfo, &PortRole))| {
        let is_live = free.binary_search(&index).is_ok() && !role.is_shut_down;
        if is_live && role.bundle.clone().is_none_or(|bundle| bundles.insert(bundle)) {
            port.clone()
        } else {
            PortInfo { name: port.name.clone(), ..PortInfo::default() }
        }
    };
    ports.iter().zip(roles).enumerate().map(describe).collect()
}

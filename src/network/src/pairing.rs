//! Finds, for each port of one device, its counterpart on the other.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use samefate_hsa::PortInfo;

/// Why two ports were paired. The first that applies decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Basis {
    Stated,
    Name,
    Mac,
    Subnet,
    Vlans,
}

/// Ports are given by their indices in the two lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pairing {
    /// The pairs come in the order of the first list.
    pub pairs: Vec<([usize; 2], Basis)>,
    pub unpaired: [Vec<usize>; 2],
    /// Unpaired ports that have something in common, but not with each other alone.
    pub ambiguous: Vec<[usize; 2]>,
}

struct Pairer<'a> {
    sides: [&'a [PortInfo]; 2],
    pairs: Vec<([usize; 2], Basis)>,
    free: [BTreeSet<usize>; 2],
    doubtful: BTreeSet<[usize; 2]>,
}

/// `same_name` may accept two spellings of a name only if they end in the same numbers.
pub fn pair_ports(sides: [&[PortInfo]; 2], stated: &[[usize; 2]], same_name: impl Fn(&str, &str) -> bool) -> Pairing {
    let free = sides.map(|ports| (0..ports.len()).collect());
    let mut pairer = Pairer { sides, pairs: vec![], free, doubtful: BTreeSet::new() };
    stated.iter().for_each(|&pair| pairer.take(pair, Basis::Stated));

    // A switch's port numbers may change while its interface names stay, so those come first.
    pairer.by(Basis::Name, |port| port.aliases.clone(), |_, _| true);
    pairer.by(Basis::Name, |port| vec![port.name.clone()], |_, _| true);
    let names = |port: &PortInfo| port.aliases.iter().chain([&port.name]).cloned().collect_vec();
    let numbers = |name: &String| name.trim_start_matches(|c: char| !c.is_ascii_digit()).to_string();
    let alike = |a: &PortInfo, b: &PortInfo| names(a).iter().cartesian_product(&names(b)).any(|(a, b)| same_name(a, b));
    pairer.by(Basis::Name, |port| names(port).iter().map(numbers).collect(), alike);
    pairer.by(Basis::Mac, |port| port.macs.clone(), |_, _| true);
    pairer.by(Basis::Subnet, |port| port.subnets.iter().map(ipnet::IpNet::trunc).collect(), |_, _| true);
    let vlans = |port: &PortInfo| Some(port.vlans.iter().copied().sorted().collect_vec()).filter(|all| !all.is_empty());
    pairer.by(Basis::Vlans, |port| vlans(port).into_iter().collect(), |_, _| true);

    let Pairer { mut pairs, free, doubtful, .. } = pairer;
    pairs.sort();
    let ambiguous = doubtful.into_iter().filter(|&[a, b]| free[0].contains(&a) && free[1].contains(&b)).collect();
    Pairing { pairs, unpaired: free.map(Vec::from_iter), ambiguous }
}

impl Pairer<'_> {
    fn take(&mut self, pair: [usize; 2], basis: Basis) {
        if (0..2).all(|side| self.free[side].contains(&pair[side])) {
            (0..2).for_each(|side| _ = self.free[side].remove(&pair[side]));
            self.pairs.push((pair, basis));
        }
    }

    /// Pairs the free ports that have a key which no other free port has.
    fn by<K: Ord>(
        &mut self,
        basis: Basis,
        keys: impl Fn(&PortInfo) -> Vec<K>,
        fit: impl Fn(&PortInfo, &PortInfo) -> bool,
    ) {
        let mut holders: BTreeMap<K, [BTreeSet<usize>; 2]> = BTreeMap::new();
        for side in 0..2 {
            for &index in &self.free[side] {
                for key in keys(&self.sides[side][index]) {
                    holders.entry(key).or_default()[side].insert(index);
                }
            }
        }
        let mut proposals = BTreeSet::new();
        for [ours, theirs] in holders.into_values() {
            let pairs = ours.iter().cartesian_product(&theirs).map(|(&a, &b)| [a, b]);
            if basis == Basis::Name || (ours.len(), theirs.len()) == (1, 1) {
                proposals.extend(pairs.filter(|&[a, b]| fit(&self.sides[0][a], &self.sides[1][b])));
            } else {
                // One suggestion for each port is enough to show what to settle.
                self.doubtful.extend(ours.iter().zip(&theirs).map(|(&a, &b)| [a, b]));
            }
        }
        let mentions = [0, 1].map(|side| proposals.iter().map(|pair| pair[side]).counts());
        for pair in proposals {
            if (0..2).all(|side| mentions[side][&pair[side]] == 1) {
                self.take(pair, basis);
            } else {
                self.doubtful.insert(pair);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn port(name: &str, macs: &[u64], subnet: &str) -> PortInfo {
        PortInfo {
            name: name.into(),
            macs: macs.to_vec(),
            subnets: subnet.parse().into_iter().collect(),
            ..PortInfo::default()
        }
    }

    #[test]
    fn ports_pair_by_statement_then_name_then_mac_then_subnet() {
        let before = [
            port("a1", &[1], ""),
            port("b2", &[2], ""),
            port("c3", &[3], "10.0.1.1/24"),
            port("d4", &[], "10.0.2.1/24"),
        ];
        let after =
            [port("x", &[], "10.0.2.9/24"), port("B2", &[3], ""), port("y", &[3], "10.0.2.1/24"), port("z", &[2], "")];
        let pairing = pair_ports([&before, &after], &[[0, 3]], str::eq_ignore_ascii_case);
        assert_eq!(
            pairing.pairs,
            [([0, 3], Basis::Stated), ([1, 1], Basis::Name), ([2, 2], Basis::Mac), ([3, 0], Basis::Subnet)]
        );
    }

    #[test]
    fn a_mac_that_several_ports_have_pairs_none() {
        let [before, after] = [["a", "b"], ["1", "2"]].map(|names| names.map(|name| port(name, &[7], "")));
        let pairing = pair_ports([&before, &after], &[], str::eq);
        assert_eq!((pairing.pairs, pairing.ambiguous), (vec![], vec![[0, 0], [1, 1]]));
    }
}

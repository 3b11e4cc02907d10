//! What settles an election where the configs don't: the switches' MACs, the order in which routers came up, and probes.

use std::collections::VecDeque;
use std::fmt;
use std::net::Ipv4Addr;
use std::sync::Arc;

use itertools::Itertools;
use samefate_device::interface::VlanSet;

/// A device's name in lower case, which both sides of a comparison share.
pub(super) type Name = Arc<str>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Claim {
    /// The router was active for the address before the others were up.
    CameFirst(Ipv4Addr, Name),
    /// The hosts in question were given this router as their forwarder.
    Forwards(Ipv4Addr, Name),
    /// An object that the router tracks is down. The digest covers what the object is.
    IsDown(Name, String, u128),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fact {
    /// The first switch has the lower MAC.
    LowerMac([Name; 2]),
    Holds(Claim, bool),
}

/// One way of breaking all ties. Unless a fact says otherwise, MACs are in the order of names, and no claim holds.
#[derive(Clone, Debug, Default)]
pub struct Ties {
    facts: Vec<Fact>,
    /// The switches that the facts name, by rising MAC. All others come after them.
    order: Vec<Name>,
    /// The VLANs and the addresses whose roles stay as captured, though they could be computed.
    pub(super) kept_vlans: VlanSet,
    pub(super) kept_addresses: Vec<Ipv4Addr>,
}

/// Answers the questions of one election, and keeps the answers.
pub(super) struct Asker<'a> {
    pub ties: &'a Ties,
    pub asked: Vec<Fact>,
}

impl Fact {
    fn opposite(&self) -> Fact {
        match self {
            Fact::LowerMac([low, high]) => Fact::LowerMac([high.clone(), low.clone()]),
            Fact::Holds(claim, holds) => Fact::Holds(claim.clone(), !holds),
        }
    }

    pub(super) fn fits(&self, facts: &[Fact]) -> bool {
        match self {
            Fact::LowerMac([low, high]) => !is_below(facts, high, low),
            Fact::Holds(claim, holds) => {
                let is_rival = |other: &Fact| matches!(other, Fact::Holds(other, true) if claim.excludes(other));
                !(facts.contains(&self.opposite()) || *holds && facts.iter().any(is_rival))
            }
        }
    }
}

impl Claim {
    fn excludes(&self, other: &Claim) -> bool {
        match (self, other) {
            (Claim::CameFirst(own, _), Claim::CameFirst(its, _))
            | (Claim::Forwards(own, _), Claim::Forwards(its, _)) => own == its && self != other,
            _ => false,
        }
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let not = if matches!(self, Fact::Holds(_, false)) { "not " } else { "" };
        match self {
            Fact::LowerMac([low, high]) => write!(out, "{low} has a lower MAC than {high}"),
            Fact::Holds(Claim::CameFirst(address, router), _) => {
                write!(out, "{router} was {not}the first router of {address} to come up")
            }
            Fact::Holds(Claim::Forwards(address, router), _) => {
                write!(out, "{router} is {not}the hosts' forwarder for {address}")
            }
            Fact::Holds(Claim::IsDown(router, object, _), _) => write!(out, "{object} of {router} is {not}down"),
        }
    }
}

fn mac_pairs(facts: &[Fact]) -> impl Iterator<Item = &[Name; 2]> + Clone {
    facts.iter().filter_map(|fact| if let Fact::LowerMac(pair) = fact { Some(pair) } else { None })
}

/// Whether the facts imply that one MAC is lower than another.
fn is_below(facts: &[Fact], low: &Name, high: &Name) -> bool {
    let (mut above, mut next) = (vec![low], 0);
    while let Some(&name) = above.get(next) {
        let more = mac_pairs(facts).filter(|[from, to]| from == name && !above.contains(&to)).collect_vec();
        above.extend(more.into_iter().map(|[_, to]| to));
        next += 1;
    }
    above.contains(&high)
}

impl Ties {
    /// These ties with some facts given, which override any that they contradict. The given ones must fit together.
    pub(super) fn with(&self, given: &[Fact]) -> Ties {
        let mut facts = given.to_vec();
        for fact in &self.facts {
            if !facts.contains(fact) && fact.fits(&facts) {
                facts.push(fact.clone());
            }
        }
        let mut rest = mac_pairs(&facts).flatten().sorted().dedup().collect_vec();
        let mut order = Vec::new();
        let is_lowest =
            |name: &Name, rest: &[&Name]| !mac_pairs(&facts).any(|[low, high]| high == name && rest.contains(&low));
        while let Some(lowest) = rest.iter().position(|name| is_lowest(name, &rest)) {
            order.push(rest.remove(lowest).clone());
        }
        Ties { facts, order, kept_vlans: self.kept_vlans, kept_addresses: self.kept_addresses.clone() }
    }

    /// Calls `solve` for each way of breaking the ties that matter to it, starting with these. It returns the facts that
    /// its answer rests on. Returns `false` if `limit` calls did not cover all ways.
    pub(crate) fn explore(&self, limit: usize, mut solve: impl FnMut(&Ties) -> Vec<Fact>) -> bool {
        let (mut pending, mut is_whole) = (VecDeque::from([vec![]]), true);
        for _ in 0..limit {
            let Some(mut given) = pending.pop_front() else { break };
            for fact in solve(&self.with(&given)) {
                if given.contains(&fact) {
                    continue;
                }
                let opposite = fact.opposite();
                if opposite.fits(&given) {
                    is_whole &= pending.len() < limit;
                    pending.extend((pending.len() < limit).then(|| [&given[..], &[opposite]].concat()));
                }
                given.push(fact);
            }
        }
        is_whole && pending.is_empty()
    }

    pub(super) fn asker(&self) -> Asker<'_> {
        Asker { ties: self, asked: vec![] }
    }
}

impl Asker<'_> {
    pub fn has_lower_mac(&mut self, own: &Name, other: &Name) -> bool {
        let rank = |name| (self.ties.order.iter().position(|known| known == name).unwrap_or(usize::MAX), name);
        let is_lower = rank(own) < rank(other);
        self.note(Fact::LowerMac(if is_lower { [own, other] } else { [other, own] }.map(Name::clone)));
        is_lower
    }

    pub fn holds(&mut self, claim: Claim) -> bool {
        let holds = self.ties.facts.iter().any(|fact| matches!(fact, Fact::Holds(known, true) if *known == claim));
        self.note(Fact::Holds(claim, holds));
        holds
    }

    pub fn note(&mut self, fact: Fact) {
        if !self.asked.contains(&fact) {
            self.asked.push(fact);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_order_of_macs_is_tried_once() {
        let names: [Name; 4] = ["a", "b", "c", "d"].map(Name::from);
        let mut orders = Vec::new();
        let sort = |ties: &Ties| {
            let mut asker = ties.asker();
            let mut count_lower =
                |own| names.iter().filter(|&other| other != own && asker.has_lower_mac(other, own)).count();
            orders.push(names.each_ref().map(&mut count_lower));
            asker.asked
        };
        assert!(Ties::default().explore(24, sort));
        assert_eq!((orders.len(), orders.iter().unique().count()), (24, 24));
    }

    #[test]
    fn a_search_that_is_cut_short_says_so() {
        let ask = |ties: &Ties| {
            let mut asker = ties.asker();
            asker.has_lower_mac(&"a".into(), &"b".into());
            asker.asked
        };
        assert_eq!([1, 2].map(|limit| Ties::default().explore(limit, ask)), [false, true]);
    }
}

//! Turns the routes that a router is offered into the ones that it uses: distances, recursion and equal-cost paths.
//!
//! `I` is however the caller names an interface. Offer only routes whose interface is up.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net};
use samefate_hsa::Source;

/// A route of this distance is never used.
pub const UNREACHABLE: u8 = 255;
/// This is far more levels of recursion than a router follows, and few enough for the stack.
pub const MAX_RECURSION: usize = 64;

/// Where a route finally sends a packet.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Hop<I> {
    Discard,
    /// The packet goes to the router itself.
    Receive,
    /// The destination is its own next hop.
    Attached(I),
    Neighbour(I, IpAddr),
}

impl<I: Clone> Hop<I> {
    /// Where a packet goes whose next hop, `address`, has a route with this hop.
    pub fn towards(&self, address: IpAddr) -> Option<Hop<I>> {
        match self {
            Hop::Receive => None,
            Hop::Attached(interface) => Some(Hop::Neighbour(interface.clone(), address)),
            other => Some(other.clone()),
        }
    }

    pub fn interface(&self) -> Option<&I> {
        match self {
            Hop::Attached(interface) | Hop::Neighbour(interface, _) => Some(interface),
            _ => None,
        }
    }

    /// The address of the neighbour, if that is an IPv4 address.
    pub fn next_hop(&self) -> Option<Ipv4Addr> {
        if let Hop::Neighbour(_, IpAddr::V4(address)) = self { Some(*address) } else { None }
    }

    pub fn map<J>(&self, rename: impl FnOnce(&I) -> J) -> Hop<J> {
        match self {
            Hop::Discard => Hop::Discard,
            Hop::Receive => Hop::Receive,
            Hop::Attached(interface) => Hop::Attached(rename(interface)),
            Hop::Neighbour(interface, address) => Hop::Neighbour(rename(interface), *address),
        }
    }
}

/// Where a route says that it leads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Via<I> {
    Direct(Hop<I>),
    /// It leads wherever the route to this address does, unless that is the default route.
    Recursive(IpAddr),
}

impl<I: Clone> Via<I> {
    /// The IPv4 address through whose route this one resolves.
    pub fn recursive(&self) -> Option<Ipv4Addr> {
        if let Via::Recursive(IpAddr::V4(address)) = self { Some(*address) } else { None }
    }

    /// The IPv4 next hop, whether or not it comes with an interface.
    pub fn next_hop(&self) -> Option<Ipv4Addr> {
        if let Via::Direct(hop) = self { hop.next_hop() } else { self.recursive() }
    }
}

/// A route on offer.
#[derive(Clone, Debug)]
pub struct Candidate<I> {
    pub prefix: IpNet,
    /// The lowest wins, among the usable routes for one prefix.
    pub distance: u8,
    pub via: Via<I>,
    pub source: Source,
}

/// A route in use.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Route<I> {
    pub prefix: IpNet,
    /// The hops are sorted, distinct and never empty. The router picks any one.
    pub hops: Arc<[Hop<I>]>,
    pub source: Source,
}

/// A route with one next hop, across a link that can fail.
pub struct Standby {
    pub prefix: Ipv4Net,
    pub primary: Hop<usize>,
    /// There is no backup if no neighbour is free of loops.
    pub backup: Option<Hop<usize>>,
}

/// The routes in use, sorted by prefix.
pub fn resolve<I: Clone + Ord>(candidates: &[Candidate<I>]) -> Vec<Route<I>> {
    let mut offers: BTreeMap<IpNet, Vec<&Candidate<I>>> = BTreeMap::new();
    for candidate in candidates.iter().filter(|candidate| candidate.distance != UNREACHABLE) {
        offers.entry(candidate.prefix.trunc()).or_default().push(candidate);
    }
    offers.values_mut().for_each(|rivals| rivals.sort_by_key(|candidate| candidate.distance));
    let mut resolver = Resolver { offers: &offers, settled: HashMap::new() };
    offers.keys().filter_map(|&prefix| resolver.route(prefix, 0)).collect()
}

/// The prefixes through which a next hop may resolve, longest first.
pub fn covering_prefixes(address: IpAddr) -> impl Iterator<Item = IpNet> {
    std::iter::successors(Some(IpNet::from(address)), IpNet::supernet).take_while(|prefix| prefix.prefix_len() > 0)
}

struct Resolver<'a, I> {
    offers: &'a BTreeMap<IpNet, Vec<&'a Candidate<I>>>,
    /// A prefix is `None` while it is being resolved, so no route can rest on itself.
    settled: HashMap<IpNet, Option<Route<I>>>,
}

impl<I: Clone + Ord> Resolver<'_, I> {
    fn route(&mut self, prefix: IpNet, depth: usize) -> Option<Route<I>> {
        if let Some(route) = self.settled.get(&prefix) {
            return route.clone();
        }
        let rivals = if depth < MAX_RECURSION { self.offers.get(&prefix)? } else { return None };
        self.settled.insert(prefix, None);
        let route = rivals.chunk_by(|a, b| a.distance == b.distance).find_map(|tied| self.merge(prefix, tied, depth));
        self.settled.insert(prefix, route.clone());
        route
    }

    fn merge(&mut self, prefix: IpNet, tied: &[&Candidate<I>], depth: usize) -> Option<Route<I>> {
        let (mut hops, mut source) = (BTreeSet::new(), None);
        for candidate in tied {
            match &candidate.via {
                Via::Direct(hop) => hops.extend([hop.clone()]),
                Via::Recursive(address) => hops.extend(self.hops_towards(*address, depth + 1)),
            }
            source = source.or((!hops.is_empty()).then_some(candidate.source));
        }
        Some(Route { prefix, hops: hops.into_iter().collect(), source: source? })
    }

    fn hops_towards(&mut self, address: IpAddr, depth: usize) -> Vec<Hop<I>> {
        let Some(route) = covering_prefixes(address).find_map(|prefix| self.route(prefix, depth)) else {
            return vec![];
        };
        route.hops.iter().filter_map(|hop| hop.towards(address)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offer(prefix: &str, distance: u8, via: Via<char>) -> Candidate<char> {
        Candidate { prefix: prefix.parse().unwrap(), distance, via, source: Source::default() }
    }

    fn through(address: &str) -> Via<char> {
        Via::Recursive(address.parse().unwrap())
    }

    fn neighbour(interface: char, address: &str) -> Hop<char> {
        Hop::Neighbour(interface, address.parse().unwrap())
    }

    /// The hops of 172.16.0.0/12, on a router with 10.0.1.1/24 on `a` and 10.0.2.0/24 on `b`.
    fn hops(statics: &[(&str, u8, &str)]) -> Vec<Hop<char>> {
        let mut candidates = vec![
            offer("10.0.1.0/24", 0, Via::Direct(Hop::Attached('a'))),
            offer("10.0.1.1/32", 0, Via::Direct(Hop::Receive)),
            offer("10.0.2.0/24", 0, Via::Direct(Hop::Attached('b'))),
        ];
        candidates.extend(statics.iter().map(|&(prefix, distance, hop)| offer(prefix, distance, through(hop))));
        let route = resolve(&candidates).into_iter().find(|route| route.prefix.to_string() == TARGET);
        route.map_or(vec![], |route| route.hops.to_vec())
    }

    const TARGET: &str = "172.16.0.0/12";

    #[test]
    fn ties_share_and_higher_distances_wait() {
        let statics = [(TARGET, 5, "10.0.1.9"), (TARGET, 1, "10.0.2.2"), (TARGET, 1, "10.0.1.2")];
        assert_eq!(hops(&statics), [neighbour('a', "10.0.1.2"), neighbour('b', "10.0.2.2")]);
        assert_eq!(hops(&[(TARGET, 255, "10.0.1.2")]), []);
    }

    #[test]
    fn a_next_hop_resolves_through_any_route_but_the_default() {
        let statics = [(TARGET, 1, "9.9.9.9"), (TARGET, 200, "10.0.2.2"), ("0.0.0.0/0", 1, "10.0.1.2")];
        assert_eq!(hops(&statics), [neighbour('b', "10.0.2.2")]);
        assert_eq!(hops(&[&statics[..], &[("9.0.0.0/8", 1, "10.0.1.3")]].concat()), [neighbour('a', "10.0.1.3")]);
    }

    #[test]
    fn cycles_and_own_addresses_lead_nowhere() {
        assert_eq!(hops(&[(TARGET, 1, "9.9.9.9"), ("9.0.0.0/8", 1, "172.16.0.1")]), []);
        assert_eq!(hops(&[(TARGET, 1, "10.0.1.1")]), []);
    }
}

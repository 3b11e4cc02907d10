//! Finds a provider's routes that the network would pass on to another provider.
//!
//! No config says who is a provider. One is taken to be an external neighbour outside the snapshot from which the router
//! accepts a default route, or routes from all over the address space. A customer's routes are filtered more narrowly.

use std::collections::VecDeque;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::RouteKind;
use samefate_device::routing::policy::{PolicyChain, PrefixTest};
use samefate_hsa::{Budget, Place};

use super::{BgpSession, refusing_prefixes};
use crate::ControlPlane;
use crate::policies::{Announcement, PrefixSet, RouteSpace, Stopped};

/// The most ways through the network that are tried from one provider.
const MAX_WAYS: usize = 2000;
/// Public addresses of several regions, which no one customer holds.
const SCATTERED: [[u8; 4]; 5] = [[23, 64, 0, 0], [58, 64, 0, 0], [91, 64, 0, 0], [151, 64, 0, 0], [201, 64, 0, 0]];
/// A shorter prefix is a summary of the world, and not one of the network's own.
const SHORTEST_OWN: u8 = 8;

pub struct RouteLeak {
    /// The sessions on which the routes are learnt and sent, in turn. The first and the last are with the providers.
    pub way: Vec<usize>,
    pub prefixes: PrefixSet,
    /// The route as the first provider announces it.
    pub example: Announcement,
    /// The lines that let it through.
    pub lines: Vec<Place>,
}

/// Returns a leak for each pair of providers that has one, and the sessions whose routes could not all be followed.
pub fn route_leaks(
    plane: &ControlPlane,
    sessions: &[BgpSession],
    budget: &Budget,
) -> (Vec<RouteLeak>, Vec<(usize, Stopped)>) {
    let is_candidate = |session: &BgpSession| session.is_outside && session.is_up && session.is_external();
    let candidates = sessions.iter().positions(is_candidate).collect_vec();
    let (mut leaks, mut doubts) = (Vec::new(), Vec::new());
    if candidates.iter().map(|&index| sessions[index].neighbour.asn).all_equal() {
        return (leaks, doubts);
    }
    let mut search = Search { sessions, own: own_prefixes(plane, sessions), providers: vec![], budget };
    for index in candidates {
        match search.is_provider(&sessions[index]) {
            Ok(is_provider) => search.providers.extend(is_provider.then_some(index)),
            Err(stopped) => doubts.push((index, stopped)),
        }
    }
    for &from in &search.providers {
        doubts.extend(search.follow(from, &mut leaks).err().map(|stopped| (from, stopped)));
    }
    (leaks, doubts)
}

/// Refuses the network's own prefixes and their parts. That a provider could announce those is no leak of its routes.
fn own_prefixes(plane: &ControlPlane, sessions: &[BgpSession]) -> PolicyChain {
    let stated =
        sessions.iter().dedup_by(|a, b| a.router == b.router).flat_map(|own| &own.bgp.networks).map(|own| own.0);
    let own = plane.prefixes().chain(stated).filter(|prefix| prefix.prefix_len() >= SHORTEST_OWN);
    vec![refusing_prefixes(own.map(|prefix| PrefixTest::within(prefix, prefix.prefix_len()..=32)))]
}

struct Search<'s> {
    sessions: &'s [BgpSession<'s>],
    own: PolicyChain,
    providers: Vec<usize>,
    budget: &'s Budget,
}

impl Search<'_> {
    /// The prefixes that a chain can let through from a neighbour, with an example.
    fn accepted(&self, chain: &PolicyChain, from: &BgpSession) -> Result<Option<(PrefixSet, Announcement)>, Stopped> {
        let mut space = RouteSpace::new(chain.iter().map(|policy| &**policy), self.budget)?;
        space.accepted(chain, RouteKind::Ebgp, &from.plain_import())
    }

    fn is_provider(&self, session: &BgpSession) -> Result<bool, Stopped> {
        let Some((prefixes, _)) = self.accepted(&session.import(), session)? else { return Ok(false) };
        let has = |address: [u8; 4]| {
            (8..=24).flat_map(|length| Ipv4Net::new(address.into(), length)).any(|own| prefixes.contains(own.trunc()))
        };
        Ok(prefixes.contains(Ipv4Net::default()) || SCATTERED.into_iter().all(has))
    }

    /// Follows a provider's routes through the network, the shortest ways first.
    fn follow(&self, from: usize, leaks: &mut Vec<RouteLeak>) -> Result<(), Stopped> {
        let (sessions, source) = (self.sessions, &self.sessions[from]);
        let mut open = Vec::new();
        for &to in self.providers.iter().filter(|&&to| sessions[to].neighbour.asn != source.neighbour.asn) {
            let export = [self.own.clone(), sessions[to].export(RouteKind::Ebgp)].concat();
            open.extend(self.accepted(&export, source)?.map(|_| to));
        }
        let mut pending = VecDeque::from([(vec![from], source.import())]);
        let mut reached: Vec<(usize, PolicyChain)> = Vec::new();
        while let Some((way, chain)) = pending.pop_front().filter(|_| !open.is_empty()) {
            let learnt_on = &sessions[way[way.len() - 1]];
            let is_onward = |session: &BgpSession| {
                session.router == learnt_on.router && session.is_up && session.passes_on(learnt_on)
            };
            for index in sessions.iter().positions(is_onward) {
                let session = &sessions[index];
                let is_new = |far: &usize| way.iter().all(|&earlier| sessions[earlier].router != sessions[*far].router);
                let sent = || [chain.clone(), session.export(learnt_on.kind())].concat();
                if open.contains(&index) {
                    let chain = [self.own.clone(), sent()].concat();
                    let Some((prefixes, example)) = self.accepted(&chain, source)? else { continue };
                    open.retain(|&to| to != index);
                    let lines = example.trail(&chain).matched.into_iter().unique().collect();
                    leaks.push(RouteLeak { way: [&way[..], &[index]].concat(), prefixes, example, lines });
                } else if let Some(far) = session.far_end.filter(is_new) {
                    let next = (far, [sent(), sessions[far].import()].concat());
                    if !reached.contains(&next) {
                        pending.push_back(([&way[..], &[index, far]].concat(), next.1.clone()));
                        reached.push(next);
                    }
                }
            }
            self.budget.check().map_err(Stopped::Budget)?;
            if reached.len() > MAX_WAYS {
                return Err(Stopped::TooLarge);
            }
        }
        Ok(())
    }
}

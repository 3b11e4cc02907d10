//! What becomes of every tunnel, given the routes of one state.

use std::collections::BTreeMap;

use samefate_device::routing::Agreement;

use super::Tunnels;
use super::carrier::{Carrier, Terminal};
use super::ends::{Addressing, Pair, by_way_of_hub};
use crate::links::{Down, End, InterfaceId, Links, Routers, TunnelStates};
use crate::solver::Converged;

/// The pairs of spokes grow as the square of their number, so those of a larger tunnel are not followed.
const MAX_MESHED_SPOKES: usize = 64;

pub struct Survey<'a> {
    tunnels: &'a Tunnels,
    routers: &'a Routers,
    carrier: Carrier<'a>,
    /// The ends that are down whatever their far ends do, each with the reason.
    faults: BTreeMap<InterfaceId, &'static str>,
    crossings: BTreeMap<[InterfaceId; 2], Agreement>,
}

impl<'a> Survey<'a> {
    pub fn new(tunnels: &'a Tunnels, state: &'a Converged<'a>) -> Survey<'a> {
        let unknown = &tunnels.unknown[usize::from(!state.down().is_empty())];
        let carrier = Carrier { state, unknown, links: Links::new() };
        Survey { tunnels, routers: state.routers(), carrier, faults: BTreeMap::new(), crossings: BTreeMap::new() }
    }

    pub fn states(mut self) -> TunnelStates {
        let (tunnels, routers) = (self.tunnels, self.routers);
        self.faults = tunnels.ends.iter().filter_map(|&end| Some((end, self.fault(end)?))).collect();
        // What two spokes do rests on what each does with its hub.
        let (meshed, direct): (Vec<_>, Vec<_>) =
            tunnels.pairs.iter().partition(|pair| pair.addressing == Addressing::Resolved);
        for pair in direct.into_iter().chain(meshed) {
            let crossing = self.crossing(pair);
            self.crossings.insert(pair.ends, crossing);
        }
        let mut states = tunnels.states(routers, |pair| self.crossings[&pair.ends]);
        for &end in &tunnels.ends {
            if self.faults.contains_key(&end) || self.has_lost_far_end(end) {
                let ports = routers.interface(end).sockets.iter();
                states.ports_down.extend(ports.map(|&(port, _)| End { device: routers.wiring.device_of(end.0), port }));
            }
        }
        TunnelStates { links: self.carrier.links, ..states }
    }

    fn terminal(&self, id: InterfaceId) -> Option<Terminal<'a>> {
        let end = self.routers.tunnel(id)?;
        Some(Terminal { router: self.routers.wiring.sibling(id.0, end.carrier_vrf.as_deref())?, end })
    }

    fn fault(&mut self, id: InterfaceId) -> Option<&'static str> {
        let Terminal { router, end } = self.terminal(id)?;
        let Some(support) = self.carrier.state.keeping_up((router, end.source_interface)) else {
            return Some("the source of one end is down");
        };
        self.carrier.links.union_with(&support);
        let hops = self.carrier.hops_to(router, end.destination?)?;
        let is_unrouted = hops.iter().all(|hop| hop.interface() == Some(&end.interface));
        is_unrouted.then_some("one end has no route to its destination")
    }

    /// Whether an end's own link has failed. If not, the survey rests on that link.
    fn has_failed(&mut self, id: InterfaceId) -> bool {
        let failed: Down = self.carrier.state.down().links().iter().copied().collect();
        let Some(link) = self.routers.wiring.keeping_up(id, &failed) else { return true };
        self.carrier.state.note(&mut self.carrier.links, link);
        false
    }

    fn crossing(&mut self, pair: &Pair) -> Agreement {
        let [sender, receiver] = pair.ends;
        if let Some(reason) = pair.ends.iter().find_map(|end| self.faults.get(end)) {
            return pair.agreement.max(Agreement::Refuted(reason));
        }
        let (Some(from), Some(to), false) =
            (self.terminal(sender), self.terminal(receiver), matches!(pair.agreement, Agreement::Refuted(_)))
        else {
            return pair.agreement;
        };
        let resolution =
            if pair.addressing == Addressing::Resolved { self.resolution(pair.ends) } else { Agreement::Shown };
        if resolution.max(pair.agreement) > Agreement::Assumed {
            return resolution.max(pair.agreement);
        }
        let mut carried = self.carrier.carries(from, to);
        if from.end.ipsec.is_some() || pair.addressing != Addressing::Stated {
            carried = carried.max(self.carrier.carries(to, from));
        }
        let carried = if pair.addressing == Addressing::Resolved { by_way_of_hub(carried) } else { carried };
        pair.agreement.max(resolution).max(carried)
    }

    /// Whether some hub can tell one spoke where the other is.
    fn resolution(&mut self, spokes: [InterfaceId; 2]) -> Agreement {
        let others = self.tunnels.pairs_from(spokes[0]);
        if others.len() > MAX_MESHED_SPOKES {
            return Agreement::Unknown("it has too many spokes to follow the packets between each two");
        }
        let routers = self.routers;
        let hubs: Vec<_> =
            others.iter().map(|pair| pair.ends[1]).filter(|&hub| routers.registers(spokes[0], hub)).collect();
        let has_others = routers.tunnel(spokes[0]).is_some_and(|end| end.servers().len() > hubs.len());
        let through_others = Agreement::Unknown("NHRP may find the far spoke through further hubs");
        let mut best = if has_others { through_others } else { Agreement::Refuted("no hub joins its two spokes") };
        for hub in hubs {
            if self.has_failed(hub) {
                continue;
            }
            let [asked, told] = spokes.map(|spoke| self.both_ways([spoke, hub]));
            let asks_further = routers.tunnel(hub).is_some_and(|end| !end.servers().is_empty());
            best = best.min(asked.max(if asks_further { told.min(through_others) } else { told }));
        }
        best
    }

    fn both_ways(&self, [near, far]: [InterfaceId; 2]) -> Agreement {
        let unknown = Agreement::Unknown("NHRP may find the far end through further hubs");
        let [there, back] =
            [[near, far], [far, near]].map(|ends| self.crossings.get(&ends).copied().unwrap_or(unknown));
        there.max(back)
    }

    fn has_lost_far_end(&mut self, id: InterfaceId) -> bool {
        let (routers, pairs) = (self.routers, self.tunnels.pairs_from(id));
        if !routers.tunnel(id).is_some_and(|end| end.follows_far_end) {
            return false;
        }
        // Without a peer, the far end is either shut down or outside the snapshot.
        let mut idle = routers.settings.iter().flat_map(|settings| &settings.idle);
        let is_in_snapshot = !pairs.is_empty() || idle.any(|far| routers.facing(id, far.addr()).is_some());
        is_in_snapshot
            && pairs
                .iter()
                .all(|pair| matches!(self.both_ways(pair.ends), Agreement::Refuted(_)) || self.has_failed(pair.ends[1]))
    }
}

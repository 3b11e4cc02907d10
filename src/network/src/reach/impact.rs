//! What a change does to hosts' traffic, end to end: what is lost, what is let in, and what only takes another path.
//!
//! Each packet is the first of its connection, unfragmented, and sent to its gateway. A packet counts as lost or let in
//! only if that is sure. This explains a verdict, and never makes one.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use samefate_hsa::{Budget, Detail, Exhausted, Field, Match, Packets, Set, Space, Test, frag};

use super::arrival::Arrived;
use super::beyond::{Routes, Uplink};
use super::delivery::{Delivery, Entrance};
use super::traffic::unicast;
use super::zones::{self, Attachment, Zone};
use crate::limit::Stopped;
use crate::link_state::LinkState;
use crate::reply::opening;

/// This is about a second of work.
const MAX_STEPS: usize = 20_000_000;
/// With more switches than this that share a LAN with another, a loss at one of them alone is not looked for.
const MAX_SWITCHES: usize = 24;
const SOURCES: [Field; 2] = [Field::IP_SRC, Field::IPV6_SRC];
const DESTINATIONS: [Field; 2] = [Field::IP_DST, Field::IPV6_DST];
const DETAIL: Detail = Detail { causes: 0, rows: 3, matches: 0 };

#[derive(Default)]
pub struct Impact {
    pub lost: Vec<Flow>,
    pub let_in: Vec<Flow>,
    pub rerouted: Vec<Flow>,
    /// The traffic that may be lost or let in, for all that is known.
    pub unknown: Vec<Flow>,
    /// Every zone that sends packets.
    pub senders: Vec<Zone>,
}

pub struct Flow {
    pub from: Zone,
    pub to: Zone,
    /// `None` if it is all that one sends the other, or for a loss or another path, all that arrived.
    pub packets: Option<Packets>,
}

/// For each zone that sends, some of its packets.
type BySource = BTreeMap<Zone, Set>;

struct Survey<'a> {
    space: &'a mut Space,
    sent: BySource,
    destinations: BTreeMap<Zone, Set>,
}

/// Only the packets of `scope` are sent.
pub fn impact(states: [&LinkState; 2], scope: &Match, budget: &Budget) -> Result<Impact, Stopped> {
    let space = &mut Space::within(MAX_STEPS, budget);
    let topologies = states.map(|state| state.network.topology());
    let attachments = topologies.map(zones::attachments);
    let mut destinations = zones::addresses(topologies, DESTINATIONS, space)?;
    // A link that goes down or comes up is no loss to hosts, and no gain.
    let [old, new] = [0, 1].map(|side| {
        let links =
            attachments[side].iter().filter(|own| own.is_link && topologies[side].is_up(own.at, states[side].down()));
        links.flat_map(|link| link.zones(topologies[side])).collect::<BTreeSet<_>>()
    });
    old.symmetric_difference(&new).for_each(|link| _ = destinations.remove(link));
    let usual = unicast().and_any([Match::all([Test::exact(Field::FRAG, frag::NO)])]).and_any([scope.clone()]);
    let (usual, addressed) = (space.packets(&usual)?, space.union(destinations.values().copied())?);
    let usual = space.and(usual, addressed)?;
    let sent = sent(states, &attachments, usual, &destinations, space)?;
    let outward = destinations.get(&Zone::Outside(None)).copied().unwrap_or(Set::EMPTY);
    let sides = [
        Delivery::new(states[0], &attachments[0], (&sent, outward), space)?,
        Delivery::new(states[1], &attachments[1], (&sent, outward), space)?,
    ];
    Ok(Survey { space, sent, destinations }.compare(&sides, &shared_switches(&attachments, states))?)
}

/// The packets that each zone sends, on either side.
fn sent(
    states: [&LinkState; 2],
    attachments: &[Vec<Attachment>; 2],
    usual: Set,
    destinations: &BTreeMap<Zone, Set>,
    space: &mut Space,
) -> Result<BySource, Exhausted> {
    let sources = zones::addresses(states.map(|state| state.network.topology()), SOURCES, space)?;
    let mut sent = BySource::new();
    for (state, attachments) in states.iter().zip(attachments) {
        let network = state.network;
        for (attachment, zone) in attachments
            .iter()
            .filter(|own| !own.is_link)
            .flat_map(|own| std::iter::repeat(own).zip(own.zones(network.topology())))
        {
            let of = |zones: &BTreeMap<Zone, Set>| zones.get(&zone.whole()).copied().unwrap_or(Set::EMPTY);
            let mut packets = space.and(usual, of(&sources))?;
            let (device, index) = attachment.router;
            if let Zone::Lan { .. } = zone {
                // What a host sends to its own subnet doesn't go to the gateway.
                packets = space.minus(packets, of(destinations))?;
            } else if !network.has_provider_on(device, index) {
                let [ipv4, ipv6] =
                    SOURCES.map(|field| Uplink { network, device, index }.beyond(field, Routes::Any, space));
                let beyond = space.or(ipv4?, ipv6?)?;
                packets = space.and(packets, beyond)?;
            }
            let all = sent.entry(zone).or_insert(Set::EMPTY);
            *all = space.or(*all, packets)?;
        }
    }
    sent.retain(|_, packets| !packets.is_empty());
    Ok(sent)
}

/// The switches that have hosts of a LAN that another switch has too.
fn shared_switches(attachments: &[Vec<Attachment>; 2], states: [&LinkState; 2]) -> BTreeSet<String> {
    let topologies = states.map(|state| state.network.topology());
    let zones = (0..2).flat_map(|side| attachments[side].iter().flat_map(move |own| own.zones(topologies[side])));
    let parts = zones.unique().into_group_map_by(Zone::whole).into_values().filter(|parts| parts.len() > 1).flatten();
    let switches: BTreeSet<_> =
        parts.filter_map(|zone| if let Zone::Lan { switch, .. } = zone { switch } else { None }).collect();
    if switches.len() > MAX_SWITCHES { BTreeSet::new() } else { switches }
}

/// What arrives from one zone before and after: for each port that both sides have, or else for the zone as a whole.
fn paired(sides: &[BTreeMap<Entrance, Arrived>; 2], zone: &Zone) -> Vec<[Arrived; 2]> {
    let ports = |side: usize| sides[side].iter().filter(|((own, _), _)| own == zone);
    let on_both = ports(0).filter_map(|(entrance, &before)| Some([before, *sides[1].get(entrance)?])).collect_vec();
    let [before, after] = [0, 1]
        .map(|side| ports(side).map(|(_, &arrived)| arrived).dedup().pad_using(1, |_| Arrived::NONE).collect_vec());
    if on_both.is_empty() { before.into_iter().cartesian_product(after).map(<[_; 2]>::from).collect() } else { on_both }
}

/// What each zone sends that is lost, let in, unknown, and delivered on both sides.
#[derive(Default)]
struct Sorted {
    lost: BySource,
    let_in: BySource,
    unknown: BySource,
    kept: BySource,
    delivered_before: BySource,
}

impl Survey<'_> {
    fn compare(mut self, sides: &[Delivery; 2], switches: &BTreeSet<String>) -> Result<Impact, Exhausted> {
        let arrived = [sides[0].arrived(None, self.space)?, sides[1].arrived(None, self.space)?];
        let anywhere = self.sort(sides, &arrived)?;
        let moved = self.moved(sides, &arrived)?;
        let rerouted = anywhere.kept.iter().map(|(zone, &kept)| Ok((zone.clone(), self.space.and(kept, moved)?)));
        let rerouted = rerouted.try_collect()?;
        let mut impact = Impact {
            lost: self.flows(&anywhere.lost, Some(&anywhere.delivered_before), None)?,
            let_in: self.flows(&anywhere.let_in, None, None)?,
            rerouted: self.flows(&rerouted, Some(&anywhere.kept), None)?,
            unknown: self.flows(&anywhere.unknown, Some(&anywhere.unknown), None)?,
            senders: self.sent.keys().cloned().collect(),
        };
        let [gone, new] = self.lone_ports(sides, &arrived)?;
        impact.lost.extend(self.flows(&gone, Some(&gone), None)?);
        impact.let_in.extend(self.flows(&new, Some(&new), None)?);
        for switch in switches.iter().map(|name| Some(name.as_str())) {
            let arrived = [sides[0].arrived(switch, self.space)?, sides[1].arrived(switch, self.space)?];
            let Sorted { mut lost, mut let_in, delivered_before, .. } = self.sort(sides, &arrived)?;
            for (zone, packets) in lost.iter_mut().chain(&mut let_in) {
                *packets = self.space.and(*packets, anywhere.kept.get(zone).copied().unwrap_or(Set::EMPTY))?;
            }
            impact.lost.extend(self.flows(&lost, Some(&delivered_before), switch)?);
            impact.let_in.extend(self.flows(&let_in, Some(&anywhere.kept), switch)?);
        }
        Ok(impact)
    }

    fn sort(&mut self, sides: &[Delivery; 2], arrived: &[Vec<Arrived>; 2]) -> Result<Sorted, Exhausted> {
        let space = &mut *self.space;
        let entrances = [sides[0].by_entrance(&arrived[0], space)?, sides[1].by_entrance(&arrived[1], space)?];
        let mut sorted = Sorted::default();
        for zone in self.sent.keys() {
            for [before, after] in paired(&entrances, zone).into_iter().dedup() {
                let (lost, let_in) =
                    (space.minus(before.sure, after.possible)?, space.minus(after.sure, before.possible)?);
                // A doubt that both sides have alike says nothing about the change.
                let (surely, possibly) = (
                    either_only(before.sure, after.sure, space)?,
                    either_only(before.possible, after.possible, space)?,
                );
                let (changed, decided) = (space.or(surely, possibly)?, space.or(lost, let_in)?);
                let parts = [
                    (&mut sorted.lost, lost),
                    (&mut sorted.let_in, let_in),
                    (&mut sorted.unknown, space.minus(changed, decided)?),
                    (&mut sorted.kept, space.and(before.sure, after.sure)?),
                    (&mut sorted.delivered_before, before.sure),
                ];
                for (all, packets) in parts {
                    let all = all.entry(zone.clone()).or_insert(Set::EMPTY);
                    *all = space.or(*all, packets)?;
                }
            }
        }
        Ok(sorted)
    }

    /// What arrives from the ports that one side has in a LAN, where the other has only further ports of that switch.
    fn lone_ports(&mut self, sides: &[Delivery; 2], arrived: &[Vec<Arrived>; 2]) -> Result<[BySource; 2], Exhausted> {
        let entrances =
            [sides[0].by_entrance(&arrived[0], self.space)?, sides[1].by_entrance(&arrived[1], self.space)?];
        let on_both: BTreeSet<_> =
            entrances[0].keys().filter(|own| entrances[1].contains_key(own)).map(|own| &own.0).collect();
        Ok([0, 1].map(|side| {
            let lone = entrances[side]
                .iter()
                .filter(|(own, _)| on_both.contains(&own.0) && !entrances[1 - side].contains_key(own));
            let named = lone.filter_map(|(entrance, arrived)| {
                let (Zone::Lan { subnet, vrf, switch: Some(switch) }, Some(port)) = entrance.clone() else {
                    return None;
                };
                Some((Zone::Lan { subnet, vrf, switch: Some(format!("{switch}:{port}")) }, arrived.sure))
            });
            named.collect()
        }))
    }

    /// The packets that pass some port on one side only.
    fn moved(&mut self, sides: &[Delivery; 2], arrived: &[Vec<Arrived>; 2]) -> Result<Set, Exhausted> {
        let paths = [sides[0].paths(&arrived[0], self.space)?, sides[1].paths(&arrived[1], self.space)?];
        paths.iter().flat_map(|side| side.keys()).unique().try_fold(Set::EMPTY, |all, port| {
            let [before, after] = paths.each_ref().map(|side| side.get(port).copied().unwrap_or(Set::EMPTY));
            let moved = either_only(before, after, self.space)?;
            self.space.or(all, moved)
        })
    }

    /// Splits packets by their destinations. `whole` is what counts as all of a zone's packets, if not all that it sends.
    fn flows(
        &mut self,
        packets: &BySource,
        whole: Option<&BySource>,
        switch: Option<&str>,
    ) -> Result<Vec<Flow>, Exhausted> {
        let (space, mut flows) = (&mut *self.space, Vec::new());
        for (from, &packets) in packets.iter().filter(|(_, packets)| !packets.is_empty()) {
            let of = |all: &BySource| all.get(from).copied().unwrap_or(Set::EMPTY);
            for (to, &addressed) in &self.destinations {
                let part = space.and(packets, addressed)?;
                if part.is_empty() {
                    continue;
                }
                let (sent, whole) =
                    (space.and(of(&self.sent), addressed)?, space.and(of(whole.unwrap_or(&self.sent)), addressed)?);
                let packets = (part != whole)
                    .then(|| describe(part, [sent, whole], matches!(from, Zone::Outside(_)), space))
                    .transpose()?;
                let to = match to.clone() {
                    Zone::Lan { subnet, vrf, .. } => Zone::Lan { subnet, vrf, switch: switch.map(String::from) },
                    other => other,
                };
                flows.push(Flow { from: from.clone(), to, packets });
            }
        }
        Ok(flows)
    }
}

/// Names only the destinations if those say it all, and else the packets that open connections, if there are any.
/// Addresses are left out where they are all of a zone's.
fn describe(
    mut packets: Set,
    [sent, whole]: [Set; 2],
    is_from_outside: bool,
    space: &mut Space,
) -> Result<Packets, Exhausted> {
    let destinations = space.projected(packets, |field| field == Field::ETH_TYPE || DESTINATIONS.contains(&field))?;
    let mut usual = space.projected(sent, |field| [Field::TTL, Field::FRAG].contains(&field))?;
    let opening = opening(space)?;
    if space.and(destinations, whole)? == packets {
        packets = space.and(destinations, usual)?;
    } else if !space.and(packets, opening)?.is_empty() {
        (packets, usual) = (space.and(packets, opening)?, space.and(usual, opening)?);
    }
    for fields in [SOURCES, DESTINATIONS] {
        let wider = space.projected(packets, |field| !fields.contains(&field))?;
        if space.and(wider, sent)? == space.and(packets, sent)? {
            packets = wider;
        } else if fields == SOURCES && is_from_outside {
            // Nobody outside sends from our subnets, so a list of them would only hide what matters.
            let sources = space.projected(sent, |field| field == Field::ETH_TYPE || SOURCES.contains(&field))?;
            usual = space.and(usual, sources)?;
        }
    }
    space.describe(packets, usual, DETAIL)
}

fn either_only(a: Set, b: Set, space: &mut Space) -> Result<Set, Exhausted> {
    let (only_a, only_b) = (space.minus(a, b)?, space.minus(b, a)?);
    space.or(only_a, only_b)
}

//! Where a set of packets goes in one state of the links: a fixed point over ports and rewrites, not a walk of paths.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use samefate_hsa::{Branch, Exhausted, Field, Form, Passage, PortId, Power, Set, Source, Space, Test, eth_type};

pub use crate::graph::Doubt;
use crate::journey::{Stopped, next_hop_in, tag_of};
use crate::network::{Lowered, State, Wanted};
use crate::place::Place;
use crate::topology::{Addressee, Carried, DeviceId, End, Links, Topology};

const MAX_VISITS: usize = 500_000;

/// Sets of packets, and what devices do to them. It serves one network, in any number of states.
#[derive(Default)]
pub struct Sets {
    pub space: Space,
    crossings: FxHashMap<(usize, PortId, Form, Set), Rc<[Branch]>>,
    wanted: FxHashMap<(Set, Form), Wanted>,
}

/// Packets as they enter a network.
#[derive(Clone, Copy)]
pub struct Start {
    pub at: End,
    pub form: Form,
    pub packets: Set,
    /// Copies that are sent here go no further.
    pub until: Option<Place>,
    /// A device that each arrival remembers having passed, or not.
    pub via: Option<DeviceId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arriving {
    pub at: End,
    pub form: Form,
    pub has_passed: bool,
}

pub struct Visit {
    pub packets: Set,
    /// They overlap where a variable picks between them.
    pub cases: Vec<Case>,
}

/// Packets that a device treats alike.
pub struct Case {
    pub packets: Set,
    /// The device takes any one.
    pub ways: Vec<Way>,
    /// The device uses only some of the ways, and we can't know which.
    pub has_spare_ways: bool,
    /// What keeps the device's treatment of them from being certain, if anything does.
    pub doubt: Option<Doubt>,
}

pub struct Way {
    pub legs: Vec<Leg>,
    pub local: bool,
    pub controller: bool,
    /// It circles within the device.
    pub looped: bool,
    /// That of the most powerful opaque action.
    pub power: Power,
}

/// Some of the packets of one copy.
pub struct Leg {
    pub packets: Set,
    pub from: End,
    pub tag: Option<u16>,
    pub form: Form,
    pub onward: Onward,
}

pub enum Onward {
    Leaves,
    Lost,
    /// By a route that is only guessed at, through a tunnel, or over a link that may not work.
    Unknown,
    /// Any one of the lists, and all the visits in it.
    Arrives(Vec<Vec<usize>>),
}

/// The first visit is the start. Every set holds headers as they were there.
pub struct Spread {
    pub visits: IndexMap<Arriving, Visit, FxBuildHasher>,
    /// While these links stay up, further failures change nothing.
    pub used: Links,
}

impl Sets {
    /// Where packets go. TTLs are counted only where that could matter, so that a loop is seen as one.
    pub fn spread(&mut self, state: &State, start: Start) -> Result<Spread, Stopped> {
        let manner = Manner { counts_ttl: state.network.minds_ttl(), follows_doubts: true };
        let mut spread = Spreader::run(self, state, &[start], manner)?;
        let lowest = self.space.bounds(start.packets, start.form, Field::TTL)?.0 as usize;
        if !state.network.minds_ttl() && lowest <= spread.visits.len() && lowest <= spread.longest_path() {
            spread = Spreader::run(self, state, &[start], Manner { counts_ttl: true, ..manner })?;
        }
        Ok(spread)
    }

    /// Where packets from any of the starts surely can go, if no TTL expires. A case in doubt has no ways.
    pub(super) fn spread_surely(&mut self, state: &State, starts: &[Start]) -> Result<Spread, Stopped> {
        Spreader::run(self, state, starts, Manner { counts_ttl: false, follows_doubts: false })
    }
}

impl Visit {
    pub fn legs(&self) -> impl Iterator<Item = &Leg> {
        self.cases.iter().flat_map(|case| &case.ways).flat_map(|way| &way.legs)
    }
}

impl Leg {
    pub(crate) fn next_visits(&self) -> impl Iterator<Item = usize> {
        let options = if let Onward::Arrives(options) = &self.onward { &options[..] } else { &[] };
        options.iter().flatten().copied()
    }
}

impl Spread {
    /// The packets that get to each device, and those that leave the network by each of its ports.
    pub fn extent(
        &self,
        space: &mut Space,
    ) -> Result<std::collections::BTreeMap<(DeviceId, Option<PortId>), Set>, Exhausted> {
        let mut extent = std::collections::BTreeMap::new();
        for (arriving, visit) in &self.visits {
            let exits = visit.legs().filter(|leg| matches!(leg.onward, Onward::Leaves));
            for (port, packets) in exits.map(|leg| (Some(leg.from.port), leg.packets)).chain([(None, visit.packets)]) {
                let all = extent.entry((arriving.at.device, port)).or_insert(Set::EMPTY);
                *all = space.or(*all, packets)?;
            }
        }
        Ok(extent)
    }

    pub fn doubts(&self) -> impl Iterator<Item = &Doubt> {
        self.visits.values().flat_map(|visit| &visit.cases).filter_map(|case| case.doubt.as_ref()).unique()
    }

    /// The visits, in groups that lead to one another. Each group comes after all that it leads to.
    pub fn components(&self) -> Vec<Vec<usize>> {
        let mut graph = DiGraphMap::<usize, (), FxBuildHasher>::default();
        for (index, visit) in self.visits.values().enumerate() {
            graph.add_node(index);
            visit.legs().flat_map(Leg::next_visits).for_each(|next| _ = graph.add_edge(index, next, ()));
        }
        kosaraju_scc(&graph)
    }

    /// No path without a loop has more visits.
    fn longest_path(&self) -> usize {
        let mut longest = vec![0; self.visits.len()];
        for component in self.components() {
            let onward = component.iter().flat_map(|&index| self.visits[index].legs().flat_map(Leg::next_visits));
            let length = component.len() + onward.map(|next| longest[next]).max().unwrap_or(0);
            component.iter().for_each(|&index| longest[index] = length);
        }
        longest.first().copied().unwrap_or(0)
    }
}

#[derive(Clone, Copy)]
struct Manner {
    counts_ttl: bool,
    follows_doubts: bool,
}

struct Spreader<'a> {
    sets: &'a mut Sets,
    state: &'a State<'a>,
    until: Option<Place>,
    via: Option<DeviceId>,
    manner: Manner,
    spread: Spread,
    /// The visits that have new packets, and by visit, those packets.
    queue: VecDeque<usize>,
    fresh: Vec<Set>,
}

impl Spreader<'_> {
    /// The starts must agree on `until` and `via`.
    fn run(sets: &mut Sets, state: &State, starts: &[Start], manner: Manner) -> Result<Spread, Stopped> {
        let mut spread = Spread { visits: IndexMap::default(), used: Links::new() };
        state.routes.note(&mut spread.used, starts.iter().filter_map(|it| state.network.topology().link_at(it.at)));
        let (until, via) = starts.first().map_or((None, None), |start| (start.until, start.via));
        let mut spreader = Spreader { sets, state, until, via, manner, spread, queue: VecDeque::new(), fresh: vec![] };
        for start in starts {
            spreader.arrive(start.at, start.form, via.is_none(), start.packets)?;
        }
        while let Some(index) = spreader.queue.pop_front() {
            if spreader.spread.visits.len() > MAX_VISITS {
                return Err(Stopped::Limit(format!("the packets arrive at ports in more than {MAX_VISITS} ways")));
            }
            spreader.cross(index)?;
        }
        Ok(spreader.spread)
    }

    fn arrive(&mut self, at: End, form: Form, has_passed: bool, packets: Set) -> Result<usize, Exhausted> {
        let arriving = Arriving { at, form, has_passed: has_passed || self.via == Some(at.device) };
        let entry = self.spread.visits.entry(arriving);
        let (index, space) = (entry.index(), &mut self.sets.space);
        let visit = entry.or_insert(Visit { packets: Set::EMPTY, cases: vec![] });
        let new = space.minus(packets, visit.packets)?;
        visit.packets = space.or(visit.packets, new)?;
        self.fresh.resize(self.spread.visits.len(), Set::EMPTY);
        self.queue.extend((self.fresh[index].is_empty() && !new.is_empty()).then_some(index));
        self.fresh[index] = space.or(self.fresh[index], new)?;
        Ok(index)
    }

    fn cross(&mut self, index: usize) -> Result<(), Stopped> {
        let packets = std::mem::replace(&mut self.fresh[index], Set::EMPTY);
        let Some((&arriving @ Arriving { at, form, .. }, _)) = self.spread.visits.get_index(index) else {
            return Ok(());
        };
        let Sets { space, crossings, wanted } = &mut *self.sets;
        let wanted = match wanted.entry((packets, form)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(wanted_for(packets, form, space)?),
        };
        let standing = self.state.standing(at.device, wanted, &mut self.spread.used);
        let lowered = self.state.network.lower(at.device, standing.situation).map_err(Stopped::Input)?;
        let key = (lowered.id, at.port, form, packets);
        let branches = match crossings.entry(key) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(unknown) => {
                unknown.insert(space.cross(&lowered.pipeline, at.port, form, packets)?.into()).clone()
            }
        };
        for branch in branches.iter() {
            let has_spare_ways = standing.spare_paths.is_some() && branch.fates.len() > 1;
            let doubt = |ways: &[Way]| doubt(&lowered, branch, ways, standing.spare_paths.filter(|_| has_spare_ways));
            let fates = if self.manner.follows_doubts || doubt(&[]).is_none() { &branch.fates[..] } else { &[] };
            let ways: Vec<Way> =
                fates.iter().map(|passage| self.way(arriving, branch.packets, passage)).try_collect()?;
            let mut legs = ways.iter().flat_map(|way| &way.legs);
            let on_link = legs.find_map(|leg| self.state.network.topology().doubt_at(leg.from, leg.tag));
            let doubt = doubt(&ways).or(on_link);
            let doubt = doubt.map(|(why, source)| Doubt { device: at.device, why, source });
            self.spread.visits[index].cases.push(Case { packets: branch.packets, ways, has_spare_ways, doubt });
        }
        Ok(())
    }

    fn way(&mut self, arriving: Arriving, packets: Set, passage: &Passage) -> Result<Way, Exhausted> {
        let mut legs = Vec::new();
        for &(port, form) in &passage.copies {
            let from = End { device: arriving.at.device, port };
            let tag = tag_of(self.sets.space.bounds(packets, form, Field::VLAN)?.0);
            for (packets, addressee) in
                addressees(&mut self.sets.space, self.state.network.topology(), packets, form, (from, tag))?
            {
                let onward = match addressee {
                    Some(addressee) => self.carry(arriving, (from, tag), addressee, packets, form)?,
                    None => Onward::Unknown,
                };
                legs.push(Leg { packets, from, tag, form, onward });
            }
        }
        Ok(Way {
            legs,
            local: passage.local,
            controller: passage.controller,
            looped: passage.looped,
            power: passage.opaque.map(|it| it.1).unwrap_or_default(),
        })
    }

    fn carry(
        &mut self,
        sender: Arriving,
        (from, tag): (End, Option<u16>),
        to: Addressee,
        packets: Set,
        form: Form,
    ) -> Result<Onward, Exhausted> {
        let (topology, mut links) = (self.state.network.topology(), Vec::new());
        let carried = topology.carry(from, tag, to, self.state.down(), &mut links);
        self.state.routes.note(&mut self.spread.used, links);
        let options = match carried {
            Carried::Lost => return Ok(Onward::Lost),
            Carried::Arrives(options) if !self.until.is_some_and(|place| place.has(from, tag, topology)) => options,
            _ => return Ok(Onward::Leaves),
        };
        if topology.doubt_at(from, tag).is_some() {
            return Ok(Onward::Unknown);
        }
        let form = if self.manner.counts_ttl { form } else { self.sets.space.restoring(form, Field::TTL, sender.form) };
        let mut visit = |arrival: crate::topology::Arrival| {
            let form = self.sets.space.setting(form, &arrival.changes);
            self.arrive(arrival.end, form, sender.has_passed, packets)
        };
        let options = options.into_iter().map(|arrivals| arrivals.into_iter().map(&mut visit).try_collect());
        Ok(Onward::Arrives(options.try_collect()?))
    }
}

fn wanted_for(packets: Set, form: Form, space: &mut Space) -> Result<Wanted, Exhausted> {
    let mut addresses = |field| space.bounds(packets, form, field).map(|(low, high)| low as u32..=high as u32);
    Ok(Wanted {
        destinations: addresses(Field::IP_DST)?,
        sources: addresses(Field::IP_SRC)?,
        has_other_frames: space.bounds(packets, form, Field::ETH_TYPE)? != (eth_type::IPV4, eth_type::IPV4),
    })
}

/// Whom the packets of a copy are for. `None` is the next hop of a route that is only guessed at.
pub(crate) fn addressees(
    space: &mut Space,
    topology: &Topology,
    packets: Set,
    form: Form,
    (from, tag): (End, Option<u16>),
) -> Result<Vec<(Set, Option<Addressee>)>, Exhausted> {
    let family = space.bounds(packets, form, Field::NEXT_HOP_FAMILY)?.0;
    if family == 0 {
        let (low, high) = space.bounds(packets, form, Field::ETH_DST)?;
        return Ok(vec![(packets, Some(if low == high { Addressee::Mac(low as u64) } else { Addressee::Various }))]);
    }
    let owners = topology.next_hops_beyond(from, tag).into_iter();
    let owners = owners.filter(|it| it.0.start().is_ipv4() == (family == 4)).map(|it| (next_hop_in(&it.0), Some(it.1)));
    let (mut parts, mut rest) = (Vec::new(), packets);
    for (test, addressee) in owners.chain([(Test::exact(Field::NEXT_HOP, 0), None)]) {
        let part = space.passing(rest, form, test)?;
        rest = space.minus(rest, part)?;
        parts.push((part, addressee));
    }
    Ok(parts.into_iter().chain([(rest, Some(Addressee::Host))]).filter(|part| !part.0.is_empty()).collect())
}

pub(crate) fn doubt(
    lowered: &Arc<Lowered>,
    branch: &Branch,
    ways: &[Way],
    spare_paths: Option<Source>,
) -> Option<(String, Source)> {
    let opaque = branch.fates.iter().filter_map(|fate| fate.opaque).find(|it| it.1 > Power::Observes);
    let opaque = opaque.map(|(id, _)| lowered.pipeline.opaque(id)).map(|it| (it.why.clone(), it.source));
    let is_guess = ways.iter().flat_map(|way| &way.legs).any(|leg| matches!(leg.onward, Onward::Unknown));
    let guess = || lowered.gap.as_ref().filter(|_| is_guess).map(|gap| (gap.why.clone(), gap.source));
    let variable = || branch.variable.as_ref().map(|it| (format!("it depends on {}", it.0), it.1));
    let spare =
        || Some(("the router has more equal paths than it uses, and which it picks is not known".into(), spare_paths?));
    opaque.or_else(guess).or_else(variable).or_else(spare)
}

//! One packet, followed from device to device by the interpreter. It shares no set algebra with the forwarding graph.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::link::address_bits;
use samefate_hsa::{
    Connections, Fate, Field, Header, Pick, Sent, Source, Test, Values, Variable, Walk, eth_type, trace_from, vlan,
};

use crate::limit::{Limit, Stopped};
use crate::link_state::{DeviceRoutes, LinkState, Wanted};
use crate::network::Lowered;
use crate::place::Place;
use crate::topology::{Addressee, Arrival, Carried, DeviceId, End, HOST_MAC, Links};

/// Past this many trips from one point, those that end alike are merged.
const MAX_PATHS: usize = 64;
/// A trace shows the trips of at most so many outcomes of tied elections.
const MAX_TRACED_OUTCOMES: usize = 32;
const MAX_ENDINGS: usize = 4096;
const MAX_CROSSINGS: usize = 200_000;
/// This is more than any TTL allows, even with a switch between any two routers.
const MAX_HOPS: usize = 600;

/// The connections that each device holds. A device that is not listed has none.
pub type Memory = BTreeMap<DeviceId, Connections>;

/// One device's part in a trip.
pub struct Hop {
    pub at: End,
    pub lowered: Arc<Lowered>,
    /// The packet as it arrived.
    pub header: Header,
    pub fate: Fate,
    /// The packet changed the device's connections.
    pub changes_state: bool,
    /// The line of a route that has more equal paths than the router uses.
    pub spare_paths: Option<Source>,
}

/// One way that a packet and all its copies can go.
#[derive(Clone, Default)]
pub struct Trip {
    /// Where a device sends several copies, their hops come depth first.
    pub hops: Vec<Arc<Hop>>,
    /// The copies that leave the network, each with its last hop.
    pub exits: Vec<(Arc<Hop>, Sent)>,
    /// The ports that a copy was sent to, and that led nowhere.
    pub lost: Vec<End>,
    /// Where a copy arrives for the second time.
    pub loops_at: Option<End>,
    /// A copy took a route that is only guessed at.
    pub is_guess: bool,
    /// The first socket by which a copy crossed a link that may not carry it.
    pub unreliable: Option<(End, Option<u16>)>,
}

/// What a packet is followed with. The default has no connections, and tries the values of each variable.
#[derive(Clone, Copy, Default)]
pub(crate) struct Premises<'a> {
    /// A copy that is sent to this place ends there.
    pub until: Option<Place>,
    pub walk: Walk<'a>,
    pub picks: &'a [Pick],
    pub memory: Option<&'a Memory>,
}

/// All that the trips from one arrival depend on. The address is that of the host which the frame is for.
type Visit = (End, Header, Option<IpAddr>, Memory);

struct Tracer<'a> {
    state: &'a LinkState<'a>,
    premises: Premises<'a>,
    /// The arrivals that lead to the present one, without their TTLs.
    path: Vec<(End, Header, Memory)>,
    known: FxHashMap<Visit, Rc<[Trip]>>,
    crossings: usize,
}

/// Every way that the first packet of a connection can go. A copy that is sent to `until` ends there.
pub fn follow(
    state: &LinkState,
    at: End,
    header: &Header,
    until: Option<Place>,
    values: Option<Values>,
) -> Result<Vec<Trip>, Stopped> {
    Premises { until, walk: Walk { values, ..Walk::default() }, ..Premises::default() }.follow(state, at, header)
}

/// The possible trips of each packet, starting with no state. Where a packet may leave several states, the next one
/// is tried in all of them. So is each outcome of the elections that the packets meet.
pub fn play(state: &LinkState, packets: &[(End, Header)], walk: Walk) -> Result<Vec<Vec<Trip>>, Stopped> {
    let (topology, mut played) = (state.network.topology(), play_once(state, packets, walk)?);
    if !state.roles().has_ties() {
        return Ok(played);
    }
    let mut stopped = None;
    state.ties().explore(MAX_TRACED_OUTCOMES, |ties| {
        let state = state.with_ties(ties.clone());
        let more = play_once(&state, packets, walk).map_err(|why| stopped = Some(why)).unwrap_or_default();
        let hops = more.iter().flatten().flat_map(|trip| &trip.hops);
        let sockets = hops.flat_map(|hop| {
            let sent = hop.fate.outputs.iter().map(|sent| (End { port: sent.port, ..hop.at }, &sent.header));
            sent.chain([(hop.at, &hop.header)]).map(|(end, header)| (end, tag_of(header.get(Field::VLAN))))
        });
        let met = state.roles().ties_at(topology, state.down(), &sockets.collect(), true);
        played.iter_mut().zip(more).for_each(|(trips, more)| trips.extend(more));
        met.into_iter().map(|(fact, ..)| fact).collect()
    });
    let played = played.into_iter().map(|trips| trips.into_iter().unique_by(Trip::way).collect());
    stopped.map_or_else(|| Ok(played.collect()), Err)
}

fn play_once(state: &LinkState, packets: &[(End, Header)], walk: Walk) -> Result<Vec<Vec<Trip>>, Stopped> {
    let (mut memories, mut played) = (BTreeSet::from([Memory::new()]), Vec::new());
    for (at, header) in packets {
        let mut trips = Vec::new();
        for memory in std::mem::take(&mut memories) {
            let more = Premises { walk, memory: Some(&memory), ..Premises::default() }.follow(state, *at, header)?;
            memories.extend(more.iter().map(|trip| trip.memory(&memory)));
            if memories.len() > MAX_ENDINGS {
                return Err(Limit::Fates(MAX_ENDINGS).into());
            }
            trips = merge_alike([trips, more].concat())?;
        }
        played.push(trips.into_iter().unique_by(Trip::way).collect());
    }
    Ok(played)
}

impl Premises<'_> {
    pub fn follow(self, state: &LinkState, at: End, header: &Header) -> Result<Vec<Trip>, Stopped> {
        let mut tracer = Tracer { state, premises: self, path: vec![], known: FxHashMap::default(), crossings: 0 };
        Ok(tracer.arrive(at, header.clone(), None, self.memory.unwrap_or(&Memory::new()))?.to_vec())
    }
}

/// The value of the VLAN field in a frame with this VLAN id, or with no tag.
pub(crate) fn tag_bits(id: Option<u16>) -> u128 {
    id.map_or(0, |id| vlan::PRESENT | u128::from(id))
}

/// The VLAN id in a value of the VLAN field. A priority tag has none.
pub(crate) fn tag_of(tag: u128) -> Option<u16> {
    (tag & vlan::PRESENT != 0).then_some((tag & vlan::ID) as u16).filter(|&id| id != 0)
}

/// The address whose MAC a copy is for, where that MAC is not known.
fn next_hop(header: &Header) -> Option<IpAddr> {
    let address = header.get(Field::NEXT_HOP);
    match header.get(Field::NEXT_HOP_FAMILY) {
        0 => None,
        4 => Some(Ipv4Addr::from_bits(address as u32).into()),
        _ => Some(Ipv6Addr::from_bits(address).into()),
    }
}

/// Tests whether the next hop is in the range. The caller must know that the two are of one family.
pub(crate) fn next_hop_in(range: &RangeInclusive<IpAddr>) -> Test {
    Test::range(Field::NEXT_HOP, address_bits(*range.start()), address_bits(*range.end()))
}

impl Trip {
    fn then(&self, other: &Trip) -> Trip {
        Trip {
            hops: [&self.hops[..], &other.hops].concat(),
            exits: [&self.exits[..], &other.exits].concat(),
            lost: [&self.lost[..], &other.lost].concat(),
            loops_at: self.loops_at.or(other.loops_at),
            is_guess: self.is_guess || other.is_guess,
            unreliable: self.unreliable.or(other.unreliable),
        }
    }

    /// Whether everything that decides this trip is modelled.
    pub fn is_known(&self) -> bool {
        !self.is_guess && self.unreliable.is_none() && self.hops.iter().all(|hop| hop.fate.is_known())
    }

    /// Whether it passes a device that tracks connections, even if not this packet's.
    pub fn passes_stateful_device(&self) -> bool {
        self.hops.iter().any(|hop| hop.lowered.pipeline.tracks_connections())
    }

    pub fn meets_tracker(&self) -> bool {
        self.hops.iter().any(|hop| hop.fate.last_lookup().is_some())
    }

    /// The connections that the trip leaves behind, if it found these.
    pub(crate) fn memory(&self, before: &Memory) -> Memory {
        let changes = self.hops.iter().filter(|hop| hop.changes_state);
        let mut memory = before.clone();
        memory.extend(changes.map(|hop| (hop.at.device, hop.fate.connections.clone())));
        memory
    }

    fn way(&self) -> impl std::hash::Hash + Eq + use<> {
        (self.hops.iter().map(|hop| hop.at).collect_vec(), self.ending())
    }

    fn ending(&self) -> impl std::hash::Hash + Eq + use<> {
        let exits = self.exits.iter().map(|(hop, sent)| (hop.at.device, sent.port, sent.header.clone())).collect_vec();
        let stops = self.hops.iter().filter(|hop| hop.fate.outputs.is_empty() || hop.fate.local || hop.fate.controller);
        let stops = stops.map(|hop| (hop.at.device, hop.fate.local, hop.fate.controller)).collect_vec();
        (exits, stops, self.lost.clone(), self.loops_at.is_some(), self.is_known())
    }
}

fn merge_alike(trips: Vec<Trip>) -> Result<Vec<Trip>, Stopped> {
    let effect = |trip: &Trip| (trip.ending(), trip.memory(&Memory::new()));
    let trips = if trips.len() > MAX_PATHS { trips.into_iter().unique_by(effect).collect() } else { trips };
    if trips.len() > MAX_ENDINGS { Err(Limit::Fates(MAX_ENDINGS).into()) } else { Ok(trips) }
}

/// Joins each trip of `first` to each trip of `second`.
fn product(first: &[Trip], second: &[Trip]) -> Result<Vec<Trip>, Stopped> {
    let pairs = first.iter().cartesian_product(second).take(4 * MAX_ENDINGS * MAX_PATHS);
    merge_alike(pairs.map(|(a, b)| a.then(b)).collect())
}

impl Tracer<'_> {
    /// `host` is the address that a frame for [`HOST_MAC`] is meant for.
    fn arrive(
        &mut self,
        at: End,
        header: Header,
        host: Option<IpAddr>,
        memory: &Memory,
    ) -> Result<Rc<[Trip]>, Stopped> {
        let here = (at, header.clone().with(Field::TTL, 0), memory.clone());
        if self.path.contains(&here) || self.path.len() > MAX_HOPS {
            return Ok([Trip { loops_at: Some(at), ..Trip::default() }].into());
        }
        let key = (at, header, host, memory.clone());
        if let Some(trips) = self.known.get(&key) {
            return Ok(trips.clone());
        }
        self.crossings += 1;
        if self.crossings > MAX_CROSSINGS {
            return Err(Limit::Hops(MAX_CROSSINGS).into());
        }
        self.path.push(here);
        let mut trips = Vec::new();
        for hop in self.cross(at, &key.1, memory)? {
            let mut ways = vec![Trip { hops: vec![hop.clone()], ..Trip::default() }];
            let memory = ways[0].memory(memory);
            for sent in &hop.fate.outputs {
                ways = product(&ways, &self.send(&hop, sent, host, &memory)?)?;
            }
            trips.extend(ways);
        }
        self.path.pop();
        let trips: Rc<[Trip]> = merge_alike(trips)?.into();
        // Where a loop closes depends on the way that led here.
        if trips.iter().all(|trip| trip.loops_at.is_none()) {
            self.known.insert(key, trips.clone());
        }
        Ok(trips)
    }

    fn cross(&self, at: End, header: &Header, memory: &Memory) -> Result<Vec<Arc<Hop>>, Stopped> {
        let [destinations, sources] =
            [Field::IP_DST, Field::IP_SRC].map(|field| header.get(field) as u32..=header.get(field) as u32);
        let held = memory.get(&at.device).cloned().unwrap_or_default();
        let remembered = held.ipv4_addresses().map(|&address| address as u32..=address as u32).collect();
        let has_other_frames = header.get(Field::ETH_TYPE) != eth_type::IPV4;
        let wanted = Wanted { destinations, sources, remembered, has_other_frames };
        let DeviceRoutes { situation, spare_paths, .. } =
            self.state.device_routes(at.device, &wanted, &mut Links::new());
        let lowered = self.state.network.lower(at.device, situation)?;
        let Premises { walk, picks, .. } = self.premises;
        let value = |variable: &Variable, nth| {
            let pick = picks.iter().find(|pick| pick.device == at.device && pick.key == variable.key);
            pick.map(|pick| pick.value).or_else(|| walk.values?(variable, nth))
        };
        let walk = Walk { values: Some(&value), ..walk };
        let fates = trace_from(&lowered.pipeline, at.port, header, &held, walk).map_err(|_| Limit::Paths)?;
        let hop = |fate: Fate| {
            let changes_state = fate.connections != held;
            Hop { at, lowered: lowered.clone(), header: header.clone(), fate, changes_state, spare_paths }
        };
        Ok(fates.into_iter().map(hop).map(Arc::new).collect())
    }

    fn send(
        &mut self,
        hop: &Arc<Hop>,
        sent: &Sent,
        host: Option<IpAddr>,
        memory: &Memory,
    ) -> Result<Vec<Trip>, Stopped> {
        let topology = self.state.network.topology();
        let (from, tag) = (End { device: hop.at.device, port: sent.port }, tag_of(sent.header.get(Field::VLAN)));
        let mac = sent.header.get(Field::ETH_DST) as u64;
        let is_guess = next_hop(&sent.header).is_some_and(|address| address.is_unspecified());
        let addressee = match next_hop(&sent.header) {
            None => Addressee::Mac(mac),
            Some(address) => {
                let mut known = topology.next_hops_beyond(from, tag).into_iter();
                known.find(|(range, _)| range.contains(&address)).map_or(Addressee::Host, |(_, owner)| owner)
            }
        };
        let host = next_hop(&sent.header).or(if mac == HOST_MAC { host } else { None });
        let carried = topology.carry(from, tag, addressee, (self.state.down(), self.state.roles()), &mut vec![]);
        let ends_here = is_guess || self.premises.until.is_some_and(|place| place.has(from, tag, topology));
        let options = match carried {
            Carried::Lost => return Ok(vec![Trip { lost: vec![from], ..Trip::default() }]),
            Carried::Arrives(options) if !ends_here => options,
            _ => {
                let mut sent = sent.clone();
                if let Some(address) = host {
                    sent.header.set(Field::NEXT_HOP_FAMILY, if address.is_ipv4() { 4 } else { 6 });
                    sent.header.set(Field::NEXT_HOP, address_bits(address));
                }
                return Ok(vec![Trip { exits: vec![(hop.clone(), sent)], is_guess, ..Trip::default() }]);
            }
        };
        let mut trips = Vec::new();
        for arrivals in options {
            let unreliable = topology.unreliable_at(from, tag).map(|_| (from, tag));
            let mut ways = vec![Trip { unreliable, ..Trip::default() }];
            for Arrival { end, changes } in arrivals {
                let values = changes.into_iter().map(|(field, value)| (field, value.unwrap_or(HOST_MAC.into())));
                let header = values.fold(sent.header.clone(), |header, (field, value)| header.with(field, value));
                ways = product(&ways, &self.arrive(end, header, host, memory)?)?;
            }
            trips.extend(ways);
        }
        Ok(trips)
    }
}

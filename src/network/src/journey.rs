//! One packet, followed from device to device by the interpreter. It shares no set algebra with the forwarding graph.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::link::address_bits;
use samefate_hsa::{Fate, Field, Header, Sent, Source, Test, Values, Walk, eth_type, trace, vlan};

use crate::limit::{Limit, Stopped};
use crate::link_state::{DeviceRoutes, LinkState, Wanted};
use crate::network::Lowered;
use crate::place::Place;
use crate::topology::{Addressee, Arrival, Carried, End, HOST_MAC, Links};

/// Past this many trips from one point, those that end alike are merged.
const MAX_PATHS: usize = 64;
const MAX_ENDINGS: usize = 4096;
const MAX_CROSSINGS: usize = 200_000;
/// This is more than any TTL allows, even with a switch between any two routers.
const MAX_HOPS: usize = 600;

/// One device's part in a trip.
pub struct Hop {
    pub at: End,
    pub lowered: Arc<Lowered>,
    /// The packet as it arrived.
    pub header: Header,
    pub fate: Fate,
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

struct Tracer<'a> {
    state: &'a LinkState<'a>,
    until: Option<Place>,
    values: Option<Values<'a>>,
    /// The arrivals that lead to the present one, without their TTLs.
    path: Vec<(End, Header)>,
    known: FxHashMap<(End, Header, Option<IpAddr>), Rc<[Trip]>>,
    crossings: usize,
}

/// Every way that a packet can go. A copy that is sent to `until` ends there.
pub fn follow(
    state: &LinkState,
    at: End,
    header: &Header,
    until: Option<Place>,
    values: Option<Values>,
) -> Result<Vec<Trip>, Stopped> {
    let mut tracer = Tracer { state, until, values, path: vec![], known: FxHashMap::default(), crossings: 0 };
    Ok(tracer.arrive(at, header.clone(), None)?.to_vec())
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

    fn ending(&self) -> impl std::hash::Hash + Eq + use<> {
        let exits = self.exits.iter().map(|(hop, sent)| (hop.at.device, sent.port, sent.header.clone())).collect_vec();
        let stops = self.hops.iter().filter(|hop| hop.fate.outputs.is_empty() || hop.fate.local || hop.fate.controller);
        let stops = stops.map(|hop| (hop.at.device, hop.fate.local, hop.fate.controller)).collect_vec();
        (exits, stops, self.lost.clone(), self.loops_at.is_some(), self.is_known())
    }
}

fn merge_alike(trips: Vec<Trip>) -> Result<Vec<Trip>, Stopped> {
    let trips = if trips.len() > MAX_PATHS { trips.into_iter().unique_by(Trip::ending).collect() } else { trips };
    if trips.len() > MAX_ENDINGS { Err(Limit::Fates(MAX_ENDINGS).into()) } else { Ok(trips) }
}

/// Joins each trip of `first` to each trip of `second`.
fn product(first: &[Trip], second: &[Trip]) -> Result<Vec<Trip>, Stopped> {
    let pairs = first.iter().cartesian_product(second).take(4 * MAX_ENDINGS * MAX_PATHS);
    merge_alike(pairs.map(|(a, b)| a.then(b)).collect())
}

impl Tracer<'_> {
    /// `host` is the address that a frame for [`HOST_MAC`] is meant for.
    fn arrive(&mut self, at: End, header: Header, host: Option<IpAddr>) -> Result<Rc<[Trip]>, Stopped> {
        let here = (at, header.clone().with(Field::TTL, 0));
        if self.path.contains(&here) || self.path.len() > MAX_HOPS {
            return Ok([Trip { loops_at: Some(at), ..Trip::default() }].into());
        }
        let key = (at, header, host);
        if let Some(trips) = self.known.get(&key) {
            return Ok(trips.clone());
        }
        self.crossings += 1;
        if self.crossings > MAX_CROSSINGS {
            return Err(Limit::Hops(MAX_CROSSINGS).into());
        }
        self.path.push(here);
        let mut trips = Vec::new();
        for hop in self.cross(at, &key.1)? {
            let mut ways = vec![Trip { hops: vec![hop.clone()], ..Trip::default() }];
            for sent in &hop.fate.outputs {
                ways = product(&ways, &self.send(&hop, sent, host)?)?;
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

    fn cross(&self, at: End, header: &Header) -> Result<Vec<Arc<Hop>>, Stopped> {
        let [destinations, sources] =
            [Field::IP_DST, Field::IP_SRC].map(|field| header.get(field) as u32..=header.get(field) as u32);
        let wanted = Wanted { destinations, sources, has_other_frames: header.get(Field::ETH_TYPE) != eth_type::IPV4 };
        let DeviceRoutes { situation, spare_paths, .. } =
            self.state.device_routes(at.device, &wanted, &mut Links::new());
        let lowered = self.state.network.lower(at.device, situation)?;
        let fates = trace(&lowered.pipeline, at.port, header, Walk { values: self.values, ..Walk::default() });
        let fates = fates.map_err(|_| Limit::Paths)?;
        let hop = |fate| Hop { at, lowered: lowered.clone(), header: header.clone(), fate, spare_paths };
        Ok(fates.into_iter().map(hop).map(Arc::new).collect())
    }

    fn send(&mut self, hop: &Arc<Hop>, sent: &Sent, host: Option<IpAddr>) -> Result<Vec<Trip>, Stopped> {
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
        let carried = topology.carry(from, tag, addressee, self.state.down(), &mut vec![]);
        let ends_here = is_guess || self.until.is_some_and(|place| place.has(from, tag, topology));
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
                ways = product(&ways, &self.arrive(end, header, host)?)?;
            }
            trips.extend(ways);
        }
        Ok(trips)
    }
}

//! One packet that comes to harm, confirmed by the interpreter in the mix and in both end states.

use samefate_device::link::address_bits;
use samefate_hsa::{Exhausted, Field, Form, Header, Influence, Pick, Set, Space, Test};

use super::entrance::Attachment;
use super::promises::{Harm, Violation};
use super::versions::{Exit, Mixed, Versions};
use crate::journey::{Hop, Premises, Trip, tag_of};
use crate::limit::Stopped;
use crate::place::Place;
use crate::reach::{framed, narrowed};
use crate::reply::opening;
use crate::topology::{Down, End};

#[derive(Clone)]
pub struct Witness {
    pub harm: Harm,
    /// Where the packet comes into the mix.
    pub from: Place,
    /// The example lacks the fields that `framing` gives.
    pub example: Header,
    pub framing: Vec<(Field, u128)>,
    /// The packets that come to the same harm from there, and all that were sent. `None` if only the example was tried.
    pub packets: Option<[Set; 2]>,
    pub trip: Trip,
    /// One trip of the example before the change and one after it, where its entrance exists.
    pub usual: [Option<Trip>; 2],
    pub(super) violation: Violation,
    picks: Vec<Pick>,
    /// The example can open a connection.
    opens: bool,
}

/// The trips of one packet through one mix.
struct Replay<'a> {
    versions: &'a Versions,
    mixed: &'a Mixed,
    attachment: Attachment,
    trips: Vec<Trip>,
}

/// Replays one packet of the violation. Returns `None` if the replay doesn't bear the analysis out.
/// With `is_stateful`, the packet is one that can open a connection, if the violation has any.
pub(super) fn confirm(
    versions: &Versions,
    (mixed, ends): (&Mixed, &[Mixed; 2]),
    violation: Violation,
    (space, all): (&mut Space, Set),
    is_stateful: bool,
) -> Result<Option<Witness>, Stopped> {
    let Some(attachment) = violation.entrance.in_mix(versions, mixed) else { return Ok(None) };
    let opening = opening(space)?;
    let first_packets = space.and(violation.packets, opening)?;
    let packets = if is_stateful { narrowed(violation.packets, first_packets) } else { violation.packets };
    let example = example(&attachment, mixed, packets, space)?;
    let opens = space.contains(opening, &example);
    let picks = space.picks(violation.packets, &example);
    let mut usual = [None, None];
    for (end, usual) in ends.iter().zip(&mut usual) {
        let Some(replay) = Replay::new(versions, end, &violation, &example, &picks)? else { continue };
        if replay.trips.iter().any(|trip| replay.shows(trip, &violation)) {
            return Ok(None);
        }
        *usual = replay.trips.into_iter().next();
    }
    let (harm, from, packets) = (violation.harm, attachment.place, Some([violation.packets, all]));
    let witness = Witness {
        harm,
        from,
        example,
        framing: vec![],
        packets,
        trip: Trip::default(),
        usual,
        violation,
        picks,
        opens,
    };
    Ok(witness.again(versions, mixed)?.map(|confirmed| Witness { packets, ..confirmed }))
}

/// Picks one of the packets, from a host of the entrance's subnet if there is such a one.
fn example(attachment: &Attachment, mixed: &Mixed, packets: Set, space: &mut Space) -> Result<Header, Exhausted> {
    let subnets =
        attachment.place.subnets(mixed.network.topology()).into_iter().filter(|subnet| subnet.addr().is_ipv4());
    for subnet in subnets {
        let from_hosts = space.passing(packets, Form::UNCHANGED, Test::prefix(Field::IP_SRC, subnet))?;
        if !from_hosts.is_empty() {
            return space.example(from_hosts);
        }
    }
    space.example(packets)
}

impl Witness {
    /// The same packet in another mix, if it comes to the same harm there.
    pub(super) fn again(&self, versions: &Versions, mixed: &Mixed) -> Result<Option<Witness>, Stopped> {
        let Some(replay) = Replay::new(versions, mixed, &self.violation, &self.example, &self.picks)? else {
            return Ok(None);
        };
        if self.harm == Harm::Lost && !self.opens && replay.trips.iter().any(Trip::meets_tracker) {
            return Ok(None);
        }
        let trip = replay.trips.iter().find(|trip| replay.is_sure(trip) && replay.shows(trip, &self.violation));
        let Attachment { place: from, framing, .. } = replay.attachment;
        Ok(trip.cloned().map(|trip| Witness { from, framing, trip, packets: None, ..self.clone() }))
    }
}

impl<'a> Replay<'a> {
    fn new(
        versions: &'a Versions,
        mixed: &'a Mixed,
        violation: &Violation,
        packet: &Header,
        picks: &[Pick],
    ) -> Result<Option<Replay<'a>>, Stopped> {
        let Some(attachment) = violation.entrance.in_mix(versions, mixed) else { return Ok(None) };
        let state = mixed.network.state(Down::default(), false);
        let premises = Premises { picks, ..Premises::default() };
        let trips = premises.follow(&state, attachment.at, &framed(packet, &attachment.framing))?;
        Ok(Some(Replay { versions, mixed, attachment, trips }))
    }

    fn shows(&self, trip: &Trip, violation: &Violation) -> bool {
        match violation.harm {
            Harm::Loop => trip.loops_at.is_some() || trip.hops.iter().any(|hop| hop.fate.looped),
            Harm::Lost => self.exits(trip).next().is_none(),
            Harm::Leaked => self.exits(trip).next().is_some(),
            Harm::Misdelivered => self.exits(trip).any(|exit| Some(exit) == violation.exit),
        }
    }

    fn exits(&self, trip: &Trip) -> impl Iterator<Item = Exit> {
        let Mixed { mix, absent, .. } = self.mixed;
        let is_answered =
            |header: &Header| absent.iter().all(|&address| address_bits(address) != header.get(Field::NEXT_HOP));
        let leaving = trip.exits.iter().filter(move |(_, sent)| is_answered(&sent.header)).map(|(hop, sent)| {
            self.versions
                .exit(self.versions.port(mix, End { port: sent.port, ..hop.at }), tag_of(sent.header.get(Field::VLAN)))
        });
        leaving.chain(trip.hops.iter().any(|hop| hop.fate.local).then_some(Exit::Received))
    }

    fn is_sure(&self, trip: &Trip) -> bool {
        let topology = self.mixed.network.topology();
        let is_sure = |hop: &Hop| {
            let mut sockets = hop.fate.outputs.iter().map(|sent| (sent.port, tag_of(sent.header.get(Field::VLAN))));
            hop.fate.opaque.iter().all(|(id, ..)| hop.lowered.pipeline.opaque(*id).influence <= Influence::Observes)
                && hop.fate.given.iter().all(|given| given.supplied)
                && !hop.fate.clashes
                && (hop.spare_paths.is_none() || hop.fate.outputs.is_empty())
                && sockets.all(|(port, _)| topology.tunnel_at(End { port, ..hop.at }).is_none())
        };
        !trip.is_guess && trip.hops.iter().all(|hop| is_sure(hop))
    }
}

//! One graph for all entrances: a visit is a port and a rewrite, and says what would become of any packet there.
//!
//! Sets hold headers as they entered the network, so [`fates`] can carry them backwards by intersection alone. No TTL is
//! counted, so that a loop is seen as one. A packet whose treatment is in doubt is followed no further.

mod fates;

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use samefate_hsa::{Budget, Exhausted, Field, Form, Passage, Set, Source};

use super::Mix;
use super::crossing::{Crossings, Forwarding};
use super::entrance::{Door, Entrance};
use super::versions::{Exit, Mixed, Port, Versions};
use crate::journey::{Stopped, address_bits, tag_of};
use crate::reach::{Doubt, addressees, doubt};
use crate::topology::{Addressee, Carried, Down, End};

const MAX_VISITS: usize = 200_000;

pub(super) struct Graph {
    visits: Vec<Visit>,
    /// By visit, those that lead to it, each with the packets that do.
    senders: Vec<Vec<(usize, Set)>>,
    /// By visit, the same the other way.
    receivers: Vec<Vec<(usize, Set)>>,
    pub starts: BTreeMap<Entrance, usize>,
    /// The packets that would be delivered at each exit, from some visit.
    pub exits: BTreeMap<Exit, Vec<(usize, Set)>>,
    all: Set,
}

#[derive(Default)]
struct Visit {
    /// Those that overlap are alternatives.
    ways: Vec<Way>,
    doubts: Vec<(Set, Doubt)>,
    for_controller: Vec<Set>,
    /// Within the device.
    circling: Vec<Set>,
}

struct Way {
    packets: Set,
    /// Those that overlap are copies. What none holds is dropped.
    legs: Vec<(Set, Onward)>,
    has_copies: bool,
}

enum Onward {
    Delivered(Exit),
    /// Any one of the lists, and all the visits in it.
    Arrives(Vec<Vec<usize>>),
}

pub(super) struct Builder<'a> {
    versions: &'a Versions,
    crossings: &'a mut Crossings,
    budget: &'a Budget,
    arrivals: IndexSet<(Port, Form), FxBuildHasher>,
}

impl<'a> Builder<'a> {
    pub fn new(versions: &'a Versions, crossings: &'a mut Crossings, budget: &'a Budget) -> Builder<'a> {
        Builder { versions, crossings, budget, arrivals: IndexSet::default() }
    }

    /// The devices that `other` switches besides may act as either version, at each visit anew.
    pub fn build(
        mut self,
        mixed: &Mixed,
        other: Option<&Mixed>,
        doors: &BTreeMap<Entrance, Door>,
    ) -> Result<Graph, Stopped> {
        let mut starts = BTreeMap::new();
        for (&entrance, door) in doors {
            let values = door.framing.iter().map(|&(field, value)| (field, Some(value))).collect_vec();
            let form = self.crossings.space.setting(Form::UNCHANGED, &values);
            starts.insert(entrance, self.arrive(&mixed.mix, door.at, form));
        }
        let own = self.crossings.forwardings(mixed)?;
        let others: Vec<Rc<Forwarding>> =
            other.map(|it| self.crossings.forwardings(it)).transpose()?.unwrap_or_default();
        let mut visits = Vec::new();
        while let Some(&(port, form)) = self.arrivals.get_index(visits.len()) {
            self.budget.check()?;
            if visits.len() > MAX_VISITS {
                return Err(Stopped::Limit(format!("the packets arrive at ports in more than {MAX_VISITS} ways")));
            }
            let mut visit = Visit::default();
            self.cross(&mut visit, mixed, &own[port.device], port, form)?;
            if let Some(other) = other.filter(|it| it.mix.contains(&port.device) && !mixed.mix.contains(&port.device)) {
                self.cross(&mut visit, other, &others[port.device], port, form)?;
            }
            visits.push(visit);
        }
        Ok(Graph::new(visits, starts, self.crossings)?)
    }

    fn arrive(&mut self, mix: &Mix, at: End, form: Form) -> usize {
        self.arrivals.insert_full((self.versions.port(mix, at), form)).0
    }

    fn cross(
        &mut self,
        visit: &mut Visit,
        mixed: &Mixed,
        device: &Forwarding,
        port: Port,
        form: Form,
    ) -> Result<(), Exhausted> {
        let all = self.crossings.all;
        let Some(at) = self.versions.end(&mixed.mix, port) else {
            visit.ways.push(Way { packets: all, legs: vec![], has_copies: false });
            return Ok(());
        };
        let placed = |(why, source)| Doubt { device: at.device, why, source };
        if device.minds_ttl {
            let why = "a rule reads or sets the TTL, which is not counted here";
            visit.doubts.push((all, placed((why.into(), Source::default()))));
            return Ok(());
        }
        for branch in self.crossings.cross(device, at.port, form)?.iter() {
            let spare_paths = device.spare_paths.filter(|_| branch.fates.len() > 1);
            if let Some(doubt) = doubt(&device.lowered, branch, &[], spare_paths) {
                visit.doubts.push((branch.packets, placed(doubt)));
                continue;
            }
            for passage in &branch.fates {
                let mut doubts = Vec::new();
                visit.ways.push(self.way(mixed, device, (at, form), branch.packets, passage, &mut doubts)?);
                visit.doubts.extend(doubts.into_iter().map(|(packets, doubt)| (packets, placed(doubt))));
                visit.for_controller.extend(passage.controller.then_some(branch.packets));
                visit.circling.extend(passage.looped.then_some(branch.packets));
            }
        }
        Ok(())
    }

    fn way(
        &mut self,
        mixed: &Mixed,
        device: &Forwarding,
        (at, arrived_as): (End, Form),
        packets: Set,
        passage: &Passage,
        doubts: &mut Vec<(Set, (String, Source))>,
    ) -> Result<Way, Exhausted> {
        let topology = mixed.network.topology();
        let legs = Vec::from_iter(passage.local.then_some((packets, Onward::Delivered(Exit::Received))));
        let mut way = Way { packets, has_copies: legs.len() + passage.copies.len() > 1, legs };
        for &(port, form) in &passage.copies {
            let (from, space) = (End { port, ..at }, &mut self.crossings.space);
            let tag = tag_of(space.bounds(packets, form, Field::VLAN)?.0);
            for (part, addressee) in addressees(space, topology, packets, form, (from, tag))? {
                let on_link = topology.doubt_at(from, tag);
                let Some(addressee) = addressee.filter(|_| on_link.is_none()) else {
                    let gap = device.lowered.gap.as_ref().map(|gap| (gap.why.clone(), gap.source));
                    doubts.push((part, on_link.or(gap).unwrap_or(("a route is not known".into(), Source::default()))));
                    way.packets = self.crossings.space.minus(way.packets, part)?;
                    continue;
                };
                match topology.carry(from, tag, addressee, &Down::default(), &mut vec![]) {
                    Carried::Lost => {}
                    Carried::Leaves => {
                        let answered = self.answered(mixed, part, form, addressee)?;
                        way.legs.push((answered, Onward::Delivered(self.versions.exit(&mixed.mix, from, tag))));
                    }
                    Carried::Arrives(options) => {
                        way.has_copies |= options.iter().any(|arrivals| arrivals.len() > 1);
                        let form = self.crossings.space.restoring(form, Field::TTL, arrived_as);
                        let mut visit = |arrival: &crate::topology::Arrival| {
                            let form = self.crossings.space.setting(form, &arrival.changes);
                            self.arrive(&mixed.mix, arrival.end, form)
                        };
                        let options = options.iter().map(|arrivals| arrivals.iter().map(&mut visit).collect());
                        way.legs.push((part, Onward::Arrives(options.collect())));
                    }
                }
            }
        }
        Ok(way)
    }

    /// Without those whose next hop is a router that the mix lacks.
    fn answered(&mut self, mixed: &Mixed, packets: Set, form: Form, addressee: Addressee) -> Result<Set, Exhausted> {
        let space = &mut self.crossings.space;
        let mut absent = mixed.absent.iter().filter(|_| addressee == Addressee::Host);
        absent.try_fold(packets, |rest, &address| {
            let unanswered =
                space.passing(rest, form, samefate_hsa::Test::exact(Field::NEXT_HOP, address_bits(address)))?;
            space.minus(rest, unanswered)
        })
    }
}

impl Graph {
    fn new(
        visits: Vec<Visit>,
        starts: BTreeMap<Entrance, usize>,
        crossings: &mut Crossings,
    ) -> Result<Graph, Exhausted> {
        let (mut senders, mut receivers) = (vec![vec![]; visits.len()], vec![]);
        let mut exits: BTreeMap<Exit, Vec<(usize, Set)>> = BTreeMap::new();
        for (index, visit) in visits.iter().enumerate() {
            let mut sent: BTreeMap<usize, Set> = BTreeMap::new();
            for (packets, onward) in visit.ways.iter().flat_map(|way| &way.legs) {
                match onward {
                    Onward::Delivered(exit) => exits.entry(*exit).or_default().push((index, *packets)),
                    Onward::Arrives(options) => {
                        for &next in options.iter().flatten() {
                            let all = sent.entry(next).or_insert(Set::EMPTY);
                            *all = crossings.space.or(*all, *packets)?;
                        }
                    }
                }
            }
            sent.iter().for_each(|(&next, &packets)| senders[next].push((index, packets)));
            receivers.push(sent.into_iter().collect());
        }
        Ok(Graph { visits, senders, receivers, starts, exits, all: crossings.all })
    }
}

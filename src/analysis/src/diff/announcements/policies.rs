//! Compares one direction of a session, over every possible route.

use std::collections::HashSet;
use std::sync::Arc;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::interface::Direction;
use samefate_device::routing::RouteKind;
use samefate_device::routing::policy::{PolicyChain, PrefixTest};
use samefate_hsa::Place;
use samefate_routing::policies::sessions::{BgpSession, refusing_prefixes};
use samefate_routing::policies::{Announcement, PrefixSet};

use super::answer::{AnnouncementChange, BlamedLine};
use super::blame::blamed;
use super::chains::{self, Variant};
use super::heard::Heard;
use super::sessions::SessionPair;
use crate::diff::network::{Networks, States, UsedLinks};
use crate::diff::outcome::Outcome;
use crate::snapshot::Content;

const MAX_EDITS: usize = 6;

pub(super) fn compare(networks: &Networks, states: &States, pair: &SessionPair, direction: Direction) -> Outcome {
    let live = pair.live();
    let is_whole = match live {
        [None, None] => return Outcome::equivalent(),
        [Some(old), Some(new)] if old.is_set_like(new) => return Outcome::equivalent(),
        [Some(_), Some(_)] => false,
        _ => true,
    };
    // The other end tells of a session inside that comes or goes.
    if direction == Direction::In && (!pair.hears_outside || is_whole && !pair.is_outside()) {
        return Outcome::equivalent();
    }
    if direction == Direction::Out && pair.has_new_exceptions() {
        return Outcome::equivalent();
    }
    let variants = variants(pair, direction);
    let mut changes = Vec::from_iter(originated_default(networks, pair).filter(|_| direction == Direction::Out));
    let mut doubts = Vec::new();
    if variants.iter().any(|variant| variant.chains[0] != variant.chains[1]) {
        let heard =
            (direction == Direction::Out).then(|| Heard::new(networks, states, pair, &mut UsedLinks::default()));
        let today = match &heard {
            Some(heard) => pair.is_outside().then(|| heard.explained()),
            None => super::heard::stated(networks, pair),
        };
        let settings = live.map(|end| end.map_or(&[][..], |end| &end.neighbour.lines.0));
        let mut compared =
            chains::compare(&pair.name(direction), &variants, settings, today.as_deref(), networks.question);
        // A route that is both new and newly let through has two causes.
        let moved =
            heard.iter().flat_map(Heard::moved).filter_map(|prefix| Some((*compared.explained.get(&prefix)?, prefix)));
        for (index, prefix) in moved.unique_by(|&(index, _)| index) {
            let (because, edits) = (&mut compared.changes[index].because, edits(networks, pair, Some(prefix)));
            *because = because.drain(..).chain(edits).unique_by(|own| own.line.clone()).collect();
        }
        changes.extend(compared.changes);
        let source = live.into_iter().flatten().next_back().map(|end| end.neighbour.source).unwrap_or_default();
        let why =
            |stopped| format!("the policies for this neighbour changed, and were not compared in full: {stopped}");
        doubts.extend(compared.doubt.map(|stopped| networks.doubt(Some(&pair.name.device), why(stopped), source)));
    }
    for change in changes.iter_mut().filter(|change| is_whole || change.because.is_empty()) {
        (change.is_of_whole_session, change.because) = (is_whole, edits(networks, pair, None));
        if is_whole {
            change.when.clear();
        }
    }
    Outcome::equivalent().with_announcements(changes).with_doubts(doubts)
}

/// A side on which the session is down refuses every route.
fn variants(pair: &SessionPair, direction: Direction) -> Vec<Variant> {
    let live = pair.live();
    let Some(either) = live[1].or(live[0]) else { return vec![] };
    let chains = |chain: &dyn Fn(&BgpSession) -> PolicyChain| live.map(|end| end.map_or(vec![Arc::default()], chain));
    if direction == Direction::In {
        return vec![Variant {
            kind: either.kind(),
            chains: chains(&|end| end.import()),
            plain: either.plain_import(),
        }];
    }
    let own_default = live.iter().flatten().find_map(|end| end.originated_default());
    let apart = Vec::from_iter(own_default.map(|(prefix, _)| refusing_prefixes([PrefixTest::within(prefix, 0..=0)])));
    // The router's own routes make the plainest examples.
    let kinds = pair.sent_kinds.iter().sorted_by_key(|&&kind| kind != RouteKind::Aggregate);
    let variant = |&kind| Variant {
        kind,
        chains: chains(&|end| [apart.clone(), end.export(kind)].concat()),
        plain: either.plain_export(kind),
    };
    kinds.map(variant).collect()
}

/// The change to a default route that is announced whatever the table holds.
fn originated_default(networks: &Networks, pair: &SessionPair) -> Option<AnnouncementChange> {
    let defaults = pair.live().map(|end| end?.originated_default());
    let (prefix, _) = defaults.iter().flatten().next().filter(|_| defaults[0] != defaults[1])?;
    let example = Announcement { prefix: *prefix, kind: RouteKind::Aggregate, attributes: Default::default() };
    let (set, results) = (PrefixSet::of([(*prefix).into()]).ok()?, defaults.clone().map(|own| Some(own?.1)));
    Some(AnnouncementChange {
        today: Some(vec![prefix.to_string()]),
        because: edits(networks, pair, None),
        ..AnnouncementChange::new(pair.name(Direction::Out), set, &example, results)
    })
}

/// The changed lines that could have moved a session, or the route to a prefix. Those that name the one or the other come
/// first. Without any, it is the line that starts the session.
pub(super) fn edits(networks: &Networks, pair: &SessionPair, prefix: Option<Ipv4Net>) -> Vec<BlamedLine> {
    let sources = networks.question.sources;
    let places = networks.route_edits().iter().filter_map(|step| step.source.place);
    let address = prefix.map(|prefix| prefix.addr().to_string()).or(pair.name.neighbour.clone());
    let names_it = |place| sources.text_at(place).split_whitespace().any(|word| Some(word) == address.as_deref());
    // A pasted change repeats the headers of the blocks that it edits.
    let before = networks.pairs[pair.devices].devices[0].into_iter().flat_map(|device| &device.files);
    let configs = before.filter(|&&file| sources.file(file).content == Content::Config);
    let old: HashSet<&str> = configs.flat_map(|&file| sources.text(file).text.lines()).map(str::trim).collect();
    let is_repeat = |place: Place| sources.side(place.file) > 0 && old.contains(sources.text_at(place).trim());
    let ranked = places.sorted_by_key(|&place| (!names_it(place), is_repeat(place))).take(MAX_EDITS);
    let lines = ranked.map(|place| blamed(place, true, sources)).collect_vec();
    let own = pair.ends.iter().flatten().filter_map(|end| end.neighbour.source.place).next_back();
    if lines.is_empty() { Vec::from_iter(own.map(|place| blamed(place, false, sources))) } else { lines }
}

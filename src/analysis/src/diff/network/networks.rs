//! The two linked networks of a comparison, and what is known of them before any state of the links is looked at.

use std::sync::OnceLock;

use itertools::Itertools;
use samefate_hsa::{Cause, Coverage, Field, Pattern, Source, eth_type};
use samefate_network::topology::{DeviceId, End, Links, Topology};
use samefate_network::{LinkState, Network, Wanted, suppose};

use super::route_edits;
use crate::device::{Model, NamedDevice};
use crate::diff::answer::{Difference, FailedLinks, Undecided};
use crate::diff::pairing::{DevicePair, Ports};
use crate::diff::question::Question;
use crate::error::Error;
use crate::fate::StepView;
use crate::network::{link, unused_peers};
use crate::notes::Note;

/// Both sides in one state of the links.
pub(in crate::diff) type States<'a> = [LinkState<'a>; 2];
/// On each side, the links whose failure could change an answer.
pub(in crate::diff) type UsedLinks = [Links; 2];

pub(in crate::diff) struct Networks<'a> {
    pub sides: [Network; 2],
    pub devices: &'a [Vec<NamedDevice<'a>>; 2],
    /// The devices to compare, and for each pair whether it is unchanged.
    pub pairs: &'a [DevicePair<'a>],
    pub is_unchanged: Vec<bool>,
    /// If both sides are sure to have the same routes, these are the only devices that need comparing.
    pub edited: Option<Vec<DeviceId>>,
    /// The packets whose routes are computed.
    pub wanted: Wanted,
    pub question: Question<'a>,
    route_edits: OnceLock<Vec<StepView>>,
}

impl<'a> Networks<'a> {
    pub fn link(pairs: &'a [DevicePair<'a>], question: Question<'a>) -> Result<Networks<'a>, Error> {
        let Question { snapshots, devices, coverage, sources, options, .. } = question;
        let link_side = |side: usize| link(snapshots[side], side, &devices[side], sources, true);
        let (before, after) = rayon::join(|| link_side(0), || link_side(1));
        let mut networks = Networks {
            sides: suppose([before?.network, after?.network], question.budget),
            devices,
            pairs,
            is_unchanged: pairs.iter().map(|pair| pair.is_unchanged(sources)).collect(),
            edited: None,
            wanted: Wanted::ALL,
            question,
            route_edits: OnceLock::new(),
        };
        if !options.no_shortcuts {
            // The earlier packets of a session are out of scope, and so is a reply once it is translated back.
            if !devices.iter().flatten().any(|device| tracks_connections(&device.model)) {
                networks.wanted = wanted(coverage, &networks.sides, options.end_to_end);
            }
            networks.edited = networks.edited_under_same_routes();
        }
        Ok(networks)
    }

    fn edited_under_same_routes(&self) -> Option<Vec<DeviceId>> {
        let Question { options, intent, .. } = self.question;
        if options.end_to_end || intent.is_some() || self.pairs.len() != self.devices[0].len() {
            return None;
        }
        let mut edited = Vec::new();
        for (DevicePair { ids: [old, new], .. }, is_unchanged) in self.pairs.iter().zip(&self.is_unchanged) {
            let id = old.filter(|id| *new == Some(*id))?;
            edited.extend((!is_unchanged).then_some(id));
        }
        let [before, after] = &self.sides;
        (!edited.is_empty()
            && before.topology().hears_hellos_like(after.topology())
            && before.plane.has_same_routes(&after.plane, &edited))
        .then_some(edited)
    }

    /// Whether the devices that are compared are all that there are, and both sides have some.
    pub fn are_whole(&self) -> bool {
        (0..2).all(|side| {
            self.devices[side].len() > 1
                && self.pairs.iter().filter(|pair| pair.ids[side].is_some()).count() == self.devices[side].len()
        })
    }

    pub fn usual_supposition(&self) -> Option<&str> {
        Some(self.sides[0].suppositions()).filter(|all| all.len() > 1)?.first().copied()
    }

    pub fn topology(&self, side: usize) -> &Topology {
        self.sides[side].topology()
    }

    /// A warning that both sides have is given once, with its place after the change.
    pub fn warnings(&self) -> impl Iterator<Item = Note> {
        let warnings = self.sides.iter().rev().flat_map(|network| &network.topology().warnings);
        let warnings =
            warnings.unique_by(|warning| &warning.message).map(|warning| Note::of(warning, self.question.sources));
        warnings.chain(
            unused_peers(&self.question.snapshots[1].peers, &self.sides.each_ref()).into_iter().map(Note::single),
        )
    }

    /// Whether no link is down but those that `--down` names.
    pub fn is_first(&self, states: &States) -> bool {
        states.iter().all(|state| state.down().links().len() <= self.question.options.down.len())
    }

    pub fn doubt(&self, device: Option<&str>, why: impl Into<String>, source: Source) -> Undecided {
        Undecided::at(device, why, source, self.question.sources)
    }

    /// The changed lines, on any device, that could have moved a route.
    pub fn route_edits(&self) -> &Vec<StepView> {
        self.route_edits.get_or_init(|| route_edits::find(self.devices, self.question.sources))
    }

    /// The links that are down in these states, each named by its first end.
    pub fn failed_links(&self, states: &States) -> FailedLinks {
        let [down_before, down_after] = [0, 1].map(|side| {
            let topology = self.topology(side);
            let ends = states[side].down().links().iter().filter_map(|&link| topology.link(link).ends().first());
            ends.map(|&end| topology.end_name(end)).collect_vec()
        });
        FailedLinks { down: down_before.iter().chain(&down_after).unique().cloned().collect(), down_before, down_after }
    }

    /// Where computed routes or roles differ, they get the blame for what no changed line on the packets' path explains.
    pub fn blame_computed(&self, difference: &mut Difference, cause: &str) {
        let is_end_to_end = self.question.options.end_to_end;
        let may_be_rerouted = match difference.blame {
            Cause::Line(..) | Cause::Whole => true,
            Cause::LonePort => false,
            _ => !is_end_to_end,
        };
        if may_be_rerouted && !difference.blames_a_change {
            difference.suspects.clone_from(self.route_edits());
            difference.is_rerouted = true;
            if !is_end_to_end {
                difference.cause = cause.into();
            }
        }
    }
}

/// The ports of a device, each with its partner on the other side, as far as the evidence goes.
pub(in crate::diff) fn paired_ends(pair: &DevicePair) -> Vec<[End; 2]> {
    let ([Some(old), Some(new)], Some(devices)) = (pair.ids, pair.both()) else { return vec![] };
    let ids = Ports::propose(devices, &pair.stated).map(|ports| ports.ids()).unwrap_or_default();
    let ends = |[before, after]: [_; 2]| [End { device: old, port: before }, End { device: new, port: after }];
    ids.into_iter().map(ends).collect()
}

pub(super) fn add_used(used: &mut UsedLinks, more: &UsedLinks) {
    used.iter_mut().zip(more).for_each(|(used, more)| used.union_with(more));
}

fn tracks_connections(model: &Model) -> bool {
    match model {
        Model::Configured(router) => router.tracks_connections(),
        Model::Programmed(switch) => switch.pipeline.tracks_connections(),
    }
}

/// Routes that no packet in scope can match are not computed, unless the packet may be readdressed on its way.
fn wanted(coverage: &Coverage, networks: &[Network; 2], is_end_to_end: bool) -> Wanted {
    let readdresses = |network: &Network| {
        let mut nodes = network.topology().nodes.iter().enumerate();
        nodes.any(|(device, node)| node.is_programmed || !network.fib_dependencies(device).also_looks_up.is_empty())
    };
    let test = |field| coverage.packets.tests.iter().find(|test| test.field() == field);
    let is_ipv4 = test(Field::ETH_TYPE).and_then(|test| test.only_value()) == Some(eth_type::IPV4);
    match test(Field::IP_DST).map(|test| test.pattern()) {
        Some(Pattern::Bits { value, mask }) if is_ipv4 && !(is_end_to_end && networks.iter().any(readdresses)) => {
            Wanted { destinations: value as u32..=(value | !mask) as u32, has_other_frames: false, ..Wanted::ALL }
        }
        _ => Wanted::ALL,
    }
}

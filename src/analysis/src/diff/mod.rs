//! `diff`: whether two snapshots give every packet the same fate.
//!
//! The devices are paired, and then their ports (`pairing`). Each pair is lowered and handed to the engine (`devices`,
//! `comparison`), in a network once for each state of the links (`network`). The outcomes add up to the answer.

mod announcements;
mod answer;
mod changes;
mod comparison;
mod conclusion;
mod describe;
mod devices;
mod draft_file;
mod drawing;
mod hosts;
mod ignorable;
mod inert;
mod intent;
mod lists;
mod network;
mod oddness;
mod outcome;
pub mod overview;
mod own_macs;
pub(crate) mod pairing;
mod prepare;
mod question;
mod subject;
pub(crate) mod unread;

use std::sync::OnceLock;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_hsa::with_deep_stacks;
use samefate_network::suppose;

use crate::apply::apply;
use crate::device::{NamedDevice, read_devices};
use crate::error::{Code, Error};
use crate::options::Options;
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use devices::DeviceComparison;
use intent::Intent;
use outcome::Outcome;
use pairing::DevicePair;
use question::Question;

pub use announcements::{AnnouncementChange, AnnouncementKind, AttributesView, BlamedLine, RouteView, SessionName};
pub use answer::*;
pub use lists::list_names;
pub use pairing::basis_words;

/// Compares two snapshots, device by device or end to end.
pub fn diff(before: &Snapshot, after: &Snapshot, options: &Options) -> Result<DiffAnswer, Error> {
    let snapshots = [before, after];
    let intent = options.expect.as_deref().map(Intent::read).transpose()?;
    let try_draft = |draft: &Intent| compare(snapshots, options, Some(draft));
    let write_draft = |path| intent::write_draft(path, try_draft, &options.watch);
    let drafted = options.write_expect.as_deref().map(write_draft).transpose()?;
    let mut answer = compare(snapshots, options, intent.as_ref())?;
    answer.notes.splice(..0, drafted);
    if options.wants_examples {
        let missing = answer.intent.iter().flat_map(|intent| &intent.missing);
        let breaches = missing.flat_map(|change| &change.counterexamples).map(|witness| &witness.details);
        let headers = answer.differences.iter().chain(breaches).flat_map(Difference::headers).cloned();
        answer.examples = crate::examples::sendable(headers, &snapshots);
    }
    Ok(answer)
}

fn compare(snapshots: [&Snapshot; 2], options: &Options, intent: Option<&Intent>) -> Result<DiffAnswer, Error> {
    with_deep_stacks(|| {
        let coverage = &options.coverage()?;
        let sources = &Sources::new(&snapshots, options)?;
        let mut devices = read(snapshots, sources)?;
        let applied_to = options.apply.is_some().then(|| apply_change(&mut devices, sources, options)).transpose()?;
        let lent = crate::recorded::lend_macs(&mut devices);
        let is_network = network::is_called_for(snapshots, &devices, options);
        let chosen = chosen_device(is_network, options)?;
        let (budget, announced) = (&options.budget(), &OnceLock::new());
        let question = Question { snapshots, devices: &devices, coverage, intent, sources, options, budget, announced };
        let mut pairs = pair(question, chosen)?;
        pairs.iter_mut().for_each(|pair| pair.is_applied_to = applied_to.is_some() && pair.ids[1] == applied_to);
        let is_trial = question.is_trial();
        let drafted = match &options.write_ports {
            Some(path) if !is_trial => Some(pairing::write_draft(path, &pairs, &options.watch)?),
            _ => None,
        };

        let compared = if let Some((kind, names)) = options.named_policies() {
            let mut outcomes = pairs.iter().map(|pair| announcements::named::compare(pair, kind, names, question));
            outcomes.fold_ok(Outcome::equivalent(), Outcome::merge)
        } else if is_network {
            network::compare(&pairs, question)
        } else {
            let announcements = network::compare_lone_announcements(&pairs, question);
            let outcomes: Vec<_> = pairs.par_iter().map(|pair| DeviceComparison::new(pair, question).run()).collect();
            outcomes.into_iter().chain([announcements]).fold_ok(Outcome::equivalent(), Outcome::merge)
        };
        let mut outcome = compared.map_err(|error| drafted.iter().fold(error, Error::hint))?;
        outcome.notes.splice(..0, lent);
        let (picked, rules) = (chosen.and(pairs.first()), options.expect.as_deref());
        let unread = (!options.is_of_named_lists())
            .then(|| unread::account_for(snapshots, &devices, picked, sources, options, rules));
        let mut answer = conclusion::conclude(&pairs, question, outcome, unread.unwrap_or_default())?;
        answer.notes.splice(..0, drafted);
        if options.draws && !is_trial {
            let link = |side: usize| crate::network::link(snapshots[side], side, &devices[side], sources, true);
            let linked = |side: usize| Some(is_network.then(|| link(side))?.ok()?.network);
            let networks = match [0, 1].map(linked) {
                [Some(before), Some(after)] => suppose([before, after], budget).map(Some),
                lone => lone,
            };
            answer.drawing = Some(drawing::draw(&pairs, networks, sources));
        }
        Ok(answer)
    })
}

/// One side may have no device, as when `git difftool` meets a new file.
fn read<'a>(snapshots: [&'a Snapshot; 2], sources: &Sources) -> Result<[Vec<NamedDevice<'a>>; 2], Error> {
    let read_side = |side: usize| {
        if snapshots[side].is_nothing() && !snapshots[1 - side].is_nothing() {
            return Ok(vec![]);
        }
        read_devices(snapshots[side], side, sources)
    };
    let (old, new) = rayon::join(|| read_side(0), || read_side(1));
    Ok([old?, new?])
}

/// Runs the commands of `--apply` on the second side. Returns the index of the device that they ran on.
fn apply_change(devices: &mut [Vec<NamedDevice>; 2], sources: &Sources, options: &Options) -> Result<usize, Error> {
    let [[_, Some(index)]] = pairing::match_devices(devices, options.device.as_deref(), false)?[..] else {
        return Err(Error::of(Code::Ambiguous, "there are several devices, and the change is for one")
            .at("--apply")
            .hint(format!("pick it with --device: {}", pairing::first_names(&devices[1]))));
    };
    apply(&mut devices[1][index], sources)?;
    Ok(index)
}

/// With `--apply` in a network, `--device` only says where the change runs, since it may move any router's routes.
fn chosen_device(is_network: bool, options: &Options) -> Result<Option<&str>, Error> {
    let only_applies = |name: &&str| is_network && options.apply.is_some() && !name.contains('=');
    let chosen = options.device.as_deref().filter(|name| !only_applies(name));
    match list_flags(options)[..] {
        [flag, other, ..] => return Err(misused(flag, &format!("it can't be used with {other}"), "give one of them")),
        [flag] if options.asks_about_links() => {
            return Err(misused(flag, "two lists have no links", "leave out --end-to-end, --failures and --down"));
        }
        [flag] if options.acl.is_none() && options.packets.is_some() => {
            return Err(misused(flag, "it compares routes, and not packets", "leave out --packets"));
        }
        _ => {}
    }
    if options.end_to_end && chosen.is_some() {
        return Err(misused("--end-to-end", "it compares whole networks", "leave out --device"));
    }
    Ok(chosen)
}

fn pair<'a>(question: Question<'a>, chosen: Option<&str>) -> Result<Vec<DevicePair<'a>>, Error> {
    let Question { snapshots, devices, options, .. } = question;
    let matched = pairing::match_devices(devices, chosen, options.end_to_end)?;
    if let ([flag], 2..) = (&list_flags(options)[..], matched.len()) {
        return Err(misused(flag, "there are several devices", "add --device NAME, or --device A=B"));
    }
    if matched.len() > 1 && !options.end_to_end && options.split_packets()?.0.is_some() {
        return Err(misused("--packets", "in_port does not say which device's port it is", "add --device"));
    }
    pairing::with_stated_ports(snapshots, devices, &matched, options)
}

/// The flags that are given and that name two lists or maps.
fn list_flags(options: &Options) -> Vec<&'static str> {
    let flags = [("--acl", &options.acl), ("--route-map", &options.route_map), ("--prefix-list", &options.prefix_list)];
    flags.into_iter().filter(|(_, names)| names.is_some()).map(|(flag, _)| flag).collect()
}

fn misused(flag: &str, message: &str, hint: &str) -> Error {
    Error::of(Code::Usage, message).at(flag).hint(hint)
}

//! Prepares access lists to be compared without the rest of their devices. Each list becomes a port.

use std::sync::Arc;

use itertools::Itertools;
use samefate_device::Device;
use samefate_hsa::{Diagnostic, Pipeline};
use samefate_network::Basis;

use super::answer::SIDES;
use super::pairing::DevicePair;
use super::subject::Prepared;
use crate::device::{Model, NamedDevice};
use crate::error::{Code, Error, name_hint};
use crate::notes::Note;
use crate::sources::Sources;
use crate::translators::configured_vendors;

/// What starts the name of an IPv6 list in [`Device::acl_names`].
const IPV6: &str = "ipv6 ";

/// The name of each side's list in the value of `--acl`.
pub fn list_names(flag: &str) -> [&str; 2] {
    <[_; 2]>::from(flag.split_once('=').unwrap_or((flag, flag))).map(str::trim)
}

/// Prepares the lists of `--acl`. A name stands for its IPv4 list and its IPv6 list, each compared with its like.
pub(super) fn prepare_named(pair: &DevicePair, flag: &str, sources: &Sources) -> Result<Prepared, Error> {
    let names = list_names(flag);
    let [before, after] = [0, 1].map(|side| find(pair, side, names[side]));
    let ((old, old_lists), (new, new_lists)) = (before?, after?);
    let (mut pairs, mut warnings) = (Vec::new(), Vec::new());
    for lists in old_lists.into_iter().zip(new_lists) {
        match lists {
            (Some(old), Some(new)) => pairs.push([old, new]),
            (Some(lone), None) | (None, Some(lone)) => {
                let text = format!("access list {lone} is not compared: the other side has none like it");
                warnings.push(Note::single(text));
            }
            (None, None) => {}
        }
    }
    if pairs.is_empty() {
        let message = format!("of {} and {}, one is for IPv4 and the other for IPv6", names[0], names[1]);
        return Err(Error::of(Code::Usage, message).at("--acl").hint("name two lists of one kind"));
    }
    let prepared = lower([(old, pair.name(0)), (new, pair.name(1))], &pairs, Basis::Stated, sources)?;
    let lists = pairs.iter().flat_map(|names| [old, new].into_iter().zip(names));
    let mistakes = lists.clone().flat_map(|(device, name)| device.acl_warnings(name));
    warnings.extend(mistakes.map(|warning| Note::of(&warning, sources)));
    let relevant_settings = Some(lists.flat_map(|(device, name)| device.unknown_lines_naming(name)).collect());
    Ok(Prepared { warnings, relevant_settings, ..prepared })
}

/// Prepares all the lists of two devices that have no port. Two lone lists are paired whatever their names.
pub(super) fn prepare_all(devices: [&Device; 2], device_name: &str, sources: &Sources) -> Result<Prepared, Error> {
    let pairs = match devices.map(Device::acl_names).each_ref().map(Vec::as_slice) {
        [[], []] => {
            let error = Error::of(Code::Missing, "neither side has an interface or an access list");
            return Err(error.at(device_name).hint("give the whole config"));
        }
        [[before], [after]] => vec![[before.clone(), after.clone()]],
        [before, after] => before.iter().chain(after).unique().map(|name| [name.clone(), name.clone()]).collect(),
    };
    lower(devices.map(|device| (device, device_name)), &pairs, Basis::Name, sources)
}

/// Each device comes with the name by which an error is to locate it.
fn lower(
    sides: [(&Device, &str); 2],
    pairs: &[[String; 2]],
    basis: Basis,
    sources: &Sources,
) -> Result<Prepared, Error> {
    let lower_side = |side: usize| {
        let (device, name) = sides[side];
        let lists = pairs.iter().map(|pair| (pair[side].clone(), pair[side].clone())).collect_vec();
        device.lower_acls(&lists).map(Arc::new).map_err(|problem| sources.error(problem, name))
    };
    let pipelines = [lower_side(0)?, lower_side(1)?];
    let ids = pipelines[0].ports().zip(pipelines[1].ports()).map(|((old, _), (new, _))| [old, new]).collect();
    let names = pairs.iter().map(|pair| (pair.clone(), basis)).collect();
    Ok(Prepared { pipelines, pairs: ids, names, ..Prepared::default() })
}

/// Finds the IPv4 and the IPv6 list that a name stands for on one side.
fn find<'a>(pair: &DevicePair<'a>, side: usize, name: &str) -> Result<(&'a Device, [Option<String>; 2]), Error> {
    let (named, side) = (pair.devices[side], SIDES[side]);
    let Some(NamedDevice { name: device_name, model: Model::Configured(device), .. }) = named else {
        let message = format!("the {side} side is no {} device, so it has no access lists", configured_vendors());
        return Err(Error::of(Code::Usage, message).at("--acl"));
    };
    let known = device.acl_names();
    let ipv6 = format!("{IPV6}{}", name.trim_start_matches(IPV6));
    let lists = [(!name.starts_with(IPV6)).then(|| name.into()), Some(ipv6)];
    let lists = lists.map(|list| list.filter(|list| known.contains(list)));
    if lists == [None, None] {
        return Err(Error::of(Code::UndefinedName, format!("{device_name} ({side}) has no access list `{name}`"))
            .at("--acl")
            .hint(name_hint(name, known.iter().map(|list| list.trim_start_matches(IPV6)).unique())));
    }
    Ok((device, lists))
}

/// Whether a warning is about a line that the lists were lowered from.
pub(super) fn concerns(warning: &Diagnostic, pipeline: &Pipeline) -> bool {
    pipeline.variables().iter().any(|variable| variable.source.place == warning.place)
        || pipeline.opaques().iter().any(|action| action.source.place == warning.place)
}

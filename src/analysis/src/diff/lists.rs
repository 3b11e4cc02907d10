//! `--acl`: two access lists, and nothing else of their devices.

use std::sync::Arc;

use itertools::Itertools;
use samefate_hsa::{Diagnostic, Pipeline};
use samefate_ios::Device;
use samefate_network::Basis;

use super::DevicePair;
use super::prepare::Prepared;
use crate::device::{Model, NamedDevice};
use crate::error::{Error, name_hint};
use crate::notes::Note;
use crate::sources::Sources;

/// What starts the name of an IPv6 list in [`Device::acl_names`].
const IPV6: &str = "ipv6 ";

pub(super) fn names(flag: &str) -> [&str; 2] {
    <[_; 2]>::from(flag.split_once('=').unwrap_or((flag, flag))).map(str::trim)
}

/// A name stands for its IPv4 list and its IPv6 list, and each is compared with its like.
pub(super) fn prepare(devices: DevicePair, flag: &str, sources: &Sources) -> Result<Prepared, Error> {
    let names = names(flag);
    let sides = [Side::find(devices[0], "before", names[0])?, Side::find(devices[1], "after", names[1])?];
    let (mut pairs, mut warnings) = (Vec::new(), Vec::new());
    for lists in sides[0].lists.iter().zip(&sides[1].lists) {
        match lists {
            (Some(old), Some(new)) => pairs.push([old.clone(), new.clone()]),
            (Some(lone), None) | (None, Some(lone)) => {
                warnings
                    .push(Note::single(format!("access list {lone} is not compared: the other side has none like it")));
            }
            (None, None) => {}
        }
    }
    if pairs.is_empty() {
        let message = format!("of {} and {}, one is for IPv4 and the other for IPv6", names[0], names[1]);
        return Err(Error::new(message).at("--acl").hint("name two lists of one kind"));
    }
    let lower = |side: usize| {
        let Side { device, router, .. } = sides[side];
        let lists = pairs.iter().map(|pair| (pair[side].clone(), pair[side].clone())).collect_vec();
        router.lower_acls(&lists).map(Arc::new).map_err(|problem| sources.error(problem, device))
    };
    let pipelines = [lower(0)?, lower(1)?];
    let lists = pairs.iter().flat_map(|pair| sides.iter().zip(pair));
    let mistakes = lists.clone().flat_map(|(side, name)| side.router.acl_warnings(name));
    warnings.extend(mistakes.map(|warning| Note::of(&warning, sources)));
    Ok(Prepared {
        pairs: pipelines[0].ports().zip(pipelines[1].ports()).map(|(old, new)| [old.0, new.0]).collect(),
        strays: Some(lists.flat_map(|(side, name)| side.router.strays_of_acl(name)).collect()),
        names: pairs.into_iter().map(|pair| (pair, Basis::Stated)).collect(),
        warnings,
        ..Prepared::new(pipelines)
    })
}

struct Side<'a> {
    device: &'a str,
    router: &'a Device,
    /// The IPv4 and the IPv6 list that the name stands for.
    lists: [Option<String>; 2],
}

impl<'a> Side<'a> {
    fn find(device: Option<&'a NamedDevice>, label: &str, name: &str) -> Result<Side<'a>, Error> {
        let Some(NamedDevice { name: device, model: Model::Configured(router), .. }) = device else {
            return Err(Error::new(format!("the {label} side is no IOS device, so it has no access lists")).at("--acl"));
        };
        let known = router.acl_names();
        let ipv6 = format!("{IPV6}{}", name.trim_start_matches(IPV6));
        let lists = [(!name.starts_with(IPV6)).then(|| name.into()), Some(ipv6)];
        let lists = lists.map(|list| list.filter(|list| known.contains(list)));
        if lists == [None, None] {
            return Err(Error::new(format!("{device} ({label}) has no access list `{name}`"))
                .at("--acl")
                .hint(name_hint(name, known.iter().map(|it| it.trim_start_matches(IPV6)).unique())));
        }
        Ok(Side { device, router, lists })
    }
}

/// Whether a warning is about a line that the list was lowered from.
pub(super) fn concerns(warning: &Diagnostic, pipeline: &Pipeline) -> bool {
    pipeline.variables().iter().any(|variable| variable.source.place == warning.place)
        || pipeline.opaques().iter().any(|action| action.source.place == warning.place)
}

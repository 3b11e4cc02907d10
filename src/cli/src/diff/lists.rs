//! `--acl`: two access lists, and nothing else of their devices.

use std::sync::Arc;

use itertools::Itertools;
use samefate_hsa::{Diagnostic, Pipeline};
use samefate_network::Basis;

use super::DevicePair;
use super::prepare::Prepared;
use crate::device::Model;
use crate::error::{Error, name_hint};
use crate::sources::Sources;

pub(super) fn names(flag: &str) -> [&str; 2] {
    <[_; 2]>::from(flag.split_once('=').unwrap_or((flag, flag))).map(str::trim)
}

pub(super) fn prepare(devices: DevicePair, flag: &str, sources: &Sources) -> Result<Prepared, Error> {
    let names = names(flag).map(String::from);
    let mut strays = Vec::new();
    let mut lower = |side: usize| {
        let (name, label) = (&names[side], ["before", "after"][side]);
        let Some((device, Model::Ios(router))) = devices[side].map(|device| (&device.name, &device.model)) else {
            return Err(Error::new(format!("the {label} side is no IOS device, so it has no access lists")).at("--acl"));
        };
        let known = router.acl_names();
        if !known.contains(name) {
            return Err(Error::new(format!("{device} ({label}) has no access list `{name}`"))
                .at("--acl")
                .hint(name_hint(name, known.iter().map(String::as_str))));
        }
        strays.extend(router.strays_of_acl(name));
        router.lower_acls(&[(name.clone(), name.clone())]).map(Arc::new).map_err(|it| sources.error(it, device))
    };
    let pipelines = [lower(0)?, lower(1)?];
    let pairs = pipelines[0].ports().zip(pipelines[1].ports()).map(|(old, new)| [old.0, new.0]).collect_vec();
    Ok(Prepared { pairs, names: vec![(names, Basis::Stated)], strays: Some(strays), ..Prepared::new(pipelines) })
}

/// Whether a warning is about a line that the list was lowered from.
pub(super) fn concerns(warning: &Diagnostic, pipeline: &Pipeline) -> bool {
    pipeline.variables().iter().any(|variable| variable.source.place == warning.place)
        || pipeline.opaques().iter().any(|action| action.source.place == warning.place)
}

//! Which devices are compared with which.

use itertools::Itertools;

use crate::apply::apply;
use crate::device::{NamedDevice, find_device};
use crate::error::Error;
use crate::options::Options;
use crate::sources::Sources;

/// With `--apply` in a network, `--device` only says where the change runs, since it may move any router's routes.
pub(super) fn chosen_device(is_network: bool, options: &Options) -> Result<Option<&str>, Error> {
    let only_applies = |name: &&str| is_network && options.apply.is_some() && !name.contains('=');
    let chosen = options.device.as_deref().filter(|name| !only_applies(name));
    if options.acl.is_some() && options.asks_about_links() {
        return Err(Error::new("two lists have no links")
            .at("--acl")
            .hint("leave out --end-to-end, --failures and --down"));
    }
    if options.end_to_end && chosen.is_some() {
        return Err(Error::new("it compares whole networks").at("--end-to-end").hint("leave out --device"));
    }
    Ok(chosen)
}

/// Returns the name of the device that the change ran on.
pub(super) fn apply_to_chosen(
    devices: &mut [Vec<NamedDevice>; 2],
    sources: &Sources,
    options: &Options,
) -> Result<Option<String>, Error> {
    if options.apply.is_none() {
        return Ok(None);
    }
    let name = match pair_devices(devices, options.device.as_deref(), false)?[..] {
        [[_, Some(after)]] => after.name.clone(),
        _ => {
            let names = devices[1].iter().take(12).map(|device| &device.name).join(", ");
            return Err(Error::new("there are several devices, and the change is for one")
                .at("--apply")
                .hint(format!("pick it with --device: {names}")));
        }
    };
    devices[1]
        .iter_mut()
        .filter(|device| device.name == name)
        .try_for_each(|device| apply(device, sources).map(drop))?;
    Ok(Some(name))
}

pub(super) type DevicePair<'d> = [Option<&'d NamedDevice<'d>>; 2];

pub(super) fn pair_devices<'d>(
    [before, after]: &'d [Vec<NamedDevice>; 2],
    chosen: Option<&str>,
    may_all_differ: bool,
) -> Result<Vec<DevicePair<'d>>, Error> {
    if let Some(chosen) = chosen {
        let (old, new) = chosen.split_once('=').unwrap_or((chosen, chosen));
        // A lone device needs no name, as long as the one name given picks something on the other side.
        let found = [find_device(before, old), find_device(after, new)];
        let lone = |devices: &[NamedDevice], other: usize| {
            (devices.len() == 1 && old == new && found[other].is_ok()).then_some(0)
        };
        let old = found[0].clone().or_else(|unknown| lone(before, 1).ok_or(unknown.at("--device")))?;
        let new = found[1].clone().or_else(|unknown| lone(after, 0).ok_or(unknown.at("--device")))?;
        return Ok(vec![[before.get(old), after.get(new)]]);
    }
    if let ([old], [new]) = (&before[..], &after[..]) {
        return Ok(vec![[Some(old), Some(new)]]);
    }
    let by_name = |devices: &'d [NamedDevice]| {
        devices.iter().map(|device| (device.name.to_lowercase(), device)).sorted_by(|a, b| a.0.cmp(&b.0))
    };
    let joined = by_name(before).merge_join_by(by_name(after), |a, b| a.0.cmp(&b.0));
    let pairs =
        joined.map(|pair| <[_; 2]>::from(pair.left_and_right()).map(|named| named.map(|named| named.1))).collect_vec();
    if may_all_differ
        || before.is_empty()
        || after.is_empty()
        || pairs.iter().any(|pair| pair.iter().all(Option::is_some))
    {
        return Ok(pairs);
    }
    let names = |devices: &[NamedDevice]| devices.iter().take(12).map(|device| &device.name).join(", ");
    let message =
        format!("the two sides have no device name in common. Before: {}. After: {}", names(before), names(after));
    Err(Error::new(message).hint("pair two with --device BEFORE=AFTER, or compare the networks with --end-to-end"))
}

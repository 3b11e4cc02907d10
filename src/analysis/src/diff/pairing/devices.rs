//! Which devices are compared with which.

use itertools::Itertools;
use samefate_device::Device;
use samefate_hsa::FileId;

use super::stated::{self, StatedPair};
use crate::device::{Model, NamedDevice, find_device};
use crate::error::{Code, Error};
use crate::options::Options;
use crate::snapshot::{Shape, Snapshot};
use crate::sources::Sources;

const MAX_NAMED: usize = 12;

/// The index of a device on each side that has it.
pub(in crate::diff) type DeviceIds = [Option<usize>; 2];

/// A device and its counterpart. At least one side has it.
#[derive(Clone)]
pub(in crate::diff) struct DevicePair<'a> {
    pub ids: DeviceIds,
    pub devices: [Option<&'a NamedDevice<'a>>; 2],
    /// The pairs of ports that the user states. Those of the command line come first, in their order.
    pub stated: Vec<StatedPair>,
    /// The commands of `--apply` ran on the second device.
    pub is_applied_to: bool,
}

impl<'a> DevicePair<'a> {
    /// The name of this side's device, or of the other side's if this side has none.
    pub fn name(&self, side: usize) -> &'a str {
        self.devices[side].or(self.devices[1 - side]).map_or("", |device| &device.name)
    }

    pub fn both(&self) -> Option<[&'a NamedDevice<'a>; 2]> {
        Some([self.devices[0]?, self.devices[1]?])
    }

    /// The two devices, if both are configured ones.
    pub fn configured(&self) -> Option<[&'a Device; 2]> {
        match self.both()?.map(|device| &device.model) {
            [Model::Configured(old), Model::Configured(new)] => Some([old, new]),
            _ => None,
        }
    }

    /// Whether each side has its port of a stated pair.
    pub fn has_ports(&self, names: &[String; 2]) -> bool {
        self.devices.iter().zip(names).all(|(device, name)| device.is_some_and(|device| device.has_port(name)))
    }

    /// Whether the same files make the same device on both sides, with each port paired with itself.
    pub fn is_unchanged(&self, sources: &Sources) -> bool {
        let Some([before, after]) = self.both() else { return false };
        let text = |&file: &FileId| sources.text(file).text;
        let [old, new] = [before, after].map(|NamedDevice { plan, .. }| (&plan.macs, &plan.wires, &plan.port_names));
        let is_for_others =
            |pair: &StatedPair| pair.is_optional && !pair.names.iter().any(|name| before.has_port(name));
        !self.is_applied_to
            // Two lossy captures can be alike although their devices differ.
            && before.losses().is_empty()
            && after.losses().is_empty()
            && before.name.eq_ignore_ascii_case(&after.name)
            && self.stated.iter().all(is_for_others)
            && old == new
            && bridges(before) == bridges(after)
            && before.files.iter().map(text).eq(after.files.iter().map(text))
    }
}

/// The same files make another device if they are given to other bridges.
fn bridges<'a>(device: &NamedDevice<'a>) -> Vec<(&'a str, usize)> {
    let Shape::Switches { bridges, .. } = &device.plan.shape else { return vec![] };
    bridges.iter().map(|bridge| (bridge.name.as_str(), bridge.files.len())).collect()
}

/// Matches the devices that `chosen` names, or two lone devices, or else all of them by name.
pub(in crate::diff) fn match_devices(
    [before, after]: &[Vec<NamedDevice>; 2],
    chosen: Option<&str>,
    may_all_differ: bool,
) -> Result<Vec<DeviceIds>, Error> {
    if let Some(chosen) = chosen {
        let (old, new) = chosen.split_once('=').unwrap_or((chosen, chosen));
        // A lone device needs no name, as long as the one name given picks something on the other side.
        let found = [find_device(before, old), find_device(after, new)];
        let pick = |side: usize| match &found[side] {
            Ok(index) => Ok(Some(*index)),
            Err(_) if [before, after][side].len() == 1 && old == new && found[1 - side].is_ok() => Ok(Some(0)),
            Err(unknown) => Err(unknown.clone().at("--device")),
        };
        return Ok(vec![[pick(0)?, pick(1)?]]);
    }
    if before.len() == 1 && after.len() == 1 {
        return Ok(vec![[Some(0), Some(0)]]);
    }
    let matched = by_name([before, after]);
    if may_all_differ || before.is_empty() || after.is_empty() || matched.iter().any(|ids| !ids.contains(&None)) {
        return Ok(matched);
    }
    let (before, after) = (first_names(before), first_names(after));
    let message = format!("the two sides have no device name in common. Before: {before}. After: {after}");
    Err(Error::of(Code::Ambiguous, message)
        .hint("pair two with --device BEFORE=AFTER, or compare the networks with --end-to-end"))
}

/// Matches the devices whose names are equal but for case, in the order of those names.
pub(in crate::diff) fn by_name(devices: [&[NamedDevice]; 2]) -> Vec<DeviceIds> {
    let [old, new] = devices.map(|side| side.iter().map(|device| device.name.to_lowercase()).zip(0..).sorted());
    let joined = old.merge_join_by(new, |(old, _), (new, _)| old.cmp(new));
    joined.map(|pair| <[_; 2]>::from(pair.left_and_right()).map(|named| named.map(|(_, index)| index))).collect()
}

pub(in crate::diff) fn first_names(devices: &[NamedDevice]) -> String {
    devices.iter().take(MAX_NAMED).map(|device| &device.name).join(", ")
}

/// Gives each matched pair of devices the pairs of ports that the user states for it.
pub(in crate::diff) fn with_stated_ports<'a>(
    snapshots: [&Snapshot; 2],
    devices: &'a [Vec<NamedDevice>; 2],
    matched: &[DeviceIds],
    options: &Options,
) -> Result<Vec<DevicePair<'a>>, Error> {
    stated::check_snapshots(snapshots, devices)?;
    let asked = stated::asked(options)?;
    let pair = |&ids: &DeviceIds| {
        let devices = [0, 1].map(|side| devices[side].get(ids[side]?));
        let mut stated = stated::for_devices(&asked, devices, snapshots, matched.len() > 1);
        // End to end, a pair may name the ports of two other devices.
        stated.iter_mut().for_each(|pair| pair.is_optional |= options.end_to_end);
        DevicePair { ids, devices, stated, is_applied_to: false }
    };
    let pairs = matched.iter().map(pair).collect_vec();
    // In a network a pair is for whichever devices have its ports. If none has, it is a slip.
    for (index, StatedPair { names, origin, .. }) in asked.iter().enumerate() {
        let applies = |pair: &DevicePair| !pair.stated[index].is_optional || pair.has_ports(&pair.stated[index].names);
        if !options.end_to_end && !pairs.iter().any(applies) {
            return Err(Error::of(Code::UndefinedName, format!("no device has both ports of {}", names.join("=")))
                .at(origin)
                .hint("check the names, or write DEVICE:BEFORE=AFTER"));
        }
    }
    Ok(pairs)
}

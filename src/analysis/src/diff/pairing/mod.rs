//! Which device of one snapshot is which of the other, and which port is which. `diff` and `rollout` both start here.

mod devices;
mod draft;
mod hardware;
mod ports;
mod stated;

use samefate_network::rollout;

use crate::device::NamedDevice;
use crate::error::Error;
use crate::options::Options;
use crate::snapshot::Snapshot;
use crate::sources::Sources;

pub(super) use devices::{DeviceIds, DevicePair, by_name, first_names, match_devices, with_stated_ports};
pub use draft::basis_words;
pub(super) use draft::write as write_draft;
pub(super) use ports::Ports;
pub(super) use stated::asked as asked_pairs;

/// Pairs all the devices, in the order of their names, and the ports of those that changed.
pub(crate) fn for_rollout(
    snapshots: [&Snapshot; 2],
    devices: &[Vec<NamedDevice>; 2],
    sources: &Sources,
    options: &Options,
) -> Result<Vec<rollout::DevicePair>, Error> {
    let with_ports = |pair: &DevicePair| {
        let is_changed = !pair.is_unchanged(sources);
        let ports = match pair.both() {
            Some(devices) if is_changed => Ports::pair(devices, &pair.stated)?.ids(),
            _ => vec![],
        };
        Ok(rollout::DevicePair { ids: pair.ids, is_changed, ports })
    };
    let matched = match_devices(devices, None, true)?;
    with_stated_ports(snapshots, devices, &matched, options)?.iter().map(with_ports).collect()
}

//! The port pairs that the user states: in flags, in a file of their own, or in a snapshot.

use super::DevicePair;
use super::job::Job;
use crate::device::NamedDevice;
use crate::error::Error;
use crate::options::Options;
use crate::snapshot::{Manifest, Snapshot};

#[derive(Clone)]
pub(super) struct Stated {
    pub names: [String; 2],
    pub origin: String,
    /// From a file, so an earlier pair overrides it.
    pub yields: bool,
    /// From a snapshot's `samefate.yaml`, which serves whichever side its snapshot is on.
    pub is_reversible: bool,
    /// It is for whichever devices have these ports.
    pub is_optional: bool,
}

/// The pairs of `--port`, then those of `--read-ports`.
pub(super) fn asked(options: &Options) -> Result<Vec<Stated>, Error> {
    let pair = |names, origin, yields| Stated { names, origin, yields, is_reversible: false, is_optional: false };
    let mut asked = Vec::new();
    for flag in &options.ports {
        let malformed =
            || Error::new(format!("`{flag}` is not a pair")).at("--port").hint("write BEFORE=AFTER, as in Gi0/1=1");
        let (before, after) = flag.split_once('=').ok_or_else(malformed)?;
        asked.push(pair([before.into(), after.into()], "--port".into(), false));
    }
    if let Some(path) = &options.read_ports {
        let manifest = Manifest::read(path)?;
        if manifest.lists_devices() {
            let hint = "give a file that has only `pairs`, as --write-ports drafts it";
            return Err(Error::new("this file lists devices, so it is a snapshot").at(path.display()).hint(hint));
        }
        asked.extend(manifest.pairs.into_iter().map(|names| pair(names.into(), path.display().to_string(), true)));
    }
    Ok(asked)
}

/// Those that are asked for come first, in their order.
pub(super) fn for_devices(
    asked: &[Stated],
    devices: DevicePair,
    snapshots: [&Snapshot; 2],
    is_network: bool,
) -> Vec<Stated> {
    // A file's pairs are for one comparison, and its snapshot may be in others, even with itself.
    let own = devices.into_iter().flatten().zip(snapshots).flat_map(|(device, snapshot)| {
        device.plan.pairs.iter().chain(&snapshot.pairs).map(|names| Stated {
            names: names.clone().into(),
            origin: "samefate.yaml".into(),
            yields: true,
            is_reversible: true,
            is_optional: true,
        })
    });
    let localise = |pair: Stated| {
        let ports = pair.names.each_ref().map(|name| devices.iter().flatten().find_map(|it| own_port(it, name)));
        let names = [0, 1].map(|side| ports[side].unwrap_or(&pair.names[side]).to_string());
        Stated { is_optional: pair.is_optional || is_network && ports == [None, None], names, ..pair.clone() }
    };
    asked.iter().cloned().chain(own).map(localise).collect()
}

/// The port of a `DEVICE:PORT` that names this device.
fn own_port<'a>(device: &NamedDevice, name: &'a str) -> Option<&'a str> {
    name.split_once(':').filter(|(owner, _)| device.name.eq_ignore_ascii_case(owner)).map(|(_, port)| port)
}

/// A pair in a `samefate.yaml` names a port of its own snapshot, on one side or the other.
pub(super) fn check_snapshots(snapshots: [&Snapshot; 2], devices: &[Vec<NamedDevice>; 2]) -> Result<(), Error> {
    for (snapshot, devices) in snapshots.into_iter().zip(devices) {
        let is_known = |name: &str| devices.iter().any(|it| it.has_port(own_port(it, name).unwrap_or(name)));
        let mut pairs = snapshot.plans.iter().flat_map(|plan| &plan.pairs).chain(&snapshot.pairs);
        if let Some((a, b)) = pairs.find(|(a, b)| !is_known(a) && !is_known(b)) {
            return Err(Error::new(format!("samefate.yaml pairs {a} with {b}, and neither is a port here"))
                .at(&snapshot.path)
                .hint("check the names"));
        }
    }
    Ok(())
}

/// In a network a pair is for whichever devices have its ports. If none has, it is a slip.
pub(super) fn check_asked(asked: &[Stated], jobs: &[Job]) -> Result<(), Error> {
    for (index, pair) in asked.iter().enumerate() {
        let applies = |job: &Job| {
            let Stated { names, is_optional, .. } = &job.stated[index];
            let has_port = |side: usize| job.devices[side].is_some_and(|device| device.has_port(&names[side]));
            !is_optional || has_port(0) && has_port(1)
        };
        if !jobs.iter().any(|job| !job.stated[index].is_optional) && !jobs.iter().any(applies) {
            return Err(Error::new(format!("no device has both ports of {}", pair.names.join("=")))
                .at(&pair.origin)
                .hint("check the names, or write DEVICE:BEFORE=AFTER"));
        }
    }
    Ok(())
}

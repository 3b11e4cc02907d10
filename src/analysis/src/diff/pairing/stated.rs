//! The pairs of ports that the user states: in flags, in a file of their own, or in a snapshot.

use crate::device::NamedDevice;
use crate::error::{Code, Error};
use crate::options::Options;
use crate::snapshot::{Manifest, Snapshot};

#[derive(Clone)]
pub(in crate::diff) struct StatedPair {
    pub names: [String; 2],
    pub stated_in: StatedIn,
    /// The flag or the file, as an error names it.
    pub origin: String,
    /// It is for whichever devices have these ports.
    pub is_optional: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::diff) enum StatedIn {
    Flag,
    /// The file of `--read-ports`, which a flag overrides.
    File,
    /// A snapshot's `samefate.yaml`, which any earlier pair overrides. It serves whichever side its snapshot is on.
    Snapshot,
}

/// The pairs of `--port`, then those of `--read-ports`.
pub(in crate::diff) fn asked(options: &Options) -> Result<Vec<StatedPair>, Error> {
    let pair = |names, stated_in, origin| StatedPair { names, stated_in, origin, is_optional: false };
    let mut asked = Vec::new();
    for flag in &options.ports {
        let Some((before, after)) = flag.split_once('=') else {
            let error = Error::of(Code::Syntax, format!("`{flag}` is not a pair"));
            return Err(error.at("--port").hint("write BEFORE=AFTER, as in Gi0/1=1"));
        };
        asked.push(pair([before.into(), after.into()], StatedIn::Flag, "--port".into()));
    }
    if let Some(path) = &options.read_ports {
        let (manifest, origin) = (Manifest::read(path)?, path.display().to_string());
        if manifest.lists_devices() {
            let error = Error::of(Code::UnknownFormat, "this file lists devices, so it is a snapshot");
            return Err(error.at(origin).hint("give a file that has only `pairs`, as --write-ports drafts it"));
        }
        asked.extend(manifest.pairs.into_iter().map(|names| pair(names.into(), StatedIn::File, origin.clone())));
    }
    Ok(asked)
}

/// The pairs that were asked for and then those of the snapshots, without the name of these devices before a port's.
pub(super) fn for_devices(
    asked: &[StatedPair],
    devices: [Option<&NamedDevice>; 2],
    snapshots: [&Snapshot; 2],
    is_network: bool,
) -> Vec<StatedPair> {
    // A snapshot's pairs are optional, since they are for one comparison and it may be in others, even with itself.
    let own = devices.into_iter().flatten().zip(snapshots).flat_map(|(device, snapshot)| {
        device.plan.pairs.iter().chain(&snapshot.pairs).map(|names| StatedPair {
            names: names.clone().into(),
            stated_in: StatedIn::Snapshot,
            origin: "samefate.yaml".into(),
            is_optional: true,
        })
    });
    let localise = |pair: StatedPair| {
        let ports =
            pair.names.each_ref().map(|name| devices.iter().flatten().find_map(|device| own_port(device, name)));
        let names = [0, 1].map(|side| ports[side].unwrap_or(&pair.names[side]).to_string());
        let is_optional = pair.is_optional || is_network && ports == [None, None];
        StatedPair { is_optional, names, ..pair }
    };
    asked.iter().cloned().chain(own).map(localise).collect()
}

/// The port of a `DEVICE:PORT` that names this device.
fn own_port<'a>(device: &NamedDevice, name: &'a str) -> Option<&'a str> {
    name.split_once(':').filter(|(owner, _)| device.name.eq_ignore_ascii_case(owner)).map(|(_, port)| port)
}

/// Checks that each pair in a `samefate.yaml` names a port of its own snapshot, on one side or the other.
pub(super) fn check_snapshots(snapshots: [&Snapshot; 2], devices: &[Vec<NamedDevice>; 2]) -> Result<(), Error> {
    for (snapshot, devices) in snapshots.into_iter().zip(devices) {
        let is_known =
            |name: &str| devices.iter().any(|device| device.has_port(own_port(device, name).unwrap_or(name)));
        let mut pairs = snapshot.plans.iter().flat_map(|plan| &plan.pairs).chain(&snapshot.pairs);
        if let Some((a, b)) = pairs.find(|(a, b)| !is_known(a) && !is_known(b)) {
            let message = format!("samefate.yaml pairs {a} with {b}, and neither is a port here");
            return Err(Error::of(Code::UndefinedName, message).at(&snapshot.path).hint("check the names"));
        }
    }
    Ok(())
}

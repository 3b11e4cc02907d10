//! What `rollout` borrows from `diff`: which device and port is which, and which files changed unread.

use itertools::Itertools;
use samefate_hsa::PortId;
use samefate_network::rollout::Twins;

use super::job::Job;
use super::{DevicePair, Findings, network, pair_devices, ports, stated, unread};
use crate::device::NamedDevice;
use crate::error::Error;
use crate::options::Options;
use crate::snapshot::Snapshot;
use crate::sources::Sources;

/// In the order of their names.
pub fn pair(
    snapshots: [&Snapshot; 2],
    devices: &[Vec<NamedDevice>; 2],
    sources: &Sources,
    options: &Options,
) -> Result<Vec<Twins>, Error> {
    stated::check_snapshots(snapshots, devices)?;
    let (pairs, asked) = (pair_devices(devices, None, true)?, stated::asked(options)?);
    let job = |&pair| Job::new(pair, stated::for_devices(&asked, pair, snapshots, pairs.len() > 1), sources, options);
    let jobs = pairs.iter().map(job).collect_vec();
    stated::check_asked(&asked, &jobs)?;
    let id = |pair: DevicePair, side: usize| {
        devices[side].iter().position(|it| pair[side].is_some_and(|own| std::ptr::eq(it, own)))
    };
    let twins = |job: &Job| {
        let is_changed = !network::is_unchanged(job);
        let ports = if is_changed { paired_ports(job)? } else { vec![] };
        Ok(Twins { ids: [0, 1].map(|side| id(job.devices, side)), is_changed, ports })
    };
    jobs.iter().map(twins).collect()
}

fn paired_ports(job: &Job) -> Result<Vec<[PortId; 2]>, Error> {
    let [Some(old), Some(new)] = job.devices else { return Ok(vec![]) };
    let (ports, listed) = (ports::pair([old, new], &job.stated)?, [old, new].map(|it| it.ports().len()));
    let id = |side: usize, index: usize| {
        let unlisted = || ports.sides[side][index].name.parse().ok().map(PortId::unlisted);
        (index < listed[side]).then(|| PortId::listed(index)).or_else(unlisted)
    };
    Ok(ports.pairing.pairs.iter().filter_map(|&([old, new], _)| Some([id(0, old)?, id(1, new)?])).collect())
}

/// Each with the reason. A lossy capture is among them, since nothing shows what changed in it.
pub fn unread_changes(
    snapshots: [&Snapshot; 2],
    devices: &[Vec<NamedDevice>; 2],
    sources: &Sources,
    options: &Options,
) -> Vec<(Option<String>, String)> {
    let (mut found, options) = (Findings::default(), Options { expect: options.policy.clone(), ..options.clone() });
    unread::account_for(&mut found, snapshots, devices, None, sources, &options);
    let losses = devices.iter().flatten().flat_map(NamedDevice::losses);
    let lossy =
        losses.map(|loss| (loss.source.place.map(|place| sources.file(place.file).path.clone()), loss.why.clone()));
    found.undecided.into_iter().map(|open| (open.file, open.why)).chain(lossy).collect()
}

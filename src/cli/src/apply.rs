//! `--apply`: runs a change on one device of a snapshot.

use samefate_hsa::FileId;
use samefate_ios::Router;

use crate::device::{Device, Model, pick_device, read_devices};
use crate::error::Error;
use crate::options::Options;
use crate::snapshot::Snapshot;
use crate::sources::Sources;

/// The router as it was, if there is a change.
pub(crate) fn apply(device: &mut Device, sources: &Sources) -> Result<Option<Router>, Error> {
    let Some(change) = sources.change else { return Ok(None) };
    let texts: Vec<_> = device.files.iter().map(|&file: &FileId| sources.text(file)).collect();
    let Model::Ios(router) = &mut device.model else {
        return Err(Error::new(format!("{} is no IOS device", device.name))
            .at("--apply")
            .hint("edit a copy of the flows, and compare the two"));
    };
    let mut changed = Router::read_and_apply(&texts, Some(sources.text(change)))
        .map_err(|problem| sources.error(problem, &sources.file(change).path))?;
    device.plan.macs.iter().for_each(|(interface, mac)| _ = changed.set_mac(interface, *mac));
    Ok(Some(std::mem::replace(router, changed)))
}

/// The devices of a lone snapshot, with the change run on the one that is asked about, and any notes on that.
pub(crate) fn read_changed<'a>(
    snapshot: &'a Snapshot,
    at: &str,
    sources: &Sources,
    options: &Options,
) -> Result<(Vec<Device<'a>>, Vec<String>), Error> {
    snapshot.refuse_lost_configs()?;
    let mut devices = read_devices(snapshot, 0, sources)?;
    let name = pick_device(&devices, options.device.as_deref(), at)?.0.name.clone();
    let mut notes = Vec::new();
    if let Some(device) = devices.iter_mut().find(|device| device.name == name)
        && let Some(mut old) = apply(device, sources)?
        && let Model::Ios(new) = &mut device.model
        && samefate_ios::update_routes(&mut old, new)
    {
        notes.push("the route table is older than the change, so its connected and static routes are updated".into());
    }
    Ok((devices, notes))
}

/// As [`read_changed`], for a question about every device. Only a change needs one to be picked.
pub(crate) fn read_whole<'a>(
    snapshot: &'a Snapshot,
    sources: &Sources,
    options: &Options,
) -> Result<(Vec<Device<'a>>, Vec<String>), Error> {
    if options.apply.is_some() {
        return read_changed(snapshot, "", sources, options);
    }
    snapshot.refuse_lost_configs()?;
    Ok((read_devices(snapshot, 0, sources)?, vec![]))
}

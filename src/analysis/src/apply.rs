//! `--apply`: runs a change on one device of a snapshot.

use samefate_device::{Device, update_routes};

use crate::captures;
use crate::device::{Model, NamedDevice, pick_device, read_devices};
use crate::error::{Code, Error};
use crate::network::link;
use crate::options::Options;
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use crate::translators;

/// Runs the change, if there is one, and gives the router as it was before.
pub fn apply(device: &mut NamedDevice, sources: &Sources) -> Result<Option<Device>, Error> {
    let Some(change) = sources.change else { return Ok(None) };
    let texts: Vec<_> = device.files.iter().map(|&file| sources.text(file)).collect();
    let translator = device.translator();
    let (Model::Configured(router), Some(changed)) =
        (&mut device.model, translator.apply(&texts, sources.text(change)))
    else {
        let message = format!("{} is no {} device", device.name, translators::configured_vendors());
        return Err(Error::of(Code::Usage, message)
            .at("--apply")
            .hint("edit a copy of the flows, and compare the two"));
    };
    sources.change_translator.get_or_init(|| translator);
    let mut changed = changed.map_err(|problem| sources.error(problem, &sources.file(change).path))?;
    device.plan.macs.iter().for_each(|(interface, mac)| _ = changed.set_mac(interface, *mac));
    Ok(Some(std::mem::replace(router, changed)))
}

/// The devices of a lone snapshot, with the change run on the one that is asked about, and any notes on that.
pub fn read_changed<'a>(
    snapshot: &'a Snapshot,
    at: &str,
    sources: &Sources,
    options: &Options,
) -> Result<(Vec<NamedDevice<'a>>, Vec<String>), Error> {
    snapshot.refuse_lost_configs()?;
    let mut devices = read_devices(snapshot, 0, sources)?;
    let name = pick_device(&devices, options.device.as_deref(), at)?.0.name.clone();
    let is_in_network = sources.change.is_some() && devices.len() > 1 && captures::has_any(&devices);
    let before = is_in_network.then(|| link(snapshot, 0, &devices, sources, false)).transpose()?;
    let mut notes = Vec::new();
    let Some(index) = devices.iter().position(|device| device.name == name) else { return Ok((devices, notes)) };
    let Some(mut old) = apply(&mut devices[index], sources)? else { return Ok((devices, notes)) };
    if let Some(before) = before {
        let networks = [before.network, link(snapshot, 0, &devices, sources, false)?.network];
        if captures::drop_outdated(&mut devices, &networks) {
            notes.push("the change moves routes of some captured tables, so those tables are computed".into());
        }
    }
    if let Model::Configured(new) = &mut devices[index].model
        && update_routes(&mut old, new)
    {
        notes.push("the route table is older than the change, so its connected and static routes are updated".into());
    }
    Ok((devices, notes))
}

/// As [`read_changed`], for a question about every device. Only a change needs one to be picked.
pub fn read_whole<'a>(
    snapshot: &'a Snapshot,
    sources: &Sources,
    options: &Options,
) -> Result<(Vec<NamedDevice<'a>>, Vec<String>), Error> {
    if options.apply.is_some() {
        return read_changed(snapshot, "", sources, options);
    }
    snapshot.refuse_lost_configs()?;
    Ok((read_devices(snapshot, 0, sources)?, vec![]))
}

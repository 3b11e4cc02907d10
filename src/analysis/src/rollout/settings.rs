//! The changes that no packet meets, and whose effect is not modelled. While there is one, no order is proved.

use itertools::Itertools;
use samefate_device::member::DeviceState;
use samefate_device::{Device, reconcile};
use samefate_hsa::{Diagnostic, Opaque};
use samefate_network::Network;
use samefate_network::graph::{Doubt, Reason};
use samefate_network::rollout::DevicePair;

use crate::device::{Model, NamedDevice};

pub(super) fn changed(
    networks: [&Network; 2],
    devices: &[Vec<NamedDevice>; 2],
    pairs: &[DevicePair],
) -> Result<Vec<Doubt>, Diagnostic> {
    let mut doubts = Vec::new();
    for (device, pair) in pairs.iter().enumerate().filter(|(_, pair)| pair.is_changed) {
        let router = |side: usize| {
            let id = pair.ids[side]?;
            let Model::Configured(router) = &devices[side][id].model else { return None };
            Some(router.apart_from_routes(networks[side].cabling(id)))
        };
        let settings = match [router(0), router(1)] {
            [Some(before), Some(after)] => of_routers(before, after, pair)?,
            _ => of_others(networks, pair)?,
        };
        for side in [1, 0] {
            let alone = settings[side].iter().filter(|own| settings[1 - side].iter().all(|other| other.key != own.key));
            let doubt = |setting: &Opaque| Doubt::new(device, Reason::Unmodelled(setting.why.clone()), setting.source);
            doubts.extend(alone.map(doubt));
        }
    }
    Ok(doubts)
}

/// The routers are lined up as `diff` lines them up, so that what it leaves undecided is undecided here too.
fn of_routers(mut before: Device, mut after: Device, pair: &DevicePair) -> Result<[Vec<Opaque>; 2], Diagnostic> {
    let ports = [before.ports(), after.ports()];
    let names = pair.ports.iter().filter_map(|ids| {
        let name = |side: usize| Some(ports[side].get(ids[side].index())?.name.clone());
        name(0).zip(name(1))
    });
    reconcile(&mut before, &mut after, &names.collect_vec());
    Ok([before.lower()?.settings().to_vec(), after.lower()?.settings().to_vec()])
}

fn of_others(networks: [&Network; 2], pair: &DevicePair) -> Result<[Vec<Opaque>; 2], Diagnostic> {
    let mut settings: [Vec<Opaque>; 2] = Default::default();
    let is_bridge = [0, 1].map(|side| pair.ids[side].map(|id| networks[side].topology().nodes[id].is_programmed));
    for side in 0..2 {
        // A router that a bridge replaces is assumed to go on as it did.
        let is_replaced = (is_bridge[side], is_bridge[1 - side]) == (Some(false), Some(true));
        let (Some(id), false) = (pair.ids[side], is_replaced) else { continue };
        settings[side] = networks[side].lower(id, DeviceState::without_routes())?.pipeline.settings().to_vec();
    }
    Ok(settings)
}
